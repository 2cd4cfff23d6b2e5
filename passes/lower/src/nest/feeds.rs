//! How the host streams each array in: once, in the order of its busiest reader, and over as many ports as keep up with it.
//!
//! Each port carries a bank of the array: the elements that have given subscripts on some axes, and given residues on others.

use cgra_tv_ir::affine::{self, Atom, Expr, Int, Span};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::plan::{Buffer, BufferId, Producer, Statement};
use itertools::Itertools;
use num_integer::{Integer, div_ceil};
use rustc_hash::FxHashMap;

use super::Builder;

/// Each plane takes an IO tile.
const MAX_PLANES: usize = 9;
/// What must be there before its reader can go on should arrive in this fraction of the reader's time.
const PRELOAD_FRACTION: Int = 8;

/// A read of an array's first contents.
pub struct Demand<'a> {
    pub element: &'a [Expr],
    /// Of its statement.
    pub extents: &'a [Int],
    /// Whether that has lanes or a recurrence, and so counts on a word of each read in every cycle.
    pub is_eager: bool,
    pub place: &'a Place,
}

pub struct Feed {
    axes: Vec<Axis>,
    /// The loops of each bank's statement, as an axis and the position of a weight.
    digits: Vec<(usize, usize)>,
    /// By the first element.
    banks: FxHashMap<Vec<Int>, BufferId>,
}

struct Axis {
    /// The part that is streamed.
    span: Span,
    /// Elements share a bank if they are a multiple of this apart. It is 0 if each has a bank of its own, which is a plane.
    stride: Int,
    /// The place in a bank is a sum of loop indices times these, which fall to 1.
    weights: Vec<Int>,
}

impl Axis {
    /// The first element of the bank that `subscript` reads.
    fn first(&self, subscript: &Expr) -> Int {
        if self.stride == 0 {
            subscript.offset()
        } else {
            self.span.low + (subscript.offset() - self.span.low).rem_euclid(self.stride)
        }
    }

    /// The index of the loop with the weight at `position`, for the element `subscript`.
    fn digit(&self, subscript: &Expr, position: usize, spans: &[Span]) -> Expr {
        let place = (subscript - self.first(subscript)).floor_div(self.stride);
        let rest = if position == 0 { place } else { place.modulo(self.weights[position - 1]).within(spans) };
        rest.floor_div(self.weights[position]).within(spans)
    }

    fn extent(&self, first: Int, position: usize) -> Int {
        let count =
            if position == 0 { div_ceil(self.span.high + 1 - first, self.stride) } else { self.weights[position - 1] };
        count / self.weights[position]
    }

    /// Gives the axis a loop for each that `busiest` has on it, if every read then stays linear.
    fn follow(&mut self, axis: usize, busiest: &Demand, demands: &[Demand]) {
        let steps = busiest.element[axis].terms().iter().map(|(_, factor)| factor / self.stride);
        let weights = steps.chain([1]).sorted().rev().dedup().collect_vec();
        let is_radix =
            weights[weights.len() - 1] == 1 && weights.iter().tuple_windows().all(|(outer, inner)| outer % inner == 0);
        let is_wanted = busiest.is_eager || busiest.element[axis].terms().len() > 1;
        if is_wanted && is_radix && self.span.count() % (weights[0] * self.stride) == 0 {
            let whole = std::mem::replace(&mut self.weights, weights);
            let is_linear = |(demand, position): (&Demand, usize)| {
                self.digit(&demand.element[axis], position, &affine::spans(demand.extents)).is_linear()
            };
            if !demands.iter().cartesian_product(0..self.weights.len()).all(is_linear) {
                self.weights = whole;
            }
        }
    }
}

impl Feed {
    fn first(&self, element: &[Expr]) -> Vec<Int> {
        self.axes.iter().zip(element).map(|(axis, subscript)| axis.first(subscript)).collect()
    }

    /// The buffer that holds `element`, which ranges over `spans`, and the iteration that writes it.
    pub fn find(&self, element: &[Expr], spans: &[Span]) -> (BufferId, Vec<Expr>) {
        let iteration =
            self.digits.iter().map(|&(axis, position)| self.axes[axis].digit(&element[axis], position, spans));
        (self.banks[&self.first(element)], iteration.collect())
    }
}

fn hull(spans: impl Iterator<Item = Span>) -> Option<Span> {
    spans.reduce(|a, b| Span { low: a.low.min(b.low), high: a.high.max(b.high) })
}

/// Spreads `axes` over up to `ports` banks, as far as `busiest` needs them and each read keeps to one.
fn spread(axes: &mut [Axis], busiest: &Demand, demands: &[Demand], mut ports: Int) {
    let words: Int = axes.iter().filter(|axis| axis.stride > 0).map(|axis| axis.span.count()).product();
    let outermost = busiest.extents.iter().position(|&extent| extent > 1);
    let is_reused = outermost.is_some_and(|level| !busiest.element.iter().any(|subscript| subscript.uses(level)));
    let cycles: Int = busiest.extents.iter().product();
    // A stencil's input is a little larger than its output, which is worth no further port.
    let mut wanted =
        if is_reused { div_ceil(words * PRELOAD_FRACTION, cycles) } else { div_ceil(words * 8, cycles * 9) };
    for (number, axis) in axes.iter_mut().enumerate().rev().filter(|(_, axis)| axis.stride > 0) {
        let factors = demands.iter().flat_map(|demand| demand.element[number].terms());
        let common = factors
            .fold(0, |common: Int, (atom, factor)| if let Atom::Index(_) = atom { common.gcd(factor) } else { 1 });
        let strides = (1..=ports.min(axis.span.count())).filter(|stride| common % stride == 0).collect_vec();
        axis.stride = strides.iter().find(|&&stride| stride >= wanted).or(strides.last()).copied().unwrap_or(1);
        (wanted, ports) = (div_ceil(wanted, axis.stride), ports / axis.stride);
    }
}

