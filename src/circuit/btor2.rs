//! Both circuits of a comparison side by side in BTOR2, with their real registers and no unrolling.
//!
//! One stream feeds both sides, each through as many registers as its port's cycle asks for.

use rustc_hash::FxHashMap;

use super::compare::Comparison;
use super::{Circuit, Variable};
use crate::term::{Bits, BlackBox, Op, Term, recurse};

/// The number of a line.
type Id = usize;

#[derive(Default)]
struct Writer {
    lines: Vec<String>,
    sorts: FxHashMap<(u32, u8), Id>,
    functions: FxHashMap<BlackBox, Id>,
}

/// A signal, and the bit that says that it is undefined.
type Signal = (Id, Option<Id>);

pub fn miter(comparison: &Comparison) -> String {
    let Comparison { before, after, streams, outputs, .. } = comparison;
    let mut writer = Writer::default();
    let sources: Vec<Id> = before.inputs.iter().map(|port| writer.node("input", port.port_type.width(), &[])).collect();
    let mut side = |circuit: &Circuit, streams: &[usize]| {
        let feed = |(port, &stream): (&super::Port, &usize)| {
            writer.delay(sources[stream], port.port_type.width(), port.cycle, None)
        };
        let inputs = circuit.inputs.iter().zip(streams).map(feed).collect();
        Side { circuit, inputs, signals: FxHashMap::default(), registers: Vec::new() }.outputs(&mut writer)
    };
    let earlier = side(before, &(0..before.inputs.len()).collect::<Vec<_>>());
    let later = side(after, streams);
    let (never, always) = (writer.constant(&Bits::new(1, 0)), writer.constant(&Bits::new(1, 1)));
    let mut bad = never;
    for (output, &counterpart) in outputs.iter().enumerate() {
        let (old, new) = (&before.outputs[output], &after.outputs[counterpart]);
        let cycle = old.cycle.max(new.cycle);
        let mut align = |(value, undefined): Signal, port: &super::Port| {
            let wait = cycle - port.cycle;
            (
                writer.delay(value, port.port_type.width(), wait, None),
                writer.delay(undefined.unwrap_or(never), 1, wait, None),
            )
        };
        let (old, new) = (align(earlier[output], old), align(later[counterpart], new));
        let is_due = writer.delay(always, 1, cycle, Some(never));
        let differs = writer.node("neq", 1, &[old.0, new.0]);
        let is_wrong = writer.node("or", 1, &[differs, new.1]);
        let is_defined = writer.node("not", 1, &[old.1]);
        let counts = writer.node("and", 1, &[is_due, is_defined]);
        let fails = writer.node("and", 1, &[counts, is_wrong]);
        bad = writer.node("or", 1, &[bad, fails]);
    }
    writer.line(format!("bad {bad}"));
    writer.lines.iter().enumerate().map(|(at, line)| format!("{} {line}\n", at + 1)).collect()
}

impl Writer {
    fn line(&mut self, text: String) -> Id {
        self.lines.push(text);
        self.lines.len()
    }

    fn sort(&mut self, width: u32, index_width: u8) -> Id {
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

    fn of_sort(&mut self, name: &str, sort: Id, arguments: &[usize]) -> Id {
        self.line(arguments.iter().fold(format!("{name} {sort}"), |line, argument| format!("{line} {argument}")))
    }

    fn node(&mut self, name: &str, width: u32, arguments: &[usize]) -> Id {
        let sort = self.sort(width, 0);
        self.of_sort(name, sort, arguments)
    }

    fn constant(&mut self, value: &Bits) -> Id {
        let sort = self.sort(value.width(), 0);
        self.line(format!("const {sort} {:01$b}", value.to_big(), value.width() as usize))
    }

    fn state(&mut self, width: u32, initial: Option<Id>) -> Id {
        let state = self.node("state", width, &[]);
        if let Some(initial) = initial {
            self.node("init", width, &[state, initial]);
        }
        state
    }

    fn delay(&mut self, value: Id, width: u32, cycles: u32, initial: Option<Id>) -> Id {
        (0..cycles).fold(value, |value, _| {
            let state = self.state(width, initial);
            self.node("next", width, &[state, value]);
            state
        })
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

    fn any(&mut self, bits: impl IntoIterator<Item = Option<Id>>) -> Option<Id> {
        bits.into_iter().flatten().reduce(|a, b| self.node("or", 1, &[a, b]))
    }
}

struct Side<'a> {
    circuit: &'a Circuit,
    inputs: Vec<Id>,
    signals: FxHashMap<Term, Signal>,
    /// Registers whose next value is still to be written.
    registers: Vec<(Signal, Term)>,
}

impl Side<'_> {
    fn outputs(mut self, writer: &mut Writer) -> Vec<Signal> {
        let circuit = self.circuit;
        let outputs = circuit.outputs.iter().map(|port| self.signal(writer, port.value)).collect();
        while let Some(((state, undefined), next)) = self.registers.pop() {
            let (value, next_undefined) = self.signal(writer, next);
            writer.node("next", circuit.terms.width(next), &[state, value]);
            if let Some(undefined) = undefined {
                let next_undefined = next_undefined.unwrap_or_else(|| writer.constant(&Bits::new(1, 0)));
                writer.node("next", 1, &[undefined, next_undefined]);
            }
        }
        outputs
    }

