//! S-expressions in the syntax of SMT-LIB, for Isla's traces, solvers' answers and rewrite rules.

use crate::term::Bits;

/// Whoever walks a tree may recurse this deep.
const MAX_DEPTH: usize = 500;

/// An atom or a list.
#[derive(Debug)]
pub struct Sexp<'a> {
    /// The atom with its quotes, or the parenthesis that opens the list. It is a slice of the text, and so has a place.
    pub token: &'a str,
    pub items: Vec<Sexp<'a>>,
}

#[derive(Debug)]
pub struct SyntaxError<'a> {
    /// A slice of the text that begins at the mistake.
    pub at: &'a str,
    pub message: String,
}

/// A bit vector that is spelt `#b0101`, `#x5` or `(_ bv5 4)`.
pub struct Literal<'a> {
    pub width: usize,
    digits: &'a str,
    radix: u32,
}

impl Literal<'_> {
    /// `None` if the digits are no number, or one that does not fit `width` bits.
    pub fn value(&self, width: u32) -> Option<Bits> {
        Bits::parse(width, self.digits, self.radix)
    }
}

impl<'a> Sexp<'a> {
    /// All the expressions in `text`. A comment runs from `;` to the end of its line.
    pub fn parse(text: &'a str) -> Result<Vec<Self>, SyntaxError<'a>> {
        let (mut rest, mut items) = (text.trim_start(), Vec::new());
        // Each list that is open, with the items that came before it.
        let mut open: Vec<(&str, Vec<Self>)> = Vec::new();
        while let Some(first) = rest.chars().next() {
            let error = |message: &str| SyntaxError { at: rest, message: message.into() };
            let length = match first {
                '(' | ')' => 1,
                ';' => rest.find('\n').unwrap_or(rest.len()),
                '"' | '|' => rest[1..].find(first).ok_or_else(|| error("this quote is not closed"))? + 2,
                _ => rest.find(|letter: char| letter.is_whitespace() || "();".contains(letter)).unwrap_or(rest.len()),
            };
            let token = &rest[..length];
            match first {
                ';' => {}
                '(' if open.len() == MAX_DEPTH => {
                    return Err(error(&format!("the limit is {MAX_DEPTH} levels of nesting")));
                }
                '(' => open.push((token, std::mem::take(&mut items))),
                ')' => {
                    let (token, outer) = open.pop().ok_or_else(|| error("nothing is open here"))?;
                    let inner = std::mem::replace(&mut items, outer);
                    items.push(Self { token, items: inner });
                }
                _ => items.push(Self { token, items: Vec::new() }),
            }
            rest = rest[length..].trim_start();
        }
        open.pop().map_or(Ok(items), |(at, _)| Err(SyntaxError { at, message: "this list is not closed".into() }))
    }

    /// The first token of a list, and the rest of it.
    pub fn split(&self) -> (&'a str, &[Self]) {
        self.items.split_first().map_or(("", &[]), |(head, rest)| (head.token, rest))
    }

    pub fn literal(&self) -> Option<Literal<'a>> {
        let (width, digits, radix) = match (self.split(), self.token.split_at_checked(2)) {
            (("_", [number, width]), _) => (width.token.parse().ok()?, number.token.strip_prefix("bv")?, 10),
            (_, Some(("#b", digits))) => (digits.len(), digits, 2),
            (_, Some(("#x", digits))) => (4 * digits.len(), digits, 16),
            _ => return None,
        };
        Some(Literal { width, digits, radix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hide_parentheses() {
        let all = Sexp::parse("(a |b ) c| \"(\" ; )\n (d)) e").unwrap();
        let (head, rest) = all[0].split();
        assert_eq!([head, rest[0].token, rest[1].token, rest[2].split().0], ["a", "|b ) c|", "\"(\"", "d"]);
        assert_eq!((rest.len(), all[1].token), (3, "e"));
    }

    #[test]
    fn literals_have_their_widths() {
        let read = |sexp: &Sexp| sexp.literal().map(|literal| (literal.width, literal.value(8).unwrap().low_u64()));
        let found: Vec<_> = Sexp::parse("#b101 #x05 (_ bv5 7) 5").unwrap().iter().map(read).collect();
        assert_eq!(found, [Some((3, 5)), Some((8, 5)), Some((7, 5)), None]);
    }

    #[test]
    fn a_mistake_has_its_place() {
        let deep = "(".repeat(MAX_DEPTH + 1);
        for (text, offset) in [("a)", 1), ("(a (b) (c", 7), ("a |b", 2), (&deep, MAX_DEPTH)] {
            assert_eq!(Sexp::parse(text).unwrap_err().at.as_ptr(), text[offset..].as_ptr(), "{text}");
        }
    }
}
