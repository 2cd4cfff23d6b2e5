//! Terms as gates. Black boxes and arrays go by Ackermann's reduction: an application gives what the first earlier
//! one with equal operands gave, and otherwise new inputs.
//!
//! A relaxed circuit leaves out what is dear and seldom needed: most of those comparisons, and what wide products and
//! quotients are, beyond being functions. Each part comes back as a lemma when an example breaks it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Op, Term, Terms, Value, recurse, smtlib};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aig::{Aig, FALSE, Literal, TRUE};
use crate::solver::OUT_OF_TIME;

const MAX_GATES: usize = 8_000_000;
/// In a relaxed circuit, an application is compared with only so many of the first ones of its function.
const RELAXED_COMPARISONS: usize = 8;
/// From this width on, a relaxed circuit has black boxes for products and quotients.
const RELAXED_WIDTH: u32 = 12;

/// The lowest bit first.
type Word = Vec<Literal>;
type Limited<T> = Result<T, String>;

#[derive(PartialEq, Eq, Hash)]
enum Function {
    Array(Term),
    BlackBox(String),
    Arithmetic(Op, u32),
}

struct Application {
    operands: Word,
    /// The operands in the other order, if the function commutes.
    swapped: Option<Word>,
    /// The result, unless an earlier application has equal operands.
    fresh: Word,
    result: Word,
}

pub struct Blasted<'a> {
    pub aig: Aig,
    terms: &'a Terms,
    deadline: Instant,
    max_gates: usize,
    is_relaxed: bool,
    /// Bits that are 1 where the black box of a product or quotient is right.
    definitions: Vec<Literal>,
    words: FxHashMap<Term, Word>,
    /// By array and index.
    reads: FxHashMap<(Term, Term), Word>,
    applications: FxHashMap<Function, Vec<Application>>,
    /// The bits that `words` and `reads` hold, which cost memory even where they cost no gate.
    stored_bits: usize,
}

impl<'a> Blasted<'a> {
    /// An error says which limit was reached.
    pub fn new(terms: &'a Terms, root: Term, deadline: Instant) -> Limited<Self> {
        Self::exact(terms, root, MAX_GATES, deadline)
    }

    pub fn exact(terms: &'a Terms, root: Term, max_gates: usize, deadline: Instant) -> Limited<Self> {
        Self::build(terms, root, false, max_gates, deadline)
    }

    /// It computes `root` only on inputs that have no [`Self::broken_lemmas`].
    pub fn relaxed(terms: &'a Terms, root: Term, max_gates: usize, deadline: Instant) -> Limited<Self> {
        Self::build(terms, root, true, max_gates, deadline)
    }

    fn build(terms: &'a Terms, root: Term, is_relaxed: bool, max_gates: usize, deadline: Instant) -> Limited<Self> {
        let (aig, definitions, words, reads, applications, stored_bits) = Default::default();
        let mut blasted =
            Self { aig, terms, deadline, max_gates, is_relaxed, definitions, words, reads, applications, stored_bits };
        for term in terms.cone([root]).into_iter().filter(|&term| terms.node(term).index_width == 0) {
            blasted.reserve(terms.width(term))?;
            let word = blasted.translate(term)?;
            let word = blasted.relax(term, word)?;
            blasted.words.insert(term, word);
        }
        Ok(blasted)
    }

    pub fn word(&self, term: Term) -> &[Literal] {
        &self.words[&term]
    }

    /// What the graph's `inputs` say of the variables.
    pub fn assignment(&self, inputs: &[bool]) -> Assignment {
        let nodes = self.aig.evaluate(inputs);
        let variables = self.words.iter().filter(|(term, _)| self.terms.is_variable(**term));
        let mut assignment: Assignment =
            variables.map(|(&term, word)| (term, Value::Bits(value(word, &nodes)))).collect();
        for (function, reads) in &self.applications {
            let Function::Array(array) = function else { continue };
            let mut cells = BTreeMap::new();
            for read in reads {
                cells.entry(value(&read.operands, &nodes).low_u64()).or_insert_with(|| value(&read.result, &nodes));
            }
            assignment.insert(*array, Value::Array(Arc::new(cells)));
        }
        assignment
    }

