//! What upstream's tools make of a source.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::application::{Application, Argument};
use crate::{Outcome, succeed};

const LLVM: &str = env!("MLIR_SYS_220_PREFIX");

fn llvm_tool(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(format!("{LLVM}/bin/{name}"));
    command.current_dir(folder);
    command
}

pub fn affine_loops(linalg: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("linalg.mlir"), linalg).unwrap();
    succeed(llvm_tool("mlir-opt", folder.path()).args(["--convert-linalg-to-affine-loops", "linalg.mlir"])).unwrap()
}

/// Loops that print the bits of `%a{at}`, an element a line.
fn print(at: usize, argument: &Argument) -> String {
    let (memref, element, width) = (argument.memref(), &argument.element, argument.width());
    let axes = || argument.shape.iter().enumerate();
    let loops = axes().map(|(axis, extent)| format!("affine.for %i{axis} = 0 to {extent} {{")).join(" ");
    let (subscripts, ends) = (axes().map(|(axis, _)| format!("%i{axis}")).join(", "), "}".repeat(axes().len()));
    format!(
        "{loops}
           %value = affine.load %a{at}[{subscripts}] : {memref}
           %bits = arith.bitcast %value : {element} to i{width}
           %wide = arith.extui %bits : i{width} to i64
           func.call @printI64(%wide) : (i64) -> ()
           func.call @printNewline() : () -> ()
         {ends}\n"
    )
}

/// The source, and a `@main` that calls it on `data` and prints the outputs.
fn program(application: &Application, data: &[Vec<u16>]) -> String {
    let Application { text, name, arguments } = application;
    let (mut globals, mut before, mut after) = (String::new(), String::new(), String::new());
    for (at, (argument, values)) in arguments.iter().zip(data).enumerate() {
        let (memref, size) = (argument.memref(), argument.width().div_ceil(8) as usize);
        let bytes = values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
        globals += &format!("memref.global @argument{at} : {memref} = dense<\"0x{:02x}\">\n", bytes.format(""));
        before += &format!("%a{at} = memref.get_global @argument{at} : {memref}\n");
        if argument.is_output {
            after += &print(at, argument);
        }
    }
    let operands = (0..arguments.len()).map(|at| format!("%a{at}")).join(", ");
    let types = arguments.iter().map(Argument::memref).join(", ");
    let main = format!(
        "{globals}func.func private @printI64(i64)\nfunc.func private @printNewline()\n\
         func.func @main() {{\n{before}call @{name}({operands}) : ({types}) -> ()\n{after}return\n}}\n"
    );
    match text.rsplit_once('}') {
        Some((module, _)) if text.contains("module {") => format!("{module}{main}}}\n"),
        _ => format!("{text}{main}"),
    }
}

/// For each output, the elements that `mlir-runner` gives.
pub fn results(application: &Application, data: &[Vec<u16>], folder: &Path) -> Outcome<Vec<Vec<u16>>> {
    std::fs::write(folder.join("main.mlir"), program(application, data)).unwrap();
    let passes = ["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"];
    succeed(llvm_tool("mlir-opt", folder).args(passes).args(["main.mlir", "-o", "llvm.mlir"]))?;
    let library = format!("--shared-libs={LLVM}/lib/libmlir_c_runner_utils.so");
    let printed = succeed(llvm_tool("mlir-runner", folder).args(["llvm.mlir", "--entry-point-result=void", &library]))?;
    let mut values = printed.lines().map(|line| line.parse().unwrap());
    let outputs = application.arguments.iter().filter(|argument| argument.is_output);
    Ok(outputs.map(|output| (0..output.count()).map(|_| values.next().unwrap()).collect()).collect())
}
