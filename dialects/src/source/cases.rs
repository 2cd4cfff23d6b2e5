//! Indices that are affine case by case, as a clamped or a mirrored one is, and conditions as sets of iterations.
//!
//! A case gives a term's value modulo 2^width, which sums, products and truncations keep. Wherever an operator reads a
//! value as a number, each case is first shown to lie in the range of that reading.

use cgra_tv_ir::affine::{Expr, Int, Region, System};
use cgra_tv_ir::program::affine::IndexPart;
use cgra_tv_ir::term::{Op, Term, recurse, to_signed};
use itertools::Itertools;

use super::indices::{INDEX_BITS, Indices};

/// Beyond this many cases of a term, or parts of a region, it is taken for data.
const MAX_CASES: usize = 32;

/// The value of a term where all of `when` are at least 0. The cases of a term cover every iteration.
#[derive(Clone)]
pub struct Case {
    pub when: Vec<Expr>,
    pub value: Expr,
}

fn everywhere(value: Expr) -> Vec<Case> {
    vec![Case { when: Vec::new(), value }]
}

impl Indices<'_> {
    /// Whether an iteration may have all of `bounds` at least 0.
    pub fn is_possible(&self, bounds: &[Expr]) -> bool {
        let system = System { spans: self.spans.clone(), constraints: bounds.into() };
        bounds.is_empty() || !matches!(self.prover.point(&system), Ok(None))
    }

    /// The value of `term` as a number.
    pub fn cases(&mut self, term: Term, is_signed: bool) -> Option<Vec<Case>> {
        let width = Some(self.t.width(term)).filter(|width| (2..=INDEX_BITS).contains(width))?;
        if let Some(bits) = self.t.as_number(term) {
            return Some(everywhere(if is_signed { to_signed(bits, width).into() } else { Int::from(bits) }.into()));
        }
        let low: Int = if is_signed { -(1 << (width - 1)) } else { 0 };
        self.residues(term).filter(|cases| cases.iter().all(|case| self.is_inside(case, low, low + (1 << width) - 1)))
    }

    /// The affine operands of which `term` is the least or the greatest, as `extremum` says.
    pub fn extremes(&mut self, term: Term, extremum: Op, is_signed: bool) -> Option<Vec<Expr>> {
        if let Some([Case { value, .. }]) = self.cases(term, is_signed).as_deref() {
            return Some(vec![value.clone()]);
        }
        let node = Some(self.t.node(term)).filter(|node| node.op == extremum)?;
        let operands = node.operands().iter().map(|&operand| recurse(|| self.extremes(operand, extremum, is_signed)));
        let all = operands.collect::<Option<Vec<_>>>()?.concat().into_iter().unique().collect_vec();
        Some(all).filter(|all| all.len() <= MAX_CASES)
    }

    fn is_inside(&self, Case { when, value }: &Case, low: Int, high: Int) -> bool {
        let span = value.span(&self.spans);
        let may_hold = |bound: Expr| self.is_possible(&[&when[..], &[bound]].concat());
        (span.low >= low || !may_hold(-value + (low - 1))) && (span.high <= high || !may_hold(value - (high + 1)))
    }

    fn residues(&mut self, term: Term) -> Option<Vec<Case>> {
        if let Some(expr) = self.affine(term).filter(Expr::is_moderate) {
            return Some(everywhere(expr));
        } else if let Some(known) = self.residues.get(&term) {
            return known.clone();
        }
        let cases = recurse(|| self.of_operator(term));
        let fits = |case: &Case| case.when.iter().chain([&case.value]).all(|expr| expr.fits(&self.spans));
        let cases = cases.filter(|cases| cases.len() <= MAX_CASES && cases.iter().all(fits));
        self.residues.insert(term, cases.clone());
        cases
    }

    fn of_operator(&mut self, term: Term) -> Option<Vec<Case>> {
        let (t, node) = (self.t, self.t.node(term));
        let last = node.operands().last().and_then(|&last| t.as_number(last)).map(Int::from);
        let power = |exponent: Int| (exponent < Int::from(node.width.min(40))).then(|| 1 << exponent);
        let is_signed = matches!(node.op, Op::Sext | Op::Smin | Op::Smax | Op::Sdiv | Op::Srem | Op::Ashr);
        match (node.op, node.operands()) {
            _ if !(2..=INDEX_BITS).contains(&node.width) => None,
            (Op::Const(_), _) => self.cases(term, true),
            (Op::Var(_), _) => {
                self.parts.get(&term).filter(|own| own.1 == IndexPart::Word).map(|own| everywhere(own.0.clone()))
            }
            (Op::Concat, &[high, low]) => match (self.parts.get(&high)?, self.parts.get(&low)?) {
                ((upper, IndexPart::High), (lower, IndexPart::Word)) if upper == lower => {
                    Some(everywhere(lower.clone()))
                }
                _ => None,
            },
            (Op::Extract { low: 0 }, &[whole]) => self.residues(whole),
            (Op::Sext | Op::Zext, &[narrow]) => self.cases(narrow, is_signed),
            (Op::Add | Op::Sub | Op::Mul, &[a, b]) => {
                let (left, right) = (self.residues(a)?, self.residues(b)?);
                self.combined(&left, &right, |a, b| {
                    Some(everywhere(match (node.op, b.as_constant()) {
                        (Op::Add, _) => a + b,
                        (Op::Sub, _) => a - b,
                        (_, Some(factor)) => a * factor,
                        (_, None) => b * a.as_constant()?,
                    }))
                })
            }
            (Op::Shl, &[a, _]) => {
                let factor = power(last?)?;
                Some(mapped(self.residues(a)?, |value| value * factor))
            }
            (Op::And, &[a, _]) => {
                let period = last.map(|bits| bits + 1).filter(|period| period.count_ones() == 1)?;
                Some(mapped(self.residues(a)?, |value| value.modulo(period)))
            }
            (Op::Lshr | Op::Ashr, &[a, _]) => {
                let divisor = power(last?)?;
                Some(mapped(self.cases(a, is_signed)?, |value| value.floor_div(divisor)))
            }
            (Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem, &[a, _]) => {
                let divisor = last.filter(|&divisor| divisor > 0 && divisor >> (node.width - 1) == 0)?;
                // A natural number is divided alike, whether signed or not.
                let dividend = self.cases(a, false).filter(|_| !is_signed || self.cases(a, true).is_some())?;
                let divide = if matches!(node.op, Op::Udiv | Op::Sdiv) { Expr::floor_div } else { Expr::modulo };
                Some(mapped(dividend, |value| divide(value, divisor)))
            }
            (Op::Smin | Op::Smax | Op::Umin | Op::Umax, &[a, b]) => {
                let (left, right) = (self.cases(a, is_signed)?, self.cases(b, is_signed)?);
                self.combined(&left, &right, |a, b| {
                    let excess = if matches!(node.op, Op::Smax | Op::Umax) { a - b } else { b - a };
                    let second = Case { when: vec![excess.opposite()], value: b.clone() };
                    Some(vec![Case { when: vec![excess], value: a.clone() }, second])
                })
            }
            (Op::Ite, &[condition, if_set, if_clear]) => {
                let mut cases = Vec::new();
                for (holds, arm) in [(true, if_set), (false, if_clear)] {
                    let (region, arm) = (self.region(condition, holds)?, self.residues(arm)?);
                    let parts = region.0.into_iter().map(|when| Case { when, value: Expr::default() }).collect_vec();
                    cases.extend(self.combined(&parts, &arm, |_, value| Some(everywhere(value.clone())))?);
                }
                Some(cases)
            }
            _ => None,
        }
    }

    /// The cases that `combine` gives for each case of `left` with each of `right`, as far as they can happen.
    fn combined(
        &self,
        left: &[Case],
        right: &[Case],
        combine: impl Fn(&Expr, &Expr) -> Option<Vec<Case>>,
    ) -> Option<Vec<Case>> {
        let mut cases = Vec::new();
        for (a, b) in left.iter().cartesian_product(right) {
            for Case { when, value } in combine(&a.value, &b.value)? {
                when.iter().chain([&value]).all(|expr| expr.fits(&self.spans)).then_some(())?;
                let when = self.unsettled([&a.when[..], &b.when, &when].concat());
                cases.extend(self.is_possible(&when).then(|| Case { when, value: value.within(&self.spans) }));
            }
        }
        Some(cases).filter(|cases| cases.len() <= MAX_CASES)
    }

    /// Without those that hold in every iteration.
    pub fn unsettled(&self, bounds: Vec<Expr>) -> Vec<Expr> {
        let simplified = bounds.iter().map(|bound| bound.within(&self.spans));
        simplified.filter(|bound| bound.span(&self.spans).low < 0).unique().collect()
    }

    /// Exactly the iterations in which `bit` has the value `holds`.
    pub fn region(&mut self, bit: Term, holds: bool) -> Option<Region> {
        if let Some(known) = self.regions.get(&(bit, holds)) {
            return known.clone();
        }
        let region = recurse(|| self.region_of_operator(bit, holds)).filter(|region| region.0.len() <= MAX_CASES);
        self.regions.insert((bit, holds), region.clone());
        region
    }

    fn region_of_operator(&mut self, bit: Term, holds: bool) -> Option<Region> {
        let (t, node) = (self.t, self.t.node(bit));
        let signed = |bound: Expr| vec![if holds { bound } else { bound.opposite() }];
        match (node.op, node.operands()) {
            (Op::Const(value), _) => Some(Region(vec![Vec::new(); usize::from((value == 1) == holds)])),
            (Op::Var(_), _) => self
                .parts
                .get(&bit)
                .filter(|own| own.1 == IndexPart::Holds)
                .map(|own| Region(vec![signed(own.0.clone())])),
            (Op::Not, &[operand]) => self.region(operand, !holds),
            (Op::Xor, &[operand, other]) => self.region(operand, holds != (t.as_number(other)? == 1)),
            (Op::And | Op::Or, &[a, b]) => {
                let (a, b) = (self.region(a, holds)?, self.region(b, holds)?);
                Some(if (node.op == Op::And) == holds {
                    self.intersection(&a, &b)
                } else {
                    Region([a.0, b.0].concat())
                })
            }
            (Op::Extract { low }, &[word]) if low + 1 == t.width(word) => {
                self.region(t.slt(word, t.number_like(word, 0)), holds)
            }
            (Op::Eq | Op::Slt | Op::Ult, &[a, b]) => {
                let (left, right) = (self.cases(a, node.op != Op::Ult)?, self.cases(b, node.op != Op::Ult)?);
                let outcomes = self.combined(&left, &right, |a, b| {
                    let parts = match (node.op, holds) {
                        (Op::Eq, true) => vec![vec![a - b, b - a]],
                        (Op::Eq, false) => vec![vec![a - b - 1], vec![b - a - 1]],
                        _ => vec![signed(b - a - 1)],
                    };
                    Some(parts.into_iter().map(|when| Case { when, value: Expr::default() }).collect())
                })?;
                Some(Region(outcomes.into_iter().map(|case| case.when).collect()))
            }
            _ => None,
        }
    }

    fn intersection(&self, a: &Region, b: &Region) -> Region {
        let parts = a.0.iter().cartesian_product(&b.0).map(|(a, b)| self.unsettled([&a[..], b].concat()));
        Region(parts.filter(|part| self.is_possible(part)).collect())
    }

    /// Iterations that include all in which each of `bits` is 1, and whether they are exactly those.
    pub fn enclosing(&mut self, bits: &[Term]) -> (Region, bool) {
        let (mut enclosing, mut is_exact, mut pending) = (Region(vec![Vec::new()]), true, bits.to_vec());
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(bit) = pending.pop() {
            let node = self.t.node(bit);
            if !seen.insert(bit) {
                continue;
            } else if node.op == Op::And {
                pending.extend(node.operands());
                continue;
            }
            let region = self.region(bit, true);
            match region.filter(|region| region.0.len() == 1 || region.0.len() * enclosing.0.len() <= MAX_CASES) {
                Some(region) => enclosing = self.intersection(&enclosing, &region),
                None => is_exact = false,
            }
        }
        (enclosing, is_exact)
    }
}

