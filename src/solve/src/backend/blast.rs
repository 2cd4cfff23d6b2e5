//! Terms as gates. Black boxes and arrays go by Ackermann's reduction: an application gives what the first earlier
//! one with equal operands gave, and otherwise new inputs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Op, Term, Terms, Value, recurse, smtlib};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aig::{Aig, FALSE, Literal, TRUE};
use crate::solver::OUT_OF_TIME;

const MAX_GATES: usize = 8_000_000;

/// The lowest bit first.
type Word = Vec<Literal>;
type Limited<T> = Result<T, String>;

#[derive(PartialEq, Eq, Hash)]
enum Function {
    Array(Term),
    BlackBox(String),
}

struct Application {
    operands: Word,
    /// The result, unless an earlier application has equal operands.
    fresh: Word,
}

pub struct Blasted<'a> {
    pub aig: Aig,
    terms: &'a Terms,
    deadline: Instant,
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
        let (aig, words, reads, applications) = Default::default();
        let mut blasted = Self { aig, terms, deadline, words, reads, applications, stored_bits: 0 };
        for term in terms.cone([root]).into_iter().filter(|&term| terms.node(term).index_width == 0) {
            blasted.reserve(terms.width(term))?;
            let word = blasted.translate(term)?;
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
                cells.entry(value(&read.operands, &nodes).low_u64()).or_insert_with(|| value(&read.fresh, &nodes));
            }
            assignment.insert(*array, Value::Array(Arc::new(cells)));
        }
        assignment
    }

    fn reserve(&mut self, bits: u32) -> Limited<()> {
        self.stored_bits += bits as usize;
        if self.aig.size().max(self.stored_bits / 8) > MAX_GATES {
            return Err(format!("the question has more than {MAX_GATES} gates as AIGER"));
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
        for other in earlier.iter().rev() {
            self.reserve(0)?;
            let in_order = self.equal(&operands, &other.operands);
            let crosswise = swapped.as_ref().map_or(FALSE, |swapped| self.equal(swapped, &other.operands));
            let is_same = self.aig.or(in_order, crosswise);
            result = self.choice(is_same, &other.fresh, &result);
        }
        earlier.push(Application { operands, fresh });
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