    /// Bits that are 0 on `inputs`, but 1 wherever the black boxes give what their functions do.
    pub fn broken_lemmas(&mut self, inputs: &[bool]) -> Vec<Literal> {
        let nodes = self.aig.evaluate(inputs);
        let bits = |word: &Word| word.iter().map(|bit| bit.value(&nodes)).collect_vec();
        let (applications, mut lemmas) = (std::mem::take(&mut self.applications), Vec::new());
        for applications in applications.values() {
            let mut first = FxHashMap::default();
            for Application { operands, swapped, result, .. } in applications {
                for operands in swapped.iter().chain([operands]) {
                    let (other_operands, other_result) = *first.entry(bits(operands)).or_insert((operands, result));
                    if bits(result) != bits(other_result) {
                        let (is_same, agrees) =
                            (self.equal(operands, other_operands), self.equal(result, other_result));
                        lemmas.push(self.aig.or(!is_same, agrees));
                    }
                }
            }
        }
        self.applications = applications;
        if lemmas.is_empty() {
            lemmas.extend(self.definitions.iter().filter(|definition| !definition.value(&nodes)));
        }
        lemmas
    }

    /// What stands for `term`, whose gates give `word`.
    fn relax(&mut self, term: Term, word: Word) -> Limited<Word> {
        let node = self.terms.node(term);
        let is_dear = matches!(node.op, Op::Mul | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem)
            && node.width >= RELAXED_WIDTH
            && !node.operands().iter().any(|&operand| self.terms.is_constant(operand));
        if !self.is_relaxed || !is_dear {
            return Ok(word);
        }
        let [a, b] = [0, 1].map(|at| self.word(node.operands()[at]));
        let (operands, swapped) = ([a, b].concat(), node.op.commutes().then(|| [b, a].concat()));
        let result = self.apply(Function::Arithmetic(node.op, node.width), operands, swapped, node.width)?;
        let definition = self.equal(&result, &word);
        self.definitions.push(definition);
        Ok(result)
    }

    fn reserve(&mut self, bits: u32) -> Limited<()> {
        self.stored_bits += bits as usize;
        if self.aig.size().max(self.stored_bits / 8) > self.max_gates {
            return Err(format!("the question has more than {} gates as AIGER", self.max_gates));
        }
        if Instant::now() > self.deadline { Err(OUT_OF_TIME.into()) } else { Ok(()) }
    }

    fn translate(&mut self, term: Term) -> Limited<Word> {
        let node = self.terms.node(term);
        let width = node.width as usize;
        let operand = |at: usize| node.operands().get(at).and_then(|term| self.words.get(term)).cloned();
        let [a, b, c] = &[0, 1, 2].map(|at| operand(at).unwrap_or_default());
        Ok(match node.op {
            Op::Const(_) | Op::WideConst(_) => {
                let number = self.terms.as_constant(term).expect("a constant").to_big();
                (0..width).map(|bit| constant(number.bit(bit as u64))).collect()
            }
            Op::Var(_) => self.inputs(node.width),
            Op::Not => inverted(a),
            Op::And => self.bitwise(a, b, Aig::and),
            Op::Or => self.bitwise(a, b, Aig::or),
            Op::Xor => self.bitwise(a, b, Aig::xor),
            Op::Add => self.sum(a, b, FALSE).0,
            Op::Sub => self.sum(a, &inverted(b), TRUE).0,
            Op::Mul => self.product(a, b)?,
            Op::Udiv => self.divide(a, b)?.0,
            Op::Urem => self.divide(a, b)?.1,
            Op::Sdiv | Op::Srem => {
                let signs = [a[width - 1], b[width - 1]];
                let magnitudes = [self.negated_if(signs[0], a), self.negated_if(signs[1], b)];
                let (quotient, remainder) = self.divide(&magnitudes[0], &magnitudes[1])?;
                let differ = self.aig.xor(signs[0], signs[1]);
                if node.op == Op::Sdiv {
                    self.negated_if(differ, &quotient)
                } else {
                    self.negated_if(signs[0], &remainder)
                }
            }
            Op::Shl => reversed(&self.shifted_down(&reversed(a), b, FALSE)),
            Op::Lshr => self.shifted_down(a, b, FALSE),
            Op::Ashr => self.shifted_down(a, b, a[width - 1]),
            Op::Umin | Op::Umax | Op::Smin | Op::Smax => {
                let is_less = self.less(matches!(node.op, Op::Smin | Op::Smax), a, b);
                self.choice(if matches!(node.op, Op::Umin | Op::Smin) { is_less } else { !is_less }, a, b)
            }
            Op::Eq => vec![self.equal(a, b)],
            Op::Ult | Op::Slt => vec![self.less(node.op == Op::Slt, a, b)],
            Op::Ite => self.choice(a[0], b, c),
            Op::Concat => [&b[..], a].concat(),
            Op::Extract { low } => a[low as usize..][..width].to_vec(),
            Op::Zext => a.iter().copied().pad_using(width, |_| FALSE).collect(),
            Op::Sext => a.iter().copied().pad_using(width, |_| a[a.len() - 1]).collect(),
            Op::Lookup(table) => self.lookup(&self.terms.table(table), node.width, a),
            Op::Read => self.read(node.operands()[0], node.operands()[1])?,
            Op::Write => unreachable!("a write gives an array"),
            Op::Apply(_) => {
                let function = Function::BlackBox(smtlib::function_symbol(self.terms, node).unwrap_or_default());
                let swapped = node.op.commutes().then(|| [&b[..], a, c].concat());
                self.apply(function, [&a[..], b, c].concat(), swapped, node.width)?
            }
        })
    }

