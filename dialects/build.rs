//! Builds the C++ shim, and supplies the `libMLIR-C.so` that mlir-sys asks for and Debian does not ship.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo install --git` does not read .cargo/config.toml.
    let (Ok(prefix), Ok("1")) = (env::var("MLIR_SYS_220_PREFIX"), env::var("MLIR_SYS_LINK_SHARED").as_deref()) else {
        return Err("set MLIR_SYS_LINK_SHARED=1, and MLIR_SYS_220_PREFIX and TABLEGEN_220_PREFIX to the prefix of \
                    LLVM 22, such as /usr/lib/llvm-22; see docs/install.md"
            .into());
    };
    let prefix = PathBuf::from(prefix);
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
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", prefix.join("lib").display());
    let sources = ["src/mlir/attributes.cpp", "src/mlir/shim.cpp"];
    sources.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flag(format!("-isystem{}", prefix.join("include").display()))
        .files(sources)
        .compile("cgra_tv_shim");
    Ok(())
}
