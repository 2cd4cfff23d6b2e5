//! The facts that might hold at a pair of cut points, and the local buffers that might agree. Most are wrong, and are pruned.

use cgra_tv_check::simulation::{NamedCell, Product};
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

/// Chains of facts. Each fact implies the rest of its chain, so a relation needs only the first.
#[derive(Default)]
pub struct Candidates(Vec<Vec<Term>>);

impl Candidates {
    pub fn strongest(&self) -> Vec<Term> {
        self.0.iter().filter_map(|chain| chain.first().copied()).unique().collect()
    }

    pub fn add(&mut self, chain: Vec<Term>) {
        self.0.push(chain);
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Term) -> bool) {
        self.0.iter_mut().for_each(|chain| chain.retain(|&fact| keeps(fact)));
    }

    pub fn remove(&mut self, wrong: &[Term]) {
        self.retain(|fact| !wrong.contains(&fact));
    }
}

/// The words that the steps from the two points load and branch on. `available` gets them, and what is computed from them.
fn tested_cells(product: &Product, points: [PointId; 2], available: &mut FxHashSet<Term>) -> Vec<NamedCell> {
    let (t, mut cells) = (product.t, Vec::new());
    let add_cone = |available: &mut FxHashSet<Term>, roots: Vec<Term>| {
        for term in t.cone_until(roots, |term| available.contains(&term)) {
            if !t.is_variable(term) && t.node(term).operands().iter().all(|operand| available.contains(operand)) {
                available.insert(term);
            }
        }
    };
    for side in Side::BOTH {
        let point = &product.sides[side].points[points[side]];
        for action in &point.actions {
            if let Effect::Load { buffer, address, signal: word } = action.effect {
                add_cone(available, vec![address]);
                if available.contains(&address) && available.insert(word.value) {
                    cells.push(NamedCell { word, side, buffer, address });
                }
            }
        }
        add_cone(available, guards(point).collect());
    }
    cells
}

pub fn candidates(product: &Product, points: [PointId; 2], of_state: &FxHashSet<Term>) -> (Vec<NamedCell>, Candidates) {
    let (t, all) = (product.t, product.sides.iter().flat_map(|side| &side.points));
    let own_guards = |side: Side| guards(&product.sides[side].points[points[side]]);
    let mut available = of_state.clone();
    let cells = tested_cells(product, points, &mut available);
    let tests = Side::BOTH.map(|side| atoms(t, own_guards(side), of_state));
    let compared = tests.iter().flatten().filter(|&&test| t.op(test).is_comparison());
    let is_unsigned = compared.clone().any(|&test| t.op(test) != Op::Slt);
    let bounds = compared.flat_map(|&test| t.node(test).operands().to_vec()).filter(|&bound| t.width(bound) > 1);
    let (bounds, counters) = (bounds.unique().collect_vec(), counters(product, points, of_state));
    let either_way = |bit: Term| [bit, t.not(bit)];
    let edges = Side::BOTH.into_iter().flat_map(own_guards).filter(|guard| available.contains(guard));
    let mut bits = atoms(t, all.clone().flat_map(guards), &available).into_iter().chain(edges).collect_vec();
    bits.extend(tests[Earlier].iter().cartesian_product(&tests[Later]).map(|(&old, &new)| t.eq(old, new)));
    let mut chains = bits.into_iter().flat_map(either_way).map(|fact| vec![fact]).collect_vec();
    for counter in &counters {
        chains.extend(counter.ranges(t, if counter.steers_step { &bounds } else { &[] }, is_unsigned));
    }
    // Two counters may part where neither loop runs.
    let of = |side: Side| counters.iter().filter(move |own| own.side == side && own.steers_step).map(|own| own.word);
    for (old, new) in of(Earlier).cartesian_product(of(Later)).filter(|&(old, new)| t.width(old) == t.width(new)) {
        let bits = tests.iter().flatten().flat_map(|&test| either_way(test));
        chains.extend(bits.map(|bit| vec![t.eq(old, new), t.or(bit, t.eq(old, new))]));
    }
    let hazards = all.flat_map(|point| &point.actions).filter(|action| matches!(action.effect, Effect::Undefined));
    let passed = hazards.flat_map(|action| conjuncts(t, action.guard)).filter(|bit| of_state.contains(bit));
    chains.extend(passed.map(|bit| vec![t.not(bit)]));
    chains.iter_mut().for_each(|chain| chain.retain(|&fact| !t.is_constant(fact)));
    (cells, Candidates(chains.into_iter().unique().take(MAX_FACTS).collect()))
}

/// The operands of a tree of conjunctions.
fn conjuncts(t: &Terms, guard: Term) -> Vec<Term> {
    let ands = t.cone_until([guard], |term| t.op(term) != Op::And);
    let parts = ands.into_iter().flat_map(|and| t.node(and).operands().to_vec()).chain([guard]);
    parts.filter(|&part| t.op(part) != Op::And).collect()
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
    fn ranges(&self, t: &Terms, bounds: &[Term], is_unsigned: bool) -> Vec<Vec<Term>> {
        let mut chains = Vec::new();
        let others = bounds.iter().chain(&self.firsts).copied().chain([t.number_like(self.word, 0)]);
        let is_fixed = |&bound: &Term| t.width(bound) <= 64 && !t.variables([bound]).contains(&self.word);
        for bound in others.filter(is_fixed).unique() {
            let width = t.width(bound).max(t.width(self.word));
            let [word, bound] = [self.word, bound].map(|term| t.sext(term, width));
            // A loop that starts past its bound stays where it started.
            let stays = t.any(self.firsts.iter().map(|&first| t.eq(self.word, first)));
            let at_most = t.at_most(true, word, bound);
            chains.push(vec![t.slt(word, bound), at_most, t.or(stays, at_most)]);
            chains.push(vec![t.slt(bound, word), t.at_most(true, bound, word)]);
            chains.extend(is_unsigned.then(|| vec![t.ult(word, bound), t.at_most(false, word, bound)]));
            let remainder = |stride: u64| match stride.is_power_of_two() {
                true => t.sub(t.slice(word, 0, stride.ilog2()), t.slice(bound, 0, stride.ilog2())),
                false => t.binary(Op::Srem, t.sub(word, bound), t.number(width, stride)),
            };
            chains.extend(self.strides.iter().map(|&stride| vec![t.equals(remainder(stride), 0)]));
        }
        chains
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
    // Buffers without sizes are those of hardware, whose order says nothing. They go by their first loads.
    if new.iter().all(|own| own.length.is_none()) {
        for (side, all) in [(Earlier, &mut old), (Later, &mut new)] {
            let loads = |own: &Buffer, effect| matches!(effect, Effect::Load { buffer, .. } if buffer == own.number);
            all.sort_by_key(|own| product.sides[side].effects().position(|effect| loads(own, effect)));
        }
    }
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
