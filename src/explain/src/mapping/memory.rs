//! Words of the array's memory, as elements of the source's arrays.

use std::ops::Range;

use cgra_tv_check::evidence::WrongValue;
use cgra_tv_check::mapping::{Host, Input, MEMORY, Output, WORD_BITS};
use cgra_tv_infer::mapping::extents;
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::interpreter::{Log, Word};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{WORD, shown};

/// A word this near to an array is named as an element of it.
const MARGIN: u64 = 256;
/// A command has no longer array.
const MAX_LISTED: i64 = 4096;

pub struct Layout<'a> {
    host: &'a Host<'a>,
    input: &'a Input,
    /// As [`extents`] gives them.
    arrays: Vec<(usize, u64, Range<u64>)>,
}

impl<'a> Layout<'a> {
    pub fn new(host: &'a Host, input: &'a Input) -> Self {
        Self { host, input, arrays: extents(host, &input.variables) }
    }

    /// The position of an array among the parameters, and an index.
    pub fn element(&self, address: u64) -> Option<(usize, i64)> {
        let near = self
            .arrays
            .iter()
            .filter(|(.., own)| (own.start.saturating_sub(MARGIN)..own.end.saturating_add(MARGIN)).contains(&address));
        let &(position, base, _) = near.min_by_key(|&&(_, base, _)| (address < base, address.abs_diff(base)))?;
        Some((position, (address as i64 - base as i64) / self.host.word_stride as i64))
    }

    /// Its name and its type.
    pub fn word(&self, address: u64) -> (String, Scalar) {
        match self.element(address).map(|(position, index)| (&self.host.parameters[position], index)) {
            Some((own, index)) if own.element.width() == WORD_BITS => (format!("{}[{index}]", own.name), own.element),
            Some((own, index)) => (format!("word {index} of {}", own.name), WORD),
            None => (format!("the word at {address:#x}"), WORD),
        }
    }

    /// Says that `output` is wrong. `words` are the source's and the array's.
    pub fn describe(&self, evidence: &mut WrongValue, output: Output, words: [Word; 2]) {
        let (name, scalar) = match output {
            Output::Result(position) => (self.host.result_name(position), self.host.results[position]),
            Output::Word(address) => self.word(address),
        };
        evidence.output = Some(name);
        [evidence.before, evidence.after] = words.map(|word| Some(shown(scalar, word)));
    }

    fn scalar(&self, position: usize) -> String {
        let own = &self.host.parameters[position];
        shown(own.element, Word::defined(self.input.value(self.host.t, own.word)))
    }

    /// The pairs of arrays that overlap although the caller chooses where they lie.
    fn overlaps(&self) -> impl Iterator<Item = (String, String)> {
        let chosen = self.arrays.iter().filter(|own| !self.host.t.is_constant(self.host.parameters[own.0].word));
        chosen.array_combinations().filter(|[a, b]| a.2.start < b.2.end && b.2.start < a.2.end).map(
            |[first, second]| {
                let [one, other] = [first, second].map(|own| &self.host.parameters[own.0].name);
                (
                    format!("&{other}[0]"),
                    format!("&{one}[{}]", (second.1 as i64 - first.1 as i64) / self.host.word_stride as i64),
                )
            },
        )
    }

    /// The scalars, and the words that are not 0.
    pub fn inputs(&self) -> IndexMap<String, String> {
        let scalars = self.host.parameters.iter().enumerate().filter(|(_, own)| own.array.is_none());
        let words = self.input.words.iter().filter(|&(_, &word)| word != 0).map(|(&address, &word)| {
            let (name, scalar) = self.word(address);
            (name, shown(scalar, Word::defined(word)))
        });
        scalars
            .map(|(position, own)| (own.name.clone(), self.scalar(position)))
            .chain(self.overlaps())
            .chain(words)
            .collect()
    }

    /// What `run` takes after `--in`, with each array as far as these runs touch it. `None` if it cannot say this input.
    pub fn arguments(&self, logs: &[&Log]) -> Option<Vec<String>> {
        let touched = logs.iter().flat_map(|log| log.touches()).filter(|(_, own)| own.buffer == MEMORY);
        let ends = touched.filter_map(|(_, own)| self.element(own.address)).into_grouping_map().max();
        let is_negative =
            |(&address, &word): (&u64, &u64)| word != 0 && self.element(address).is_some_and(|(_, index)| index < 0);
        if self.overlaps().next().is_some()
            || ends.values().any(|&last| last >= MAX_LISTED)
            || self.input.words.iter().any(is_negative)
        {
            return None;
        }
        let literal = |text: String| text.split(' ').next().unwrap_or_default().to_string();
        let argument = |position: usize| match self.arrays.iter().find(|own| own.0 == position) {
            Some(&(_, base, _)) => {
                let words = (0..=ends.get(&position).map_or(0, |&last| last.max(0) as u64))
                    .map(|index| self.input.word(base + index * self.host.word_stride));
                format!("[{}]", words.map(|word| shown(WORD, Word::defined(word))).join(","))
            }
            None => literal(self.scalar(position)),
        };
        Some(
            self.host
                .parameters
                .iter()
                .enumerate()
                .map(|(position, own)| format!("{}={}", own.name, argument(position)))
                .collect(),
        )
    }
}
