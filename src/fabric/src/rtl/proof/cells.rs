//! The model, loaded through its bus, against the cells that the bitstream's proof reads from the same writes.
//!
//! The cells are the very ones of that proof: a kernel's circuit, or what `wired` gives for each wire of an application.
//! They are turned into a transition system on the array's pads, which is the specification of a register correspondence.
//! The model shares neither the decoding of addresses nor that of settings with them, so the proof covers both.
//!
//! Where a cell leaves a value open, the bitstream's proof holds for every value, so any one may be chosen here: 0, or for
//! a ROM what the tile's memory holds. A register is named after the one of the model that should have its value. The
//! names only give the witness.

use cgra_tv_check::Proved;
use cgra_tv_check::correspondence::{self, Broken, Pair, Systems, Witness};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Function, Linear, Sequence, table_index};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Term, Terms, recurse};
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::output_pads;
use crate::controller::{self, Level};
use crate::loaded::Loaded;
use crate::pe::Pin;
use crate::rtl::{Site, pad};
use crate::wired::Wire;
use crate::wiring::{Element, Unit, Wiring};
use crate::{Architecture, Bank, Bitstream, Controller, Field, IoMode, MemoryPort, Node, Register, VALUE_BITS};

/// `model` is the array with `bitstream` loaded. A failure is a fault of this program, so it is *unknown*.
pub fn prove(
    bitstream: &Bitstream,
    architecture: &Architecture,
    model: &TransitionSystem,
    prover: &Prover,
) -> Result<Proved> {
    let read = if bitstream.interface.arrays.is_empty() { of_kernel } else { of_application };
    let cells = read(bitstream, architecture).map_err(|error| Error::unmodelled(&error.place, error.message))?;
    prove_follows(&cells, model, prover).map_err(|Error { message, .. }| {
        let reason = format!("the array's model is not shown to follow the cells of the bitstream's proof: {message}");
        Error::unmodelled(&bitstream.place, reason)
    })
}

pub fn prove_follows(cells: &TransitionSystem, model: &TransitionSystem, prover: &Prover) -> Result<Proved> {
    // A kernel promises only the bits of its ports' types.
    let mut model = model.clone();
    for (name, output) in &mut model.outputs {
        if let Some(&promised) = cells.outputs.get(name) {
            *output = model.terms.slice(*output, 0, cells.terms.width(promised).min(model.terms.width(*output)));
        }
    }
    let pair =
        |state: &State| Some(Pair { specification: state.variable, implementation: *model.signals.get(&state.name)? });
    let witness = Witness { registers: cells.states.iter().filter_map(pair).collect(), ..Witness::default() };
    let systems = Systems { specification: cells, implementation: &model };
    correspondence::prove(systems, &witness, prover).map_err(|failure| {
        let state = |pair: Pair| cells.states.iter().find(|state| state.variable == pair.specification);
        let reason = match failure.broken {
            Broken::Register(pair) if let Some(state) = state(pair) => format!("they may differ at {}", state.name),
            Broken::Output(pad) => format!("they may differ at {pad}"),
            Broken::IllFormed => "a memory has another size".into(),
            _ => "the prover did not decide".into(),
        };
        Error::unmodelled(&Place::default(), reason)
    })
}

/// A system in which some terms stand for others. It has no combinational loop, which `Loaded` refuses.
#[derive(Default)]
struct Draft {
    system: TransitionSystem,
    replacements: FxHashMap<Term, Term>,
}

impl Draft {
    /// What the host drives at `node`, an output of an IO tile's core.
    fn pad(&mut self, node: Node, architecture: &Architecture) -> Term {
        let (t, name) = (&self.system.terms, pad(node.tile(), node.network(), IoMode::Input));
        let word = *self.system.inputs.entry(name).or_insert_with(|| t.variable(architecture.word_bits()));
        t.slice(word, 0, architecture.width(node.network()))
    }

    /// With the replacements made, and only the states that an output then depends on.
    fn finish(self) -> TransitionSystem {
        let (mut system, mut known) = (self.system, FxHashMap::default());
        let nexts = system.states.iter_mut().filter_map(|state| state.next.as_mut());
        for term in system.outputs.values_mut().chain(nexts) {
            *term = replaced(&system.terms, *term, &self.replacements, &mut known);
        }
        let live = system.terms.variables(system.live_values());
        system.states.retain(|state| live.binary_search(&state.variable).is_ok());
        system
    }
}

fn replaced(t: &Terms, term: Term, replacements: &FxHashMap<Term, Term>, known: &mut FxHashMap<Term, Term>) -> Term {
    if let Some(&copy) = known.get(&term) {
        return copy;
    }
    let copy = match replacements.get(&term) {
        Some(&other) => recurse(|| replaced(t, other, replacements, known)),
        None if t.is_variable(term) => term,
        None => t.rebuild_with(t, term, |operand| replaced(t, operand, replacements, known)),
    };
    known.insert(term, copy);
    copy
}

