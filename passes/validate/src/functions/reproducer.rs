//! Both programs of a failure, each with a `main` that gives it the input and prints the result, for `mlir-runner`.

use cgra_tv_check::refinement::Subject;
use cgra_tv_dialects::ir::{Op, Type};
use cgra_tv_explain::function::Input;
use cgra_tv_ir::program::{Argument, Buffer, Contents, Scalar, Value, View};
use itertools::Itertools;

const ENTRY: &str = "cgra_tv_main";
/// A larger input is not written out.
const MAX_BYTES: u64 = 1 << 30;

/// `None` if the input is too large, or has a global among buffers that overlap.
pub fn files(functions: [&Op; 2], input: &Input) -> Option<Vec<(&'static str, String)>> {
    let is_pooled = |global: &Argument| matches!(&global.value, Value::View(view) if view.buffer.length.is_none());
    if input.interface.globals.values().any(is_pooled) {
        return None;
    }
    let script = format!(include_str!("run.sh.in"), llvm = shlex::try_quote(&llvm()).ok()?, entry = ENTRY);
    let [before, after] =
        functions.map(|function| Main { input, globals: String::new(), lines: Vec::new() }.around(function));
    Some(vec![("before.mlir", before?), ("after.mlir", after?), ("run.sh", script)])
}

/// The tarball's own, which is two or three folders up from its programs, or else the one that we were built with.
fn llvm() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let mut prefixes = program.ancestors().skip(2).take(2).map(|folder| folder.join("llvm"));
    let bundled = prefixes.find(|prefix| prefix.join("../lib/cgra-tv").is_dir() && prefix.join("bin").is_dir());
    bundled.map_or(env!("MLIR_SYS_220_PREFIX").into(), |prefix| prefix.display().to_string())
}

struct Main<'a> {
    input: &'a Input<'a>,
    globals: String,
    lines: Vec<String>,
}

fn literal(shown: &str, element: Scalar) -> &str {
    match (shown, element) {
        ("0", Scalar::Integer(1)) => "false",
        ("1", Scalar::Integer(1)) => "true",
        _ => shown.split(' ').next().unwrap_or(shown),
    }
}

fn quoted(symbol: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || byte == b'_' { char::from(byte).into() } else { format!("\\{byte:02X}") }
    };
    format!("@\"{}\"", symbol.bytes().map(escape).collect::<String>())
}

