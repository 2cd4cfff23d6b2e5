//! Finds the witness for a later side that keeps the loops of the earlier one, and may overlap their iterations, as a software
//! pipeline does. It learns from whole runs of both sides.
//!
//! The earlier side is held at the oldest iteration that is in flight. `alignment` pairs the loops, and `words` and `relation` say
//! what the later side holds there. A solver then weakens the relations until every move keeps them.

mod alignment;
mod locals;
mod relation;
mod rows;
mod words;

use std::collections::BTreeSet;
use std::rc::Rc;

use cgra_tv_check::simulation::{
    CutPair, Failure, Goal, Move, Obligations, Open, PairId, Product, Reduction, START, Segment, Witness,
};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::interpreter::{Interpreter, Log, Start};
use cgra_tv_ir::program::automaton::{EXIT, PointId};
use cgra_tv_ir::term::{Copier, Term};
use cgra_tv_solve::{OUT_OF_TIME, Prover};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::lanes::{Dictionary, Lanes, Seed, members};
use super::samples::{Samples, Vocabulary};
use super::search::Outcome;
use alignment::{Alignment, Progress};
use relation::Guess;
use rows::{Row, Rows};

/// Of each trace, and of each pair.
const MAX_STEPS: usize = 400;
const MAX_ROWS: usize = 96;
/// Of the one trace that goes on where none has got to the end.
const MAX_STEPS_OF_LONG_TRACE: usize = 4000;
/// How many iterations may be in flight.
const MAX_DEPTH: usize = 8;
/// Of the earlier side, in a move that no trace has taken.
const MAX_PATH: usize = 70;
const MAX_MOVES: usize = 400;

/// Which facts about the earlier side are guessed. Each that holds in the traces only by chance costs a solver's call.
#[derive(Clone, Copy, PartialEq)]
pub enum Facts {
    /// Enough where both sides branch on the same tests.
    None,
    /// Those about what one of its branches compares, or about one word that may make it undefined.
    OfTests,
    All,
}

/// Both sides on one input.
struct Trace {
    start: Start,
    logs: [Log; 2],
    /// For each side, how many stores to the caller's memory come before each visit.
    stores: [Vec<usize>; 2],
}

struct Search<'a, 's> {
    product: &'a Product<'a>,
    alignment: &'s Alignment<'s>,
    witness: Witness,
    /// For each pair after the first, by the later side's point.
    guesses: IndexMap<PointId, Guess>,
    /// The most steps that the earlier side takes in one move.
    depth: usize,
    facts: Facts,
    unproved: BTreeSet<PairId>,
}

fn traces(product: &Product, starts: &[Start], is_patient: bool) -> Option<Vec<Trace>> {
    let [Some(old), Some(new)] = product.sides.each_ref().map(|side| Interpreter::new(product.t, side)) else {
        return None;
    };
    let mut interpreters = [old, new];
    let mut trace = |start: &Start, steps: usize| {
        let logs = interpreters.each_mut().map(|own| own.run(start, steps, true));
        let stores = Side::BOTH.map(|side| {
            let counts = logs[side].visits.iter().map(|visit| {
                visit.touches.iter().filter(|own| own.is_store && !product.is_local(side, own.buffer)).count()
            });
            counts.scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
        });
        Trace { start: start.clone(), logs, stores }
    };
    let mut all = starts.iter().map(|start| trace(start, MAX_STEPS)).collect_vec();
    if is_patient && !all.iter().any(|own| own.logs[Earlier].has_returned()) {
        all.iter_mut().take(1).for_each(|own| *own = trace(&own.start, MAX_STEPS_OF_LONG_TRACE));
    }
    Some(all)
}

/// `bit`, with a new variable for each comparison that rests on one of the variables in `layout`.
fn without_bounds(product: &Product, bit: Term, layout: &[Term]) -> Term {
    let (t, mut tainted) = (product.t, layout.iter().copied().collect::<FxHashSet<_>>());
    let mut copier = Copier::new(t, t);
    for term in t.cone([bit]) {
        match t.node(term).operands().iter().any(|own| tainted.contains(own)) {
            true if t.op(term).is_comparison() => copier.bind(term, t.variable(1)),
            true => drop(tainted.insert(term)),
            false => {}
        }
    }
    copier.copy(bit)
}

