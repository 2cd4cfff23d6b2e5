//! Finds a register correspondence between Verilog and its model, or else an input on which they differ.
//!
//! Names are tried first (`names`). Where they do not do, both sides are run (`samples`), and each register is expressed
//! over those of the other side (`express`, `bus`, `memories`). What fails in the checker is revised (`pairing`).

mod bus;
mod counterparts;
mod express;
pub mod falsify;
mod invariants;
mod memories;
mod names;
mod pairing;
mod samples;

use cgra_tv_check::correspondence::{Broken, Doubt, Effort, Failure, Search, Systems, Witness};

pub use counterparts::{Counterpart, counterparts};
use pairing::Pairing;
use samples::Samples;

/// How often a pair is given up, by effort.
const GENERAL_REVISIONS: usize = 4;
const CONFIGURED_REVISIONS: usize = 24;

type Check<'a> = &'a mut dyn FnMut(&Witness) -> Result<(), Failure>;

pub struct Inferred;

impl Search for Inferred {
    fn run(&self, systems: Systems, effort: Effort, check: Check) -> Result<(), Doubt> {
        let mut blamed = None;
        if names::are_complete(systems) {
            let Err(signal) = by_name(systems, effort, check) else { return Ok(()) };
            if names::explain_registers(systems) {
                return Err(Doubt { signal, is_likely_difference: true });
            }
            blamed = Some(signal);
        }
        let doubted = |own: Doubt| Doubt { signal: blamed.unwrap_or(own.signal), ..own };
        by_behaviour(systems, effort, check).map_err(doubted)
    }
}

/// For a configured tile, a pair that fails is dropped for as long as the outputs can do without it.
fn by_name(systems: Systems, effort: Effort, check: Check) -> Result<(), String> {
    let mut witness =
        Witness { registers: names::registers(systems), wires: names::wires(systems), ..Witness::default() };
    if effort == Effort::Configured {
        witness.invariants = invariants::for_pairs(systems, &witness.registers);
    }
    let (mut first_blamed, mut revisions) = (None, if effort == Effort::General { 0 } else { CONFIGURED_REVISIONS });
    while let Err(failure) = check(&witness) {
        match failure.broken {
            Broken::Invariant(broken) => witness.invariants.retain(|&invariant| invariant != broken),
            Broken::Register(broken) if revisions > 0 => {
                first_blamed.get_or_insert_with(|| names::blamed(systems, &failure));
                witness.registers.retain(|&pair| pair != broken);
                revisions -= 1;
            }
            _ => return Err(first_blamed.unwrap_or_else(|| names::blamed(systems, &failure))),
        }
    }
    Ok(())
}

fn by_behaviour(systems: Systems, effort: Effort, check: Check) -> Result<(), Doubt> {
    let samples = Samples::new(systems).ok_or(Doubt { signal: "some signal".into(), is_likely_difference: false })?;
    let (mut pairing, mut doubt) = (Pairing::new(systems, &samples, effort), None);
    let wires = counterparts::equal_wires(systems, &samples, &pairing.witness());
    let mut revisions = match effort {
        _ if samples.do_outputs_differ => 0,
        Effort::General => GENERAL_REVISIONS,
        Effort::Configured => CONFIGURED_REVISIONS,
    };
    loop {
        let witness = Witness { wires: wires.clone(), ..pairing.witness() };
        let Err(failure) = check(&witness) else { return Ok(()) };
        log::debug!("a witness by behaviour fails at {} ({:?})", names::blamed(systems, &failure), failure.broken);
        let is_likely_difference = samples.do_outputs_differ || pairing.is_complete(&witness);
        let first = doubt.get_or_insert_with(|| Doubt {
            signal: names::blamed(systems, &failure),
            is_likely_difference: is_likely_difference && !samples.has_further_inputs,
        });
        // Invariants are mere guesses, and there are only so many.
        let is_guess = matches!(failure.broken, Broken::Invariant(_)) && effort == Effort::Configured;
        if revisions == 0 || !pairing.revise(&witness, &failure.broken) {
            return Err(first.clone());
        }
        revisions -= usize::from(!is_guess);
    }
}
