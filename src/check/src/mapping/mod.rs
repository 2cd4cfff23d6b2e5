//! Whether a time-multiplexed array computes what its source does, for every input and trip count.
//!
//! The array has one flat memory and no types. A [`Host`] says where the source's arrays lie in it. Both sides become automata
//! over that memory, which the [simulation checker](crate::simulation) compares. What is particular to a fabric is behind the
//! trait [`Mapping`]. A refutation is a run of the array, cycle by cycle, which `replay` judges.

mod bounded;
mod host;
mod model;
mod regions;
mod replay;
mod schedule;
mod source;
mod specification;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_solve::Prover;

use crate::simulation::{Product, Witness};
use crate::waiver::Waivers;
use crate::{Obligation, Proof, Verdict};

pub use bounded::Bounded;
pub use host::{Array, Host, MEMORY, Parameter, WORD_BITS, act};
pub use model::{Breach, Convention, Mapping, Ordered, Race, Signature, Slot, Timed, Unit};
pub use regions::Regions;
pub(crate) use replay::difference;
pub use replay::{Failure, Input, Output, PATIENCE, Replay, Runs, Trial, value};
pub use schedule::{Cell, Interval, Schedule};
pub use source::Source;
pub use specification::Specification;

/// Finds a witness, or says why there is none. It is not trusted.
pub type Search<'s> = dyn for<'a> Fn(&'a Product<'a>) -> std::result::Result<Witness, String> + 's;

/// A source and a mapping, on one host.
pub struct Pair<'a> {
    pub specification: Specification<'a>,
    pub mapping: &'a dyn Mapping,
}

impl<'a> std::ops::Deref for Pair<'a> {
    type Target = Specification<'a>;

    fn deref(&self) -> &Self::Target {
        &self.specification
    }
}

impl Pair<'_> {
    /// The same two on the same host, with other waivers.
    pub fn with_waivers(&self, name: &str, waivers: &[&Waivers], prover: &Prover) -> Result<Self> {
        let specification = Specification::on(self.host.clone(), self.source, name, waivers, prover)?;
        Ok(Self { specification, mapping: self.mapping })
    }

    /// The mapping as the proof has it.
    fn later(&self, regions: &Regions) -> Result<Automaton> {
        regions.separate(&self.host, &self.mapping.ordered(&self.host)?, false)
    }

    /// With the arrays where `layout` has them.
    pub fn bounded(&self, layout: Input) -> Result<Bounded<'_>> {
        let regions = &Regions::one(&self.host);
        Ok(Bounded::new(&self.host, [&self.earlier(regions)?, &self.later(regions)?], layout))
    }

    /// A proof for a caller whose arrays overlap only within `regions`, or the *unknown* of one that would be vacuous. An error
    /// says why there is none.
    pub fn prove(&self, regions: &Regions, prover: &Prover, search: &Search) -> Result<Verdict> {
        let rules = Proof::new(prover);
        for &rule in self.mapping.rules() {
            rules.discharge(Obligation::structural(rule, self.mapping.breach().is_none()));
        }
        self.specification.prove(regions, self.later(regions)?, rules, search)
    }
}
