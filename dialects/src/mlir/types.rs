//! Reads types through MLIR's C API.

use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::Layout;
use cgra_tv_ir::term::recurse;
use mlir_sys::{self as sys, MlirAttribute, MlirType};

use crate::types::{Aggregate, MemRef, Members, MemorySpace, Tensor, Type, Vector};

/// # Safety
/// Here and below, `raw` must be live and of the kind that the function reads.
pub unsafe fn convert(raw: MlirType) -> Type {
    // SAFETY: each accessor follows the test for its kind.
    unsafe {
        let printed = || melior::ir::Type::from_raw(raw).to_string();
        let element = || recurse(|| convert(sys::mlirShapedTypeGetElementType(raw)));
        if sys::mlirTypeIsAInteger(raw)
            && sys::mlirIntegerTypeIsSignless(raw)
            && let width @ 1.. = sys::mlirIntegerTypeGetWidth(raw)
        {
            Type::Integer(width)
        } else if sys::mlirTypeIsAIndex(raw) {
            Type::Index
        } else if sys::mlirTypeIsAFloat(raw)
            && let Some(format) = Format::named(&printed())
        {
            Type::Float(format)
        } else if sys::mlirTypeIsAVector(raw) {
            let extents = sizes(raw).into_iter().map(|size| size?.try_into().ok());
            let shape = if sys::mlirVectorTypeIsScalable(raw) { None } else { extents.collect() };
            Type::Vector(Vector { element: element(), shape, printed: printed() }.into())
        } else if sys::mlirTypeIsAMemRef(raw) {
            let space = memory_space(sys::mlirMemRefTypeGetMemorySpace(raw));
            Type::MemRef(MemRef { element: element(), layout: layout(raw), space, printed: printed() }.into())
        } else if sys::mlirTypeIsAUnrankedMemRef(raw) {
            let space = memory_space(sys::mlirUnrankedMemrefGetMemorySpace(raw));
            Type::MemRef(MemRef { element: element(), layout: None, space, printed: printed() }.into())
        } else if sys::mlirTypeIsARankedTensor(raw) {
            let encoding = melior::ir::Attribute::from_option_raw(sys::mlirRankedTensorTypeGetEncoding(raw));
            let (sizes, encoding) = (Some(sizes(raw)), encoding.map(|encoding| encoding.to_string()));
            Type::Tensor(Tensor { element: element(), sizes, encoding, printed: printed() }.into())
        } else if sys::mlirTypeIsAUnrankedTensor(raw) {
            Type::Tensor(Tensor { element: element(), sizes: None, encoding: None, printed: printed() }.into())
        } else {
            of_llvm(raw, &[]).unwrap_or_else(|| Type::Other(printed().into()))
        }
    }
}

/// `around` are the aggregates that it is a member of. A struct may name itself as one, and then has no size.
unsafe fn of_llvm(raw: MlirType, around: &[MlirType]) -> Option<Type> {
    // SAFETY: each accessor follows the test for its kind, and each position is below the count.
    unsafe {
        if sys::mlirTypeIsALLVMPointerType(raw) {
            return (sys::mlirLLVMPointerTypeGetAddressSpace(raw) == 0).then_some(Type::Pointer);
        } else if sys::mlirTypeIsAOpaque(raw) || around.iter().any(|outer| outer.ptr == raw.ptr) {
            return None;
        }
        let (printed, around) = (melior::ir::Type::from_raw(raw).to_string(), [around, &[raw]].concat());
        let member = |raw: MlirType| match sys::mlirTypeIsAInteger(raw)
            || sys::mlirTypeIsAFloat(raw)
            || sys::mlirTypeIsAVector(raw)
        {
            true => Some(convert(raw)),
            false => recurse(|| of_llvm(raw, &around)),
        };
        let members = if sys::mlirTypeIsALLVMStructType(raw) && !sys::mlirLLVMStructTypeIsOpaque(raw) {
            let positions = 0..sys::mlirLLVMStructTypeGetNumElementTypes(raw);
            let types =
                positions.map(|at| member(sys::mlirLLVMStructTypeGetElementType(raw, at))).collect::<Option<_>>()?;
            Members::Struct { types, is_packed: sys::mlirLLVMStructTypeIsPacked(raw) }
        } else {
            // The API has no test for an array, and does not give its length.
            let count = printed.strip_prefix("!llvm.array<")?.split(' ').next()?.parse().ok()?;
            Members::Array { element: member(sys::mlirLLVMArrayTypeGetElementType(raw))?, count }
        };
        Some(Type::Aggregate(Aggregate { members, printed }.into()))
    }
}

