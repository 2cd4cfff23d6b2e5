//! A program as MLIR. A value is computed in the bits that its user needs, or in the fewest that hold it.

use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::halide::graph::{NodeId, Operation, Operator};
use crate::halide::intervals::{Intervals, hull};
use crate::halide::program::{Item, MemoryId, Program, Role};
use crate::halide::syntax::Type;

/// In place of a width: the value as a `bf16`.
const FLOAT: u32 = 0;

struct Printer<'p> {
    program: &'p Program<'p>,
    word_bits: u32,
    /// The memories that keep whole elements, and those that turn out to need that too.
    wide: &'p FxHashSet<MemoryId>,
    too_narrow: Vec<MemoryId>,
    intervals: Intervals<'p>,
    spans: FxHashMap<NodeId, Span>,
    lines: Vec<(String, Place)>,
    memories: FxHashMap<MemoryId, String>,
    /// The names of the memories, and of the loops around this line.
    taken: FxHashSet<String>,
    indices: Vec<String>,
    loops: Vec<Span>,
    loads: FxHashMap<NodeId, String>,
    /// What was computed since a loop was last entered or left, by its width.
    values: FxHashMap<(NodeId, u32), String>,
    /// Where the next line comes from.
    token: &'p str,
}

/// Each line with the place that it comes from.
pub fn function<'p>(program: &'p Program<'p>) -> Result<Vec<(String, Place)>> {
    let mut wide = FxHashSet::default();
    loop {
        let mut printer = Printer::new(program, &wide);
        printer.signature();
        let globals = printer.tables();
        printer.items(&program.body)?;
        printer.token = program.token;
        for line in ["return".into(), "}".into()].into_iter().chain(globals) {
            printer.line(line);
        }
        let Printer { lines, too_narrow, .. } = printer;
        if too_narrow.is_empty() {
            return Ok(lines);
        }
        wide.extend(too_narrow);
    }
}

/// Without the `$1` by which Halide tells namesakes apart.
fn identifier(name: &str) -> String {
    let stem = name.rsplit_once('$').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |own| own.0);
    let plain = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if plain.starts_with(|first: char| !first.is_ascii_digit()) { plain } else { format!("_{plain}") }
}

fn sign(of: Type) -> char {
    if of.is_signed { 's' } else { 'u' }
}

impl<'p> Printer<'p> {
    fn new(program: &'p Program<'p>, wide: &'p FxHashSet<MemoryId>) -> Self {
        Self {
            program,
            word_bits: program.graph.word_bits,
            wide,
            too_narrow: Vec::new(),
            intervals: Intervals::new(program),
            spans: FxHashMap::default(),
            lines: Vec::new(),
            memories: FxHashMap::default(),
            taken: FxHashSet::default(),
            indices: Vec::new(),
            loops: Vec::new(),
            loads: FxHashMap::default(),
            values: FxHashMap::default(),
            token: program.token,
        }
    }

    fn signature(&mut self) {
        self.line(format!("func.func @{}(", identifier(&self.program.name)));
        for (position, &memory) in self.program.arguments.iter().enumerate() {
            let (separator, name) = (if position > 0 { ", " } else { "" }, self.declare(memory));
            self.line(format!("{separator}{name}: {}", self.memory_type(memory)));
        }
        self.line(") {".into());
    }

    /// Gives the globals, which stand after the function.
    fn tables(&mut self) -> Vec<String> {
        let mut globals = Vec::new();
        for (memory, own) in self.program.memories.iter_enumerated() {
            let Role::Table(entries) = &own.role else { continue };
            let (name, table_type) = (self.declare(memory), self.memory_type(memory));
            let symbol = format!("@\"table {}\"", memory.index());
            self.line(format!("{name} = memref.get_global {symbol} : {table_type}"));
            let kept = Type::integer(false, self.kept_bits(memory));
            let entries = entries.iter().map(|&entry| kept.wrapped(entry)).format(", ");
            globals.push(format!("memref.global \"private\" constant {symbol} : {table_type} = dense<[{entries}]>"));
        }
        globals
    }

