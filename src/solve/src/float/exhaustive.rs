//! Simulates a circuit on all 2^32 pairs of bfloat16 operands, by splitting cases on the exponents.
//!
//! For each pair of exponents, a gate is a truth table over the signs and the fractions. A float unit treats most
//! pairs of exponents alike, so a gate has few distinct tables, and each is computed once. The cost does not depend
//! on how the multiplier or the shifters are built, which is what defeats a SAT solver. The result is exact for any
//! circuit; one with too many distinct tables is given up.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Instant;

use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::aig::Literal;
use crate::blast::Blasted;

/// The position of a table in each of two signals.
type TablePair = [usize; 2];

/// The pairs of exponents, and also the rows of a table: the pairs of a sign and a fraction.
const CASES: usize = 1 << 16;
const TABLE_WORDS: usize = CASES / 64;
/// For one gate, and for all that are still needed. A table takes 8 KiB.
const MAX_TABLES: usize = 1 << 12;
const MAX_LIVE_TABLES: usize = 1 << 16;

pub enum Search {
    Never,
    Found([u16; 2]),
    GaveUp,
}

/// Its first row is 0, so that a table and its complement share their words.
struct Words {
    words: Box<[u64]>,
    hash: u64,
    is_zero: bool,
}

#[derive(Clone)]
struct Table {
    words: Rc<Words>,
    is_inverted: bool,
}

/// A gate's value for all operands.
#[derive(Clone)]
struct Signal {
    /// For each pair of exponents, the position of its table.
    cases: Rc<[u16]>,
    tables: Vec<Table>,
}

/// Looks for operands that set the bit `condition`, which has no other variable and no black box.
pub fn search(terms: &Terms, condition: Term, operands: [Term; 2], deadline: Instant) -> Search {
    let Ok(blasted) = Blasted::new(terms, condition, deadline) else { return Search::GaveUp };
    let (gates, root) = (blasted.aig.nodes(), blasted.word(condition)[0]);
    let mut signals = FxHashMap::from_iter([(0, Signal::of_rows(|_| false))]);
    let variables = terms.variables([condition]);
    for (side, &operand) in operands.iter().enumerate().filter(|(_, operand)| variables.contains(operand)) {
        let bits = blasted.word(operand).iter().enumerate();
        signals.extend(bits.map(|(bit, literal)| (literal.node(), Signal::of_operand(side, bit))));
    }
    let mut readers = reader_counts(gates, root);
    let mut live_tables = 0;
    for (node, gate) in (1..).zip(gates) {
        let Some(inputs) = gate.filter(|_| readers[node] > 0) else { continue };
        let Some(signal) = Signal::and(inputs.map(|input| (&signals[&input.node()], input.is_inverted()))) else {
            return Search::GaveUp;
        };
        live_tables += signal.tables.len();
        signals.insert(node, signal);
        for input in inputs.map(Literal::node).into_iter().filter(|&input| gates[input - 1].is_some()) {
            readers[input] -= 1;
            if readers[input] == 0 {
                live_tables -= signals.remove(&input).map_or(0, |signal| signal.tables.len());
            }
        }
        if live_tables > MAX_LIVE_TABLES || Instant::now() > deadline {
            return Search::GaveUp;
        }
    }
    match signals.get(&root.node()) {
        Some(signal) => signal.operands_that_give(!root.is_inverted()).map_or(Search::Never, Search::Found),
        None => Search::GaveUp,
    }
}

/// By node: how often `root` and the gates under it read it.
fn reader_counts(gates: &[Option<[Literal; 2]>], root: Literal) -> Vec<usize> {
    let mut readers = vec![0; gates.len() + 1];
    readers[root.node()] = 1;
    for node in (1..=gates.len()).rev() {
        if readers[node] > 0 {
            gates[node - 1].iter().flatten().for_each(|input| readers[input.node()] += 1);
        }
    }
    readers
}

/// A case and a row each have a byte for each operand.
fn operand(side: usize, case: usize, row: usize) -> u16 {
    let [exponent, rest] = [case, row].map(|pair| (pair >> (8 * side) & 0xff) as u16);
    (rest & 0x80) << 8 | exponent << 7 | rest & 0x7f
}

impl Signal {
    fn of_rows(value: impl Fn(usize) -> bool) -> Self {
        Self { cases: vec![0; CASES].into(), tables: vec![Table::of_rows(value)] }
    }

    fn of_operand(side: usize, bit: usize) -> Self {
        if !(7..15).contains(&bit) {
            return Self::of_rows(|row| operand(side, 0, row) >> bit & 1 == 1);
        }
        Self {
            cases: (0..CASES).map(|case| operand(side, case, 0) >> bit & 1).collect(),
            tables: [false, true].map(|value| Table::of_rows(|_| value)).into(),
        }
    }

    /// Each input comes with whether it is inverted. `None` if there are too many tables.
    fn and([(left, inverts_left), (right, inverts_right)]: [(&Self, bool); 2]) -> Option<Self> {
        let (cases, pairs) = left.joint_cases(right)?;
        let mut tables = IndexSet::<Table, FxBuildHasher>::default();
        let mut positions = Vec::new();
        for [a, b] in pairs {
            let table = left.tables[a].flipped(inverts_left).and(right.tables[b].flipped(inverts_right));
            positions.push(tables.insert_full(table).0 as u16);
        }
        let are_distinct = tables.len() == positions.len();
        let cases = if are_distinct { cases } else { cases.iter().map(|&pair| positions[usize::from(pair)]).collect() };
        Some(Self { cases, tables: tables.into_iter().collect() })
    }

