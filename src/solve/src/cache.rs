//! Where results are kept between runs.

use std::path::PathBuf;

/// The user's own folder, and what tells this build of the program from any other. `None` if either is not known.
pub fn folder_and_build() -> Option<(PathBuf, String)> {
    let program = std::env::current_exe().and_then(|path| path.metadata()).ok()?;
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = variable("CGRA_TV_CACHE").or_else(|| Some(shared()?.join("cgra-tv")))?;
    Some((folder, format!("{:?}", (program.len(), program.modified().ok()?))))
}
