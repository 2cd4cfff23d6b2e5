//! `cgra-tv rtl`, and the option `--rtl` of the other commands.

use std::path::PathBuf;

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::rtl;
use itertools::Itertools;

use super::Pending;
use crate::terminal;

/// Who is blamed when the Verilog fails.
pub const CULPRIT: &str = "the Verilog";

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the Verilog
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Architecture file [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
}

/// A file that would change is first copied to `previous`, since it may hold the user's edits.
pub fn write(options: &Options) -> Result<u8> {
    let (folder, files) = (&options.output, rtl::files(&super::architecture(options.arch.as_deref())?));
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    let paths = files.keys().map(|name| folder.join(name)).collect_vec();
    let pending: Vec<Pending> =
        paths.iter().zip(files.values()).map(|(path, text)| Pending::write(path, text.as_bytes())).try_collect()?;
    let changed = files
        .iter()
        .filter(|(name, text)| std::fs::read(folder.join(name)).is_ok_and(|old| old != text.as_bytes()))
        .collect_vec();
    if !changed.is_empty() {
        let mut names = std::iter::once(super::publish::PREVIOUS.to_string())
            .chain((2..).map(|number| format!("previous-{number}")));
        let kept =
            names.find_map(|name| Some(folder.join(name)).filter(|path| !path.exists())).expect("names do not run out");
        let copy = |(name, _): &(&String, _)| std::fs::copy(folder.join(name), kept.join(name)).map(drop);
        std::fs::create_dir(&kept)
            .and_then(|()| changed.iter().try_for_each(copy))
            .map_err(|error| Error::in_file(&kept, error))?;
        terminal::say(&format!(
            "kept the earlier {} in {}",
            changed.iter().map(|(name, _)| name).format(", "),
            kept.display()
        ));
    }
    pending.into_iter().try_for_each(Pending::publish)?;
    terminal::say(&format!("wrote {} files to {}; the top module is {}", files.len(), folder.display(), rtl::TOP));
    Ok(0)
}
