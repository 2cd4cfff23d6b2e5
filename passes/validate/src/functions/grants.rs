//! Tells the user which `--assume` would give a proof.
//!
//! `noalias` is named by `overlap`, which proves the step without overlap on its way. The others are simply tried.

use std::time::{Duration, Instant};

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{Scalar, Sort};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::Result;

use super::signature::argument_types;
use super::{Pair, all_ops, is_vacuous};

/// A try gets as long as the check took, and at least this.
const LEAST_TIME: Duration = Duration::from_secs(2);

/// Whether the only thing that `check` lacks for a proof is `noalias`.
pub fn lacks_only_noalias(check: &Verdict) -> bool {
    check.reason().is_some_and(|reason| reason.starts_with(super::overlap::RIGHT_WITHOUT_OVERLAP))
}

fn may_help(assumption: Assumption, function: &Op) -> bool {
    let mut sorts = argument_types(function).into_iter().filter_map(|given| Sort::of(given, function.place()).ok());
    let is_float_arithmetic = |op: &Op| {
        let name = op.name.rsplit('.').next().unwrap_or_default();
        ["addf", "subf", "mulf", "fadd", "fsub", "fmul", "reduction", "multi_reduction"].contains(&name)
    };
    match assumption {
        Assumption::SmallIndices => sorts.any(|sort| match sort.layout {
            Some(layout) => layout.sizes.contains(&None) || layout.strided.is_some(),
            None => sort.element == Scalar::Index,
        }),
        Assumption::Reassociation => all_ops(function).any(is_float_arithmetic),
        Assumption::NoAlias | Assumption::Synthesis => false,
    }
}

/// The verdict under `assumptions`. If one more would prove the pair, an undecided verdict names it in its reason, and a
/// refutation, which really happens, in a note.
pub fn with_suggestion(pair: &Pair, assumptions: &Assumptions) -> Result<Verdict> {
    let started = Instant::now();
    let check = pair.granted(assumptions)?;
    if check.is_proved() || lacks_only_noalias(&check) || is_vacuous(&check) {
        return Ok(check);
    }
    let time = started.elapsed().max(LEAST_TIME);
    let is_worth_trying = |&assumption: &Assumption| {
        !assumptions.grants(assumption) && may_help(assumption, pair.functions[0]) && !pair.prover.timeout().is_zero()
    };
    for assumption in Assumption::ALL.into_iter().filter(is_worth_trying) {
        let brief = Pair { prover: pair.prover.within(time).started(), ..pair.only_to_prove() };
        let also = match brief.granted(&assumptions.clone().with(assumption)) {
            Ok(other) if other.is_proved() => "",
            Ok(other) if lacks_only_noalias(&other) => " and --assume noalias",
            _ => continue,
        };
        let suggestion = format!("it is proved with --assume {assumption}{also}");
        return Ok(match (check.status(), check.reason()) {
            (Status::Refuted, _) | (_, None) => check.with_notes([suggestion]),
            (_, Some(reason)) => {
                let (place, reason) =
                    (check.place().cloned().unwrap_or_default(), format!("{suggestion}; without, {reason}"));
                Verdict::unknown(reason).at(place)
            }
        });
    }
    Ok(check)
}
