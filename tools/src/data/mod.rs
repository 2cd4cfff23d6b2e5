//! The data that `run` reads and writes.

mod images;
mod npy;
mod number;
mod pgm;
mod png;
mod raw;

use std::path::Path;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};

pub use self::number::Number;

/// More elements than this are refused.
const MAX_ELEMENTS: u64 = 1 << 26;

/// How the inputs were typed. The outputs follow them.
#[derive(Clone, Copy, Default)]
pub struct Flavour {
    is_signed: bool,
}

impl Flavour {
    pub const SIGNED: Self = Self { is_signed: true };

    pub fn join(self, other: Self) -> Self {
        Self { is_signed: self.is_signed || other.is_signed }
    }
}

/// In row-major order.
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub values: Vec<T>,
    pub flavour: Flavour,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_data_file(path: &Path) -> bool {
    ["png", "pgm", "npy", "raw"].contains(&&*extension(path))
}

/// `given` is a file, or a list of numbers.
pub fn read(given: &str) -> Result<Array<Number>> {
    if let Some(values) = given.split(',').map(|item| Number::parse(item.trim())).collect::<Option<Vec<_>>>() {
        return Ok(Array { shape: vec![values.len()], values, flavour: Flavour::SIGNED });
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
        format @ ("png" | "pgm") => images::encode(array, port_type, format == "png"),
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
