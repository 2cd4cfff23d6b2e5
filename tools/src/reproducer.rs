//! Saves the reproducer of a failure.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cgra_tv_explain::report::Check;
use cgra_tv_solve::scratch::Folder;

use crate::cli;

/// To a new folder inside `parent`, or else inside the temporary folder. If that fails, the check says so in a note.
pub fn keep(check: &mut Check, parent: Option<&Path>) {
    let files = check.verdict.refutation_mut().map_or(Vec::new(), |own| std::mem::take(&mut own.reproducer));
    if files.is_empty() {
        return;
    }
    let name: String = cli::file_name(&check.name).chars().take(100).collect();
    match write(&name, &files, parent) {
        Ok(folder) => check.saved.reproducer = Some(folder.display().to_string()),
        Err(error) => {
            let parent = parent.map_or_else(std::env::temp_dir, PathBuf::from);
            let note = format!("the reproducer could not be saved in {}: {error}", parent.display());
            check.verdict.remarks_mut().notes.push(note);
        }
    }
}

/// The folder stays, and gets its name, only once it is whole.
fn write(name: &str, files: &[(&str, String)], parent: Option<&Path>) -> io::Result<PathBuf> {
    let prefix = format!("cgra-tv-{name}-");
    let draft = match parent {
        Some(parent) => fs::create_dir_all(parent).and_then(|()| Folder::new_in(parent, &prefix))?,
        None => Folder::new(&prefix)?,
    };
    files.iter().try_for_each(|(name, text)| fs::write(draft.path().join(name), text))?;
    fs::set_permissions(draft.path().join("run.sh"), PermissionsExt::from_mode(0o755))?;
    let Some(parent) = parent else { return Ok(draft.keep()) };
    let folder = parent.join(cli::first_free(name, |name| parent.join(name).symlink_metadata().is_err()));
    fs::rename(draft.path(), &folder)?;
    draft.keep();
    Ok(folder)
}
