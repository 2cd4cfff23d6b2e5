//! Turns the lanes of an unrolled source back into a loop, where they do not fit the array as they are. As many lanes may
//! then be taken from other loops, whose operands are shared more.

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::program::plan::Holding;
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Access, Item, LoopKind, Nests, Operation, Role, Store};

/// Compares the value of one lane with the first lane's.
struct Matcher<'a> {
    nests: &'a Nests,
    segment: usize,
    lane: Int,
    /// By load of the first lane, how its subscripts move from each lane to the next.
    steps: &'a mut FxHashMap<usize, Vec<Int>>,
    seen: FxHashSet<(usize, usize)>,
}

/// Replaces `stores`, which are of one segment, by one in a further loop. Gives that store, if they are lanes of one.
pub fn reroll(nests: &mut Nests, stores: &[usize]) -> Option<usize> {
    let (first, mut steps) = (nests.accesses[stores[0]].clone(), FxHashMap::default());
    let value = nests.store(stores[0]).value.clone();
    for (lane, &store) in stores.iter().enumerate().skip(1) {
        let mut matcher =
            Matcher { nests, segment: first.segment, lane: lane as Int, steps: &mut steps, seen: FxHashSet::default() };
        let is_own = nests.store(store).holdings.len() == 1;
        (is_own && matcher.are_lanes(stores[0], store) && matcher.are_alike(&value, &nests.store(store).value))
            .then_some(())?;
    }
    // Each lane has an element of its own, and reads no other of that memory. So their order does not matter.
    let step = steps.remove(&stores[0]).filter(|step| step.iter().any(|&own| own != 0))?;
    let is_apart = |(&load, own): (&usize, &Vec<Int>)| {
        let load = &nests.accesses[load];
        let is_stored_here =
            nests.live_stores(load.memory).iter().any(|&store| nests.accesses[store].segment == first.segment);
        if load.memory == first.memory { load.index == first.index && *own == step } else { !is_stored_here }
    };
    steps.iter().all(is_apart).then_some(())?;

    let (lane, added) = (Expr::index(first.loops.len()), nests.made_loop(LoopKind::Added, stores.len() as Int));
    let model = Access { loops: [&first.loops[..], &[added]].concat(), segment: nests.new_segment(), ..first.clone() };
    let moved = |access: &Access, step: &[Int]| {
        let index = access.index.iter().zip(step).map(|(index, &step)| index + &lane * step).collect();
        Access { memory: access.memory, role: access.role.clone(), origin: access.origin.clone(), ..model.at(index) }
    };
    let value = nests.rebuilt(&value, &mut FxHashMap::default(), &mut |nests, item| match nests.as_load(item) {
        Some(load) if let Some(step) = steps.get(&load) => nests.add_load(moved(&nests.accesses[load], step)),
        _ => item.clone(),
    });
    let holding = |(number, &store): (usize, &usize)| Holding {
        when: vec![&lane - number as Int, -&lane + number as Int],
        ..nests.store(store).holdings[0].clone()
    };
    let role = Role::Store(Store { value, holdings: stores.iter().enumerate().map(holding).collect(), is_dead: false });
    nests.accesses.push(Access { role, ..moved(&first, &step) });
    stores.iter().for_each(|&store| nests.store_mut(store).is_dead = true);
    Some(nests.accesses.len() - 1)
}

impl Matcher<'_> {
    /// Whether the access `own` is the first lane's, moved by the same step for each lane.
    fn are_lanes(&mut self, first: usize, own: usize) -> bool {
        let [a, b] = [first, own].map(|access| &self.nests.accesses[access]);
        if a.segment != self.segment || b.segment != self.segment {
            return first == own;
        }
        let is_simple = |access: &Access| access.is_plain() && access.as_load().is_none_or(|load| load.guard.is_none());
        let gaps: Option<Vec<Int>> = a.index.iter().zip(&b.index).map(|(a, b)| (b - a).as_constant()).collect();
        let Some(gaps) = gaps.filter(|_| a.memory == b.memory && is_simple(a) && is_simple(b)) else { return false };
        self.steps.entry(first).or_insert_with(|| gaps.clone()).iter().map(|step| step * self.lane).collect_vec()
            == gaps
    }

    fn are_alike(&mut self, first: &Item, own: &Item) -> bool {
        let (&Item::Data(a, first_result), &Item::Data(b, result)) = (first, own) else { return first == own };
        let (left, right) = (&self.nests.definitions[a], &self.nests.definitions[b]);
        match (&left.operation, &right.operation) {
            _ if first_result != result => false,
            _ if !self.seen.insert((a, b)) => true,
            (&Operation::Load(a), &Operation::Load(b)) => self.are_lanes(a, b),
            (a, b) => {
                a.is_like(b) && left.operands.iter().zip(&right.operands).all(|(a, b)| recurse(|| self.are_alike(a, b)))
            }
        }
    }
}
