//! Both programs of a failure, each with a `main` that gives it the input and prints the result, for `mlir-runner`.

mod call;
mod memory;
mod stubs;
mod writer;

use cgra_tv_dialects::ir::Op;
use cgra_tv_explain::function::Input;
use cgra_tv_ir::program::{Argument, Side};
use itertools::Itertools;

use writer::Writer;

const ENTRY: &str = "cgra_tv_main";

/// `None` if the input is too large, or if it needs what `main` cannot set up.
pub fn files(functions: [&Op; 2], input: &Input) -> Option<Vec<(&'static str, String)>> {
    // A global among buffers that overlap, or the memory that loaded pointers lead to.
    let has_no_place = |global: &Argument| {
        !global.is_outside()
            && (!global.name.starts_with('@') || global.view().is_some_and(|view| view.buffer.length.is_none()))
    };
    if input.interface.globals.values().any(has_no_place) {
        return None;
    }
    let script = format!(include_str!("run.sh.in"), llvm = shlex::try_quote(&llvm()).ok()?, entry = ENTRY);
    let [before, after] = Side::BOTH.map(|side| program(functions, side, input));
    Some(vec![("before.mlir", before?), ("after.mlir", after?), ("run.sh", script)])
}

/// The tarball's own, which is two or three folders up from its programs, or else the one that we were built with.
fn llvm() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let mut prefixes = program.ancestors().skip(2).take(2).map(|folder| folder.join("llvm"));
    let bundled = prefixes.find(|prefix| prefix.join("../lib/cgra-tv").is_dir() && prefix.join("bin").is_dir());
    bundled.map_or(env!("MLIR_SYS_220_PREFIX").into(), |prefix| prefix.display().to_string())
}

fn program(functions: [&Op; 2], side: Side, input: &Input) -> Option<String> {
    let (function, mut main) = (functions[side], Main { input, globals: String::new(), body: Writer::default() });
    main.fill_memory()?;
    main.call_and_print(functions[Side::Earlier], function)?;
    let shared = input.interface.globals.keys().filter_map(|name| function.scope.as_ref()?.symbol(name));
    let symbols: Vec<String> = function
        .with_symbols()
        .chain(shared)
        .map(|symbol| stubs::definition(symbol, function, side, input))
        .collect::<Option<_>>()?;
    Some(format!(
        "{}\n\n{}func.func @{ENTRY}() {{\n{}  return\n}}\n",
        symbols.iter().unique().join("\n"),
        main.globals,
        main.body
    ))
}

/// The entry point, as far as it is written.
struct Main<'a> {
    input: &'a Input<'a>,
    globals: String,
    body: Writer,
}
