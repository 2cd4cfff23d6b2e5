//! The predicates that a formula is chosen from. Each holds of the counterexample.

use cgra_tv_check::waiver::formula::{Formula, Function, Operator};
use cgra_tv_check::waiver::meaning::{Kind, Word};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::{Term, Terms, mask, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// So many of the first signals are also related to each other.
const RELATED: usize = 10;

/// A signal of at most 64 bits that formulas may name.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub word: Word,
    /// Of a predicate over it, in units of p.
    pub cost: f64,
}

/// What the samples show of one signal.
pub struct Seen {
    /// At the counterexample.
    pub value: u64,
    pub failing: Vec<u64>,
    /// At the prover's counterexamples, which tend to lie on a border.
    pub borders: Vec<u64>,
}

pub struct Vocabulary {
    pub signals: Vec<Named>,
    /// For each term, what the design compares it with.
    compared: FxHashMap<Term, Vec<Term>>,
}

type Priced = (Formula, f64);

impl Vocabulary {
    pub fn new(t: &Terms, signals: Vec<Named>, design: Term) -> Self {
        let tests = t.cone([design]).into_iter().map(|term| t.node(term)).filter(|node| node.op.is_comparison());
        let pairs = tests.flat_map(|node| [0, 1].map(|at| (node.operands()[at], node.operands()[1 - at])));
        Self { signals, compared: pairs.into_group_map().into_iter().collect() }
    }

    pub fn look_up(&self, name: &str) -> Option<Word> {
        self.signals.iter().find(|signal| signal.name == name).map(|signal| signal.word)
    }

    /// The caller negates those that do not hold of the counterexample.
    pub fn predicates(&self, t: &Terms, seen: &[Seen]) -> Vec<Priced> {
        let alone = self.signals.iter().zip(seen).flat_map(|(signal, seen)| {
            self.of_one(t, signal, seen).into_iter().map(|(formula, extra)| (formula, signal.cost + extra))
        });
        let is_compared =
            |a: &Named, b: &Named| self.compared.get(&a.word.term).is_some_and(|all| all.contains(&b.word.term));
        let pairs = self.signals.iter().enumerate().array_combinations().filter(|&[(_, a), (later, b)]| {
            t.width(a.word.term) == t.width(b.word.term)
                && a.word.kind == b.word.kind
                && (later < RELATED || is_compared(a, b))
        });
        let related = pairs.flat_map(|[(_, a), (_, b)]| {
            of_two(t, a, b).into_iter().map(|(formula, extra)| (formula, a.cost.max(b.cost) + 0.04 + extra))
        });
        alone.chain(related).collect()
    }

