//! `llvm.mlir.global`: a constant one with known contents is a table, and any other is the caller's.

use std::rc::Rc;
use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Guard, Object, Pointer, Scalar, Value};

use super::flow::Site;
use super::layout::{self, Leaf};
use super::{bytes_of, into_buffer, object_in, refused, unusable};
use crate::elements::Form;
use crate::ir::{Attribute, Elements, Op, Type};
use crate::semantics::Executor;
use crate::semantics::globals::Table;
use crate::symbols;

/// A larger constant is read only in the elements that it has.
const MAX_REPACKED: u64 = 1 << 24;

/// A byte that is no UTF-8 was read as a replacement character and two digits. A text that has such a character itself
/// comes out too short, which its type shows.
pub fn string_bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split('\u{fffd}');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        bytes.extend(part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()));
        bytes.extend(part.as_bytes().iter().skip(2));
    }
    bytes
}

/// Whether its contents are known and stay as they are. Another definition may take the place of a weak one.
pub(crate) fn is_known_constant(global: &Op) -> bool {
    let is_final = ["private", "internal", "external", "linkonce_odr", "weak_odr", "available_externally"]
        .contains(&symbols::linkage(global));
    let has_contents = global.attribute("value").is_some() || !global.blocks.is_empty();
    global.attribute("constant").is_some() && is_final && has_contents
}

fn type_of(global: &Op) -> Option<&Type> {
    if let Some(Attribute::Type(held)) = global.attribute("global_type") { Some(held) } else { None }
}

/// Of a global whose `value` is a number, a string or a constant of many.
pub(crate) fn initial_elements(global: &Op) -> Option<Arc<Elements>> {
    let held = type_of(global)?;
    let (scalar, size) = (layout::scalar_in(held)?, layout::size_of(held)?);
    let (width, count) = (scalar.width(), size.bytes / bytes_of(scalar));
    let stride = width.div_ceil(8) as usize;
    let bytes = match global.attribute("value")? {
        Attribute::Elements(elements) => {
            return (elements.width() == width && elements.count() == count).then(|| elements.clone());
        }
        Attribute::String(text) if width == 8 => string_bytes(text),
        &Attribute::Integer(number) => i128::from(number).to_le_bytes().into_iter().take(stride).collect(),
        Attribute::Bits(bits, _) if bits.width() == width => {
            (0..width).step_by(8).map(|low| bits.field(low, 8.min(width - low)) as u8).collect()
        }
        _ => return None,
    };
    (count > 0 && bytes.len() as u64 == count * stride as u64)
        .then(|| Elements::new(Type::Integer(width), width, count, Form::Dense, bytes).into())
}

impl Executor<'_> {
    pub(super) fn address_of_global(&mut self, op: &Op, name: &str) -> Result<Pointer> {
        let (t, plan, site) = (self.t, self.pointer_plan(), Site::Global(name.into()));
        if let Some(known) = self.pointers.globals.get(name) {
            return Ok(Pointer::to(t, known.clone()));
        }
        let Some(global) =
            self.scope.and_then(|module| module.symbol(name)).filter(|global| global.name == "llvm.mlir.global")
        else {
            return Ok(unusable(t, "the address of a function or of an alias"));
        };
        let unread = || Error::unmodelled(global.place(), format!("the contents of @{name} cannot be read"));
        let pointer = match self.interface.globals.get(name).map(|shared| &shared.value) {
            _ if is_known_constant(global) => {
                let usage = plan.0.sites.get(&site).ok_or_else(unread)?;
                let elements = self.constant_elements(global, usage.grain.element())?.ok_or_else(unread)?;
                let alignment = alignment_of_global(global).ok_or_else(unread)?;
                Pointer::to(
                    t,
                    Object {
                        alignment,
                        reach: usage.reach,
                        ..self.table_object(name, usage.grain.element(), elements)
                    }
                    .into(),
                )
            }
            Some(Value::Pointer(pointer)) => (**pointer).clone(),
            Some(Value::View(view)) => {
                let bytes = view
                    .buffer
                    .length
                    .and_then(|length| t.as_number(length))
                    .map(|length| length * bytes_of(view.buffer.element));
                if bytes.is_some() && bytes != type_of(global).and_then(layout::size_of).map(|size| size.bytes) {
                    return refused(global, format!("a change in the size of @{name}"));
                }
                into_buffer(t, &view.buffer)
            }
            _ => return Err(unread()),
        };
        let Some(object) = pointer.object() else { return refused(op, "this global") };
        self.pointers.read_only.extend(global.attribute("constant").map(|_| object.number));
        self.pointers.sites.insert(object.number, site);
        self.pointers.globals.insert(name.into(), object.clone());
        Ok(pointer)
    }

    fn table_object(&mut self, name: &str, element: Scalar, elements: Arc<Elements>) -> Object {
        self.buffers += 1;
        let (number, length, contents) = (self.buffers - 1, self.t.number(64, elements.count()), Contents::Table);
        let (name, sizes) = (format!("@{name}"), vec![length]);
        self.tables.insert(number, Table::new(elements));
        object_in(
            self.t,
            &Rc::new(Buffer { number, name, element, sizes, contents, length: Some(length), is_dense: true }),
            length,
        )
    }

    /// Its contents, as elements of this type.
    fn constant_elements(&mut self, global: &Op, element: Scalar) -> Result<Option<Arc<Elements>>> {
        let (t, width) = (self.t, element.width());
        let size = type_of(global).and_then(layout::size_of).map(|size| size.bytes).filter(|&bytes| bytes > 0);
        let (Some(held), Some(size)) = (type_of(global), size) else { return Ok(None) };
        let stated = initial_elements(global);
        if stated.as_ref().is_some_and(|own| own.width() == width) {
            return Ok(stated);
        } else if size > MAX_REPACKED || u64::from(width) != 8 * bytes_of(element) {
            return Ok(None);
        }
        // Padding is zero in the file that holds the constant.
        let mut bytes = vec![0; size as usize];
        let mut put = |start: u64, bits: cgra_tv_ir::term::Bits| {
            for (byte, low) in bytes[start as usize..].iter_mut().zip((0..bits.width()).step_by(8)) {
                *byte = bits.field(low, 8.min(bits.width() - low)) as u8;
            }
        };
        if let Some(own) = stated {
            (0..own.count()).for_each(|position| put(position * (size / own.count()), own.get(position)));
        } else {
            let Some(leaves) = layout::leaves(held).filter(|_| !global.blocks.is_empty()) else { return Ok(None) };
            let outer = std::mem::take(&mut self.values);
            let values = self.under(Guard::always(t), |executor| executor.region(global, 0, Vec::new()));
            self.values = outer;
            let parts = values?.iter().flatten().flat_map(layout::taken_apart).collect::<Vec<_>>();
            for (position, (start, leaf)) in leaves.into_iter().enumerate() {
                let word = parts.get(position).and_then(|part| part.lanes().first()).filter(|_| leaf != Leaf::Pointer);
                let word = word.filter(|word| word.poison == t.truth(false));
                let Some(bits) = word.and_then(|word| t.as_constant(word.value)) else { return Ok(None) };
                put(start, bits);
            }
        }
        Ok(Some(Elements::new(Type::Integer(width), width, size / bytes_of(element), Form::Dense, bytes).into()))
    }
}

pub(in crate::semantics) fn alignment_of_global(global: &Op) -> Option<u64> {
    let stated = global.attribute("alignment").and_then(Attribute::bits).filter(|&stated| stated > 0);
    stated.or_else(|| Some(layout::size_of(type_of(global)?)?.alignment))
}
