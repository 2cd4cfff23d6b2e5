//! Whether some reads are a load of the source: each names the last store to its element, and together they cover
//! every iteration.

use cgra_tv_ir::affine::{self, Expr, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::AccessId;
use cgra_tv_ir::program::plan::{Producer, Read, Source, StatementId};
use cgra_tv_solve::Prover;

use super::Pair;
use crate::dependence::{self, Encoding, Point, Time, equal, require};
use crate::{Obligation, Proof};

const SAME_ELEMENT: &str = "a read from the host has the element of its load";
const NAMES_A_STORE: &str = "each read that happens names a store to the memory of its load";
const COVERED: &str = "the reads of a load cover every iteration";

/// Runs `check` on a proof of its own, which `proof` takes as a lemma unless it fails at a point.
pub(super) fn attempt(proof: &Proof, check: impl FnOnce(&Proof) -> Result<Option<Point>>) -> Result<Option<Point>> {
    let lemma = Proof::new(proof.prover());
    let failure = check(&lemma)?;
    if failure.is_none() {
        proof.include(&lemma.conclude()?);
    }
    Ok(failure)
}

impl<'a> Pair<'a> {
    /// The reads of `statement` with the number `group`, in order.
    pub fn cases(&self, statement: StatementId, group: usize) -> Vec<&'a Read> {
        self.flow.plan.reads.iter().filter(|read| (read.statement, read.load) == (statement, group)).collect()
    }

    /// Whether the checker would accept `group` for `load`, which a store of `statement` uses. It is for a search.
    pub fn accepts(&self, prover: &Prover, statement: StatementId, load: AccessId, group: usize) -> Result<bool> {
        let domain = self.flow.plan.statements[statement].domain();
        Ok(self.check_load(&Proof::new(prover), load, &self.cases(statement, group), &domain)?.is_none())
    }

    /// An iteration in which `cases` may not return what `load` does. Its loops are the outermost of `domain`.
    pub(super) fn check_load(
        &self,
        proof: &Proof,
        load: AccessId,
        cases: &[&Read],
        domain: &System,
    ) -> Result<Option<Point>> {
        for case in cases {
            for part in case.when.parts(domain) {
                if let Some(point) = self.check_case(proof, load, case, &part)? {
                    return Ok(Some(point));
                }
            }
        }
        let parts = cases.iter().flat_map(|case| &case.when.0);
        proof.discharge(Obligation::covered(COVERED, domain, parts.cloned().collect()))
    }

    fn check_case(&self, proof: &Proof, load: AccessId, case: &Read, part: &System) -> Result<Option<Point>> {
        let (program, access) = (self.program, &self.program.accesses[load]);
        let time = Time::of_access(program, load, &Expr::indices(access.loops.len()));
        let read = dependence::Read { domain: part, address: &access.index, time };
        let sees = |witness| self.memories[access.memory].check(proof, &read, &witness, Encoding::Absolute);
        let store = match case.source {
            Source::Known { store } => self.store(store).filter(|store| {
                program.terms.is_constant(store.access.value) && store.access.loops.len() == case.iteration.len()
            }),
            Source::Buffer { buffer, .. } => {
                let (buffer, array) = (&self.flow.plan.buffers[buffer], program.memories[access.memory].first);
                if array.is_some_and(|array| buffer.producer == Producer::Host { array }) {
                    let element = affine::all_of(&buffer.element, &case.iteration);
                    return match require(proof, SAME_ELEMENT, part, equal(&element, &access.index))? {
                        None => sees(dependence::Witness::FirstContents),
                        failure => Ok(failure),
                    };
                }
                self.store_of(buffer)
            }
        };
        match store.filter(|store| store.access.memory == access.memory) {
            Some(store) => sees(dependence::Witness::Write { write: store.write, iteration: case.iteration.clone() }),
            None => proof.discharge(Obligation::empty(NAMES_A_STORE, part)),
        }
    }
}
