//! Respells dataflow so that each operation has an instruction, and so that more of them fuse.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Design, Kind, Value};
use cgra_tv_fabric::ROM_WORD_BITS;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::float;
use cgra_tv_ir::term::{mask, to_signed};
use rustc_hash::FxHashMap;

use crate::graph::{Dataflow, live_order};

pub fn prepare(design: &Design, word_bits: u32, has_multiplier: bool) -> Result<Design> {
    let mut graph = Dataflow::new(word_bits, &design.place);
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
            Kind::Lookup(ref entries) if entries.iter().any(|entry| entry >> ROM_WORD_BITS != 0) => {
                graph.look_up_halves(entries, operands[0])?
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
            Shl => self.with(Mul, a, 1u64.unbounded_shl(self.as_constant(b)?.min(64) as u32)),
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

    /// For entries that are too wide for one ROM.
    fn look_up_halves(&mut self, entries: &[u64], index: Value) -> Result<Value> {
        let half = |low: u32| entries.iter().map(|entry| entry >> low & mask(ROM_WORD_BITS)).collect::<Vec<_>>();
        let (lower, upper) = (self.look_up(&half(0), index)?, self.look_up(&half(ROM_WORD_BITS), index)?);
        let raised = self.with(Shl, upper, ROM_WORD_BITS.into());
        Ok(self.binary(Or, raised, lower))
    }

    /// The PE takes the minimum first. Between ordered constants, either way gives the same.
    fn clamp(&mut self, min: Primitive, raised: Value, upper: Value) -> Option<Value> {
        let max = if min == Smin { Smax } else { Umax };
        let [value, lower] = self.operands_of(max, raised)?;
        let ordinal = |bound| {
            let bits = self.as_constant(bound)?;
            Some(if min == Smin { i128::from(to_signed(bits, self.word_bits)) } else { i128::from(bits) })
        };
        (ordinal(lower)? <= ordinal(upper)?).then(|| {
            let lowered = self.binary(min, value, upper);
            self.binary(max, lowered, lower)
        })
    }
}
