//! A graph as an automaton that takes one iteration in each step.
//!
//! Which of the carried values are valid is all the control that a graph has. So each set of them that can occur is a cut point,
//! and stands for the top of one loop of the source.

use cgra_tv_check::mapping::{Host, Ordered, Race, Slot, Timed, act};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::automaton::{Action, EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Normaliser;
use index_vec::{IndexVec, index_vec};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::firing::{Access, Effects, Firing, Site, Token};
use super::graph::{Graph, Operand};

const MAX_POINTS: usize = 256;

/// For each carried value, whether it is valid.
type Pattern = Vec<bool>;

struct Iteration {
    effects: Effects,
    /// What it hands on.
    carried: Vec<Token>,
    ends: Term,
    results: Vec<Signal>,
}

struct Builder<'a> {
    graph: &'a Graph,
    firing: Firing<'a>,
    normaliser: Normaliser<'a>,
    /// The first valid bit that was seen with each normal form, so that equal ones are one term.
    bits: FxHashMap<Term, Term>,
    /// The variables of the carried values.
    words: Vec<Signal>,
}

/// The automaton for a proof, and the same with its operations named, for a run.
pub fn automata(graph: &Graph, host: &Host) -> Result<(Ordered, Timed)> {
    let t = host.t;
    let words = graph.carried.iter().map(|&(_, width)| Signal::any(t, width)).collect();
    let bits = [false, true].map(|value| (t.truth(value), t.truth(value))).into_iter().collect();
    let mut builder = Builder { graph, firing: Firing::new(host), normaliser: Normaliser::new(t), bits, words };
    let (mut points, mut units): (IndexVec<PointId, Point>, _) = (IndexVec::new(), index_vec![]);
    let (mut patterns, mut races, mut faults) = (IndexSet::<Pattern>::new(), Vec::new(), FxHashMap::default());
    // The entry and the exit have no pattern.
    while points.len() < patterns.len() + 2 {
        let (number, pattern) = (points.next_idx(), points.len().checked_sub(2).map(|own| patterns[own].clone()));
        if number == EXIT {
            points.push(host.exit());
            units.push(Vec::new());
            continue;
        }
        let mut iteration = builder.iteration(&builder.tokens(&builder.words, pattern.as_ref()), pattern.is_none())?;
        races.extend(builder.races(number, &iteration)?);
        let mut edges = Vec::new();
        for (guard, next) in builder.outcomes(t.not(iteration.ends), &iteration.carried)? {
            let words = iteration
                .carried
                .iter()
                .zip(&next)
                .filter(|&(_, &is_valid)| is_valid)
                .map(|(own, _)| own.word)
                .collect();
            edges.push(Edge { guard, target: EXIT + 1 + patterns.insert_full(next).0, next: words });
        }
        if patterns.len() > MAX_POINTS {
            return Err(builder.too_many());
        }
        edges.extend((iteration.ends != t.truth(false)).then(|| Edge {
            guard: iteration.ends,
            target: EXIT,
            next: iteration.results.clone(),
        }));
        let goes_on = builder.goes_on_after_end(&iteration)?;
        act(t, &mut iteration.effects.actions, goes_on, Effect::Unmodelled);
        let state =
            builder.words.iter().zip(pattern.iter().flatten()).filter(|&(_, &is_valid)| is_valid).map(|(&own, _)| own);
        let Effects { actions, units: own_units, faults: own_faults, .. } = iteration.effects;
        points.push(Point { state: state.collect(), actions, edges, ..Point::default() });
        units.push(own_units);
        faults.extend(own_faults.into_iter().map(|(action, fault)| ((number, action), fault)));
    }
    let automaton = host.automaton(points, &graph.place);
    Ok((Ordered { automaton: automaton.clone(), races }, Timed { automaton, units, faults, lead: 0 }))
}