    fn line(&mut self, line: String) {
        self.lines.push((line, self.program.text.place_of(self.token)));
    }

    fn assign(&mut self, operation: String) -> String {
        let stem = operation.split(['.', ' ']).nth(1).unwrap_or_default();
        let name = format!("%{stem}.{}", self.lines.len());
        self.line(format!("{name} = {operation}"));
        name
    }

    fn fresh(&mut self, stem: &str) -> String {
        let stem = identifier(stem);
        let mut names = std::iter::once(format!("%{stem}")).chain((1..).map(|number| format!("%{stem}_{number}")));
        names.find(|name| self.taken.insert(name.clone())).expect("names do not run out")
    }

    fn declare(&mut self, memory: MemoryId) -> String {
        self.token = self.program.memories[memory].name;
        let name = self.fresh(self.token);
        self.memories.insert(memory, name.clone());
        name
    }

    /// Of an element that is wider than a word and no argument's, only the low word is kept, unless more is needed.
    fn kept_bits(&self, memory: MemoryId) -> u32 {
        let own = &self.program.memories[memory];
        match own.role {
            Role::Allocation { .. } | Role::Table(_) if !self.wide.contains(&memory) && !own.element.is_float => {
                own.element.bits.min(self.word_bits)
            }
            _ => own.element.bits,
        }
    }

    fn memory_type(&self, memory: MemoryId) -> String {
        let (own, bits) = (&self.program.memories[memory], self.kept_bits(memory));
        let element = if own.element.is_float { "bf16".into() } else { format!("i{bits}") };
        match own.role {
            Role::Scalar => element,
            Role::Table(ref entries) => format!("memref<{}xi{bits}>", entries.len()),
            _ => format!("memref<{}{element}>", own.axes.iter().map(|(extent, _)| format!("{extent}x")).join("")),
        }
    }

    /// [`Self::element`] where subscripts depend on data.
    fn addressed(&mut self, memory: MemoryId, subscripts: &[NodeId]) -> Result<String> {
        let subscripts: Vec<String> = subscripts.iter().map(|&own| self.subscript(own)).try_collect()?;
        Ok(format!("{}[{}] : {}", self.memories[&memory], subscripts.join(", "), self.memory_type(memory)))
    }

    fn subscript(&mut self, id: NodeId) -> Result<String> {
        if let Some(expr) = self.program.graph.as_index(id) {
            return Ok(self.index(expr));
        }
        let own = self.narrowest_type(&[id])?;
        let (value, name) = (self.value(id, own.bits)?, if own.is_signed { "index_cast" } else { "index_castui" });
        Ok(self.assign(format!("arith.{name} {value} : i{} to index", own.bits)))
    }

    fn stored(&mut self, value: NodeId, memory: MemoryId) -> Result<String> {
        if self.program.memories[memory].element.is_float {
            self.float(value)
        } else {
            self.value(value, self.kept_bits(memory))
        }
    }

    fn element(&self, memory: MemoryId, position: &Expr) -> String {
        // `Expr` calls its indices d0, d1 and so on, and the only other d is in `floordiv`.
        let named = |subscript: &Expr| {
            let levels = self.indices.iter().enumerate().rev();
            let marked = subscript.to_string().replace('d', "#").replace("#iv", "div");
            levels.fold(marked, |text, (level, name)| text.replace(&format!("#{level}"), name))
        };
        let subscripts = self.program.memories[memory].subscripts(position, &self.loops);
        format!(
            "{}[{}] : {}",
            self.memories[&memory],
            subscripts.iter().map(named).join(", "),
            self.memory_type(memory)
        )
    }

