//! The FIFOs that a route gives the connections of a ready-valid design, and which of them start with words.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::tile::Tile;
use rustc_hash::FxHashMap;

use super::structure::Wire;
use super::{Kind, Node, Routed, SIDES};
use crate::aha::Top;
use crate::aha::import::ready_valid::{Stage, Stages, Stream, initial_words};

/// The only ports whose handshakes are modelled. A Pond's ready waits for valid, and a track's valid for ready.
const DRIVERS: [&str; 4] =
    ["PE_output_width_17_num_1", "io2f_17_0", "MEM_output_width_17_num_0", "MEM_output_width_17_num_1"];

/// The hardware's name for a pin that takes a stream.
fn sink_port(pin: &str) -> String {
    let units = [("data_in_", "MEM"), ("addr_in_", "MEM"), ("data", "PE")];
    let port = |(prefix, unit)| Some(format!("{unit}_input_width_17_num_{}", pin.strip_prefix(prefix)?));
    units.into_iter().find_map(port).unwrap_or("f2io_17_0".into())
}

/// Such as `T3_EAST`.
pub(super) fn track_name(node: Node) -> Option<String> {
    node.track().map(|(side, track)| format!("T{track}_{}", SIDES[side as usize]))
}

/// A route whose wires are the connections of a design.
pub struct RoutedStreams<'a> {
    pub(super) top: &'a Top,
    pub(super) routed: &'a Routed<'a>,
    pub(super) wires: Vec<(Stream<'a>, &'a Wire<'a>)>,
    /// By the tile and the track of a register.
    prefilled: FxHashMap<(Tile, String), usize>,
}

impl<'a> RoutedStreams<'a> {
    /// [`Top::routing`] must have passed. A register that starts with words is where `design.place` has it.
    pub fn new(top: &'a Top, routed: &'a Routed<'a>) -> Result<Self> {
        let (streams, mut prefilled) = (top.streams()?, FxHashMap::default());
        if routed.has_idle_branch {
            return Err(Error::unmodelled(
                &routed.packed.place,
                "it is not known whether an idle branch of a net is ready",
            ));
        }
        let placed = routed.placement.blocks.values().filter_map(|own| Some((own.name.rsplit_once('@')?, own.tile)));
        let placed: FxHashMap<&str, (Tile, &str)> = placed.map(|((name, track), tile)| (name, (tile, track))).collect();
        for instance in top.module().instances.iter().filter(|own| own.prefill.iter().any(|own| own.0 == "extra_data"))
        {
            match (initial_words(instance, "")?, placed.get(&*instance.name)) {
                (0, _) => {}
                (count, Some(&(tile, track))) if prefilled.insert((tile, track.to_string()), count).is_none() => {}
                _ => {
                    let problem =
                        format!("{} starts with words, but design.place gives it no track of its own", instance.name);
                    return Err(Error::unmodelled(&instance.place, problem));
                }
            }
        }
        let wire = |stream: Stream<'a>| {
            let port = sink_port(stream.pin);
            let fits = |own: &&Wire| {
                own.sink.port == port && routed.packed.names.get(own.sink.block) == Some(&&*stream.to.name)
            };
            match routed.wires.iter().find(fits).filter(|own| DRIVERS.contains(&own.driver.port)) {
                Some(wire) => Ok((stream, wire)),
                None => Err(Error::unmodelled(
                    &stream.to.place,
                    format!("{}.{} is routed over ports whose handshakes are not modelled", stream.to.name, stream.pin),
                )),
            }
        };
        Ok(Self { top, routed, wires: streams.into_iter().map(wire).collect::<Result<_>>()?, prefilled })
    }

    pub(super) fn initial_words(&self, register: Node) -> usize {
        track_name(register).and_then(|track| self.prefilled.get(&(register.tile, track)).copied()).unwrap_or(0)
    }

    /// Fails unless each connection starts with as many words as in the design, so that its stream is the same.
    pub fn stages(&self) -> Result<Stages> {
        let own = |(stream, wire): &(Stream, &Wire)| {
            let stage = |&own: &Node| {
                let name = format!("the FIFO on {} of tile {}", track_name(own).unwrap_or_default(), own.tile);
                Stage { name, initial: self.initial_words(own) }
            };
            let stages: Vec<Stage> =
                wire.nodes.iter().filter(|own| matches!(own.kind, Kind::Register(..))).map(stage).collect();
            let [designed, routed] =
                [&stream.registers, &stages].map(|all| all.iter().map(|own| own.initial).sum::<usize>());
            if designed != routed {
                let (to, pin) = (&stream.to.name, stream.pin);
                let rule = format!(
                    "the FIFOs before {to}.{pin} start with {designed} words in the design, and with {routed} in the route"
                );
                return Err(Error::broken_rule(wire.place, rule));
            }
            Ok(((stream.to.name.clone(), stream.pin.into()), stages))
        };
        self.wires.iter().map(own).collect()
    }

    /// Of the IO tile or the PE with this name.
    pub fn tile(&self, name: &str) -> Option<Tile> {
        self.routed.placement.blocks.values().find(|own| own.name == name).map(|own| own.tile)
    }
}