    fn signal(&mut self, writer: &mut Writer, term: Term) -> Signal {
        if let Some(&known) = self.signals.get(&term) {
            return known;
        }
        let node = self.circuit.terms.node(term);
        let signal = recurse(|| match self.circuit.variables.get(&term) {
            None => self.operator(writer, term),
            Some(&Variable::Input(position)) => (self.inputs[position], None),
            Some(Variable::Choice(_)) => (writer.constant(&Bits::new(node.width, 0)), None),
            Some(Variable::Open(_)) => (writer.node("input", node.width, &[]), None),
            Some(Variable::Fixed(_)) => (writer.frozen_array(node.width, node.index_width), None),
            Some(Variable::Register { next, reset, .. }) => {
                let initial = reset.as_ref().map(|value| writer.constant(value));
                let has_guards =
                    self.circuit.variables.values().any(|variable| matches!(variable, Variable::Guarded { .. }));
                let defined = has_guards.then(|| writer.constant(&Bits::new(1, 0)));
                let state = (writer.state(node.width, initial), defined.map(|defined| writer.state(1, Some(defined))));
                self.registers.push((state, *next));
                state
            }
            Some(&Variable::Guarded { value, undefined }) => {
                let (guarded, guard) = (self.signal(writer, value), self.signal(writer, undefined));
                (guarded.0, writer.any([guarded.1, Some(guard.0), guard.1]))
            }
        });
        self.signals.insert(term, signal);
        signal
    }

    fn operator(&mut self, writer: &mut Writer, term: Term) -> Signal {
        let terms = &self.circuit.terms;
        if let Some(value) = terms.as_constant(term) {
            return (writer.constant(&value), None);
        }
        let node = terms.node(term);
        let (ids, undefined): (Vec<Id>, Vec<Option<Id>>) =
            node.operands().iter().map(|&operand| self.signal(writer, operand)).unzip();
        let added_bits = || (node.width - terms.width(node.operands()[0])) as usize;
        let value = match node.op {
            Op::Umin => writer.choose("ult", node.width, ids[0], ids[1]),
            Op::Umax => writer.choose("ugt", node.width, ids[0], ids[1]),
            Op::Smin => writer.choose("slt", node.width, ids[0], ids[1]),
            Op::Smax => writer.choose("sgt", node.width, ids[0], ids[1]),
            Op::Extract { low } => {
                writer.node("slice", node.width, &[ids[0], (low + node.width - 1) as usize, low as usize])
            }
            Op::Zext => writer.node("uext", node.width, &[ids[0], added_bits()]),
            Op::Sext => writer.node("sext", node.width, &[ids[0], added_bits()]),
            Op::Shl => writer.node("sll", node.width, &ids),
            Op::Lshr => writer.node("srl", node.width, &ids),
            Op::Ashr => writer.node("sra", node.width, &ids),
            Op::Lookup(table) => writer.lookup(&terms.table(table), node.width, ids[0]),
            Op::Apply(function) => writer.apply(function, &ids),
            op => {
                let sort = writer.sort(node.width, node.index_width);
                writer.of_sort(&format!("{op:?}").to_lowercase(), sort, &ids)
            }
        };
        if node.op != Op::Ite || undefined[1..] == [None, None] {
            return (value, writer.any(undefined));
        }
        let never = writer.constant(&Bits::new(1, 0));
        let chosen = writer.node("ite", 1, &[ids[0], undefined[1].unwrap_or(never), undefined[2].unwrap_or(never)]);
        (value, writer.any([undefined[0], Some(chosen)]))
    }
}
