//! A store of terms as a cache keeps it. The handles stay the same. Black boxes cannot be written.

use std::cell::RefCell;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bits, Node, Op, Store, Term, Terms};

#[derive(Serialize, Deserialize)]
struct Stored {
    nodes: Vec<(Op, u32, u8, [Term; 3])>,
    /// Each with its width, in hexadecimal.
    wide_constants: Vec<(u32, String)>,
    tables: Vec<Arc<[u64]>>,
    variable_count: u32,
}

impl Serialize for Terms {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Store { nodes, wide_constants, tables, variable_count } = &*self.0.borrow();
        let stored = Stored {
            nodes: nodes.iter().map(|node| (node.op, node.width, node.index_width, node.operands)).collect(),
            wide_constants: wide_constants.iter().map(|bits| (bits.width(), bits.to_big().to_str_radix(16))).collect(),
            tables: tables.iter().cloned().collect(),
            variable_count: *variable_count,
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Terms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { nodes, wide_constants, tables, variable_count } = Stored::deserialize(deserializer)?;
        let node = |(op, width, index_width, operands)| Node { op, width, index_width, operands };
        let constants = wide_constants.iter().map(|(width, digits)| Bits::parse(*width, digits, 16));
        Ok(Self(RefCell::new(Store {
            nodes: nodes.into_iter().map(node).collect(),
            wide_constants: constants
                .collect::<Option<_>>()
                .ok_or_else(|| D::Error::custom("a constant is garbled"))?,
            tables: tables.into_iter().collect(),
            variable_count,
        })))
    }
}
