//! Follows the policy on terms, with a cut point wherever an iteration starts.
//!
//! A cut point first has the state of the first run that gets there. Where another run has other terms in the same places, those
//! become variables, and whatever was explored from there is done again. So a point's variables are just what its loop carries.

use std::collections::BTreeSet;
use std::time::Instant;

use cgra_tv_check::tokens::{CutPoint, Path, Plan, Schedule, Step, Then};
use cgra_tv_ir::program::Signal;
use cgra_tv_ir::term::{Term, mask, recurse};
use cgra_tv_ir::tokens::{ChannelId, Depths, OperatorId, State, TokenNetwork};
use cgra_tv_solve::OUT_OF_TIME;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Ranks;
use super::policy::{Event, Policy, Stack};

const MAX_POINTS: usize = 256;
/// In the plan of one point, for each operator.
const MAX_STEPS: usize = 2048;
/// A decider below this is part of a point's identity, and is never made a variable.
const SMALL: u64 = 8;

struct Node {
    state: State<Signal>,
    /// The variables that it has introduced.
    own: Vec<Signal>,
    stack: Stack,
    plan: Option<Plan>,
}

enum Halt {
    /// This point has new variables.
    Widened(usize),
    Failed(&'static str),
}

struct Explorer<'a> {
    network: &'a TokenNetwork,
    policy: Policy<'a>,
    neighbours: Vec<Vec<OperatorId>>,
    /// Those whose tokens an operator decides by.
    deciders: Vec<ChannelId>,
    nodes: Vec<Node>,
    /// Each pair of variables, by either.
    pairs: FxHashMap<Term, Signal>,
    /// By the point, the operator, and how many of its loads the plan has before. A plan that is made again keeps them.
    loads: FxHashMap<(usize, OperatorId, usize), Signal>,
    counts: FxHashMap<OperatorId, usize>,
    steps: usize,
    deadline: Instant,
}

/// An error says why there is none.
pub fn schedule(network: &TokenNetwork, depths: &Depths, ranks: &Ranks, deadline: Instant) -> Result<Schedule, String> {
    let peeked = network.operators.iter().flat_map(|own| &own.rules).flat_map(|rule| &rule.peeks);
    // What is compared is data, such as a counter, whose first values are no states of their own.
    let t = &network.terms;
    let is_data = |&own: &ChannelId| {
        let rules = network.channels[own].consumer.into_iter().flat_map(|own| &network.operators[own].rules);
        let given = t.cone(rules.flat_map(|rule| &rule.gives).map(|own| own.1.value));
        network.width(own) > 1 && given.into_iter().any(|own| t.op(own).is_comparison())
    };
    let sources =
        |&own: &ChannelId| [own].into_iter().chain(network.upstream(own).skip(1).take_while(|own| !is_data(own)));
    let mut explorer = Explorer {
        network,
        policy: Policy::new(network, ranks),
        neighbours: network.operators.indices().map(|own| network.neighbours(own)).collect(),
        deciders: peeked.flat_map(sources).unique().collect(),
        nodes: vec![Node { state: Path::start(network), own: Vec::new(), stack: Stack::new(), plan: None }],
        pairs: FxHashMap::default(),
        loads: FxHashMap::default(),
        counts: FxHashMap::default(),
        steps: 0,
        deadline,
    };
    while let Some(point) = explorer.nodes.iter().position(|own| own.plan.is_none()) {
        (explorer.counts, explorer.steps) = Default::default();
        let Node { state, stack, .. } = &explorer.nodes[point];
        match explorer.plan(point, Path::new(network, depths, state.clone()), stack.clone()) {
            Ok(plan) => explorer.nodes[point].plan = Some(plan),
            Err(Halt::Widened(widened)) => explorer.forget_after(widened),
            Err(Halt::Failed(reason)) => return Err(reason.into()),
        }
    }
    let point = |Node { state, plan, .. }: Node| {
        let variables = network.terms.variables(state.words().flat_map(|own| [own.value, own.poison]));
        let words =
            variables.iter().filter_map(|own| explorer.pairs.get(own).copied()).unique_by(|own| own.value).collect();
        CutPoint { words, state, plan: plan.unwrap_or_default() }
    };
    Ok(Schedule { points: explorer.nodes.into_iter().map(point).collect() })
}

