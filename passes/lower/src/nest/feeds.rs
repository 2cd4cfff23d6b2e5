//! How the host streams each array in: once, in the order of its first reader, and a plane to a port.

use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::program::plan::{Buffer, BufferId, Producer, Statement};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Builder;
use super::walk::Access;
use super::writers::Writer;

/// Each plane takes an IO tile.
const MAX_PLANES: usize = 9;

#[derive(Default)]
pub struct Feeds {
    /// By array: the axes that tell its planes apart, and those that are streamed, the slowest first.
    axes: FxHashMap<usize, [Vec<usize>; 2]>,
    /// By array: the part of each axis that is streamed.
    spans: FxHashMap<usize, Vec<Span>>,
    /// By array and plane.
    buffers: FxHashMap<(usize, Vec<Int>), BufferId>,
}

fn plane(fixed: &[usize], element: &[Expr]) -> Vec<Int> {
    fixed.iter().map(|&axis| element[axis].offset()).collect()
}

impl Feeds {
    /// The buffer that holds `element`, and the iteration that writes it.
    pub fn find(&self, array: usize, element: &[Expr]) -> (BufferId, Vec<Expr>) {
        let [fixed, streamed] = &self.axes[&array];
        let iteration = streamed.iter().map(|&axis| &element[axis] - self.spans[&array][axis].low);
        (self.buffers[&(array, plane(fixed, element))], iteration.collect())
    }
}

/// From the lowest to the highest subscript of `accesses` on `axis`.
fn hull<'a>(accesses: impl Iterator<Item = &'a Access>, axis: usize) -> Option<Span> {
    let spans = accesses.map(|access| access.index[axis].span(&affine::spans(&access.extents())));
    spans.reduce(|a, b| Span { low: a.low.min(b.low), high: a.high.max(b.high) })
}

impl Builder<'_> {
    /// The whole of `axis`, unless stores go beyond what `loads` read: their results would wait for the feed to pass.
    fn streamed_span(&self, array: usize, axis: usize, loads: &[&Access]) -> Span {
        let whole = Span { low: 0, high: self.nests.arrays[array].shape[axis] - 1 };
        let stores = self.nests.live_stores(loads[0].memory).into_iter().map(|store| &self.nests.accesses[store]);
        match (hull(loads.iter().copied(), axis), hull(stores, axis)) {
            (Some(read), Some(written)) if !written.is_inside(read.low, read.high) => {
                Span { low: read.low.max(whole.low), high: read.high.min(whole.high) }
            }
            _ => whole,
        }
    }

    pub(super) fn add_feeds(&mut self) {
        for (array, own) in self.nests.arrays.iter().enumerate() {
            let accesses = &self.nests.accesses;
            let all =
                self.cases.iter().flat_map(|(&load, cases)| cases.iter().map(move |case| (&accesses[load], case)));
            let loads = all.filter(|(_, case)| case.writer == Writer::Host(array)).map(|(load, _)| load).collect_vec();
            let Some(first) = loads.iter().min_by_key(|load| std::cmp::Reverse(load.extents().iter().product::<Int>()))
            else {
                continue;
            };
            let mut fixed = (0..own.shape.len())
                .filter(|&axis| loads.iter().all(|load| load.index[axis].as_constant().is_some()))
                .collect_vec();
            while loads.iter().map(|load| plane(&fixed, &load.index)).unique().count() > MAX_PLANES {
                fixed.remove(0);
            }
            let outermost_loop = |&axis: &usize| {
                (0..first.loops.len()).find(|&level| first.index[axis].uses(level)).unwrap_or(usize::MAX)
            };
            let streamed =
                (0..own.shape.len()).filter(|axis| !fixed.contains(axis)).sorted_by_key(outermost_loop).collect_vec();
            let spans = (0..own.shape.len()).map(|axis| self.streamed_span(array, axis, &loads)).collect_vec();
            for load in loads.iter().unique_by(|load| plane(&fixed, &load.index)) {
                let mut element = load.index.clone();
                streamed
                    .iter()
                    .enumerate()
                    .for_each(|(level, &axis)| element[axis] = Expr::index(level) + spans[axis].low);
                let (name, place, statement) =
                    (self.unique(&own.name), load.origin.place.clone(), self.plan.statements.next_idx());
                let extents = streamed.iter().map(|&axis| spans[axis].count()).collect();
                self.plan.statements.push(Statement {
                    name: name.clone(),
                    extents,
                    indices: Vec::new(),
                    schedule: None,
                    place: place.clone(),
                });
                self.feeds.buffers.insert((array, plane(&fixed, &load.index)), self.plan.buffers.next_idx());
                self.plan.buffers.push(Buffer {
                    name,
                    statement,
                    producer: Producer::Host { array },
                    memref: own.name.clone(),
                    element,
                    place,
                });
            }
            self.feeds.axes.insert(array, [fixed, streamed]);
            self.feeds.spans.insert(array, spans);
        }
    }
}
