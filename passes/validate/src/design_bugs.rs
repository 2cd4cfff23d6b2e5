//! Triage of a whole design of AHA's: all the bugs in its memories and schedules.
//!
//! A bug is a number in a schedule. The design is mended one number at a time until it is proved, and each mend is then
//! taken back in turn to show what it was for. Where no such mends are found, faults are sorted by their tiles.

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::bugs::{Bug, Bugs};
use cgra_tv_check::elements::{self, Comparison, Refusal};
use cgra_tv_explain::application::whole_design;
use cgra_tv_import::aha::{Edit, Reference, Routing, Top};
use cgra_tv_infer::dependence::Fitter;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;

use crate::Validator;
use crate::aha::{self, Judged};
use crate::design_mends::Search;
use crate::stage_bugs::prover_until;

const UNMENDED: &str = "no change of single numbers in the schedules was found that mends the design";

struct Triage<'a> {
    reference: Reference<'a>,
    top: &'a Top,
    routing: Option<&'a Routing>,
    bugs: Bugs,
}

/// Under triage, a refutation of `top` gets its bugs.
pub fn added(
    verdict: Verdict,
    reference: Reference,
    top: &Top,
    routing: Option<&Routing>,
    validator: Validator,
) -> Result<Verdict> {
    let Some(deadline) = validator.explaining.triage_ends.filter(|_| verdict.is_refuted()) else { return Ok(verdict) };
    let halfway = deadline - deadline.saturating_duration_since(Instant::now()) / 2;
    let [searching, prover] = [halfway, deadline].map(|end| prover_until(end, validator.prover));
    let mut triage = Triage { reference, top, routing, bugs: Bugs::default() };
    match triage.mends(&searching, &prover) {
        Some(edits) => triage.take_back(edits, &prover)?,
        None => triage.by_tiles(&verdict, &prover)?,
    }
    Ok(verdict.with_bugs(triage.bugs))
}

impl Triage<'_> {
    fn judge(&mut self, edits: &[Edit], prover: &Prover) -> Result<Judged> {
        self.bugs.rounds += 1;
        let judged = aha::judge(self.reference, &self.top.edited(edits), self.routing, prover);
        judged.or_else(|error| Verdict::from_error(error).map(Judged::from))
    }

    /// Changes with which the design is proved.
    fn mends(&mut self, searching: &Prover, prover: &Prover) -> Option<Vec<Edit>> {
        let earlier = self.top.candidates(self.reference, self.routing, prover).ok()?.earlier;
        let mut search =
            Search::new(self.reference, aha::as_model(self.reference, earlier.as_ref()), self.top, searching);
        loop {
            match self.judge(&search.edits, prover).ok()? {
                judged if judged.verdict.is_proved() => return Some(search.edits),
                Judged { reading, element, .. } => search.improve(&reading?, element)?,
            }
        }
    }

    /// The design is proved with `edits`, and stays so as those that are not needed are dropped.
    fn take_back(&mut self, mut edits: Vec<Edit>, prover: &Prover) -> Result<()> {
        edits.sort_by_key(|edit| edit.setting.place.line);
        for edit in edits.clone() {
            let others: Vec<Edit> = edits.iter().filter(|other| **other != edit).cloned().collect();
            let verdict = self.judge(&others, prover)?.verdict;
            if verdict.is_proved() {
                edits = others;
                continue;
            }
            let at = Label { text: edit.setting.tile.clone(), place: edit.setting.place.clone(), tile: None };
            self.bugs.found.push(Bug { at, verdict, mend: Some(edit.to_string()) });
        }
        Ok(())
    }

    /// Excuses one faulty tile after another. That finds no word that is wrong without a fault, but for the `first`.
    fn by_tiles(&mut self, first: &Verdict, prover: &Prover) -> Result<()> {
        let mut excused = Vec::new();
        loop {
            self.bugs.rounds += 1;
            match self.fault_outside(&excused, prover).or_else(|error| Verdict::from_error(error).map(Some))? {
                Some(verdict) if verdict.is_refuted() && verdict.place().is_some_and(|own| !excused.contains(own)) => {
                    excused.extend(verdict.place().cloned());
                    self.bugs.found.push(Bug::of(verdict));
                }
                rest => {
                    self.bugs.incomplete = rest.and_then(|verdict| verdict.reason().map(String::from));
                    break;
                }
            }
        }
        if !matches!(self.reference, Reference::Nothing) || excused.is_empty() {
            self.bugs.incomplete =
                Some(if prover.timeout().is_zero() { "the budget ran out" } else { UNMENDED }.into());
            self.bugs.found.extend(excused.is_empty().then(|| Bug::of(first.clone())));
        }
        Ok(())
    }

    /// `None` if it is proved that there is none.
    fn fault_outside(&self, excused: &[Place], prover: &Prover) -> Result<Option<Verdict>> {
        let candidates = self.top.candidates(Reference::Nothing, self.routing, prover)?;
        let mut undecided = None::<Error>;
        for reading in candidates.usual.chain(candidates.skewed.into_iter().flatten()) {
            let mut netlist = reading?.netlist;
            netlist.faults.retain(|fault| !excused.contains(&fault.at.place));
            let comparison = Comparison::new(elements::Reference::Nothing, &netlist, prover)?;
            let refusal = comparison.rule_out_faults(excused, &Fitter::new(prover)).err();
            let rule =
                netlist.faults.first().map(|fault| Refusal::Error(Error::broken_rule(&fault.at.place, &fault.rule)));
            if let Some(refusal) = refusal.or(rule) {
                return whole_design::verdict(&comparison, refusal, prover).map(Some);
            }
            undecided = undecided.or(netlist.caveat.clone().filter(|caveat| !excused.contains(&caveat.place)));
        }
        undecided.map_or(Ok(None), Err)
    }
}
