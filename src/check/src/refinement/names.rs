//! The terms of two runs under the user's names. A name decides what a waiver waives, so this is trusted.

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::{Buffer, FirstContents, Interface, Scalar, Side};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Functions;
use crate::problem::{Origin, Signal};
use crate::waiver::{Kind, Waived, Waivers, Word};

/// What the source calls a value.
pub struct ValueName {
    pub name: String,
    pub place: Place,
    pub element: Option<Scalar>,
}

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub t: &'a Terms,
    pub interface: &'a Interface,
    pub first: &'a FirstContents,
    pub(super) functions: &'a dyn Functions,
    /// Each word of each value of each side, by the value's number, where the runs were unrolled.
    pub(super) words: [&'a [(usize, Term)]; 2],
}

fn kind(element: Scalar) -> Kind {
    element.format().map_or(Kind::Signed, |format| format.infinity().map_or(Kind::Unsigned, Kind::Float))
}

/// `None` unless the address says which element it is.
pub fn element_name(t: &Terms, buffer: &Buffer, address: Term) -> Option<String> {
    let mut rest = t.as_number(address).filter(|_| buffer.is_dense)?;
    let inner: Vec<u64> =
        buffer.sizes.iter().skip(1).map(|&size| t.as_number(size).filter(|&size| size > 0)).collect::<Option<_>>()?;
    let mut subscripts = inner.iter().rev().map(|size| (rest % size, rest /= size).0).collect_vec();
    subscripts.extend(buffer.sizes.first().map(|_| rest));
    subscripts.reverse();
    Some(if subscripts.is_empty() { buffer.name.clone() } else { format!("{}{subscripts:?}", buffer.name) })
}

impl Names<'_> {
    /// The waivers and assumed formulas that have a meaning here. An argument is also `arg0` and so on, since its name
    /// does not outlast printing.
    pub(super) fn waived(&self, function: &str, waivers: &Waivers, with_values: bool) -> Waived {
        let signals = if waivers.is_empty() { Vec::new() } else { self.of_earlier_side(with_values) };
        let signals = signals.iter().into_group_map_by(|signal| &*signal.name);
        let word = |name: &str, only_inputs: bool| {
            let named = signals.get(name)?.iter().filter(|signal| !only_inputs || signal.origin == Origin::Input);
            Some(named.exactly_one().ok()?.word)
        };
        let by_position = |name: &str| {
            let (front, rest) = name.split_once("arg").filter(|(front, _)| front.is_empty() || front.ends_with('('))?;
            let (digits, back) =
                rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
            let own = &self.interface.arguments.get(digits.parse::<usize>().ok()?)?.name;
            word(&format!("{front}{own}{back}"), true)
        };
        let input = |name: &str| word(name, true).or_else(|| by_position(name));
        waivers.with_values(function, self.t, &input, &|name| word(name, false).or_else(|| by_position(name)))
    }

    /// What a waiver may name. The later side must not choose what is waived, as it would by a read of its own.
    fn of_earlier_side(&self, with_values: bool) -> Vec<Signal> {
        if !with_values {
            return self.inputs(|_| false);
        }
        let cone = self.t.cone(self.words[Side::Earlier].iter().map(|&(_, word)| word));
        [self.inputs(|word| cone.binary_search(&word).is_ok()), self.values(Side::Earlier, |_| true)].concat()
    }

    /// `is_wanted` chooses among the words that are read at a computed address.
    pub fn inputs(&self, is_wanted: impl Fn(Term) -> bool) -> Vec<Signal> {
        let input = |name: String, term, element| Signal::new(name, Word { term, kind: kind(element) }, Origin::Input);
        let mut signals = self
            .interface
            .choices
            .iter()
            .map(|choice| input(choice.name.clone(), choice.value, choice.element))
            .collect_vec();
        for buffer in self.interface.memrefs().map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number) {
            for (number, (address, &word)) in self.first.words(buffer).into_iter().flatten().enumerate() {
                let name = element_name(self.t, buffer, address.term(self.t));
                let name = name.or_else(|| is_wanted(word).then(|| format!("{}.read{number}", buffer.name)));
                signals.extend(name.map(|name| input(name, word, buffer.element)));
            }
        }
        signals
    }

    /// A value that has several words, in lanes or in iterations, has them numbered in the order of the run.
    pub fn values(&self, side: Side, is_wanted: impl Fn(Term) -> bool) -> Vec<Signal> {
        let (origin, prefix) = [(Origin::Earlier, ""), (Origin::Later, "after.")][side];
        let names = self.functions.value_names(side);
        let named =
            self.words[side].iter().filter_map(|(number, word)| Some((names.get(number)?, *word))).collect_vec();
        let counts = named.iter().counts_by(|(value, _)| &value.name);
        let (mut numbers, mut signals) = (FxHashMap::<&str, usize>::default(), Vec::new());
        for &(ValueName { name, place, element }, term) in &named {
            let number = *numbers.entry(name).and_modify(|number| *number += 1).or_default();
            if is_wanted(term) {
                let suffix = if counts[name] > 1 { format!("[{number}]") } else { String::new() };
                let word = Word { term, kind: element.map_or(Kind::Signed, kind) };
                let label = Label { text: name.clone(), place: place.clone(), tile: None };
                signals.push(Signal { name: format!("{prefix}{name}{suffix}"), word, origin, label });
            }
        }
        signals
    }
}
