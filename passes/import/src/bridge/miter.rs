//! The miter of one instruction: its implementation against its oracle, or against the implementation of a rival bridge.

use std::time::Instant;

use cgra_tv_check::bridge::{Comparison, Miter};
use cgra_tv_check::problem::{Origin, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::assume::{Assumption, Skips};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms, wiring};
use itertools::Itertools;

use super::binding::{Bound, IMPLEMENTATION, bind};
use super::operands::{Operands, Unknowns};
use super::{Instruction, Library};

impl Library<'_> {
    /// `skips` names the results that may go unchecked, where one of two bridges maps less of them.
    pub fn miter(
        &self,
        instruction: &Instruction,
        rival: Option<&Instruction>,
        skips: &Skips,
        deadline: Instant,
    ) -> Result<Miter> {
        let (terms, unknowns) = (Terms::default(), Unknowns::default());
        let t = &terms;
        let bound = |instruction| bind(self, &Operands::new(t, instruction, &unknowns, deadline));
        let (own, rival) = (bound(instruction)?, rival.map(bound).transpose()?);
        let sides = [&own].into_iter().chain(&rival).collect_vec();
        let comparisons = match &rival {
            Some(rival) => common_parts(t, &own.comparisons, &rival.comparisons),
            None => own.comparisons.clone(),
        };

        let (mut notes, mut unchecked) =
            (sides.iter().flat_map(|side| side.notes.clone()).unique().collect_vec(), None);
        for result in sides.iter().flat_map(|side| partly_compared(t, &side.comparisons, &comparisons)).unique() {
            let cause = format!("{result} is not compared in full, since one bridge maps less of it");
            match skips.unless_named(result, &cause) {
                Some(reason) => _ = unchecked.get_or_insert(Error::unmodelled(&instruction.place, reason)),
                None => notes.push(format!("skipped: {cause}")),
            }
        }
        let mut lanes = sides.iter().flat_map(|side| side.oracle.results.values()).flat_map(|result| &result.lanes);
        if lanes.any(|lane| t.as_number(lane.is_specified) != Some(1)) {
            notes.push("any result will do where the oracle's is undefined".into());
        }
        let mut undefined = Undefined::default();
        if !self.assumptions.grants(Assumption::Synthesis) {
            sides.iter().for_each(|side| undefined.merge(&side.undefined));
        }

        let mut signals = unknowns.signals.take();
        signals.extend(inner_signals(t, &own, rival.as_ref()));
        Ok(Miter {
            name: instruction.name.clone(),
            place: instruction.place.clone(),
            comparisons: comparisons.into(),
            domain: t.all(sides.iter().flat_map(|side| side.oracle.domain.clone()).chain(unknowns.conditions.take())),
            is_covered: t.all(own.oracle.coverage.iter().copied().filter(|_| rival.is_none()).unique()),
            undefined,
            unchecked,
            signals,
            registers: if rival.is_none() { own.registers.clone() } else { Vec::new() },
            is_against_rival: rival.is_some(),
            is_program: own.oracle.is_program,
            notes,
            assumptions: [own].into_iter().chain(rival).flat_map(|side| side.assumptions).collect(),
            terms,
        })
    }
}

/// Where both bridges map a result, the rival's value stands for the oracle's.
fn common_parts(t: &Terms, own: &[Comparison], rival: &[Comparison]) -> Vec<Comparison> {
    let rivals = rival.iter().into_group_map_by(|comparison| &comparison.result);
    let overlap = |own: &Comparison, rival: &Comparison| {
        let (low, end) =
            (own.low.max(rival.low), (own.low + t.width(own.actual)).min(rival.low + t.width(rival.actual)));
        let part = |side: &Comparison| wiring::part(t, side.actual, low - side.low, end - low);
        (low < end).then(|| Comparison {
            low,
            expected: part(rival),
            actual: part(own),
            when: t.and(own.when, rival.when),
            poison: t.or(own.poison, rival.poison),
            ..own.clone()
        })
    };
    own.iter()
        .flat_map(|own| rivals.get(&own.result).into_iter().flatten().filter_map(|rival| overlap(own, rival)))
        .collect()
}

/// The results of which one bridge has `mapped` more bits than are `compared`.
fn partly_compared<'a>(t: &Terms, mapped: &'a [Comparison], compared: &[Comparison]) -> Vec<&'a String> {
    let bits = |all: &[Comparison], result: &str| -> u32 {
        all.iter().filter(|own| own.result == result).map(|own| t.width(own.actual)).sum()
    };
    mapped
        .iter()
        .map(|own| &own.result)
        .dedup()
        .filter(|result| bits(compared, result) < bits(mapped, result))
        .collect()
}

fn inner_signals(t: &Terms, own: &Bound, rival: Option<&Bound>) -> Vec<Signal> {
    let mut all = match rival {
        Some(rival) => signals(t, &rival.values, "against.", |_| Origin::Earlier),
        None => signals(t, &own.oracle.values, "", |_| Origin::Earlier),
    };
    let origin = |term| if own.oracle.is_program && t.width(term) == 1 { Origin::Inside } else { Origin::Later };
    all.extend(signals(t, &own.values, IMPLEMENTATION, origin));
    all
}

fn signals(t: &Terms, values: &[(Label, Term)], prefix: &str, origin: impl Fn(Term) -> Origin) -> Vec<Signal> {
    let signal = |(label, term): &(Label, Term)| Signal {
        name: format!("{prefix}{}", label.text),
        word: Word { term: *term, kind: Kind::Signed },
        origin: origin(*term),
        // One bug is the same in each cycle, lane and instruction.
        label: Label { text: without_position(&label.text).into(), ..label.clone() },
    };
    values.iter().filter(|(_, term)| !t.is_variable(*term)).map(signal).collect()
}

fn without_position(name: &str) -> &str {
    let name = name.split('@').next().unwrap_or(name);
    name.rsplit_once('[').filter(|_| name.ends_with(']')).map_or(name, |(whole, _)| whole)
}
