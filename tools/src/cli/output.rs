//! Single files that the commands write. Each is whole or absent, and none takes the place of a file that is needed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::scratch;
use cgra_tv_validate::digest::sha256;
use itertools::Itertools;

use super::publish;
use crate::terminal;

/// A file that is written in full, and not yet in its place.
pub struct Pending<'a> {
    path: &'a Path,
    /// `None` for a device, a pipe or a symbolic link, which is written directly.
    file: Option<scratch::File>,
    bytes: &'a [u8],
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl<'a> Pending<'a> {
    pub fn write(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        let present = path.symlink_metadata().ok();
        if path.is_dir() {
            return Err(Error::in_file(path, "is a folder"));
        } else if present.as_ref().is_some_and(|present| !present.is_file()) {
            return Ok(Self { path, file: None, bytes });
        } else if !folder_of(path).is_dir() {
            return Err(Error::in_file(path, "its folder does not exist"));
        }
        let failure = |error| Error::in_file(path, error);
        let file = scratch::File::write_in(folder_of(path), bytes).map_err(failure)?;
        if let Some(present) = present {
            fs::set_permissions(file.path(), present.permissions()).map_err(failure)?;
        }
        Ok(Self { path, file: Some(file), bytes })
    }

    pub fn publish(self) -> Result<()> {
        let done = match self.file {
            Some(file) => file.persist(self.path),
            None => fs::write(self.path, self.bytes),
        };
        done.map_err(|error| Error::in_file(self.path, error))
    }
}

/// Writes all of `bytes` or nothing, to a file that the user has named.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    Pending::write(path, bytes)?.publish()
}

/// Writes every file, or none.
pub fn write_all<'a>(paths: impl Iterator<Item = &'a PathBuf>, contents: &'a [Vec<u8>]) -> Result<()> {
    let pending: Vec<Pending> = paths.zip(contents).map(|(path, bytes)| Pending::write(path, bytes)).try_collect()?;
    // A pipe may keep us waiting, and a signal must still end that.
    let (files, direct): (Vec<_>, Vec<_>) = pending.into_iter().partition(|pending| pending.file.is_some());
    direct.into_iter().try_for_each(Pending::publish)?;
    scratch::uninterrupted(|| files.into_iter().try_for_each(Pending::publish))
}

/// How a format spells a comment of one line.
#[derive(Clone, Copy)]
pub enum Comment {
    /// SMT-LIB and BTOR2.
    Semicolon,
    Vcd,
}

impl Comment {
    fn seal(self, text: &str) -> String {
        let words = format!("written by cgra-tv, sha256 {}", sha256(text));
        match self {
            Self::Semicolon => format!("; {words}\n"),
            Self::Vcd => format!("$comment {words} $end\n"),
        }
    }

    fn is_sealed(self, text: &str) -> bool {
        let body = text.len().checked_sub(self.seal("").len()).and_then(|end| text.split_at_checked(end));
        body.is_some_and(|(body, last_line)| last_line == self.seal(body))
    }
}

/// Writes a file whose name we chose, and that may therefore be one of the user's. Its last line is a digest of the
/// rest. A file that lacks such a line is not replaced, but renamed.
pub fn write_sealed(path: &Path, text: &str, comment: Comment) -> Result<()> {
    let body = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    let is_ours =
        |present: fs::Metadata| present.is_file() && fs::read_to_string(path).is_ok_and(|old| comment.is_sealed(&old));
    if path.symlink_metadata().is_ok_and(|present| !is_ours(present)) {
        let name = format!("{}.kept", path.file_name().unwrap_or_default().display());
        let is_free = |name: &Path| folder_of(path).join(name).symlink_metadata().is_err();
        let kept = path.with_file_name(publish::first_free(&name, is_free));
        fs::rename(path, &kept).map_err(|error| Error::in_file(path, error))?;
        terminal::complain(&format!("note: kept the earlier {} as {}", path.display(), kept.display()));
    }
    write_whole(path, (body.clone() + &comment.seal(&body)).as_bytes())
}

/// Whether both lead to one regular file, which need not exist yet.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let resolved = |path: &Path| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    match (first.metadata(), second.metadata()) {
        (Ok(first), Ok(second)) => first.is_file() && (first.dev(), first.ino()) == (second.dev(), second.ino()),
        (Err(_), Err(_)) => resolved(first).is_some_and(|first| Some(first) == resolved(second)),
        _ => false,
    }
}

/// Refuses to write over a file that the command reads.
pub fn refuse_overwriting<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    match output.exists() && inputs.into_iter().any(|input| is_same_file(input, output)) {
        true => Err(Error::in_file(output, "is an input, and would be overwritten")),
        false => Ok(()),
    }
}

/// Refuses to write two things to one file.
pub fn refuse_sharing(outputs: &[&Path]) -> Result<()> {
    match outputs.iter().array_combinations().find(|[first, second]| is_same_file(first, second)) {
        Some([output, _]) => Err(Error::in_file(output, "is given for two outputs")),
        None => Ok(()),
    }
}