    fn inputs(&mut self, width: u32) -> Word {
        (0..width).map(|_| self.aig.input()).collect()
    }

    fn bitwise(&mut self, a: &[Literal], b: &[Literal], gate: impl Fn(&mut Aig, Literal, Literal) -> Literal) -> Word {
        a.iter().zip_eq(b).map(|(&a, &b)| gate(&mut self.aig, a, b)).collect()
    }

    fn choice(&mut self, condition: Literal, then: &[Literal], otherwise: &[Literal]) -> Word {
        self.bitwise(then, otherwise, |aig, then, otherwise| aig.ite(condition, then, otherwise))
    }

    fn equal(&mut self, a: &[Literal], b: &[Literal]) -> Literal {
        !self.bitwise(a, b, Aig::xor).into_iter().tree_reduce(|a, b| self.aig.or(a, b)).unwrap_or(FALSE)
    }

    fn less(&mut self, is_signed: bool, a: &[Literal], b: &[Literal]) -> Literal {
        (0..a.len()).fold(FALSE, |below, bit| {
            let differ = self.aig.xor(a[bit], b[bit]);
            self.aig.ite(differ, if is_signed && bit + 1 == a.len() { a[bit] } else { b[bit] }, below)
        })
    }

    /// With the carry out.
    fn sum(&mut self, a: &[Literal], b: &[Literal], mut carry: Literal) -> (Word, Literal) {
        let mut sum = Word::new();
        for (&a, &b) in a.iter().zip_eq(b) {
            let half = self.aig.xor(a, b);
            sum.push(self.aig.xor(half, carry));
            let (generated, passed) = (self.aig.and(a, b), self.aig.and(half, carry));
            carry = self.aig.or(generated, passed);
        }
        (sum, carry)
    }

    fn negated_if(&mut self, condition: Literal, word: &[Literal]) -> Word {
        let flipped = self.choice(condition, &inverted(word), word);
        self.sum(&flipped, &vec![FALSE; word.len()], condition).0
    }

    fn product(&mut self, a: &[Literal], b: &[Literal]) -> Limited<Word> {
        let mut product = vec![FALSE; a.len()];
        for (shift, &bit) in b.iter().enumerate().filter(|(_, bit)| **bit != FALSE) {
            self.reserve(0)?;
            let row = a[..a.len() - shift].iter().map(|&own| self.aig.and(own, bit)).collect_vec();
            let high = self.sum(&product[shift..], &row, FALSE).0;
            product[shift..].copy_from_slice(&high);
        }
        Ok(product)
    }

