//! A network in the firing order of a schedule, as an automaton.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::automaton::{Action, Automaton, ENTRY, EXIT, Edge, Effect, Point, PointId};
use cgra_tv_ir::program::{Buffer, BufferId, Contents, Scalar, Signal};
use cgra_tv_ir::term::{Copier, Term, recurse};
use cgra_tv_ir::tokens::{Depths, LocalId, OperatorId, State, TokenNetwork};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::causality::{self, Races};
use super::{CutPoint, Path, Plan, Schedule, Step, Then};
use crate::mapping::{Host, MEMORY, Ordered, Regions, act};

/// The firings of a plan that was replayed.
pub(super) struct Firings {
    /// Each is an operator, its rule, and the position of its access among those of the point.
    pub steps: Vec<(OperatorId, usize, Option<usize>)>,
    pub sequel: Sequel,
}

pub(super) enum Sequel {
    Either(Box<[Firings; 2]>),
    Goto(PointId),
    DeadEnd,
}

/// By the points of an automaton. Its terms are the network's.
pub(super) struct Replayed {
    points: IndexVec<PointId, Point>,
    pub firings: IndexVec<PointId, Firings>,
    pub has_dead_end: bool,
}

fn point_of(position: usize) -> PointId {
    if position == 0 { ENTRY } else { EXIT + position }
}

/// Past the regions of the host's memory.
fn buffer_of(local: Option<LocalId>) -> BufferId {
    local.map_or(MEMORY, |own| MEMORY + (1 << 24) + own.index())
}

struct Replaying<'a> {
    network: &'a TokenNetwork,
    schedule: &'a Schedule,
    rest: &'a State<Signal>,
    point: Point,
    /// The variables that have a meaning at this point.
    taken: FxHashSet<Term>,
    accesses: usize,
    has_dead_end: bool,
}

impl Replaying<'_> {
    /// Takes two variables that have no meaning yet.
    fn declare(&mut self, Signal { value, poison }: Signal) -> Option<()> {
        let t = &self.network.terms;
        let is_new =
            [value, poison].into_iter().all(|own| t.contains(own) && t.is_variable(own) && self.taken.insert(own));
        (is_new && t.width(poison) == 1 && t.node(value).is_narrow()).then_some(())
    }

    fn follow(&mut self, plan: &Plan, mut path: Path, guard: Term) -> Option<Firings> {
        let (t, mut steps) = (&self.network.terms, Vec::new());
        for &step in &plan.steps {
            let (operator, loaded) = match step {
                Step::Fire(operator, loaded) => (operator, loaded),
                Step::Release(operator) if path.release(operator) => continue,
                Step::Release(_) => return None,
            };
            loaded.map_or(Some(()), |word| self.declare(word))?;
            let fired = path.fire(operator, loaded)?;
            act(t, &mut self.point.actions, t.and(guard, fired.hazard), Effect::Undefined);
            steps.push((operator, fired.rule, fired.access.map(|_| self.accesses)));
            if let Some(access) = fired.access {
                let (buffer, address, signal) = (buffer_of(access.local), t.zext(access.address, 64), access.word);
                let effect = if access.is_store {
                    Effect::Store { buffer, address, signal }
                } else {
                    Effect::Load { buffer, address, signal }
                };
                self.point.actions.push(Action { guard, effect });
                self.accesses += 1;
            }
        }
        let (target, next) = match &plan.then {
            Then::Split(operator, plans) => {
                let (bit, hazard, [zero, one]) = path.split(*operator)?;
                act(t, &mut self.point.actions, t.and(guard, hazard), Effect::Undefined);
                let zero = recurse(|| self.follow(&plans[0], zero, t.and(guard, t.not(bit))))?;
                let one = recurse(|| self.follow(&plans[1], one, t.and(guard, bit)))?;
                return Some(Firings { steps, sequel: Sequel::Either([zero, one].into()) });
            }
            // A cycle of plans that fire nothing would pass for a network that goes on.
            Then::Goto(_) if steps.is_empty() => return None,
            &Then::Goto(target) => {
                let point = self.schedule.points.get(target).filter(|_| target > 0)?;
                (point_of(target), self.matched(point, &path.arrival())?)
            }
            Then::Stop if !path.is_quiet() => return None,
            Then::Stop if let Some(results) = path.arrival().clean_end(self.network, self.rest) => (EXIT, results),
            Then::Stop => {
                act(t, &mut self.point.actions, guard, Effect::Unmodelled);
                self.has_dead_end = true;
                return Some(Firings { steps, sequel: Sequel::DeadEnd });
            }
        };
        self.point.edges.push(Edge { guard, target, next });
        Some(Firings { steps, sequel: Sequel::Goto(target) })
    }

    /// The values of the point's words with which its state is `arrival`. A word that is no whole token keeps its value.
    fn matched(&self, point: &CutPoint, arrival: &State<Signal>) -> Option<Vec<Signal>> {
        let (t, pairs) = (&self.network.terms, || point.state.words().copied().zip(arrival.words().copied()));
        let given: FxHashMap<[Term; 2], Signal> =
            pairs().map(|(own, actual)| ([own.value, own.poison], actual)).collect();
        let next = point.words.iter().map(|own| *given.get(&[own.value, own.poison]).unwrap_or(own)).collect_vec();
        let mut copier = Copier::new(t, t);
        point.words.iter().zip(&next).for_each(|(&word, &value)| copier.bind_signal(word, value));
        let fits = point.state.has_shape_of(arrival)
            && pairs().all(|(own, actual)| t.width(own.value) == t.width(actual.value))
            && pairs().all(|(own, actual)| copier.signal(own) == actual);
        fits.then_some(next)
    }
}