impl Main<'_> {
    fn value(&mut self, definition: String) -> String {
        self.lines.push(format!("%{} = {definition}", self.lines.len()));
        format!("%{}", self.lines.len() - 1)
    }

    fn index(&mut self, number: u64) -> String {
        self.value(format!("arith.constant {} : index", number as i64))
    }

    fn constant(&mut self, shown: &str, element: Scalar) -> String {
        let suffix = if element == Scalar::Integer(1) { String::new() } else { format!(" : {element}") };
        self.value(format!("arith.constant {}{suffix}", literal(shown, element)))
    }

    /// One past the last address of a buffer.
    fn length(&self, buffer: &Buffer) -> Option<u64> {
        let views = self.input.interface.memrefs().filter(|(_, view)| view.buffer.number == buffer.number);
        let end = |view: &View| {
            let reach =
                |(&size, &stride)| self.input.number(size).saturating_sub(1).checked_mul(self.input.number(stride));
            view.sizes
                .iter()
                .zip(&view.strides)
                .try_fold(self.input.number(view.offset) + 1, |end, axis| end.checked_add(reach(axis)?))
        };
        views.map(|(_, view)| end(view)).try_fold(1, |most: u64, end| Some(most.max(end?)))
    }

    /// A buffer from the address `start` on, as a `memref<?x…>`.
    fn flat(&mut self, buffer: &Buffer, element: Scalar, start: u64) -> Option<String> {
        let (length, bytes) = (self.length(buffer)?, u64::from(element.width().div_ceil(8).next_power_of_two()));
        let size = self.index(length - start.min(length));
        if let Some((name, global)) = self.input.interface.globals.iter().find(|(_, global)| global.name == buffer.name)
        {
            let whole = self.value(format!("memref.get_global {} : {}", quoted(name), global.spelling));
            return Some(self.value(format!("memref.reinterpret_cast {whole} to offset: [0], sizes: [{size}], strides: [1] : {} to memref<?x{element}>", global.spelling)));
        }
        let (name, sort) = (
            format!("@{ENTRY}_{}", buffer.number.index()),
            format!("memref<{}xi8>", length.checked_mul(bytes).filter(|&all| all <= MAX_BYTES)?),
        );
        let global = format!("memref.global \"private\" {name} : {sort} = dense<0> {{alignment = 64}}\n");
        if !self.globals.contains(&global) {
            self.globals += &global;
        }
        let (raw, shift) = (self.value(format!("memref.get_global {name} : {sort}")), self.index(start * bytes));
        Some(self.value(format!("memref.view {raw}[{shift}][{size}] : {sort} to memref<?x{element}>")))
    }

    fn argument(&mut self, argument: &Argument, given: &Type, element: Scalar) -> Option<String> {
        let (input, spelling) = (self.input, given.to_string());
        let Value::View(view) = &argument.value else {
            let lanes = argument
                .value
                .lanes()
                .iter()
                .map(|lane| self.constant(&input.show(element, lane.value), element))
                .collect_vec();
            return Some(if matches!(given, Type::Vector(_)) {
                self.value(format!("vector.from_elements {} : {spelling}", lanes.join(", ")))
            } else {
                lanes.concat()
            });
        };
        let start = input.number(argument.start);
        let (flat, offset) = (self.flat(&view.buffer, element, start)?, self.index(input.number(view.offset) - start));
        let [sizes, strides] = [&view.sizes, &view.strides]
            .map(|words| words.iter().map(|&word| self.index(input.number(word))).join(", "));
        let loose = format!(
            "memref<{}{element}, strided<[{}], offset: ?>>",
            "?x".repeat(view.sizes.len()),
            vec!["?"; view.sizes.len()].join(", ")
        );
        let shaped = self.value(format!("memref.reinterpret_cast {flat} to offset: [{offset}], sizes: [{sizes}], strides: [{strides}] : memref<?x{element}> to {loose}"));
        Some(self.value(format!("memref.cast {shaped} : {loose} to {spelling}")))
    }

    fn around(mut self, function: &Op) -> Option<String> {
        let input = self.input;
        for (buffer, address, shown) in &input.cells {
            if *address < self.length(buffer)? {
                let (flat, at, value) =
                    (self.flat(buffer, buffer.element, 0)?, self.index(*address), self.constant(shown, buffer.element));
                self.lines.push(format!("memref.store {value}, {flat}[{at}] : memref<?x{}>", buffer.element));
            }
        }
        let given = function.argument_types();
        let argument = |(argument, given): (&Argument, &&Type)| {
            self.argument(argument, given, given.sort(function.place()).ok()?.element)
        };
        let operands: Vec<String> =
            input.interface.arguments.iter().zip(&given).map(argument).collect::<Option<_>>()?;
        let returned = function.result_types();
        let results = if returned.is_empty() { String::new() } else { format!("%result:{} = ", returned.len()) };
        let (dialect, name) = (function.name.split('.').next()?, quoted(function.string("sym_name").ok()?));
        self.lines.push(format!(
            "{results}{dialect}.call {name}({}) : ({}) -> ({})",
            operands.join(", "),
            given.iter().format(", "),
            returned.iter().format(", ")
        ));
        let (memrefs, others): (Vec<_>, Vec<_>) = returned.iter().enumerate().partition(|(_, sort)| sort.is_memref());
        match input.subject {
            Subject::Cell(buffer, address) if buffer.contents == Contents::Shared => {
                let (flat, at) = (self.flat(buffer, buffer.element, 0)?, self.index(input.number(*address)));
                let word = self.value(format!("memref.load {flat}[{at}] : memref<?x{}>", buffer.element));
                self.lines.push(format!("vector.print {word} : {}", buffer.element));
            }
            Subject::Cell(buffer, address) => {
                let [(position, sort)] = memrefs[..] else { return None };
                let at = input
                    .subscripts(buffer, input.number(*address))
                    .into_iter()
                    .map(|index| self.index(index))
                    .join(", ");
                let word = self.value(format!("memref.load %result#{position}[{at}] : {sort}"));
                self.lines.push(format!("vector.print {word} : {}", buffer.element));
            }
            _ => self
                .lines
                .extend(others.iter().map(|(position, sort)| format!("vector.print %result#{position} : {sort}"))),
        }
        let shared = input.interface.globals.keys().filter_map(|name| function.scope.as_ref()?.symbol(name));
        let symbols =
            function.with_symbols().chain(shared).filter_map(|symbol| symbol.printed.as_deref()).unique().join("\n");
        Some(format!(
            "{symbols}\n\n{}func.func @{ENTRY}() {{\n  {}\n  return\n}}\n",
            self.globals,
            self.lines.join("\n  ")
        ))
    }
}
