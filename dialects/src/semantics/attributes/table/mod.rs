//! The closed list of attributes and properties, after MLIR 22's definitions. docs/attributes.md shows it.

mod effects;
mod linalg;
mod lowered;
mod pointers;
mod tensors;
mod tosa;
mod vectors;

use std::sync::LazyLock;

use Promise as P;
use Role::{Convention, Empty, FloatMode, LoopAnnotation, Meaningless, Modelled, Parameters, Passthrough};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The op's meaning reads it, and refuses any value that it does not model.
    Modelled,
    /// A name, debug data, or a hint that promises nothing.
    Meaningless,
    /// How values are passed. Both sides of a call must agree on it.
    Convention,
    /// A list of attributes for each argument or result.
    Parameters,
    /// LLVM's function attributes, as strings.
    Passthrough,
    /// Without a meaning as long as it is an empty list.
    Empty,
    /// Hints, among which may be a promise that the loop ends.
    LoopAnnotation,
    /// Float ops give other results, unless it has this value.
    FloatMode(&'static str),
    /// A promise that is not modelled. To break it is undefined behaviour, or gives poison.
    Promise(Promise),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// Of the address of an access.
    Alignment,
    /// Which memory a function or a call touches.
    MemoryEffects,
    /// That floats are no NaN, or the like, unless it is `false`.
    FastMath,
    Termination,
    NoRecursion,
    /// Of the value of an argument, which only the caller can break. That of a pointer is modelled.
    OfCaller,
    /// What is done through a memref or a pointer argument.
    NoRead,
    NoWrite,
    NoAccess,
    NoEscape,
    /// The checker of functions reads it where it stands on the function's own argument.
    NoAlias,
    /// That an access meets no access of another type or scope.
    Overlap,
    /// That a callee leaves the stack frame of its caller alone.
    Tail,
    Other,
}

const FUNCTIONS: &str = "func.func llvm.func";
const CALLS: &str = "func.call llvm.call";
const LOOPS: &str = "scf.for scf.while scf.condition scf.parallel affine.for affine.parallel cf.br cf.cond_br llvm.br \
    llvm.cond_br";

