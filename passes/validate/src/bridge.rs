//! Bridges: any RTL or MLIR function, checked against an oracle that serves every core.

use std::path::Path;
use std::time::{Duration, Instant};

use cgra_tv_check::bridge::Question;
use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_explain::report::Check;
use cgra_tv_explain::{bridge as explain, condition};
use cgra_tv_import::bridge::{File, Instruction, Library};
use cgra_tv_infer::bridge::Search;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::{Engine, Prover};
use itertools::Itertools;
use rayon::prelude::*;

use crate::entry::Entry;

pub const STAGE: &str = "bridge";

pub struct Checker<'a> {
    pub prover: &'a Prover,
    pub assumptions: &'a Assumptions,
    /// The instructions and results that only one of two bridges has, and that may go unchecked.
    pub skips: &'a Skips,
    pub explaining: &'a condition::Options,
    /// Whether all lanes are one query.
    pub is_whole: bool,
    /// The instructions to check. With none, all are.
    pub only: &'a [String],
}

/// One instruction of a bridge, and of the one that it is checked against.
struct Task<'a> {
    bridge: String,
    instruction: &'a Instruction,
    rival: Option<&'a Instruction>,
}

/// A task whose input is read.
struct Prepared {
    question: Result<Question>,
    /// What it took to build.
    time: Duration,
    /// What is left of the time limit.
    time_left: Duration,
}

/// An instruction that only one of two bridges has.
struct Unmatched {
    bridge: String,
    name: String,
    owner: String,
    place: Place,
}

