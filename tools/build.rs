//! Lets the tools find MLIR with no environment variable set, keeps the plugin loaded, and makes `cgra-tv` start quickly.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    let libraries = Path::new(&env::var("MLIR_SYS_220_PREFIX")?).join("lib");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", libraries.display());
    // mlir-opt unloads plugins as it exits, while the threads of our pool may still run their code.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    // Other crates share this script.
    if env::var("CARGO_PKG_NAME")? == "cgra-tv" {
        link_archives(&libraries, &PathBuf::from(env::var("OUT_DIR")?))?;
    }
    Ok(())
}

/// Loading MLIR's and LLVM's shared libraries takes longer than most proofs. `cgra-tv` neither is a plugin nor loads one,
/// so it can hold what it needs of their archives, at addresses that need no relocation. That takes a linker which can
/// put one input for another, as Rust's own does. Without that, or without the archives, it uses the shared libraries.
fn link_archives(libraries: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(libraries)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| ["libMLIR", "libLLVM", "libPollyISL"].iter().any(|own| name.starts_with(own)));
    names.retain(|name| name.ends_with(".a"));
    names.sort();
    let is_complete =
        ["libMLIRIR.a", "libLLVMCore.a", "libPollyISL.a"].iter().all(|own| names.contains(&own.to_string()));
    let archives: Vec<String> = names.iter().map(|name| format!("\"{}\"", libraries.join(name).display())).collect();
    let script = out.join("archives.ld");
    fs::write(&script, format!("GROUP({} AS_NEEDED(-lz -lzstd -lstdc++))\n", archives.join(" ")))?;
    let flags = [
        format!("-Wl,--remap-inputs=*/libMLIR.so={}", script.display()),
        "-Wl,--remap-inputs=*/libLLVM-22.so=/dev/null".into(),
        "-no-pie".into(),
    ];
    if is_complete && linker_takes(&flags, out)? {
        flags.iter().for_each(|flag| println!("cargo::rustc-link-arg-bin=cgra-tv={flag}"));
    }
    Ok(())
}

fn linker_takes(flags: &[String], out: &Path) -> Result<bool, Box<dyn Error>> {
    fs::write(out.join("probe.rs"), "fn main() {}\n")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.current_dir(out).args(["probe.rs", "--target", &env::var("TARGET")?]);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.args(flags.iter().map(|flag| format!("-Clink-arg={flag}"))).output()?.status.success())
}
