//! The values that a term can take, as an interval, under the conditions that guard it.
//!
//! Inputs and registers can be anything. A wire can be whatever its drivers can.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Graph;
use crate::verilog::mismatch::model::{Id, Process, Step, all_steps};
use crate::verilog::mismatch::syntax::tree::{Binary, Unary};
use crate::verilog::mismatch::term::{Node, Term};

/// Wider terms are taken to have this many bits. That is still more than any index in range has.
const MAX_WIDTH: u64 = 62;
/// Through how many wires a value or a condition is followed.
const MAX_WIRES: usize = 16;

/// Both ends belong to it.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    const ALL: Self = Self { low: i128::MIN, high: i128::MAX };

    fn point(number: i128) -> Self {
        Self { low: number, high: number }
    }

    fn of_type(term: &Term) -> Self {
        let size = 1_i128 << term.width.min(MAX_WIDTH);
        if term.is_signed { Self { low: -size / 2, high: size / 2 - 1 } } else { Self { low: 0, high: size - 1 } }
    }

    fn is_inside(self, outer: Self) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    /// An end at the limit of [`MAX_WIDTH`] may stand for a number beyond it.
    fn is_exact(self) -> bool {
        let limit = 1_i128 << (MAX_WIDTH - 1);
        -limit < self.low && self.high < limit - 1
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Where the two have nothing in common, the code is never run, and either will do.
    fn narrowed(self, other: Self) -> Self {
        let both = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { self }
    }

    /// For an `operation` that is monotonic in each operand.
    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let of = |own| Self::point(operation(own, other.low)).hull(Self::point(operation(own, other.high)));
        of(self.low).hull(of(self.high))
    }
}

/// What is known at a point of a process: each term lies in its interval.
#[derive(Clone, Default)]
pub struct Facts(Vec<(Term, Interval)>);

impl Facts {
    pub fn forget(&mut self, signal: Id) {
        self.0.retain(|(term, _)| !term.subterms().filter_map(Term::as_read).any(|(read, _)| read == signal));
    }

    pub fn add(&mut self, term: &Term, interval: Interval) {
        if !Interval::of_type(term).is_inside(interval) {
            self.0.push((term.clone(), interval));
        }
    }

    /// What holds after either of two paths.
    pub fn join(&self, other: &Self) -> Self {
        let in_both = self.0.iter().filter_map(|(term, _)| {
            let interval = self.about(term).hull(other.about(term));
            (!Interval::of_type(term).is_inside(interval)).then(|| (term.clone(), interval))
        });
        Self(in_both.collect())
    }

    fn about(&self, term: &Term) -> Interval {
        let bounds = self.0.iter().filter_map(|(known, interval)| match (term.as_read(), known.as_read()) {
            _ if known == term => Some(*interval),
            // The high bits of an unsigned number bound it.
            (Some((signal, bits)), Some((other, high))) if signal == other && high.end == bits.end => {
                let is_usable = !term.is_signed && interval.low >= 0 && interval.is_exact() && term.width < MAX_WIDTH;
                let shift = high.start.checked_sub(bits.start).filter(|_| is_usable)?;
                Some(Interval { low: interval.low << shift, high: ((interval.high + 1) << shift) - 1 })
            }
            _ => None,
        });
        bounds.fold(Interval::of_type(term), Interval::narrowed)
    }
}

pub struct Ranges<'a> {
    graph: &'a Graph<'a>,
    /// Of whole signals, as unsigned numbers.
    of_signals: RefCell<FxHashMap<Id, Interval>>,
    wires_followed: std::cell::Cell<usize>,
}

