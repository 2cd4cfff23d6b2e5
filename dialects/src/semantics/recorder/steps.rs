//! From an outline to an automaton. The top of each loop is a cut point, whose step follows the text to the next such top.
//!
//! The state of a point is only the words that are live there. What is computed from them is computed again in each step, so
//! moving an op that is pure into or out of a loop changes no state.

use std::collections::BTreeSet;
use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Action, Automaton, ENTRY, EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{Finish, Signal, defined};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::OUT_OF_TIME;
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Item, Outline};

/// A step whose edges do not have their `next` yet.
struct Draft<'a> {
    t: &'a Terms,
    point: Point,
    /// From the terms of the outline to those of the step.
    copier: Copier<'a>,
    /// For each edge, what it gives the words of its target, by their value's variable. Any other word stays.
    given: Vec<FxHashMap<Term, Signal>>,
    /// The bit that is 1 where control has taken no edge yet.
    is_running: Term,
    /// The terms that need no further word of the state.
    settled: FxHashSet<Term>,
    /// The positions of its state among the outline's words.
    live: BTreeSet<usize>,
}

fn top_of(number: usize) -> PointId {
    EXIT + 1 + number
}

pub fn automaton(t: &Terms, outline: &Outline, mut finish: Finish, deadline: Instant) -> Result<Automaton> {
    let mut extents = vec![[0; 2]; outline.loops.len()];
    for (position, item) in outline.items.iter().enumerate() {
        match *item {
            Item::Enters(number) => extents[number][0] = position + 1,
            Item::Leaves(number) => extents[number][1] = position + 1,
            _ => {}
        }
    }
    let results: Vec<Signal> = finish.words.iter().map(|word| Signal::any(t, t.width(word.signal.value))).collect();
    let returned = results.iter().zip(&finish.words).map(|(result, word)| (result.value, word.signal)).collect();
    let mut drafts: IndexVec<PointId, Draft> = [Draft::new(t, &[]), Draft::new(t, &[])].into_iter().collect();
    outline.words.iter().for_each(|&word| drafts[ENTRY].pass_over(word));
    drafts[ENTRY].follow(outline, &extents, 0, &returned);
    for (own, [start, _]) in outline.loops.iter().zip(&extents) {
        if Instant::now() > deadline {
            return Err(Error::unmodelled(&Place::default(), OUT_OF_TIME));
        }
        let mut draft = Draft::new(t, &own.entry);
        draft.point.ends = own.ends;
        draft.follow(outline, &extents, *start, &returned);
        drafts.push(draft);
    }
    find_live_words(outline, &mut drafts, &results);
    let state = |draft: &Draft| draft.live.iter().map(|&word| outline.words[word]).collect();
    let mut states: IndexVec<PointId, Vec<Signal>> = drafts.iter().map(state).collect();
    finish.words.iter_mut().zip(&results).for_each(|(word, &result)| word.signal = result);
    states[EXIT] = results;
    let complete = |(mut draft, state): (Draft, &Vec<Signal>)| {
        for edge in 0..draft.point.edges.len() {
            let next = states[draft.point.edges[edge].target].iter().map(|&word| draft.next(edge, word)).collect();
            draft.point.edges[edge].next = next;
        }
        Point { state: state.clone(), ..draft.point }
    };
    let points = drafts.into_iter().zip(&states).map(complete).collect();
    Ok(Automaton { points, buffers: outline.buffers.clone(), finish, has_parallel_loop: outline.has_parallel_loop })
}

fn find_live_words(outline: &Outline, drafts: &mut IndexVec<PointId, Draft>, results: &[Signal]) {
    let variables = outline.words.iter().enumerate().flat_map(|(word, own)| [(own.value, word), (own.poison, word)]);
    let words: FxHashMap<Term, usize> = variables.collect();
    let mut incoming: IndexVec<PointId, Vec<(PointId, usize)>> = drafts.iter().map(|_| Vec::new()).collect();
    let mut pending: Vec<(PointId, Signal)> = results.iter().map(|&result| (EXIT, result)).collect();
    for (point, draft) in drafts.iter_mut_enumerated() {
        draft.point.edges.iter().enumerate().for_each(|(edge, own)| incoming[own.target].push((point, edge)));
        let used = draft.point.terms().collect();
        pending.extend(draft.newly_live(used, &words).into_iter().map(|word| (point, outline.words[word])));
    }
    while let Some((target, word)) = pending.pop() {
        for &(point, edge) in &incoming[target] {
            let Signal { value, poison } = drafts[point].next(edge, word);
            let live = drafts[point].newly_live(vec![value, poison], &words);
            pending.extend(live.into_iter().map(|word| (point, outline.words[word])));
        }
    }
}

