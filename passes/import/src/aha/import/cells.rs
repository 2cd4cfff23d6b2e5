//! Follows the wires of a whole design back through its hierarchy, and makes cells of what drives them.

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, CellId, Function, Link, MemoryId, ScheduledNetlist};
use cgra_tv_ir::term::{Bits, recurse};
use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use crate::aha::{Draft, WORD_BITS};
use crate::coreir::{Cell, Leaf, Module, Owner, Primitive, Role};

/// The widest signal that is simulated.
const MAX_WIDTH: u32 = 64;

/// A leaf of a port, seen from inside a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wire {
    pub scope: usize,
    pub owner: Owner,
    pub leaf: usize,
}

/// One use of a module, and the scope and instance that it is.
type Scope<'a> = (&'a Module, Option<(usize, usize)>);

pub(super) struct Importer<'a> {
    pub draft: Draft,
    pub view: &'a View,
    scopes: Vec<Scope<'a>>,
    children: FxHashMap<(usize, usize), usize>,
    known: FxHashMap<Wire, Link>,
    /// By scope and instance.
    pub memories: FxHashMap<(usize, Owner), MemoryId>,
    /// The cells that are the design's clock or its reset, with which of the two they are.
    pub globals: FxHashMap<CellId, Role>,
}

impl<'a> Importer<'a> {
    pub fn new(top: &'a Module, view: &'a View) -> Self {
        let netlist =
            ScheduledNetlist { place: top.place.clone(), word_bits: WORD_BITS, ..ScheduledNetlist::default() };
        let draft = Draft { netlist, has_moved_copies: false };
        let (children, known, memories, globals) = Default::default();
        Self { draft, view, scopes: vec![(top, None)], children, known, memories, globals }
    }

