//! Whether some reads are a load of the source: each names the last store to its element, and together they
//! cover every iteration.

use cgra_tv_fabric::frame::{Producer, Read, Source};
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::error::Result;

use super::dataflow::Pairing;
use super::{equal, inside, violation};

/// A store in one of its iterations.
pub type Instance<'a> = (usize, &'a [Expr]);

impl Pairing<'_> {
    /// An iteration in which `cases` may not return what `load` does. Its loops are the outermost of `domain`.
    pub fn mismatch(&self, load: usize, cases: &[&Read], domain: &System) -> Result<Option<Vec<Int>>> {
        for case in cases {
            for part in case.when.parts(domain) {
                if let Some(mut point) = self.wrong_write(load, case, &part)? {
                    point.truncate(domain.spans.len());
                    return Ok(Some(point));
                }
            }
        }
        self.prover.point_outside(domain, cases.iter().flat_map(|case| &case.when.0))
    }

    fn wrong_write(&self, load: usize, case: &Read, part: &System) -> Result<Option<Vec<Int>>> {
        let (program, access) = (self.program, &self.program.accesses[load]);
        let reader = (load, &Expr::indices(access.loops.len())[..]);
        let store = match case.source {
            Source::Known { store } => self.store(store).filter(|(_, store)| {
                program.terms.is_constant(store.value) && store.loops.len() == case.iteration.len()
            }),
            Source::Buffer { buffer, .. } => match &self.flow.plan.buffers[buffer] {
                buffer
                    if program.memories[access.memory]
                        .first
                        .is_some_and(|array| buffer.producer == Producer::Host { array }) =>
                {
                    let element = affine::all_of(&buffer.element, &case.iteration);
                    return match violation(self.prover, part, equal(&element, &access.index))? {
                        None => self.intervening(part, access.memory, &access.index, None, reader),
                        wrong => Ok(wrong),
                    };
                }
                buffer => self.store_of(buffer),
            },
        };
        let Some((position, store)) = store.filter(|(_, store)| store.memory == access.memory) else {
            return self.prover.point(part);
        };
        let writer = (position, &case.iteration[..]);
        let mut bounds = equal(&affine::all_of(&store.index, &case.iteration), &access.index);
        bounds.extend(inside(&case.iteration, &store.extents()));
        bounds.push(program.precedes(writer, reader));
        match violation(self.prover, part, bounds)? {
            None => self.intervening(part, access.memory, &access.index, Some(writer), reader),
            wrong => Ok(wrong),
        }
    }

    /// A point at which a store writes `element` between `writer` and `reader`.
    fn intervening(
        &self,
        part: &System,
        memory: usize,
        element: &[Expr],
        writer: Option<Instance>,
        reader: Instance,
    ) -> Result<Option<Vec<Int>>> {
        let between = |(position, store): (usize, &cgra_tv_fabric::frame::Access)| {
            let (system, own) = part.with_nest(&store.extents());
            let system = system.and_equal(&affine::all_of(&store.index, &own), element);
            let after_writer = writer.map(|writer| self.program.precedes(writer, (position, &own)));
            self.prover
                .point(&system.and(after_writer).and([self.program.precedes((position, &own), reader)]))
                .transpose()
        };
        self.program.stores_to(memory).find_map(between).transpose()
    }
}
