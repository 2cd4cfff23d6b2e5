//! Adds moves to a witness for the runs that none of its moves fits, and the pairs that they lead to.

use cgra_tv_check::simulation::{CutPair, Move, PairId, Relation, Segment};
use cgra_tv_ir::program::Side::{self, Later};
use cgra_tv_ir::program::automaton::{Automaton, EXIT, PointId};
use itertools::Itertools;

use super::align::Aligner;
use super::lanes::Lanes;
use super::samples::Samples;
use super::search::{Notes, Outcome, Search};

const MAX_MOVES: usize = 64;

/// The paths from `start` through these points, by the positions of their edges.
fn paths(automaton: &Automaton, start: PointId, way: &[PointId]) -> Vec<Vec<usize>> {
    let hops = [&start].into_iter().chain(way).tuple_windows();
    let edges = |(&from, &to): (&PointId, &PointId)| {
        automaton.points[from].edges.iter().positions(|edge| edge.target == to).collect_vec()
    };
    hops.map(edges).multi_cartesian_product().take(MAX_MOVES).collect()
}

impl<'a> Search<'a> {
    /// `None` where both have returned. No state is in the relation of a new pair.
    fn pair_at(&mut self, points: [PointId; 2]) -> Option<PairId> {
        let known = self.witness.pairs.position(|pair| pair.points == points);
        (points != [EXIT; 2]).then(|| {
            known.unwrap_or_else(|| {
                let samples = Samples::new(self.product, &self.vocabulary, points, self.strategy.is_thorough());
                self.notes.push(Notes { samples, ..Notes::default() });
                let relation = Relation { facts: vec![self.product.t.truth(false)], ..Relation::default() };
                self.witness.pairs.push(CutPair::new(points, relation))
            })
        })
    }

    pub(super) fn add_moves(
        &mut self,
        pair: PairId,
        segment: &mut Segment<'a>,
        lanes: &mut Lanes<'a>,
        uncovered: u64,
    ) -> Outcome<()> {
        let (leader, starts) = (self.strategy.leader.unwrap_or(Later), self.witness.pairs[pair].points);
        let (mut runs, mut found) = (Side::BOTH.map(|side| segment.trail(side, &[]).onward()), Vec::new());
        runs[leader].advance(1);
        for (target, arrival) in runs[leader].arrivals(1).clone() {
            let set = uncovered & lanes.set(arrival.guard);
            if self.strategy.leader.is_none() {
                found.push((true, [vec![target], vec![target]]));
            } else if set != 0 {
                let stops = self.notes[pair].stops.entry(target).or_default();
                let mut aligner =
                    Aligner { product: self.product, runs: &mut runs, lanes, leader, deadline: self.prover.deadline() };
                let Some((stop, ways)) = aligner.stop(target, set, stops) else { continue };
                stops.extend(stop);
                let both = |way| if leader == Later { [way, vec![target]] } else { [vec![target], way] };
                found.extend(ways.into_iter().map(|way| (stop.is_some(), both(way))));
            }
        }
        let count = self.witness.pairs[pair].moves.len();
        for (arrives, ways) in found {
            let [old, new] = Side::BOTH.map(|side| paths(&self.product.sides[side], starts[side], &ways[side]));
            for (old, new) in old.into_iter().cartesian_product(new) {
                let points = Side::BOTH.map(|side| ways[side].last().copied().unwrap_or(starts[side]));
                let step = Move { paths: [old, new], target: arrives.then(|| self.pair_at(points)).flatten() };
                if !self.witness.pairs[pair].moves.contains(&step) {
                    log::debug!("a move from {starts:?} through {ways:?}");
                    self.witness.pairs[pair].moves.push(step);
                }
            }
        }
        self.unproved.insert(pair);
        let (moves, points) =
            (&self.witness.pairs[pair].moves, self.product.sides.iter().map(|side| side.points.len()));
        if moves.len() == count || moves.len() > MAX_MOVES || self.witness.pairs.len() > 2 * points.sum::<usize>() {
            Err("their loops are not seen to correspond".into())
        } else if !self.product.makes_progress(&self.witness) {
            Err("one of them may loop for ever where the other does not".into())
        } else {
            Ok(())
        }
    }
}
