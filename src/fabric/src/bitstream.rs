//! The files `design.bs` and `design.io.json`.

use std::path::{Path, PathBuf};

use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{MAX_CYCLE, PortType};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Transfer, is_nest};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use serde::{Deserialize, Serialize};

use super::Architecture;

#[derive(Clone, Debug)]
pub struct Write {
    pub address: u32,
    pub data: u32,
    pub place: Place,
}

/// Where and when data enters and leaves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interface {
    pub version: u32,
    pub architecture: String,
    pub name: String,
    /// Whether the host may drive anything above a narrow element of an array. If not, it drives zeros.
    /// A kernel's host always may.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignores_upper_bits: bool,
    /// A kernel has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<Array>,
    pub inputs: Vec<IoPort>,
    pub outputs: Vec<IoPort>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IoPort {
    pub name: String,
    #[serde(rename = "type")]
    pub port_type: PortType,
    pub tile: Tile,
    /// The port carries its first sample in this cycle, and another in each that follows.
    pub cycle: u32,
    /// In an application: what the port carries instead, in cycles that count from `cycle`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
}

#[derive(Clone, Debug)]
pub struct Bitstream {
    pub writes: Vec<Write>,
    pub interface: Interface,
    /// Of the interface.
    pub place: Place,
}

impl Write {
    fn parse(line: &str, place: Place) -> Result<Self> {
        let word = |digits: &str| {
            let is_well_formed = digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
            u32::from_str_radix(digits, 16).ok().filter(|_| is_well_formed)
        };
        match line.split_whitespace().map(word).collect::<Vec<_>>()[..] {
            [Some(address), Some(data)] => Ok(Self { address, data, place }),
            _ => Err(Error::bad_input(&place, "expected an address and data, of 8 hexadecimal digits each")),
        }
    }
}

impl Interface {
    /// Without ports and arrays.
    pub fn new(name: &str, architecture: &Architecture) -> Self {
        Self {
            version: super::FORMAT_VERSION,
            architecture: architecture.hash(),
            name: name.into(),
            ignores_upper_bits: false,
            arrays: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }

    fn ports(&self) -> impl Iterator<Item = &IoPort> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// The first cycle, transfer or shape that is out of range, in words.
    fn exceeded_limit(&self) -> Option<String> {
        let is_malformed =
            |transfer: &Transfer| transfer.array >= self.arrays.len() || !transfer.sequence.is_well_formed();
        if let Some(port) = self.ports().find(|port| port.cycle > MAX_CYCLE) {
            Some(format!("the cycle of {} is past the limit of {MAX_CYCLE}", port.name))
        } else if let Some(port) = self.ports().find(|port| port.transfer.as_ref().is_some_and(is_malformed)) {
            Some(format!("the transfer of {} is malformed or past the limits", port.name))
        } else {
            let array = self.arrays.iter().find(|array| !is_nest(&array.shape))?;
            Some(format!("the shape of {} is empty or past the limits", array.name))
        }
    }

    /// Each port fits a word, and so does each float of an array. `text` is the file that this was read from.
    fn require_word_types(&self, text: &Text, word_bits: u32) -> Result<()> {
        let of_ports = self.ports().map(|port| port.port_type);
        let floats = self.arrays.iter().map(|array| array.element).filter(|&element| element == PortType::Bfloat);
        let mut types = of_ports.chain(floats);
        let Some(wide) = types.find(|port_type| port_type.width() > word_bits) else { return Ok(()) };
        let place = text.contents().find(&format!("\"{wide}\"")).map_or(text.whole(), |offset| text.place_at(offset));
        Err(Error::bad_input(&place, format!("a port is {}, not {wide}", super::word_types(1, word_bits))))
    }
}

impl IoPort {
    /// The sample or the element that passes in `cycle`. A transfer is known to take each cycle at most once.
    pub fn position_in(&self, cycle: cgra_tv_ir::affine::Int) -> Option<cgra_tv_ir::affine::Int> {
        let cycle = Some(cycle - i128::from(self.cycle)).filter(|&cycle| cycle >= 0 || self.transfer.is_some())?;
        self.transfer
            .as_ref()
            .map_or(Some(cycle), |Transfer { sequence, .. }| Some(sequence.value.at(&sequence.in_cycle(cycle)?)))
    }

    pub fn network(&self) -> super::Network {
        super::Network::carrying(self.port_type.width())
    }
}

impl Bitstream {
    pub fn interface_path(words: &Path) -> PathBuf {
        words.with_extension("io.json")
    }

    pub fn parse(words: &Text, interface: &Text, architecture: &Architecture) -> Result<Self> {
        let (text, place) = (interface, interface.whole());
        let interface: Interface = text.json(text.contents())?;
        architecture.accept(interface.version.into(), Some(&interface.architecture), &place)?;
        interface.require_word_types(text, architecture.word_bits())?;
        if let Some(problem) = interface.exceeded_limit() {
            return Err(Error::bad_input(&place, problem));
        }
        let lines = words.contents().split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let writes = lines.map(|line| Write::parse(line, words.place_of(line))).collect::<Result<Vec<_>>>()?;
        if writes.is_empty() && !interface.outputs.is_empty() {
            return Err(Error::bad_input(&words.whole(), "holds no configuration writes"));
        }
        Ok(Self { writes, interface, place })
    }

    pub fn words_text(&self) -> String {
        self.writes.iter().map(|write| format!("{:08X} {:08X}\n", write.address, write.data)).collect()
    }

    pub fn interface_text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self.interface))
    }
}
