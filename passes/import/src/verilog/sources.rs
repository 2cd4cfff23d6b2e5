//! All the text that a design is made of. Yosys gets copies under names of our own, so no user's path stands in a script.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

const MAX_FILES: usize = 10_000;
/// Begins the name of each file that we name.
pub(super) const PREFIX: &str = "cgra_tv_";

/// The folder of the copies in which the kept modules have other names.
pub(super) const OUTER: &str = "cgra_tv_outer/";

/// The outermost module, and where the user names it.
#[derive(Clone)]
pub struct Top {
    pub name: String,
    pub place: Place,
}

#[derive(Clone)]
pub struct Sources {
    pub(super) files: Vec<File>,
    pub(super) top: Top,
    pub(super) parameters: Vec<(String, String)>,
    pub(super) macros: Vec<(String, String)>,
    /// Whether the front end is `read_slang`, and not `read_verilog`.
    pub(super) uses_slang: bool,
    /// With `read_slang`, which flattens all else: the modules that stay whole in the top one.
    pub(super) kept: Vec<String>,
    /// Whether `read_slang` makes a memory of an array that has no attribute to ask for it.
    pub(super) infers_memories: bool,
    /// Whether the proof starts from the initial values, and not from any state.
    pub starts_at_power_on: bool,
}

#[derive(Clone)]
pub(super) struct File {
    /// Where the user has it.
    pub place: Place,
    /// The name of the copy.
    pub name: String,
    /// Each include and `$readmem` in it names a copy.
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Source,
    Included,
    Data,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Text that stays one word in a script of Yosys.
fn plain(text: &str, place: &Place, others: &str) -> Result<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_$".contains(letter) || others.contains(letter);
    if text.is_empty() || !text.chars().all(is_plain) {
        return Err(Error::bad_input(
            place,
            format!("{text:?} is not supported here: use letters, digits and _${others}"),
        ));
    }
    Ok(text.into())
}

fn copy_name(position: usize) -> String {
    format!("{PREFIX}{position}.sv")
}

impl Top {
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::bad_input(&self.place, problem)
    }
}

impl Sources {
    fn new(files: Vec<File>, top: Top) -> Result<Self> {
        plain(&top.name, &top.place, "")?;
        Ok(Self {
            files,
            top,
            parameters: Vec::new(),
            macros: Vec::new(),
            uses_slang: false,
            kept: Vec::new(),
            infers_memories: false,
            starts_at_power_on: false,
        })
    }

    /// For texts that name no file.
    pub fn of_texts(texts: impl IntoIterator<Item = (String, String)>, top: Top) -> Result<Self> {
        let file = |(position, (path, text))| File {
            place: Place::in_file(path),
            name: copy_name(position),
            text,
            role: Role::Source,
        };
        Self::new(texts.into_iter().enumerate().map(file).collect(), top)
    }

    /// `paths` are read in order. A file that one names is looked for beside it, and then in `folders`.
    pub fn gather(paths: &[PathBuf], folders: &[PathBuf], top: Top) -> Result<Self> {
        let mut gathering = Gathering { folders, found: Vec::new() };
        paths.iter().for_each(|path| _ = gathering.add(path.clone(), Role::Source));
        let mut files = Vec::new();
        while let Some(Found { path, name, role, .. }) = gathering.found.get(files.len()).cloned() {
            let original = Text::read(&path)?;
            let text =
                if role == Role::Data { original.contents().into() } else { gathering.follow(&path, &original)? };
            files.push(File { place: original.whole(), name, text, role });
            if gathering.found.len() > MAX_FILES {
                return Err(top.error(format!("the limit is {MAX_FILES} files")));
            }
        }
        Self::new(files, top)
    }

