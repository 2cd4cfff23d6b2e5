//! Links LLVM's library, for the copy of isl that it holds.

fn main() {
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    // The build script of the dialects reports that it is missing.
    if let Ok(prefix) = std::env::var("MLIR_SYS_220_PREFIX") {
        println!("cargo::rustc-link-search={prefix}/lib");
        println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
    }
    println!("cargo::rustc-link-lib=dylib=LLVM-22");
}
