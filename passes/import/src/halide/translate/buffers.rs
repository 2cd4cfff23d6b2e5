//! The types and shapes of a pipeline's buffers, which only its assertions tell.

use std::collections::BTreeMap;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::is_nest;
use itertools::Itertools;

use super::{Binding, Translator};
use crate::halide::layout::Layout;
use crate::halide::program::{Memory, MemoryId, Role};
use crate::halide::syntax::{Expression, Form, Statement, Table, Type};

const MAX_AXES: Int = 16;
pub const MAX_TABLE: Int = 1 << 16;
/// A type's bits, and then its kind, as `halide_type_t` packs them.
const BFLOAT16_CODE: Int = 16 << 8 | 4;

#[derive(Clone, Default, PartialEq)]
pub struct Buffers<'a>(BTreeMap<&'a str, Buffer<'a>>);

#[derive(Clone, Default, PartialEq)]
struct Buffer<'a> {
    is_output: bool,
    /// As Halide's runtime encodes it.
    type_code: Option<Int>,
    dimensions: Option<Int>,
    /// By the field's name and the axis: the minima, the extents and the strides.
    fields: BTreeMap<(&'a str, Int), Int>,
    /// By axis, the first and the last coordinate that the pipeline touches.
    required: BTreeMap<Int, (Int, Int)>,
    memory: Option<MemoryId>,
}

fn string<'a>(expression: &Expression<'a>) -> Option<&'a str> {
    (expression.form == Form::String).then(|| &expression.token[1..expression.token.len() - 1])
}

impl Buffer<'_> {
    /// Gives one open field the value that makes the buffer dense and no larger than it must be.
    fn complete_one_field(&mut self) -> Option<()> {
        let field = |name, axis| self.fields.get(&(name, axis)).copied();
        let natural = |name, axis: Int| match (name, self.required.get(&axis)) {
            ("min", Some(&(first, _))) => Some(first),
            ("min", None) => field("extent", axis).map(|_| 0),
            ("extent", required) => Some(required?.1 - field("min", axis)? + 1),
            _ if axis == 0 => Some(1),
            _ => field("stride", axis - 1)?.checked_mul(field("extent", axis - 1)?),
        };
        let keys = ["min", "extent", "stride"].into_iter().cartesian_product(0..self.dimensions?);
        let mut open = keys.filter(|key| !self.fields.contains_key(key));
        let (key, value) = open.find_map(|(name, axis)| Some(((name, axis), natural(name, axis)?)))?;
        self.fields.insert(key, value);
        Some(())
    }
}

