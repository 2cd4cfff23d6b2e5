//! Structs and arrays as values, and the ops that take values of any type.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Kind, Pointer, Signal, Value, defined};

use super::access::{joined, poisoned};
use super::cells::poison;
use super::globals::string_bytes;
use super::{layout, null, refused};
use crate::ir::{Attribute, Op, Type};
use crate::semantics::Executor;
use crate::semantics::floats::fast_math_flags;
use crate::semantics::scalar::constants;

fn inserted(whole: &Value, path: &[i128], part: &Value) -> Option<Value> {
    let (Some((&position, rest)), Value::Aggregate(members)) = (path.split_first(), whole) else {
        return path.is_empty().then(|| part.clone());
    };
    let mut members = members.to_vec();
    let member = members.get_mut(usize::try_from(position).ok()?)?;
    *member = inserted(member, rest, part)?;
    Some(Value::Aggregate(members.into()))
}

fn extracted<'a>(whole: &'a Value, path: &[i128]) -> Option<&'a Value> {
    path.iter().try_fold(whole, |inside, &position| match inside {
        Value::Aggregate(members) => members.get(usize::try_from(position).ok()?),
        _ => None,
    })
}

impl Executor<'_> {
    /// `None` for an op that is not of this kind.
    pub(super) fn with_aggregates(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Value>> {
        let (t, name) = (self.t, op.name.as_str());
        let [result] = &op.results[..] else { return Ok(None) };
        let given = &result.value_type;
        let is_compound = matches!(given, Type::Pointer | Type::Aggregate(_));
        let value = match (name, operands) {
            ("llvm.extractvalue", [whole]) => extracted(whole, &op.integers("position")?).cloned(),
            _ if !is_compound && name != "llvm.mlir.undef" => return Ok(None),
            _ if !layout::is_small(given) => None,
            ("llvm.insertvalue", [whole, part]) => inserted(whole, &op.integers("position")?, part),
            ("llvm.mlir.undef", []) => {
                let (pointer, byte) = (self.undef_pointer(op), self.perhaps_unwritten(op, poison(t, 8)));
                self.uniform(op, given, &pointer, &|width| {
                    let bytes = joined(t, &vec![byte; width.div_ceil(8) as usize]);
                    Signal { value: t.slice(bytes.value, 0, width), ..bytes }
                })
            }
            ("llvm.mlir.poison" | "ub.poison", []) => {
                self.uniform(op, given, &Pointer::poison(t), &|width| poison(t, width))
            }
            ("llvm.mlir.zero", []) => self.uniform(op, given, &null(t), &|width| defined(t, t.number(width, 0))),
            ("llvm.mlir.constant", []) => op.attribute("value").and_then(|value| self.aggregate_constant(given, value)),
            ("llvm.select", _) if fast_math_flags(op).any(|flag| flag != "none") => {
                return refused(op, "a select of aggregates with fast-math flags");
            }
            ("llvm.select" | "arith.select", [Value::Data(condition), then, otherwise]) => {
                let chosen = Value::either(t, condition[0].value, then, otherwise);
                chosen.map(|value| poisoned(t, &value, condition[0].poison))
            }
            ("llvm.bitcast", [value @ Value::Pointer(_)]) => Some(value.clone()),
            ("llvm.freeze", [value]) if value.words().iter().all(|word| word.poison == t.truth(false)) => {
                Some(value.clone())
            }
            ("llvm.freeze", _) => return refused(op, "freezing a pointer or an aggregate that may be poison"),
            _ => return Ok(None),
        };
        let Some(value) = value else { return refused(op, format!("{name} of a {given}")) };
        self.charge(op, if operands.is_empty() { value.words().len() } else { 0 })?;
        Ok(Some(value))
    }

    /// With `pointer` for each pointer, and `word` of its width for each number.
    fn uniform(&self, op: &Op, given: &Type, pointer: &Pointer, word: &dyn Fn(u32) -> Signal) -> Option<Value> {
        match given {
            Type::Pointer => Some(Value::Pointer(pointer.clone().into())),
            Type::Aggregate(_) => {
                let members = given.members()?.into_iter().map(|member| self.uniform(op, member, pointer, word));
                members.collect::<Option<_>>().map(Value::Aggregate)
            }
            _ => {
                let sort = given.sort(op.place()).ok().filter(|sort| sort.kind == Kind::Data)?;
                Some(Value::Data(vec![word(sort.element.width()); sort.lanes()].into()))
            }
        }
    }

    /// From a string, from dense elements, or from a list with an entry for each member.
    fn aggregate_constant(&self, given: &Type, attribute: &Attribute) -> Option<Value> {
        let t = self.t;
        if let (Attribute::List(items), Some(members)) = (attribute, given.members()) {
            let all = members.iter().zip(items).map(|(member, item)| self.aggregate_constant(member, item));
            return all.collect::<Option<_>>().filter(|_| members.len() == items.len()).map(Value::Aggregate);
        }
        let mut inside = given;
        while let Some(members) = inside.members() {
            inside = members.first().filter(|first| members.iter().all(|other| other == *first))?;
        }
        let width = inside
            .sort(&cgra_tv_ir::error::Place::default())
            .ok()
            .filter(|sort| sort.kind == Kind::Data)?
            .element
            .width();
        let words = match attribute {
            Attribute::String(text) if width == 8 => {
                string_bytes(text).into_iter().map(|byte| t.number(8, byte.into())).collect()
            }
            _ => constants(t, attribute, width)?,
        };
        let mut leaves = words.into_iter().map(|word| defined(t, word).into());
        layout::assembled(given, &mut leaves).filter(|_| leaves.next().is_none())
    }
}
