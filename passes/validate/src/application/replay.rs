//! Settles a doubt by following some output elements back on both sides, with concrete indices and symbolic data.

use std::time::Duration;

use cgra_tv_check::Verdict;
use cgra_tv_check::application::cone::samples;
use cgra_tv_check::evidence::{Explanation, WrongElement};
use cgra_tv_check::graph::Graphs;
use cgra_tv_check::problem::{Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::Word;
use cgra_tv_explain::condition::{self, Iterations};
use cgra_tv_fabric::frame::{Meaning, Symbols};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover};
use itertools::Itertools;

use super::Doubt;

/// How long the search may take, if the check has that much time left.
const PATIENCE: Duration = Duration::from_secs(10);

/// The problem and the graphs are only there if they were wanted.
struct Difference {
    incident: WrongElement,
    problem: Option<Problem>,
    graphs: Option<Graphs>,
}

pub fn resolve(
    doubt: Doubt,
    earlier: &Meaning,
    later: &Meaning,
    prover: &Prover,
    explaining: &condition::Options,
) -> Result<Verdict> {
    let patience = prover.timeout().min(PATIENCE);
    let quick = Prover::new(Engine::Auto, patience).started().within(PATIENCE / 10);
    let outputs = earlier.arrays().iter().enumerate().filter(|(_, array)| array.is_output);
    let samples = outputs.map(|(number, array)| {
        samples(&array.shape, &doubt.near).into_iter().enumerate().map(move |(turn, position)| (turn, number, position))
    });
    let searching = prover.within(patience).started();
    let mut samples = samples.kmerge().take_while(|_| !searching.timeout().is_zero());
    let Doubt { reason, at, is_rule, .. } = doubt;
    let mut replay = Replay { earlier, later, prover: &searching, quick, drives_upper_bits: true };
    match samples.find_map(|(_, array, position)| Some((array, position, replay.difference(array, position, false)?))) {
        Some((array, position, first)) => {
            // The upper bits are shown only if the element is right without them.
            replay.drives_upper_bits = false;
            replay.drives_upper_bits = replay.difference(array, position, false).is_none();
            let Difference { incident, problem, graphs } = replay.difference(array, position, true).unwrap_or(first);
            let incident = WrongElement {
                tile: at.tile.or(incident.tile),
                unit: Some(at.text).filter(|text| !text.is_empty()),
                ..incident
            };
            let check = Verdict::wrong_element(reason, incident).at(at.place).with_graphs(graphs);
            Ok(match (replay.by_position(array, position, explaining), problem) {
                (None, Some(problem)) => check.with_problem(problem),
                (explanation, _) => check.with_explanation(explanation),
            })
        }
        None if is_rule => Err(Error::broken_rule(&at.place, reason)),
        None if prover.timeout().is_zero() => {
            Err(Error::unmodelled(&at.place, format!("the time limit was reached, with this step open: {reason}")))
        }
        None => Err(Error::unmodelled(&at.place, format!("{reason}, though no wrong element was found"))),
    }
}

struct Replay<'a> {
    earlier: &'a Meaning,
    later: &'a Meaning,
    prover: &'a Prover,
    quick: Prover,
    /// On the later side, if it says that it ignores them.
    drives_upper_bits: bool,
}

