//! From wires and the fabric's units to a [`ScheduledNetlist`]. A design and a bitstream each say what drives a wire.

use std::hash::Hash;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Cell, CellId, Function, Link, Memory, Role, ScheduledNetlist, Stream};
use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Architecture, Controller, Network, Storage};

/// What a tile does, with its controllers as they are configured.
#[derive(Clone)]
pub enum Unit {
    Input(Stream),
    Output(Stream),
    Logic(Function),
    Storage { storage: Storage, words: Int },
    Generator { controller: Controller, width: u32 },
}

/// What drives a wire.
#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Element<W> {
    Wire {
        from: W,
        delay: u32,
    },
    /// Each pin has its wire, unless it floats, and the cycles that it adds. `latency` is added to the result.
    Cell {
        unit: Unit,
        pins: Vec<(Option<W>, u32)>,
        latency: u32,
    },
}

pub trait Wiring {
    type Wire: Copy + Eq + Hash;

    fn element(&self, wire: Self::Wire) -> Result<Element<Self::Wire>>;

    fn label(&self, wire: Self::Wire) -> Label;
}

/// A unit that an output depends on.
struct Reached<W> {
    unit: Unit,
    pins: Vec<(Option<W>, u32)>,
    /// It is open until the unit's controllers are checked.
    cell: Cell,
}

struct Tracer<'a, W: Wiring> {
    wiring: &'a W,
    links: FxHashMap<W::Wire, Link>,
    reached: IndexVec<CellId, Reached<W::Wire>>,
}

impl<W: Wiring> Tracer<'_, W> {
    fn follow(&mut self, start: W::Wire) -> Result<Link> {
        let (mut wire, mut delay, mut passed) = (start, 0, FxHashSet::default());
        while !self.links.contains_key(&wire) {
            match self.wiring.element(wire)? {
                Element::Wire { .. } if !passed.insert(wire) => {
                    let label = self.wiring.label(wire);
                    return Err(Error::broken_rule(&label.place, format!("{} is driven only by itself", label.text)));
                }
                Element::Wire { from, delay: more } => (wire, delay) = (from, delay + more),
                Element::Cell { unit, pins, latency } => {
                    let cell = Cell { role: Role::Open, width: 0, links: Vec::new(), label: self.wiring.label(wire) };
                    self.links.insert(wire, Link::to(self.reached.push(Reached { unit, pins, cell }), latency.into()));
                }
            }
        }
        Ok(self.links[&wire].delayed(delay.into()))
    }

    /// Follows the pins that have an effect on `id`.
    fn connect(&mut self, id: CellId) -> Result<()> {
        let live = if let Unit::Logic(function) = &self.reached[id].unit { function.live_pins() } else { vec![true] };
        for ((wire, delay), is_live) in std::mem::take(&mut self.reached[id].pins).into_iter().zip(live) {
            let link = match wire {
                _ if !is_live => None,
                Some(wire) => Some(self.follow(wire)?.delayed(delay.into())),
                None => return Err(self.reached[id].cell.broken("has a pin that is read, but left floating")),
            };
            self.reached[id].cell.links.push(link);
        }
        Ok(())
    }
}

/// Follows the wires back from `ports`. Fails unless every controller on the way follows its closed form.
pub fn trace<W: Wiring>(
    wiring: &W,
    ports: impl IntoIterator<Item = W::Wire>,
    (arrays, place): (&[Array], &Place),
    architecture: &Architecture,
) -> Result<ScheduledNetlist> {
    let mut tracer = Tracer { wiring, links: FxHashMap::default(), reached: IndexVec::new() };
    ports.into_iter().try_for_each(|port| tracer.follow(port).map(drop))?;
    let mut next = CellId::new(0);
    while next < tracer.reached.next_idx() {
        tracer.connect(next)?;
        next += 1;
    }
    let word_bits = architecture.word_bits();
    let arrays = arrays.iter().map(|array| array.in_words(word_bits)).collect();
    let mut netlist = ScheduledNetlist { arrays, place: place.clone(), word_bits, ..ScheduledNetlist::default() };
    for Reached { unit, mut cell, .. } in tracer.reached {
        let closed_form = |port: &str, controller: &Controller| match controller.fault(architecture) {
            Some(fault) => Err(cell.broken(&format!("{port}{fault}"))),
            None => Ok(controller.closed_form()),
        };
        let carried = |stream: &Stream| architecture.width(Network::carrying(stream.port_type.width()));
        (cell.width, cell.role) = match unit {
            Unit::Input(stream) => (carried(&stream), Role::Input(stream)),
            Unit::Output(stream) => (carried(&stream), Role::Output(stream)),
            Unit::Logic(function) => (function.width(), Role::Logic(function)),
            Unit::Generator { controller, width } => (width, Role::Generator(closed_form("", &controller)?)),
            Unit::Storage { storage, words } => {
                let write = closed_form("has a write port that ", &storage.write)?;
                let read = closed_form("has a read port that ", &storage.read)?;
                let mut memory = Memory::two_port(cell.label.clone(), words, write, read);
                memory.inputs.extend(cell.links.drain(..).flatten());
                (word_bits, Role::Read { memory: netlist.memories.push(memory), port: 0 })
            }
        };
        netlist.cells.push(cell);
    }
    Ok(netlist)
}

/// Every port of an application carries elements of an array, one at a time.
pub fn check_ports(netlist: &ScheduledNetlist) -> Result<()> {
    for cell in &netlist.cells {
        if let Role::Input(stream) | Role::Output(stream) = &cell.role
            && let Some(problem) = port_fault(netlist, stream, matches!(cell.role, Role::Output(_)))
        {
            return Err(cell.broken(&problem));
        }
    }
    Ok(())
}

fn port_fault(netlist: &ScheduledNetlist, stream: &Stream, is_output: bool) -> Option<String> {
    let Some(array) = stream.transfer.as_ref().and_then(|transfer| netlist.arrays.get(transfer.array)) else {
        return Some("carries no array".into());
    };
    let (sequence, word) = (&stream.transfer().sequence, PortType::Integer(netlist.word_bits));
    if stream.port_type != word {
        Some(format!("is not {word}, though arrays travel as words"))
    } else if let Some([before, after]) = sequence.collision() {
        Some(format!("is used twice in a cycle, or out of order: iteration {after:?} is not after {before:?}"))
    } else if sequence.cycles().low < 0 {
        Some(format!("begins in cycle {}", sequence.cycles().low))
    } else if !sequence.values().is_inside(0, array.len() - 1) {
        Some(format!("reaches outside {}", array.name))
    } else if is_output && !array.is_output {
        Some(format!("writes {}, which is no output", array.name))
    } else {
        (is_output && sequence.with_value(0).is_none()).then(|| format!("may write an element of {} twice", array.name))
    }
}
