//! Settles an open step by following some output elements back on both sides, with concrete indices and symbolic data.

use std::time::Duration;

use cgra_tv_check::Verdict;
use cgra_tv_check::application::cone::{Symbols, samples};
use cgra_tv_check::application::{Meaning, OpenStep};
use cgra_tv_check::evidence::{Explanation, WrongElement};
use cgra_tv_check::graph::Graphs;
use cgra_tv_check::problem::{Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::Word;
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::array::{Array, show_element};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover};
use itertools::Itertools;

use super::outline::outline;
use super::{Context, axes, cone, origins};
use crate::condition::{self, Iterations};
use crate::graph;

/// How long the search may take, if the check has that much time left.
const PATIENCE: Duration = Duration::from_secs(10);
/// An element that is right may be hard to prove so, while the next is plainly wrong. So the first few get this long at first.
const GLANCE: Duration = Duration::from_millis(40);
const GLANCED: usize = 8;

/// The problem and the graphs are only there if they were wanted.
struct Difference {
    element: WrongElement,
    problem: Option<Problem>,
    graphs: Option<Graphs>,
}

/// A variable of the two cones.
struct Leaf {
    name: String,
    port_type: PortType,
    term: Term,
}

struct Replay<'a> {
    earlier: &'a Meaning,
    later: &'a Meaning,
    prover: &'a Prover,
    quick: Prover,
    /// On the later side, if it says that it ignores them.
    drives_upper_bits: bool,
}

pub fn resolve(step: OpenStep, context: Context) -> Result<Verdict> {
    let (OpenStep { reason, at, is_rule, near }, Context { earlier, later, prover, options, .. }) = (step, context);
    let patience = prover.timeout().min(PATIENCE);
    let quick = Prover::new(Engine::Auto, patience).started().within(PATIENCE / 10);
    let outputs = earlier.arrays().iter().enumerate().filter(|(_, array)| array.is_output);
    let samples = outputs.map(|(number, array)| {
        samples(&array.shape, &near).into_iter().enumerate().map(move |(turn, position)| (turn, number, position))
    });
    let searching = prover.within(patience).started();
    let samples = samples.kmerge().collect_vec();
    let mut replay = Replay { earlier, later, prover: &searching, quick, drives_upper_bits: true };
    let glance = Replay { quick: replay.quick.within(GLANCE), ..replay };
    let mut attempts = samples
        .iter()
        .take(GLANCED)
        .map(|own| (own, &glance))
        .chain(samples.iter().map(|own| (own, &replay)))
        .take_while(|_| !searching.timeout().is_zero());
    let found = attempts.find_map(|(&(_, array, position), replay)| {
        Some((array, position, replay.difference(array, position, false)?))
    });
    let Some((array, position, first)) = found else {
        return Err(if is_rule {
            Error::broken_rule(&at.place, reason)
        } else if prover.timeout().is_zero() {
            Error::unmodelled(&at.place, format!("the time limit was reached, with this step open: {reason}"))
        } else {
            Error::unmodelled(&at.place, format!("{reason}, though no wrong element was found"))
        });
    };
    // The upper bits are shown only if the element is right without them.
    replay.drives_upper_bits = false;
    replay.drives_upper_bits = replay.difference(array, position, false).is_none();
    let Difference { element, problem, graphs } = replay.difference(array, position, true).unwrap_or(first);
    let (tile, unit) = (at.tile.or(element.tile), Some(at.text).filter(|text| !text.is_empty()));
    let verdict =
        Verdict::wrong_element(reason, WrongElement { tile, unit, ..element }).at(at.place).with_graphs(graphs);
    Ok(match (replay.by_position(array, position, options), problem) {
        (None, Some(problem)) => verdict.with_problem(problem),
        (explanation, _) => verdict.with_explanation(explanation),
    })
}

