//! Vectors, as one value for each lane.

use cgra_tv_core::affine::Int;
use cgra_tv_core::error::Result;
use itertools::Itertools;

use super::{Translator, Value};
use crate::graph::{Id, Operator};
use crate::syntax::Expression;

const MAX_LANES: usize = 1024;

impl<'a> Translator<'a> {
    /// A call or an operator.
    pub(super) fn applied(&mut self, call: &Expression<'a>, operands: &[Value]) -> Result<Value> {
        if let Some(lanes) =
            self.rearranged(call.token, operands).filter(|lanes| (1..=MAX_LANES).contains(&lanes.len()))
        {
            return Ok(Value { of: operands[0].of, lanes });
        }
        let count = operands.iter().map(|operand| operand.lanes.len()).max().unwrap_or(1);
        if operands.iter().any(|operand| ![1, count].contains(&operand.lanes.len())) {
            return Err(self.invalid(call.token, "the operands differ in their lanes"));
        }
        let types = operands.iter().map(|operand| operand.of).collect_vec();
        let (of, mut lanes) = (self.result_type(call, &types)?, Vec::new());
        for lane in 0..count {
            let values = operands.iter().map(|operand| operand.lanes[lane % operand.lanes.len()]).collect_vec();
            let exact = self.graph.operation(call.token, of, &types, &values).ok_or_else(|| {
                self.unsupported(call.token, format!("{}({}) is not supported", call.token, types.iter().format(", ")))
            })?;
            lanes.push(self.graph.wrap(exact, of));
        }
        Ok(Value { of, lanes })
    }

    fn rearranged(&mut self, name: &str, operands: &[Value]) -> Option<Vec<Id>> {
        let number = |value: &Value| self.graph.as_constant(*value.lanes.iter().exactly_one().ok()?);
        let count = |value: &Value| usize::try_from(number(value)?).ok().filter(|&count| count <= MAX_LANES);
        let joined = |vectors: &[Value]| {
            let is_uniform = vectors.iter().map(|vector| vector.of).all_equal();
            is_uniform.then(|| vectors.iter().flat_map(|vector| vector.lanes.clone()).collect_vec())
        };
        let chosen = |vectors: &[Value], positions: Vec<Int>| {
            let lanes = joined(vectors)?;
            positions.into_iter().map(|position| lanes.get(usize::try_from(position).ok()?).copied()).collect()
        };
        match (name, operands) {
            ("ramp", [base, stride, lanes]) if base.of == stride.of && base.lanes.len() == stride.lanes.len() => {
                let steps = (0..count(lanes)?).cartesian_product(base.lanes.iter().zip(&stride.lanes));
                let lane = |(step, (&first, &stride)): (usize, (&Id, &Id))| {
                    let offset = self.graph.with(Operator::Mul, stride, step as Int);
                    let sum = self.graph.binary(Operator::Add, first, offset);
                    self.graph.wrap(sum, base.of)
                };
                Some(steps.take(MAX_LANES + 1).map(lane).collect())
            }
            ("concat_vectors", vectors) => joined(vectors),
            ("interleave_vectors", vectors) if vectors.iter().map(|vector| vector.lanes.len()).all_equal() => {
                let (each, all) = (vectors.first()?.lanes.len() as Int, vectors.len() as Int);
                chosen(vectors, (0..each * all).map(|lane| lane % all * each + lane / all).collect())
            }
            ("extract_element", [vectors @ .., position]) => chosen(vectors, vec![number(position)?]),
            ("slice_vectors", [vectors @ .., first, stride, lanes]) => {
                let (first, stride) = (number(first)?, number(stride)?);
                chosen(vectors, (0..count(lanes)? as Int).map(|lane| first + lane * stride).collect())
            }
            ("shuffle", _) => {
                let (vectors, positions) = operands.split_at(operands.iter().position(|own| own.lanes.len() == 1)?);
                chosen(vectors, positions.iter().map(number).collect::<Option<_>>()?)
            }
            (_, [value]) => {
                Some(value.lanes.repeat(name.strip_prefix('x')?.parse().ok().filter(|&own| own <= MAX_LANES)?))
            }
            _ => None,
        }
    }
}
