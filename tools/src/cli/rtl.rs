//! `cgra-tv rtl`, and the option `--rtl` of the other commands.

use std::path::{Path, PathBuf};

use cgra_tv_fabric::rtl;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::scratch;
use itertools::Itertools;

use super::Pending;
use crate::terminal;

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the Verilog
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Architecture file [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
    #[command(flatten)]
    granting: super::Granting,
}

pub fn write(options: &Options) -> Result<u8> {
    let (architecture, assumptions) = (super::architecture(options.arch.as_deref())?, options.granting.assumptions()?);
    // The PE is printed as Yosys read it.
    architecture.require_agreed(&assumptions).map_err(Error::for_whole_command)?;
    let (folder, files) = (&options.output, rtl::files(&architecture));
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    let paths = files.keys().map(|name| folder.join(name)).collect_vec();
    let pending: Vec<Pending> =
        paths.iter().zip(files.values()).map(|(path, text)| Pending::write(path, text.as_bytes())).try_collect()?;
    let would_change = |(name, text): &(&String, &String)| {
        folder.join(name).exists() && !std::fs::read(folder.join(name)).is_ok_and(|old| old == text.as_bytes())
    };
    let changed = files.iter().filter(would_change).map(|(name, _)| name.as_str()).collect_vec();
    scratch::uninterrupted(|| {
        keep_earlier(folder, &changed)?;
        pending.into_iter().try_for_each(Pending::publish)
    })?;
    terminal::say(&format!("wrote {} files to {}; the top module is {}", files.len(), folder.display(), rtl::TOP));
    super::pe::print_grants(&assumptions);
    options.granting.warn_of_unused(&[]);
    Ok(0)
}

/// Copies files to a new `previous` folder, since they may hold the user's edits. Fails if one cannot be read.
fn keep_earlier(folder: &Path, names: &[&str]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let later = (2..).map(|number| format!("previous-{number}"));
    let mut candidates = [super::publish::PREVIOUS.to_string()].into_iter().chain(later).map(|name| folder.join(name));
    let kept = candidates.find(|path| path.symlink_metadata().is_err()).expect("names do not run out");
    std::fs::create_dir(&kept).map_err(|error| Error::in_file(&kept, error))?;
    for name in names {
        std::fs::copy(folder.join(name), kept.join(name)).map_err(|error| Error::in_file(folder.join(name), error))?;
    }
    terminal::say(&format!("kept the earlier {} in {}", names.iter().format(", "), kept.display()));
    Ok(())
}
