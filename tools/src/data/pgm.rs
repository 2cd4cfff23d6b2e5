//! Netpbm's PGM, plain or raw, and its PPM where every pixel is grey. The decoders at hand scale samples by the maxval.

use super::Fallible;
use super::images::{Image, NOT_GREY};

const CUT_SHORT: &str = "ends before its last pixel";

/// The bytes that are not yet read.
struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    fn take_while(&mut self, is_taken: impl Fn(&u8) -> bool) -> &[u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| is_taken(byte)).count());
        self.0 = rest;
        taken
    }

    /// It runs up to the end of its line.
    fn skip_comment(&mut self) {
        if self.0.starts_with(b"#") {
            self.take_while(|byte| !b"\r\n".contains(byte));
        }
    }

    fn skip_blanks(&mut self) {
        while self.0.first().is_some_and(|byte| byte.is_ascii_whitespace() || *byte == b'#') {
            self.take_while(u8::is_ascii_whitespace);
            self.skip_comment();
        }
    }

    fn number(&mut self) -> Fallible<u32> {
        self.skip_blanks();
        match String::from_utf8_lossy(self.take_while(|byte| !byte.is_ascii_whitespace() && *byte != b'#')) {
            word if word.is_empty() => Err(CUT_SHORT.into()),
            word => word.parse().map_err(|_| format!("has \"{word:.20}\" where a number belongs").into()),
        }
    }

    /// One blank ends the header. The next byte is a sample, even if it looks like another.
    fn raster(&mut self, count: usize, sample_bytes: usize) -> Fallible<Vec<u32>> {
        self.skip_comment();
        let (raster, rest) =
            self.0.get(1..).and_then(|rest| rest.split_at_checked(count * sample_bytes)).ok_or(CUT_SHORT)?;
        // With one byte to spare, that line feed would pass for the first sample.
        if self.0.starts_with(b"\r\n") && !rest.is_empty() {
            return Err("has CR LF after its header, as if it was saved as text".into());
        }
        self.0 = rest;
        Ok(raster
            .chunks(sample_bytes)
            .map(|bytes| bytes.iter().fold(0, |high, &low| high << 8 | u32::from(low)))
            .collect())
    }
}

pub fn decode(bytes: &[u8]) -> Fallible<Image> {
    let (is_plain, channels, rest) = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes) {
        [b'P', kind @ (b'2' | b'5'), rest @ ..] => (*kind == b'2', 1, rest),
        [b'P', kind @ (b'3' | b'6'), rest @ ..] => (*kind == b'3', 3, rest),
        _ => return Err("is neither a PNG nor a PGM".into()),
    };
    let mut rest = Rest(rest);
    let (columns, rows, maxval) = (rest.number()?, rest.number()?, rest.number()?);
    super::refuse_if_huge(&[columns.into(), rows.into()])?;
    if !(1..=u16::MAX.into()).contains(&maxval) {
        return Err(format!("has the maxval {maxval}, which must be from 1 to 65535").into());
    }
    let count = columns as usize * rows as usize * channels;
    let values: Vec<u32> = match is_plain {
        true => (0..count).map(|_| rest.number()).collect::<Fallible<_>>()?,
        false => rest.raster(count, if maxval > 255 { 2 } else { 1 })?,
    };
    rest.skip_blanks();
    if !rest.0.is_empty() {
        return Err(format!("goes on after its {columns} x {rows} pixels, and an input is one image").into());
    } else if let Some(value) = values.iter().find(|&&value| value > maxval) {
        return Err(format!("has the sample {value}, which is above its maxval of {maxval}").into());
    } else if values.chunks(channels).any(|pixel| pixel.iter().any(|&channel| channel != pixel[0])) {
        return Err(NOT_GREY.into());
    }
    Ok(Image { columns, rows, samples: values.into_iter().step_by(channels).map(|value| value as u16).collect() })
}

pub fn encode([columns, rows]: [u32; 2], depth: u8, raster: &[u8]) -> Vec<u8> {
    [format!("P5\n{columns} {rows}\n{}\n", u16::MAX >> (16 - depth)).as_bytes(), raster].concat()
}
