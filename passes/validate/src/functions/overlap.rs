//! One verdict for every way in which the caller's buffers may overlap.
//!
//! A step that keeps the order of its accesses is right however they overlap, and `loops::order` proves that at any size.
//! Any other step is first checked with the buffers apart, where a counterexample is the plainest. If it is right there,
//! it is unrolled: to compare its stores in order after all, and then with the buffers anywhere in one pool, which is exact
//! but only for short runs. What is left needs `--assume noalias`.

use cgra_tv_check::Verdict;
use cgra_tv_dialects::ir::{Attribute, Op, Value};
use cgra_tv_dialects::semantics::{self, Caller, Interface, Placement};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::Terms;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{MAX_STEPS, Method, Pair, SOME_POISON, is_parallel, is_vacuous};

pub const RIGHT_WITHOUT_OVERLAP: &str = "it is right if the memrefs do not overlap";

/// How many ops are unrolled on the chance that a step is right for any overlap after all.
const SHORT_STEPS: usize = 20_000;

/// What a memref is a view of, within one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root<'a> {
    Value(usize),
    Global(&'a str),
}

fn is_memref(value: &Value) -> bool {
    value.value_type.to_string().starts_with("memref<")
}

/// Whether some call in `caller` gives `callee` two views of one buffer, or one of `globals`.
fn passes_one_buffer_twice(caller: &Op, callee: &str, globals: &[&str]) -> bool {
    let is_call = |op: &&Op| matches!(op.attribute("callee"), Some(Attribute::String(name)) if name == callee);
    let definitions: FxHashMap<usize, &Op> =
        caller.walk().flat_map(|op| op.results.iter().map(move |result| (result.number, op))).collect();
    let root = |value: &Value| {
        let mut number = value.number;
        while let Some(op) = definitions.get(&number).filter(|op| op.name.starts_with("memref.")) {
            match op.operands.first().filter(|source| is_memref(source)) {
                Some(source) if op.name != "memref.distinct_objects" => number = source.number,
                _ if op.name == "memref.get_global" => return Root::Global(op.string("name").unwrap_or_default()),
                _ => break,
            }
        }
        Root::Value(number)
    };
    caller.walk().filter(is_call).any(|call| {
        let roots = call.operands.iter().filter(|operand| is_memref(operand)).map(root);
        !roots.chain(globals.iter().map(|&name| Root::Global(name))).all_unique()
    })
}

