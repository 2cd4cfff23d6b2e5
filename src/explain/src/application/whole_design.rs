//! Why a whole design, which is compared piece by piece, is wrong.

use cgra_tv_check::Verdict;
use cgra_tv_check::elements::{
    BankRead, BrokenRule, Comparison, Mismatch, Overwrite, Reference, Refusal, Undefined, Unknown, redrawn,
};
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;

use super::origins;

/// How many of an element's unknowns are tried, to name one that matters.
const MAX_SUSPECTS: usize = 16;

/// A wrong element comes before a rule that is broken, and that before any *unknown*.
pub fn verdict(comparison: &Comparison, refusal: Refusal, prover: &Prover) -> Result<Verdict> {
    let verdict = match refusal {
        Refusal::Error(error) => Err(error),
        Refusal::Mismatch(mismatch) => wrong_element(comparison, &mismatch, &prover.unrecorded()),
    };
    let verdict = verdict.or_else(Verdict::from_error)?;
    if verdict.is_refuted() {
        return Ok(verdict.with_notes(comparison.netlist().faults.iter().map(|fault| fault.rule.clone())));
    }
    comparison.broken_rule().map_or(Ok(verdict), |rule| broken_rule(comparison, rule))
}

fn broken_rule(comparison: &Comparison, rule: BrokenRule) -> Result<Verdict> {
    let element = |pixel, cycle, arrived: &str, expected: &str| WrongElement {
        pixel,
        cycle,
        arrived: arrived.into(),
        expected: expected.into(),
        ..WrongElement::default()
    };
    match rule {
        BrokenRule::PastTheEnd { port, array, last } => {
            let (port, mut array) = (&comparison.netlist().cells[port].label, comparison.arrays[array].clone());
            let rule = format!("{} writes past the end of {}, which is {array}", port.text, array.name);
            array.shape.iter_mut().take(1).for_each(|rows| *rows = last + 1);
            Ok(Verdict::wrong_element(rule, element(array.show(last), None, "a word", "nothing"))
                .at(port.place.clone()))
        }
        BrokenRule::Fault(first) => {
            // One that shows at an element tells most, and the others may be its cause.
            let faults = &comparison.netlist().faults;
            let fault = faults.iter().find(|fault| fault.element.is_some()).unwrap_or(first);
            let others = faults.iter().map(|other| other.rule.clone()).filter(|rule| *rule != fault.rule);
            let Some(own) = fault.element else {
                return Verdict::from_error(Error::broken_rule(&fault.at.place, &fault.rule));
            };
            let pixel = comparison.arrays[comparison.counterpart(own.array)].show(own.position);
            let element = element(pixel, Some(own.cycle), "the word of another cycle, or none", "its own");
            Ok(Verdict::wrong_element(fault.rule.clone(), element).at(fault.at.place.clone()).with_notes(others))
        }
    }
}

fn wrong_element(comparison: &Comparison, mismatch: &Mismatch, prover: &Prover) -> Result<Verdict> {
    let (t, pixel) = (&mismatch.terms, comparison.arrays[mismatch.array].show(mismatch.position));
    let fault = culprit(t, mismatch.after, &mismatch.later_unknowns, prover);
    if let Some(cause) = culprit(t, mismatch.before, &mismatch.earlier_unknowns, prover)
        && fault.is_none_or(|own| !own.is_fault())
    {
        let (story, at) = tell(cause);
        return Err(Error::unmodelled(&at.place, format!("the earlier side leaves {pixel} open: {story}")));
    }
    if let Some(narrow) = mismatch.only_with_upper_bits {
        let (Array { name, element, .. }, all) = (&comparison.arrays[narrow], comparison.netlist().word_bits);
        let bits = element.width();
        return Ok(Verdict::unknown(format!(
            "the design reads all {all} bits of a port, but the source does not say what lies above the {bits} of {name}"
        )));
    }
    let mut element = values(comparison.arrays, mismatch);
    if let Reference::Nothing = comparison.reference {
        (element.arrived, element.expected) = ("another word".into(), "the one that was meant".into());
    }
    let (rule, at) = match (fault.map(tell).or(mismatch.overwrite.map(tell_overwrite)), mismatch.exit) {
        (Some(cause), _) => cause,
        (None, Some(exit)) => ("every output element must be what it was before".into(), exit.port.label.clone()),
        (None, None) => {
            element.arrived = "nothing".into();
            let at = Label { place: comparison.netlist().place.clone(), ..Label::default() };
            ("every output element must be written".into(), at)
        }
    };
    let (cycle, unit) = (mismatch.exit.map(|exit| exit.cycle), Some(at.text).filter(|text| !text.is_empty()));
    Ok(Verdict::wrong_element(rule, WrongElement { pixel, cycle, unit, ..element }).at(at.place))
}