/// Ops, a role, and the attributes that have it there. `arith.*` is every op of that dialect, and `*` is every op.
const OF_OPS: &[(&str, Role, &str)] = &[
    ("*", Modelled, "operandSegmentSizes"),
    ("arith.constant index.constant index.bool.constant llvm.mlir.constant ub.poison", Modelled, "value"),
    ("arith.addi arith.subi arith.muli arith.shli arith.trunci", Modelled, "overflowFlags"),
    ("llvm.add llvm.sub llvm.mul llvm.shl llvm.trunc", Modelled, "overflowFlags"),
    ("arith.divsi arith.divui arith.shrsi arith.shrui llvm.sdiv llvm.udiv llvm.ashr llvm.lshr", Modelled, "isExact"),
    ("arith.cmpi arith.cmpf llvm.icmp llvm.fcmp", Modelled, "predicate"),
    ("arith.* math.* vector.reduction", Modelled, "fastmath"),
    ("llvm.*", Modelled, "fastmathFlags"),
    ("arith.truncf", Modelled, "roundingmode"),
    ("index.cmp", Modelled, "pred"),
    ("llvm.or", Modelled, "isDisjoint"),
    ("llvm.zext llvm.uitofp", Modelled, "nonNeg"),
    ("llvm.intr.abs", Modelled, "is_int_min_poison"),
    ("llvm.intr.ctlz llvm.intr.cttz", Modelled, "is_zero_poison"),
    // Loops and branches.
    ("affine.apply affine.min affine.max affine.prefetch", Modelled, "map"),
    ("affine.load affine.store affine.vector_load affine.vector_store", Modelled, "map"),
    ("affine.delinearize_index affine.linearize_index", Modelled, "static_basis"),
    ("affine.linearize_index", Modelled, "disjoint"),
    ("affine.for", Modelled, "lowerBoundMap upperBoundMap step"),
    ("affine.if", Modelled, "condition"),
    ("affine.parallel", Modelled, "reductions lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps"),
    ("scf.for", Modelled, "unsignedCmp"),
    ("scf.index_switch", Modelled, "cases"),
    ("scf.execute_region", Meaningless, "no_inline"),
    ("scf.parallel", Meaningless, "mapping"),
    ("cf.switch llvm.switch", Modelled, "case_values case_operand_segments"),
    ("cf.cond_br llvm.cond_br llvm.switch", Meaningless, "branch_weights"),
    (LOOPS, LoopAnnotation, "loop_annotation llvm.loop_annotation"),
    // Memory.
    ("memref.alloc memref.alloca memref.global", Meaningless, "alignment"),
    ("memref.dealloc memref.alloc", Meaningless, "bufferization.manual_deallocation"),
    ("memref.load memref.store vector.load vector.store", Meaningless, "nontemporal"),
    ("memref.load memref.store memref.assume_alignment vector.*", Role::Promise(P::Alignment), "alignment"),
    ("memref.prefetch affine.prefetch", Meaningless, "isWrite localityHint isDataCache"),
    ("memref.subview memref.reinterpret_cast", Modelled, "static_offsets static_sizes static_strides"),
    ("memref.collapse_shape memref.expand_shape", Modelled, "reassociation"),
    ("memref.expand_shape", Modelled, "static_output_shape"),
    ("memref.transpose vector.transpose", Modelled, "permutation"),
    ("memref.get_global", Modelled, "name"),
    ("memref.global", Modelled, "sym_name sym_visibility type initial_value constant"),
    // Functions and calls. Only code without a body unwinds or meets other threads, and `outside` sees to that.
    (FUNCTIONS, Modelled, "sym_name sym_visibility function_type"),
    (FUNCTIONS, Modelled, "llvm.emit_c_interface tv.op tv.attributes"),
    (FUNCTIONS, Parameters, "arg_attrs res_attrs"),
    (FUNCTIONS, Passthrough, "passthrough"),
    (FUNCTIONS, Meaningless, "no_inline"),
    ("func.func", Modelled, "llvm.linkage"),
    ("func.func", Convention, "llvm.bareptr"),
    ("func.func", Role::Promise(P::MemoryEffects), "llvm.readnone"),
    ("llvm.func", Modelled, "linkage visibility_ dso_local"),
    ("llvm.func", Convention, "target_features"),
    ("llvm.func", Meaningless, "comdat section alignment unnamed_addr function_entry_count frame_pointer uwtable_kind"),
    (
        "llvm.func",
        Meaningless,
        "target_cpu tune_cpu prefer_vector_width vec_type_hint work_group_size_hint optimize_none",
    ),
    ("llvm.func", Role::Promise(P::FastMath), "no_infs_fp_math no_nans_fp_math no_signed_zeros_fp_math"),
    ("llvm.func", Role::Promise(P::Other), "vscale_range reqd_work_group_size intel_reqd_sub_group_size"),
    ("llvm.func", FloatMode("ieee"), "denormal_fp_math denormal_fp_math_f32"),
    ("llvm.func", FloatMode("off"), "fp_contract"),
    ("llvm.func", FloatMode("none"), "reciprocal_estimates"),
    ("llvm.func llvm.call", Convention, "CConv"),
    ("llvm.func llvm.call", Meaningless, "always_inline inline_hint convergent no_unwind"),
    ("llvm.func llvm.call", Role::Promise(P::MemoryEffects), "memory_effects"),
    ("llvm.func llvm.call", Role::Promise(P::Termination), "will_return"),
    (CALLS, Modelled, "callee"),
    (CALLS, Parameters, "arg_attrs res_attrs"),
    (CALLS, Meaningless, "no_inline"),
    ("llvm.call", Role::Promise(P::Tail), "TailCallKind"),
    ("llvm.call", Empty, "op_bundle_sizes op_bundle_tags"),
];

