//! Logic on bits. Each gate is a variable, and knows its truth table over each cut of up to three bits below it.
//!
//! The cuts find full adders however they are spelt. When the sum and the carry of one are both replaced by polynomials in
//! its three inputs, all that is not linear cancels at once, which is what keeps a multiplier's polynomial small.

use std::ops::Not;
use std::rc::Rc;

use itertools::{Itertools, iproduct};
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::polynomial::{Monomial, Polynomial, Variable};
use super::ring::{Definition, Ring};

/// Truth tables: row `r` is for the inputs whose values are the bits of `r`.
pub const AND: u8 = 0x88;
pub const OR: u8 = 0xee;
pub const XOR: u8 = 0x66;
/// The second input where the first is set, and else the third.
pub const SELECT: u8 = 0xd8;
pub const PARITY: u8 = 0x96;
pub const MAJORITY: u8 = 0xe8;

const MAX_CUTS: usize = 12;
/// Logic on conditions with no more monomials than this is multiplied out at once.
pub const SMALL: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bit {
    pub variable: Variable,
    pub is_negated: bool,
}

impl Bit {
    const ZERO: Variable = Variable::new(0, true);

    pub fn constant(value: bool) -> Self {
        Self { variable: Self::ZERO, is_negated: value }
    }

    pub fn as_constant(self) -> Option<bool> {
        (self.variable == Self::ZERO).then_some(self.is_negated)
    }

    pub fn negated_if(self, condition: bool) -> Self {
        Self { is_negated: self.is_negated != condition, ..self }
    }

    pub fn polynomial(self) -> Polynomial {
        let plain =
            if self.variable == Self::ZERO { Polynomial::default() } else { Polynomial::variable(self.variable) };
        if self.is_negated { (-plain).plus(1) } else { plain }
    }
}

impl From<Variable> for Bit {
    fn from(variable: Variable) -> Self {
        Self { variable, is_negated: false }
    }
}

impl Not for Bit {
    type Output = Self;
    fn not(self) -> Self {
        self.negated_if(true)
    }
}

type Leaves = SmallVec<[Variable; 3]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cut {
    /// Sorted.
    pub leaves: Leaves,
    table: u8,
}

/// The polynomial in the bits `leaves` that has the value `at(r)` in each row `r`.
pub fn interpolate(leaves: &[Variable], at: impl Fn(usize) -> BigInt) -> Polynomial {
    let mut factors = (0..1 << leaves.len()).map(at).collect_vec();
    for (position, row) in
        iproduct!(0..leaves.len(), 0..factors.len()).filter(|(position, row)| row >> position & 1 == 1)
    {
        factors[row] = &factors[row] - &factors[row ^ 1 << position];
    }
    let monomial =
        |row: usize| (0..leaves.len()).filter(|at| row >> at & 1 == 1).map(|at| leaves[at]).collect::<Monomial>();
    factors.into_iter().enumerate().map(|(row, factor)| (monomial(row), factor)).collect()
}

/// `table` on each of the eight rows of `inputs` at once.
fn apply(table: u8, inputs: [u8; 3]) -> u8 {
    let row = |row: u8| (0..3).fold(!0, |all, at| all & if row >> at & 1 == 1 { inputs[at] } else { !inputs[at] });
    (0..8).filter(|at| table >> at & 1 == 1).fold(0, |any, at| any | row(at))
}

impl Cut {
    /// The tables of the first, second and third leaf.
    const COLUMNS: [u8; 3] = [0xaa, 0xcc, 0xf0];

    /// The table over `leaves`. An own leaf that is not among them is taken as 0.
    fn over(&self, leaves: &[Variable]) -> u8 {
        let column = |at: usize| Some(Self::COLUMNS[leaves.iter().position(|leaf| Some(leaf) == self.leaves.get(at))?]);
        apply(self.table, [0, 1, 2].map(|at| column(at).unwrap_or(0)))
    }

