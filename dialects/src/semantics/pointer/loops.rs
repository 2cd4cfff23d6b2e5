//! Loops carry the cells that they write, and give each pointer room for all the objects that it may come to point into.

use std::collections::BTreeSet;
use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Contents, Object, Pointer, Value};
use itertools::Itertools;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocation::lost;
use super::cells::{Cell, Held};
use super::flow::{Flow, Offset, Site, has_pointers};
use super::plan::{Holds, Plan};
use super::routines::Routine;
use super::{LOADED, map_pointers, null, number_of};
use crate::ir::{Block, Op};
use crate::semantics::Executor;
use crate::semantics::control::{Paths, Turn};

/// What a loop does to local objects, by their sites.
#[derive(Default)]
pub struct LoopPlan {
    /// With the bytes that are written from each offset.
    writes: BTreeSet<(Site, Offset, Option<u64>)>,
    starts: BTreeSet<Site>,
    ends: BTreeSet<Site>,
    allocates: BTreeSet<Site>,
    /// For each pointer among the arguments of its first block.
    carried: Vec<Vec<Site>>,
}

/// A cycle of blocks with one entry.
pub struct NaturalLoop<'a> {
    pub header: &'a Block,
    pub blocks: Vec<&'a Block>,
    /// Those that branch back.
    pub latches: Vec<&'a Block>,
}

/// In the regions of `owner`, in the order of their headers.
pub fn natural_loops(owner: &Op) -> Vec<NaturalLoop<'_>> {
    let mut loops = Vec::new();
    for region in owner.blocks.chunk_by(|a, b| a.region == b.region).filter(|region| region.len() > 1) {
        let targets = |(from, block): (usize, &Block)| {
            block.ops.last().into_iter().flat_map(|end| end.successors.clone()).map(move |to| (from, to)).collect_vec()
        };
        let mut graph: DiGraphMap<usize, ()> = region.iter().enumerate().flat_map(targets).collect();
        graph.add_node(0);
        let dominators = dominators::simple_fast(&graph, 0);
        for header in graph.nodes().sorted() {
            let is_latch =
                |&block: &usize| dominators.dominators(block).is_some_and(|mut above| above.contains(&header));
            let latches = graph.neighbors_directed(header, petgraph::Incoming).filter(is_latch).collect_vec();
            let (mut inside, mut pending) = (BTreeSet::from([header]), latches.clone());
            while let Some(block) = pending.pop() {
                if inside.insert(block) {
                    pending.extend(graph.neighbors_directed(block, petgraph::Incoming));
                }
            }
            let [blocks, latches] =
                [inside.into_iter().collect(), latches].map(|all| all.into_iter().map(|at| &region[at]).collect_vec());
            loops.extend((!latches.is_empty()).then_some(NaturalLoop { header: &region[header], blocks, latches }));
        }
    }
    loops
}

pub fn plans(flow: &Flow) -> FxHashMap<*const Op, LoopPlan> {
    let mut plans = FxHashMap::default();
    for &op in flow.ops.iter().filter(|op| !op.blocks.is_empty()) {
        if ["scf.for", "scf.while", "affine.for"].contains(&op.name.as_str()) {
            plans.insert(std::ptr::from_ref(op), LoopPlan::of(flow, &op.blocks[0], op.children().collect()));
        }
        for NaturalLoop { header, blocks, .. } in natural_loops(op) {
            let plan = LoopPlan::of(flow, header, blocks.iter().flat_map(|block| &block.ops).collect());
            plans.extend(header.ops.last().map(|end| (std::ptr::from_ref(end), plan)));
        }
    }
    plans
}

impl LoopPlan {
    fn of<'a>(flow: &Flow<'a>, first: &Block, mut pending: Vec<&'a Op>) -> Self {
        let carried = first.arguments.iter().flat_map(|(value, _)| flow.all_targets(value));
        let mut plan =
            Self { carried: carried.map(|targets| targets.into_keys().collect()).collect(), ..Self::default() };
        let mut callees = FxHashSet::default();
        while let Some(op) = pending.pop() {
            pending.extend(
                op.children().chain(flow.callee(op).filter(|&callee| callees.insert(std::ptr::from_ref(callee)))),
            );
            if !has_pointers(op) {
                continue;
            }
            let written =
                flow.accesses(op).into_iter().filter(|access| access.writes && matches!(access.site, Site::Local(_)));
            plan.writes.extend(written.map(|access| (access.site, access.offset, access.bytes)));
            let sites = || op.values().flat_map(|value| flow.targets(value).into_keys());
            match (op.name.as_str(), flow.routine(op)) {
                ("llvm.intr.lifetime.start", _) => plan.starts.extend(sites()),
                ("llvm.intr.lifetime.end", _) | (_, Some(Routine::Free)) => plan.ends.extend(sites()),
                (_, Some(routine)) if routine.allocates() => plan.allocates.extend(sites()),
                _ => {}
            }
        }
        plan
    }
}

