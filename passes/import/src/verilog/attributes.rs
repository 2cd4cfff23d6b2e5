//! The attributes that are known. A simulator ignores every attribute, so any other may make Yosys read another design.

use super::json::{Module, Values};

/// What an attribute `init` in the text is renamed to, since `proc` gives that name to an `initial` block's value.
pub const STATED_INIT: &str = "cgra_tv_init";

/// Their effect shows in the netlist, as a black box, a first value or an `x`.
const MODELLED: &str = "blackbox init cgra_tv_init full_case cgra_tv_parallel nosync nolatches";

/// What Yosys and its front ends note for themselves.
const BOOKKEEPING: &str = "src hdlname scopename top cells_not_processed dynports module_not_derived wiretype \
    enum_type enum_base_type always_comb always_ff always_latch single_bit_vector promoted_if unused_bits reg \
    wildcard_port_conns is_interface interface_type interfaces_replaced_in_module is_interface_port cgra_version \
    cgra_architecture";

/// Hints for later steps of synthesis, which change no value.
const HINTS: &str = "keep keep_hierarchy mem2reg nomem2reg no_rw_check onehot fsm_encoding fsm_extract fsm_safe_state \
    ram_style ramstyle ram_block ram_decomp rom_style romstyle rom_block logic_block use_dsp use_dsp48 multstyle \
    dont_touch dont_merge dont_retime dont_replicate preserve noprune mark_debug async_reg max_fanout maxfan \
    shreg_extract srl_style iob direct_enable direct_reset extract_enable extract_reset retiming_forward \
    retiming_backward equivalent_register_removal syn_keep syn_preserve syn_noprune syn_ramstyle syn_romstyle \
    syn_encoding syn_hier syn_maxfan generator x_interface_info x_interface_parameter";

fn is_known(name: &str) -> bool {
    let mut known = [BOOKKEEPING, MODELLED, HINTS].into_iter().flat_map(str::split_whitespace);
    name.starts_with("enum_value_") || known.any(|own| own.eq_ignore_ascii_case(name))
}

/// The first that is not known, with all the attributes of what it is on.
pub fn first_unknown(module: &Module) -> Option<(&str, &Values)> {
    let wires = module.netnames.values().map(|wire| &wire.attributes);
    let cells = module.cells.values().map(|cell| &cell.attributes);
    let memories = module.memories.values().map(|memory| &memory.attributes);
    let mut all = [&module.attributes].into_iter().chain(wires).chain(cells).chain(memories);
    all.find_map(|attributes| Some((attributes.keys().find(|name| !is_known(name))?.as_str(), attributes)))
}