impl Checker<'_> {
    /// A check for each instruction, against its oracle or else against the implementation of `rival`.
    /// All input is read before anything is solved.
    pub fn check(&self, paths: &[&Path], rival: Option<&Path>) -> Result<Vec<Check>> {
        let files: Vec<File> = paths.iter().map(|path| File::read(path)).try_collect()?;
        if let Some((file, path)) = files.iter().zip(paths).duplicates_by(|(file, _)| &file.name).next() {
            return Err(Error::in_file(path, format!("another bridge is also called {}; set `name`", file.name)));
        }
        let rival = rival.map(File::read).transpose()?;
        let (mut tasks, mut unmatched) = (Vec::new(), Vec::new());
        for file in &files {
            tasks.extend(self.tasks(file, rival.as_ref())?);
            unmatched.extend(rival.iter().flat_map(|rival| self.unmatched(file, rival)));
        }
        let names = tasks.iter().map(|task| &task.instruction.name).chain(unmatched.iter().map(|own| &own.name));
        if let Some(name) = self.only.iter().find(|&name| !names.clone().contains(name)) {
            return Err(Error::usage(format!("there is no instruction {name} to check")));
        }
        let instructions = tasks.iter().flat_map(|task| [task.instruction].into_iter().chain(task.rival));
        let library = Library::load(instructions, self.assumptions, self.prover.timeout())?;
        let prepared: Vec<Prepared> = tasks.par_iter().map(|task| self.prepare(task, &library)).collect();
        let mut errors = prepared.iter().filter_map(|own| own.question.as_ref().err());
        errors.try_for_each(|error| Verdict::from_error(error.clone()).map(drop))?;
        let checks = prepared.into_par_iter().zip(tasks).with_max_len(1).map(|(own, task)| self.decide(own, task));
        let mut checks: Vec<Check> = checks.collect::<Vec<_>>().into_iter().try_collect()?;
        unmatched.into_iter().for_each(|instruction| self.report_unmatched(instruction, &mut checks));
        Ok(checks)
    }

    fn prepare(&self, &Task { instruction, rival, .. }: &Task, library: &Library) -> Prepared {
        let started = Instant::now();
        let reading = [instruction].into_iter().chain(rival).map(|own| library.reading_time(own)).max();
        let limit = self.prover.timeout().saturating_sub(reading.unwrap_or_default());
        let prover = Prover::new(Engine::Auto, limit).started();
        let miter = library.miter(instruction, rival, self.skips, prover.deadline());
        let question = miter.and_then(|miter| Question::new(miter, &self.explaining.waivers, &prover));
        Prepared { question, time: started.elapsed(), time_left: prover.timeout() }
    }

    fn decide(&self, Prepared { question, time, time_left }: Prepared, task: Task) -> Result<Check> {
        let check = self.entry(&task.instruction.name).decide(&self.prover.within(time_left), |prover| {
            let (question, search) = (question?, Search { is_whole: self.is_whole });
            let miter = question.miter();
            let verdict = cross_check(prover, |prover| match question.check(prover, &search) {
                Ok(proved) => Ok(proved.into()),
                Err(failure) => explain::verdict(miter, failure, prover),
            })?;
            let mut verdict = explain::explained(miter, verdict, self.explaining);
            verdict.remarks_mut().waivers.clone_from(&question.waivers);
            Ok(verdict.with_notes(miter.notes.clone()))
        })?;
        Ok(of_bridge(Check { seconds: check.seconds + time.as_secs_f64(), ..check }, task.bridge))
    }

    fn entry<'a>(&'a self, name: &'a str) -> Entry<'a> {
        Entry { name, stage: STAGE, assumptions: self.assumptions }
    }

    fn chosen<'a>(&self, file: &'a File) -> impl Iterator<Item = &'a Instruction> {
        file.instructions.iter().filter(|instruction| self.only.is_empty() || self.only.contains(&instruction.name))
    }

    fn tasks<'a>(&self, file: &'a File, rival: Option<&'a File>) -> Result<Vec<Task<'a>>> {
        let Some(rival) = rival else {
            let task = |instruction| Task { bridge: file.name.clone(), instruction, rival: None };
            return Ok(self.chosen(file).map(task).collect());
        };
        if file.instructions.iter().all(|own| rival.instruction(&own.name).is_none()) {
            return Err(Error::usage(format!("{} and {} have no instruction in common", file.name, rival.name)));
        }
        let task = |instruction: &'a Instruction| {
            Some(Task {
                bridge: pair_name(file, rival),
                instruction,
                rival: Some(rival.instruction(&instruction.name)?),
            })
        };
        Ok(self.chosen(file).filter_map(task).collect())
    }

    fn unmatched(&self, file: &File, rival: &File) -> Vec<Unmatched> {
        let mut found = Vec::new();
        for (one, other) in [(file, rival), (rival, file)] {
            found.extend(self.chosen(one).filter(|own| other.instruction(&own.name).is_none()).map(|own| Unmatched {
                bridge: pair_name(file, rival),
                name: own.name.clone(),
                owner: one.name.clone(),
                place: own.place.clone(),
            }));
        }
        found
    }

    /// It is *unknown*, after the other checks of its bridge. If it is skipped, they get a note.
    fn report_unmatched(&self, Unmatched { bridge, name, owner, place }: Unmatched, checks: &mut Vec<Check>) {
        let is_own = |check: &Check| check.bridge.as_ref() == Some(&bridge);
        match self.skips.unless_named(&name, format!("only {owner} has {name}")) {
            Some(unknown) => {
                let position = checks.iter().rposition(is_own).map_or(checks.len(), |last| last + 1);
                let check = self.entry(&name).with(Verdict::unknown(unknown).at(place));
                checks.insert(position, of_bridge(check, bridge));
            }
            None => checks.iter_mut().filter(|check| is_own(check)).for_each(|check| {
                check.verdict.remarks_mut().notes.push(format!("skipped {name}, which only {owner} has"));
            }),
        }
    }
}

fn of_bridge(check: Check, bridge: String) -> Check {
    Check { culprit: bridge.clone(), bridge: Some(bridge), ..check }
}

fn pair_name(file: &File, rival: &File) -> String {
    format!("{} against {}", file.name, rival.name)
}
