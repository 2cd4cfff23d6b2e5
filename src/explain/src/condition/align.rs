//! Pairs the terms of the later side with those of the earlier side that they stand for, from the outputs back.
//!
//! A fault is then a pair whose two terms can differ although the pairs below it agree. Any pairing is sound, since
//! everything is proved of the terms that result. A poor one only blames the wrong operation.

use std::collections::VecDeque;
use std::time::Instant;

use cgra_tv_ir::term::{Op, Term, Terms, recurse};
use cgra_tv_solve::Simulation;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

const LANES: usize = 256;
/// How many levels below a pair are compared to choose its operands' partners, and how many may be on one side only.
const HORIZON: Horizon = Horizon { depth: 3, skips: 2 };
/// How many terms below a pair are searched for partners, where the sides are built differently.
const NEAR: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Horizon {
    depth: u8,
    skips: u8,
}

/// The earlier term, and the later.
pub type Sides = [Term; 2];

pub struct Pair {
    pub sides: Sides,
    pub children: Vec<usize>,
}

pub struct Alignment<'a> {
    t: &'a Terms,
    /// Children come first.
    pub pairs: Vec<Pair>,
    pub positions: FxHashMap<Sides, usize>,
    cones: [FxHashSet<Term>; 2],
}

struct Aligner<'a> {
    result: Alignment<'a>,
    simulation: Simulation<'a>,
    /// The earlier side's terms that vary in simulation.
    by_signature: FxHashMap<u64, Term>,
    partners: FxHashMap<Term, Term>,
    namesakes: &'a FxHashSet<Sides>,
    likenesses: FxHashMap<(Sides, Horizon), f64>,
    agreements: FxHashMap<Sides, f64>,
    deadline: Instant,
}

impl<'a> Alignment<'a> {
    /// `namesakes` have one name, or come from one place in the source.
    pub fn new(t: &'a Terms, roots: &[Sides], namesakes: &'a FxHashSet<Sides>, deadline: Instant) -> Self {
        let cones = [0, 1].map(|side| t.cone(roots.iter().map(|root| root[side])));
        let mut simulation = Simulation::new(t, roots.as_flattened(), LANES);
        let mut by_signature = FxHashMap::default();
        for &term in cones[0].iter().filter(|&&term| t.node(term).is_narrow()) {
            if !simulation.words(term).iter().all_equal() {
                by_signature.entry(simulation.signature(term)).or_insert(term);
            }
        }
        let (pairs, positions, partners, likenesses, agreements) = Default::default();
        let result = Self { t, pairs, positions, cones: cones.map(FxHashSet::from_iter) };
        let mut aligner =
            Aligner { result, simulation, by_signature, partners, namesakes, likenesses, agreements, deadline };
        roots.iter().for_each(|&root| _ = aligner.pair(root));
        aligner.result
    }

    pub fn is_shared(&self, term: Term) -> bool {
        self.cones.iter().all(|cone| cone.contains(&term))
    }

    /// `root`, with some terms replaced. What both sides have is right, and stays whole unless it is replaced itself.
    fn replaced(&self, root: Term, replacements: impl IntoIterator<Item = (Term, Term)>) -> Term {
        let mut copies: FxHashMap<Term, Term> = replacements.into_iter().collect();
        match copies.keys().min() {
            Some(&lowest) if !copies.contains_key(&root) && self.t.op(root).arity() > 0 => {
                self.t.rebuild_with(self.t, root, |operand| self.copy(operand, lowest, &mut copies))
            }
            _ => copies.get(&root).copied().unwrap_or(root),
        }
    }

    fn copy(&self, term: Term, lowest: Term, copies: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(&known) = copies.get(&term) {
            return known;
        } else if term < lowest || self.t.op(term).arity() == 0 || self.is_shared(term) {
            return term;
        }
        let copy = self.t.rebuild_with(self.t, term, |operand| self.copy(operand, lowest, copies));
        *copies.entry(term).or_insert(copy)
    }

    /// The later term of a pair, over the earlier terms of its children.
    pub fn given_right_operands(&self, pair: usize) -> Term {
        let Pair { sides, children } = &self.pairs[pair];
        self.replaced(sides[1], children.iter().map(|&child| (self.pairs[child].sides[1], self.pairs[child].sides[0])))
    }

    /// Each pair's term in the design that follows the later side in the chosen pairs, and the earlier in the others.
    pub fn mixed(&self, is_later: impl Fn(usize) -> bool) -> Vec<Term> {
        let mut terms: Vec<Term> = Vec::new();
        for (position, Pair { sides, children }) in self.pairs.iter().enumerate() {
            let side = usize::from(is_later(position));
            let changed = children.iter().map(|&child| (self.pairs[child].sides[side], terms[child])).collect_vec();
            let is_unchanged = changed.iter().all(|(old, new)| old == new);
            terms.push(if is_unchanged { sides[side] } else { self.replaced(sides[side], changed) });
        }
        terms
    }
}

