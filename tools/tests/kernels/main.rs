//! Random kernels through the whole flow, with upstream's `mlir-runner` as the outside judge.
//! `CGRA_TV_SEEDS=N` runs a longer campaign.

mod generate;

use std::path::Path;
use std::process::{Command, Output};

use cgra_tv_check::Status;
use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use cgra_tv_validate::kernel::{Rules, compare};
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use generate::{Kernel, kernel, sample, width};

const LLVM: &str = env!("MLIR_SYS_220_PREFIX");
const SAMPLES: usize = 24;

fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("CGRA_TV_SEEDS").map_or(default, |count| count.parse().unwrap())
}

fn succeed(command: &mut Command, kernel: &Kernel) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}\n{}\n{}", String::from_utf8_lossy(&stderr), kernel.text);
    String::from_utf8(stdout).unwrap()
}

fn cgra_tv(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgra-tv"));
    command.current_dir(folder).env_clear();
    command
}

fn compile(kernel: &Kernel) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.mlir"), &kernel.text).unwrap();
    succeed(cgra_tv(folder.path()).args(["compile", "kernel.mlir", "-o", "out"]), kernel);
    folder
}

fn streams(kernel: &Kernel, count: usize, seed: u64) -> Vec<Vec<u64>> {
    let mut random = Pcg64::seed_from_u64(seed);
    kernel.inputs.iter().map(|t| (0..count).map(|_| sample(t, &mut random)).collect()).collect()
}

/// For each output, its samples.
fn reference_results(kernel: &Kernel, streams: &[Vec<u64>], folder: &Path) -> Vec<Vec<u64>> {
    let (inputs, outputs) = (kernel.inputs.join(", "), kernel.outputs.join(", "));
    let mut main =
        String::from("func.func private @printI64(i64)\nfunc.func private @printNewline()\nfunc.func @main() {\n");
    for at in 0..SAMPLES {
        for (port, (stream, t)) in streams.iter().zip(&kernel.inputs).enumerate() {
            main += &format!("%a{at}_{port} = arith.constant {:#x} : {t}\n", stream[at]);
        }
        let arguments = (0..streams.len()).map(|port| format!("%a{at}_{port}")).join(", ");
        main += &format!("%r{at}:{} = call @kernel({arguments}) : ({inputs}) -> ({outputs})\n", kernel.outputs.len());
        for (port, t) in kernel.outputs.iter().enumerate() {
            let bits = width(t);
            main += &format!("%b{at}_{port} = arith.bitcast %r{at}#{port} : {t} to i{bits}\n");
            main += &format!("%w{at}_{port} = arith.extui %b{at}_{port} : i{bits} to i64\n");
            main += &format!("call @printI64(%w{at}_{port}) : (i64) -> ()\ncall @printNewline() : () -> ()\n");
        }
    }
    std::fs::write(folder.join("main.mlir"), format!("{}{main}return\n}}", kernel.text)).unwrap();
    // Not `--arith-expand`, whose maximumf and minimumf ignore the sign of a zero.
    let passes =
        ["--convert-math-to-llvm", "--convert-arith-to-llvm", "--convert-func-to-llvm", "main.mlir", "-o", "llvm.mlir"];
    succeed(Command::new(format!("{LLVM}/bin/mlir-opt")).current_dir(folder).args(passes), kernel);
    let library = format!("--shared-libs={LLVM}/lib/libmlir_c_runner_utils.so");
    let printed = succeed(
        Command::new(format!("{LLVM}/bin/mlir-runner")).current_dir(folder).args([
            "llvm.mlir",
            "--entry-point-result=void",
            &library,
        ]),
        kernel,
    );
    let count = kernel.outputs.len();
    (0..count)
        .map(|port| printed.lines().skip(port).step_by(count).map(|line| line.parse().unwrap()).collect())
        .collect()
}

#[test]
fn a_bitstream_gives_what_mlir_runner_gives() {
    for seed in seeds(20) {
        let kernel = kernel(seed);
        let (folder, streams) = (compile(&kernel), streams(&kernel, SAMPLES, seed));
        let inputs = streams.iter().map(|stream| format!("--in={:#x}", stream.iter().format(",")));
        let printed = succeed(cgra_tv(folder.path()).args(["run", "out/design.bs"]).args(inputs), &kernel);
        let expected = reference_results(&kernel, &streams, folder.path());
        for (line, t, expected) in
            itertools::multizip((printed.lines().pad_using(3, |_| ""), &kernel.outputs, expected))
        {
            // The bits of a NaN are not specified, and some processors flush a subnormal bfloat16 result.
            let plain = |bits: u64| match bits & 0x7fff {
                0x7f81.. if *t == "bf16" => 0x7fc0,
                1..0x80 if *t == "bf16" => bits & 0x8000,
                _ => bits & ((1 << width(t)) - 1),
            };
            let bits = |text: &str| match text.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(&digits[..4], 16).unwrap(),
                None => text.parse::<i64>().unwrap() as u64,
            };
            let actual = line.split_once(" = ").unwrap().1.split(", ").map(bits).map(plain).collect_vec();
            assert_eq!(
                actual,
                expected.into_iter().map(plain).collect_vec(),
                "seed {seed}\n{}\n{streams:?}",
                kernel.text
            );
        }
        succeed(cgra_tv(folder.path()).args(["check", "kernel.mlir", "out/design.bs"]), &kernel);
    }
}

#[test]
fn a_flipped_bit_that_changes_a_result_is_never_proved() {
    let (architecture, prover) = (Architecture::default(), Prover::default());
    let (mut harmful, mut proved) = (0, 0);
    for seed in seeds(12) {
        let kernel = kernel(seed);
        let (folder, streams, mut random) = (compile(&kernel), streams(&kernel, 256, seed), Pcg64::seed_from_u64(seed));
        let [words, interface] =
            ["design.bs", "design.io.json"].map(|name| Text::read(&folder.path().join("out").join(name)).unwrap());
        let original = Bitstream::parse(&words, &interface, &architecture).unwrap();
        let circuit = original.circuit(&architecture).unwrap();
        let expected = circuit.run(&streams, 256, |_| ());
        for _ in 0..250 {
            let mut mutant = original.clone();
            let write = &mut mutant.writes[random.random_range(0..original.writes.len())];
            // Most registers have only their low bits, and a flip beyond them is caught too easily.
            let (word, bits) = if random.random_ratio(1, 5) {
                (&mut write.address, 32)
            } else {
                (&mut write.data, if write.address >> 16 & 0xff == 0 { 32 } else { 9 })
            };
            *word ^= 1 << random.random_range(0..bits);
            let Ok(mutant) = mutant.circuit(&architecture) else { continue };
            let differs = mutant.run(&streams, 256, |_| ()) != expected;
            let verdict = compare(circuit.clone(), mutant, Rules::default(), &prover).unwrap().status();
            assert!(!differs || verdict == Status::Refuted, "{verdict} with seed {seed}");
            harmful += usize::from(differs);
            proved += usize::from(verdict == Status::Proved);
        }
    }
    assert!(harmful > 200 && proved > 200, "{harmful} harmful flips, and {proved} proved harmless");
}
