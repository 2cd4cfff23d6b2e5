//! Whether two words are equal. The outputs of a frame are computed in few ways, and the prover is asked once for each.

use std::convert::Infallible;

use cgra_tv_ir::term::{Term, Terms, recurse};
use cgra_tv_solve::{Claim, Outcome};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::words::{Free, FunctionId, Value, Word, WordId, Words};
use crate::{Obligation, Proof};

pub(super) const SAME_WORD: &str = "the hardware gives the design's word";

/// A shape lists some terms, each after its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Token {
    Variable {
        width: u32,
    },
    Number {
        width: u32,
        value: u64,
    },
    /// For the next function, or at the end for the question: the position of a term.
    Operand(usize),
    Applied(FunctionId),
}

/// How some words are computed, whichever elements they are computed from.
struct Shape<'a> {
    words: &'a Words,
    /// With these, the shape is a more general one: they are variables, and so is every number but a bit.
    cuts: Option<&'a FxHashMap<WordId, WordId>>,
    tokens: Vec<Token>,
    positions: FxHashMap<(Value, u32), usize>,
    /// What each variable stands for.
    variables: Vec<Value>,
}

pub(super) enum Comparison {
    Equal,
    /// They differ for these values.
    Different(Vec<(Free, u64)>),
    Unknown(String),
}

#[derive(Default)]
pub(super) struct Shapes {
    /// Whether each was proved.
    asked: FxHashMap<Vec<Token>, bool>,
    /// How many tokens they have.
    pub size: usize,
    /// For each word of the pairs that are equal, the first of its pair. A recurrence is cut there.
    equal: FxHashMap<WordId, WordId>,
}

impl<'a> Shape<'a> {
    /// None of `values` is lost.
    fn of(words: &'a Words, cuts: Option<&'a FxHashMap<WordId, WordId>>, values: &[Value], width: u32) -> Self {
        let mut shape =
            Self { words, cuts, tokens: Vec::new(), positions: FxHashMap::default(), variables: Vec::new() };
        let results = values.iter().map(|&value| Token::Operand(shape.position(value, width))).collect_vec();
        shape.tokens.extend(results);
        shape
    }

    fn position(&mut self, value: Value, width: u32) -> usize {
        let cut = if let Value::Word(word) = value { self.cuts.and_then(|cuts| cuts.get(&word)) } else { None };
        let value = cut.map_or(value, |&word| Value::Word(word));
        if let Some(&known) = self.positions.get(&(value, width)) {
            return known;
        }
        let token = match value {
            Value::Number(value) if self.cuts.is_none() || width == 1 => Token::Number { width, value },
            Value::Word(word) if let (Word::Applied(function, operands), None) = (self.words.get(word), cut) => {
                let operands = operands.iter().zip(self.words.pin_widths(function));
                let operands = operands.map(|(&own, width)| Token::Operand(recurse(|| self.position(own, width))));
                let operands = operands.collect_vec();
                self.tokens.extend(operands);
                Token::Applied(function)
            }
            _ => {
                self.variables.push(value);
                Token::Variable { width }
            }
        };
        self.tokens.push(token);
        let position = self.positions.len();
        *self.positions.entry((value, width)).or_insert(position)
    }

    /// The results, and the variables.
    fn terms(&self, t: &Terms) -> (Vec<Term>, Vec<Term>) {
        let (mut terms, mut operands, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for &token in &self.tokens {
            match token {
                Token::Variable { width } => terms.push(*variables.push_mut(t.variable(width))),
                Token::Number { width, value } => terms.push(t.number(width, value)),
                Token::Operand(position) => operands.push(terms[position]),
                Token::Applied(function) => {
                    let operand = |pin: Option<usize>, _| Ok(operands[pin.expect("a function has only pins")]);
                    let Ok(result) = self.words.function(function).apply::<Infallible>(t, operand);
                    terms.push(result);
                    operands.clear();
                }
            }
        }
        (operands, variables)
    }

    fn ask(&self, proof: &Proof) -> Comparison {
        let t = &Terms::default();
        let (results, variables) = self.terms(t);
        match proof.discharge(Obligation::equal(SAME_WORD, t, &[Claim::always(t, results[0], results[1])])) {
            Outcome::Proved => Comparison::Equal,
            Outcome::Unknown(reason) => Comparison::Unknown(reason),
            Outcome::Refuted { assignment, .. } => {
                let given = self.variables.iter().zip(variables).filter_map(|(value, variable)| {
                    let number = assignment.get(&variable).map_or(0, |value| value.bits().low_u64());
                    let Value::Word(word) = value else { return None };
                    if let Word::Free(free) = self.words.get(*word) { Some((free, number)) } else { None }
                });
                Comparison::Different(given.collect())
            }
        }
    }
}

/// The number that `value` is once constants are folded, as where a selection passes a word over.
pub(super) fn folded(words: &Words, value: Value, width: u32) -> Option<u64> {
    let Value::Word(_) = value else { return value.number() };
    let t = &Terms::default();
    t.as_number(Shape::of(words, None, &[value], width).terms(t).0[0])
}

impl Shapes {
    /// Neither of `pair` is lost.
    pub fn compare(&mut self, words: &Words, pair: [Value; 2], width: u32, proof: &Proof) -> Comparison {
        if pair[0] == pair[1] {
            return Comparison::Equal;
        }
        let general = Shape::of(words, Some(&self.equal), &pair, width);
        let holds_in_general = self.asked.get(&general.tokens).copied().unwrap_or_else(|| {
            let attempt = Proof::new(&proof.prover().within(proof.prover().timeout() / 2));
            general.ask(&attempt);
            let holds = attempt.conclude().inspect(|lemma| proof.include(lemma)).is_ok();
            self.size += general.tokens.len();
            self.asked.insert(general.tokens, holds);
            holds
        });
        if !holds_in_general {
            let exact = Shape::of(words, None, &pair, width);
            if self.asked.get(&exact.tokens) != Some(&true) {
                self.size += exact.tokens.len();
                match exact.ask(proof) {
                    Comparison::Equal => self.asked.insert(exact.tokens, true),
                    failure => return failure,
                };
            }
        }
        let is_applied = |word| matches!(words.get(word), Word::Applied(..));
        if let [Value::Word(first), Value::Word(second)] = pair
            && is_applied(first)
            && is_applied(second)
        {
            let first = *self.equal.entry(first).or_insert(first);
            self.equal.insert(second, first);
        }
        Comparison::Equal
    }
}
