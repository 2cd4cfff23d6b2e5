//! Undoes Halide's storage folding, by which a sliding window keeps row y in slot y mod F.
//!
//! Each access gets a row that is congruent to its slot, and the loops that move it are run. The rows stand if every load
//! finds its own row in its slot, and no slot goes back to an earlier row. Each load then sees the store that it saw before.
//!
//! The run both chooses the rows and checks them. It follows one axis only, and never names the store that a load sees.

use cgra_tv_ir::affine::{self, Atom, Expr, Int, Span};
use cgra_tv_ir::netlist::is_nest;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::halide::graph::{Graph, Operation};
use crate::halide::intervals::hull;
use crate::halide::program::{Item, MemoryId, Program, Role};

/// For all allocations together.
const MAX_STEPS: usize = 2_000_000;

/// What concerns one allocation.
enum Event {
    Allocate,
    /// By its position among the accesses.
    Access(usize),
    Loop {
        extent: Int,
        body: Vec<Event>,
        accesses: std::ops::Range<usize>,
    },
}

struct Access {
    is_store: bool,
    loops: Vec<Span>,
    subscripts: Vec<Expr>,
}

pub fn storage(program: &mut Program) {
    let mut steps = 0;
    for memory in program.memories.indices() {
        let is_allocated = matches!(program.memories[memory].role, Role::Allocation { .. });
        if !is_allocated
            || !is_folded(&program.body, memory, &mut steps)
            || is_addressed_by_data(&program.graph, &program.body, memory)
        {
            continue;
        }
        let mut accesses = Vec::new();
        let events = events(program, &program.body, memory, &[], &mut accesses);
        let mut shape = program.memories[memory].axes.iter().map(|axis| axis.0).collect_vec();
        let unfolded = (0..shape.len()).filter(|&axis| unfold(&events, &mut accesses, &mut shape, axis, &mut steps));
        if unfolded.count() > 0 {
            let strides = affine::row_major(&shape);
            let mut positions = accesses.iter().map(|access| Expr::weighted(&strides, &access.subscripts));
            replace(&mut program.graph, &mut program.body, memory, &mut positions);
            program.memories[memory].axes = shape.into_iter().zip(strides).collect();
        }
    }
}

fn is_folded(items: &[Item], memory: MemoryId, steps: &mut usize) -> bool {
    *steps += items.len();
    *steps <= MAX_STEPS
        && items.iter().any(|item| match item {
            Item::Store { memory: own, position, .. } => *own == memory && !position.is_linear(),
            Item::Loop { body, .. } => is_folded(body, memory, steps),
            Item::Allocate(_) | Item::Load(_) | Item::Scatter { .. } => false,
        })
}

fn is_addressed_by_data(graph: &Graph, items: &[Item], memory: MemoryId) -> bool {
    items.iter().any(|item| match item {
        Item::Scatter { memory: own, .. } => *own == memory,
        Item::Load(id) => matches!(graph[*id].operation, Operation::Gather { memory: own, .. } if own == memory),
        Item::Loop { body, .. } => is_addressed_by_data(graph, body, memory),
        Item::Allocate(_) | Item::Store { .. } => false,
    })
}

fn events(
    program: &Program,
    items: &[Item],
    memory: MemoryId,
    loops: &[Span],
    accesses: &mut Vec<Access>,
) -> Vec<Event> {
    let event = |item: &Item| {
        let (own, position, is_store) = match item {
            &Item::Allocate(own) => return (own == memory).then_some(Event::Allocate),
            &Item::Loop { extent, ref body, .. } => {
                let (first, loops) = (accesses.len(), [loops, &affine::spans(&[extent])].concat());
                let body = events(program, body, memory, &loops, accesses);
                return (!body.is_empty()).then_some(Event::Loop { extent, body, accesses: first..accesses.len() });
            }
            Item::Store { memory, position, .. } => (memory, position, true),
            &Item::Load(id) => match &program.graph[id].operation {
                Operation::Load { memory, position } => (memory, position, false),
                _ => return None,
            },
            Item::Scatter { .. } => return None,
        };
        (*own == memory).then(|| {
            let subscripts = program.memories[memory].subscripts(position, loops);
            accesses.push(Access { is_store, loops: loops.into(), subscripts });
            Event::Access(accesses.len() - 1)
        })
    };
    items.iter().filter_map(event).collect()
}

