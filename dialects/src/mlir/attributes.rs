//! Copies attributes and types into plain values. MLIR stores each once, and so each is converted once.

use std::sync::Arc;

use cgra_tv_ir::term::{Bits, recurse};
use melior::ir::TypeLike;
use mlir_sys as sys;
use rustc_hash::FxHashMap;

use super::{owned, types};
use crate::elements::{Elements, Form};
use crate::identity::{Hasher, Spelling, mentioned_symbols};
use crate::ir::{Attribute, Type};

/// Only the C++ side makes these.
#[allow(dead_code)]
#[repr(u8)]
enum Part {
    Text,
    Data,
    /// The address of a `distinct` attribute.
    Distinct,
    /// The address of a resource without data, which is known to be the same only as itself.
    Identity,
}

#[allow(improper_ctypes)]
unsafe extern "C" {
    fn cgra_tv_attributes(operation: sys::MlirOperation) -> sys::MlirAttribute;
    fn cgra_tv_number_width(attribute: sys::MlirAttribute) -> u32;
    fn cgra_tv_number_word(attribute: sys::MlirAttribute, low: u32) -> u64;
    fn cgra_tv_spell(
        attribute: sys::MlirAttribute,
        take: extern "C" fn(&mut Speller, Part, sys::MlirStringRef),
        sink: &mut Speller,
    );
    fn cgra_tv_elements_width(attribute: sys::MlirAttribute) -> u32;
    fn cgra_tv_elements(
        attribute: sys::MlirAttribute,
        take: extern "C" fn(&mut Collector, u64, *const u64),
        sink: &mut Collector,
    );
}

/// A key that is a number is an address in MLIR's context.
#[derive(Default)]
pub struct Converter {
    types: FxHashMap<usize, Type>,
    spellings: FxHashMap<usize, Arc<Spelling>>,
    constants: FxHashMap<usize, Arc<Elements>>,
    /// By their text up to the closing bracket, such as `dense_resource<weights`.
    resources: FxHashMap<String, Arc<Elements>>,
    /// `distinct` attributes are numbered in the order in which they are met.
    distinct: FxHashMap<usize, usize>,
}

struct Speller<'a> {
    hasher: Hasher,
    text: String,
    /// The numbers of its `distinct` parts.
    identities: Vec<usize>,
    distinct: &'a mut FxHashMap<usize, usize>,
}

extern "C" fn take_part(speller: &mut Speller, part: Part, given: sys::MlirStringRef) {
    // SAFETY: the bytes are live during the call.
    let bytes = unsafe { super::bytes_of(given) };
    speller.hasher.part(bytes);
    match part {
        Part::Text => speller.text = String::from_utf8_lossy(bytes).into(),
        Part::Data => {}
        Part::Distinct => {
            let fresh = speller.distinct.len();
            let identity = *speller.distinct.entry(given.data as usize).or_insert(fresh);
            speller.hasher.number(identity);
            speller.identities.push(identity);
        }
        Part::Identity => speller.hasher.number(given.data as usize),
    }
}

struct Collector {
    stride: usize,
    bytes: Vec<u8>,
    /// Only of a sparse constant.
    positions: Option<Vec<u64>>,
}

extern "C" fn take_element(collector: &mut Collector, position: u64, words: *const u64) {
    // SAFETY: there are enough words for the width.
    let words = unsafe { std::slice::from_raw_parts(words, collector.stride.div_ceil(8)) };
    collector.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()).take(collector.stride));
    if let Some(positions) = &mut collector.positions {
        positions.push(position);
    }
}

/// # Safety
/// `dictionary` must be a live dictionary.
unsafe fn entries(dictionary: sys::MlirAttribute) -> Vec<(String, sys::MlirAttribute)> {
    // SAFETY: each index is below the count.
    unsafe {
        let all = (0..sys::mlirDictionaryAttrGetNumElements(dictionary))
            .map(|at| sys::mlirDictionaryAttrGetElement(dictionary, at));
        all.map(|named| (owned(sys::mlirIdentifierStr(named.name)), named.attribute)).collect()
    }
}

impl Converter {
    pub fn type_of(&mut self, given: melior::ir::Type) -> Type {
        let raw = given.to_raw();
        // SAFETY: the type lives as long as its context.
        self.types.entry(raw.ptr as usize).or_insert_with(|| unsafe { types::convert(raw) }).clone()
    }

    /// The attributes and properties of an op, and the spelling of each.
    pub fn attributes(
        &mut self,
        operation: melior::ir::OperationRef,
    ) -> (Vec<(String, Attribute)>, Vec<Arc<Spelling>>) {
        // SAFETY: the operation is live, and its attributes live as long as its context.
        unsafe {
            let all = entries(cgra_tv_attributes(operation.to_raw()));
            all.into_iter().map(|(name, raw)| ((name, self.attribute(raw)), self.spelling(raw))).unzip()
        }
    }

    /// Printed IR, with the data of each resource in place of its key, so that it stands alone.
    pub fn with_resources(&self, mut text: &str) -> String {
        let mut whole = String::new();
        while let Some((head, rest)) = text.find("dense_resource<").map(|start| text.split_at(start))
            && let Some((key, tail)) = rest.split_once('>')
        {
            whole += head;
            whole += &self.resources.get(key).map_or_else(|| format!("{key}>"), |data| data.literal());
            text = tail;
        }
        whole + text
    }

