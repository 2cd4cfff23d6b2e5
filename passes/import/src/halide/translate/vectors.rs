//! Vectors, as one value for each lane.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use itertools::Itertools;

use super::{Translator, Value};
use crate::halide::graph::{NodeId, Operator};
use crate::halide::syntax::{Expression, Type};

const MAX_LANES: usize = 1024;

impl<'a> Translator<'a> {
    /// A call or an operator.
    pub(super) fn applied(&mut self, call: &Expression<'a>, operands: &[Value]) -> Result<Value> {
        if let Some(lanes) =
            self.rearranged(call.token, operands).filter(|lanes| (1..=MAX_LANES).contains(&lanes.len()))
        {
            return Ok(Value { of: operands[0].of, lanes });
        }
        if let (Some(kind), [vector]) = (call.token.strip_prefix("vector_reduce_"), operands) {
            return self.reduced(call, kind, vector);
        }
        let count = operands.iter().map(|operand| operand.lanes.len()).max().unwrap_or(1);
        if operands.iter().any(|operand| ![1, count].contains(&operand.lanes.len())) {
            return Err(self.invalid(call.token, "the operands differ in their lanes"));
        }
        let types = operands.iter().map(|operand| operand.of).collect_vec();
        let (of, mut lanes) = (self.result_type(call, &types)?, Vec::new());
        for lane in 0..count {
            let values = operands.iter().map(|operand| operand.lanes[lane % operand.lanes.len()]).collect_vec();
            lanes.push(self.operate(call.token, call.token, of, &types, &values)?);
        }
        Ok(Value { of, lanes })
    }

    /// One lane of the operation `name`, which is written at `token`.
    fn operate(&mut self, name: &str, token: &str, of: Type, types: &[Type], operands: &[NodeId]) -> Result<NodeId> {
        if of.is_float || types.iter().any(|own| own.is_float) {
            return self.on_floats(name, token, of, types, operands);
        }
        let exact = self.graph.operation(name, of, types, operands);
        let exact = exact.ok_or_else(|| {
            self.unsupported(token, format!("{name}({}) is not supported", types.iter().format(", ")))
        })?;
        if let Some(hazard) = self.graph.hazard(name, of, operands, exact) {
            self.add_hazard(hazard);
        }
        Ok(self.graph.wrap(exact, of))
    }

    /// Combines each run of neighbouring lanes. Only the stated type tells how many are left.
    fn reduced(&mut self, call: &Expression<'a>, kind: &str, vector: &Value) -> Result<Value> {
        let stated_lanes = call.stated_type.and_then(|name| name.split_once('x'));
        let count = stated_lanes.and_then(|(_, lanes)| lanes.parse().ok()).unwrap_or(1);
        let operator = match kind {
            _ if !vector.lanes.len().is_multiple_of(count) => {
                return Err(self.invalid(call.token, "the lanes do not divide"));
            }
            "add" => "+",
            "mul" => "*",
            "and" => "&&",
            "or" => "||",
            "min" | "max" => kind,
            _ => return Err(self.unsupported(call.token, format!("{} is not supported", call.token))),
        };
        let (of, mut lanes) = (vector.of, Vec::new());
        for run in vector.lanes.chunks(vector.lanes.len() / count) {
            let mut total = run[0];
            for &lane in &run[1..] {
                total = self.operate(operator, call.token, of, &[of, of], &[total, lane])?;
            }
            lanes.push(total);
        }
        Ok(Value { of, lanes })
    }

    fn rearranged(&mut self, name: &str, operands: &[Value]) -> Option<Vec<NodeId>> {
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
            ("ramp", [base, stride, lanes])
                if base.of == stride.of && !base.of.is_float && base.lanes.len() == stride.lanes.len() =>
            {
                let steps = (0..count(lanes)?).cartesian_product(base.lanes.iter().zip(&stride.lanes));
                let lane = |(step, (&first, &stride)): (usize, (&NodeId, &NodeId))| {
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
            ("transpose_vector", [vector, columns]) => {
                let (all, columns) = (vector.lanes.len(), count(columns)?);
                let rows = all.checked_div(columns).filter(|rows| rows * columns == all)?;
                Some((0..all).map(|lane| vector.lanes[lane % rows * columns + lane / rows]).collect())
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
