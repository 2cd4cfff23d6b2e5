//! A Func that reads no input is computed here, and becomes a table, which data may index.

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::recurse;
use itertools::Itertools;

use super::Translator;
use super::buffers::MAX_TABLE;
use crate::halide::graph::NodeId;
use crate::halide::program::{Memory, MemoryId, Role};
use crate::halide::syntax::{Expression, Form, Loop, Statement};

/// A larger image, such as a gradient, is better computed by the fabric than kept in it.
const MAX_IMAGE: Int = 1024;

impl<'a> Translator<'a> {
    /// Whether the Func became tables. It must be allocated among the statements `earlier`, so that it is produced once.
    pub(super) fn tabulate(&mut self, func: &str, body: &'a [Statement<'a>], earlier: &[Statement]) -> bool {
        let is_own = |name: &str| name.strip_prefix(func).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let allocated = |statement: &Statement| match statement {
            Statement::Allocate { name, .. } if is_own(name) => self.allocation(name),
            _ => None,
        };
        let own = earlier.iter().filter_map(allocated).collect_vec();
        let is_small = |memory: &Memory| memory.size() <= if memory.axes.len() == 1 { MAX_TABLE } else { MAX_IMAGE };
        if own.is_empty()
            || self.constants.is_some()
            || !own.iter().all(|&memory| is_small(&self.memories[memory]))
            || self.touches_other(body, &own)
        {
            return false;
        }
        let (nodes, memories, items) = (self.graph.nodes.len(), self.memories.len(), self.items.len());
        let (guard, undefined) = (self.guard.take(), self.undefined.clone());
        self.constants = Some(Default::default());
        let is_constant = self.block(body).is_ok();
        let constants = self.constants.take().unwrap_or_default();
        self.guard = guard;
        if !is_constant {
            self.undefined = undefined;
        }
        self.graph.nodes.truncate(nodes);
        self.memories.truncate(memories);
        self.items.truncate(items);
        for &memory in own.iter().filter(|_| is_constant) {
            let unwritten = (0..self.memories[memory].size()).filter(|&at| !constants.contains_key(&(memory, at)));
            self.holes.insert(memory, unwritten.collect());
            let entry = |position| constants.get(&(memory, position)).copied().unwrap_or(0);
            self.memories[memory].role = Role::Table((0..self.memories[memory].size()).map(entry).collect());
        }
        is_constant
    }

    fn allocation(&self, name: &str) -> Option<MemoryId> {
        if let Some(&super::Binding::Memory(memory)) = self.lookup(name) { Some(memory) } else { None }
    }

    fn is_other(&self, name: &str, own: &[MemoryId]) -> bool {
        self.allocation(name)
            .is_some_and(|memory| !own.contains(&memory) && !matches!(self.memories[memory].role, Role::Table(_)))
    }

    /// Whether they load or store a memory that is declared outside them, other than a table or their own.
    fn touches_other(&self, statements: &[Statement], own: &[MemoryId]) -> bool {
        statements.iter().any(|statement| match statement {
            Statement::Store { name, value, .. } => self.is_other(name, own) || self.reads_other(value, own),
            Statement::Let(_, value) | Statement::Evaluate(value) => self.reads_other(value, own),
            Statement::Produce(_, body) | Statement::Block(body) | Statement::For(Loop { body, .. }) => {
                recurse(|| self.touches_other(body, own))
            }
            Statement::If { branches, .. } => branches.iter().any(|body| recurse(|| self.touches_other(body, own))),
            Statement::Assert { .. } | Statement::Allocate { .. } | Statement::Free(_) => false,
        })
    }

    /// A name that is not loaded from may be handed to a task.
    fn reads_other(&self, expression: &Expression, own: &[MemoryId]) -> bool {
        matches!(expression.form, Form::Load | Form::Variable) && self.is_other(expression.token, own)
            || expression.operands.iter().any(|operand| recurse(|| self.reads_other(operand, own)))
    }

    /// The positions from `first` on at which a table has words, up to the next at which it has none.
    pub(super) fn filled(&self, table: MemoryId, first: Int) -> Span {
        let (holes, low) = (self.holes.get(&table).map_or(&[][..], Vec::as_slice), first.max(0));
        let end = holes.get(holes.partition_point(|&hole| hole < low)).copied();
        Span { low, high: end.unwrap_or(self.memories[table].size()) - 1 }
    }

    pub(super) fn store_constant(&mut self, memory: MemoryId, position: NodeId, value: NodeId) -> Result<()> {
        let inside =
            self.graph.as_constant(position).filter(|position| (0..self.memories[memory].size()).contains(position));
        let (position, value) = inside
            .zip(self.graph.as_constant(value))
            .ok_or_else(|| self.unsupported(self.graph.token, "no constant"))?;
        self.constants.get_or_insert_default().insert((memory, position), value);
        Ok(())
    }
}
