//! LLVM's fast-math flags, as a set.

use std::ops::{BitAnd, BitOr, Sub};

const NAMES: [&str; 8] = ["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "unfused"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FastMath(u8);

impl FastMath {
    pub const NONE: Self = Self(0);
    pub const NNAN: Self = Self(1);
    pub const NINF: Self = Self(2);
    pub const NSZ: Self = Self(4);
    pub const ARCP: Self = Self(8);
    pub const CONTRACT: Self = Self(16);
    pub const AFN: Self = Self(32);
    pub const REASSOC: Self = Self(64);
    /// No flag of LLVM's: a multiply-add may also round its product.
    pub const UNFUSED: Self = Self(128);
    pub const FAST: Self = Self(127);
    /// Those that make a value poison.
    pub const PROMISES: Self = Self(Self::NNAN.0 | Self::NINF.0);
    /// Those that let an op have other results than IEEE 754's.
    pub const ROOM: Self = Self(!Self::PROMISES.0);
    /// Those of them that may change more than the sign of a zero.
    pub const REWRITES: Self = Self(Self::ROOM.0 & !Self::NSZ.0);

    pub fn named(name: &str) -> Option<Self> {
        let single = NAMES.iter().position(|&known| known == name).map(|position| Self(1 << position));
        single.or((name == "fast").then_some(Self::FAST))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..NAMES.len()).filter(move |position| self.0 >> position & 1 == 1).map(|position| NAMES[position])
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether it has all of `flags`.
    pub fn has(self, flags: Self) -> bool {
        (flags - self).is_empty()
    }

    pub fn has_any(self, flags: Self) -> bool {
        !(self & flags).is_empty()
    }
}

impl BitOr for FastMath {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for FastMath {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for FastMath {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Self> for FastMath {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}
