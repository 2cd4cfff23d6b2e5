//! The first signal at which two kernels diverge: the earliest of the later kernel that the earlier has no equal for, on a
//! path of such signals to the wrong output. Simulation says which signals are equal.

use cgra_tv_check::evidence::{Divergence, Observation};
use cgra_tv_check::streams::{Miter, Point};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms, mask};
use cgra_tv_solve::Simulation;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// A labelled signal in one cycle.
#[derive(Clone, Copy)]
struct Signal<'a> {
    term: Term,
    cycle: u32,
    label: &'a Label,
}

struct Search<'a> {
    t: &'a Terms,
    earlier: Vec<Signal<'a>>,
    /// Under the counterexample.
    values: Evaluator,
    simulation: Simulation<'a>,
}

pub fn first(miter: &Miter, point: Point, assignment: &Assignment) -> Option<Divergence> {
    let (t, roots) = (miter.terms(), point.sides.map(|side| side.value));
    let [earlier, later] = [0, 1].map(|side| signals(miter, side, roots[side]));
    let (values, simulation) = (Evaluator::once(t, roots, assignment), Simulation::new(t, &roots, 64));
    let mut search = Search { t, earlier, values, simulation };
    let diverging = search.diverging(&later, roots[1]);
    let (signal, partner) = match diverging.iter().find_map(|&own| Some((own, search.counterpart(own)?))) {
        Some((signal, partner)) => (signal, Some(partner)),
        None => {
            let signal = *diverging.iter().find(|own| !t.is_constant(own.term)).or(diverging.last())?;
            (signal, search.most_alike(signal))
        }
    };
    Some(Divergence { before: partner.map(|own| search.observe(own)), after: search.observe(signal) })
}

/// The labelled signals of one side, in each cycle in which `root` depends on them, inputs first.
fn signals<'a>(miter: &Miter<'a>, side: usize, root: Term) -> Vec<Signal<'a>> {
    let (t, side, mut signals) = (miter.terms(), &miter.sides[side], Vec::new());
    let cone = t.cone([root]);
    for (original, label) in &side.circuit.labels {
        signals.extend(side.unrolling.copies(*original).map(|(cycle, term)| Signal { term, cycle, label }));
    }
    signals.retain(|signal| cone.binary_search(&signal.term).is_ok() && t.node(signal.term).is_narrow());
    signals.sort_by_key(|signal| signal.term);
    signals
}

impl<'a> Search<'a> {
    /// Those of `later` from which a path leads to `root` past no signal that the earlier kernel has too.
    fn diverging(&mut self, later: &[Signal<'a>], root: Term) -> Vec<Signal<'a>> {
        let mut behaviour = |term: Term| (self.simulation.signature(term), self.values.words(term)[0]);
        let known: FxHashSet<_> = self.earlier.iter().map(|signal| behaviour(signal.term)).collect();
        let inner = later.iter().map(|signal| signal.term).filter(|&term| term != root);
        let agreed: FxHashSet<Term> = inner.filter(|&term| known.contains(&behaviour(term))).collect();
        let unexplained = self.t.cone_until([root], |term| agreed.contains(&term));
        later.iter().copied().filter(|signal| unexplained.binary_search(&signal.term).is_ok()).collect()
    }

    /// Words are compared as far as the narrower goes: a narrow value has anything above it.
    fn differ(&self, a: Term, b: Term) -> bool {
        (self.values.words(a)[0] ^ self.values.words(b)[0]) & mask(self.t.width(a).min(self.t.width(b))) != 0
    }

    /// The last earlier signal of the same tile or source line, if all of those have other values.
    fn counterpart(&self, Signal { term, label, .. }: Signal) -> Option<Signal<'a>> {
        let corresponds = |other: &Label| match (label.tile, other.tile) {
            (Some(tile), Some(other)) => tile == other,
            _ => label.place.line > 0 && label.place == other.place,
        };
        let is_bit = |term: Term| self.t.width(term) == 1;
        let candidates = self.earlier.iter().filter(|own| is_bit(own.term) == is_bit(term) && corresponds(own.label));
        let candidates = candidates.copied().collect_vec();
        candidates.last().copied().filter(|_| candidates.iter().all(|own| self.differ(term, own.term)))
    }

    /// The earlier signal that most often has the same value, if it has on most inputs but not on this one.
    fn most_alike(&mut self, Signal { term, .. }: Signal) -> Option<Signal<'a>> {
        let lanes = self.simulation.words(term).to_vec();
        let mut agreement =
            |other: Term| self.simulation.words(other).iter().zip(&lanes).filter(|(a, b)| a == b).count();
        let candidates = self.earlier.iter().filter(|other| self.t.width(other.term) == self.t.width(term));
        let (score, &closest) = candidates.map(|own| (agreement(own.term), own)).max_by_key(|&(score, _)| score)?;
        (score > lanes.len() / 2 && self.differ(term, closest.term)).then_some(closest)
    }

    fn observe(&self, Signal { term, cycle, label }: Signal) -> Observation {
        let value = self.values.get(term, 0).bits().to_string();
        Observation { signal: label.text.clone(), value, cycle, tile: label.tile, place: label.place.clone() }
    }
}
