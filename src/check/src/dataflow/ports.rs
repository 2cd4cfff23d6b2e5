//! The kernels of a statement as terms, for any one of some iterations.

use cgra_tv_ir::affine::{Expr, Region, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::{Buffer, BufferId, Contents, Producer, Read, Source, StatementId};
use cgra_tv_ir::term::{Term, Terms, mask};
use cgra_tv_solve::{Claim, Outcome};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Pair;
use super::indices::IndexTerms;
use super::loads::MAX_COPIES;
use crate::application::{OpenStep, Step};
use crate::{Obligation, Proof};

const COPIES: &str = "each copy passes on the word of its read";

pub(super) struct Ports<'a> {
    pair: &'a Pair<'a>,
    proof: &'a Proof,
    statement: StatementId,
    domain: &'a System,
    t: &'a Terms,
    pub indices: IndexTerms<'a>,
    /// Whether the copies are proved, so that it may look through them.
    sees_through_copies: bool,
    /// By the kernel's variable.
    values: FxHashMap<Term, Term>,
    /// By buffer and iteration. Two ports that take one word have one variable.
    words: FxHashMap<(BufferId, Vec<Expr>), Term>,
}

/// Nothing is put to `proof` unless `buffer` is a copy.
pub fn prove_copy(pair: &Pair, buffer: &Buffer, proof: &Proof) -> Step {
    let Producer::Port(Contents::Copy { load }) = buffer.producer else { return Ok(()) };
    let whole = pair.flow.plan.statements[buffer.statement].domain();
    for case in pair.cases(buffer.statement, load) {
        for domain in case.when.parts(&whole).iter().filter_map(System::tightened) {
            let t = &Terms::default();
            let mut ports =
                Ports { sees_through_copies: false, ..Ports::new(pair, buffer.statement, &domain, t, proof) };
            let claim = Claim::always(t, ports.of_case(case)?, ports.output(buffer, |word| word)?);
            let reason = match ports.decide(COPIES, &[claim])? {
                Outcome::Proved => continue,
                Outcome::Unknown(reason) => reason,
                Outcome::Refuted { .. } => format!("{} does not pass on the word that it copies", buffer.name),
            };
            return Err(OpenStep::new(&case.place, reason).into());
        }
    }
    Ok(())
}

impl<'a> Ports<'a> {
    pub fn new(pair: &'a Pair, statement: StatementId, domain: &'a System, t: &'a Terms, proof: &'a Proof) -> Self {
        let (indices, (values, words)) =
            (IndexTerms::new(t, proof.prover(), domain, pair.flow.word_bits), Default::default());
        Self { pair, proof, statement, domain, t, indices, sees_through_copies: true, values, words }
    }

    /// The word that the kernel gives to `buffer`, if each input has `known` of what it carries.
    pub fn output(&mut self, buffer: &Buffer, known: impl Fn(Term) -> Term) -> Result<Term> {
        let kernels = &self.pair.flow.kernels;
        self.t.substitute(&kernels.terms, kernels.outputs[&buffer.name].value, |variable| {
            self.input(variable).map(&known)
        })
    }

    /// The word of `case` where that happens. It may be any for a hint that is wrong.
    pub fn of_case(&mut self, case: &Read) -> Result<Term> {
        match &case.source {
            Source::Buffer { port, .. } => self.input(self.pair.flow.kernels.inputs[port].value),
            source => Ok(self.constant(source).unwrap_or_else(|| self.t.variable(self.pair.flow.word_bits))),
        }
    }

    fn constant(&self, source: &Source) -> Option<Term> {
        let word_bits = self.pair.flow.word_bits;
        match *source {
            Source::Known { store } => Some(self.t.zext(self.t.constant(&self.pair.constant_of(store)?), word_bits)),
            Source::Constant(word) => Some(self.t.number(word_bits, word & mask(word_bits))),
            Source::Buffer { .. } => None,
        }
    }

