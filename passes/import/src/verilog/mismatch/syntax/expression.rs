//! Expressions.

use super::tree::{Argument, Binary, Expr, Form, Key, Unary};
use super::{Parser, number};
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::lex::Kind;

const RELATIONAL: u8 = 7;

/// With its precedence.
pub fn binary_operator(symbol: &str) -> Option<(Binary, u8)> {
    Some(match symbol {
        "||" => (Binary::LogicalOr, 1),
        "&&" => (Binary::LogicalAnd, 2),
        "|" => (Binary::Or, 3),
        "^" => (Binary::Xor, 4),
        "~^" | "^~" => (Binary::Xnor, 4),
        "&" => (Binary::And, 5),
        "==" | "==?" | "!=?" => (Binary::Equal, 6),
        "!=" => (Binary::Unequal, 6),
        "===" | "!==" => (Binary::Identical, 6),
        "<" => (Binary::Less, RELATIONAL),
        "<=" => (Binary::LessOrEqual, RELATIONAL),
        ">" => (Binary::Greater, RELATIONAL),
        ">=" => (Binary::GreaterOrEqual, RELATIONAL),
        "<<" | "<<<" => (Binary::ShiftLeft, 8),
        ">>" => (Binary::ShiftRight, 8),
        ">>>" => (Binary::ArithmeticShiftRight, 8),
        "+" => (Binary::Add, 9),
        "-" => (Binary::Subtract, 9),
        "*" => (Binary::Multiply, 10),
        "/" => (Binary::Divide, 10),
        "%" => (Binary::Remainder, 10),
        "**" => (Binary::Power, 11),
        _ => return None,
    })
}

/// With whether its result is negated.
fn unary_operator(symbol: &str) -> Option<(Unary, bool)> {
    let operator = match symbol {
        "+" => Unary::Plus,
        "-" => Unary::Minus,
        "~" => Unary::Not,
        "!" => Unary::LogicalNot,
        "&" | "~&" => Unary::All,
        "|" | "~|" => Unary::Any,
        "^" | "~^" | "^~" => Unary::Parity,
        _ => return None,
    };
    Some((operator, symbol.len() == 2))
}

