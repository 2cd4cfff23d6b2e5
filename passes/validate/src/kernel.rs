//! Two bare kernels, at any stages, as circuits: infer a witness, check it, and explain what fails.

#[cfg(test)]
mod tests;

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::Comparison;
use cgra_tv_check::waiver::Waivers;
use cgra_tv_explain::report::Miter;
use cgra_tv_import::{Artefact, Body, CircuitReader};
use cgra_tv_infer::latency;
use cgra_tv_infer::streams::{ChoiceSearch, Inferred};
use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

use crate::{Validator, without_meaning};

/// What a comparison asks, apart from equal outputs.
#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    /// No port may move in time.
    pub keeps_timing: bool,
    /// Ports that are paired by position may not swap their names.
    pub keeps_names: bool,
    pub waivers: Option<&'a Waivers>,
}

/// Whether `after` refines `before`.
pub fn compare(before: Circuit, after: Circuit, rules: Rules, prover: &Prover) -> Result<Verdict> {
    Ok(Pair::new(before, after, rules, prover)?.verdict(prover))
}

/// Two kernels that keep the rules, with their witness.
struct Pair<'a> {
    comparison: Comparison<'a>,
    timing_hint: Option<String>,
}

impl<'a> Pair<'a> {
    fn new(before: Circuit, mut after: Circuit, rules: Rules<'a>, prover: &Prover) -> Result<Self> {
        latency::confirm_omitted(&mut after)?;
        let Inferred { witness, timing_hint } = cgra_tv_infer::streams::infer(&before, &after)?;
        let mut comparison = Comparison::new(before, after, witness)?;
        if rules.keeps_names {
            comparison.require_consistent_names()?;
        }
        if rules.keeps_timing {
            comparison.require_same_timing()?;
        }
        if let Some(waivers) = rules.waivers {
            comparison = comparison.with_waivers(waivers, prover)?;
        }
        Ok(Self { comparison, timing_hint })
    }

    fn verdict(self, prover: &Prover) -> Verdict {
        let attempt = self.comparison.prove(&ChoiceSearch::new(prover), prover);
        let verdict = cgra_tv_explain::streams::verdict(attempt, prover);
        if verdict.is_refuted() { verdict.with_notes(self.timing_hint) } else { verdict }
    }
}

impl<'a> Validator<'a> {
    pub(crate) fn check_kernels(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        let is_our_step = matches!((&before.body, &after.body), (Body::Design(_), Body::Design(_)));
        let prover = &if is_our_step { self.prover.locally() } else { self.prover.clone() };
        Ok(self.pair(before, after, prover)?.verdict(prover))
    }

    /// Reads both sides now, and gives the check to make later. It serves only to show a failure, and is not recorded.
    pub(crate) fn deferred_kernel_check(
        &self,
        before: &Artefact,
        after: &Artefact,
    ) -> Option<impl FnOnce() -> Verdict> {
        let prover = self.prover.unrecorded();
        let pair = self.pair(before, after, &prover).ok()?;
        Some(move || pair.verdict(&prover))
    }

    /// For `--emit`. `None` unless the sides can be compared as circuits.
    pub(crate) fn miter(&self, before: &Artefact, after: &Artefact) -> Option<Miter> {
        if before.is_application() || after.is_application() {
            return None;
        }
        self.require_agreed_pe(before, after).ok()?;
        let pair = self.pair(before, after, &self.prover.unrecorded()).ok()?;
        Some(cgra_tv_explain::streams::whole_miter(&pair.comparison))
    }

    /// What a kernel does by itself, for running it.
    pub fn meaning(&self, artefact: &Artefact) -> Result<Circuit> {
        self.require_resources(artefact)?;
        let mut circuit = self.circuit_reader().alone(artefact)?;
        latency::confirm_omitted(&mut circuit)?;
        if let Some(latencies) = latency::of_kernel(&circuit) {
            circuit.set_latencies(&latencies);
        }
        Ok(circuit)
    }

    pub(crate) fn circuit_reader(&self) -> CircuitReader<'a> {
        CircuitReader { architecture: self.architecture, approximate: self.approximate, latencies: self.latencies }
    }

    fn pair(&self, before: &Artefact, after: &Artefact, prover: &Prover) -> Result<Pair<'a>> {
        let reader = self.circuit_reader();
        CircuitReader::require_comparable(before, after)?;
        self.require_resources(before).map_err(without_meaning)?;
        let earlier = reader.earlier(before, after).map_err(without_meaning)?;
        self.require_resources(after)?;
        let rules = Rules {
            keeps_timing: !self.may_move_ports(before, after),
            keeps_names: Artefact::functions(before, after).is_none(),
            waivers: Some(&self.explaining.waivers),
        };
        Pair::new(earlier, reader.later(before, after)?, rules, prover)
    }

    fn require_resources(&self, artefact: &Artefact) -> Result<()> {
        if let Body::Design(design) = &artefact.body { design.check_resources(self.architecture) } else { Ok(()) }
    }
}
