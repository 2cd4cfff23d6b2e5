//! The two entry points that `mlir-opt` looks for.
#![allow(unsafe_code, non_snake_case)]

use cgra_tv_dialects::mlir::opt::{self, AddDialects, PluginInfo};

/// For `--load-pass-plugin`.
#[unsafe(no_mangle)]
pub extern "C" fn mlirGetPassPluginInfo() -> PluginInfo<extern "C" fn()> {
    extern "C" fn register() {
        cgra_tv::register_passes();
    }
    PluginInfo::new(register)
}

/// For `--load-dialect-plugin`, which only a file that holds one of our stages needs.
#[unsafe(no_mangle)]
pub extern "C" fn mlirGetDialectPluginInfo() -> PluginInfo<AddDialects> {
    opt::dialect_plugin()
}
