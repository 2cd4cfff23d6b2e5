//! Pairs the cells of two netlists, and finds by how much each lags behind its partner.

use std::collections::VecDeque;

use cgra_tv_check::application::cells::{Pair, Witness, operand_pairs, output_pairs};
use cgra_tv_ir::netlist::ScheduledNetlist;
use rustc_hash::{FxHashMap, FxHashSet};

/// Goes back from the outputs, breadth first. It ends early where a cell would need two partners or two lags, since a
/// loop would then go on for ever.
pub fn pair_cells(old: &ScheduledNetlist, new: &ScheduledNetlist) -> Witness {
    let mut pending: VecDeque<Pair> = output_pairs(old, new).collect();
    let (mut pairs, mut seen, mut partners) = (Vec::new(), FxHashSet::default(), FxHashMap::default());
    while let Some(pair) = pending.pop_front() {
        if !seen.insert(pair) {
            continue;
        }
        pairs.push(pair);
        let has_operands = old.operands(pair.old).flatten().next().is_some();
        if partners.insert(pair.old, pair).is_some() && has_operands {
            break;
        }
        pending.extend(operand_pairs(old, new, pair));
    }
    Witness { pairs }
}
