//! Grey images as PNG and PGM. Samples keep their values, whatever the bit depth.

use std::fs::File;
use std::io::{BufReader, Cursor};
use std::path::Path;

use image::codecs::pnm::PnmDecoder;
use image::{DynamicImage, ImageBuffer, ImageFormat, ImageReader, Luma};

use super::{Array, Fallible, Flavour, Number};

pub fn read(path: &Path) -> Fallible<Array<Number>> {
    let open = || ImageReader::open(path)?.with_guessed_format();
    let (columns, rows) = open()?.into_dimensions()?;
    super::refuse_if_huge(&[columns.into(), rows.into()])?;
    let image = open()?.decode()?;
    let is_deep = image.color().bits_per_pixel() > 8 * u16::from(image.color().channel_count());
    let full: u64 = if is_deep { 0xffff } else { 0xff };
    // The decoder stretches a PGM's samples to the full range.
    let greatest = match open()?.format() {
        Some(ImageFormat::Pnm) => PnmDecoder::new(BufReader::new(File::open(path)?))?.header().maximal_sample().into(),
        _ => full,
    };
    let grey = |&image::Rgba([red, green, blue, alpha]): &image::Rgba<u16>| match red == green
        && green == blue
        && alpha == 0xffff
    {
        true => Ok(Number::Integer(((u64::from(red) * greatest + 0x7fff) / 0xffff).into())),
        false => Err("has colour or transparency, and a port takes one value for each pixel"),
    };
    let values = image.to_rgba16().pixels().map(grey).collect::<Result<_, _>>()?;
    Ok(Array { shape: vec![rows as usize, columns as usize], values, flavour: Flavour::default() })
}

pub fn encode(array: &Array<u64>, width: u32, is_png: bool) -> Fallible<Vec<u8>> {
    let (&[rows @ (1..), columns @ (1..)], ..=16) = (&array.shape[..], width) else {
        return Err("an image needs two axes, and values of at most 16 bits; write .npy".into());
    };
    let samples = array.values.iter().map(|&bits| bits as u16);
    if !is_png {
        // The crate's encoder has no 16-bit PGM.
        let header = format!("P5\n{columns} {rows}\n{}\n", if width > 8 { 0xffff } else { 0xff });
        return Ok(header
            .bytes()
            .chain(samples.flat_map(|sample| sample.to_be_bytes().into_iter().skip(usize::from(width <= 8))))
            .collect());
    }
    let (columns, rows, mut bytes) = (columns as u32, rows as u32, Cursor::new(Vec::new()));
    let image = match width {
        ..=8 => ImageBuffer::<Luma<u8>, _>::from_vec(columns, rows, samples.map(|sample| sample as u8).collect())
            .map(DynamicImage::from),
        _ => ImageBuffer::<Luma<u16>, _>::from_vec(columns, rows, samples.collect()).map(DynamicImage::from),
    };
    image.expect("a value for each pixel").write_to(&mut bytes, ImageFormat::Png)?;
    Ok(bytes.into_inner())
}
