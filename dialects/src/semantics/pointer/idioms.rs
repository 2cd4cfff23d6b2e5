//! What the text shows of the integers that stand for sizes and addresses.

use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::term::to_signed;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layout::{self, Index};
use crate::ir::{Op, Type, Value};

/// How many ops are looked through.
const DEPTH: u32 = 8;

/// The ops that define and use each value of a function and its callees.
#[derive(Default)]
pub struct Idioms<'a> {
    definitions: FxHashMap<usize, &'a Op>,
    users: FxHashMap<usize, Vec<&'a Op>>,
}

/// The rounding up of a pointer to a multiple of `alignment`, by way of integers.
pub struct Aligning<'a> {
    pub pointer: &'a Value,
    pub alignment: u64,
    /// The integers on the way, which have no other use.
    pub integers: Vec<usize>,
}

impl<'a> Idioms<'a> {
    pub fn of(ops: &[&'a Op]) -> Self {
        let mut idioms = Self::default();
        for &op in ops {
            idioms.definitions.extend(op.results.iter().map(|result| (result.number, op)));
            op.operands.iter().for_each(|operand| idioms.users.entry(operand.number).or_default().push(op));
        }
        idioms
    }

    pub fn definition(&self, value: &Value) -> Option<&'a Op> {
        self.definitions.get(&value.number).copied()
    }