    pub fn module(&self, wire: Wire) -> &'a Module {
        self.scopes[wire.scope].0
    }

    pub fn leaf(&self, wire: Wire) -> &'a Leaf {
        &self.module(wire).leaves(wire.owner)[wire.leaf]
    }

    /// Of the instance that has `wire`.
    pub fn owner(&self, wire: Wire) -> Label {
        let (module, parent) = self.scopes[wire.scope];
        let outer = parent.map(|(scope, at)| self.owner(Wire { scope, owner: Owner::Instance(at), leaf: 0 }).text);
        let (name, place) = match wire.owner {
            Owner::Instance(at) => (Some(module.instances[at].name.clone()), &module.instances[at].place),
            Owner::Interface => (None, &module.place),
        };
        Label { text: itertools::join(outer.into_iter().chain(name), "."), place: place.clone(), tile: None }
    }

    pub fn label(&self, wire: Wire) -> Label {
        let owner = self.owner(wire);
        Label { text: format!("{}.{}", owner.text, self.leaf(wire).name).trim_start_matches('.').into(), ..owner }
    }

    pub fn unmodelled(&self, wire: Wire, problem: &str) -> Error {
        let label = self.label(wire);
        Error::unmodelled(&label.place, format!("{} {problem}", label.text))
    }

    /// The pin called `name` of the instance that has `wire`, if something drives it.
    pub fn pin(&self, wire: Wire, name: &str) -> Option<Wire> {
        let module = self.module(wire);
        let leaf = module.leaves(wire.owner).iter().position(|leaf| leaf.name == name)?;
        (!module.drivers(wire.owner, leaf).is_empty()).then_some(Wire { leaf, ..wire })
    }

    /// A cell for `wire`, which is open until it is given a role.
    pub fn cell(&mut self, wire: Wire, latency: Int) -> Link {
        let (width, label) = (self.leaf(wire).width, self.label(wire));
        let cell = netlist::Cell { role: netlist::Role::Open, width, links: Vec::new(), label };
        let link = Link::to(self.draft.netlist.cells.push(cell), latency);
        self.known.insert(wire, link);
        link
    }

    pub fn follow(&mut self, mut wire: Wire) -> Result<Link> {
        let (mut delay, mut added, mut passed) = (0, 0, FxHashSet::default());
        while !self.known.contains_key(&wire) {
            if !passed.insert(wire) {
                return Err(self.unmodelled(wire, "is driven only by itself"));
            }
            if let (Some(routing), 0, Owner::Instance(at)) = (&self.view.routing, wire.scope, wire.owner) {
                let key = (self.module(wire).instances[at].name.clone(), self.leaf(wire).name.clone());
                let more = routing.added.get(&key).copied().unwrap_or(0);
                (delay, added) = (delay + more, added + more);
            }
            if let Some((from, more)) = recurse(|| self.step(wire))? {
                (wire, delay) = (from, delay + more);
            }
        }
        let link = self.known[&wire];
        Ok(Link { cell: link.cell, delay: link.delay + delay, added })
    }

    /// The wire that `wire` repeats and how much later, or else `None` once it has a cell.
    fn step(&mut self, wire: Wire) -> Result<Option<(Wire, Int)>> {
        let (module, leaf) = (self.module(wire), self.leaf(wire));
        if (leaf.role == Role::Output) == (wire.owner == Owner::Interface) {
            return self.gather(wire);
        }
        let Owner::Instance(at) = wire.owner else {
            if let Some((scope, at)) = self.scopes[wire.scope].1 {
                return Ok(Some((Wire { scope, owner: Owner::Instance(at), leaf: wire.leaf }, 0)));
            }
            return self.global(wire, &leaf.name).map(|()| None);
        };
        match &module.instances[at].cell {
            Cell::Module(inner) => {
                let scope = *self.children.entry((wire.scope, at)).or_insert_with(|| {
                    self.scopes.push((inner, Some((wire.scope, at))));
                    self.scopes.len() - 1
                });
                return Ok(Some((Wire { scope, owner: Owner::Interface, leaf: wire.leaf }, 0)));
            }
            Cell::Pe(pe, _) => self.pe(wire, *pe)?,
            Cell::Primitive(Primitive { tile: Some(tile), .. }, _) => self.tile(wire, tile)?,
            Cell::Primitive(primitive, _) if primitive.operator.starts_with("reg") => {
                self.require_running(wire)?;
                return Ok(Some((Wire { leaf: 0, ..wire }, 1)));
            }
            Cell::Primitive(primitive, _) if primitive.operator == "wire" => {
                return Ok(Some((Wire { leaf: 0, ..wire }, 0)));
            }
            Cell::Primitive(primitive, _) => self.primitive(wire, primitive)?,
        }
        Ok(None)
    }

    /// An input of the design that carries no array.
    pub fn global(&mut self, wire: Wire, name: &str) -> Result<()> {
        let role = match self.leaf(wire).role {
            Role::Clock => Role::Clock,
            Role::Reset => Role::Reset,
            _ if name.ends_with("reset") || name.ends_with("flush") => Role::Reset,
            _ => return Err(self.unmodelled(wire, "is an input without a schedule")),
        };
        let link = self.cell(wire, 0);
        self.globals.insert(link.cell, role);
        Ok(())
    }

    fn gather(&mut self, wire: Wire) -> Result<Option<(Wire, Int)>> {
        let (module, width) = (self.module(wire), self.leaf(wire).width);
        let pieces = module.drivers(wire.owner, wire.leaf);
        let sources: Vec<Wire> =
            pieces.iter().map(|piece| Wire { owner: piece.owner, leaf: piece.leaf, ..wire }).collect();
        match (pieces, &sources[..]) {
            ([], _) => _ = self.cell(wire, 0),
            ([piece], &[source]) if piece.width == width && self.leaf(source).width == width => {
                return Ok(Some((source, 0)));
            }
            _ => {
                let function = Function::new(sources.iter().map(|&source| self.leaf(source).width), |t, pins| {
                    let (mut parts, mut filled) = (Vec::new(), 0);
                    for (piece, &pin) in pieces.iter().zip(pins) {
                        parts.extend((piece.low > filled).then(|| t.variable(piece.low - filled)));
                        parts.push(t.slice(pin, piece.source_low, piece.width));
                        filled = piece.low + piece.width;
                    }
                    parts.extend((width > filled).then(|| t.variable(width - filled)));
                    parts.into_iter().reduce(|low, high| t.concat(high, low)).expect("a leaf has bits")
                });
                self.logic(wire, function, sources.into_iter().map(|source| (Some(source), 0)).collect(), 0)?;
            }
        }
        Ok(None)
    }

    /// Each pin has its wire, if it has one at all, and the cycles that it adds. Constants are folded in.
    pub fn logic(
        &mut self,
        wire: Wire,
        function: Function,
        pins: Vec<(Option<Wire>, Int)>,
        latency: Int,
    ) -> Result<()> {
        let (own, mut links) = (self.cell(wire, latency), Vec::new());
        for ((pin, delay), is_live) in pins.into_iter().zip(function.live_pins()) {
            let link = pin.filter(|_| is_live).map(|pin| self.follow(pin)).transpose()?;
            links.push(link.map(|link| link.delayed(delay)));
        }
        let value = |pin: usize| links[pin].and_then(|link| self.constant(link));
        let folded = Function::new(function.pins.iter().map(|&pin| function.terms.width(pin)), |t, pins| {
            let Ok(result) = function.apply::<std::convert::Infallible>(t, |pin, width| {
                let operand = |pin: usize| value(pin).map_or(pins[pin], |value| t.constant(&value));
                Ok(pin.filter(|&pin| links[pin].is_some()).map_or_else(|| t.variable(width), operand))
            });
            result
        });
        let links: Vec<_> =
            links.iter().zip(folded.live_pins()).map(|(link, is_live)| link.filter(|_| is_live)).collect();
        let widths = folded.pins.iter().zip(&links).filter(|(_, link)| link.is_some()).map(|(&pin, _)| pin);
        if widths
            .chain([folded.result])
            .any(|term| folded.terms.width(term) > MAX_WIDTH && !folded.terms.is_constant(term))
        {
            return Err(self.unmodelled(wire, "has a signal of more than 64 bits"));
        }
        let cell = &mut self.draft.netlist.cells[own.cell];
        (cell.role, cell.links) = (netlist::Role::Logic(folded), links);
        Ok(())
    }

    /// Behind a register there is none, since that starts with anything.
    pub fn constant(&self, link: Link) -> Option<Bits> {
        let netlist::Role::Logic(function) = &self.draft.netlist.cells[link.cell].role else { return None };
        function.terms.as_constant(function.result).filter(|_| link.delay == 0)
    }

    /// Refuses an instance that is not clocked, enabled and out of reset in every cycle. A tile drives its own open pins.
    pub fn require_running(&mut self, wire: Wire) -> Result<()> {
        for leaf in self.module(wire).leaves(wire.owner) {
            let wanted = match (leaf.role, leaf.name.as_str()) {
                (Role::Clock, _) => None,
                (Role::Reset, _) | (Role::Input, "config_en" | "wen_in_0" | "clr") => Some(0),
                (Role::Input, "clk_en" | "en" | "ren" | "ren_in_0" | "rst_n") => Some(1),
                _ => continue,
            };
            let pin = match self.pin(wire, &leaf.name) {
                Some(pin) => pin,
                None if ["en", "clr"].contains(&leaf.name.as_str()) => {
                    return Err(self.unmodelled(wire, &format!("has a pin {} that nothing drives", leaf.name)));
                }
                None => continue,
            };
            let link = self.follow(pin)?;
            let is_tied = wanted.is_some() && self.constant(link).map(|value| value.low_u64()) == wanted;
            let is_open_clock = wanted.is_none()
                && matches!(self.draft.netlist.cells[link.cell].role, netlist::Role::Open)
                && !self.globals.contains_key(&link.cell);
            if !is_tied && !is_open_clock && self.globals.get(&link.cell) != Some(&leaf.role) {
                let wanted = wanted.map_or("the clock".into(), |bit| format!("the constant {bit}"));
                return Err(self.unmodelled(pin, &format!("is not {wanted}, which is not modelled")));
            }
        }
        Ok(())
    }

    fn pe(&mut self, wire: Wire, pe: Pe) -> Result<()> {
        let network = match self.leaf(wire).name.as_str() {
            "O0" => Network::ALL[0],
            "O1" => Network::ALL[1],
            _ => return Err(self.unmodelled(wire, "is not modelled in a whole design")),
        };
        // Until the PE has a cell, a loop through its controls would never end.
        self.cell(wire, 0);
        let instruction =
            self.pin(wire, "inst").map(|pin| self.follow(pin)).transpose()?.and_then(|link| self.constant(link));
        let instruction = instruction.ok_or_else(|| self.unmodelled(wire, "has no constant instruction"))?;
        let (function, delays) = pe.function(&instruction, network);
        if Pin::ALL
            .into_iter()
            .any(|pin| pe.pins().any(|own| own == pin) && pe.operand(&instruction, pin).reads_register())
        {
            self.require_running(wire)?;
        }
        let pins = Pin::ALL.iter().zip(delays).map(|(pin, delay)| (self.pin(wire, pin.name()), delay.into())).collect();
        self.logic(wire, function, pins, 0)
    }

    fn primitive(&mut self, wire: Wire, primitive: &Primitive) -> Result<()> {
        let (leaves, result) = (self.module(wire).leaves(wire.owner), self.leaf(wire));
        if let Some(words) = &primitive.contents {
            let size = words.len().next_power_of_two().max(2);
            return self.rom(wire, "raddr", &(0..size).map(|at| words.get(at).copied()).collect::<Vec<_>>());
        } else if primitive.operator == "undriven" {
            self.cell(wire, 0);
            return Ok(());
        } else if result.name == "status" || self.pin(wire, "rnd").is_some() {
            return Err(self.unmodelled(wire, "uses a float unit's status or rounding mode, which is not modelled"));
        }
        let inputs = || leaves.iter().enumerate().filter(|(_, leaf)| leaf.role == Role::Input);
        let function =
            Function::new(inputs().map(|(_, leaf)| leaf.width), |t, pins| primitive.result(t, pins, result.width));
        self.logic(wire, function, inputs().map(|(leaf, _)| (Some(Wire { leaf, ..wire }), 0)).collect(), 0)
    }

    pub fn rom(&mut self, wire: Wire, address: &str, entries: &[Option<u64>]) -> Result<()> {
        if self.leaf(wire).width != WORD_BITS {
            return Err(self.unmodelled(wire, "is a ROM whose words do not have 16 bits"));
        }
        self.cell(wire, 0);
        self.require_running(wire)?;
        self.logic(wire, Function::of_rom(entries, WORD_BITS), vec![(self.pin(wire, address), 0)], 1)
    }
}
