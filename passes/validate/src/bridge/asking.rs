//! How the default prover is best asked about a core.

use std::time::Duration;

use cgra_tv_ir::term::Terms;
use cgra_tv_solve::{Claim, Outcome, Prover};

const GLANCE: Duration = Duration::from_millis(600);

/// Most questions are control logic, which Z3 decides sooner than a search for equal signals ends.
pub fn prove(prover: &Prover, t: &Terms, claims: &[Claim]) -> Outcome {
    let is_default = prover.backends().iter().all(|backend| backend.name() == "auto");
    match is_default.then(|| prover.within(GLANCE.min(prover.timeout())).prove_cases(t, claims)) {
        None | Some(Outcome::Unknown(_)) => prover.prove(t, claims),
        Some(decided) => decided,
    }
}
