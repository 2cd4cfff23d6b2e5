//! The boundary with MLIR, and the only place for `unsafe` in this crate.
#![allow(unsafe_code)]

mod affine;
mod aliases;
mod attributes;
mod bufferize;
mod limits;
pub mod opt;
mod snapshot;
mod types;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use melior::diagnostic::DiagnosticSeverity;
use melior::dialect::DialectRegistry;
use melior::ir::operation::OperationLike;
use melior::ir::{Module, OperationRef};
use melior::{Context, ContextRef, StringRef};
use mlir_sys::{MlirContext, MlirDialectRegistry, MlirModule, MlirOperation, MlirStringRef};

use crate::ir::Op;

pub use bufferize::bufferized;

const DIALECTS: [(&str, &str); 5] = [
    ("stream", include_str!("../../irdl/stream.mlir")),
    ("cgra", include_str!("../../irdl/cgra.mlir")),
    ("dataflow", include_str!("../../irdl/dataflow.mlir")),
    ("fabric", include_str!("../../irdl/fabric.mlir")),
    ("bitstream", include_str!("../../irdl/bitstream.mlir")),
];

unsafe extern "C" {
    fn cgra_tv_first_oversized(root: MlirOperation, least: u64, factor: u64) -> MlirOperation;
    fn cgra_tv_parse(context: MlirContext, name: MlirStringRef, text: MlirStringRef, is_part: bool) -> MlirModule;
    fn cgra_tv_register_dialect(
        registry: MlirDialectRegistry,
        name: MlirStringRef,
        load: extern "C" fn(MlirContext, MlirStringRef),
    );
}

fn borrowed(text: &str) -> MlirStringRef {
    StringRef::new(text).to_raw()
}

/// # Safety
/// `text` must point to bytes that outlive the result.
unsafe fn bytes_of<'a>(text: MlirStringRef) -> &'a [u8] {
    match text.length {
        0 => &[],
        length => unsafe { std::slice::from_raw_parts(text.data.cast(), length) },
    }
}

/// # Safety
/// `text` must point to live bytes.
unsafe fn owned(text: MlirStringRef) -> String {
    crate::identity::decoded(unsafe { bytes_of(text) })
}

extern "C" fn load_dialect(context: MlirContext, name: MlirStringRef) {
    // SAFETY: MLIR calls this with a live context, and with a name from `DIALECTS`.
    let (context, name) = unsafe { (ContextRef::from_raw(context), owned(name)) };
    let (_, definition) = DIALECTS.iter().find(|(known, _)| *known == name).expect("a dialect of ours");
    let definition = Module::parse(unsafe { context.to_ref() }, definition).expect("well-formed IRDL");
    assert!(melior::utility::load_irdl_dialects(&definition));
}

/// Upstream's dialects and ours. Each is loaded on first use.
fn registry() -> DialectRegistry {
    let registry = DialectRegistry::new();
    melior::utility::register_all_dialects(&registry);
    // SAFETY: the registry is live.
    unsafe { add_dialects(registry.to_raw()) };
    registry
}

/// # Safety
/// `registry` must be live.
unsafe fn add_dialects(registry: MlirDialectRegistry) {
    for (name, _) in DIALECTS {
        // SAFETY: the name is static.
        unsafe { cgra_tv_register_dialect(registry, borrowed(name), load_dialect) };
    }
}

/// Parses and verifies.
fn parse_in<'c>(context: &'c Context, text: &Text, is_part: bool) -> Result<Module<'c>> {
    limits::enforce(text)?;
    // SAFETY: the strings outlive the call, and the caller owns the module.
    with_first_error(context, text, "not MLIR", || unsafe {
        Module::from_option_raw(cgra_tv_parse(
            context.to_raw(),
            borrowed(text.name()),
            borrowed(text.contents()),
            is_part,
        ))
    })
}

/// If `work` on `text` fails, MLIR's first error becomes ours. Without one, the message is `otherwise`.
fn with_first_error<T>(context: &Context, text: &Text, otherwise: &str, work: impl FnOnce() -> Option<T>) -> Result<T> {
    let first_error = Rc::new(RefCell::new(None));
    let recorded = first_error.clone();
    let handler = context.attach_diagnostic_handler(move |diagnostic| {
        if matches!(diagnostic.severity(), DiagnosticSeverity::Error) {
            recorded
                .borrow_mut()
                .get_or_insert(Error::bad_input(&snapshot::origin(diagnostic.location()).place, &diagnostic));
        }
        true
    });
    let result = work();
    context.detach_diagnostic_handler(handler);
    result.ok_or_else(|| match first_error.take() {
        Some(error) if error.place.is_known() => error,
        error => Error::bad_input(&text.whole(), error.map_or(otherwise.into(), |error| error.message)),
    })
}

/// The top module of an MLIR file. It may hold ops of dialects that are not known.
pub fn parse(text: &Text) -> Result<Op> {
    parse_as(text, false)
}

/// The same for a file that may use symbols which it does not hold.
pub fn parse_part(text: &Text) -> Result<Op> {
    parse_as(text, true)
}

fn parse_as(text: &Text, is_part: bool) -> Result<Op> {
    Ok(snapshot::take(parse_in(context(), text, is_part)?.as_operation(), text))
}

/// This thread's own. It is never dropped: tearing a context down takes longer than most checks.
fn context() -> &'static Context {
    thread_local! {
        static CONTEXT: &'static Context = {
            let context = Context::new_with_registry(&registry(), false);
            context.set_allow_unregistered_dialects(true);
            Box::leak(Box::new(context))
        };
    }
    CONTEXT.with(|context| *context)
}

/// Refuses live IR whose attributes and types would be too long without aliases. Call it before [`copy`].
pub fn require_moderate(operation: OperationRef) -> Result<()> {
    // SAFETY: the operation is live, and so is any that comes back.
    let oversized = unsafe {
        OperationRef::from_option_raw(cgra_tv_first_oversized(operation.to_raw(), aliases::MIN_LIMIT, aliases::FACTOR))
    };
    oversized.map_or(Ok(()), |op| Err(Error::bad_input(&snapshot::origin(op.location()).place, aliases::rule())))
}

/// A copy of live IR. The names of its values come from the file that its location names, if that can be read.
pub fn copy(operation: OperationRef) -> Op {
    let file = snapshot::origin(operation.location()).place.file;
    snapshot::take(operation, &source_of(&file).unwrap_or_else(|| Text::new(&file, String::new()).into()))
}

/// A pass on functions asks for one file again and again.
fn source_of(file: &str) -> Option<Arc<Text>> {
    static LAST: Mutex<Option<(SystemTime, Arc<Text>)>> = Mutex::new(None);
    let modified = std::fs::metadata(file).ok().filter(std::fs::Metadata::is_file)?.modified().ok()?;
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if last.as_ref().is_none_or(|(time, text)| (*time, text.name()) != (modified, file)) {
        *last = Some((modified, Text::read(file.as_ref()).ok()?.into()));
    }
    last.as_ref().map(|(_, text)| text.clone())
}