/// Of arguments and results.
const OF_PARAMETERS: &[(Role, &str)] = &[
    (Modelled, "llvm.range llvm.noundef"),
    (Convention, "llvm.signext llvm.zeroext llvm.inreg llvm.alignstack llvm.byval llvm.sret"),
    (Meaningless, "llvm.dead_on_unwind"),
    (Meaningless, "llvm.name bufferization.writable bufferization.access bufferization.buffer_layout bufferize.result"),
    (Role::Promise(P::OfCaller), "llvm.align llvm.nonnull llvm.dereferenceable llvm.dereferenceable_or_null"),
    (Role::Promise(P::NoRead), "llvm.writeonly"),
    (Role::Promise(P::NoWrite), "llvm.readonly"),
    (Role::Promise(P::NoAccess), "llvm.readnone"),
    (Role::Promise(P::NoEscape), "llvm.nocapture llvm.nofree"),
    (Role::Promise(P::NoAlias), "llvm.noalias"),
    (Role::Promise(P::Other), "llvm.returned"),
];

const OF_PASSTHROUGH: &[(Role, &str)] = &[
    (Meaningless, "alwaysinline noinline inlinehint optnone optsize minsize cold hot nomerge noduplicate convergent"),
    (Meaningless, "nounwind nosync nocallback nobuiltin no-builtins noimplicitfloat nonlazybind noredzone uwtable"),
    (Meaningless, "ssp sspstrong sspreq stack-protector-buffer-size frame-pointer probe-stack no-trapping-math"),
    (Meaningless, "target-cpu target-features tune-cpu min-legal-vector-width prefer-vector-width"),
    (Role::Promise(P::Termination), "mustprogress willreturn"),
    (Role::Promise(P::NoRecursion), "norecurse"),
    (Role::Promise(P::MemoryEffects), "nofree"),
    (Role::Promise(P::Other), "noreturn speculatable"),
];

/// Attributes of a module that no function's meaning depends on.
pub const MEANINGLESS_IN_MODULES: &str = "sym_name sym_visibility llvm.ident llvm.commandline llvm.dependent_libraries \
    dlti.target_system_spec dlti.map gpu.container_module transform.with_named_sequence torch.debug_module_name tv.ignored";

pub fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

type Roles = FxHashMap<&'static str, Role>;

static BY_OP: LazyLock<FxHashMap<&str, Roles>> = LazyLock::new(|| {
    let mut all = FxHashMap::<&str, Roles>::default();
    let tables = [
        OF_OPS,
        tensors::OF_OPS,
        linalg::OF_OPS,
        tosa::OF_OPS,
        lowered::OF_OPS,
        vectors::OF_OPS,
        effects::OF_OPS,
        pointers::OF_OPS,
    ];
    for &(ops, role, names) in tables.into_iter().flatten() {
        for op in ops.split_whitespace() {
            all.entry(op.trim_end_matches(".*")).or_default().extend(names.split_whitespace().map(|name| (name, role)));
        }
    }
    all
});

pub fn is_listed(op: &str) -> bool {
    BY_OP.contains_key(op)
}

pub fn of_op(op: &str, attribute: &str) -> Option<Role> {
    let dialect = op.split('.').next().unwrap_or_default();
    [op, dialect, "*"].into_iter().find_map(|key| BY_OP.get(key)?.get(attribute).copied())
}

pub fn of_parameter(attribute: &str) -> Option<Role> {
    OF_PARAMETERS.iter().find(|(_, names)| lists(names, attribute)).map(|&(role, _)| role)
}

pub fn of_passthrough(attribute: &str) -> Option<Role> {
    OF_PASSTHROUGH.iter().find(|(_, names)| lists(names, attribute)).map(|&(role, _)| role)
}
