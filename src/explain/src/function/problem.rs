//! The claims about two functions as a [`Problem`], from which a formula for the failure is sought.

use cgra_tv_check::problem::{Column, Goal, Problem};
use cgra_tv_check::refinement::{Compared, Names, Question, Subject, element_name};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::program::{Address, Argument, Side, Value};
use cgra_tv_ir::term::{self, Assignment, Term};
use cgra_tv_solve::Claim;
use itertools::Itertools;

/// A row of cases has no more values than this.
const MAX_COLUMNS: u64 = 1 << 16;

/// The goals are limited to where the bit `counts` is 1.
pub fn problem(question: &Question, counts: Term, mut seed: Assignment) -> Problem {
    let (t, names) = (question.names.t, &question.names);
    // No formula needs to say that the buffers fit a machine.
    let domain = Some(counts).filter(|&counts| counts == names.interface.is_replayable && counts != t.truth(true));
    let mut when = if domain.is_some() { t.truth(true) } else { counts };
    let mut signals = names.inputs(|_| true);
    // A size that this attempt fixes belongs in the formula.
    for term in signals.iter_mut().map(|signal| &mut signal.word.term) {
        if let Some(size) = t.as_constant(*term) {
            let fixed = std::mem::replace(term, t.variable(size.width()));
            when = t.and(when, t.eq(*term, fixed));
            seed.insert(*term, term::Value::Bits(size));
        }
    }
    let goal = |claims: &[Compared]| Goal {
        name: match &claims[0].subject {
            Subject::Behaviour => "the behaviour".into(),
            Subject::Effect(..) => "the order of the effects".into(),
            Subject::Word(name, _) | Subject::Observed(name, ..) => name.clone(),
            Subject::Cell(buffer, address) => {
                element_name(t, buffer, *address).unwrap_or(format!("one element of {}", buffer.name))
            }
        },
        claims: claims.iter().map(|Compared { claim, .. }| Claim { when: t.and(claim.when, when), ..*claim }).collect(),
    };
    let mut goals = question.claims.chunk_by(|a, b| a.signals == b.signals).map(goal).collect_vec();
    let cone =
        t.cone(question.claims.iter().flat_map(|Compared { claim, .. }| [claim.before, claim.after, claim.when]));
    signals
        .extend(Side::BOTH.into_iter().flat_map(|side| names.values(side, |term| cone.binary_search(&term).is_ok())));
    let is_computed = |cone: &[Term]| cone.iter().all(|&term| t.op(term).is_computed());
    if !is_computed(&cone) {
        goals.retain(|goal| is_computed(&t.cone(goal.claims.iter().map(|claim| claim.violation(t)))));
    }
    let is_partial = when != t.truth(true) || domain.is_some() || !is_computed(&cone);
    let part = question.part.clone().or(is_partial.then(|| "the runs that were compared".into()));
    let columns = names.interface.arguments.iter().map(|argument| columns(names, argument)).collect::<Option<Vec<_>>>();
    Problem { terms: t.clone(), goals, signals, domain, seed, part, columns: columns.unwrap_or_default().concat() }
}

/// Each lane of an argument, or each element of a memref in row-major order. `None` unless its shape is static.
fn columns(Names { t, first, .. }: &Names, argument: &Argument) -> Option<Vec<Column>> {
    let port_type = match argument.sort.element {
        element if element.format().is_some_and(|format| format.name() == "bf16") => PortType::Bfloat,
        element => PortType::Integer(Some(element.width()).filter(|&width| width <= 64)?),
    };
    let words: Vec<Option<Term>> = match &argument.value {
        Value::View(view) => {
            let count = view.sizes.iter().try_fold(1u64, |count, &size| count.checked_mul(t.as_number(size)?));
            let known = first.words(&view.buffer);
            let is_plain =
                view.buffer.is_dense && known.into_iter().flatten().all(|(address, _)| address.base.is_none());
            let offsets = 0..count.filter(|&count| count <= MAX_COLUMNS && is_plain)?;
            offsets.map(|offset| known?.get(&Address { base: None, offset }).copied()).collect()
        }
        data => data
            .lanes()
            .iter()
            .map(|lane| t.is_variable(lane.value).then_some(Some(lane.value)))
            .collect::<Option<_>>()?,
    };
    let column =
        |word: Option<Term>| Column { name: argument.name.clone(), port_type, variables: word.into_iter().collect() };
    Some(words.into_iter().map(column).collect())
}
