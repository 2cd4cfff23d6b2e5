//! Regions of several blocks. Their loops are found from the dominators, and run like any other.

use std::collections::BTreeSet;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Value;
use cgra_tv_ir::term::{Term, recurse};
use itertools::Itertools;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::Executor;
use super::control::{Path, Paths, Turn};
use crate::arith::unsupported;
use crate::ir::{Block, Op};

/// Where a path leads that leaves the region.
const END: usize = usize::MAX;
const ENDS: [&str; 13] = [
    "linalg.yield",
    "tensor.yield",
    "tosa.yield",
    "scf.reduce.return",
    "scf.forall.in_parallel",
    "func.return",
    "llvm.return",
    "scf.yield",
    "scf.condition",
    "scf.reduce",
    "affine.yield",
    "vector.yield",
    "memref.alloca_scope.return",
];

struct Flow<'a> {
    owner: &'a Op,
    blocks: &'a [Block],
    /// Only back edges go against it.
    order: Vec<usize>,
    /// By header.
    loops: FxHashMap<usize, BTreeSet<usize>>,
}

impl<'a> Flow<'a> {
    fn new(owner: &'a Op, blocks: &'a [Block]) -> Result<Self> {
        let edges = blocks
            .iter()
            .enumerate()
            .flat_map(|(from, block)| block.ops.iter().flat_map(|op| &op.successors).map(move |&to| (from, to)));
        let mut graph: DiGraphMap<usize, ()> = edges.collect();
        graph.add_node(0);
        let mut order = DfsPostOrder::new(&graph, 0).iter(&graph).collect_vec();
        order.reverse();
        let (dominators, mut loops) = (dominators::simple_fast(&graph, 0), FxHashMap::<_, BTreeSet<_>>::default());
        let rank: FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        for (latch, header, ()) in
            graph.all_edges().filter(|(from, to, ())| rank.get(from).is_some_and(|from| rank[to] <= *from))
        {
            if !dominators.dominators(latch).is_some_and(|mut above| above.contains(&header)) {
                return Err(Error::unmodelled(owner.place(), "a loop with two entries is not supported"));
            }
            let (inside, mut pending) = (loops.entry(header).or_insert([header].into()), vec![latch]);
            while let Some(block) = pending.pop() {
                if rank.contains_key(&block) && inside.insert(block) {
                    pending.extend(graph.neighbors_directed(block, petgraph::Incoming));
                }
            }
        }
        Ok(Self { owner, blocks, order, loops })
    }

    /// The values of a loop that are used after it.
    fn escaping(&self, inside: &BTreeSet<usize>) -> Vec<usize> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.blocks.iter().enumerate().partition(|(number, _)| inside.contains(number));
        let defined = own.iter().flat_map(|(_, block)| {
            block.arguments.iter().map(|(value, _)| value).chain(block.ops.iter().flat_map(|op| &op.results))
        });
        let defined: BTreeSet<usize> = defined.map(|value| value.number).collect();
        let used = others.iter().flat_map(|(_, block)| &block.ops).flat_map(Op::walk).flat_map(|op| &op.operands);
        used.map(|value| value.number).filter(|number| defined.contains(number)).unique().collect()
    }
}