    /// # Safety
    /// Here and below, `raw` must be live.
    unsafe fn spell(&mut self, raw: sys::MlirAttribute) -> Speller<'_> {
        let mut speller = Speller {
            hasher: Hasher::default(),
            text: String::new(),
            identities: Vec::new(),
            distinct: &mut self.distinct,
        };
        unsafe { cgra_tv_spell(raw, take_part, &mut speller) };
        speller
    }

    unsafe fn spelling(&mut self, raw: sys::MlirAttribute) -> Arc<Spelling> {
        if let Some(known) = self.spellings.get(&(raw.ptr as usize)) {
            return known.clone();
        }
        let Speller { hasher, text, .. } = unsafe { self.spell(raw) };
        let (symbols, width) = (mentioned_symbols(&text).collect(), unsafe { cgra_tv_number_width(raw) });
        let spelling = Arc::new(Spelling { digest: hasher.finish(), symbols, width });
        self.spellings.insert(raw.ptr as usize, spelling.clone());
        spelling
    }

    unsafe fn elements(&mut self, raw: sys::MlirAttribute) -> Option<Arc<Elements>> {
        if let Some(known) = self.constants.get(&(raw.ptr as usize)) {
            return Some(known.clone());
        }
        // SAFETY: an attribute that has a width is a constant of a static shape.
        let elements = unsafe {
            let width = Some(cgra_tv_elements_width(raw)).filter(|&width| width > 0)?;
            let shaped = sys::mlirAttributeGetType(raw);
            let mut extents = (0..sys::mlirShapedTypeGetRank(shaped) as isize)
                .map(|axis| sys::mlirShapedTypeGetDimSize(shaped, axis));
            let count = extents.try_fold(1, i64::checked_mul)? as u64;
            let positions = sys::mlirAttributeIsASparseElements(raw).then(Vec::new);
            let mut collector = Collector { stride: width.div_ceil(8) as usize, bytes: Vec::new(), positions };
            cgra_tv_elements(raw, take_element, &mut collector);
            let form =
                collector.positions.map_or(Form::Dense, |listed| Form::Sparse(listed.into_iter().zip(0..).collect()));
            let element = self.type_of(melior::ir::Type::from_raw(sys::mlirShapedTypeGetElementType(shaped)));
            Arc::new(Elements::new(element, width, count, form, collector.bytes))
        };
        if unsafe { sys::mlirAttributeIsADenseResourceElements(raw) } {
            let text = unsafe { melior::ir::Attribute::from_raw(raw) }.to_string();
            self.resources.insert(text.split('>').next().unwrap_or_default().into(), elements.clone());
        }
        self.constants.insert(raw.ptr as usize, elements.clone());
        Some(elements)
    }

    unsafe fn number(&mut self, raw: sys::MlirAttribute) -> Option<Attribute> {
        // SAFETY: an attribute that has a width is an integer or a float.
        unsafe {
            let width = Some(cgra_tv_number_width(raw)).filter(|&width| width > 0)?;
            Some(match self.type_of(melior::ir::Type::from_raw(sys::mlirAttributeGetType(raw))) {
                Type::Integer(1) => Attribute::Integer(sys::mlirBoolAttrGetValue(raw).into()),
                Type::Integer(2..=64) | Type::Index => Attribute::Integer(sys::mlirIntegerAttrGetValueInt(raw)),
                other => {
                    let word =
                        |bits: Bits, low| bits.with_field(low, (width - low).min(64), cgra_tv_number_word(raw, low));
                    Attribute::Bits((0..width).step_by(64).fold(Bits::new(width, 0), word), other)
                }
            })
        }
    }

    unsafe fn attribute(&mut self, raw: sys::MlirAttribute) -> Attribute {
        // SAFETY: each accessor follows the test for its kind, and each index is below the count.
        unsafe {
            let integers = |element: &dyn Fn(isize) -> i64| {
                Attribute::Integers((0..sys::mlirDenseArrayGetNumElements(raw)).map(element).collect())
            };
            if let Some(converted) = self.number(raw).or_else(|| super::affine::attribute(raw)) {
                converted
            } else if let Some(elements) = self.elements(raw) {
                Attribute::Elements(elements)
            } else if sys::mlirAttributeIsAString(raw) {
                Attribute::String(owned(sys::mlirStringAttrGetValue(raw)))
            } else if sys::mlirAttributeIsAFlatSymbolRef(raw) {
                Attribute::String(owned(sys::mlirFlatSymbolRefAttrGetValue(raw)))
            } else if sys::mlirAttributeIsAType(raw) {
                Attribute::Type(self.type_of(melior::ir::Type::from_raw(sys::mlirTypeAttrGetValue(raw))))
            } else if sys::mlirAttributeIsADenseBoolArray(raw) {
                integers(&|at| sys::mlirDenseBoolArrayGetElement(raw, at).into())
            } else if sys::mlirAttributeIsADenseI16Array(raw) {
                integers(&|at| sys::mlirDenseI16ArrayGetElement(raw, at).into())
            } else if sys::mlirAttributeIsADenseI32Array(raw) {
                integers(&|at| sys::mlirDenseI32ArrayGetElement(raw, at).into())
            } else if sys::mlirAttributeIsADenseI64Array(raw) {
                integers(&|at| sys::mlirDenseI64ArrayGetElement(raw, at))
            } else if sys::mlirAttributeIsAArray(raw) {
                let items = (0..sys::mlirArrayAttrGetNumElements(raw)).map(|at| sys::mlirArrayAttrGetElement(raw, at));
                Attribute::List(items.map(|item| recurse(|| self.attribute(item))).collect())
            } else if sys::mlirAttributeIsADictionary(raw) {
                let entry = |(name, value)| (name, recurse(|| self.attribute(value)));
                Attribute::Dictionary(entries(raw).into_iter().map(entry).collect())
            } else {
                // Printed by itself, each scope has the same number.
                let Speller { text, identities, .. } = self.spell(raw);
                Attribute::Other(if text.starts_with("#llvm.alias_scope<") {
                    format!("{text} {identities:?}")
                } else {
                    text
                })
            }
        }
    }
}
