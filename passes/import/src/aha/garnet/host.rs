//! How a host starts the array and exchanges words with it, at the ports of `Interconnect`.

use cgra_tv_check::lockstep::{Hop, Host, Path, Settings};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{ScheduledNetlist, Stream};
use cgra_tv_ir::system::hierarchy::Module;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use serde_json::Value;

use super::Bitstream;
use crate::aha::pnr::{Kind, Node, SIDES};
use crate::aha::{Routing, Top, WORD_BITS};
use crate::coreir::TileKind;

/// How long the host waits for the pipelined bus, and holds the reset, which the bus's registers lack.
const BUS_CYCLES: usize = 4;
/// The flush is held for so many cycles with the stall, and for as many without it.
const FLUSH_CYCLES: usize = 4;

/// What `design_meta.json` says of an IO tile.
const TILE_KEYS: [&str; 6] = ["name", "addr", "mode", "x_pos", "y_pos", "valid_name"];

pub(super) fn setting(port: &str, value: u64) -> (String, u64) {
    (port.into(), value)
}

/// The cycles from the reset to the end of the flush. `writes` has what the bus carries in each cycle of loading.
pub(super) fn setup(writes: impl IntoIterator<Item = Settings>, flush: &str) -> Vec<Settings> {
    let (stalled, flushed) = (setting("stall", u64::MAX), setting(flush, u64::MAX));
    let held = |settings: Settings, cycles| std::iter::repeat_n(settings, cycles);
    let loading = writes.into_iter().chain(held(Vec::new(), BUS_CYCLES));
    let before =
        held(vec![setting("reset", 1)], BUS_CYCLES).chain(loading).chain(held(vec![flushed.clone()], FLUSH_CYCLES));
    let before = before.map(|settings| settings.into_iter().chain([stalled.clone()]).collect());
    before.chain(held(vec![flushed], FLUSH_CYCLES)).collect()
}

fn coordinates(Tile { x, y }: Tile) -> String {
    format!("X{x:02X}_Y{y:02X}")
}

/// `array` is the top level, and `netlist` has the registers of `routing`.
pub fn host(array: &Module, bitstream: &Bitstream, netlist: &ScheduledNetlist, routing: &Routing) -> Result<Host> {
    let refuse = |problem: &str| Error::unmodelled(&netlist.place, problem);
    if routing.paths.iter().any(|path| path.hops.first().is_some_and(|pin| pin.port == "io2f_1")) {
        return Err(refuse(
            "a bit that enters through an IO tile, such as a routed reset, has no model on the Verilog",
        ));
    }
    let columns = (0..).take_while(|column| array.inputs.contains_key(&format!("config_{column}_write"))).count();
    let idle =
        (0..columns).cartesian_product(["read", "write"]).map(|(column, port)| format!("config_{column}_{port}"));
    let running = idle.chain(["reset", "stall", "flush"].map(String::from)).map(|port| (port, 0)).collect();
    if columns == 0 {
        return Err(refuse(&format!("{} has no bus for each column, such as config_0_write", array.name)));
    }
    // A write for a column that the array lacks goes nowhere.
    let writes = bitstream.0.iter().map(|write| {
        let column = usize::from((write.address >> 8) as u8);
        let bus = [("config_addr", write.address), ("config_data", write.data), ("write", 1)];
        let driven = bus.into_iter().map(|(port, value)| (format!("config_{column}_{port}"), value.into()));
        driven.filter(|_| column < columns).collect()
    });

    let port = |prefix: &str, width: u32, stream: &Stream| {
        let tile = routing.tiles.get(&stream.name).ok_or_else(|| refuse(&format!("{} is not placed", stream.name)))?;
        Ok(format!("{prefix}_{width}_{}", coordinates(*tile)))
    };
    let inputs = netlist.inputs().map(|(cell, stream)| Ok((cell, port("glb2io", WORD_BITS, stream)?)));
    let outputs = netlist.outputs().map(|(cell, stream)| Ok((cell, port("io2glb", WORD_BITS, stream)?)));
    let valids =
        netlist.outputs().map(|(_, stream)| Ok((stream.transfer().sequence.clone(), port("io2glb", 1, stream)?)));
    // The flush and each direction of an IO tile pass one register. In a tall array, the flush passes more.
    let input_cycle = routing.flush_delay.unwrap_or(0);
    Ok(Host {
        running,
        setup: setup(writes, "flush"),
        inputs: inputs.collect::<Result<_>>()?,
        taps: Vec::new(),
        outputs: outputs.collect::<Result<_>>()?,
        valids: valids.collect::<Result<_>>()?,
        input_cycle,
        output_cycle: input_cycle + 2,
    })
}

