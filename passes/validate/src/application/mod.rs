//! The validators of whole applications. Loop indices stay symbolic, so nothing here grows with a frame.

mod delivery;
mod host;
mod iterations;
mod machines;
mod memory;
mod replay;
mod schedule;
mod upper_bits;

use crate::kernel::{self, Rules};
use cgra_tv_check::Verdict;
use cgra_tv_check::application::{self, OpenStep};
use cgra_tv_check::dataflow::{self, Pair, vacuity};
use cgra_tv_dialects::design::Design;
use cgra_tv_dialects::{Stage, source};
use cgra_tv_fabric::frame::{Array, Flow, Machine, Meaning};
use cgra_tv_fabric::prove_stepping;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::affine::{Expr, Int, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;

use crate::{Validator, resources, without_meaning};

/// Why a proof stopped.
enum Failure {
    Error(Error),
    Verdict(Box<Verdict>),
    Doubt(Box<Doubt>),
}

/// A step that did not go through. Only a replay can tell whether a result is wrong.
#[derive(Default)]
struct Doubt {
    reason: String,
    at: Label,
    /// Whether it breaks a rule of the stage even if every result is right.
    is_rule: bool,
    /// Iterations at which the step failed.
    near: Vec<Vec<Int>>,
}

type Proof<T = ()> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Verdict> for Failure {
    fn from(check: Verdict) -> Self {
        Self::Verdict(check.into())
    }
}

impl From<application::Failure> for Failure {
    fn from(failure: application::Failure) -> Self {
        match failure {
            application::Failure::Error(error) => error.into(),
            application::Failure::Open(step) => {
                let OpenStep { reason, at, is_rule, near } = *step;
                Doubt { reason, at, is_rule, near }.into()
            }
        }
    }
}

impl From<Doubt> for Failure {
    fn from(doubt: Doubt) -> Self {
        Self::Doubt(doubt.into())
    }
}

impl Doubt {
    fn new(place: &Place, reason: String) -> Self {
        Self { reason, at: Label { place: place.clone(), ..Label::default() }, ..Self::default() }
    }

    fn about(cell: &cgra_tv_fabric::frame::Cell, problem: &str) -> Self {
        Self { reason: format!("{} {problem}", cell.describe()), at: cell.label.clone(), ..Self::default() }
    }

    fn rule(self) -> Self {
        Self { is_rule: true, ..self }
    }

    fn near(self, points: impl IntoIterator<Item = Vec<Int>>) -> Self {
        Self { near: points.into_iter().collect(), ..self }
    }
}

/// A point of `system` at which one of `bounds` is negative.
fn violation(prover: &Prover, system: &System, bounds: impl IntoIterator<Item = Expr>) -> Result<Option<Vec<Int>>> {
    bounds.into_iter().find_map(|bound| prover.point(&system.and([bound.opposite()])).transpose()).transpose()
}

/// Names for the axes of an array.
pub fn axes(count: usize) -> Vec<(String, Expr)> {
    (0..count)
        .map(|axis| ("ijkl".get(axis..=axis).map_or(format!("i{axis}"), String::from), Expr::index(axis)))
        .collect()
}

fn design(artefact: &Artefact) -> Option<&Design> {
    if let Body::Design(design) = &artefact.body { Some(design) } else { None }
}

impl Validator<'_> {
    /// What an application does by itself, once it has kept the rules of its stage.
    pub fn application(&self, artefact: &Artefact) -> Result<Meaning> {
        self.meaning_with(artefact, &[])
    }

    fn meaning_with(&self, artefact: &Artefact, loop_factors: &[Int]) -> Result<Meaning> {
        let machine: Machine = match &artefact.body {
            Body::Function(function) => {
                let program = source::application(function, loop_factors, self.architecture.word_bits())?;
                return Ok(Meaning::Program(if self.approximate { program.approximated() } else { program }));
            }
            Body::CoreIr(_) => return Err(Error::usage("CoreIR holds only kernels")),
            Body::Bitstream(bitstream) => bitstream.machine(self.architecture)?,
            Body::Design(design) => {
                resources::check(design, self.architecture)?;
                design.machine(self.architecture)?
            }
        };
        let Some(plan) = design(artefact).and_then(|design| design.plan.clone()) else {
            return machine.check().map(|()| Meaning::Machine(machine));
        };
        let (kernels, word_bits) = (machine.kernels()?, self.architecture.word_bits());
        let flow = Flow { kernels, plan, word_bits, arrays: machine.arrays, place: machine.place };
        dataflow::prove_well_formed(&flow, self.prover).map(|_| Meaning::Flow(flow))
    }

    pub(crate) fn check_applications(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        let plan = design(after).and_then(|design| design.plan.as_ref());
        let earlier =
            self.meaning_with(before, plan.map_or(&[], |plan| &plan.loop_factors)).map_err(without_meaning)?;
        // Kernels come first, since their counterexamples point at a PE.
        if let (Meaning::Flow(_), Some(old), Some(new)) = (&earlier, design(before), design(after))
            && new.stage <= Stage::Memory
            && let Some(failure) = self.compare_kernels(old, new)?
        {
            return Ok(failure);
        }
        let later = self.application(after)?;
        require_same_arrays(earlier.arrays(), later.arrays(), &place(after))?;
        self.require_same_host(&earlier, &later)?;
        match self.prove((before, &earlier), (after, &later)) {
            Ok(()) => {}
            Err(Failure::Error(error)) => return Err(error),
            Err(Failure::Verdict(check)) => return Ok(*check),
            Err(Failure::Doubt(doubt)) => {
                return replay::resolve(*doubt, &earlier, &later, self.prover, self.explaining);
            }
        }
        if !before.is_same_as(after)
            && let Some(reason) = nothing_to_compare(&earlier, self.prover)?
        {
            return Err(Error::unmodelled(&place(before), reason));
        }
        // The samples do not reach back to the start of a long sum.
        if let (Meaning::Program(program), Body::Function(source)) = (&earlier, &before.body)
            && vacuity::stores_poison(program)
            && let Some(unknown) = crate::functions::vacuity(&before.name, source, self)
        {
            return Ok(unknown);
        }
        Ok(Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes(if let Meaning::Program(program) = earlier {
            program.approximations
        } else {
            Vec::new()
        }))
    }

    /// No step may begin to ask the host for zeros above narrow elements.
    fn require_same_host(&self, earlier: &Meaning, later: &Meaning) -> Result<()> {
        let Meaning::Machine(new) = later else { return Ok(()) };
        let was_free = if let Meaning::Machine(old) = earlier { old.ignores_upper_bits } else { self.is_one_step };
        match new.narrow_inputs().next() {
            Some((input, _)) if was_free && !new.ignores_upper_bits => {
                Err(new.cells[input].broken("must ignore its upper bits, but the design does not state that"))
            }
            _ => Ok(()),
        }
    }

    fn prove(&self, (before, earlier): (&Artefact, &Meaning), (after, later): (&Artefact, &Meaning)) -> Proof {
        let prover = self.prover;
        match later {
            Meaning::Flow(flow) => schedule::check(flow, prover, Some(self.explaining))?,
            Meaning::Machine(_) => prove_stepping(self.architecture, prover)?,
            Meaning::Program(_) => {}
        }
        host::check_order(later, prover)?;
        self.prove_step((before, earlier), (after, later))?;
        match later {
            Meaning::Machine(machine) if machine.ignores_upper_bits => upper_bits::prove(machine, prover),
            _ => Ok(()),
        }
    }

    /// For a host that drives zeros above narrow elements.
    fn prove_step(&self, (before, earlier): (&Artefact, &Meaning), (after, later): (&Artefact, &Meaning)) -> Proof {
        let prover = self.prover;
        match (earlier, later, &before.body, &after.body) {
            (_, _, Body::Function(old), Body::Function(new)) if old.is_same_as(new) => Ok(()),
            (Meaning::Program(_), Meaning::Program(_), ..) => {
                Err(Doubt::new(&place(after), "the loop nests differ".into()).into())
            }
            (Meaning::Program(program), Meaning::Flow(flow), ..) => {
                let pair = Pair::new(program, flow);
                Ok(pair.prove(&cgra_tv_infer::dataflow::witness(&pair, prover)?, &cgra_tv_check::Proof::new(prover))?)
            }
            (Meaning::Flow(old), Meaning::Flow(new), ..) => {
                schedule::require_sound(old, prover)?;
                Ok(dataflow::prove_same_plan(old, new, &cgra_tv_check::Proof::new(prover))?)
            }
            (Meaning::Flow(flow), _, _, Body::Design(design))
                if [before.stage(), design.stage] == [Stage::Scheduled, Stage::Memory] =>
            {
                schedule::require_sound(flow, prover)?;
                design.inside_taps().machine(self.architecture)?.kernels()?;
                let outside = design.outside_taps().machine(self.architecture)?;
                memory::prove(flow, &upper_bits::with_masks_as_ports(outside, prover), prover, self.explaining)
            }
            (Meaning::Machine(old), Meaning::Machine(new), ..) => {
                machines::prove(old, new, self.may_move_ports(before, after), prover)
            }
            _ => {
                let reason =
                    format!("no proof leads from this {} stage to this {} stage", before.stage(), after.stage());
                Err(Doubt::new(&place(after), reason).into())
            }
        }
    }

    /// The verdict, unless the kernels of `new` are proved to compute what those of `old` do.
    fn compare_kernels(&self, old: &Design, new: &Design) -> Result<Option<Verdict>> {
        resources::check(new, self.architecture)?;
        let circuit = |design: &Design| {
            let mut circuit = design.circuit("", self.architecture.pe())?;
            circuit.has_named_ports = true;
            Ok(circuit)
        };
        let later = if new.stage == Stage::Memory { circuit(&new.inside_taps())? } else { circuit(new)? };
        let is_past_pipelining = self.is_one_step && new.stage != Stage::Pipelined;
        let keeps_timing = is_past_pipelining || [old.stage, new.stage] == [Stage::Scheduled, Stage::Memory];
        let rules = Rules { keeps_timing, ..Rules::default() };
        let mut check = kernel::compare(circuit(old).map_err(without_meaning)?, later, rules, self.prover)?;
        check.problem_mut().into_iter().for_each(|problem| _ = problem.part.get_or_insert("the kernels".into()));
        // `run` takes arrays, not the samples of a kernel.
        check.counterexample_mut().into_iter().for_each(|example| example.is_replayable = false);
        Ok((!check.is_proved()).then_some(check))
    }
}

