//! Copies MLIR operations into plain values, which no later pass can change.

use cgra_tv_core::error::Place;
use cgra_tv_core::term::{Bits, recurse};
use cgra_tv_core::text::Text;
use melior::ir::attribute::AttributeLike;
use melior::ir::operation::OperationLike;
use melior::ir::{BlockLike, BlockRef, Location, OperationRef, RegionLike, TypeLike, ValueLike};
use mlir_sys as sys;
use rustc_hash::{FxHashMap, FxHashSet};

use super::owned;
use crate::ir::{Attribute, Block, Op, Origin, Type, Value};

unsafe extern "C" {
    fn cgra_tv_attributes(operation: sys::MlirOperation) -> sys::MlirAttribute;
    fn cgra_tv_number_width(attribute: sys::MlirAttribute) -> u32;
    fn cgra_tv_number_word(attribute: sys::MlirAttribute, low: u32) -> u64;
}

/// Dense elements become a list, up to this many.
const MAX_ELEMENTS: i64 = 1 << 16;

/// `text` is the file that was parsed. MLIR forgets the names of values, and it has them.
pub fn take(operation: OperationRef, text: &Text) -> Op {
    Snapshot { text, numbers: FxHashMap::default(), types: FxHashMap::default(), printed: 0 }.operation(operation)
}

pub fn origin(location: Location) -> Origin {
    // SAFETY: identifiers live as long as their context.
    let spelling = |name: melior::ir::Identifier| unsafe { owned(name.as_string_ref().to_raw()) };
    if location.is_file_line_col_range() {
        let file = spelling(location.file_line_col_range_filename()).into();
        let (line, column) = (location.file_line_col_range_start_line(), location.file_line_col_range_start_column());
        Origin { name: None, place: Place { file, line: line as u32, column: column as u32 } }
    } else if location.is_name() {
        Origin { name: Some(spelling(location.name_value())), ..origin(location.name_child_location()) }
    } else if location.is_call_site() {
        origin(location.call_site_callee())
    } else if location.is_fused() && location.fused_num_locations() > 0 {
        origin(location.fused_location(0))
    } else {
        Origin::default()
    }
}

struct Snapshot<'a> {
    text: &'a Text,
    numbers: FxHashMap<usize, usize>,
    types: FxHashMap<usize, Type>,
    /// The number that MLIR's printer would give the next result.
    printed: usize,
}

