//! An application is proved link by link, through the stages that `compile` left beside the later file.
//!
//! Those files are only witnesses. A chain of proved links is a proof whatever it goes through, but a link that fails
//! may do so only because a file is of another compile. So the stages are then compiled anew, and the later side is
//! refuted only by something that is wrong with itself.

use std::collections::BTreeMap;
use std::path::Path;

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::{Stage, mlir};
use cgra_tv_explain::report::Check;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Lowering;
use cgra_tv_solve::Transcript;
use cgra_tv_validate::Validator;
use itertools::Itertools;

use crate::html::Placed;
use crate::unchecked::Unchecked;
use crate::{baseline, fingerprint};

pub struct Link {
    pub check: Check,
    pub stages: [Stage; 2],
    /// The questions that were asked, as SMT-LIB, if they are wanted.
    pub transcript: Option<String>,
    /// Of its two sides, if it is undecided.
    pub fingerprint: Option<String>,
}

#[derive(Default)]
pub struct Chain {
    pub links: Vec<Link>,
    pub skipped: Vec<Unchecked>,
    /// The stages that came from files.
    stored: Vec<Stage>,
}

impl Chain {
    fn failures(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| !link.check.verdict.is_proved())
    }

    /// Its refuted link, if everything after that is proved and nothing before it is refuted.
    fn fault(&self) -> Option<&Link> {
        let refuted = self.failures().filter(|link| link.check.verdict.is_refuted()).exactly_one().ok()?;
        self.failures().all(|link| link.stages[1] <= refuted.stages[1]).then_some(refuted)
    }

    /// Whether the stored stages lead to the later side, and only their link with the earlier side is undecided.
    fn is_of_later_side(&self, first: Stage) -> bool {
        self.failures().all(|link| link.stages[0] == first && baseline::is_undecided(&link.check))
    }

    /// What follows a fault is proved only against that fault.
    fn up_to_fault(mut self) -> Self {
        let fault = self.links.iter().position(|link| link.check.verdict.is_refuted());
        self.links.truncate(fault.map_or(usize::MAX, |position| position + 1));
        self
    }
}

/// The two ends of a chain.
struct Ends<'a> {
    validator: Validator<'a>,
    before: &'a Artefact,
    after: &'a Artefact,
    /// Whether transcripts are wanted.
    records: bool,
}

/// The clock of `validator` should be running, so that all the links share it.
pub fn prove(
    validator: Validator,
    before: &Artefact,
    after: &Artefact,
    after_file: &Path,
    records: bool,
) -> Result<Chain> {
    let ends = Ends { validator, before, after, records };
    if ends.stages_between().is_empty() {
        return ends.walk(&BTreeMap::new());
    }
    let (mut stored, mut notes) = (BTreeMap::new(), Vec::new());
    for stage in ends.stages_between() {
        match left_beside(after_file, &before.name, stage, validator) {
            Ok(found) => stored.extend(found.map(|artefact| (stage, artefact))),
            Err(error) => {
                notes.push(format!("the {stage} stage is compiled anew, since its file is of no use: {error}"))
            }
        }
    }
    let attempts = ends.attempts(&stored);
    let mut chain = ends.choose(attempts)?;
    let passed_over = stored.keys().filter(|stage| !chain.stored.contains(stage)).map(|stage| format!("{stage}.mlir"));
    let passed_over = passed_over.collect_vec();
    if !passed_over.is_empty() {
        notes.push(format!("not used, since no proof leads through them: {}", passed_over.join(", ")));
    }
    chain.links.iter_mut().take(1).for_each(|link| link.check.verdict.remarks_mut().notes.append(&mut notes));
    Ok(chain)
}

