//! The grammar of expressions.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;

use super::tokens::{Parser, is_word};
use super::{Expression, Form, Type};

/// From the loosest.
const OPERATORS: [&[&str]; 9] =
    [&["||"], &["&&"], &["|"], &["^"], &["&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

/// Whether `text`, which follows an opening bracket, is a type and its closing bracket.
fn begins_with_type(text: &str) -> bool {
    let length = text.find(|letter: char| !letter.is_alphanumeric() && !"_:* ".contains(letter));
    let (name, rest) = text.split_at(length.unwrap_or(0));
    let is_float =
        name.trim_start_matches('b').strip_prefix("float").is_some_and(|size| size.starts_with(['1', '3', '6']));
    rest.starts_with(')')
        && (Type::named(name).is_some() || is_float || name.ends_with('*') || name.ends_with("task_t"))
}

impl<'a> Parser<'a> {
    pub fn expression(&mut self) -> Result<Expression<'a>> {
        self.operation(0)
    }

    /// Of an allocation, where `*` parts one axis from the next.
    pub fn extent(&mut self) -> Result<Expression<'a>> {
        self.operation(OPERATORS.len())
    }

    fn operation(&mut self, loosest: usize) -> Result<Expression<'a>> {
        self.nested(|parser| {
            let mut left = parser.operand()?;
            while let Some(level) = OPERATORS.iter().position(|level| level.contains(&parser.peek()))
                && level >= loosest
            {
                parser.deepen()?;
                let (token, right) = (parser.take(), parser.operation(level + 1)?);
                left = Expression { token, stated_type: None, form: Form::Call, operands: vec![left, right] };
            }
            Ok(left)
        })
    }

    pub fn integer(&mut self) -> Result<Int> {
        self.literal().map(|(number, _)| number)
    }

    /// An integer, and its suffix if it has one.
    fn literal(&mut self) -> Result<(Int, Option<&'a str>)> {
        let sign = if self.accept("-") { -1 } else { 1 };
        let (digits, suffix) = self.peek().split_at(self.peek().find('_').unwrap_or(self.peek().len()));
        let magnitude = digits.parse::<u64>().ok().filter(|_| suffix.is_empty() || Type::of_literal(suffix).is_some());
        let magnitude = magnitude.ok_or_else(|| self.expected("an integer of at most 64 bits"))?;
        let (token, suffix) = (self.take(), Some(suffix).filter(|suffix| !suffix.is_empty()));
        self.suffixed_literal = self.suffixed_literal.or(suffix.map(|_| token));
        Ok((sign * Int::from(magnitude), suffix))
    }

    fn operand(&mut self) -> Result<Expression<'a>> {
        let (token, mut stated_type) = (self.peek(), None);
        let unsigned = self.rest().strip_prefix('-').unwrap_or(self.rest());
        let (form, operands) = match token {
            "(" => return self.nested(Self::bracketed),
            "!" | "~" => {
                self.take();
                (Form::Call, vec![self.nested(Self::operand)?])
            }
            "let" => return self.binding(),
            "true" | "false" if !self.rest()[token.len()..].starts_with(['[', '(']) => {
                stated_type = Some(self.take());
                (Form::Integer((token == "true").into()), Vec::new())
            }
            // A hint that the load should bypass the cache.
            "streaming" if self.is_streaming() => {
                self.take();
                return self.nested(Self::operand);
            }
            _ if unsigned.trim_start_matches(|digit: char| digit.is_ascii_digit()).starts_with('.') => {
                let form = Form::Float { is_negative: self.accept("-") };
                return Ok(Expression { token: self.take(), stated_type, form, operands: Vec::new() });
            }
            _ if unsigned.starts_with(|digit: char| digit.is_ascii_digit()) => {
                let number;
                (number, stated_type) = self.literal()?;
                (Form::Integer(number), Vec::new())
            }
            _ if token.len() > 1 && token.starts_with('"') => {
                self.take();
                (Form::String, Vec::new())
            }
            _ if is_word(token) => {
                self.take();
                if token == "reinterpret" && self.accept("<") {
                    stated_type = Some(self.take_until('>')?);
                }
                self.after_name()?
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expression { token, stated_type, form, operands })
    }

    /// Whether the next word, `streaming`, comes before a load or a store, and so is no name.
    fn is_streaming(&self) -> bool {
        let after = self.line().strip_prefix("streaming ").unwrap_or_default();
        after.starts_with('(') || is_word(after) && !after.starts_with("in ") && !after.starts_with("if ")
    }

    fn bracketed(&mut self) -> Result<Expression<'a>> {
        self.expect("(")?;
        if begins_with_type(self.rest()) {
            let stated_type = Some(self.take_until(')')?);
            return Ok(Expression { stated_type, ..self.operand()? });
        }
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    fn binding(&mut self) -> Result<Expression<'a>> {
        self.expect("let")?;
        let token = self.word()?;
        self.expect("=")?;
        let value = self.expression()?;
        self.expect("in")?;
        Ok(Expression { token, stated_type: None, form: Form::Let, operands: vec![value, self.expression()?] })
    }

    /// A bracket on the next line begins a statement.
    fn after_name(&mut self) -> Result<(Form, Vec<Expression<'a>>)> {
        if !self.is_on_new_line && self.accept("(") {
            return Ok((Form::Call, self.list(")", Self::expression)?));
        } else if !self.accept("[") {
            return Ok((Form::Variable, Vec::new()));
        }
        let mut operands = vec![self.expression()?];
        if self.accept("aligned") {
            self.take_until(')')?;
        }
        self.expect("]")?;
        if !self.is_on_new_line && self.accept("if") {
            operands.push(self.nested(Self::operand)?);
        }
        Ok((Form::Load, operands))
    }
}