    /// Long division. By 0 it gives all ones and the dividend, as SMT-LIB does.
    fn divide(&mut self, dividend: &[Literal], divisor: &[Literal]) -> Limited<(Word, Word)> {
        let (mut quotient, mut remainder) = (Word::new(), vec![FALSE; dividend.len()]);
        let subtrahend = [&inverted(divisor)[..], &[TRUE]].concat();
        for &bit in dividend.iter().rev() {
            self.reserve(0)?;
            remainder.insert(0, bit);
            let (difference, fits) = self.sum(&remainder, &subtrahend, TRUE);
            remainder = self.choice(fits, &difference[..dividend.len()], &remainder[..dividend.len()]);
            quotient.push(fits);
        }
        Ok((reversed(&quotient), remainder))
    }

    fn shifted_down(&mut self, word: &[Literal], distance: &[Literal], fill: Literal) -> Word {
        let stages = word.len().next_power_of_two().ilog2() as usize;
        let is_beyond = distance[stages..].iter().fold(FALSE, |any, &bit| self.aig.or(any, bit));
        let steps = distance[..stages].iter().enumerate().map(|(stage, &bit)| (bit, 1 << stage));
        steps.chain([(is_beyond, word.len())]).fold(word.to_vec(), |word, (is_taken, step)| {
            let moved = word.iter().copied().skip(step).pad_using(word.len(), |_| fill).collect_vec();
            self.choice(is_taken, &moved, &word)
        })
    }

    fn lookup(&mut self, entries: &[u64], width: u32, index: &[Literal]) -> Word {
        let Some((&top, rest)) = index.split_last().filter(|_| !entries.iter().all_equal()) else {
            return (0..width).map(|bit| constant(entries[0].unbounded_shr(bit) & 1 == 1)).collect();
        };
        let (clear, set) = entries.split_at(entries.len() / 2);
        let (clear, set) = (self.lookup(clear, width, rest), self.lookup(set, width, rest));
        self.choice(top, &set, &clear)
    }

    fn read(&mut self, array: Term, index: Term) -> Limited<Word> {
        if let Some(known) = self.reads.get(&(array, index)) {
            return Ok(known.clone());
        }
        let (node, address) = (self.terms.node(array), self.words[&index].clone());
        self.reserve(node.width)?;
        let word = match (node.op, node.operands()) {
            (Op::Write, &[earlier, written, value]) => {
                let (is_hit, value) = (self.equal(&address, &self.words[&written].clone()), self.words[&value].clone());
                let earlier = if is_hit == TRUE { value.clone() } else { recurse(|| self.read(earlier, index))? };
                self.choice(is_hit, &value, &earlier)
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let (then, otherwise) = (recurse(|| self.read(then, index))?, recurse(|| self.read(otherwise, index))?);
                self.choice(self.words[&condition][0], &then, &otherwise)
            }
            _ => self.apply(Function::Array(array), address, None, node.width)?,
        };
        self.reads.insert((array, index), word.clone());
        Ok(word)
    }

    /// `swapped` are the operands in the other order, if the function commutes.
    fn apply(&mut self, function: Function, operands: Word, swapped: Option<Word>, width: u32) -> Limited<Word> {
        let (mut earlier, fresh) = (self.applications.remove(&function).unwrap_or_default(), self.inputs(width));
        let mut result = fresh.clone();
        let compared = if self.is_relaxed { RELAXED_COMPARISONS } else { usize::MAX };
        for other in earlier.iter().take(compared).rev() {
            self.reserve(0)?;
            let in_order = self.equal(&operands, &other.operands);
            let crosswise = swapped.as_ref().map_or(FALSE, |swapped| self.equal(swapped, &other.operands));
            let is_same = self.aig.or(in_order, crosswise);
            result = self.choice(is_same, &other.fresh, &result);
        }
        earlier.push(Application { operands, swapped, fresh, result: result.clone() });
        self.applications.insert(function, earlier);
        Ok(result)
    }
}

fn constant(is_set: bool) -> Literal {
    if is_set { TRUE } else { FALSE }
}

fn inverted(word: &[Literal]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

fn reversed(word: &[Literal]) -> Word {
    word.iter().rev().copied().collect()
}

pub fn value(word: &[Literal], nodes: &[bool]) -> Bits {
    let digits: String = word.iter().rev().map(|bit| if bit.value(nodes) { '1' } else { '0' }).collect();
    Bits::parse(word.len() as u32, &digits, 2).expect("a digit for each bit")
}