/// The earlier side should be defined on each of `starts`. An error says what the likeliest attempt was stopped by.
pub fn traced_witness<'a>(
    product: &'a Product<'a>,
    starts: &[Start],
    facts: Facts,
    prover: &Prover,
) -> Outcome<Witness> {
    let traces = &traces(product, starts, facts != Facts::All).ok_or("a word has more than 64 bits")?;
    let (vocabulary, dominators) = (&Vocabulary::new(product), &alignment::dominators(&product.sides[Earlier]));
    let dictionary = Rc::new(Dictionary::new(product, &vocabulary.terms));
    let values =
        product.t.variables(product.interface.choices.iter().filter(|own| !own.is_layout).map(|own| own.value));
    let layout = &vocabulary.inputs.iter().copied().filter(|own| !values.contains(own)).collect_vec();
    let (alignments, mut reason) = (Alignment::candidates(&product.sides[Earlier], dominators, traces), None);
    let has_poison = product.sides[Earlier]
        .points
        .iter()
        .flat_map(|point| &point.edges)
        .flat_map(|edge| &edge.next)
        .any(|own| !product.t.is_constant(own.poison));
    for inherits_poison in [false, true].into_iter().take(1 + usize::from(has_poison)) {
        let mut searches = Vec::new();
        for alignment in &alignments {
            let search = Search::new(product, alignment, traces, (vocabulary, facts), inherits_poison);
            let unexplained: usize = search.guesses.values().map(Guess::unexplained).sum();
            log::debug!("{:?} leaves {unexplained} words unexplained", alignment.anchors);
            searches.push((unexplained, search));
            if unexplained == 0 {
                break;
            }
        }
        let Some((_, search)) = searches.into_iter().min_by_key(|&(unexplained, _)| unexplained) else { break };
        match search.settled(&dictionary, layout, &prover.unrecorded()) {
            Ok(witness) => return Ok(witness),
            Err(failure) => {
                log::debug!("no witness from traces: {failure}");
                reason.get_or_insert(failure);
            }
        }
    }
    Err(reason.unwrap_or("their loops are not seen to correspond".into()))
}

