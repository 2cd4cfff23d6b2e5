//! Any solver that reads SMT-LIB 2.
//!
//! A first run only asks `check-sat`, so that an answer counts only if it is all that a clean run printed.
//! After `sat`, a second run also asks for values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::sexp::Sexp;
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
    let Some(printed) = ask(program, &smtlib::script(terms, formula, &[]), &wanted, deadline)? else {
        return Ok(Answer::Never);
    };
    let mut values = values(&printed).into_iter();
    let mut next = |like: Term| {
        let width = terms.width(like);
        values.next().and_then(|value| value.literal()?.value(width)).unwrap_or(Bits::new(width, 0))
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
    let printed = ask(program, &format!("(set-logic ALL)\n{script}(check-sat)\n"), &wanted, deadline)?;
    Ok(printed.map(|printed| {
        let values = values(&printed);
        (0..count).map(|level| values.get(level).and_then(integer).unwrap_or(0)).collect()
    }))
}

/// `None` for *unsat*. Otherwise what the solver prints for the values of `wanted`, which the replay judges.
fn ask(program: &Program, script: &str, wanted: &[String], deadline: Instant) -> Result<Option<String>, Failure> {
    let output = run(program, &[script], deadline)?;
    match output.printed.split_whitespace().filter(|&word| word != "success").take(2).collect_vec()[..] {
        ["unsat"] if output.is_clean(false) => Ok(None),
        ["sat"] if output.is_clean(true) && wanted.is_empty() => Ok(Some(String::new())),
        ["sat"] if output.is_clean(true) => {
            let request = format!("(get-value ({}))\n", wanted.join(" "));
            let output = run(program, &["(set-option :produce-models true)\n", script, &request], deadline)?;
            Ok(Some(output.printed))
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

/// The second item of each pair in `((term value) ...)`. Malformed output has none.
pub(super) fn values(printed: &str) -> Vec<Sexp<'_>> {
    let pairs = Sexp::parse(printed).unwrap_or_default().into_iter().flat_map(|answer| answer.items);
    pairs.filter_map(|mut pair| pair.items.pop()).collect()
}

pub(super) fn integer(value: &Sexp) -> Option<Int> {
    match value.split() {
        ("-", [magnitude]) => format!("-{}", magnitude.token).parse().ok(),
        _ => value.token.parse().ok(),
    }
}