impl Snapshot<'_> {
    fn type_of(&mut self, given: melior::ir::Type) -> Type {
        self.types.entry(given.to_raw().ptr as usize).or_insert_with(|| Type::parse(&given.to_string())).clone()
    }

    fn value(&mut self, value: melior::ir::Value) -> Value {
        let fresh = self.numbers.len();
        Value {
            number: *self.numbers.entry(value.to_raw().ptr as usize).or_insert(fresh),
            value_type: self.type_of(value.r#type()),
        }
    }

    /// The text of the line of `place`, before and from its column.
    fn around(&self, place: &Place) -> Option<(&str, &str)> {
        self.text.line_of(place)?.split_at_checked((place.column as usize).checked_sub(1)?)
    }

    fn operation(&mut self, operation: OperationRef) -> Op {
        let mut origin = origin(operation.location());
        if !origin.place.is_known() {
            origin.place = self.text.whole();
        }
        let assigned = self.around(&origin.place).and_then(|(before, _)| before.trim_end().strip_suffix('='));
        let mut written =
            assigned.map_or(Vec::new(), |before| result_names(before, operation.result_count())).into_iter();
        let result_name = written.next().unwrap_or_else(|| format!("%{}", self.printed));
        self.printed += usize::from(operation.result_count() > 0);
        // SAFETY: identifiers live as long as their context.
        let spelling = |name: melior::ir::Identifier| unsafe { owned(name.as_string_ref().to_raw()) };
        let blocks = |(number, region): (usize, melior::ir::RegionRef<'_, '_>)| {
            let blocks = std::iter::successors(region.first_block(), |block| block.next_in_region());
            blocks.map(|block| (number, block.to_raw())).collect::<Vec<_>>()
        };
        let blocks: Vec<_> = operation.regions().enumerate().flat_map(blocks).collect();
        // SAFETY: the operation is live, and each index is below the count.
        let (attributes, successors) = unsafe {
            let all = cgra_tv_attributes(operation.to_raw());
            let named =
                (0..sys::mlirDictionaryAttrGetNumElements(all)).map(|at| sys::mlirDictionaryAttrGetElement(all, at));
            let attribute = |named: sys::MlirNamedAttribute| {
                (
                    owned(sys::mlirIdentifierStr(named.name)),
                    self.attribute(melior::ir::Attribute::from_raw(named.attribute)),
                )
            };
            let position = |at| {
                let target = sys::mlirOperationGetSuccessor(operation.to_raw(), at);
                let first = sys::mlirRegionGetFirstBlock(sys::mlirBlockGetParentRegion(target));
                let blocks = std::iter::successors(Some(first), |&block| {
                    Some(sys::mlirBlockGetNextInRegion(block)).filter(|next| !next.ptr.is_null())
                });
                blocks.take_while(|block| block.ptr != target.ptr).count()
            };
            let successors = (0..sys::mlirOperationGetNumSuccessors(operation.to_raw())).map(position).collect();
            (named.map(attribute).collect::<Vec<_>>(), successors)
        };
        let is_symbol = ["func.func", "llvm.func", "memref.global"].contains(&&*spelling(operation.name()));
        let flags = || melior::ir::operation::OperationPrintingFlags::new().use_local_scope();
        let printed = is_symbol.then(|| operation.to_string_with_flags(flags()).ok()).flatten().map(Into::into);
        Op {
            name: spelling(operation.name()),
            operands: operation.operands().map(|value| self.value(value)).collect(),
            results: operation.results().map(|value| self.value(value.into())).collect(),
            attributes,
            successors,
            printed,
            scope: None,
            // SAFETY: the blocks belong to `operation`.
            blocks: blocks
                .into_iter()
                .map(|(region, block)| recurse(|| self.block(region, unsafe { BlockRef::from_raw(block) })))
                .collect(),
            origin,
            result_name,
            further_names: written.collect(),
        }
    }

    fn block(&mut self, region: usize, block: BlockRef) -> Block {
        let outer = std::mem::take(&mut self.printed);
        let (mut arguments, mut taken) = (Vec::new(), FxHashSet::default());
        for argument in (0..block.argument_count()).filter_map(|position| block.argument(position).ok()) {
            // SAFETY: the value is live.
            let Origin { name, place } =
                origin(unsafe { Location::from_raw(sys::mlirValueGetLocation(argument.to_raw())) });
            let written =
                self.around(&place).filter(|(_, rest)| rest.starts_with('%')).map(|(_, rest)| value_name(rest));
            let is_new = |name: &String| !name.is_empty() && taken.insert(name.clone());
            let name = written.map(|name| name[1..].into()).into_iter().chain(name).find(is_new);
            let name = name.unwrap_or_else(|| format!("arg{}", arguments.len()));
            arguments.push((self.value(argument.into()), Origin { name: Some(name), place }));
        }
        let operations = std::iter::successors(block.first_operation(), |operation| operation.next_in_block());
        let ops = operations.map(|operation| self.operation(operation)).collect();
        self.printed = outer;
        Block { arguments, ops, region }
    }

    fn attribute(&mut self, attribute: melior::ir::Attribute) -> Attribute {
        let raw = attribute.to_raw();
        // SAFETY: each accessor follows the test for its kind, and each index is below the count.
        unsafe {
            let elements =
                |element: &dyn Fn(isize) -> i64| (0..sys::mlirDenseArrayGetNumElements(raw)).map(element).collect();
            if sys::mlirAttributeIsAInteger(raw) {
                match self.type_of(attribute.r#type()) {
                    Type::Integer(1) => return Attribute::Integer(sys::mlirBoolAttrGetValue(raw).into()),
                    Type::Integer(2..=64) | Type::Index => {
                        return Attribute::Integer(sys::mlirIntegerAttrGetValueInt(raw));
                    }
                    _ => {}
                }
            }
            if let width @ 1.. = cgra_tv_number_width(raw) {
                let word = |bits: Bits, low| bits.with_field(low, (width - low).min(64), cgra_tv_number_word(raw, low));
                return Attribute::Bits(
                    (0..width).step_by(64).fold(Bits::new(width, 0), word),
                    self.type_of(attribute.r#type()),
                );
            } else if sys::mlirAttributeIsADenseBoolArray(raw) {
                return Attribute::Integers(elements(&|at| sys::mlirDenseBoolArrayGetElement(raw, at).into()));
            } else if sys::mlirAttributeIsAString(raw) {
                return Attribute::String(owned(sys::mlirStringAttrGetValue(raw)));
            } else if sys::mlirAttributeIsAFlatSymbolRef(raw) {
                return Attribute::String(owned(sys::mlirFlatSymbolRefAttrGetValue(raw)));
            } else if let Some(affine) = super::affine::attribute(raw) {
                return affine;
            } else if sys::mlirAttributeIsADenseElements(raw)
                && (1..=MAX_ELEMENTS).contains(&sys::mlirElementsAttrGetNumElements(raw))
            {
                let shaped = sys::mlirAttributeGetType(raw);
                let axes = (0..sys::mlirShapedTypeGetRank(shaped) as isize)
                    .map(|axis| 0..sys::mlirShapedTypeGetDimSize(shaped, axis) as u64);
                let element =
                    |mut index: Vec<u64>| sys::mlirElementsAttrGetValue(raw, index.len() as isize, index.as_mut_ptr());
                let items = itertools::Itertools::multi_cartesian_product(axes).map(element);
                return Attribute::List(
                    items.map(|item| self.attribute(melior::ir::Attribute::from_raw(item))).collect(),
                );
            } else if sys::mlirAttributeIsAType(raw) {
                return Attribute::Type(self.type_of(melior::ir::Type::from_raw(sys::mlirTypeAttrGetValue(raw))));
            } else if sys::mlirAttributeIsADenseI16Array(raw) {
                return Attribute::Integers(elements(&|at| sys::mlirDenseI16ArrayGetElement(raw, at).into()));
            } else if sys::mlirAttributeIsADenseI64Array(raw) {
                return Attribute::Integers(elements(&|at| sys::mlirDenseI64ArrayGetElement(raw, at)));
            } else if sys::mlirAttributeIsAArray(raw) {
                let items = (0..sys::mlirArrayAttrGetNumElements(raw))
                    .map(|at| melior::ir::Attribute::from_raw(sys::mlirArrayAttrGetElement(raw, at)));
                return Attribute::List(items.map(|item| recurse(|| self.attribute(item))).collect());
            } else if sys::mlirAttributeIsADenseI32Array(raw) {
                return Attribute::Integers(elements(&|at| sys::mlirDenseI32ArrayGetElement(raw, at).into()));
            }
        }
        Attribute::Other(attribute.to_string())
    }
}

/// The name that `text` begins with, sigil and all.
/// Of the list that ends `text`: one name for each of `count` results, or else only the first.
fn result_names(text: &str, count: usize) -> Vec<String> {
    let (mut names, mut rest) = (Vec::new(), Some(text));
    while let Some((before, name)) = rest.and_then(|rest| Some(rest.split_at(rest.rfind('%')?))) {
        names.push(value_name(name));
        rest = before.trim_end().strip_suffix(',').filter(|_| names.len() < count);
    }
    names.reverse();
    names.truncate(if names.len() == count { count } else { 1 });
    names
}

fn value_name(text: &str) -> String {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "%_$.-".contains(letter);
    text.chars().take_while(|&letter| is_part(letter)).collect()
}
