//! PNG, with the samples as they are stored. Gamma, colour profiles and `sBIT` say how to display them, and are ignored.

use png::{BitDepth, ColorType, Transformations};

use super::Fallible;
use super::images::{Image, NOT_GREY};

pub fn decode(bytes: &[u8]) -> Fallible<Image> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(Transformations::IDENTITY);
    let (columns, rows) = decoder.read_header_info()?.size();
    super::refuse_if_huge(&[columns.into(), rows.into()])?;
    let mut reader = decoder.read_info()?;
    if reader.info().is_animated() {
        return Err("is an animation, and an input is one image".into());
    }
    let mut raster = vec![0; reader.output_buffer_size().ok_or("is too large")?];
    let frame = reader.next_frame(&mut raster)?;
    let colours = Colours::of(reader.info());
    let channels = frame.color_type.samples();
    let mut samples = Vec::with_capacity(columns as usize * rows as usize);
    for line in raster.chunks(frame.line_size).take(rows as usize) {
        // A line is padded to whole bytes.
        for pixel in unpack(line, frame.bit_depth as u8).chunks(channels).take(columns as usize) {
            samples.push(colours.grey(pixel)?);
        }
    }
    Ok(Image { columns, rows, samples })
}

fn unpack(bytes: &[u8], depth: u8) -> Vec<u16> {
    if depth == 16 {
        return bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect();
    }
    let fields =
        |&byte: &u8| (0..8 / depth).rev().map(move |field| u16::from(byte) >> (field * depth) & ((1 << depth) - 1));
    bytes.iter().flat_map(fields).collect()
}

/// What the samples of a pixel stand for.
struct Colours<'a> {
    kind: ColorType,
    opaque: u16,
    palette: &'a [[u8; 3]],
    /// `tRNS`: the opacity of each entry of the palette, or else the one pixel that is transparent.
    transparency: Vec<u16>,
}

impl<'a> Colours<'a> {
    fn of(info: &'a png::Info) -> Self {
        let depth = info.bit_depth as u8;
        Self {
            kind: info.color_type,
            opaque: u16::MAX >> (16 - depth),
            palette: info.palette.as_deref().unwrap_or_default().as_chunks().0,
            // Below 16 bits, the crate keeps one byte for each sample of the chunk.
            transparency: unpack(info.trns.as_deref().unwrap_or_default(), depth.max(8)),
        }
    }

    fn grey(&self, pixel: &[u16]) -> Fallible<u16> {
        let (colour, is_opaque) = match self.kind {
            ColorType::Indexed => {
                let index = usize::from(pixel[0]);
                let entry = self.palette.get(index).ok_or("has a pixel that is not in its palette")?;
                (&entry.map(u16::from)[..], self.transparency.get(index).is_none_or(|&opacity| opacity == 255))
            }
            ColorType::Grayscale | ColorType::Rgb => (pixel, self.transparency != pixel),
            ColorType::GrayscaleAlpha | ColorType::Rgba => (&pixel[..pixel.len() - 1], pixel.ends_with(&[self.opaque])),
        };
        if is_opaque && colour.iter().all(|&channel| channel == colour[0]) {
            Ok(colour[0])
        } else {
            Err(NOT_GREY.into())
        }
    }
}

/// `depth` is 8 or 16.
pub fn encode([columns, rows]: [u32; 2], depth: u8, raster: &[u8]) -> Fallible<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns, rows);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(if depth == 8 { BitDepth::Eight } else { BitDepth::Sixteen });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(raster)?;
    writer.finish()?;
    Ok(bytes)
}