/// In the order of `events`.
fn replace(graph: &mut Graph, items: &mut [Item], memory: MemoryId, positions: &mut impl Iterator<Item = Expr>) {
    for item in items {
        let position = match item {
            Item::Store { memory: own, position, .. } if *own == memory => position,
            Item::Load(id) => match &mut graph.nodes[*id].operation {
                Operation::Load { memory: own, position } if *own == memory => position,
                _ => continue,
            },
            Item::Loop { body, .. } => {
                replace(graph, body, memory, positions);
                continue;
            }
            _ => continue,
        };
        *position = positions.next().expect("one for each access");
    }
}

/// Congruent to `slot`, and without its remainder.
fn row_of(slot: &Expr, fold: Int, loops: &[Span]) -> Expr {
    slot.terms().iter().fold(slot.offset().into(), |sum, (atom, factor)| match *atom {
        Atom::Quotient(..) if factor % fold == 0 => sum,
        // Over two iterations, a remainder was simplified to the line through them.
        Atom::Index(level) if loops[level].count() == 2 => sum + Expr::index(level) * factor.rem_euclid(fold),
        _ => sum + Expr::from(atom.clone()) * *factor,
    })
}

/// Changes nothing unless it succeeds.
fn unfold(events: &[Event], accesses: &mut [Access], shape: &mut [Int], axis: usize, steps: &mut usize) -> bool {
    if accesses.iter().all(|access| !access.is_store || access.subscripts[axis].is_linear()) {
        return false;
    }
    let fold = shape[axis];
    let rows = accesses.iter().map(|access| row_of(&access.subscripts[axis], fold, &access.loops)).collect_vec();
    let (shifts, slots) = (vec![None; rows.len()], FxHashMap::default());
    let mut run = Run { accesses, axis, fold, rows: &rows, shifts, slots, front: None, written: None, steps };
    let Some(written) = run.events(events, &mut Vec::new()).and(run.written) else { return false };
    let shifts = run.shifts;
    shape[axis] = written.count();
    if !is_nest(shape) {
        shape[axis] = fold;
        return false;
    }
    for (access, row, shift) in itertools::izip!(accesses, rows, shifts) {
        access.subscripts[axis] = row + (shift.expect("every access ran") - written.low);
    }
    true
}

struct Run<'r> {
    accesses: &'r [Access],
    axis: usize,
    fold: Int,
    rows: &'r [Expr],
    /// The multiple of the fold that is added to each row. It is chosen when the access first runs.
    shifts: Vec<Option<Int>>,
    /// By slot, the row that it holds.
    slots: FxHashMap<Int, Int>,
    /// The furthest row since the memory was allocated.
    front: Option<Int>,
    written: Option<Span>,
    steps: &'r mut usize,
}

impl Run<'_> {
    fn events(&mut self, events: &[Event], point: &mut Vec<Int>) -> Option<()> {
        for event in events {
            *self.steps += 1;
            match event {
                _ if *self.steps > MAX_STEPS => return None,
                Event::Allocate => (self.slots, self.front) = Default::default(),
                &Event::Access(access) => self.access(access, point)?,
                Event::Loop { extent, body, accesses } => {
                    let moves =
                        self.accesses[accesses.clone()].iter().any(|own| own.subscripts[self.axis].uses(point.len()));
                    // Where no slot moves, later iterations begin as the second does.
                    for index in 0..if moves { *extent } else { 2 } {
                        point.push(index);
                        self.events(body, point)?;
                        point.pop();
                    }
                }
            }
        }
        Some(())
    }

    fn access(&mut self, position: usize, point: &[Int]) -> Option<()> {
        let (access, unshifted) = (&self.accesses[position], self.rows[position].at(point));
        let slot = Some(access.subscripts[self.axis].at(point)).filter(|slot| (0..self.fold).contains(slot))?;
        let held = self.slots.get(&slot).copied();
        // A store is to the next row, or to one that is still held.
        let guess = match self.front {
            _ if !access.is_store => held?,
            Some(front) => front + 1 - (front + 1 - slot).rem_euclid(self.fold),
            None => slot,
        };
        let row = unshifted + *self.shifts[position].get_or_insert(guess - unshifted);
        if !access.is_store {
            return (held == Some(row)).then_some(());
        }
        self.slots.insert(slot, row);
        self.front = self.front.max(Some(row));
        let own = Span { low: row, high: row };
        self.written = Some(self.written.map_or(own, |written| hull(written, own)));
        held.is_none_or(|held| held <= row).then_some(())
    }
}
