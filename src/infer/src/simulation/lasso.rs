//! Looks for a set of states to which a run on one input always comes back.

use cgra_tv_check::simulation::{Lasso, Run};
use cgra_tv_ir::program::Signal;
use cgra_tv_ir::program::automaton::{EXIT, PointId};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Prover;
use itertools::Itertools;

const STEMS: [usize; 3] = [8, 64, 400];
const MAX_PERIOD: usize = 32;
/// How many rounds show which bits stay, and how many periods are tried after one stem.
const ROUNDS: usize = 4;
const PERIODS: usize = 3;

fn place(run: &mut Run, steps: usize, prover: &Prover) -> Option<(PointId, Vec<Signal>)> {
    for count in 0..=steps {
        run.advance(count);
        if run.arrivals(count).len() != 1 || count.is_multiple_of(16) && prover.timeout().is_zero() {
            return None;
        }
    }
    let (&point, arrival) = run.arrivals(steps).iter().exactly_one().ok()?;
    (point != EXIT).then(|| (point, arrival.state.clone()))
}

/// How many low bits of a word are the same in both.
fn common_bits(t: &Terms, first: Signal, other: Signal) -> u32 {
    match t.as_number(first.value).zip(t.as_number(other.value)) {
        _ if first == other => t.width(first.value),
        Some((first_value, value)) if first.poison == other.poison => (first_value ^ value).trailing_zeros(),
        _ => 0,
    }
}

/// Guesses, for a run whose input is all constants.
pub fn lassos(t: &Terms, run: &mut Run, prover: &Prover) -> Vec<Lasso> {
    let mut lassos = Vec::new();
    for stem in STEMS {
        let Some((point, state)) = place(run, stem, prover) else { break };
        let rounds = |period: usize| {
            let later =
                (1..=ROUNDS).map(|round| place(run, stem + round * period, prover).filter(|(own, _)| *own == point));
            let later: Vec<_> = later.collect::<Option<_>>()?;
            let kept = |(position, &word): (usize, &Signal)| {
                later.iter().map(|(_, own)| common_bits(t, word, own[position])).min().unwrap_or(0)
            };
            Some((period, state.iter().enumerate().map(kept).collect_vec()))
        };
        let periods = (1..=MAX_PERIOD).filter_map(rounds).collect_vec();
        // The shortest periods keep the fewest bits, and one in which the whole state repeats keeps all.
        let is_whole =
            |(_, kept): &&(usize, Vec<u32>)| kept.iter().zip(&state).all(|(&bits, word)| bits == t.width(word.value));
        for (period, kept) in periods.iter().find(is_whole).into_iter().chain(periods.iter().take(PERIODS)).unique() {
            lassos.extend([false, true].map(|forgets_memory| Lasso {
                stem,
                period: *period,
                kept: kept.clone(),
                forgets_memory,
            }));
        }
    }
    lassos
}
