//! The bitstream of a ready-valid design against its route, field by field.
//!
//! A field that the route, a PE or a memory needs must have its value. Any other must be 0, unless it cannot reach a word: those of the
//! network for bits, of a core that no word enters or leaves, and of an idle track that selects an idle one.

use cgra_tv_check::{Proof, Proved};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Bits;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::address_map::{AddressMap, Key, take_space};
use super::fifos::{RoutedStreams, track_name};
use super::{Graph, Kind, Node, memory_settings};
use crate::aha::counted::Counted;
use crate::aha::garnet::Bitstream;
use crate::aha::import::memories::whole_rows;
use crate::aha::import::ready_valid::{Unit, initial_words};
use crate::aha::{lake, rule};
use crate::coreir::Instance;

const WIDTH: u8 = 17;
/// Among the controllers of a PE tile's core, the one with the ALU.
const ALU: &str = "mem_ctrl_reduce_pe_cluster_flat_reduce_pe_cluster_inst_";
/// The values of a memory tile's `mode`.
const BUFFER_MODE: u64 = 1;
const ROM_MODE: u64 = 2;
/// These features of a memory tile show its rows, one in each register.
const WINDOWS: std::ops::RangeInclusive<u8> = 1..=2;

struct Comparison<'a> {
    streams: &'a RoutedStreams<'a>,
    graph: &'a Graph<'a>,
    map: &'a AddressMap<'a>,
    file: &'a Text,
    /// The fields that are not 0, and that are not accounted for yet.
    values: IndexMap<Key<'a>, u64>,
}

impl RoutedStreams<'_> {
    pub fn prove_bitstream(&self, file: &Text, map: &AddressMap, prover: &Prover) -> Result<Proved> {
        let missing = || {
            Error::unmodelled(
                &file.whole(),
                format!("without {WIDTH}.graph, it is not known what a selector's value means"),
            )
        };
        let graph = self.routed.graphs.iter().find(|own| own.width == WIDTH).ok_or_else(missing)?;
        let (proof, mut bitstream) = (Proof::new(prover), Bitstream::parse(file)?);
        for (instance, tile) in self.placed() {
            if let Unit::Rom(rom) = Unit::of(instance) {
                let words = whole_rows(rom).unwrap_or_default();
                rule(&proof, "a ROM is loaded with its table", || take_table(&mut bitstream, tile, &words, file))?;
            }
        }
        let values = map.decode(&bitstream, file)?;
        let mut comparison = Comparison { streams: self, graph, map, file, values };
        rule(&proof, "each hop of the route is selected and enabled, and each FIFO is on", || comparison.hops())?;
        rule(&proof, "each core has the instruction, the handshakes and the first words of the design", || {
            comparison.cores()
        })?;
        rule(&proof, "no other setting can reach a word", || comparison.others())?;
        proof.conclude()
    }

    /// The instances that words pass.
    fn placed(&self) -> Vec<(&Instance, Tile)> {
        let ends =
            self.wires.iter().map(|(stream, wire)| [(stream.from, wire.nodes.first()), (stream.to, wire.nodes.last())]);
        ends.flatten().filter_map(|(own, node)| Some((own, node?.tile))).unique_by(|own| &own.0.name).collect()
    }
}

/// Takes the writes to the rows of `tile` out of a bitstream. The words of a row go to one address, one after another.
fn take_table(bitstream: &mut Bitstream, tile: Tile, words: &[u64], file: &Text) -> Result<()> {
    let row = |address: u32| {
        let [register, feature, x, y] = address.to_be_bytes();
        (Tile { x, y } == tile && WINDOWS.contains(&feature))
            .then(|| usize::from(feature - 1) << 8 | usize::from(register))
    };
    // The tile has no clock until it is enabled.
    let mut later = bitstream.0.iter().skip_while(|own| row(own.address).is_none());
    let is_early = later.any(|own| own.address.to_be_bytes()[1..] == [0, tile.x, tile.y]);
    let writes = bitstream.0.extract_if(.., |own| row(own.address).is_some()).collect_vec();
    let width = lake::ROW_WORDS as usize;
    if is_early || writes.iter().enumerate().any(|(at, own)| row(own.address) != Some(at / width)) {
        let problem = format!("the ROM on tile {tile} is not loaded row by row, after the tile's settings");
        return Err(Error::unmodelled(&file.whole(), problem));
    }
    match (0..words.len()).find(|&at| writes.get(at).map(|own| u64::from(own.data as u16)) != Some(words[at])) {
        Some(at) => {
            let rule = format!("the bitstream does not load word {at} of the ROM on tile {tile} with {:#x}", words[at]);
            Err(Error::broken_rule(&file.whole(), rule))
        }
        None => Ok(()),
    }
}

