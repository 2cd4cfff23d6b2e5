//! The files in the folder that `--mlir-print-ir-tree-dir` writes.
//!
//! Each op has a folder, inside that of the op around it. A file is named by a count for each op around the one that it
//! holds, by one for that op, and then by the pass. An op's count rises with each of its dumps, so the counts give the order.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

/// What file managers leave, apart from hidden files.
const LITTER: [&str; 2] = ["Thumbs.db", "desktop.ini"];

pub struct Dump {
    /// At least one.
    pub counts: Vec<u64>,
    pub path: PathBuf,
    pub pass: String,
}

impl Dump {
    fn named(path: &Path) -> Option<Self> {
        let mut pass = path.file_name()?.to_str()?.strip_suffix(".mlir")?;
        let mut counts = Vec::new();
        while let Some((count, rest)) = pass.split_once('_').and_then(|(count, rest)| Some((count.parse().ok()?, rest)))
        {
            counts.push(count);
            pass = rest;
        }
        (!counts.is_empty()).then(|| Self { counts, pass: pass.into(), path: path.into() })
    }

    /// The folder of the op that it holds.
    pub fn op(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

pub struct Folder {
    /// In the order in which they were taken.
    pub dumps: Vec<Dump>,
    /// The files that are not named as dumps are.
    pub others: Vec<PathBuf>,
}

impl Folder {
    pub fn read(root: &Path) -> Result<Self> {
        let is_shown = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && !LITTER.contains(&&*name)
        };
        let (mut dumps, mut others) = (Vec::new(), Vec::new());
        let entries = walkdir::WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|error| Error::in_file(root, error))?;
            match Dump::named(entry.path()) {
                _ if entry.file_type().is_dir() => {}
                Some(dump) => dumps.push(dump),
                None => others.push(entry.into_path()),
            }
        }
        if let Some(dump) = dumps.iter().duplicates_by(|&dump| (dump.op(), &dump.counts)).next() {
            return Err(Error::in_file(&dump.path, "has the number of another dump; empty the folder before each run"));
        } else if dumps.is_empty() {
            return Err(Error::in_file(
                root,
                "holds no dumps; --mlir-print-ir-tree-dir needs --mlir-print-ir-after-all",
            ));
        }
        dumps.sort_by(|a, b| a.counts.cmp(&b.counts));
        Ok(Self { dumps, others })
    }

    /// The dumps whose numbers show that one before them is missing.
    pub fn after_gaps(&self) -> Vec<&Dump> {
        // The outermost op's 0 also goes to the ops inside it, when they are dumped first.
        let mut outermost: HashSet<u64> = HashSet::new();
        let mut latest: BTreeMap<&Path, &[u64]> = BTreeMap::new();
        let mut found = Vec::new();
        for dump in &self.dumps {
            let first = dump.counts[0];
            let is_new = outermost.insert(first);
            let skips_outermost = is_new && first > 0 && (dump.counts.len() > 1 || !outermost.contains(&(first - 1)));
            // Between two passes on the op around it, an op may be replaced by one that has another count.
            let skips_own = match (latest.insert(dump.op(), &dump.counts), &dump.counts[..]) {
                (Some([old_outer @ .., old]), [outer @ .., own]) => {
                    !outer.is_empty() && outer == old_outer && own - old > 1
                }
                _ => false,
            };
            if skips_outermost || skips_own {
                found.push(dump);
            }
        }
        found
    }
}