unsafe fn sizes(raw: MlirType) -> Vec<Option<i64>> {
    // SAFETY: each axis is below the rank.
    unsafe {
        let all = (0..sys::mlirShapedTypeGetRank(raw) as isize).map(|axis| sys::mlirShapedTypeGetDimSize(raw, axis));
        all.map(|size| (!sys::mlirShapedTypeIsDynamicSize(size)).then_some(size)).collect()
    }
}

unsafe fn layout(raw: MlirType) -> Option<Layout> {
    // SAFETY: each accessor follows the test for its kind, and each axis is below the count.
    unsafe {
        let (sizes, given) = (sizes(raw), sys::mlirMemRefTypeGetLayout(raw));
        let known = |number: i64| (!sys::mlirShapedTypeIsDynamicStrideOrOffset(number)).then_some(number);
        if !sys::mlirAttributeIsAStridedLayout(given) {
            if !sys::mlirAttributeIsAAffineMap(given) {
                return None;
            } else if sys::mlirAffineMapIsIdentity(sys::mlirAffineMapAttrGetValue(given)) {
                return Some(Layout { sizes, strided: None });
            }
            let (mut strides, mut offset) = (vec![0_i64; sizes.len()], 0);
            let is_strided = sys::mlirMemRefTypeGetStridesAndOffset(raw, strides.as_mut_ptr(), &mut offset).value != 0;
            let strided = Some((strides.into_iter().map(known).collect(), known(offset)));
            return is_strided.then_some(Layout { sizes, strided });
        }
        let axes = 0..sys::mlirStridedLayoutAttrGetNumStrides(given);
        let strides = axes.map(|axis| known(sys::mlirStridedLayoutAttrGetStride(given, axis))).collect();
        Some(Layout { sizes, strided: Some((strides, known(sys::mlirStridedLayoutAttrGetOffset(given)))) })
    }
}

/// `raw` is null for the default space.
unsafe fn memory_space(raw: MlirAttribute) -> Option<MemorySpace> {
    if raw.ptr.is_null() {
        return None;
    }
    // SAFETY: it is not null.
    unsafe {
        let printed = melior::ir::Attribute::from_raw(raw).to_string();
        // The API has no sign for an integer of any width.
        let is_number =
            sys::mlirAttributeIsAInteger(raw) && !sys::mlirAttributeIsABool(raw) && !printed.starts_with('-');
        Some(MemorySpace { is_plain: is_number || sys::mlirAttributeIsAString(raw), printed })
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::error::Place;
    use cgra_tv_ir::program::{Kind, Layout, Scalar, Sort};
    use cgra_tv_ir::text::Text;

    use crate::ir::Type;

    fn read(spelling: &str) -> Type {
        let module = crate::mlir::parse(&Text::new("f", format!("func.func @f(%a: {spelling}) {{ return }}"))).unwrap();
        module.children().next().unwrap().argument_types()[0].clone()
    }

    fn sort(spelling: &str) -> Option<Sort> {
        read(spelling).sort(&Place::default()).ok()
    }

    #[test]
    fn shapes_and_layouts_are_read() {
        let layout = |spelling| sort(spelling).unwrap().layout.unwrap();
        let (sizes, strides) = (vec![None, Some(4)], vec![Some(-8), None]);
        assert_eq!(
            layout("memref<?x4xi8, strided<[-8, ?], offset: 3>, 1>"),
            Layout { sizes, strided: Some((strides, Some(3))) }
        );
        assert_eq!(
            layout(r#"memref<2xf32, affine_map<(i) -> (i)>, "a, b">"#),
            Layout { sizes: vec![Some(2)], strided: None }
        );
        assert_eq!(
            sort("vector<2x3xindex>"),
            Some(Sort { kind: Kind::Data, element: Scalar::Index, shape: vec![2, 3], layout: None })
        );
    }

    #[test]
    fn what_is_not_modelled_has_no_sort_and_keeps_its_spelling() {
        let spellings = [
            "i0",
            "vector<[4]xi8>",
            "memref<*xi8>",
            "memref<4xvector<2xi8>>",
            "memref<4xi8, affine_map<(d0) -> (d0 floordiv 2)>>",
            "memref<4xi8, strided<[1]>, #gpu.address_space<private>>",
            "tensor<*xi8>",
            "!llvm.ptr<3>",
        ];
        for spelling in spellings {
            assert_eq!((sort(spelling), read(spelling).to_string()), (None, spelling.into()));
        }
    }

    #[test]
    fn the_fabric_holds_only_plain_static_memrefs() {
        let shape = |spelling| read(spelling).array(16, &Place::default()).ok().map(|(shape, _)| shape);
        assert_eq!(shape("memref<2x3xbf16>"), Some(vec![2, 3]));
        for spelling in
            ["memref<?xi8>", "memref<2xi8, 1>", "memref<2xi8, strided<[1]>>", "memref<2xi65>", "memref<2xf16>"]
        {
            assert_eq!(shape(spelling), None, "{spelling}");
        }
    }
}