fn mapped(cases: Vec<Case>, change: impl Fn(&Expr) -> Expr) -> Vec<Case> {
    cases.into_iter().map(|Case { when, value }| Case { when, value: change(&value) }).collect()
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::affine;
    use cgra_tv_ir::term::{Copier, Terms};

    use super::*;

    const EXTENT: Int = 11;

    fn operations(t: &Terms, a: Term, constant: i64) -> Vec<Term> {
        use Op::*;
        let b = t.number_like(a, constant as u64);
        let binary = [Add, Sub, Mul, Shl, Lshr, Ashr, And, Udiv, Urem, Sdiv, Srem, Smin, Smax, Umin, Umax];
        let binary = binary.into_iter().flat_map(|op| [t.binary(op, a, b), t.binary(op, b, a)]);
        let choices = [t.eq(a, b), t.slt(a, b), t.ult(a, b)].map(|condition| t.ite(condition, b, t.neg(a)));
        let resized = [false, true].map(|is_signed| t.extend(is_signed, t.slice(a, 0, 3), t.width(a)));
        binary.chain(choices).chain(resized).chain([t.abs(a)]).collect()
    }

    #[test]
    fn the_cases_of_a_term_cover_its_iterations_and_agree_with_its_bits() {
        let t = &Terms::default();
        let mut indices = Indices::new(t, 8);
        indices.spans = affine::spans(&[EXTENT]);
        let index = indices.term(Expr::index(0) - 3);
        let narrow = t.slice(index, 0, 6);
        let once = [-2, 2, 7].into_iter().flat_map(|constant| operations(t, narrow, constant));
        let twice = once.cartesian_product([-1, 0, 3, 30]).flat_map(|(term, constant)| operations(t, term, constant));
        let mut understood = 0;
        for (term, is_signed) in twice.unique().cartesian_product([false, true]).collect_vec() {
            let Some(cases) = indices.cases(term, is_signed) else { continue };
            understood += usize::from(cases.len() > 1);
            for at in 0..EXTENT {
                let mut copier = Copier::new(t, t);
                copier.bind(index, t.number(INDEX_BITS, (at - 3) as u64));
                let bits = t.as_number(copier.copy(term)).unwrap();
                let wanted = if is_signed { to_signed(bits, 6).into() } else { Int::from(bits) };
                let held = cases.iter().filter(|case| case.when.iter().all(|bound| bound.at(&[at]) >= 0));
                assert_eq!(held.map(|case| case.value.at(&[at])).dedup().collect_vec(), [wanted]);
            }
        }
        assert!(understood > 500);
    }
}
