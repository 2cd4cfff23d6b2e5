//! MLIR's affine maps and integer sets as expressions. Symbols are numbered after the dimensions.

use cgra_tv_core::affine::Expr;
use cgra_tv_core::term::recurse;
use mlir_sys as sys;

use crate::ir::{Affine, Attribute};

/// `None` for another kind of attribute, and for one that is semi-affine or past the limits.
///
/// # Safety
/// `attribute` must be live.
pub unsafe fn attribute(attribute: sys::MlirAttribute) -> Option<Attribute> {
    // SAFETY: each accessor follows the test for its kind, and each index is below the count.
    unsafe {
        if sys::mlirAttributeIsAAffineMap(attribute) {
            let map = sys::mlirAffineMapAttrGetValue(attribute);
            let result = |at| expression(sys::mlirAffineMapGetResult(map, at), sys::mlirAffineMapGetNumDims(map));
            let results = (0..sys::mlirAffineMapGetNumResults(map)).map(result).collect::<Option<_>>()?;
            return Some(Attribute::Map(Affine { inputs: sys::mlirAffineMapGetNumInputs(map) as usize, results }));
        }
        let set = sys::mlirAttributeIsAIntegerSet(attribute).then(|| sys::mlirIntegerSetAttrGetValue(attribute))?;
        let mut results = Vec::new();
        for at in 0..sys::mlirIntegerSetGetNumConstraints(set) {
            let bound = expression(sys::mlirIntegerSetGetConstraint(set, at), sys::mlirIntegerSetGetNumDims(set))?;
            results.extend(sys::mlirIntegerSetIsConstraintEq(set, at).then(|| -&bound));
            results.push(bound);
        }
        Some(Attribute::Set(Affine { inputs: sys::mlirIntegerSetGetNumInputs(set) as usize, results }))
    }
}

/// # Safety
/// `expr` must be live.
unsafe fn expression(expr: sys::MlirAffineExpr, dimensions: isize) -> Option<Expr> {
    // SAFETY: each accessor follows the test for its kind.
    let converted = unsafe {
        if sys::mlirAffineExprIsADim(expr) {
            Expr::index(sys::mlirAffineDimExprGetPosition(expr) as usize)
        } else if sys::mlirAffineExprIsASymbol(expr) {
            Expr::index((dimensions + sys::mlirAffineSymbolExprGetPosition(expr)) as usize)
        } else if sys::mlirAffineExprIsAConstant(expr) {
            i128::from(sys::mlirAffineConstantExprGetValue(expr)).into()
        } else {
            let left = recurse(|| expression(sys::mlirAffineBinaryOpExprGetLHS(expr), dimensions))?;
            let right = recurse(|| expression(sys::mlirAffineBinaryOpExprGetRHS(expr), dimensions))?;
            match right.as_constant() {
                _ if sys::mlirAffineExprIsAAdd(expr) => left + right,
                Some(factor) if sys::mlirAffineExprIsAMul(expr) => left * factor,
                None if sys::mlirAffineExprIsAMul(expr) => right * left.as_constant()?,
                Some(divisor @ 1..) if sys::mlirAffineExprIsAMod(expr) => left.modulo(divisor),
                Some(divisor @ 1..) if sys::mlirAffineExprIsAFloorDiv(expr) => left.floor_div(divisor),
                Some(divisor @ 1..) => (left + (divisor - 1)).floor_div(divisor),
                _ => return None,
            }
        }
    };
    converted.is_moderate().then_some(converted)
}
