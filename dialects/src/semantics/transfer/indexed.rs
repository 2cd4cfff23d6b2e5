//! The transfers in which data says where each lane lies: `gather`, `scatter`, `expandload` and `compressstore`.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Signal, Value, View, defined, dense_strides, plus, scalars, times};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::{Itertools, izip};

use super::{Base, require_one_layout};
use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::linalg::{Destination, sizes_of};

/// The row-major position of the element that lies `offset` after `start`.
fn advanced(t: &Terms, sizes: &[Term], start: &[Signal], offset: Signal) -> Signal {
    let step = |sum: Signal, (at, stride): (&Signal, Term)| Signal {
        value: plus(t, times(t, at.value, stride), sum.value),
        poison: t.or(sum.poison, at.poison),
    };
    izip!(start, dense_strides(t, sizes).0).fold(offset, step)
}

fn subscripts_of(t: &Terms, sizes: &[Term], position: Signal) -> Vec<Signal> {
    let (mut rest, mut subscripts) = (position.value, Vec::new());
    for &size in sizes.iter().skip(1).rev() {
        subscripts.push(t.binary(Word::Urem, rest, size));
        rest = t.binary(Word::Udiv, rest, size);
    }
    subscripts.into_iter().chain([rest]).rev().map(|value| Signal { value, ..position }).collect()
}

/// A dense base of several axes as one of a single axis. It spares the division of each position, which no solver undoes.
fn flattened(t: &Terms, base: &Base) -> Option<View> {
    let view: &View = match base {
        Base::Read(Value::View(view)) => view,
        Base::Read(Value::Tensor(tensor)) => tensor.whole_view().filter(|view| view.buffer.is_dense)?,
        Base::Read(_) => return None,
        Base::Written(destination) => destination.view(),
    };
    let (strides, length) = dense_strides(t, &view.sizes);
    let flat = || View { sizes: vec![length], strides: vec![t.number(64, 1)], is_whole: false, ..view.clone() };
    (view.sizes.len() > 1 && view.strides == strides).then(flat)
}

/// For each lane, how many before it are set.
fn ranks(t: &Terms, mask: &[Term]) -> Vec<Signal> {
    let mut count = t.number(64, 0);
    let rank = |&is_set: &Term| {
        let next = plus(t, count, t.zext(is_set, 64));
        defined(t, std::mem::replace(&mut count, next))
    };
    mask.iter().map(rank).collect()
}

impl Executor<'_> {
    pub(super) fn indexed(
        &mut self,
        name: &str,
        op: &Op,
        operands: &[Value],
        outer_mask: Option<&[Signal]>,
    ) -> Result<Vec<Value>> {
        let (t, refuse) = (self.t, |form: &str| Err(Error::unmodelled(op.place(), format!("{} {form}", op.name))));
        let [memory, rest @ .., mask, given] = operands else { return Err(unsupported(op)) };
        let sizes = sizes_of(memory);
        let (start, indices) = rest.split_at_checked(sizes.len()).ok_or_else(|| unsupported(op))?;
        let (whole, vector) = (self.sort(&op.operands[0], op)?, self.sort(&op.operands[operands.len() - 1], op)?);
        require_one_layout(op, &vector, &whole)?;
        if let Some(outer_mask) = outer_mask {
            return self.gather_under_mask(op, operands, outer_mask);
        } else if sizes.is_empty() || sizes.len() > 1 && whole.layout.as_ref().is_some_and(|own| own.strided.is_some())
        {
            return refuse("is supported only with a base that has one axis, or several in the identity layout");
        }
        let mask = mask.lanes().iter().map(|&lane| self.steering(lane, op)).collect_vec();
        let offsets = match indices {
            [] if vector.shape.len() == 1 => ranks(t, &mask),
            [indices] if indices.lanes().iter().all(|index| t.width(index.value) <= 64) => {
                indices.lanes().iter().map(|&index| Signal { value: t.sext(index.value, 64), ..index }).collect()
            }
            [] => return refuse("of a vector with several axes has no one meaning"),
            _ => return refuse("with indices of more than 64 bits is not supported"),
        };
        let base = match name {
            "gather" | "expandload" => Base::Read(memory),
            _ => Base::Written(self.destination(op, 0, memory, false)?),
        };
        let flat = flattened(t, &base).map(|flat| Value::View(flat.into()));
        let flat_base = match (&flat, &base) {
            (Some(Value::View(flat)), Base::Written(_)) => Some(Base::Written(Destination::MemRef((**flat).clone()))),
            _ => flat.as_ref().map(Base::Read),
        };
        let (start, mut lanes) = (scalars(start), Vec::new());
        let (used, used_sizes) = (flat_base.as_ref().unwrap_or(&base), flat.as_ref().map_or(sizes, sizes_of));
        for (lane, (&offset, &is_set, &given)) in izip!(&offsets, &mask, given.lanes()).enumerate() {
            self.machine.step(op)?;
            if name == "scatter" {
                self.charge(op, lane)?;
                let repeats =
                    |(other, &is_other_set): (&Signal, &Term)| t.and(is_other_set, t.eq(other.value, offset.value));
                let is_repeated = t.any(izip!(&offsets[..lane], &mask).map(repeats));
                self.undefined(t.and(is_set, is_repeated), given.value, op);
            }
            let subscripts = subscripts_of(t, used_sizes, advanced(t, sizes, &start, offset));
            lanes.push(self.lane_where(op, used, &subscripts, &[is_set], given)?);
        }
        Ok(self.transferred(base, lanes))
    }

    /// The lowering puts the outer mask in place of the op's own, so they agree only if that has every lane set.
    fn gather_under_mask(&mut self, op: &Op, operands: &[Value], outer_mask: &[Signal]) -> Result<Vec<Value>> {
        let (mut operands, all_set) = (operands.to_vec(), defined(self.t, self.t.truth(true)));
        let position = operands.len() - 2;
        let own = std::mem::replace(&mut operands[position], Value::Data(outer_mask.into()));
        if own.lanes().iter().any(|&lane| lane != all_set) {
            return Err(Error::unmodelled(op.place(), format!("{} has no one meaning under two masks", op.name)));
        }
        self.indexed("gather", op, &operands, None)
    }
}