impl<'a, 's> Search<'a, 's> {
    fn new(
        product: &'a Product<'a>,
        alignment: &'s Alignment,
        traces: &'s [Trace],
        (vocabulary, facts): (&Vocabulary, Facts),
        inherits_poison: bool,
    ) -> Self {
        let (mut rows, mut moves) = (IndexMap::<PointId, Vec<Row>>::new(), Vec::new());
        for trace in traces {
            let (aligned, [earlier, later]) = (alignment.visits(&trace.logs).unwrap_or_default(), &trace.logs);
            for (visit, (&from, &to)) in aligned.iter().tuple_windows().enumerate() {
                let (source, target) = (&later.visits[visit], later.visits[visit + 1].point);
                let path = earlier.visits[from..to].iter().filter_map(|own| own.edge).collect_vec();
                moves.push((source.point, target, [path, source.edge.into_iter().collect()]));
                if target != EXIT {
                    rows.entry(target).or_default().push(Row { trace, visits: [to, visit + 1] });
                }
            }
        }
        let has_returned = moves.iter().any(|&(_, target, _)| target == EXIT);
        let longest = moves.iter().map(|(.., paths)| paths[Earlier].len()).max().filter(|_| has_returned);
        let depth = longest.unwrap_or(MAX_DEPTH).min(MAX_DEPTH);
        let (witness, guesses, unproved) = Default::default();
        let mut search = Self { product, alignment, witness, guesses, depth, facts, unproved };
        let (locals, mut all_rows) = (locals::paired(product, traces), Vec::new());
        for (point, all) in rows {
            let points = [alignment.anchors[&point].point, point];
            // The first and the last arrivals are those that a relation is likeliest not to fit.
            let is_at_end = |row: &&Row| {
                [row.visits[Later] - 1, row.visits[Later] + 1]
                    .iter()
                    .any(|&own| row.trace.logs[Later].visits.get(own).is_some_and(|own| own.point != point))
            };
            let (ends, middles): (Vec<&Row>, Vec<&Row>) = all.iter().partition(is_at_end);
            let spread = |rows: Vec<&Row<'s>>| {
                rows.iter().step_by((2 * rows.len()).div_ceil(MAX_ROWS).max(1) | 1).map(|&&row| row).collect_vec()
            };
            let mut rows = Rows::new(product, points, [spread(ends), spread(middles)].concat());
            let mut guess = Guess::new(&mut rows, vocabulary, depth, inherits_poison);
            (guess.locals, guess.promoted) = (locals.clone(), locals::promoted(&rows, &locals));
            match facts {
                Facts::None => guess.facts.retain(|_| false),
                Facts::OfTests => guess.keep_facts_of_tests(&rows),
                Facts::All => {}
            }
            all_rows.push(rows);
            search.guesses.insert(point, guess);
            search.witness.pairs.push(CutPair::new(points, Default::default()));
        }
        if facts != Facts::None {
            let tests = search.guesses.values().zip(&all_rows).flat_map(|(guess, rows)| guess.later_tests(rows));
            let tests = tests.unique().collect_vec();
            search
                .guesses
                .values_mut()
                .zip(&mut all_rows)
                .for_each(|(guess, rows)| guess.add_tests(rows, vocabulary, &tests));
        }
        for (source, target, paths) in moves.into_iter().unique() {
            let (source, target) = (search.pair_at(source).unwrap_or(START), search.pair_at(target));
            search.witness.pairs[source].moves.push(Move { paths, target });
        }
        search.witness.pairs.indices().for_each(|pair| search.renew(pair));
        search
    }

    fn pair_at(&self, later: PointId) -> Option<PairId> {
        self.guesses.get_index_of(&later).map(|position| START + 1 + position)
    }

    /// After its guess has changed.
    fn renew(&mut self, pair: PairId) {
        let is_later_ahead = self.guesses.values().any(|own| !own.owed.is_empty());
        if let Some(guess) = self.guesses.get(&self.witness.pairs[pair].points[Later]) {
            self.witness.pairs[pair].relation = guess.relation(self.product.t, is_later_ahead);
        }
        let sources = self
            .witness
            .pairs
            .iter_enumerated()
            .filter(|(_, own)| own.moves.iter().any(|step| step.target == Some(pair)));
        self.unproved.extend(sources.map(|(source, _)| source).chain([pair]));
    }

    fn settled(mut self, dictionary: &Rc<Dictionary>, layout: &[Term], prover: &Prover) -> Outcome<Witness> {
        let (product, mut doubted) = (self.product, FxHashSet::<Term>::default());
        for round in 0.. {
            let Some(pair) = self.unproved.pop_first() else { break };
            if prover.timeout().is_zero() {
                return Err(OUT_OF_TIME.into());
            }
            let mut segment = product.segment(&self.witness, pair);
            let Obligations { assumed, failures, .. } = segment.obligations(&self.witness, pair);
            let lanes = |reduction, seed| {
                Lanes::new(product, dictionary.clone(), reduction, (seed, &Samples::default()), round)
            };
            // Guessed states break most of what is wrong, at a fraction of a solver's cost.
            let mut guessed = lanes(Reduction::of_memory(product.t), Seed::Samples { mutates: true });
            if self.mend(pair, &mut segment, &mut guessed, assumed, &failures)? {
                continue;
            }
            // Finding arrays that fit is most of what it costs a solver to break a fact, and few facts rest on them.
            let of_facts = failures.iter().copied().filter(|own| matches!(own.goal, Goal::Fact(_))).collect_vec();
            let first = (self.facts == Facts::OfTests && !of_facts.is_empty())
                .then(|| (without_bounds(product, assumed, layout), of_facts));
            for (assumed, failures) in first.into_iter().chain([(assumed, failures)]) {
                let mut reduction = Reduction::exact(product.t);
                let bits = failures.iter().map(|failure| (failure.bit, doubted.contains(&failure.bit))).collect_vec();
                let (model, doubt) = match product.never("", prover, &mut reduction, assumed, &bits) {
                    Ok(_) => continue,
                    Err(Open::OutOfTime) => return Err(OUT_OF_TIME.into()),
                    Err(Open::Hard(position)) => {
                        self.weaken(pair, &failures[position..=position])?;
                        self.unproved.insert(pair);
                        break;
                    }
                    Err(Open::Doubtful(position, model)) => (model, Some(failures[position])),
                    Err(Open::Example(model)) => (model, None),
                };
                let has_changed =
                    self.mend(pair, &mut segment, &mut lanes(reduction, Seed::Model(model)), assumed, &failures)?;
                if !has_changed && !doubt.is_some_and(|failure| doubted.insert(failure.bit)) {
                    return Err("an obligation is too hard".into());
                }
                self.unproved.insert(pair);
                break;
            }
        }
        Ok(self.witness)
    }

    /// Whether some lane has one of `failures`, and the witness was changed for it.
    fn mend(
        &mut self,
        pair: PairId,
        segment: &mut Segment<'a>,
        lanes: &mut Lanes<'a>,
        assumed: Term,
        failures: &[Failure],
    ) -> Outcome<bool> {
        let valid = lanes.set(assumed);
        let (broken, sets): (Vec<Failure>, Vec<u64>) = failures
            .iter()
            .map(|&failure| (failure, valid & lanes.set(failure.bit)))
            .filter(|&(_, set)| set != 0)
            .unzip();
        log::debug!("pair {pair:?} breaks {:?}", broken.iter().map(|own| own.goal).collect_vec());
        match broken.iter().position(|failure| failure.goal == Goal::Covered) {
            _ if broken.is_empty() => return Ok(false),
            Some(position) => self.cover(pair, segment, lanes, sets[position])?,
            None => self.weaken(pair, &broken)?,
        }
        self.unproved.insert(pair);
        Ok(true)
    }

    /// Adds a move for each of the lanes in `set`.
    fn cover(&mut self, pair: PairId, segment: &mut Segment<'a>, lanes: &mut Lanes<'a>, set: u64) -> Outcome<()> {
        let count = self.witness.pairs[pair].moves.len();
        let steps = members(set).map(|lane| self.move_in(pair, segment, lanes, lane)).collect_vec();
        // The sides branch on other tests, so no move mends the want of a fact.
        let is_astray = |step: &Option<Move>| step.as_ref().is_none_or(|own| own.paths[Earlier].len() > self.depth);
        let is_hopeless = self.facts == Facts::None && steps.iter().any(is_astray);
        for step in steps.into_iter().flatten().filter(|_| !is_hopeless) {
            let moves = &mut self.witness.pairs[pair].moves;
            moves.extend(Some(step).filter(|step| !moves.contains(step)));
        }
        let is_longer = (count + 1..MAX_MOVES).contains(&self.witness.pairs[pair].moves.len());
        if is_longer { Ok(()) } else { Err("their loops are not seen to correspond".into()) }
    }

    fn move_in(&self, pair: PairId, segment: &mut Segment<'a>, lanes: &mut Lanes<'a>, lane: usize) -> Option<Move> {
        let mut paths = [Vec::new(), Vec::new()];
        // Gives where the side gets to, or `None` where it is undefined.
        let mut step = |paths: &mut [Vec<usize>; 2], side: Side| {
            let from = segment.trail(side, &paths[side]).point;
            let mut longer = (0..self.product.sides[side].points[from].edges.len())
                .map(|edge| (edge, segment.trail(side, &[&paths[side][..], &[edge]].concat())));
            let (edge, trail) = longer.find(|(_, own)| lanes.set(own.guard) >> lane & 1 == 1)?;
            paths[side].push(edge);
            Some((side == Later || lanes.set(trail.is_undefined()) >> lane & 1 == 0).then_some(trail.point))
        };
        let later = step(&mut paths, Later)??;
        let target = self.pair_at(later);
        let mut walk = self
            .alignment
            .walk(self.witness.pairs[pair].points[Earlier], later)
            .filter(|_| target.is_some() || later == EXIT);
        for _ in 0..MAX_PATH {
            let Some(point) = step(&mut paths, Earlier)? else { return Some(Move { paths, target: None }) };
            match walk.as_mut().map(|walk| walk.step_to(point)) {
                Some(Progress::Arrived) => return Some(Move { paths, target }),
                Some(Progress::Missed) => return None,
                _ => {}
            }
        }
        None
    }

    /// Gives up what is cheapest: facts first, then it follows the earlier side further, and only then definitions.
    fn weaken(&mut self, pair: PairId, failures: &[Failure]) -> Outcome<()> {
        let target_of = |failure: &Failure| self.witness.pairs[pair].moves[failure.of_move?].target;
        let with_targets =
            failures.iter().filter_map(|failure| Some((failure.goal, target_of(failure)?))).collect_vec();
        let mut changed = Vec::new();
        for &(goal, target) in &with_targets {
            let (own, guess) = (&self.witness.pairs[target], &mut self.guesses[target.index() - 1]);
            match goal {
                Goal::Fact(number) => guess.facts.remove(&own.relation.facts[number..=number]),
                Goal::Local(number) => guess.locals.retain(|&kept| kept != own.relation.locals[number]),
                Goal::Definition(number) if own.relation.definitions[number].side == Earlier => {
                    guess.promoted.retain(|&kept| kept != own.relation.definitions[number]);
                }
                Goal::NoPoison => guess.may_hold_poison = true,
                _ => continue,
            }
            changed.push(target);
        }
        let lookahead = &mut self.witness.pairs[pair].lookahead;
        if changed.is_empty() && std::mem::replace(lookahead, self.depth + 1) == 0 {
            return Ok(());
        }
        let definitions = with_targets.iter().filter_map(|&(goal, target)| {
            if let Goal::Definition(number) = goal { Some((number, target)) } else { None }
        });
        let words = definitions
            .map(|(number, target)| (target, self.witness.pairs[target].relation.definitions[number]))
            .filter_map(|(target, own)| (own.side == Later).then_some((target, own.position)));
        let likeliest =
            words.max_by_key(|&(target, position)| self.guesses[target.index() - 1].meanings[position].len());
        if let Some((target, position)) = likeliest.filter(|_| changed.is_empty()) {
            self.guesses[target.index() - 1].meanings[position].remove(0);
            changed.push(target);
        }
        changed.iter().unique().for_each(|&target| self.renew(target));
        let open = || format!("it is not shown that {}", failures[0].goal.obligation(pair));
        if changed.is_empty() { Err(open()) } else { Ok(()) }
    }
}
