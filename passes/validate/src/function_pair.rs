//! Two MLIR functions.

use cgra_tv_check::Verdict;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::Caveats;
use cgra_tv_import::{Artefact, CircuitReader};
use cgra_tv_ir::error::Result;

use crate::{Validator, functions};

impl Validator<'_> {
    /// `functions` are the bodies of `sides`.
    pub(crate) fn check_functions(&self, sides: [&Artefact; 2], functions: [&Op; 2]) -> Result<Verdict> {
        if functions[0].is_same_as(functions[1]) {
            return self.check_bodies(sides, functions);
        }
        let caveats = Caveats::of(functions, &self.functions.library)?;
        Ok(caveats.applied_to(self.check_bodies(sides, functions)?))
    }

    fn check_bodies(&self, [before, after]: [&Artefact; 2], functions: [&Op; 2]) -> Result<Verdict> {
        if self.circuit_reader().approximates(functions) {
            CircuitReader::require_no_choice(functions)?;
            return self.check_models(before, after);
        }
        // Two bare kernels are also circuits, whose counterexample shows the first signal that differs. They are read
        // whatever the verdict, since that notes the waivers which name their signals as used.
        let are_kernels = !before.is_application() && !after.is_application();
        let as_circuits = are_kernels.then(|| self.deferred_kernel_check(before, after)).flatten();

        let verdict = functions::check(&before.name, functions, self)?;
        let is_to_be_shown = verdict.is_refuted() && functions.into_iter().all(CircuitReader::is_exact);
        match (as_circuits.filter(|_| is_to_be_shown).map(|check| check()), verdict) {
            (Some(Verdict::Refuted(mut shown)), Verdict::Refuted(found)) => {
                shown.reproducer = found.reproducer;
                Ok(Verdict::Refuted(shown).with_notes(found.remarks.notes))
            }
            (_, verdict) => Ok(verdict),
        }
    }
}
