//! Named passes written in Rust, inside mlir-opt's own main loop.

use std::ffi::{CString, c_char, c_int, c_void};

use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::text::Text;
use melior::dialect::DialectRegistry;
use melior::ir::operation::OperationLike;
use melior::ir::{Location, OperationRef};
use mlir_sys::{MlirDialectRegistry, MlirModule, MlirOperation, MlirStringRef};

use super::{add_dialects, borrowed, owned, parse_in, registry, snapshot};
use crate::ir::Op;

type Print = extern "C" fn(MlirStringRef, *mut Vec<u8>);

#[repr(C)]
struct RawOption {
    name: MlirStringRef,
    help: MlirStringRef,
    kind: OptionKind,
}

/// The shim knows all but the last field.
#[repr(C)]
pub struct Registered {
    argument: MlirStringRef,
    description: MlirStringRef,
    options: *const RawOption,
    option_count: usize,
    add_dialects: extern "C" fn(&Registered, MlirDialectRegistry),
    initialize: extern "C" fn(&Registered),
    finish: extern "C" fn(&Registered),
    run: extern "C" fn(&Registered, *mut c_void, MlirOperation, *const MlirStringRef) -> bool,
    recipe: &'static Recipe,
}

#[repr(C)]
struct RawArguments {
    strings: [MlirStringRef; 7],
    timeout: f64,
    flags: [bool; 3],
}

unsafe extern "C" {
    fn cgra_tv_take_body(target: MlirOperation, source: MlirModule);
    fn cgra_tv_register_pass(recipe: *const c_void);
    fn cgra_tv_run_inner(pass: *mut c_void, pipeline: MlirStringRef) -> bool;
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

/// The operation that a pass runs on.
pub struct Target<'c, 'a> {
    module: OperationRef<'c, 'a>,
    pass: *mut c_void,
    options: Vec<(&'static str, String)>,
}

impl Target<'_, '_> {
    pub fn snapshot(&self, parsed_from: Option<&Text>) -> Op {
        parsed_from.map_or_else(|| super::copy(self.module), |text| snapshot::take(self.module, text))
    }

    /// The same for as long as the operation lives.
    pub fn identity(&self) -> usize {
        self.module.to_raw().ptr as usize
    }

    /// `None` for one that is not given, and for a flag that is off.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(known, value)| *known == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// Whether the passes succeeded. If not, MLIR has said why.
    pub fn run_passes(&self, pipeline: &str) -> bool {
        // SAFETY: the pass is running.
        let succeeded = unsafe { cgra_tv_run_inner(self.pass, borrowed(pipeline)) };
        succeeded && self.is_moderate()
    }

    /// Whether it is within the limit on expansion, so that it may be copied. If not, it says so.
    fn is_moderate(&self) -> bool {
        super::require_moderate(self.module).inspect_err(|error| self.emit_error(&error.place, &error.message)).is_ok()
    }

    pub fn replace_with(&self, text: &Text) -> Result<()> {
        let context = self.module.context();
        // SAFETY: the context outlives the pass, and both modules are live and in it.
        let replacement = parse_in(unsafe { context.to_ref() }, text, false)?;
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

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum OptionKind {
    Text,
    Flag,
    /// It may be given several times. Its value has commas between the items.
    List,
}

pub struct PassOption {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: OptionKind,
}

pub struct Recipe {
    pub argument: String,
    pub description: String,
    /// The dialects that the passes of an option called `pipeline` need are loaded.
    pub options: Vec<&'static PassOption>,
    pub makes_our_ops: bool,
    /// Called for each time that the pass stands in a pipeline, in their order, before that pipeline starts.
    pub initialize: Box<dyn Fn() + Send + Sync>,
    /// Called on one recipe, when no pass of any recipe is left.
    pub finish: fn(),
    /// Whether the pass succeeded.
    pub run: Box<dyn Fn(&Target) -> bool + Send + Sync>,
}

extern "C" fn dialects_of(registered: &Registered, registry: MlirDialectRegistry) {
    if registered.recipe.makes_our_ops {
        // SAFETY: the shim's registry is live.
        unsafe { add_dialects(registry) };
    }
}

extern "C" fn initialize(registered: &Registered) {
    (registered.recipe.initialize)();
}

extern "C" fn finish(registered: &Registered) {
    (registered.recipe.finish)();
}

extern "C" fn run(
    registered: &Registered,
    pass: *mut c_void,
    operation: MlirOperation,
    values: *const MlirStringRef,
) -> bool {
    // SAFETY: the shim gives a live operation, and a live string for each option.
    let option = |(at, option): (usize, &&PassOption)| (option.name, unsafe { owned(*values.add(at)) });
    let options = registered.recipe.options.iter().enumerate().map(option).collect();
    let target = Target { module: unsafe { OperationRef::from_raw(operation) }, pass, options };
    target.is_moderate() && (registered.recipe.run)(&target)
}

extern "C" fn append(text: MlirStringRef, printed: *mut Vec<u8>) {
    // SAFETY: the shim hands back the vector that it was given, and a live string.
    unsafe { (*printed).extend_from_slice(std::slice::from_raw_parts(text.data.cast(), text.length)) };
}

pub fn register(recipe: Recipe) -> &'static Registered {
    let recipe: &'static Recipe = Box::leak(Box::new(recipe));
    let raw = |option: &&PassOption| RawOption {
        name: borrowed(option.name),
        help: borrowed(option.help),
        kind: option.kind,
    };
    let registered: &'static Registered = Box::leak(Box::new(Registered {
        argument: borrowed(&recipe.argument),
        description: borrowed(&recipe.description),
        options: recipe.options.iter().map(raw).collect::<Vec<_>>().leak().as_ptr(),
        option_count: recipe.options.len(),
        add_dialects: dialects_of,
        initialize,
        finish,
        run,
        recipe,
    }));
    // SAFETY: it lives for ever.
    unsafe { cgra_tv_register_pass(std::ptr::from_ref(registered).cast()) };
    registered
}

/// What `mlir-opt` asks a plugin for: MLIR's `PassPluginLibraryInfo`, or its `DialectPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo<Callback> {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Callback,
}

impl<Callback> PluginInfo<Callback> {
    pub fn new(register: Callback) -> Self {
        Self {
            api_version: 1,
            name: c"cgra-tv".as_ptr(),
            version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
            register,
        }
    }
}

pub type AddDialects = extern "C" fn(MlirDialectRegistry);

pub fn dialect_plugin() -> PluginInfo<AddDialects> {
    extern "C" fn add(registry: MlirDialectRegistry) {
        // SAFETY: `mlir-opt` passes its own registry.
        unsafe { add_dialects(registry) };
    }
    PluginInfo::new(add)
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
    /// Call once, after [`register`]. `None` means that LLVM has printed a usage error.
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
        super::limits::enforce(text)?;
        let each = each.map_or(std::ptr::null(), |registered| std::ptr::from_ref(registered).cast());
        let (name, contents, mut printed) = (borrowed(text.name()), borrowed(text.contents()), Vec::new());
        // SAFETY: everything outlives the call.
        let done = unsafe { cgra_tv_run_opt(self.registry.to_raw(), name, contents, each, append, &mut printed) };
        Ok((done, printed))
    }
}
