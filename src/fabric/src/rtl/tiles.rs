//! The three kinds of tile: an address decoder, connection boxes, a core and switch boxes.

use std::rc::Rc;

use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::boxes::{address_bytes, connection_box, switch_box, track_name, tracks};
use super::storage::storage;
use super::{BUS, Module};
use crate::pe::Pin;
use crate::*;

/// A kind of tile, flattened.
pub struct TileModel {
    pub name: String,
    pub system: TransitionSystem,
    /// For each signal, the module that declares it.
    pub modules: FxHashMap<String, String>,
}

impl TileModel {
    pub fn new(architecture: &Architecture, core: Core) -> Self {
        let (system, modules) = tile(architecture, core).flattened();
        Self { name: module_name(core).into(), system, modules }
    }
}

fn module_name(core: Core) -> &'static str {
    ["io_tile", "pe_tile", "memory_tile"][core as usize]
}

struct Builder {
    m: Module,
    t: Rc<Terms>,
    architecture: Architecture,
    tile: Tile,
}

pub fn tile(architecture: &Architecture, core: Core) -> Module {
    let purposes = [
        "An IO tile: the array's ports, or a bank of the global buffer.",
        "A PE tile: a PE, a register file or an index generator.",
        "A memory tile: a memory or a ROM.",
    ];
    let ((m, t), (architecture, tile)) =
        (Module::new(module_name(core), purposes[core as usize]), architecture.around(core));
    let mut builder = Builder { m, t, architecture, tile };
    builder.decoder();
    let pins = Network::ALL.map(|network| builder.connection_boxes(network));
    builder.m.section("The core");
    let results = match core {
        Core::Io => builder.io_core(&pins),
        Core::Pe => builder.pe_core(&pins),
        Core::Memory => [builder.storage(Bank::MemoryTile, pins[0][0])[0], builder.t.truth(false)],
    };
    Network::ALL.into_iter().for_each(|network| builder.switch_box(network, results[network as usize]));
    builder.m
}

impl Builder {
    fn decoder(&mut self) {
        let (m, t) = (&mut self.m, &self.t);
        let [_, _, is_write, address, _] = BUS.map(|(name, width)| m.input(name, width));
        let (x, y) = (m.input("x", 8), m.input("y", 8));
        m.section("From the top byte down, an address is index, feature, x and y");
        let [_, _, to_x, to_y] = [("config_index", 24), ("config_feature", 16), ("config_x", 8), ("config_y", 0)]
            .map(|(name, low)| m.wire(name, t.slice(address, low, 8)));
        m.wire("config_here", t.all([is_write, t.eq(to_x, x), t.eq(to_y, y)]));
        for (network, (side, track)) in
            Network::ALL.into_iter().cartesian_product(tracks(&self.architecture).collect_vec())
        {
            m.input(&format!("{}_in_{}", network.name(), track_name(side, track)), self.architecture.width(network));
        }
    }

    /// Whether the bus writes to the feature of `register`.
    fn writes_to(&self, register: Register) -> Term {
        let [_, feature] = address_bytes(&self.architecture, register);
        self.t.and(self.m.signal("config_here"), self.t.equals(self.m.signal("config_feature"), feature))
    }

    fn setting(&mut self, name: &str, register: Register) -> Term {
        let is_its_feature = self.writes_to(register);
        self.m.setting(name, &self.architecture, register, is_its_feature)
    }

    /// A port that is not among `given` takes the tile's signal of its name, or else the track of `network`.
    fn instance(&mut self, name: &str, module: Module, network: Network, given: &[(&str, Term)]) -> Vec<Term> {
        let connection = |(port, _): (&str, Term)| match given.iter().find(|(name, _)| *name == port) {
            Some(&(_, term)) => (port.to_string(), term),
            None if port.starts_with("in_") => (port.into(), self.m.signal(&format!("{}_{port}", network.name()))),
            None => (port.into(), self.m.signal(port)),
        };
        let connections: FxHashMap<String, Term> = module.inputs().map(connection).collect();
        self.m.instance(name, &module.into(), |port| connections[port])
    }

    fn connection_boxes(&mut self, network: Network) -> Vec<Term> {
        let nodes = (0..)
            .map(|pin| Node::CoreInput { tile: self.tile, network, pin })
            .take_while(|&node| self.architecture.has(node))
            .collect_vec();
        let connect = |(pin, node): (usize, Node)| {
            let [index, _] = address_bytes(&self.architecture, Register::Mux(node));
            let is_written =
                self.t.and(self.writes_to(Register::Mux(node)), self.t.equals(self.m.signal("config_index"), index));
            self.instance(
                &format!("{}_pin_{pin}", network.name()),
                connection_box(&self.architecture, network),
                network,
                &[("config_write", is_written)],
            )[0]
        };
        nodes.into_iter().enumerate().map(connect).collect()
    }

