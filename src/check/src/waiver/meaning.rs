//! What a formula means, as a term.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::term::{Op, Term, Terms};

use super::formula::{COMPARISON, Formula, Function, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A single bit is 0 or 1 all the same.
    Signed,
    Unsigned,
    /// With the bits of its infinity.
    Float(u64),
    /// A loop index or a cycle.
    Index,
}

impl From<PortType> for Kind {
    fn from(port_type: PortType) -> Self {
        if port_type == PortType::Bfloat { Self::Float(cgra_tv_ir::float::INFINITY) } else { Self::Signed }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub term: Term,
    pub kind: Kind,
}

/// The error is a message.
type Meant<T> = Result<T, String>;

pub struct Scope<'a> {
    pub t: &'a Terms,
    pub look_up: &'a dyn Fn(&str) -> Option<Word>,
}

fn literal(formula: &Formula) -> Option<Int> {
    match *formula {
        Formula::Number(value) => Some(value),
        Formula::Pattern(bits) => Some(bits.into()),
        _ => None,
    }
}

impl Scope<'_> {
    pub fn bit(&self, formula: &Formula) -> Meant<Term> {
        let word = self.word(formula)?.term;
        if self.t.width(word) == 1 { Ok(word) } else { Err(format!("{formula} is a number, and no condition")) }
    }

    fn is_signed(&self, word: Word) -> bool {
        word.kind != Kind::Unsigned && self.t.width(word.term) > 1
    }

    fn word(&self, formula: &Formula) -> Meant<Word> {
        let t = self.t;
        let term = match formula {
            &Formula::Truth(holds) => t.truth(holds),
            Formula::Name(name) => return (self.look_up)(name).ok_or_else(|| format!("there is no signal {formula}")),
            Formula::Number(_) | Formula::Pattern(_) => return Err(format!("{formula} needs a signal beside it")),
            Formula::Not(inner) => t.not(self.bit(inner)?),
            Formula::Binary(Operator::And, sides) => t.and(self.bit(&sides[0])?, self.bit(&sides[1])?),
            Formula::Binary(Operator::Or, sides) => t.or(self.bit(&sides[0])?, self.bit(&sides[1])?),
            Formula::Binary(operator, sides) => return self.binary(*operator, sides),
            Formula::Call(function, arguments) => self.call(*function, arguments)?,
        };
        Ok(Word { term, kind: Kind::Unsigned })
    }

    fn call(&self, function: Function, arguments: &[Formula]) -> Meant<Term> {
        let (t, first) = (self.t, || self.word(&arguments[0]));
        Ok(match function {
            Function::Unsigned => first()?.term,
            Function::Sign => t.sign(first()?.term),
            Function::Bit => {
                let word = first()?.term;
                let position = literal(&arguments[1]).filter(|position| (0..t.width(word).into()).contains(position));
                t.bit(word, position.ok_or_else(|| format!("{} has no bit {}", arguments[0], arguments[1]))? as u32)
            }
            Function::Carry => {
                let unsigned = |side: &Formula| match literal(side) {
                    Some(_) => side.clone(),
                    None => Function::Unsigned.of([side.clone()]),
                };
                let ([a, b], _) = self.alike(Operator::Plus, &[unsigned(&arguments[0]), unsigned(&arguments[1])])?;
                t.ult(t.add(a, b), a)
            }
            Function::IsNan => {
                let Word { term, kind: Kind::Float(infinity) } = first()? else {
                    return Err(format!("{} is no float", arguments[0]));
                };
                t.ult(t.number_like(term, infinity), t.and(term, t.not(t.signed_min(t.width(term)))))
            }
            Function::Overflows => {
                let Formula::Binary(operator @ (Operator::Plus | Operator::Minus | Operator::Times), sides) =
                    &arguments[0]
                else {
                    return Err("overflows takes a sum, a difference or a product".into());
                };
                // As in an order, it is the operands' values that count, and not only their bits.
                let ([a, b], is_signed) = self.alike(Operator::Less, &sides[..])?;
                let op = arithmetic(*operator);
                let wide = |term| t.extend(is_signed, term, 2 * t.width(a));
                t.ne(wide(t.binary(op, a, b)), t.binary(op, wide(a), wide(b)))
            }
        })
    }

    fn binary(&self, operator: Operator, sides: &[Formula; 2]) -> Meant<Word> {
        let (t, ([a, b], is_signed)) = (self.t, self.alike(operator, sides)?);
        let term = match operator {
            Operator::Equal => t.eq(a, b),
            Operator::Unequal => t.ne(a, b),
            Operator::Less => t.less(is_signed, a, b),
            Operator::Greater => t.less(is_signed, b, a),
            Operator::AtMost => t.at_most(is_signed, a, b),
            Operator::AtLeast => t.at_most(is_signed, b, a),
            Operator::Modulo => match literal(&sides[1]).filter(|&divisor| divisor > 0) {
                None => return Err("mod takes a positive number".into()),
                Some(divisor) if divisor.count_ones() == 1 => t.and(a, t.number_like(a, divisor as u64 - 1)),
                Some(_) if is_signed => {
                    let rest = t.binary(Op::Srem, a, b);
                    t.ite(t.sign(rest), t.add(rest, b), rest)
                }
                Some(_) => t.binary(Op::Urem, a, b),
            },
            _ => t.binary(arithmetic(operator), a, b),
        };
        Ok(Word { term, kind: if is_signed { Kind::Signed } else { Kind::Unsigned } })
    }

    /// Two operands at one width, and whether they are signed there.
    fn alike(&self, operator: Operator, sides: &[Formula]) -> Meant<([Term; 2], bool)> {
        let t = self.t;
        let is_ordering = operator.binding() == COMPARISON && ![Operator::Equal, Operator::Unequal].contains(&operator);
        let word = |side: &Formula| match self.word(side)? {
            Word { kind: Kind::Float(_), .. } if is_ordering => {
                Err(format!("{side} is a float; order its bits with unsigned({side})"))
            }
            word => Ok(word),
        };
        if let Some((at, value)) = sides.iter().enumerate().find_map(|(at, side)| Some((at, literal(side)?))) {
            let other = word(&sides[1 - at])?;
            let (width, is_signed) = (t.width(other.term), self.is_signed(other));
            let half: Int = 1 << (width.min(100) - 1);
            // Where only the bits count, either reading of the number will do.
            let range = match (is_ordering || operator == Operator::Modulo, is_signed) {
                (false, _) => -half..2 * half,
                (true, true) => -half..half,
                (true, false) => 0..2 * half,
            };
            if !range.contains(&value) {
                let reading = if is_signed { "signed" } else { "unsigned" };
                return Err(format!(
                    "{} does not fit {}, which has {width} bits and is {reading}",
                    sides[at],
                    sides[1 - at]
                ));
            }
            let (mut both, size) = ([other.term; 2], t.number(width, value.unsigned_abs() as u64));
            both[at] = if value < 0 { t.neg(size) } else { size };
            return Ok((both, is_signed));
        }
        let words = [word(&sides[0])?, word(&sides[1])?];
        let is_signed = words.iter().any(|&word| self.is_signed(word));
        let is_float = words.iter().any(|word| matches!(word.kind, Kind::Float(_)));
        let is_of_values = operator.binding() == COMPARISON && !is_float;
        let needs = |word: Word| t.width(word.term) + u32::from(is_of_values && is_signed && !self.is_signed(word));
        let width = needs(words[0]).max(needs(words[1]));
        Ok((words.map(|word| t.extend(self.is_signed(word), word.term, width)), is_signed))
    }
}

fn arithmetic(operator: Operator) -> Op {
    match operator {
        Operator::BitOr => Op::Or,
        Operator::BitXor => Op::Xor,
        Operator::BitAnd => Op::And,
        Operator::Plus => Op::Add,
        Operator::Minus => Op::Sub,
        _ => Op::Mul,
    }
}
