//! The instances that only a whole design has: memory tiles, Ponds, IO tiles, and the PE that Clockwork maps to.

use serde_json::Value;

use super::{Leaf, Library, Primitive, Role, json};
use crate::error::{Error, Place, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileKind {
    Memory {
        is_amber: bool,
    },
    Pond,
    Io {
        width: u32,
    },
    /// Configured by strings, which are its `configs`.
    NamedPe,
}

#[derive(Debug)]
pub struct Tile {
    pub kind: TileKind,
    pub mode: String,
    /// The configuration among the arguments, and that in the metadata. Where one is absent, both are the other.
    pub configs: [Value; 2],
    /// A ROM's words.
    pub contents: Value,
}

impl TileKind {
    pub(super) fn of(reference: &str) -> Option<Self> {
        Some(match reference {
            "cgralib.Mem" | "cgralib.Mem_amber" => Self::Memory { is_amber: reference.ends_with("amber") },
            "cgralib.Pond" | "cgralib.Pond_amber" => Self::Pond,
            "global.IO" | "cgralib.IO" => Self::Io { width: 16 },
            "global.BitIO" | "cgralib.BitIO" => Self::Io { width: 1 },
            "cgralib.PE" => Self::NamedPe,
            _ => return None,
        })
    }

    fn leaves(self) -> Vec<Leaf> {
        let [words_in, words_out, bits_in, bits_out] = match self {
            Self::Io { width: 1 } => ["", "", "in", "out"],
            Self::Io { .. } => ["in", "out", "", ""],
            Self::NamedPe => ["data.in.0 data.in.1", "data.out", "bit.in.0 bit.in.1 bit.in.2", "bit.out"],
            Self::Pond => [
                "data_in_pond_0 data_in_pond_1",
                "data_out_pond_0 data_out_pond_1",
                "clk_en flush rst_n",
                "stencil_valid valid_out_pond",
            ],
            Self::Memory { .. } => [
                "data_in_0 data_in_1 chain_data_in_0 chain_data_in_1 addr_in_0",
                "data_out_0 data_out_1",
                "clk_en flush rst_n ren_in_0 wen_in_0",
                "stencil_valid",
            ],
        };
        let groups = [
            (words_in, 16, Role::Input),
            (bits_in, 1, Role::Input),
            (words_out, 16, Role::Output),
            (bits_out, 1, Role::Output),
            ("clk", 1, Role::Clock),
        ];
        let leaves = |(names, width, role): (&'static str, u32, Role)| {
            names.split_whitespace().map(move |name| Leaf::new(name, width, role))
        };
        groups.into_iter().flat_map(leaves).collect()
    }
}

impl Library<'_> {
    pub(super) fn tile(
        &self,
        kind: TileKind,
        name: &str,
        instance: &json::Instance,
        place: &Place,
    ) -> Result<(Primitive, Vec<Leaf>)> {
        let untyped = |raw: &str| self.text.json::<(Value, Value)>(raw).map(|(_, value)| value);
        let argument = |key: &str| instance.modargs.0.get(key).map_or(Ok(Value::Null), |raw| untyped(raw.get()));
        let mut metadata: Value = instance.metadata.map_or(Ok(Value::Null), |raw| self.text.json(raw.get()))?;
        let width = instance.genargs.0.get("width").map(|raw| untyped(raw.get())).transpose()?;
        if width.is_some_and(|width| width != 16) && kind != TileKind::NamedPe && kind != (TileKind::Io { width: 1 }) {
            return Err(Error::unmodelled(place, format!("only a {name} of 16 bits is modelled")));
        }
        let mode = match (argument("mode")?.as_str(), metadata["mode"].as_str()) {
            (Some(own), Some(other)) if own != other && (own, other) != ("rom", "sram") => format!("{own} or {other}"),
            (own, other) => own.or(other).unwrap_or_default().into(),
        };
        let (declared, initial) = (argument("config")?, [argument("init")?, metadata["init"].clone()]);
        let applied = match kind {
            TileKind::Io { .. } => metadata,
            TileKind::NamedPe => {
                let settings = instance.modargs.0.keys().map(|key| Ok((key.to_string(), argument(key)?)));
                Value::Object(settings.collect::<Result<_>>()?)
            }
            _ => metadata.get_mut("config").map(Value::take).unwrap_or_default(),
        };
        let configs = match (declared, applied) {
            (Value::Null, only) | (only, Value::Null) => [only.clone(), only],
            (declared, applied) => [declared, applied],
        };
        let mut tables =
            initial.iter().chain(configs.iter().map(|config| &config["init"])).filter(|table| table.is_array());
        // Copies that differ leave the contents unknown.
        let contents = itertools::Itertools::all_equal_value(&mut tables).ok().cloned().unwrap_or_default();
        let tile = Some(std::sync::Arc::new(Tile { kind, mode, configs, contents }));
        Ok((Primitive { name: name.into(), tile, ..Primitive::default() }, kind.leaves()))
    }
}
