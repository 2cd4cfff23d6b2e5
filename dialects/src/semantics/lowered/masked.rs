//! LLVM's accesses under a mask. A lane that is off touches no memory.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Pointer, Scalar, Signal, Value, defined, either};

use crate::arith::{is_set, unsupported};
use crate::ir::{Attribute, Op, Type};
use crate::semantics::{Executor, pointer};

impl Executor<'_> {
    /// A `getelementptr` of one pointer by a vector of indices. Its lanes are the members of an aggregate.
    pub(super) fn spread_pointer(&mut self, op: &Op, operands: &[Value]) -> Result<Value> {
        let (t, is_plain) = (self.t, !is_set(op, "noWrapFlags") && op.integers("rawConstantIndices")?.len() == 1);
        let (Some(Attribute::Type(element)), [Value::Pointer(base), Value::Data(indices)], true) =
            (op.attribute("elem_type"), operands, is_plain)
        else {
            let reason =
                "a vector of pointers is supported only as one pointer plus a vector of indices, without flags";
            return Err(Error::unmodelled(op.place(), reason));
        };
        let element = Some(element.sort(op.place())?).filter(|sort| sort.shape.is_empty() && *element != Type::Pointer);
        let element = element.ok_or_else(|| unsupported(op))?.element;
        let lane = |index: &Signal| {
            let value = t.slice(t.sext(index.value, t.width(index.value).max(64)), 0, 64);
            Ok(Value::Pointer(self.pointer_to_element(op, base, element, Signal { value, ..*index })?.into()))
        };
        indices.iter().map(lane).collect::<Result<_>>().map(Value::Aggregate)
    }

    /// `name` is without `llvm.intr.masked.`.
    pub(super) fn under_mask(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, is_store) = (self.t, op.results.is_empty());
        let (stored, place, mask, passed) = match operands {
            [stored, place, mask] if is_store => (Some(stored.lanes()), place, mask.lanes(), None),
            [place, mask, passed @ ..] if !is_store => (None, place, mask.lanes(), passed.first().map(Value::lanes)),
            _ => return Err(unsupported(op)),
        };
        let sort = if is_store { self.sort(&op.operands[0], op)? } else { self.result_sort(op)? };
        let element = sort.element;
        if sort.lanes() != mask.len() || u64::from(element.width()) != 8 * pointer::bytes_of(element) {
            return Err(Error::unmodelled(op.place(), format!("{} of {element} is not supported", op.name)));
        }
        // Only a promise that every element of the object keeps is modelled.
        let alignment = op.attribute("alignment").and_then(Attribute::bits).unwrap_or(1);
        let (mut index, mut lanes) = (t.number(64, 0), Vec::new());
        for (lane, &on) in mask.iter().enumerate() {
            self.machine.step(op)?;
            let on = self.steering(on, op);
            let unread = Signal { value: t.number(element.width(), 0), poison: t.truth(true) };
            let (kept, guard) = (passed.map_or(unread, |passed| passed[lane]), self.guard.and(t, on));
            let access = |executor: &mut Self| {
                let pointer = executor.pointer_of_lane(op, place, lane, element, defined(t, index))?;
                if !pointer.targets.iter().all(|object| alignment <= object.unit.min(object.alignment)) {
                    let reason =
                        format!("{} with a promise of {alignment} bytes of alignment is not supported here", op.name);
                    return Err(Error::unmodelled(op.place(), reason));
                }
                executor.access_through(op, &pointer, element, stored.map(|stored| stored[lane]))
            };
            lanes.push(if guard.is_never(t) { kept } else { either(t, on, self.under(guard, access)?, kept) });
            let is_packed = ["expandload", "compressstore"].contains(&name);
            index = t.add(index, if is_packed { t.zext(on, 64) } else { t.number(64, 1) });
        }
        Ok(if is_store { Vec::new() } else { vec![Value::Data(lanes.into())] })
    }

    fn pointer_of_lane(
        &mut self,
        op: &Op,
        place: &Value,
        lane: usize,
        element: Scalar,
        index: Signal,
    ) -> Result<Pointer> {
        match place {
            Value::Pointer(base) => self.pointer_to_element(op, base, element, index),
            Value::Aggregate(all) if let Some(Value::Pointer(own)) = all.get(lane) => Ok((**own).clone()),
            _ => Err(unsupported(op)),
        }
    }
}