impl Aligner<'_> {
    fn pair(&mut self, sides: Sides) -> Option<usize> {
        if sides[0] == sides[1] {
            return None;
        } else if let Some(&known) = self.result.positions.get(&sides) {
            return Some(known);
        }
        // A term that the earlier side has too is right in itself, and only in the wrong place.
        let is_late = Instant::now() > self.deadline;
        let is_last = is_late || self.result.is_shared(sides[1]);
        let is_built_alike = self.are_twins(sides) || !is_last && !self.result.is_shared(sides[0]);
        let mut below = if is_built_alike && !is_late { self.by_structure(sides) } else { Vec::new() };
        let mut children = below.iter().filter_map(|&child| recurse(|| self.pair(child))).collect_vec();
        if !is_last {
            below = self.by_behaviour(sides, &below);
            children.extend(below.iter().filter_map(|&child| recurse(|| self.pair(child))));
        }
        if !self.result.is_shared(sides[1]) {
            self.partners.entry(sides[1]).or_insert(sides[0]);
        }
        self.result.positions.insert(sides, self.result.pairs.len());
        self.result.pairs.push(Pair { sides, children });
        Some(self.result.pairs.len() - 1)
    }

    fn are_twins(&self, sides: Sides) -> bool {
        self.namesakes.contains(&sides) && self.result.t.op(sides[0]) == self.result.t.op(sides[1])
    }

    fn by_structure(&mut self, sides: Sides) -> Vec<Sides> {
        let (t, (_, mut children)) = (self.result.t, self.best_step(sides, HORIZON));
        children.retain(|child| child[0] != child[1]);
        let is_only_difference = children.len() == 1 && t.op(sides[0]) == t.op(sides[1]);
        children.retain(|&child| {
            let (fixed, broken) = self.effect_of_mending(sides, child);
            let is_named = self.namesakes.contains(&child);
            let is_alike = is_only_difference || is_named || self.share(child) >= 0.4 || self.agreement(child) > 0.5;
            let is_harmless = broken <= fixed + LANES / 32 || is_named && self.are_twins(sides);
            !child.iter().all(|&term| t.op(term).arity() == 0) && is_harmless && is_alike
        });
        children.into_iter().unique_by(|child| child[1]).collect()
    }

    /// Partners for what else the later term is made of.
    fn by_behaviour(&mut self, sides: Sides, paired: &[Sides]) -> Vec<Sides> {
        let t = self.result.t;
        let (mut found, mut candidates) = (Vec::new(), None);
        let mut seen: FxHashSet<Term> = paired.iter().map(|child| child[1]).collect();
        let mut pending: VecDeque<Term> = seen
            .insert(sides[1])
            .then_some(t.node(sides[1]))
            .iter()
            .flat_map(|node| node.operands())
            .copied()
            .collect();
        while let Some(term) = pending.pop_front().filter(|_| seen.len() < 8 * NEAR) {
            if !seen.insert(term) || t.op(term).arity() == 0 || self.result.is_shared(term) {
                continue;
            }
            let twin = t
                .node(term)
                .is_narrow()
                .then(|| self.by_signature.get(&self.simulation.signature(term)).copied())
                .flatten();
            let partner = self.partners.get(&term).copied().or(twin).or_else(|| {
                let near = candidates.get_or_insert_with(|| self.near(sides[0], paired));
                let alike = near.iter().filter(|&&other| seen.len() < NEAR && t.width(other) == t.width(term));
                let ranked = alike.map(|&other| (self.share([other, term]), other)).filter(|own| own.0 >= 0.4);
                let mut ranked = ranked.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|own| own.1).take(3);
                ranked.find(|&other| matches!(self.effect_of_mending(sides, [other, term]), (fixed, broken) if fixed > 8 * broken + 4))
            });
            match partner {
                Some(partner) => found.push([partner, term]),
                None => pending.extend(t.node(term).operands()),
            }
        }
        found
    }

    /// The terms just below `root` that only the earlier side has.
    fn near(&self, root: Term, paired: &[Sides]) -> Vec<Term> {
        let (mut found, mut next) = (vec![root], 0);
        while let Some(&term) = found.get(next).filter(|_| found.len() < NEAR) {
            for &operand in self.result.t.node(term).operands() {
                let is_new = !found.contains(&operand) && paired.iter().all(|child| child[0] != operand);
                found.extend((is_new && !self.result.is_shared(operand)).then_some(operand));
            }
            next += 1;
        }
        found.split_off(1)
    }

    /// In how many lanes a pair comes to agree, and ceases to, once `child` is replaced by its partner.
    fn effect_of_mending(&mut self, sides: Sides, child: Sides) -> (usize, usize) {
        if !self.result.t.node(sides[0]).is_narrow() {
            return (0, 0);
        }
        let mended = self.result.replaced(sides[1], [(child[1], child[0])]);
        let [right, given, mended] = [sides[0], sides[1], mended].map(|term| self.simulation.words(term).to_vec());
        let count = |was_right: bool| {
            (0..LANES)
                .filter(|&at| (given[at] == right[at]) == was_right && (mended[at] == right[at]) != was_right)
                .count()
        };
        (count(false), count(true))
    }

    /// From 0 for terms that agree no more than by chance, to 1 for those that simulation cannot tell apart.
    fn agreement(&mut self, sides: Sides) -> f64 {
        if !self.result.t.node(sides[0]).is_narrow() {
            return 0.0;
        }
        *self.agreements.entry(sides).or_insert_with(|| {
            let first = self.simulation.words(sides[0]).to_vec();
            let second = self.simulation.words(sides[1]);
            let equal = |shift: usize| {
                first.iter().zip(second.iter().cycle().skip(shift)).filter(|(a, b)| a == b).count() as f64
            };
            let (real, by_chance) = (equal(0), equal(1));
            if by_chance == LANES as f64 { 0.5 } else { ((real - by_chance) / (LANES as f64 - by_chance)).max(0.0) }
        })
    }

    /// The likeness of a pair, as a share of the earlier term's likeness to itself.
    fn share(&mut self, sides: Sides) -> f64 {
        let horizon = Horizon { depth: 2, skips: 1 };
        self.likeness(sides, horizon) / self.likeness([sides[0]; 2], horizon)
    }

    /// About how many of the terms within the horizon correspond.
    fn likeness(&mut self, sides: Sides, horizon: Horizon) -> f64 {
        let t = self.result.t;
        if let Some(&known) = self.likenesses.get(&(sides, horizon)) {
            return known;
        }
        let likeness = if sides[0] == sides[1] {
            let (node, below) = (t.node(sides[0]), Horizon { depth: horizon.depth.saturating_sub(1), ..horizon });
            let operands = node.operands().iter().filter(|_| horizon.depth > 0);
            operands.map(|&operand| self.likeness([operand; 2], below)).sum::<f64>()
                + if t.is_constant(sides[0]) { 1.5 } else { 3.0 }
        } else {
            let by_behaviour =
                if self.agreement(sides) == 1.0 { 0.7 * self.likeness([sides[0]; 2], horizon) } else { 0.0 };
            self.best_step(sides, horizon).0.max(by_behaviour)
        };
        *self.likenesses.entry((sides, horizon)).or_insert(likeness)
    }

    /// The likeliest way to go one level down: operand by operand, or past a term that one side has in addition.
    fn best_step(&mut self, sides: Sides, horizon: Horizon) -> (f64, Vec<Sides>) {
        let t = self.result.t;
        let nodes = sides.map(|term| t.node(term));
        let fits = |pair: &Sides| pair.iter().map(|&term| (t.width(term), t.node(term).index_width)).all_equal();
        let own = f64::from(u8::from(nodes[0].op == nodes[1].op) + u8::from(self.namesakes.contains(&sides)))
            + self.agreement(sides);
        let mut best = (own, Vec::new());
        if horizon.depth == 0 {
            return best;
        }
        let orders: &[&[usize]] = match nodes.map(|node| node.operands().len()) {
            [1, 1] => &[&[0]],
            [2, 2] => &[&[0, 1], &[1, 0]],
            [3, 3] => &[&[0, 1, 2], &[0, 2, 1]],
            _ => &[],
        };
        for (number, order) in orders.iter().enumerate() {
            let children = nodes[0]
                .operands()
                .iter()
                .zip(*order)
                .map(|(&earlier, &at)| [earlier, nodes[1].operands()[at]])
                .filter(fits)
                .collect_vec();
            let below = Horizon { depth: horizon.depth - 1, ..horizon };
            let disorder = if number > 0 && !nodes[0].op.commutes() { 1.0 } else { 0.0 };
            let total = own - disorder + children.iter().map(|&child| self.likeness(child, below)).sum::<f64>();
            best = if total > best.0 { (total, children) } else { best };
        }
        // Between equal operations, a skip must not win only by seeing one level further.
        let beyond = Horizon { depth: horizon.depth - u8::from(nodes[0].op == nodes[1].op), ..horizon };
        for side in (0..2).filter(|_| horizon.skips > 0) {
            for &operand in nodes[side].operands().iter().skip(usize::from(nodes[side].op == Op::Ite)) {
                let mut child = sides;
                child[side] = operand;
                let total = if fits(&child) {
                    self.likeness(child, Horizon { skips: horizon.skips - 1, ..beyond }) - 1.5
                } else {
                    0.0
                };
                best = if total > best.0 { (total, vec![child]) } else { best };
            }
        }
        best
    }
}
