//! `cgra-tv configure`.

use std::path::PathBuf;

use cgra_tv_explain::report;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::configuration::Problem;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Engine, Prover};
use cgra_tv_validate::configuration::{self, Configuration};
use cgra_tv_validate::entry::Entry;

use crate::terminal;

#[derive(clap::Args)]
pub struct Options {
    /// A TOML file with the tile and the streams that it should give
    problem: PathBuf,
    /// Architecture file, whose memory tile is taken unless the problem names another [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
    /// Time limit for reading the tile and for the whole search
    #[arg(long, value_name = "SECONDS", default_value_t = 300.0)]
    timeout: f64,
    /// Write the report here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    granting: super::Granting,
    #[command(flatten)]
    emitting: super::Emitting,
}

pub fn configure(options: &Options) -> Result<u8> {
    let read_files = || [&options.problem].into_iter().chain(&options.arch).map(PathBuf::as_path);
    options.json.iter().try_for_each(|json| super::refuse_overwriting(json, read_files()))?;
    let (text, timeout) = (Text::read(&options.problem)?, crate::outcome::timeout(options.timeout)?);
    let assumptions = options.granting.assumptions()?;
    if let Some(formula) = assumptions.formulas().first() {
        return Err(Error::usage(format!(
            "a tile has no arguments for {formula:?} to be about; `hold` fixes its inputs"
        )));
    }
    let prover = options.emitting.prover(Prover::new(Engine::Auto, timeout)).started();
    let architecture = super::architecture_within(options.arch.as_deref(), timeout)?;
    let name = options.problem.file_stem().unwrap_or_default().to_string_lossy();
    let entry = Entry { name: &name, stage: "configuration", assumptions: &assumptions };
    let search = |problem: &Problem, prover: &Prover| {
        let _progress = crate::progress::bar(1).with_message("searching");
        cgra_tv_lower::configure::search(problem, &assumptions, prover)
    };
    let Configuration { check, words, values } =
        configuration::configure(entry, &text, &architecture, &prover, search)?;
    let numbers = values.iter().flatten().map(|(name, value)| (name.clone(), (*value).into()));
    let mut json = report::to_json(std::slice::from_ref(&check));
    json["configuration"] = values.as_ref().map(|_| numbers.collect::<serde_json::Map<_, _>>()).into();
    crate::unchecked::add_scope(&mut json, &assumptions.list(), &[]);
    let saved = options.json.iter().try_for_each(|path| super::write_whole(path, format!("{json:#}\n").as_bytes()));
    let saved = saved.and(options.emitting.write(std::slice::from_ref(&check)));
    terminal::say(&format!(
        "{:8}{} ({} words, {:.3} s)",
        check.verdict.status().to_string(),
        check.name,
        words,
        check.seconds
    ));
    match (&values, &check.verdict.reason()) {
        (Some(values), _) => {
            values.iter().for_each(|(name, value)| terminal::say(&format!("  {name} = {value}")));
            terminal::say("  any other setting is 0");
        }
        (_, reason) => {
            let place = check.verdict.place().cloned().unwrap_or(text.whole());
            terminal::complain(&format!("{place}: error: {}", reason.as_deref().unwrap_or_default()));
        }
    }
    super::pe::print_grants(&assumptions);
    options.granting.warn_of_unused(&[]);
    crate::outcome::despite(check.verdict.status().exit_status(), saved)
}