/// Fails unless each firing can happen where the schedule has it, and each plan arrives in the state of its target.
pub(super) fn replay(network: &TokenNetwork, depths: &Depths, schedule: &Schedule) -> Result<Replayed> {
    let (t, rest) = (&network.terms, &Path::rest(network, depths));
    let mut replayed = Replayed { points: IndexVec::new(), firings: IndexVec::new(), has_dead_end: false };
    let add = |own: &CutPoint| {
        let taken = network.parameters.iter().map(|own| own.variable).collect();
        let point = Point { state: own.words.clone(), ..Point::default() };
        let mut replaying = Replaying { network, schedule, rest, point, taken, accesses: 0, has_dead_end: false };
        own.words.iter().try_for_each(|&word| replaying.declare(word))?;
        let used = t.variables(own.state.words().flat_map(|word| [word.value, word.poison]));
        used.iter().all(|own| replaying.taken.contains(own)).then_some(())?;
        let firings = replaying.follow(&own.plan, Path::new(network, depths, own.state.clone()), t.truth(true))?;
        replayed.firings.push(firings);
        replayed.has_dead_end |= replaying.has_dead_end;
        if replayed.points.push(replaying.point) == ENTRY {
            replayed.points.push(Point::default());
            replayed.firings.push(Firings { steps: Vec::new(), sequel: Sequel::DeadEnd });
        }
        Some(())
    };
    let starts = schedule.points.first().is_some_and(|own| own.words.is_empty() && own.state == Path::start(network));
    match starts && schedule.points.iter().try_for_each(add).is_some() {
        true => Ok(replayed),
        false => {
            Err(Error::unmodelled(&network.place, "it is not shown that the schedule is a firing order of the network"))
        }
    }
}

/// With unbounded channels.
pub struct Serial<'a> {
    network: &'a TokenNetwork,
    replayed: Replayed,
    races: Races,
}

impl<'a> Serial<'a> {
    pub fn check(network: &'a TokenNetwork, schedule: &Schedule) -> Result<Self> {
        let replayed = replay(network, &network.unbounded(), schedule)?;
        Ok(Self { network, races: causality::races(network, &replayed), replayed })
    }

    /// Fails if, with the real depths, a word may change while it is on offer: that of a merge, or that of a load.
    pub(super) fn require_latched(&self) -> Result<()> {
        let TokenNetwork { channels, operators, .. } = self.network;
        let is_buffer = |own: OperatorId| operators[own].outputs().all(|output| channels[output].spare > 0);
        for merge in operators.iter().filter(|own| own.is_merge && own.rules.len() > 1) {
            // One with a second result, for its choice, also keeps that choice.
            let Ok(output) = merge.outputs().exactly_one() else { continue };
            if !channels[output].consumer.is_none_or(is_buffer) {
                let claim = format!("a buffer has the token of {} before another may take its place", merge.name);
                return Err(Error::unmodelled(&merge.place, format!("it is not shown that {claim}")));
            }
        }
        let Some(&[load, store]) = self.races.overwrites.first() else { return Ok(()) };
        let (load, store) = (&self.network.operators[load], &self.network.operators[store].name);
        let claim = format!("a buffer has the word of {} before {store} may change it", load.name);
        Err(Error::unmodelled(&load.place, format!("it is not shown that {claim}")))
    }