    fn input(&mut self, variable: Term) -> Result<Term> {
        if let Some(&known) = self.values.get(&variable) {
            return Ok(known);
        }
        let (plan, kernels) = (&self.pair.flow.plan, &self.pair.flow.kernels);
        let name = kernels.inputs.iter().find(|(_, port)| port.value == variable).map(|(name, _)| name.as_str());
        let counter = plan.counters.iter().find(|counter| Some(&*counter.port) == name);
        let value = match (counter, plan.channels().find(|&(_, port, _)| Some(port) == name)) {
            (Some(counter), _) if kernels.terms.width(variable) == 1 => self.indices.test(&counter.value)?,
            (Some(counter), _) => self.indices.word(&counter.value)?,
            (_, Some((read, ..))) if self.covers(&read.when)? => self.word(&read.source, &read.iteration, 0)?,
            _ => self.t.variable(kernels.terms.width(variable)),
        };
        self.values.insert(variable, value);
        Ok(value)
    }

    /// Whether every iteration is in `region`.
    pub fn covers(&self, region: &Region) -> Result<bool> {
        Ok(region.is_everywhere() || self.proof.prover().point_outside(self.domain, &region.0)?.is_none())
    }

    /// The word that `source` has in its iteration `at`, which exists throughout. It lies `depth` copies back.
    fn word(&mut self, source: &Source, at: &[Expr], depth: usize) -> Result<Term> {
        let (t, pair, spans) = (self.t, self.pair, &self.domain.spans);
        let Source::Buffer { buffer, .. } = *source else {
            return Ok(self.constant(source).unwrap_or_else(|| t.variable(pair.flow.word_bits)));
        };
        if let Buffer { producer: Producer::Port(Contents::Copy { load }), statement, .. } =
            pair.flow.plan.buffers[buffer]
            && self.sees_through_copies
            && depth < MAX_COPIES
        {
            for case in pair.cases(statement, load) {
                for when in &case.when.0 {
                    if pair.over(when, at, self.domain)?.iter().all(|bound| bound.span(spans).low >= 0) {
                        return self.word(&case.source, &pair.over(&case.iteration, at, self.domain)?, depth + 1);
                    }
                }
            }
        }
        let key = (buffer, at.iter().map(|index| index.within(spans)).collect_vec());
        Ok(*self.words.entry(key).or_insert_with(|| t.variable(pair.flow.word_bits)))
    }

    /// Facts about the indices make a question harder, so they are added only while it fails without them.
    pub fn decide(&mut self, name: &'static str, claims: &[Claim]) -> Result<Outcome> {
        let (t, flow) = (self.t, self.pair.flow);
        let mut outcome = self.try_given(name, &[], claims)?;
        if outcome.is_proved() {
            return Ok(outcome);
        }
        for counter in flow.plan.counters.iter().filter(|counter| counter.statement == self.statement) {
            if flow.kernels.inputs[&counter.port].width == flow.word_bits {
                self.indices.relate_sign(&counter.value)?;
            }
        }
        self.indices.relate_tests_to_each_other()?;
        let known = self.indices.facts.len();
        if known > 0 {
            outcome = self.try_given(name, &self.indices.facts, claims)?;
        }
        if let Outcome::Refuted { .. } = outcome {
            let of_kernel = t.variables(claims.iter().map(|claim| claim.after));
            self.indices.bound_indices();
            self.indices.relate_tests(|bit| of_kernel.contains(&bit));
            if self.indices.facts.len() > known {
                outcome = self.try_given(name, &self.indices.facts, claims)?;
            }
        }
        Ok(outcome)
    }

    fn try_given(&self, name: &'static str, facts: &[Term], claims: &[Claim]) -> Result<Outcome> {
        let (t, lemma) = (self.t, Proof::new(self.proof.prover()));
        let facts = t.all(facts.iter().copied());
        let claims = claims.iter().map(|claim| Claim { when: t.and(claim.when, facts), ..*claim }).collect_vec();
        let outcome = lemma.discharge(Obligation::equal(name, t, &claims));
        if outcome.is_proved() {
            self.proof.include(&lemma.conclude()?);
        }
        Ok(outcome)
    }
}
