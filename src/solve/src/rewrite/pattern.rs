//! Terms written as S-expressions, for rewrite rules and tests.
//!
//! `p`, `q` and `r` stand for single bits. `k` and `l` stand for constants, and other letters for
//! anything. `0`, `-1`, `min`, `max` and other numbers take the width of their neighbours.

use cgra_tv_ir::sexp::Sexp;
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms, mask};

const OPERATORS: [(&str, Op); 24] = [
    ("not", Op::Not),
    ("and", Op::And),
    ("or", Op::Or),
    ("xor", Op::Xor),
    ("add", Op::Add),
    ("sub", Op::Sub),
    ("mul", Op::Mul),
    ("udiv", Op::Udiv),
    ("urem", Op::Urem),
    ("sdiv", Op::Sdiv),
    ("srem", Op::Srem),
    ("shl", Op::Shl),
    ("lshr", Op::Lshr),
    ("ashr", Op::Ashr),
    ("umin", Op::Umin),
    ("umax", Op::Umax),
    ("smin", Op::Smin),
    ("smax", Op::Smax),
    ("eq", Op::Eq),
    ("ult", Op::Ult),
    ("slt", Op::Slt),
    ("ite", Op::Ite),
    ("fadd", Op::Apply(BlackBox::Add)),
    ("fmul", Op::Apply(BlackBox::Mul)),
];

/// What each letter stands for.
pub type Bindings = [Option<Term>; 26];

#[derive(Debug)]
pub enum Pattern {
    Letter(usize),
    Number(i64),
    SignedMin,
    SignedMax,
    Apply(Op, Vec<Pattern>),
}

fn is_bit_letter(letter: usize) -> bool {
    matches!(letter as u8 + b'a', b'p'..=b'r')
}

fn is_constant_letter(letter: usize) -> bool {
    matches!(letter as u8 + b'a', b'k' | b'l')
}

impl Pattern {
    /// Patterns are written in the program, so a malformed one is a bug and panics.
    pub fn parse(text: &str) -> Self {
        match &Sexp::parse(text).expect(text)[..] {
            [only] => Self::of(only),
            _ => panic!("{text} is not one pattern"),
        }
    }

    fn of(sexp: &Sexp) -> Self {
        match sexp.token.as_bytes() {
            b"(" => {
                let (name, operands) = sexp.split();
                let &(_, op) = OPERATORS.iter().find(|(known, _)| *known == name).expect(name);
                Self::Apply(op, operands.iter().map(Self::of).collect())
            }
            b"min" => Self::SignedMin,
            b"max" => Self::SignedMax,
            &[letter @ b'a'..=b'z'] => Self::Letter((letter - b'a').into()),
            _ => Self::Number(sexp.token.parse().expect(sexp.token)),
        }
    }

    fn literal(&self, width: u32) -> u64 {
        match self {
            Self::Number(number) => *number as u64 & mask(width),
            Self::SignedMin => 1 << (width - 1),
            Self::SignedMax => mask(width) >> 1,
            _ => unreachable!("{self:?} is no literal"),
        }
    }

    /// Matches `term`, which has at most 64 bits throughout, trying commuting operands both ways.
    pub fn matches(&self, terms: &Terms, term: Term) -> Option<Bindings> {
        let mut bindings = [None; 26];
        match_all(terms, &mut vec![(self, term)], &mut bindings).then_some(bindings)
    }

    fn width(&self, terms: &Terms, bindings: &Bindings) -> Option<u32> {
        match self {
            Self::Letter(letter) => bindings[*letter].map(|term| terms.width(term)),
            Self::Apply(op, _) if op.is_comparison() => Some(1),
            Self::Apply(op, operands) => {
                operands[usize::from(*op == Op::Ite)..].iter().find_map(|operand| operand.width(terms, bindings))
            }
            _ => None,
        }
    }

    /// Builds the pattern through `make`. `width` is for a pattern that does not imply its own.
    pub fn build(
        &self,
        terms: &Terms,
        bindings: &Bindings,
        width: u32,
        make: &mut impl FnMut(Op, u32, &[Term]) -> Term,
    ) -> Term {
        let width = self.width(terms, bindings).unwrap_or(width);
        match self {
            Self::Letter(letter) => bindings[*letter].expect("an unbound letter"),
            Self::Apply(op, patterns) => {
                let operand_width = patterns.iter().skip(usize::from(*op == Op::Ite));
                let operand_width = operand_width.filter_map(|pattern| pattern.width(terms, bindings)).next();
                let operands: Vec<Term> = patterns
                    .iter()
                    .map(|pattern| pattern.build(terms, bindings, operand_width.unwrap_or(width), make))
                    .collect();
                make(*op, width, &operands)
            }
            literal => terms.number(width, literal.literal(width)),
        }
    }
}

/// Backtracking search. On failure `pending` and `bindings` are as they were.
fn match_all(terms: &Terms, pending: &mut Vec<(&Pattern, Term)>, bindings: &mut Bindings) -> bool {
    let Some((pattern, term)) = pending.pop() else { return true };
    let node = terms.node(term);
    let matched = node.is_narrow()
        && match pattern {
            Pattern::Letter(letter) => match bindings[*letter] {
                Some(bound) => bound == term && match_all(terms, pending, bindings),
                None if is_bit_letter(*letter) && node.width != 1 => false,
                None if is_constant_letter(*letter) && !terms.is_constant(term) => false,
                None => {
                    bindings[*letter] = Some(term);
                    let rest = match_all(terms, pending, bindings);
                    bindings[*letter] = rest.then_some(term);
                    rest
                }
            },
            Pattern::Apply(op, patterns) if *op == node.op => (0..=usize::from(op.commutes())).any(|swapped| {
                let depth = pending.len();
                let operands =
                    patterns.iter().enumerate().map(|(at, pattern)| (pattern, node.operands()[at ^ swapped]));
                pending.extend(operands);
                let rest = match_all(terms, pending, bindings);
                pending.truncate(depth);
                rest
            }),
            Pattern::Apply(..) => false,
            literal => node.op == Op::Const(literal.literal(node.width)) && match_all(terms, pending, bindings),
        };
    if !matched {
        pending.push((pattern, term));
    }
    matched
}

/// A store with a variable for each letter, in which tests write terms as text.
#[cfg(test)]
pub struct Letters {
    pub terms: Terms,
    bindings: Bindings,
    width: u32,
}

#[cfg(test)]
impl Letters {
    pub fn new(width: u32) -> Self {
        let terms = Terms::default();
        let bindings =
            std::array::from_fn(|letter| Some(terms.variable(if is_bit_letter(letter) { 1 } else { width })));
        Self { terms, bindings, width }
    }

    pub fn term(&self, text: &str) -> Term {
        self.term_of_width(text, self.width)
    }

    pub fn term_of_width(&self, text: &str, width: u32) -> Term {
        let make = &mut |op, width, operands: &[Term]| self.terms.make(op, width, operands);
        Pattern::parse(text).build(&self.terms, &self.bindings, width, make)
    }
}
