//! The subscripts of an access whose position depends on data.

use cgra_tv_ir::affine::{Expr, Int, Span};
use itertools::Itertools;

use super::Translator;
use super::hazards::Hazard;
use crate::halide::graph::{Graph, NodeId, Operation, Operator};
use crate::halide::program::MemoryId;

const MAX_STEPS: usize = 64;
/// With these limits on weights and values, no sum overflows the host's integers.
const MAX_MAGNITUDE: Int = 1 << 32;

impl Translator<'_> {
    pub(super) fn subscripts(&mut self, memory: MemoryId, position: NodeId) -> Vec<NodeId> {
        let (safe, token) = (Span { low: 0, high: self.memories[memory].size() - 1 }, self.graph.token);
        self.add_hazard(Hazard { value: position, safe, token, cause: "reach outside its buffer" });
        if let Some(subscripts) = self.by_axis(memory, position).filter(|subscripts| subscripts.len() > 1) {
            return subscripts;
        }
        let mut rest = position;
        let subscript = |&(_, stride): &(Int, Int)| {
            let subscript = self.graph.with(Operator::Quotient, rest, stride);
            rest = self.graph.with(Operator::Remainder, rest, stride);
            subscript
        };
        self.memories[memory].axes.iter().map(subscript).collect()
    }

    /// Gives each term of data to one axis, so that the others stay affine. `None` if a subscript may leave its axis.
    fn by_axis(&mut self, memory: MemoryId, position: NodeId) -> Option<Vec<NodeId>> {
        let (graph, memory) = (&mut self.graph, &self.memories[memory]);
        let (mut affine, terms) = weighted_terms(graph, position)?;
        // Each term is made to begin at 0.
        let start = |graph: &Graph, term: NodeId, weight: Int| {
            if weight > 0 { graph[term].span.low } else { graph[term].span.high }
        };
        affine = affine + terms.iter().map(|&(term, weight)| weight * start(graph, term, weight)).sum::<Int>();
        let affine = Some(affine).filter(|affine| affine.fits(&graph.loops))?;
        let mut subscripts = memory.subscripts(&affine, &graph.loops).iter().map(|own| graph.index(own)).collect_vec();
        for (term, weight) in terms {
            let axis = memory.axes.iter().position(|(_, stride)| weight % stride == 0)?;
            let moved = graph.with(Operator::Sub, term, start(graph, term, weight));
            let scaled = graph.with(Operator::Mul, moved, weight / memory.axes[axis].1);
            subscripts[axis] = graph.binary(Operator::Add, subscripts[axis], scaled);
        }
        let is_inside = |(&own, &(extent, _)): (&NodeId, &(Int, Int))| graph[own].span.is_inside(0, extent - 1);
        let is_exact = memory.axes.last()?.1 == 1 && subscripts.iter().zip(&memory.axes).all(is_inside);
        is_exact.then_some(subscripts)
    }
}

/// `sum` as an affine part, and multiples of what is not affine.
fn weighted_terms(graph: &Graph, sum: NodeId) -> Option<(Expr, Vec<(NodeId, Int)>)> {
    let (mut pending, mut affine, mut terms) = (vec![(sum, 1 as Int)], Expr::default(), Vec::new());
    for _ in 0..MAX_STEPS {
        let Some((id, weight)) = pending.pop() else { return Some((affine, terms)) };
        match graph[id].operation {
            _ if weight.abs() > MAX_MAGNITUDE || !graph[id].span.is_inside(-MAX_MAGNITUDE, MAX_MAGNITUDE) => break,
            _ if let Some(expr) = graph.as_index(id) => affine = affine + expr * weight,
            Operation::Binary(Operator::Add, a, b) => pending.extend([(a, weight), (b, weight)]),
            Operation::Binary(Operator::Sub, a, b) => pending.extend([(a, weight), (b, -weight)]),
            Operation::Binary(Operator::Mul, a, b) if let Some(factor) = graph.as_constant(b) => {
                pending.push((a, weight.checked_mul(factor)?));
            }
            _ => terms.push((id, weight)),
        }
    }
    None
}
