//! Two bare kernels, at any stages, as circuits.

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::{Comparison, latency};
use cgra_tv_check::waiver::Waivers;
use cgra_tv_explain::report::Miter;
use cgra_tv_import::{Artefact, Body, CircuitReader};
use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

use crate::{Validator, resources, without_meaning};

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
    Ok(comparison(before, after, rules, prover)?.prove(prover))
}

fn comparison<'a>(before: Circuit, after: Circuit, rules: Rules<'a>, prover: &Prover) -> Result<Comparison<'a>> {
    let comparison = Comparison::new(before, after)?;
    if rules.keeps_names {
        comparison.require_consistent_names()?;
    }
    if rules.keeps_timing {
        comparison.require_same_timing()?;
    }
    match rules.waivers {
        Some(waivers) => comparison.outside(waivers, prover),
        None => Ok(comparison),
    }
}

impl<'a> Validator<'a> {
    pub(crate) fn check_kernels(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        Ok(self.comparison(before, after, self.prover)?.prove(self.prover))
    }

    /// Reads both sides now, and gives the check to make later. It serves only to show a failure, and is not recorded.
    pub(crate) fn deferred_kernel_check(
        &self,
        before: &Artefact,
        after: &Artefact,
    ) -> Option<impl FnOnce() -> Verdict> {
        let prover = self.prover.unrecorded();
        let comparison = self.comparison(before, after, &prover).ok()?;
        Some(move || comparison.prove(&prover))
    }

    /// For `--emit`. `None` unless the sides can be compared as circuits.
    pub(crate) fn miter(&self, before: &Artefact, after: &Artefact) -> Option<Miter> {
        if before.is_application() || after.is_application() {
            return None;
        }
        self.require_agreed_pe(before, after).ok()?;
        let obligation = self.comparison(before, after, &self.prover.unrecorded()).ok()?.obligation();
        Some(Miter { smtlib: obligation.smtlib, btor2: obligation.btor2 })
    }

    /// What a kernel does by itself, for running it.
    pub fn meaning(&self, artefact: &Artefact) -> Result<Circuit> {
        self.require_resources(artefact)?;
        let mut circuit = self.circuit_reader().alone(artefact)?;
        latency::infer_timing(&mut circuit);
        Ok(circuit)
    }

    pub(crate) fn circuit_reader(&self) -> CircuitReader<'a> {
        CircuitReader { architecture: self.architecture, approximate: self.approximate, latencies: self.latencies }
    }

    fn comparison(&self, before: &Artefact, after: &Artefact, prover: &Prover) -> Result<Comparison<'a>> {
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
        comparison(earlier, reader.later(before, after)?, rules, prover)
    }

    fn require_resources(&self, artefact: &Artefact) -> Result<()> {
        if let Body::Design(design) = &artefact.body { resources::check(design, self.architecture) } else { Ok(()) }
    }
}
