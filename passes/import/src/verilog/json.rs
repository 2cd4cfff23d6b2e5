//! Modules as Yosys's `write_json` spells them.

use indexmap::IndexMap;
use serde::Deserialize;

/// A number is a string of binary digits, the highest first.
pub type Values = IndexMap<String, String>;

#[derive(Deserialize)]
pub struct File {
    pub modules: IndexMap<String, Module>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module {
    pub attributes: Values,
    pub ports: IndexMap<String, Port>,
    pub cells: IndexMap<String, Cell>,
    pub memories: IndexMap<String, Memory>,
    pub netnames: IndexMap<String, Wire>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Deserialize)]
pub struct Port {
    pub direction: Direction,
    pub bits: Vec<Net>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wire {
    pub hide_name: u8,
    pub bits: Vec<Net>,
    pub offset: i64,
    pub upto: u8,
    pub attributes: Values,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    pub parameters: Values,
    pub attributes: Values,
    pub port_directions: IndexMap<String, Direction>,
    pub connections: IndexMap<String, Vec<Net>>,
}

#[derive(Deserialize)]
pub struct Memory {
    pub attributes: Values,
    pub width: u32,
    pub start_offset: i64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub enum Net {
    Numbered(u32),
    /// One of `0`, `1`, `x` and `z`.
    Constant(char),
}

impl Module {
    /// A module with no body stands for one that is defined elsewhere, with or without the attribute.
    pub fn is_black_box(&self) -> bool {
        self.cells.is_empty() || self.attributes.get("blackbox").is_some_and(|digits| digits.contains('1'))
    }
}

impl Cell {
    pub fn port(&self, name: &str) -> &[Net] {
        self.connections.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn digits(&self, parameter: &str) -> &str {
        self.parameters.get(parameter).map_or("", String::as_str)
    }

    pub fn number(&self, parameter: &str) -> u64 {
        u64::from_str_radix(self.digits(parameter), 2).unwrap_or(0)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.digits(flag).ends_with('1')
    }
}
