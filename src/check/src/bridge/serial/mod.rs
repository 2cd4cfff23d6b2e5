//! Follows a serial multiplier or divider cycle by cycle, so that no question spans more than a few of its steps.
//!
//! The search leads, and a [`Session`] checks each of its moves. The session holds the cases that are still to be proved.
//! In the present one, the search may split on a bit, rewrite signals by equalities, or close it. Typically it splits until
//! the unit's control is constant, and rewrites each register as a word of the textbook's [`Division`] or [`Product`].
//!
//! Each move rests on one question, which is made small by its [`Reasons`]. Nothing is taken on trust from them: they only
//! choose among what is known, and among [`Lemma`]s, which hold for all values.

mod division;
mod product;
#[cfg(test)]
mod tests;

use cgra_tv_ir::term::{Assignment, Copier, Op, Shape, Term, Terms, recurse, wiring};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::obligations::lemma;
use super::{RESULTS_AGREE, are_comparable, is_word};
use crate::{Obligation, Proof, Proved};

pub use division::Division;
pub use product::{Factor, Order, Product};

const STEP: &str = "each step of the serial unit keeps its invariant";

/// Two terms that are equal for all values of their variables. Only this module's children can state one.
#[derive(Clone, Copy)]
pub struct Lemma<'t> {
    left: Term,
    right: Term,
    /// The store that they are of. In another, the same handles mean something else.
    store: &'t Terms,
}

impl<'t> Lemma<'t> {
    fn equal(t: &'t Terms, left: Term, right: Term) -> Self {
        Self { left, right, store: t }
    }

    fn holds(t: &'t Terms, bit: Term) -> Self {
        Self::equal(t, bit, t.truth(true))
    }
}

/// What a question may use.
#[derive(Clone, Default)]
pub struct Reasons<'t> {
    /// Bits that are known in the case. Any other is ignored.
    pub given: Vec<Term>,
    /// Terms that may have any value, which only makes the question more general.
    pub opaque: FxHashSet<Term>,
    /// In this order, the right side of each stands for its left.
    pub definitions: Vec<Lemma<'t>>,
    /// These are assumed.
    pub facts: Vec<Lemma<'t>>,
    /// Whether the two sides may group a sum differently, so that a solver alone would be slow.
    pub needs_algebra: bool,
}

/// A move that was not made. The values of the variables, if any, broke its question, and may or may not break the unit.
pub struct Refusal(pub Option<Assignment>);

#[derive(Clone)]
struct Case {
    /// Bits that are 1 throughout the case.
    known: Vec<Term>,
    /// For some terms, one that is equal throughout the case.
    equals: FxHashMap<Term, Term>,
}

pub struct Session<'a> {
    t: &'a Terms,
    claims: &'a [Claim],
    proof: Proof,
    /// Together with those that were closed, they cover the domain. The last is the present one.
    cases: Vec<Case>,
    /// Cases share most of their steps.
    answered: FxHashSet<(Shape, Vec<Claim>)>,
}

impl<'a> Session<'a> {
    /// The claims apply only where the bit `domain` is 1.
    pub(super) fn new(prover: &Prover, t: &'a Terms, claims: &'a [Claim], domain: Term) -> Self {
        let cases = vec![Case { known: vec![domain], equals: FxHashMap::default() }];
        Self { t, claims, proof: Proof::new(prover), cases, answered: FxHashSet::default() }
    }

    pub(super) fn conclude(self) -> Option<Proved> {
        self.cases.is_empty().then(|| self.proof.conclude().ok())?
    }

    pub fn is_out_of_time(&self) -> bool {
        self.proof.prover().timeout().is_zero()
    }

    /// The bits that are known to be 1 in the present case.
    pub fn known(&self) -> &[Term] {
        self.cases.last().map_or(&[], |case| &case.known)
    }

    /// `term`, over the signals as they are rewritten in the present case.
    pub fn current(&mut self, term: Term) -> Term {
        self.cases.last_mut().map_or(term, |case| case.current(self.t, term))
    }

    /// Goes on where `bit` is 1. Once that is closed, the case where it is 0 is the present one.
    pub fn split(&mut self, bit: Term) {
        if let Some(case) = self.cases.last_mut().filter(|_| is_word(self.t, bit, 1)) {
            let mut first = case.clone();
            first.known.push(bit);
            case.known.push(self.t.not(bit));
            self.cases.push(first);
        }
    }

    /// Proves that these bits are 1 in the present case. They are then known.
    pub fn establish(&mut self, bits: &[Term], reasons: &Reasons) -> Result<(), Refusal> {
        self.prove_pairs(&bits.iter().map(|&bit| [bit, self.t.truth(true)]).collect_vec(), reasons)?;
        self.cases.last_mut().ok_or(Refusal(None))?.known.extend(bits);
        Ok(())
    }

    /// Proves each pair equal in the present case, and puts its second term for its first within `signals`.
    pub fn rewrite(&mut self, signals: &[Term], pairs: &[[Term; 2]], reasons: &Reasons) -> Result<(), Refusal> {
        self.prove_pairs(pairs, reasons)?;
        let (t, case) = (self.t, self.cases.last_mut().ok_or(Refusal(None))?);
        let mut copier = Copier::new(t, t);
        pairs.iter().for_each(|&[old, new]| copier.bind(old, new));
        for &signal in signals.iter().filter(|&&signal| t.contains(signal)) {
            let rewritten = copier.copy(case.current(t, signal));
            case.equals.insert(signal, rewritten);
        }
        Ok(())
    }

