//! Applications with loops and memories through the whole flow, with upstream's `mlir-runner` as the outside judge.
//! `CGRA_TV_SEEDS=N` runs a longer campaign, and `CGRA_TV_SEEDS=A..B` just those seeds.

mod application;
mod generate;
mod reference;

use std::path::Path;
use std::process::{Command, Output};

use application::Application;
use itertools::Itertools;
use rand::SeedableRng;
use rand_pcg::Pcg64;

const BITSTREAM: &str = "out/design.bs";
const EVERY_STAGE: [&str; 9] = [
    "app.mlir",
    "out/dataflow.mlir",
    "out/mapped.mlir",
    "out/pipelined.mlir",
    "out/scheduled.mlir",
    "out/memory.mlir",
    "out/routed.mlir",
    "out/retimed.mlir",
    BITSTREAM,
];

type Outcome<T = ()> = Result<T, String>;

fn seeds(default: u64) -> std::ops::Range<u64> {
    let Ok(setting) = std::env::var("CGRA_TV_SEEDS") else { return 0..default };
    let (start, end) = setting.split_once("..").unwrap_or(("0", &setting));
    start.parse().unwrap()..end.parse().unwrap()
}

fn succeed(command: &mut Command) -> Outcome<String> {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if status.success() { Ok(stdout) } else { Err(format!("{command:?}\n{status}\n{stdout}{stderr}")) }
}

fn cgra_tv(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgra-tv"));
    command.current_dir(folder).env_clear();
    command
}

fn compile(folder: &Path) -> Outcome {
    succeed(cgra_tv(folder).args(["compile", "app.mlir", "-o", "out"]))?;
    let text = std::fs::read(folder.join("out/report.json")).map_err(|error| format!("report.json: {error}"))?;
    let report: serde_json::Value = serde_json::from_slice(&text).map_err(|error| format!("report.json: {error}"))?;
    match report["checks"].as_array() {
        Some(checks) if checks.len() == 8 && checks.iter().all(|check| check["verdict"] == "proved") => Ok(()),
        _ => Err(format!("expected 8 checks, all proved: {:#}", report["checks"])),
    }
}

/// Runs `file` on `data`, and compares every element of every output.
fn run(file: &str, application: &Application, data: &[Vec<u16>], expected: &[Vec<u16>], folder: &Path) -> Outcome {
    // A new folder, so that one stage's results cannot pass for another's.
    let arrays = tempfile::tempdir_in(folder).unwrap();
    let (mut command, mut outputs) = (cgra_tv(folder), Vec::new());
    command.args(["run", file]);
    // The first contents of the outputs come after the inputs.
    let arguments = application.arguments.iter().zip(data).enumerate();
    for (at, (argument, values)) in arguments.sorted_by_key(|(_, (argument, _))| argument.is_output) {
        let [first, last] = ["first", "last"].map(|when| arrays.path().join(format!("{at}.{when}.npy")));
        argument.write(&first, values);
        command.arg("--in").arg(first);
        if argument.is_output {
            command.arg("--out").arg(&last);
            outputs.push((at, argument, last));
        }
    }
    succeed(&mut command)?;
    for ((at, output, path), expected) in outputs.into_iter().zip_eq(expected) {
        let actual = output.read(&path).map_err(|error| format!("{file}, argument {at}: {error}"))?;
        let wrong = actual.iter().zip_eq(expected).positions(|(actual, expected)| actual != expected).collect_vec();
        if let Some(&first) = wrong.first() {
            let (subscripts, actual, expected) = (output.subscripts(first), actual[first], expected[first]);
            return Err(format!(
                "{file}, argument {at}: {subscripts:?} is {actual}, but mlir-runner gives {expected} ({} of {} differ)",
                wrong.len(),
                output.count()
            ));
        }
    }
    Ok(())
}

fn verify(application: &Application, seed: u64, files: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let (folder, data) = (folder.path(), application.data(&mut Pcg64::seed_from_u64(seed)));
    std::fs::write(folder.join("app.mlir"), &application.text).unwrap();
    let expected = reference::results(application, &data, folder)?;
    compile(folder)?;
    files.iter().try_for_each(|file| run(file, application, &data, &expected, folder))?;
    succeed(cgra_tv(folder).args(["check", "app.mlir", BITSTREAM])).map(drop)
}

/// Verifies each application on the data of its seed, and only then fails.
fn campaign(cases: impl IntoIterator<Item = (u64, Application)>, files: &[&str]) {
    let (mut count, mut failures) = (0, Vec::new());
    for (seed, application) in cases {
        count += 1;
        if let Err(error) = verify(&application, seed, files) {
            let label = format!("{} with seed {seed}", application.name);
            eprintln!("==== {label}\n{error}\n{}", application.text);
            failures.push(label);
        }
    }
    assert!(count > 0, "nothing was tested");
    assert!(failures.is_empty(), "{} of {count} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_example_is_proved_and_gives_what_mlir_runner_gives() {
    let examples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).unwrap();
    let paths = examples.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("mlir".as_ref()));
    let sources = paths.sorted().map(|path| std::fs::read_to_string(path).unwrap());
    let applications = sources.filter(|text| text.contains("affine.for"));
    campaign(applications.map(|text| (0, Application::parse(&text).unwrap())), &[BITSTREAM]);
}

#[test]
fn lowered_linalg_is_proved_and_gives_what_mlir_runner_gives() {
    let sources = [
        "func.func @matmul(%a: memref<12x20xi16>, %b: memref<20x9xi16>, %c: memref<12x9xi16>) {
           %zero = arith.constant 0 : i16
           linalg.fill ins(%zero : i16) outs(%c : memref<12x9xi16>)
           linalg.matmul ins(%a, %b : memref<12x20xi16>, memref<20x9xi16>) outs(%c : memref<12x9xi16>)
           return
         }",
        // With no fill, the sums start from what the output held.
        "func.func @conv_2d(%in: memref<12x16xi16>, %taps: memref<3x3xi16>, %out: memref<10x14xi16>) {
           linalg.conv_2d ins(%in, %taps : memref<12x16xi16>, memref<3x3xi16>) outs(%out : memref<10x14xi16>)
           return
         }",
        "func.func @conv_2d_nhwc_hwcf(%in: memref<1x8x9x3xi8>, %taps: memref<3x3x3x4xi8>, %out: memref<1x6x7x4xi16>) {
           %zero = arith.constant 0 : i16
           linalg.fill ins(%zero : i16) outs(%out : memref<1x6x7x4xi16>)
           linalg.conv_2d_nhwc_hwcf ins(%in, %taps : memref<1x8x9x3xi8>, memref<3x3x3x4xi8>)
                                    outs(%out : memref<1x6x7x4xi16>)
           return
         }",
    ];
    campaign(sources.map(|linalg| (0, Application::parse(&reference::affine_loops(linalg)).unwrap())), &[BITSTREAM]);
}

#[test]
fn every_stage_of_a_random_pipeline_is_proved_and_gives_what_mlir_runner_gives() {
    campaign(seeds(16).map(|seed| (seed, Application::parse(&generate::pipeline(seed)).unwrap())), &EVERY_STAGE);
}
