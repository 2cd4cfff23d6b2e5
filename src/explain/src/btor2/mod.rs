//! Writes a system as BTOR2, for other tools.

mod lines;

use cgra_tv_ir::system::{Property, TransitionSystem};
use cgra_tv_ir::term::Term;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use lines::{Id, Writer};

/// The keyword and the name of each variable.
type Declarations<'a> = FxHashMap<Term, (&'static str, &'a String)>;

/// BTOR2 has neither poison nor choices, so the system has no guards and no choices.
pub fn write(system: &TransitionSystem) -> String {
    let (t, mut writer) = (&system.terms, Writer::default());
    let inputs = system.inputs.iter().map(|(name, &term)| (term, ("input", name)));
    let states = system.states.iter().map(|state| (state.variable, ("state", &state.name)));
    let declarations: Declarations = inputs.chain(states).collect();
    let ids = write_terms(system, &declarations, &mut writer);
    for state in &system.states {
        let sort = writer.sort(t.width(state.variable), t.node(state.variable).index_width);
        for (keyword, value) in [("init", state.initial), ("next", state.next)] {
            if let Some(value) = value {
                writer.of_sort(keyword, sort, &[ids[&state.variable], ids[&value]]);
            }
        }
    }
    // Any other signal gets its name from an extension by no bits.
    for (name, &term) in &system.signals {
        let is_declared = declarations.get(&term).is_some_and(|&(_, own)| own == name);
        if t.node(term).index_width == 0 && !is_declared && !system.outputs.contains_key(name) {
            let sort = writer.sort(t.width(term), 0);
            writer.line(format!("uext {sort} {} 0 {}", ids[&term], symbol(name)));
        }
    }
    for (name, term) in &system.outputs {
        writer.line(format!("output {} {}", ids[term], symbol(name)));
    }
    for (kind, conditions) in &system.properties {
        let keyword = format!("{kind:?}").to_lowercase();
        let count = (*kind == Property::Justice).then_some(conditions.len());
        let arguments = count.into_iter().chain(conditions.iter().map(|condition| ids[condition]));
        writer.line(format!("{keyword} {}", arguments.format(" ")));
    }
    writer.finish()
}

/// Gives each term that the system uses a line.
fn write_terms(system: &TransitionSystem, declarations: &Declarations, writer: &mut Writer) -> FxHashMap<Term, Id> {
    let t = &system.terms;
    // An initial value has to stand above its state.
    let first = t.cone(system.inputs.values().copied().chain(system.states.iter().filter_map(|state| state.initial)));
    let states = system.states.iter().flat_map(|state| [Some(state.variable), state.next]).flatten();
    let conditions = system.properties.iter().flat_map(|(_, conditions)| conditions);
    let rest = t.cone(states.chain(system.outputs.values().chain(system.signals.values()).chain(conditions).copied()));
    let mut ids = FxHashMap::default();
    for term in first.into_iter().chain(rest).unique() {
        let node = t.node(term);
        let id = match (declarations.get(&term), t.as_constant(term)) {
            (Some((keyword, name)), _) => {
                let sort = writer.sort(node.width, node.index_width);
                writer.line(format!("{keyword} {sort} {}", symbol(name)))
            }
            (_, Some(value)) => writer.constant(&value),
            _ => writer.operator(t, term, &node.operands().iter().map(|operand| ids[operand]).collect_vec()),
        };
        ids.insert(term, id);
    }
    ids
}

/// A symbol ends at white space, and a comment begins at a semicolon.
fn symbol(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter == ';', "_")
}
