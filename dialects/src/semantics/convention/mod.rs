//! How a function takes its arguments from the interface, and hands back its results.
//!
//! The interface is the earlier function's. Where a step changes the calling convention, the arguments are passed to the later
//! function as its callers would pass them, and its results are read back into the earlier types.

mod buffers;
mod relation;
mod signature;
mod wrapper;

use std::rc::Rc;
use std::time::{Duration, Instant};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Argument, Contents, Kind, Role, Value, View};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::lowered::Descriptor;
use super::{Choosing, Execution, Executor, Reading};
use crate::arith::result_name;
use crate::ir::{Op, Type};

pub use relation::{Convention, Passing, Source};
pub use signature::{Signature, parameters};

/// For the run that finds the sizes of out-parameters.
const SIZING_TIME: Duration = Duration::from_secs(2);

impl Executor<'_> {
    pub(super) fn called_from_outside(&mut self, function: &Op, end: &Op) -> Result<()> {
        let [earlier, later] = self.pair;
        let (own, types) = (Convention::between(earlier, function)?, Signature::of(earlier).results);
        let of_later = Convention::between(earlier, later)?.results;
        let (interface, mut taken, mut given) = (self.interface, Vec::new(), Vec::new());
        let taken_types = function.argument_types();
        for (position, (argument, &passing)) in interface.arguments.iter().zip(&own.arguments).enumerate() {
            let value = self.argument_for(position, argument, passing)?;
            match (passing, &value) {
                (Passing::Same | Passing::Buffer, _) => taken.push(value.clone()),
                (Passing::Unpacked, Value::View(view)) => {
                    taken.extend(self.descriptor(view, &argument.sort).unpacked())
                }
                _ => taken.push(self.lowered_to(&value, &argument.sort, taken_types[taken.len()])),
            }
            given.push(value);
        }
        let mut outputs = Vec::new();
        for position in own.results.iter().positions(|&source| source == Source::OutParameter) {
            let (element, sizes) =
                (types[position].sort(end.place())?.element, self.sizes_of_result(earlier, position)?);
            outputs.push(Value::View(self.draft(function, element, &sizes)?.into()));
        }
        let mut returned = self.enter(function, [&taken[..], &outputs].concat())?;
        // Too few results say that control does not get to the end.
        if returned.len() < end.operands.len() && !std::ptr::eq(end, function) {
            return Ok(());
        }
        // The buffer of a tensor stays its caller's.
        for (value, passing) in given.iter().zip(&own.arguments) {
            if let (Value::View(view), Passing::Buffer) = (value, passing) {
                self.require_unfreed(end, view)?;
            }
        }
        if let ([Value::Aggregate(members)], true) = (&returned[..], own.is_packed) {
            returned = members.to_vec();
        }
        let (mut outputs, mut results) = (outputs.iter(), Vec::new());
        for (source, wanted) in own.results.iter().zip(&types) {
            let result = match *source {
                Source::Returned(position) => returned.get(position),
                Source::OutParameter => outputs.next(),
                Source::Argument(position) => given.get(position),
            };
            let Some(result) = result else { return Ok(()) };
            results.push(self.read_back(end, result, wanted)?);
        }
        for (position, (result, given)) in results.iter().zip(&types).enumerate() {
            let name = result_name(position, types.len());
            let is_passed_out = of_later[position] == Source::OutParameter;
            if is_passed_out && given.is_memref() && !is_unshared(position, &results) {
                let reason = format!("{name} shares its buffer with another memref, which an out-parameter does not");
                return Err(Error::unmodelled(end.place(), reason));
            } else if is_passed_out || given.is_tensor() {
                self.add_elements(end, name, result)?;
            } else {
                self.add_result(end, name, result, given)?;
            }
        }
        Ok(())
    }

    fn argument_for(&mut self, position: usize, argument: &Argument, passing: Passing) -> Result<Value> {
        let [earlier, later] = self.pair;
        let view = match &argument.value {
            Value::View(view) if argument.sort.kind == Kind::Tensor => view.clone(),
            value => return Ok(value.clone()),
        };
        Ok(match passing {
            Passing::Same => self.finished(view),
            Passing::Buffer if buffers::only_reads(later, position) => Value::View(view),
            // What it leaves in a buffer that it may write does not count, so it gets its own.
            _ if buffers::is_writable(earlier, position) => Value::View(self.dense_copy(later, &view)?),
            _ => Value::View(view),
        })
    }

    /// `result` as a value of the type that the earlier function returns.
    fn read_back(&mut self, end: &Op, result: &Value, wanted: &Type) -> Result<Value> {
        let is_lowered = matches!(result, Value::Pointer(_) | Value::Aggregate(_));
        if !is_lowered || !matches!(wanted, Type::Vector(_) | Type::MemRef(_) | Type::Tensor(_)) {
            return Ok(result.clone());
        }
        let (t, mut sort) = (self.t, wanted.sort(end.place())?);
        let aligned = Descriptor::of(result).map(|descriptor| descriptor.aligned);
        if let Some(layout) = sort.layout.as_mut().filter(|_| wanted.is_tensor() && aligned.is_some()) {
            layout.strided = Some((vec![None; layout.sizes.len()], None));
        }
        let bare = if let Value::Pointer(bare) = result { Some(bare.clone()) } else { None };
        Ok(match (self.raised_to(end, result, &sort)?, aligned.or(bare)) {
            (Value::View(view), Some(pointer)) => {
                let poison = t.or(view.poison, t.not(self.is_allocated(&pointer)));
                Value::View(View { poison, ..(*view).clone() }.into())
            }
            (value, _) => value,
        })
    }

    pub(super) fn has_bare_pointers(&self) -> bool {
        let [earlier, later] = self.pair;
        Convention::between(earlier, later).is_ok_and(|convention| convention.arguments.contains(&Passing::Bare))
    }

    /// The sizes that the earlier function gives the buffer which it returns at `position`.
    fn sizes_of_result(&self, earlier: &Op, position: usize) -> Result<Vec<Term>> {
        let (t, types) = (self.t, earlier.result_types());
        let stated = types.get(position).and_then(|given: &&Type| given.sort(earlier.place()).ok()?.layout);
        let known = |size: Option<i64>| size.map(|size| t.number(64, size as u64));
        if let Some(sizes) = stated.and_then(|layout| layout.sizes.into_iter().map(known).collect()) {
            return Ok(sizes);
        }
        let (library, reading, name) = (self.library, &Reading::default(), result_name(position, types.len()));
        let alone = Execution { pair: [earlier; 2], function: earlier, library, choosing: Choosing::Usual, reading };
        let words = alone.record(t, self.interface, None, Instant::now() + SIZING_TIME)?.finish.words;
        let own = words.iter().filter(|word| word.role == Role::Size && word.name.starts_with(&format!("dim({name},")));
        let (sizes, chosen) = (own.map(|word| word.signal.value).collect_vec(), self.interface.variables(t));
        match !sizes.is_empty() && t.variables(sizes.iter().copied()).iter().all(|variable| chosen.contains(variable)) {
            true => Ok(sizes),
            false => {
                let reason =
                    format!("the sizes of {name} depend on more than the arguments, so no caller can allocate it");
                Err(Error::unmodelled(earlier.place(), reason))
            }
        }
    }
}

/// Whether no write through the result at `position` can be seen elsewhere.
fn is_unshared(position: usize, results: &[Value]) -> bool {
    fn view(value: &Value) -> Option<&Rc<View>> {
        if let Value::View(view) = value { Some(view) } else { None }
    }
    view(&results[position]).is_none_or(|own| {
        let sharing = results
            .iter()
            .filter_map(view)
            .filter(|other| other.buffer.number == own.buffer.number || other.buffer.contents == Contents::Chosen);
        own.buffer.contents == Contents::Table || own.buffer.contents == Contents::Local && sharing.count() == 1
    })
}