impl<'a> Ranges<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self { graph, of_signals: RefCell::default(), wires_followed: 0.into() }
    }

    pub fn of(&self, term: &Term, facts: &Facts) -> Interval {
        let whole = Interval::of_type(term);
        let computed = self.unwrapped(term, facts).filter(|interval| interval.is_inside(whole));
        computed.unwrap_or(whole).narrowed(facts.about(term))
    }

    /// Whether `term` would have another value if its context were wider.
    pub fn may_wrap(&self, term: &Term, facts: &Facts) -> bool {
        let overflows = || !self.unwrapped(term, facts).is_some_and(|it| it.is_inside(Interval::of_type(term)));
        let wraps = |operand| self.may_wrap(operand, facts);
        match &*term.node {
            Node::Unary(Unary::Plus | Unary::Minus | Unary::Not, a) => wraps(a) || overflows(),
            Node::Conditional(_, a, b) | Node::Binary(Binary::And | Binary::Or | Binary::Xor, a, b) => {
                wraps(a) || wraps(b)
            }
            Node::Binary(Binary::ShiftRight | Binary::ArithmeticShiftRight, a, _) => {
                wraps(a) || self.of(a, facts).low < 0
            }
            Node::Binary(Binary::Divide | Binary::Remainder, a, b) => {
                wraps(a) || wraps(b) || term.is_signed && overflows()
            }
            Node::Binary(operator, a, _) if operator.is_shift() => wraps(a) || overflows(),
            Node::Binary(operator, a, b) if !operator.is_comparison() && !operator.is_logical() => {
                wraps(a) || wraps(b) || overflows()
            }
            _ => false,
        }
    }

    /// The result of the term's own operation, before it is cut to the term's width.
    fn unwrapped(&self, term: &Term, facts: &Facts) -> Option<Interval> {
        self.graph.budget.spend(term.span).ok()?;
        let of = |operand| Some(self.of(operand, facts)).filter(|interval| interval.is_exact());
        match &*term.node {
            Node::Constant(_) => Some(Interval::point(term.number()?.try_into().ok()?)),
            &Node::Read { signal, offset: 0 } => Some(self.of_signal(signal)).filter(|interval| interval.is_exact()),
            Node::Resize(operand) | Node::Unary(Unary::Plus, operand) => of(operand),
            Node::Unary(Unary::Minus, operand) => Some(Interval::point(0).corners(of(operand)?, |a, b| a - b)),
            Node::Unary(Unary::Not, operand) => Some(Interval::point(-1).corners(of(operand)?, |a, b| a - b)),
            Node::Conditional(condition, then, otherwise) => {
                let arm = |value, truth| self.of(value, &self.assuming(facts, condition, truth, None));
                Some(arm(then, true).hull(arm(otherwise, false)))
            }
            Node::Concatenation(parts) if term.width < MAX_WIDTH => {
                parts.iter().try_fold(Interval::point(0), |high, part| {
                    let low = self.of(part, facts);
                    let low = if low.low < 0 { Interval { low: 0, high: (1 << part.width) - 1 } } else { low };
                    Some(high.corners(low, |high, low| (high << part.width) + low))
                })
            }
            Node::Binary(operator, a, b) => binary(*operator, self.of(a, facts), self.of(b, facts)),
            _ => None,
        }
    }

    fn of_signal(&self, signal: Id) -> Interval {
        if let Some(&known) = self.of_signals.borrow().get(&signal) {
            return known;
        } else if self.wires_followed.get() >= MAX_WIRES {
            return Interval::ALL;
        }
        self.of_signals.borrow_mut().insert(signal, Interval::ALL);
        self.wires_followed.update(|count| count + 1);
        let interval = self.of_drivers(signal).unwrap_or(Interval::ALL);
        self.wires_followed.update(|count| count - 1);
        self.of_signals.borrow_mut().insert(signal, interval);
        interval
    }

    fn of_drivers(&self, signal: Id) -> Option<Interval> {
        let whole = 0..self.graph.model.signals[&signal].width;
        let (mut writers, mut hull) = (Vec::new(), None::<Interval>);
        for (writer, write) in self.graph.writers_of(signal, &whole) {
            (write.bits == whole && !self.graph.model.processes[writer].is_clocked()).then_some(())?;
            writers.extend((writers.last() != Some(&writer)).then_some(writer));
        }
        for step in writers.into_iter().flat_map(|writer| all_steps(&self.graph.model.processes[writer].steps)) {
            let Step::Assign { target, value, .. } = step else { continue };
            if crate::verilog::mismatch::model::targets(target)?.iter().any(|part| part.signal == signal) {
                target.as_read()?;
                let interval = Some(self.of(value, &Facts::default())).filter(|interval| interval.low >= 0)?;
                hull = Some(hull.map_or(interval, |hull| hull.hull(interval)));
            }
        }
        hull
    }

    /// `facts`, where `condition` is `truth`. In `process`, a wire may be older than the variables that it reads.
    pub fn assuming(&self, facts: &Facts, condition: &Term, truth: bool, process: Option<&Process>) -> Facts {
        let mut facts = facts.clone();
        self.assume(&mut facts, condition, truth, process);
        facts
    }

    fn assume(&self, facts: &mut Facts, condition: &Term, truth: bool, process: Option<&Process>) {
        let is_bit = condition.width == 1;
        match (&*condition.node, truth) {
            _ if self.graph.budget.spend(condition.span).is_err() => {}
            (Node::Unary(Unary::LogicalNot | Unary::Not, a), _) if is_bit => self.assume(facts, a, !truth, process),
            (Node::Unary(Unary::Any, a), _) => self.assume(facts, a, truth, process),
            (Node::Resize(a), _) if a.width <= condition.width => self.assume(facts, a, truth, process),
            (Node::Binary(Binary::LogicalAnd | Binary::And, a, b), true)
            | (Node::Binary(Binary::LogicalOr | Binary::Or, a, b), false) => {
                self.assume(facts, a, truth, process);
                self.assume(facts, b, truth, process);
            }
            (Node::Binary(Binary::LogicalOr, a, b), true) | (Node::Binary(Binary::LogicalAnd, a, b), false) => {
                let [a, b] = [a, b].map(|operand| self.assuming(&Facts::default(), operand, truth, process));
                facts.0.extend(a.join(&b).0);
            }
            (&Node::Binary(operator, ref a, ref b), _) if operator.is_comparison() => {
                let (left, right) = (self.of(a, facts), self.of(b, facts));
                let operator = if truth { operator } else { negation(operator) };
                self.constrain(facts, a, allowed(operator, left, right));
                self.constrain(facts, b, allowed(mirror(operator), right, left));
            }
            _ => {
                let operator = if truth { Binary::Unequal } else { Binary::Equal };
                self.constrain(facts, condition, allowed(operator, self.of(condition, facts), Interval::point(0)));
                if let Some(definition) = process.and_then(|process| self.definition(condition, process)) {
                    self.wires_followed.update(|count| count + 1);
                    self.assume(facts, definition, truth, process);
                    self.wires_followed.update(|count| count - 1);
                }
            }
        }
    }

    /// The value of a wire, if no variable of `process` is in it.
    fn definition(&self, wire: &Term, process: &Process) -> Option<&'a Term> {
        let (signal, bits) = wire.as_read().filter(|_| self.wires_followed.get() < MAX_WIRES)?;
        let mut writers = self.graph.writers_of(signal, &bits);
        let (writer, _) = writers.next().filter(|_| writers.next().is_none())?;
        let (target, value) = self.graph.model.processes[writer].as_assignment()?;
        let is_own = |(signal, bits)| {
            let mut writers = self.graph.writers_of(signal, &bits);
            writers
                .any(|(writer, write)| write.is_blocking && std::ptr::eq(&self.graph.model.processes[writer], process))
        };
        (target.as_read() == wire.as_read() && !value.subterms().filter_map(Term::as_read).any(is_own)).then_some(value)
    }

    fn constrain(&self, facts: &mut Facts, term: &Term, interval: Interval) {
        if let Node::Resize(operand) = &*term.node
            && let own = self.of(operand, facts)
            && own.is_inside(Interval::of_type(term))
            && (own.is_exact() || operand.width <= term.width && operand.is_signed == term.is_signed)
        {
            self.constrain(facts, operand, interval);
        }
        facts.add(term, interval.narrowed(Interval::of_type(term)));
    }
}

