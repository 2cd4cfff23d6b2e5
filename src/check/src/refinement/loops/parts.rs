//! What a store writes, as the operands of one associative op, each under a condition.

use cgra_tv_ir::program::{Combination, Combiner, Signal};
use cgra_tv_ir::term::{Copier, Op, Term, Terms, recurse};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::Store;

/// A term may double its operands at each level.
const MAX_PARTS: usize = 1024;

#[derive(Clone)]
pub struct Part {
    /// It is an operand where each of these bits has the given value.
    pub guard: Vec<(Term, bool)>,
    pub signal: Signal,
}

/// Takes terms of one store apart. Without a combiner it splits only the choices that indices make.
pub struct Parts<'a> {
    t: &'a Terms,
    store: &'a Store,
    combiner: Option<Combiner>,
    known: FxHashMap<Term, Option<Vec<Part>>>,
    /// The ops that were taken apart, operands first.
    pub used: Vec<Combination>,
}

/// `c ? true : x` is `x | c`.
fn sets_a_bit(t: &Terms, choice: Term) -> bool {
    matches!(t.node(choice).operands(), &[_, then, otherwise] if then == t.truth(true) && !t.is_constant(otherwise))
}

/// The wanted combiner at the top of `value`, or of an arm of its choices.
pub fn top_combiner(t: &Terms, store: &Store, value: Term, is_wanted: &dyn Fn(Combiner) -> bool) -> Option<Combiner> {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(term) = pending.pop() {
        let found = match store.combinations.get(term) {
            Some(combination) => Some(combination.combiner),
            None if t.op(term) == Op::Ite && seen.insert(term) => {
                pending.extend(&t.node(term).operands()[1..]);
                sets_a_bit(t, term).then_some(Combiner::Or)
            }
            None => None,
        };
        if found.is_some_and(is_wanted) {
            return found;
        }
    }
    None
}

impl<'a> Parts<'a> {
    pub fn new(t: &'a Terms, store: &'a Store, combiner: Option<Combiner>) -> Self {
        Self { t, store, combiner, known: FxHashMap::default(), used: Vec::new() }
    }

    /// The value of `signal` is the combination of the parts whose guards hold. Their poison is only a guess.
    pub fn of(&mut self, signal: Signal) -> Vec<Part> {
        if !self.known.contains_key(&signal.value) {
            let parts = recurse(|| self.split(signal)).filter(|parts| parts.len() <= MAX_PARTS);
            self.known.insert(signal.value, parts);
        }
        self.known[&signal.value].clone().unwrap_or_else(|| vec![Part { guard: Vec::new(), signal }])
    }

    fn split(&mut self, signal: Signal) -> Option<Vec<Part>> {
        let (t, node) = (self.t, self.t.node(signal.value));
        if let Some(combination) = self.store.combinations.get(signal.value) {
            if Some(combination.combiner) != self.combiner {
                return None;
            }
            let parts = combination.operands.map(|operand| self.of(operand)).concat();
            self.used.push(combination);
            return Some(parts);
        }
        let (Op::Ite, &[condition, then, otherwise]) = (node.op, node.operands()) else { return None };
        let [mut then, mut otherwise] = [(then, true), (otherwise, false)].map(|(value, holds)| {
            let mut case = Copier::new(t, t);
            case.bind(condition, t.truth(holds));
            self.of(Signal { value, poison: case.copy(signal.poison) })
        });
        if self.combiner == Some(Combiner::Or) && sets_a_bit(t, signal.value) {
            then.extend(otherwise.iter().cloned());
        }
        // The arm with more parts has been through an op, which knows the poison of its operands.
        let is_then_longer = then.len() >= otherwise.len();
        let mut common = Vec::new();
        then.retain(|part| {
            let twin =
                otherwise.iter().position(|twin| (&twin.guard, twin.signal.value) == (&part.guard, part.signal.value));
            let twin = twin.map(|at| otherwise.remove(at));
            common.extend(twin.clone().map(|twin| if is_then_longer { part.clone() } else { twin }));
            twin.is_none()
        });
        if common.is_empty() && self.store.index(condition).is_none() {
            return None;
        }
        for (arm, holds) in [(then, true), (otherwise, false)] {
            common.extend(
                arm.into_iter().map(|part| Part { guard: [vec![(condition, holds)], part.guard].concat(), ..part }),
            );
        }
        Some(common)
    }
}
