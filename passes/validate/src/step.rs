//! One step of someone's pipeline: every function before it against the same function after it.

use std::collections::HashMap;

use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::Result;
use rayon::prelude::*;

use crate::Validator;
use crate::pairing::{self, Pairing, Renaming};

impl Validator<'_> {
    /// `pass` made the later side. Without it, the blame goes to our pass for the later stage.
    pub fn check_step(&self, earlier: &[Artefact], later: &[Artefact], pass: Option<&str>) -> Result<Vec<Check>> {
        let by_name: HashMap<&str, &Artefact> = later.iter().map(|after| (&*after.name, after)).collect();
        let pairing = Pairing::new(earlier, by_name.keys().copied(), Renaming::BeforeToAfter);
        let blamed = |check: Check, stage: Stage| Check {
            pass: pass.map(String::from),
            culprit: pass.unwrap_or(stage.pass()).into(),
            ..check
        };
        let check = |before: &Artefact| match pairing.counterpart(&before.name).map(|name| by_name[name]) {
            after if pairing.exempts(before, after) => None,
            Some(after) => Some(self.check_pair(before, after).map(|check| blamed(check, after.stage()))),
            None => Some(Ok(blamed(pairing::missing(before, before.stage(), self.architecture), before.stage()))),
        };
        // All results are gathered first, so that the error is that of the first function.
        let checks: Vec<Result<Check>> = earlier.par_iter().with_max_len(1).filter_map(check).collect();
        let exports = pairing::missing_exports(earlier, later)?;
        checks.into_iter().chain(exports.into_iter().map(|check| Ok(blamed(check, Stage::Source)))).collect()
    }
}
