//! The float units are uninterpreted functions in the other proofs. Here a unit's body is proved to be its function.
//!
//! Until then an instance may give anything, while a function gives one result for one pair of operands, in either order.
//! The two agree only if no two instances in a tile ever have the same pair: then some function gives whatever the instances
//! do in a cycle, and a design that does not use the unit needs no proof of its body. Otherwise a tile could rely on two
//! instances to cancel, so the body is proved for every design.

use cgra_tv_check::definedness::require_definite;
use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{BlackBox, Op, Term};
use cgra_tv_solve::float::{Unit, UnitOutcome};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;

use super::cache::Scope;
use super::{Checker, Kind};

const IS_RIGHT: &str = "a float unit gives the reference's result for all operands";

/// A module that stands for a float function. There is one for each set of parameters that it is used with.
#[derive(Clone)]
pub struct FloatUnit {
    pub function: BlackBox,
    /// A black box has none.
    pub body: Result<TransitionSystem>,
    pub place: Place,
}

impl Checker<'_> {
    /// Adds to `proof` that each of `units` for `function` is right. One that is wrong breaks a rule only if there is no
    /// other that might be the one in use.
    pub(super) fn prove_units(&self, units: &[FloatUnit], function: BlackBox, proof: &Proof) -> Result<()> {
        let units = units.iter().filter(|unit| unit.function == function).collect_vec();
        let lemmas: Vec<Proved> =
            units.iter().map(|unit| self.prove_unit(unit)).try_collect().map_err(|error| {
                if units.len() > 1 { Error::unmodelled(&error.place, error.message) } else { error }
            })?;
        if let Some(all) = lemmas.into_iter().reduce(Proved::and) {
            self.cache.keep(Scope::Unit(function), &all);
            proof.include(&all);
        }
        Ok(())
    }

    /// That the instances of float units in `kind` are no more alike than the other proofs take them to be.
    pub(super) fn prove_instances(&self, kind: &Kind, units: &[FloatUnit], proof: &Proof) -> Result<()> {
        for &function in kind.unit_instances.iter().unique() {
            match prove_operands_differ(kind, function, self.prover) {
                Ok(lemma) => proof.include(&lemma),
                // A wrong body refutes nothing here, since it may never show.
                Err(_) => self
                    .prove_units(units, function, proof)
                    .map_err(|error| Error::unmodelled(&error.place, error.message))?,
            }
        }
        Ok(())
    }

    fn prove_unit(&self, unit: &FloatUnit) -> Result<Proved> {
        let body = unit.body.as_ref().map_err(Clone::clone)?;
        require_definite(body, self.assumptions, self.prover)?;
        let scope = Scope::Body(unit.function, body);
        if let Some(earlier) = self.cache.proof(scope, self.prover) {
            return Ok(earlier);
        }
        let proved = prove_body(body, unit.function, &unit.place, self.prover)?;
        self.cache.keep(scope, &proved);
        Ok(proved)
    }
}

fn prove_operands_differ(kind: &Kind, function: BlackBox, prover: &Prover) -> Result<Proved> {
    const NAME: &str = "no two instances of a float unit have the same operands";
    let (system, t, proof) = (&kind.system, &kind.system.terms, Proof::new(prover));
    let nexts = system.states.iter().filter_map(|state| state.next);
    let cone = t.cone(system.signals.values().chain(system.outputs.values()).copied().chain(nexts));
    let applications = cone.into_iter().filter(|&term| t.op(term) == Op::Apply(function)).collect_vec();
    // Instances whose operands are the same terms have become one application.
    let instances = kind.unit_instances.iter().filter(|&&own| own == function).count();
    if proof.discharge(Obligation::structural(NAME, applications.len() == instances)) {
        let operands = applications.iter().map(|&term| [0, 1].map(|side| t.node(term).operands()[side]));
        let never_the_same = |[[a, b], [c, d]]: [[Term; 2]; 2]| {
            let are_same = t.or(t.and(t.eq(a, c), t.eq(b, d)), t.and(t.eq(a, d), t.eq(b, c)));
            Claim::always(t, t.truth(false), are_same)
        };
        let claims = operands.array_combinations().map(never_the_same).collect_vec();
        proof.discharge(Obligation::equal(NAME, t, &claims).whole());
    }
    proof.conclude()
}

/// `system` is the module of `unit`, flattened. A wrong result breaks a rule, and what is not decided is unmodelled.
fn prove_body(system: &TransitionSystem, unit: BlackBox, place: &Place, prover: &Prover) -> Result<Proved> {
    let name = unit.name();
    let undecided =
        |reason: &str| Err(Error::unmodelled(place, format!("the float unit {name} is not proved: {reason}")));
    let word = |port: Option<&Term>| port.copied().filter(|&term| system.terms.width(term) == 16);
    let (Some(a), Some(b), Some(result)) =
        (word(system.inputs.get("a")), word(system.inputs.get("b")), word(system.outputs.get("y")))
    else {
        return undecided("it lacks the 16-bit inputs a and b, or the output y");
    };
    let read = system.terms.variables([result]);
    if let Some(state) = system.states.iter().find(|state| read.contains(&state.variable)) {
        return undecided(&format!("its result depends on the state {}", state.name));
    }
    let is_other_port = |(port, variable): &(&String, &Term)| {
        !port.starts_with('$') && ![a, b].contains(variable) && read.contains(variable)
    };
    if let Some((port, _)) = system.inputs.iter().find(is_other_port) {
        return undecided(&format!("its result depends on the input {port}"));
    }
    let proof = Proof::new(prover);
    let answer = Unit { terms: &system.terms, operands: [a, b], result }.prove(unit, &proof.prover().serving(IS_RIGHT));
    proof.discharge(Obligation::structural(IS_RIGHT, matches!(answer, UnitOutcome::Right)));
    match answer {
        UnitOutcome::Right => proof.conclude(),
        UnitOutcome::Undecided(reason) => undecided(&reason),
        UnitOutcome::Wrong { operands: [a, b], given, wanted } => Err(Error::broken_rule(
            place,
            format!("the float unit {name} gives {given:#06x} for {a:#06x} and {b:#06x}, in place of {wanted:#06x}"),
        )),
    }
}
