//! Lets the tools find MLIR with no environment variable set, and keeps the plugin loaded.

fn main() {
    let prefix = std::env::var("MLIR_SYS_220_PREFIX").expect("set in .cargo/config.toml");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
    // mlir-opt unloads plugins as it exits, while the threads of our pool may still run their code.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
}
