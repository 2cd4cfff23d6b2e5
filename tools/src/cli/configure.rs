//! `cgra-tv configure`.

use std::path::PathBuf;
use std::time::Instant;

use cgra_tv_core::configure::{Answer, Problem};
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::{self, Check};
use cgra_tv_core::text::Text;

use crate::terminal;

#[derive(clap::Args)]
pub struct Options {
    /// A TOML file with the tile and the streams that it should give
    problem: PathBuf,
    /// Architecture file, whose memory tile is taken unless the problem names another [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
    /// Time limit for the whole search
    #[arg(long, value_name = "SECONDS", default_value_t = 300.0)]
    timeout: f64,
    /// Write the report here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn configure(options: &Options) -> Result<u8> {
    let read_files = || [&options.problem].into_iter().chain(&options.arch).map(PathBuf::as_path);
    options.json.iter().try_for_each(|json| super::refuse_overwriting(json, read_files()))?;
    let (text, timeout) = (Text::read(&options.problem)?, crate::outcome::timeout(options.timeout)?);
    let problem = Problem::parse(&text, &super::architecture(options.arch.as_deref())?)?;
    let (started, progress) = (Instant::now(), crate::progress::bar(1).with_message("searching"));
    let (mut check, values) = match problem.solve(timeout) {
        Answer::Found(values) => (Check::proved(), Some(values)),
        Answer::Impossible => {
            (Check::from_error(Error::broken_rule(&text.whole(), "no configuration gives these streams"))?, None)
        }
        Answer::Unknown(reason) => (Check::from_error(Error::unmodelled(&text.whole(), reason))?, None),
    };
    drop(progress);
    check.name = options.problem.file_stem().unwrap_or_default().to_string_lossy().into();
    (check.stage, check.seconds) = ("configuration".into(), started.elapsed().as_secs_f64());
    let numbers = values.iter().flatten().map(|(name, value)| (name.clone(), value.low_u64().into()));
    let mut json = report::to_json(std::slice::from_ref(&check));
    json["configuration"] = values.as_ref().map(|_| numbers.collect::<serde_json::Map<_, _>>()).into();
    options.json.iter().try_for_each(|path| super::write_whole(path, format!("{json:#}\n").as_bytes()))?;
    terminal::say(&format!(
        "{:8}{} ({} words, {:.3} s)",
        check.verdict.to_string(),
        check.name,
        problem.words(),
        check.seconds
    ));
    match (&values, &check.reason) {
        (Some(values), _) => {
            values.iter().for_each(|(name, value)| terminal::say(&format!("  {name} = {}", value.low_u64())));
            terminal::say("  any other setting is 0");
        }
        (_, reason) => {
            terminal::complain(&format!("{}: error: {}", text.name(), reason.as_deref().unwrap_or_default()))
        }
    }
    Ok(check.verdict.exit_status())
}
