//! What the caller gives: the same arguments and globals for both programs.

use std::rc::Rc;

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use super::value::defined;
use super::{Buffer, Contents, Layout, Sort, Value, View, positions};
use crate::ir::{Attribute, Op};

/// A dynamic size, stride or offset is below 2 to this.
pub const SIZE_BITS: u32 = 40;

pub struct Argument {
    pub name: String,
    pub sort: Sort,
    /// Its type, as MLIR spells it.
    pub spelling: String,
    pub value: Value,
    /// Where its buffer begins, among those that it may alias.
    pub start: Term,
}

/// One number that the caller chooses, other than the contents of a memref.
pub struct Choice {
    pub name: String,
    pub value: Term,
    pub is_layout: bool,
}

pub struct Interface {
    pub arguments: Vec<Argument>,
    /// Those that can be written.
    pub globals: IndexMap<String, Argument>,
    pub choices: Vec<Choice>,
    pub reading: Rc<super::Reading>,
}

struct Builder<'a> {
    t: &'a Terms,
    given: &'a dyn Fn(usize) -> Option<u64>,
    choices: Vec<Choice>,
    buffers: Vec<Rc<Buffer>>,
}

impl Interface {
    /// `given` may fix a choice, by its position. With `may_alias`, memrefs of one element type lie in one buffer.
    pub fn new(t: &Terms, functions: [&Op; 2], may_alias: bool, given: &dyn Fn(usize) -> Option<u64>) -> Result<Self> {
        let mut builder = Builder { t, given, choices: Vec::new(), buffers: Vec::new() };
        let entry = functions[0].blocks.first().ok_or_else(|| crate::arith::unsupported(functions[0]))?;
        let argument = |(value, origin): &(crate::ir::Value, crate::ir::Origin)| {
            builder.argument(origin.name.as_deref().unwrap_or_default(), &value.value_type, functions[0], may_alias)
        };
        let (arguments, mut globals) = (entry.arguments.iter().map(argument).try_collect()?, IndexMap::new());
        let used =
            functions.into_iter().filter_map(|function| Some(super::reached(function, function.scope.as_ref()?)));
        for (name, global) in used.flatten().filter(|(_, op)| op.name == "memref.global" && !super::is_table(op)) {
            let Some(Attribute::Type(memref)) = global.attribute("type") else {
                return Err(global.malformed("type", "a type"));
            };
            if matches!(global.attribute("initial_value"), Some(Attribute::Other(text)) if text.starts_with("dense_resource"))
            {
                return Err(Error::unmodelled(global.place(), "the contents of a dense_resource are not read"));
            }
            let argument = builder.argument(&format!("@{name}"), memref, global, false)?;
            if globals.entry(name.to_string()).or_insert(argument).spelling != memref.to_string() {
                return Err(Error::unmodelled(global.place(), format!("the type of @{name} changed")));
            }
        }
        Ok(Self { arguments, globals, choices: builder.choices, reading: Rc::default() })
    }

    pub fn memrefs(&self) -> impl Iterator<Item = (&Argument, &Rc<View>)> {
        let all = self.arguments.iter().chain(self.globals.values());
        all.filter_map(|argument| if let Value::View(view) = &argument.value { Some((argument, view)) } else { None })
    }
}

impl Builder<'_> {
    fn choice(&mut self, name: String, width: u32, is_layout: bool) -> Term {
        let t = self.t;
        let free = || if is_layout { t.zext(t.variable(SIZE_BITS), width) } else { t.variable(width) };
        let value = (self.given)(self.choices.len()).map_or_else(free, |value| t.number(width, value));
        self.choices.push(Choice { name, value, is_layout });
        value
    }

    fn extents(&mut self, name: &str, extents: &[Option<i64>]) -> Vec<Term> {
        let extent = |(axis, extent): (usize, &Option<i64>)| match extent {
            Some(known) => self.t.number(64, *known as u64),
            None => self.choice(name.replace('#', &axis.to_string()), 64, true),
        };
        extents.iter().enumerate().map(extent).collect()
    }

    fn argument(&mut self, name: &str, given: &crate::ir::Type, owner: &Op, may_alias: bool) -> Result<Argument> {
        let (t, sort) = (self.t, Sort::of(given, owner.place())?);
        let mut start = t.number(64, 0);
        let value = if let Some(layout) = &sort.layout {
            let mut view = self.view(name, &sort, layout);
            if may_alias {
                let first = self.buffers.iter().find(|buffer| buffer.element.width() == sort.element.width());
                // Floats and integers may share it, so not every NaN in it is as good as another.
                let element = super::Scalar::Integer(sort.element.width());
                let unbounded = || Rc::new(Buffer { element, length: None, is_dense: false, ..(*view.buffer).clone() });
                view.buffer = first.cloned().unwrap_or_else(unbounded);
                start = self.choice(format!("address of {name}"), 64, true);
                (view.offset, view.is_whole) = (t.add(start, view.offset), false);
            }
            self.buffers.push(view.buffer.clone());
            Value::View(view.into())
        } else {
            let lane = |position: Vec<usize>| {
                let name = if position.is_empty() { name.into() } else { format!("{name}{position:?}") };
                defined(t, self.choice(name, sort.element.width(), false))
            };
            Value::Data(positions(&sort.shape).map(lane).collect())
        };
        Ok(Argument { name: name.into(), spelling: given.to_string(), sort, value, start })
    }

    fn view(&mut self, name: &str, sort: &Sort, Layout { sizes: extents, strided }: &Layout) -> View {
        let sizes = self.extents(&format!("dim({name}, #)"), extents);
        let (number, name, element) = (self.buffers.len(), name.to_string(), sort.element);
        let buffer = Buffer {
            number,
            name: name.clone(),
            element,
            sizes,
            contents: Contents::Shared,
            length: None,
            is_dense: true,
        };
        let dense = View::dense(self.t, buffer.clone());
        let Some((strides, offset)) = strided else { return dense };
        // Static strides may show that two elements are one.
        let known =
            strides.iter().zip(extents).filter_map(|(stride, size)| Some((stride.as_ref()?.unsigned_abs(), *size)));
        let is_whole = known.sorted().try_fold(Some(1), |reach: Option<u64>, (stride, size)| {
            (reach.is_none_or(|reach| stride >= reach) && stride > 0)
                .then(|| size.map(|size| stride.saturating_mul(size as u64)).or(stride.checked_add(1)))
        });
        View {
            strides: self.extents(&format!("stride({name}, #)"), strides),
            offset: self.extents(&format!("offset({name})"), &[*offset])[0],
            buffer: Buffer { is_dense: false, ..buffer }.into(),
            is_whole: is_whole.is_some(),
            ..dense
        }
    }
}
