//! Grey images as PNG and PGM. Samples keep their values, whatever the bit depth.

use std::io::Read;
use std::path::Path;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::float;

use super::{Array, Fallible, Flavour, MAX_ELEMENTS, Number, pgm, png};

/// A pixel in plain PPM takes up to 18 bytes.
const MAX_BYTES: u64 = 20 * MAX_ELEMENTS;

pub const NOT_GREY: &str = "has colour or transparency, and a port takes one value for each pixel";

pub struct Image {
    pub columns: u32,
    pub rows: u32,
    /// Row by row.
    pub samples: Vec<u16>,
}

/// The format is told from the contents.
pub fn read(path: &Path) -> Fallible<Array<Number>> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(format!("is larger than any image within the limit of {MAX_ELEMENTS} elements").into());
    }
    let Image { columns, rows, samples } =
        if bytes.starts_with(b"\x89PNG") { png::decode(&bytes)? } else { pgm::decode(&bytes)? };
    let values = samples.into_iter().map(|sample| Number::Integer(sample.into())).collect();
    Ok(Array { shape: vec![rows as usize, columns as usize], values, flavour: Flavour::default() })
}

pub fn encode(array: &Array<u64>, port_type: PortType, is_png: bool) -> Fallible<Vec<u8>> {
    let &[rows @ (1..), columns @ (1..)] = &array.shape[..] else {
        return Err("an image needs two axes, and values of at most 16 bits; write .npy".into());
    };
    let samples = array.values.iter().map(|&bits| sample(bits, port_type)).collect::<Fallible<Vec<u16>>>()?;
    // Both formats store the high byte first.
    let depth = if port_type.width() > 8 { 16 } else { 8 };
    let raster: Vec<u8> =
        samples.iter().flat_map(|sample| sample.to_be_bytes().into_iter().skip(usize::from(depth == 8))).collect();
    let size = [columns.try_into()?, rows.try_into()?];
    if is_png { png::encode(size, depth, &raster) } else { Ok(pgm::encode(size, depth, &raster)) }
}

/// A float is saved as its value, which is how it would be read back.
fn sample(bits: u64, port_type: PortType) -> Fallible<u16> {
    let refuse =
        |value: String| format!("an image holds whole numbers from 0 to 65535, and not {value}; write .npy").into();
    match port_type {
        PortType::Integer(_) => u16::try_from(bits).map_err(|_| refuse(bits.to_string())),
        PortType::Bfloat => {
            let value = float::to_f64(bits as u16);
            if f64::from(value as u16) == value { Ok(value as u16) } else { Err(refuse(format!("{value:?}"))) }
        }
    }
}