fn binary(operator: Binary, a: Interval, b: Interval) -> Option<Interval> {
    let is_natural = |interval: Interval| interval.low >= 0 && interval.is_exact();
    let is_distance = b.is_inside(Interval { low: 0, high: MAX_WIDTH.into() });
    Some(match operator {
        Binary::And => {
            Interval { low: 0, high: [a, b].into_iter().filter(|it| is_natural(*it)).map(|it| it.high).min()? }
        }
        Binary::Remainder if a.low >= 0 && b.low >= 1 && b.is_exact() => {
            Interval { low: 0, high: a.high.min(b.high - 1) }
        }
        _ if !a.is_exact() || !b.is_exact() => return None,
        Binary::Add => a.corners(b, |a, b| a + b),
        Binary::Subtract => a.corners(b, |a, b| a - b),
        Binary::Multiply => a.corners(b, |a, b| a * b),
        Binary::Divide if b.low >= 1 => a.corners(b, |a, b| a / b),
        Binary::ShiftLeft if is_distance => a.corners(b, |a, b| a << b),
        Binary::ShiftRight | Binary::ArithmeticShiftRight if a.low >= 0 && is_distance => a.corners(b, |a, b| a >> b),
        Binary::ShiftRight | Binary::ArithmeticShiftRight if a.low >= 0 => Interval { low: 0, ..a },
        Binary::Or | Binary::Xor if a.low >= 0 && b.low >= 0 => {
            Interval { low: 0, high: (1 << (128 - a.high.max(b.high).leading_zeros())) - 1 }
        }
        _ => return None,
    })
}

/// The values of `own` for which the comparison with one of `other` can hold.
fn allowed(comparison: Binary, own: Interval, other: Interval) -> Interval {
    let is_excluded = |end| other.low == end && other.high == end;
    match comparison {
        _ if !other.is_exact() => own,
        Binary::Less => Interval { high: other.high - 1, ..own },
        Binary::LessOrEqual => Interval { high: other.high, ..own },
        Binary::Greater => Interval { low: other.low + 1, ..own },
        Binary::GreaterOrEqual => Interval { low: other.low, ..own },
        Binary::Unequal => Interval {
            low: own.low + i128::from(is_excluded(own.low)),
            high: own.high - i128::from(is_excluded(own.high)),
        },
        _ => other,
    }
}

fn negation(comparison: Binary) -> Binary {
    match comparison {
        Binary::Less => Binary::GreaterOrEqual,
        Binary::LessOrEqual => Binary::Greater,
        Binary::Greater => Binary::LessOrEqual,
        Binary::GreaterOrEqual => Binary::Less,
        Binary::Unequal => Binary::Equal,
        _ => Binary::Unequal,
    }
}

/// The comparison with its operands exchanged.
fn mirror(comparison: Binary) -> Binary {
    match comparison {
        Binary::Less => Binary::Greater,
        Binary::LessOrEqual => Binary::GreaterOrEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterOrEqual => Binary::LessOrEqual,
        symmetric => symmetric,
    }
}
