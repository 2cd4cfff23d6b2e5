//! The lines of a BTOR2 file, and terms as such lines.

use cgra_tv_ir::term::{Bits, BlackBox, Op, Term, Terms};
use rustc_hash::FxHashMap;

/// The number of a line.
pub type Id = usize;

#[derive(Default)]
pub struct Writer {
    lines: Vec<String>,
    sorts: FxHashMap<(u32, u8), Id>,
    functions: FxHashMap<BlackBox, Id>,
}

impl Writer {
    pub fn line(&mut self, text: String) -> Id {
        self.lines.push(text);
        self.lines.len()
    }

    pub fn sort(&mut self, width: u32, index_width: u8) -> Id {
        if let Some(&known) = self.sorts.get(&(width, index_width)) {
            return known;
        }
        let text = match index_width {
            0 => format!("sort bitvec {width}"),
            _ => format!("sort array {} {}", self.sort(index_width.into(), 0), self.sort(width, 0)),
        };
        let sort = self.line(text);
        self.sorts.insert((width, index_width), sort);
        sort
    }

    pub fn of_sort(&mut self, name: &str, sort: Id, arguments: &[usize]) -> Id {
        self.line(arguments.iter().fold(format!("{name} {sort}"), |line, argument| format!("{line} {argument}")))
    }

    fn node(&mut self, name: &str, width: u32, arguments: &[usize]) -> Id {
        let sort = self.sort(width, 0);
        self.of_sort(name, sort, arguments)
    }

    pub fn constant(&mut self, value: &Bits) -> Id {
        let sort = self.sort(value.width(), 0);
        self.line(format!("const {sort} {:01$b}", value.to_big(), value.width() as usize))
    }

    /// An array with any contents, which never change.
    fn frozen_array(&mut self, width: u32, index_width: u8) -> Id {
        let sort = self.sort(width, index_width);
        let array = self.of_sort("state", sort, &[]);
        self.of_sort("next", sort, &[array, array]);
        array
    }

    /// BTOR2 has no functions, so a black box is a table.
    fn apply(&mut self, function: BlackBox, operands: &[Id]) -> Id {
        let known = self.functions.get(&function).copied();
        let table = known.unwrap_or_else(|| self.frozen_array(16, 16 * function.arity() as u8));
        self.functions.insert(function, table);
        let index = match *operands {
            [a, b] if Op::Apply(function).commutes() => {
                let ordered = [self.choose("ult", 16, a, b), self.choose("ugt", 16, a, b)];
                self.node("concat", 32, &ordered)
            }
            [a, b] => self.node("concat", 32, &[a, b]),
            _ => operands[0],
        };
        self.node("read", 16, &[table, index])
    }

    fn choose(&mut self, comparison: &str, width: u32, a: Id, b: Id) -> Id {
        let takes_first = self.node(comparison, 1, &[a, b]);
        self.node("ite", width, &[takes_first, a, b])
    }

    fn lookup(&mut self, entries: &[u64], width: u32, index: Id) -> Id {
        if entries.iter().all(|&entry| entry == entries[0]) {
            return self.constant(&Bits::new(width, entries[0]));
        }
        let (clear, set) = entries.split_at(entries.len() / 2);
        let position = clear.len().ilog2() as usize;
        let arguments = [
            self.node("slice", 1, &[index, position, position]),
            self.lookup(set, width, index),
            self.lookup(clear, width, index),
        ];
        self.node("ite", width, &arguments)
    }

    /// `ids` are the lines of the operands.
    pub fn operator(&mut self, terms: &Terms, term: Term, ids: &[Id]) -> Id {
        let node = terms.node(term);
        let added_bits = || (node.width - terms.width(node.operands()[0])) as usize;
        match node.op {
            Op::Umin => self.choose("ult", node.width, ids[0], ids[1]),
            Op::Umax => self.choose("ugt", node.width, ids[0], ids[1]),
            Op::Smin => self.choose("slt", node.width, ids[0], ids[1]),
            Op::Smax => self.choose("sgt", node.width, ids[0], ids[1]),
            Op::Extract { low } => {
                self.node("slice", node.width, &[ids[0], (low + node.width - 1) as usize, low as usize])
            }
            Op::Zext => self.node("uext", node.width, &[ids[0], added_bits()]),
            Op::Sext => self.node("sext", node.width, &[ids[0], added_bits()]),
            Op::Shl => self.node("sll", node.width, ids),
            Op::Lshr => self.node("srl", node.width, ids),
            Op::Ashr => self.node("sra", node.width, ids),
            Op::Lookup(table) => self.lookup(&terms.table(table), node.width, ids[0]),
            Op::Apply(function) => self.apply(function, ids),
            op => {
                let sort = self.sort(node.width, node.index_width);
                self.of_sort(&format!("{op:?}").to_lowercase(), sort, ids)
            }
        }
    }

    pub fn finish(self) -> String {
        self.lines.iter().enumerate().map(|(at, line)| format!("{} {line}\n", at + 1)).collect()
    }
}