    fn items(&mut self, items: &'p [Item]) -> Result<()> {
        for item in items {
            match item {
                &Item::Allocate(memory) if matches!(self.program.memories[memory].role, Role::Table(_)) => {}
                &Item::Allocate(memory) => {
                    let name = self.declare(memory);
                    self.line(format!("{name} = memref.alloc() : {}", self.memory_type(memory)));
                }
                &Item::Load(id) => {
                    self.token = self.program.graph[id].token;
                    let load = match &self.program.graph[id].operation {
                        Operation::Load { memory, position } => {
                            format!("affine.load {}", self.element(*memory, position))
                        }
                        Operation::Gather { memory, subscripts } => {
                            format!("memref.load {}", self.addressed(*memory, subscripts)?)
                        }
                        _ => unreachable!("a load"),
                    };
                    let name = self.assign(load);
                    self.loads.insert(id, name);
                }
                Item::Store { memory, position, value, token } => {
                    let value = self.stored(*value, *memory)?;
                    self.token = token;
                    self.line(format!("affine.store {value}, {}", self.element(*memory, position)));
                }
                Item::Scatter { memory, subscripts, value, token } => {
                    let (value, element) = (self.stored(*value, *memory)?, self.addressed(*memory, subscripts)?);
                    self.token = token;
                    self.line(format!("memref.store {value}, {element}"));
                }
                Item::Loop { name, extent, body } => self.repeat(name, *extent, body)?,
            }
        }
        Ok(())
    }

    fn repeat(&mut self, name: &'p str, extent: Int, body: &'p [Item]) -> Result<()> {
        let index = self.fresh(name.rsplit('.').find(|&part| part != "rebased" && part != "$n").unwrap_or(name));
        self.token = name;
        self.line(format!("affine.for {index} = 0 to {extent} {{"));
        self.indices.push(index.clone());
        self.loops.push(Span { low: 0, high: extent - 1 });
        self.values.clear();
        self.items(body)?;
        self.values.clear();
        self.loops.pop();
        self.indices.pop();
        self.taken.remove(&index);
        self.line("}".into());
        Ok(())
    }

    fn span(&mut self, id: NodeId) -> Span {
        self.intervals.span(id, None, &mut self.spans)
    }

    /// The narrowest type of at least a word that holds them all.
    fn narrowest_type(&mut self, values: &[NodeId]) -> Result<Type> {
        let span = values.iter().map(|&id| self.span(id)).reduce(hull).expect("a value");
        let types = [self.word_bits, 32, 64].map(|bits| Type::integer(span.low < 0, bits));
        types.into_iter().find(|own| own.holds(span)).ok_or_else(|| self.refusal("this needs more than 64 bits".into()))
    }

    fn refusal(&self, message: String) -> Error {
        Error::unmodelled(&self.program.text.place_of(self.token), message)
    }

    fn constant(&mut self, number: Int, bits: u32) -> String {
        self.assign(format!("arith.constant {} : i{bits}", Type::integer(bits > 1, bits).wrapped(number)))
    }

    fn resized(&mut self, value: String, from: Type, bits: u32) -> String {
        let name = if bits < from.bits { "trunc".into() } else { format!("ext{}", sign(from)) };
        if bits == from.bits {
            value
        } else {
            self.assign(format!("arith.{name}i {value} : i{} to i{bits}", from.bits))
        }
    }

    fn arithmetic(&mut self, name: &str, a: &str, b: &str, bits: u32) -> String {
        self.assign(format!("arith.{name} {a}, {b} : i{bits}"))
    }

    fn applied(&mut self, name: &str, a: NodeId, b: NodeId, bits: u32) -> Result<String> {
        let (a, b) = (self.value(a, bits)?, self.value(b, bits)?);
        Ok(self.arithmetic(name, &a, &b, bits))
    }

    fn index(&mut self, expr: &Expr) -> String {
        let dimensions = (0..self.indices.len()).map(|level| format!("d{level}")).join(", ");
        self.assign(format!("affine.apply affine_map<({dimensions}) -> ({expr})>({})", self.indices.join(", ")))
    }