impl Comparison<'_> {
    fn differs(&self, tile: Tile, name: &str, [found, wanted]: [u64; 2]) -> Result<()> {
        let rule =
            || format!("{name} of tile {tile} is {found:#x} in the bitstream, but the routed design needs {wanted:#x}");
        if found == wanted { Ok(()) } else { Err(Error::broken_rule(&self.file.whole(), rule())) }
    }

    /// A core's fields have namesakes in other features.
    fn expect(&mut self, tile: Tile, name: &str, is_of_core: bool, wanted: u64) -> Result<()> {
        let position = self.values.keys().position(|own| (own.0, own.1 == 0, own.2) == (tile, is_of_core, name));
        let found = position.and_then(|own| self.values.swap_remove_index(own)).map_or(0, |own| own.1);
        self.differs(tile, name, [found, wanted])
    }

    fn hops(&mut self) -> Result<()> {
        let hops =
            self.streams.wires.iter().flat_map(|own| own.1.nodes.iter().copied().tuple_windows::<(Node, Node)>());
        for (from, to) in hops.unique() {
            let (track, mut expected) = (track_name(to).unwrap_or_default(), Vec::new());
            let mut select = |prefix: String| {
                let position = self.graph.inputs(to).iter().position(|&own| own == from).expect("the hop exists");
                expected.extend([(format!("{prefix}_sel"), position), (format!("{prefix}_enable"), 1)]);
            };
            match to.kind {
                Kind::Entering(..) => {}
                Kind::Leaving(..) => select(format!("SB_{track}_SB_OUT_B{WIDTH}")),
                Kind::Pin(port) => select(format!("CB_{port}")),
                Kind::Selector(..) => expected
                    .push((format!("RMUX_{track}_B{WIDTH}_sel"), matches!(from.kind, Kind::Register(..)).into())),
                Kind::Register(..) => {
                    expected.push((format!("REG_{track}_B{WIDTH}_fifo"), 1));
                    expected.push((format!("REG_{track}_B{WIDTH}_bogus_init"), self.streams.initial_words(to)));
                }
            }
            expected.into_iter().try_for_each(|(name, value)| self.expect(to.tile, &name, false, value as u64))?;
        }
        Ok(())
    }

    fn cores(&mut self) -> Result<()> {
        let placed = self.streams.placed();
        placed.iter().map(|own| own.1).unique().try_for_each(|tile| self.expect(tile, "tile_en", true, 1))?;
        placed.into_iter().try_for_each(|(instance, tile)| match Unit::of(instance) {
            Unit::Pe => self.pe(instance, tile),
            Unit::Rom(_) => self.memory_mode(tile, ROM_MODE),
            Unit::Buffer(own) => self.buffer(&Counted::read(instance, own)?, tile),
            Unit::Io { .. } | Unit::Other => Ok(()),
        })
    }

    /// `fields.tsv` leaves a gap for the buffer's fields, and its size tells whether this is the tile that is modelled.
    fn memory_mode(&mut self, tile: Tile, mode: u64) -> Result<()> {
        let next =
            self.map.of_memory.iter().filter(|own| own.0.starts_with("mem_ctrl_stencil_valid")).map(|own| own.1.start);
        if next.min() != Some(memory_settings::BITS) {
            return Err(Error::unmodelled(
                &self.file.whole(),
                "fields.tsv describes a memory tile that is not modelled",
            ));
        }
        self.expect(tile, "mode", true, mode)
    }

    fn buffer(&mut self, counted: &Counted, tile: Tile) -> Result<()> {
        self.memory_mode(tile, BUFFER_MODE)?;
        let mut space = take_space(&mut self.values, tile);
        for field in memory_settings::fields(counted).into_iter().filter(|own| own.matters) {
            self.differs(tile, &field.name, [space.field(field.low, field.width), field.value])?;
            space = space.with_field(field.low, field.width, 0);
        }
        let problem = || format!("the memory on tile {tile} has bits set that the design does not use");
        if space.is_zero() { Ok(()) } else { Err(Error::unmodelled(&self.file.whole(), problem())) }
    }

    fn pe(&mut self, instance: &Instance, tile: Tile) -> Result<()> {
        let streams = self.streams.wires.iter().map(|own| &own.0);
        let inputs = streams
            .clone()
            .filter(|own| own.to.name == instance.name)
            .filter_map(|own| own.pin.strip_prefix("data")?.parse().ok());
        let (inputs, has_output): (Vec<u32>, _) =
            (inputs.collect(), streams.clone().any(|own| own.from.name == instance.name));
        for number in 0..3 {
            let words = initial_words(instance, &format!("data{number}"))?;
            self.expect(tile, &format!("PE_input_width_{WIDTH}_num_{number}_fifo_bogus_init_num"), true, words as u64)?;
        }
        self.expect(
            tile,
            &format!("PE_output_width_{WIDTH}_num_1_fifo_bogus_init_num"),
            true,
            initial_words(instance, "O0")? as u64,
        )?;
        let controllers = self.map.of_pe.iter().filter_map(|own| Some(own.0.split_once("_flat_")?.0)).unique();
        let unknown = || Error::unmodelled(&self.file.whole(), "fields.tsv describes a PE that is not modelled");
        let mode = { controllers }.position(|own| ALU.starts_with(own)).ok_or_else(unknown)?;
        let (instruction, mut space) = (self.streams.top.instruction(instance)?, take_space(&mut self.values, tile));
        let settings = [
            ("tile_en", 1),
            ("pe_tile_en", 1),
            ("pe_in_external", 1),
            ("pe_bypass_prim_outfifo", 1),
            ("pe_active_16b_output", has_output.into()),
            ("pe_active_inputs_encoding", inputs.iter().map(|number| 1 << number).sum()),
            ("pe_is_constant_pe", inputs.is_empty().into()),
        ];
        for (name, wanted) in settings
            .map(|(name, value)| (name, Bits::new(8, value)))
            .into_iter()
            .chain([("pe_onyxpeintf_inst", instruction)])
        {
            let (_, bits) =
                self.map.of_pe.iter().find(|own| own.0.strip_prefix(ALU) == Some(name)).ok_or_else(unknown)?;
            for low in (0..wanted.width().max(bits.len() as u32)).step_by(32) {
                let width = (bits.len() as u32).saturating_sub(low).min(32);
                let (found, part) = (
                    if width == 0 { 0 } else { space.field(bits.start + low, width) },
                    if low > 0 { format!(", from bit {low},") } else { String::new() },
                );
                self.differs(tile, &format!("{name}{part}"), [found, wanted.field(low, 32)])?;
                space = if width == 0 { space } else { space.with_field(bits.start + low, width, 0) };
            }
        }
        if !space.is_zero() {
            let is_set = |own: &&(&str, std::ops::Range<u32>)| {
                own.0.starts_with(ALU) && own.1.clone().any(|bit| space.field(bit, 1) == 1)
            };
            let name = self.map.of_pe.iter().find(is_set).map_or("a bit outside its fields", |own| &own.0[ALU.len()..]);
            return Err(Error::broken_rule(
                &self.file.whole(),
                format!("the PE on tile {tile} has {name} set, which a dense design must not"),
            ));
        }
        self.expect(tile, "mode", true, mode as u64)
    }

    fn others(&self) -> Result<()> {
        let used: FxHashSet<Node> = self.streams.wires.iter().flat_map(|own| own.1.nodes.iter().copied()).collect();
        let cores: FxHashSet<Tile> = self.streams.placed().into_iter().map(|own| own.1).collect();
        let selects_idle = |&(tile, feature, name): &Key| {
            let prefix = name.strip_suffix("_sel").or(name.strip_suffix("_enable"))?;
            let (track, side) =
                prefix.strip_prefix("SB_T")?.strip_suffix(&format!("_SB_OUT_B{WIDTH}"))?.split_once('_')?;
            let side = cgra_tv_fabric::Side::ALL[super::SIDES.iter().position(|&own| own == side)?];
            let value = self.values.get(&(tile, feature, &*format!("{prefix}_sel"))).copied().unwrap_or(0);
            let inputs = self.graph.inputs(Node { kind: Kind::Leaving(side, track.parse().ok()?), tile, width: WIDTH });
            Some(!used.contains(inputs.get(value as usize)?))
        };
        let is_harmless = |key @ &(tile, feature, name): &Key| {
            let is_of_bits = name.contains("_B1_")
                || name.starts_with("CB_") && (name.contains("_width_1_") || name.starts_with("CB_f2io_1_"));
            is_of_bits || feature == 0 && !cores.contains(&tile) || selects_idle(key) == Some(true)
        };
        match self.values.iter().find(|own| !is_harmless(own.0)) {
            Some(((tile, _, name), value)) => Err(Error::unmodelled(
                &self.file.whole(),
                format!("{name} of tile {tile} is {value:#x}, whose effect on the design is not modelled"),
            )),
            None => Ok(()),
        }
    }
}
