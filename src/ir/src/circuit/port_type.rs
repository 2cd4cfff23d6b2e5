//! The types that a port can have.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::term::Bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum PortType {
    Integer(u32),
    Bfloat,
}

impl PortType {
    pub fn width(self) -> u32 {
        match self {
            Self::Integer(width) => width,
            Self::Bfloat => 16,
        }
    }

    /// A value of at most 64 bits. Up to any space, the text reads back as the same bits.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::Bfloat => format!("{bits:#06x} ({:?})", crate::float::to_f64(bits as u16) as f32),
            Self::Integer(width) => Bits::new(width, bits).to_string(),
        }
    }
}

impl fmt::Display for PortType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Bfloat => out.write_str("bf16"),
        }
    }
}

impl From<PortType> for String {
    fn from(port_type: PortType) -> Self {
        port_type.to_string()
    }
}

/// Reads a type that a port can have, in a fabric with wide enough words.
impl TryFrom<String> for PortType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
            Some(width @ 1..=64) => Ok(Self::Integer(width)),
            _ if text == "bf16" => Ok(Self::Bfloat),
            _ => Err(format!("a port is i1 to i64 or bf16, not {text}")),
        }
    }
}
