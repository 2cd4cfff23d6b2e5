//! `tiles.tsv`, `address_map.tsv` and `fields.tsv`: which bits of a bitstream are which field of which tile.

use std::ops::Range;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Bits, mask};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{expected, lines};
use crate::aha::garnet::Bitstream;

pub const FILES: [&str; 3] = ["tiles.tsv", "address_map.tsv", "fields.tsv"];

/// The fields of a core are parts of one wide field, whose pieces have this name and a number.
const SPACE: &str = "CONFIG_SPACE_";
const MAX_SPACE_BITS: u32 = 1 << 16;

/// A field of a tile, with its feature. That of the tile's core is 0.
pub(super) type Key<'a> = (Tile, u8, &'a str);

/// Each with its name and its bits.
type Fields<'a> = Vec<(&'a str, Range<u32>)>;

pub struct AddressMap<'a> {
    kinds: FxHashMap<Tile, &'a str>,
    /// By the kind of tile, the feature and the register.
    registers: FxHashMap<(&'a str, u8, u8), Fields<'a>>,
    /// Those of a PE tile's core, where they share its wide field.
    pub(super) of_pe: Fields<'a>,
    /// The same of a memory tile's.
    pub(super) of_memory: Fields<'a>,
}

/// The rows of a table with these columns.
fn rows<'a, const N: usize>(text: &'a Text, columns: [&str; N]) -> Result<Vec<(&'a str, [&'a str; N])>> {
    let mut lines = lines(text);
    if lines.next().is_none_or(|first| !first.split('\t').eq(columns)) {
        return Err(Error::bad_input(&text.whole(), format!("expected the columns {}", columns.join(", "))));
    }
    let row =
        |line: &'a str| (line, line.split('\t').chain(std::iter::repeat("")).next_array().expect("it is endless"));
    Ok(lines.map(row).collect())
}

fn bits(low: &str, high: &str, limit: u32) -> Option<Range<u32>> {
    Some(low.parse().ok()?..high.parse().ok()?).filter(|own| own.start < own.end && own.end <= limit)
}

impl<'a> AddressMap<'a> {
    /// The texts are those of [`FILES`].
    pub fn parse([tiles, map, fields]: &'a [Text; 3]) -> Result<Self> {
        let mut own = Self {
            kinds: FxHashMap::default(),
            registers: FxHashMap::default(),
            of_pe: Vec::new(),
            of_memory: Vec::new(),
        };
        for (line, [x, y, kind, _]) in rows(tiles, ["x", "y", "kind", "module"])? {
            let (x, y) =
                x.parse().ok().zip(y.parse().ok()).ok_or_else(|| expected(tiles, line, "a column and a row"))?;
            own.kinds.insert(Tile { x, y }, kind);
        }
        for (line, [kind, feature, _, register, low, high, name]) in
            rows(map, ["kind", "feature", "feature_name", "register", "lo", "hi", "field"])?
        {
            match (feature.parse(), register.parse(), bits(low, high, 32)) {
                (Ok(feature), Ok(register), Some(bits)) => {
                    own.registers.entry((kind, feature, register)).or_default().push((name, bits))
                }
                _ if name.is_empty() => {}
                _ => return Err(expected(map, line, "a feature, a register and bits of that register")),
            }
        }
        for (line, [module, low, high, name]) in rows(fields, ["module", "lo", "hi", "field"])? {
            let bits = bits(low, high, MAX_SPACE_BITS).ok_or_else(|| expected(fields, line, "a range of bits"))?;
            match module {
                "PE_inner" => own.of_pe.push((name, bits)),
                "MemCore_inner" => own.of_memory.push((name, bits)),
                _ => {}
            }
        }
        Ok(own)
    }

    /// The fields that are not 0 after all writes.
    pub(super) fn decode(&self, bitstream: &Bitstream, file: &Text) -> Result<IndexMap<Key<'a>, u64>> {
        let last: IndexMap<u32, u32> = bitstream.0.iter().map(|own| (own.address, own.data)).collect();
        let mut values = IndexMap::new();
        for (address, data) in last {
            let [register, feature, x, y] = address.to_be_bytes();
            let fields = self.kinds.get(&Tile { x, y }).and_then(|kind| self.registers.get(&(kind, feature, register)));
            let fields = fields.ok_or_else(|| {
                Error::unmodelled(&file.whole(), format!("the address map has no register {address:08X}"))
            })?;
            let value = |(name, bits): &(&'a str, Range<u32>)| {
                ((Tile { x, y }, feature, *name), u64::from(data) >> bits.start & mask(bits.len() as u32))
            };
            values.extend(fields.iter().map(value).filter(|own| own.1 != 0));
        }
        Ok(values)
    }
}

/// Takes the pieces of a core's wide field out of `values`.
pub(super) fn take_space(values: &mut IndexMap<Key, u64>, tile: Tile) -> Bits {
    let mut space = Bits::new(MAX_SPACE_BITS, 0);
    values.retain(|&(own, feature, name), &mut value| {
        let piece = name.strip_prefix(SPACE).and_then(|own| own.parse::<u32>().ok());
        let piece = piece.filter(|&piece| (own, feature) == (tile, 0) && piece < MAX_SPACE_BITS / 32);
        piece.into_iter().for_each(|piece| space = space.with_field(32 * piece, 32, value));
        piece.is_none()
    });
    space
}
