//! What the text of a function shows about how some values are used.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Attribute, Op, Value};

pub const ADDRESS: &str = "memref.extract_aligned_pointer_as_index";

/// Each is a set of the addresses of ops.
#[derive(Default)]
pub struct Uses {
    /// Whether nothing is done with the addresses of buffers but to ask whether two are equal.
    pub only_compares_addresses: bool,
    /// Each `memref.view` of a buffer that is allocated in its block, and has no other use but to be freed.
    pub sole_views: FxHashSet<*const Op>,
    /// Each `to_tensor` after which bufferization may leave anything in the memref.
    pub clobbering: FxHashSet<*const Op>,
}

impl Uses {
    pub fn of(function: &Op) -> Self {
        let (symbols, mut uses) = (function.with_symbols().collect_vec(), Self::default());
        let has = |symbol: &Op, names: &[&str]| symbol.walk().any(|op| names.contains(&&*op.name));
        for symbol in symbols.iter().filter(|symbol| has(symbol, &["memref.view", "bufferization.to_tensor"])) {
            uses.add(symbol);
        }
        uses.only_compares_addresses =
            symbols.iter().any(|symbol| has(symbol, &[ADDRESS])) && Addresses::of(&symbols).are_only_compared();
        uses
    }

    fn add(&mut self, symbol: &Op) {
        let operands =
            symbol.walk().flat_map(|op| op.operands.iter().enumerate().map(move |(at, own)| (own.number, (op, at))));
        let all = operands.into_group_map();
        let users = |value: &Value| all.get(&value.number).into_iter().flatten().copied();
        for block in symbol.walk().flat_map(|op| &op.blocks) {
            let here: FxHashSet<*const Op> = block.ops.iter().map(std::ptr::from_ref).collect();
            for op in &block.ops {
                match (&*op.name, &op.operands[..], &op.results[..]) {
                    ("memref.alloc" | "memref.alloca", _, [buffer]) => {
                        let only = users(buffer)
                            .map(|(user, _)| user)
                            .filter(|user| user.name != "memref.dealloc")
                            .exactly_one();
                        self.sole_views.extend(only.ok().map(std::ptr::from_ref).filter(|user| here.contains(user)));
                    }
                    ("bufferization.to_tensor", [buffer], [tensor]) if op.attribute("writable").is_some() => {
                        let is_replaced =
                            users(buffer).any(|(user, _)| user.name.ends_with("materialize_in_destination"));
                        if !is_replaced && !users(tensor).all(only_reads) {
                            self.clobbering.insert(op);
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Whether the tensor at this position among the operands is neither updated nor handed on.
fn only_reads((user, position): (&Op, usize)) -> bool {
    ["tensor.extract", "tensor.dim"].contains(&&*user.name)
        || user.name.starts_with("linalg.")
            && !user.results.is_empty()
            && position + user.results.len() < user.operands.len()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Address,
    /// It is a memref of addresses, as upstream passes to its helper for `bufferization.dealloc`.
    List,
}

struct Addresses<'a> {
    symbols: &'a [&'a Op],
    /// By the position of a symbol, and the number of a value in it.
    holds: FxHashMap<(usize, usize), Holds>,
}

impl<'a> Addresses<'a> {
    fn of(symbols: &'a [&'a Op]) -> Self {
        let mut addresses = Self { symbols, holds: FxHashMap::default() };
        loop {
            let known = addresses.holds.len();
            for (symbol, op) in addresses.ops() {
                addresses.follow(symbol, op);
            }
            if addresses.holds.len() == known {
                return addresses;
            }
        }
    }

    fn ops(&self) -> Vec<(usize, &'a Op)> {
        self.symbols.iter().enumerate().flat_map(|(at, symbol)| symbol.walk().map(move |op| (at, op))).collect()
    }

    fn kinds<'b>(&self, symbol: usize, values: impl IntoIterator<Item = &'b Value>) -> Vec<Option<Holds>> {
        values.into_iter().map(|value| self.holds.get(&(symbol, value.number)).copied()).collect()
    }

    /// The callee of `call` and its arguments. The function itself does not count, since its caller is not known.
    fn parameters(&self, call: &Op) -> Option<(usize, Vec<&'a Value>)> {
        let name = call.attribute("callee")?;
        let (at, callee) =
            self.symbols.iter().enumerate().skip(1).find(|(_, op)| op.attribute("sym_name") == Some(name))?;
        Some((at, callee.blocks.first()?.arguments.iter().map(|(value, _)| value).collect()))
    }

    fn follow(&mut self, symbol: usize, op: &Op) {
        let kinds = self.kinds(symbol, &op.operands);
        let (value, holds) = match (&*op.name, &kinds[..]) {
            (ADDRESS, _) | ("memref.load", [Some(Holds::List), ..]) => (&op.results[0], Holds::Address),
            ("memref.store", [Some(Holds::Address), ..]) => (&op.operands[1], Holds::List),
            ("memref.cast", [Some(Holds::List)]) => (&op.results[0], Holds::List),
            // Nothing is stored to a list that is empty, so only its use shows what it is.
            ("arith.cmpi", [Some(_), None]) => (&op.operands[1], Holds::Address),
            ("arith.cmpi", [None, Some(_)]) => (&op.operands[0], Holds::Address),
            ("memref.load", _) if self.kinds(symbol, &op.results) == [Some(Holds::Address)] => {
                (&op.operands[0], Holds::List)
            }
            ("memref.cast", _) if self.kinds(symbol, &op.results) == [Some(Holds::List)] => {
                (&op.operands[0], Holds::List)
            }
            ("func.call", _) if let Some((callee, parameters)) = self.parameters(op) => {
                for (operand, parameter) in op.operands.iter().zip(parameters) {
                    let both = [(symbol, operand.number), (callee, parameter.number)];
                    if let Some(holds) = both.iter().find_map(|value| self.holds.get(value).copied()) {
                        self.holds.extend(both.map(|value| (value, holds)));
                    }
                }
                return;
            }
            _ => return,
        };
        self.holds.insert((symbol, value.number), holds);
    }

    fn are_only_compared(&self) -> bool {
        let is_plain = |kinds: &[Option<Holds>]| kinds.iter().all(Option::is_none);
        let is_allowed = |(symbol, op): (usize, &Op)| {
            let (operands, results) = (self.kinds(symbol, &op.operands), self.kinds(symbol, &op.results));
            let arguments = op.blocks.iter().flat_map(|block| &block.arguments).map(|(value, _)| value);
            let is_callee = symbol > 0 && std::ptr::eq(op, self.symbols[symbol]);
            let later_blocks = op.blocks.iter().skip(1).flat_map(|block| &block.arguments).map(|(value, _)| value);
            let are_arguments_plain = match is_callee {
                true => is_plain(&self.kinds(symbol, later_blocks)),
                false => is_plain(&self.kinds(symbol, arguments)),
            };
            are_arguments_plain
                && match (&*op.name, &operands[..]) {
                    ("arith.cmpi", [Some(_), Some(_)]) => {
                        matches!(op.attribute("predicate"), Some(Attribute::Integer(0 | 1)))
                    }
                    ("memref.store", [Some(Holds::Address), Some(Holds::List), rest @ ..])
                    | (
                        "memref.load" | "memref.dim" | "memref.cast" | "memref.dealloc",
                        [Some(Holds::List), rest @ ..],
                    ) => is_plain(rest),
                    (ADDRESS | "memref.alloc" | "memref.alloca", _) => is_plain(&operands),
                    ("func.call", _) if let Some((callee, parameters)) = self.parameters(op) => {
                        operands == self.kinds(callee, parameters) && is_plain(&results)
                    }
                    _ => is_plain(&operands) && is_plain(&results),
                }
        };
        self.ops().into_iter().all(is_allowed)
    }
}
