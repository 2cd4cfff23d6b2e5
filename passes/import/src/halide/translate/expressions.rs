//! Names, loads and calls.

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::recurse;
use itertools::Itertools;

use super::hazards::Hazard;
use super::{Binding, Stop, Translated, Translator, Value};
use crate::halide::graph::{NodeId, Operation};
use crate::halide::intervals;
use crate::halide::program::{Item, Memory, MemoryId, Role};
use crate::halide::syntax::{Expression, Form, Type};

impl<'a> Translator<'a> {
    pub(super) fn constant(&mut self, of: Type, number: Int) -> Value {
        Value { of, lanes: vec![self.graph.constant(number)] }
    }

    /// Fails only where a loop must be split.
    pub(super) fn binding(&mut self, expression: &'a Expression<'a>) -> Translated<Binding> {
        match recurse(|| self.evaluate(expression)) {
            Err(Stop::Failed(error)) => Ok(Binding::Failed(error)),
            other => other,
        }
    }

    pub(super) fn value(&mut self, expression: &'a Expression<'a>) -> Translated<Value> {
        let (value, token) = (self.binding(expression)?, expression.token);
        match (value, expression.stated_type) {
            (Binding::Failed(error), _) => Err(error.into()),
            (Binding::Value(value), Some(stated)) if self.named_type(stated)? != value.of => {
                Err(self.invalid(token, format!("this is of {}, and not of {stated}", value.of)).into())
            }
            (Binding::Value(value), _) => Ok(value),
            _ => Err(self.unsupported(token, "a pointer cannot be used as a number").into()),
        }
    }

    pub(super) fn scalar(&mut self, expression: &'a Expression<'a>) -> Translated<NodeId> {
        let only = self.value(expression)?.lanes.into_iter().exactly_one();
        Ok(only.map_err(|_| self.invalid(expression.token, "this must not be a vector"))?)
    }

    pub(super) fn condition(&mut self, expression: &'a Expression<'a>, count: usize) -> Translated<Vec<NodeId>> {
        match self.value(expression)? {
            Value { of: Type::BOOL, lanes } if lanes.len() == count => Ok(lanes),
            _ => Err(self.invalid(expression.token, format!("this must be a boolean of {count} lanes")).into()),
        }
    }

    pub(super) fn stated_type(&self, expression: &Expression<'a>) -> Result<Type> {
        expression.stated_type.map_or(Ok(Type::INT32), |name| self.named_type(name))
    }

    fn evaluate(&mut self, expression: &'a Expression<'a>) -> Translated<Binding> {
        let Expression { token, form, operands, .. } = expression;
        self.step(token)?;
        let value = match *form {
            Form::Integer(number) => match self.stated_type(expression)? {
                of if of.wrapped(number) == number && !of.is_float => self.constant(of, number),
                of => return Err(self.invalid(token, format!("{of} does not hold {number}")).into()),
            },
            Form::Float { is_negative } => self.float_literal(token, is_negative)?,
            Form::String => return Err(self.unsupported(token, "a string cannot be used as a number").into()),
            Form::Variable if let Some(binding) = self.lookup(token) => return Ok(binding.clone()),
            Form::Variable => self.parameter(expression)?,
            Form::Let => {
                let bound = self.pure_binding(&operands[0])?;
                self.scoped(|this| {
                    this.bind(token, bound);
                    this.value(&operands[1])
                })?
            }
            Form::Load => self.loads(expression)?,
            Form::Call => return self.call(expression),
        };
        Ok(Binding::Value(value))
    }

    /// A scalar parameter's type is told only where it is used.
    fn parameter(&mut self, variable: &Expression<'a>) -> Result<Value> {
        let (name, main) = (variable.token, &self.module.main);
        if !main.parameters.contains(&name) && (main.name.is_some() || name.contains('.')) {
            return Err(self.invalid(name, format!("{name} is not defined")));
        }
        let element = self.stated_type(variable)?;
        let known = self.memories.position(|memory| memory.role == Role::Scalar && memory.name == name);
        let scalar = Memory { name, element, axes: Vec::new(), role: Role::Scalar };
        let memory = known.unwrap_or_else(|| self.memories.push(scalar));
        let of = self.memories[memory].element;
        let values = self.assumed_range.filter(|(own, _)| *own == name).map_or(of.span(), |(_, values)| values);
        Ok(Value { of, lanes: vec![self.graph.add(Operation::Load { memory, position: Expr::default() }, values)] })
    }

    pub(super) fn memory(&self, name: &'a str) -> Result<MemoryId> {
        match self.lookup(name) {
            Some(&Binding::Memory(memory)) => Ok(memory),
            Some(Binding::Failed(error)) => Err(error.clone()),
            _ => Err(self.invalid(name, format!("{name} is neither a buffer nor an allocation"))),
        }
    }

