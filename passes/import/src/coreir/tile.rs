//! The instances that only a whole design has: memory tiles, Ponds, IO tiles, and the PE that Clockwork maps to.

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use serde_json::Value;

use super::arguments::Arguments;
use super::keys::{DEBUG_DATA, REMARKS, require_known};
use super::{Cell, Leaf, Library, Primitive, Role, json};

/// Apart from `width`, `ctrl_width` and `has_external_addrgen`, these only name the tile or give it pins.
const MEMORY_GENARGS: &[&str] = &[
    "width",
    "ctrl_width",
    "has_external_addrgen",
    "ID",
    "num_inputs",
    "num_outputs",
    "has_valid",
    "has_chain_en",
    "has_stencil_valid",
    "has_flush",
    "has_reset",
    "has_read_valid",
    "is_rom",
    "use_prebuilt_mem",
];
const NAMED_PE_MODARGS: &[&str] = &[
    "alu_op",
    "signed",
    "flag_sel",
    "lut_value",
    "data0_mode",
    "data0_value",
    "data1_mode",
    "data1_value",
    "bit0_mode",
    "bit0_value",
    "bit1_mode",
    "bit1_value",
    "bit2_mode",
    "bit2_value",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileKind {
    Memory {
        is_amber: bool,
    },
    Pond,
    /// What stands for the global buffer before mapping: a memory that other modules address.
    Global {
        inputs: u32,
        outputs: u32,
        address_bits: u32,
    },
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
    /// Whether any words are given, even in copies that differ.
    pub has_contents: bool,
}

impl TileKind {
    pub(super) fn of(reference: &str) -> Option<Self> {
        Some(match reference {
            "cgralib.Mem" | "cgralib.Mem_amber" => Self::Memory { is_amber: reference.ends_with("amber") },
            "cgralib.Pond" | "cgralib.Pond_amber" | "cgralib.pond" => Self::Pond,
            "global.IO" | "cgralib.IO" => Self::Io { width: 16 },
            "global.BitIO" | "cgralib.BitIO" => Self::Io { width: 1 },
            "cgralib.PE" => Self::NamedPe,
            _ => return None,
        })
    }

    /// The known generator arguments, module arguments and metadata.
    fn keys(self) -> [&'static [&'static str]; 3] {
        match self {
            Self::Io { .. } => [&["width"], &["mode"], &["glb2out_0", "in2glb_0"]],
            Self::NamedPe => [&["width", "numdataports", "numbitports", "op_kind"], NAMED_PE_MODARGS, &[]],
            Self::Memory { .. } | Self::Pond | Self::Global { .. } => {
                [MEMORY_GENARGS, &["mode", "config", "init"], &["mode", "config", "init", "is_rom", "depth", "width"]]
            }
        }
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
            Self::Global { .. } => ["", "", "clk_en rst_n chain_chain_en", ""],
            Self::Memory { .. } => [
                "data_in_0 data_in_1 chain_data_in_0 chain_data_in_1 addr_in_0",
                "data_out_0 data_out_1",
                "clk_en flush rst_n ren_in_0 wen_in_0 chain_chain_en",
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
        groups.into_iter().flat_map(leaves).chain(self.addressed_leaves()).collect()
    }

    fn addressed_leaves(self) -> Vec<Leaf> {
        let Self::Global { inputs, outputs, address_bits } = self else { return Vec::new() };
        let writes = [("data_in", 16, Role::Input), ("write_addr", address_bits, Role::Input), ("wen", 1, Role::Input)];
        let reads = [("data_out", 16, Role::Output), ("read_addr", address_bits, Role::Input), ("ren", 1, Role::Input)];
        let pins = (0..inputs).cartesian_product(writes).chain((0..outputs).cartesian_product(reads));
        pins.map(|(port, (name, width, role))| Leaf::new(&format!("{name}_{port}"), width, role)).collect()
    }
}

impl Tile {
    /// Some revisions of Clockwork name a pin as the hardware does, or a Pond's without its number.
    pub(super) fn usual_name<'p>(&self, pin: &'p str) -> &'p str {
        let is_rom = self.configs[0]["mode"] == "sram" || ["rom", "sram"].contains(&self.mode.to_lowercase().as_str());
        match (self.kind, pin) {
            (TileKind::Pond, "data_in_pond") => "data_in_pond_0",
            (TileKind::Pond, "data_out_pond") => "data_out_pond_0",
            (TileKind::Memory { .. }, _) => match pin {
                "input_width_16_num_0" => "chain_data_in_0",
                "input_width_16_num_1" => "chain_data_in_1",
                "input_width_16_num_2" if is_rom => "addr_in_0",
                "input_width_16_num_2" => "data_in_0",
                "input_width_16_num_3" => "data_in_1",
                "input_width_1_num_0" => "ren_in_0",
                "input_width_1_num_1" => "wen_in_0",
                "output_width_16_num_0" => "data_out_0",
                "output_width_16_num_1" => "data_out_1",
                "output_width_1_num_3" => "stencil_valid",
                _ => pin,
            },
            _ => pin,
        }
    }
}