impl Replay<'_> {
    /// Which elements are wrong, if that depends on where they are.
    fn by_position(&self, array: usize, position: Int, options: &condition::Options) -> Option<Explanation> {
        let own = &self.earlier.arrays()[array];
        let is_wrong = |position: Int| self.difference(array, position, false).is_some();
        if [0, own.len() - 1, own.len() * 5 / 13].into_iter().all(|other| other == position || is_wrong(other)) {
            return None;
        }
        let signals = super::axes(own.shape.len());
        let iterations = Iterations {
            failure: format!("{}[{}] is wrong", own.name, signals.iter().map(|(name, _)| name).join(", ")),
            extents: &own.shape,
            signals,
            fails: &|element| {
                Some(is_wrong(affine::rank_of(&own.shape, element))).filter(|_| !self.quick.timeout().is_zero())
            },
            search: None,
            population: if options.is_thorough { 96 } else { 16 },
        };
        Some(iterations.explain(&affine::unrank(&own.shape, position), options).0)
    }

    /// `None` also where a side cannot be followed, or the earlier one leaves the element open.
    fn difference(&self, array: usize, position: Int, wants_problem: bool) -> Option<Difference> {
        let Self { earlier, later, prover, quick, drives_upper_bits } = self;
        let (terms, arrays) = (&Terms::default(), earlier.arrays());
        let mut symbols = Symbols::new(terms, prover, earlier.word_bits());
        symbols.signals = wants_problem.then(Vec::new);
        let before = earlier.element(&mut symbols, array, position).ok()?;
        let wanted = terms.variables([before.value, before.poison]);
        if symbols.unknowns.values().any(|unknown| wanted.contains(unknown)) {
            return None;
        }
        let old = wants_problem.then(|| earlier.outline(&symbols, array, position, before));
        symbols.drives_upper_bits = *drives_upper_bits;
        let after = later.element(&mut symbols, array, position).ok()?;
        let outlines = old.map(|old| [old, later.outline(&symbols, array, position, after)]);
        let claim = Claim { before: before.value, after: after.value, when: terms.not(before.poison) };
        let Outcome::Refuted { assignment, .. } = quick.prove(terms, &[claim]) else { return None };
        let evaluator = Evaluator::once(terms, [before.value, after.value], &assignment);
        let elements = symbols
            .elements
            .iter()
            .sorted()
            .map(|(&(array, position), &term)| (arrays[array].show(position), arrays[array].element, term));
        let word = cgra_tv_ir::circuit::PortType::Integer(earlier.word_bits());
        let leaves =
            elements.chain(symbols.unknowns.iter().map(|(name, &term)| (name.clone(), word, term))).collect_vec();
        let given = terms.variables([after.value]);
        let describe = |value: Term, own: &[Term], other: &[Term]| {
            let mut only_here =
                leaves.iter().filter(|(.., leaf)| own.contains(leaf) && !other.contains(leaf)).map(|(name, ..)| name);
            let sources = only_here.next().map(|first| match only_here.count() {
                0 => format!(" (from {first})"),
                more => format!(" (from {first} and {more} more)"),
            });
            arrays[array].element.show(evaluator.words(value)[0]) + &sources.unwrap_or_default()
        };
        let input = |(name, port_type, leaf): &(String, cgra_tv_ir::circuit::PortType, Term)| {
            Some(assignment.get(leaf)?.bits().low_u64())
                .filter(|&bits| bits != 0)
                .map(|bits| (name.clone(), port_type.show(bits)))
        };
        let problem = symbols.signals.take().map(|values| {
            let name = arrays[array].show(position);
            let leaves = leaves.iter().map(|(name, port_type, term)| {
                Signal::new(name.clone(), Word { term: *term, kind: (*port_type).into() }, Origin::Input)
            });
            let values = values.into_iter().map(|(term, iteration, label)| Signal {
                name: cgra_tv_fabric::frame::show_element(&label.text, &iteration),
                word: Word {
                    term,
                    kind: if terms.width(term) == word.width() { arrays[array].element } else { word }.into(),
                },
                origin: Origin::Earlier,
                label,
            });
            let (goals, signals) =
                (vec![Goal { name: name.clone(), claims: vec![claim] }], leaves.chain(values).collect());
            Problem {
                terms: terms.clone(),
                goals,
                signals,
                seed: assignment.clone(),
                part: Some(name),
                ..Problem::default()
            }
        });
        let incident = WrongElement {
            pixel: arrays[array].show(position),
            cycle: after.cycle,
            tile: after.tile,

            arrived: describe(after.value, &given, &wanted),
            expected: describe(before.value, &wanted, &given),
            inputs: leaves.iter().filter_map(input).collect(),
            ..WrongElement::default()
        };
        Some(Difference {
            incident,
            problem,
            graphs: outlines.and_then(|outlines| Graphs::new(terms, outlines, &assignment)),
        })
    }
}
