//! Lets the tools find MLIR with no environment variable set.

fn main() {
    let prefix = std::env::var("MLIR_SYS_220_PREFIX").expect("set in .cargo/config.toml");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
}