    fn defined_by(&self, value: &Value, name: &str) -> Option<&'a Op> {
        self.definition(value).filter(|op| op.name == name)
    }

    fn users(&self, value: &Value) -> &[&'a Op] {
        self.users.get(&value.number).map_or(&[], Vec::as_slice)
    }

    /// The `getelementptr` from null whose address `op` takes, which is how a size is written without a data layout.
    fn size_in(&self, op: &Op) -> Option<&'a Op> {
        let offset =
            self.defined_by(op.operands.first().filter(|_| op.name == "llvm.ptrtoint")?, "llvm.getelementptr")?;
        self.defined_by(&offset.operands[0], "llvm.mlir.zero").map(|_| offset)
    }

    pub fn constant(&self, value: &Value) -> Option<i64> {
        self.evaluated(value, DEPTH)
    }

    fn evaluated(&self, value: &Value, depth: u32) -> Option<i64> {
        let (op, depth) = (self.definition(value)?, depth.checked_sub(1)?);
        let Type::Integer(width @ ..=64) = value.value_type else { return None };
        let operand = |position: usize| self.evaluated(&op.operands[position], depth);
        let number = match op.name.as_str() {
            "llvm.mlir.constant" | "arith.constant" => op.attribute("value")?.bits()? as i64,
            "llvm.mlir.zero" => 0,
            "llvm.add" => operand(0)?.wrapping_add(operand(1)?),
            "llvm.sub" => operand(0)?.wrapping_sub(operand(1)?),
            "llvm.mul" => operand(0)?.wrapping_mul(operand(1)?),
            "llvm.sext" | "llvm.trunc" => operand(0)?,
            "llvm.zext" => operand(0).filter(|&number| number >= 0)?,
            _ => {
                let offset = self.size_in(op)?;
                let bytes = |(index, scale): (Index, u64)| match index {
                    Index::Constant(number) => number.checked_mul(scale as i64),
                    Index::Operand(position) => {
                        self.evaluated(&offset.operands[position], depth)?.checked_mul(scale as i64)
                    }
                };
                layout::steps(offset)?.into_iter().try_fold(0_i64, |sum, step| sum.checked_add(bytes(step)?))?
            }
        };
        Some(to_signed(number as u64, width))
    }

    /// How many of its lowest bits are known to be 0.
    pub fn zeros(&self, value: &Value) -> u32 {
        self.zeros_within(value, DEPTH)
    }

    fn zeros_within(&self, value: &Value, depth: u32) -> u32 {
        let Some(op) = self.definition(value).filter(|_| depth > 0) else { return 0 };
        let of = |position: usize| self.zeros_within(&op.operands[position], depth - 1);
        let zeros = match op.name.as_str() {
            _ if let Some(number) = self.evaluated(value, depth) => number.trailing_zeros(),
            "llvm.mul" => of(0) + of(1),
            "llvm.shl" => of(0) + self.constant(&op.operands[1]).map_or(0, |distance| distance.clamp(0, 64) as u32),
            "llvm.add" | "llvm.sub" | "llvm.or" => of(0).min(of(1)),
            "llvm.and" => of(0).max(of(1)),
            "llvm.select" => of(1).min(of(2)),
            "llvm.sext" | "llvm.zext" | "llvm.trunc" => of(0),
            _ => {
                let steps = self.size_in(op).and_then(layout::steps).unwrap_or_default();
                steps.iter().map(|(_, scale)| scale.trailing_zeros()).min().unwrap_or(0)
            }
        };
        zeros.min(64)
    }

    /// The scalar whose size is a factor of this number of bytes.
    pub fn counted_scalar(&self, bytes: &Value) -> Option<Scalar> {
        let mut pending = vec![bytes];
        for _ in 0..DEPTH * DEPTH {
            let Some(op) = self.definition(pending.pop()?) else { continue };
            if let Some(crate::ir::Attribute::Type(counted)) =
                self.size_in(op).and_then(|size| size.attribute("elem_type"))
            {
                return layout::scalar_in(counted);
            } else if ["llvm.add", "llvm.sub", "llvm.mul"].contains(&op.name.as_str()) {
                pending.extend(&op.operands);
            }
        }
        None
    }

    /// Whether the address that a `ptrtoint` gives is only compared with other addresses, or subtracted.
    pub fn is_only_related(&self, op: &Op) -> bool {
        let is_address =
            |value: &Value| value.value_type == Type::Integer(64) && self.defined_by(value, "llvm.ptrtoint").is_some();
        let relates = |user: &&Op| {
            ["llvm.sub", "llvm.icmp"].contains(&user.name.as_str())
                && user.attribute("overflowFlags").is_none_or(|flags| flags.bits() == Some(0))
                && user.operands.iter().all(is_address)
        };
        is_address(&op.results[0]) && self.users(&op.results[0]).iter().all(relates)
    }

    /// For an `inttoptr` of `b - b % a` or of `b & -a`, where `b` is an address plus `a - 1`.
    pub fn aligning(&self, op: &Op) -> Option<Aligning<'a>> {
        let rounded = op.operands.first().filter(|rounded| rounded.value_type == Type::Integer(64))?;
        let rounding = self.definition(rounded)?;
        let [bumped, second] = &rounding.operands[..] else { return None };
        let mut uses = vec![(rounded, 1)];
        let alignment = match rounding.name.as_str() {
            "llvm.sub" => {
                let rest =
                    self.defined_by(second, "llvm.urem").filter(|rest| rest.operands[0].number == bumped.number)?;
                uses.extend([(second, 1), (bumped, 2)]);
                self.constant(&rest.operands[1])?
            }
            "llvm.and" => {
                uses.push((bumped, 1));
                self.constant(second)?.checked_neg()?
            }
            _ => return None,
        };
        let [address, bump] = &self.defined_by(bumped, "llvm.add")?.operands[..] else { return None };
        uses.push((address, 1));
        let pointer = &self.defined_by(address, "llvm.ptrtoint")?.operands[0];
        let alignment = u64::try_from(alignment).ok().filter(|alignment| alignment.is_power_of_two())?;
        let has_no_flags = |value: &Value| {
            let flags = self.definition(value).and_then(|op| op.attribute("overflowFlags"));
            flags.is_none_or(|flags| flags.bits() == Some(0))
        };
        let fits = self.constant(bump)? as u64 == alignment - 1
            && uses.iter().all(|&(value, count)| self.users(value).len() == count && has_no_flags(value));
        fits.then(|| Aligning {
            pointer,
            alignment,
            integers: uses.iter().map(|(value, _)| value.number).collect_vec(),
        })
    }
}
