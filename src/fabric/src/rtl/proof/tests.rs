//! The first link: the model follows the cells of a design that has every kind of them, and no longer does once either changes.

use std::rc::Rc;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::Bits;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;

use super::cells::{of_application, of_kernel, prove_follows};
use super::{Configured, Kind, Model, output_pads};
use crate::pe::{Operand, Pin};
use crate::*;

const INPUT: Tile = Tile { x: 0, y: 0 };
const OUTPUT: Tile = Tile { x: 1, y: 0 };
const PE: Tile = Tile { x: 0, y: 1 };
const GENERATOR: Tile = Tile { x: 0, y: 2 };
const MEMORY: Tile = Tile { x: 1, y: 1 };
const ROM: Tile = Tile { x: 1, y: 2 };
const MULTIPLY: u64 = 4 << 2;

#[derive(Clone)]
struct Design {
    architecture: Architecture,
    settings: IndexMap<Register, u32>,
    read: fn(&Bitstream, &Architecture) -> Result<TransitionSystem>,
}

fn track(tile: Tile, side: Side) -> Node {
    Node::Track { tile, network: Network::Word, side, track: 0 }
}

fn pin(tile: Tile, pin: u8) -> Node {
    Node::CoreInput { tile, network: Network::Word, pin }
}

fn field(tile: Tile, port: MemoryPort, field: Field) -> Register {
    Register::Controller { tile, port, field }
}

impl Design {
    /// The input, two cycles late, times `factor`.
    fn product(factor: Operand) -> Self {
        let text = "columns = 2\nrows = 2\ntracks = 2\nmemory_every = 2\nmemory_depth = 16\nloop_levels = 3";
        let architecture = Architecture::parse(&Text::new("", text.into())).unwrap();
        let mut design = Self { architecture, settings: IndexMap::new(), read: of_kernel };
        design.settings.insert(Register::Core { tile: INPUT, index: 0 }, IoMode::Input.enable(Network::Word));
        design.settings.insert(Register::Core { tile: OUTPUT, index: 0 }, IoMode::Output.enable(Network::Word));
        design.route(INPUT, &[track(INPUT, Side::South), pin(PE, 0)]);
        design.settings[&Register::Mux(track(INPUT, Side::South))] |= MUX_REGISTER_BIT;
        let pe = design.architecture.pe();
        let delayed = pe.with_operand(&Bits::new(pe.instruction_width(), MULTIPLY), Pin::ALL[0], Operand::Delayed);
        let instruction = pe.with_operand(&delayed, Pin::ALL[1], factor);
        for index in 0..2 {
            design
                .settings
                .insert(Register::Core { tile: PE, index }, instruction.field(32 * u32::from(index), 32) as u32);
        }
        design.route(PE, &[track(PE, Side::East), pin(MEMORY, 0)]);
        design
    }

    fn kernel(factor: Operand) -> Self {
        let mut design = Self::product(factor);
        design.fill_rom(MEMORY);
        design.route(MEMORY, &[track(MEMORY, Side::North), pin(OUTPUT, 0)]);
        design
    }

    /// The factor comes from a generator, and the product goes through a memory to a ROM.
    fn application() -> Self {
        let mut design = Self { read: of_application, ..Self::product(Operand::Port) };
        design.settings.insert(Register::Unit(GENERATOR), UnitMode::Generator as u32);
        design.settings.insert(Register::Unit(MEMORY), UnitMode::Storage as u32);
        let ports = [(GENERATOR, MemoryPort::Read), (MEMORY, MemoryPort::Write), (MEMORY, MemoryPort::Read)];
        for ((tile, port), first) in ports.into_iter().zip([1, 2, 9]) {
            // The middle loop is not used.
            let inner = [(Field::Last(0), 3), (Field::CycleStep(0), 1), (Field::ValueStep(0), 2)];
            let outer = [(Field::Last(2), 1), (Field::CycleStep(2), 3), (Field::ValueStep(2), -5i32 as u32)];
            let fields = [(Field::FirstCycle, first), (Field::FirstValue, 4)].into_iter().chain(inner).chain(outer);
            design.settings.extend(fields.map(|(own, value)| (field(tile, port, own), value)));
        }
        design.fill_rom(ROM);
        design.route(GENERATOR, &[track(GENERATOR, Side::North), pin(PE, 1)]);
        design.route(MEMORY, &[track(MEMORY, Side::South), pin(ROM, 0)]);
        design.route(ROM, &[track(ROM, Side::North), track(MEMORY, Side::North), pin(OUTPUT, 0)]);
        design
    }

    fn route(&mut self, from: Tile, nodes: &[Node]) {
        let mut source = Node::CoreOutput { tile: from, network: Network::Word };
        for &node in nodes {
            self.settings.insert(Register::Mux(node), self.architecture.selector(node, source).unwrap().into());
            source = node;
        }
    }

