//! Divides a sum that exceeds a word term by term, as the mean of 16-bit pixels needs.
//!
//! With t = d x q + r, the quotient of the sum of c x t is the sum of c x q, plus the quotient of the sum of c x r.

use cgra_tv_ir::affine::{Int, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::halide::graph::{Graph, Id, Kind, Operator};
use crate::halide::program::{Program, WORD};
use crate::halide::ranges::Ranges;
use crate::halide::syntax::Type;

const MAX_STEPS: usize = 400;
const MAX_WEIGHT: Int = 1 << WORD;

fn fits_word(span: Span) -> bool {
    [false, true].into_iter().any(|is_signed| Type { is_signed, bits: WORD }.holds(span))
}

pub fn narrow(program: &mut Program) {
    let (ranges, mut known) = (Ranges::new(program), FxHashMap::default());
    let mut span = |id| ranges.span(id, None, &mut known);
    let mut plans = Vec::new();
    for (position, node) in program.graph.nodes.iter().enumerate() {
        if let Kind::Binary(Operator::Quotient, dividend, divisor) = node.kind
            && let Some(divisor @ ..=MAX_WEIGHT) = program.graph.as_constant(divisor)
            && !fits_word(span(dividend))
            && let Some(terms) = weighted_words(&program.graph, dividend, &mut span)
        {
            plans.push((Id(position), span(Id(position)), terms, divisor));
        }
    }
    let graph = &mut program.graph;
    for (quotient, span, terms, divisor) in plans {
        graph.token = graph[quotient].token;
        let mut sums = [graph.constant(0); 2];
        for &(term, weight) in &terms {
            for (sum, operator) in sums.iter_mut().zip([Operator::Quotient, Operator::Remainder]) {
                let part = graph.with(operator, term, divisor);
                let part = graph.with(Operator::Mul, part, weight);
                *sum = graph.binary(Operator::Add, *sum, part);
            }
        }
        let [wholes, rests] = sums;
        if fits_word(graph[rests].span) {
            let carried = graph.with(Operator::Quotient, rests, divisor);
            let node = &mut graph.nodes[quotient.0];
            (node.kind, node.span) = (Kind::Binary(Operator::Add, wholes, carried), span);
        }
    }
}

/// `sum` as multiples of constants and of values that fit a word.
fn weighted_words(graph: &Graph, sum: Id, span: &mut impl FnMut(Id) -> Span) -> Option<Vec<(Id, Int)>> {
    let (mut pending, mut terms) = (vec![(sum, 1)], Vec::new());
    for _ in 0..MAX_STEPS {
        let Some((id, weight)) = pending.pop() else { break };
        match graph[id].kind {
            _ if fits_word(span(id)) || graph.as_constant(id).is_some() => terms.push((id, weight)),
            Kind::Wrap(to, value) if to.holds(span(value)) => pending.push((value, weight)),
            Kind::Binary(Operator::Add, a, b) => pending.extend([(a, weight), (b, weight)]),
            Kind::Binary(Operator::Sub, a, b) => pending.extend([(a, weight), (b, -weight)]),
            Kind::Binary(Operator::Mul, a, b) => {
                let product = graph.as_constant(b)?.checked_mul(weight)?;
                pending.push((a, Some(product).filter(|product| (-MAX_WEIGHT..=MAX_WEIGHT).contains(product))?));
            }
            _ => return None,
        }
    }
    pending.is_empty().then(|| terms.into_iter().rev().collect_vec())
}
