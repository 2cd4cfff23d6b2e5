//! Proves that a whole design writes what a source or another design does, or that it has no fault of its own.
//!
//! Each output is divided into [pieces](piece). For a piece, both sides are followed back to the inputs with the
//! position left symbolic, and the prover compares the two terms. Elements of an input are one variable only if their
//! positions are the same all over the piece, and whatever is not shown to be determined is a variable of its own. So a
//! proof holds for each element of the piece. A failure counts only once it is repeated on a single element.

mod compare;
mod cone;
mod hardware;
mod piece;
mod source;
mod storage;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::frame::Array;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::aha::import::View;
use crate::aha::{Design, Routing, Top};
use crate::coreir::require_same_floats;
use compare::{Comparison, Earlier};
pub(crate) use cone::require_time;
use hardware::Hardware;

const UNROUTED: &str = "no route is applied; a design that was scheduled again after routing needs its build folder";
const SKEWED: &str = "its memories lie on both sides of the register that Garnet puts on the flush by default; \
                      no metadata makes up for that, and the verdict depends on it";

/// What a design is held to.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    Source(&'a AffineProgram),
    Design(&'a Top),
    /// No output may depend on a fault.
    Nothing,
}

/// The design must be right in each way that its file can be read.
pub fn check_design(reference: Reference, top: &Top, routing: Option<&Routing>, prover: &Prover) -> Result<Verdict> {
    let prover = &prover.started();
    let mut view = View { routing: routing.cloned(), deadline: Some(prover.deadline()), ..View::default() };
    let mut earlier = None;
    match reference {
        Reference::Design(other) => {
            require_same_floats(&[Some(other.module()), Some(top.module())])?;
            earlier = Some(other.read(&View { routing: None, ..view.clone() })?);
        }
        Reference::Source(program) => {
            require_same_floats(&[None, Some(top.module())])?;
            view.splits_lanes = top.read(&view)?.arrays.len() < program.arrays.len();
        }
        Reference::Nothing => {}
    }
    // Only this view has the rows that the flush reaches late.
    let by_metadata = View { takes_metadata: true, ..view.clone() };
    let check = |views| check_views(reference, earlier.as_ref(), top, views, prover);
    if routing.is_some_and(|routing| top.ignores_flush_delay(routing)) {
        let [even, skewed] = [check(vec![view])?, check(vec![by_metadata])?];
        return Ok(if even.status() == skewed.status() { even } else { Verdict::unknown(SKEWED.into()) });
    }
    check([view].into_iter().chain(top.has_other_metadata(routing).then_some(by_metadata)).collect())
}

/// The worst verdict of any view.
fn check_views(
    reference: Reference,
    earlier: Option<&Design>,
    top: &Top,
    mut views: Vec<View>,
    prover: &Prover,
) -> Result<Verdict> {
    let mut worst = None::<Verdict>;
    views.reverse();
    while let Some(view) = views.pop() {
        let design = top.read(&view)?;
        let mut check = check_reading(reference, earlier, &design, prover)?;
        if !check.is_proved() {
            let readings = [
                (view.takes_metadata, "this is by the configurations in the metadata, which differ from the arguments"),
                (view.derives_copies, "this is on an area-reduced tile, whose agg2sram follows its mode and delay"),
            ];
            check
                .remarks_mut()
                .notes
                .extend(readings.iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_string()));
        }
        if check.is_refuted() {
            return Ok(check.with_notes((view.routing.is_none() && top.has_lassen_pes()).then(|| UNROUTED.into())));
        }
        worst = worst.filter(|worst| worst.status() >= check.status()).or(Some(check));
        views
            .extend((design.has_moved_copies && !view.derives_copies).then_some(View { derives_copies: true, ..view }));
    }
    Ok(worst.expect("there is a view"))
}