/// An early Clockwork wrote a mode into the metadata with its type.
fn mode_name(mode: Value) -> Option<String> {
    match mode {
        Value::Null => None,
        Value::String(name) => Some(name),
        Value::Array(mut typed) if typed.len() == 2 && typed[0] == "String" => typed.pop().and_then(mode_name),
        other => Some(other.to_string()),
    }
}

impl Arguments<'_> {
    fn global_buffer(&self) -> Result<TileKind> {
        const MAX_PORTS: u32 = 64;
        self.require("has_external_addrgen", true)?;
        let (inputs, outputs) = (self.count("num_inputs", MAX_PORTS)?, self.count("num_outputs", MAX_PORTS)?);
        Ok(TileKind::Global { inputs, outputs, address_bits: self.get("ctrl_width")? })
    }
}

impl Library<'_> {
    pub(super) fn tile(
        &self,
        kind: TileKind,
        name: &str,
        instance: &json::Instance,
        mut arguments: Arguments,
    ) -> Result<Cell> {
        let ([genargs, modargs, own_metadata], place) = (kind.keys(), arguments.place);
        // Designs that were written by hand may say that `stencil_valid` has no delay.
        arguments.modargs.retain(|key, value| key != "stencil_delay" || *value != 0);
        arguments.require_only(genargs, modargs)?;
        require_known(instance.metadata.keys(), &[own_metadata, DEBUG_DATA, REMARKS], "metadata", name, place)?;
        let mut metadata = Value::Null;
        for (key, raw) in instance.metadata.0.iter().filter(|(key, _)| own_metadata.contains(&key.as_ref())) {
            metadata[key.as_ref()] = self.text.json(raw.get())?;
        }
        let widths = [arguments.genargs.get("width"), metadata.get("width")];
        if widths.into_iter().flatten().any(|width| width != 16) && kind != (TileKind::Io { width: 1 }) {
            return Err(Error::unmodelled(place, format!("only a {} of 16 bits is modelled", arguments.of)));
        }
        let is_global = kind == (TileKind::Memory { is_amber: true }) && metadata["mode"] == "glb";
        let fixed: [(&str, &[Value]); 4] = [
            ("has_external_addrgen", &[is_global.into()]),
            ("ctrl_width", &[16.into(), 32.into()]),
            ("numdataports", &[2.into()]),
            ("numbitports", &[3.into()]),
        ];
        for (key, modelled) in fixed {
            if let Some(value) = arguments.genargs.get(key).filter(|value| !modelled.contains(value)) {
                return Err(Error::unmodelled(place, format!("{key} = {value} of {name} is not modelled")));
            }
        }
        let kind = if is_global { arguments.global_buffer()? } else { kind };
        let argument = |key: &str| arguments.modargs.get(key).cloned().unwrap_or_default();
        let [own, other] = [argument("mode"), metadata["mode"].clone()].map(mode_name);
        let mode = match (own.as_deref(), other.as_deref()) {
            (Some(own), Some(other)) if own != other && (own, other) != ("rom", "sram") => format!("{own} or {other}"),
            (own, other) => own.or(other).unwrap_or_default().into(),
        };
        let (declared, initial) = (argument("config"), [argument("init"), metadata["init"].clone()]);
        let applied = match kind {
            TileKind::Io { .. } => metadata,
            TileKind::NamedPe => Value::Object(arguments.modargs.clone().into_iter().collect()),
            _ => metadata.get_mut("config").map(Value::take).unwrap_or_default(),
        };
        let configs = match (declared, applied) {
            (Value::Null, only) | (only, Value::Null) => [only.clone(), only],
            (declared, applied) => [declared, applied],
        };
        let mut tables =
            initial.iter().chain(configs.iter().map(|config| &config["init"])).filter(|table| table.is_array());
        let has_contents = tables.clone().next().is_some();
        // Copies that differ leave the contents unknown.
        let contents = tables.all_equal_value().ok().cloned().unwrap_or_default();
        let tile = Some(std::sync::Arc::new(Tile { kind, mode, configs, contents, has_contents }));
        Ok(Cell::Primitive(Primitive { name: arguments.of.into(), tile, ..Primitive::default() }, kind.leaves()))
    }
}
