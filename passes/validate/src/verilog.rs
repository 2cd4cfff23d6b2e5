//! The last link, from a bitstream to the Verilog that is loaded with it, and when that link is checked.

use std::path::Path;

use cgra_tv_fabric::Bitstream;
use cgra_tv_ir::error::Result;

use crate::request::Report;
use crate::unchecked::Unchecked;
use crate::{Rtl, Validator};

/// For given bitstreams, whose links `report` holds. An undecided link does not spare the Verilog, since a baseline may
/// accept that link.
pub(crate) fn check_given(
    validator: Validator,
    mut rtl: Rtl,
    bitstreams: &[Bitstream],
    report: &mut Report,
) -> Result<()> {
    if validator.skips.names("rtl") {
        report.unchecked.push(Unchecked::on_request("rtl"));
    } else if report.checks.iter().any(|check| check.verdict.is_refuted()) {
        report.unchecked.push(Unchecked::new("rtl", "the bitstream is refuted"));
    } else {
        for bitstream in bitstreams {
            report.checks.push(validator.check_verilog(&mut rtl, bitstream)?);
        }
    }
    Ok(())
}

/// For `compile`, which ends at the first link that is not proved.
pub fn check_compiled(
    validator: Validator,
    folder: &Path,
    bitstream: Option<&Bitstream>,
    report: &mut Report,
) -> Result<()> {
    match bitstream.filter(|_| report.is_all_proved()) {
        _ if validator.skips.names("rtl") => report.unchecked.push(Unchecked::on_request("rtl")),
        None => report.unchecked.push(Unchecked::new("rtl", "there is no proved bitstream")),
        Some(bitstream) => report.checks.push(validator.check_verilog(&mut Rtl::open(folder, validator)?, bitstream)?),
    }
    Ok(())
}
