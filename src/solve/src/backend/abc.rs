//! ABC, on a question that is blasted to AIGER.

use std::time::Instant;

use cgra_tv_ir::term::{Term, Terms};

use super::Failure;
use super::blast::Blasted;
use super::process::{self, Program};
use crate::solver::Answer;

const SCRIPT: &str = "read_aiger question.aig; iprove; write_cex -n model.txt";
const NO_MODEL: &str = "Counter-example is not available.";

pub fn solve(program: &Program, terms: &Terms, formula: Term, deadline: Instant) -> Result<Answer, Failure> {
    let blasted = Blasted::new(terms, formula, deadline).map_err(Failure::GaveUp)?;
    let place = process::workplace()?;
    let question = place.path().join("question.aig");
    std::fs::write(&question, blasted.aig.to_aiger(blasted.word(formula)[0]))?;
    let mut command = program.command(&question)?;
    // `-s` keeps an abc.rc, which may redefine the commands, from being read.
    command.current_dir(place.path()).args(["-s", "-q", SCRIPT]);
    let output = process::run(&place, command, deadline)?;
    let mut lines = output.printed.lines().map(str::trim).filter(|line| !line.is_empty() && *line != NO_MODEL);
    match (lines.next().and_then(|line| line.split(' ').next()), lines.next()) {
        (Some("UNSATISFIABLE"), None) if output.is_clean(false) => Ok(Answer::Never),
        (Some("SATISFIABLE"), _) => {
            let mut inputs = vec![false; blasted.aig.input_count()];
            let model = std::fs::read_to_string(place.path().join("model.txt")).unwrap_or_default();
            for position in model.lines().filter_map(set_input) {
                inputs.get_mut(position).into_iter().for_each(|input| *input = true);
            }
            Ok(Answer::Model(blasted.assignment(&inputs)))
        }
        (Some("UNDECIDED"), _) => Err(Failure::GaveUp("the solver gave up".into())),
        _ => Err(output.fault()),
    }
}

/// The input that a line such as `pi07@0=1` sets.
fn set_input(line: &str) -> Option<usize> {
    line.trim().strip_prefix("pi")?.strip_suffix("=1")?.split('@').next()?.parse().ok()
}
