//! The Verilog in a folder, loaded with a bitstream, against the cells of that bitstream's proof.

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::bugs::{Bug, Bugs};
use cgra_tv_check::{Proved, Verdict, cross_check};
use cgra_tv_explain::condition::explained;
use cgra_tv_explain::report::Check;
use cgra_tv_explain::rtl::{self, Fault};
use cgra_tv_fabric::Bitstream;
use cgra_tv_fabric::rtl::proof::{Attempt, Unproved};
use cgra_tv_import::array::Folder;
use cgra_tv_infer::correspondence::Inferred;
use cgra_tv_infer::correspondence::falsify::Sides;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::Prover;

use crate::Validator;
use crate::entry::Entry;

/// Each mends one use of a faulty signal, in one kind of tile.
const MAX_ROUNDS: usize = 200;

pub struct Rtl<'a> {
    path: PathBuf,
    folder: Folder<'a>,
    validator: Validator<'a>,
}

impl<'a> Rtl<'a> {
    pub fn open(path: &Path, validator: Validator<'a>) -> Result<Self> {
        let folder = Folder::open(path, validator.architecture, validator.assumptions, validator.prover)?;
        Ok(Self { path: path.into(), folder, validator })
    }

    /// The bitstream has kept the rules of its own stage. Fails only on bad input.
    pub fn check(&mut self, bitstream: &Bitstream) -> Result<Check> {
        let Validator { prover, assumptions, explaining, .. } = self.validator;
        let entry = Entry { name: &bitstream.interface.name, stage: "rtl", assumptions };
        let check = entry.decide(prover, |prover| cross_check(prover, |prover| self.decide(bitstream, prover)))?;
        let mut verdict = explained(check.verdict, explaining);
        if let Some((refutation, deadline)) = verdict.refutation_mut().zip(explaining.triage_ends) {
            refutation.bugs = self.triage(bitstream, &prover.unrecorded(), deadline);
        }
        Ok(Check { verdict, ..check })
    }

    fn decide(&mut self, bitstream: &Bitstream, prover: &Prover) -> Result<Verdict> {
        match self.folder.prove(bitstream, &Inferred, prover)? {
            Attempt::Proved(proved) => Ok(proved.into()),
            Attempt::Unproved(unproved) => Ok(settle(&unproved, self.validator, &self.path, prover)?.0),
        }
    }

    /// Mends each fault that is found, and asks again, until the Verilog is proved.
    fn triage(&self, bitstream: &Bitstream, prover: &Prover, deadline: Instant) -> Option<Bugs> {
        let (original, mut bugs) = (self.folder.comparison()?, Bugs::default());
        let mut verilog = original.verilog.clone();
        bugs.incomplete = loop {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || bugs.rounds == MAX_ROUNDS {
                break Some(if left.is_zero() { "the budget ran out" } else { "the faults do not end" }.into());
            }
            bugs.rounds += 1;
            let prover = &prover.within(left).started();
            let judge = |attempt: Result<Attempt>| match attempt? {
                Attempt::Proved(proved) => Ok((proved.into(), None)),
                Attempt::Unproved(unproved) => {
                    let (verdict, fault) = settle(&unproved, self.validator, &self.path, prover)?;
                    Ok((verdict, fault.map(|fault| rtl::mended(unproved.comparison, &fault))))
                }
            };
            let judged = self.folder.prove_changed(original, verilog.clone(), bitstream, &Inferred, prover, judge);
            let (verdict, mended) =
                judged.or_else(|error: Error| Ok::<_, Error>((Verdict::from_error(error)?, None))).ok()?;
            if !verdict.is_refuted() {
                break verdict.reason().map(|reason| format!("with these faults mended, {reason}"));
            }
            let verdict = explained(verdict, self.validator.explaining);
            let mended = mended.or_else(|| rtl::without_wrong_unit(&verilog, &verdict));
            // A line is one bug, however many tiles and instances share it.
            let line = |verdict: &Verdict| verdict.place().map(|place| (place.file.clone(), place.line));
            if bugs.found.iter().all(|bug| line(&bug.verdict) != line(&verdict)) {
                bugs.found.push(Bug::of(verdict));
            }
            match mended {
                Some(mended) => verilog = mended,
                None => break Some("the last fault cannot be mended".into()),
            }
        };
        Some(bugs)
    }

    /// For `--emit`. None until a check has read the Verilog.
    pub fn systems(&self) -> Vec<(String, String)> {
        self.folder.comparison().map(cgra_tv_explain::rtl::systems).unwrap_or_default()
    }
}

/// Decides on Verilog whose tiles do not all follow the model's. A refutation may come with its fault.
fn settle(
    unproved: &Unproved,
    validator: Validator,
    folder: &Path,
    prover: &Prover,
) -> Result<(Verdict, Option<Fault>)> {
    let (interface, systems) = (&unproved.bitstream.interface, [&unproved.model, &unproved.verilog]);
    let sides =
        Sides { interface, word_bits: validator.architecture.word_bits(), systems, prover: &prover.unrecorded() };
    let refuted = |failure| rtl::refutation(unproved, &sides, &failure, folder, validator.explaining);
    let proved = |proved: Option<Proved>| proved.map(|proved| Ok((proved.into(), None)));
    let as_whole =
        |is_now: bool| proved(is_now.then(|| unproved.prove_whole(&prover.within(prover.timeout() / 2))).flatten());
    let is_likely_right = unproved.differs_between_tiles();
    (sides.random_failure().map(refuted))
        .or_else(|| as_whole(is_likely_right))
        .or_else(|| sides.solved_failure().map(refuted))
        .or_else(|| proved(unproved.prove_as_kernel(prover)))
        .or_else(|| as_whole(!is_likely_right))
        .unwrap_or_else(|| Err(rtl::undecided(unproved, folder)))
}
