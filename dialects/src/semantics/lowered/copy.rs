//! `memrefCopy` of MLIR's runtime: element by element in row-major order, over the sizes of the source.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Pointer, Scalar, Signal, Value, plus, times};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::Descriptor;
use super::types::unpacked;
use crate::ir::{Op, Type};
use crate::semantics::{Executor, pointer};
use crate::types::{Aggregate, Members};

const MAX_RANK: u64 = 64;

impl Executor<'_> {
    /// It takes the size of an element, and pointers to two memrefs without a rank.
    pub(super) fn copy_at_run_time(&mut self, op: &Op, bytes: Signal, unranked: [&Pointer; 2]) -> Result<Vec<Value>> {
        let (t, from, to) =
            (self.t, self.descriptor_behind(op, unranked[0])?, self.descriptor_behind(op, unranked[1])?);
        let bytes = self.steering(bytes, op);
        let Some(bytes @ 1..=16) =
            t.as_number(bytes).filter(|bytes| bytes.is_power_of_two() && from.sizes.len() == to.sizes.len())
        else {
            let reason = "memrefCopy is supported only for one rank, and for elements of 1, 2, 4, 8 or 16 bytes";
            return Err(Error::unmodelled(op.place(), reason));
        };
        let own = from.aligned.object().and_then(|object| object.view()).map(|view| view.buffer.element);
        let element = own.filter(|&own| pointer::bytes_of(own) == bytes).unwrap_or(Scalar::Integer(8 * bytes as u32));
        let sizes = from.sizes.iter().map(|&size| self.steering(size, op)).collect_vec();
        // It would count up to a negative size through all the others.
        let is_empty = t.any(sizes.iter().map(|&size| t.equals(size, 0)));
        let is_negative = t.any(sizes.iter().map(|&size| t.slt(size, t.number(64, 0))));
        self.undefined(t.and(is_negative, t.not(is_empty)), is_negative, op);
        let place = |executor: &mut Self, memref: &Descriptor, indices: &[Term]| {
            let steps = indices.iter().zip(&memref.strides).map(|(&index, stride)| times(t, index, stride.value));
            let value = steps.fold(memref.offset.value, |sum, step| plus(t, sum, step));
            let poison = t.any(memref.strides.iter().chain([&memref.offset]).map(|word| word.poison).unique());
            executor.pointer_to_element(op, &memref.aligned, element, Signal { value, poison })
        };
        self.for_each_point(op, &sizes, &mut |executor, indices| {
            let (source, target) = (place(executor, &from, indices)?, place(executor, &to, indices)?);
            let signal = executor.access_through(op, &source, element, None)?;
            executor.access_through(op, &target, element, Some(signal)).map(drop)
        })?;
        Ok(Vec::new())
    }

    /// At `place` lie a rank and a pointer to a descriptor of that rank.
    fn descriptor_behind(&mut self, op: &Op, place: &Pointer) -> Result<Descriptor> {
        let unknown = || Error::unmodelled(op.place(), "the rank of a memref that memrefCopy takes is not known");
        let unranked = self.load_from(op, place, &structure(vec![Type::Integer(64), Type::Pointer]))?;
        let Value::Aggregate(fields) = &unranked else { return Err(unknown()) };
        let [Value::Data(rank), Value::Pointer(ranked)] = &fields[..] else { return Err(unknown()) };
        let rank = self.steering(rank[0], op);
        let count = self.t.as_number(rank).filter(|&rank| rank <= MAX_RANK).ok_or_else(unknown)?;
        let array = aggregate(Members::Array { element: Type::Integer(64), count });
        let arrays = vec![array; if count == 0 { 0 } else { 2 }];
        let loaded = self.load_from(op, ranked, &structure([unpacked(0), arrays].concat()))?;
        Descriptor::of(&loaded).ok_or_else(unknown)
    }
}

fn aggregate(members: Members) -> Type {
    Type::Aggregate(Aggregate { members, printed: "a part of a descriptor".into() }.into())
}

fn structure(types: Vec<Type>) -> Type {
    aggregate(Members::Struct { types, is_packed: false })
}
