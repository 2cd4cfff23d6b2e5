"""A seeded campaign that injects faults into every stage, with simulation as the judge. See docs/faults.md."""