    /// Its low `bits`, in two's complement.
    fn value(&mut self, id: NodeId, bits: u32) -> Result<String> {
        if let Some(known) = self.values.get(&(id, bits)) {
            return Ok(known.clone());
        }
        let user = std::mem::replace(&mut self.token, self.program.graph[id].token);
        let value = recurse(|| self.computed(id, bits))?;
        self.token = user;
        self.values.insert((id, bits), value.clone());
        Ok(value)
    }

    /// Computes it in the type `own`, which holds it, and then resizes it.
    fn through(&mut self, id: NodeId, own: Type, bits: u32) -> Result<String> {
        self.value(id, own.bits).map(|value| self.resized(value, own, bits))
    }

    fn computed(&mut self, id: NodeId, bits: u32) -> Result<String> {
        let (span, program) = (self.span(id), self.program);
        let narrowest =
            if Type::BOOL.holds(span) && self.is_boolean(id) { Ok(Type::BOOL) } else { self.narrowest_type(&[id]) };
        match (&program.graph[id].operation, narrowest) {
            _ if span.low == span.high => Ok(self.constant(span.low, bits)),
            (_, Ok(own)) if own.bits < bits => self.through(id, own, bits),
            (Operation::Index(expr), _) => {
                let index = self.index(expr);
                Ok(self.assign(format!("arith.index_cast {index} : index to i{bits}")))
            }
            (&(Operation::Load { memory, .. } | Operation::Gather { memory, .. }), _) => {
                if program.memories[memory].element.is_float {
                    return self.bits_of_float(id, bits);
                }
                Ok(self.widened(self.loaded(id, memory), memory, span, bits))
            }
            (&Operation::Lookup { table, position }, _) => {
                let entry = self.table_entry(table, position)?;
                Ok(self.widened(entry, table, span, bits))
            }
            (Operation::Float(..) | Operation::ToFloat(_), _) => self.bits_of_float(id, bits),
            (&Operation::ToInteger(to, value), _) => {
                let float = self.float(value)?;
                let integer = self.assign(format!("arith.fpto{}i {float} : bf16 to i{}", sign(to), to.bits));
                Ok(self.resized(integer, to, bits))
            }
            (&Operation::Wrap(to, value), _) if bits <= to.bits || to.holds(self.span(value)) => {
                self.value(value, bits)
            }
            (&Operation::Wrap(to, value), _) => self.through(value, to, bits),
            (&Operation::Select(condition, if_set, if_clear), _) => {
                let condition = self.value(condition, 1)?;
                self.applied(&format!("select {condition},"), if_set, if_clear, bits)
            }
            (&Operation::Abs(value), _) if self.span(value).low >= 0 => self.value(value, bits),
            (&Operation::Abs(value), _) => {
                let own = self.narrowest_type(&[value])?;
                let value = self.value(value, own.bits)?;
                let magnitude = self.assign(format!("math.absi {value} : i{}", own.bits));
                Ok(self.resized(magnitude, Type { is_signed: false, ..own }, bits))
            }
            (&Operation::Binary(operator, a, b), _) => {
                let (value, own) = self.binary(operator, a, b, bits)?;
                Ok(self.resized(value, own, bits))
            }
        }
    }

    fn table_entry(&mut self, table: MemoryId, position: NodeId) -> Result<String> {
        let index = match self.program.graph.as_index(position) {
            Some(expr) => self.index(expr),
            None => {
                let word = self.value(position, self.word_bits)?;
                self.assign(format!("arith.index_castui {word} : i{} to index", self.word_bits))
            }
        };
        Ok(self.assign(format!("memref.load {}[{index}] : {}", self.memories[&table], self.memory_type(table))))
    }

