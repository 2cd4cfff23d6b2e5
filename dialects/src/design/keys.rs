//! The attributes that a stage may have. IRDL lists only those that an op needs, and lets any other pass.

use cgra_tv_ir::error::{Error, Result};

use crate::ir::Op;

const CONTROLLER: &str = "extents cycle cycle_steps value value_steps";

fn keys_of(op: &str) -> &'static str {
    match op {
        "builtin.module" => "sym_name sym_visibility cgra.stage cgra.version cgra.architecture cgra.ignores_upper_bits",
        "cgra.array" => "name type output",
        "cgra.input" | "cgra.output" | "bitstream.input" | "bitstream.output" => {
            "name type cycle tile array extents cycles positions"
        }
        "bitstream.write" => "address data",
        "dataflow.constant" => "value",
        "dataflow.lookup" => "contents",
        "fabric.pe" => "instruction pins operandSegmentSizes tile",
        "fabric.rom" => "contents tile",
        "fabric.track" => "side track registered tile",
        "fabric.enter" | "fabric.leave" => "name type cycle",
        "fabric.storage" => "bank tile",
        "fabric.generator" => "tile",
        "stream.statement" => "name extents schedule indices",
        "stream.feed" => "name statement array element",
        "stream.write" => "name statement memref element store load",
        "stream.holds" => "buffer store iteration when",
        "stream.constant" => "statement value load when",
        "stream.read" => "name statement buffer iteration load when",
        "stream.known" => "statement store iteration load when",
        "stream.index" => "name statement value",
        "stream.export" => "name buffer array first last element delay",
        "stream.loops" => "factors widths scan_lanes",
        _ => "",
    }
}

fn is_known(op: &str, key: &str) -> bool {
    let of_controller = match op {
        "fabric.generator" => Some(key),
        "fabric.storage" => key.strip_prefix("write_").or(key.strip_prefix("read_")),
        _ => None,
    };
    let lists = |keys: &str, key: &str| keys.split_whitespace().any(|known| known == key);
    lists(keys_of(op), key) || of_controller.is_some_and(|key| lists(CONTROLLER, key))
}

pub(super) fn require_known(module: &Op) -> Result<()> {
    for op in [module].into_iter().chain(module.children()) {
        if let Some((key, _)) = op.attributes.iter().find(|(key, _)| !is_known(&op.name, key)) {
            return Err(Error::bad_input(op.place(), format!("the attribute {key} has no meaning on {}", op.name)));
        }
    }
    Ok(())
}
