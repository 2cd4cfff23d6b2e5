//! Turns a fast adder back into a chain of full adders.
//!
//! The polynomial of a carry that is looked ahead grows exponentially. So where the bits of a word are sums x ^ y ^ c, each
//! carry is compared with the majority of the column below it, by decision diagrams over the adder's inputs.

use cgra_tv_ir::term::recurse;
use itertools::iproduct;
use rustc_hash::FxHashMap;

use super::gates::{Bit, Cut, MAJORITY, PARITY, SELECT};
use super::polynomial::Variable;
use super::ring::{Definition, Ring};
use crate::diagram::{Diagram, Function};

const STEPS_PER_COLUMN: usize = 4000;
/// A conditional-sum adder of 256 bits has this many levels of multiplexers.
const MAX_SELECTS: usize = 8;

/// A bit of a word is the exclusive or of these three.
#[derive(Clone, Copy)]
struct Column {
    x: Bit,
    y: Bit,
    carry: Bit,
    /// x ^ y, which is a single addend if the column has no other.
    half: Bit,
}

struct Functions {
    diagram: Diagram<usize>,
    known: FxHashMap<Variable, Function>,
}

impl Functions {
    fn free(&mut self, variable: Variable) -> Function {
        let order = self.known.len();
        *self.known.entry(variable).or_insert_with(|| self.diagram.node(order, 0, 1))
    }

    /// An addend is an input, unless it comes from a half adder. The outputs of that are never both set, and the adder's
    /// gates may have been simplified by this.
    fn enter(&mut self, ring: &Ring, addend: Bit) {
        if let Definition::Gate(cuts) = ring.definition(addend.variable)
            && let cut @ Cut { leaves, .. } = &cuts[0]
            && let &[a, b] = &leaves[..]
            && ring.gates.has_conjunction([a, b])
            && ring.gates.sum_of(cut).is_some()
        {
            [a, b].into_iter().for_each(|leaf| _ = self.free(leaf));
            self.of(ring, addend);
        }
        self.free(addend.variable);
    }

    fn are_known(&self, variables: &[Variable]) -> bool {
        variables.iter().all(|variable| self.known.contains_key(variable))
    }

    /// The sum of a full adder is no part of the logic of carries, so it is taken as an input.
    fn of(&mut self, ring: &Ring, bit: Bit) -> Option<Function> {
        let plain = match (self.known.get(&bit.variable), ring.definition(bit.variable)) {
            (Some(&known), _) => known,
            (None, Definition::Gate(cuts))
                if !ring.gates.best(cuts).is_sum_of_three() || self.are_known(&cuts[0].leaves) =>
            {
                let mut rows: Vec<Function> =
                    (0..1 << cuts[0].leaves.len()).map(|row| cuts[0].at(row).into()).collect();
                for &leaf in &cuts[0].leaves {
                    let leaf = recurse(|| self.of(ring, leaf.into()))?;
                    rows = rows
                        .chunks(2)
                        .map(|pair| self.diagram.choose([leaf, pair[1], pair[0]]))
                        .collect::<Option<_>>()?;
                }
                ring.spend(4)?;
                *self.known.entry(bit.variable).or_insert(rows[0])
            }
            _ => self.free(bit.variable),
        };
        if bit.is_negated { self.diagram.choose([plain, 0, 1]) } else { Some(plain) }
    }

    /// Three bits of `below`, the carry last, whose majority is `carry`.
    fn addends(&mut self, ring: &Ring, below: Column, carry: Bit) -> Option<[Bit; 3]> {
        let wanted = self.of(ring, carry)?;
        let pairs = [[below.x, below.y], [below.half, Bit::constant(false)]];
        iproduct!(pairs, 0..8).find_map(|([x, y], flips)| {
            let bits =
                [x.negated_if(flips & 1 > 0), y.negated_if(flips & 2 > 0), below.carry.negated_if(flips & 4 > 0)];
            let [x, y, z] = [self.of(ring, bits[0])?, self.of(ring, bits[1])?, self.of(ring, bits[2])?];
            let (either, both) = (self.diagram.choose([x, 1, y])?, self.diagram.choose([x, y, 0])?);
            (self.diagram.choose([z, either, both])? == wanted).then_some(bits)
        })
    }
}

