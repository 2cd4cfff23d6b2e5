//! The vectors of AHA's toolchain: big-endian words of 16 bits, without a header.

use std::path::Path;

use super::{Array, Fallible, Flavour, Number, refuse_if_huge};

pub fn read(path: &Path) -> Fallible<Array<Number>> {
    refuse_if_huge(&[path.metadata()?.len() / 2])?;
    let bytes = std::fs::read(path)?;
    let (words, []) = bytes.as_chunks() else { return Err("has an odd number of bytes, but a word has two".into()) };
    let values = words.iter().map(|&word| Number::Pattern(u16::from_be_bytes(word).into())).collect();
    Ok(Array { shape: vec![words.len()], values, flavour: Flavour::default() })
}

pub fn encode(array: &Array<u64>, width: u32) -> Fallible<Vec<u8>> {
    match width <= u16::BITS {
        true => Ok(array.values.iter().flat_map(|&word| (word as u16).to_be_bytes()).collect()),
        false => Err(format!("a word here has 16 bits, but the output has {width}").into()),
    }
}
