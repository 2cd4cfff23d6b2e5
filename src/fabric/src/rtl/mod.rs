//! The whole array as modules over terms. They are printed as Verilog, and are what Verilog is proved against.
//!
//! The array takes one cycle of `reset`, a cycle for each write of the bitstream, and one idle cycle. Cycle 0 is the
//! first in which `run` is high, and from then on the configuration bus is all 0.

mod boxes;
mod module;
pub mod proof;
mod site;
mod storage;
mod tiles;
mod top;
mod verilog;

pub(super) use module::Module;
pub(crate) use site::Site;
pub use tiles::TileModel;
pub use top::{BUS, Driver, TOP, connections, instance_name, pad, pad_driver, pads};
pub use verilog::{FLOAT_UNITS, TESTBENCH, files};
