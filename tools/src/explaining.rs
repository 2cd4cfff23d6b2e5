//! The options of explanations and waivers, as the commands and the passes take them.

use std::path::PathBuf;

use cgra_tv_check::waiver::Waivers;
use cgra_tv_explain::condition::Options;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;

use crate::terminal;

#[derive(clap::Args, Default)]
pub struct Explaining {
    /// Spend up to 20 s on explaining each failure, and not a fraction of a second
    #[arg(long)]
    pub explain: bool,
    /// What a formula loses for each benign sample that it covers, where a failing one gains 1 [default: 8]
    #[arg(long, short = 'w', value_name = "W")]
    pub benign_weight: Option<f64>,
    /// What it loses for each predicate [default: 4]
    #[arg(long, short = 'p', value_name = "P")]
    pub predicate_cost: Option<f64>,
    /// Ask nothing of the inputs that a formula in this file covers
    #[arg(long, value_name = "FILE")]
    pub waivers: Option<PathBuf>,
}

impl Explaining {
    pub fn options(&self, assumptions: &Assumptions) -> Result<Options> {
        let usual = Options::default();
        let weight = |given: Option<f64>, usual: f64, name: &str| {
            Some(given.unwrap_or(usual))
                .filter(|weight| (0.0..=1e9).contains(weight))
                .ok_or_else(|| Error::usage(format!("{name} must be from 0 to 1e9")))
        };
        let read = |path| Waivers::parse(&Text::read(path)?);
        let mut waivers = self.waivers.as_deref().map(read).transpose()?.unwrap_or_default();
        waivers.assume(assumptions.formulas())?;
        Ok(Options {
            benign_weight: weight(self.benign_weight, usual.benign_weight, "benign-weight")?,
            predicate_cost: weight(self.predicate_cost, usual.predicate_cost, "predicate-cost")?,
            is_thorough: self.explain,
            waivers,
            ..usual
        })
    }
}

/// A waiver that applies to nothing may be why a check failed. Where all are proved, it is only worth a warning.
pub fn require_used<'a>(options: &Options, mut checks: impl Iterator<Item = &'a Check>) -> Result<()> {
    let is_proved = checks.all(|check| check.verdict.is_proved());
    for unused in options.waivers.unused() {
        if !is_proved {
            return Err(unused);
        }
        terminal::complain(&format!("warning: {unused}"));
    }
    Ok(())
}
