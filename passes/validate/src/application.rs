//! The steps of a whole application: reads both sides, finds the witness, and has the step checked.

use cgra_tv_check::Verdict;
use cgra_tv_check::application::{Lemmas, Meaning, Network, Refinement, Rules, Witness};
use cgra_tv_check::dataflow::{self, vacuity};
use cgra_tv_dialects::design::Design;
use cgra_tv_dialects::{Stage, source};
use cgra_tv_explain::application::{self as explain, Context};
use cgra_tv_fabric::{prove_stepping, wiring};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_infer as infer;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::Reading;

use crate::{Validator, kernel, stage_bugs, without_meaning};

fn design(artefact: &Artefact) -> Option<&Design> {
    if let Body::Design(design) = &artefact.body { Some(design) } else { None }
}

impl Validator<'_> {
    /// What an application does by itself, once it has kept the rules of its stage.
    pub fn application(&self, artefact: &Artefact) -> Result<Meaning> {
        self.meaning_with(artefact, &Reading::default())
    }

    fn meaning_with(&self, artefact: &Artefact, reading: &Reading) -> Result<Meaning> {
        let netlist = match &artefact.body {
            Body::Function(function) => {
                let program = source::application(function, reading, self.architecture.word_bits())?;
                return Ok(Meaning::Program(if self.approximate { program.approximated() } else { program }));
            }
            Body::CoreIr(_) => return Err(Error::usage("CoreIR holds only kernels")),
            Body::Bitstream(bitstream) => bitstream.netlist(self.architecture)?,
            Body::Design(design) => {
                design.check_resources(self.architecture)?;
                design.netlist(self.architecture)?
            }
        };
        let Some(plan) = design(artefact).and_then(|design| design.plan.clone()) else {
            return wiring::check_ports(&netlist).map(|()| Meaning::Netlist(netlist));
        };
        let (kernels, word_bits) = (netlist.kernels()?, netlist.word_bits);
        let flow = Flow { kernels, plan, word_bits, arrays: netlist.arrays, place: netlist.place };
        dataflow::prove_well_formed(&flow, self.prover).map(|_| Meaning::Flow(flow))
    }

    pub(crate) fn check_applications(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        let (plan, prover) = (design(after).and_then(|design| design.plan.as_ref()), self.prover);
        let reading = plan.map(|plan| plan.reading.clone()).unwrap_or_default();
        let earlier = &self.meaning_with(before, &reading).map_err(without_meaning)?;
        let mut lemmas = Lemmas::default();
        // Kernels come first, since their counterexamples point at a PE.
        if let (Meaning::Flow(_), Some(old), Some(new)) = (earlier, design(before), design(after))
            && new.stage <= Stage::Memory
        {
            match self.compare_kernels(old, new)? {
                Verdict::Proved(proved) => lemmas.kernels = Some(proved),
                failure => return Ok(failure),
            }
        }
        let later = &self.application(after)?;
        let (is_unchanged, may_move_ports) = (before.is_same_as(after), self.may_move_ports(before, after));
        let rules = Rules { is_unchanged, is_one_step: self.is_one_step, may_move_ports };
        let step = Refinement::new(earlier, later, rules)?;
        if let Meaning::Netlist(_) = later {
            lemmas.controllers = Some(prove_stepping(self.architecture, prover)?);
        }
        let network = self.network(before, earlier, after)?;
        let witness = match (earlier, later, &network) {
            (.., Some(network)) => Witness::Network(network),
            (Meaning::Program(_), Meaning::Program(_), _) | (Meaning::Flow(_), Meaning::Flow(_), _) => {
                Witness::Identity
            }
            (Meaning::Program(program), Meaning::Flow(flow), _) => {
                Witness::Dataflow(infer::dataflow::witness(&dataflow::Pair::new(program, flow), prover)?)
            }
            (Meaning::Netlist(old), Meaning::Netlist(new), _) => {
                Witness::Cells(infer::application::pair_cells(old, new))
            }
            _ => {
                let (old, new) = (before.stage(), after.stage());
                Witness::Missing(format!("no proof leads from this {old} stage to this {new} stage"))
            }
        };
        let proved = match step.prove(&witness, &lemmas, prover) {
            Ok(proved) => Verdict::from(proved),
            Err(failure) => {
                // A wrong hint of widths changes what the source computes, so no example may rest on it.
                let as_declared = Reading { widths: Vec::new(), ..reading.clone() };
                let is_narrowed = matches!(earlier, Meaning::Program(_)) && as_declared != reading;
                let declared = is_narrowed.then(|| self.meaning_with(before, &as_declared)).transpose()?;
                let earlier = declared.as_ref().unwrap_or(earlier);
                let context = Context { earlier, later, network: network.as_ref(), prover, options: self.explaining };
                let first = explain::verdict(failure, context);
                let Some(deadline) = self.explaining.triage_ends else { return first };
                let first = first.or_else(Verdict::from_error)?;
                let context = Context { prover: &stage_bugs::prover_until(deadline, prover), ..context };
                let bugs = match witness {
                    Witness::Cells(_) if !before.stage().may_move_ports_on_way_to(after.stage()) => {
                        stage_bugs::by_mending(self.application(after)?, rules, &lemmas, context)?
                    }
                    _ => stage_bugs::by_obligations(&step, &witness, &lemmas, context)?,
                };
                // The first failure may be undecided, and a later one refuted.
                let refuted = bugs.found.first().filter(|_| !first.is_refuted()).map(|bug| bug.verdict.clone());
                return Ok(refuted.unwrap_or(first).with_bugs(bugs));
            }
        };
        let (Meaning::Program(program), Body::Function(source)) = (earlier, &before.body) else { return Ok(proved) };
        // The samples do not reach back to the start of a long sum.
        let vacuous = vacuity::stores_poison(program).then(|| crate::functions::vacuity(&before.name, source, self));
        Ok(vacuous.flatten().unwrap_or(proved.with_notes(program.approximations.clone())))
    }

    /// What lies outside the kernels, if this is the step to the memory stage.
    fn network<'a>(&self, before: &Artefact, earlier: &'a Meaning, after: &Artefact) -> Result<Option<Network<'a>>> {
        let (Meaning::Flow(flow), Some(design)) = (earlier, design(after)) else { return Ok(None) };
        if [before.stage(), design.stage] != [Stage::Scheduled, Stage::Memory] {
            return Ok(None);
        }
        let outside = design.outside_kernels(self.architecture)?;
        Ok(Some(Network::new(flow, outside, &infer::dependence::ByLatencies, self.prover)))
    }

    fn compare_kernels(&self, old: &Design, new: &Design) -> Result<Verdict> {
        new.check_resources(self.architecture)?;
        let circuit = |design: &Design| {
            let mut circuit = design.circuit("", self.architecture.pe())?;
            circuit.has_named_ports = true;
            Ok(circuit)
        };
        let later = if new.stage == Stage::Memory { circuit(&new.inside_taps())? } else { circuit(new)? };
        let is_past_pipelining = self.is_one_step && new.stage != Stage::Pipelined;
        let keeps_timing = is_past_pipelining || [old.stage, new.stage] == [Stage::Scheduled, Stage::Memory];
        let rules = kernel::Rules { keeps_timing, ..kernel::Rules::default() };
        let mut verdict =
            kernel::compare(circuit(old).map_err(without_meaning)?, later, rules, &self.prover.locally())?;
        verdict.problem_mut().into_iter().for_each(|problem| _ = problem.part.get_or_insert("the kernels".into()));
        // `run` takes arrays, not the samples of a kernel.
        verdict.counterexample_mut().into_iter().for_each(|example| example.is_replayable = false);
        Ok(verdict)
    }
}
