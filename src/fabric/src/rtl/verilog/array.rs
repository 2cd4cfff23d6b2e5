//! The top level and its testbench as text.

use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{range, wrapped};
use crate::rtl::{BUS, Driver, Module, TOP, connections, instance_name, pad, pad_driver, pads};
use crate::{Architecture, FORMAT_VERSION, IoMode};

/// `kinds` has a tile for each kind of core.
pub fn top(architecture: &Architecture, kinds: &[Module; 3]) -> String {
    let tiles = architecture.all_tiles().collect_vec();
    let drivers = tiles.iter().flat_map(|&tile| connections(architecture, tile)).map(|(.., driver)| driver);
    let read: FxHashSet<_> = drivers
        .filter_map(|driver| if let Driver::Tile(tile, port) = driver { Some((tile, port)) } else { None })
        .collect();
    let pad_of = |tile: Tile, port: &str| {
        pads(architecture)
            .find(|&(own, network)| own == tile && pad_driver(own, network) == Driver::Tile(tile, port.into()))
            .map(|(_, network)| pad(tile, network, IoMode::Output))
    };
    let wire = |tile: Tile, port: &str| match read.contains(&(tile, port.to_string())) {
        true => format!("x{}y{}_{}", tile.x, tile.y, port.replace("_out", "")),
        false => pad_of(tile, port).unwrap_or(format!("unused_x{}y{}_{}", tile.x, tile.y, port.replace("_out", ""))),
    };
    let shared = [("clk", 1)].into_iter().chain(BUS).map(|(name, width)| format!("input wire {}{name}", range(width)));
    let outer = pads(architecture).flat_map(|(tile, network)| {
        [("input", IoMode::Input), ("output", IoMode::Output)].map(|(direction, mode)| {
            format!("{direction} wire {}{}", range(architecture.width(network)), pad(tile, network, mode))
        })
    });
    let (mut wires, mut instances) = (String::new(), String::new());
    for &tile in &tiles {
        let kind = &kinds[architecture.core(tile).expect("a tile of the array") as usize];
        let inner = kind.outputs().filter(|(port, _)| !port.starts_with("pad_"));
        for (width, ports) in &inner.chunk_by(|&(_, term)| kind.terms.width(term)) {
            wires += &format!(
                "  wire {}{};\n",
                range(width),
                wrapped(ports.map(|(port, _)| wire(tile, port)), 14).trim_start()
            );
        }
        let inputs = connections(architecture, tile).into_iter().map(|(port, width, driver)| match driver {
            Driver::Constant(value) => format!(".{port}({width}'d{value})"),
            Driver::Port(name) => format!(".{port}({name})"),
            Driver::Tile(from, output) => format!(".{port}({})", wire(from, &output)),
        });
        let outputs = kind.outputs().map(|(port, _)| format!(".{port}({})", wire(tile, port)));
        instances += &format!(
            "\n  {} {} (\n{},\n{});\n",
            kind.name,
            instance_name(tile),
            wrapped(inputs, 4),
            wrapped(outputs, 4)
        );
    }
    format!(
        include_str!("top.v.in"),
        hash = architecture.hash(),
        version = FORMAT_VERSION,
        top = TOP,
        ports = shared.chain(outer).format(",\n  "),
        wires = wires,
        instances = instances
    )
}

pub fn testbench(architecture: &Architecture) -> String {
    let ports = pads(architecture).flat_map(|(tile, network)| {
        [("in", IoMode::Input), ("out", IoMode::Output)]
            .map(|(array, mode)| format!(".{}({}_{array}[{}])", pad(tile, network, mode), network.name(), tile.x))
    });
    format!(
        include_str!("testbench.v.in"),
        last = architecture.columns() - 1,
        top_bit = architecture.word_bits() - 1,
        top = TOP,
        pads = wrapped(ports, 4)
    )
}
