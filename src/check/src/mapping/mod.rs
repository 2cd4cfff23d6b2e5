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

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Interface;
use cgra_tv_ir::program::Side::Earlier;
use cgra_tv_ir::program::automaton::{Automaton, Effect, Point};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::refinement::vacuity::{always_poison, never_returns};
use crate::simulation::{Product, Witness};
use crate::waiver::{Waived, Waivers};
use crate::{Cause, Obligation, Proof, Verdict};

pub use bounded::Bounded;
pub use host::{Array, Host, MEMORY, Parameter, WORD_BITS, act};
pub use model::{Breach, Convention, Mapping, Ordered, Race, Signature, Slot, Timed, Unit};
pub use regions::Regions;
pub use replay::{Failure, Input, Output, PATIENCE, Replay, Runs};
pub use schedule::{Cell, Interval, Schedule};
pub use source::Source;

/// Finds a witness, or says why there is none. It is not trusted.
pub type Search<'s> = dyn for<'a> Fn(&'a Product<'a>) -> std::result::Result<Witness, String> + 's;

/// A source and a mapping, on one host.
pub struct Pair<'a> {
    pub t: &'a Terms,
    pub host: Host<'a>,
    pub source: &'a Source<'a>,
    pub mapping: &'a dyn Mapping,
    /// What the simulation checker needs to know of the caller.
    interface: Interface,
    granted: Granted,
}

/// The inputs of which nothing is asked.
#[derive(Clone)]
struct Granted {
    /// The formulas that need only the arguments, and so hold in every step.
    of_arguments: Term,
    /// All of them.
    when: Term,
    elements: Vec<host::NamedElement>,
    formulas: Vec<String>,
}

impl<'a> Pair<'a> {
    /// `name` is that of the function, by which a waiver may select it.
    pub fn new(
        t: &'a Terms,
        (source, mapping): (&'a Source<'a>, &'a dyn Mapping),
        name: &str,
        waivers: &[&Waivers],
        prover: &Prover,
    ) -> Result<Self> {
        Self::on(source.host(t, mapping.convention())?, (source, mapping), name, waivers, prover)
    }

    /// The same two on the same host, with other waivers.
    pub fn with_waivers(&self, name: &str, waivers: &[&Waivers], prover: &Prover) -> Result<Self> {
        Self::on(self.host.clone(), (self.source, self.mapping), name, waivers, prover)
    }

    fn on(
        host: Host<'a>,
        (source, mapping): (&'a Source<'a>, &'a dyn Mapping),
        name: &str,
        waivers: &[&Waivers],
        prover: &Prover,
    ) -> Result<Self> {
        let (t, elements) = (host.t, std::cell::RefCell::default());
        let waived = |elements| waivers.iter().map(|own| own.of(name, t, &|name| host.named(name, elements))).collect();
        let [of_arguments, all]: [Vec<Waived>; 2] = [None, Some(&elements)].map(waived);
        all.iter().try_for_each(|own| own.require_rest(name, t, t.truth(true), prover))?;
        let granted = Granted {
            of_arguments: t.any(of_arguments.iter().map(|own| own.when)),
            when: t.any(all.iter().map(|own| own.when)),
            formulas: all.into_iter().flat_map(|own| own.formulas).collect(),
            elements: elements.take(),
        };
        Ok(Self { t, interface: source.interface(&host), host, source, mapping, granted })
    }

    /// Both sides as the proof has them.
    fn sides(&self, regions: &Regions) -> Result<[Automaton; 2]> {
        let later = regions.separate(&self.host, &self.mapping.ordered(&self.host)?, false)?;
        Ok([self.earlier(regions)?, later])
    }

    /// The host puts each array at a whole word, but one of narrow elements may begin at any byte.
    fn require_whole_words(&self, earlier: &Automaton) -> Result<()> {
        let used = self.t.variables(earlier.points.iter().flat_map(Point::terms));
        for (_, own, _) in self.host.arrays().filter(|_| self.host.word_stride > 1) {
            if own.element.width() < WORD_BITS && self.t.variables([own.word]).iter().any(|word| used.contains(word)) {
                let reason = format!("{} may begin inside a word, unless the binding gives its address", own.name);
                return Err(Error::unmodelled(self.source.place(), reason));
            }
        }
        Ok(())
    }

    fn hides_all_outputs(&self, earlier: &Automaton, regions: &Regions) -> bool {
        let is_output = |effect| matches!(effect, Effect::Store { buffer, .. } if regions.all().contains(&buffer));
        self.source.has_results() && self.host.results.is_empty() && !earlier.effects().any(is_output)
    }

    /// The waivers and assumed formulas that apply.
    pub fn formulas(&self) -> &[String] {
        &self.granted.formulas
    }

    /// A proof for a caller whose arrays overlap only within `regions`, or the *unknown* of one that would be vacuous. An error
    /// says why there is none.
    pub fn prove(&self, regions: &Regions, prover: &Prover, search: &Search) -> Result<Verdict> {
        let rules = Proof::new(prover);
        for &rule in self.mapping.rules() {
            rules.discharge(Obligation::structural(rule, self.mapping.breach().is_none()));
        }
        let sides = &self.sides(regions)?;
        self.require_whole_words(&sides[Earlier])?;
        let product = &Product::new(self.t, &self.interface, sides, self.granted.of_arguments, false, prover)?;
        let witness = search(product).map_err(|reason| Error::unmodelled(&Place::default(), reason))?;
        let (simulated, end) = (product.prove(&witness, prover)?, &sides[Earlier].finish.place);
        if simulated.never_returns {
            return Ok(never_returns(end));
        } else if simulated.computes_nothing {
            return Ok(always_poison(end));
        } else if self.hides_all_outputs(&sides[Earlier], regions) {
            let reason = "the binding drops the results, and the source stores nothing, so a proof would say nothing";
            return Ok(Verdict::unknown_because(Cause::Vacuous, reason.into()).at(end.clone()));
        }
        rules.include(&simulated.proved);
        Ok(rules.conclude()?.into())
    }
}
