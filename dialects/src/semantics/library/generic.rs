//! `tv.widths`: a meaning that is written at one width and holds at any, as in `{i8 = "n", i9 = "n + 1"}`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::recurse;
use rustc_hash::FxHashMap;

use crate::ir::{Attribute, Op, Type};
use crate::types::MAX_WIDTH;

/// `factor * variable + offset`.
pub struct Width<'a> {
    factor: i64,
    variable: &'a str,
    offset: i64,
}

/// By the width in which it is written.
type Widths<'a> = BTreeMap<u32, Width<'a>>;
type Substitution = BTreeMap<u32, u32>;
type Instance = Result<Arc<Op>>;

/// They are kept for as long as the library, since a run knows an op by its address.
#[derive(Default)]
pub struct Instances(Mutex<FxHashMap<(String, Substitution), Instance>>);

impl<'a> Width<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let number = |digits: &str| digits.trim().parse::<u16>().ok().map(i64::from);
        let (product, offset) = match (text.split_once('+'), text.split_once('-')) {
            (Some((product, offset)), _) => (product, number(offset)?),
            (_, Some((product, offset))) => (product, -number(offset)?),
            _ => (text, 0),
        };
        let (factor, variable) = product.split_once('*').unwrap_or(("1", product));
        let (factor, variable) = (number(factor).filter(|&factor| factor > 0)?, variable.trim());
        let is_name = !variable.is_empty() && variable.chars().all(|letter| letter.is_ascii_alphabetic());
        is_name.then_some(Self { factor, variable, offset })
    }
}

pub fn widths(function: &Op) -> Result<Widths<'_>> {
    let entry = |(key, text): (&str, _)| {
        Some((key.strip_prefix('i')?.parse().ok().filter(|&own| own > 1)?, Width::parse(text)?))
    };
    let all = super::pairs_in(function, "tv.widths")?.into_iter().map(entry).collect::<Option<_>>();
    all.ok_or_else(|| function.malformed("tv.widths", r#"like {i8 = "n", i17 = "2 * n + 1"}, and without i1"#))
}

/// The widths at which the types that are written are those that are given, as far as they are integers.
fn solve<'a>(widths: &Widths, pairs: impl Iterator<Item = (&'a Type, &'a Type)>) -> Option<Substitution> {
    let mut values = FxHashMap::default();
    for pair in pairs {
        if let (Type::Integer(written), &Type::Integer(given)) = pair
            && let Some(Width { factor, variable, offset }) = widths.get(written)
        {
            values.entry(*variable).or_insert((i64::from(given) - offset) / factor);
        }
    }
    let solved = |(&written, width): (&u32, &Width)| {
        let bits = width.factor * values.get(width.variable)? + width.offset;
        Some((written, u32::try_from(bits).ok().filter(|bits| (1..=MAX_WIDTH).contains(bits))?))
    };
    widths.iter().map(solved).collect()
}

/// An unsigned value may take the sign bit, as 1 does in an `i1`.
pub fn fits(value: i128, width: u32) -> bool {
    width >= 64 || (-1 << width >> 1..1 << width).contains(&value)
}

/// Whether an op that was well formed at the widths that were written still is.
fn is_well_formed(op: &Op) -> bool {
    let width = |values: &[crate::ir::Value]| match values.first().map(|value| &value.value_type) {
        Some(&Type::Integer(width)) => Some(width),
        Some(Type::Float(format)) => Some(format.width()),
        _ => None,
    };
    match (op.name.split_once('.').unwrap_or_default(), width(&op.operands), width(&op.results), op.attribute("value"))
    {
        (("arith", "extui" | "extsi"), Some(from), Some(to), _) => from < to,
        (("arith", "trunci"), Some(from), Some(to), _) => from > to,
        (("arith", "bitcast"), from, to, _) => from == to,
        // A constant keeps its signed value.
        (("arith", "constant"), _, Some(width), Some(&Attribute::Integer(value))) => fits(value.into(), width),
        (("arith", "constant") | ("cf", "switch"), ..) => false,
        (("arith" | "math" | "scf" | "cf" | "func" | "ub", _), ..) => true,
        ((dialect, _), ..) => !crate::semantics::effects::is_modelled(dialect),
    }
}

fn substitute(op: &mut Op, substitution: &Substitution) -> Result<()> {
    let (mut has_changed, mut is_scalar) = (false, true);
    let arguments = op.blocks.iter_mut().flat_map(|block| &mut block.arguments).map(|(value, _)| value);
    for value in op.operands.iter_mut().chain(&mut op.results).chain(arguments) {
        is_scalar &= value.value_type.printed().is_none();
        if let Type::Integer(width) = &mut value.value_type
            && let Some(&given) = substitution.get(width)
        {
            (*width, has_changed) = (given, true);
        }
    }
    if !is_scalar || has_changed && !is_well_formed(op) {
        return Err(Error::unmodelled(op.place(), format!("this {} has no meaning at other widths", op.name)));
    }
    op.blocks
        .iter_mut()
        .flat_map(|block| &mut block.ops)
        .try_for_each(|inner| recurse(|| substitute(inner, substitution)))
}

impl Instances {
    /// `function` at the widths of `op`. `None` if it is not generic, or if no widths fit.
    pub fn of(&self, function: &Op, op: &Op) -> Option<Result<Arc<Op>>> {
        let widths = widths(function).ok().filter(|widths| !widths.is_empty())?;
        let operands = function.argument_types().into_iter().zip(&op.operands);
        let pairs = operands.chain(function.result_types().into_iter().zip(&op.results));
        let substitution = solve(&widths, pairs.map(|(written, given)| (written, &given.value_type)))?;
        let instance = |(_, substitution): &(String, Substitution)| {
            let mut instance = function.clone();
            substitute(&mut instance, substitution).map(|()| instance.into())
        };
        let key = (crate::symbols::name_of(function)?.into(), substitution);
        Some(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with_key(instance).clone())
    }
}
