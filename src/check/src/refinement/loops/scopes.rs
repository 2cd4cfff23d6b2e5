//! Affine terms as functions on a set of iterations. A word is its signed value, and wraps as its bits do.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Op, Term, recurse, to_signed};
use cgra_tv_solve::presburger::isl::{Function, Set};
use rustc_hash::FxHashMap;

use super::dimensions;
use super::indices::{Counter, Indices};

pub struct Scope<'a> {
    indices: &'a Indices<'a>,
    pub depth: usize,
    pub domain: Set,
    formulas: FxHashMap<String, Function>,
    words: FxHashMap<Term, Function>,
    bits: FxHashMap<Term, Set>,
}

impl<'a> Scope<'a> {
    pub fn new(indices: &'a Indices, depth: usize, domain: Set) -> Self {
        let (formulas, words, bits) = Default::default();
        Self { indices, depth, domain, formulas, words, bits }
    }

    /// In isl's syntax, over `i0`, `p0` and so on.
    pub fn formula(&mut self, text: impl ToString) -> Function {
        let parse = |text: &String| {
            Function::parse(&format!("{} {{ [{}] -> [({text})] }}", self.indices.heading(), dimensions(0..self.depth)))
                .on(&self.domain)
        };
        self.formulas.entry(text.to_string()).or_insert_with_key(parse).clone()
    }

    fn power(&mut self, exponent: u32) -> Function {
        self.formula(format!("2^{exponent}"))
    }

    pub fn choice(&self, holds: &Set, then: &Function, otherwise: &Function) -> Function {
        then.on(holds).joined(&otherwise.on(&self.domain.without(holds))).simplified()
    }

    /// Where `value` does not fit.
    pub fn overflows(&mut self, value: &Function, width: u32) -> Set {
        value
            .below(&self.formula(format!("-(2^{})", width - 1)))
            .or(&self.formula(format!("2^{} - 1", width - 1)).below(value))
    }

    fn wrapped(&mut self, value: Function, width: u32) -> Result<Function> {
        if self.overflows(&value, width).is_empty()? {
            return Ok(value);
        }
        let turns = value.plus(&self.power(width - 1)).over(&self.power(width)).floor();
        Ok(value.minus(&turns.times(&self.power(width))))
    }

    fn unsigned(&mut self, term: Term) -> Result<Function> {
        let value = self.word(term)?;
        let (negative, raised) = (value.below(&self.formula(0)), value.plus(&self.power(self.indices.t.width(term))));
        Ok(if negative.is_empty()? { value } else { self.choice(&negative, &raised, &value) })
    }

    pub fn word(&mut self, term: Term) -> Result<Function> {
        if let Some(known) = self.words.get(&term) {
            return Ok(known.clone());
        }
        let word = recurse(|| self.new_word(term))?;
        Ok(self.words.entry(term).or_insert(word).clone())
    }

