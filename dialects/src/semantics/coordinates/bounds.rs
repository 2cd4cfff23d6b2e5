//! The overflow and the bounds of an address, in terms of its subscripts.
//!
//! That `i * n + j` neither overflows nor reaches `m * n` is not affine, and too hard for a solver. But it follows from
//! `0 <= i < m` and `0 <= j < n`, since a buffer is smaller than the address space. A hazard that such premises rule out is
//! reported only where one of them fails, which leaves its meaning as it was.

use cgra_tv_ir::program::Buffer;
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Axes, Polynomial, before_wrapping, polynomial_of_address};
use crate::ir::Op;
use crate::semantics::Executor;

/// No buffer has more elements.
const MAX_LENGTH: i128 = 1 << super::ADDRESS_BITS;
/// Two words below this have a sum and a difference that do not wrap.
const SMALL: i128 = 1 << 62;
/// How many parts of one condition are looked at.
const MAX_STEPS: usize = 256;

impl Executor<'_> {
    /// As `undefined`, for a `condition` of an access to the element of `buffer` at `address`.
    pub(in crate::semantics) fn undefined_at(
        &mut self,
        buffer: &Buffer,
        address: Term,
        condition: Term,
        subject: Term,
        op: &Op,
    ) {
        let t = self.t;
        let is_plain = self.machine.unrolls() && buffer.length.is_some_and(|length| t.is_constant(length));
        let is_lowered = op.name.starts_with("llvm.");
        let axes = (!is_plain && !t.is_constant(condition)).then(|| Axes::of(t, self.interface, buffer));
        let Some(mut bounds) = axes.flatten().and_then(|axes| Bounds::new(axes, address, is_lowered)) else {
            return self.undefined(condition, subject, op);
        };
        let is_or = |term: Term| t.op(term) == Operator::Or;
        let ors = t.cone_until([condition], |term| !is_or(term));
        let parts = ors.into_iter().flat_map(|or| t.node(or).operands().to_vec()).chain([condition]);
        let mut resting_on = IndexMap::<Term, Vec<Term>>::new();
        for part in parts.filter(|&part| !is_or(part)).unique() {
            match bounds.premises_against(part) {
                Some(premises) => {
                    premises.into_iter().for_each(|premise| resting_on.entry(premise).or_default().push(part))
                }
                None => self.undefined(part, subject, op),
            }
        }
        for (premise, parts) in resting_on {
            // As a conjunction, so that it stays one hazard.
            let none = t.all(parts.into_iter().map(|part| t.not(part)));
            let running = self.unless_stopped(op).unwrap_or_else(|| self.guard.clone());
            self.machine.undefined(&running.and(t, t.not(premise)), t.not(none), subject, op);
        }
    }
}

/// The word of 64 bits that `wide` extends, with or without its sign.
fn extended(t: &Terms, wide: Term) -> Option<Term> {
    let node = t.node(wide);
    matches!(node.op, Operator::Sext | Operator::Zext).then(|| node.operands()[0]).filter(|&word| t.width(word) == 64)
}

/// The integer `addresses * a + lengths * l + constant`, where `l` is the buffer's length and `0 <= a < l`.
#[derive(Clone, Copy, Default)]
struct Form {
    addresses: i128,
    lengths: i128,
    constant: i128,
}

/// What a word is, as a signed integer.
#[derive(Clone, Copy)]
enum Known {
    Form(Form),
    /// It is not negative, and at most this.
    Subscript(i128),
}

struct Bounds<'a> {
    axes: Axes<'a>,
    address: Polynomial,
    quotients: Vec<Polynomial>,
    length: Polynomial,
    /// That the address is that of an element, and so that no axis is empty.
    common: Vec<Term>,
    /// What the answers for the present condition rest on besides.
    premises: Vec<Term>,
    steps: usize,
}

impl<'a> Bounds<'a> {
    /// By its definition a strided layout has no negative stride or offset. An access that `is_lowered` relies on that, so
    /// there it is taken as a fact of what the caller chooses. Elsewhere it is one more premise.
    fn new(axes: Axes<'a>, address: Term, is_lowered: bool) -> Option<Self> {
        let (t, buffer) = (axes.t, axes.buffer);
        let (address, length) = (polynomial_of_address(t, address)?, Polynomial::of(t, buffer.length?)?);
        if buffer.is_dense && !super::is_product(t, buffer.length?, &buffer.sizes) {
            return None;
        }
        let distance = address.plus(&axes.offset, -1);
        let mut common = axes.are_inside(&axes.subscripts(&distance)?);
        let layout = axes.strides.iter().chain([&axes.offset]).filter(|_| !buffer.is_dense);
        let layout = layout.filter(|word| !is_lowered || word.is_constant());
        common.extend(layout.map(|word| t.not(t.slt(word.term(t), t.number(64, 0)))));
        let is_possible = !common.contains(&t.truth(false));
        let quotients = axes.quotients(&distance).filter(|_| is_possible)?;
        Some(Self { axes, address, quotients, length, common, premises: Vec::new(), steps: 0 })
    }

