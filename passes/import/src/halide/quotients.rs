//! Divides a sum that exceeds a word term by term, as the mean of 16-bit pixels needs.
//!
//! With t = d x q + r, the quotient of the sum of c x t is the sum of c x q, plus the quotient of the sum of c x r.

use cgra_tv_ir::affine::{Int, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::halide::graph::{Graph, NodeId, Operation, Operator};
use crate::halide::intervals::Intervals;
use crate::halide::program::Program;

const MAX_STEPS: usize = 400;
const MAX_WEIGHT: Int = 1 << 16;

fn fits_word(graph: &Graph, span: Span) -> bool {
    span.fits(span.low < 0, graph.word_bits)
}

/// A quotient of a weighted sum of words.
struct WideQuotient {
    node: NodeId,
    span: Span,
    /// Each with its weight.
    terms: Vec<(NodeId, Int)>,
    divisor: Int,
}

pub fn narrow(program: &mut Program) {
    for quotient in wide_quotients(program) {
        divide_by_terms(&mut program.graph, quotient);
    }
}

fn wide_quotients(program: &Program) -> Vec<WideQuotient> {
    let (graph, intervals, mut known) = (&program.graph, Intervals::new(program), FxHashMap::default());
    let mut span = |id| intervals.span(id, None, &mut known);
    let mut quotients = Vec::new();
    for (node, own) in graph.nodes.iter_enumerated() {
        if let Operation::Binary(Operator::Quotient, dividend, divisor) = own.operation
            && let Some(divisor @ ..=MAX_WEIGHT) = graph.as_constant(divisor)
            && !fits_word(graph, span(dividend))
            && let Some(terms) = weighted_words(graph, dividend, &mut span)
        {
            quotients.push(WideQuotient { node, span: span(node), terms, divisor });
        }
    }
    quotients
}

/// Leaves the node as it is if the sum of the remainders does not fit a word either.
fn divide_by_terms(graph: &mut Graph, WideQuotient { node, span, terms, divisor }: WideQuotient) {
    graph.token = graph[node].token;
    let mut sums = [graph.constant(0); 2];
    for (term, weight) in terms {
        for (sum, operator) in sums.iter_mut().zip([Operator::Quotient, Operator::Remainder]) {
            let part = graph.with(operator, term, divisor);
            let part = graph.with(Operator::Mul, part, weight);
            *sum = graph.binary(Operator::Add, *sum, part);
        }
    }
    let [quotients, remainders] = sums;
    if fits_word(graph, graph[remainders].span) {
        let carry = graph.with(Operator::Quotient, remainders, divisor);
        graph.nodes[node].operation = Operation::Binary(Operator::Add, quotients, carry);
        graph.nodes[node].span = span;
    }
}

/// `sum` as multiples of constants and of values that fit a word.
fn weighted_words(graph: &Graph, sum: NodeId, span: &mut impl FnMut(NodeId) -> Span) -> Option<Vec<(NodeId, Int)>> {
    let (mut pending, mut terms) = (vec![(sum, 1)], Vec::new());
    for _ in 0..MAX_STEPS {
        let Some((id, weight)) = pending.pop() else { break };
        match graph[id].operation {
            _ if fits_word(graph, span(id)) || graph.as_constant(id).is_some() => terms.push((id, weight)),
            Operation::Wrap(to, value) if to.holds(span(value)) => pending.push((value, weight)),
            Operation::Binary(Operator::Add, a, b) => pending.extend([(a, weight), (b, weight)]),
            Operation::Binary(Operator::Sub, a, b) => pending.extend([(a, weight), (b, -weight)]),
            Operation::Binary(Operator::Mul, a, b) => {
                let product = graph.as_constant(b)?.checked_mul(weight)?;
                pending.push((a, Some(product).filter(|product| (-MAX_WEIGHT..=MAX_WEIGHT).contains(product))?));
            }
            _ => return None,
        }
    }
    pending.is_empty().then(|| terms.into_iter().rev().collect_vec())
}
