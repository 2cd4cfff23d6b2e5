//! Bridges: any RTL or MLIR function, checked against an oracle that serves every core.

mod asking;
mod binding;
mod choices;
mod expression;
mod file;
mod function;
mod implementation;
mod lanes;
mod library;
mod locate;
mod operands;
mod oracle;
mod parting;
mod question;
mod run;
mod steps;
mod verdict;
mod words;

use std::path::Path;
use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_explain::condition;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rayon::prelude::*;

use file::{File, Instruction};
use library::Library;
use question::Question;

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
        let library = Library::load(instructions, self)?;
        let questions: Vec<_> =
            tasks.par_iter().map(|task| Question::new(&library, task.instruction, task.rival, self)).collect();
        let mut errors = questions.iter().filter_map(|question| question.as_ref().err());
        errors.try_for_each(|error| Verdict::from_error(error.clone()).map(drop))?;
        let check = |(question, task): (Result<Question>, Task)| {
            let (started, reading) = (Instant::now(), question.as_ref().map_or(0.0, |question| question.seconds));
            let verdict = question.and_then(|question| question.decide(self)).or_else(Verdict::from_error)?;
            let seconds = reading + started.elapsed().as_secs_f64();
            Ok(Check { seconds, ..self.labelled(verdict, &task.instruction.name, task.bridge) })
        };
        let checks: Vec<Result<Check>> = questions.into_par_iter().zip(tasks).with_max_len(1).map(check).collect();
        let mut checks: Vec<Check> = checks.into_iter().try_collect()?;
        unmatched.into_iter().for_each(|instruction| self.report_unmatched(instruction, &mut checks));
        Ok(checks)
    }

    fn labelled(&self, verdict: Verdict, instruction: &str, bridge: String) -> Check {
        Check { bridge: Some(bridge), assumptions: self.assumptions.list(), ..Check::new(instruction, STAGE, verdict) }
    }

    fn chosen<'a>(&self, file: &'a File) -> impl Iterator<Item = &'a Instruction> {
        file.instructions.iter().filter(|instruction| self.only.is_empty() || self.only.contains(&instruction.name))
    }

    fn tasks<'a>(&self, file: &'a File, rival: Option<&'a File>) -> Result<Vec<Task<'a>>> {
        let Some(rival) = rival else {
            let task = |instruction| Task { bridge: file.name.clone(), instruction, rival: None };
            return Ok(self.chosen(file).map(task).collect());
        };
        if file.instructions.iter().all(|own| namesake(rival, own).is_none()) {
            return Err(Error::usage(format!("{} and {} have no instruction in common", file.name, rival.name)));
        }
        let task = |instruction| {
            Some(Task { bridge: pair_name(file, rival), instruction, rival: Some(namesake(rival, instruction)?) })
        };
        Ok(self.chosen(file).filter_map(task).collect())
    }

    fn unmatched(&self, file: &File, rival: &File) -> Vec<Unmatched> {
        let mut found = Vec::new();
        for (one, other) in [(file, rival), (rival, file)] {
            found.extend(self.chosen(one).filter(|own| namesake(other, own).is_none()).map(|own| Unmatched {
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
                checks.insert(position, self.labelled(Verdict::unknown(unknown).at(place), &name, bridge));
            }
            None => checks.iter_mut().filter(|check| is_own(check)).for_each(|check| {
                check.verdict.remarks_mut().notes.push(format!("skipped {name}, which only {owner} has"));
            }),
        }
    }
}

fn namesake<'a>(file: &'a File, instruction: &Instruction) -> Option<&'a Instruction> {
    file.instructions.iter().find(|other| other.name == instruction.name)
}

fn pair_name(file: &File, rival: &File) -> String {
    format!("{} against {}", file.name, rival.name)
}