    /// Whether it is a test or logic on tests, which the fabric computes on bits.
    fn is_boolean(&self, id: NodeId) -> bool {
        let is_bit = |id: NodeId| Type::BOOL.holds(self.program.graph[id].span);
        match self.program.graph[id].operation {
            Operation::Binary(Operator::And | Operator::Or | Operator::Xor, a, b) => is_bit(a) && is_bit(b),
            Operation::Binary(operator, ..) => matches!(operator, Operator::Less | Operator::Equal),
            _ => false,
        }
    }

    fn widened(&mut self, element: String, memory: MemoryId, span: Span, bits: u32) -> String {
        let kept = Type::integer(span.low < 0, self.kept_bits(memory));
        if bits > kept.bits && !kept.holds(span) && !self.wide.contains(&memory) {
            self.too_narrow.push(memory);
        }
        self.resized(element, kept, bits)
    }

    /// What a load returned, or a scalar parameter.
    fn loaded(&self, id: NodeId, memory: MemoryId) -> String {
        self.loads.get(&id).unwrap_or(&self.memories[&memory]).clone()
    }

    /// The `bf16` that has the low bits of this value.
    fn float(&mut self, id: NodeId) -> Result<String> {
        if let Some(known) = self.values.get(&(id, FLOAT)) {
            return Ok(known.clone());
        }
        let user = std::mem::replace(&mut self.token, self.program.graph[id].token);
        let value = recurse(|| self.computed_float(id))?;
        self.token = user;
        self.values.insert((id, FLOAT), value.clone());
        Ok(value)
    }

    fn computed_float(&mut self, id: NodeId) -> Result<String> {
        let operation = match self.program.graph[id].operation {
            _ if let Some(bits) = self.program.graph.as_constant(id) => format!("constant {bits:#06x} : bf16"),
            Operation::Load { memory, .. } | Operation::Gather { memory, .. }
                if self.program.memories[memory].element.is_float =>
            {
                return Ok(self.loaded(id, memory));
            }
            Operation::Float(name, a, b) => format!("{name} {}, {} : bf16", self.float(a)?, self.float(b)?),
            Operation::ToFloat(value) => {
                let own = self.narrowest_type(&[value])?;
                format!("{}itofp {} : i{} to bf16", sign(own), self.value(value, own.bits)?, own.bits)
            }
            Operation::Select(condition, a, b) => {
                format!("select {}, {}, {} : bf16", self.value(condition, 1)?, self.float(a)?, self.float(b)?)
            }
            _ => format!("bitcast {} : i16 to bf16", self.value(id, 16)?),
        };
        Ok(self.assign(format!("arith.{operation}")))
    }

    /// The low `bits` of a float.
    fn bits_of_float(&mut self, id: NodeId, bits: u32) -> Result<String> {
        let float = self.float(id)?;
        let word = self.assign(format!("arith.bitcast {float} : bf16 to i16"));
        Ok(self.resized(word, Type::BFLOAT16, bits))
    }

    /// The result has either `bits`, or a type that holds it.
    fn binary(&mut self, operator: Operator, a: NodeId, b: NodeId, bits: u32) -> Result<(String, Type)> {
        let (low_bits, second) = (Type::integer(false, bits), self.span(b));
        let exponent = (second.low == second.high && second.low.count_ones() == 1).then(|| second.low.trailing_zeros());
        let name = match operator {
            Operator::Add => "addi",
            Operator::Sub => "subi",
            Operator::Mul => "muli",
            Operator::And => "andi",
            Operator::Or => "ori",
            Operator::Xor => "xori",
            Operator::Min | Operator::Max => {
                let (own, name) =
                    (self.narrowest_type(&[a, b])?, if operator == Operator::Min { "min" } else { "max" });
                return Ok((self.applied(&format!("{name}{}i", sign(own)), a, b, own.bits)?, own));
            }
            Operator::Less | Operator::Equal => return Ok((self.comparison(operator, a, b)?, Type::BOOL)),
            Operator::ShiftLeft => {
                return self.shift("shli", a, b, Type { bits: bits.max(self.word_bits), ..low_bits });
            }
            Operator::ShiftRight => {
                let own = self.narrowest_type(&[a])?;
                return self.shift(&format!("shr{}i", sign(own)), a, b, own);
            }
            Operator::Quotient if let Some(exponent) = exponent => {
                let own = self.narrowest_type(&[a])?;
                let (value, distance) =
                    (self.value(a, own.bits)?, self.constant(exponent.min(own.bits - 1).into(), own.bits));
                return Ok((self.arithmetic(&format!("shr{}i", sign(own)), &value, &distance, own.bits), own));
            }
            Operator::Remainder if exponent.is_some() => {
                let (value, mask) = (self.value(a, bits)?, self.constant(second.low - 1, bits));
                return Ok((self.arithmetic("andi", &value, &mask, bits), low_bits));
            }
            Operator::Quotient | Operator::Remainder => return self.division(operator, a, b),
        };
        Ok((self.applied(name, a, b, bits)?, low_bits))
    }

