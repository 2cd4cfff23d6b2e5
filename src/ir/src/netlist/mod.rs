//! The scheduled netlist: cells, delays and memories, with an affine schedule on every port.