    fn new_word(&mut self, term: Term) -> Result<Function> {
        let (t, node) = (self.indices.t, self.indices.t.node(term));
        if let Some(number) = self.indices.parameters.get_index_of(&term) {
            return Ok(self.formula(format!("p{number}")));
        } else if let Some(&Counter::Steps { level, first, step }) = self.indices.counters.get(&term) {
            return Ok(self.word(first)?.plus(&self.formula(format!("{step} * i{level}"))));
        } else if let Some(&Counter::Stays(first)) = self.indices.counters.get(&term) {
            return self.word(first);
        } else if let Some(bits) = t.as_constant(term).and_then(|_| t.as_constant(t.sext(term, 128))) {
            return Ok(self.formula(i128::from(to_signed(bits.field(64, 64), 64)) << 64 | i128::from(bits.low_u64())));
        } else if node.width == 1 {
            let (holds, set, clear) = (self.bit(term)?, self.formula(-1), self.formula(0));
            return Ok(self.choice(&holds, &set, &clear));
        }
        let (a, b) = (node.operands()[0], node.operands()[node.op.arity() - 1]);
        let distance = || t.as_number(b).unwrap_or(0) as u32;
        let remainder =
            |value: Function, divisor: Function| value.minus(&value.truncated_over(&divisor).times(&divisor));
        let exact = match node.op {
            Op::Ite => {
                let holds = self.bit(a)?;
                if holds.is_empty()? {
                    return self.word(b);
                } else if self.domain.is_inside(&holds)? {
                    return self.word(node.operands()[1]);
                }
                let (then, otherwise) = (self.word(node.operands()[1])?, self.word(b)?);
                return Ok(self.choice(&holds, &then, &otherwise));
            }
            Op::Sext => return self.word(a),
            Op::Zext => return self.unsigned(a),
            Op::Smin => return Ok(self.word(a)?.least(&self.word(b)?)),
            Op::Smax => return Ok(self.word(a)?.greatest(&self.word(b)?)),
            Op::Umin => self.unsigned(a)?.least(&self.unsigned(b)?),
            Op::Umax => self.unsigned(a)?.greatest(&self.unsigned(b)?),
            Op::Not => self.formula(-1).minus(&self.word(a)?),
            Op::Add => self.word(a)?.plus(&self.word(b)?),
            Op::Sub => self.word(a)?.minus(&self.word(b)?),
            Op::Mul => self.word(a)?.times(&self.word(b)?),
            Op::Sdiv => self.word(a)?.truncated_over(&self.word(b)?),
            Op::Udiv => self.unsigned(a)?.truncated_over(&self.word(b)?),
            Op::Srem => remainder(self.word(a)?, self.word(b)?),
            Op::Urem => remainder(self.unsigned(a)?, self.word(b)?),
            Op::And => remainder(self.unsigned(a)?, self.word(b)?.plus(&self.formula(1))),
            Op::Shl => self.word(a)?.times(&self.power(distance())),
            Op::Lshr => self.unsigned(a)?.over(&self.power(distance())).floor(),
            Op::Ashr => self.word(a)?.over(&self.power(distance())).floor(),
            Op::Extract { low } => self.word(a)?.over(&self.power(low)).floor(),
            op => unreachable!("{op:?} is not affine"),
        };
        self.wrapped(exact.simplified(), node.width)
    }

    /// The iterations in which a bit is 1.
    pub fn bit(&mut self, term: Term) -> Result<Set> {
        if let Some(known) = self.bits.get(&term) {
            return Ok(known.clone());
        }
        let holds = recurse(|| self.new_bit(term))?.simplified();
        Ok(self.bits.entry(term).or_insert(holds).clone())
    }

    fn new_bit(&mut self, term: Term) -> Result<Set> {
        let (t, node) = (self.indices.t, self.indices.t.node(term));
        if let Some(&Counter::Stays(first)) = self.indices.counters.get(&term) {
            return self.bit(first);
        } else if t.is_constant(term) || self.indices.parameters.contains(&term) {
            return Ok(self.word(term)?.below(&self.formula(0)));
        }
        let (a, b, all) = (node.operands()[0], node.operands()[node.op.arity() - 1], self.domain.clone());
        Ok(match node.op {
            Op::Not => all.without(&self.bit(a)?),
            Op::And if self.bit(a)?.is_empty()? => self.bit(a)?,
            Op::And => self.bit(a)?.and(&self.bit(b)?),
            Op::Or => self.bit(a)?.or(&self.bit(b)?),
            Op::Xor => self.bit(a)?.without(&self.bit(b)?).or(&self.bit(b)?.without(&self.bit(a)?)),
            Op::Ite => self.bit(node.operands()[1])?.and(&self.bit(a)?).or(&self.bit(b)?.without(&self.bit(a)?)),
            Op::Eq => self.word(a)?.equals(&self.word(b)?),
            Op::Slt => self.word(a)?.below(&self.word(b)?),
            Op::Ult => self.unsigned(a)?.below(&self.unsigned(b)?),
            Op::Extract { low } => {
                let low_bits = self.word(a)?;
                self.wrapped(low_bits, low + 1)?.below(&self.formula(0))
            }
            op => unreachable!("{op:?} is not affine"),
        })
    }
}