    /// Bits that are not all 1 where `condition` is.
    fn premises_against(&mut self, condition: Term) -> Option<Vec<Term>> {
        (self.premises, self.steps) = (self.common.clone(), 0);
        let always = self.axes.t.truth(true);
        let is_ruled_out = !self.decided(condition)?;
        is_ruled_out.then(|| self.premises.iter().copied().filter(|&premise| premise != always).unique().collect())
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MAX_STEPS).then_some(())
    }

    /// The value of `bit` under the premises.
    fn decided(&mut self, bit: Term) -> Option<bool> {
        self.step()?;
        let (t, node, known) = (self.axes.t, self.axes.t.node(bit), self.premises.len());
        let value = match (node.op, node.operands()) {
            (Operator::Const(value), _) => Some(value == 1),
            (Operator::Not, &[a]) => self.decided(a).map(|a| !a),
            (Operator::And | Operator::Or, &[a, b]) => {
                let absorbing = node.op == Operator::Or;
                match self.decided(a) {
                    Some(value) if value == absorbing => Some(absorbing),
                    first => self.decided(b).filter(|&second| second == absorbing || first.is_some()),
                }
            }
            (Operator::Xor, &[a, b]) => self.decided(a).and_then(|a| Some(a != self.decided(b)?)),
            (Operator::Ite, &[condition, a, b]) => {
                self.decided(condition).and_then(|holds| self.decided(if holds { a } else { b }))
            }
            (Operator::Extract { low: 63 }, &[a]) if t.width(a) == 64 => {
                self.compared(Operator::Slt, a, t.number(64, 0))
            }
            (Operator::Eq | Operator::Ult | Operator::Slt, &[a, b]) => self.compared(node.op, a, b),
            _ => None,
        };
        if value.is_none() {
            self.premises.truncate(known);
        }
        value
    }

    fn compared(&mut self, operator: Operator, a: Term, b: Term) -> Option<bool> {
        let (t, a, b) = (self.axes.t, self.narrowed(a)?, self.narrowed(b)?);
        if a == b {
            return Some(operator == Operator::Eq);
        }
        let [first, second] = [Polynomial::of(t, a)?, Polynomial::of(t, b)?];
        let known = [self.known(&first)?, self.known(&second)?];
        let [[a_low, a_high], [b_low, b_high]] = known.map(|known| self.range(known));
        if operator == Operator::Ult && (a_low < 0 || b_low < 0) {
            return (a_low >= 0 && b_high < 0).then_some(true).or((a_high < 0 && b_low >= 0).then_some(false));
        }
        // Of `b - a`.
        let [low, high] = match known {
            [Known::Form(a), Known::Form(b)] if a.addresses == 0 || b.addresses == 0 => self.range(Known::Form(Form {
                addresses: b.addresses - a.addresses,
                lengths: b.lengths - a.lengths,
                constant: b.constant - a.constant,
            })),
            _ if first.is_constant() || second.is_constant() => [b_low - a_high, b_high - a_low],
            _ => match self.known(&second.plus(&first, -1)) {
                Some(difference) => self.range(difference),
                None => self.known(&first.plus(&second, -1)).map(|known| self.range(known)).map(|[l, h]| [-h, -l])?,
            },
        };
        match operator {
            Operator::Eq => (low > 0 || high < 0).then_some(false),
            _ => (low > 0).then_some(true).or((high <= 0).then_some(false)),
        }
    }

    /// A word of 64 bits with the same signed value.
    fn narrowed(&mut self, word: Term) -> Option<Term> {
        self.step()?;
        let (t, node) = (self.axes.t, self.axes.t.node(word));
        if let Some((whole, bits)) = before_wrapping(t, word) {
            return (self.greatest(whole)? < 1 << (bits - 1)).then_some(whole);
        } else if node.width <= 64 {
            return (node.width == 64).then_some(word);
        } else if t.is_constant(word) {
            return Some(t.slice(word, 0, 64)).filter(|&low| t.sext(low, node.width) == word);
        }
        match (node.op, node.operands()) {
            (Operator::Sext, &[a]) => self.narrowed(a),
            (Operator::Zext, &[a]) => self.narrowed(a).filter(|&a| self.bounds_of(a).is_some_and(|[low, _]| low >= 0)),
            (Operator::Mul, &[a, b])
                if let [Some(a), Some(b)] = [a, b].map(|factor| extended(t, factor))
                    && (self.is_step(a, b) || self.is_step(b, a)) =>
            {
                Some(t.mul(a, b))
            }
            (Operator::Add | Operator::Sub | Operator::Mul, &[a, b]) => {
                let (a, b) = (self.narrowed(a)?, self.narrowed(b)?);
                let fits = if node.op == Operator::Mul {
                    self.greatest(a)? * self.greatest(b)? < SMALL
                } else {
                    self.greatest(a)? + self.greatest(b)? <= i64::MAX.into()
                };
                fits.then(|| t.binary(node.op, a, b))
            }
            _ => None,
        }
    }

    /// Whether `stride` is a dynamic one. It is then a premise that `subscript` lies within its axis, so neither is negative.
    fn is_step(&mut self, subscript: Term, stride: Term) -> bool {
        let stride = Polynomial::of(self.axes.t, stride).filter(|stride| !stride.is_constant());
        let axes = self.axes.strides.iter().positions(|own| Some(own) == stride.as_ref());
        let axis = axes.min_by_key(|&axis| self.quotients[axis].is_zero());
        self.premises.extend(axis.map(|axis| self.axes.is_inside(axis, subscript)));
        axis.is_some()
    }

    fn bounds_of(&mut self, word: Term) -> Option<[i128; 2]> {
        let known = self.known(&Polynomial::of(self.axes.t, word)?)?;
        Some(self.range(known))
    }

    /// In magnitude.
    fn greatest(&mut self, word: Term) -> Option<i128> {
        self.bounds_of(word).map(|[low, high]| low.abs().max(high.abs()))
    }

    fn range(&self, known: Known) -> [i128; 2] {
        let Form { addresses, lengths, constant } = match known {
            Known::Form(form) => form,
            Known::Subscript(greatest) => return [0, greatest],
        };
        let [shortest, longest] =
            if self.length.is_constant() { [(self.length.constant() as u64).into(); 2] } else { [1, MAX_LENGTH] };
        let corners = [(0, shortest), (0, longest), (longest - 1, longest)];
        let [a, b, c] = corners.map(|(address, length)| addresses * address + lengths * length + constant);
        [a.min(b).min(c), a.max(b).max(c)]
    }

    /// The word is equal to that integer modulo 2^64, and so outright if the integer is small.
    fn known(&mut self, word: &Polynomial) -> Option<Known> {
        if word.is_constant() {
            return Some(Known::Form(Form { constant: word.constant().into(), ..Form::default() }));
        }
        let (lengths, rest) = word.divided_by(&self.length);
        let known = if lengths.is_constant() && rest.is_constant() {
            Known::Form(Form { addresses: 0, lengths: lengths.constant().into(), constant: rest.constant().into() })
        } else {
            self.as_address(word).or_else(|| self.as_subscript(word))?
        };
        self.range(known).iter().all(|end| end.abs() < SMALL).then_some(known)
    }

    /// For a part of the address, in elements or in bytes.
    fn as_address(&mut self, word: &Polynomial) -> Option<Known> {
        let [own, whole] = word.shared_with(&self.address)?;
        let scale = own.checked_div(whole).filter(|&scale| (1..=64).contains(&scale) && scale * whole == own)?;
        let (address, rest) = word.divided_by(&Polynomial::number(scale));
        let offset = &self.axes.offset;
        let has_offset = if offset.is_constant() {
            address.constant() >= offset.constant()
        } else {
            address.shared_with(offset).is_some()
        };
        let subscripts =
            self.axes.subscripts(&address.plus(offset, -i64::from(has_offset))).filter(|_| rest.is_constant())?;
        let zero = self.axes.t.number(64, 0);
        let inside = self.axes.are_inside(&subscripts).into_iter().zip(subscripts);
        self.premises.extend(inside.filter(|&(_, subscript)| subscript != zero).map(|(premise, _)| premise));
        Some(Known::Form(Form { addresses: scale.into(), lengths: 0, constant: rest.constant().into() }))
    }

    fn as_subscript(&mut self, word: &Polynomial) -> Option<Known> {
        let (t, buffer) = (self.axes.t, self.axes.buffer);
        let is_part = |quotient: &Polynomial| word.shared_with(quotient).is_some_and(|[own, whole]| own == whole);
        let axis = self.quotients.iter().position(is_part)?;
        let others = buffer.sizes.iter().enumerate().filter(|&(other, _)| other != axis && buffer.is_dense);
        let greatest = match t.as_number(buffer.sizes[axis]) {
            Some(size) => size.into(),
            None => others
                .filter_map(|(_, &size)| t.as_number(size))
                .fold(MAX_LENGTH, |most, size| most / i128::from(size.max(1))),
        };
        self.premises.push(self.axes.is_inside(axis, word.term(t)));
        Some(Known::Subscript(greatest))
    }
}
