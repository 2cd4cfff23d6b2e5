//! Pairs the connections of `design_top.json` with the routed wires, which have the hardware's names for pins.

use std::collections::HashMap;

use cgra_tv_check::{Proof, Proved};
use cgra_tv_fabric::Core;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::topology::is_pond;
use super::{Pin, Routed};
use crate::aha::import::Connection;
use crate::aha::{Routing, Top, garnet, rule};
use crate::coreir::TileKind;

/// By default, Garnet puts a register on the flush after so many rows.
const FLUSH_ROWS: Int = 8;

/// Whether the hardware's `port` is the design's `pin`, or `None` if its name is not known.
fn is_pin(port: &str, pin: &str, is_ready_valid: bool) -> Option<bool> {
    let older = match port {
        "alu_res" | "res" => &["O0", "data.out"][..],
        "res_p" => &["O1", "bit.out"],
        _ if port.starts_with("f2io") => &["in"],
        _ if port.starts_with("io2f") => &["out"],
        _ if !port.contains("_width_") => return Some(port == pin.replace(".in.", "")),
        _ => &[],
    };
    if !older.is_empty() {
        return Some(older.contains(&pin));
    }
    let (unit, rest) = port.split_once("_width_")?;
    let (width, number) = rest.split_once("_num_")?;
    let (is_word, number) = (width != "1", number.parse::<usize>().ok()?);
    let numbered = |prefix: &str, number: usize| pin == format!("{prefix}{number}");
    Some(match (unit.trim_start_matches("MEM_"), is_word) {
        ("PE_input", _) => numbered(if is_word { "data" } else { "bit" }, number),
        ("PE_output", _) => numbered("O", usize::from(!is_word)),
        ("PondTop_input", true) => numbered("data_in_pond_", number),
        ("PondTop_output", true) => numbered("data_out_pond_", number),
        ("input", true) if pin == "addr_in_0" => [0, 2].contains(&number).then_some(true)?,
        ("input", true) if is_ready_valid => numbered("data_in_", number),
        ("input", true) => numbered(["chain_data_in_", "data_in_"].get(number / 2)?, number % 2),
        ("output", true) => numbered("data_out_", number),
        ("input", false) if number == 0 => pin == "ren_in_0",
        ("output", false) if number == 2 || is_ready_valid && number == 1 => pin == "stencil_valid",
        _ => return None,
    })
}

/// `design.port_remap`, in which the generated array tells which of its ports is which pin of a core.
pub struct PortNames<'a> {
    text: &'a Text,
    cores: Value,
}

impl<'a> PortNames<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        Ok(Self { text, cores: text.json(text.contents())? })
    }

    /// Whether the array has the memory tile that follows handshakes.
    pub fn is_ready_valid(&self) -> bool {
        self.cores["mem"].get("lakespec").is_some()
    }

    /// Fails if a port is another pin than [`Top::routing`] takes it for.
    pub fn require_known(&self, is_ready_valid: bool) -> Result<()> {
        let (cores, memory) = (&self.cores, &self.cores["mem"]);
        let groups = [&cores["pe"], &cores["pond"], &memory["UB"], &memory["stencil_valid"]];
        for (name, port) in groups.into_iter().filter_map(Value::as_object).flatten() {
            let pin = match name.as_str() {
                "res" => "O0",
                "res_p" => "O1",
                _ if ["data", "bit", "chain", "stencil"].iter().any(|start| name.starts_with(start)) => name,
                _ => continue,
            };
            if port.as_str().is_none_or(|port| is_pin(port, pin, is_ready_valid) == Some(false)) {
                let problem = format!("an array in which {name} is the port {port} is not modelled");
                return Err(Error::unmodelled(&self.text.whole(), problem));
            }
        }
        Ok(())
    }
}

/// The blocks of a packed netlist, as the instances of a design.
struct Blocks<'a> {
    routed: &'a Routed<'a>,
    kinds: FxHashMap<&'a str, TileKind>,
    /// By the PE whose block it shares.
    ponds: FxHashMap<&'a str, &'a str>,
}

impl Top {
    /// Proves that the routed wires are this design's connections, each with at least its registers.
    pub fn routing(&self, routed: &Routed, is_ready_valid: bool, prover: &Prover) -> Result<(Routing, Proved)> {
        let (proof, connections) = (Proof::new(prover), self.connections()?);
        let kinds = self.tiles().into_iter().map(|(name, tile)| (name, tile.kind)).collect();
        let mut blocks = Blocks { routed, kinds, ponds: FxHashMap::default() };
        rule(&proof, "each block is one instance, of its own kind", || blocks.check_kinds())?;
        blocks.house_ponds(&connections);
        let mut open = connections.iter().into_group_map_by(|own| (own.from.0, own.to.0));
        let routing = rule(&proof, "each routed wire is a connection, with at least its registers", || {
            blocks.pair_wires(&mut open, self, is_ready_valid)
        })?;
        rule(&proof, "each connection is routed", || blocks.require_unrouted(open))?;
        Ok((routing, proof.conclude()?))
    }
}

/// The connections that no wire is paired with yet, by the instances at their ends.
type Open<'a> = HashMap<(&'a str, &'a str), Vec<&'a Connection<'a>>>;

impl<'a> Blocks<'a> {
    fn pins(&self) -> impl Iterator<Item = Pin<'a>> + use<'a> {
        self.routed.wires.iter().flat_map(|wire| [wire.driver, wire.sink])
    }

