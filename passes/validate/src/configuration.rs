//! A tile's configuration: read the problem, search for the settings, and check them.

use cgra_tv_check::configuration::{Checker, Witness};
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::system::configuration::Problem;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::entry::Entry;

pub struct Configuration {
    pub check: Check,
    /// How many words the streams have, or 0 if the problem could not be read.
    pub words: usize,
    /// The settings that are not 0, if they are proved.
    pub values: Option<Vec<(String, u64)>>,
}

/// `search` is a lowering, so the caller brings it. Fails only on bad input.
pub fn configure(
    entry: Entry,
    text: &Text,
    architecture: &Architecture,
    prover: &Prover,
    search: impl FnOnce(&Problem, &Prover) -> Result<Witness>,
) -> Result<Configuration> {
    let (mut words, mut values) = (0, None);
    let check = entry.decide(prover, |prover| {
        let problem = cgra_tv_import::configuration::read(text, architecture, entry.assumptions, prover.deadline())?;
        words = problem.transfers.len();
        let checker = Checker::new(&problem, prover)?;
        let witness = search(&problem, prover)?;
        let proved = checker.check(&witness, entry.assumptions)?;
        let settings = problem.settings.into_iter().zip(witness.values).filter(|(_, value)| !value.is_zero());
        values = Some(settings.map(|(setting, value)| (setting.name, value.low_u64())).collect());
        Ok(proved.into())
    })?;
    Ok(Configuration { check, words, values })
}
