//! The memories of an affine program, as the dependence checker sees them.

use cgra_tv_ir::affine::Expr;
use cgra_tv_ir::program::affine::{Access, AffineProgram};
use cgra_tv_ir::program::{AccessId, MemoryId};

use super::{Memory, Time, Write};

impl Time {
    /// Indices of `iteration` beyond the loops of `access` are ignored.
    pub fn of_access(program: &AffineProgram, access: AccessId, iteration: &[Expr]) -> Self {
        let loops = program.accesses[access].loops.iter().map(|own| (own.id.index(), own.extent));
        Self::in_loops(access.index(), loops, iteration)
    }
}

impl Memory {
    /// Its writes are [`AffineProgram::stores_to`], in that order.
    pub fn of_program(program: &AffineProgram, memory: MemoryId) -> Self {
        let write = |(id, store): (AccessId, &Access)| Write {
            extents: store.extents(),
            address: store.index.clone(),
            time: Time::of_access(program, id, &Expr::indices(store.loops.len())),
        };
        Self { writes: program.stores_to(memory).map(write).collect(), wraps_at: None }
    }
}