impl Builder<'_> {
    fn too_many(&self) -> Error {
        Error::unmodelled(&self.graph.place, format!("its valid bits take more than {MAX_POINTS} patterns"))
    }

    fn simplest(&mut self, bit: Term) -> Term {
        *self.bits.entry(self.normaliser.normalise(bit)).or_insert(bit)
    }

    fn tokens(&self, words: &[Signal], pattern: Option<&Pattern>) -> Vec<Token> {
        let t = self.firing.host.t;
        let token = |(position, &word): (usize, &Signal)| match pattern.is_some_and(|own| own[position]) {
            true => Token::new(t, t.truth(true), word),
            false => Token::invalid(t, t.width(word.value)),
        };
        words.iter().enumerate().map(token).collect()
    }

    fn iteration(&mut self, carried: &[Token], is_first: bool) -> Result<Iteration> {
        let (graph, host, mut effects, mut results) = (self.graph, self.firing.host, Effects::default(), Vec::new());
        let is_typed = graph.nodes.iter().all(|own| own.operation.is_typed);
        let token = |firing: &Firing, results: &[Token], mut operand: &'_ Operand, width: u32, place| loop {
            match *operand {
                Operand::Fixed(fixed) => break firing.fixed(fixed, width, is_typed, place),
                Operand::Node(position) => break Ok(results[position]),
                Operand::Carried(position) => break Ok(carried[position]),
                Operand::Invalid => break Ok(Token::invalid(host.t, width)),
                Operand::First(ref both) => operand = &both[usize::from(!is_first)],
            }
        };
        for node in &graph.nodes {
            let given = node.operands.iter().zip(&node.operation.inputs);
            let operands: Vec<Token> = given
                .map(|(own, scalar)| token(&self.firing, &results, own, scalar.width(), &node.place))
                .try_collect()?;
            let slot =
                node.mapped.zip(graph.interval).map(|((tile, time), interval)| Slot { tile, slot: time % interval });
            let site = Site {
                operation: &node.operation,
                name: &node.name,
                place: &node.place,
                slot,
                cadence: [0, 1],
                is_first,
            };
            let result = self.firing.fire(&site, &operands, &mut effects)?;
            results.push(Token { valid: self.simplest(result.valid), ..result });
        }
        let carried = graph
            .carried
            .iter()
            .map(|(own, width)| token(&self.firing, &results, own, *width, &graph.place))
            .try_collect()?;
        let (ends, results) = effects.ending(host);
        Ok(Iteration { effects, carried, ends: self.simplest(ends), results })
    }

    /// Each pattern that `tokens` may have where `condition` holds, with the bit that is 1 where they do.
    fn outcomes(&mut self, condition: Term, tokens: &[Token]) -> Result<Vec<(Term, Pattern)>> {
        let t = self.firing.host.t;
        let mut outcomes = vec![(self.simplest(condition), Pattern::new())];
        outcomes.retain(|(guard, _)| *guard != t.truth(false));
        for token in tokens {
            let mut longer = Vec::new();
            for ((guard, pattern), is_valid) in outcomes.iter().cartesian_product([true, false]) {
                let guard = self.simplest(t.and(*guard, if is_valid { token.valid } else { t.not(token.valid) }));
                longer.extend((guard != t.truth(false)).then(|| (guard, [&pattern[..], &[is_valid]].concat())));
            }
            outcomes = Some(longer).filter(|own| own.len() <= MAX_POINTS).ok_or_else(|| self.too_many())?;
        }
        Ok(outcomes)
    }

    /// A mapped graph has begun later iterations when it returns, and is not stopped at once. Gives the bit that is 1 where one of
    /// those may store, be undefined, or return something else.
    fn goes_on_after_end(&mut self, last: &Iteration) -> Result<Term> {
        let (t, mut guards) = (self.firing.host.t, Vec::new());
        let hands_on_poison = t.any(last.carried.iter().map(|own| t.and(own.valid, own.word.poison)));
        let ends = t.and(last.ends, t.truth(self.graph.interval.is_some()));
        for (guard, pattern) in self.outcomes(ends, &last.carried)? {
            if self.may_act(last, &pattern, true)? {
                let always = self.may_act(last, &pattern, false)?;
                guards.push(if always { guard } else { t.and(guard, hands_on_poison) });
            }
        }
        Ok(t.any(guards))
    }

    /// Whether an iteration after `last` may do so, from the valid bits `first`. Unless `carries_poison`, the carried words are
    /// taken to be defined, and to hand on one that is not counts too.
    fn may_act(&mut self, last: &Iteration, first: &Pattern, carries_poison: bool) -> Result<bool> {
        let (t, never) = (self.firing.host.t, self.firing.host.t.truth(false));
        let has_one_return =
            self.graph.nodes.iter().filter(|own| own.operation.kind == super::operation::Kind::Return).count() == 1;
        // With other variables, a fault is only seen to be one of the last iteration too if it rests on the arguments alone.
        let word = |width| if carries_poison { Signal::any(t, width) } else { defined(t, t.variable(width)) };
        let words = self.graph.carried.iter().map(|&(_, width)| word(width)).collect_vec();
        let is_fault = |own: &&Action| matches!(own.effect, Effect::Undefined | Effect::Unmodelled);
        let known = last.effects.actions.iter().filter(is_fault).map(|own| own.guard).collect_vec();
        let (mut reached, mut done) = (IndexSet::from([first.clone()]), 0);
        while let Some(pattern) = reached.get_index(done) {
            let next = self.iteration(&self.tokens(&words, Some(pattern)), false)?;
            let stores = next.effects.accesses.iter().any(|own| own.is_store);
            let faults = next.effects.actions.iter().filter(is_fault).any(|own| !known.contains(&own.guard));
            let poisons = !carries_poison && next.carried.iter().any(|own| t.and(own.valid, own.word.poison) != never);
            if stores || faults || poisons || next.ends != never && !has_one_return || done > MAX_POINTS {
                return Ok(true);
            }
            reached.extend(self.outcomes(t.truth(true), &next.carried)?.into_iter().map(|(_, own)| own));
            done += 1;
        }
        Ok(false)
    }

    /// The accesses of this iteration against those of it and of later ones that the schedule puts no later. What a later
    /// iteration loads is left open.
    fn races(&mut self, point: PointId, present: &Iteration) -> Result<Vec<Race>> {
        let (t, graph, mut races) = (self.firing.host.t, self.graph, Vec::new());
        let Some(interval) = graph.interval else { return Ok(races) };
        let time = |access: &Access| graph.nodes[access.unit].mapped.map_or(0, |(_, time)| time);
        let is_access = |own: &&super::graph::Node| own.operation.unit.starts_with("mem");
        let earliest = graph.nodes.iter().filter(is_access).filter_map(|own| Some(own.mapped?.1)).min().unwrap_or(0);
        let latest = present.effects.accesses.iter().map(time).max().unwrap_or(0);
        let (mut accesses, mut carried, mut runs) =
            (present.effects.accesses.clone(), present.carried.clone(), t.truth(true));
        let mut ends = present.ends;
        for distance in 0..=latest.saturating_sub(earliest) / interval {
            if distance > 0 {
                let next = self.iteration(&carried, false)?;
                runs = t.and(runs, t.not(ends));
                (accesses, carried, ends) = (next.effects.accesses, next.carried, next.ends);
            }
            for (own, other) in present.effects.accesses.iter().cartesian_product(&accesses) {
                let overtakes =
                    time(other) + distance * interval <= time(own) && (distance > 0 || other.unit > own.unit);
                let guard = self.simplest(t.all([own.guard, other.guard, runs]));
                if overtakes && (own.is_store || other.is_store) && guard != t.truth(false) {
                    races.push(Race { point, guard, addresses: [own.address, other.address] });
                }
            }
        }
        Ok(races)
    }
}
