//! Named passes written in Rust, under MLIR's pass manager.

mod driver;

use std::any::Any;
use std::ffi::{CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};

use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::text::Text;
use melior::ir::operation::OperationLike;
use melior::ir::{Location, Module, OperationRef};
use mlir_sys::{MlirDialectRegistry, MlirModule, MlirOperation, MlirStringRef};

use super::{add_dialects, borrowed, owned, parse_in, snapshot};
use crate::ir::Op;

pub use driver::Driver;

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
    run: extern "C" fn(&Registered, *mut c_void, *mut c_void, MlirOperation, *const MlirStringRef) -> bool,
    recipe: &'static Recipe,
}

unsafe extern "C" {
    fn cgra_tv_take_body(target: MlirOperation, source: MlirModule, takes_location: bool);
    fn cgra_tv_register_pipeline(argument: MlirStringRef, description: MlirStringRef, passes: MlirStringRef);
    fn cgra_tv_run_hosted(module: MlirOperation, pipeline: MlirStringRef, host: *mut c_void) -> bool;
    fn cgra_tv_register_pass(recipe: *const c_void);
    fn cgra_tv_run_inner(pass: *mut c_void, pipeline: MlirStringRef) -> bool;
}

// SAFETY: its pointers are to data that lives for ever and is never written.
unsafe impl Sync for Registered {}

/// The operation that a pass runs on.
pub struct Target<'c, 'a> {
    module: OperationRef<'c, 'a>,
    pass: *mut c_void,
    /// Whether the operation is the module of [`run_hosted`], which has no place of its own.
    is_hosted: bool,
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
        unsafe { cgra_tv_take_body(self.module.to_raw(), replacement.to_raw(), self.is_hosted) };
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
    host: *mut c_void,
    operation: MlirOperation,
    values: *const MlirStringRef,
) -> bool {
    // SAFETY: the shim gives a live operation, and a live string for each option.
    let option = |(at, option): (usize, &&PassOption)| (option.name, unsafe { owned(*values.add(at)) });
    let options = registered.recipe.options.iter().enumerate().map(option).collect();
    let target =
        Target { module: unsafe { OperationRef::from_raw(operation) }, pass, is_hosted: !host.is_null(), options };
    // SAFETY: a host is that of `run_hosted`, which is waiting for this pass and does not touch it meanwhile.
    let Some(Hosted { run, panic }) = (unsafe { host.cast::<Hosted>().as_mut() }) else {
        return target.is_moderate() && (registered.recipe.run)(&target);
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| run(&registered.recipe.argument, &target)));
    result.map_err(|payload| *panic = Some(payload)).unwrap_or(false)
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

/// Makes `argument` stand for `passes` in textual pipelines. They must be registered.
pub fn register_pipeline(argument: &'static str, description: &'static str, passes: String) {
    // SAFETY: the strings live for ever.
    unsafe { cgra_tv_register_pipeline(borrowed(argument), borrowed(description), borrowed(passes.leak())) };
}

struct Hosted<'a> {
    run: &'a dyn Fn(&str, &Target) -> bool,
    /// A panic cannot unwind through MLIR, so it waits here. Unwinding is what removes half-written files.
    panic: Option<Box<dyn Any + Send>>,
}

/// Runs registered passes on a new, empty module. `run` is called in place of their recipes, with each one's argument.
/// Gives whether all succeeded.
pub fn run_hosted(passes: &[&Registered], run: &dyn Fn(&str, &Target) -> bool) -> bool {
    let pipeline = itertools::join(passes.iter().map(|pass| &pass.recipe.argument), ",");
    let module = Module::new(Location::unknown(super::context()));
    let mut host = Hosted { run, panic: None };
    // SAFETY: the passes are ours, and the module and the host outlive the call.
    let succeeded =
        unsafe { cgra_tv_run_hosted(module.as_operation().to_raw(), borrowed(&pipeline), (&raw mut host).cast()) };
    host.panic.map_or(succeeded, |payload| panic::resume_unwind(payload))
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