/// The ports that Garnet has for the nodes of a route.
pub(crate) fn path(from: String, to: String, nodes: &[Node]) -> Path {
    let mut registers = 0;
    let hops = nodes.iter().filter_map(|node| {
        registers += i128::from(matches!(node.kind, Kind::Register(..)));
        let of_track = |side, track, direction| format!("SB_T{track}_{}_SB_{direction}_B{}", SIDES[side], node.width);
        let port = match node.kind {
            Kind::Pin(pin) => pin.into(),
            Kind::Entering(side, track) => of_track(side as usize, track, "IN"),
            Kind::Selector(side, track) => of_track(side as usize, track, "OUT"),
            Kind::Leaving(..) | Kind::Register(..) => return None,
        };
        Some(Hop { tile: node.tile, instance: format!("Tile_{}", coordinates(node.tile)), port, registers })
    });
    Path { from, to, hops: hops.collect() }
}

/// The entries of `design_meta.json` for the IO tiles.
pub fn io_tiles(meta: &Value) -> impl Iterator<Item = &Value> {
    let arrays = ["inputs", "outputs"].into_iter().filter_map(|kind| meta["IOs"][kind].as_array()).flatten();
    arrays.filter_map(|array| array["io_tiles"].as_array()).flatten()
}

/// Whether `design_meta.json` has the global buffer serve each IO tile of `top` as the tile's own schedule says.
pub fn is_as_scheduled(text: &Text, top: &Top, routing: &Routing) -> Result<bool> {
    is_served(text, top, routing, ["STATIC", "VALID"])
}

/// The same for a ready-valid design.
pub fn is_as_streamed(text: &Text, top: &Top, routing: &Routing) -> Result<bool> {
    is_served(text, top, routing, ["RV"; 2])
}

/// With the modes that inputs and outputs must have.
fn is_served(text: &Text, top: &Top, routing: &Routing, [input, output]: [&str; 2]) -> Result<bool> {
    let meta: Value = text.json(text.contents())?;
    let entries = io_tiles(&meta).collect_vec();
    let tiles =
        top.tiles().into_iter().filter(|(_, tile)| tile.kind == TileKind::Io { width: WORD_BITS }).collect_vec();
    Ok(entries.len() == tiles.len()
        && tiles.iter().all(|&(name, tile)| {
            let Some(entry) = entries.iter().find(|entry| entry["name"] == name) else { return false };
            let (key, mode) = if tile.mode == "out" { ("in2glb_0", output) } else { ("glb2out_0", input) };
            let mut schedule = tile.configs[1][key].clone();
            // An output begins when its valid signal does.
            if let Some(start) = schedule.get_mut("cycle_starting_addr").filter(|_| mode == "VALID") {
                *start = entry["addr"]["cycle_starting_addr"].clone();
            }
            let is_placed =
                routing.tiles.get(name).is_some_and(|tile| entry["x_pos"] == tile.x && entry["y_pos"] == tile.y);
            let is_known = entry.as_object().is_some_and(|own| own.keys().all(|key| TILE_KEYS.contains(&key.as_str())));
            is_placed && is_known && entry["mode"] == mode && entry["addr"] == schedule
        }))
}
