//! Where the files that a bridge names are, so that it needs no path of one machine.

use std::path::{Path, PathBuf};

use cgra_tv_ir::error::{Error, Place, Result};

/// A string of a bridge file, such as a path, with its place.
#[derive(Clone, Debug)]
pub struct Setting {
    pub text: String,
    pub place: Place,
}

impl Setting {
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::bad_input(&self.place, problem)
    }

    /// Beside the bridge file that names it.
    pub fn beside(&self) -> PathBuf {
        let folder = Path::new(&*self.place.file).parent().unwrap_or(Path::new(""));
        folder.join(
            self.text
                .strip_prefix("./")
                .filter(|rest| !rest.is_empty() && !rest.starts_with('/'))
                .unwrap_or(&self.text),
        )
    }

    /// Beside the bridge file, under a folder of `CGRA_TV_PATH`, among the installed cores, or in `../shared`.
    pub fn find(&self) -> Result<PathBuf> {
        let listed = std::env::var_os("CGRA_TV_PATH").unwrap_or_default();
        let installed = crate::verilog::installations().flat_map(|target| {
            [Some(target.join("cores")), target.ancestors().nth(2).map(|above| above.join("shared"))]
        });
        let folders =
            std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty()).chain(installed.flatten());
        let mut candidates = [self.beside()].into_iter().chain(folders.map(|folder| folder.join(&self.text)));
        candidates.find(|path| path.exists()).ok_or_else(|| {
            self.error(format!(
                "{} is not beside this file, under CGRA_TV_PATH, among the cores that `make setup` installs, or in ../shared",
                self.text
            ))
        })
    }

    /// Under `root`, unless there is none or the path begins with `./` or `../`.
    pub fn under(&self, root: Option<&Path>) -> Result<PathBuf> {
        let root = root.filter(|_| !self.text.starts_with("./") && !self.text.starts_with("../"));
        let path = root.map_or_else(|| self.beside(), |root| root.join(&self.text));
        if path.exists() { Ok(path) } else { Err(self.error(format!("there is no {}", path.display()))) }
    }
}