impl Ends<'_> {
    fn stages_between(&self) -> Vec<Stage> {
        self.before.later_stages().into_iter().filter(|&stage| stage < self.after.stage()).collect()
    }

    /// Chains through all the stored stages, then through those that follow from the stage before, then through none.
    /// It stops at one that is as good as any will be. One that cannot be built is left out.
    fn attempts(&self, stored: &BTreeMap<Stage, Artefact>) -> Vec<Chain> {
        let mut attempts: Vec<Chain> = self.walk(stored).into_iter().collect();
        let is_out_of_time = self.validator.prover.timeout().is_zero();
        if stored.is_empty()
            || is_out_of_time
            || attempts.iter().any(|chain| chain.is_of_later_side(self.before.stage()))
        {
            return attempts;
        }
        let mut fitting = stored.clone();
        if let Some(first) = attempts.first().and_then(|chain| chain.failures().next())
            && fitting.remove(&first.stages[1]).is_some()
            && !fitting.is_empty()
        {
            attempts.extend(self.walk(&fitting));
        }
        if attempts.iter().all(|chain| chain.failures().next().is_some()) {
            attempts.extend(self.walk(&BTreeMap::new()));
        }
        attempts
    }

    /// Checks every link, even after one that fails. A stage that is not among `stored` is compiled.
    fn walk(&self, stored: &BTreeMap<Stage, Artefact>) -> Result<Chain> {
        let lowering = Lowering::new(self.validator.architecture, self.validator.approximate).toward(self.after);
        let mut chain = Chain { stored: stored.keys().copied().collect(), ..Chain::default() };
        let mut present = self.before.clone();
        for stage in self.stages_between() {
            let next = match stored.get(&stage) {
                Some(found) => found.clone(),
                // The last link then spans the rest, and says that time is up.
                None if self.validator.prover.timeout().is_zero() => break,
                None => lowering.lower(&present, stage)?,
            };
            self.extend(&mut chain, &present, &next)?;
            present = next;
        }
        self.extend(&mut chain, &present, self.after)?;
        Ok(chain)
    }

    fn extend(&self, chain: &mut Chain, before: &Artefact, after: &Artefact) -> Result<()> {
        let is_one_stage = before.later_stages().first().is_none_or(|&next| next >= after.stage());
        // No pass led from a stage that we compiled to a stored one, so skipping a pass does not vouch for that link.
        let is_given = |stage: Stage| stage == self.before.stage() || chain.stored.contains(&stage);
        let is_one_pass = is_one_stage && (is_given(before.stage()) || !is_given(after.stage()));
        match Unchecked::link(self.validator.skips, after.stage()).filter(|_| is_one_pass) {
            Some(skipped) => chain.skipped.push(skipped),
            None => chain.links.push(self.link(before, after)?),
        }
        Ok(())
    }

    fn link(&self, before: &Artefact, after: &Artefact) -> Result<Link> {
        let validator = self.validator;
        let transcript = Transcript::default();
        let recording = self.records.then(|| validator.prover.recording(&transcript));
        let prover = recording.as_ref().unwrap_or(validator.prover);
        let check = Validator { prover, ..validator }.check(before, after, |_| ())?;
        let transcript = recording.filter(|_| check.verdict.is_proved()).map(|_| script(&transcript));
        let is_open = !check.verdict.is_proved();
        let fingerprint = is_open.then(|| fingerprint::of_sides([before, after], validator.architecture)).flatten();
        Ok(Link { check, stages: [before.stage(), after.stage()], transcript, fingerprint })
    }

    /// The chain to report.
    fn choose(&self, mut attempts: Vec<Chain>) -> Result<Chain> {
        if let Some(proved) = attempts.iter().position(|chain| chain.failures().next().is_none()) {
            return Ok(attempts.swap_remove(proved));
        } else if let Some(refuting) = attempts.iter().position(|chain| refutes_later_side(chain, &attempts)) {
            return Ok(attempts.swap_remove(refuting).up_to_fault());
        }
        let direct = self.link(self.before, self.after)?;
        let shown = match direct.check.verdict.status() {
            Status::Proved => None,
            // A chain tells better where it goes wrong.
            Status::Refuted => attempts.into_iter().find(|chain| chain.fault().is_some()).map(Chain::up_to_fault),
            _ => attempts.into_iter().min_by_key(|chain| chain.failures().count()).map(without_refutations),
        };
        Ok(shown.unwrap_or_else(|| Chain { links: vec![direct], ..Chain::default() }))
    }
}

/// Whether the one failure of `chain` is the later side's own, and no misfit between the stages of two compiles.
fn refutes_later_side(chain: &Chain, attempts: &[Chain]) -> bool {
    let Some(fault) = chain.fault().filter(|_| chain.failures().count() == 1 && chain.skipped.is_empty()) else {
        return false;
    };
    let is_guessed = |chain: &Chain| chain.stored.is_empty();
    let is_the_same =
        |other: &Link| other.stages == fault.stages && other.check.verdict.reason() == fault.check.verdict.reason();
    // A wrong element counts, unless it is wrong only by a schedule that we guessed.
    let has_wrong_element =
        fault.check.verdict.element().is_some() && (!is_guessed(chain) || fault.stages[1] > Stage::Memory);
    let is_confirmed_anew = !is_guessed(chain)
        && attempts.iter().filter(|other| is_guessed(other)).filter_map(Chain::fault).any(is_the_same);
    has_wrong_element || is_confirmed_anew
}

/// Two stages that do not fit say nothing against the later side.
fn without_refutations(mut chain: Chain) -> Chain {
    for Link { check, stages, .. } in chain.links.iter_mut().filter(|link| link.check.verdict.is_refuted()) {
        let reason = format!(
            "this stage does not follow from the {} stage, which may be of another compile, and no wrong element was found",
            stages[0]
        );
        check.verdict = Verdict::unknown(reason).with_notes(check.verdict.reason().map(String::from));
    }
    chain
}

/// What to draw for a check: the later side if it has tiles, or else the stage that a bitstream was made from.
pub fn placed(sides: [(&Artefact, &Path); 2], validator: Validator) -> Option<Placed> {
    let own = |(artefact, file): (&Artefact, &Path)| match &artefact.body {
        Body::Design(design) if design.stage.is_placed() => {
            Some(Placed { design: design.clone(), file: file.display().to_string() })
        }
        _ => None,
    };
    let [before, after @ (later, file)] = sides;
    own(after).or_else(|| own(before)).or_else(|| {
        let beside =
            (later.stage() == Stage::Bitstream).then(|| left_beside(file, &later.name, Stage::Retimed, validator))?;
        own((&beside.ok()??, &file.with_file_name("retimed.mlir")))
    })
}

fn left_beside(file: &Path, name: &str, stage: Stage, validator: Validator) -> Result<Option<Artefact>> {
    let path = file.with_file_name(format!("{stage}.mlir"));
    if !path.is_file() {
        return Ok(None);
    }
    let found = Artefact::all_in(&mlir::parse(&Text::read(&path)?)?, validator.architecture)?;
    Ok(found.into_iter().find(|artefact| artefact.name == name && artefact.stage() == stage))
}

pub fn script(transcript: &Transcript) -> String {
    let proved = transcript.take().into_iter().filter(|question| question.status == cgra_tv_solve::Status::Unsat);
    itertools::join(proved.map(|question| question.script), "(reset)\n")
}