    /// `table` of `inputs`, over only the leaves that matter. `None` if there are too many.
    fn compose(table: u8, inputs: [&Self; 3]) -> Option<Self> {
        let mut leaves = Leaves::new();
        for &leaf in inputs.iter().flat_map(|input| &input.leaves) {
            match leaves.binary_search(&leaf) {
                Err(_) if leaves.len() == 3 => return None,
                Err(at) => leaves.insert(at, leaf),
                Ok(_) => {}
            }
        }
        let whole = Self { table: apply(table, inputs.map(|input| input.over(&leaves))), leaves };
        let matters = |&at: &usize| (whole.table >> (1 << at) ^ whole.table) & !Self::COLUMNS[at] != 0;
        let leaves: Leaves = (0..whole.leaves.len()).filter(matters).map(|at| whole.leaves[at]).collect();
        Some(Self { table: whole.over(&leaves), leaves })
    }

    /// With any of its inputs negated.
    pub fn is_majority(&self) -> bool {
        [0xe8, 0xd4, 0xb2, 0x8e].iter().any(|&table| self.table == table || self.table == !table)
    }

    pub fn is_sum_of_three(&self) -> bool {
        [PARITY, !PARITY].contains(&self.table)
    }

    pub fn is_parity(&self) -> bool {
        self.is_sum_of_three() || [XOR, !XOR].contains(&self.table)
    }

    /// Three bits, of which one may be a constant, whose sum carries this function out.
    pub fn addends(&self) -> Option<[Bit; 3]> {
        let leaf = |at: usize| self.leaves.get(at).map_or(Bit::constant(false), |&leaf| leaf.into());
        let column = |at: usize| if at < self.leaves.len() { Self::COLUMNS[at] } else { 0 };
        let table = |flips: u8| {
            apply(MAJORITY, [0, 1, 2].map(|at| if flips >> at & 1 == 1 { !column(at) } else { column(at) }))
        };
        let flips = (0..8).find(|&flips| table(flips) == self.table)?;
        Some([0, 1, 2].map(|at| leaf(at).negated_if(flips >> at & 1 == 1)))
    }

    /// A condition, and what this function is where that is set and where it is clear, if it is a multiplexer.
    pub fn arms(&self) -> Option<[Bit; 3]> {
        let orders = [[0, 1, 2], [1, 0, 2], [2, 0, 1]].into_iter().filter(|_| self.leaves.len() == 3);
        iproduct!(orders, 0..8).find_map(|(order, flips): ([usize; 3], u8)| {
            let is_flipped = |at: usize| flips >> at & 1 == 1;
            let columns = order.map(|at| if is_flipped(at) { !Self::COLUMNS[at] } else { Self::COLUMNS[at] });
            let bits = order.map(|at| Bit::from(self.leaves[at]).negated_if(is_flipped(at)));
            (apply(SELECT, columns) == self.table).then_some(bits)
        })
    }

    pub fn at(&self, row: usize) -> bool {
        self.table >> row & 1 == 1
    }

    pub fn polynomial(&self) -> Polynomial {
        interpolate(&self.leaves, |row| self.at(row).into())
    }
}

#[derive(Default)]
pub struct Gates {
    by_cut: FxHashMap<Cut, Bit>,
    majorities: FxHashSet<Leaves>,
}

impl Gates {
    fn find(&self, leaves: &[Variable], table: u8) -> Option<Bit> {
        let get = |table| self.by_cut.get(&Cut { leaves: Leaves::from_slice(leaves), table }).copied();
        get(table).or_else(|| Some(!get(!table)?))
    }

    pub fn has_conjunction(&self, leaves: [Variable; 2]) -> bool {
        [0x88, 0x44, 0x22, 0x11].into_iter().any(|table| self.find(&leaves, table).is_some())
    }

    /// The sum that goes with the carry `cut`.
    pub fn sum_of(&self, cut: &Cut) -> Option<Variable> {
        Some(self.find(&cut.leaves, if cut.leaves.len() == 3 { PARITY } else { XOR })?.variable)
    }

    /// The cut by which a gate is replaced: that of a full adder, or else its own inputs.
    pub fn best<'a>(&self, cuts: &'a [Cut]) -> &'a Cut {
        let is_sum = |cut: &&Cut| cut.is_sum_of_three() && self.majorities.contains(&cut.leaves);
        cuts.iter().find(|cut| cut.is_majority()).or_else(|| cuts.iter().find(is_sum)).unwrap_or(&cuts[0])
    }
}

