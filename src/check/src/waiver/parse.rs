//! Reads a formula from one line of a file.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::formula::{COMPARISON, FUNCTIONS, Formula, KEYWORDS, OPERATORS, Operator, TIGHTEST};

/// It also bounds how deep a formula nests.
const MAX_OPERANDS: usize = 500;
/// The names of what a caller chooses about a memref, apart from its contents.
const LAYOUT_NAMES: [&str; 3] = ["dim", "stride", "offset"];
const OTHER_SPELLINGS: [(Operator, &str); 3] = [(Operator::And, "and"), (Operator::Or, "or"), (Operator::Equal, "=")];

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_%@$.'".contains(letter)
}

/// Whether a name reads back without backticks.
pub fn is_bare(name: &str) -> bool {
    let text = Text::new("", name.into());
    let mut parser = Parser::new(&text, text.contents());
    !name.starts_with(['`', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9'])
        && !KEYWORDS.contains(&name)
        && parser.name().is_ok_and(|read| read == name)
}

pub struct Parser<'a> {
    text: &'a Text,
    pub rest: &'a str,
    operands: usize,
}

impl<'a> Parser<'a> {
    /// `line` is a slice of the text.
    pub fn new(text: &'a Text, line: &'a str) -> Self {
        Self { text, rest: line.trim_start(), operands: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with('#')
    }

    fn error<T>(&self, message: impl std::fmt::Display) -> Result<T> {
        Err(Error::bad_input(&self.text.place_of(self.rest), message))
    }

    fn skip(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn sees(&self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .is_some_and(|rest| !(token.starts_with(is_in_name) && rest.starts_with(is_in_name)))
    }

    pub fn takes(&mut self, token: &str) -> bool {
        self.sees(token).then(|| self.skip(token.len())).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.takes(token) { Ok(()) } else { self.error(format!("expected {token}")) }
    }

    fn word(&mut self) -> &'a str {
        self.skip(self.rest.find(|letter| !is_in_name(letter)).unwrap_or(self.rest.len()))
    }

    /// The rest of the line.
    pub fn formula(&mut self) -> Result<Formula> {
        let formula = self.binding(0)?;
        if self.is_at_end() { Ok(formula) } else { self.error("expected an operator, or the end of the line") }
    }

    fn operator(&self) -> Option<(Operator, &'static str)> {
        let spellings = OPERATORS.iter().map(|&(operator, spelling, _)| (operator, spelling)).chain(OTHER_SPELLINGS);
        spellings.filter(|(_, spelling)| self.sees(spelling)).max_by_key(|(_, spelling)| spelling.len())
    }

    fn binding(&mut self, least: u8) -> Result<Formula> {
        let (mut left, mut has_compared) = (cgra_tv_ir::term::recurse(|| self.operand())?, false);
        while let Some((operator, spelling)) = self.operator().filter(|(operator, _)| operator.binding() >= least) {
            if std::mem::replace(&mut has_compared, operator.binding() == COMPARISON) && has_compared {
                return self.error("comparisons do not chain; join them with &&");
            }
            self.skip(spelling.len());
            left = operator.of(left, self.binding(operator.binding() + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Formula> {
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return self.error(format!("a formula has at most {MAX_OPERANDS} operands"));
        } else if self.takes("(") {
            let inner = self.binding(0)?;
            return self.expect(")").map(|()| inner);
        } else if let Some(binding) =
            self.takes("!").then_some(TIGHTEST).or_else(|| self.takes("not").then_some(COMPARISON))
        {
            return Ok(Formula::Not(self.binding(binding)?.into()));
        } else if let Some(holds) = [false, true].into_iter().find(|holds| self.takes(&holds.to_string())) {
            return Ok(Formula::Truth(holds));
        } else if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return self.number().map(Formula::Number);
        }
        let (start, name) = (self.rest, self.name()?);
        if !self.takes("(") {
            return Ok(Formula::Name(name));
        } else if LAYOUT_NAMES.contains(&&*name) {
            return self.layout(&name).map(Formula::Name);
        }
        let Some(&(function, _, count)) = FUNCTIONS.iter().find(|(_, spelling, _)| *spelling == name) else {
            self.rest = start;
            return self.error(format!(
                "there is no function {name}, only {}",
                FUNCTIONS.iter().map(|own| own.1).format(", ")
            ));
        };
        let argument = |position: usize| {
            let argument = self.binding(0)?;
            self.expect(if position + 1 == count { ")" } else { "," }).map(|()| argument)
        };
        Ok(Formula::Call(function, (0..count).map(argument).try_collect()?))
    }

    /// The rest of a name such as `dim(a, 0)`, after its bracket.
    fn layout(&mut self, kind: &str) -> Result<String> {
        let memref = self.name()?;
        let axis = if self.takes(",") { format!(", {}", self.number()?) } else { String::new() };
        let memref = memref.strip_prefix('%').unwrap_or(&memref);
        self.expect(")").map(|()| format!("{kind}({memref}{axis})"))
    }

    fn number(&mut self) -> Result<Int> {
        let (start, sign) = (self.rest, if self.takes("-") { -1 } else { 1 });
        let digits = self.word().replace('_', "").to_lowercase();
        let prefixed =
            [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
        let (digits, radix) = prefixed.unwrap_or((&digits, 10));
        u64::from_str_radix(digits, radix).map(|value| sign * Int::from(value)).or_else(|_| {
            self.rest = start;
            self.error("expected an integer of at most 64 bits; a float is given by its bits")
        })
    }

    /// With its subscripts, spelt one way.
    pub fn name(&mut self) -> Result<String> {
        if self.rest.starts_with('`') {
            return self.quoted();
        }
        let mut name = self.word().to_string();
        if name.is_empty() {
            return self.error("expected a name or a number");
        }
        while self.takes("[") {
            let mut subscripts = vec![self.number()?];
            while self.takes(",") {
                subscripts.push(self.number()?);
            }
            self.expect("]")?;
            name += &format!("{subscripts:?}");
        }
        Ok(name)
    }

    fn quoted(&mut self) -> Result<String> {
        let (mut name, mut letters) = (String::new(), self.rest.char_indices().skip(1));
        while let Some((at, letter)) = letters.next() {
            match letter {
                '`' => {
                    self.skip(at + 1);
                    return Ok(name);
                }
                '\\' => name.extend(letters.next().map(|(_, escaped)| match escaped {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                })),
                _ => name.push(letter),
            }
        }
        self.error("this backtick is never closed")
    }
}
