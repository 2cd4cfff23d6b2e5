//! A recursive-descent parser for the synthesizable subset of Verilog and SystemVerilog.
//!
//! It is the closed world: text that it cannot parse is a diagnostic. That text spoils only the module, package or
//! subroutine that holds it, and so does not count unless the design uses that.

mod declaration;
mod expression;
mod item;
mod number;
mod statement;
pub mod tree;

use itertools::Itertools;

use crate::verilog::mismatch::diagnostic::{Diagnostic, MAX_DEPTH, Name, Result, Span, too_deep};
use crate::verilog::mismatch::lex::{Kind, Token};
use tree::{Expr, Unit};

/// The attributes by which Yosys's front end changes a value. To a simulator, no attribute has a meaning.
const YOSYS_ATTRIBUTES: &str = "allconst allseq anyconst anyseq defaultvalue force_downto force_upto gclk nolatches \
    nomem2reg nomeminit nosync nowrshmsk via_celltype wand wor";

struct Parser<'a> {
    tokens: &'a [Token],
    end: Token,
    position: usize,
    depth: usize,
    /// What was found in the item or statement that is being parsed, and becomes part of it.
    notes: Vec<Diagnostic>,
    /// In `module automatic` and `package automatic`.
    is_automatic: bool,
}

pub fn unit(tokens: &[Token]) -> Result<Unit> {
    Parser::new(tokens).unit()
}

pub fn expression(tokens: &[Token]) -> Result<Expr> {
    let mut parser = Parser::new(tokens);
    let expression = parser.expression()?;
    if parser.peek().kind == Kind::End { Ok(expression) } else { Err(parser.unexpected()) }
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        let span = tokens.last().map(|token| token.span).unwrap_or_default();
        let end = Token { kind: Kind::End, text: "".into(), span, starts_line: true, follows_space: true };
        Self { tokens, end, position: 0, depth: 0, notes: Vec::new(), is_automatic: false }
    }

    fn ahead(&self, distance: usize) -> &Token {
        self.tokens.get(self.position + distance).unwrap_or(&self.end)
    }

    fn peek(&self) -> &Token {
        self.ahead(0)
    }

    fn span(&self) -> Span {
        self.peek().span
    }

    fn next(&mut self) -> Token {
        let token = self.peek().clone();
        self.position += 1;
        token
    }

    fn at(&self, text: &str) -> bool {
        self.peek().is(text)
    }

    fn at_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.at(text))
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.at(text);
        self.position += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Diagnostic {
        match self.peek() {
            Token { kind: Kind::End, span, .. } => span.unlisted("text that ends here"),
            Token { text, span, .. } => span.unlisted(format_args!("`{text}` in this place")),
        }
    }

    fn identifier(&mut self) -> Result<Name> {
        if self.peek().kind == Kind::Identifier { Ok(self.next().text) } else { Err(self.unexpected()) }
    }

    /// `: name`, after `begin` or `end`.
    fn label(&mut self) -> Result<Option<Name>> {
        self.eat(":").then(|| self.identifier()).transpose()
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.descend().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(too_deep(self.span())) } else { Ok(()) }
    }

    /// One or more, with commas between.
    fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(",") {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let result = inside(self)?;
        self.expect(")")?;
        Ok(result)
    }

    /// The tokens up to and with the first `last`.
    fn skip_past(&mut self, last: &str) -> Result<&'a [Token]> {
        let rest = self.tokens.get(self.position..).unwrap_or_default();
        let length = rest.iter().position(|token| token.is(last)).ok_or_else(|| self.unexpected())? + 1;
        self.position += length;
        Ok(&rest[..length])
    }

    /// The tokens from an opening parenthesis to its partner.
    fn skip_parentheses(&mut self) -> Result<&'a [Token]> {
        let (start, mut depth) = (self.position, 1);
        self.expect("(")?;
        while depth > 0 {
            if self.peek().kind == Kind::End {
                return Err(self.unexpected());
            }
            depth += i32::from(self.at("(")) - i32::from(self.at(")"));
            self.position += 1;
        }
        Ok(&self.tokens[start..self.position])
    }

    /// What `parse` gives, up to the keyword `end`. If it fails, the parser still goes on after that keyword.
    fn recovering<T>(&mut self, end: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        let (start, notes) = (self.position, std::mem::take(&mut self.notes));
        let result = parse(self);
        let first_note = std::mem::replace(&mut self.notes, notes).into_iter().next();
        if result.is_err() {
            self.position = start;
            self.skip_past(end)?;
        }
        self.label()?;
        Ok(first_note.map_or(result, Err))
    }

    fn attributes(&mut self) -> Result<()> {
        while self.at("(") && self.ahead(1).is("*") && !self.ahead(2).is(")") {
            for (before, name) in self.skip_parentheses()?.iter().tuple_windows() {
                if (before.is("*") || before.is(",")) && YOSYS_ATTRIBUTES.split_whitespace().any(|it| name.is(it)) {
                    let cause = format!("Yosys obeys the attribute {}, and a simulator does not", name.text);
                    self.notes.push(name.span.diagnostic(cause));
                }
            }
        }
        Ok(())
    }

    fn delay(&mut self) -> Result<()> {
        let span = self.span();
        if self.eat("#") {
            self.notes.push(span.diagnostic("a simulator waits for this delay, and Yosys ignores it"));
            if self.at("(") {
                self.skip_parentheses()?;
            } else if self.next().kind == Kind::Decimal && self.peek().kind == Kind::Based {
                self.next();
            }
        }
        Ok(())
    }

    fn strength(&mut self) -> Result<()> {
        let word = self.ahead(1).text.strip_suffix(['0', '1']).unwrap_or_default();
        if self.at("(") && ["supply", "strong", "pull", "weak", "highz"].contains(&word) {
            self.notes.push(self.span().unlisted("a drive strength"));
            self.skip_parentheses()?;
        }
        Ok(())
    }
}
