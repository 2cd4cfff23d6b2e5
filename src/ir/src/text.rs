//! A user's text file, and the places in it.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use crate::error::{Error, Place, Result};

/// Larger inputs are refused unread.
const MAX_BYTES: u64 = 256 << 20;

pub struct Text {
    name: Arc<str>,
    contents: String,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(name: &str, contents: String) -> Self {
        let after_newlines = contents.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        Self { name: name.into(), contents, line_starts }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let file = std::fs::File::open(path).map_err(|error| Error::in_file(path, error))?;
        Self::read_from(&path.to_string_lossy(), file)
    }

    pub fn read_from(name: &str, reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        let count = reader.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        if count.map_err(|error| Error::in_file(name, error))? as u64 > MAX_BYTES {
            return Err(Error::in_file(name, format!("larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        Ok(Self::new(name, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn contents(&self) -> &str {
        &self.contents
    }

    pub fn whole(&self) -> Place {
        Place { file: self.name.clone(), line: 0, column: 0 }
    }

    pub fn place_at(&self, offset: usize) -> Place {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = offset - self.line_starts[line - 1] + 1;
        Place { file: self.name.clone(), line: line as u32, column: column as u32 }
    }

    /// Where `part`, a slice of the contents, begins.
    pub fn place_of(&self, part: &str) -> Place {
        self.place_at(self.offset_of(part))
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr() as usize - self.contents.as_ptr() as usize
    }

    /// The line that `place` is on, if the place is in this file.
    pub fn line_of(&self, place: &Place) -> Option<&str> {
        let index = (place.line as usize).checked_sub(1).filter(|_| place.file == self.name)?;
        self.contents[*self.line_starts.get(index)?..].lines().next()
    }

    /// For formats in which nothing would mean the defaults. An empty file is more often the remains of a failed command.
    pub fn refuse_if_empty(&self) -> Result<()> {
        if self.contents.trim().is_empty() { Err(Error::bad_input(&self.whole(), "is empty")) } else { Ok(()) }
    }

    pub fn toml<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        self.refuse_if_empty()?;
        toml::from_str(&self.contents).map_err(|error| {
            Error::bad_input(&error.span().map_or(self.whole(), |span| self.place_at(span.start)), error.message())
        })
    }

    /// Parses `part`, a slice of the contents, as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self, part: &'a str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let mut place = self.place_of(part);
            if error.line() > 1 {
                place.line += error.line() as u32 - 1;
                place.column = 1;
            }
            place.column += error.column().saturating_sub(1) as u32;
            let message = error.to_string();
            Error::bad_input(&place, message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_do_not_change_the_text() {
        for bytes in [&b"ab"[..], b"\xef\xbb\xbfab", b"\xff\xfea\0b\0"] {
            assert_eq!(Text::read_from("f", bytes).unwrap().contents(), "ab");
        }
    }

    #[test]
    fn json_errors_are_placed_in_the_whole_file() {
        let text = Text::new("f", "skipped\r\n  [1,\r\n  x]".into());
        let error = text.json::<Vec<u8>>(&text.contents()[11..]).unwrap_err();
        assert_eq!(error.to_string(), "f:3:3: expected value");
        assert_eq!(text.line_of(&error.place), Some("  x]"));
    }
}
