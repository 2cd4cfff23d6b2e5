//! Whether a program uses only what its architecture has, and nothing twice in a slot.

use cgra_tv_check::mapping::Breach;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Architecture;
use super::program::{Instruction, Location, Program};

/// A file of so many registers has one port to read, and one to write.
const REGISTERS_IN_FILE: usize = 8;

/// What only one instruction may use in a slot. A port serves all that use one register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Computation(cgra_tv_ir::tile::Tile),
    Destination(Location),
    Port(cgra_tv_ir::tile::Tile, usize, bool),
}

pub fn first_breach(program: &Program, architecture: &Architecture) -> Option<Breach> {
    let interval = program.interval;
    let mut users = FxHashMap::<(Resource, usize), (&Instruction, usize)>::default();
    for (position, own) in program.instructions.iter().enumerate() {
        if let Some(rule) = missing(own, interval, architecture) {
            return Some(own.breach(interval, rule));
        }
        let port = |location, is_write| match location {
            Location::Register(tile, number) => {
                Some((Resource::Port(tile, number / REGISTERS_IN_FILE, is_write), number))
            }
            Location::Link(..) => None,
        };
        let computation = (!own.operation.is_move()).then_some(Resource::Computation(own.tile));
        let alone = computation.into_iter().chain(own.destinations.iter().map(|&own| Resource::Destination(own)));
        let ports = own
            .reads()
            .filter_map(|own| port(own, false))
            .chain(own.destinations.iter().filter_map(|&own| port(own, true)));
        for (resource, key) in alone.map(|resource| (resource, position)).chain(ports) {
            let (other, known) = *users.entry((resource, own.time % interval)).or_insert((own, key));
            if known != key {
                let what = match resource {
                    Resource::Computation(tile) => format!("PE {tile} computes one operation in a slot"),
                    Resource::Destination(location) => format!("{location} takes one value in a slot"),
                    Resource::Port(tile, _, is_write) => {
                        format!(
                            "${known} and ${key} of PE {tile} share the port that {}s them",
                            if is_write { "write" } else { "read" }
                        )
                    }
                };
                let users = [&other.name, &own.name].into_iter().dedup().join(" and ");
                let mut breach = own.breach(interval, format!("{what}, but slot {} has {users}", own.time % interval));
                breach.evidence.route.insert(0, other.slot(interval));
                return Some(breach);
            }
        }
    }
    None
}

fn missing(own: &Instruction, interval: usize, architecture: &Architecture) -> Option<String> {
    let Some(resources) = architecture.tiles.get(&own.tile) else {
        return Some(format!("the architecture has no PE {}", own.tile));
    };
    let (unit, slots) = (own.operation.unit, architecture.slots);
    if interval > slots {
        return Some(format!("a tile has {slots} slots, and the initiation interval is {interval}"));
    } else if !own.operation.is_move()
        && resources.fu_types.as_ref().is_some_and(|units| !units.iter().any(|own| own == unit))
    {
        return Some(format!("PE {} has no unit {unit}", own.tile));
    }
    let exists = |location: &Location| match *location {
        Location::Register(_, number) => number < resources.num_registers,
        Location::Link(from, to) => architecture.links.contains(&Some([from, to])),
    };
    own.reads()
        .chain(own.destinations.iter().copied())
        .find(|own| !exists(own))
        .map(|own| format!("the architecture lacks {own}"))
}
