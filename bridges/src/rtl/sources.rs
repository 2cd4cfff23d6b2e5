//! All the text that a design is made of, under names of our own, so that no user's path stands in a script.

use std::path::{Path, PathBuf};

use cgra_tv_core::error::{Place, Result};
use cgra_tv_core::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::file::Side;
use crate::locate::Spelt;

const MAX_FILES: usize = 10_000;

pub struct Sources {
    /// Each file's path and its text, in which an include names a copy. The first `read` are read, in order.
    pub(super) files: Vec<(PathBuf, String)>,
    pub(super) read: usize,
    pub(super) top: Spelt,
    pub(super) parameters: Vec<(String, String)>,
    pub(super) macros: Vec<(String, String)>,
}

/// Text that stays one word in a script of Yosys.
fn plain(text: &str, owner: &Spelt, others: &str) -> Result<String> {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter) || others.contains(letter))
    {
        true if !text.is_empty() => Ok(text.into()),
        _ => Err(owner.error(format!("{text:?} is not supported here: use letters, digits and _${others}"))),
    }
}

impl Sources {
    pub fn of_texts(files: Vec<(PathBuf, String)>, top: &Spelt) -> Result<Self> {
        plain(&top.text, top, "")?;
        Ok(Self { read: files.len(), files, top: top.clone(), parameters: Vec::new(), macros: Vec::new() })
    }

    pub fn read(side: &Side, top: &Spelt) -> Result<Self> {
        let root = side.root.as_ref().map(Spelt::find).transpose()?;
        let paths = |all: &Option<Vec<Spelt>>| -> Result<Vec<PathBuf>> {
            all.iter().flatten().map(|path| path.under(root.as_deref())).collect()
        };
        let (sources, folders) = (paths(&side.sources)?, paths(&side.includes)?);
        if sources.is_empty() {
            return Err(top.error("RTL needs its `sources`"));
        }
        let identity = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let mut found: IndexMap<PathBuf, PathBuf> = sources.into_iter().map(|path| (identity(&path), path)).collect();
        let (read, mut files) = (found.len(), Vec::new());
        while let Some(path) = found.get_index(files.len()).map(|(_, path)| path.clone()) {
            let copy = with_includes(Text::read(&path)?.contents(), |name| {
                let folders = path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
                let included = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?;
                let entry = found.entry(identity(&included));
                let position = entry.index();
                entry.or_insert(included);
                Some(Self::copy_name(position))
            });
            files.push((path, copy));
            if found.len() > MAX_FILES {
                return Err(top.error(format!("the limit is {MAX_FILES} files")));
            }
        }
        let settings = |all: &IndexMap<String, Spelt>| {
            all.iter()
                .map(|(name, value)| Ok((plain(name, value, "")?, plain(&value.text, value, ":'-")?)))
                .collect::<Result<_>>()
        };
        Ok(Self {
            read,
            parameters: settings(&side.parameters)?,
            macros: settings(&side.macros)?,
            ..Self::of_texts(files, top)?
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    pub(super) fn copy_name(position: usize) -> String {
        format!("cgra_tv_{position}.sv")
    }

    pub(super) fn is_system_verilog(&self) -> bool {
        self.paths()
            .take(self.read)
            .any(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sv")))
    }

    /// From Yosys's `file:line.column-line.column`, or the last of several such.
    pub(super) fn place(paths: &[PathBuf], source: &str) -> Option<Place> {
        let (_, position) = source.rsplit_once("cgra_tv_")?;
        let mut numbers =
            position.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse::<u32>().ok());
        let (file, line) =
            position.starts_with(|letter: char| letter.is_ascii_digit()).then(|| numbers.next_tuple())??;
        Some(Place { line, column: numbers.next().unwrap_or(1), ..Place::in_file(paths.get(file as usize)?) })
    }
}

/// An include that is not found stays as it is, since it may lie in a branch that is not taken.
fn with_includes(text: &str, mut copy_of: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = text.split("`include");
    let first = parts.next().unwrap_or_default().to_string();
    let rewritten = parts.map(|part| {
        let quoted = part.trim_start_matches([' ', '\t']).strip_prefix('"').and_then(|rest| rest.split_once('"'));
        quoted.and_then(|(name, rest)| Some(format!(" \"{}\"{rest}", copy_of(name)?))).unwrap_or(part.into())
    });
    [first].into_iter().chain(rewritten).join("`include")
}