impl Replay<'_> {
    /// Which elements are wrong, if that depends on where they are.
    fn by_position(&self, array: usize, position: Int, options: &condition::Options) -> Option<Explanation> {
        let own = &self.earlier.arrays()[array];
        let is_wrong = |position: Int| self.difference(array, position, false).is_some();
        if [0, own.len() - 1, own.len() * 5 / 13].into_iter().all(|other| other == position || is_wrong(other)) {
            return None;
        }
        let signals = axes(own.shape.len());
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
        let (terms, own, element) = (&Terms::default(), &earlier.arrays()[array], (array, position));
        let mut symbols = Symbols::new(terms, prover, earlier.word_bits());
        symbols.signals = wants_problem.then(Vec::new);
        let before = cone::element(earlier, &mut symbols, element, false).ok()?;
        let wanted = terms.variables([before.value, before.poison]);
        if symbols.unknowns.values().any(|unknown| wanted.contains(unknown)) {
            return None;
        }
        let old = wants_problem.then(|| outline(earlier, &symbols, element, before));
        let after = cone::element(later, &mut symbols, element, *drives_upper_bits).ok()?;
        let outlines = old.map(|old| [old, outline(later, &symbols, element, after)]);
        let claim = Claim { before: before.value, after: after.value, when: terms.not(before.poison) };
        let Outcome::Refuted { assignment, .. } = quick.prove(terms, &[claim]) else { return None };

        let evaluator = Evaluator::once(terms, [before.value, after.value], &assignment);
        let (leaves, given) = (leaves(&symbols, earlier.arrays()), terms.variables([after.value]));
        let describe = |value: Term, here: &[Term], there: &[Term]| {
            let only_here = leaves.iter().filter(|leaf| here.contains(&leaf.term) && !there.contains(&leaf.term));
            own.element.show(evaluator.words(value)[0]) + &origins(only_here.map(|leaf| leaf.name.clone()))
        };
        let input = |leaf: &Leaf| {
            let bits = Some(assignment.get(&leaf.term)?.bits().low_u64()).filter(|&bits| bits != 0)?;
            Some((leaf.name.clone(), leaf.port_type.show(bits)))
        };
        let element = WrongElement {
            pixel: own.show(position),
            cycle: after.cycle,
            tile: after.tile,
            arrived: describe(after.value, &given, &wanted),
            expected: describe(before.value, &wanted, &given),
            inputs: leaves.iter().filter_map(input).collect(),
            ..WrongElement::default()
        };
        let goal = Goal { name: own.show(position), claims: vec![claim] };
        let problem = wants_problem.then(|| problem(&symbols, &leaves, goal, own.element, &assignment));
        Some(Difference { element, problem, graphs: outlines.and_then(|both| graph::graphs(terms, both, &assignment)) })
    }
}

fn leaves(symbols: &Symbols, arrays: &[Array]) -> Vec<Leaf> {
    let elements = symbols.elements.iter().sorted().map(|(&(array, position), &term)| Leaf {
        name: arrays[array].show(position),
        port_type: arrays[array].element,
        term,
    });
    let port_type = PortType::Integer(symbols.word_bits);
    elements.chain(symbols.unknowns.iter().map(|(name, &term)| Leaf { name: name.clone(), port_type, term })).collect()
}

/// What a formula for the failure is sought from. The source's words are shown as `element`.
fn problem(symbols: &Symbols, leaves: &[Leaf], goal: Goal, element: PortType, seed: &Assignment) -> Problem {
    let word = |term, port_type: PortType| Word { term, kind: port_type.into() };
    let inputs =
        leaves.iter().map(|leaf| Signal::new(leaf.name.clone(), word(leaf.term, leaf.port_type), Origin::Input));
    let values = symbols.signals.iter().flatten().map(|(term, iteration, label)| {
        let is_word = symbols.terms.width(*term) == symbols.word_bits;
        let word = word(*term, if is_word { element } else { PortType::Integer(symbols.word_bits) });
        Signal { name: show_element(&label.text, iteration), word, origin: Origin::Earlier, label: label.clone() }
    });
    Problem {
        terms: symbols.terms.clone(),
        part: Some(goal.name.clone()),
        goals: vec![goal],
        signals: inputs.chain(values).collect(),
        seed: seed.clone(),
        ..Problem::default()
    }
}
