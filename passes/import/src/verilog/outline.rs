//! Where each module stands in the text, and what it mentions. This only plans a reading, and names modules to the user.

use std::ops::Range;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sources;
use super::sources::{Role, words};

pub struct Definition<'a> {
    pub name: &'a str,
    /// Among the files of the sources.
    pub(super) file: usize,
    /// Where its name ends, after `module` and perhaps again after `endmodule`.
    pub(super) name_ends: Vec<usize>,
    /// Whether a port of it is an unpacked array, which a netlist cannot say.
    has_array_port: bool,
    path: &'a Place,
    lines: Range<u32>,
    /// For each of its words: the line and the column where it is first assigned, or else where it first stands.
    words: FxHashMap<&'a str, (u32, u32)>,
    /// The module of each instance, and whether that is given parameters.
    instances: FxHashMap<&'a str, (&'a str, bool)>,
}

pub struct Outline<'a> {
    /// In the order of the text.
    pub definitions: Vec<Definition<'a>>,
    by_name: FxHashMap<&'a str, usize>,
}

/// What looks like `module instance (` or `module #(...) instance (`. A word that is no module's name does no harm.
fn instances<'a>(words: &[&'a str]) -> FxHashMap<&'a str, (&'a str, bool)> {
    let mut depth = 0;
    let outermost = words.iter().copied().filter(|&word| {
        let is_outermost = depth == 0;
        // The branches of an `ifdef` may each open a parenthesis.
        depth = if word == ";" { 0 } else { depth + i32::from(word == "(") - i32::from(word == ")") };
        is_outermost
    });
    let outermost = outermost.collect_vec();
    let found = (0..outermost.len()).filter_map(|at| match outermost[at..] {
        [module, "#", "(", instance, "(" | "[", ..] => Some((instance, (module, true))),
        [module, instance, "(" | "[", ..] if module != "(" => Some((instance, (module, false))),
        _ => None,
    });
    found.collect()
}

/// Whether a range ends the declaration of a port, where it would otherwise come before the name.
fn has_array_port(words: &[&str]) -> bool {
    let mut statements =
        words.split(|&word| word == ";").filter(|own| own.iter().any(|word| ["input", "output"].contains(word)));
    statements.any(|own| own.last() == Some(&"]") || own.windows(2).any(|pair| matches!(pair, ["]", "," | ")"])))
}

impl Sources {
    pub fn outline(&self) -> Outline<'_> {
        let mut definitions = Vec::new();
        for (file, own) in self.files.iter().enumerate().filter(|(_, file)| file.role != Role::Data) {
            let (text, lines) = (&own.text, Text::new("", own.text.clone()));
            let mut rest = words(text).into_iter();
            while let Some(start) = rest.find(|word| &text[word.clone()] == "module")
                && let Some(name) = rest.next()
            {
                let spans = rest.by_ref().take_while_inclusive(|word| &text[word.clone()] != "endmodule").collect_vec();
                let body = spans.iter().map(|word| &text[word.clone()]).collect_vec();
                let label = match rest.as_slice() {
                    [colon, label, ..] if &text[colon.clone()] == ":" => Some(label.end),
                    _ => None,
                };
                let is_assigned = |at: &usize| matches!(body[at + 1..], ["=", ..] | ["<", "=", ..]);
                // The last entry for a word stays.
                let order = (0..body.len()).rev().chain((0..body.len()).rev().filter(is_assigned));
                let place = |at: usize| lines.place_at(spans[at].start);
                definitions.push(Definition {
                    file,
                    path: &own.place,
                    name_ends: [name.end].into_iter().chain(label).collect(),
                    has_array_port: has_array_port(&body),
                    lines: lines.place_at(start.start).line..lines.place_at(spans.last().unwrap_or(&name).end).line + 1,
                    name: &text[name],
                    words: order.map(|at| (body[at], (place(at).line, place(at).column))).collect(),
                    instances: instances(&body),
                });
            }
        }
        let by_name = definitions.iter().enumerate().map(|(position, own)| (own.name, position)).collect();
        Outline { definitions, by_name }
    }
}

impl<'a> Outline<'a> {
    fn definition(&self, name: &str) -> Option<&Definition<'a>> {
        self.by_name.get(name).map(|&position| &self.definitions[position])
    }

    pub fn defines(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Whether a module has this word, and none this name.
    pub fn lacks(&self, name: &str) -> bool {
        !self.defines(name) && self.definitions.iter().any(|definition| definition.words.contains_key(name))
    }

    /// The modules that `parent` has instances of, and that can be read by themselves: nothing gives them parameters.
    pub fn plain_children(&self, parent: &str) -> Vec<&'a str> {
        if self.definitions.iter().any(|definition| definition.words.contains_key("defparam")) {
            return Vec::new();
        }
        let all = self.definitions.iter().flat_map(|definition| definition.instances.values());
        let with_parameters: FxHashSet<&str> = all.filter(|(_, has_any)| *has_any).map(|(module, _)| *module).collect();
        let children = self.definition(parent).into_iter().flat_map(|parent| parent.instances.values());
        let is_plain = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let children = children
            .map(|(module, _)| *module)
            .filter(|module| self.definition(module).is_some_and(|own| !own.has_array_port))
            .filter(is_plain);
        children.filter(|module| !with_parameters.contains(module)).sorted().dedup().collect()
    }

    /// The module that declares the signal at `path` in `top`.
    pub fn declaring(&self, top: &str, path: &str) -> Option<&Definition<'a>> {
        let child =
            |parent: &Definition, scope: &str| self.definition(parent.instances.get(scope.split('[').next()?)?.0);
        let scopes = path.split('.').dropping_back(1);
        Some(scopes.fold(self.definition(top)?, |parent, scope| child(parent, scope).unwrap_or(parent)))
    }
}

impl Definition<'_> {
    pub fn holds(&self, place: &Place) -> bool {
        place.file == self.path.file && self.lines.contains(&place.line)
    }

    /// Where the last part of `path` is first assigned, or else first stands.
    pub fn place_of(&self, path: &str) -> Place {
        let name = path.rsplit('.').next().unwrap_or_default();
        let (line, column) = self.words.get(name).copied().unwrap_or((self.lines.start, 1));
        Place { line, column, ..self.path.clone() }
    }
}
