//! The terms of two runs under the user's names, for waivers and explanations.

use cgra_tv_check::problem::{Column, Origin, Signal};
use cgra_tv_check::waiver::{Kind, Waived, Waivers, Word};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{Buffer, Interface, Scalar, Sort, Value};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::{Address, FirstContents};

/// A row of cases has no more values than this.
const MAX_COLUMNS: u64 = 1 << 16;

pub struct Names<'a> {
    pub t: &'a Terms,
    pub interface: &'a Interface,
    pub first: &'a FirstContents,
    /// For each side: the function, and each word of each of its values, by the value's number.
    pub runs: [(&'a Op, &'a [(usize, Term)]); 2],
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
    /// What the caller chooses, each with its type.
    pub fn choices(interface: &Interface) -> impl Iterator<Item = (&str, Term, Scalar)> {
        let data = interface.arguments.iter().filter(|argument| matches!(argument.value, Value::Data(_)));
        let mut elements = data.flat_map(|argument| std::iter::repeat_n(argument.sort.element, argument.sort.lanes()));
        interface.choices.iter().map(move |choice| {
            (
                &*choice.name,
                choice.value,
                if choice.is_layout { Scalar::Index } else { elements.next().unwrap_or(Scalar::Index) },
            )
        })
    }

    /// The waivers and assumed formulas that have a meaning here. An argument is also `arg0` and so on, since its name
    /// does not outlast printing.
    pub fn waived(&self, function: &str, waivers: &Waivers, with_values: bool) -> Waived {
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
            return self.inputs_with(|_| false);
        }
        let cone = self.t.cone(self.runs[0].1.iter().map(|&(_, word)| word));
        [self.inputs_with(|word| cone.binary_search(&word).is_ok()), self.values(0, |_| true)].concat()
    }

    pub fn inputs(&self) -> Vec<Signal> {
        self.inputs_with(|_| true)
    }

    /// `is_wanted` chooses among the words that are read at a computed address.
    fn inputs_with(&self, is_wanted: impl Fn(Term) -> bool) -> Vec<Signal> {
        let input = |name: String, term, element| Signal::new(name, Word { term, kind: kind(element) }, Origin::Input);
        let mut signals =
            Self::choices(self.interface).map(|(name, term, element)| input(name.into(), term, element)).collect_vec();
        for buffer in self.interface.memrefs().map(|(_, view)| &view.buffer).unique_by(|buffer| buffer.number) {
            for (number, (address, &word)) in self.first.words.get(&buffer.number).into_iter().flatten().enumerate() {
                let name = element_name(self.t, buffer, address.term(self.t));
                let name = name.or_else(|| is_wanted(word).then(|| format!("{}.read{number}", buffer.name)));
                signals.extend(name.map(|name| input(name, word, buffer.element)));
            }
        }
        signals
    }

    /// A value that has several words, in lanes or in iterations, has them numbered in the order of the run.
    pub fn values(&self, side: usize, is_wanted: impl Fn(Term) -> bool) -> Vec<Signal> {
        let ((function, words), (origin, prefix)) =
            (self.runs[side], [(Origin::Earlier, ""), (Origin::Later, "after.")][side]);
        let results = function.walk().flat_map(|op| {
            op.results.iter().enumerate().map(move |(at, result)| (result.number, (op, result, op.name_of_result(at))))
        });
        let ops: FxHashMap<usize, _> = results.collect();
        let named = words.iter().filter_map(|(number, word)| Some((ops.get(number)?, *word))).collect_vec();
        let counts = named.iter().counts_by(|((.., name), _)| name);
        let (mut numbers, mut signals) = (FxHashMap::<&str, usize>::default(), Vec::new());
        for &((op, result, name), term) in &named {
            let number = *numbers.entry(name).and_modify(|number| *number += 1).or_default();
            if is_wanted(term) {
                let suffix = if counts[name] > 1 { format!("[{number}]") } else { String::new() };
                let kind = Sort::of(&result.value_type, op.place()).map_or(Kind::Signed, |sort| kind(sort.element));
                let label = Label { text: name.clone(), place: op.place().clone(), tile: None };
                signals.push(Signal {
                    name: format!("{prefix}{name}{suffix}"),
                    word: Word { term, kind },
                    origin,
                    label,
                });
            }
        }
        signals
    }

    /// Each lane of each argument, and each element of a memref in row-major order. Shapes must be static.
    pub fn columns(&self) -> Option<Vec<Column>> {
        let (t, mut columns) = (self.t, Vec::new());
        for argument in &self.interface.arguments {
            let port_type = match argument.sort.element {
                element if element.to_string() == "bf16" => PortType::Bfloat,
                element => PortType::Integer(Some(element.width()).filter(|&width| width <= 64)?),
            };
            let words: Vec<Option<Term>> = match &argument.value {
                Value::View(view) => {
                    let count = view.sizes.iter().try_fold(1u64, |count, &size| count.checked_mul(t.as_number(size)?));
                    let known = self.first.words.get(&view.buffer.number);
                    let is_plain =
                        view.buffer.is_dense && known.into_iter().flatten().all(|(address, _)| address.base.is_none());
                    let offsets = 0..count.filter(|&count| count <= MAX_COLUMNS && is_plain)?;
                    offsets.map(|offset| known?.get(&Address { base: None, offset }).copied()).collect()
                }
                data => data
                    .lanes()
                    .iter()
                    .map(|lane| t.is_variable(lane.value).then_some(Some(lane.value)))
                    .collect::<Option<_>>()?,
            };
            columns.extend(words.into_iter().map(|word| Column {
                name: argument.name.clone(),
                port_type,
                variables: word.into_iter().collect(),
            }));
        }
        Some(columns)
    }
}
