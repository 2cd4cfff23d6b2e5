//! Garnet, AHA's array: its Verilog, its bitstreams, and what a host does with its ports.
//!
//! Only the ports of the outermost module are known here. What a write does, and how a tile computes, follows from the Verilog.

mod bitstream;
mod cores;
mod host;
mod verilog;

pub use bitstream::Bitstream;
pub use cores::{Core, cores, lists_cores};
pub(crate) use host::path;
pub use host::{host, io_tiles, is_as_scheduled, is_as_streamed};
pub use verilog::{ARRAY, Verilog};
