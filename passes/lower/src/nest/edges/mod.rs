//! One kernel for an image with its edges.
//!
//! A source treats the edges by conditions in one nest, or has a nest for each edge and corner. Either way the output falls
//! into boxes. If each box computes what the kernel of the interior would of an input that is continued beyond its border,
//! that kernel serves for all of them, and reads a copy of the input with margins.

mod boundary;
mod margins;
mod tiling;

use cgra_tv_ir::affine::{self, Expr, Span};
use cgra_tv_ir::program::plan::Holding;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Access, Item, Load, LoopKind, Nests, Role, Store};
use super::needed::{Needed, Segment};
use boundary::Boundary;
use tiling::Tiling;

/// Gives whether it has changed `nests`.
pub fn merge(nests: &mut Nests, needed: &Needed, prover: &Prover) -> bool {
    let iterations = |segment: &&Segment| {
        std::cmp::Reverse(nests.accesses[segment.stores[0]].extents().iter().product::<affine::Int>())
    };
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    for segment in needed.segments.iter().sorted_by_key(iterations) {
        // The busiest nest that stores to a memory has its interior.
        let memories = segment.stores.iter().map(|&store| nests.accesses[store].memory).unique();
        if memories.filter(|&memory| !seen.insert(memory)).count() == 0
            && let Some(tiling) = Tiling::around(nests, needed, segment)
            && let Some(boundary) = Boundary::explaining(nests, &tiling, prover)
        {
            found.push((tiling, boundary));
        }
    }
    found.iter().for_each(|(tiling, boundary)| replace(nests, tiling, boundary));
    !found.is_empty()
}

/// Puts the interior's stores, over the whole of `tiling`, in the place of all its members.
fn replace(nests: &mut Nests, tiling: &Tiling, boundary: &Boundary) {
    let loops = tiling.whole.iter().map(|span| nests.made_loop(LoopKind::Added, span.count())).collect_vec();
    let shifted = tiling.whole.iter().enumerate().map(|(level, span)| Expr::index(level) + span.low).collect_vec();
    let first = nests.accesses[tiling.interior[0]].clone();
    let model = Access { loops, segment: nests.new_segment(), ..first };
    let moved =
        |index: &[Expr]| affine::all_of(index, &shifted).iter().map(|own| own.within(&model.spans())).collect_vec();
    let loads = tiling.loads.iter().map(|(&load, index)| (load, moved(index))).collect_vec();
    let padded = margins::add(nests, &loads, &model, boundary);
    let mut leaf = |nests: &mut Nests, item: &Item| match (nests.as_load(item), item) {
        (Some(load), _) => {
            let own = &nests.accesses[load];
            // One that the interior does not need is folded away.
            let (memory, index) = padded.get(&load).cloned().unwrap_or((own.memory, Vec::new()));
            nests.add_load(Access {
                memory,
                role: Role::Load(Load::default()),
                origin: own.origin.clone(),
                ..model.at(index)
            })
        }
        (_, Item::Test(bound)) if let Some(holds) = tiling.in_interior(bound) => Item::truth(holds),
        _ => item.of(&shifted, &model.spans()),
    };
    let mut copies = FxHashMap::default();
    let values = tiling.interior.iter().map(|&store| nests.store(store).value.clone()).collect_vec();
    let values = values.iter().map(|value| nests.rebuilt(value, &mut copies, &mut leaf)).collect_vec();
    for (&store, value, members) in itertools::izip!(&tiling.interior, values, &tiling.members) {
        let holding = |member: &tiling::Member| {
            let bounds = |(index, &Span { low, high }): (&Expr, &Span)| [index - low, -index + high];
            let when =
                shifted.iter().zip(&member.spans).flat_map(bounds).filter(|bound| bound.span(&model.spans()).low < 0);
            Holding {
                store: nests.store(member.store).holdings[0].store,
                iteration: moved(&member.iteration),
                when: when.collect(),
            }
        };
        let role = Role::Store(Store { value, holdings: members.iter().map(holding).collect(), is_dead: false });
        let own = &nests.accesses[store];
        nests.accesses.push(Access {
            memory: own.memory,
            role,
            origin: own.origin.clone(),
            ..model.at(moved(&own.index))
        });
        members.iter().for_each(|member| nests.store_mut(member.store).is_dead = true);
    }
}
