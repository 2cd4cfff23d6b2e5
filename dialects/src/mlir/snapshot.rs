//! Copies MLIR operations into plain values, which no later pass can change.

use std::sync::Arc;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::recurse;
use cgra_tv_ir::text::Text;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use melior::ir::{BlockLike, BlockRef, Location, Operation, OperationRef, RegionLike, ValueLike};
use mlir_sys as sys;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Converter;
use super::owned;
use crate::ir::{Block, Op, Origin, Value};

unsafe extern "C" {
    fn cgra_tv_define_structured(original: sys::MlirOperation, holder: sys::MlirBlock) -> sys::MlirOperation;
}

/// `text` is the file that was parsed. MLIR forgets the names of values, and it has them.
pub fn take(operation: OperationRef, text: &Text) -> Op {
    let (numbers, blocks, converter, definitions) = Default::default();
    let mut snapshot = Snapshot { text, numbers, blocks, converter, definitions, printed: 0 };
    Op { scope: snapshot.surroundings(operation), ..snapshot.operation(operation) }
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
    /// The position of each block in its region.
    blocks: FxHashMap<usize, usize>,
    converter: Converter,
    /// They are kept, so that no two values have one address.
    definitions: Vec<melior::ir::Block<'static>>,
    /// The number that MLIR's printer would give the next result.
    printed: usize,
}

impl Snapshot<'_> {
    fn value(&mut self, value: melior::ir::Value) -> Value {
        let fresh = self.numbers.len();
        Value {
            number: *self.numbers.entry(value.to_raw().ptr as usize).or_insert(fresh),
            value_type: self.converter.type_of(value.r#type()),
        }
    }

    /// The text of the line of `place`, before and from its column.
    fn around(&self, place: &Place) -> Option<(&str, &str)> {
        self.text.line_of(place)?.split_at_checked((place.column as usize).checked_sub(1)?)
    }

    /// Its name, its place and its attributes.
    fn outline(&mut self, operation: OperationRef) -> Op {
        let mut origin = origin(operation.location());
        if !origin.place.is_known() {
            origin.place = self.text.whole();
        }
        let (attributes, spellings) = self.converter.attributes(operation);
        Op {
            // SAFETY: identifiers live as long as their context.
            name: unsafe { owned(operation.name().as_string_ref().to_raw()) },
            attributes,
            spellings,
            regions: operation.region_count(),
            origin,
            ..Op::default()
        }
    }

    /// The ops around it, without their contents, which other threads may be changing.
    fn surroundings(&mut self, operation: OperationRef) -> Option<Arc<Op>> {
        // SAFETY: an operation's parent outlives it.
        let parent =
            unsafe { OperationRef::from_option_raw(sys::mlirOperationGetParentOperation(operation.to_raw())) }?;
        Some(Arc::new(Op { scope: recurse(|| self.surroundings(parent)), ..self.outline(parent) }))
    }

    fn operation(&mut self, operation: OperationRef) -> Op {
        let mut op = self.outline(operation);
        let assigned = self.around(op.place()).and_then(|(before, _)| before.trim_end().strip_suffix('='));
        let mut written =
            assigned.map_or(Vec::new(), |before| result_names(before, operation.result_count())).into_iter();
        op.result_name = written.next().unwrap_or_else(|| format!("%{}", self.printed));
        op.further_names = written.collect();
        self.printed += usize::from(operation.result_count() > 0);
        op.operands = operation.operands().map(|value| self.value(value)).collect();
        op.results = operation.results().map(|value| self.value(value.into())).collect();
        op.successors = operation.successors().map(|target| self.position_of(target)).collect();
        for (number, region) in operation.regions().enumerate() {
            let blocks: Vec<_> = std::iter::successors(region.first_block(), |block| block.next_in_region()).collect();
            self.blocks.extend(blocks.iter().map(|block| block.to_raw().ptr as usize).zip(0..));
            op.blocks.extend(blocks.into_iter().map(|block| recurse(|| self.block(number, block))));
        }
        match op.name.as_str() {
            "builtin.module" => op.scope = self.surroundings(operation),
            "func.func" | "llvm.func" => op.printed = self.printed(&operation),
            // To print a global where it stands, MLIR would go through its whole module.
            "memref.global" | "llvm.mlir.global" | "llvm.comdat" => {
                op.printed = self.printed(&Operation::clone(&operation))
            }
            name if name.starts_with("linalg.") && op.regions > 0 => op.definition = self.definition(operation),
            _ => {}
        }
        op
    }

    fn definition(&mut self, operation: OperationRef) -> Option<Arc<Op>> {
        let holder = melior::ir::Block::new(&[]);
        // SAFETY: the holder owns what is made, and is dropped with the snapshot, before the context.
        let made =
            unsafe { OperationRef::from_option_raw(cgra_tv_define_structured(operation.to_raw(), holder.to_raw())) }?;
        self.definitions.push(holder);
        let body = made.regions().next()?.first_block().map(|body| self.block(0, body));
        Some(Arc::new(Op { blocks: body.into_iter().collect(), ..self.outline(made) }))
    }

    fn printed(&self, operation: &Operation) -> Option<Arc<str>> {
        let flags =
            OperationPrintingFlags::new().use_local_scope().elide_large_elements_attributes(isize::MAX as usize);
        Some(self.converter.with_resources(&operation.to_string_with_flags(flags).ok()?).into())
    }

    fn position_of(&self, block: BlockRef) -> usize {
        self.blocks.get(&(block.to_raw().ptr as usize)).copied().unwrap_or_default()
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
}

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

/// The name that `text` begins with, sigil and all.
fn value_name(text: &str) -> String {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "%_$.-".contains(letter);
    text.chars().take_while(|&letter| is_part(letter)).collect()
}
