//! A proof from a first artefact to a last one, through artefacts between them.
//!
//! Refinement is transitive. So the artefacts between are only a witness: whatever they are, the last refines the first
//! if each refines the one before it. What must not happen is a gap, where one link ends at an artefact and the next
//! begins at another of the same stage. A [`Chain`] therefore keeps the artefact that it has reached, and itself hands
//! that to the check of the next link.
//!
//! A link that fails says nothing about the two ends, since the witness may be at fault.

use std::sync::Arc;

use cgra_tv_ir::error::Result;

use crate::{Proved, Verdict};

/// Artefacts are told apart by their address, so no notion of equality is trusted.
pub struct Chain<A: ?Sized> {
    reached: Arc<A>,
    proofs: Vec<Proved>,
    has_skipped_link: bool,
    has_open_link: bool,
}

/// What a chain shows about its two ends.
#[derive(Debug)]
pub enum Conclusion {
    Proved(Proved),
    /// The links join up, and each is proved unless the user skips it.
    ProvedButForSkips,
    Nothing,
}

impl<A: ?Sized> Chain<A> {
    pub fn starting_at(first: &Arc<A>) -> Self {
        Self { reached: first.clone(), proofs: Vec::new(), has_skipped_link: false, has_open_link: false }
    }

    pub fn reached(&self) -> &Arc<A> {
        &self.reached
    }

    /// Goes on to `next`. `check` is given the earlier and the later side of that link.
    pub fn extend<T: AsRef<Verdict>>(&mut self, next: &Arc<A>, check: impl FnOnce(&A, &A) -> Result<T>) -> Result<T> {
        let result = check(&self.reached, next)?;
        match result.as_ref() {
            Verdict::Proved(proof) => self.proofs.push(proof.clone()),
            _ => self.has_open_link = true,
        }
        self.reached = next.clone();
        Ok(result)
    }

    /// Goes on to `next` with no proof, because the user asks for that.
    pub fn skip_to(&mut self, next: &Arc<A>) {
        self.has_skipped_link = true;
        self.reached = next.clone();
    }

    /// Whether `last` refines the first artefact.
    pub fn conclude(self, last: &Arc<A>) -> Conclusion {
        if self.has_open_link || !Arc::ptr_eq(&self.reached, last) {
            Conclusion::Nothing
        } else if self.has_skipped_link {
            Conclusion::ProvedButForSkips
        } else {
            self.proofs.into_iter().reduce(Proved::and).map_or(Conclusion::Nothing, Conclusion::Proved)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use cgra_tv_ir::error::Result;
    use cgra_tv_solve::Prover;

    use super::{Chain, Conclusion};
    use crate::{Obligation, Proof, Verdict};

    /// A number refines one that is no greater.
    fn check(before: &u32, after: &u32) -> Result<Box<Verdict>> {
        let proof = Proof::new(&Prover::default());
        proof.discharge(Obligation::structural("the number does not fall", before <= after));
        proof.conclude().map(Verdict::from).or_else(Verdict::from_error).map(Box::new)
    }

    fn through(middle: u32) -> Conclusion {
        let [first, middle, last] = [1, middle, 3].map(Arc::new);
        let mut chain = Chain::starting_at(&first);
        chain.extend(&middle, check).unwrap();
        chain.extend(&last, check).unwrap();
        chain.conclude(&last)
    }

    #[test]
    fn proved_links_give_a_proof() {
        assert!(matches!(through(2), Conclusion::Proved(_)));
    }

    #[test]
    fn a_wrong_artefact_between_gives_none() {
        assert!(matches!([through(0), through(4)], [Conclusion::Nothing, Conclusion::Nothing]));
    }

    #[test]
    fn a_chain_must_end_at_the_last_artefact() {
        let [first, lookalike, last] = [1, 3, 3].map(Arc::new);
        assert!(matches!(Chain::starting_at(&first).conclude(&first), Conclusion::Nothing));
        let mut chain = Chain::starting_at(&first);
        chain.extend(&lookalike, check).unwrap();
        assert!(matches!(chain.conclude(&last), Conclusion::Nothing));
    }

    #[test]
    fn a_skipped_link_gives_no_whole_proof() {
        let [first, middle, last] = [1, 0, 3].map(Arc::new);
        let mut chain = Chain::starting_at(&first);
        chain.skip_to(&middle);
        chain.extend(&last, check).unwrap();
        assert!(matches!(chain.conclude(&last), Conclusion::ProvedButForSkips));
    }
}
