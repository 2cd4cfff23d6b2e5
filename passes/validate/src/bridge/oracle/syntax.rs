//! The S-expressions of a trace, and the terms that they stand for.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Bits, Op, Term, Terms};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::bridge::words::MAX_WIDTH;

const MAX_DEPTH: usize = 500;
/// A member of an enumeration is its position.
const ENUMERATION_BITS: u32 = 8;

pub struct Node<'a> {
    /// A word, or the parenthesis that opens a list.
    pub token: &'a str,
    pub items: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    /// The first token of a list, and the rest of it.
    pub fn split(&self) -> (&'a str, &[Self]) {
        self.items.split_first().map_or(("", &[]), |(head, rest)| (head.token, rest))
    }

    pub fn error(&self, text: &Text, problem: impl std::fmt::Display) -> Error {
        Error::bad_input(&text.place_of(self.token), problem)
    }

    /// A record of one field stands for that field.
    pub fn field(&self) -> &Self {
        match self.split() {
            ("_", [kind, field]) if kind.token == "struct" && field.items.len() == 2 => &field.items[1],
            _ => self,
        }
    }
}

pub fn parse(text: &Text) -> Result<Vec<Node<'_>>> {
    let (mut rest, mut open, mut items) = (text.contents().trim_start(), Vec::new(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let place = || text.place_of(rest);
        let length = match first {
            '(' | ')' => 1,
            ';' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '|' => {
                rest[1..].find(first).ok_or_else(|| Error::bad_input(&place(), "this quote is not closed"))? + 2
            }
            _ => rest.find(|letter: char| letter.is_whitespace() || "();".contains(letter)).unwrap_or(rest.len()),
        };
        let token = &rest[..length];
        match first {
            ';' => {}
            '(' if open.len() == MAX_DEPTH => {
                return Err(Error::bad_input(&place(), format!("the limit is {MAX_DEPTH} levels of nesting")));
            }
            '(' => open.push((token, std::mem::take(&mut items))),
            ')' => {
                let (token, outer) = open.pop().ok_or_else(|| Error::bad_input(&place(), "nothing is open here"))?;
                let items_inside = std::mem::replace(&mut items, outer);
                items.push(Node { token, items: items_inside });
            }
            _ => items.push(Node { token, items: Vec::new() }),
        }
        rest = rest[length..].trim_start();
    }
    open.pop().map_or(Ok(items), |(token, _)| Err(Error::bad_input(&text.place_of(token), "this list is not closed")))
}

/// The variables of one path.
pub struct Variables<'a> {
    pub t: &'a Terms,
    pub text: &'a Text,
    pub known: FxHashMap<&'a str, Term>,
}

impl Variables<'_> {
    fn count(&self, node: &Node, least: u32) -> Result<u32> {
        let count = node.token.parse().ok().filter(|count| (least..=MAX_WIDTH).contains(count));
        count.ok_or_else(|| node.error(self.text, format!("a number from {least} to {MAX_WIDTH} is expected")))
    }

    pub fn width_of(&self, sort: &Node) -> Result<u32> {
        match sort.split() {
            ("_", [kind, width]) if kind.token == "BitVec" => self.count(width, 1),
            _ if sort.token == "Bool" => Ok(1),
            _ if sort.token.starts_with("Enum") => Ok(ENUMERATION_BITS),
            _ => Err(sort.error(self.text, "a sort is expected")),
        }
    }

    pub fn term(&self, node: &Node) -> Result<Term> {
        let (t, node) = (self.t, node.field());
        let term = match &node.items[..] {
            [] => self.known.get(node.token).copied().or_else(|| literal(node.token).map(|bits| t.constant(&bits))),
            [mark, number, width] if mark.token == "_" => {
                let width = self.count(width, 1)?;
                number
                    .token
                    .strip_prefix("bv")
                    .and_then(|digits| Bits::parse(width, digits, 10))
                    .map(|bits| t.constant(&bits))
            }
            [head, operands @ ..] => {
                let operands: Vec<Term> = operands.iter().map(|operand| self.term(operand)).try_collect()?;
                match head.split() {
                    ("_", [name, indices @ ..]) => {
                        let indices: Vec<u32> = indices.iter().map(|index| self.count(index, 0)).try_collect()?;
                        indexed(t, name.token, &indices, &operands)
                    }
                    _ => applied(t, head.token, &operands),
                }
            }
        };
        let problem =
            if node.items.is_empty() { "no variable or literal" } else { "no operator for operands of these widths" };
        term.filter(|&term| t.width(term) <= MAX_WIDTH)
            .ok_or_else(|| node.error(self.text, format!("this is {problem}")))
    }
}

