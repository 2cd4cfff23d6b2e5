//! Terms over the registers of one side that have the values which were seen on the other.

use cgra_tv_ir::term::{Term, Terms, mask};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::samples::{Columns, Seen};

/// With fewer values than this, a constant could be fitted to anything.
const MIN_FITTED: usize = 3;
const MAX_DERIVED: usize = 3;
/// How many registers, each with either sign, are tried in pairs.
const MAX_PEERS: usize = 256;

pub struct Expressing<'a> {
    pub seen: &'a Seen,
    pub over: &'a Columns<'a>,
}

/// Bits of a register, perhaps inverted.
#[derive(Clone, Copy)]
struct Piece {
    register: Term,
    low: u32,
    width: u32,
    is_inverted: bool,
}

impl Expressing<'_> {
    fn t(&self) -> &Terms {
        &self.over.system.terms
    }

    fn ones(&self) -> u64 {
        mask(self.seen.width)
    }

    /// `term` itself, its inverse, or it with some bits inverted.
    pub fn alike(&self, term: Term) -> Option<Term> {
        let t = self.t();
        let column = self.over.values.get(&term).filter(|_| t.width(term) == self.seen.width)?;
        let flipped = self.seen.values.first().map_or(0, |&(sample, value)| value ^ column[sample]);
        match flipped {
            _ if !self.seen.is(|sample| column[sample] ^ flipped) => None,
            0 => Some(term),
            _ if flipped == self.ones() => Some(t.not(term)),
            _ => (self.seen.distinct >= MIN_FITTED).then(|| t.xor(term, t.number_like(term, flipped))),
        }
    }

    /// The wires that decode it, the named ones first.
    pub fn decoded(&self) -> Vec<Term> {
        let is_named = |term: &Term| self.over.system.signals.values().contains(term);
        let wires = self.over.derived.iter().filter_map(|&wire| Some((wire, self.alike(wire)?)));
        let ranked = wires.sorted_by_cached_key(|&(wire, term)| (wire != term, !is_named(&wire)));
        ranked.map(|(_, term)| term).take(MAX_DERIVED).collect()
    }

    /// It joined from bits of `registers`: all of it, if a guess is needed for upper bits that never moved, and then as many
    /// of its low bits as were seen.
    pub fn joined(&self, registers: &[Term]) -> Vec<Term> {
        let (moved, mut pieces, mut certain) = (self.seen.moved(), Vec::<Piece>::new(), None);
        loop {
            let position: u32 = pieces.iter().map(|piece| piece.width).sum();
            let next = match pieces.last() {
                _ if position == self.seen.width => None,
                _ if moved >> position != 0 => self.longest(registers, position),
                Some(last) => {
                    certain.get_or_insert(pieces.len());
                    self.sequel(registers, &pieces, last.register, position)
                }
                None => None,
            };
            let Some(next) = next else { break };
            pieces.push(next);
        }
        let t = self.t();
        let word = |&Piece { register, low, width, is_inverted }: &Piece| {
            let bits = t.slice(register, low, width);
            if is_inverted { t.not(bits) } else { bits }
        };
        let whole = |count: usize| pieces[..count].iter().map(word).reduce(|low, high| t.concat(high, low));
        [pieces.len()].into_iter().chain(certain).dedup().filter_map(whole).collect()
    }

    /// As many bits of `register` from `low` up as agree with those from `position` up.
    fn piece(&self, register: Term, low: u32, position: u32) -> Option<Piece> {
        let (column, mut wrong) = (&self.over.values[&register], [0_u64; 2]);
        for &(sample, value) in &self.seen.values {
            let difference = column[sample] >> low ^ value >> position;
            wrong = [wrong[0] | difference, wrong[1] | !difference];
            if wrong[0] & wrong[1] & 1 == 1 {
                return None;
            }
        }
        let is_inverted = wrong[0] & 1 == 1;
        let room = (self.t().width(register) - low).min(self.seen.width - position);
        Some(Piece { register, low, width: wrong[usize::from(is_inverted)].trailing_zeros().min(room), is_inverted })
    }

    /// The longest piece that has a bit which moved.
    fn longest(&self, registers: &[Term], position: u32) -> Option<Piece> {
        let starts =
            registers.iter().flat_map(|&register| (0..self.t().width(register)).map(move |low| (register, low)));
        let moved = self.seen.moved() >> position;
        let pieces = starts.filter_map(|(register, low)| self.piece(register, low, position));
        pieces.filter(|piece| moved & mask(piece.width) != 0).min_by_key(|piece| (u32::MAX - piece.width, piece.low))
    }

    /// A whole register that never moved either. Of several, the one that meets `before` soonest in the logic.
    fn sequel(&self, registers: &[Term], pieces: &[Piece], before: Term, position: u32) -> Option<Piece> {
        let (t, system) = (self.t(), self.over.system);
        let others = registers.iter().filter(|&&register| pieces.iter().all(|piece| piece.register != register));
        let fitting = others.filter_map(|&register| self.piece(register, 0, position));
        let fitting = fitting.filter(|piece| piece.width == t.width(piece.register)).collect_vec();
        let cone = t.cone(system.live_values().into_iter().filter(|_| !fitting.is_empty()));
        let distances = |from: Term| {
            let mut distances = FxHashMap::from_iter([(from, 0_usize)]);
            for &term in &cone {
                let nearest =
                    t.node(term).operands().iter().filter_map(|operand| distances.get(operand)).min().copied();
                distances.extend(nearest.map(|distance| (term, distance + 1)));
            }
            distances
        };
        let from_before = distances(before);
        let apart = |piece: Piece| {
            let meetings =
                distances(piece.register).into_iter().filter_map(|(term, own)| Some(own + from_before.get(&term)?));
            Some((meetings.min()?, piece))
        };
        fitting.into_iter().filter_map(apart).min_by_key(|&(distance, _)| distance).map(|(_, piece)| piece)
    }

    /// It as a code of one register, or as a sum or a difference of at most two and a constant.
    pub fn computed(&self) -> Option<Term> {
        let (t, Columns { registers, values, .. }) = (self.t(), self.over);
        let (width, ones) = (self.seen.width, self.ones());
        let &(first_sample, first) = self.seen.values.first().filter(|_| self.seen.distinct >= MIN_FITTED)?;
        let fitted = |register: Term| t.slice(t.zext(register, t.width(register).max(width)), 0, width);
        let shifted = |word: Term, distance: u32| t.lshr(word, t.number(width, distance.into()));
        let doublings = || (0..6).map(|power| 1 << power).take_while(|&distance| distance < width);
        let code = |&register: &Term| {
            let is = |code: &dyn Fn(u64) -> u64| self.seen.is(|sample| code(values[&register][sample] & ones) & ones);
            if is(&|value| value ^ value >> 1) {
                Some(t.xor(fitted(register), shifted(fitted(register), 1)))
            } else if is(&|gray| doublings().fold(gray, |word, distance| word ^ word >> distance)) {
                Some(doublings().fold(fitted(register), |word, distance| t.xor(word, shifted(word, distance))))
            } else {
                is(&|value| 1_u64.unbounded_shl(value as u32)).then(|| t.shl(t.number(width, 1), fitted(register)))
            }
        };
        let sum = |parts: &[(Term, bool)]| {
            let columns = parts.iter().map(|(register, is_negative)| (&values[register], *is_negative)).collect_vec();
            let value = |sample: usize| {
                let signed = columns
                    .iter()
                    .map(|&(own, is_negative)| if is_negative { own[sample].wrapping_neg() } else { own[sample] });
                signed.fold(0, u64::wrapping_add)
            };
            let constant = first.wrapping_sub(value(first_sample)) & ones;
            self.seen.is(|sample| value(sample).wrapping_add(constant) & ones).then(|| {
                parts.iter().fold(t.number(width, constant), |sum, &(register, is_negative)| match is_negative {
                    true => t.sub(sum, fitted(register)),
                    false => t.add(sum, fitted(register)),
                })
            })
        };
        let signed = registers.iter().copied().cartesian_product([false, true]);
        let peers = signed.clone().filter(|&(register, _)| t.width(register) == width).take(MAX_PEERS);
        (registers.iter().find_map(code))
            .or_else(|| signed.sorted_by_key(|&(own, _)| t.width(own) != width).find_map(|part| sum(&[part])))
            .or_else(|| peers.array_combinations().find_map(|parts: [_; 2]| sum(&parts)))
    }
}