    /// The pairs of tables that meet in some case, and for each case the position of its pair.
    fn joint_cases(&self, other: &Self) -> Option<(Rc<[u16]>, Vec<TablePair>)> {
        let (own_count, other_count) = (self.tables.len(), other.tables.len());
        if other_count == 1 {
            return Some((self.cases.clone(), (0..own_count).map(|own| [own, 0]).collect()));
        } else if own_count == 1 {
            return Some((other.cases.clone(), (0..other_count).map(|theirs| [0, theirs]).collect()));
        }
        // 0 is a pair that was not met yet, and anything else its position plus 1.
        let mut numbers = vec![0u16; own_count * other_count];
        let (mut cases, mut pairs) = (vec![0; CASES], Vec::new());
        let (own_cases, other_cases) = (&self.cases[..CASES], &other.cases[..CASES]);
        for case in 0..CASES {
            let [own, theirs] = [usize::from(own_cases[case]), usize::from(other_cases[case])];
            let number = &mut numbers[own * other_count + theirs];
            if *number == 0 {
                if pairs.len() == MAX_TABLES {
                    return None;
                }
                pairs.push([own, theirs]);
                *number = pairs.len() as u16;
            }
            cases[case] = *number - 1;
        }
        Some((cases.into(), pairs))
    }

    fn operands_that_give(&self, value: bool) -> Option<[u16; 2]> {
        let rows: Vec<Option<usize>> = self.tables.iter().map(|table| table.flipped(!value).first_set_row()).collect();
        let (case, row) = (0..CASES).find_map(|case| Some((case, rows[usize::from(self.cases[case])]?)))?;
        Some([0, 1].map(|side| operand(side, case, row)))
    }
}

impl Table {
    fn of_rows(value: impl Fn(usize) -> bool) -> Self {
        let word = |first: usize| (0..64).fold(0, |word, bit| word | u64::from(value(first + bit)) << bit);
        Self::new((0..CASES).step_by(64).map(word).collect())
    }

    fn new(mut words: Box<[u64]>) -> Self {
        let is_inverted = words[0] & 1 == 1;
        if is_inverted {
            words.iter_mut().for_each(|word| *word = !*word);
        }
        let (hash, is_zero) = (FxBuildHasher.hash_one(&words), words.iter().all(|&word| word == 0));
        Self { words: Rc::new(Words { words, hash, is_zero }), is_inverted }
    }

    fn flipped(&self, flips: bool) -> Self {
        Self { words: self.words.clone(), is_inverted: self.is_inverted != flips }
    }

    /// What turns its words into its rows, by exclusive or.
    fn mask(&self) -> u64 {
        if self.is_inverted { u64::MAX } else { 0 }
    }

    fn and(self, other: Self) -> Self {
        if self.words.is_zero {
            return if self.is_inverted { other } else { self };
        } else if other.words.is_zero {
            return if other.is_inverted { self } else { other };
        }
        let (own, theirs) = (&self.words.words[..TABLE_WORDS], &other.words.words[..TABLE_WORDS]);
        let (own_mask, their_mask) = (self.mask(), other.mask());
        Self::new((0..TABLE_WORDS).map(|at| (own[at] ^ own_mask) & (theirs[at] ^ their_mask)).collect())
    }

    fn first_set_row(&self) -> Option<usize> {
        let (at, word) =
            self.words.words.iter().map(|word| word ^ self.mask()).enumerate().find(|&(_, word)| word != 0)?;
        Some(64 * at + word.trailing_zeros() as usize)
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.is_inverted == other.is_inverted
            && (Rc::ptr_eq(&self.words, &other.words) || self.words.words == other.words.words)
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.words.hash, self.is_inverted).hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{RngExt, SeedableRng};

    use super::*;

    fn found(condition: impl Fn(&Terms, Term, Term) -> Term) -> Option<[u16; 2]> {
        let terms = &Terms::default();
        let operands = [(); 2].map(|()| terms.variable(16));
        let deadline = Instant::now() + Duration::from_secs(3600);
        match search(terms, condition(terms, operands[0], operands[1]), operands, deadline) {
            Search::Never => None,
            Search::Found(operands) => Some(operands),
            Search::GaveUp => panic!("gave up"),
        }
    }

    #[test]
    fn the_only_pair_that_solves_two_equations_is_found() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        let pairs = [[0, 0], [u16::MAX; 2]].into_iter().chain((0..6).map(|_| [random.random(), random.random()]));
        for [x, y] in pairs {
            let solves =
                |t: &Terms, a, b| t.and(t.equals(t.add(a, b), x.wrapping_add(y).into()), t.equals(b, y.into()));
            assert_eq!(found(solves), Some([x, y]));
        }
    }

    #[test]
    fn an_identity_has_no_counterexample() {
        assert_eq!(found(|t, a, b| t.ne(t.add(a, b), t.add(t.or(a, b), t.and(a, b)))), None);
        assert_eq!(found(|t, _, _| t.truth(false)), None);
        assert_eq!(found(|t, _, _| t.truth(true)), Some([0, 0]));
    }
}
