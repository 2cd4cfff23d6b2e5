//! The guards against an empty proof. Each needs an example: operands for which something is asked.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::{Outcome, Prover};
use itertools::Itertools;

use super::{Assumed, Miter};
use crate::problem::{Origin, Signal};
use crate::waiver::Waivers;
use crate::{Obligation, Proof, Proved};

const CONSISTENT: &str = "the assumptions can hold";
const COMPARED: &str = "each result is compared somewhere";

/// A miter that asks something. Its domain, and the condition of each comparison, hold all the assumptions and waivers.
pub struct Question {
    miter: Miter,
    pub(super) is_not_vacuous: Proved,
    /// The formulas of the inputs that it is not about.
    pub waivers: Vec<String>,
}

impl Question {
    /// A miter that asks nothing is bad input. `prover` needs no second opinion, since its examples are replayed.
    pub fn new(mut miter: Miter, waivers: &Waivers, prover: &Prover) -> Result<Self> {
        let (t, mut domain, proof) = (&miter.terms, miter.domain, Proof::new(prover));
        let require = |name, bit: Term, place: &Place, otherwise: &str| match proof
            .discharge(Obligation::satisfiable(name, t, bit))
        {
            Outcome::Refuted { .. } => Ok(()),
            Outcome::Proved => Err(Error::bad_input(place, format!("{otherwise}, so nothing would be checked"))),
            Outcome::Unknown(reason) => Err(Error::unmodelled(place, format!("it may be that {otherwise}: {reason}"))),
        };
        if miter.comparisons.is_empty() {
            return Err(Error::bad_input(&miter.place, "the two bridges map no result in common"));
        }
        require(CONSISTENT, domain, &miter.place, "no operands are as `fix` says")?;
        for Assumed { holds, text, place } in &miter.assumptions {
            domain = t.and(domain, *holds);
            let otherwise = format!("`{text}` never holds with the ties and the assumptions before it");
            require(CONSISTENT, domain, place, &otherwise)?;
        }
        for parts in miter.comparisons.raw.chunk_by(|a, b| a.result == b.result && a.place == b.place) {
            let name = if let [only] = parts { &only.name } else { &parts[0].result };
            let ever = t.any(parts.iter().map(|part| part.when).unique());
            require(COMPARED, t.and(domain, ever), &parts[0].place, &format!("{name} is never compared"))?;
        }

        // A faulty implementation must not choose what is waived.
        let may_name = |signal: &&Signal| {
            signal.origin == Origin::Input || signal.origin == Origin::Earlier && !miter.is_against_rival
        };
        let look_up = |name: &str| Some(miter.signals.iter().filter(may_name).find(|signal| signal.name == name)?.word);
        let waived = waivers.of(&miter.name, t, &look_up);
        waived.require_rest(&miter.name, t, t.and(domain, miter.is_compared()), prover)?;
        miter.domain = t.and(domain, t.not(waived.when));
        miter.comparisons.iter_mut().for_each(|comparison| comparison.when = t.and(comparison.when, miter.domain));
        Ok(Self { miter, is_not_vacuous: proof.conclude()?, waivers: waived.formulas })
    }

    pub fn miter(&self) -> &Miter {
        &self.miter
    }
}
