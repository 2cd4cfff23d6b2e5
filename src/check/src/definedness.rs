//! Where a simulator shows `x`.
//!
//! In the terms an `x` is a variable, so a proof holds whatever synthesis puts there. A simulator has a third value
//! instead, for which `x - x` is `x` and `if (x)` takes the `else`. Here each term gets a *mask* with at least the bits
//! that a simulator may show as `x`, or may have chosen by one. Where a result's mask is 0, the two readings agree.
//!
//! Inputs, and the first contents of registers and memories, are 0 or 1, as they are in hardware.

use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Origin, TransitionSystem, Undefined};
use cgra_tv_ir::term::{Assignment, Bits, Copier, Evaluator, Op, Term, Terms, recurse};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{Obligation, Proof};

/// A word, and the bit that is 1 where it matters.
#[derive(Clone, Copy)]
pub struct Use {
    pub value: Term,
    pub when: Term,
}

/// Fails as *unknown* if, from some state, something without a model reaches an output or a state that matters.
/// So it does for an `x`, unless `--assume synthesis` is granted.
pub fn require_definite(system: &TransitionSystem, assumptions: &Assumptions, prover: &Prover) -> Result<()> {
    let (t, live) = (&system.terms, system.live_values());
    system.undefined.require_modelled(t, live.iter().copied())?;
    if assumptions.grants(Assumption::Synthesis) {
        return Ok(());
    }
    let as_use = |&term: &Term| {
        let bits = t.node(term).index_width;
        Use { value: if bits == 0 { term } else { t.read(term, t.variable(bits.into())) }, when: t.truth(true) }
    };
    require_no_x(&system.undefined, t, &live.iter().map(as_use).collect::<Vec<_>>(), prover)
}

/// Fails as *unknown*, for want of `--assume synthesis`, unless it is proved that no `x` reaches one of `uses`.
pub fn require_no_x(undefined: &Undefined, t: &Terms, uses: &[Use], prover: &Prover) -> Result<()> {
    let mut masks = Masks::new(t, undefined);
    let shows_x = uses.iter().map(|own| masks.shows_x(own.value)).collect_vec();
    require_never(undefined, &mut masks, uses, &shows_x, prover)
}

/// The same, but an `x` may reach a bit whose term plainly depends on it. A proof cannot rest on such a bit.
pub fn require_no_hidden_x(undefined: &Undefined, t: &Terms, values: &[Term], prover: &Prover) -> Result<()> {
    let mut masks = Masks::new(t, undefined);
    let mut copiers = [0, u64::MAX, 0x5555_5555_5555_5555, 0x9e37_79b9_7f4a_7c15].map(|pattern| {
        let mut copier = Copier::new(t, t);
        for variable in undefined.variables() {
            let value =
                if pattern == u64::MAX { Bits::ones(t.width(variable)) } else { Bits::new(t.width(variable), pattern) };
            copier.bind(variable, t.constant(&value));
        }
        copier
    });
    let mut is_hidden = |&value: &Term| {
        let Some(mask) = masks.of(value) else { return t.truth(false) };
        let [first, others @ ..] = copiers.each_mut().map(|copier| copier.copy(value));
        let steady = others.into_iter().fold(mask, |steady, other| t.and(steady, t.not(t.xor(first, other))));
        t.not(t.equals(steady, 0))
    };
    let hidden = values.iter().map(&mut is_hidden).collect_vec();
    let uses = values.iter().map(|&value| Use { value, when: t.truth(true) }).collect_vec();
    require_never(undefined, &mut masks, &uses, &hidden, prover)
}

/// The bit that is 1 where an `x` reaches `value`.
pub fn shows_x(undefined: &Undefined, t: &Terms, value: Term) -> Term {
    Masks::new(t, undefined).shows_x(value)
}

