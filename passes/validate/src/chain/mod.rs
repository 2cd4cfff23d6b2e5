//! An application is proved link by link, through the stages between its two sides.
//!
//! Those stages are hints: the files that `compile` left beside the later side, or else what the caller guesses. A
//! [`Chain`] of proved links is a proof whatever it goes through. But a link that fails may do so only because a file is
//! of another compile. So other chains are then tried, and the later side is refuted only by a fault of its own.

mod attempt;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cgra_tv_check::chain::{Chain, Conclusion};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::{Stage, mlir};
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use crate::Validator;
use crate::unchecked::Unchecked;
pub(crate) use attempt::{Attempt, Link};

/// Given an artefact, a stage and the last artefact of a chain, guesses what the first becomes at that stage.
/// Nothing rests on the guess being right.
pub type Guess<'a> = dyn Fn(&Artefact, Stage, &Artefact) -> Result<Artefact> + Sync + 'a;

type Stored = BTreeMap<Stage, Arc<Artefact>>;

/// The clock of `validator` should be running, so that all the links share it.
pub(crate) fn prove(
    validator: Validator,
    before: &Arc<Artefact>,
    after: &Arc<Artefact>,
    after_file: &Path,
    guesses: &[&Guess],
) -> Result<Attempt> {
    let ends = Ends { validator, before, after, guess: guesses[0] };
    if ends.stages_between().is_empty() {
        return ends.walk(&Stored::new()).map(Attempt::unless_disjoint);
    }
    let (mut stored, mut notes) = (Stored::new(), Vec::new());
    for stage in ends.stages_between() {
        match stored_beside(after_file, &before.name, stage, validator.architecture) {
            Ok(found) => stored.extend(found.map(|artefact| (stage, artefact.into()))),
            Err(error) => {
                notes.push(format!("the {stage} stage is compiled anew, since its file is of no use: {error}"))
            }
        }
    }
    let mut attempts = ends.attempts(&stored);
    for &guess in &guesses[1..] {
        if ends.may_have_another_plan(&attempts) {
            attempts.extend(Ends { guess, ..ends }.walk(&Stored::new()));
        }
    }
    let mut chosen = ends.choose(attempts)?.unless_disjoint();
    let unused = stored.keys().filter(|stage| !chosen.stored.contains(stage));
    let unused = unused.map(|stage| format!("{stage}.mlir")).join(", ");
    if !unused.is_empty() {
        notes.push(format!("not used, since no proof leads through them: {unused}"));
    }
    if let Some(first) = chosen.links.first_mut() {
        first.check.verdict.remarks_mut().notes.extend(notes);
    }
    Ok(chosen)
}

/// A report in which every link is proved reads as a proof of the whole, so it needs the chain's own `conclusion`.
pub fn withdraw_unless_joined(conclusion: &Conclusion, links: Vec<&mut Check>) {
    if matches!(conclusion, Conclusion::Nothing) && links.iter().all(|check| check.verdict.is_proved()) {
        let reason = "the links do not lead from the first stage to the last";
        links.into_iter().for_each(|check| check.verdict = Verdict::unknown(reason.into()));
    }
}

/// The design `name` in the file that `compile` would leave for `stage` beside `file`.
pub fn stored_beside(file: &Path, name: &str, stage: Stage, architecture: &Architecture) -> Result<Option<Artefact>> {
    let path = file.with_file_name(format!("{stage}.mlir"));
    if !path.is_file() {
        return Ok(None);
    }
    let found = Artefact::all_in(&mlir::parse(&Text::read(&path)?)?, architecture)?;
    Ok(found.into_iter().find(|artefact| artefact.name == name && artefact.stage() == stage))
}

/// The two ends of a chain.
struct Ends<'a> {
    validator: Validator<'a>,
    before: &'a Arc<Artefact>,
    after: &'a Arc<Artefact>,
    guess: &'a Guess<'a>,
}

