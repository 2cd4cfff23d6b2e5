//! A system as BTOR2.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Id, Writer};
use crate::system::{Property, TransitionSystem};
use crate::term::Term;

/// A symbol ends at white space, and a comment begins at a semicolon.
fn symbol(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter == ';', "_")
}

impl TransitionSystem {
    pub fn to_btor2(&self) -> String {
        let (t, mut writer, mut ids) = (&self.terms, Writer::default(), FxHashMap::<Term, Id>::default());
        let sort_of = |writer: &mut Writer, term: Term| writer.sort(t.width(term), t.node(term).index_width);
        let states = self.states.iter().map(|state| (state.variable, ("state", &state.name)));
        let variables: FxHashMap<_, _> =
            self.inputs.iter().map(|(name, &term)| (term, ("input", name))).chain(states).collect();
        // An initial value has to stand above its state.
        let first = t.cone(self.inputs.values().copied().chain(self.states.iter().filter_map(|state| state.initial)));
        let named = self
            .states
            .iter()
            .flat_map(|state| [Some(state.variable), state.next])
            .flatten()
            .chain(self.outputs.values().chain(self.signals.values()).copied());
        let rest = t.cone(named.chain(self.properties.iter().flat_map(|(_, conditions)| conditions.iter().copied())));
        for term in first.into_iter().chain(rest).unique() {
            let id = match (variables.get(&term), t.as_constant(term)) {
                (Some((kind, name)), _) => {
                    let sort = sort_of(&mut writer, term);
                    writer.line(format!("{kind} {sort} {}", symbol(name)))
                }
                (_, Some(value)) => writer.constant(&value),
                _ => {
                    writer.operator(t, term, &t.node(term).operands().iter().map(|operand| ids[operand]).collect_vec())
                }
            };
            ids.insert(term, id);
        }
        for state in &self.states {
            let sort = sort_of(&mut writer, state.variable);
            for (kind, value) in [("init", state.initial), ("next", state.next)] {
                value
                    .into_iter()
                    .for_each(|value| _ = writer.of_sort(kind, sort, &[ids[&state.variable], ids[&value]]));
            }
        }
        let is_plain = |(name, term): &(&String, &Term)| {
            t.node(**term).index_width == 0
                && !self.outputs.contains_key(*name)
                && variables.get(term).is_none_or(|(_, own)| own != name)
        };
        for (name, &term) in self.signals.iter().filter(is_plain) {
            let sort = sort_of(&mut writer, term);
            writer.line(format!("uext {sort} {} 0 {}", ids[&term], symbol(name)));
        }
        self.outputs.iter().for_each(|(name, term)| _ = writer.line(format!("output {} {}", ids[term], symbol(name))));
        for (kind, conditions) in &self.properties {
            let count = if *kind == Property::Justice { format!("{} ", conditions.len()) } else { String::new() };
            writer.line(format!(
                "{} {count}{}",
                format!("{kind:?}").to_lowercase(),
                conditions.iter().map(|condition| ids[condition]).format(" ")
            ));
        }
        writer.finish()
    }
}