/// Fails in the same way if an `x` reaches `value` under `assignment`, which is then no counterexample. A simulator
/// may well be right there: it takes the `else`, keeps a value where no arm matches, and stores 0 in a `bit`.
pub fn require_no_x_under(undefined: &Undefined, t: &Terms, value: Term, assignment: &Assignment) -> Result<()> {
    let mut masks = Masks::new(t, undefined);
    let shows_x = masks.shows_x(value);
    let values = masks.evaluated(&[value, shows_x], assignment);
    if values.words(shows_x) == [0] {
        return Ok(());
    }
    Err(needed(undefined, t, masks.culprit(value, &values), "can reach a result"))
}

/// `conditions` has a bit for each of `uses`.
fn require_never(
    undefined: &Undefined,
    masks: &mut Masks,
    uses: &[Use],
    conditions: &[Term],
    prover: &Prover,
) -> Result<()> {
    let t = masks.t;
    let claim = |(own, &condition): (&Use, &Term)| Claim { before: t.truth(false), after: condition, when: own.when };
    let Some(first) = conditions.iter().position(|&condition| t.as_number(condition) != Some(0)) else {
        return Ok(());
    };
    let claims = uses.iter().zip(conditions).map(claim).collect_vec();
    match Proof::new(prover).discharge(Obligation::equal("no x reaches a result", t, &claims).by_cases()) {
        Outcome::Proved => Ok(()),
        Outcome::Refuted { claim, assignment } => {
            let values = masks.evaluated(&[uses[claim].value], &assignment);
            Err(needed(undefined, t, masks.culprit(uses[claim].value, &values), "can reach a result"))
        }
        Outcome::Unknown(reason) => {
            Err(needed(undefined, t, uses[first].value, &format!("may reach a result ({reason})")))
        }
    }
}

/// Names an `x` that `term` depends on.
fn needed(undefined: &Undefined, t: &Terms, term: Term, effect: &str) -> Error {
    let origin = t.variables([term]).iter().find_map(|&variable| undefined.origin(variable).cloned());
    let Origin { place, what } = origin.unwrap_or(Origin { place: Default::default(), what: "an x".into() });
    Assumption::Synthesis.needed(&place, format!("{what} {effect}"))
}

struct Masks<'a> {
    t: &'a Terms,
    undefined: &'a Undefined,
    /// `None` for a term that no `x` can reach.
    words: FxHashMap<Term, Option<Term>>,
    /// By array and index.
    cells: FxHashMap<(Term, Term), Option<Term>>,
}

impl<'a> Masks<'a> {
    fn new(t: &'a Terms, undefined: &'a Undefined) -> Self {
        Self { t, undefined, words: FxHashMap::default(), cells: FxHashMap::default() }
    }

    /// The bit that is 1 where the mask is not 0.
    fn shows_x(&mut self, term: Term) -> Term {
        let t = self.t;
        self.of(term).map_or(t.truth(false), |mask| if t.width(mask) == 1 { mask } else { t.not(t.equals(mask, 0)) })
    }

    fn or_zero(&mut self, term: Term) -> Term {
        self.of(term).unwrap_or_else(|| self.t.number_like(term, 0))
    }

    fn of(&mut self, term: Term) -> Option<Term> {
        if self.undefined.is_empty() {
            return None;
        } else if let Some(&known) = self.words.get(&term) {
            return known;
        }
        let mask =
            recurse(|| self.build(term)).filter(|&mask| self.t.as_constant(mask).is_none_or(|bits| !bits.is_zero()));
        self.words.insert(term, mask);
        mask
    }

    /// All ones where `condition` holds, and `otherwise` elsewhere.
    fn all_x_if(&self, condition: Term, otherwise: Term) -> Term {
        self.t.ite(condition, self.t.ones(self.t.width(otherwise)), otherwise)
    }