impl Pair<'_> {
    pub(super) fn for_any_overlap(&self) -> Result<Verdict> {
        let t = &Terms::default();
        let interface = self.interface(t, &|_| None)?;
        self.require_no_new_promise(&interface)?;
        if interface.overlapping.is_empty() || !self.may_write(t, &interface) {
            return Ok(self.apart()?.0);
        } else if let Some(check) = self.in_order() {
            // The order of the stores does not show a race with a load. With the buffers apart, the subscripts do.
            if is_parallel(self.functions[1]) && check.is_proved() {
                return Ok(self.apart()?.0);
            }
            // Only a look at the elements tells whether poison overwrites all the rest.
            let has_poison = check.remarks().notes.iter().any(|note| note == SOME_POISON);
            let vacuous = has_poison.then(|| self.earlier_alone().apart().ok()).flatten().map(|(check, _)| check);
            return Ok(vacuous.filter(is_vacuous).unwrap_or_else(|| self.unless_briefly_vacuous(check)));
        }
        let (apart, method) = self.apart()?;
        // An overlap may give a parallel loop a race, which is the fault of the earlier function.
        let searches = self.can_refute()
            && !is_parallel(self.functions[0])
            && (self.options.may_alias || self.is_called_with_overlap(&interface));
        if apart.is_refuted() || !apart.is_proved() && !searches {
            return Ok(only_without_overlap(apart));
        } else if apart.is_proved() && self.is_in_order_when_unrolled(method) {
            return Ok(apart);
        }
        Ok(match self.pooled(searches) {
            Some(pooled) if pooled.is_refuted() => pooled,
            Some(pooled) if pooled.is_proved() && apart.is_proved() => apart,
            _ if apart.is_proved() => self.lacking_noalias(&interface, searches)?,
            _ => only_without_overlap(apart),
        })
    }

    /// A later function that says `llvm.noalias` is undefined for callers that the earlier one served.
    fn require_no_new_promise(&self, interface: &Interface) -> Result<()> {
        let promised = semantics::distinct_stated_by(self.functions[1]);
        for (position, argument) in interface.arguments.iter().enumerate() {
            if let semantics::Value::View(view) = &argument.value
                && promised.alone.contains(&position)
                && interface.may_overlap_another(view.buffer.number)
            {
                let cause = format!("only the later function has llvm.noalias on {}", argument.name);
                return Err(Assumption::NoAlias.needed(self.functions[1].place(), cause));
            }
        }
        Ok(())
    }

    /// Buffers that are only read may hold anything when they are apart, which covers all that they hold when they overlap.
    fn may_write(&self, t: &Terms, interface: &Interface) -> bool {
        (0..2)
            .any(|side| self.record_in_order(side, t, interface).map_or(true, |trace| !trace.program.stored.is_empty()))
    }

    fn is_called_with_overlap(&self, interface: &Interface) -> bool {
        let (function, globals) = (self.functions[0], interface.globals.keys().map(String::as_str).collect_vec());
        let mut callers = function.scope.iter().flat_map(|module| semantics::users_of(function, module));
        let name = function.string("sym_name").unwrap_or_default();
        callers.any(|caller| passes_one_buffer_twice(caller, name, &globals))
    }

    /// Runs that were short enough to unroll apart are so here too. Of others, only very short ones are tried.
    fn is_in_order_when_unrolled(&self, apart: Method) -> bool {
        let prover = self.prover.within(self.prover.timeout() / 2).started();
        let pair = Self { prover, compares_order: true, ..self.only_to_prove() };
        let check = pair.unrolled(if apart == Method::Unrolling { MAX_STEPS } else { SHORT_STEPS });
        matches!(check, Ok(Ok(check)) if check.is_proved())
    }

    /// `None` where that decides nothing.
    fn pooled(&self, searches: bool) -> Option<Verdict> {
        let caller = Caller { placement: Placement::Pooled, ..self.caller };
        let prover =
            if searches { self.prover.clone() } else { self.prover.within(self.prover.timeout() / 8).started() };
        let pair = Self { caller, prover, looks_for_counterexample: searches, ..self.clone() };
        let is_exact = pair.interface(&Terms::default(), &|_| None).ok()?.shows_every_overlap;
        if !is_exact && !searches {
            return None;
        }
        let check = pair.unrolled(if searches { MAX_STEPS } else { SHORT_STEPS }).ok()?.ok()?;
        (is_exact || check.is_refuted()).then_some(check)
    }

    fn lacking_noalias(&self, interface: &Interface, has_searched: bool) -> Result<Verdict> {
        let overlapping = interface.memrefs().filter(|(_, view)| interface.overlapping.contains(&view.buffer.number));
        let subject = match &overlapping.map(|(argument, _)| &argument.name).collect_vec()[..] {
            [only] => format!("the elements of {only} may, with its strides"),
            [some @ .., last] => format!("{} and {last} may", some.iter().format(", ")),
            [] => unreachable!("some buffers overlap"),
        };
        let search = if has_searched { "" } else { ", which --may-alias looks into" };
        let cause = format!("{RIGHT_WITHOUT_OVERLAP}, but {subject}{search}");
        Verdict::from_error(Assumption::NoAlias.needed(self.functions[1].place(), cause))
    }
}

/// A bound that was reached with the buffers apart must say so.
fn only_without_overlap(mut check: Verdict) -> Verdict {
    if let Verdict::Bounded(bounded) = &mut check {
        bounded.reason.push_str("; memrefs that overlap were not tried");
    }
    check
}
