//! Terms as an SMT-LIB 2 script. A symbol is generated or quoted, so no user's text becomes syntax.

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;

use super::{Node, Op, Term, Terms};

/// A script that is satisfiable exactly if the bit `formula` can be 1.
/// `comments` say what the question and its variables are.
pub fn script(terms: &Terms, formula: Term, comments: &[String]) -> String {
    script_over(terms, &terms.cone([formula]), comments, &symbol, |term| terms.is_variable(term))
}

/// The same, with the user's names for some terms. Where the named ones are long to define, they are only declared.
pub fn named_script<'a>(terms: &Terms, formula: Term, names: impl Iterator<Item = (&'a str, Term)>) -> String {
    const MAX_DEFINED: usize = 400;
    let names: rustc_hash::FxHashMap<Term, &str> =
        names.unique_by(|own| own.1).unique_by(|own| own.0).map(|(name, term)| (term, name)).collect();
    let (mut cone, name) =
        (terms.cone([formula]), |term: Term| names.get(&term).map_or_else(|| symbol(term), |name| quoted(name)));
    let is_long = cone.len() > MAX_DEFINED;
    if is_long {
        let above = terms.cone_until([formula], |term| names.contains_key(&term));
        let operands = above.iter().flat_map(|&term| terms.node(term).operands().to_vec());
        cone = operands.chain([formula]).sorted().dedup().collect();
    }
    script_over(terms, &cone, &[], &name, |term| terms.is_variable(term) || is_long && names.contains_key(&term))
}

/// Quotes do not set a symbol apart from the logic's own, or from the generated ones, so such a name gets a `#`.
fn quoted(name: &str) -> String {
    const TAKEN: &str =
        "true false not and or xor ite distinct concat select store extract repeat let as forall exists match par";
    let is_taken = TAKEN.split(' ').any(|word| word == name)
        || ["bv", "bf16_"].iter().any(|prefix| name.starts_with(prefix))
        || !name.starts_with(|first: char| first.is_alphabetic() || first == '%')
        || name.strip_prefix('t').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let escape = |letter: char| match letter.is_ascii() && !letter.is_ascii_control() && !"|\\#".contains(letter) {
        true => letter.to_string(),
        false => format!("#{:x};", u32::from(letter)),
    };
    format!("|{}{}|", if is_taken { "#" } else { "" }, name.chars().map(escape).join(""))
}

/// The last term of `cone` is asserted.
fn script_over(
    terms: &Terms,
    cone: &[Term],
    comments: &[String],
    symbol: &dyn Fn(Term) -> String,
    is_declared: impl Fn(Term) -> bool,
) -> String {
    let formula = cone[cone.len() - 1];
    let nodes = || cone.iter().map(|&term| terms.node(term));
    let functions: BTreeSet<_> = nodes().filter_map(|node| declaration(terms, node)).collect();
    let arrays = if nodes().any(|node| node.index_width > 0) { "A" } else { "" };
    let mut lines: Vec<String> = comments.iter().map(|comment| format!("; {}", comment.escape_default())).collect();
    lines.push(format!("(set-logic QF_{arrays}{}BV)", if functions.is_empty() { "" } else { "UF" }));
    lines.extend(functions);
    for &term in cone {
        let (name, sort) = (symbol(term), sort(terms.node(term)));
        lines.push(match is_declared(term) {
            true => format!("(declare-const {name} {sort})"),
            false => format!("(define-fun {name} () {sort} {})", body(terms, term, symbol)),
        });
    }
    lines.push(format!("(assert (= {} #b1))\n(check-sat)\n", symbol(formula)));
    lines.join("\n")
}

pub fn symbol(term: Term) -> String {
    format!("t{}", term.index())
}

/// The name of the black box that `node` applies. One name has one signature.
pub fn function_symbol(terms: &Terms, node: Node) -> Option<String> {
    let widths = || node.operands().iter().map(|&operand| terms.width(operand)).chain([node.width]).join("_");
    match node.op {
        Op::Apply(super::BlackBox::Any(function)) => Some(format!("{}_{}", function.full_name(), widths())),
        Op::Apply(super::BlackBox::Uninterpreted(function)) => Some(format!("{}_{}", function.name(), widths())),
        Op::Apply(function) => Some(function.name().into()),
        _ => None,
    }
}

fn declaration(terms: &Terms, node: Node) -> Option<String> {
    let name = function_symbol(terms, node)?;
    let domain = node.operands().iter().map(|&operand| sort(terms.node(operand))).join(" ");
    Some(format!("(declare-fun {name} ({domain}) {})", sort(node)))
}

fn sort(node: Node) -> String {
    match node.index_width {
        0 => format!("(_ BitVec {})", node.width),
        index => format!("(Array (_ BitVec {index}) (_ BitVec {}))", node.width),
    }
}

fn body(terms: &Terms, term: Term, symbol: &dyn Fn(Term) -> String) -> String {
    let node = terms.node(term);
    if let Some(value) = terms.as_constant(term) {
        return format!("(_ bv{} {})", value.to_big(), node.width);
    }
    let names: Vec<String> = node.operands().iter().map(|&operand| symbol(operand)).collect();
    let (all, reversed) = (names.join(" "), names.iter().rev().join(" "));
    let added_bits = || node.width - terms.width(node.operands()[0]);
    let function = match node.op {
        Op::Eq => return format!("(bvcomp {all})"),
        Op::Ult => return format!("(ite (bvult {all}) #b1 #b0)"),
        Op::Slt => return format!("(ite (bvslt {all}) #b1 #b0)"),
        Op::Umin => return format!("(ite (bvult {all}) {all})"),
        Op::Smin => return format!("(ite (bvslt {all}) {all})"),
        Op::Umax => return format!("(ite (bvugt {all}) {all})"),
        Op::Smax => return format!("(ite (bvsgt {all}) {all})"),
        Op::Ite => return format!("(ite (= {} #b1) {} {})", names[0], names[1], names[2]),
        Op::Lookup(table) => {
            let mut text = String::new();
            write_lookup(&mut text, &terms.table(table), node.width, &names[0]);
            return text;
        }
        // Ordered operands make the function commute without a quantifier.
        Op::Apply(_) if node.op.commutes() => {
            return format!(
                "({} (ite (bvult {all}) {all}) (ite (bvult {all}) {reversed}))",
                function_symbol(terms, node).unwrap_or_default()
            );
        }
        Op::Apply(_) => function_symbol(terms, node).unwrap_or_default(),
        Op::Extract { low } => format!("(_ extract {} {low})", low + node.width - 1),
        Op::Zext => format!("(_ zero_extend {})", added_bits()),
        Op::Sext => format!("(_ sign_extend {})", added_bits()),
        Op::Concat => "concat".into(),
        Op::Read => "select".into(),
        Op::Write => "store".into(),
        op => format!("bv{op:?}").to_lowercase(),
    };
    format!("({function} {all})")
}

fn write_lookup(text: &mut String, entries: &[u64], width: u32, index: &str) {
    if entries.iter().all_equal() {
        let _ = write!(text, " (_ bv{} {width})", entries[0]);
        return;
    }
    let (clear, set) = entries.split_at(entries.len() / 2);
    let _ = write!(text, " (ite (= ((_ extract {0} {0}) {index}) #b1)", clear.len().ilog2());
    write_lookup(text, set, width, index);
    write_lookup(text, clear, width, index);
    text.push(')');
}