    fn instance(&self, pin: Pin) -> Option<&'a str> {
        let name = *self.routed.packed.names.get(pin.block)?;
        Some(self.ponds.get(name).copied().filter(|_| is_pond(pin.port)).unwrap_or(name))
    }

    fn check_kinds(&self) -> Result<()> {
        let (Self { routed, kinds, .. }, names) = (self, &self.routed.packed.names);
        if let Some(name) =
            names.iter().filter(|(block, _)| !block.starts_with('r')).map(|(_, name)| name).duplicates().next()
        {
            return Err(Error::broken_rule(&routed.packed.place, format!("two blocks are called {name}")));
        }
        for pin in self.pins().filter(|pin| !is_pond(pin.port)) {
            let Some(&name) = names.get(pin.block) else { continue };
            let core = match kinds.get(name) {
                Some(TileKind::Memory { .. }) => Core::Memory,
                Some(TileKind::Io { .. }) => Core::Io,
                _ => Core::Pe,
            };
            if pin.core() != Some(core) {
                let rule = format!("{name} is the block {}, which is of another kind", pin.block);
                return Err(Error::broken_rule(&routed.packed.place, rule));
            }
        }
        Ok(())
    }

    /// A Pond that shares a PE's block is not named by the nets. It is one that feeds that PE, or is fed by it.
    fn house_ponds(&mut self, connections: &[Connection<'a>]) {
        let name = |pin: Pin| self.routed.packed.names.get(pin.block).copied();
        let wired: FxHashSet<&str> = self.pins().filter_map(name).collect();
        let hosts: FxHashSet<&str> = self.pins().filter(|pin| is_pond(pin.port)).filter_map(name).collect();
        let ends = connections.iter().map(|own| (own.from.0, own.to.0));
        let mut housed = FxHashSet::default();
        for (pond, host) in ends.clone().chain(ends.map(|(from, to)| (to, from))) {
            let is_homeless = self.kinds.get(pond) == Some(&TileKind::Pond) && !wired.contains(pond);
            let has_room = hosts.contains(host) && !self.kinds.contains_key(host) && !self.ponds.contains_key(host);
            if is_homeless && has_room && housed.insert(pond) {
                self.ponds.insert(host, pond);
            }
        }
    }

    fn pair_wires(&self, open: &mut Open<'a>, top: &Top, is_ready_valid: bool) -> Result<Routing> {
        let Self { routed, kinds, .. } = self;
        let (mut routing, mut flushed) = (Routing::default(), FxHashSet::default());
        for wire in &routed.wires {
            let unknown = || {
                Error::unmodelled(wire.place, format!("the pins {} and {} are not both known", wire.driver, wire.sink))
            };
            let unconnected = || {
                Error::broken_rule(
                    wire.place,
                    format!("{} has no connection from {} to {}", top.place().file, wire.driver, wire.sink),
                )
            };
            let candidates = self
                .instance(wire.driver)
                .zip(self.instance(wire.sink))
                .and_then(|ends| open.get_mut(&ends))
                .ok_or_else(unconnected)?;
            let fits = |own: &&Connection| {
                Some(
                    is_pin(wire.driver.port, own.from.1, is_ready_valid)?
                        & is_pin(wire.sink.port, own.to.1, is_ready_valid)?,
                )
            };
            let fitting = candidates.iter().map(fits).collect::<Option<Vec<bool>>>().ok_or_else(unknown)?;
            let Connection { from, to, registers, is_bit, .. } =
                candidates.remove(fitting.iter().position(|&fits| fits).ok_or_else(unconnected)?);
            if wire.width.is_some_and(|width| (width == 1) != *is_bit) {
                return Err(Error::broken_rule(
                    wire.place,
                    format!("{}.{} is routed on the wrong network", to.0, to.1),
                ));
            } else if wire.registers < *registers {
                let rule = format!(
                    "a register is lost: before {}.{} the design has {registers}, and the route {}",
                    to.0, to.1, wire.registers
                );
                return Err(Error::broken_rule(wire.place, rule));
            }
            routing.added.extend(
                (wire.registers > *registers).then(|| ((to.0.into(), to.1.into()), wire.registers - registers)),
            );
            flushed.extend((to.1 == "flush").then_some(to.0));
            routing.paths.push(garnet::path(format!("{}.{}", from.0, from.1), to.0.into(), &wire.nodes));
        }
        let placed = routed.placement.blocks.values();
        routing.tiles = placed.map(|placed| (placed.name.into(), placed.tile)).collect();
        let rows = self
            .pins()
            .filter_map(|pin| Some((self.instance(pin)?, Int::from(routed.placement.blocks[pin.block].tile.y))));
        let memories = rows.filter(|(name, _)| {
            matches!(kinds.get(name), Some(TileKind::Memory { .. } | TileKind::Pond)) && !flushed.contains(name)
        });
        routing.starts = memories.map(|(name, row)| (name.into(), (row - 1) / FLUSH_ROWS)).collect();
        let last = routing.starts.values().max().copied();
        routing.starts.values_mut().for_each(|start| *start -= last.unwrap_or(0));
        routing.flush_delay = last;
        Ok(routing)
    }

    /// Fails unless what is left needs no route. The reset has wires of its own in later arrays.
    fn require_unrouted(&self, open: Open) -> Result<()> {
        let is_hardened = |own: &Connection| {
            own.to.1 == "flush" && own.registers == 0 && matches!(self.kinds.get(own.from.0), Some(TileKind::Io { .. }))
        };
        if let Some(Connection { from, to, place, .. }) =
            open.into_values().flatten().filter(|own| !is_hardened(own)).min_by_key(|own| own.to)
        {
            return Err(Error::broken_rule(
                place,
                format!("nothing is routed from {}.{} to {}.{}", from.0, from.1, to.0, to.1),
            ));
        }
        Ok(())
    }
}
