//! Which local buffers of the two sides hold the same, and which words of the earlier side the later keeps in one.

use cgra_tv_check::simulation::{Definition, Meaning, Product};
use cgra_tv_ir::program::BufferId;
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::Effect;
use indexmap::IndexMap;
use itertools::Itertools;

use super::super::facts;
use super::Trace;
use super::rows::{Row, Rows};

/// A trace, whether the access is a store, its address and its word.
type Access = (usize, bool, u64, Option<u64>);

/// Those that the traces access alike, if that pairs as many as their order and their sizes do.
pub fn paired(product: &Product, traces: &[Trace]) -> Vec<[BufferId; 2]> {
    let guessed = facts::locals(product);
    let [old, mut new] = Side::BOTH.map(|side| {
        let is_wanted = |own: &BufferId| match side {
            Earlier => guessed.iter().any(|pair| pair[side] == *own),
            Later => product.is_local(side, *own),
        };
        let buffers = product.sides[side].buffers.keys().copied().filter(is_wanted);
        let mut seen: IndexMap<BufferId, Vec<Access>> = buffers.map(|own| (own, Vec::new())).collect();
        for (number, trace) in
            traces.iter().enumerate().filter(|(_, own)| own.logs.iter().all(|log| log.has_returned()))
        {
            for (_, own) in trace.logs[side].touches() {
                let access = (number, own.is_store, own.address, (!own.word.is_poison).then_some(own.word.value));
                seen.entry(own.buffer).and_modify(|all| all.push(access));
            }
        }
        seen
    });
    let width = |side: Side, buffer: &BufferId| product.sides[side].buffers[buffer].element.width();
    let twin = |(buffer, accesses): (BufferId, Vec<Access>)| {
        let is_alike = |(own, all): (&BufferId, &Vec<Access>)| {
            width(Later, own) == width(Earlier, &buffer) && all.iter().sorted().eq(accesses.iter().sorted())
        };
        // Two buffers may differ only in the order of their accesses, as the operands of a product of matrices do.
        let in_order = new.iter().position(|own| is_alike(own) && *own.1 == accesses);
        let position = in_order.or_else(|| new.iter().position(is_alike))?;
        Some([buffer, new.shift_remove_index(position)?.0])
    };
    let pairs = old.into_iter().filter_map(twin).collect_vec();
    if pairs.len() == guessed.len() && product.sides[Earlier].finish.buffers.is_empty() { pairs } else { guessed }
}

/// A reader may turn a small buffer into words of the state, where the later side still has cells, outside the buffers in `pairs`.
pub fn promoted(rows: &Rows, pairs: &[[BufferId; 2]]) -> Vec<Definition> {
    let (product, t) = (rows.product, rows.product.t);
    let is_free = |buffer| product.is_local(Later, buffer) && pairs.iter().all(|pair| pair[Later] != buffer);
    let cells = product.sides[Later].effects().filter_map(|effect| match effect {
        Effect::Store { buffer, address, signal } if is_free(buffer) => {
            Some((buffer, t.as_number(address)?, t.width(signal.value)))
        }
        _ => None,
    });
    let cells = cells.unique().collect_vec();
    let words = product.sides[Earlier].points[rows.points[Earlier]].state.iter().enumerate();
    let definitions = words.filter_map(|(position, word)| {
        let held = |row: &Row| row.trace.logs[Earlier].visits[row.visits[Earlier]].state[position];
        let &(buffer, address, _) = cells.iter().find(|&&(buffer, address, width)| {
            let fits = |row: &Row| held(row).is_poison || row.stores_to(Later, buffer, address).1 == Some(held(row));
            width == t.width(word.value) && rows.rows.iter().all(fits)
        })?;
        Some(Definition { side: Earlier, position, meaning: Meaning::Cell(Later, buffer, t.number(64, address)) })
    });
    definitions.collect()
}
