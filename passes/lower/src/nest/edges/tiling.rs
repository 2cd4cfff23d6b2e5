//! The boxes into which the edges divide an output. They are in the coordinates of the nest that has the interior.

use cgra_tv_ir::affine::{self, Atom, Expr, Int, Span};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::nest::model::{Access, Nests};
use crate::nest::needed::{Needed, Segment};
use crate::nest::values::{Leaf, Sketch};

/// One nest with fewer boxes is left to its selects, which cost less than margins do.
const MIN_BOXES_OF_ONE_NEST: usize = 5;
const MAX_BOXES: usize = 225;

pub struct Tiling {
    /// The stores of the busiest nest, and for each the boxes that make up the `whole`.
    pub interior: Vec<usize>,
    pub members: Vec<Vec<Member>>,
    pub whole: Vec<Span>,
    /// The greatest box of that nest.
    centre: Vec<Span>,
    /// The subscripts of its loads there.
    pub loads: IndexMap<usize, Vec<Expr>>,
}

/// A box in which one store has no condition on a single index left.
pub struct Member {
    pub store: usize,
    pub spans: Vec<Span>,
    /// The store's own.
    pub iteration: Vec<Expr>,
    pub loads: Vec<usize>,
}

fn size(spans: &[Span]) -> Int {
    spans.iter().map(|span| span.count()).product()
}

/// The subscripts of `load` in all of `spans`, given its `iteration` there. `None` if it has none, or not the same in all.
pub fn element_in(load: &Access, iteration: &[Expr], spans: &[Span]) -> Option<Vec<Expr>> {
    let piece =
        load.pieces.iter().find(|piece| piece.when.iter().all(|bound| bound.of(iteration).span(spans).low >= 0))?;
    Some(piece.index.iter().map(|index| index.of(iteration).within(spans)).collect())
}

impl Tiling {
    pub fn around(nests: &Nests, needed: &Needed, segment: &Segment) -> Option<Self> {
        let memories = segment.stores.iter().map(|&store| nests.accesses[store].memory).unique().collect_vec();
        let stores = memories.iter().flat_map(|&memory| nests.live_stores(memory)).collect_vec();
        let (spans, mut members) = (nests.accesses[segment.stores[0]].spans(), Vec::new());
        let indices = Expr::indices(spans.len());
        let boxes = cut(nests, &segment.sketch, &indices, &spans)?;
        let is_one_nest = stores.len() == segment.stores.len();
        if is_one_nest && boxes.len() < MIN_BOXES_OF_ONE_NEST || !are_movable(nests, needed, &stores) {
            return None;
        }
        for &store in &segment.stores {
            let loads = Sketch::of(nests, &[store]).ok()?.loads().collect_vec();
            let member = |spans: &Vec<Span>| Member {
                store,
                spans: spans.clone(),
                iteration: indices.clone(),
                loads: loads.clone(),
            };
            members.push(boxes.iter().map(member).collect_vec());
        }
        for &store in stores.iter().filter(|store| !segment.stores.contains(store)) {
            let placed = |(position, &own): (usize, &usize)| {
                Some((position, placement(&nests.accesses[own], &nests.accesses[store])?))
            };
            let (position, (iteration, spans)) = segment.stores.iter().enumerate().find_map(placed)?;
            let sketch = Sketch::of(nests, &[store]).ok()?;
            let member = |spans| Member { store, spans, iteration: iteration.clone(), loads: sketch.loads().collect() };
            members[position].extend(cut(nests, &sketch, &iteration, &spans)?.into_iter().map(member));
        }
        let is_settled = |member: &Member| {
            let read = member.loads.iter().map(|&load| nests.accesses[load].memory).unique();
            read.cartesian_product([member.store, segment.stores[0]])
                .all(|(memory, store)| nests.is_settled_before(memory, store))
        };
        let whole = members.iter().map(|members| tiled(members)).all_equal_value().ok()??;
        let centre = boxes.into_iter().max_by_key(|spans| size(spans))?;
        let element = |load: usize| Some((load, element_in(&nests.accesses[load], &indices, &centre)?));
        let loads = segment.sketch.loads().filter_map(element).collect();
        // A loop that has one iteration in the centre would be lost from the subscripts.
        let is_open = centre.iter().zip(&whole).all(|(centre, whole)| centre.count() > 1 || centre == whole);
        (is_open && members.iter().flatten().all(is_settled)).then(|| Self {
            interior: segment.stores.clone(),
            members,
            whole,
            centre,
            loads,
        })
    }

