//! One step of an application, as one proof: the later side ends with the outputs of the earlier.
//!
//! The later side must first be sound by itself: its schedule takes no word early, its controllers follow their closed
//! forms, and its ports serve a host with one buffer for each array. The step is then proved by the checker for its pair
//! of meanings, for a host that drives zeros above narrow elements. Where the later side says that it ignores those
//! bits, that is proved last. There is no checker for stages that are further apart.

use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::{Failure, Failures, Meaning, Network, OpenStep, Step, cells, holds, host, schedule, upper_bits};
use crate::dataflow::{self, vacuity};
use crate::{Proof, Proved};

#[derive(Clone, Copy)]
pub struct Rules {
    /// Both sides are read from one and the same function.
    pub is_unchanged: bool,
    /// The later side comes straight from the earlier, so it may ask nothing new of the host.
    pub is_one_step: bool,
    pub may_move_ports: bool,
}

pub enum Witness<'a> {
    /// Two sources or two flows need none.
    Identity,
    Dataflow(dataflow::Witness),
    /// What lies outside the kernels of the later side.
    Network(&'a Network<'a>),
    Cells(cells::Witness),
    /// Why there is none.
    Missing(String),
}

/// What other checkers have proved of the same two sides.
#[derive(Default)]
pub struct Lemmas {
    /// The later kernels compute what those of an earlier flow do.
    pub kernels: Option<Proved>,
    /// The fabric's controllers follow their closed forms.
    pub controllers: Option<Proved>,
}

/// Two sides with the same arrays.
pub struct Refinement<'a> {
    earlier: &'a Meaning,
    later: &'a Meaning,
    rules: Rules,
}

impl<'a> Refinement<'a> {
    pub fn new(earlier: &'a Meaning, later: &'a Meaning, rules: Rules) -> Result<Self> {
        require_same_arrays(earlier.arrays(), later.arrays(), later.place())?;
        // No step may begin to ask the host for zeros above narrow elements.
        let was_free = if let Meaning::Netlist(old) = earlier { old.ignores_upper_bits } else { rules.is_one_step };
        if let Meaning::Netlist(new) = later
            && let Some((input, _)) = new.narrow_inputs().next()
            && was_free
            && !new.ignores_upper_bits
        {
            return Err(new.cells[input].broken("must ignore its upper bits, but the design does not state that"));
        }
        Ok(Self { earlier, later, rules })
    }

    pub fn prove(&self, witness: &Witness, lemmas: &Lemmas, prover: &Prover) -> Step<Proved> {
        let proof = Proof::new(prover);
        self.oblige(witness, lemmas, &proof, &Failures::first())?;
        Ok(proof.conclude()?)
    }

    /// For triage: each port or statement whose obligations fail, and what ended the proof early, if anything did.
    pub fn failures(&self, witness: &Witness, lemmas: &Lemmas, prover: &Prover) -> (Vec<Failure>, Option<Failure>) {
        let failures = Failures::collected();
        let ending = self.oblige(witness, lemmas, &Proof::new(prover), &failures).err();
        (failures.into_kept(), ending)
    }

    fn oblige(&self, witness: &Witness, lemmas: &Lemmas, proof: &Proof, failures: &Failures) -> Step {
        match self.later {
            Meaning::Program(_) => {}
            Meaning::Flow(flow) => schedule::prove(flow, proof, failures)?,
            Meaning::Netlist(_) => include(proof, "the controllers follow their closed forms", &lemmas.controllers),
        }
        host::prove(self.later, proof, failures)?;
        self.prove_outputs(witness, lemmas, proof, failures)?;
        if let Meaning::Netlist(netlist) = self.later
            && netlist.ignores_upper_bits
        {
            upper_bits::prove(netlist, proof)?;
        }
        if !self.rules.is_unchanged
            && let Some(reason) = self.vacuity(proof.prover())?
        {
            return Err(Error::unmodelled(self.earlier.place(), reason).into());
        }
        Ok(())
    }

    fn prove_outputs(&self, witness: &Witness, lemmas: &Lemmas, proof: &Proof, failures: &Failures) -> Step {
        let open = |reason: &str| Err(OpenStep::new(self.later.place(), reason.into()).into());
        let from_flow = |flow: &Flow| {
            include(proof, "the kernels are the same", &lemmas.kernels);
            schedule::prove(flow, proof, &Failures::first()).map_err(|failure| of_earlier_side(failure, flow))
        };
        match (self.earlier, self.later, witness) {
            (Meaning::Program(_), Meaning::Program(_), Witness::Identity) => {
                let is_same = holds(proof, "both sides are the same function", self.rules.is_unchanged);
                if is_same { Ok(()) } else { open("the loop nests differ") }
            }
            (Meaning::Program(program), Meaning::Flow(flow), Witness::Dataflow(witness)) => {
                dataflow::Pair::new(program, flow).prove(witness, proof)
            }
            (Meaning::Flow(old), Meaning::Flow(new), Witness::Identity) => {
                from_flow(old)?;
                dataflow::prove_same_plan(old, new, proof)
            }
            (Meaning::Flow(flow), Meaning::Netlist(_), Witness::Network(network))
                if std::ptr::eq(flow, network.flow) =>
            {
                from_flow(flow)?;
                network.prove(proof, failures)
            }
            (Meaning::Netlist(old), Meaning::Netlist(new), Witness::Cells(witness)) => {
                cells::prove(old, new, witness, self.rules.may_move_ports, proof)
            }
            (.., Witness::Missing(reason)) => open(reason),
            _ => open("the witness is for another kind of step"),
        }
    }

    /// Why the earlier side asks nothing of the later, if that is so.
    fn vacuity(&self, prover: &Prover) -> Result<Option<&'static str>> {
        let has_output = match self.earlier {
            Meaning::Program(program) => {
                let plan = if let Meaning::Flow(flow) = self.later { Some(&flow.plan) } else { None };
                return vacuity::reason(program, plan, prover);
            }
            Meaning::Flow(flow) => !flow.plan.exports.is_empty(),
            Meaning::Netlist(netlist) => netlist.outputs().next().is_some(),
        };
        Ok((!has_output).then_some(vacuity::NO_OUTPUT))
    }
}

/// Without the lemma, `name` stays open.
fn include(proof: &Proof, name: &'static str, lemma: &Option<Proved>) {
    match lemma {
        Some(lemma) => proof.include(lemma),
        None => _ = holds(proof, name, false),
    }
}

/// A fault of the earlier schedule says nothing of the later side.
fn of_earlier_side(failure: Failure, flow: &Flow) -> Error {
    match failure {
        Failure::Error(error) if error.kind != ErrorKind::BrokenRule => error,
        Failure::Error(error) => Error::unmodelled(&error.place, format!("in the earlier design, {}", error.message)),
        _ => Error::unmodelled(&flow.place, "in the earlier design, a read comes before its write"),
    }
}

fn require_same_arrays(before: &[Array], after: &[Array], place: &Place) -> Result<()> {
    let kind = |array: &Array| format!("{} {array}", if array.is_output { "out" } else { "in" });
    let [old, new] = [before, after].map(|arrays| arrays.iter().map(kind).join(", "));
    let [old_names, names] = [before, after].map(|arrays| arrays.iter().map(|array| &array.name).collect_vec());
    if old != new {
        Err(Error::broken_rule(place, format!("the arrays changed from ({old}) to ({new})")))
    } else if old_names != names && old_names.iter().sorted().eq(names.iter().sorted()) {
        Err(Error::broken_rule(place, format!("the arrays changed places: {}", names.iter().format(", "))))
    } else {
        Ok(())
    }
}
