//! Proves that a tile, under the settings of a witness, moves the wanted words.
//!
//! The tile is unrolled from its start to the last wanted word. The settings and the held inputs are constants. Every other
//! input, and every state without an initial value, is free, so the proof covers all data and all first contents. A setting
//! that is a register is taken as constant too, so it is first proved that the running tile never changes it.
//!
//! Nothing is claimed of other cycles. Within the listed ones the check is complete, as far as the prover's time allows.

use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::system::configuration::{Problem, SettingRegister};
use cgra_tv_ir::term::{Bits, Copier, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use crate::definedness::{Use, require_no_x};
use crate::{Obligation, Proof, Proved};

pub struct Witness {
    /// One for each setting of the problem.
    pub values: Vec<Bits>,
}

pub struct Checker<'a> {
    problem: &'a Problem,
    proof: Proof,
}

impl<'a> Checker<'a> {
    /// Proves what needs no witness. A register that may change is bad input, and no search is worth starting.
    pub fn new(problem: &'a Problem, prover: &Prover) -> Result<Self> {
        let (t, proof) = (&problem.system.terms.clone(), Proof::new(prover));
        let mut running = Copier::new(t, t);
        problem.hold.iter().for_each(|(input, value)| running.bind(*input, t.constant(value)));
        for SettingRegister { state, name, place } in &problem.registers {
            let next = state.next.map_or_else(|| t.variable(t.width(state.variable)), |next| running.copy(next));
            let stays = [Claim::always(t, state.variable, next)];
            match proof.discharge(Obligation::equal("each setting keeps its value", t, &stays)) {
                Outcome::Proved => {}
                Outcome::Unknown(reason) => return Err(Error::unmodelled(place, reason)),
                Outcome::Refuted { .. } => {
                    let problem = format!("{name:?} may change while the tile runs; hold the inputs that write it");
                    return Err(Error::bad_input(place, problem));
                }
            }
        }
        Ok(Self { problem, proof })
    }

    /// Fails as *unknown* on a wrong witness, and where an `x` reaches a wanted word without `--assume synthesis`.
    pub fn check(self, witness: &Witness, assumptions: &Assumptions) -> Result<Proved> {
        let (Self { problem, proof }, t) = (self, &Terms::default());
        let system = &problem.system;
        let widths = problem.settings.iter().map(|setting| system.terms.width(setting.variable));
        if !widths.eq(witness.values.iter().map(Bits::width)) {
            return Err(Error::unmodelled(&problem.place, "the witness does not fit the settings"));
        }
        let (settings, mut undefined) =
            (witness.values.iter().map(|value| t.constant(value)).collect_vec(), Undefined::default());
        let words = problem.words(t, &settings, problem.transfers.len(), |unrolling, _, variable| {
            let free = t.variable_like(system.terms.node(variable));
            unrolling.set(variable, free);
            undefined.add_copy(free, &system.undefined, variable);
        });
        let claims = words.iter().map(|&[input, output]| Claim::always(t, input, output)).collect_vec();
        if let Outcome::Unknown(reason) = proof.discharge(Obligation::equal("each wanted word arrives", t, &claims)) {
            return Err(Error::unmodelled(&problem.place, reason));
        }
        if !assumptions.grants(Assumption::Synthesis) {
            let uses = words.iter().map(|&[_, output]| Use { value: output, when: t.truth(true) });
            require_no_x(&undefined, t, &uses.collect_vec(), proof.prover())?;
        }
        proof.conclude()
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::error::ErrorKind;
    use cgra_tv_ir::system::configuration::{Event, Setting, Transfer};
    use cgra_tv_ir::system::{State, TransitionSystem};

    use super::*;

    /// The output should be the input of the cycle before, which it is if the register `late` is 1. `load` clears that.
    fn delay(holds_load: bool) -> Problem {
        let (mut system, t) = (TransitionSystem::default(), Terms::default());
        let [input, stored, late, load] = [8, 8, 1, 1].map(|width| t.variable(width));
        let output = t.ite(late, stored, input);
        system.inputs.extend([("in".into(), input), ("load".into(), load)]);
        system.states.push(State { name: "stored".into(), variable: stored, initial: None, next: Some(input) });
        let state = State { name: "late".into(), variable: late, initial: None, next: Some(t.and(late, t.not(load))) };
        Problem {
            system: TransitionSystem { terms: t, ..system },
            settings: vec![Setting { name: "late".into(), variable: late }],
            registers: vec![SettingRegister { state, name: "late".into(), place: Default::default() }],
            transfers: vec![Transfer {
                input: Event { step: 0, port: input },
                output: Event { step: 1, port: output },
            }],
            hold: holds_load.then(|| (load, Bits::new(1, 0))).into_iter().collect(),
            ..Problem::default()
        }
    }

    fn check(problem: &Problem, values: Vec<Bits>) -> Result<Proved> {
        Checker::new(problem, &Prover::default())?.check(&Witness { values }, &Assumptions::default())
    }

    #[test]
    fn only_the_right_values_give_a_proof() {
        assert_eq!(check(&delay(true), vec![Bits::new(1, 1)]).unwrap().obligations().count(), 2);
        for wrong in [vec![Bits::new(1, 0)], vec![Bits::new(2, 1)], vec![Bits::new(1, 1); 2], Vec::new()] {
            assert!(matches!(check(&delay(true), wrong).unwrap_err().kind, ErrorKind::Unmodelled));
        }
    }

    #[test]
    fn a_setting_that_may_change_is_refused() {
        assert!(matches!(check(&delay(false), vec![Bits::new(1, 1)]).unwrap_err().kind, ErrorKind::BadInput));
    }
}
