//! The attributes of the memory ops of `llvm`.

use super::Promise as P;
use super::Role::{self, Empty, Meaningless, Modelled, Parameters};

const RANGES: &str =
    "llvm.intr.memset llvm.intr.memset.inline llvm.intr.memcpy llvm.intr.memcpy.inline llvm.intr.memmove";
const ACCESSES: &str = "llvm.load llvm.store llvm.call llvm.intr.memset llvm.intr.memset.inline llvm.intr.memcpy \
    llvm.intr.memcpy.inline llvm.intr.memmove";

pub const OF_OPS: &[(&str, Role, &str)] = &[
    ("llvm.alloca", Modelled, "alignment elem_type"),
    ("llvm.getelementptr", Modelled, "rawConstantIndices elem_type noWrapFlags"),
    ("llvm.load llvm.store", Modelled, "alignment volatile_ ordering syncscope"),
    ("llvm.load llvm.store", Meaningless, "nontemporal"),
    ("llvm.load llvm.store llvm.inttoptr", Role::Promise(P::Other), "invariant invariantGroup dereferenceable"),
    (ACCESSES, Role::Promise(P::Overlap), "tbaa alias_scopes noalias_scopes"),
    // Only a loop's `parallelAccesses` promises something of a group.
    (ACCESSES, Meaningless, "access_groups"),
    ("llvm.intr.experimental.noalias.scope.decl", Role::Promise(P::Overlap), "scope"),
    (RANGES, Modelled, "isVolatile len"),
    (RANGES, Parameters, "arg_attrs res_attrs"),
    ("llvm.insertvalue llvm.extractvalue", Modelled, "position"),
    ("llvm.intr.assume", Empty, "op_bundle_sizes op_bundle_tags"),
    ("llvm.intr.expect.with.probability", Meaningless, "prob"),
    ("llvm.intr.prefetch", Meaningless, "rw hint cache"),
    ("llvm.intr.dbg.value llvm.intr.dbg.declare llvm.intr.dbg.label", Meaningless, "varInfo locationExpr label"),
    ("llvm.mlir.addressof", Modelled, "global_name"),
    ("llvm.mlir.global", Modelled, "sym_name sym_visibility global_type constant value linkage alignment addr_space"),
    ("llvm.mlir.global", Meaningless, "dso_local unnamed_addr section comdat dbg_exprs visibility_"),
];