impl Ring<'_> {
    /// The bit itself comes first.
    fn cuts(&self, bit: Bit) -> SmallVec<[Cut; 8]> {
        let mut cuts = SmallVec::<[Cut; 8]>::new();
        cuts.push(match bit.as_constant() {
            Some(_) => Cut { leaves: Leaves::new(), table: 0 },
            None => Cut { leaves: Leaves::from_slice(&[bit.variable]), table: Cut::COLUMNS[0] },
        });
        if let Definition::Gate(own) = self.definition(bit.variable) {
            cuts.extend(own.iter().cloned());
        }
        cuts.iter_mut().filter(|_| bit.is_negated).for_each(|cut| cut.table = !cut.table);
        cuts
    }

    pub fn gate(&mut self, table: u8, inputs: [Bit; 3]) -> Option<Bit> {
        let [first, second, third] = inputs.map(|input| self.cuts(input));
        let mut cuts = Vec::new();
        for cut in iproduct!(&first, &second, &third).filter_map(|(a, b, c)| Cut::compose(table, [a, b, c])) {
            self.spend(2)?;
            let known = match cut.leaves[..] {
                [] => Some(Bit::constant(cut.table & 1 == 1)),
                [only] => Some(Bit::from(only).negated_if(cut.table & 1 == 1)),
                _ => self.gates.find(&cut.leaves, cut.table),
            };
            if known.is_some() {
                return known;
            } else if !cuts.contains(&cut) && (cuts.len() < MAX_CUTS || cut.is_majority()) {
                cuts.push(cut);
            }
        }
        let bit = self.define_bit(Definition::Gate(cuts.clone()));
        self.gates.majorities.extend(cuts.iter().filter(|cut| cut.is_majority()).map(|cut| cut.leaves.clone()));
        self.gates.by_cut.extend(cuts.into_iter().map(|cut| (cut, bit)));
        Some(bit)
    }

    /// `bit` as a polynomial, with a name replaced by what it names.
    pub fn opened(&self, bit: Bit) -> Polynomial {
        match self.definition(bit.variable) {
            Definition::Name(named) if bit.is_negated => (-(**named).clone()).plus(1),
            Definition::Name(named) => (**named).clone(),
            _ => bit.polynomial(),
        }
    }

    /// The bit for a polynomial that is always 0 or 1.
    pub fn bit_of(&mut self, polynomial: Polynomial) -> Bit {
        let plain = |polynomial: &Polynomial| polynomial.as_variable().filter(|only| only.is_bit()).map(Bit::from);
        let constant = polynomial.as_constant().map(|value| Bit::constant(value != BigInt::ZERO));
        let known = constant.or_else(|| plain(&polynomial)).or_else(|| Some(!plain(&(-polynomial.clone()).plus(1))?));
        known.unwrap_or_else(|| self.define_bit(Definition::Name(Rc::new(polynomial))))
    }

    /// `table`, which is `AND`, `OR` or `XOR`, of two conditions that may be carries or comparisons.
    pub fn connective(&mut self, table: u8, left: Bit, right: Bit) -> Option<Bit> {
        let is_arithmetic = |bit: Bit| {
            bit.as_constant().is_none()
                && matches!(self.definition(bit.variable), Definition::Name(_) | Definition::Floor { .. })
        };
        if is_arithmetic(left) && is_arithmetic(right) {
            let [a, b] = [left, right].map(|bit| self.opened(bit));
            let sum = a.clone() + &b;
            let is_plain = |variable| matches!(self.definition(variable), Definition::Input(..));
            // The two carries of a sum of three never come together.
            let both = if self.bounds(&sum)?.high <= BigInt::ONE {
                Some(Polynomial::default())
            } else {
                (a.len().max(b.len()) <= SMALL && a.variables().chain(b.variables()).all(is_plain)).then(|| a.times(&b))
            };
            if let Some(both) = both {
                let weight = BigInt::from(if table == OR { -1 } else { -2 });
                return Some(self.bit_of(if table == AND { both } else { sum.plus_multiple(&both, &weight) }));
            }
        }
        self.gate(table, [left, right, Bit::constant(false)])
    }
}
