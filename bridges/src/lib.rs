//! Bridges: any RTL or MLIR function, checked against an oracle that serves every core.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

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
mod rtl;
mod steps;
mod verdict;
mod words;

use std::path::Path;

use cgra_tv_core::assume::Assumptions;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::explain;
use cgra_tv_core::prover::Prover;
use cgra_tv_core::report::Check;
use itertools::Itertools;
use rayon::prelude::*;

use file::{File, Instruction};
use library::Library;
use question::Question;

pub const STAGE: &str = "bridge";

pub struct Checker<'a> {
    pub prover: &'a Prover,
    pub assumptions: &'a Assumptions,
    pub explaining: &'a explain::Options,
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
    notes: Vec<String>,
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
        let tasks: Vec<Task> = files.iter().map(|file| self.tasks(file, rival.as_ref())).flatten_ok().try_collect()?;
        if let Some(name) = self.only.iter().find(|&name| tasks.iter().all(|task| task.instruction.name != *name)) {
            return Err(Error::usage(format!("there is no instruction {name} to check")));
        }
        let library = Library::load(tasks.iter().flat_map(|task| [task.instruction].into_iter().chain(task.rival)))?;
        let questions: Vec<_> =
            tasks.par_iter().map(|task| Question::new(&library, task.instruction, task.rival, self)).collect();
        let mut errors = questions.iter().filter_map(|question| question.as_ref().err());
        errors.try_for_each(|error| Check::from_error(error.clone()).map(drop))?;
        let check = |(question, task): (Result<Question>, Task)| {
            let mut check = question.and_then(|question| question.decide(self)).or_else(Check::from_error)?;
            (check.stage, check.name, check.bridge) = (STAGE.into(), task.instruction.name.clone(), Some(task.bridge));
            check.assumptions = self.assumptions.list();
            Ok(check.with_notes(task.notes))
        };
        let checks: Vec<Result<Check>> = questions.into_par_iter().zip(tasks).with_max_len(1).map(check).collect();
        checks.into_iter().collect()
    }

    fn tasks<'a>(&self, file: &'a File, rival: Option<&'a File>) -> Result<Vec<Task<'a>>> {
        let chosen = |file: &'a File| {
            file.instructions.iter().filter(|instruction| self.only.is_empty() || self.only.contains(&instruction.name))
        };
        let Some(rival) = rival else {
            let task = |instruction| Task { bridge: file.name.clone(), instruction, rival: None, notes: Vec::new() };
            return Ok(chosen(file).map(task).collect());
        };
        let namesake = |file: &'a File, name: &str| file.instructions.iter().find(|other| other.name == name);
        if file.instructions.iter().all(|own| namesake(rival, &own.name).is_none()) {
            return Err(Error::usage(format!("{} and {} have no instruction in common", file.name, rival.name)));
        }
        let alone = [(file, rival), (rival, file)].map(|(one, other)| {
            let names = chosen(one).map(|own| &own.name).filter(|name| namesake(other, name).is_none()).join(", ");
            (!names.is_empty()).then(|| format!("only {} has {names}", one.name))
        });
        let task = |instruction: &'a Instruction| {
            let (bridge, notes) = (format!("{} against {}", file.name, rival.name), alone.iter().flatten().cloned());
            Some(Task { bridge, instruction, rival: Some(namesake(rival, &instruction.name)?), notes: notes.collect() })
        };
        Ok(chosen(file).filter_map(task).collect())
    }
}
