//! Named passes written in Rust, inside mlir-opt's own main loop.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::Arc;

use cgra_tv_core::error::{Place, Result};
use cgra_tv_core::text::Text;
use melior::ContextRef;
use melior::dialect::DialectRegistry;
use melior::ir::operation::OperationLike;
use melior::ir::r#type::TypeId;
use melior::ir::{Location, OperationRef};
use melior::pass::{ExternalPass, RunExternalPass, create_external};
use mlir_sys::{MlirDialectRegistry, MlirModule, MlirOperation, MlirPass, MlirStringRef};

use super::{borrowed, owned, parse_in, registry, snapshot};
use crate::ir::Op;

type MakePass = extern "C" fn(*const c_void, MlirStringRef) -> MlirPass;
type Print = extern "C" fn(MlirStringRef, *mut Vec<u8>);

#[repr(C)]
struct RawArguments {
    strings: [MlirStringRef; 3],
    timeout: f64,
    flags: [bool; 3],
}

unsafe extern "C" {
    fn cgra_tv_take_body(target: MlirOperation, source: MlirModule);
    fn cgra_tv_register_pass(make: MakePass, recipe: *const c_void);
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
        make: MakePass,
        snapshot: *const c_void,
        check: *const c_void,
        print: Print,
        printed: *mut Vec<u8>,
    ) -> bool;
}

/// The module that a pass runs on.
pub struct Target<'c, 'a> {
    module: OperationRef<'c, 'a>,
    /// The pass that ran just before, if the driver put this one there.
    pub culprit: &'a str,
}

impl Target<'_, '_> {
    pub fn snapshot(&self, parsed_from: &Text) -> Op {
        snapshot::take(self.module, parsed_from)
    }

    pub fn replace_with(&self, text: &Text) -> Result<()> {
        let context = self.module.context();
        // SAFETY: the context outlives the pass, and both modules are live and in it.
        let replacement = parse_in(unsafe { context.to_ref() }, text)?;
        unsafe { cgra_tv_take_body(self.module.to_raw(), replacement.to_raw()) };
        Ok(())
    }

    pub fn emit_error(&self, place: &Place, message: &str) {
        let context = self.module.context();
        let message = CString::new(message.replace('\0', "\\0")).expect("no zero is left");
        // SAFETY: the context outlives the pass.
        let location = match place.line {
            0 => self.module.location(),
            line => Location::new(unsafe { context.to_ref() }, &place.file, line as usize, place.column as usize),
        };
        unsafe { mlir_sys::mlirEmitError(location.to_raw(), message.as_ptr()) };
    }
}

/// A pass on the top module. Its address is its identity to MLIR.
pub struct Recipe {
    pub argument: String,
    pub description: String,
    /// Called before each pipeline starts.
    pub reset: Arc<dyn Fn() + Send + Sync>,
    /// Whether the pass succeeded.
    pub run: Box<dyn Fn(&Target) -> bool + Send + Sync>,
}

#[derive(Clone)]
struct Running {
    recipe: &'static Recipe,
    culprit: String,
}

impl<'c> RunExternalPass<'c> for Running {
    fn initialize(&mut self, _: ContextRef<'c>) {
        (self.recipe.reset)();
    }

    fn run(&mut self, module: OperationRef<'c, '_>, pass: ExternalPass<'_>) {
        if !(self.recipe.run)(&Target { module, culprit: &self.culprit }) {
            pass.signal_failure();
        }
    }
}

extern "C" fn make_pass(recipe: *const c_void, culprit: MlirStringRef) -> MlirPass {
    // SAFETY: the shim hands back a recipe that `register` leaked, and a live string.
    let (recipe, culprit): (&'static Recipe, _) = unsafe { (&*recipe.cast(), owned(culprit)) };
    let Recipe { argument, description, .. } = recipe;
    create_external(
        Running { recipe, culprit },
        TypeId::create(recipe),
        argument,
        argument,
        description,
        "builtin.module",
        &[],
    )
    .to_raw()
}

extern "C" fn append(text: MlirStringRef, printed: *mut Vec<u8>) {
    // SAFETY: the shim hands back the vector that it was given, and a live string.
    unsafe { (*printed).extend_from_slice(std::slice::from_raw_parts(text.data.cast(), text.length)) };
}

pub fn register(recipe: Recipe) -> &'static Recipe {
    let recipe: &'static Recipe = Box::leak(Box::new(recipe));
    // SAFETY: the recipe lives for ever.
    unsafe { cgra_tv_register_pass(make_pass, std::ptr::from_ref(recipe).cast()) };
    recipe
}

/// The command line. `-` is a standard stream.
pub struct Driver {
    registry: DialectRegistry,
    pub input: String,
    pub output: String,
    pub architecture: String,
    pub timeout: f64,
    pub approximate: bool,
    pub validate_each: bool,
    /// `--verify-diagnostics`.
    pub expects_diagnostics: bool,
}

impl Driver {
    /// Call once, after [`register`]. `None` means that LLVM has printed a usage error.
    pub fn parse(arguments: impl Iterator<Item = std::ffi::OsString>, default_timeout: f64) -> Option<Self> {
        melior::utility::register_all_passes();
        let registry = registry();
        // LLVM keeps pointers into the arguments.
        let leaked = |word: std::ffi::OsString| {
            CString::new(word.into_encoded_bytes()).expect("no argument holds a zero").into_raw().cast_const()
        };
        let words: Vec<*const c_char> = arguments.map(leaked).collect();
        let mut raw = RawArguments { strings: [borrowed(""); 3], timeout: default_timeout, flags: [false; 3] };
        // SAFETY: the strings that come back belong to static options.
        let parsed =
            unsafe { cgra_tv_parse_arguments(words.len() as c_int, words.as_ptr(), registry.to_raw(), &mut raw) };
        let ([input, output, architecture], [approximate, validate_each, expects_diagnostics]) =
            (raw.strings.map(|text| unsafe { owned(text) }), raw.flags);
        parsed.then_some(Self {
            registry,
            input,
            output,
            architecture,
            timeout: raw.timeout,
            approximate,
            validate_each,
            expects_diagnostics,
        })
    }

    /// Runs the pipeline, with each pass between the two of `around`. Gives success, and what was printed.
    pub fn run(&self, text: &Text, around: Option<[&'static Recipe; 2]>) -> (bool, Vec<u8>) {
        let [snapshot, check] =
            around.map_or([std::ptr::null(); 2], |recipes| recipes.map(|recipe| std::ptr::from_ref(recipe).cast()));
        let (name, contents, mut printed) = (borrowed(text.name()), borrowed(text.contents()), Vec::new());
        // SAFETY: everything outlives the call.
        let done = unsafe {
            cgra_tv_run_opt(self.registry.to_raw(), name, contents, make_pass, snapshot, check, append, &mut printed)
        };
        (done, printed)
    }
}
