//! The terms that the expressions of a trace stand for.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::sexp::Sexp;
use cgra_tv_ir::term::{Bits, Op, Term, Terms};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const MAX_WIDTH: u32 = 1 << 16;
/// A member of an enumeration is its position.
const ENUMERATION_BITS: u32 = 8;

pub fn error_at(text: &Text, node: &Sexp, problem: impl std::fmt::Display) -> Error {
    Error::bad_input(&text.place_of(node.token), problem)
}

/// A record of one field stands for that field.
pub fn field<'a, 'b>(node: &'a Sexp<'b>) -> &'a Sexp<'b> {
    match node.split() {
        ("_", [kind, field]) if kind.token == "struct" && field.items.len() == 2 => &field.items[1],
        _ => node,
    }
}

/// The variables of one path.
pub struct Variables<'a> {
    pub t: &'a Terms,
    pub text: &'a Text,
    pub known: FxHashMap<&'a str, Term>,
}

impl Variables<'_> {
    fn count(&self, node: &Sexp, least: u32) -> Result<u32> {
        let count = node.token.parse().ok().filter(|count| (least..=MAX_WIDTH).contains(count));
        count.ok_or_else(|| error_at(self.text, node, format!("a number from {least} to {MAX_WIDTH} is expected")))
    }

    pub fn width_of(&self, sort: &Sexp) -> Result<u32> {
        match sort.split() {
            ("_", [kind, width]) if kind.token == "BitVec" => self.count(width, 1),
            _ if sort.token == "Bool" => Ok(1),
            _ if sort.token.starts_with("Enum") => Ok(ENUMERATION_BITS),
            _ => Err(error_at(self.text, sort, "a sort is expected")),
        }
    }

    pub fn term(&self, node: &Sexp) -> Result<Term> {
        let (t, node) = (self.t, field(node));
        let term = match &node.items[..] {
            [] => self.known.get(node.token).copied().or_else(|| constant(node).map(|bits| t.constant(&bits))),
            [mark, _, width] if mark.token == "_" => {
                self.count(width, 1)?;
                constant(node).map(|bits| t.constant(&bits))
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
            .ok_or_else(|| error_at(self.text, node, format!("this is {problem}")))
    }
}

fn constant(node: &Sexp) -> Option<Bits> {
    match (node.literal(), node.token) {
        (Some(literal), _) => {
            literal.value(u32::try_from(literal.width).ok().filter(|width| (1..=MAX_WIDTH).contains(width))?)
        }
        (None, truth @ ("true" | "false")) => Some(Bits::new(1, (truth == "true").into())),
        (None, member) => Bits::parse(ENUMERATION_BITS, member.strip_prefix('e')?.split_once('_')?.1, 10),
    }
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