fn nothing_to_compare(earlier: &Meaning, prover: &Prover) -> Result<Option<&'static str>> {
    let has_output = match earlier {
        Meaning::Program(program) => return vacuity::reason(program, prover),
        Meaning::Flow(flow) => !flow.plan.exports.is_empty(),
        Meaning::Machine(machine) => machine.outputs().next().is_some(),
    };
    Ok((!has_output).then_some(vacuity::NO_OUTPUT))
}

fn place(artefact: &Artefact) -> Place {
    match &artefact.body {
        Body::Function(function) => function.place().clone(),
        Body::CoreIr(module) => module.place.clone(),
        Body::Design(design) => design.place.clone(),
        Body::Bitstream(bitstream) => bitstream.place.clone(),
    }
}

fn require_same_arrays(before: &[Array], after: &[Array], place: &Place) -> Result<()> {
    let signature = |arrays: &[Array]| {
        let kinds = arrays.iter().map(|array| format!("{} {array}", if array.is_output { "out" } else { "in" }));
        itertools::join(kinds, ", ")
    };
    let names = |arrays: &'_ [Array]| arrays.iter().map(|array| array.name.clone()).collect::<Vec<_>>();
    let sorted = |arrays| itertools::sorted(names(arrays)).collect::<Vec<_>>();
    match [signature(before), signature(after)] {
        [old, new] if old != new => {
            Err(Error::broken_rule(place, format!("the arrays changed from ({old}) to ({new})")))
        }
        _ if names(before) != names(after) && sorted(before) == sorted(after) => {
            Err(Error::broken_rule(place, format!("the arrays changed places: {}", names(after).join(", "))))
        }
        _ => Ok(()),
    }
}
