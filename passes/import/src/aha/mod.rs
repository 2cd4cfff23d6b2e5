//! What Stanford's AHA toolchain makes of a whole application: the design with its memories, and its routes.

mod design;
mod import;
mod lake;
mod memory;
pub mod pnr;
mod proof;
mod reduced;
mod schedule;
mod simulate;
mod timing;

pub use design::Design;
use design::{Cell, Fault, Link, Port, Role};
pub use import::{Routing, Top};
use memory::{Bank, Memory, Read, Source, Write};
use schedule::firings;

pub use proof::{Reference, check_design};

pub use timing::{PortNames, check_routed, check_timing};