    /// Whether `bound` is at least 0 in the centre, if that is the same all over it.
    pub fn in_interior(&self, bound: &Expr) -> Option<bool> {
        let Span { low, high } = bound.span(&self.centre);
        (low >= 0 || high < 0).then_some(low >= 0)
    }
}

/// Whether `stores` may all run where one of them does: they are the source's, and whatever reads them comes after all.
fn are_movable(nests: &Nests, needed: &Needed, stores: &[usize]) -> bool {
    let is_own = |&store: &usize| nests.accesses[store].is_plain() && nests.store(store).holdings.len() == 1;
    let memories = stores.iter().map(|&store| nests.accesses[store].memory).collect_vec();
    let mut readers = needed.cases.keys().filter(|&&load| memories.contains(&nests.accesses[load].memory));
    stores.iter().all(is_own) && readers.all(|&load| nests.is_settled_before(nests.accesses[load].memory, load))
}

/// The iteration of `store` that writes the element of each iteration of `interior`, and the box of those that it has.
fn placement(interior: &Access, store: &Access) -> Option<(Vec<Expr>, Vec<Span>)> {
    let (own_spans, mut coordinates) = (store.spans(), Vec::new());
    (interior.memory == store.memory).then_some(())?;
    for level in 0..interior.loops.len() {
        let axis = interior
            .index
            .iter()
            .position(|index| matches!(index.terms(), [(Atom::Index(own), 1..)] if *own == level))?;
        let index = &interior.index[axis];
        coordinates.push((&store.index[axis] - index.offset()).floor_div(index.coefficient(level)));
    }
    (affine::all_of(&interior.index, &coordinates) == store.index).then_some(())?;
    let own_index = |own: usize| {
        let level = coordinates.iter().positions(|coordinate| coordinate.uses(own)).exactly_one().ok()?;
        (coordinates[level].terms() == [(Atom::Index(own), 1)])
            .then(|| Expr::index(level) - coordinates[level].offset())
    };
    let iteration = (0..own_spans.len()).map(own_index).collect::<Option<_>>()?;
    Some((iteration, coordinates.iter().map(|coordinate| coordinate.span(&own_spans)).collect()))
}

/// `spans`, cut wherever a condition of `sketch` on one index changes.
fn cut(nests: &Nests, sketch: &Sketch, iteration: &[Expr], spans: &[Span]) -> Option<Vec<Vec<Span>>> {
    let conditions = |(leaf, _): &(Leaf, _)| match leaf {
        Leaf::Test(bound) => vec![bound.clone()],
        Leaf::Load(load) => nests.accesses[*load].pieces.iter().flat_map(|piece| piece.when.clone()).collect(),
        Leaf::Word(_) => Vec::new(),
    };
    let mut starts = spans.iter().map(|span| vec![span.low, span.high + 1]).collect_vec();
    for (bound, _) in sketch.leaves.iter().flat_map(conditions).map(|bound| bound.of(iteration).as_test()) {
        if let &[(Atom::Index(level), 1)] = bound.terms() {
            starts[level].push((-bound.offset()).clamp(spans[level].low, spans[level].high + 1));
        }
    }
    let parts = |starts: Vec<Int>| {
        starts.into_iter().sorted().dedup().tuple_windows().map(|(low, end)| Span { low, high: end - 1 }).collect_vec()
    };
    let boxes = starts.into_iter().map(parts).multi_cartesian_product().take(MAX_BOXES + 1).collect_vec();
    Some(boxes).filter(|boxes| boxes.len() <= MAX_BOXES)
}

/// The box that `members` fill, each point once.
fn tiled(members: &[Member]) -> Option<Vec<Span>> {
    let hull = |a: Vec<Span>, b: &Member| {
        a.iter().zip(&b.spans).map(|(a, b)| Span { low: a.low.min(b.low), high: a.high.max(b.high) }).collect()
    };
    let whole: Vec<Span> = members.iter().fold(members[0].spans.clone(), hull);
    let are_apart = |[a, b]: [&Member; 2]| a.spans.iter().zip(&b.spans).any(|(a, b)| a.high < b.low || b.high < a.low);
    let is_filled =
        members.len() <= MAX_BOXES && members.iter().map(|member| size(&member.spans)).sum::<Int>() == size(&whole);
    (is_filled && members.iter().array_combinations().all(are_apart)).then_some(whole)
}
