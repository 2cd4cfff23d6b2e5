//! A word that the host computes from the arguments, such as `table[key[n - 1]]`. Its arithmetic wraps at 32 bits.

use cgra_tv_check::mapping::{Host, WORD_BITS};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::Action;
use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::term::Op;
use cgra_tv_ir::text::Text;

const MAX_LENGTH: usize = 1000;

#[derive(Clone)]
pub enum Expression {
    Number(u32),
    /// A scalar, or the address of an array.
    Argument(String, Place),
    Element(String, Place, Box<Self>),
    Binary(Op, Box<[Self; 2]>),
}

struct Parser<'a> {
    text: &'a Text,
    rest: &'a str,
}

impl Parser<'_> {
    fn takes(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        Error::bad_input(&self.text.place_of(self.rest), format!("expected {what}"))
    }

    fn sum(&mut self) -> Result<Expression> {
        let mut sum = self.product()?;
        while let Some((_, op)) = [('+', Op::Add), ('-', Op::Sub)].into_iter().find(|&(sign, _)| self.takes(sign)) {
            sum = Expression::Binary(op, [sum, self.product()?].into());
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Expression> {
        let mut product = self.factor()?;
        while self.takes('*') {
            product = Expression::Binary(Op::Mul, [product, self.factor()?].into());
        }
        Ok(product)
    }

    fn closed_by(&mut self, sign: char) -> Result<Expression> {
        let inner = self.sum()?;
        if self.takes(sign) { Ok(inner) } else { Err(self.expected(&sign.to_string())) }
    }

    fn factor(&mut self) -> Result<Expression> {
        if self.takes('-') {
            return Ok(Expression::Binary(Op::Sub, [Expression::Number(0), self.factor()?].into()));
        } else if self.takes('(') {
            return self.closed_by(')');
        }
        let is_in_word = |letter: char| letter.is_alphanumeric() || "_%.$".contains(letter);
        let (word, rest) = self.rest.split_at(self.rest.find(|letter| !is_in_word(letter)).unwrap_or(self.rest.len()));
        if word.starts_with(|letter: char| letter.is_ascii_digit()) || word.is_empty() {
            let number = super::number(word).and_then(|number| u32::try_from(number).ok());
            let number = number.ok_or_else(|| self.expected("an argument, or a whole number of 32 bits"))?;
            self.rest = rest;
            return Ok(Expression::Number(number));
        }
        let (name, place) = (word.trim_start_matches('%').into(), self.text.place_of(word));
        self.rest = rest;
        Ok(match self.takes('[') {
            true => Expression::Element(name, place, self.closed_by(']')?.into()),
            false => Expression::Argument(name, place),
        })
    }
}

impl Expression {
    /// `part` is a slice of the text.
    pub fn parse(text: &Text, part: &str) -> Result<Self> {
        let mut parser = Parser { text, rest: part };
        if part.len() > MAX_LENGTH {
            return Err(parser.expected(&format!("at most {MAX_LENGTH} characters")));
        }
        let whole = parser.sum()?;
        if parser.rest.trim().is_empty() { Ok(whole) } else { Err(parser.expected("+, -, * or the end")) }
    }

    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Argument(name, _) => vec![name],
            Self::Element(name, _, index) => [vec![&**name], index.names()].concat(),
            Self::Binary(_, operands) => operands.iter().flat_map(Self::names).collect(),
        }
    }

    /// Its loads go to `actions`.
    pub fn word(&self, host: &Host, actions: &mut Vec<Action>) -> Result<Signal> {
        let t = host.t;
        let position = |name: &str, place| {
            host.position(name).ok_or_else(|| Error::bad_input(place, format!("there is no argument {name}")))
        };
        Ok(match self {
            &Self::Number(number) => defined(t, t.number(WORD_BITS, number.into())),
            Self::Argument(name, place) => defined(t, host.word(position(name, place)?, place)?),
            Self::Element(name, place, index) => {
                let (array, index) = (&host.parameters[position(name, place)?], index.word(host, actions)?);
                if array.array.is_none() || array.element.width() != WORD_BITS {
                    return Err(Error::bad_input(place, format!("{name} is no array of 32-bit words")));
                }
                let word = host.load(actions, t.truth(true), host.address(array.word, index.value));
                Signal { poison: t.or(word.poison, index.poison), ..word }
            }
            Self::Binary(op, operands) => {
                let (left, right) = (operands[0].word(host, actions)?, operands[1].word(host, actions)?);
                Signal { value: t.binary(*op, left.value, right.value), poison: t.or(left.poison, right.poison) }
            }
        })
    }
}
