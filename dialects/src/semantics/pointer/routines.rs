//! The ops, intrinsics and functions of C's library that allocate memory or work on a range of it.

use crate::ir::{Op, Type};
use crate::semantics::attributes::is_call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Routine {
    Alloca,
    Malloc,
    Calloc,
    AlignedAlloc,
    Free,
    Set,
    Copy,
    Move,
    StringLength,
}

impl Routine {
    /// A call is one only if `module` has no body for it, and its types are C's.
    pub fn of(op: &Op, module: Option<&Op>) -> Option<Self> {
        use Type::{Integer, Pointer};
        match op.name.as_str() {
            "llvm.alloca" => return Some(Self::Alloca),
            "llvm.intr.memset" | "llvm.intr.memset.inline" => return Some(Self::Set),
            "llvm.intr.memcpy" | "llvm.intr.memcpy.inline" => return Some(Self::Copy),
            "llvm.intr.memmove" => return Some(Self::Move),
            _ if is_call(op) => {}
            _ => return None,
        }
        let name = op.string("callee").ok()?;
        let (routine, arguments, results): (_, &[Type], &[Type]) = match name {
            "malloc" => (Self::Malloc, &[Integer(64)], &[Pointer]),
            "calloc" => (Self::Calloc, &[Integer(64), Integer(64)], &[Pointer]),
            "aligned_alloc" => (Self::AlignedAlloc, &[Integer(64), Integer(64)], &[Pointer]),
            "free" => (Self::Free, &[Pointer], &[]),
            "memset" => (Self::Set, &[Pointer, Integer(32), Integer(64)], &[Pointer]),
            "memcpy" => (Self::Copy, &[Pointer, Pointer, Integer(64)], &[Pointer]),
            "memmove" => (Self::Move, &[Pointer, Pointer, Integer(64)], &[Pointer]),
            "strlen" => (Self::StringLength, &[Pointer], &[Integer(64)]),
            _ => return None,
        };
        let fits = |values: &[crate::ir::Value], types: &[Type]| values.iter().map(|value| &value.value_type).eq(types);
        let is_declared = module?.symbol(name)?.blocks.is_empty();
        (is_declared && fits(&op.operands, arguments) && fits(&op.results, results)).then_some(routine)
    }

    pub fn allocates(self) -> bool {
        matches!(self, Self::Alloca | Self::Malloc | Self::Calloc | Self::AlignedAlloc)
    }
}