    fn comparison(&mut self, operator: Operator, a: NodeId, b: NodeId) -> Result<String> {
        let (own, graph) = (self.narrowest_type(&[a, b])?, &self.program.graph);
        let name =
            |of: Type| if operator == Operator::Less { format!("cmpi {}lt,", sign(of)) } else { "cmpi eq,".into() };
        let Some((a, b)) = graph.as_index(a).zip(graph.as_index(b)) else {
            return self.applied(&name(own), a, b, own.bits);
        };
        let (a, b) = (self.index(a), self.index(b));
        Ok(self.assign(format!("arith.{} {a}, {b} : index", name(Type::INT32))))
    }

    /// `arith` has no result for a distance past the width, which may be less than that of Halide's type.
    fn shift(&mut self, name: &str, value: NodeId, distance: NodeId, own: Type) -> Result<(String, Type)> {
        let (bits, last) = (own.bits, Int::from(own.bits - 1));
        if self.span(distance).high <= last {
            return Ok((self.applied(name, value, distance, bits)?, own));
        }
        let (value, distance, last) =
            (self.value(value, bits)?, self.value(distance, bits)?, self.constant(last, bits));
        let limited = self.arithmetic("minui", &distance, &last, bits);
        let shifted = self.arithmetic(name, &value, &limited, bits);
        if own.is_signed {
            return Ok((shifted, own));
        }
        let (is_short, zero) = (self.arithmetic("cmpi ule,", &distance, &last, bits), self.constant(0, bits));
        Ok((self.arithmetic(&format!("select {is_short},"), &shifted, &zero, bits), own))
    }

    /// For a negative dividend, the quotient that is rounded down is the complement of its complement's.
    fn division(&mut self, operator: Operator, a: NodeId, b: NodeId) -> Result<(String, Type)> {
        let (dividend, divisor) = (self.narrowest_type(&[a])?, self.narrowest_type(&[b])?);
        let (bits, is_quotient) = (dividend.bits.max(divisor.bits), operator == Operator::Quotient);
        let unsigned = Type::integer(false, bits);
        if !dividend.is_signed {
            return Ok((self.applied(if is_quotient { "divui" } else { "remui" }, a, b, bits)?, unsigned));
        }
        let (a, b, last) = (self.value(a, bits)?, self.value(b, bits)?, self.constant((bits - 1).into(), bits));
        let signs = self.arithmetic("shrsi", &a, &last, bits);
        let natural = self.arithmetic("xori", &a, &signs, bits);
        let divided = self.arithmetic("divui", &natural, &b, bits);
        let quotient = self.arithmetic("xori", &divided, &signs, bits);
        if is_quotient {
            return Ok((quotient, Type::integer(true, bits)));
        }
        let multiple = self.arithmetic("muli", &quotient, &b, bits);
        Ok((self.arithmetic("subi", &a, &multiple, bits), unsigned))
    }
}