    fn build(&mut self, term: Term) -> Option<Term> {
        let (t, node) = (self.t, self.t.node(term));
        match *node.operands() {
            [] => return self.undefined.origin(term).is_some().then(|| t.ones(node.width)),
            [array, index] if node.op == Op::Read => {
                let (stored, is_x) = (self.cell(array, index), self.shows_x(index));
                return Some(self.all_x_if(is_x, stored.unwrap_or(t.number(node.width, 0))));
            }
            ref operands if operands.iter().all(|&operand| self.of(operand).is_none()) => return None,
            _ => {}
        }
        let masks = node.operands().iter().map(|&operand| self.or_zero(operand)).collect_vec();
        Some(match (node.op, node.operands()) {
            (Op::Not, _) => masks[0],
            (Op::Xor, _) => t.or(masks[0], masks[1]),
            (Op::And | Op::Or, &[a, b]) => {
                // A known 0 settles a conjunction, and a known 1 a disjunction.
                let is_open =
                    |value: Term, mask: Term| t.or(mask, if node.op == Op::And { value } else { t.not(value) });
                t.and(t.or(masks[0], masks[1]), t.and(is_open(a, masks[0]), is_open(b, masks[1])))
            }
            (Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext, _) => t.make(node.op, node.width, &masks),
            (Op::Ite, &[condition, ..]) => self.all_x_if(masks[0], t.ite(condition, masks[1], masks[2])),
            (Op::Shl | Op::Lshr | Op::Ashr, &[_, distance]) => {
                let is_x = self.shows_x(distance);
                self.all_x_if(is_x, t.binary(node.op, masks[0], distance))
            }
            (Op::Eq, &[a, b]) => {
                let either = t.or(masks[0], masks[1]);
                t.and(t.not(t.equals(either, 0)), t.equals(t.and(t.xor(a, b), t.not(either)), 0))
            }
            (_, operands) => {
                let any = t.any(operands.iter().map(|&operand| self.shows_x(operand)).collect_vec());
                self.all_x_if(any, t.number(node.width, 0))
            }
        })
    }

    /// The mask of one word of an array.
    fn cell(&mut self, array: Term, index: Term) -> Option<Term> {
        if let Some(&known) = self.cells.get(&(array, index)) {
            return known;
        }
        let (t, node) = (self.t, self.t.node(array));
        let zero = t.number(node.width, 0);
        let mask = recurse(|| match (node.op, node.operands()) {
            (Op::Write, &[before, written, value]) => {
                let (earlier, is_x) = (self.cell(before, index).unwrap_or(zero), self.shows_x(written));
                let stored = t.ite(t.eq(written, index), self.or_zero(value), earlier);
                self.all_x_if(is_x, stored)
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.cell(arm, index).unwrap_or(zero));
                let is_x = self.shows_x(condition);
                self.all_x_if(is_x, t.ite(condition, then, otherwise))
            }
            _ => zero,
        });
        let mask = (mask != zero).then_some(mask);
        self.cells.insert((array, index), mask);
        mask
    }

    /// The values of `roots`, and of all masks that were built.
    fn evaluated(&self, roots: &[Term], assignment: &Assignment) -> Evaluator {
        Evaluator::once(self.t, self.words.values().flatten().chain(roots).copied().sorted(), assignment)
    }

    /// The operands through which an `x` reaches `term` under these values.
    fn undefined_operands(&self, term: Term, values: &Evaluator) -> Vec<Term> {
        let is_undefined = |term: &Term| {
            self.words.get(term).copied().flatten().is_some_and(|mask| !values.get(mask, 0).bits().is_zero())
        };
        let node = self.t.node(term);
        let used = match *node.operands() {
            _ if !is_undefined(&term) => Vec::new(),
            [condition, ..] if node.op == Op::Ite && is_undefined(&condition) => vec![condition],
            [condition, then, otherwise] if node.op == Op::Ite => {
                vec![if values.words(condition) == [1] { then } else { otherwise }]
            }
            ref operands => operands.to_vec(),
        };
        used.into_iter().filter(is_undefined).collect()
    }

    /// The earliest term on a path of `x` to `term`.
    fn culprit(&self, mut term: Term, values: &Evaluator) -> Term {
        while let Some(&operand) = self.undefined_operands(term, values).first() {
            term = operand;
        }
        term
    }
}
