//! The functions that a team accepts as not decided, so that only new ones fail.

use std::path::Path;

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::text::Text;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: Option<u32>,
    #[serde(default)]
    accept: Vec<Entry>,
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    function: String,
    /// Without one, any pass.
    pass: Option<String>,
    /// For the reader.
    reason: Option<String>,
}

pub fn is_undecided(check: &Check) -> bool {
    matches!(check.verdict, Verdict::Bounded | Verdict::Unknown) && !check.is_disputed
}

impl Baseline {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let baseline: Self = Text::read(path)?.toml()?;
        match baseline.version {
            Some(version) if version != VERSION => {
                Err(Error::in_file(path, format!("has version {version}, and this program reads {VERSION}")))
            }
            _ => Ok(baseline),
        }
    }

    /// A refutation is never accepted.
    pub fn accepts(&self, check: &Check) -> bool {
        let lists = |entry: &Entry| {
            entry.function.trim_start_matches('@') == check.name && (entry.pass.is_none() || entry.pass == check.pass)
        };
        is_undecided(check) && self.accept.iter().any(lists)
    }

    pub fn text_for(checks: &[Check]) -> String {
        let entry = |check: &Check| Entry {
            function: check.name.clone(),
            pass: check.pass.clone(),
            reason: check.reason.clone(),
        };
        let accept = checks.iter().filter(|check| is_undecided(check)).map(entry).unique().collect();
        toml::to_string(&Self { version: Some(VERSION), accept }).expect("strings in tables")
    }
}