impl Builder<'_> {
    /// The whole of `axis`, unless stores go beyond what is read: their results would wait for the feed to pass.
    fn streamed_span(&self, array: usize, (axis, extent): (usize, Int), demands: &[Demand]) -> Span {
        let (whole, memory) = (
            Span { low: 0, high: extent - 1 },
            self.nests.memories.iter().position(|memory| memory.first == Some(array)),
        );
        let stores = memory
            .into_iter()
            .flat_map(|memory| self.nests.live_stores(memory))
            .map(|store| &self.nests.accesses[store]);
        let read = hull(demands.iter().map(|demand| demand.element[axis].span(&affine::spans(demand.extents))));
        match (read, hull(stores.map(|store| store.index[axis].span(&store.spans())))) {
            (Some(read), Some(written)) if !written.is_inside(read.low, read.high) => {
                Span { low: read.low.max(whole.low), high: read.high.min(whole.high) }
            }
            _ => whole,
        }
    }

    /// With at most `ports` banks, besides its planes.
    pub(super) fn add_feed(&mut self, array: usize, demands: &[Demand], ports: Int) {
        let (own, as_written) = (self.nests.arrays[array].in_words(self.nests.word_bits), self.nests.as_written);
        // A read of one row, as at an edge, does not tell in which order the rows are wanted.
        let constants = |demand: &Demand| demand.element.iter().filter(|own| own.as_constant().is_some()).count();
        let Some(busiest) = demands
            .iter()
            .min_by_key(|demand| (-demand.extents.iter().product::<Int>(), (!as_written).then(|| constants(demand))))
        else {
            return;
        };
        let is_constant = |axis: &usize| demands.iter().all(|demand| demand.element[*axis].as_constant().is_some());
        let mut fixed = (0..own.shape.len()).filter(is_constant).collect_vec();
        let planes = |fixed: &[usize]| {
            demands.iter().unique_by(|demand| fixed.iter().map(|&axis| &demand.element[axis]).collect_vec()).count()
        };
        while planes(&fixed) > MAX_PLANES {
            fixed.remove(0);
        }
        let axis = |(number, &extent): (usize, &Int)| match fixed.contains(&number) {
            true => Axis { span: Span { low: 0, high: extent - 1 }, stride: 0, weights: Vec::new() },
            false => Axis { span: self.streamed_span(array, (number, extent), demands), stride: 1, weights: vec![1] },
        };
        let mut axes = own.shape.iter().enumerate().map(axis).collect_vec();
        if busiest.is_eager && !as_written {
            spread(&mut axes, busiest, demands, ports / planes(&fixed) as Int);
        }
        axes.iter_mut()
            .enumerate()
            .filter(|(_, axis)| axis.stride > 0 && !as_written)
            .for_each(|(number, axis)| axis.follow(number, busiest, demands));
        let outermost_loop = |&(axis, position): &(usize, usize)| {
            let digit = axes[axis].digit(&busiest.element[axis], position, &affine::spans(busiest.extents));
            (0..busiest.extents.len()).find(|&level| digit.uses(level)).unwrap_or(usize::MAX)
        };
        let digits = axes
            .iter()
            .enumerate()
            .flat_map(|(number, axis)| (0..axis.weights.len()).map(move |position| (number, position)));
        let mut feed =
            Feed { digits: digits.sorted_by_key(outermost_loop).collect(), axes, banks: FxHashMap::default() };
        for demand in demands {
            if !feed.banks.contains_key(&feed.first(demand.element)) {
                let (first, buffer) = (feed.first(demand.element), self.add_bank(array, &feed, demand));
                feed.banks.insert(first, buffer);
            }
        }
        self.feeds.insert(array, feed);
    }

    fn add_bank(&mut self, array: usize, feed: &Feed, demand: &Demand) -> BufferId {
        let first = feed.first(demand.element);
        let (mut element, mut extents) = (first.iter().map(|&first| Expr::from(first)).collect_vec(), Vec::new());
        for (level, &(number, position)) in feed.digits.iter().enumerate() {
            let axis = &feed.axes[number];
            element[number] = &element[number] + Expr::index(level) * (axis.weights[position] * axis.stride);
            extents.push(axis.extent(first[number], position));
        }
        let (memref, place) = (self.nests.arrays[array].name.clone(), demand.place.clone());
        let name = self.unique(&memref);
        let statement =
            Statement { name: name.clone(), extents, indices: Vec::new(), schedule: None, place: place.clone() };
        let statement = self.plan.statements.push(statement);
        self.plan.buffers.push(Buffer { name, statement, producer: Producer::Host { array }, memref, element, place })
    }
}
