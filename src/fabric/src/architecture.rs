//! The architecture file.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::MAX_LEVELS;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use serde::de::{Error as _, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use sha2::{Digest, Sha256};

use super::pe::{Custom, LASSEN_WORD_BITS, Pe, PeReader};
use super::{FORMAT_VERSION, Network, ROM_WORD_BITS};

const MAX_DELAY: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Core {
    Io,
    Pe,
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Topology {
    Imran,
    Wilton,
    Disjoint,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Architecture {
    version: u32,
    columns: u32,
    /// Without the IO row.
    rows: u32,
    tracks: u32,
    /// Of the word network, the memories, the IO tiles and the PE.
    word_bits: u32,
    pub(super) topology: Topology,
    /// Every so many columns, the last holds memories. 0 is none.
    memory_every: u32,
    memory_depth: u32,
    register_file_depth: u32,
    /// Of the bank in each IO tile.
    global_buffer_depth: u32,
    /// Of each controller.
    loop_levels: u32,
    counter_bits: u32,
    cycle_bits: u32,
    #[serde(deserialize_with = "built_in_pe")]
    pe: Pe,
    /// In picoseconds, like those below.
    pe_delay: u32,
    memory_delay: u32,
    track_delay: u32,
    register_delay: u32,
}

/// In picoseconds.
#[derive(Clone, Copy)]
pub struct Delays {
    pub pe: u32,
    /// From the clock to the output of a memory or a generator.
    pub memory: u32,
    /// A switch box and the wire to the next tile.
    pub track: u32,
    /// What the registers at both ends add to a path.
    pub register: u32,
}

impl Default for Architecture {
    fn default() -> Self {
        let (topology, pe) = (Topology::Imran, Pe::Lassen84);
        Self {
            version: FORMAT_VERSION,
            columns: 32,
            rows: 16,
            tracks: 5,
            word_bits: LASSEN_WORD_BITS,
            topology,
            memory_every: 4,
            memory_depth: 2048,
            register_file_depth: 32,
            global_buffer_depth: 1 << 17,
            loop_levels: 8,
            counter_bits: 24,
            cycle_bits: 32,
            pe,
            pe_delay: 700,
            memory_delay: 600,
            track_delay: 140,
            register_delay: 60,
        }
    }
}

/// A table describes a user's PE, which is read once the other settings are known to be sound.
fn built_in_pe<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Pe, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Table(_) => Ok(Pe::Lassen84),
        toml::Value::String(name) => Pe::deserialize(name.into_deserializer()),
        _ => Err(D::Error::custom("pe must be the name of a revision of lassen, or a table")),
    }
}

impl Architecture {
    /// For a file whose PE is built in.
    pub fn parse(text: &Text) -> Result<Self> {
        Self::parse_with(text, &|_| Err(Error::bad_input(&text.whole(), "a custom PE cannot be read here")))
    }

    pub fn parse_with(text: &Text, read_pe: PeReader) -> Result<Self> {
        let mut architecture: Self = text.toml()?;
        let values: std::collections::BTreeMap<String, toml::Spanned<toml::Value>> = text.toml()?;
        let refuse = |key: &str, rule: String| {
            Err(Error::bad_input(&text.place_at(values[key].span().start), format!("{key} must be {rule}")))
        };
        // The limits are those of the fields of a configuration address.
        for (key, value, range) in [
            ("version", architecture.version, 1..=FORMAT_VERSION),
            ("columns", architecture.columns, 1..=255),
            ("rows", architecture.rows, 1..=254),
            ("tracks", architecture.tracks, 1..=32),
            ("word_bits", architecture.word_bits, 4..=64),
            ("memory_every", architecture.memory_every, 0..=255),
            ("memory_depth", architecture.memory_depth, 2..=32768),
            ("register_file_depth", architecture.register_file_depth, 2..=1024),
            ("global_buffer_depth", architecture.global_buffer_depth, 2..=1 << 24),
            ("loop_levels", architecture.loop_levels, 1..=MAX_LEVELS as u32),
            ("counter_bits", architecture.counter_bits, 1..=32),
            ("cycle_bits", architecture.cycle_bits, 4..=32),
            ("pe_delay", architecture.pe_delay, 0..=MAX_DELAY),
            ("memory_delay", architecture.memory_delay, 0..=MAX_DELAY),
            ("track_delay", architecture.track_delay, 0..=MAX_DELAY),
            ("register_delay", architecture.register_delay, 0..=MAX_DELAY),
        ] {
            if !range.contains(&value) {
                return refuse(key, format!("from {} to {}", range.start(), range.end()));
            } else if key.ends_with("_depth") && !value.is_power_of_two() {
                return refuse(key, "a power of two".into());
            }
        }
        if values.get("pe").is_some_and(|pe| pe.get_ref().is_table()) {
            architecture.pe = Pe::Custom(Box::leak(Custom::read(text, architecture.word_bits, read_pe)?.into()));
        } else if architecture.word_bits != LASSEN_WORD_BITS {
            let rule =
                format!("{LASSEN_WORD_BITS} for lassen; another width needs a [pe] table with a PE of that width");
            return refuse("word_bits", rule);
        }
        Ok(architecture)
    }

