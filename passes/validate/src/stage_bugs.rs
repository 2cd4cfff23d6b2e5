//! Triage of a step of an application: all the bugs in its memories and schedules.

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::application::{Failure, Lemmas, Meaning, Refinement, Rules, Witness};
use cgra_tv_check::bugs::{Bug, Bugs};
use cgra_tv_explain::application::{self as explain, Context, culprits, mends};
use cgra_tv_infer::application::pair_cells;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_solve::Prover;

/// A prover with a clock of its own, which runs until `deadline`.
pub fn prover_until(deadline: Instant, like: &Prover) -> Prover {
    Prover::new(like.engine(), deadline.saturating_duration_since(Instant::now()))
        .regrouping(like.regrouped())
        .started()
}

fn verdict(failure: Failure, context: Context) -> Result<Verdict> {
    explain::verdict(failure, context).or_else(Verdict::from_error)
}

/// Adds what is left once the bugs that could be told apart are set aside.
pub fn end_with(bugs: &mut Bugs, rest: Verdict, reason: &str) {
    match rest.is_refuted() {
        true => {
            bugs.found.push(Bug::of(rest));
            bugs.incomplete = Some(reason.into());
        }
        false => bugs.incomplete = bugs.incomplete.take().or(rest.reason().map(String::from)),
    }
}

/// Each port and statement has obligations of its own, so the proof goes on past those that fail.
pub fn by_obligations(step: &Refinement, witness: &Witness, lemmas: &Lemmas, context: Context) -> Result<Bugs> {
    let (failures, ending) = step.failures(witness, lemmas, context.prover);
    let culprits = culprits::culprits(&failures, context);
    let mut bugs = Bugs { rounds: 1, ..Bugs::default() };
    for (blamed, own) in culprits {
        let mut undecided = None;
        for at in own {
            let verdict = verdict(failures[at].clone(), context)?;
            if verdict.is_refuted() {
                let bug = Bug::of(verdict);
                bugs.found.push(Bug { at: blamed.unwrap_or(bug.at), ..bug });
                undecided = None;
                break;
            }
            undecided = undecided.or(verdict.reason().map(String::from));
        }
        bugs.incomplete = bugs.incomplete.or(undecided);
    }
    if let Some(failure) = ending {
        end_with(&mut bugs, verdict(failure, context)?, "the check ends at that failure");
    }
    Ok(bugs)
}

/// For a step that keeps all timing. Each cell that differs is mended, and then left unmended in turn.
pub fn by_mending(mut later: Meaning, rules: Rules, lemmas: &Lemmas, context: Context) -> Result<Bugs> {
    let Meaning::Netlist(old) = context.earlier else { unreachable!("both sides are netlists") };
    let check = |later: &Meaning| {
        let Meaning::Netlist(new) = later else { unreachable!("both sides are netlists") };
        let (step, witness) = (Refinement::new(context.earlier, later, rules)?, Witness::Cells(pair_cells(old, new)));
        match step.prove(&witness, lemmas, context.prover) {
            Ok(proved) => Ok(Verdict::from(proved)),
            Err(failure) => verdict(failure, Context { later, ..context }),
        }
    };
    let mut mends = mends::mends(old, netlist(&mut later));
    mends.iter_mut().for_each(|mend| mend.toggle(netlist(&mut later)));
    let (rest, mut bugs) = (check(&later)?, Bugs { rounds: 1 + mends.len(), ..Bugs::default() });
    // Beside a failure that is not mended, any cell would seem to be wrong.
    for mend in mends.iter_mut().filter(|_| rest.is_proved()) {
        mend.toggle(netlist(&mut later));
        match check(&later)? {
            verdict if verdict.is_refuted() => {
                let (at, change) = (netlist(&mut later).cells[mend.cell].label.clone(), "it is timed as it was before");
                bugs.found.push(Bug { at, verdict, mend: Some(change.into()) });
            }
            verdict => bugs.incomplete = bugs.incomplete.or(verdict.reason().map(String::from)),
        }
        mend.toggle(netlist(&mut later));
    }
    end_with(&mut bugs, rest, "that failure lies in no schedule, and the check ends at it");
    Ok(bugs)
}

fn netlist(meaning: &mut Meaning) -> &mut ScheduledNetlist {
    let Meaning::Netlist(netlist) = meaning else { unreachable!("both sides are netlists") };
    netlist
}
