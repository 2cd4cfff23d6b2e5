//! That neither side can stand still for ever while the other goes on, so that both return or neither does.

use cgra_tv_ir::program::Side::{self, Earlier, Later};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::{PairId, Product, Witness};

impl Product<'_> {
    /// Moves in which one side stands still may form a cycle only if the other is then in loops that are known to end.
    pub fn makes_progress(&self, witness: &Witness) -> bool {
        [(Earlier, Later), (Later, Earlier)].into_iter().all(|(still, other): (Side, Side)| {
            let moves = witness.pairs.iter_enumerated().flat_map(|(source, pair)| {
                let own = pair.moves.iter().filter(move |step| step.paths[still].is_empty());
                own.filter_map(move |step| Some((source, step.target?, step.paths[other].len())))
            });
            let graph: DiGraphMap<PairId, ()> = moves.clone().map(|(source, target, _)| (source, target)).collect();
            let groups = kosaraju_scc(&graph).into_iter().enumerate();
            let group: FxHashMap<PairId, usize> =
                groups.flat_map(|(number, pairs)| pairs.into_iter().map(move |pair| (pair, number))).collect();
            moves.filter(|(source, target, _)| group[source] == group[target]).all(|(source, _, steps)| {
                steps == 1 && self.sides[other].points[witness.pairs[source].points[other]].ends
            })
        })
    }
}
