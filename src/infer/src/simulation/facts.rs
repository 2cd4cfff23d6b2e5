//! The facts that might hold at a pair of cut points, and the local buffers that might agree. Most are wrong, and are pruned.

use cgra_tv_check::simulation::Product;
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::{Effect, Point, PointId};
use cgra_tv_ir::program::{Address, Buffer, BufferId, Contents};
use cgra_tv_ir::term::{Op, Term, Terms, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::samples::state;

const MAX_FACTS: usize = 600;

/// A word that steers control.
struct Counter {
    side: Side,
    word: Term,
    /// The values that it gets from other points.
    firsts: Vec<Term>,
    /// The constants above 1 by which it may change.
    strides: Vec<u64>,
    /// Whether it steers the step from its point, and not just those before.
    steers_step: bool,
}

/// The comparisons and variables that these bits are a Boolean function of.
fn atoms(t: &Terms, bits: impl IntoIterator<Item = Term>, available: &FxHashSet<Term>) -> Vec<Term> {
    let bits = bits.into_iter().collect_vec();
    let is_gate =
        |term: Term| t.width(term) == 1 && matches!(t.op(term), Op::Not | Op::And | Op::Or | Op::Xor | Op::Ite);
    let gates = t.cone_until(bits.iter().copied(), |term| !is_gate(term));
    let inputs = gates.into_iter().flat_map(|gate| t.node(gate).operands().to_vec()).chain(bits);
    inputs.filter(|&bit| !is_gate(bit) && !t.is_constant(bit) && available.contains(&bit)).unique().collect()
}

fn guards(point: &Point) -> impl Iterator<Item = Term> {
    point.edges.iter().map(|edge| edge.guard)
}

pub fn candidates(product: &Product, points: [PointId; 2], available: &FxHashSet<Term>) -> Vec<Term> {
    let (t, all) = (product.t, product.sides.iter().flat_map(|side| &side.points));
    let tests = Side::BOTH.map(|side| atoms(t, guards(&product.sides[side].points[points[side]]), available));
    let compared = tests.iter().flatten().filter(|&&test| t.op(test).is_comparison());
    let bounds = compared.flat_map(|&test| t.node(test).operands().to_vec()).filter(|&bound| t.width(bound) > 1);
    let (bounds, counters) = (bounds.unique().collect_vec(), counters(product, points, available));
    let either_way = |bit: Term| [bit, t.not(bit)];
    let mut facts = atoms(t, all.clone().flat_map(guards), available).into_iter().flat_map(either_way).collect_vec();
    for counter in &counters {
        facts.extend(counter.ranges(t, if counter.steers_step { &bounds } else { &[] }));
    }
    // Two counters may part where neither loop runs.
    let of = |side: Side| counters.iter().filter(move |own| own.side == side && own.steers_step).map(|own| own.word);
    for (old, new) in of(Earlier).cartesian_product(of(Later)).filter(|&(old, new)| t.width(old) == t.width(new)) {
        facts.extend(tests.iter().flatten().flat_map(|&test| either_way(test)).map(|bit| t.or(bit, t.eq(old, new))));
    }
    facts.extend(
        tests[Earlier].iter().cartesian_product(&tests[Later]).flat_map(|(&old, &new)| either_way(t.eq(old, new))),
    );
    let hazards = all.flat_map(|point| &point.actions).filter(|action| matches!(action.effect, Effect::Undefined));
    facts.extend(atoms(t, hazards.map(|action| action.guard), available).into_iter().flat_map(either_way));
    facts.into_iter().filter(|&fact| !t.is_constant(fact)).unique().take(MAX_FACTS).collect()
}

fn counters(product: &Product, points: [PointId; 2], available: &FxHashSet<Term>) -> Vec<Counter> {
    let (t, mut counters) = (product.t, Vec::new());
    for side in Side::BOTH {
        let all = &product.sides[side].points;
        let steering = t.variables(atoms(t, all.iter().flat_map(guards), available));
        let here = t.variables(atoms(t, guards(&all[points[side]]), available));
        let words = state(product, points, side).iter().map(|word| word.value);
        for word in words.filter(|&word| (2..=64).contains(&t.width(word)) && steering.contains(&word)) {
            let edges = all.iter().flat_map(|point| &point.edges);
            let given = edges.filter_map(|edge| {
                Some(edge.next[all[edge.target].state.iter().position(|own| own.value == word)?].value)
            });
            let (nexts, firsts): (Vec<Term>, Vec<Term>) =
                given.unique().partition(|&next| t.variables([next]).contains(&word));
            let sums = nexts.into_iter().map(|next| Address::of(t, next)).filter(|sum| sum.base == Some(word));
            let strides =
                sums.map(|sum| to_signed(sum.offset, t.width(word)).unsigned_abs()).filter(|&stride| stride > 1);
            let firsts = firsts.into_iter().filter(|first| available.contains(first)).collect();
            counters.push(Counter {
                side,
                word,
                firsts,
                strides: strides.collect(),
                steers_step: here.contains(&word),
            });
        }
    }
    counters
}

impl Counter {
    fn ranges(&self, t: &Terms, bounds: &[Term]) -> Vec<Term> {
        let mut facts = Vec::new();
        let others = bounds.iter().chain(&self.firsts).copied().chain([t.number_like(self.word, 0)]);
        for bound in others.filter(|&bound| t.width(bound) <= 64 && !t.variables([bound]).contains(&self.word)).unique()
        {
            let width = t.width(bound).max(t.width(self.word));
            let [word, bound] = [self.word, bound].map(|term| t.sext(term, width));
            facts.extend([t.slt(word, bound), t.slt(bound, word), t.ult(word, bound)]);
            facts.extend([t.at_most(true, word, bound), t.at_most(true, bound, word), t.at_most(false, word, bound)]);
            // A loop that starts past its bound stays where it started.
            let firsts = self.firsts.iter().map(|&first| t.eq(self.word, first));
            facts.extend(firsts.map(|stays| t.or(stays, t.at_most(true, word, bound))));
            let distance = t.sub(word, bound);
            let remainder = |&stride: &u64| match stride.is_power_of_two() {
                true => t.slice(distance, 0, stride.ilog2()),
                false => t.binary(Op::Srem, distance, t.number(width, stride)),
            };
            facts.extend(self.strides.iter().map(|stride| t.equals(remainder(stride), 0)));
        }
        facts
    }
}

/// Returned buffers go by their position. Of the others that are read, each goes with the next that looks like it.
pub fn locals(product: &Product) -> Vec<[BufferId; 2]> {
    let [old, new] = product.sides.each_ref().map(|side| side.finish.buffers.iter().map(|view| &*view.buffer));
    let returned = old.zip(new).filter(|(old, new)| old.element.width() == new.element.width());
    let mut pairs = returned.map(|(old, new)| [old.number, new.number]).collect_vec();
    pairs = pairs.into_iter().unique_by(|pair| pair[Earlier]).unique_by(|pair| pair[Later]).collect();
    let [mut old, mut new] = Side::BOTH.map(|side| {
        let effects = product.sides[side].effects();
        let read: FxHashSet<BufferId> = effects
            .filter_map(|effect| if let Effect::Load { buffer, .. } = effect { Some(buffer) } else { None })
            .collect();
        let is_free = |own: &&Buffer| read.contains(&own.number) && pairs.iter().all(|pair| pair[side] != own.number);
        let own = product.sides[side].buffers.values().map(|own| &**own);
        own.filter(|own| own.contents == Contents::Local).filter(is_free).collect_vec()
    });
    for needs_sizes in [true, false] {
        old.retain(|old| {
            let is_alike = |new: &&Buffer| {
                old.element.width() == new.element.width() && (!needs_sizes || old.length == new.length)
            };
            let twin = new.iter().position(is_alike).map(|position| new.remove(position));
            pairs.extend(twin.map(|new| [old.number, new.number]));
            twin.is_none()
        });
    }
    pairs
}
