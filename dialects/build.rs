//! Builds the C++ shim, and supplies the `libMLIR-C.so` that mlir-sys asks for and Debian does not ship.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let prefix = PathBuf::from(env::var("MLIR_SYS_220_PREFIX")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut archives = Vec::new();
    for entry in fs::read_dir(prefix.join("lib"))? {
        let path = entry?.path().display().to_string();
        if path.contains("/libMLIRCAPI") && path.ends_with(".a") {
            archives.push(format!("\"{path}\""));
        }
    }
    archives.sort();
    fs::write(out.join("libMLIR-C.so"), format!("GROUP({})\n", archives.join(" ")))?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rerun-if-changed=src/mlir/shim.cpp");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flag(format!("-isystem{}", prefix.join("include").display()))
        .file("src/mlir/shim.cpp")
        .compile("cgra_tv_shim");
    Ok(())
}
