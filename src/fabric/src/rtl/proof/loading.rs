//! What one tile's registers hold in cycle 0, from any state at power-on: after the reset, every write of the
//! bitstream on its bus, and the idle cycle. A register is either a constant or unknown.

use std::collections::BTreeMap;

use cgra_tv_ir::system::State;
use cgra_tv_ir::term::{Bits, Copier, Evaluator, Op, Term, Terms};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::array::{Instance, Source, joined};
use crate::Write;
use crate::rtl::BUS;

/// The ports of [`BUS`], in order.
pub type Bus = [Term; 5];

pub fn bus(t: &Terms, values: [u64; 5]) -> Bus {
    std::array::from_fn(|port| t.number(BUS[port].1, values[port]))
}

pub const RUNNING: [u64; 5] = [0, 1, 0, 0, 0];

/// The value of an input that only the bus and constants drive.
pub fn controlled(t: &Terms, sources: &[Source], bus: &Bus) -> Option<Term> {
    let port = |source: &Source| match source {
        Source::Port { tile: None, name, .. } => {
            BUS.iter().position(|(port, _)| *port == &**name).map(|port| bus[port]).ok_or(())
        }
        _ => Err(()),
    };
    joined(t, sources, port).ok()
}

/// What is known of a tile's registers and memories, by the variable of each.
#[derive(Default)]
pub struct Contents {
    pub words: FxHashMap<Term, Bits>,
    pub cells: FxHashMap<Term, BTreeMap<u64, u64>>,
    /// The registers and memories that keep these contents for as long as the array runs.
    pub constant: FxHashSet<Term>,
}

impl Contents {
    pub fn load(instance: &Instance, tile: Tile, writes: &[Write]) -> Self {
        let mut contents = Self::default();
        contents.clock(instance, [1, 0, 0, 0, 0]);
        let mut rest = writes;
        while let Some(skipped) = contents.first_that_matters(instance, tile, rest) {
            let Write { address, data, .. } = rest[skipped];
            contents.clock(instance, [0, 0, 1, address.into(), data.into()]);
            rest = &rest[skipped + 1..];
        }
        contents.clock(instance, [0; 5]);
        contents.constant = contents.words.keys().chain(contents.cells.keys()).copied().collect();
        while contents.drop_what_moves(instance) {}
        contents
    }

    /// The tile's logic in one cycle, with the words for which `is_known` holds filled in.
    fn logic<'a>(
        &self,
        instance: &'a Instance,
        t: &'a Terms,
        bus: &Bus,
        is_known: impl Fn(&Term) -> bool,
    ) -> Copier<'a> {
        let mut copier = Copier::new(&instance.kind.system.terms, t);
        for (name, &input) in &instance.kind.system.inputs {
            instance
                .inputs
                .get(name)
                .and_then(|sources| controlled(t, sources, bus))
                .into_iter()
                .for_each(|value| copier.bind(input, value));
        }
        self.words
            .iter()
            .filter(|(state, _)| is_known(state))
            .for_each(|(&state, value)| copier.bind(state, t.constant(value)));
        copier
    }

    fn clock(&mut self, instance: &Instance, values: [u64; 5]) {
        let t = &Terms::default();
        let mut logic = self.logic(instance, t, &bus(t, values), |_| true);
        for &State { variable, next, .. } in &instance.kind.system.states {
            let (present, next) = (logic.copy(variable), next.map(|next| logic.copy(next)));
            if t.node(present).index_width == 0 {
                _ = match next.and_then(|next| t.as_constant(next)) {
                    Some(value) => self.words.insert(variable, value),
                    None => self.words.remove(&variable),
                };
            } else if next.is_none_or(|next| store(t, present, next, self.cells.entry(variable).or_default()).is_none())
            {
                self.cells.remove(&variable);
            }
        }
        self.cells.retain(|_, cells| !cells.is_empty());
    }

    /// The bit that says that a known state changes.
    fn changes(&self, t: &Terms, logic: &mut Copier, state: &State) -> Term {
        fn is_written(t: &Terms, memory: Term, next: Term) -> Term {
            match (t.op(next), t.node(next).operands()) {
                (Op::Ite, &[condition, then, otherwise]) => {
                    t.ite(condition, is_written(t, memory, then), is_written(t, memory, otherwise))
                }
                _ => t.truth(next != memory),
            }
        }
        let (present, next) =
            (logic.copy(state.variable), logic.copy(state.next.expect("a known state has a next value")));
        if self.cells.contains_key(&state.variable) { is_written(t, present, next) } else { t.ne(present, next) }
    }

    fn known<'a>(&self, instance: &'a Instance) -> Vec<&'a State> {
        let is_known =
            |state: &&State| self.words.contains_key(&state.variable) || self.cells.contains_key(&state.variable);
        instance.kind.system.states.iter().filter(is_known).collect()
    }

    /// The first write that is meant for this tile, or that may change what is known of it.
    fn first_that_matters(&self, instance: &Instance, tile: Tile, writes: &[Write]) -> Option<usize> {
        let own = writes.iter().position(|write| write.address.to_be_bytes()[2..] == [tile.x, tile.y]);
        let foreign = &writes[..own.unwrap_or(writes.len())];
        if foreign.is_empty() {
            return own;
        }
        let t = &Terms::default();
        let ports = [t.truth(false), t.truth(false), t.truth(true), t.variable(32), t.variable(32)];
        let mut logic = self.logic(instance, t, &ports, |_| true);
        let changes =
            t.any(self.known(instance).into_iter().map(|state| self.changes(t, &mut logic, state)).collect_vec());
        let mut lanes = Evaluator::new(foreign.len());
        if lanes.include(t, [changes, ports[3], ports[4]]).len() > 2 {
            return Some(0);
        }
        lanes.words_mut(ports[3]).iter_mut().zip(foreign).for_each(|(word, write)| *word = write.address.into());
        lanes.words_mut(ports[4]).iter_mut().zip(foreign).for_each(|(word, write)| *word = write.data.into());
        lanes.run();
        lanes.words(changes).iter().position(|&changes| changes == 1).or(own)
    }

    fn drop_what_moves(&mut self, instance: &Instance) -> bool {
        let (t, count) = (&Terms::default(), self.constant.len());
        let mut logic = self.logic(instance, t, &bus(t, RUNNING), |state| self.constant.contains(state));
        let mut held = self.known(instance);
        held.retain(|state| {
            self.constant.contains(&state.variable) && t.as_number(self.changes(t, &mut logic, state)) == Some(0)
        });
        self.constant = held.iter().map(|state| state.variable).collect();
        self.constant.len() < count
    }
}

/// Applies the writes that lead from `memory` to `next`. `None` if it is not known where they go.
fn store(t: &Terms, memory: Term, next: Term, cells: &mut BTreeMap<u64, u64>) -> Option<()> {
    let (Op::Write, &[before, index, value]) = (t.op(next), t.node(next).operands()) else {
        return (next == memory).then_some(());
    };
    store(t, memory, before, cells)?;
    _ = match (t.as_number(index)?, t.as_number(value)) {
        (index, Some(value)) => cells.insert(index, value),
        (index, None) => cells.remove(&index),
    };
    Some(())
}