pub fn of_kernel(bitstream: &Bitstream, architecture: &Architecture) -> Result<TransitionSystem> {
    let (circuit, sites) = bitstream.circuit_with_sites(architecture)?;
    let outputs = output_pads(bitstream).into_iter().zip(circuit.outputs.iter().map(|port| port.value)).collect();
    let system = TransitionSystem { inputs: Default::default(), outputs, ..circuit.system };
    let mut draft = Draft { system, ..Draft::default() };
    for state in &mut draft.system.states {
        if let Some(site) = sites.registers.get(&state.variable) {
            state.name = site.name();
        } else if state.next.is_none() {
            draft.replacements.insert(state.variable, draft.system.terms.number_like(state.variable, 0));
        }
    }
    for (node, wire) in sites.inputs {
        let pad = draft.pad(node, architecture);
        draft.replacements.insert(wire, pad);
    }
    Ok(draft.finish())
}

pub fn of_application(bitstream: &Bitstream, architecture: &Architecture) -> Result<TransitionSystem> {
    let loaded = Loaded::new(bitstream, architecture)?;
    let mut cells = Cells { loaded, draft: Draft::default(), placeholders: FxHashMap::default(), pending: Vec::new() };
    for (position, (port, pad)) in bitstream.interface.outputs.iter().zip(output_pads(bitstream)).enumerate() {
        let value = cells
            .driver(Wire::Output(position), Node::CoreInput { tile: port.tile, network: port.network(), pin: 0 })?;
        cells.draft.system.outputs.insert(pad, value);
    }
    while let Some(node) = cells.pending.pop() {
        let value = cells.driver(Wire::Node(node), node)?;
        cells.draft.replacements.insert(cells.placeholders[&node], value);
    }
    Ok(cells.draft.finish())
}

/// Gives each cell of an application its meaning, cycle by cycle.
struct Cells<'a> {
    loaded: Loaded<'a>,
    draft: Draft,
    placeholders: FxHashMap<Node, Term>,
    /// The wires whose placeholders have no replacement yet.
    pending: Vec<Node>,
}

/// A pin's wire, unless it floats, and the cycles that it adds.
type Connection = (Option<Wire>, u32);

/// A controller in one cycle.
struct Port {
    fires: Term,
    value: Term,
}