fn literal(word: &str) -> Option<Bits> {
    let (width, digits, radix) = match word.split_at_checked(2)? {
        _ if word == "true" || word == "false" => return Some(Bits::new(1, (word == "true").into())),
        ("#x", digits) => (4 * digits.len(), digits, 16),
        ("#b", digits) => (digits.len(), digits, 2),
        _ => (ENUMERATION_BITS as usize, word.strip_prefix('e')?.split_once('_')?.1, 10),
    };
    Bits::parse(u32::try_from(width).ok().filter(|width| (1..=MAX_WIDTH).contains(width))?, digits, radix)
}

fn indexed(t: &Terms, name: &str, indices: &[u32], operands: &[Term]) -> Option<Term> {
    match (name, indices, operands) {
        ("extract", &[high, low], &[word]) if low <= high && high < t.width(word) => {
            Some(t.slice(word, low, high - low + 1))
        }
        ("zero_extend" | "sign_extend", &[more], &[word]) => {
            Some(t.extend(name == "sign_extend", word, t.width(word) + more))
        }
        _ => None,
    }
}

fn applied(t: &Terms, name: &str, operands: &[Term]) -> Option<Term> {
    let (a, b) = match (name, operands) {
        ("not" | "bvnot", &[only]) => return Some(t.not(only)),
        ("bvneg", &[only]) => return Some(t.neg(only)),
        ("concat", &[high, low]) => return Some(t.concat(high, low)),
        ("ite", &[condition, a, b]) if t.width(condition) == 1 && t.width(a) == t.width(b) => {
            return Some(t.ite(condition, a, b));
        }
        (_, &[a, b]) if t.width(a) == t.width(b) => (a, b),
        _ => return None,
    };
    let is_signed = name.starts_with("bvs");
    Some(match name {
        "=" => t.eq(a, b),
        "distinct" => t.ne(a, b),
        "and" | "bvand" => t.and(a, b),
        "or" | "bvor" => t.or(a, b),
        "bvxor" => t.xor(a, b),
        "bvadd" => t.add(a, b),
        "bvsub" => t.sub(a, b),
        "bvmul" => t.mul(a, b),
        "bvshl" => t.shl(a, b),
        "bvlshr" => t.lshr(a, b),
        "bvashr" => t.ashr(a, b),
        "bvudiv" => t.binary(Op::Udiv, a, b),
        "bvurem" => t.binary(Op::Urem, a, b),
        "bvsdiv" => t.binary(Op::Sdiv, a, b),
        "bvsrem" => t.binary(Op::Srem, a, b),
        "bvsmod" => {
            let rest = t.binary(Op::Srem, a, b);
            t.ite(t.or(t.equals(rest, 0), t.eq(t.sign(rest), t.sign(b))), rest, t.add(rest, b))
        }
        "bvult" | "bvslt" => t.less(is_signed, a, b),
        "bvugt" | "bvsgt" => t.less(is_signed, b, a),
        "bvule" | "bvsle" => t.at_most(is_signed, a, b),
        "bvuge" | "bvsge" => t.at_most(is_signed, b, a),
        _ => return None,
    })
}
