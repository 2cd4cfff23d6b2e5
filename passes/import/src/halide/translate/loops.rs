//! Loops, in pieces on which every index is affine.

use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::netlist::is_nest;
use itertools::Itertools;

use super::races::Accesses;
use super::{Binding, Stop, Translated, Translator, Value};
use crate::halide::graph::{NodeId, Operator};
use crate::halide::program::Item;
use crate::halide::syntax::{Expression, Loop, LoopForm, Statement, Type};

/// A loop of the statement, or the calls of a task.
struct CountedLoop<'a> {
    name: &'a str,
    min: NodeId,
    extent: NodeId,
    is_parallel: bool,
    body: &'a [Statement<'a>],
}

impl<'a> Translator<'a> {
    pub(super) fn for_loop(&mut self, Loop { name, min, bound, is_parallel, body }: &'a Loop<'a>) -> Translated<()> {
        let (min, mut extent) = (self.scalar(min)?, self.scalar(bound)?);
        self.has_met_loop = true;
        if self.loop_form == LoopForm::Max {
            let distance = self.graph.binary(Operator::Sub, extent, min);
            extent = self.graph.with(Operator::Add, distance, 1);
        }
        self.repeat(&CountedLoop { name, min, extent, is_parallel: *is_parallel, body })
    }

    /// The runtime takes an extent in every version.
    pub(super) fn parallel(&mut self, call: &'a Expression<'a>) -> Translated<()> {
        let malformed = self.invalid(call.token, "this must call a task of the module that is not running");
        let [name, min, extent, closure] = &call.operands[..] else { return Err(malformed.into()) };
        let name = name.token.trim_start_matches(':');
        let task = self.module.tasks.iter().find(|task| task.name == Some(name) && !self.running_tasks.contains(&name));
        let Some((&[_, index, argument], body)) = task.map(|task| (&task.parameters[..], &task.body)) else {
            return Err(malformed.into());
        };
        let (min, extent) = (self.scalar(min)?, self.scalar(extent)?);
        self.running_tasks.push(name);
        let result = self.scoped(|this| {
            this.pure_binding(closure).map(|closure| this.bind(argument, closure))?;
            this.repeat(&CountedLoop { name: index, min, extent, is_parallel: true, body })
        });
        self.running_tasks.pop();
        result
    }

    fn repeat(&mut self, counted: &CountedLoop<'a>) -> Translated<()> {
        let (name, level) = (counted.name, self.graph.loops.len());
        let count = self
            .extent(counted.extent)?
            .ok_or_else(|| self.unsupported(name, format!("the extent of the loop {name} is not a constant")))?;
        let mut accesses = Accesses::new(self.memories.next_idx(), &self.graph.loops);
        // The first iteration and the length of each piece that is left, the next one last.
        let mut pieces = vec![(0, count)];
        while let Some((first, count)) = pieces.pop() {
            self.step(name)?;
            let (earlier_items, earlier_hazards, undefined) =
                (self.items.len(), self.hazards.len(), self.undefined.clone());
            let iteration = if count > 1 { Expr::index(level) } else { Expr::default() } + first;
            let result = match count {
                ..=0 => Ok(()),
                2.. if self.constants.is_some() => Err(Stop::Split { level, at: 1 }),
                _ => self.piece(counted, &iteration, count),
            };
            match result {
                Err(Stop::Split { level: own, at }) if own == level => {
                    self.undefined = undefined;
                    self.hazards.truncate(earlier_hazards);
                    pieces.extend([(first + at, count - at), (first, at)]);
                }
                other => other?,
            }
            if counted.is_parallel {
                accesses.add(&self.graph, &self.items[earlier_items..], &iteration);
            }
        }
        // Where the iterations of a pure definition overlap, they store the same values.
        if !self.is_trial
            && let Some(memory) = accesses.race(name.contains(".s0."))
        {
            let memory = self.memories[memory].name;
            self.may_be_undefined(name, format!("the iterations of the parallel loop {name} may race on {memory}"));
        }
        Ok(())
    }

    /// `count` iterations, of which `iteration` tells how far each is from the loop's first. One alone is no loop.
    fn piece(
        &mut self,
        &CountedLoop { name, min, body, .. }: &CountedLoop<'a>,
        iteration: &Expr,
        count: Int,
    ) -> Translated<()> {
        let (outer, level) = (std::mem::take(&mut self.items), self.graph.loops.len());
        self.graph.loops.extend((count > 1).then_some(Span { low: 0, high: count - 1 }));
        let result = self.scoped(|this| {
            if !is_nest(&this.graph.loops.iter().map(|own| own.count()).collect_vec()) {
                return Err(this.unsupported(name, "the nest has more than 16 loops or 2^32 iterations").into());
            }
            let offset = this.graph.index(iteration);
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
}
