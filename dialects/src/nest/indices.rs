//! Values of type `index`: exact expressions for as long as they are affine, and 64 bits once they meet data.

use cgra_tv_fabric::frame::Digits;
use cgra_tv_ir::affine::{self, Expr, Span};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Term;

use super::{Bound, Walker};
use crate::arith::{self, Signal};
use crate::ir::{Attribute, Op, Type};

impl Walker {
    pub(super) fn spans(&self) -> Vec<Span> {
        affine::spans(&self.extents())
    }

    /// `None` if it is so large that 64 bits might wrap.
    fn exact(&self, expr: Expr) -> Option<Bound> {
        expr.fits(&self.spans()).then(|| Bound::Index(expr.within(&self.spans())))
    }

    /// The results of the `map` of `op`.
    pub(super) fn mapped(&self, op: &Op, operands: &[Bound]) -> Result<Vec<Bound>> {
        let index = |operand: &Bound| if let Bound::Index(expr) = operand { Some(expr.clone()) } else { None };
        let results = match (op.attribute("map"), operands.iter().map(index).collect::<Option<Vec<_>>>()) {
            (Some(Attribute::Map(map)), Some(inputs)) => {
                map.results.iter().map(|result| self.exact(result.of(&inputs))).collect()
            }
            _ => None,
        };
        results.ok_or_else(|| Error::unmodelled(op.place(), "an index must be affine in the loops, and below 2^40"))
    }

    pub(super) fn digits(&mut self, expr: &Expr, digits: Digits) -> Term {
        let (terms, word_bits) = (&self.program.terms, self.program.word_bits);
        if let Some(value) = expr.as_constant() {
            return terms.number(digits.bits(word_bits), digits.extract(value, word_bits));
        }
        let variable = terms.variable(digits.bits(word_bits));
        self.program.digits.insert(variable, (expr.clone(), digits));
        variable
    }

    pub(super) fn signal(&mut self, bound: &Bound, user: &Op) -> Result<Signal> {
        match bound {
            Bound::Data(signal) => Ok(*signal),
            Bound::Index(expr) => {
                let (low, span) = (self.digits(expr, Digits::Word), expr.span(&self.spans()));
                let value = if span.fits(span.low < 0, self.program.word_bits) {
                    self.program.terms.extend(span.low < 0, low, 64)
                } else {
                    let high = self.digits(expr, Digits::High);
                    self.program.terms.concat(high, low)
                };
                Ok(Signal { value, poison: self.program.terms.truth(false) })
            }
            Bound::Memory(_) | Bound::Table(_) => Err(arith::unsupported(user)),
        }
    }

    /// The result of an op over `arith`, if that is affine or a test of something affine.
    pub(super) fn index_arithmetic(&mut self, op: &Op, operands: &[Bound]) -> Option<Bound> {
        let name = op.name.strip_prefix("arith.")?;
        let [Bound::Index(a), Bound::Index(b)] = operands else {
            let value = op.integer("value", i64::MIN..=i64::MAX).ok().filter(|_| name == "constant")?;
            return self.exact(i128::from(value).into()).filter(|_| op.results[0].value_type == Type::Index);
        };
        let is_natural = |expr: &Expr| expr.span(&self.spans()).low >= 0;
        self.exact(match (name, b.as_constant()) {
            ("addi", _) => a + b,
            ("subi", _) => a - b,
            ("muli", Some(factor)) => a * factor,
            ("muli", None) => b * a.as_constant()?,
            ("floordivsi", Some(divisor @ 1..)) => a.floor_div(divisor),
            ("divui" | "divsi", Some(divisor @ 1..)) if is_natural(a) => a.floor_div(divisor),
            ("remui" | "remsi", Some(divisor @ 1..)) if is_natural(a) => a.modulo(divisor),
            ("andi", Some(bits @ 0..)) if bits & (bits + 1) == 0 => a.modulo(bits + 1),
            ("cmpi", _) => {
                let predicate = op.integer("predicate", 0..=9).ok()?;
                return (predicate < 6 || is_natural(a) && is_natural(b)).then(|| self.comparison(predicate, a - b));
            }
            _ => return None,
        })
    }

    fn comparison(&mut self, predicate: i64, difference: Expr) -> Bound {
        let [at_least, at_most] = [difference.clone(), -&difference].map(|test| self.digits(&test, Digits::Holds));
        let t = &self.program.terms;
        let value = match predicate {
            0 => t.and(at_least, at_most),
            1 => t.not(t.and(at_least, at_most)),
            2 | 6 => t.not(at_least),
            3 | 7 => at_most,
            4 | 8 => t.not(at_most),
            _ => at_least,
        };
        Bound::Data(Signal { value, poison: t.truth(false) })
    }
}
