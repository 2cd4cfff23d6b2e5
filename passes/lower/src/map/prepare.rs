//! Respells dataflow so that each operation has an instruction, and so that more of them fuse.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Design, Kind, Value};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::float;
use cgra_tv_ir::term::to_signed;
use rustc_hash::FxHashMap;

use crate::graph::{Dataflow, live_order};

pub fn prepare(design: &Design, has_multiplier: bool) -> Result<Design> {
    let mut graph = Dataflow::new(&design.place);
    let mut moved = FxHashMap::<usize, Value>::default();
    for old in live_order(design)? {
        let node = &design.nodes[old];
        let operands: Vec<Value> = node.operands.iter().map(|operand| moved[&operand.node]).collect();
        graph.origin = node.origin.clone();
        let value = match node.kind {
            Kind::Primitive(primitive @ (Shl | Sub)) if !has_multiplier => graph.apply(primitive, &operands),
            Kind::Primitive(primitive) => {
                graph.respelt(primitive, &operands).unwrap_or_else(|| graph.apply(primitive, &operands))
            }
            _ => graph.node(node.kind.clone(), operands, node.network),
        };
        moved.insert(old, value);
    }
    graph.finish()
}

impl Dataflow {
    fn respelt(&mut self, primitive: Primitive, operands: &[Value]) -> Option<Value> {
        let &[a, b] = operands else { return None };
        Some(match primitive {
            Udiv | Urem | Sdiv | Srem => self.division(primitive, a, b),
            // As a product it can join a multiply-add.
            Shl => self.with(Mul, a, 1 << self.as_constant(b)?.min(16)),
            Sub => {
                let [value, factor] = self.operands_of(Mul, b)?;
                let negated = self.with(Mul, value, self.as_constant(factor)?.wrapping_neg());
                self.binary(Add, a, negated)
            }
            Smin | Umin => self.clamp(primitive, a, b).or_else(|| self.clamp(primitive, b, a))?,
            Fmin => {
                let [a, b] = [a, b].map(|operand| self.with(Xor, operand, float::SIGN));
                let greater = self.binary(Fmax, a, b);
                self.with(Xor, greater, float::SIGN)
            }
            _ => return None,
        })
    }

    /// The PE takes the minimum first. Between ordered constants, either way gives the same.
    fn clamp(&mut self, min: Primitive, raised: Value, upper: Value) -> Option<Value> {
        let max = if min == Smin { Smax } else { Umax };
        let [value, lower] = self.operands_of(max, raised)?;
        let ordinal =
            |bound| self.as_constant(bound).map(|bits| if min == Smin { to_signed(bits, 16) } else { bits as i64 });
        (ordinal(lower)? <= ordinal(upper)?).then(|| {
            let lowered = self.binary(min, value, upper);
            self.binary(max, lowered, lower)
        })
    }
}