    /// Three of its four words are written.
    fn fill_rom(&mut self, tile: Tile) {
        self.settings.insert(Register::Core { tile, index: 0 }, ROM_ENABLE | 2 << ROM_ADDRESS_BITS_LOW);
        self.settings.extend((0..3).map(|index| (Register::MemoryWord { tile, index }, 100 + u32::from(index))));
    }

    fn bitstream(&self) -> Bitstream {
        let port = |name: &str, tile| IoPort {
            name: name.into(),
            port_type: PortType::Integer(16),
            tile,
            cycle: 0,
            transfer: None,
        };
        let (inputs, outputs) = (vec![port("in", INPUT)], vec![port("out", OUTPUT)]);
        let write =
            |(&register, &data)| Write { address: self.architecture.address(register), data, place: Place::default() };
        let interface = Interface { inputs, outputs, ..Interface::new("design", &self.architecture) };
        Bitstream { writes: self.settings.iter().map(write).collect(), interface, place: Place::default() }
    }

    /// Whether `model`, loaded with this design, is proved to follow the cells of `other`.
    fn follows(&self, model: &Model, other: &Self) -> bool {
        let bitstream = self.bitstream();
        let (loaded, _) = Configured::of_model(model, &bitstream.writes).whole(&output_pads(&bitstream)).unwrap();
        let cells = (other.read)(&other.bitstream(), &other.architecture).unwrap();
        prove_follows(&cells, &loaded, &Prover::default()).is_ok()
    }
}

#[test]
fn the_model_follows_every_kind_of_cell() {
    for design in [Design::application(), Design::kernel(Operand::Constant(3)), Design::kernel(Operand::Held)] {
        assert!(design.follows(&Model::new(&design.architecture), &design));
    }
}

#[test]
fn cells_with_another_setting_are_refused() {
    let of_both = |rom| {
        vec![
            (Register::Mux(track(INPUT, Side::South)), MUX_REGISTER_BIT),
            (Register::Core { tile: PE, index: 0 }, 1 << 2),
            // The first operand no longer goes through its register.
            (Register::Core { tile: PE, index: 0 }, 1 << 21),
            (Register::MemoryWord { tile: rom, index: 1 }, 1 << 15),
            (Register::Core { tile: rom, index: 0 }, 3 << ROM_ADDRESS_BITS_LOW),
        ]
    };
    let of_controllers = vec![
        (field(GENERATOR, MemoryPort::Read, Field::FirstValue), 1),
        (field(MEMORY, MemoryPort::Write, Field::FirstCycle), 1),
        (field(MEMORY, MemoryPort::Write, Field::ValueStep(2)), 1),
        (field(MEMORY, MemoryPort::Read, Field::Last(0)), 1),
        (field(MEMORY, MemoryPort::Read, Field::CycleStep(2)), 1),
    ];
    let application = (Design::application(), [of_both(ROM), of_controllers].concat());
    for (design, changes) in [application, (Design::kernel(Operand::Constant(3)), of_both(MEMORY))] {
        let model = Model::new(&design.architecture);
        for (register, bits) in changes {
            let mut changed = design.clone();
            changed.settings[&register] ^= bits;
            assert!(!design.follows(&model, &changed), "{register:?}");
        }
    }
}

#[test]
fn a_model_with_a_faulty_register_is_refused() {
    let design = Design::application();
    for (tile, name) in [
        (INPUT, "port_enables"),
        (INPUT, "word_switch.south_0_register"),
        (PE, "word_pin_1.selector"),
        (PE, "pe.data0_register"),
        (GENERATOR, "storage.read_port.address"),
        (MEMORY, "storage.now"),
        (MEMORY, "storage.write_port.counter_2"),
        (MEMORY, "storage.read_port.done"),
        (MEMORY, "storage.shown"),
        (ROM, "storage.shown"),
    ] {
        let mut model = Model::new(&design.architecture);
        let kind = &mut model.array.tiles[&tile].kind;
        let mut system = kind.system.clone();
        // Its lowest bit is stuck at 0.
        let state = system.states.iter_mut().find(|state| state.name == name).unwrap();
        let others = system.terms.not(system.terms.number_like(state.variable, 1));
        state.next = state.next.map(|next| system.terms.and(next, others));
        *kind = Rc::new(Kind::of_model(kind.name.clone(), system));
        assert!(!design.follows(&model, &design), "{name}");
    }
}

#[test]
fn a_model_with_a_wrong_wire_is_refused() {
    let design = Design::kernel(Operand::Constant(3));
    let mut model = Model::new(&design.architecture);
    let inputs = &mut model.array.tiles[&PE].inputs;
    inputs["word_in_north_0"] = inputs["word_in_north_1"].clone();
    assert!(!design.follows(&model, &design));
}