impl Buffers<'_> {
    /// Empty for a scalar.
    pub fn layout(&self, name: &str) -> Layout {
        let Some(buffer) = self.0.get(name) else { return Layout::default() };
        let (axes, field) = (0..buffer.dimensions.unwrap_or(0), |name, axis| buffer.fields.get(&(name, axis)).copied());
        let long = axes.clone().filter(|&axis| field("extent", axis) > Some(1));
        Layout {
            name: name.into(),
            first: axes.map(|axis| field("min", axis).unwrap_or(0)).collect(),
            order: long.sorted_by_key(|&axis| field("stride", axis)).collect(),
            ..Layout::default()
        }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn declare_buffers(&mut self) -> Result<()> {
        loop {
            let before = self.buffers.clone();
            self.scoped(|this| this.scan_assertions(&this.module.main.body));
            let is_settled = self.buffers == before;
            // What an input must hold follows from the outputs.
            let mut buffers = self.buffers.0.values_mut().sorted_by_key(|buffer| !buffer.is_output);
            if is_settled && buffers.find_map(Buffer::complete_one_field).is_none() {
                break;
            }
        }
        // The scan has met no memory but those of scalar parameters.
        self.memories.clear();
        if !self.buffers.0.values().any(|buffer| buffer.is_output) {
            let message =
                "no assertion describes an output, as those of Halide do; lower the pipeline without no_asserts";
            return Err(Error::bad_input(&self.text.whole(), message));
        }
        for (name, buffer) in self.buffers.0.clone().into_iter().sorted_by_key(|(_, buffer)| !buffer.is_output) {
            let memory = self.memory_of(name, &buffer)?;
            self.buffers.0.insert(name, Buffer { memory: Some(self.memories.push(memory)), ..buffer });
        }
        Ok(())
    }

    /// Reads the assertions before the first loop.
    fn scan_assertions(&mut self, statements: &'a [Statement<'a>]) {
        for statement in statements {
            match statement {
                Statement::Let(name, value) if !value.token.starts_with("halide_do_par") => {
                    if let Ok(binding) = self.binding(value) {
                        self.bind(name, binding);
                    }
                }
                Statement::Assert { error, .. } => _ = self.read_assertion(error),
                Statement::If { condition, branches } if let Some(holds) = self.constant_value(condition) => {
                    self.scoped(|this| this.scan_assertions(&branches[usize::from(holds == 0)]));
                }
                _ => {}
            }
        }
    }

    pub(super) fn constant_value(&mut self, expression: &'a Expression<'a>) -> Option<Int> {
        let value = self.scalar(expression).ok()?;
        self.graph.as_constant(value)
    }

    fn read_assertion(&mut self, error: &'a Expression<'a>) -> Option<()> {
        let (subject, rest) = error.operands.split_first()?;
        let (subject, numbers) = (string(subject)?, rest.iter().map(|own| self.constant_value(own)).collect_vec());
        if let ("halide_error_constraint_violated", &[_, _, wanted]) = (error.token, &numbers[..]) {
            let [axis, field, name] = subject.rsplitn(3, '.').collect_array()?;
            self.buffers.0.get_mut(name)?.fields.entry((field, axis.parse().ok()?)).or_insert(wanted?);
            return Some(());
        }
        let (direction, name) = subject.split_once(" buffer ")?;
        let buffer =
            self.buffers.0.entry(name).or_insert(Buffer { is_output: direction == "Output", ..Buffer::default() });
        match (error.token, &numbers[..]) {
            ("halide_error_bad_type", &[_, code]) => _ = buffer.type_code.get_or_insert(code?),
            ("halide_error_bad_dimensions", &[_, Some(count @ 0..=MAX_AXES)]) => {
                _ = buffer.dimensions.get_or_insert(count)
            }
            ("halide_error_access_out_of_bounds", &[axis, first, last, ..]) => {
                buffer.required.entry(axis?).or_insert((first?, last?));
            }
            _ => {}
        }
        Some(())
    }

    fn memory_of(&self, name: &'a str, buffer: &Buffer) -> Result<Memory<'a>> {
        let (code, dimensions) = buffer.type_code.zip(buffer.dimensions).ok_or_else(|| {
            self.invalid(name, format!("no assertion gives {name} a type and at most {MAX_AXES} dimensions"))
        })?;
        // A boolean is stored as a byte.
        let element = Type::new(code & 0xff == 0, (code >> 8 & 0xff).max(8) as u32).filter(|_| code & 0xff < 2);
        let element = element
            .or((code & 0xffff == BFLOAT16_CODE).then_some(Type::BFLOAT16))
            .ok_or_else(|| self.unsupported(name, format!("{name} must hold integers or bfloat16")))?;
        let axis = |axis| Some((*buffer.fields.get(&("extent", axis))?, *buffer.fields.get(&("stride", axis))?));
        let mut axes: Vec<_> = (0..dimensions).rev().map(axis).collect::<Option<_>>().ok_or_else(|| {
            let remedy = "fix it with dim().set_bounds() on the buffer, or with bound() on the output";
            self.invalid(name, format!("the size of {name} is not a constant; {remedy}"))
        })?;
        axes.sort_by_key(|&(_, stride)| std::cmp::Reverse(stride));
        let is_apart = |(outer, inner): (&(Int, Int), &(Int, Int))| outer.1 >= inner.0 * inner.1;
        if !is_nest(&axes.iter().map(|axis| axis.0).collect_vec())
            || axes.last().is_some_and(|innermost| innermost.1 != 1)
            || !axes.iter().tuple_windows().all(is_apart)
        {
            let rule = "must have 1 to 2^32 elements, a least stride of 1, and axes that do not overlap";
            return Err(self.unsupported(name, format!("{name} {rule}")));
        }
        let mut memory =
            Memory { name, element, axes, role: if buffer.is_output { Role::Output } else { Role::Input } };
        if let Some(table) = self.module.tables.iter().find(|table| table.name == name) {
            memory.role = Role::Table(self.entries_of(table, &memory)?);
        }
        Ok(memory)
    }

    fn entries_of(&self, table: &Table, memory: &Memory) -> Result<Vec<Int>> {
        let (name, element, size) = (table.name, memory.element, memory.size());
        let problem = match &table.entries {
            None => {
                let remedy = "write them between the braces, as examples/halide/lower.py does";
                format!("Halide does not print the contents of {name}; {remedy}")
            }
            Some(entries) if entries.len() as Int != size || size > MAX_TABLE => {
                format!("{name} has {size} elements, and {} are given; the limit is {MAX_TABLE}", entries.len())
            }
            Some(entries) => match entries.iter().find(|&&entry| element.wrapped(entry) != entry) {
                Some(entry) => format!("{name} is of {element}, which does not hold {entry}"),
                None => return Ok(entries.clone()),
            },
        };
        Err(self.invalid(name, problem))
    }

    /// What the runtime's function `_halide_buffer_<query>` gives.
    pub(super) fn query(&mut self, query: &str, call: &'a Expression<'a>) -> Option<Binding> {
        let axis = call.operands.get(1).and_then(|axis| self.constant_value(axis));
        let buffer = self.buffers.0.get(call.operands.first()?.token.strip_suffix(".buffer")?);
        let (of, number) = match query {
            "is_bounds_query" | "get_device_dirty" => (Type::BOOL, 0),
            // This only tells a later pipeline on a device to copy the buffer.
            "set_host_dirty" => (Type::INT32, 0),
            "get_host" => return buffer?.memory.map(Binding::Memory),
            _ => (Type::INT32, *buffer?.fields.get(&(query.strip_prefix("get_")?, axis?))?),
        };
        (of.wrapped(number) == number).then(|| Binding::Value(self.constant(of, number)))
    }
}