impl Ends<'_> {
    fn stages_between(&self) -> Vec<Stage> {
        self.before.later_stages().into_iter().filter(|&stage| stage < self.after.stage()).collect()
    }

    fn is_out_of_time(&self) -> bool {
        self.validator.prover.timeout().is_zero()
    }

    /// Chains through all the stored stages, then through all but the first that does not fit, then through none.
    /// It stops at one that is as good as any will be. One that cannot be built is left out.
    fn attempts(&self, stored: &Stored) -> Vec<Attempt> {
        let mut attempts: Vec<Attempt> = self.walk(stored).into_iter().collect();
        let is_best = |attempt: &Attempt| attempt.leads_to_later_side(self.before.stage());
        if stored.is_empty() || self.is_out_of_time() || attempts.iter().any(is_best) {
            return attempts;
        }
        let mut fitting = stored.clone();
        if let Some(misfit) = attempts.first().and_then(|attempt| attempt.failures().next())
            && fitting.remove(&misfit.after.stage()).is_some()
            && !fitting.is_empty()
        {
            attempts.extend(self.walk(&fitting));
        }
        if !attempts.iter().any(Attempt::is_proof) {
            attempts.extend(self.walk(&Stored::new()));
        }
        attempts
    }

    /// Whether another guess may do better than `attempts`. Guesses differ only up to the memory stage.
    fn may_have_another_plan(&self, attempts: &[Attempt]) -> bool {
        let is_final = |own: &Attempt| own.leads_to_later_side(self.before.stage()) || own.refutes_later_side(attempts);
        self.before.stage() < Stage::Memory && !self.is_out_of_time() && !attempts.iter().any(is_final)
    }

    /// Checks every link, even after one that fails. A stage that is not among `stored` is guessed.
    fn walk(&self, stored: &Stored) -> Result<Attempt> {
        let mut chain = Chain::starting_at(self.before);
        let mut attempt = Attempt::through(stored.keys().copied().collect());
        for stage in self.stages_between() {
            let next = match stored.get(&stage) {
                Some(found) => found.clone(),
                // The last link then spans the rest, and says that time is up.
                None if self.is_out_of_time() => break,
                None => (self.guess)(chain.reached(), stage, self.after)?.into(),
            };
            self.extend(&mut chain, &mut attempt, &next)?;
        }
        self.extend(&mut chain, &mut attempt, self.after)?;
        Ok(Attempt { conclusion: chain.conclude(self.after), ..attempt })
    }

    /// The chain of one link.
    fn direct(&self) -> Result<Attempt> {
        let mut chain = Chain::starting_at(self.before);
        let links = vec![self.link(&mut chain, self.after)?];
        Ok(Attempt { links, conclusion: chain.conclude(self.after), ..Attempt::through(Vec::new()) })
    }

    fn extend(&self, chain: &mut Chain<Artefact>, attempt: &mut Attempt, next: &Arc<Artefact>) -> Result<()> {
        let present = chain.reached();
        let is_one_stage = present.later_stages().first().is_none_or(|&stage| stage >= next.stage());
        // No pass led from a guessed stage to a stored one, so skipping a pass does not vouch for that link.
        let is_given = |stage: Stage| stage == self.before.stage() || attempt.stored.contains(&stage);
        let is_one_pass = is_one_stage && (is_given(present.stage()) || !is_given(next.stage()));
        match Unchecked::link(self.validator.skips, next.stage()).filter(|_| is_one_pass) {
            Some(skipped) => {
                chain.skip_to(next);
                attempt.skipped.push(skipped);
            }
            None => attempt.links.push(self.link(chain, next)?),
        }
        Ok(())
    }

    fn link(&self, chain: &mut Chain<Artefact>, next: &Arc<Artefact>) -> Result<Link> {
        let before = chain.reached().clone();
        let check = chain.extend(next, |before, after| self.validator.check_pair(before, after))?;
        Ok(Link { before, after: next.clone(), check })
    }

    /// The attempt to report.
    fn choose(&self, mut attempts: Vec<Attempt>) -> Result<Attempt> {
        if let Some(proof) = attempts.iter().position(Attempt::is_proof) {
            return Ok(attempts.swap_remove(proof));
        } else if let Some(refuting) = attempts.iter().position(|attempt| attempt.refutes_later_side(&attempts)) {
            return Ok(attempts.swap_remove(refuting).up_to_fault());
        }
        let direct = self.direct()?;
        let better = match direct.links[0].check.verdict.status() {
            Status::Proved => None,
            // A longer chain tells better where it goes wrong.
            Status::Refuted => attempts.into_iter().find(|attempt| attempt.fault().is_some()).map(Attempt::up_to_fault),
            Status::Bounded | Status::Unknown => {
                let nearest = attempts.into_iter().min_by_key(|attempt| attempt.failures().count());
                nearest.map(|attempt| attempt.without_refutations(self.validator.architecture))
            }
        };
        Ok(better.unwrap_or(direct))
    }
}
