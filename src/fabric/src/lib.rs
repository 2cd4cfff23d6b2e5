//! The one model of the hardware: tiles, interconnect, PEs and configuration registers.

mod address;
mod architecture;
mod bitstream;
mod configured;
mod controller;
mod interconnect;
mod loaded;
pub mod pe;
pub mod rtl;
mod wired;
pub mod wiring;

pub use address::{
    Field, IoMode, MUX_REGISTER_BIT, MemoryPort, ROM_ADDRESS_BITS_LOW, ROM_ENABLE, ROM_WORD_BITS, Register, UnitMode,
};
pub use architecture::{Architecture, Core, Delays};
pub use bitstream::{Bitstream, Interface, IoPort, Write};
pub use configured::with_open_upper_bits;
pub use controller::{Bank, Controller, Storage, Sum, VALUE_BITS, prove_stepping};
pub use interconnect::{Network, Node, Side, word_types};

/// Of every file that a compilation leaves.
pub const FORMAT_VERSION: u32 = 1;