impl Executor<'_> {
    /// What the region's terminator is given. `None` if control does not get there.
    pub(super) fn region(&mut self, owner: &Op, region: usize, arguments: Vec<Value>) -> Result<Option<Vec<Value>>> {
        let start = owner.blocks.partition_point(|block| block.region < region);
        match &owner.blocks[start..owner.blocks.partition_point(|block| block.region <= region)] {
            [] => Ok(Some(Vec::new())),
            [only] if only.ops.last().is_some_and(|end| ENDS.contains(&&*end.name)) => self.block(only, arguments),
            blocks => {
                let mut ends = self.follow(&Flow::new(owner, blocks)?, 0, arguments)?;
                Ok(ends.swap_remove(&END).map(|end| end.values))
            }
        }
    }

    /// From `first` through its loop once, or through the region. Gives the paths that go back to it, or further.
    fn follow(&mut self, flow: &Flow, first: usize, values: Vec<Value>) -> Result<Paths> {
        let mut pending = Paths::new();
        self.join(&mut pending, first, Path { guard: self.guard.clone(), values }, flow.owner)?;
        for &block in
            flow.order.iter().filter(|block| flow.loops.get(&first).is_none_or(|inside| inside.contains(block)))
        {
            let Some(Path { guard, values }) = pending.swap_remove(&block) else { continue };
            let onward = self.under(guard, |executor| match flow.loops.get(&block).filter(|_| block != first) {
                Some(inside) => recurse(|| executor.natural_loop(flow, block, inside, values)),
                None => executor.branches(flow, &flow.blocks[block], values),
            })?;
            onward.into_iter().try_for_each(|(target, path)| self.join(&mut pending, target, path, flow.owner))?;
        }
        Ok(pending)
    }

    fn natural_loop(
        &mut self,
        flow: &Flow,
        header: usize,
        inside: &BTreeSet<usize>,
        first: Vec<Value>,
    ) -> Result<Vec<(usize, Path)>> {
        let escaping = flow.escaping(inside);
        let mut targets = inside.iter().flat_map(|&block| &flow.blocks[block].ops).flat_map(|op| &op.successors);
        let is_endless = targets.all(|target| inside.contains(target));
        let mut exits =
            self.repeat(flow.blocks[header].ops.last().unwrap_or(flow.owner), first, &mut |executor, values| {
                let mut exits = executor.follow(flow, header, values)?;
                let mut next = exits.swap_remove(&header);
                // One more literal tells a machine that unrolls that the loop's length is not known.
                if let Some(next) = next.as_mut().filter(|_| is_endless) {
                    next.guard.literals.push(executor.t.truth(true));
                }
                let present =
                    escaping.iter().map(|number| executor.values.get(number).cloned().unwrap_or(Value::Absent));
                exits.values_mut().for_each(|exit| exit.values.extend(present.clone()));
                Ok(Turn { next, exits })
            })?;
        let mut seen = Paths::new();
        for exit in exits.values_mut() {
            let values = exit.values.split_off(exit.values.len() - escaping.len());
            self.join(&mut seen, 0, Path { guard: exit.guard.clone(), values }, flow.owner)?;
        }
        self.values.extend(escaping.into_iter().zip(seen.into_values().flat_map(|path| path.values)));
        Ok(exits.into_iter().collect())
    }

    fn branches(&mut self, flow: &Flow, block: &Block, arguments: Vec<Value>) -> Result<Vec<(usize, Path)>> {
        let (t, end) = (self.t, block.ops.last().ok_or_else(|| unsupported(flow.owner))?);
        let Some(mut values) = self.block(block, arguments)? else { return Ok(Vec::new()) };
        let conditions: Vec<Term> = match &*end.name {
            name if ENDS.contains(&name) => return Ok(vec![(END, Path { guard: self.guard.clone(), values })]),
            "ub.unreachable" | "llvm.unreachable" => {
                self.undefined(t.truth(true), self.guard.holds, end);
                Vec::new()
            }
            "cf.br" | "llvm.br" => vec![t.truth(true)],
            "cf.cond_br" | "llvm.cond_br" => {
                let condition = self.steering(values.remove(0).lanes()[0], end);
                vec![condition, t.not(condition)]
            }
            "cf.switch" | "llvm.switch" => {
                let flag = self.steering(values.remove(0).lanes()[0], end);
                let labels = end
                    .attribute("case_values")
                    .map_or(Some(Vec::new()), |labels| super::scalar::constants(t, labels, t.width(flag)));
                let labels = labels.filter(|labels| labels.iter().all_unique()).ok_or_else(|| unsupported(end))?;
                let cases = labels.into_iter().map(|label| t.eq(flag, label)).collect_vec();
                [vec![t.not(t.any(cases.iter().copied()))], cases].concat()
            }
            _ => return Err(unsupported(end)),
        };
        let path = |(&target, condition): (&usize, Term)| {
            let values = values.drain(..flow.blocks[target].arguments.len()).collect();
            (target, Path { guard: self.guard.and(t, condition), values })
        };
        Ok(end.successors.iter().zip(conditions).map(path).collect())
    }
}