    /// Proves the claims in the present case.
    pub fn close(&mut self, reasons: &Reasons) -> Result<(), Refusal> {
        let (t, case) = (self.t, self.cases.last_mut().ok_or(Refusal(None))?);
        let rewritten = self.claims.iter().map(|claim| Claim {
            after: case.current(t, claim.after),
            when: case.current(t, claim.when),
            ..*claim
        });
        let claims = rewritten.collect_vec();
        self.ask(RESULTS_AGREE, &claims, reasons)?;
        self.cases.pop();
        Ok(())
    }

    /// Proves that the present case never occurs.
    pub fn dismiss(&mut self, reasons: &Reasons) -> Result<(), Refusal> {
        self.prove_pairs(&[[self.t.truth(false), self.t.truth(true)]], reasons)?;
        self.cases.pop();
        Ok(())
    }

    fn prove_pairs(&mut self, pairs: &[[Term; 2]], reasons: &Reasons) -> Result<(), Refusal> {
        let t = self.t;
        if !pairs.iter().all(|&[old, new]| are_comparable(t, old, new)) {
            return Err(Refusal(None));
        }
        let is_known = |[old, new]: [Term; 2]| {
            let bit = if new == t.truth(false) { t.not(old) } else { t.eq(old, new) };
            self.known().contains(&bit) || new == t.truth(true) && self.known().contains(&old)
        };
        let open = pairs.iter().filter(|&&pair| !is_known(pair));
        self.ask(STEP, &open.map(|&[old, new]| Claim::always(t, new, old)).collect_vec(), reasons)
    }

    fn ask(&mut self, name: &'static str, claims: &[Claim], reasons: &Reasons) -> Result<(), Refusal> {
        if claims.is_empty() {
            return Ok(());
        } else if !reasons.definitions.iter().chain(&reasons.facts).all(|own| std::ptr::eq(own.store, self.t)) {
            return Err(Refusal(None));
        }
        let (t, store) = (self.t, Terms::default());
        let mut general = Generaliser { t, store: &store, opaque: &reasons.opaque, copies: FxHashMap::default() };
        for &Lemma { left, right, .. } in &reasons.definitions {
            let copy = general.copy(right);
            general.copies.insert(left, copy);
        }
        let given = reasons.given.iter().copied().filter(|bit| self.known().contains(bit));
        let facts = reasons.facts.iter().map(|fact| t.eq(fact.left, fact.right));
        let assumed = store.all(given.chain(facts).map(|bit| general.copy(bit)).collect_vec());
        let asked = claims.iter().map(|claim| {
            let [before, after, when] = [claim.before, claim.after, claim.when].map(|term| general.copy(term));
            Claim { before, after, when: store.and(assumed, when) }
        });
        let asked = asked.collect_vec();
        let key = (store.shape(), asked.clone());
        if self.answered.contains(&key) {
            return Ok(());
        }

        let obligation = Obligation::equal(name, &store, &asked);
        match lemma(self.proof.prover(), if reasons.needs_algebra { obligation } else { obligation.stepwise() }) {
            Ok(proved) => {
                self.proof.include(&proved);
                self.answered.insert(key);
                Ok(())
            }
            Err(Outcome::Refuted { assignment, .. }) => {
                let variables = general.copies.iter().filter(|&(&term, _)| t.is_variable(term));
                let values = variables.filter_map(|(&term, copy)| Some((term, assignment.get(copy)?.clone())));
                Err(Refusal(Some(values.collect())))
            }
            Err(_) => Err(Refusal(None)),
        }
    }
}

impl Case {
    fn current(&mut self, t: &Terms, term: Term) -> Term {
        if let Some(&known) = self.equals.get(&term) {
            return known;
        }
        let node = t.node(term);
        let equal = match (node.op, node.operands()) {
            (_, []) => term,
            (Op::Extract { low }, &[whole]) => wiring::part(t, recurse(|| self.current(t, whole)), low, node.width),
            _ => t.rebuild_with(t, term, |operand| self.current(t, operand)),
        };
        self.equals.insert(term, equal);
        equal
    }
}

/// Copies terms to a store of their own. Each copy has the value of its original, if the new variables have theirs.
struct Generaliser<'a> {
    t: &'a Terms,
    store: &'a Terms,
    opaque: &'a FxHashSet<Term>,
    copies: FxHashMap<Term, Term>,
}

impl Generaliser<'_> {
    fn copy(&mut self, term: Term) -> Term {
        if let Some(&known) = self.copies.get(&term) {
            return known;
        }
        let (t, store) = (self.t, self.store);
        let copy = match t.is_variable(term) || self.opaque.contains(&term) && !t.is_constant(term) {
            true => store.variable_like(t.node(term)),
            false => store.rebuild_with(t, term, |operand| self.copy(operand)),
        };
        self.copies.insert(term, copy);
        copy
    }
}
