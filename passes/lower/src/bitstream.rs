//! A routed design as configuration writes.

use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_fabric::{
    Architecture, Bitstream, Controller, Field, Interface, IoMode, IoPort, MUX_REGISTER_BIT, MemoryPort,
    ROM_ADDRESS_BITS_LOW, ROM_ENABLE, Register, UnitMode, Write,
};
use cgra_tv_ir::error::{Error, Result};
use indexmap::IndexMap;

pub fn encode(name: &str, design: &Design, architecture: &Architecture) -> Result<Bitstream> {
    let mut interface = Interface {
        ignores_upper_bits: design.ignores_upper_bits && !design.arrays.is_empty(),
        arrays: design.arrays.clone(),
        ..Interface::new(name, architecture)
    };
    let mut writes = IndexMap::<Register, Write>::new();
    for node in &design.nodes {
        let (tile, place) = (node.tile.expect("routed nodes have tiles"), &node.origin.place);
        // The ports of one IO tile share a register.
        let mut set = |register: Register, bits: u32| {
            writes
                .entry(register)
                .or_insert_with(|| Write { address: architecture.address(register), data: 0, place: place.clone() })
                .data |= bits;
        };
        let core = |index: u32| Register::Core { tile, index: index as u8 };
        for (position, operand) in node.operands.iter().enumerate() {
            let (entry, source) = node
                .entry(position)
                .zip(design.nodes[operand.node].wire(operand.network))
                .expect("routed nodes have tiles");
            let selector = architecture.selector(entry, source).filter(|_| architecture.has(entry));
            let selector =
                selector.ok_or_else(|| Error::bad_input(place, format!("{entry} cannot select {source}")))?;
            let register_bit =
                if matches!(node.kind, Kind::Track { registered: true, .. }) { MUX_REGISTER_BIT } else { 0 };
            set(Register::Mux(entry), u32::from(selector) | register_bit);
        }
        match &node.kind {
            Kind::Input(port) | Kind::Output(port) => {
                let is_input = matches!(node.kind, Kind::Input(_));
                let (mode, ports) = if is_input {
                    (IoMode::Input, &mut interface.inputs)
                } else {
                    (IoMode::Output, &mut interface.outputs)
                };
                set(core(0), mode.enable(node.network));
                ports.push(IoPort {
                    name: port.name.clone(),
                    port_type: port.port_type,
                    tile,
                    cycle: port.cycle,
                    transfer: port.transfer.clone(),
                });
            }
            Kind::Pe { instruction, .. } => {
                (0..instruction.width().div_ceil(32))
                    .for_each(|index| set(core(index), instruction.field(32 * index, 32) as u32));
            }
            Kind::Rom(words) if words.len() > architecture.memory_depth() as usize => {
                return Err(Error::bad_input(
                    place,
                    format!("a ROM of {} words does not fit a memory tile", words.len()),
                ));
            }
            Kind::Rom(words) => {
                set(core(0), ROM_ENABLE | words.len().ilog2() << ROM_ADDRESS_BITS_LOW);
                words.iter().zip(0..).for_each(|(&word, index)| set(Register::MemoryWord { tile, index }, word as u32));
            }
            Kind::Storage(_) => set(Register::Unit(tile), UnitMode::Storage as u32),
            Kind::Generator(_) => set(Register::Unit(tile), UnitMode::Generator as u32),
            _ => {}
        }
        let controllers = match &node.kind {
            Kind::Storage(storage) => vec![(MemoryPort::Write, &storage.write), (MemoryPort::Read, &storage.read)],
            Kind::Generator(controller) => vec![(MemoryPort::Read, &**controller)],
            _ => Vec::new(),
        };
        for (port, controller) in controllers {
            controller
                .fault(architecture)
                .map_or(Ok(()), |fault| Err(Error::bad_input(place, format!("the controller {fault}"))))?;
            fields(controller)
                .filter(|&(_, bits)| bits != 0)
                .for_each(|(field, bits)| set(Register::Controller { tile, port, field }, bits));
        }
    }
    Ok(Bitstream { writes: writes.into_values().collect(), interface, place: design.place.clone() })
}

fn fields(Controller { extents, cycle, value }: &Controller) -> impl Iterator<Item = (Field, u32)> {
    let levels =
        itertools::izip!(extents, &cycle.steps, &value.steps).rev().filter(|&(&extent, ..)| extent > 1).zip(0..);
    let levels = levels.flat_map(|((extent, &cycles, &values), level)| {
        [(Field::Last(level), extent - 1), (Field::CycleStep(level), cycles), (Field::ValueStep(level), values)]
    });
    [(Field::FirstCycle, cycle.first), (Field::FirstValue, value.first)]
        .into_iter()
        .chain(levels)
        .map(|(field, number)| (field, number as u32))
}
