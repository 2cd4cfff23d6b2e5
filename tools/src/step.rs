//! One step of someone's pipeline: every function before it against the same function after it.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cgra_tv_check::Verdict;
use cgra_tv_dialects::semantics::Library;
use cgra_tv_dialects::{Loss, Stage, mlir};
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::scratch::Folder;
use cgra_tv_validate::{FunctionOptions, Validator};
use rayon::prelude::*;

pub const MAX_UNROLL: u32 = 4096;

pub fn function_options(semantics: Option<&Path>, may_alias: bool, unroll: Option<u32>) -> Result<FunctionOptions> {
    let library = semantics.map(|path| Library::new(mlir::parse(&Text::read(path)?)?)).transpose()?.unwrap_or_default();
    let unroll = unroll.map_or(FunctionOptions::default().unroll, |bound| bound as usize);
    Ok(FunctionOptions { library, may_alias, unroll })
}

/// Which functions need no check of their own.
pub struct Selection {
    /// A pass may fit a private function to its callers, so it is checked as a part of them.
    parts_of_callers: HashSet<String>,
}

impl Selection {
    /// `earlier` is all that is to be checked.
    pub fn of(earlier: &[Artefact]) -> Self {
        Self { parts_of_callers: Artefact::only_called_by_others(earlier).map(|callee| callee.name.clone()).collect() }
    }

    /// `after` is the counterpart of `before`, if it has one.
    pub fn skips(&self, before: &Artefact, after: Option<&Artefact>) -> bool {
        match after {
            Some(after) => after.stage() == Stage::Source && self.parts_of_callers.contains(&before.name),
            None => before.may_vanish(),
        }
    }
}

/// A failure for each public global, or the like, that the step did not keep.
pub fn compare_exports(earlier: &[Artefact], later: &[Artefact]) -> Result<Vec<Check>> {
    let failure = |Loss { name, error }| Ok(Check::new(&name, Stage::Source, Verdict::from_error(error)?));
    Artefact::lost_exports(earlier, later).into_iter().map(failure).collect()
}

/// Each check with the stage of its later side.
pub fn compare(validator: Validator, earlier: &[Artefact], later: &[Artefact]) -> Result<Vec<(Check, Stage)>> {
    let selection = Selection::of(earlier);
    let by_name: HashMap<&str, &Artefact> = later.iter().map(|after| (after.name.as_str(), after)).collect();
    let check = |before: &Artefact| {
        let renamed = || by_name.get("after").filter(|_| before.name == "before");
        match by_name.get(before.name.as_str()).or_else(renamed).copied() {
            after if selection.skips(before, after) => Ok(None),
            Some(after) => Ok(Some((validator.check(before, after, |_| ())?, after.stage()))),
            None => Ok(Some((Check::absent(&before.name, before.stage()), before.stage()))),
        }
    };
    let checks: Vec<Result<_>> = earlier.par_iter().with_max_len(1).map(check).collect();
    let exports = compare_exports(earlier, later)?.into_iter().map(|check| Ok((check, Stage::Source)));
    checks.into_iter().filter_map(Result::transpose).chain(exports).collect()
}

/// To a new folder inside `parent`, or else inside the temporary folder. If that fails, the check says so in a note.
pub fn keep_reproducer(check: &mut Check, parent: Option<&Path>) {
    let files = check.verdict.refutation_mut().map_or(Vec::new(), |own| std::mem::take(&mut own.reproducer));
    if files.is_empty() {
        return;
    }
    let name: String = crate::cli::file_name(&check.name).chars().take(100).collect();
    match write_reproducer(&name, &files, parent) {
        Ok(folder) => check.reproducer_folder = Some(folder.display().to_string()),
        Err(error) => {
            let parent = parent.map_or_else(std::env::temp_dir, PathBuf::from);
            check
                .verdict
                .remarks_mut()
                .notes
                .push(format!("the reproducer could not be saved in {}: {error}", parent.display()));
        }
    }
}

/// The folder stays, and gets its name, only once it is whole.
fn write_reproducer(name: &str, files: &[(&str, String)], parent: Option<&Path>) -> io::Result<PathBuf> {
    let prefix = format!("cgra-tv-{name}-");
    let draft = match parent {
        Some(parent) => fs::create_dir_all(parent).and_then(|()| Folder::new_in(parent, &prefix))?,
        None => Folder::new(&prefix)?,
    };
    files.iter().try_for_each(|(name, text)| fs::write(draft.path().join(name), text))?;
    fs::set_permissions(draft.path().join("run.sh"), PermissionsExt::from_mode(0o755))?;
    let Some(parent) = parent else { return Ok(draft.keep()) };
    let names = std::iter::once(name.to_string()).chain((2..).map(|number| format!("{name}-{number}")));
    let is_free = |folder: &PathBuf| folder.symlink_metadata().is_err();
    let folder = names.map(|name| parent.join(name)).find(is_free).expect("names do not run out");
    fs::rename(draft.path(), &folder)?;
    draft.keep();
    Ok(folder)
}