    fn switch_box(&mut self, network: Network, core: Term) {
        self.m.section(&format!("The outgoing {} tracks", network.name()));
        let core = self.m.wire(&format!("core_{}", network.name()), core);
        let is_written =
            self.writes_to(Register::Mux(Node::Track { tile: self.tile, network, side: Side::East, track: 0 }));
        let (name, module) = (format!("{}_switch", network.name()), switch_box(&self.architecture, network));
        let outputs = self.instance(&name, module, network, &[("config_write", is_written), ("core", core)]);
        for ((side, track), output) in tracks(&self.architecture).zip(outputs) {
            self.m.output(&format!("{}_out_{}", network.name(), track_name(side, track)), output);
        }
    }

    /// Gives what it shows, and the value of its read port.
    fn storage(&mut self, bank: Bank, written: Term) -> Vec<Term> {
        let (t, tile) = (self.t.clone(), self.tile);
        let unit = self.setting("unit", Register::Unit(tile));
        let is_enabled = self.m.wire("is_storage", t.equals(unit, UnitMode::Storage as u64));
        let [write, read] = [MemoryPort::Write, MemoryPort::Read]
            .map(|port| self.writes_to(Register::Controller { tile, port, field: Field::FirstCycle }));
        let mut given = vec![
            ("enable", is_enabled),
            ("data_in", written),
            ("config_write_port", write),
            ("config_read_port", read),
        ];
        if bank == Bank::MemoryTile {
            let (mode, [_, first]) = (
                self.setting("rom_mode", Register::Core { tile, index: 0 }),
                address_bytes(&self.architecture, Register::MemoryWord { tile, index: 0 }),
            );
            let (feature, depth) = (self.m.signal("config_feature"), self.architecture.memory_depth());
            let word = self.m.wire(
                "config_word_number",
                t.concat(t.sub(feature, t.number(8, first)), self.m.signal("config_index")),
            );
            given.extend([
                ("config_word", t.and(self.m.signal("config_here"), t.ult(word, t.number(16, depth.into())))),
                ("config_word_address", t.slice(word, 0, depth.ilog2())),
                ("rom", t.and(t.bit(mode, ROM_ENABLE.ilog2()), t.not(is_enabled))),
                ("rom_address_bits", t.slice(mode, ROM_ADDRESS_BITS_LOW, 4)),
            ]);
        }
        self.instance("storage", storage(&self.architecture, bank), Network::Word, &given)
    }

    fn pe_core(&mut self, pins: &[Vec<Term>; 2]) -> [Term; 2] {
        let (t, pe) = (self.t.clone(), self.architecture.pe());
        let words = (0..pe.instruction_width().div_ceil(32) as u8)
            .map(|index| self.setting(&format!("instruction_{index}"), Register::Core { tile: self.tile, index }));
        let instruction = words.reduce(|low, high| t.concat(high, low)).expect("an instruction has bits");
        let operands = pe.pins().map(|pin: Pin| (pin.name(), pins[pin.network() as usize][usize::from(pin.number())]));
        let computed = self.instance(
            "pe",
            pe.module(),
            Network::Word,
            &operands.chain([("instruction", instruction)]).collect_vec(),
        );
        let stored = self.storage(Bank::RegisterFile, pins[0][0]);
        let is_generator = self.m.wire("is_generator", t.equals(self.m.signal("unit"), UnitMode::Generator as u64));
        let word_bits = self.architecture.word_bits();
        let index =
            if word_bits <= VALUE_BITS { t.slice(stored[1], 0, word_bits) } else { t.sext(stored[1], word_bits) };
        let word = t.ite(self.m.signal("is_storage"), stored[0], t.ite(is_generator, index, computed[0]));
        [word, t.ite(is_generator, t.not(t.sign(stored[1])), computed[1])]
    }

    fn io_core(&mut self, pins: &[Vec<Term>; 2]) -> [Term; 2] {
        let (t, enables) = (self.t.clone(), self.setting("port_enables", Register::Core { tile: self.tile, index: 0 }));
        let [word, bit] = Network::ALL.map(|network| {
            let gated = |mode: IoMode, value| {
                t.ite(
                    t.bit(enables, mode.enable(network).ilog2()),
                    value,
                    t.number(self.architecture.width(network), 0),
                )
            };
            self.m.output(&format!("pad_{}_out", network.name()), gated(IoMode::Output, pins[network as usize][0]));
            gated(IoMode::Input, self.m.input(&format!("pad_{}_in", network.name()), self.architecture.width(network)))
        });
        let stored = self.storage(Bank::GlobalBuffer, pins[0][0]);
        [t.ite(self.m.signal("is_storage"), stored[0], word), bit]
    }
}