/// One of `unknowns` that can change `value`.
fn culprit<'a>(t: &Terms, value: Term, unknowns: &[Unknown<'a>], prover: &Prover) -> Option<Undefined<'a>> {
    let matter = |suspects: &[&Unknown]| {
        let other = redrawn(t, value, &suspects.iter().map(|unknown| unknown.term).collect());
        !prover.prove(t, &[Claim::always(t, value, other)]).is_proved()
    };
    let suspects = unknowns.iter().sorted_by_key(|unknown| !unknown.cause.is_fault()).collect_vec();
    if !matter(&suspects) {
        return None;
    }
    let alone = suspects.iter().take(MAX_SUSPECTS).find(|&&unknown| matter(&[unknown]));
    alone.or(suspects.first()).map(|unknown| unknown.cause)
}

/// In words, and where it is.
fn tell(cause: Undefined) -> (String, Label) {
    let (story, at) = match cause {
        Undefined::Unloaded { cell, .. } | Undefined::OutputRegister { cell } => {
            (format!("a register after {} is used before it is loaded", cell.label.text), &cell.label)
        }
        Undefined::Idle { cell, cycle } => {
            (format!("{} is used in cycle {cycle}, when it carries nothing", cell.label.text), &cell.label)
        }
        Undefined::Unspecified { cell, .. } | Undefined::UpperBits { cell, .. } => {
            (format!("what {} leaves open", cell.label.text), &cell.label)
        }
        Undefined::Unwritten { read, .. } => {
            (format!("a read of something never written: {}", tell_read(read)), &read.memory.label)
        }
        Undefined::Conflict(conflict) => (conflict.to_string(), &conflict.memory.label),
        Undefined::NeverStored { memory, place } => (
            format!("{memory} is read where it was never written"),
            &Label { place: place.clone(), ..Label::default() },
        ),
    };
    (story, at.clone())
}

fn tell_overwrite(Overwrite { read, written, overwritten }: Overwrite) -> (String, Label) {
    let story = format!("which was written in cycle {written} and overwritten in cycle {overwritten}");
    (format!("an overwrite before the read: {}, {story}", tell_read(read)), read.memory.label.clone())
}

fn tell_read(BankRead { memory, bank, reader, word, cycle }: BankRead) -> String {
    format!("in cycle {cycle}, {reader} of {} reads word {word} of {}", memory.label.text, bank.name)
}

/// The inputs, and what each side makes of them.
fn values(arrays: &[Array], mismatch: &Mismatch) -> WrongElement {
    let Mismatch { terms: t, before, after, assignment, elements, .. } = mismatch;
    let evaluator = Evaluator::once(t, [*before, *after], assignment);
    let name = |array: usize, position: Int| match &arrays[array] {
        own if position < own.len() => own.show(position),
        own => format!("word {position} of {}", own.name),
    };
    let describe = |value: Term, other: Term| {
        let [own, other] = [value, other].map(|term| t.variables([term]));
        let only_here = elements.iter().filter(|(.., term)| own.contains(term) && !other.contains(term));
        let origins = origins(only_here.map(|&(array, position, _)| name(array, position)));
        arrays[mismatch.array].element.show(evaluator.words(value)[0]) + &origins
    };
    let input = |&(array, position, term): &(usize, Int, Term)| {
        let bits = Some(assignment.get(&term)?.bits().low_u64()).filter(|&bits| bits != 0)?;
        Some((name(array, position), arrays[array].element.show(bits)))
    };
    WrongElement {
        arrived: describe(*after, *before),
        expected: describe(*before, *after),
        inputs: elements.iter().filter_map(input).collect(),
        ..WrongElement::default()
    }
}
