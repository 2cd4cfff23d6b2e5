//! Which of the caller's buffers may overlap, as far as a function's text says.
//!
//! `llvm.noalias` on an argument and `memref.distinct_objects` state that some do not.

use cgra_tv_ir::program::{Distinct, Layout, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Executor;
use crate::ir::Op;

pub(crate) fn stated_distinct(function: &Op) -> Distinct {
    let Some(entry) = function.blocks.first() else { return Distinct::default() };
    let is_alone = |&position: &usize| function.parameter_attribute("arg_attrs", position, "llvm.noalias").is_some();
    let statements = entry.ops.iter().filter(|op| op.name == "memref.distinct_objects").collect_vec();
    let mut uses = FxHashMap::<usize, usize>::default();
    for operand in function.walk().take_while(|_| !statements.is_empty()).flat_map(|op| &op.operands) {
        *uses.entry(operand.number).or_default() += 1;
    }
    // The op speaks of accesses through its results, so an argument that is also used directly is not covered.
    let position = |operand: &crate::ir::Value| {
        let found = entry.arguments.iter().position(|(argument, _)| argument.number == operand.number);
        found.filter(|_| uses[&operand.number] == 1)
    };
    Distinct {
        alone: (0..entry.arguments.len()).filter(is_alone).collect(),
        groups: statements.iter().map(|op| op.operands.iter().filter_map(position).collect()).collect(),
    }
}

/// Whether two elements of one memref can be at one address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SelfOverlap {
    Never,
    /// It depends on a dynamic size or stride.
    Possible,
    /// The static strides do not nest.
    Stated,
}

impl SelfOverlap {
    /// Elements are distinct if each stride steps over all that the shorter strides reach.
    pub fn of(Layout { sizes, strided }: &Layout) -> Self {
        let Some((strides, _)) = strided else { return Self::Never };
        let axes = strides.iter().zip(sizes).filter(|(_, size)| size.is_none_or(|size| size > 1)).collect_vec();
        let known = axes.iter().filter_map(|&(stride, size)| Some((stride.as_ref()?.unsigned_abs(), *size)));
        let mut is_certain = axes.iter().all(|(stride, _)| stride.is_some());
        // With a dynamic size, the reach is that of two elements, the least at which anything can overlap.
        let (mut reach, mut has_dynamic_size) = (1, false);
        for (stride, size) in known.sorted() {
            if stride < reach {
                return Self::Stated;
            }
            is_certain &= !has_dynamic_size;
            has_dynamic_size |= size.is_none();
            reach = stride.saturating_mul(size.unwrap_or(2) as u64 - 1).saturating_add(reach);
        }
        if is_certain { Self::Never } else { Self::Possible }
    }
}

impl Executor<'_> {
    /// `memref.distinct_objects` gives its operands. Breaking its promise is undefined behaviour that is not modelled, so
    /// the run notes where it may be broken.
    pub(super) fn distinct_objects(&mut self, op: &Op, operands: &[Value]) -> Vec<Value> {
        let buffers = operands.iter().filter_map(|operand| match operand {
            Value::View(view) => Some(&view.buffer),
            _ => None,
        });
        let mut pairs = buffers.collect_vec().into_iter().array_combinations();
        let may_meet = pairs.any(|[first, second]| self.interface.may_share(first, second));
        if may_meet {
            self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.guard.holds);
            self.finish.unproved_promise.get_or_insert_with(|| op.place().clone());
        }
        operands.into()
    }
}
