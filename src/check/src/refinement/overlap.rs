//! One verdict for every way in which the caller's buffers may overlap.
//!
//! A step that keeps the order of its accesses is right however they overlap, and [`InOrder`] proves that at any size.
//! Any other step is first checked with the buffers apart, where a counterexample is the plainest. If it is right there,
//! it is unrolled: to compare its stores in order after all, and then with the buffers anywhere in one pool, which is exact
//! but only for short runs. The simulation checker covers any overlap by itself. What is left needs `--assume noalias`.

use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{Interface, Placement, Value};
use cgra_tv_ir::term::Terms;
use itertools::Itertools;

use super::loops::Settled;
use super::matching::InOrder;
use super::simulated::Buffers;
use super::{MAX_STEPS, Method, Pair};
use crate::{Cause, Verdict};

/// How many ops are unrolled on the chance that a step is right for any overlap after all.
const SHORT_STEPS: usize = 20_000;

impl Pair<'_> {
    pub(super) fn for_any_overlap(&self) -> Result<Verdict> {
        let t = &Terms::default();
        let interface = &self.interface(t)?;
        self.require_no_new_promise(interface)?;
        // Loops over pointers seldom match, and may take long to show it.
        if interface.arguments.iter().any(|argument| matches!(argument.value, Value::Pointer(_))) && !self.is_short() {
            if let Some(refuted) = self.refuted_at_a_glance() {
                return Ok(refuted);
            } else if let Ok((verdict, _)) = self.clone().with_share_of_time(2).by_simulation(&[Buffers::Anywhere])
                && verdict.is_proved()
            {
                return Ok(verdict);
            }
        }
        if interface.overlapping.is_empty() {
            return Ok(self.apart()?.0);
        }
        let in_order = InOrder::new(self, t, interface);
        // Buffers that are only read may hold anything when they are apart, which covers all that they hold when they overlap.
        if in_order.as_ref().is_some_and(InOrder::only_reads) {
            return Ok(self.apart()?.0);
        }
        match in_order.and_then(InOrder::prove) {
            // The order of the stores does not show a race with a load. With the buffers apart, the subscripts do.
            Some(settled) if settled.verdict.is_proved() && self.functions.has_parallel_loop(Later) => {
                Ok(self.apart()?.0)
            }
            Some(Settled { verdict, has_poison_result }) => {
                // Only a look at the elements tells whether poison overwrites all the rest.
                let vacuous = has_poison_result.then(|| self.vacuity()).flatten();
                Ok(vacuous.unwrap_or_else(|| self.unless_briefly_vacuous(verdict)))
            }
            None => self.out_of_order(interface),
        }
    }

    /// For a step that is not shown to keep the order of its stores.
    fn out_of_order(&self, interface: &Interface) -> Result<Verdict> {
        let (apart, method) = self.apart()?;
        if method == Method::Simulation(Buffers::Anywhere) {
            return Ok(apart);
        }
        // An overlap may give a parallel loop a race, which is the fault of the earlier function.
        let searches = self.can_refute()
            && !self.functions.has_parallel_loop(Earlier)
            && (self.query.looks_for_overlap)(interface);
        if apart.is_refuted() || !apart.is_proved() && !searches {
            return Ok(only_without_overlap(apart));
        } else if apart.is_proved() && self.is_in_order_when_unrolled(method) {
            return Ok(apart);
        }
        Ok(match self.pooled(searches) {
            Some(pooled) if pooled.is_refuted() => pooled,
            Some(pooled) if pooled.is_proved() && apart.is_proved() => apart,
            _ if apart.is_proved() && self.keeps_in_step_anyway(method) => apart,
            _ if apart.is_proved() => self.lacking_noalias(interface, searches),
            _ => only_without_overlap(apart),
        })
    }

    /// A later function that says `llvm.noalias` is undefined for callers that the earlier one served.
    fn require_no_new_promise(&self, interface: &Interface) -> Result<()> {
        let promised = self.functions.stated_distinct(Later);
        for (position, argument) in interface.arguments.iter().enumerate() {
            if let Some(view) = argument.view()
                && promised.alone.contains(&position)
                && interface.may_overlap_another(view.buffer.number)
            {
                let cause = format!("only the later function has llvm.noalias on {}", argument.name);
                return Err(Assumption::NoAlias.needed(self.functions.place(Later), cause));
            }
        }
        Ok(())
    }

    /// Runs that were short enough to unroll apart are so here too. Of others, only very short ones are tried.
    fn is_in_order_when_unrolled(&self, apart: Method) -> bool {
        let pair = Self { compares_order: true, ..self.only_to_prove().with_share_of_time(2) };
        let verdict = pair.unrolled(if apart == Method::Unrolling { MAX_STEPS } else { SHORT_STEPS });
        verdict.is_ok_and(|verdict| verdict.is_proved())
    }

    /// For a step that is proved with the buffers apart.
    fn keeps_in_step_anyway(&self, apart: Method) -> bool {
        let simulated = || self.clone().with_share_of_time(4).by_simulation(&[Buffers::Anywhere]);
        !matches!(apart, Method::Simulation(_)) && simulated().is_ok_and(|(verdict, _)| verdict.is_proved())
    }

    /// `None` where that decides nothing.
    fn pooled(&self, searches: bool) -> Option<Verdict> {
        let mut pair = if searches { self.clone() } else { self.only_to_prove().with_share_of_time(8) };
        pair.query.caller.placement = Placement::Pooled;
        let is_exact = pair.interface(&Terms::default()).ok()?.shows_every_overlap;
        if !is_exact && !searches {
            return None;
        }
        let verdict = pair.unrolled(if searches { MAX_STEPS } else { SHORT_STEPS }).ok()?;
        (is_exact || verdict.is_refuted()).then_some(verdict)
    }

    fn lacking_noalias(&self, interface: &Interface, has_searched: bool) -> Verdict {
        let overlapping = interface.memrefs().filter(|(_, view)| interface.overlapping.contains(&view.buffer.number));
        let subject = match &overlapping.map(|(argument, _)| &argument.name).collect_vec()[..] {
            [only] => format!("the elements of {only} may, with its strides"),
            [some @ .., last] => format!("{} and {last} may", some.iter().format(", ")),
            [] => unreachable!("some buffers overlap"),
        };
        let search = if has_searched { "" } else { ", which --may-alias looks into" };
        let cause = format!("it is right if the memrefs do not overlap, but {subject}{search}");
        let needed = Assumption::NoAlias.needed(self.functions.place(Later), cause);
        Verdict::unknown_because(Cause::Needs(Assumption::NoAlias), needed.message).at(needed.place)
    }
}

/// A bound that was reached with the buffers apart must say so.
fn only_without_overlap(mut verdict: Verdict) -> Verdict {
    if let Verdict::Bounded(bounded) = &mut verdict {
        bounded.reason.push_str("; memrefs that overlap were not tried");
    }
    verdict
}
