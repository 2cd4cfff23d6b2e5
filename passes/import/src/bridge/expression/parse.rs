//! An expression's text as a tree. An error is a message.

use cgra_tv_ir::term::Bits;

use super::Tree;
use crate::verilog::MAX_WIDTH;

/// It also bounds how deep an expression nests.
const MAX_TOKENS: usize = 2000;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>>", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

type Parsed<T = Tree> = Result<T, String>;

struct Parser<'a> {
    rest: &'a str,
    tokens: usize,
}

pub fn tree(text: &str) -> Parsed {
    let mut parser = Parser { rest: text.trim_start(), tokens: 0 };
    let tree = parser.choice()?;
    if parser.rest.is_empty() { Ok(tree) } else { parser.expected("an operator") }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$".contains(letter)
}

fn length_of(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|letter| !belongs(letter)).unwrap_or(text.len())
}

impl<'a> Parser<'a> {
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(match self.rest {
            "" => format!("{what} is expected at the end"),
            rest => format!("{what} is expected at `{rest}`"),
        })
    }

    fn skip(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.tokens) = (rest.trim_start(), self.tokens + 1);
        taken
    }

    fn takes(&mut self, token: &str) -> bool {
        self.rest.starts_with(token).then(|| self.skip(token.len())).is_some()
    }

    fn require(&mut self, token: &str) -> Parsed<()> {
        if self.takes(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn choice(&mut self) -> Parsed {
        let condition = self.binary(0)?;
        if !self.takes("?") {
            return Ok(condition);
        }
        let then = self.choice()?;
        self.require(":")?;
        Ok(Tree::Choice(Box::new([condition, then, self.choice()?])))
    }

    fn binary(&mut self, loosest: usize) -> Parsed {
        let mut left = self.unary()?;
        loop {
            let all = LEVELS.iter().enumerate().flat_map(|(level, all)| all.iter().map(move |&token| (level, token)));
            let longest = all.filter(|(_, token)| self.rest.starts_with(token)).max_by_key(|(_, token)| token.len());
            let Some((level, token)) = longest.filter(|&(level, _)| level >= loosest) else { return Ok(left) };
            self.skip(token.len());
            left = Tree::Binary(token, Box::new([left, self.binary(level + 1)?]));
        }
    }

    fn unary(&mut self) -> Parsed {
        if let Some(token) = ["!", "~", "-"].into_iter().find(|token| self.takes(token)) {
            return Ok(Tree::Unary(token, self.within_limit().and_then(|()| self.unary())?.into()));
        }
        let mut tree = self.atom()?;
        loop {
            if self.takes("@") {
                tree = Tree::At(Box::new([tree, self.atom()?]));
            } else if self.takes("[") {
                let first = self.choice()?;
                tree = match self.takes(":") {
                    true => Tree::Slice(Box::new([tree, first, self.choice()?])),
                    false => Tree::Index(Box::new([tree, first])),
                };
                self.require("]")?;
            } else {
                return Ok(tree);
            }
        }
    }

    fn within_limit(&self) -> Parsed<()> {
        if self.tokens > MAX_TOKENS { Err(format!("the limit is {MAX_TOKENS} tokens")) } else { Ok(()) }
    }

    fn atom(&mut self) -> Parsed {
        self.within_limit()?;
        if self.takes("(") {
            let inner = self.choice()?;
            self.require(")").map(|()| inner)
        } else if self.takes("{") {
            let first = self.choice()?;
            if !self.rest.starts_with('{') {
                return self.list(first, "}").map(Tree::Join);
            }
            let repeated = self.atom()?;
            self.require("}").map(|()| Tree::Repeat(Box::new([first, repeated])))
        } else if self.rest.starts_with(|letter: char| letter.is_ascii_digit()) {
            let word = self.skip(length_of(self.rest, |letter| is_in_word(letter) || letter == '\''));
            number(&word.replace('_', "")).ok_or_else(|| format!("{word} is no number, or does not fit its width"))
        } else if self.rest.starts_with(is_in_word) {
            let name = self.name().to_string();
            if !self.takes("(") {
                return Ok(Tree::Name(name));
            }
            let first = self.choice()?;
            Ok(Tree::Call(name, self.list(first, ")")?))
        } else {
            self.expected("a value")
        }
    }

    fn list(&mut self, first: Tree, end: &str) -> Parsed<Vec<Tree>> {
        let mut all = vec![first];
        while self.takes(",") {
            all.push(self.choice()?);
        }
        self.require(end).map(|()| all)
    }

    /// Such as `package::NAME` or `lanes[3].sum`.
    fn name(&mut self) -> &'a str {
        let mut rest = self.rest;
        loop {
            rest = &rest[length_of(rest, is_in_word)..];
            let after_index = rest
                .strip_prefix('[')
                .and_then(|digits| digits[length_of(digits, |letter| letter.is_ascii_digit())..].strip_prefix("]."));
            let next = after_index.or(rest.strip_prefix('.')).or(rest.strip_prefix("::"));
            match next.filter(|next| next.starts_with(is_in_word)) {
                Some(next) => rest = next,
                None => return self.skip(self.rest.len() - rest.len()),
            }
        }
    }
}

fn number(word: &str) -> Option<Tree> {
    let radix = |letter: &str| [("b", 2), ("o", 8), ("d", 10), ("h", 16)].into_iter().find(|own| own.0 == letter);
    if let Some((width, rest)) = word.split_once('\'') {
        let (letter, digits) = rest.split_at_checked(1)?;
        let width = width.parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width))?;
        return Bits::parse(width, digits, radix(&letter.to_lowercase())?.1).map(Tree::Sized);
    }
    let prefixed =
        [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((word.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((word, 10));
    i128::from_str_radix(digits, radix).ok().map(Tree::Number)
}
