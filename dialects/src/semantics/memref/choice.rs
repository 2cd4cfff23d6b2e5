//! A memref that is of one buffer or of another, as a condition decides.
//!
//! It is a view of a buffer that only stands for them. Its offset and strides are those of the view that was chosen, so an
//! address in it is an address in that view's buffer.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Value, View};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::tensor::unsupported_form;

/// A buffer, and the bit that is 1 where it is the one.
pub type Candidate = (Term, Rc<Buffer>);

fn buffer_of(value: &Value) -> Option<&Rc<Buffer>> {
    if let Value::View(view) = value { Some(&view.buffer) } else { None }
}

impl Executor<'_> {
    /// The buffers that `buffer` may be. Just one of them is.
    pub(in crate::semantics) fn candidates(&self, buffer: &Rc<Buffer>) -> Vec<Candidate> {
        let chosen = self.memrefs.choices.get(&buffer.number);
        chosen.cloned().unwrap_or_else(|| vec![(self.t.truth(true), buffer.clone())])
    }

    /// As [`Value::either`], and also for views of two buffers.
    pub(in crate::semantics) fn either_value(
        &mut self,
        condition: Term,
        then: &Value,
        otherwise: &Value,
    ) -> Option<Value> {
        Value::either(self.t, condition, then, otherwise).or_else(|| match (then, otherwise) {
            (Value::View(a), Value::View(b)) => Some(Value::View(self.either_view(condition, a, b)?.into())),
            _ => None,
        })
    }

    fn either_view(&mut self, condition: Term, a: &View, b: &View) -> Option<View> {
        let t = self.t;
        let either = |a: Term, b: Term| t.ite(condition, a, b);
        let words = |a: &[Term], b: &[Term]| a.iter().zip(b).map(|(&a, &b)| either(a, b)).collect_vec();
        let length = either(a.buffer.length?, b.buffer.length?);
        if a.buffer.element != b.buffer.element || a.sizes.len() != b.sizes.len() {
            return None;
        }
        let mut candidates = Vec::<Candidate>::new();
        for (view, is_chosen) in [(a, condition), (b, t.not(condition))] {
            for (within, buffer) in self.candidates(&view.buffer) {
                match candidates.iter_mut().find(|(_, known)| known.number == buffer.number) {
                    Some((known, _)) => *known = t.or(*known, t.and(is_chosen, within)),
                    None => candidates.push((t.and(is_chosen, within), buffer)),
                }
            }
        }
        let (number, is_whole, sizes) = (self.buffers, a.is_whole && b.is_whole, words(&a.sizes, &b.sizes));
        self.buffers += 1;
        self.memrefs.choices.insert(number, candidates);
        let buffer = Buffer {
            number,
            name: format!("{} or {}", a.buffer.name, b.buffer.name.split(' ').next().unwrap_or_default()),
            element: a.buffer.element,
            sizes: if is_whole { sizes.clone() } else { vec![length] },
            contents: Contents::Chosen,
            length: Some(length),
            is_dense: !is_whole || a.buffer.is_dense && b.buffer.is_dense,
        };
        Some(View {
            buffer: buffer.into(),
            offset: either(a.offset, b.offset),
            sizes,
            strides: words(&a.strides, &b.strides),
            poison: either(a.poison, b.poison),
            is_whole,
            is_inside: a.is_inside && b.is_inside,
        })
    }

    /// `arith.select` of memrefs. `None` for any other op. It refuses a choice as the operand of an op that would take it
    /// for a buffer of its own.
    pub(in crate::semantics) fn with_choices(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        if let ("arith.select", [Value::Data(condition), then @ Value::View(_), otherwise]) = (&*op.name, operands)
            && let Some(Value::View(view)) = self.either_value(condition[0].value, then, otherwise)
        {
            let poison = self.t.or(view.poison, condition[0].poison);
            return Ok(Some(vec![Value::View(View { poison, ..(*view).clone() }.into())]));
        }
        let is_choice = |value: &Value| matches!(value, Value::View(view) if view.buffer.contents == Contents::Chosen);
        if op.name.starts_with("linalg.") && !self.memrefs.choices.is_empty() && self.hides_overlap(op, operands) {
            return Err(unsupported_form(op, "on a choice between buffers that may overlap another operand"));
        } else if !operands.iter().any(is_choice) {
            return Ok(None);
        }
        let has_body = || {
            let callee = op.string("callee").ok().zip(self.scope).and_then(|(name, module)| module.symbol(name));
            callee.is_some_and(|callee| !callee.blocks.is_empty())
        };
        match op.name.split_once('.').unwrap_or_default() {
            ("memref", "distinct_objects") => {}
            ("memref", "extract_aligned_pointer_as_index") if !self.memrefs.uses.only_compares_addresses => {}
            ("memref" | "affine" | "scf" | "linalg" | "vector" | "bufferization", _) => return Ok(None),
            ("func", "call") if has_body() => return Ok(None),
            _ => {}
        }
        Err(unsupported_form(op, "of a choice between two buffers"))
    }

    /// Whether an output of a `linalg` op may overlap another operand in a way that a choice hides from it.
    fn hides_overlap(&self, op: &Op, operands: &[Value]) -> bool {
        let outputs = op.integers("operandSegmentSizes").ok().and_then(|counts| counts.last().copied());
        let outputs =
            &operands[operands.len().saturating_sub(outputs.map_or(operands.len(), |count| count as usize))..];
        let used = op.walk().flat_map(|inner| &inner.operands).filter_map(|own| self.values.get(&own.number));
        let pairs = outputs.iter().filter_map(buffer_of).cartesian_product(used.filter_map(buffer_of).collect_vec());
        let mut hidden =
            pairs.filter(|(a, b)| a.number != b.number && [a.contents, b.contents].contains(&Contents::Chosen));
        hidden.any(|(a, b)| {
            let mut pairs = self.candidates(a).into_iter().cartesian_product(self.candidates(b));
            pairs.any(|((_, a), (_, b))| self.interface.may_share(&a, &b))
        })
    }

    /// A choice is returned as a copy, which would hide that another result is of the same buffer.
    pub(in crate::semantics) fn note_returned(&mut self, end: &Op, view: &View) -> Result<()> {
        let is_choice = view.buffer.contents == Contents::Chosen;
        for (_, buffer) in self.candidates(&view.buffer).iter().filter(|(_, own)| own.contents == Contents::Local) {
            if self.memrefs.returned.insert(buffer.number, is_choice).is_some_and(|was_choice| was_choice || is_choice)
            {
                return Err(Error::unmodelled(
                    end.place(),
                    "returning a buffer twice, once as a choice, is not supported",
                ));
            }
        }
        match !is_choice || view.is_whole {
            true => Ok(()),
            false => {
                Err(Error::unmodelled(end.place(), "returning a choice between parts of buffers is not supported"))
            }
        }
    }
}
