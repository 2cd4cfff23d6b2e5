//! The words, numbers, strings and signs of a file.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::recurse;
use cgra_tv_ir::text::Text;

const MAX_NESTING: usize = 1000;

pub struct Parser<'a> {
    pub text: &'a Text,
    /// Begins with a token, or is empty.
    rest: &'a str,
    /// Whether a line ended between the last token and the next.
    pub is_on_new_line: bool,
    pub nesting: usize,
    /// A literal such as `255_u8`. Halide began to print these after it had changed the form of its loops.
    pub suffixed_literal: Option<&'a str>,
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphabetic() || "_$".contains(letter) || letter == ':')
}

fn first_token(text: &str) -> &str {
    let length = match text.chars().next() {
        None => 0,
        Some('"') => {
            let mut is_escaped = false;
            let is_end = |letter| !std::mem::replace(&mut is_escaped, letter == '\\') && letter == '"';
            text[1..].find(is_end).map_or(1, |end| end + 2)
        }
        Some(first) if is_word(text) || first.is_ascii_digit() => {
            text.find(|letter: char| !letter.is_alphanumeric() && !"_$.:".contains(letter)).unwrap_or(text.len())
        }
        _ if ["==", "!=", "<=", ">=", "&&", "||"].iter().any(|pair| text.starts_with(pair)) => 2,
        Some(first) => first.len_utf8(),
    };
    &text[..length]
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Text) -> Self {
        let mut parser = Self { text, rest: text.contents(), is_on_new_line: true, nesting: 0, suffixed_literal: None };
        parser.skip(0);
        parser
    }

    fn skip(&mut self, length: usize) {
        let after = &self.rest[length..];
        self.rest = after.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest[self.line().len()..].trim_start();
        }
        self.is_on_new_line = after[..after.len() - self.rest.len()].contains('\n');
    }

    /// From the next token on.
    pub fn line(&self) -> &'a str {
        &self.rest[..self.rest.find('\n').unwrap_or(self.rest.len())]
    }

    pub fn skip_line(&mut self) {
        self.skip(self.line().len());
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Empty at the end of the file.
    pub fn peek(&self) -> &'a str {
        first_token(self.rest)
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.skip(token.len());
        token
    }

    /// The text up to `end`, which is passed.
    pub fn take_until(&mut self, end: char) -> Result<&'a str> {
        let length = self.rest.find(end).ok_or_else(|| self.expected(&format!("a closing {end}")))?;
        let taken = &self.rest[..length];
        self.skip(length + 1);
        Ok(taken)
    }

    pub fn accept(&mut self, token: &str) -> bool {
        (self.peek() == token).then(|| self.take()).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        if is_word(self.peek()) { Ok(self.take()) } else { Err(self.expected("a name")) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            "" => "the end of the file".into(),
            token => format!("`{}`", token.chars().take(40).collect::<String>().escape_debug()),
        };
        Error::bad_input(&self.text.place_of(self.rest), format!("expected {what}, found {found}"))
    }

    /// Items between commas, up to `end`.
    pub fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn deepen(&mut self) -> Result<()> {
        self.nesting += 1;
        match self.nesting {
            ..=MAX_NESTING => Ok(()),
            _ => Err(Error::bad_input(&self.text.place_of(self.rest), format!("nested more than {MAX_NESTING} deep"))),
        }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.nesting;
        self.deepen()?;
        let parsed = recurse(|| parse(self));
        self.nesting = outer;
        parsed
    }
}