    fn of_one(&self, t: &Terms, signal: &Named, seen: &Seen) -> Vec<Priced> {
        let (Word { term, kind }, name) = (signal.word, || Formula::Name(signal.name.clone()));
        let width = t.width(term);
        if width == 1 {
            return vec![(name(), 0.0)];
        }
        let top = 1 << (width - 1);
        let number = |bits: u64| match kind {
            Kind::Float(_) => Formula::Pattern(bits),
            Kind::Unsigned => Formula::Number(bits.into()),
            _ => Formula::Number(to_signed(bits, width).into()),
        };
        let compared = self.compared.get(&term).into_iter().flatten().filter_map(|&other| t.as_number(other));
        let usual = [0, 1, mask(width), top, top - 1, u64::from(width) & mask(width)];
        let constants = compared.take(32).chain(usual).map(|bits| (bits, 0.02));
        let constants = constants
            .chain(seen.borders.iter().chain([&seen.value]).map(|&bits| (bits, 0.2)))
            .unique_by(|own| own.0)
            .collect_vec();
        let mut all = constants
            .iter()
            .map(|&(bits, extra)| (Operator::Equal.of(name(), number(bits)), extra - 0.02))
            .collect_vec();

        let readings: &[bool] = match kind {
            Kind::Signed => &[true, false],
            Kind::Index => &[true],
            Kind::Unsigned | Kind::Float(_) => &[false],
        };
        for &is_signed in readings {
            let read = |bits: u64| if is_signed { to_signed(bits, width).into() } else { Int::from(bits) };
            let is_plain = is_signed || kind == Kind::Unsigned;
            let bound = |operator: Operator, bits: u64, extra: f64| {
                let subject = if is_plain { name() } else { Function::Unsigned.of([name()]) };
                let bound = if matches!(kind, Kind::Float(_)) { number(bits) } else { Formula::Number(read(bits)) };
                (operator.of(subject, bound), extra + if is_plain { 0.0 } else { 0.03 })
            };
            for &(bits, extra) in &constants {
                all.extend([bound(Operator::Less, bits, extra), bound(Operator::Greater, bits, extra + 0.01)]);
            }
            if let Some((&least, &most)) = seen.failing.iter().minmax_by_key(|&&bits| read(bits)).into_option() {
                all.extend([bound(Operator::AtLeast, least, 0.3), bound(Operator::AtMost, most, 0.3)]);
            }
            all.extend(
                (1..width - 1).filter(|_| kind != Kind::Index).map(|power| bound(Operator::Less, 1 << power, 0.15)),
            );
        }

        let remainder = |divisor: u64, rest: Int| {
            let left = Operator::Modulo.of(name(), Formula::Number(divisor.into()));
            (Operator::Equal.of(left, Formula::Number(rest.rem_euclid(divisor.into()))), 0.25)
        };
        let value = Int::from(to_signed(seen.value, width));
        match kind {
            Kind::Index => {
                let divisors = (2..=8).chain([16, 32, 64]);
                all.extend(divisors.flat_map(|divisor| [0, -1, value].map(|rest| remainder(divisor, rest))));
                return all;
            }
            Kind::Float(_) => {
                let magnitude = Operator::BitAnd.of(name(), Formula::Pattern(top - 1));
                all.push((Operator::Equal.of(magnitude, Formula::Number(0)), 0.1));
                all.extend([Function::IsNan, Function::Sign].map(|function| (function.of([name()]), 0.0)));
            }
            _ => all
                .extend((2..(width - 1).min(13)).flat_map(|power| [0, value].map(|rest| remainder(1 << power, rest)))),
        }
        let bit = |position: u32| Function::Bit.of([name(), Formula::Number(position.into())]);
        all.extend((0..width).map(|position| (bit(position), 0.18)));
        all
    }
}

fn of_two(t: &Terms, first: &Named, second: &Named) -> Vec<Priced> {
    let [a, b] = [first, second].map(|signal| || Formula::Name(signal.name.clone()));
    let mut all = vec![(Operator::Equal.of(a(), b()), 0.0)];
    let orders = |a: Formula, b: Formula, extra| {
        [Operator::Less, Operator::Greater].map(|operator| (operator.of(a.clone(), b.clone()), extra))
    };
    let signs = (Operator::Equal.of(Function::Sign.of([a()]), Function::Sign.of([b()])), 0.01);
    let unsigned = |name: Formula| Function::Unsigned.of([name]);
    match first.word.kind {
        _ if t.width(first.word.term) == 1 => {}
        Kind::Index => all.extend(orders(a(), b(), 0.05)),
        Kind::Float(_) => all.push(signs),
        Kind::Signed | Kind::Unsigned => {
            all.extend([signs, (Function::Carry.of([a(), b()]), 0.1)]);
            all.extend(orders(a(), b(), 0.02).into_iter().chain(orders(unsigned(a()), unsigned(b()), 0.05)));
            // Twice as many bits would no longer fit the evaluator's quick path.
            let sums = [Operator::Plus.of(a(), b()), Operator::Minus.of(a(), b()), Operator::Times.of(a(), b())];
            all.extend(
                sums.into_iter()
                    .filter(|_| t.width(first.word.term) <= 32)
                    .map(|sum| (Function::Overflows.of([sum]), 0.12)),
            );
        }
    }
    all
}