impl Cells<'_> {
    fn terms(&self) -> &Terms {
        &self.draft.system.terms
    }

    fn add_state(&mut self, site: Site, variable: Term, initial: Option<Term>, next: Term) -> Term {
        self.draft.system.states.push(State { name: site.name(), variable, initial, next: Some(next) });
        variable
    }

    /// `value` so many cycles later, from any first contents.
    fn delayed(&mut self, site: Site, value: Term, cycles: u32) -> Term {
        (0..cycles)
            .fold(value, |value, _| self.add_state(site, self.terms().variable(self.terms().width(value)), None, value))
    }

    fn placeholder(&mut self, node: Node) -> Term {
        *self.placeholders.entry(node).or_insert_with(|| {
            self.pending.push(node);
            self.draft.system.terms.variable(self.loaded.architecture.width(node.network()))
        })
    }

    /// What `cell` reads at one of its pins.
    fn pin(&mut self, cell: Node, pins: &[Connection], position: usize) -> Result<Term> {
        let Some(&(Some(Wire::Node(node)), cycles)) = pins.get(position) else {
            return Err(self.loaded.floating(cell));
        };
        let value = self.placeholder(node);
        Ok(self.delayed(Site::Operand(cell.tile(), Pin::ALL[position]), value, cycles))
    }

    /// What drives `wire`, which is at `node`.
    fn driver(&mut self, wire: Wire, node: Node) -> Result<Term> {
        let (unit, pins, latency) = match self.loaded.element(wire)? {
            Element::Wire { from, delay } => {
                let Wire::Node(from) = from else { return Err(self.loaded.floating(node)) };
                let value = self.placeholder(from);
                return Ok(self.delayed(Site::Track(node), value, delay));
            }
            Element::Cell { unit, pins, latency } => (unit, pins, latency),
        };
        let value = match unit {
            Unit::Input(_) => self.draft.pad(node, self.loaded.architecture),
            Unit::Output(_) => self.pin(node, &pins, 0)?,
            Unit::Logic(function) => self.logic(node, &function, &pins)?,
            Unit::Storage { storage, words } => {
                let written = self.pin(node, &pins, 0)?;
                let sequences = [self.closed_form(&storage.write)?, self.closed_form(&storage.read)?];
                self.storage(node.tile(), &sequences, words, written)
            }
            Unit::Generator { controller, width } => {
                self.generator(node.tile(), &self.closed_form(&controller)?, width)
            }
        };
        Ok(self.delayed(Site::ReadData(node.tile()), value, latency))
    }

    fn logic(&mut self, node: Node, function: &Function, pins: &[Connection]) -> Result<Term> {
        let mut operands = Vec::new();
        for (position, is_live) in function.live_pins().into_iter().enumerate() {
            operands.push(is_live.then(|| self.pin(node, pins, position)).transpose()?);
        }
        let unwritten = operands.first().copied().flatten().and_then(|address| self.rom_contents(node, address));
        let t = self.terms();
        function.apply(t, |pin, width| Ok(pin.map_or(unwritten, |pin| operands[pin]).unwrap_or(t.number(width, 0))))
    }

    /// What the memory of a ROM holds at `address`. `None` for any other cell.
    fn rom_contents(&mut self, node: Node, address: Term) -> Option<Term> {
        let architecture = self.loaded.architecture;
        (architecture.core(node.tile())? == Bank::MemoryTile.core()).then_some(())?;
        let (entries, bits) = (self.loaded.rom(node).ok()?.len(), architecture.memory_depth().ilog2());
        let memory = self.terms().array_variable(bits as u8, architecture.word_bits());
        self.add_state(Site::Words(node.tile()), memory, None, memory);
        let t = self.terms();
        Some(t.read(memory, t.zext(table_index(t, address, entries), bits)))
    }

    /// The bitstream's proof knows a controller only by this.
    fn closed_form(&self, controller: &Controller) -> Result<Sequence> {
        match controller.fault(self.loaded.architecture) {
            Some(fault) => Err(Error::unmodelled(&Place::default(), format!("a controller {fault}"))),
            None => Ok(controller.closed_form()),
        }
    }

    /// A write lands at the end of its cycle. What is read shows in the next, and stays. An address wraps at `words`.
    fn storage(&mut self, tile: Tile, [writes, reads]: &[Sequence; 2], words: Int, written: Term) -> Term {
        let (write, read) = (self.port(tile, MemoryPort::Write, writes), self.port(tile, MemoryPort::Read, reads));
        let (t, bits) = (self.terms(), words.ilog2());
        let (memory, shown) = (t.array_variable(bits as u8, t.width(written)), t.variable(t.width(written)));
        let next_memory = t.ite(write.fires, t.write(memory, t.slice(write.value, 0, bits), written), memory);
        let next_shown = t.ite(read.fires, t.read(memory, t.slice(read.value, 0, bits)), shown);
        self.add_state(Site::Words(tile), memory, None, next_memory);
        self.add_state(Site::ReadData(tile), shown, None, next_shown)
    }

    /// Shows the value that it will next fire with: as a word, or as a bit whether it is at least 0.
    fn generator(&mut self, tile: Tile, sequence: &Sequence, width: u32) -> Term {
        let value = self.port(tile, MemoryPort::Read, sequence).value;
        let t = self.terms();
        if width == 1 { t.not(t.sign(value)) } else { t.slice(t.sext(value, width.max(VALUE_BITS)), 0, width) }
    }

    /// The number of the present cycle, in as many bits as a controller compares.
    fn clock(&mut self, tile: Tile) -> Term {
        let t = self.terms();
        let now = t.variable(self.loaded.architecture.cycle_bits());
        self.add_state(Site::Now(tile), now, Some(t.number_like(now, 0)), t.add(now, t.number_like(now, 1)))
    }

    /// Counters that walk through the iterations of `sequence`, as `prove_stepping` shows. Their sums start as the first
    /// iteration's cycle and value, and each step is the difference to the next iteration's, so they follow the sequence.
    fn port(&mut self, tile: Tile, port: MemoryPort, sequence: &Sequence) -> Port {
        let (now, architecture) = (self.clock(tile), self.loaded.architecture);
        let t = self.terms();
        let state = controller::State::any(t, sequence.extents.len(), architecture);
        let number = |like: Term, value: Int| t.number_like(like, value as u64);
        let level = |position: usize| Level {
            last: number(state.counters[position], sequence.extents[position] - 1),
            cycle_step: number(state.cycle, increment(&sequence.cycle, &sequence.extents, position)),
            value_step: number(state.value, increment(&sequence.value, &sequence.extents, position)),
        };
        let (fires, next) = state.step(t, &(0..state.counters.len()).map(level).collect_vec(), now);
        let first = controller::State {
            counters: state.counters.iter().map(|&counter| number(counter, 0)).collect(),
            cycle: number(state.cycle, sequence.cycle.first),
            value: number(state.value, sequence.value.first),
            is_done: t.truth(false),
        };
        let is_used =
            |&level: &u8| self.loaded.read(Register::Controller { tile, port, field: Field::Last(level) }) > 0;
        let levels = (0..architecture.loop_levels() as u8).rev().filter(is_used);
        let sites = Site::of_controller(tile, port, levels);
        for (site, variable, first, next) in
            itertools::izip!(sites, state.registers(), first.registers(), next.registers())
        {
            self.add_state(site, variable, Some(first), next);
        }
        Port { fires, value: state.value }
    }
}

/// How `sum` changes when the loop at `level` advances, and those inside it go from their last iteration to their first.
fn increment(sum: &Linear, extents: &[Int], level: usize) -> Int {
    let inner = sum.strides.iter().zip(extents).skip(level + 1);
    sum.strides[level] - inner.map(|(stride, extent)| stride * (extent - 1)).sum::<Int>()
}
