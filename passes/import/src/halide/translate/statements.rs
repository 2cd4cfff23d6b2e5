//! Blocks, branches, allocations and stores.

use cgra_tv_ir::affine;
use cgra_tv_ir::netlist::is_nest;
use cgra_tv_ir::term::recurse;

use super::{Binding, Translated, Translator};
use crate::halide::graph::{NodeId, Operator};
use crate::halide::program::{Item, Memory, MemoryId, Role};
use crate::halide::syntax::{Expression, Form, Loop, Statement, Type};

/// Whether it may call a function that does more than give a result.
fn has_effect(expression: &Expression) -> bool {
    let name = expression.token;
    let is_pure = !name.starts_with(|first: char| first.is_alphabetic() || "_:".contains(first))
        || ["_halide_buffer_get_", "_halide_buffer_is_"].iter().any(|start| name.starts_with(start))
        || Type::named(name).is_some()
        || ["reinterpret", "make_struct", "load_typed_struct_member", "abs", "min", "max", "select"].contains(&name);
    expression.form == Form::Call && !is_pure
        || expression.operands.iter().any(|operand| recurse(|| has_effect(operand)))
}

/// Unrolling can produce a Func several times into one allocation.
fn productions(statements: &[Statement], func: &str) -> usize {
    let count = |statement: &Statement| match statement {
        Statement::Produce(name, _) if *name == func => 1,
        Statement::Produce(_, body) | Statement::Block(body) | Statement::For(Loop { body, .. }) => {
            productions(body, func)
        }
        Statement::If { branches, .. } => branches.iter().map(|body| productions(body, func)).sum(),
        _ => 0,
    };
    recurse(|| statements.iter().map(count).sum())
}

impl<'a> Translator<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement<'a>]) -> Translated<()> {
        self.scoped(|this| (0..statements.len()).try_for_each(|position| this.statement(statements, position)))
    }

    fn statement(&mut self, block: &'a [Statement<'a>], position: usize) -> Translated<()> {
        match &block[position] {
            Statement::Let(name, call) if call.token == "halide_do_par_for" => {
                self.parallel(call)?;
                // The tasks' own assertions have been read, so this reports no error.
                let status = self.constant(Type::INT32, 0);
                self.bind(name, Binding::Value(status));
            }
            Statement::Evaluate(call) if call.token == "halide_do_par_for" => self.parallel(call)?,
            Statement::Let(name, value) => self.pure_binding(value).map(|binding| self.bind(name, binding))?,
            Statement::Evaluate(call) if ["prefetch", "stream_store_fence"].contains(&call.token) => {
                call.operands.iter().try_for_each(|operand| self.pure_binding(operand).map(drop))?
            }
            Statement::Free(name) => {
                self.bind(name, Binding::Failed(self.invalid(name, format!("{name} is used after this"))))
            }
            Statement::Evaluate(value) => _ = self.value(value)?,
            Statement::Assert { condition, error } => self.assertion(condition, error)?,
            Statement::Allocate { name, element, extents } => self.allocate(name, element, extents)?,
            Statement::Produce(name, body)
                if productions(block, name) == 1 && self.tabulate(name, body, &block[..position]) => {}
            Statement::Produce(_, body) | Statement::Block(body) => self.block(body)?,
            Statement::For(own) => self.for_loop(own)?,
            Statement::If { condition, branches } => {
                let holds = self.condition(condition, 1)?[0];
                for (branch, condition) in branches.iter().zip([holds, self.graph.not(holds)]) {
                    self.guarded(condition, |this| this.block(branch))?;
                }
            }
            Statement::Store { name, index, value, predicate } => {
                self.stores(name, index, value, predicate.as_ref())?
            }
        }
        Ok(())
    }

    /// For what may go unused. Even then, an unknown call may write a buffer.
    pub(super) fn pure_binding(&mut self, expression: &'a Expression<'a>) -> Translated<Binding> {
        match self.binding(expression)? {
            Binding::Failed(error) if has_effect(expression) => Err(error.into()),
            binding => Ok(binding),
        }
    }

    fn guarded(&mut self, condition: NodeId, run: impl FnOnce(&mut Self) -> Translated<()>) -> Translated<()> {
        if let Some(holds) = self.decide(condition)? {
            return if holds { run(self) } else { Ok(()) };
        }
        let outer = self.guard;
        self.guard = Some(outer.map_or(condition, |outer| self.graph.binary(Operator::And, outer, condition)));
        let result = run(self);
        self.guard = outer;
        result
    }

    fn allocate(&mut self, name: &'a str, element: &'a str, extents: &'a [Expression<'a>]) -> Translated<()> {
        let (element, mut shape) = (self.named_type(element)?, Vec::new());
        for extent in extents.iter().rev() {
            let extent = self.scalar(extent)?;
            let extent = self
                .loop_invariant(extent)?
                .ok_or_else(|| self.unsupported(name, format!("the size of {name} is not a constant")))?;
            shape.push(extent.max(1));
        }
        if !is_nest(&shape) {
            return Err(self.unsupported(name, format!("{name} has more than 16 axes or 2^32 elements")).into());
        }
        // One element needs no axis, but an index outside it must be seen.
        shape.extend(shape.is_empty().then_some(1));
        let axes = shape.iter().copied().zip(affine::row_major(&shape)).collect();
        let role = Role::Allocation { depth: self.graph.loops.len() };
        let memory = self.memories.push(Memory { name, element, axes, role });
        self.items.push(Item::Allocate(memory));
        self.bind(name, Binding::Memory(memory));
        Ok(())
    }

    fn stores(
        &mut self,
        name: &'a str,
        index: &'a Expression<'a>,
        value: &'a Expression<'a>,
        predicate: Option<&'a Expression<'a>>,
    ) -> Translated<()> {
        let (memory, positions, value) = (self.memory(name)?, self.value(index)?.lanes, self.value(value)?);
        let Memory { element, role, .. } = &self.memories[memory];
        if !matches!(role, Role::Output | Role::Allocation { .. }) {
            return Err(self.invalid(name, format!("{name} is an input or a table, and cannot be written")).into());
        } else if (value.of, value.lanes.len()) != (*element, positions.len()) {
            return Err(self.invalid(name, format!("{name} takes one {element} for each index")).into());
        }
        let always = vec![self.graph.constant(1); positions.len()];
        let predicate = predicate.map_or(Ok(always), |predicate| self.condition(predicate, positions.len()))?;
        self.graph.token = name;
        itertools::izip!(positions, value.lanes, predicate)
            .try_for_each(|(position, value, holds)| self.guarded(holds, |this| this.store(memory, position, value)))
    }

    fn store(&mut self, memory: MemoryId, position: NodeId, mut value: NodeId) -> Translated<()> {
        if let Some(guard) = self.guard {
            let old = self.load(memory, position)?;
            value = self.graph.select(guard, value, old);
        }
        if self.constants.is_some() {
            return Ok(self.store_constant(memory, position, value)?);
        }
        let token = self.graph.token;
        let store = match self.affine(position)? {
            Some(position) => {
                self.require_inside(memory, &position)?;
                Item::Store { memory, position, value, token }
            }
            None => Item::Scatter { memory, subscripts: self.subscripts(memory, position), value, token },
        };
        self.items.push(store);
        Ok(())
    }
}
