//! What is known of a function once it has run.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Regrouping;

use super::{Contents, Scalar, Sort, Value, View, positions};
use crate::arith::{Signal, result_name};
use crate::ir::Op;

/// A word that the function returns, or one that describes a memref which it returns.
pub struct Returned {
    pub name: String,
    pub element: Scalar,
    pub signal: Signal,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    /// Which buffer a memref is a view of: one of the caller's by its number, or a new one by its position.
    Buffer,
    Size,
    /// An offset or a stride.
    Layout,
}

pub struct Finish {
    pub words: Vec<Returned>,
    /// The memrefs that it returns, by name.
    pub views: Vec<(String, Rc<View>)>,
    /// Those of them that are its own buffers.
    pub buffers: Vec<Rc<View>>,
    /// Where the program may also do something else than the terms of its usual run say.
    pub latitude: Term,
    /// Whether another way of choosing would give other terms.
    pub has_choices: bool,
    /// The kinds of float operation that have run with the `reassoc` flag, and without.
    pub(super) flagged: Regrouping,
    pub(super) unflagged: Regrouping,
    /// A `memref.distinct_objects` whose operands may overlap.
    pub doubtful_promise: Option<Place>,
    /// The op that is furthest down.
    pub place: Place,
}

impl Finish {
    /// Before anything has run.
    pub(super) fn new(t: &Terms, end: &Op) -> Self {
        Self {
            words: Vec::new(),
            views: Vec::new(),
            buffers: Vec::new(),
            latitude: t.truth(false),
            has_choices: false,
            flagged: Regrouping::default(),
            unflagged: Regrouping::default(),
            doubtful_promise: None,
            place: end.place().clone(),
        }
    }

    /// The kinds of float operation that the function has, and of which every one has the `reassoc` flag.
    pub fn regrouping(&self) -> Regrouping {
        Regrouping {
            sums: self.flagged.sums && !self.unflagged.sums,
            products: self.flagged.products && !self.unflagged.products,
        }
    }

    pub(super) fn add_results(&mut self, t: &Terms, end: &Op, results: &[Value]) -> Result<()> {
        for (position, (result, operand)) in results.iter().zip(&end.operands).enumerate() {
            let (name, sort) = (result_name(position, results.len()), Sort::of(&operand.value_type, end.place())?);
            for (lane, &signal) in positions(&sort.shape).zip(result.lanes()) {
                let name = if lane.is_empty() { name.clone() } else { format!("{name}{lane:?}") };
                self.words.push(Returned { name, element: sort.element, signal, role: Role::Value });
            }
            if let Value::View(view) = result {
                self.add_view(t, name, view)?;
            }
        }
        Ok(())
    }

    fn add_view(&mut self, t: &Terms, name: String, view: &Rc<View>) -> Result<()> {
        let identity = match view.buffer.contents {
            Contents::Shared => view.buffer.number as u64,
            Contents::Local if view.is_whole => {
                self.buffers.push(view.clone());
                !(self.buffers.iter().take_while(|other| other.buffer.number != view.buffer.number).count() as u64)
            }
            _ => {
                let message = "returning a constant or a part of a local buffer is not supported";
                return Err(Error::unmodelled(&self.place, message));
            }
        };
        let mut describe = |name: String, role, value| {
            self.words.push(Returned {
                name,
                element: Scalar::Index,
                signal: Signal { value, poison: view.poison },
                role,
            });
        };
        describe(format!("buffer({name})"), Role::Buffer, t.number(64, identity));
        describe(format!("offset({name})"), Role::Layout, view.offset);
        for (axis, (&size, &stride)) in view.sizes.iter().zip(&view.strides).enumerate() {
            describe(format!("dim({name}, {axis})"), Role::Size, size);
            describe(format!("stride({name}, {axis})"), Role::Layout, stride);
        }
        self.views.push((name, view.clone()));
        Ok(())
    }
}