    /// Of `paths`, those that end in `.v` or `.sv` are read, and may name any file beside one of them.
    pub fn listed(paths: &[PathBuf], top: Top) -> Result<Self> {
        let (sources, others): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| Self::is_source(path));
        others.iter().try_for_each(|path| Text::read(path).map(drop))?;
        if let (true, Some(first)) = (sources.is_empty(), others.first()) {
            return Err(Error::in_file(first, "the name of a Verilog file must end in .v or .sv"));
        }
        let folders = paths.iter().filter_map(|path| path.parent()).map(Path::to_path_buf).unique().collect_vec();
        Self::gather(&sources, &folders, top)
    }

    pub fn is_source(path: &Path) -> bool {
        has_extension(path, &["v", "sv"])
    }

    pub fn set_parameter(&mut self, name: &str, value: &str, place: &Place) -> Result<()> {
        self.parameters.push((plain(name, place, "")?, plain(value, place, ":'-")?));
        Ok(())
    }

    pub fn define_macro(&mut self, name: &str, value: &str, place: &Place) -> Result<()> {
        self.macros.push((plain(name, place, "")?, plain(value, place, ":'-")?));
        Ok(())
    }

    /// Takes the front end that knows all of SystemVerilog, if a source ends in `.sv`.
    pub fn prefer_slang(&mut self) {
        let mut sources = self.files.iter().filter(|file| file.role == Role::Source);
        self.uses_slang = sources.any(|file| has_extension(Path::new(&*file.place.file), &["sv"]));
    }

    /// For [`Design::hierarchy`](super::Design::hierarchy). With `keeps_children`, the top module's instances stay whole.
    pub fn read_as_hierarchy(&mut self, keeps_children: bool) {
        let children = keeps_children.then(|| self.outline().plain_children(&self.top.name));
        self.kept = children.into_iter().flatten().map(String::from).collect();
        (self.uses_slang, self.infers_memories) = (true, true);
    }

    /// Adds a source of our own, which names no file.
    pub fn add_text(&mut self, text: String) {
        let (place, name) = (self.top.place.clone(), copy_name(self.files.len()));
        self.files.push(File { place, name, text, role: Role::Source });
    }

    /// Whether a macro or a parameter names a file to read. `read_slang` does not tell which files it has read.
    pub fn may_read_more(&self) -> bool {
        self.files.iter().filter(|file| file.role != Role::Data).any(|File { text, .. }| {
            words(text).into_iter().map(|word| &text[word]).tuple_windows().any(|words| match words {
                ("`", "include", name) | ("$readmemh" | "$readmemb", "(", name) => !name.starts_with('"'),
                _ => false,
            })
        })
    }

    /// Where the user has the files.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.place.file)
    }

    /// All that decides what Yosys reads, for a cache's key.
    pub fn description(&self) -> String {
        let Self { files, top, parameters, macros, uses_slang, kept, infers_memories, starts_at_power_on } = self;
        let files = files.iter().map(|file| (&file.name, file.role == Role::Source, &file.text)).collect_vec();
        format!("{:?}", (files, &top.name, parameters, macros, uses_slang, kept, infers_memories, starts_at_power_on))
    }

    /// The name and the text of each copy.
    pub(super) fn copies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|file| (&*file.name, &*file.text))
    }

    /// From Yosys's `file:line.column-line.column`, or the last of several such. Otherwise it is that of the top.
    pub(super) fn place(&self, span: &str) -> Place {
        let found = span.rsplit('|').find_map(|span| {
            let (name, position) = span.split_once(':')?;
            let name = name.trim().trim_start_matches("./").trim_start_matches(OUTER);
            let number = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(".sv")?.parse::<usize>().ok());
            let file =
                number.map_or_else(|| self.files.iter().find(|file| file.name == name), |at| self.files.get(at))?;
            let mut numbers = position.split(['.', ':', '-']).map_while(|digits| digits.parse::<u32>().ok());
            let line = numbers.next()?;
            Some(Place { line, column: numbers.next().unwrap_or(1).max(1), ..file.place.clone() })
        });
        found.unwrap_or_else(|| self.top.place.clone())
    }

    /// A message of Yosys, with the user's names for the copies.
    pub(super) fn with_paths(&self, message: &str) -> String {
        let copies = self.files.iter().filter(|file| file.name.starts_with(PREFIX));
        copies.fold(message.into(), |message: String, file| message.replace(&file.name, &file.place.file))
    }
}

