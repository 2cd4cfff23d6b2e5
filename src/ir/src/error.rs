//! Why an input cannot be given a verdict, and where.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A place in a user's file. Line and column count from 1; 0 means "not known".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn in_file(file: impl AsRef<std::path::Path>) -> Self {
        Self { file: file.as_ref().to_string_lossy().into(), line: 0, column: 0 }
    }

    pub fn is_known(&self) -> bool {
        !self.file.is_empty()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(out, "{}", self.file),
            line => write!(out, "{}:{line}:{}", self.file, self.column),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// Malformed, or too big for the fabric: exit status 2.
    BadInput,
    /// Valid, but without a meaning here: *unknown* to a check.
    Unmodelled,
    /// Well formed, but not a circuit that the fabric can be: *refuted* to a check.
    BrokenRule,
    /// As `Unmodelled`, of an input that a whole command rests on: exit status 3.
    Undecided,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub place: Place,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(kind: ErrorKind, place: &Place, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), place: place.clone() }
    }

    pub fn bad_input(place: &Place, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BadInput, place, message)
    }

    pub fn unmodelled(place: &Place, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unmodelled, place, message)
    }

    pub fn broken_rule(place: &Place, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::BrokenRule, place, message)
    }

    /// For an input that no check can do without. Bad input stays so.
    #[must_use]
    pub fn for_whole_command(self) -> Self {
        if self.kind == ErrorKind::Unmodelled { Self { kind: ErrorKind::Undecided, ..self } } else { self }
    }

    pub fn usage(message: impl fmt::Display) -> Self {
        Self::bad_input(&Place::default(), message)
    }

    pub fn in_file(file: impl AsRef<std::path::Path>, message: impl fmt::Display) -> Self {
        Self::bad_input(&Place::in_file(file), message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.place.is_known() {
            write!(out, "{}: ", self.place)?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
