//! `memref.global`: a constant one is a table, and any other is the caller's.

use std::rc::Rc;

use cgra_tv_core::error::Result;
use cgra_tv_core::term::{Term, Terms};

use super::{Contents, Executor, Value, View};
use crate::arith::unsupported;
use crate::ir::{Attribute, Op};

pub fn is_table(global: &Op) -> bool {
    global.attribute("constant").is_some() && matches!(global.attribute("initial_value"), Some(Attribute::List(_)))
}

impl Executor<'_> {
    pub(super) fn global(&mut self, op: &Op) -> Result<Rc<View>> {
        let (t, name, sort) = (self.t, op.string("name")?, self.result_sort(op)?);
        let fits = |global: &&Op| global.attribute("type") == Some(&Attribute::Type(op.results[0].value_type.clone()));
        let global = self.scope.and_then(|module| module.symbol(name)).filter(fits).ok_or_else(|| unsupported(op))?;
        if let Some(known) = self.tables.get(&std::ptr::from_ref(global)) {
            return Ok(known.clone());
        } else if let Some(Value::View(view)) =
            self.interface.globals.get(name).map(|shared| &shared.value).filter(|_| !is_table(global))
        {
            return Ok(view.clone());
        }
        let entries = global
            .attribute("initial_value")
            .and_then(|value| super::scalar::constants(t, value, sort.element.width()));
        let layout = sort.layout.as_ref().filter(|layout| layout.strided.is_none());
        let (entries, layout) = entries.zip(layout).ok_or_else(|| unsupported(op))?;
        let sizes = layout.sizes.iter().flatten().map(|&size| t.number(64, size as u64)).collect();
        let view = Rc::new(self.fresh(format!("@{name}"), &sort, sizes, Contents::Table(entries.into())));
        self.tables.insert(global, view.clone());
        Ok(view)
    }
}

/// Any entry for an address that is outside.
pub(super) fn looked_up(t: &Terms, entries: &[Term], address: Term) -> Term {
    let bits = entries.len().next_power_of_two().ilog2().max(1);
    let (index, entry) = (t.slice(address, 0, bits), |at: usize| entries[at.min(entries.len() - 1)]);
    if let Some(at) = t.as_number(index) {
        return entry(at as usize);
    }
    match (0..1 << bits).map(|at| t.as_number(entry(at))).collect() {
        Some(table) => t.lookup(table, t.width(entries[0]), index),
        None => (0..).zip(entries).fold(entries[0], |other, (at, &entry)| t.ite(t.equals(index, at), entry, other)),
    }
}
