//! The keys of a file that are known to leave its circuits as they are. Any other key is not modelled.

use cgra_tv_ir::error::{Error, Place, Result};
use serde_json::Value;

use super::{Library, json};

/// Where something was written, and what it was called before a pass renamed it.
pub const DEBUG_DATA: &[&str] = &["filename", "lineno", "symtable", "original", "directedconnections", "verilog_name"];

/// A constant as a decimal float, and Clockwork's reminders for its own later mapping step.
pub const REMARKS: &[&str] =
    &["float_value", "garnet_remove", "garnet_rewire_flush", "lake_config", "drive_by_cgpl_ctrl"];

/// These fill the FIFOs of a register or of a PE's operand before a ready-valid design starts.
pub const FIFO_SETTINGS: &[&str] = &["extra_data", ".data0", ".data1", ".data2", ".bit0", ".bit1", ".bit2"];

/// These only give the types of ports, which each module states again.
pub const TYPES_OF_NAMESPACE: &[&str] = &["typegens", "namedtypes"];
const TYPES_OF_GENERATOR: &[&str] = &["typegen", "genparams"];

/// Fails on the first of `keys` that none of the lists `known` has. `kind` and `owner` describe it.
pub fn require_known(
    keys: impl IntoIterator<Item = impl AsRef<str>>,
    known: &[&[&str]],
    kind: &str,
    owner: &str,
    place: &Place,
) -> Result<()> {
    match keys.into_iter().find(|key| known.iter().all(|list| !list.contains(&key.as_ref()))) {
        Some(key) => Err(Error::unmodelled(place, format!("the {kind} {} of {owner} is not modelled", key.as_ref()))),
        None => Ok(()),
    }
}

/// Verilog in the metadata, or a linked module, would take the place of a module's definition or add to it.
pub fn require_plain_module(name: &str, module: &json::Module, place: &Place) -> Result<()> {
    require_known(module.others.keys(), &[], "key", name, place)?;
    require_known(module.metadata.keys(), &[DEBUG_DATA], "metadata", name, place)
}

/// The Verilog with which CoreIR hands a float unit's ports and parameters to DesignWare.
fn designware_verilog(generator: &str) -> Option<String> {
    let (unit, instance) = match generator {
        "float_DW.fp_add" => ("DW_fp_add", "add_inst"),
        "float_DW.fp_mul" => ("DW_fp_mult", "mul_inst"),
        _ => return None,
    };
    let forwarded = |names: &[&str]| names.iter().map(|name| format!(".{name}({name})")).collect::<Vec<_>>();
    let parameters = forwarded(&["sig_width", "exp_width", "ieee_compliance"]).join(", ");
    Some(format!("{unit} #({parameters}) {instance} ({});", forwarded(&["a", "b", "rnd", "z", "status"]).join(",")))
}

impl Library<'_> {
    pub(super) fn require_plain_generator(&self, name: &str, generator: &json::Generator, user: &Place) -> Result<()> {
        require_known(generator.others.keys(), &[TYPES_OF_GENERATOR], "key", name, user)?;
        let verilog = generator.metadata.0.get("verilog").map(|raw| self.text.json::<Value>(raw.get())).transpose()?;
        let is_standard = verilog.zip(designware_verilog(name)).is_some_and(|(given, standard)| {
            given["definition"] == standard
                && given
                    .as_object()
                    .is_some_and(|parts| parts.keys().all(|key| key == "definition" || key == "interface"))
        });
        let standard: &[&str] = if is_standard { &["verilog"] } else { &[] };
        require_known(generator.metadata.keys(), &[DEBUG_DATA, standard], "metadata", name, user)
    }
}
