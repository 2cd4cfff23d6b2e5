//! `tv.types`: each of the user's types stands for one of upstream's, as in `"!npu.data<$T, i1>" = "$T"`.

use std::sync::{Mutex, PoisonError};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use rustc_hash::FxHashMap;

use crate::ir::{Op, Type};

/// How many types may stand for each other in a row.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Patterns {
    /// Without spaces, each with what it stands for.
    all: Vec<(String, String)>,
    /// By the user's spelling.
    known: Mutex<FxHashMap<String, Type>>,
}

/// The parameter that `text` begins with, such as `$T`, and the rest.
fn split_parameter(text: &str) -> Option<(&str, &str)> {
    let length = text.strip_prefix('$')?.chars().take_while(|letter| letter.is_ascii_uppercase()).count();
    Some(text.split_at(1 + length))
}

fn parameters(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('$').filter_map(|(at, _)| Some(split_parameter(&text[at..])?.0))
}

/// How much of `text` comes before a comma or a closing bracket that is outside any brackets.
fn extent(text: &str) -> usize {
    let mut depth = 0;
    let ends = |letter: char| {
        depth += i32::from("<[({".contains(letter)) - i32::from(">])}".contains(letter));
        depth < 0 || depth == 0 && letter == ','
    };
    text.find(ends).unwrap_or(text.len())
}

/// What each parameter of `pattern` is in `text`.
fn matched<'a>(mut pattern: &'a str, mut text: &'a str) -> Option<FxHashMap<&'a str, &'a str>> {
    let mut found = FxHashMap::default();
    while let Some(at) = pattern.find('$') {
        let (parameter, value);
        text = text.strip_prefix(&pattern[..at])?;
        (parameter, pattern) = split_parameter(&pattern[at..])?;
        (value, text) = text.split_at(extent(text));
        if value.is_empty() || *found.entry(parameter).or_insert(value) != value {
            return None;
        }
    }
    (pattern == text).then_some(found)
}

fn filled(mut template: &str, values: &FxHashMap<&str, &str>) -> String {
    let mut text = String::new();
    while let Some((at, (parameter, rest))) =
        template.find('$').and_then(|at| Some((at, split_parameter(&template[at..])?)))
    {
        text.extend([&template[..at], values[parameter]]);
        template = rest;
    }
    text + template
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

fn parsed(spelling: &str) -> Option<Type> {
    let module =
        crate::mlir::parse(&Text::new("tv.types", format!("%0 = \"tv.value\"() : () -> ({spelling})"))).ok()?;
    let [only] = &module.blocks.first()?.ops[..] else { return None };
    Some(only.results.first()?.value_type.clone())
}

impl Patterns {
    pub fn new(module: &Op) -> Result<Self> {
        let pairs = super::pairs_in(module, "tv.types")?;
        for &(pattern, meaning) in &pairs {
            let problem = if !pattern.starts_with('!') {
                "is no type of a dialect, which begins with !".into()
            } else if parameters(pattern).any(|parameter| parameter == "$") {
                "has a parameter that is not $ and capital letters".into()
            } else if let Some(free) = parameters(meaning).find(|&own| !parameters(pattern).any(|known| known == own)) {
                format!("does not give {free}")
            } else {
                continue;
            };
            return Err(Error::bad_input(module.place(), format!("{pattern} in tv.types {problem}")));
        }
        // The pattern that says the most comes first.
        let mut all: Vec<_> =
            pairs.into_iter().map(|(pattern, meaning)| (without_spaces(pattern), meaning.into())).collect();
        all.sort_by_key(|(pattern, _)| (parameters(pattern).count(), usize::MAX - pattern.len()));
        Ok(Self { all, known: Mutex::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn replaced(&self, spelling: &str) -> Option<String> {
        let text = without_spaces(spelling);
        self.all.iter().find_map(|(pattern, meaning)| Some(filled(meaning, &matched(pattern, &text)?)))
    }

    pub fn covers(&self, given: &Type) -> bool {
        matches!(given, Type::Other(spelling) if self.replaced(spelling).is_some())
    }

    /// `given` itself, unless it stands for another.
    pub fn meaning(&self, given: &Type, place: &Place) -> Result<Type> {
        let Type::Other(own) = given else { return Ok(given.clone()) };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(meaning) = known.get(&**own) {
            return Ok(meaning.clone());
        }
        let steps = std::iter::successors(self.replaced(own), |spelling| self.replaced(spelling));
        let Some(spelling) = steps.take(MAX_DEPTH).last() else { return Ok(given.clone()) };
        let refusal = || Error::unmodelled(place, format!("tv.types makes {spelling} of {own}, which is no type"));
        let meaning = parsed(&spelling).ok_or_else(refusal)?;
        known.insert(own.to_string(), meaning.clone());
        Ok(meaning)
    }
}

#[cfg(test)]
mod tests {
    use super::{filled, matched};

    #[test]
    fn a_parameter_takes_one_whole_argument() {
        let meaning = |pattern, text| Some(filled("$T", &matched(pattern, text)?));
        assert_eq!(meaning("!a.b<$T,i1>", "!a.b<!c.d<i8,i4>,i1>").as_deref(), Some("!c.d<i8,i4>"));
        assert_eq!(meaning("!a.b<$T>", "!a.b<i8,i1>"), None);
        assert_eq!(meaning("!a.b<$T>", "!a.b<>"), None);
        assert_eq!(meaning("!a.b<$T,$T>", "!a.b<i8,i4>"), None);
    }
}
