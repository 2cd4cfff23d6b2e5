//! Follows the wires of a whole design back through its hierarchy, and makes cells of what drives them.

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, CellId, Function, Link, MemoryId, ScheduledNetlist};
use cgra_tv_ir::term::{Bits, Op, recurse};
use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use crate::aha::lake::Revision;
use crate::aha::{Draft, Edit, WORD_BITS};
use crate::coreir::{Cell, Leaf, Module, Owner, Primitive, Role, Tile, TileKind};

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

/// What gives a wire its value.
pub(super) enum Driver<'a> {
    Wire(Wire),
    Nothing,
    /// An input of the design, by its name.
    Outside(String),
    /// Each pin has its wire, if it has one at all.
    Logic(Box<Function>, Vec<Option<Wire>>),
    Register(&'a Primitive),
    Rom(&'a Primitive),
    Pe(Pe),
    Tile(&'a Tile),
}

pub(super) struct Importer<'a> {
    pub draft: Draft,
    pub view: &'a View,
    pub edits: &'a [Edit],
    pub revision: Revision,
    scopes: Vec<Scope<'a>>,
    children: FxHashMap<(usize, usize), usize>,
    known: FxHashMap<Wire, Link>,
    /// The wires that belong to no controller that is still to be found.
    pub settled: FxHashSet<Wire>,
    /// By scope and instance.
    pub memories: FxHashMap<(usize, Owner), MemoryId>,
    /// The cells that are the design's clock or its reset, with which of the two they are.
    pub globals: FxHashMap<CellId, Role>,
}

impl<'a> Importer<'a> {
    pub fn new(top: &'a Module, view: &'a View, edits: &'a [Edit], revision: Revision) -> Self {
        let netlist =
            ScheduledNetlist { place: top.place.clone(), word_bits: WORD_BITS, ..ScheduledNetlist::default() };
        let draft = Draft { netlist, ..Draft::default() };
        let (children, known, settled, memories, globals) = Default::default();
        Self { draft, view, edits, revision, scopes: vec![(top, None)], children, known, settled, memories, globals }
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

    /// A pin that the instance of `wire` is known to have, whether or not something drives it.
    pub fn leaf_named(&self, wire: Wire, name: &str) -> Wire {
        let leaf = self.module(wire).leaves(wire.owner).iter().position(|leaf| leaf.name == name);
        Wire { leaf: leaf.expect("a pin of this kind of tile"), ..wire }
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

    /// The registers between `wire`, which has been followed, and its cell.
    pub fn registers_before(&mut self, mut wire: Wire) -> Result<Vec<&'a Primitive>> {
        let mut registers = Vec::new();
        while !self.known.contains_key(&wire) {
            wire = match self.driver(wire)? {
                Driver::Wire(from) => from,
                Driver::Register(register) => {
                    registers.push(register);
                    Wire { leaf: 0, ..wire }
                }
                _ => unreachable!("any other driver has a cell"),
            };
        }
        Ok(registers)
    }

    /// The wire that `wire` repeats and how much later, or else `None` once it has a cell.
    fn step(&mut self, wire: Wire) -> Result<Option<(Wire, Int)>> {
        let driver = self.driver(wire)?;
        if matches!(driver, Driver::Register(_)) || driver.is_equality() {
            self.find_controller(wire)?;
            if self.known.contains_key(&wire) {
                return Ok(None);
            }
        }
        match driver {
            Driver::Wire(from) => return Ok(Some((from, 0))),
            Driver::Register(_) => return self.require_running(wire).map(|()| Some((Wire { leaf: 0, ..wire }, 1))),
            Driver::Nothing => _ = self.cell(wire, 0),
            Driver::Outside(name) => self.global(wire, &name)?,
            Driver::Logic(function, pins) => {
                self.logic(wire, *function, pins.into_iter().map(|pin| (pin, 0)).collect(), 0)?
            }
            Driver::Rom(rom) => {
                let words = rom.contents.as_deref().expect("a ROM has contents");
                let entries = (0..words.len().next_power_of_two().max(2)).map(|at| words.get(at).copied());
                self.rom(wire, "raddr", &entries.collect::<Vec<_>>(), (rom.operator == "rom2").into())?
            }
            Driver::Pe(pe) => self.pe(wire, pe)?,
            Driver::Tile(tile) => self.tile(wire, tile)?,
        }
        Ok(None)
    }

    pub fn driver(&mut self, wire: Wire) -> Result<Driver<'a>> {
        let (module, leaf) = (self.module(wire), self.leaf(wire));
        if (leaf.role == Role::Output) == (wire.owner == Owner::Interface) {
            return Ok(self.gather(wire));
        }
        let Owner::Instance(at) = wire.owner else {
            return Ok(match self.scopes[wire.scope].1 {
                Some((scope, at)) => Driver::Wire(Wire { scope, owner: Owner::Instance(at), leaf: wire.leaf }),
                None => Driver::Outside(leaf.name.clone()),
            });
        };
        Ok(match &module.instances[at].cell {
            Cell::Module(inner) => {
                let scope = *self.children.entry((wire.scope, at)).or_insert_with(|| {
                    self.scopes.push((inner, Some((wire.scope, at))));
                    self.scopes.len() - 1
                });
                Driver::Wire(Wire { scope, owner: Owner::Interface, leaf: wire.leaf })
            }
            Cell::Pe(pe, _) => Driver::Pe(*pe),
            Cell::Primitive(Primitive { tile: Some(tile), .. }, _) => match tile.kind {
                TileKind::Io { .. } => Driver::Outside(self.owner(wire).text),
                TileKind::NamedPe => self.named_pe(wire, &tile.configs[0])?,
                _ => Driver::Tile(tile),
            },
            Cell::Primitive(primitive, _) => match primitive.operator.as_str() {
                "reg" | "reg_arst" => Driver::Register(primitive),
                "rom2" | "mem" => Driver::Rom(primitive),
                "wire" => Driver::Wire(Wire { leaf: 0, ..wire }),
                "undriven" => Driver::Nothing,
                _ => self.primitive(wire, primitive)?,
            },
        })
    }

    /// Whether the input `name` of the design is its clock or its reset.
    pub fn global_role(&self, wire: Wire, name: &str) -> Option<Role> {
        match self.leaf(wire).role {
            role @ (Role::Clock | Role::Reset) => Some(role),
            _ => (name.ends_with("reset") || name.ends_with("flush")).then_some(Role::Reset),
        }
    }

    /// An input of the design that carries no array.
    fn global(&mut self, wire: Wire, name: &str) -> Result<()> {
        let role =
            self.global_role(wire, name).ok_or_else(|| self.unmodelled(wire, "is an input without a schedule"))?;
        let link = self.cell(wire, 0);
        self.globals.insert(link.cell, role);
        Ok(())
    }

    fn gather(&self, wire: Wire) -> Driver<'a> {
        let (module, width) = (self.module(wire), self.leaf(wire).width);
        let pieces = module.drivers(wire.owner, wire.leaf);
        let sources: Vec<Wire> =
            pieces.iter().map(|piece| Wire { owner: piece.owner, leaf: piece.leaf, ..wire }).collect();
        match (pieces, &sources[..]) {
            ([], _) => Driver::Nothing,
            ([piece], &[source]) if piece.width == width && self.leaf(source).width == width => Driver::Wire(source),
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
                Driver::Logic(function.into(), sources.into_iter().map(Some).collect())
            }
        }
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
                (Role::Reset, _) | (Role::Input, "config_en" | "wen_in_0" | "wen" | "clr") => Some(0),
                (Role::Input, "clk_en" | "en" | "ren" | "ren_in_0" | "rst_n") => Some(1),
                _ => continue,
            };
            if ["en", "wen", "clr"].contains(&leaf.name.as_str()) && self.pin(wire, &leaf.name).is_none() {
                return Err(self.unmodelled(wire, &format!("has a pin {} that nothing drives", leaf.name)));
            }
            self.require_tied(wire, &leaf.name, wanted, leaf.role)?;
        }
        Ok(())
    }

    /// The pin `name` must be open, or have the constant `wanted`, or the design's own signal with this `role`.
    pub fn require_tied(&mut self, wire: Wire, name: &str, wanted: Option<u64>, role: Role) -> Result<()> {
        let Some(pin) = self.pin(wire, name) else { return Ok(()) };
        let link = self.follow(pin)?;
        let is_tied = wanted.is_some() && self.constant(link).map(|value| value.low_u64()) == wanted;
        let is_open_clock = wanted.is_none()
            && matches!(self.draft.netlist.cells[link.cell].role, netlist::Role::Open)
            && !self.globals.contains_key(&link.cell);
        if !is_tied && !is_open_clock && self.globals.get(&link.cell) != Some(&role) {
            let wanted = wanted.map_or("the clock".into(), |bit| format!("the constant {bit}"));
            return Err(self.unmodelled(pin, &format!("is not {wanted}, which is not modelled")));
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

    fn primitive(&self, wire: Wire, primitive: &Primitive) -> Result<Driver<'a>> {
        let (leaves, result) = (self.module(wire).leaves(wire.owner), self.leaf(wire));
        if result.name == "status" || self.pin(wire, "rnd").is_some() {
            return Err(self.unmodelled(wire, "uses a float unit's status or rounding mode, which is not modelled"));
        }
        let inputs = || leaves.iter().enumerate().filter(|(_, leaf)| leaf.role == Role::Input);
        let function =
            Function::new(inputs().map(|(_, leaf)| leaf.width), |t, pins| primitive.result(t, pins, result.width));
        Ok(Driver::Logic(function.into(), inputs().map(|(leaf, _)| Some(Wire { leaf, ..wire })).collect()))
    }

    pub fn rom(&mut self, wire: Wire, address: &str, entries: &[Option<u64>], latency: Int) -> Result<()> {
        if self.leaf(wire).width != WORD_BITS {
            return Err(self.unmodelled(wire, "is a ROM whose words do not have 16 bits"));
        }
        self.cell(wire, 0);
        self.require_running(wire)?;
        let address = self.pin(wire, address);
        let table = Function::of_rom(entries, WORD_BITS);
        let function = Function::new([address.map_or(WORD_BITS, |pin| self.leaf(pin).width)], |t, pins| {
            let Ok(word) = table.apply::<std::convert::Infallible>(t, |pin, width| {
                Ok(pin.map_or_else(|| t.variable(width), |_| t.zext(pins[0], width)))
            });
            word
        });
        self.logic(wire, function, vec![(address, 0)], latency)
    }
}

impl Driver<'_> {
    pub fn is_equality(&self) -> bool {
        matches!(self, Self::Logic(function, _) if function.terms.op(function.result) == Op::Eq)
    }
}