    fn loads(&mut self, load: &'a Expression<'a>) -> Translated<Value> {
        let (memory, mut lanes) = (self.memory(load.token)?, self.value(&load.operands[0])?.lanes);
        let predicate = load.operands.get(1).map(|predicate| self.condition(predicate, lanes.len())).transpose()?;
        self.graph.token = load.token;
        for (position, lane) in lanes.iter_mut().enumerate() {
            let is_loaded = predicate.as_ref().map_or(Ok(Some(true)), |lanes| self.decide(lanes[position]))?;
            *lane = match is_loaded {
                Some(true) => self.load(memory, *lane)?,
                // A lane that is not loaded is not used either.
                Some(false) => self.graph.constant(0),
                None => self.conditionally(|this| this.load(memory, *lane))?,
            };
        }
        Ok(Value { of: self.memories[memory].element, lanes })
    }

    pub(super) fn load(&mut self, memory: MemoryId, position: NodeId) -> Translated<NodeId> {
        let (token, positions) = (self.graph.token, self.graph[position].span);
        // Halide pads its own allocations, so that a vector may be loaded past their ends.
        if !matches!(self.memories[memory].role, Role::Allocation { .. })
            && !self.holes.contains_key(&memory)
            && let Some(index) = self.graph.as_index(position)
        {
            self.require_inside(memory, index)?;
        }
        if matches!(self.memories[memory].role, Role::Table(_)) {
            let (safe, cause) = (self.filled(memory, positions.low), "read a word that the table does not have");
            self.add_hazard(Hazard { value: position, safe, token, cause });
        }
        if let Role::Table(entries) = &self.memories[memory].role {
            let is_inside = positions.is_inside(0, entries.len() as Int - 1);
            if !is_inside && self.graph.as_index(position).is_some_and(Expr::is_linear) && self.guard.is_none() {
                return Err(self.invalid(token, format!("this access reaches outside {token}")).into());
            }
            return Ok(self
                .graph
                .add(Operation::Lookup { table: memory, position }, intervals::of_entries(entries, positions)));
        } else if let Some(constants) = &self.constants {
            let known =
                self.graph.as_constant(position).and_then(|position| constants.get(&(memory, position)).copied());
            return Ok(self.graph.constant(known.ok_or_else(|| self.unsupported(token, "no constant"))?));
        }
        let operation = match self.affine(position)? {
            Some(position) => Operation::Load { memory, position },
            None => Operation::Gather { memory, subscripts: self.subscripts(memory, position) },
        };
        let load = self.graph.add(operation, self.memories[memory].element.span());
        self.items.push(Item::Load(load));
        Ok(load)
    }

    /// Evaluates what takes effect only for some data.
    fn conditionally<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        self.conditions += 1;
        let result = evaluate(self);
        self.conditions -= 1;
        result
    }

    fn call(&mut self, call: &'a Expression<'a>) -> Translated<Binding> {
        let name = call.token;
        let value = match (name, &call.operands[..]) {
            _ if let Some(query) = name.strip_prefix("_halide_buffer_") => {
                let hint = if query == "init" { ", and so neither is an extern stage or a device" } else { "" };
                let answer = self.query(query, call);
                return Ok(answer.ok_or_else(|| self.unsupported(name, format!("{name} is not supported{hint}")))?);
            }
            ("make_struct", members) => {
                return members.iter().map(|member| self.pure_binding(member)).try_collect().map(Binding::Closure);
            }
            ("load_typed_struct_member", [closure, _, Expression { form: Form::Integer(position @ 0..), .. }])
                if let Some(Binding::Closure(members)) = self.lookup(closure.token)
                    && let Some(member) = members.get(*position as usize) =>
            {
                return Ok(member.clone());
            }
            ("if_then_else", [condition, branches @ ..]) if matches!(branches.len(), 1 | 2) => {
                self.if_then_else(call, condition, branches)?
            }
            ("likely" | "likely_if_innermost", [value]) => self.value(value)?,
            ("halide_print" | "return_second" | "stringify" | "require" | "trace" | "halide_trace_helper", _) => {
                return Err(self.unsupported(name, "print(), require() and tracing are not supported").into());
            }
            (_, operands) => {
                let operands: Vec<Value> = operands.iter().map(|operand| self.value(operand)).try_collect()?;
                self.graph.token = name;
                self.applied(call, &operands)?
            }
        };
        Ok(Binding::Value(value))
    }

    /// The branch that is not taken may read outside its buffer. One that is missing gives 0.
    fn if_then_else(
        &mut self,
        call: &'a Expression<'a>,
        condition: &'a Expression<'a>,
        branches: &'a [Expression<'a>],
    ) -> Translated<Value> {
        let condition = self.value(condition)?;
        let taken = if let [only] = condition.lanes[..] { self.decide(only)? } else { None };
        let of = self.stated_type(call)?;
        let mut branch = |holds: bool| match branches.get(usize::from(!holds)) {
            Some(branch) if taken == Some(holds) => self.value(branch),
            Some(branch) if taken.is_none() => self.conditionally(|this| this.value(branch)),
            _ => Ok(self.constant(of, 0)),
        };
        let [if_set, if_clear] = [branch(true)?, branch(false)?];
        Ok(match taken {
            Some(true) => if_set,
            Some(false) => if_clear,
            None => self.applied(call, &[condition, if_set, if_clear])?,
        })
    }
}
