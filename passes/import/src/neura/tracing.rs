//! The graph that a program computes. Each operand is followed through links and registers to its producer and iteration.
//!
//! The program is run with names in place of values, until one interval leaves every location as the one before did, but for one
//! more iteration. From then on it must repeat, so the run shows where every operand ever comes from.

use cgra_tv_check::mapping::{Breach, Slot};
use cgra_tv_ir::error::{Error, Result};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Node, Operand};
use super::operation::Kind;
use super::program::{Instruction, Location, Program, Source};

/// One run of an operation that is no move.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Instance {
    instruction: usize,
    iteration: usize,
}

/// What a location holds, and the moves that brought it there.
type Held = (Instance, Vec<usize>);

struct Tracer<'a> {
    program: &'a Program,
    /// For each instruction and iteration, what each source holds.
    seen: Vec<Vec<Vec<Option<Held>>>>,
    /// The position of each instruction that is no move, among those.
    nodes: Vec<usize>,
    graph: Graph,
}

/// The inner error is for a prologue that starts an operation in another iteration than its operand's producer.
pub fn graph(program: &Program) -> Result<std::result::Result<Graph, Breach>> {
    let computing = program.instructions.iter().map(|own| usize::from(!own.operation.is_move()));
    let nodes = computing.scan(0, |count, own| Some(std::mem::replace(count, *count + own))).collect();
    let graph = Graph { interval: Some(program.interval), place: program.place.clone(), ..Graph::default() };
    let mut tracer = Tracer { program, seen: run(program)?, nodes, graph };
    let operations = || program.instructions.iter().enumerate().filter(|(_, own)| !own.operation.is_move());
    if let Some(breach) = operations().find_map(|(position, own)| tracer.early_operand(position, own)) {
        return Ok(Err(breach));
    }
    for (position, own) in operations() {
        let operands = (0..own.sources.len()).map(|source| tracer.operand(position, source)).collect::<Result<_>>()?;
        let (operation, name, place) = (own.operation.clone(), own.name.clone(), own.place.clone());
        tracer.graph.nodes.push(Node { operation, operands, name, place, mapped: Some((own.tile, own.time)) });
    }
    Ok(Ok(tracer.graph))
}

fn run(program: &Program) -> Result<Vec<Vec<Vec<Option<Held>>>>> {
    let (mut held, mut seen) = (FxHashMap::<Location, Held>::default(), vec![Vec::new(); program.instructions.len()]);
    let (prologue, mut expected) = (program.end_of_prologue() / program.interval, None);
    // A value that is not caught in a circle of moves has been through each at most once.
    for round in 0..prologue + program.instructions.len() + 3 {
        for cycle in round * program.interval..(round + 1) * program.interval {
            let mut written = Vec::new();
            for (position, own, iteration) in program.running(cycle) {
                let source =
                    |own: &Source| if let Source::At(location) = own { held.get(location).cloned() } else { None };
                let sources: Vec<Option<Held>> = own.sources.iter().map(source).collect();
                let result = match own.sources[0] {
                    Source::At(_) if own.operation.is_move() => {
                        sources[0].clone().map(|(value, moves)| (value, [moves, vec![position]].concat()))
                    }
                    _ => Some((Instance { instruction: position, iteration }, Vec::new())),
                };
                written.extend(own.destinations.iter().map(|&location| (location, result.clone())));
                seen[position].push(sources);
            }
            held.retain(|location, _| matches!(location, Location::Register(..)));
            for (location, value) in written {
                held.remove(&location);
                held.extend(value.map(|value| (location, value)));
            }
        }
        if round >= prologue && expected.as_ref() == Some(&held) {
            return Ok(seen);
        }
        let mut next = held.clone();
        next.values_mut().for_each(|(value, _)| value.iteration += 1);
        expected = Some(next);
    }
    Err(Error::unmodelled(&program.place, "a value goes round a circle of moves for ever"))
}

impl Tracer<'_> {
    /// What a source holds once the program repeats, and in which iteration of its reader that was seen.
    fn steady(&self, position: usize, source: usize) -> Option<(&Held, usize)> {
        let all = &self.seen[position];
        Some((all.last()?[source].as_ref()?, all.len() - 1))
    }

    fn early_operand(&self, position: usize, own: &Instruction) -> Option<Breach> {
        let Program { interval, instructions, .. } = self.program;
        let mut sources = (0..own.sources.len()).filter_map(|source| self.steady(position, source));
        let ((value, moves), iteration) = sources.find(|((value, _), iteration)| value.iteration > *iteration)?;
        let producer = &instructions[value.instruction];
        let mut breach = own.breach(
            *interval,
            "no operand may come from a later iteration, so a prologue count or a route is wrong".into(),
        );
        let named = |iteration| Some(format!("iteration {iteration} of {} on PE {}", producer.name, producer.tile));
        (breach.evidence.arrived, breach.evidence.expected) =
            (named(value.iteration - iteration), Some("a value of iteration 0".into()));
        let route = [&value.instruction].into_iter().chain(moves).map(|&own| instructions[own].slot(*interval));
        breach.evidence.route.splice(0..0, route.collect::<Vec<Slot>>());
        Some(breach)
    }

    fn operand(&mut self, position: usize, source: usize) -> Result<Operand> {
        let (instructions, own) = (&self.program.instructions, &self.program.instructions[position]);
        if let Source::Fixed(fixed) = own.sources[source] {
            return Ok(Operand::Fixed(fixed));
        }
        let steady = self
            .steady(position, source)
            .map(|((value, _), iteration)| (value.instruction, iteration - value.iteration));
        let width = own.operation.inputs[source].width();
        let fits = |instruction: usize| instructions[instruction].operation.width() == width;
        let mut stale = None;
        for (iteration, sources) in self.seen[position].iter().enumerate() {
            let usual =
                |(instruction, distance)| Some(Instance { instruction, iteration: iteration.checked_sub(distance)? });
            match sources[source].as_ref().map(|(value, _)| *value) {
                value if value == steady.and_then(usual) && value.is_none_or(|own| fits(own.instruction)) => {}
                _ if iteration == 0 && source == 1 && own.operation.kind == Kind::PhiStart => {}
                Some(Instance { instruction, iteration: 0 }) if iteration == 0 && fits(instruction) => {
                    stale = Some(Operand::Node(self.nodes[instruction]));
                }
                _ => {
                    let problem = format!(
                        "in iteration {iteration}, operand {source} of {} does not come from where it does later",
                        own.name
                    );
                    return Err(Error::unmodelled(&own.place, problem));
                }
            }
        }
        let usual = steady.map_or(Operand::Invalid, |(instruction, distance)| {
            let carried = &mut self.graph.carried;
            (0..distance).fold(Operand::Node(self.nodes[instruction]), |given, _| {
                let known = carried.iter().position(|(own, _)| *own == given).unwrap_or(carried.len());
                carried.extend((known == carried.len()).then_some((given, width)));
                Operand::Carried(known)
            })
        });
        Ok(stale.map_or(usual.clone(), |first| Operand::First([first, usual].into())))
    }
}
