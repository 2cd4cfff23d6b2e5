//! Blocks, loops, branches, allocations and stores.

use cgra_tv_core::affine::{self, Expr, Int, Span};
use cgra_tv_core::fabric::is_nest;
use cgra_tv_core::term::recurse;
use itertools::Itertools;

use super::{Binding, Flow, Stop, Translator, Value};
use crate::graph::{Id, Operator};
use crate::program::{Item, Memory, Role};
use crate::syntax::{Expression, Form, Statement, Type};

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
        Statement::Produce(_, body) | Statement::Block(body) | Statement::For { body, .. } => productions(body, func),
        Statement::If { branches, .. } => branches.iter().map(|body| productions(body, func)).sum(),
        _ => 0,
    };
    recurse(|| statements.iter().map(count).sum())
}

impl<'a> Translator<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement<'a>]) -> Flow<()> {
        self.scoped(|this| (0..statements.len()).try_for_each(|position| this.statement(statements, position)))
    }

    fn statement(&mut self, block: &'a [Statement<'a>], position: usize) -> Flow<()> {
        match &block[position] {
            Statement::Let(_, call) | Statement::Evaluate(call) if call.token == "halide_do_par_for" => {
                self.parallel(call)?
            }
            Statement::Let(name, value) => match self.binding(value)? {
                // Even if its result is not used, an unknown call may write a buffer.
                Binding::Failed(error) if has_effect(value) => return Err(error.into()),
                binding => self.bind(name, binding),
            },
            Statement::Evaluate(value) if value.token == "prefetch" => {}
            Statement::Evaluate(value) => _ = self.value(value)?,
            Statement::Assert { condition, error } => self.assertion(condition, error)?,
            Statement::Allocate { name, element, extents } => self.allocate(name, element, extents)?,
            Statement::Produce(name, body)
                if productions(block, name) == 1 && self.tabulate(name, body, &block[..position]) => {}
            Statement::Produce(_, body) | Statement::Block(body) => self.block(body)?,
            Statement::For { name, min, extent, body } => self.repeat(name, min, extent, body)?,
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

    /// One that depends on a pointer or on data is not modelled: the result is then that of a run in which it holds.
    fn assertion(&mut self, condition: &'a Expression<'a>, error: &Expression) -> Flow<()> {
        match self.binding(condition)? {
            Binding::Value(Value { lanes, .. })
                if self.graph.as_constant(lanes[0]) == Some(0) && self.guard.is_none() =>
            {
                let subject = error.operands.first().filter(|own| own.form == Form::String).map_or("", |own| own.token);
                Err(self
                    .invalid(condition.token, format!("the pipeline would stop with {}({subject})", error.token))
                    .into())
            }
            Binding::Failed(error) if has_effect(condition) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn guarded(&mut self, condition: Id, run: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        if let Some(holds) = self.decide(condition)? {
            return if holds { run(self) } else { Ok(()) };
        }
        let outer = self.guard;
        self.guard = Some(outer.map_or(condition, |outer| self.graph.binary(Operator::And, outer, condition)));
        let result = run(self);
        self.guard = outer;
        result
    }

    fn allocate(&mut self, name: &'a str, element: &'a str, extents: &'a [Expression<'a>]) -> Flow<()> {
        let (element, mut shape) = (self.named_type(element)?, Vec::new());
        for extent in extents.iter().rev() {
            let extent = self.scalar(extent)?;
            let extent = self
                .fixed(extent)?
                .ok_or_else(|| self.unsupported(name, format!("the size of {name} is not a constant")))?;
            shape.push(extent.max(1));
        }
        if !is_nest(&shape) {
            return Err(self.unsupported(name, format!("{name} has more than 16 axes or 2^32 elements")).into());
        }
        // One element needs no axis, but an index outside it must be seen.
        shape.extend(shape.is_empty().then_some(1));
        let (axes, memory) = (shape.iter().copied().zip(affine::row_major(&shape)).collect(), self.memories.len());
        self.memories.push(Memory { name, element, axes, role: Role::Allocation { depth: self.graph.loops.len() } });
        self.items.push(Item::Allocate(memory));
        self.bind(name, Binding::Memory(memory));
        Ok(())
    }

    /// The iterations of a parallel loop are independent, so they may run in order.
    fn parallel(&mut self, call: &'a Expression<'a>) -> Flow<()> {
        let malformed = self.invalid(call.token, "this must call a task of the module that is not running");
        let [name, min, extent, closure] = &call.operands[..] else { return Err(malformed.into()) };
        let name = name.token.trim_start_matches(':');
        let task = self.module.tasks.iter().find(|task| task.name == Some(name) && !self.running_tasks.contains(&name));
        let Some((&[_, index, argument], body)) = task.map(|task| (&task.parameters[..], &task.body)) else {
            return Err(malformed.into());
        };
        self.running_tasks.push(name);
        let result = self.scoped(|this| {
            this.binding(closure).map(|closure| this.bind(argument, closure))?;
            this.repeat(index, min, extent, body)
        });
        self.running_tasks.pop();
        result
    }

    fn repeat(
        &mut self,
        name: &'a str,
        min: &'a Expression<'a>,
        extent: &'a Expression<'a>,
        body: &'a [Statement<'a>],
    ) -> Flow<()> {
        let (min, extent) = (self.scalar(min)?, self.scalar(extent)?);
        let count = self
            .fixed(extent)?
            .ok_or_else(|| self.unsupported(name, format!("the extent of the loop {name} is not a constant")))?;
        // The first iteration and the length of each piece that is left, the next one last.
        let mut pieces = vec![(0, count)];
        while let Some((first, count)) = pieces.pop() {
            self.step(name)?;
            let level = self.graph.loops.len();
            let result = match count {
                ..=0 => Ok(()),
                2.. if self.constants.is_some() => Err(Stop::Split { level, at: 1 }),
                _ => self.piece(name, min, first, count, body),
            };
            match result {
                Err(Stop::Split { level: own, at }) if own == level => {
                    pieces.extend([(first + at, count - at), (first, at)])
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// `count` iterations, from `first` after `min`. One alone is no loop.
    fn piece(&mut self, name: &'a str, min: Id, first: Int, count: Int, body: &'a [Statement<'a>]) -> Flow<()> {
        let (outer, level) = (std::mem::take(&mut self.items), self.graph.loops.len());
        self.graph.loops.extend((count > 1).then_some(Span { low: 0, high: count - 1 }));
        let result = self.scoped(|this| {
            if !is_nest(&this.graph.loops.iter().map(|own| own.count()).collect_vec()) {
                return Err(this.unsupported(name, "the nest has more than 16 loops or 2^32 iterations").into());
            }
            let offset = this.graph.index(&(if count > 1 { Expr::index(level) } else { Expr::default() } + first));
            let index = this.graph.binary(Operator::Add, min, offset);
            let index = this.graph.wrap(index, Type::INT32);
            this.bind(name, Binding::Value(Value { of: Type::INT32, lanes: vec![index] }));
            this.block(body)
        });
        self.graph.loops.truncate(level);
        let body = std::mem::replace(&mut self.items, outer);
        result?;
        self.items.extend(if count > 1 && !body.is_empty() {
            vec![Item::Loop { name, extent: count, body }]
        } else {
            body
        });
        Ok(())
    }

    fn stores(
        &mut self,
        name: &'a str,
        index: &'a Expression<'a>,
        value: &'a Expression<'a>,
        predicate: Option<&'a Expression<'a>>,
    ) -> Flow<()> {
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

    fn store(&mut self, memory: usize, position: Id, mut value: Id) -> Flow<()> {
        if let Some(guard) = self.guard {
            let old = self.load(memory, position)?;
            value = self.graph.select(guard, value, old);
        }
        if self.constants.is_some() {
            return Ok(self.store_constant(memory, position, value)?);
        }
        let position = self.position(position)?;
        self.items.push(Item::Store { memory, position, value, token: self.graph.token });
        Ok(())
    }
}