fn negated_if(is_negated: bool, operand: Expr) -> Expr {
    if is_negated { Expr::new(operand.span, Form::Unary(Unary::LogicalNot, operand)) } else { operand }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            parser.attributes()?;
            let then = parser.expression()?;
            parser.expect(":")?;
            Ok(Expr::new(condition.span, Form::Conditional(condition, then, parser.expression()?)))
        })
    }

    fn symbol(&self) -> &str {
        if self.peek().kind == Kind::Symbol { &self.peek().text } else { "" }
    }

    /// Of operators that bind more tightly than `outer`.
    fn binary(&mut self, outer: u8) -> Result<Expr> {
        let (depth, mut left) = (self.depth, self.unary()?);
        loop {
            let span = left.span;
            if outer < RELATIONAL && self.eat("inside") {
                self.expect("{")?;
                left = Expr::new(span, Form::Inside(left, self.list(Self::set_member)?));
                self.expect("}")?;
            } else if let Some((operator, precedence)) = binary_operator(self.symbol()).filter(|it| it.1 > outer) {
                let symbol = self.next().text;
                self.attributes()?;
                let right = self.binary(precedence)?;
                let form = match symbol.ends_with('?') {
                    true => Form::Inside(left, vec![right]),
                    false => Form::Binary(operator, left, right),
                };
                left = negated_if(["!==", "!=?"].contains(&&*symbol), Expr::new(span, form));
            } else {
                self.depth = depth;
                return Ok(left);
            }
            self.descend()?;
        }
    }

    pub(super) fn set_member(&mut self) -> Result<Expr> {
        let span = self.span();
        if !self.eat("[") {
            return self.expression();
        }
        let low = self.expression()?;
        self.expect(":")?;
        let high = self.expression()?;
        self.expect("]")?;
        Ok(Expr::new(span, Form::Between(low, high)))
    }

    fn unary(&mut self) -> Result<Expr> {
        let Some((operator, is_negated)) = unary_operator(self.symbol()) else { return self.postfix() };
        let span = self.next().span;
        self.attributes()?;
        let operand = self.nested(Self::unary)?;
        Ok(negated_if(is_negated, Expr::new(span, Form::Unary(operator, operand))))
    }

    /// A primary, with its selects, arguments and casts. That is also all that an assignment can have on its left.
    pub(super) fn postfix(&mut self) -> Result<Expr> {
        let (depth, mut base) = (self.depth, self.primary()?);
        loop {
            let span = base.span;
            let is_name = matches!(*base.form, Form::Name(_) | Form::InPackage { .. } | Form::Member(..));
            let form = if self.eat("[") {
                self.select(base)?
            } else if self.eat(".") {
                Form::Member(base, self.identifier()?)
            } else if is_name && self.at("(") {
                Form::Call(base, self.arguments()?)
            } else if self.eat("'") {
                Form::Cast(base, self.parenthesized(Self::expression)?)
            } else if is_name && self.at("'{") {
                Form::Cast(base, self.primary()?)
            } else {
                self.depth = depth;
                return Ok(base);
            };
            base = Expr::new(span, form);
            self.descend()?;
        }
    }

    fn select(&mut self, base: Expr) -> Result<Form> {
        let first = self.expression()?;
        let form = if self.eat(":") {
            Form::Range { base, left: first, right: self.expression()? }
        } else if self.at_any(&["+:", "-:"]) {
            let is_upward = self.next().is("+:");
            Form::Part { base, start: first, count: self.expression()?, is_upward }
        } else {
            Form::Index(base, first)
        };
        self.expect("]")?;
        Ok(form)
    }

    pub(super) fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.parenthesized(|parser| if parser.at(")") { Ok(Vec::new()) } else { parser.list(Self::argument) })
    }

    /// `value`, `.name(value)` or `.name`. The value may be left out.
    pub(super) fn argument(&mut self) -> Result<Argument> {
        let optional = |parser: &mut Self| (!parser.at_any(&[",", ")"])).then(|| parser.expression()).transpose();
        self.attributes()?;
        if !self.eat(".") {
            return Ok(Argument { name: None, value: optional(self)? });
        }
        let (span, name) = (self.span(), self.identifier()?);
        let value = match self.at("(") {
            true => self.parenthesized(optional)?,
            false => Some(Expr::new(span, Form::Name(name.clone()))),
        };
        Ok(Argument { name: Some(name), value })
    }

    /// A name, perhaps in a package.
    pub(super) fn name(&mut self) -> Result<Expr> {
        let (span, name) = (self.span(), self.identifier()?);
        let form = match self.eat("::") {
            true => Form::InPackage { package: name, name: self.identifier()? },
            false => Form::Name(name),
        };
        Ok(Expr::new(span, form))
    }

    fn primary(&mut self) -> Result<Expr> {
        let (span, kind) = (self.span(), self.peek().kind);
        let form = match kind {
            Kind::Identifier => return self.name(),
            Kind::Decimal | Kind::Based => self.number(span).unwrap_or_else(Form::Mismatch),
            Kind::Fill => number::fill(&self.next().text),
            Kind::String => Form::String(self.next().text),
            Kind::Real => Form::Mismatch(self.next().span.unlisted("a real number")),
            Kind::System => {
                let name = self.next().text;
                let arguments = if self.at("(") { self.arguments()? } else { Vec::new() };
                Form::System(name, arguments.into_iter().filter_map(|argument| argument.value).collect())
            }
            Kind::Keyword if self.at_any(&["signed", "unsigned"]) => {
                let name = format!("${}", self.next().text);
                self.expect("'")?;
                Form::System(name.into(), vec![self.parenthesized(Self::expression)?])
            }
            Kind::Keyword if self.at_type_keyword() => Form::Type(self.data_type()?),
            _ if self.at("(") => return self.parenthesized(Self::expression),
            _ if self.eat("{") => self.braces(span)?,
            _ if self.eat("'{") => self.pattern()?,
            _ => return Err(self.unexpected()),
        };
        Ok(Expr::new(span, form))
    }

    fn number(&mut self, span: Span) -> Result<Form> {
        let first = self.next();
        match (first.kind, self.peek().kind) {
            (Kind::Based, _) => number::based(span, None, &first.text),
            (_, Kind::Based) => number::based(span, Some(&first.text), &self.next().text),
            _ => number::decimal(span, &first.text),
        }
    }

    /// After `{`.
    fn braces(&mut self, span: Span) -> Result<Form> {
        let form = if self.eat("<<") {
            let size = (!self.at("{")).then(|| self.expression()).transpose()?;
            Form::Reversal { size, operand: self.nested(Self::primary)? }
        } else {
            let mut parts = self.list(Self::expression)?;
            match parts.pop_if(|_| self.at("{")) {
                Some(count) if parts.is_empty() => Form::Replication(count, self.nested(Self::primary)?),
                Some(_) => return Err(span.unlisted("this replication")),
                None => Form::Concatenation(parts),
            }
        };
        self.expect("}")?;
        Ok(form)
    }

    /// After `'{`.
    fn pattern(&mut self) -> Result<Form> {
        let mut elements = self.list(Self::pattern_element)?;
        let is_repeated = elements.len() == 1 && self.eat("{");
        let form = match elements.pop_if(|_| is_repeated) {
            Some((_, count)) => {
                let repeated = self.list(Self::expression)?;
                self.expect("}")?;
                Form::RepeatedPattern(count, repeated)
            }
            None => Form::Pattern(elements),
        };
        self.expect("}")?;
        Ok(form)
    }

    fn pattern_element(&mut self) -> Result<(Key, Expr)> {
        if self.eat("default") {
            self.expect(":")?;
            return Ok((Key::Default, self.expression()?));
        }
        let first = self.expression()?;
        Ok(if self.eat(":") { (Key::Given(first), self.expression()?) } else { (Key::Position, first) })
    }
}
