pub use cgra_tv_import::verilog::MAX_WIDTH;
pub use cgra_tv_ir::term::wiring::*;

pub const MAX_CYCLE: u32 = 1024;
