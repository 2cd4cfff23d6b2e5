//! Architecture files whose PE is the user's own, in Verilog or in MLIR.

mod mlir;
mod verilog;

use std::time::Duration;

use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::pe::{PeSource, Reading};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;

pub use mlir::datapath;

/// `timeout` bounds the reading of a PE in Verilog.
pub fn architecture(text: &Text, timeout: Duration) -> Result<Architecture> {
    Architecture::parse_with(text, &|source| match source {
        PeSource::Verilog { paths, top, place } => verilog::read(paths, top, place, timeout),
        PeSource::Mlir { path, function } => {
            Ok(Reading { datapath: datapath(&Text::read(path)?, function)?, mismatch: None })
        }
    })
}
