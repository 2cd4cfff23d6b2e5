//! Renamings that can be taken back, so that a folder is changed wholly or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Default)]
pub struct Moves {
    done: Vec<Move>,
    new_folders: Vec<PathBuf>,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

impl Moves {
    /// Makes the folders that `to` needs.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = to.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.new_folders.push(folder.into());
        }
        fs::rename(from, to)?;
        self.done.push(Move { from: from.into(), to: to.into() });
        Ok(())
    }

    pub fn undo(&mut self) {
        while let Some(Move { from, to }) = self.done.pop() {
            // A folder that was made since may have taken the place of a file.
            let _ = fs::remove_dir(&from);
            let _ = fs::rename(to, from);
        }
        while let Some(folder) = self.new_folders.pop() {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// Those between `root` and `file`, which is relative to it.
pub fn remove_empty_parents(root: &Path, file: &Path) {
    for folder in file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        // This fails, as it should, on a folder that still holds something.
        let _ = fs::remove_dir(root.join(folder));
    }
}

/// The first of `stem`, `stem-2`, `stem-3` and so on that is free.
pub fn first_free(stem: &str, is_free: impl Fn(&Path) -> bool) -> PathBuf {
    let names = std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem}-{number}")));
    names.map(PathBuf::from).find(|name| is_free(name)).expect("names do not run out")
}