impl<'a> Draft<'a> {
    fn new(t: &'a Terms, holds: &[Term]) -> Self {
        let mut copier = Copier::new(t, t);
        for &literal in holds.iter().filter(|&&literal| !t.is_constant(literal)) {
            copier.bind(literal, t.truth(true));
            if t.op(literal) == Op::Not {
                copier.bind(t.node(literal).operands()[0], t.truth(false));
            }
        }
        let (point, is_running) = (Point { holds: holds.into(), ..Point::default() }, t.truth(true));
        let (given, settled, live) = Default::default();
        Self { t, point, copier, given, is_running, settled, live }
    }

    fn signal(&mut self, Signal { value, poison }: Signal) -> Signal {
        Signal { value: self.copier.copy(value), poison: self.copier.copy(poison) }
    }

    fn bind(&mut self, word: Signal, signal: Signal) {
        self.copier.bind(word.value, signal.value);
        self.copier.bind(word.poison, signal.poison);
    }

    /// For a word whose place control does not get to, so that nothing depends on it.
    fn pass_over(&mut self, word: Signal) {
        self.bind(word, defined(self.t, self.t.number_like(word.value, 0)));
    }

    fn all(&mut self, literals: &[Term]) -> Term {
        self.t.all(literals.iter().map(|&literal| self.copier.copy(literal)))
    }

    fn next(&mut self, edge: usize, word: Signal) -> Signal {
        let given = self.given[edge].get(&word.value).copied();
        self.signal(given.unwrap_or(word))
    }

    fn newly_live(&mut self, used: Vec<Term>, words: &FxHashMap<Term, usize>) -> Vec<usize> {
        let cone = self.t.cone_until(used, |term| self.settled.contains(&term));
        self.settled.extend(&cone);
        cone.iter().filter_map(|term| words.get(term).copied()).filter(|&word| self.live.insert(word)).collect()
    }

    fn branch(&mut self, literals: &[Term], target: PointId, given: FxHashMap<Term, Signal>) {
        let (t, condition) = (self.t, self.all(literals));
        let guard = t.and(self.is_running, condition);
        if guard != t.truth(false) {
            self.point.edges.push(Edge { guard, target, next: Vec::new() });
            self.given.push(given);
        }
        self.is_running = t.and(self.is_running, t.not(condition));
    }

    fn act(&mut self, literals: &[Term], effect: Effect) {
        let guard = self.t.and(self.is_running, self.all(literals));
        let effect = match effect {
            Effect::Load { signal, .. } if guard == self.t.truth(false) => return self.pass_over(signal),
            _ if guard == self.t.truth(false) => return,
            Effect::Load { buffer, address, signal } => {
                self.bind(signal, signal);
                self.settled.extend([signal.value, signal.poison]);
                Effect::Load { buffer, address: self.copier.copy(address), signal }
            }
            Effect::Store { buffer, address, signal } => {
                Effect::Store { buffer, address: self.copier.copy(address), signal: self.signal(signal) }
            }
            Effect::Clear(_) | Effect::Copy | Effect::Undefined | Effect::Unmodelled => effect,
        };
        self.point.actions.push(Action { guard, effect });
    }

    /// `extents` are the positions at which the body of each loop begins, and after which it ends.
    fn follow(
        &mut self,
        outline: &Outline,
        extents: &[[usize; 2]],
        mut position: usize,
        returned: &FxHashMap<Term, Signal>,
    ) {
        while let Some(item) = outline.items.get(position).filter(|_| self.is_running != self.t.truth(false)) {
            position += 1;
            match *item {
                Item::Does(ref literals, effect) => self.act(literals, effect),
                Item::Frees(..) => unreachable!("a register says whether a buffer was freed"),
                Item::Enters(number) => {
                    let own = &outline.loops[number];
                    let first = own.carried.iter().map(|carried| (carried.present.value, carried.first));
                    self.branch(&own.entry, top_of(number), first.collect());
                    own.handed_on.iter().for_each(|&[seen, _]| self.pass_over(seen));
                    position = extents[number][1];
                }
                Item::Leaves(number) => {
                    let own = &outline.loops[number];
                    let next = own.carried.iter().map(|carried| (carried.present.value, carried.next));
                    self.branch(&own.continues, top_of(number), next.collect());
                    for &[seen, last] in &own.handed_on {
                        let last = self.signal(last);
                        self.bind(seen, last);
                    }
                }
            }
        }
        self.branch(&[], EXIT, returned.clone());
    }
}
