//! The caller's buffers, as globals that hold the input.

use cgra_tv_ir::program::{Argument, Buffer, Kind, Scalar, View};
use itertools::Itertools;

use super::writer::quoted;
use super::{ENTRY, Main};

/// A larger input is not written out.
const MAX_BYTES: u64 = 1 << 30;

/// A memref in `main`.
pub struct Array {
    pub value: String,
    pub spelling: String,
}

impl Main<'_> {
    /// One past the last address of a buffer.
    fn length(&self, buffer: &Buffer) -> Option<u64> {
        let views = self.input.interface.memrefs().filter(|(_, view)| view.buffer.number == buffer.number);
        let end = |view: &View| {
            let reach =
                |(&size, &stride)| self.input.number(size).saturating_sub(1).checked_mul(self.input.number(stride));
            view.sizes
                .iter()
                .zip(&view.strides)
                .try_fold(self.input.number(view.offset) + 1, |end, axis| end.checked_add(reach(axis)?))
        };
        views.map(|(_, view)| end(view)).try_fold(1, |most: u64, end| Some(most.max(end?)))
    }

    /// A buffer from the address `start` on, as a `memref<?x…>`.
    fn flat(&mut self, buffer: &Buffer, element: Scalar, start: u64) -> Option<String> {
        let (length, bytes) = (self.length(buffer)?, u64::from(element.width().div_ceil(8).next_power_of_two()));
        let size = self.body.index(length - start.min(length));
        if let Some((name, global)) = self.input.interface.globals.iter().find(|(_, global)| global.name == buffer.name)
        {
            let whole = self.body.value(format!("memref.get_global {} : {}", quoted(name), global.spelling));
            return Some(self.body.value(format!("memref.reinterpret_cast {whole} to offset: [0], sizes: [{size}], strides: [1] : {} to memref<?x{element}>", global.spelling)));
        }
        let (name, sort) = (
            format!("@{ENTRY}_{}", buffer.number.index()),
            format!("memref<{}xi8>", length.checked_mul(bytes).filter(|&all| all <= MAX_BYTES)?),
        );
        let global = format!("memref.global \"private\" {name} : {sort} = dense<0> {{alignment = 64}}\n");
        if !self.globals.contains(&global) {
            self.globals += &global;
        }
        let (raw, shift) =
            (self.body.value(format!("memref.get_global {name} : {sort}")), self.body.index(start * bytes));
        Some(self.body.value(format!("memref.view {raw}[{shift}][{size}] : {sort} to memref<?x{element}>")))
    }

    /// The memory that `argument` gives, with nothing but its rank in its type.
    pub(super) fn array(&mut self, argument: &Argument, view: &View) -> Option<Array> {
        let (input, element) = (self.input, argument.sort.element);
        let start = input.number(argument.start);
        let (flat, offset) =
            (self.flat(&view.buffer, element, start)?, self.body.index(input.number(view.offset) - start));
        let [sizes, strides] = [&view.sizes, &view.strides]
            .map(|words| words.iter().map(|&word| self.body.index(input.number(word))).join(", "));
        let rank = view.sizes.len();
        let spelling =
            format!("memref<{}{element}, strided<[{}], offset: ?>>", "?x".repeat(rank), vec!["?"; rank].join(", "));
        let value = self.body.value(format!(
            "memref.reinterpret_cast {flat} to offset: [{offset}], sizes: [{sizes}], strides: [{strides}] : memref<?x{element}> to {spelling}"
        ));
        Some(Array { value, spelling })
    }

    /// The pointer to a word of `buffer`, if that is a global of the `llvm` dialect.
    fn in_llvm_global(&mut self, buffer: &Buffer, address: u64) -> Option<String> {
        let is_own = |(_, global): &(_, &Argument)| global.name == buffer.name && global.sort.kind == Kind::Pointer;
        let (name, _) = self.input.interface.globals.iter().find(is_own)?;
        let start = self.body.value(format!("llvm.mlir.addressof {} : !llvm.ptr", quoted(name)));
        Some(self.advanced(&start, address, buffer.element))
    }

    pub(super) fn advanced(&mut self, pointer: &str, elements: u64, element: Scalar) -> String {
        let distance = self.body.constant(&(elements as i64).to_string(), Scalar::Integer(64));
        let element = if element == Scalar::Index { Scalar::Integer(64) } else { element };
        self.body.value(format!("llvm.getelementptr {pointer}[{distance}] : (!llvm.ptr, i64) -> !llvm.ptr, {element}"))
    }

    pub(super) fn fill_memory(&mut self) -> Option<()> {
        for (buffer, address, shown) in &self.input.cells {
            if *address >= self.length(buffer)? {
                continue;
            }
            let (element, value) = (buffer.element, self.body.constant(shown, buffer.element));
            if let Some(pointer) = self.in_llvm_global(buffer, *address) {
                self.body.line(format!("llvm.store {value}, {pointer} : {element}, !llvm.ptr"));
            } else {
                let (flat, at) = (self.flat(buffer, element, 0)?, self.body.index(*address));
                self.body.line(format!("memref.store {value}, {flat}[{at}] : memref<?x{element}>"));
            }
        }
        Some(())
    }

    pub(super) fn load(&mut self, buffer: &Buffer, address: u64) -> Option<String> {
        let element = buffer.element;
        if let Some(pointer) = self.in_llvm_global(buffer, address) {
            return Some(self.body.value(format!("llvm.load {pointer} : !llvm.ptr -> {element}")));
        }
        let (flat, at) = (self.flat(buffer, element, 0)?, self.body.index(address));
        Some(self.body.value(format!("memref.load {flat}[{at}] : memref<?x{element}>")))
    }
}
