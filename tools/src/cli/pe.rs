//! `cgra-tv pe`.

use std::path::PathBuf;

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Custom, Pe};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_lower::{Ability, Survey};
use itertools::Itertools;

use crate::terminal::say;

#[derive(clap::Args)]
pub struct Options {
    /// Architecture file [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
    /// Write the list here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    granting: super::Granting,
}

pub fn list(options: &Options) -> Result<u8> {
    options.json.iter().try_for_each(|json| super::refuse_overwriting(json, options.arch.as_deref()))?;
    let architecture = super::architecture(options.arch.as_deref())?;
    let assumptions = options.granting.assumptions()?;
    architecture.require_agreed(&assumptions).map_err(Error::for_whole_command)?;
    let (pe, progress) = (architecture.pe(), crate::progress::bar(1).with_message("synthesizing rules"));
    let survey = cgra_tv_lower::survey(pe);
    drop(progress);
    let name = if let Pe::Custom(custom) = pe { custom.name.clone() } else { format!("{pe:?}").to_lowercase() };
    let mut json = serde_json::json!(survey);
    (json["version"], json["pe"], json["architecture"]) = (1.into(), name.clone().into(), architecture.hash().into());
    json["assumptions"] = assumptions.list().into();
    options.json.iter().try_for_each(|path| super::write_whole(path, format!("{json:#}\n").as_bytes()))?;

    say(&format!("{name}: {} bits of configuration, architecture {}", pe.instruction_width(), architecture.hash()));
    if let Pe::Custom(custom) = pe {
        print_ports(custom);
    }
    print_survey(&survey);
    print_grants(&assumptions);
    options.granting.warn_of_unused(&[]);
    Ok(0)
}

/// For a command that has no checks to list them with.
pub fn print_grants(assumptions: &Assumptions) {
    if !assumptions.list().is_empty() {
        say(&format!("assuming {}", assumptions.list().join(", ")));
    }
}

fn print_ports(custom: &Custom) {
    let line =
        |title: &str, names: String| say(&format!("  {title:14}{}", if names.is_empty() { "none" } else { &names }));
    line(
        "instruction",
        custom
            .settings
            .iter()
            .map(|(name, width)| if *width == 1 { name.clone() } else { format!("{name}[{}:0]", width - 1) })
            .join(", "),
    );
    for network in Network::ALL {
        let pins = custom.pins.iter().filter(|(pin, _)| pin.network() == network);
        line(
            &format!("{} inputs", network.name()),
            pins.map(|(pin, name)| format!("{name} ({})", pin.name())).join(", "),
        );
        line(&format!("{} outputs", network.name()), custom.results[network as usize].join(", "));
    }
}

fn print_survey(Survey { abilities, lacks, undecided }: &Survey) {
    let width = abilities.iter().map(|ability| ability.operation.len()).max().unwrap_or(0);
    let (single, several): (Vec<_>, Vec<_>) = abilities.iter().partition(|ability| ability.pes <= 1);
    say("in one PE, proved for all operands #1, #2 and #3 (other inputs are 0):");
    single.iter().for_each(|Ability { operation, how, .. }| say(&format!("  {operation:width$}  {how}")));
    say("in several PEs:");
    several.iter().for_each(|Ability { operation, pes, how }| say(&format!("  {operation:width$}  {pes} PEs, {how}")));
    say(&format!("lacks: {}", if lacks.is_empty() { "nothing".into() } else { lacks.join(", ") }));
    if !undecided.is_empty() {
        say(&format!("  the search for an instruction ran out of time for {}", undecided.join(", ")));
    }
}
