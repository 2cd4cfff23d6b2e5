//! mlir-opt's own command line and main loop, for `cgra-opt`.

use std::ffi::{CString, c_char, c_int, c_void};

use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use melior::dialect::DialectRegistry;
use mlir_sys::{MlirDialectRegistry, MlirStringRef};

use super::Registered;
use crate::mlir::{borrowed, limits, owned, registry};

type Print = extern "C" fn(MlirStringRef, *mut Vec<u8>);

#[repr(C)]
struct RawArguments {
    strings: [MlirStringRef; 7],
    timeout: f64,
    flags: [bool; 3],
}

unsafe extern "C" {
    fn cgra_tv_parse_arguments(
        count: c_int,
        words: *const *const c_char,
        registry: MlirDialectRegistry,
        result: *mut RawArguments,
    ) -> bool;
    #[allow(improper_ctypes)]
    fn cgra_tv_run_opt(
        registry: MlirDialectRegistry,
        name: MlirStringRef,
        text: MlirStringRef,
        each: *const c_void,
        print: Print,
        printed: *mut Vec<u8>,
    ) -> bool;
}

extern "C" fn append(text: MlirStringRef, printed: *mut Vec<u8>) {
    // SAFETY: the shim hands back the vector that it was given, and a live string.
    unsafe { (*printed).extend_from_slice(std::slice::from_raw_parts(text.data.cast(), text.length)) };
}

/// The command line. `-` is a standard stream, and what is not given is empty.
pub struct Driver {
    registry: DialectRegistry,
    pub input: String,
    pub output: String,
    pub architecture: String,
    /// The items of `--assume` and of `--skip`, with commas between them.
    pub assume: String,
    pub skip: String,
    pub baseline: String,
    pub write_baseline: String,
    pub timeout: f64,
    pub approximate: bool,
    pub validate_each: bool,
    /// `--verify-diagnostics`.
    pub expects_diagnostics: bool,
}

impl Driver {
    /// Call once, after [`super::register`]. `None` means that LLVM has printed a usage error.
    pub fn parse(arguments: impl Iterator<Item = std::ffi::OsString>, default_timeout: f64) -> Option<Self> {
        melior::utility::register_all_passes();
        let registry = registry();
        // LLVM keeps pointers into the arguments.
        let leaked = |word: std::ffi::OsString| {
            CString::new(word.into_encoded_bytes()).expect("no argument holds a zero").into_raw().cast_const()
        };
        let words: Vec<*const c_char> = arguments.map(leaked).collect();
        let mut raw = RawArguments { strings: [borrowed(""); 7], timeout: default_timeout, flags: [false; 3] };
        // SAFETY: the strings that come back belong to static options.
        let parsed =
            unsafe { cgra_tv_parse_arguments(words.len() as c_int, words.as_ptr(), registry.to_raw(), &mut raw) };
        let [input, output, architecture, assume, skip, baseline, write_baseline] =
            raw.strings.map(|text| unsafe { owned(text) });
        let [approximate, validate_each, expects_diagnostics] = raw.flags;
        parsed.then_some(Self {
            registry,
            input,
            output,
            architecture,
            assume,
            skip,
            baseline,
            write_baseline,
            timeout: raw.timeout,
            approximate,
            validate_each,
            expects_diagnostics,
        })
    }

    /// Runs the pipeline, inside the pass `each` if there is one. Gives success, and what was printed.
    pub fn run(&self, text: &Text, each: Option<&'static Registered>) -> Result<(bool, Vec<u8>)> {
        limits::enforce(text)?;
        let each = each.map_or(std::ptr::null(), |registered| std::ptr::from_ref(registered).cast());
        let (name, contents, mut printed) = (borrowed(text.name()), borrowed(text.contents()), Vec::new());
        // SAFETY: everything outlives the call.
        let done = unsafe { cgra_tv_run_opt(self.registry.to_raw(), name, contents, each, append, &mut printed) };
        Ok((done, printed))
    }
}