impl Ring<'_> {
    /// Two bits whose exclusive or is `bit`, if it is such a gate.
    fn halves(&self, bit: Bit) -> Option<[Bit; 2]> {
        let Definition::Gate(cuts) = self.definition(bit.variable) else { return None };
        let cut = cuts.iter().find(|cut| cut.leaves.len() == 2 && cut.is_parity())?;
        Some([Bit::from(cut.leaves[0]).negated_if(cut.at(0) != bit.is_negated), cut.leaves[1].into()])
    }

    /// A condition, and what `bit` is where that is set and where it is clear, if it is a multiplexer.
    fn arms(&self, bit: Bit) -> Option<[Bit; 3]> {
        let Definition::Gate(cuts) = self.definition(bit.variable) else { return None };
        let [condition, then, otherwise] = cuts.iter().find_map(Cut::arms)?;
        Some([condition, then.negated_if(bit.is_negated), otherwise.negated_if(bit.is_negated)])
    }

    /// `bit` ^ `half`, if `half` is an operand of the exclusive or, in each arm of `depth` levels of multiplexers.
    fn without(&mut self, bit: Bit, half: Bit, depth: usize) -> Option<Bit> {
        let pairs = self.halves(bit).into_iter().flat_map(|[a, b]| [[a, b], [b, a]]);
        let mut pairs = pairs.chain([[bit, Bit::constant(false)]]);
        if let Some([own, other]) = pairs.find(|[own, _]| own.variable == half.variable) {
            return Some(other.negated_if(own != half));
        }
        let ([condition, then, otherwise], depth) = (self.arms(bit)?, depth.checked_sub(1)?);
        let arms = [self.without(then, half, depth)?, self.without(otherwise, half, depth)?];
        self.gate(SELECT, [condition, arms[0], arms[1]])
    }

    /// A choice between sums of the same addends, as in a carry-select adder, is one sum with a choice of carries.
    fn column(&mut self, bit: Bit) -> Column {
        let zero = Bit::constant(false);
        let mut arms = std::iter::successors(Some(bit), |&own| Some(self.arms(own)?[2])).take(MAX_SELECTS + 1);
        let likeness = |bit| self.halves(bit).map(|[x, y]| self.gates.has_conjunction([x.variable, y.variable]));
        let half = arms.find_map(|arm| self.halves(arm)).map(|[a, b]| if likeness(a) >= likeness(b) { a } else { b });
        let Some((half, carry)) = half.and_then(|half| Some((half, self.without(bit, half, MAX_SELECTS)?))) else {
            return Column { x: zero, y: zero, carry: bit, half: zero };
        };
        let [x, y] = self.halves(half).unwrap_or([half, zero]);
        Column { x, y, carry, half }
    }

    /// The same bits, with each carry that is a majority of the column below it spelt as one.
    pub fn rippled(&mut self, bits: &[Bit]) -> Option<Vec<Bit>> {
        let columns: Vec<Column> = bits.iter().map(|&bit| self.column(bit)).collect();
        let mut functions = Functions {
            diagram: Diagram::new(STEPS_PER_COLUMN * bits.len()),
            known: FxHashMap::from_iter([(Bit::constant(false).variable, 0)]),
        };
        let (mut rippled, mut carry_below) = (bits.to_vec(), columns[0].carry);
        for (position, (&below, &own)) in (1..).zip(columns.iter().zip(&columns[1..])) {
            functions.enter(self, below.x);
            functions.enter(self, below.y);
            let is_gate = matches!(self.definition(own.carry.variable), Definition::Gate(_));
            let addends = if is_gate && below.half.as_constant().is_none() {
                functions.addends(self, below, own.carry)
            } else {
                None
            };
            let Some([x, y, z]) = addends else {
                carry_below = own.carry;
                continue;
            };
            carry_below = self.gate(MAJORITY, [x, y, carry_below.negated_if(z != below.carry)])?;
            if carry_below != own.carry || self.halves(bits[position]).is_none() {
                rippled[position] = self.gate(PARITY, [own.x, own.y, carry_below])?;
            }
        }
        Some(rippled)
    }
}