impl Explorer<'_> {
    /// Later points may hold terms that `widened` no longer has.
    fn forget_after(&mut self, widened: usize) {
        self.nodes.truncate(widened + 1);
        self.nodes[widened].plan = None;
        let is_stale = |plan: &mut Plan| plan.leads_to(&|target| target > widened);
        self.nodes.iter_mut().for_each(|own| drop(own.plan.take_if(is_stale)));
    }

    fn variables(&mut self, like: Signal) -> Signal {
        let word = Signal::any(&self.network.terms, self.network.terms.width(like.value));
        self.pairs.extend([(word.value, word), (word.poison, word)]);
        word
    }

    fn fire(&mut self, point: usize, path: &mut Path, operator: OperatorId, steps: &mut Vec<Step>) -> Result<(), Halt> {
        let loaded = self.network.operators[operator].access().filter(|own| !own.is_store).map(|access| {
            let key = (point, operator, *self.counts.entry(operator).and_modify(|count| *count += 1).or_default());
            let word = self.loads.get(&key).copied().unwrap_or_else(|| self.variables(access.word));
            *self.loads.entry(key).or_insert(word)
        });
        path.fire(operator, loaded).ok_or(Halt::Failed("the headers of a loop cannot fire together"))?;
        steps.push(Step::Fire(operator, loaded));
        self.steps += 1;
        match self.steps > MAX_STEPS * self.network.operators.len() {
            true => Err(Halt::Failed("an iteration has too many paths, or a cycle has no header")),
            false => Ok(()),
        }
    }

    fn plan(&mut self, point: usize, mut path: Path, mut stack: Stack) -> Result<Plan, Halt> {
        let (mut steps, mut pending) = (Vec::new(), self.network.operators.indices().collect::<BTreeSet<_>>());
        loop {
            while let Some(operator) = pending.pop_first() {
                if path.release(operator) {
                    steps.push(Step::Release(operator));
                } else if self.policy.is_free(&path, operator) {
                    self.fire(point, &mut path, operator, &mut steps)?;
                } else {
                    continue;
                }
                pending.extend(&self.neighbours[operator.index()]);
            }
            let headers = match self.policy.next(&path, &mut stack) {
                _ if Instant::now() > self.deadline => return Err(Halt::Failed(OUT_OF_TIME)),
                None => return Ok(Plan { steps, then: Then::Stop }),
                Some(Event::Access(operator)) => {
                    self.fire(point, &mut path, operator, &mut steps)?;
                    pending.extend(&self.neighbours[operator.index()]);
                    continue;
                }
                Some(Event::Decision(operator)) => {
                    let (_, _, [zero, one]) = path.split(operator).expect("its choice is open");
                    let zero = recurse(|| self.plan(point, zero, stack.clone()))?;
                    let one = recurse(|| self.plan(point, one, stack))?;
                    return Ok(Plan { steps, then: Then::Split(operator, [zero, one].into()) });
                }
                Some(Event::Header(operator)) => vec![operator],
                Some(Event::Iteration(own)) => self.policy.loops[&own].clone(),
            };
            headers.into_iter().try_for_each(|own| self.fire(point, &mut path, own, &mut steps))?;
            return Ok(Plan { steps, then: Then::Goto(self.arrive(path.arrival(), stack)?) });
        }
    }

    fn is_same_point(&self, one: &State<Signal>, other: &State<Signal>) -> bool {
        let t = &self.network.terms;
        let small =
            |own: &Signal| t.as_number(own.value).filter(|&value| value < SMALL || value == mask(t.width(own.value)));
        let agree = |&own: &ChannelId| one.queues[own].iter().map(small).eq(other.queues[own].iter().map(small));
        one.has_shape_of(other) && self.deciders.iter().all(agree)
    }

    fn arrive(&mut self, state: State<Signal>, stack: Stack) -> Result<usize, Halt> {
        let Some(point) = (1..self.nodes.len()).find(|&own| self.is_same_point(&self.nodes[own].state, &state)) else {
            self.nodes.push(Node { state, own: Vec::new(), stack, plan: None });
            let is_within = self.nodes.len() <= MAX_POINTS;
            return is_within
                .then_some(self.nodes.len() - 1)
                .ok_or(Halt::Failed("tokens pile up, or the loops have too many states"));
        };
        let (mut pattern, mut is_widened) = (self.nodes[point].state.clone(), false);
        // For each word of the pattern, the values that it takes, and what stands for each.
        let mut taken: FxHashMap<[Term; 2], Vec<[Signal; 2]>> = FxHashMap::default();
        for (word, &actual) in pattern.words_mut().zip(state.words()) {
            let (is_own, known) =
                (self.nodes[point].own.contains(word), taken.entry([word.value, word.poison]).or_default());
            if let Some(&[_, variable]) = known.iter().find(|own| own[0] == actual) {
                *word = variable;
                continue;
            } else if if is_own { !known.is_empty() } else { *word != actual } {
                (*word, is_widened) = (self.variables(actual), true);
                self.nodes[point].own.push(*word);
            }
            known.push([actual, *word]);
        }
        self.nodes[point].state = pattern;
        if is_widened { Err(Halt::Widened(point)) } else { Ok(point) }
    }
}
