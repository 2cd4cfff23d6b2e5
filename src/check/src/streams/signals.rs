//! The signals of a miter in the user's names, which give a waiver its meaning.

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::{Miter, Point, Unknown};
use crate::problem::{Origin, Signal};
use crate::waiver::{Kind, Waived, Waivers, Word};

/// `name` is of the sample in question, and `name[-1]` of the one before.
fn aged(name: &str, offset: i64) -> String {
    if offset == 0 { name.into() } else { format!("{name}[{offset}]") }
}

impl Point {
    /// The terms of one side.
    pub fn roots(&self, side: usize) -> [Term; 2] {
        [self.sides[side].value, self.sides[side].is_poison]
    }
}

/// In each of these, `points` are the outputs of one sample.
impl Miter<'_> {
    /// The samples of the inputs that either side depends on, the latest of each stream first.
    pub fn input_signals(&self, points: &[Point]) -> Vec<Signal> {
        let now = points.first().map_or(0, |point| point.sample.into());
        let unknowns = self.unknowns_under(points.iter().flat_map(|point| [point.roots(0), point.roots(1)]).flatten());
        let samples = unknowns.into_iter().filter_map(|(unknown, term)| match unknown {
            Unknown::Sample { stream, sample } => Some((stream, now - sample, term)),
            _ => None,
        });
        let signal = |(stream, age, term): (usize, i64, Term)| {
            let port = &self.comparison.before.inputs[stream];
            Signal::new(aged(&port.name, -age), Word { term, kind: port.port_type.into() }, Origin::Input)
        };
        samples.sorted().map(signal).collect()
    }

    /// The labelled values that one side depends on, and the bits with which its operations add poison.
    pub fn inner_signals(&self, points: &[Point], side: usize) -> Vec<Signal> {
        let (t, own) = (self.terms(), &self.sides[side]);
        let (origin, prefix) = [(Origin::Earlier, ""), (Origin::Later, "after.")][side];
        let cone = t.cone(points.iter().flat_map(|point| point.roots(side)));
        let has_floats = self.comparison.before.inputs.iter().any(|port| port.port_type == PortType::Bfloat);
        let mut signals = Vec::new();
        for (labels, suffix) in [(&own.circuit.labels, ""), (&own.circuit.hazards, ".undefined")] {
            for (original, label) in labels {
                let name = format!("{prefix}{}{suffix}", label.name());
                let copies = own.unrolling.copies(*original).filter(|(_, copy)| cone.binary_search(copy).is_ok());
                let mut latest = None;
                for (cycle, term) in copies.collect_vec().into_iter().rev() {
                    let offset = i64::from(cycle) - i64::from(*latest.get_or_insert(cycle));
                    let kind = if has_floats && t.width(term) == 16 { PortType::Bfloat.into() } else { Kind::Signed };
                    let (name, word) = (aged(&name, offset), Word { term, kind });
                    signals.push(Signal { name, word, origin, label: label.clone() });
                }
            }
        }
        signals
    }

    /// Among registers a name has a value in each cycle, so a waiver may name only inputs there.
    pub(super) fn waived(&self, points: &[Point], waivers: &Waivers) -> Waived {
        let (t, before) = (self.terms(), &self.comparison.before);
        let mut signals = self.input_signals(points);
        if waivers.may_name_values && before.depth() == Some(0) {
            signals.extend(self.inner_signals(points, 0));
        }
        let stream = |name: &str| before.inputs.iter().position(|port| port.name == name);
        let look_up = |name: &str| {
            let named = signals.iter().filter(|signal| signal.name == name).map(|signal| signal.word);
            named.unique_by(|word| word.term).at_most_one().ok()?.or_else(|| Some(self.unused_input(stream(name)?)))
        };
        waivers.with_values(&before.name, t, &|name| stream(name).and_then(|_| look_up(name)), &look_up)
    }

    /// Nothing depends on an input that is not in the cone, so it may be anything.
    fn unused_input(&self, stream: usize) -> Word {
        let (port_type, mut unused) =
            (self.comparison.before.inputs[stream].port_type, self.unused_inputs.borrow_mut());
        let term = *unused.entry(stream).or_insert_with(|| self.terms().variable(port_type.width()));
        Word { term, kind: port_type.into() }
    }
}
