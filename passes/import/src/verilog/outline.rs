//! Where each module stands in the text, and what it mentions. This only plans a reading and names modules to the user.

use std::ops::Range;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Sources;
use super::sources::{Role, words};

pub struct Definition<'a> {
    pub name: &'a str,
    /// Among the files of the sources.
    pub(super) file: usize,
    /// Where its name ends.
    pub(super) name_end: usize,
    lines: Range<u32>,
    /// Each word after its name, with the word after that.
    words: Vec<(&'a str, &'a str)>,
}

pub struct Outline<'a> {
    sources: &'a Sources,
    /// In the order of the text.
    pub definitions: Vec<Definition<'a>>,
}

impl Sources {
    pub fn outline(&self) -> Outline<'_> {
        let mut definitions = Vec::new();
        for (file, own) in self.files.iter().enumerate().filter(|(_, file)| file.role != Role::Data) {
            let (text, lines) = (&own.text, Text::new("", own.text.clone()));
            let mut words = words(text).into_iter();
            while let Some(start) = words.find(|word| &text[word.clone()] == "module")
                && let Some(name) = words.next()
            {
                let body = words.by_ref().take_while_inclusive(|word| &text[word.clone()] != "endmodule").collect_vec();
                let end = body.last().unwrap_or(&name).end;
                definitions.push(Definition {
                    file,
                    name_end: name.end,
                    name: &text[name],
                    lines: lines.place_at(start.start).line..lines.place_at(end).line + 1,
                    words: body.into_iter().map(|word| &text[word]).tuple_windows().collect(),
                });
            }
        }
        Outline { sources: self, definitions }
    }
}

impl<'a> Outline<'a> {
    pub fn defines(&self, name: &str) -> bool {
        self.definitions.iter().any(|definition| definition.name == name)
    }

    fn words(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.definitions.iter().flat_map(|definition| &definition.words).copied()
    }

    /// Whether a module has this word, and none this name.
    pub fn lacks(&self, name: &str) -> bool {
        !self.defines(name) && self.words().any(|(word, _)| word == name)
    }

    /// The modules that `parent` has instances of, but for those that are anywhere given parameters.
    pub fn plain_children(&self, parent: &str) -> Vec<&'a str> {
        let parents = self.definitions.iter().filter(|definition| definition.name == parent);
        let is_name = |word: &str| word.starts_with(|letter: char| letter.is_ascii_alphabetic() || "_\\".contains(letter));
        let mentioned: FxHashSet<&str> =
            parents.flat_map(|own| &own.words).filter(|(_, next)| is_name(next)).map(|(word, _)| *word).collect();
        let with_parameters: FxHashSet<&str> = self.words().filter(|(_, next)| *next == "#").map(|own| own.0).collect();
        let names = self.definitions.iter().map(|definition| definition.name).unique();
        let is_plain = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        names.filter(is_plain).filter(|name| mentioned.contains(name) && !with_parameters.contains(name)).collect()
    }

    pub fn module_at(&self, place: &Place) -> Option<&'a str> {
        let file = self.sources.files.iter().position(|file| file.place.file == place.file)?;
        let after = self.definitions.partition_point(|own| (own.file, own.lines.start) <= (file, place.line));
        let last = self.definitions[..after].last()?;
        (last.file == file && last.lines.contains(&place.line)).then_some(last.name)
    }
}
