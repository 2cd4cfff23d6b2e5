"""Dataflow graphs of RipTide and CIRCT, and AHA's ready-valid designs."""
