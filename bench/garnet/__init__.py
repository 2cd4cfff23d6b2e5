"""AHA's bitstreams on Garnet's own Verilog."""