pub(crate) fn check_reading(
    reference: Reference,
    earlier: Option<&Design>,
    design: &Design,
    prover: &Prover,
) -> Result<Verdict> {
    let (earlier, mut arrays, mut notes) = match (reference, earlier) {
        (Reference::Source(program), _) => {
            (Earlier::Source(program), program.arrays.clone(), program.approximations.clone())
        }
        (_, Some(earlier)) => {
            let hardware = Hardware::new(earlier, (0..earlier.arrays.len()).collect(), prover, false)?;
            (Earlier::Design(hardware), earlier.arrays.clone(), earlier.notes.clone())
        }
        _ => (Earlier::Nothing, design.arrays.clone(), Vec::new()),
    };
    let counterparts = counterparts(&arrays, design, &mut notes)?;
    let excess_input = excess_input(&arrays, design, &counterparts);
    let mut later = Hardware::new(design, counterparts, prover, matches!(earlier, Earlier::Nothing))?;
    let compare = |later: &Hardware| match (Comparison { earlier: &earlier, later, arrays: &arrays, prover }.failure())
    {
        Ok(failure) => Ok(failure.unwrap_or_else(|| cgra_tv_check::Proved::unchecked().into())),
        Err(error) => Verdict::from_error(error),
    };
    let mut check = compare(&later)?;
    let narrow = arrays.iter().find(|array| !array.is_output && array.element.width() < 16);
    if let Some(array) = narrow.filter(|_| check.is_proved()) {
        later.zero_extends = false;
        check = compare(&later)?;
        if check.is_refuted() {
            let (name, bits) = (&array.name, array.element.width());
            check = Verdict::unknown(format!(
                "the design reads all 16 bits of a port, but the source does not say what lies above the {bits} of {name}"
            ));
        }
    }
    let faults = design.faults.iter().map(|fault| fault.rule.clone());
    if check.is_refuted() {
        return Ok(check.with_notes(faults));
    } else if let Some(failure) = broken_rule(&later, &mut arrays) {
        return Ok(failure);
    }
    let doubts = match &earlier {
        Earlier::Design(Hardware { design: earlier, .. }) => {
            let fault = earlier.faults.first().map(|fault| Error::unmodelled(&fault.at.place, &fault.rule));
            [design.doubt.clone(), excess_input, fault, earlier.doubt.clone()]
        }
        _ => [design.doubt.clone(), excess_input, None, None],
    };
    if let Some(doubt) = doubts.into_iter().flatten().next().filter(|_| check.is_proved()) {
        return Verdict::from_error(doubt);
    }
    if check.is_proved() {
        let conflicts = later.memories.iter().flat_map(|memory| memory.conflicts());
        notes.extend(conflicts.map(|conflict| format!("no output depends on {conflict}")));
        check.remarks_mut().notes = notes.into_iter().chain(design.notes.iter().cloned()).unique().collect();
    }
    Ok(check)
}

/// What is wrong with a design even if each element that it should write is right.
fn broken_rule(later: &Hardware, arrays: &mut [Array]) -> Option<Verdict> {
    let incident = |pixel, cycle, arrived: &str, expected: &str| WrongElement {
        pixel,
        cycle,
        arrived: arrived.into(),
        expected: expected.into(),
        ..WrongElement::default()
    };
    for (port, _) in &later.design.outputs {
        let (array, last) = (&mut arrays[later.arrays[port.array]], port.sequence.values().high);
        if last >= array.len() {
            let rule = format!("{} writes past the end of {}, which is {array}", port.label.text, array.name);
            array.shape.iter_mut().take(1).for_each(|rows| *rows = last + 1);
            return Some(
                Verdict::wrong_element(rule, incident(array.show(last), None, "a word", "nothing"))
                    .at(port.label.place.clone()),
            );
        }
    }
    let fault = later.design.faults.first()?;
    let check = match fault.element {
        Some((array, position, cycle)) => {
            let pixel = arrays[later.arrays[array]].show(position);
            Verdict::wrong_element(
                fault.rule.clone(),
                incident(pixel, Some(cycle), "the word of another cycle, or none", "its own"),
            )
        }
        None => Verdict::from_error(Error::broken_rule(&fault.at.place, &fault.rule)).ok()?,
    };
    Some(check.at(fault.at.place.clone()))
}

/// For each array of the design, which of `arrays` it is: by name if all have one, and otherwise in order.
fn counterparts(arrays: &[Array], design: &Design, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let stem = |array: &Array| array.name.trim_start_matches('%').trim_end_matches("_stencil").to_string();
    let mut counterparts = Vec::new();
    for (is_output, kind) in [(false, "inputs"), (true, "outputs")] {
        let wanted = arrays.iter().positions(|array| array.is_output == is_output).collect_vec();
        let own = design.arrays.iter().filter(|array| array.is_output == is_output).collect_vec();
        if own.len() != wanted.len() {
            let (own, wanted) =
                (own.iter().map(|array| &array.name).join(", "), wanted.iter().map(|&at| &arrays[at].name).join(", "));
            return Err(Error::broken_rule(&design.place, format!("the {kind} changed from ({wanted}) to ({own})")));
        }
        let named = own.iter().map(|array| wanted.iter().copied().find(|&at| stem(&arrays[at]) == stem(array)));
        let named = named.collect::<Option<Vec<usize>>>().filter(|named| named.iter().all_unique());
        if named.is_none() && own.len() > 1 {
            let pairs = wanted.iter().zip(&own).map(|(&at, array)| format!("{} with {}", arrays[at].name, array.name));
            notes.push(format!("the {kind} are paired in order: {}", pairs.format(", ")));
        }
        counterparts.extend(named.unwrap_or(wanted));
    }
    Ok(counterparts)
}

/// An input port that reads past the end of its array, where the host has put nothing.
fn excess_input(arrays: &[Array], design: &Design, counterparts: &[usize]) -> Option<Error> {
    let mut pairs = design.arrays.iter().zip(counterparts.iter().map(|&at| &arrays[at]));
    let (own, array) = pairs.find(|(own, array)| !own.is_output && own.len() > array.len())?;
    let problem = format!("{} words of {} are read, but it has {}", own.len(), array.name, array.len());
    Some(Error::unmodelled(&design.place, problem))
}