/// A cell that a loop carries.
struct Carried {
    object: u64,
    position: usize,
    /// As it was before the loop.
    outer: Cell,
    may_be_unwritten: bool,
}

type OneTurn<'a, E> = &'a mut dyn FnMut(&mut E, Vec<Value>) -> Result<Turn>;

impl Executor<'_> {
    /// As `repeat`, with the cells that the loop writes among what it carries.
    pub(in crate::semantics) fn carrying_cells(
        &mut self,
        op: &Op,
        mut first: Vec<Value>,
        turn: OneTurn<Self>,
    ) -> Result<Paths> {
        let Some(whole) = self.pointers.plan.clone() else { return self.carrying_tensors(op, first, turn) };
        let (t, nothing, is_summarised) = (self.t, LoopPlan::default(), !self.machine.unrolls());
        let plan = whole.0.loops.get(&std::ptr::from_ref(op)).unwrap_or(&nothing);
        let (own, born, mut wanted) = (first.len(), number_of(self.buffers), plan.carried.clone());
        let places = self.written_cells(&whole.0, plan, is_summarised, &mut wanted);
        let held = places
            .iter()
            .map(|&(object, position)| self.pointers.locals[&object].cells[position].read(t, &self.guard.literals))
            .collect_vec();
        first.extend(held.iter().map(|held| held.value.clone()));
        if is_summarised {
            first = self.with_room(op, plan, &first, &wanted)?;
            self.pointers.depth += 1;
            self.forget_buffers(plan);
        }
        let (mut carried, frames) = (Vec::new(), first.clone());
        for ((object, position), held) in places.into_iter().zip(held) {
            let may_be_unwritten = held.may_be_unwritten
                || self.pointers.sites.get(&object).is_some_and(|site| plan.starts.contains(site));
            let outer = self.replace_cell(object, position, Cell::new(held, self.pointers.depth));
            carried.push(Carried { object, position, outer, may_be_unwritten });
        }
        let exits = self.carrying_tensors(op, first, &mut |executor, mut values| {
            for (cell, value) in carried.iter().zip(values.split_off(own)) {
                let held = Held { value, may_be_unwritten: cell.may_be_unwritten };
                executor.replace_cell(cell.object, cell.position, Cell::new(held, executor.pointers.depth));
            }
            let mut once = turn(executor, values)?;
            for path in once.next.iter_mut().chain(once.exits.values_mut()) {
                let cells = carried.iter().map(|cell| &executor.pointers.locals[&cell.object].cells[cell.position]);
                path.values.extend(cells.map(|cell| cell.read(t, &path.guard.literals).value));
                if is_summarised {
                    path.values = path
                        .values
                        .iter()
                        .map(|value| {
                            map_pointers(value, &mut |pointer| {
                                pointer.retargeted(t, |object| is_born(object, born), &lost(t))
                            })
                        })
                        .collect();
                }
            }
            if let Some(next) = once.next.as_mut().filter(|_| is_summarised) {
                next.values =
                    next.values.iter().zip(&frames).map(|(value, frame)| executor.framed(value, frame)).collect();
            }
            Ok(once)
        });
        if is_summarised {
            self.pointers.depth -= 1;
            self.pointers.locals.split_off(&born);
            self.forget_buffers(plan);
        }
        self.written_back(op, carried, exits?)
    }

    /// Each cell that the loop may write, as an object and a position. Adds the sites of each that holds a pointer.
    fn written_cells(
        &self,
        whole: &Plan,
        plan: &LoopPlan,
        with_lives: bool,
        wanted: &mut Vec<Vec<Site>>,
    ) -> Vec<(u64, usize)> {
        let (mut places, lives) = (Vec::new(), plan.starts.iter().chain(&plan.ends));
        for site in plan.writes.iter().map(|(site, ..)| site).chain(lives).sorted().dedup() {
            let (starts, cells) = (plan.starts.contains(site), whole.cells.get(site).map_or(&[][..], Vec::as_slice));
            let writes = plan
                .writes
                .range((site.clone(), Offset { residue: i64::MIN, modulus: 0 }, None)..)
                .take_while(|(own, ..)| own == site)
                .collect_vec();
            for &object in self
                .pointers
                .instances
                .get(site)
                .into_iter()
                .flatten()
                .filter(|object| self.pointers.locals.contains_key(object))
            {
                places.extend((with_lives && (starts || plan.ends.contains(site))).then_some((object, 0)));
                for (position, cell) in cells.iter().enumerate() {
                    let meets = |(_, offset, bytes): &&(Site, Offset, Option<u64>)| {
                        offset.may_meet(bytes.unwrap_or(u64::MAX), Offset::exact(cell.start as i64), cell.bytes)
                    };
                    if starts || writes.iter().any(meets) {
                        places.push((object, position + 1));
                        wanted.extend(if let Holds::Pointer(sites) = &cell.holds { Some(sites.clone()) } else { None });
                    }
                }
            }
        }
        places
    }

    fn replace_cell(&mut self, object: u64, position: usize, cell: Cell) -> Cell {
        let local = self.pointers.locals.get_mut(&object).expect("it was made before the loop");
        std::mem::replace(&mut local.cells[position], cell)
    }

    /// The buffer of an array whose life starts in the loop is another in each iteration.
    fn forget_buffers(&mut self, plan: &LoopPlan) {
        for object in plan.starts.iter().filter_map(|site| self.pointers.instances.get(site)).flatten() {
            self.pointers.locals.entry(*object).and_modify(|local| local.current = None);
        }
    }

    fn written_back(&mut self, op: &Op, carried: Vec<Carried>, mut exits: Paths) -> Result<Paths> {
        let mut places = Vec::new();
        for Carried { object, position, outer, may_be_unwritten } in carried {
            self.replace_cell(object, position, outer);
            places.push((object, position, may_be_unwritten));
        }
        for exit in exits.values_mut() {
            let values = exit.values.split_off(exit.values.len() - places.len());
            self.under(exit.guard.clone(), |executor| {
                let mut all = places.iter().zip(values);
                all.try_for_each(|(&(object, position, may_be_unwritten), value)| {
                    executor.write_cell(op, object, position, Held { value, may_be_unwritten })
                })
            })?;
        }
        Ok(exits)
    }

    /// `values`, whose pointers may each come to point into the objects of the next of `wanted`.
    fn with_room(&mut self, op: &Op, plan: &LoopPlan, values: &[Value], wanted: &[Vec<Site>]) -> Result<Vec<Value>> {
        let (t, mut objects) = (self.t, Vec::new());
        for site in wanted.iter().flatten().unique() {
            let known = match (site, self.interface.globals.get(LOADED[0]).map(|memory| &memory.value)) {
                (Site::Null, _) => null(t),
                (Site::Global(name), _) => self.address_of_global(op, name)?,
                (Site::Loaded, Some(Value::Pointer(any))) => (**any).clone(),
                (Site::Loaded, _) => super::from_integer(t, null(t).offset),
                _ if *site == Site::Unknown || plan.allocates.contains(site) => Pointer::to(t, lost(t)),
                _ => continue,
            };
            objects.extend(known.targets.into_iter().map(|object| (site.clone(), object)));
        }
        if !wanted.is_empty() {
            objects.extend(
                self.objects_in_sight()
                    .into_iter()
                    .filter_map(|object| Some((self.pointers.sites.get(&object.number)?.clone(), object))),
            );
        }
        let mut wanted = wanted.iter();
        let mut widen = |pointer: &Pointer| {
            let sites = wanted.next().map_or(&[][..], Vec::as_slice);
            pointer.widened(
                t,
                &objects
                    .iter()
                    .filter(|(site, _)| sites.contains(site))
                    .map(|(_, object)| object.clone())
                    .collect_vec(),
            )
        };
        Ok(values.iter().map(|value| map_pointers(value, &mut widen)).collect())
    }

    /// Those that the running function can get at. The others of a site belong to other calls of it.
    fn objects_in_sight(&self) -> Vec<Rc<Object>> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), self.values.values().collect_vec());
        while let Some(value) = pending.pop() {
            map_pointers(value, &mut |pointer| {
                for object in pointer.targets.iter().filter(|object| seen.insert(object.number)) {
                    let local = self.pointers.locals.get(&object.number);
                    pending.extend(local.into_iter().flat_map(|local| &local.cells).flat_map(Cell::values));
                    // One of an earlier loop's iteration is gone.
                    let is_gone =
                        local.is_none() && matches!(self.pointers.sites.get(&object.number), Some(Site::Local(_)));
                    found.extend((!is_gone).then(|| object.clone()));
                }
                pointer.clone()
            });
        }
        found
    }

    /// `value`, with room for the objects that `frame` has.
    fn framed(&self, value: &Value, frame: &Value) -> Value {
        match (value, frame) {
            (Value::Pointer(pointer), Value::Pointer(frame)) => {
                Value::Pointer(pointer.widened(self.t, &frame.targets).into())
            }
            (Value::Aggregate(members), Value::Aggregate(frames)) => Value::Aggregate(
                members.iter().zip(frames.iter()).map(|(member, frame)| self.framed(member, frame)).collect(),
            ),
            _ => value.clone(),
        }
    }
}

/// Whether it was allocated since the object `first` was.
fn is_born(object: &Object, first: u64) -> bool {
    object.number >= first && object.view().is_none_or(|view| view.buffer.contents == Contents::Local)
}
