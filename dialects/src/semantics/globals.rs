//! `memref.global`: a constant one with known contents is a table, and any other is the caller's.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Owner, Value, View};
use cgra_tv_ir::term::{Term, Terms};

use super::Executor;
use crate::arith::unsupported;
use crate::ir::{Attribute, Elements, Op};

/// A sparse table up to this size is looked up like a dense one, so that the two forms give one term.
const FEW_ELEMENTS: u64 = 1 << 16;
/// Addresses in a larger one might wrap.
const MAX_ELEMENTS: u64 = 1 << 47;

pub fn table_of(global: &Op) -> Option<&Arc<Elements>> {
    match global.attribute("initial_value") {
        Some(Attribute::Elements(elements)) if global.attribute("constant").is_some() => Some(elements),
        _ => None,
    }
}

pub fn is_table(global: &Op) -> bool {
    table_of(global).is_some()
}

pub struct Table {
    pub(super) elements: Arc<Elements>,
    /// Each 64 bits of all elements, the lowest first. Only a subscript that is not constant needs them.
    columns: OnceCell<Vec<Arc<[u64]>>>,
}

impl Table {
    pub(super) fn new(elements: Arc<Elements>) -> Self {
        Self { elements, columns: OnceCell::new() }
    }

    /// Any entry for an address that is outside.
    pub(super) fn looked_up(&self, t: &Terms, address: Term) -> Term {
        let (elements, entry) = (&self.elements, |position| t.constant(&self.elements.get(position)));
        let bits = elements.count().next_power_of_two().ilog2().max(1);
        let index = t.slice(address, 0, bits);
        if let Some(position) = t.as_number(index).or(elements.is_splat().then_some(0)) {
            return entry(position);
        } else if let Some(positions) = elements.sparse_positions().filter(|_| elements.count() > FEW_ELEMENTS) {
            let zero = t.number(elements.width(), 0);
            return positions.fold(zero, |other, position| t.ite(t.equals(index, position), entry(position), other));
        }
        let last = elements.count().saturating_sub(1);
        let column = |word| (0..1 << bits).map(|position: u64| elements.word(position.min(last), word)).collect();
        let columns = self.columns.get_or_init(|| (0..elements.width().div_ceil(64)).map(column).collect());
        let word = |at: usize| t.lookup(columns[at].clone(), (elements.width() - 64 * at as u32).min(64), index);
        (1..columns.len()).fold(word(0), |low, at| t.concat(word(at), low))
    }
}

impl Executor<'_> {
    pub(super) fn global(&mut self, op: &Op) -> Result<Rc<View>> {
        let name = op.string("name")?;
        let fits = |global: &&Op| global.attribute("type") == Some(&Attribute::Type(op.results[0].value_type.clone()));
        let global = self.scope.and_then(|module| module.symbol(name)).filter(fits).ok_or_else(|| unsupported(op))?;
        let Some(elements) = table_of(global) else {
            let is_unread =
                matches!(global.attribute("initial_value"), Some(value @ Attribute::Other(_)) if !value.is_unit());
            return match self.interface.globals.get(name).map(|shared| &shared.value) {
                Some(Value::View(view)) if !is_unread => Ok(view.clone()),
                _ => Err(Error::unmodelled(global.place(), format!("the contents of @{name} cannot be read"))),
            };
        };
        self.table(op, global, format!("@{name}"), elements)
    }

    /// The result of `op` as a constant buffer. There is one for each `owner` of elements.
    pub(super) fn table(&mut self, op: &Op, owner: &Op, name: String, elements: &Arc<Elements>) -> Result<Rc<View>> {
        if let Some(known) = self.constants.get(&std::ptr::from_ref(owner)) {
            return Ok(known.clone());
        }
        let (t, sort) = (self.t, self.result_sort(op)?);
        let is_plain = elements.count() <= MAX_ELEMENTS && elements.width() == sort.element.width();
        let layout = sort.layout.as_ref().filter(|layout| is_plain && layout.strided.is_none());
        let sizes = &layout.ok_or_else(|| unsupported(op))?.sizes;
        let sizes = sizes.iter().flatten().map(|&size| t.number(64, size as u64)).collect();
        let view = Rc::new(self.fresh(name, &sort, sizes, Contents::Table));
        self.tables.insert(view.buffer.number, Table::new(elements.clone()));
        self.constants.insert(owner, view.clone());
        Ok(view)
    }

    /// Whether a store to it is undefined. A tensor argument and a constant that another file defines are no tables, and yet are among these.
    pub(super) fn is_constant(&self, buffer: &Buffer) -> bool {
        let global = || {
            let name = buffer.name.strip_prefix('@')?;
            let Value::View(view) = &self.interface.globals.get(name)?.value else { return None };
            self.scope?.symbol(name).filter(|_| view.buffer.number == buffer.number)
        };
        let owner = self.interface.owners.get(buffer.number).filter(|_| buffer.contents == Contents::Shared);
        buffer.contents == Contents::Table
            || owner == Some(&Owner::Constant)
            || global().is_some_and(|op| op.attribute("constant").is_some())
    }
}