    /// Over the host's one memory.
    fn hosted(&self, host: &Host) -> Result<Automaton> {
        super::require_signature(self.network, host)?;
        let mut copier = Copier::new(&self.network.terms, host.t);
        self.network
            .parameters
            .iter()
            .zip(&host.parameters)
            .for_each(|(ours, theirs)| copier.bind(ours.variable, theirs.word));
        let mut copy = |own: &Point| {
            let mut point = own.clone();
            for Action { guard, effect } in &mut point.actions {
                *guard = copier.copy(*guard);
                if let Effect::Load { address, signal, .. } | Effect::Store { address, signal, .. } = effect {
                    (*address, *signal) = (copier.copy(*address), copier.signal(*signal));
                }
            }
            point.edges.iter_mut().for_each(|edge| edge.guard = copier.copy(edge.guard));
            let words = point.edges.iter_mut().flat_map(|edge| &mut edge.next).chain(&mut point.state);
            words.for_each(|word| *word = copier.signal(*word));
            point
        };
        let mut points: IndexVec<PointId, Point> = self.replayed.points.iter().map(&mut copy).collect();
        points[EXIT] = host.exit();
        let mut automaton = host.automaton(points, &self.network.place);
        for (local, &width) in self.network.locals.iter_enumerated() {
            let (number, name, element) =
                (buffer_of(Some(local)), format!("memory {}", local.index()), Scalar::Integer(width));
            let own = Buffer {
                number,
                name,
                element,
                sizes: Vec::new(),
                contents: Contents::Local,
                length: None,
                is_dense: false,
            };
            automaton.buffers.insert(number, Rc::new(own));
        }
        Ok(automaton)
    }

    fn joined(&self, host: &Host, automaton: &Automaton) -> Result<Automaton> {
        automaton
            .joined(host.t)
            .ok_or_else(|| Error::unmodelled(&self.network.place, "an iteration has too many paths"))
    }

    /// What this one order does. Others may do something else.
    pub fn one_order(&self, host: &Host) -> Result<Automaton> {
        self.joined(host, &self.hosted(host)?)
    }

    /// What every order does, with each access in its region. It is not modelled where two accesses of one step race. Any other
    /// race is an error.
    pub fn automaton(&self, host: &Host, regions: &Regions, is_earlier: bool) -> Result<Automaton> {
        let (t, ordered) = (host.t, Ordered { automaton: self.hosted(host)?, races: Vec::new() });
        let mut automaton = regions.separate(host, &ordered, is_earlier)?;
        let access = |own: &Action| match own.effect {
            Effect::Load { buffer, address, .. } | Effect::Store { buffer, address, .. } => {
                Some((own.guard, buffer, address))
            }
            _ => None,
        };
        let accesses: IndexVec<PointId, Vec<_>> =
            automaton.points.iter().map(|point| point.actions.iter().filter_map(access).collect()).collect();
        let name = |operator: OperatorId| &self.network.operators[operator].name;
        let not_shown = |operator: OperatorId, what: String| {
            Err(Error::unmodelled(&self.network.operators[operator].place, format!("it is not shown that {what}")))
        };
        if let Some(&merge) = self.races.merges.first() {
            return not_shown(merge, format!("the tokens of {} come in one order", name(merge)));
        } else if let Some(&late) = self.races.late.first() {
            return not_shown(late, format!("the end of the call waits for {}", name(late)));
        }
        let parameters = t.variables(host.parameters.iter().map(|own| own.word));
        let is_fixed = |address: Term| t.variables([address]).iter().all(|own| parameters.contains(own));
        for race in &self.races.accesses {
            let (guard, buffer, address) = accesses[race.point][race.position];
            let rivals =
                race.rival.map_or(self.races.sites[&race.operators[0]].clone(), |own| [(race.point, own)].into());
            let rivals = rivals.into_iter().map(|(point, position)| accesses[point][position]);
            for (_, _, other) in rivals.filter(|own| own.1 == buffer) {
                if race.rival.is_none() && !(is_fixed(other) && is_fixed(address)) {
                    let [earlier, later] = race.operators.map(name);
                    return not_shown(
                        race.operators[1],
                        format!("{later} waits for {earlier}, which may have its address"),
                    );
                }
                act(
                    t,
                    &mut automaton.points[race.point].actions,
                    t.and(guard, t.eq(address, other)),
                    Effect::Unmodelled,
                );
            }
        }
        self.joined(host, &automaton)
    }
}
