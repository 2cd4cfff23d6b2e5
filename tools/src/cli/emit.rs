//! The option `--emit`, which every command that proves something has.

use std::path::PathBuf;

use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::{Prover, Transcript};
use cgra_tv_validate::emit::{self, Emitted};

use super::{Comment, file_name, write_sealed};
use crate::terminal;

#[derive(clap::Args)]
pub struct Emitting {
    /// Write each obligation as SMT-LIB, and as BTOR2 where it has state
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
}

impl Emitting {
    /// A prover whose checks keep their obligations, if those are wanted.
    pub fn prover(&self, prover: Prover) -> Prover {
        if self.emit.is_some() { prover.recording(&Transcript::default()) } else { prover }
    }

    pub fn write(&self, checks: &[Check]) -> Result<()> {
        let Some(folder) = &self.emit else { return Ok(()) };
        std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
        let files = emit::files(checks, file_name);
        if files.is_empty() {
            terminal::complain("warning: --emit wrote nothing, since these checks ended before their first obligation");
        }
        let write = |Emitted { file_name, text }| write_sealed(&folder.join(file_name), &text, Comment::Semicolon);
        files.into_iter().try_for_each(write)
    }
}
