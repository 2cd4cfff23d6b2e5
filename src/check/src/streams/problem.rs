//! A comparison in the user's names: for its waivers, and for explaining its failure.

use cgra_tv_ir::circuit::unroll::Unknown;
use cgra_tv_ir::term::{Assignment, Term};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Miter, Point};
use crate::problem::{Column, Goal, Origin, Problem, Signal};
use crate::waiver::{Kind, Waived, Waivers, Word};

/// `name` is of the sample in question, and `name[-1]` of the one before.
fn aged(name: &str, offset: i64) -> String {
    if offset == 0 { name.into() } else { format!("{name}[{offset}]") }
}

impl Miter<'_> {
    /// What the outputs of one sample depend on.
    fn signals(&self, points: &[Point], sides: std::ops::Range<usize>) -> Vec<Signal> {
        let (t, before) = (&self.unknowns.terms, &self.comparison.before);
        let now = points.first().map_or(0, |point| point.sample.into());
        let cones = [0, 1].map(|side| {
            t.cone(points.iter().flat_map(|point| [point.sides[side].value, point.sides[side].undefined]))
                .into_iter()
                .collect::<FxHashSet<Term>>()
        });
        let is_float = before.inputs.iter().any(|port| port.port_type == cgra_tv_ir::circuit::PortType::Bfloat);
        let unknowns = self.unknowns.variables.iter().filter(|(_, term)| cones.iter().any(|cone| cone.contains(term)));
        let unknowns = unknowns.sorted_by_key(|((unknown, _), _)| match *unknown {
            Unknown::Sample { stream, sample } => (stream, -sample),
            _ => (usize::MAX, 0),
        });
        let unknown = |(&(unknown, _), &term)| match unknown {
            Unknown::Sample { stream, sample } => {
                let port = &before.inputs[stream];
                Signal::new(aged(&port.name, sample - now), Word { term, kind: port.port_type.into() }, Origin::Input)
            }
            other => Signal::new(self.describe(other), Word { term, kind: Kind::Signed }, Origin::State),
        };
        let mut signals = unknowns.map(unknown).collect_vec();
        for side in sides {
            let (unroller, (origin, prefix)) =
                (&self.sides[side], [(Origin::Earlier, ""), (Origin::Later, "after.")][side]);
            let instances = unroller.instances.iter().filter(|(_, instance)| cones[side].contains(&instance.value));
            let instances =
                instances.map(|(&(term, cycle), instance)| (term, (i64::from(cycle), instance.value))).into_group_map();
            let values = unroller.circuit.signals.iter().map(|signal| (signal, ""));
            for ((term, label), suffix) in
                values.chain(unroller.circuit.hazards.iter().map(|hazard| (hazard, ".undefined")))
            {
                let own = instances.get(term).into_iter().flatten().sorted().rev().collect_vec();
                signals.extend(own.iter().map(|&&(cycle, term)| {
                    let kind = if is_float && t.width(term) == 16 {
                        cgra_tv_ir::circuit::PortType::Bfloat.into()
                    } else {
                        Kind::Signed
                    };
                    let name = aged(&format!("{prefix}{}{suffix}", label.name()), cycle - own[0].0);
                    Signal { name, word: Word { term, kind }, origin, label: label.clone() }
                }));
            }
        }
        signals
    }

    /// For the outputs of one sample. Among registers a name has a value in each cycle, so only inputs are named there.
    pub fn waived(&self, points: &[Point], waivers: &Waivers) -> Waived {
        let names_values = waivers.may_name_values && self.comparison.before.depth() == Some(0);
        let signals = if waivers.is_empty() { Vec::new() } else { self.signals(points, 0..usize::from(names_values)) };
        let (t, before) = (&self.unknowns.terms, &self.comparison.before);
        let look_up = |name: &str| {
            let named = signals
                .iter()
                .filter(|signal| signal.name == name && signal.origin != Origin::State)
                .map(|signal| signal.word);
            // Nothing depends on an input that is not in the cone, so it may be anything.
            let unused = || {
                before
                    .inputs
                    .iter()
                    .find(|port| port.name == name)
                    .map(|port| Word { term: self.unused(port), kind: port.port_type.into() })
            };
            named.unique_by(|word| word.term).at_most_one().ok()?.or_else(unused)
        };
        let input = |name: &str| before.inputs.iter().any(|port| port.name == name).then(|| look_up(name)).flatten();
        waivers.with_values(&before.name, t, &input, &look_up)
    }

    fn unused(&self, port: &cgra_tv_ir::circuit::Port) -> Term {
        *self
            .unused_inputs
            .borrow_mut()
            .entry(port.value)
            .or_insert_with(|| self.unknowns.terms.variable(port.port_type.width()))
    }

    /// Of the outputs of one sample.
    pub fn problem(&self, points: &[Point], seed: Assignment, part: Option<String>) -> Problem {
        let (t, before) = (&self.unknowns.terms, &self.comparison.before);
        let goal = |point: &Point| {
            let (value, [old, new]) = (self.claims(&[*point])[0], point.sides);
            let poison = cgra_tv_solve::Claim { before: t.truth(false), after: new.undefined, when: value.when };
            Goal {
                name: before.outputs[point.output].name.clone(),
                claims: [value].into_iter().chain((old.undefined != new.undefined).then_some(poison)).collect(),
            }
        };
        let column = |(position, port): (usize, &cgra_tv_ir::circuit::Port)| {
            let own =
                self.unknowns.variables.iter().filter(
                    |((unknown, _), _)| matches!(unknown, Unknown::Sample { stream, .. } if *stream == position),
                );
            let variables = own
                .map(|(_, &variable)| variable)
                .chain(self.unused_inputs.borrow().get(&port.value).copied())
                .collect();
            Column { name: port.name.clone(), port_type: port.port_type, variables }
        };
        let (goals, signals) = (points.iter().map(goal).collect(), self.signals(points, 0..2));
        let columns = before.inputs.iter().enumerate().map(column).collect();
        Problem { terms: t.clone(), goals, signals, domain: None, seed, part, columns }
    }
}
