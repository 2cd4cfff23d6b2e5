//! Any solver that reads SMT-LIB 2.
//!
//! A first run only asks `check-sat`, so that an answer counts only if it is all that a clean run printed.
//! After `sat`, a second run also asks for values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::smtlib::{self, symbol};
use cgra_tv_ir::term::{Assignment, Bits, Op, Term, Terms, Value};
use itertools::Itertools;

use super::Failure;
use super::process::{self, Output, Program};
use crate::solver::Answer;

pub fn solve(program: &Program, terms: &Terms, formula: Term, deadline: Instant) -> Result<Answer, Failure> {
    let cone = terms.cone([formula]);
    let variables = cone.iter().copied().filter(|&term| terms.is_variable(term));
    let (words, arrays): (Vec<Term>, Vec<Term>) = variables.partition(|&term| terms.node(term).index_width == 0);
    let reads = cone.iter().map(|&term| terms.node(term)).filter(|node| node.op == Op::Read);
    let indices = reads.map(|node| node.operands()[1]).unique().collect_vec();
    let fits = |&(array, index): &(Term, Term)| terms.width(index) == u32::from(terms.node(array).index_width);
    let cells = arrays.into_iter().cartesian_product(indices).filter(fits).collect_vec();
    let of_cell =
        |&(array, index): &(Term, Term)| [symbol(index), format!("(select {} {})", symbol(array), symbol(index))];
    let wanted = words.iter().map(|&word| symbol(word)).chain(cells.iter().flat_map(of_cell)).collect_vec();
    let Some(values) = ask(program, &smtlib::script(terms, formula, &[]), &wanted, deadline)? else {
        return Ok(Answer::Never);
    };
    let mut values = values.iter();
    let mut next = |like: Term| {
        let width = terms.width(like);
        values.next().and_then(|value| bits(value, width)).unwrap_or(Bits::new(width, 0))
    };
    let mut assignment: Assignment = words.into_iter().map(|word| (word, Value::Bits(next(word)))).collect();
    for (array, cells) in &cells.into_iter().chunk_by(|cell| cell.0) {
        let cells: BTreeMap<_, _> = cells.map(|(_, index)| (next(index).low_u64(), next(array))).collect();
        assignment.insert(array, Value::Array(Arc::new(cells)));
    }
    Ok(Answer::Model(assignment))
}

pub fn solve_integers(
    program: &Program,
    script: &str,
    count: usize,
    deadline: Instant,
) -> Result<Option<Vec<Int>>, Failure> {
    let wanted = (0..count).map(|level| format!("d{level}")).collect_vec();
    let values = ask(program, &format!("(set-logic ALL)\n{script}(check-sat)\n"), &wanted, deadline)?;
    let point = |values: Vec<String>| {
        let number = |level: usize| values.get(level)?.replace(['(', ')', ' '], "").parse().ok();
        (0..count).map(|level| number(level).unwrap_or(0)).collect()
    };
    Ok(values.map(point))
}

/// `None` for *unsat*. Otherwise as many of the values of `wanted` as the solver gives: the replay judges them.
fn ask(program: &Program, script: &str, wanted: &[String], deadline: Instant) -> Result<Option<Vec<String>>, Failure> {
    let output = run(program, &[script], deadline)?;
    match output.printed.split_whitespace().filter(|&word| word != "success").take(2).collect_vec()[..] {
        ["unsat"] if output.is_clean(false) => Ok(None),
        ["sat"] if output.is_clean(true) && wanted.is_empty() => Ok(Some(Vec::new())),
        ["sat"] if output.is_clean(true) => {
            let request = format!("(get-value ({}))\n", wanted.join(" "));
            let output = run(program, &["(set-option :produce-models true)\n", script, &request], deadline)?;
            Ok(Some(values(&output.printed)))
        }
        ["unknown" | "timeout"] => Err(Failure::GaveUp("the solver gave up".into())),
        _ => Err(output.fault()),
    }
}

fn run(program: &Program, parts: &[&str], deadline: Instant) -> Result<Output, Failure> {
    let place = process::workplace()?;
    let question = place.path().join("question.smt2");
    std::fs::write(&question, parts.concat() + "(exit)\n")?;
    process::run(&place, program.command(&question)?, deadline)
}

/// The second item of each pair in `((term value) ...)`, with one space between its tokens.
pub(super) fn values(printed: &str) -> Vec<String> {
    let spaced = printed.replace('(', " ( ").replace(')', " ) ");
    let (mut depth, mut last, mut values) = (0usize, Vec::new(), Vec::new());
    for token in spaced.split_whitespace() {
        match (depth, token) {
            (2, ")") => values.push(last.join(" ")),
            (2, _) => last = vec![token],
            (3.., _) => last.push(token),
            _ => {}
        }
        depth = (depth + usize::from(token == "(")).saturating_sub(usize::from(token == ")"));
    }
    values
}

pub(super) fn bits(value: &str, width: u32) -> Option<Bits> {
    let spelt = [("#b", 2), ("#x", 16), ("( _ bv", 10)];
    let (rest, radix) = spelt.into_iter().find_map(|(prefix, radix)| Some((value.strip_prefix(prefix)?, radix)))?;
    Bits::parse(width, rest.split(' ').next()?, radix)
}
