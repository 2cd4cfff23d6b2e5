pub use cgra_tv_ir::netlist::{Linear, MAX_ITERATIONS, MAX_LEVELS, Sequence, is_nest};
