//! What is asked of a fabric that has one flat memory: a source, on a host, for the inputs that are not waived.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Interface;
use cgra_tv_ir::program::Side::Earlier;
use cgra_tv_ir::program::automaton::{Automaton, Effect, Point};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::{Convention, Host, Regions, Search, Source, WORD_BITS, host};
use crate::refinement::vacuity::{always_poison, never_returns};
use crate::simulation::Product;
use crate::waiver::{Waived, Waivers};
use crate::{Cause, Proof, Verdict};

pub struct Specification<'a> {
    pub t: &'a Terms,
    pub host: Host<'a>,
    pub source: &'a Source<'a>,
    /// What the simulation checker needs to know of the caller.
    interface: Interface,
    pub(super) granted: Granted,
}

/// The inputs of which nothing is asked.
#[derive(Clone)]
pub(super) struct Granted {
    /// The formulas that need only the arguments, and so hold in every step.
    of_arguments: Term,
    /// All of them.
    pub when: Term,
    pub elements: Vec<host::NamedElement>,
    formulas: Vec<String>,
}

impl<'a> Specification<'a> {
    /// `name` is that of the function, by which a waiver may select it.
    pub fn new(
        t: &'a Terms,
        (source, convention): (&'a Source<'a>, Convention),
        name: &str,
        waivers: &[&Waivers],
        prover: &Prover,
    ) -> Result<Self> {
        Self::on(source.host(t, convention)?, source, name, waivers, prover)
    }

    pub(super) fn on(
        host: Host<'a>,
        source: &'a Source<'a>,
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
        Ok(Self { t, interface: source.interface(&host), host, source, granted })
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

    /// Adds to `proof` that `later`, whose accesses are in their `regions`, refines the source. A proof that would be vacuous is
    /// *unknown*. An error says why there is none.
    pub(crate) fn prove(&self, regions: &Regions, later: Automaton, proof: Proof, search: &Search) -> Result<Verdict> {
        let (sides, prover) = (&[self.earlier(regions)?, later], proof.prover());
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
        proof.include(&simulated.proved);
        Ok(proof.conclude()?.into())
    }
}
