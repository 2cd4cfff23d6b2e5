"""The mappings of Neura, SAT-MapIt and Compigra in `../shared/temporal`: their verdicts, their runs, and mutants of them."""
