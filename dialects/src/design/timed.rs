//! The attributes of arrays, transfers and controllers, read and printed.

use cgra_tv_fabric::{Bank, Controller, Storage, Sum};
use cgra_tv_ir::affine::{Int, MAX_MAGNITUDE};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Sequence, Transfer};

use super::plan::{array_number, extents, linear};
use super::print::{Quoted, integers, map};
use crate::ir::{Attribute, Op};
use crate::types::element_types;

pub(super) fn array(op: &Op, word_bits: u32) -> Result<Array> {
    let contents = match op.attribute("type") {
        Some(Attribute::Type(given)) => given.array(word_bits, op.place()).ok(),
        _ => None,
    };
    let (shape, element) =
        contents.ok_or_else(|| op.malformed("type", format!("a static memref of {}", element_types(word_bits))))?;
    Ok(Array::new(op.string("name")?, shape, element, op.integer("output", 0..=1)? == 1))
}

pub(super) fn array_attributes(array: &Array) -> String {
    format!("name = {}, type = {array}, output = {}", Quoted(&array.name), array.is_output)
}

pub(super) fn transfer(op: &Op, arrays: &[Array]) -> Result<Transfer> {
    let extents = extents(op, "extents")?;
    let sequence = Sequence::new(&extents, &linear(op, "cycles", &extents)?, &linear(op, "positions", &extents)?);
    Ok(Transfer { array: array_number(op, arrays)?, sequence })
}

pub(super) fn transfer_attributes(Transfer { array, sequence }: &Transfer) -> String {
    let [cycles, positions] =
        [&sequence.cycle, &sequence.value].map(|linear| map(sequence.extents.len(), &[linear.expr()]));
    format!("array = {array}, extents = {}, cycles = {cycles}, positions = {positions}", integers(&sequence.extents))
}

pub(super) fn controller(op: &Op, prefix: &str) -> Result<Controller> {
    let extents = extents(op, &format!("{prefix}extents"))?;
    let sum = |name: &str| {
        let (key, limit) = (format!("{prefix}{name}_steps"), MAX_MAGNITUDE as i64);
        let steps = op.integers(&key)?;
        if steps.len() != extents.len() || steps.iter().any(|step| step.abs() > MAX_MAGNITUDE) {
            return Err(op.malformed(&key, "a number below 2^40 for each loop"));
        }
        Ok(Sum { first: Int::from(op.integer(&format!("{prefix}{name}"), -limit..=limit)?), steps })
    };
    Ok(Controller { cycle: sum("cycle")?, value: sum("value")?, extents })
}

pub(super) fn controller_attributes(controller: &Controller, prefix: &str) -> String {
    let sum = |name: &str, sum: &Sum| {
        format!("{prefix}{name} = {}, {prefix}{name}_steps = {}", sum.first, integers(&sum.steps))
    };
    let (cycle, value) = (sum("cycle", &controller.cycle), sum("value", &controller.value));
    format!("{prefix}extents = {}, {cycle}, {value}", integers(&controller.extents))
}

pub(super) fn storage(op: &Op) -> Result<Storage> {
    let spelling = op.string("bank")?;
    let bank = Bank::ALL.into_iter().find(|bank| bank.name() == spelling);
    let bank = bank.ok_or_else(|| op.malformed("bank", "register file, memory tile or global buffer"))?;
    Ok(Storage { bank, write: controller(op, "write_")?, read: controller(op, "read_")? })
}

pub(super) fn storage_attributes(Storage { bank, write, read }: &Storage) -> String {
    format!(
        "bank = \"{}\", {}, {}",
        bank.name(),
        controller_attributes(write, "write_"),
        controller_attributes(read, "read_")
    )
}
