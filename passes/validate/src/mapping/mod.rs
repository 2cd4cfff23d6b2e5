//! Time-multiplexed arrays: Neura's and OpenEdgeCGRA's.
//!
//! `decision` proves or refutes one mapping. `files` reads the two sides, `guilt` finds the pass that is to blame, and `run`
//! executes a mapping.

pub(crate) mod decision;
pub mod files;
mod guilt;
pub mod run;

use cgra_tv_check::Verdict;
use cgra_tv_check::mapping::{Mapping, Source};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::refinement;
use cgra_tv_dialects::semantics::Caveats;
use cgra_tv_import::neura::{self, Form};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Caller;
use cgra_tv_ir::term::Terms;

use crate::Validator;

/// The `stage` of a check against a source, and of one between assembly and its bitstream.
pub const STAGE: &str = "mapping";
pub const ENCODING: &str = "encoding";

/// Whether Neura's compiler has changed one of them.
pub(crate) fn is_neura_step(functions: [&Op; 2]) -> bool {
    functions.into_iter().any(|own| Form::of(own).is_some()) && !functions[0].is_same_as(functions[1])
}

impl Validator<'_> {
    pub(crate) fn check_neura_step(&self, name: &str, [before, after]: [&Op; 2]) -> Result<Verdict> {
        if Form::of(after) > Some(Form::ControlFlow) {
            return self.check_neura_kernel(
                name,
                before,
                &neura::Kernel::of_function(after, self.functions.neura.as_ref())?,
            );
        } else if Form::of(before) > Some(Form::ControlFlow) {
            return Err(Error::unmodelled(after.place(), "only the earlier side is predicated dataflow"));
        }
        let functions = [neura::respelt(before)?, neura::respelt(after)?];
        let sides = functions.clone().map(|own| Artefact { name: name.into(), body: Body::Function(own) });
        self.check_functions(sides.each_ref(), functions.each_ref())
    }

    fn check_neura_kernel(&self, name: &str, before: &Op, kernel: &neura::Kernel) -> Result<Verdict> {
        let verdict = self.check_mapping(name, before, kernel)?;
        let drains = verdict.is_proved() && kernel.needs_draining();
        Ok(verdict
            .with_notes(drains.then(|| "a store comes after the return, in the cycles that drain the array".into())))
    }

    /// `before` is a source, or a step of Neura's.
    fn check_mapping(&self, name: &str, before: &Op, mapping: &dyn Mapping) -> Result<Verdict> {
        let t = &Terms::default();
        if Form::of(before) > Some(Form::ControlFlow) {
            let earlier = &neura::Kernel::of_function(before, self.functions.neura.as_ref())?;
            if let Some(breach) = earlier.breach() {
                let rule = breach.evidence.rule.as_deref().unwrap_or_default();
                return Err(crate::without_meaning(Error::broken_rule(&breach.place, rule)));
            }
            let signature = earlier.signature().expect("a function has one");
            return decision::decide(self, t, name, &Source::Mapping(earlier, signature), mapping);
        }
        let respelt = Form::of(before).map(|_| neura::respelt(before)).transpose()?;
        let (source, caveats) = self.flat_source(t, respelt.as_ref().unwrap_or(before))?;
        Ok(caveats.applied_to(decision::decide(self, t, name, &source, mapping)?))
    }

    /// A function as the source of a fabric with one flat memory.
    pub(crate) fn flat_source<'s>(&self, t: &Terms, function: &Op) -> Result<(Source<'s>, Caveats)> {
        self.flat_source_for(t, function, Caller::default())
    }

    pub(crate) fn flat_source_for<'s>(
        &self,
        t: &Terms,
        function: &Op,
        caller: Caller,
    ) -> Result<(Source<'s>, Caveats)> {
        let has_small_indices = self.assumptions.grants(cgra_tv_ir::assume::Assumption::SmallIndices);
        let caller = Caller { has_small_indices, ..caller };
        refinement::source(t, function, &self.functions.library, caller, self.prover.deadline())
    }
}
