//! Follows a program value by value, so that its proof does not depend on how a core spells its multiplexers.

use cgra_tv_check::problem::{Origin, Signal};
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover, Simulation, any_violation};
use itertools::Itertools;

use crate::bridge::{asking, choices};

pub const SAMPLES: usize = 1024;
/// No field of an instruction is wider.
const FIELD: u32 = 8;

/// Each value of the oracle in turn, with the signal that most often holds it.
pub fn holders<'a>(
    t: &Terms,
    signals: &'a [Signal],
    domain: Term,
    simulation: &mut Simulation,
) -> Vec<[&'a Signal; 2]> {
    let of = |origin| signals.iter().filter(move |signal| signal.origin == origin);
    let counted = simulation.words(domain).iter().positions(|&bit| bit == 1).collect_vec();
    let pair = |wanted: &'a Signal| {
        let values = simulation.words(wanted.word.term).to_vec();
        let alike = of(Origin::Later).filter(|given| t.width(given.word.term) == t.width(wanted.word.term));
        let ranked = alike.map(|given| {
            let own = simulation.words(given.word.term);
            (counted.iter().filter(|&&sample| own[sample] != values[sample]).count(), given)
        });
        let (_, given) = ranked.min_by_key(|own| own.0).filter(|own| 2 * own.0 < counted.len())?;
        Some([wanted, given])
    };
    of(Origin::Earlier).filter(|wanted| t.node(wanted.word.term).is_narrow()).filter_map(pair).collect()
}

/// `term`, with the second of each pair in place of the first.
pub fn mended(t: &Terms, replacements: &[[Term; 2]], term: Term) -> Term {
    let mut copier = Copier::new(t, t);
    replacements.iter().for_each(|&[given, wanted]| copier.bind(given, wanted));
    copier.copy(term)
}

/// The bit that is 1 where the data that `term` depends on is as in `assignment`. The program stays open.
fn same_data(t: &Terms, term: Term, assignment: &Assignment) -> Term {
    let data =
        t.variables([term]).into_iter().filter(|&own| t.node(own).is_narrow() && t.width(own) > FIELD).collect_vec();
    let values = Evaluator::once(t, data.iter().copied(), assignment);
    t.all(data.iter().map(|&own| t.equals(own, values.words(own)[0])))
}

/// Proves the claims with each signal that is proved to hold a value of the oracle replaced by it.
/// A failure shows nothing. It gives the data on which a signal first went wrong, as a bit, to look there first.
pub fn prove(prover: &Prover, t: &Terms, signals: &[Signal], claims: &[Claim]) -> Result<(), Option<Term>> {
    let when = t.any(claims.iter().map(|claim| claim.when).unique());
    let ask = |claim: Claim, replacements: &[[Term; 2]]| {
        let claim = Claim { after: mended(t, replacements, claim.after), ..claim };
        let known = replacements.iter().map(|&[_, wanted]| wanted).collect_vec();
        let after = choices::differ(prover, t, claim, &known);
        asking::prove(prover, t, &[Claim { before: t.truth(false), after, ..claim }])
    };
    let fails = any_violation(t, claims);
    let mut simulation = Simulation::new(t, &[fails], SAMPLES);
    if simulation.words(fails).contains(&1) {
        return Err(None);
    }
    let (mut replacements, mut suspect) = (Vec::new(), None);
    for pair in holders(t, signals, when, &mut simulation) {
        let [before, after] = pair.map(|signal| signal.word.term);
        match ask(Claim { before, after, when }, &replacements) {
            Outcome::Proved => replacements.push([after, before]),
            Outcome::Refuted { assignment, .. } => _ = suspect.get_or_insert_with(|| same_data(t, before, &assignment)),
            Outcome::Unknown(_) => return Err(suspect),
        }
    }
    claims.iter().all(|&claim| ask(claim, &replacements).is_proved()).then_some(()).ok_or(suspect)
}
