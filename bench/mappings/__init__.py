"""The mappings of Neura, SAT-MapIt and Compigra in `../shared/temporal`: verdicts, runs and mutants."""
