//! The numbers of a dense, sparse or resource constant, in no more memory than its text takes.

use cgra_tv_ir::term::Bits;
use itertools::Itertools;

use crate::ir::{Attribute, Type};

#[derive(Debug, PartialEq)]
pub struct Elements {
    element: Type,
    width: u32,
    count: u64,
    form: Form,
    /// The values that are stored, each in whole bytes, the lowest first.
    bytes: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Form {
    /// One value for all.
    Splat,
    Dense,
    /// For each position that is not zero, in order, which value it has.
    Sparse(Vec<(u64, usize)>),
}

impl Elements {
    /// Of two entries for one sparse position, the first counts, as in MLIR.
    pub(crate) fn new(element: Type, width: u32, count: u64, form: Form, mut bytes: Vec<u8>) -> Self {
        let stride = width.div_ceil(8) as usize;
        let form = match form {
            Form::Sparse(entries) => Form::Sparse(entries.into_iter().sorted().dedup_by(|a, b| a.0 == b.0).collect()),
            _ if bytes.chunks(stride).all_equal() => {
                bytes.resize(stride, 0);
                bytes.shrink_to_fit();
                Form::Splat
            }
            form => form,
        };
        Self { element, width, count, form, bytes }
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn is_splat(&self) -> bool {
        self.form == Form::Splat
    }

    /// The positions that may not be zero, if it is sparse.
    pub fn sparse_positions(&self) -> Option<impl Iterator<Item = u64>> {
        let Form::Sparse(entries) = &self.form else { return None };
        Some(entries.iter().map(|&(position, _)| position))
    }

    /// Bits `64 * word` and up of the element at `position`, in row-major order. Past the end it gives any value.
    pub fn word(&self, position: u64, word: u32) -> u64 {
        let stored = match &self.form {
            Form::Splat => 0,
            Form::Dense => position.min(self.count - 1) as usize,
            Form::Sparse(entries) => match entries.binary_search_by_key(&position, |&(position, _)| position) {
                Ok(found) => entries[found].1,
                Err(_) => return 0,
            },
        };
        let stride = self.width.div_ceil(8) as usize;
        let bytes = self.bytes[stored * stride..][..stride].iter().skip(8 * word as usize).take(8);
        let value = bytes.rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        value & cgra_tv_ir::term::mask((self.width - 64 * word).min(64))
    }

    pub fn get(&self, position: u64) -> Bits {
        match self.width {
            ..=64 => Bits::new(self.width, self.word(position, 0)),
            _ => Bits::from_words(self.width, (0..self.width.div_ceil(64)).map(|word| self.word(position, word))),
        }
    }

    /// An element, as the attribute that would hold it alone.
    pub(crate) fn item(&self, position: u64) -> Attribute {
        match self.element {
            Type::Integer(1) => Attribute::Integer(self.word(position, 0) as i64),
            Type::Integer(..=64) | Type::Index => {
                Attribute::Integer(cgra_tv_ir::term::to_signed(self.word(position, 0), self.width))
            }
            _ => Attribute::Bits(self.get(position), self.element.clone()),
        }
    }

    /// The first position at which two constants of one type differ, whatever their forms.
    pub fn first_difference(&self, other: &Self) -> Option<u64> {
        let differs = |&position: &u64| self.get(position) != other.get(position);
        if self.form == Form::Dense || other.form == Form::Dense {
            return (0..self.count).find(differs);
        }
        // All positions that neither side lists are alike, and the first of them is 0 or follows a listed one.
        let listed = [self, other].into_iter().filter_map(Self::sparse_positions).flatten();
        let candidates = listed.flat_map(|position| [position, position + 1]).chain([0]);
        candidates.filter(|&position| position < self.count).filter(differs).min()
    }

    /// As a `dense<...>` of MLIR, which packs `i1` eight to a byte.
    pub(crate) fn literal(&self) -> String {
        let bytes: Vec<u8> = match self.width {
            1 => {
                let bit = |position: u64| u8::from(position < self.count && self.word(position, 0) == 1);
                let byte = |first: u64| (0..8).map(|at| bit(first + at) << at).sum();
                (0..self.count).step_by(8).map(byte).collect()
            }
            _ => self.bytes.clone(),
        };
        format!("dense<\"0x{:02X}\">", bytes.iter().format(""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(count: u64, form: Form, values: &[u8]) -> Elements {
        Elements::new(Type::Integer(8), 8, count, form, values.into())
    }

    #[test]
    fn forms_are_compared_by_their_values() {
        let sparse = bytes(4, Form::Sparse(vec![(1, 0), (0, 1), (1, 2)]), &[7, 7, 9]);
        assert_eq!(sparse.first_difference(&bytes(4, Form::Dense, &[7, 7, 0, 0])), None);
        assert_eq!(sparse.first_difference(&bytes(4, Form::Dense, &[7, 9, 0, 0])), Some(1));
        assert_eq!(sparse.first_difference(&bytes(4, Form::Splat, &[7])), Some(2));
    }

    #[test]
    fn huge_constants_are_not_walked() {
        let sparse = bytes(1 << 50, Form::Sparse(vec![(1 << 49, 0)]), &[1]);
        assert_eq!(sparse.first_difference(&bytes(1 << 50, Form::Splat, &[0])), Some(1 << 49));
    }
}
