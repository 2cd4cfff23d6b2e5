//! Compares the two sides piece by piece, and tells of the element at which they differ.

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::frame::Array;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::term::{Assignment, Evaluator, Shape, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cone::{Cone, Unknown, Value, require_time};
use super::hardware::Hardware;
use super::piece::{Piece, Step, Stop};
use super::source;

/// How many of an element's unknowns are tried, to name one that matters.
const MAX_SUSPECTS: usize = 16;

pub enum Earlier<'a> {
    Source(&'a AffineProgram),
    Design(Hardware<'a>),
    Nothing,
}

pub struct Comparison<'a> {
    pub earlier: &'a Earlier<'a>,
    pub later: &'a Hardware<'a>,
    pub arrays: &'a [Array],
    pub prover: &'a Prover,
}

enum Finding {
    Right,
    /// The piece has more than one element, so this may come from how it was generalised.
    Suspect,
    Wrong(Box<Verdict>),
}

/// `term`, with new variables in place of `unknowns`.
fn redrawn(terms: &Terms, term: Term, unknowns: &FxHashSet<Term>) -> Term {
    let leaf = |leaf| {
        Ok::<_, std::convert::Infallible>(if unknowns.contains(&leaf) {
            terms.variable(terms.width(leaf))
        } else {
            leaf
        })
    };
    let Ok(copy) = if unknowns.is_empty() { Ok(term) } else { terms.substitute(terms, term, leaf) };
    copy
}

impl Comparison<'_> {
    /// `None` if every element is proved.
    pub fn failure(&self) -> Result<Option<Verdict>> {
        let (deadline, mut proved) = (self.prover.deadline(), FxHashSet::default());
        for (array, own) in self.arrays.iter().enumerate().filter(|(_, array)| array.is_output) {
            let (mut pending, mut count) = (vec![Piece::whole(&own.shape)], 0);
            while let Some(piece) = pending.pop() {
                require_time(deadline)?;
                match self.examine(array, &piece, deadline, &mut proved) {
                    Ok(Finding::Right) => count += 1,
                    Ok(Finding::Suspect) => {
                        pending.extend(piece.halves().into_iter().rev().chain(piece.ends().into_iter().rev()));
                    }
                    Ok(Finding::Wrong(check)) => return Ok(Some(*check)),
                    Err(Stop::Split(parts)) => pending.extend(parts.into_iter().rev()),
                    Err(Stop::Error(error)) => return Err(error),
                }
            }
            log::debug!("{} is proved in {count} pieces", own.name);
        }
        Ok(None)
    }

    /// `proved` holds the claims of earlier pieces, which mostly differ only in their variables' meanings.
    fn examine(
        &self,
        array: usize,
        piece: &Piece,
        deadline: Instant,
        proved: &mut FxHashSet<(Shape, Claim)>,
    ) -> Step<Finding> {
        let (t, width) = (&Terms::default(), self.arrays[array].element.width());
        let cone = &mut Cone::new(piece, t, self.prover, self.arrays, deadline);
        let result = |side: &Hardware, cone: &mut Cone| -> Step<Term> {
            let word = side.output(cone, array)?;
            Ok(word.map_or_else(|| cone.first_contents(array, piece.position.clone()), |word| t.slice(word, 0, width)))
        };
        // The later side comes first, since it mostly asks for the splits.
        let after = result(self.later, cone)?;
        let (own, losses, exit) = (cone.unknowns.len(), cone.losses.clone(), cone.exit.clone());
        cone.change_sides();
        let before = match self.earlier {
            Earlier::Source(program) => source::output(program, cone, array)?,
            Earlier::Design(design) => result(design, cone).map(|word| cone.plain(word))?,
            Earlier::Nothing => {
                let faults = cone.unknowns.iter().filter(|unknown| unknown.is_fault).map(|unknown| unknown.term);
                cone.plain(redrawn(t, after, &faults.collect()))
            }
        };
        let claim = Claim { before: before.word, after, when: t.not(before.poison) };
        let (key, is_alone) = ((t.shape(), claim), matches!(self.earlier, Earlier::Nothing));
        let assignment = match if proved.contains(&key) { Outcome::Proved } else { self.prover.prove(t, &[claim]) } {
            Outcome::Proved if !is_alone || losses.is_empty() => {
                proved.insert(key);
                return Ok(Finding::Right);
            }
            Outcome::Unknown(reason) => return Err(Error::unmodelled(&self.later.design.place, reason).into()),
            _ if !piece.is_point() => return Ok(Finding::Suspect),
            Outcome::Proved => Assignment::default(),
            Outcome::Refuted { assignment, .. } => assignment,
        };
        let (later, earlier) = cone.unknowns.split_at(own);
        let (pixel, fault) = (self.arrays[array].show(piece.position.offset()), self.culprit(t, after, later));
        if let Some(Unknown { story, at, .. }) =
            self.culprit(t, before.word, earlier).filter(|_| fault.is_none_or(|own| !own.is_fault))
        {
            return Err(Error::unmodelled(&at.place, format!("the earlier side leaves {pixel} open: {story}")).into());
        }
        let cause = fault.map(|unknown| (unknown.story.clone(), unknown.at.clone())).or(losses.into_iter().next());
        let mut incident = self.incident(cone, array, (before, after), &assignment);
        if is_alone {
            (incident.arrived, incident.expected) = ("another word".into(), "the one that was meant".into());
        }
        let (rule, at) = match (cause, &exit) {
            (Some(cause), _) => cause,
            (None, Some((_, port))) => ("every output element must be what it was before".into(), port.clone()),
            (None, None) => {
                incident.arrived = "nothing".into();
                (
                    "every output element must be written".into(),
                    Label { place: self.later.design.place.clone(), ..Label::default() },
                )
            }
        };
        let incident = WrongElement {
            pixel,
            cycle: exit.map(|(cycle, _)| cycle),
            unit: Some(at.text).filter(|text| !text.is_empty()),
            ..incident
        };
        Ok(Finding::Wrong(Verdict::wrong_element(rule, incident).at(at.place).into()))
    }

    /// One of `unknowns` that can change `value`.
    fn culprit<'u>(&self, t: &Terms, value: Term, unknowns: &'u [Unknown]) -> Option<&'u Unknown> {
        let matters = |suspects: FxHashSet<Term>| {
            !self.prover.prove(t, &[Claim::always(t, value, redrawn(t, value, &suspects))]).is_proved()
        };
        let suspects = unknowns.iter().sorted_by_key(|unknown| !unknown.is_fault).collect_vec();
        if !matters(suspects.iter().map(|unknown| unknown.term).collect()) {
            return None;
        }
        suspects
            .iter()
            .take(MAX_SUSPECTS)
            .find(|unknown| matters([unknown.term].into_iter().collect()))
            .or(suspects.first())
            .copied()
    }

    fn incident(
        &self,
        cone: &Cone,
        array: usize,
        (before, after): (Value, Term),
        assignment: &Assignment,
    ) -> WrongElement {
        let (t, evaluator) = (cone.terms, Evaluator::once(cone.terms, [before.word, after], assignment));
        let elements = cone
            .elements
            .iter()
            .map(|((array, position), &term)| (*array, position.offset(), term))
            .sorted()
            .collect_vec();
        let name = |array: usize, position| match &self.arrays[array] {
            own if position < own.len() => own.show(position),
            own => format!("word {position} of {}", own.name),
        };
        let describe = |value: Term, other: Term| {
            let [own, other] = [value, other].map(|term| t.variables([term]));
            let mut only_here = elements.iter().filter(|(.., term)| own.contains(term) && !other.contains(term));
            let sources = only_here.next().map(|&(array, position, _)| match only_here.count() {
                0 => format!(" (from {})", name(array, position)),
                more => format!(" (from {} and {more} more)", name(array, position)),
            });
            self.arrays[array].element.show(evaluator.words(value)[0]) + &sources.unwrap_or_default()
        };
        let input = |&(array, position, term): &(usize, _, Term)| {
            let bits = Some(assignment.get(&term)?.bits().low_u64()).filter(|&bits| bits != 0)?;
            Some((name(array, position), self.arrays[array].element.show(bits)))
        };
        WrongElement {
            arrived: describe(after, before.word),
            expected: describe(before.word, after),
            inputs: elements.iter().filter_map(input).collect(),
            ..WrongElement::default()
        }
    }
}