#[derive(Clone)]
struct Found {
    path: PathBuf,
    canonical: PathBuf,
    name: String,
    role: Role,
}

struct Gathering<'a> {
    folders: &'a [PathBuf],
    found: Vec<Found>,
}

impl Gathering<'_> {
    /// Gives the name of its copy.
    fn add(&mut self, path: PathBuf, role: Role) -> String {
        let canonical = path.canonicalize().unwrap_or(path.clone());
        if let Some(known) = self.found.iter().find(|known| known.canonical == canonical) {
            return known.name.clone();
        }
        let name = copy_name(self.found.len());
        self.found.push(Found { path, canonical, name: name.clone(), role });
        name
    }

    /// A string may reach an include or a `$readmem` through a macro or a parameter. It may as well be mere data,
    /// so it stays as it is, and the copy takes its name.
    fn add_by_name(&mut self, path: PathBuf, name: &str, place: &Place) -> Result<()> {
        let name = name.trim_start_matches("./");
        let stays_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let canonical = path.canonicalize().unwrap_or(path.clone());
        match self.found.iter().find(|known| known.name == name) {
            Some(known) if known.canonical != canonical => {
                return Err(Error::bad_input(place, format!("{name:?} also names {}", known.path.display())));
            }
            None if stays_inside && !name.starts_with(PREFIX) => {
                let role = if has_extension(&path, &["v", "sv", "vh", "svh"]) { Role::Included } else { Role::Data };
                self.found.push(Found { path, canonical, name: name.into(), role });
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds the files that `original` names, and gives the text of its copy.
    /// A file that is not found is left to Yosys, since it may be named in a branch that is not taken.
    fn follow(&mut self, path: &Path, original: &Text) -> Result<String> {
        let (text, mut copy, mut copied) = (original.contents(), String::new(), 0);
        for string in strings(text) {
            let name = &text[string.clone()];
            let folders = path.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
            let Some(named) = folders.map(|folder| folder.join(name)).find(|path| path.is_file()) else { continue };
            let before = text[..string.start - 1].trim_end();
            let callee = before.strip_suffix('(').unwrap_or_default().trim_end();
            let role = if before.ends_with("`include") {
                Role::Included
            } else if callee.ends_with("$readmemh") || callee.ends_with("$readmemb") {
                Role::Data
            } else {
                self.add_by_name(named, name, &original.place_at(string.start))?;
                continue;
            };
            copy += &text[copied..string.start];
            copy += &self.add(named, role);
            copied = string.end;
        }
        Ok(copy + &text[copied..])
    }
}

/// What stands between the quotes of each string outside a comment.
fn strings(text: &str) -> Vec<Range<usize>> {
    let strings = words(text).into_iter().filter(|word| text.as_bytes()[word.start] == b'"');
    strings.map(|word| word.start + 1..word.end - 1).collect()
}

/// Each name, number, string and other sign outside a comment.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut at, mut found) = (text.as_bytes(), 0, Vec::new());
    let past = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |offset| from + offset + end.len());
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte) || !byte.is_ascii();
    while at < bytes.len() {
        let (end, is_word) = match bytes[at..] {
            [b'/', b'/', ..] => (past(at, "\n"), false),
            [b'/', b'*', ..] => (past(at + 2, "*/"), false),
            [b'"', ..] => {
                let mut end = at + 1;
                while end < bytes.len() && !b"\"\n".contains(&bytes[end]) {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                (end + 1, bytes.get(end) == Some(&b'"'))
            }
            _ => {
                let length = bytes[at..].iter().take_while(|byte| is_in_word(byte)).count();
                (at + length.max(1), !bytes[at].is_ascii_whitespace())
            }
        };
        found.extend(is_word.then_some(at..end));
        at = end;
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn strings_are_told_from_comments() {
        let text = "a \"one//\" // \"no\"\n /* é \"no\" */ \"t\\\"wo\" \"open\n\"\" \"\\";
        let found: Vec<_> = super::strings(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["one//", "t\\\"wo", ""]);
    }
}
