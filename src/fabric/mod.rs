//! The one model of the hardware: tiles, interconnect, PEs and configuration registers.

mod address;
mod architecture;
mod bitstream;
mod configured;
mod interconnect;
pub mod pe;

pub use address::{IoMode, MUX_REGISTER_BIT, ROM_ADDRESS_BITS_LOW, ROM_ENABLE, Register};
pub use architecture::{Architecture, Core, Tile};
pub use bitstream::{Bitstream, Interface, IoPort, Write};
pub use interconnect::{Network, Node, Side};

/// Of every file that a compilation leaves.
pub const FORMAT_VERSION: u32 = 1;
