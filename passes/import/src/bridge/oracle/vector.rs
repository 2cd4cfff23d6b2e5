//! A vector instruction, for which Sail gives no trace: the scalar one in each lane, under rules of our own.

use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::wiring::Narrower;

use super::{Oracle, Outcome, read_operation};
use crate::bridge::locate::Setting;
use crate::bridge::operands::Operands;
use crate::verilog::MAX_WIDTH;

/// Their distance is taken modulo the element's width.
const SHIFTS: [&str; 3] = ["sll", "srl", "sra"];

pub fn oracle(operands: &Operands, folder: &Setting, trace: &Setting) -> Result<Oracle> {
    let (t, side, mut oracle) = (operands.t, &operands.instruction.oracle, Oracle::default());
    let (operation, is_masked) = (read_operation(t, folder, trace)?, side.masked == Some(true));
    let count = operands.count(&side.lanes, "lanes", 1..=MAX_WIDTH)?;
    let width = operands.count(&side.element, "element", 1..=operation.width())?;
    let is_shift = SHIFTS.contains(&&*trace.text);
    if is_shift && !width.is_power_of_two() {
        return Err(trace.error("the elements of a shift need a width that is a power of two"));
    }
    let [lefts, rights] = ["vs2", "vs1"].map(|name| operands.vector(name, count, width, Kind::Signed));
    let (mut narrower, mut lanes) = (Narrower::new(t), Vec::new());
    for (left, right) in lefts?.into_iter().zip(rights?) {
        let right = if is_shift { t.and(right, t.number(width, (width - 1).into())) } else { right };
        let sources = [left, right].map(|source| t.extend(side.signed == Some(true), source, operation.width()));
        lanes.push(narrower.part(operation.apply(sources, &mut oracle.coverage), 0, width));
    }
    if is_masked {
        let (old, mask) =
            (operands.vector("vd", count, width, Kind::Signed)?, operands.vector("v0", count, 1, Kind::Unsigned)?);
        let (is_unmasked, length) =
            (operands.word("vm", 1, Kind::Unsigned)?, operands.word("vl", count.ilog2() + 1, Kind::Unsigned)?);
        oracle.domain.push(t.at_most(false, length, t.number_like(length, count.into())));
        for (number, lane) in lanes.iter_mut().enumerate() {
            let is_active = t.and(t.ult(t.number_like(length, number as u64), length), t.or(is_unmasked, mask[number]));
            *lane = t.ite(is_active, *lane, old[number]);
        }
    }
    oracle.results.insert("vd".into(), Outcome::of(t, lanes, true));
    let rules = if is_masked { "lanes, masks and tails" } else { "lanes" };
    oracle.notes.push(format!(
        "the oracle is no Sail trace of a vector: it is the scalar trace under our own rules for {rules}"
    ));
    Ok(oracle)
}
