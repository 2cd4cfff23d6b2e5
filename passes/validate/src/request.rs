//! What a command gives to a check of files or folders, and what it gets back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cgra_tv_check::mapping::Schedule;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::chain::Guess;
use crate::unchecked::{self, Unchecked};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The only kernel or function to check.
    pub kernel: Option<&'a str>,
    /// MetaMapper's latency file.
    pub latencies: Option<&'a Path>,
    /// The folder of the Verilog to prove as well.
    pub rtl: Option<&'a Path>,
    /// What the host of an OpenEdgeCGRA does.
    pub binding: Option<&'a Path>,
    /// For the command that replays a counterexample.
    pub architecture_file: Option<&'a Path>,
    /// The likeliest comes first. There is at least one.
    pub guesses: &'a [&'a Guess<'a>],
    /// Starts to show a task of so many steps.
    pub progress: fn(usize) -> Box<dyn Progress>,
}

/// Shows how far a task is, until it is dropped.
pub trait Progress: Sync {
    fn begin_step(&self, name: &str);

    fn end_step(&self);
}

impl Request<'_> {
    /// For AHA's whole designs and routes.
    pub(crate) fn require_no_rtl_or_latencies(&self) -> Result<()> {
        let problem = "--latencies and --rtl are not for whole designs or routes; --rtl takes their build folder";
        if self.rtl.is_some() || self.latencies.is_some() { Err(Error::usage(problem)) } else { Ok(()) }
    }
}

#[derive(Default)]
pub struct Report {
    pub checks: Vec<Check>,
    pub unchecked: Vec<Unchecked>,
    /// By the name of a check, where that is known.
    pub subjects: IndexMap<String, Subject>,
}

/// What the checks of one name are about.
pub enum Subject {
    Pair {
        before: Side,
        after: Side,
        /// The stages of an application that no check covers.
        unchecked_stages: Vec<Stage>,
    },
    /// A whole design or a route of AHA's.
    Aha,
    /// A time-multiplexed array, once it has PEs.
    Mapping(Option<Schedule>),
}

pub struct Side {
    pub artefact: Arc<Artefact>,
    pub file: PathBuf,
}

impl From<Check> for Report {
    fn from(check: Check) -> Self {
        Self { checks: vec![check], ..Self::default() }
    }
}

impl Report {
    pub(crate) fn of_aha(check: Check) -> Self {
        Self { subjects: [(check.name.clone(), Subject::Aha)].into(), ..check.into() }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.checks.extend(other.checks);
        self.unchecked.extend(other.unchecked);
        for (name, subject) in other.subjects {
            self.subjects.entry(name).or_insert(subject);
        }
    }

    pub(crate) fn is_all_proved(&self) -> bool {
        self.checks.iter().all(|check| check.verdict.is_proved())
    }

    /// Makes this the report of all the work on `input`. With no check, that is *unknown*.
    pub fn complete(&mut self, input: &str, assumptions: &Assumptions) {
        if self.checks.is_empty() {
            self.checks.push(unchecked::nothing_checked(input));
        }
        self.checks.iter_mut().for_each(|check| check.assumptions = assumptions.list());
        self.unchecked = self.unchecked.drain(..).unique().collect();
    }
}
