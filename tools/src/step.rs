//! One step of someone's pipeline: every function before it against the same function after it.

use std::path::{Path, PathBuf};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::Check;
use cgra_tv_core::text::Text;
use cgra_tv_dialects::semantics::Library;
use cgra_tv_dialects::{Artefact, Stage, mlir};
use cgra_tv_validate::{FunctionOptions, Validator};
use rayon::prelude::*;

pub const MAX_UNROLL: u32 = 4096;

pub fn function_options(semantics: Option<&Path>, may_alias: bool, unroll: Option<u32>) -> Result<FunctionOptions> {
    let library = semantics.map(|path| Library::new(mlir::parse(&Text::read(path)?)?)).transpose()?.unwrap_or_default();
    let unroll = unroll.map_or(FunctionOptions::default().unroll, |bound| bound as usize);
    Ok(FunctionOptions { library, may_alias, unroll })
}

/// Each check with the stage of its later side.
pub fn compare(validator: Validator, earlier: &[Artefact], later: &[Artefact]) -> Result<Vec<(Check, Stage)>> {
    let check = |before: &Artefact| match later
        .iter()
        .find(|after| after.name == before.name || (&*before.name, &*after.name) == ("before", "after"))
    {
        Some(after)
            if after.stage() == Stage::Source
                && before.is_part_of_callers(|name| earlier.iter().any(|caller| caller.name == name)) =>
        {
            Ok(None)
        }
        Some(after) => Ok(Some((validator.check(before, after, |_| ())?, after.stage()))),
        None if before.is_private() => Ok(None),
        None => Ok(Some((Check::absent(&before.name, before.stage()), before.stage()))),
    };
    let checks: Vec<Result<_>> = earlier.par_iter().with_max_len(1).map(check).collect();
    checks.into_iter().filter_map(Result::transpose).collect()
}

/// To a new folder inside `parent`, or else inside the temporary folder.
pub fn keep_reproducer(check: &mut Check, parent: Option<&Path>) -> Result<()> {
    let files = std::mem::take(&mut check.reproducer);
    if files.is_empty() {
        return Ok(());
    }
    let name: String = crate::cli::file_name(&check.name).chars().take(100).collect();
    let create = || -> std::io::Result<PathBuf> {
        let folder = match parent {
            None => tempfile::Builder::new().prefix(&format!("cgra-tv-{name}-")).tempdir()?.keep(),
            Some(parent) => {
                let mut folders = std::iter::once(name.clone())
                    .chain((2..).map(|number| format!("{name}-{number}")))
                    .map(|name| parent.join(name));
                let folder = folders.find(|folder| !folder.exists()).expect("names do not run out");
                std::fs::create_dir_all(&folder).map(|()| folder)?
            }
        };
        files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
        std::fs::set_permissions(folder.join("run.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map(|()| folder)
    };
    let folder =
        create().map_err(|error| Error::in_file(parent.map_or_else(std::env::temp_dir, PathBuf::from), error))?;
    check.reproducer_folder = Some(folder.display().to_string());
    Ok(())
}
