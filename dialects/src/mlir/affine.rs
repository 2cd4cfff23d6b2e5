//! MLIR's affine maps and integer sets as expressions. Symbols are numbered after the dimensions.

use cgra_tv_ir::affine::Expr;
use cgra_tv_ir::term::recurse;
use mlir_sys as sys;

use crate::ir::{Affine, Attribute, Formula, Operator, Written};

/// `None` for another kind of attribute.
///
/// # Safety
/// `attribute` must be live.
pub unsafe fn attribute(attribute: sys::MlirAttribute) -> Option<Attribute> {
    // SAFETY: each accessor follows the test for its kind, and each index is below the count.
    let (kind, inputs, formulas): (fn(Affine) -> Attribute, _, Vec<Formula>) = unsafe {
        if sys::mlirAttributeIsAAffineMap(attribute) {
            let map = sys::mlirAffineMapAttrGetValue(attribute);
            let result = |at| formula(sys::mlirAffineMapGetResult(map, at), sys::mlirAffineMapGetNumDims(map));
            (
                Attribute::Map,
                sys::mlirAffineMapGetNumInputs(map),
                (0..sys::mlirAffineMapGetNumResults(map)).map(result).collect(),
            )
        } else {
            let set = sys::mlirAttributeIsAIntegerSet(attribute).then(|| sys::mlirIntegerSetAttrGetValue(attribute))?;
            let constraint = |at| {
                let relation =
                    if sys::mlirIntegerSetIsConstraintEq(set, at) { Operator::Equal } else { Operator::AtLeast };
                let left = formula(sys::mlirIntegerSetGetConstraint(set, at), sys::mlirIntegerSetGetNumDims(set));
                Formula::Binary(relation, [left, Formula::Constant(0)].into())
            };
            (
                Attribute::Set,
                sys::mlirIntegerSetGetNumInputs(set),
                (0..sys::mlirIntegerSetGetNumConstraints(set)).map(constraint).collect(),
            )
        }
    };
    let results = |formula: &Formula| match formula {
        Formula::Binary(Operator::Equal, sides) => expression(&sides[0]).map(|bound| vec![-&bound, bound]),
        Formula::Binary(Operator::AtLeast, sides) => Some(vec![expression(&sides[0])?]),
        _ => Some(vec![expression(formula)?]),
    };
    let results: Option<Vec<Vec<Expr>>> = formulas.iter().map(results).collect();
    let written = Written { inputs: inputs as usize, formulas };
    Some(match results {
        Some(results) => kind(Affine { inputs: written.inputs, results: results.concat(), written }),
        None => Attribute::SemiAffine(written),
    })
}

/// # Safety
/// `expr` must be live.
unsafe fn formula(expr: sys::MlirAffineExpr, dimensions: isize) -> Formula {
    // SAFETY: each accessor follows the test for its kind.
    unsafe {
        let operator = match () {
            () if sys::mlirAffineExprIsADim(expr) => {
                return Formula::Input(sys::mlirAffineDimExprGetPosition(expr) as usize);
            }
            () if sys::mlirAffineExprIsASymbol(expr) => {
                return Formula::Input((dimensions + sys::mlirAffineSymbolExprGetPosition(expr)) as usize);
            }
            () if sys::mlirAffineExprIsAConstant(expr) => {
                return Formula::Constant(sys::mlirAffineConstantExprGetValue(expr));
            }
            () if sys::mlirAffineExprIsAAdd(expr) => Operator::Add,
            () if sys::mlirAffineExprIsAMul(expr) => Operator::Mul,
            () if sys::mlirAffineExprIsAMod(expr) => Operator::Mod,
            () if sys::mlirAffineExprIsAFloorDiv(expr) => Operator::FloorDiv,
            () => Operator::CeilDiv,
        };
        let sides = [sys::mlirAffineBinaryOpExprGetLHS(expr), sys::mlirAffineBinaryOpExprGetRHS(expr)];
        Formula::Binary(operator, sides.map(|side| recurse(|| formula(side, dimensions))).into())
    }
}

/// `None` if it is semi-affine or past the limits.
fn expression(formula: &Formula) -> Option<Expr> {
    let converted = match formula {
        Formula::Input(position) => Expr::index(*position),
        Formula::Constant(value) => i128::from(*value).into(),
        Formula::Binary(operator, sides) => {
            let (left, right) = (recurse(|| expression(&sides[0]))?, recurse(|| expression(&sides[1]))?);
            match (operator, right.as_constant()) {
                (Operator::Add, _) => left + right,
                (Operator::Mul, Some(factor)) => left * factor,
                (Operator::Mul, None) => right * left.as_constant()?,
                (Operator::Mod, Some(divisor @ 1..)) => left.modulo(divisor),
                (Operator::FloorDiv, Some(divisor @ 1..)) => left.floor_div(divisor),
                (Operator::CeilDiv, Some(divisor @ 1..)) => (left + (divisor - 1)).floor_div(divisor),
                _ => return None,
            }
        }
    };
    converted.is_moderate().then_some(converted)
}
