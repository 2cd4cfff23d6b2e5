//! The data that `run` reads and writes.

mod images;
mod npy;
mod raw;

use std::path::Path;

use cgra_tv_core::circuit::PortType;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::float;
use cgra_tv_core::term::mask;

/// More elements than this are refused.
const MAX_ELEMENTS: u64 = 1 << 26;

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// How the inputs were typed. The outputs follow them.
#[derive(Clone, Copy, Default)]
pub struct Flavour {
    is_signed: bool,
    is_float: bool,
}

impl Flavour {
    pub fn join(self, other: Self) -> Self {
        Self { is_signed: self.is_signed || other.is_signed, is_float: self.is_float || other.is_float }
    }
}

/// In row-major order.
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub values: Vec<T>,
    pub flavour: Flavour,
}

impl Number {
    /// An integer is a bit pattern, signed or not. A float is rounded to bfloat16.
    pub fn bits(self, port_type: PortType) -> std::result::Result<u64, String> {
        let width = port_type.width();
        match (self, port_type) {
            (Self::Integer(value), _) if (-(1 << (width - 1))..1 << width).contains(&value) => {
                Ok(value as u64 & mask(width))
            }
            (Self::Integer(value), _) => Err(format!("{value} does not fit {width} bits")),
            (Self::Float(value), PortType::Bfloat) => Ok(float::round(value as f32).into()),
            (Self::Float(value), _) => Err(format!(
                "{value:?} is a float, but the port is {port_type}; give integers, or bit patterns for bfloat16"
            )),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok().map(Self::Integer),
            None => text.parse().map(Self::Integer).ok().or_else(|| text.parse().map(Self::Float).ok()),
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `given` is a file, or a list of numbers.
pub fn read(given: &str) -> Result<Array<Number>> {
    if let Some(values) = given.split(',').map(|item| Number::parse(item.trim())).collect::<Option<Vec<_>>>() {
        let is_float = values.iter().any(|value| matches!(value, Number::Float(_)));
        return Ok(Array { shape: vec![values.len()], values, flavour: Flavour { is_signed: true, is_float } });
    }
    let path = Path::new(given);
    let array = match extension(path).as_str() {
        "png" | "pgm" => images::read(path),
        "npy" => npy::read(path),
        "raw" => raw::read(path),
        _ => return Err(Error::in_file(path, "data is .npy, .png, .pgm, .raw, or numbers with commas between them")),
    };
    array.map_err(|error| Error::in_file(path, error))
}

pub fn read_npy(path: &Path) -> Result<Array<Number>> {
    npy::read(path).map_err(|error| Error::in_file(path, error))
}

/// The bytes of a file that holds these bit patterns.
pub fn encode(path: &Path, array: &Array<u64>, port_type: PortType) -> Result<Vec<u8>> {
    let bytes = match extension(path).as_str() {
        format @ ("png" | "pgm") => images::encode(array, port_type.width(), format == "png"),
        "npy" => npy::encode(array, port_type),
        "raw" => raw::encode(array, port_type.width()),
        _ => return Err(Error::in_file(path, "an output is .npy, .png, .pgm or .raw")),
    };
    bytes.map_err(|error| Error::in_file(path, error))
}

type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn refuse_if_huge(shape: &[u64]) -> Fallible<()> {
    match shape.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent)) {
        Some(..=MAX_ELEMENTS) => Ok(()),
        _ => Err(format!("has more than the limit of {MAX_ELEMENTS} elements").into()),
    }
}