    /// Covers only the settings that differ from the default, so that a new setting changes no old hash.
    pub fn hash(&self) -> String {
        let [ours, defaults] = [self, &Self::default()].map(|architecture| serde_json::json!(architecture));
        let settings =
            ours.as_object().into_iter().flatten().filter(|&(key, value)| key != "version" && defaults[key] != *value);
        let mut lines: Vec<String> = settings.map(|(key, value)| format!("{key}={value}\n")).collect();
        lines.sort();
        Sha256::digest(lines.concat())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Refuses an artefact of a later format, or one made for other hardware.
    pub fn accept(&self, version: u64, hash: Option<&str>, place: &Place) -> Result<()> {
        if !(1..=FORMAT_VERSION.into()).contains(&version) {
            return Err(Error::bad_input(
                place,
                format!("format version {version} is not known; this release reads {FORMAT_VERSION}"),
            ));
        }
        match hash.filter(|&hash| hash != self.hash()) {
            Some(hash) => Err(Error::bad_input(
                place,
                format!("made for architecture {hash}, not {}; pass its file with --arch", self.hash()),
            )),
            None => Ok(()),
        }
    }

    /// The same hardware around a tile of this kind that has every neighbour it can have.
    pub(super) fn around(&self, core: Core) -> (Self, Tile) {
        let memory_every = if core == Core::Memory { 2 } else { 0 };
        (
            Self { columns: 3, rows: 3, memory_every, ..self.clone() },
            Tile { x: 1, y: if core == Core::Io { 0 } else { 2 } },
        )
    }

    pub fn columns(&self) -> u8 {
        self.columns as u8
    }

    /// With the IO row.
    pub fn height(&self) -> u8 {
        self.rows as u8 + 1
    }

    pub fn tracks(&self) -> u8 {
        self.tracks as u8
    }

    /// The PE has the same.
    pub fn word_bits(&self) -> u32 {
        self.word_bits
    }

    pub fn width(&self, network: Network) -> u32 {
        network.bits(self.word_bits)
    }

    pub fn rom_word_bits(&self) -> u32 {
        self.word_bits.min(ROM_WORD_BITS)
    }

    pub fn memory_depth(&self) -> u32 {
        self.memory_depth
    }

    pub fn words(&self, bank: super::Bank) -> cgra_tv_ir::affine::Int {
        [self.register_file_depth, self.memory_depth, self.global_buffer_depth][bank as usize].into()
    }

    pub fn loop_levels(&self) -> usize {
        self.loop_levels as usize
    }

    pub fn counter_bits(&self) -> u32 {
        self.counter_bits
    }

    pub fn cycle_bits(&self) -> u32 {
        self.cycle_bits
    }

    pub fn delays(&self) -> Delays {
        Delays { pe: self.pe_delay, memory: self.memory_delay, track: self.track_delay, register: self.register_delay }
    }

    pub fn pe(&self) -> Pe {
        self.pe
    }

    /// `None` outside the array.
    pub fn core(&self, tile: Tile) -> Option<Core> {
        (tile.x < self.columns() && tile.y < self.height()).then(|| match tile.y {
            0 => Core::Io,
            _ if (u32::from(tile.x) + 1).checked_rem(self.memory_every) == Some(0) => Core::Memory,
            _ => Core::Pe,
        })
    }

    /// Row by row.
    pub fn all_tiles(&self) -> impl Iterator<Item = Tile> + use<> {
        itertools::iproduct!(0..self.height(), 0..self.columns()).map(|(y, x)| Tile { x, y })
    }

    pub fn tiles(&self, core: Core) -> impl Iterator<Item = Tile> {
        self.all_tiles().filter(move |&tile| self.core(tile) == Some(core))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Architecture> {
        Architecture::parse(&Text::new("a.toml", text.into()))
    }

    #[test]
    fn the_default_is_the_aha_array() {
        let counts = [Core::Pe, Core::Memory, Core::Io].map(|core| Architecture::default().tiles(core).count());
        assert_eq!(counts, [384, 128, 32]);
    }

    /// Stored artefacts carry these.
    #[test]
    fn hashes_follow_the_settings_and_never_change() {
        assert_eq!(parse("# same\nrows = 16").unwrap().hash(), "e3b0c44298fc1c14");
        assert_eq!(parse("rows = 8\ncolumns = 8").unwrap().hash(), "826eef23883aaf07");
    }

    #[test]
    fn a_wrong_setting_is_named_at_its_place() {
        assert_eq!(parse("\ntracks = 0").unwrap_err().to_string(), "a.toml:2:10: tracks must be from 1 to 32");
        assert!(parse("trakcs = 4").unwrap_err().to_string().starts_with("a.toml:1:1: unknown field `trakcs`"));
    }
}
