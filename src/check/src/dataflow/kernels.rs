//! A miter of one statement's kernel and the stores that its buffers hold, for any one iteration.

use cgra_tv_ir::affine::System;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::AccessId;
use cgra_tv_ir::program::affine::{Access, IndexPart};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{Buffer, Producer, Read, Source, StatementId};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::indices::IndexTerms;
use super::loads::attempt;
use super::{Pair, Witness};
use crate::application::{OpenStep, Step};
use crate::{Obligation, Proof};

const COMPUTES: &str = "each kernel computes what its store writes";
/// That the low bits are the store's, and that the others are 0.
const CLAIMS_PER_BUFFER: usize = 2;

struct Miter<'a> {
    pair: &'a Pair<'a>,
    witness: &'a Witness,
    proof: &'a Proof,
    statement: StatementId,
    domain: &'a System,
    t: &'a Terms,
    indices: IndexTerms<'a>,
    /// For each load that was met, the reads that are shown to be its cases.
    cases: FxHashMap<AccessId, Option<Vec<&'a Read>>>,
    /// The first load that has none.
    unmatched: Option<OpenStep>,
    /// Any word, for each variable of the kernel that is no index.
    ports: FxHashMap<Term, Term>,
    /// The source's variables, for the present store.
    source_values: FxHashMap<Term, Term>,
    /// The ports of the present store's own loads, which are zero-extended by the induction's hypothesis. The port of a
    /// later load may depend on this very store, so nothing is assumed of it.
    extended_ports: FxHashMap<Term, Term>,
}

pub fn prove(pair: &Pair, statement: StatementId, witness: &Witness, proof: &Proof) -> Step {
    let Flow { plan, word_bits, .. } = pair.flow;
    let (t, domain) = (&Terms::default(), &plan.statements[statement].domain());
    let mut miter = Miter {
        pair,
        witness,
        proof,
        statement,
        domain,
        t,
        indices: IndexTerms::new(t, proof.prover(), domain, *word_bits),
        cases: FxHashMap::default(),
        unmatched: None,
        ports: FxHashMap::default(),
        source_values: FxHashMap::default(),
        extended_ports: FxHashMap::default(),
    };
    let is_computed =
        |buffer: &&Buffer| buffer.statement == statement && matches!(buffer.producer, Producer::Port { .. });
    let buffers = plan.buffers.iter().filter(is_computed).collect_vec();
    let mut claims = Vec::new();
    for buffer in &buffers {
        let Some(store) = pair.store_of(buffer) else {
            let reason = format!("{} is no store of the source, with these loops", buffer.name);
            return Err(OpenStep::new(&buffer.place, reason).into());
        };
        claims.extend(miter.claims(buffer, store.access)?);
    }
    let open = match miter.decide(&claims)? {
        Outcome::Proved => return Ok(()),
        Outcome::Unknown(reason) => OpenStep::new(&plan.statements[statement].place, reason),
        Outcome::Refuted { claim, .. } => {
            let Buffer { name, place, .. } = buffers[claim / CLAIMS_PER_BUFFER];
            OpenStep::new(place, format!("{name} does not compute what its store writes"))
        }
    };
    Err(miter.unmatched.unwrap_or(open).into())
}

impl<'a> Miter<'a> {
    fn claims(&mut self, buffer: &Buffer, store: &Access) -> Result<[Claim; CLAIMS_PER_BUFFER]> {
        let (t, source, flow) = (self.t, &self.pair.program.terms, self.pair.flow);
        self.source_values.clear();
        self.extended_ports.clear();
        let value = t.substitute(source, store.value, |variable| self.source_value(variable))?;
        let poison = t.substitute(source, store.poison, |variable| self.source_value(variable))?;
        let output = flow.kernels.outputs[&buffer.name].value;
        let word = t.substitute(&flow.kernels.terms, output, |variable| self.kernel_value(variable))?;
        let low = t.slice(word, 0, t.width(value));
        Ok([
            Claim { before: value, after: low, when: t.not(poison) },
            Claim::always(t, t.zext(low, flow.word_bits), word),
        ])
    }

    /// Facts about the indices make a question harder, so they are added only while it fails without them.
    fn decide(&mut self, claims: &[Claim]) -> Result<Outcome> {
        let (t, Flow { plan, kernels, word_bits, .. }) = (self.t, self.pair.flow);
        let mut outcome = self.try_given(&[], claims)?;
        if outcome.is_proved() {
            return Ok(outcome);
        }
        for counter in plan.counters.iter().filter(|counter| counter.statement == self.statement) {
            if kernels.inputs[&counter.port].width == *word_bits {
                self.indices.relate_sign(&counter.value)?;
            }
        }
        let known = self.indices.facts.len();
        if known > 0 {
            outcome = self.try_given(&self.indices.facts, claims)?;
        }
        if let Outcome::Refuted { .. } = outcome {
            let of_kernel = t.variables(claims.iter().map(|claim| claim.after));
            self.indices.relate_tests(|bit| of_kernel.contains(&bit));
            if self.indices.facts.len() > known {
                outcome = self.try_given(&self.indices.facts, claims)?;
            }
        }
        Ok(outcome)
    }

    fn try_given(&self, facts: &[Term], claims: &[Claim]) -> Result<Outcome> {
        let (t, lemma) = (self.t, Proof::new(self.proof.prover()));
        let facts = t.all(facts.iter().copied());
        let claims = claims.iter().map(|claim| Claim { when: t.and(claim.when, facts), ..*claim }).collect_vec();
        let outcome = lemma.discharge(Obligation::equal(COMPUTES, t, &claims));
        if outcome.is_proved() {
            self.proof.include(&lemma.conclude()?);
        }
        Ok(outcome)
    }

    fn source_value(&mut self, variable: Term) -> Result<Term> {
        let (t, program) = (self.t, self.pair.program);
        if let Some(&known) = self.source_values.get(&variable) {
            return Ok(known);
        }
        let value = match program.index_parts.get(&variable) {
            Some((expr, IndexPart::Word)) => self.indices.word(expr)?,
            Some((expr, IndexPart::Holds)) => self.indices.test(expr)?,
            Some((_, IndexPart::High)) => t.variable(program.terms.width(variable)),
            // Poison in an operand only widens where a result is poison, so this is the strictest case.
            None if program.accesses[program.loads[&variable]].poison == variable => t.truth(false),
            None => self.loaded(program.loads[&variable], program.terms.width(variable))?,
        };
        self.source_values.insert(variable, value);
        Ok(value)
    }

    fn kernel_value(&mut self, variable: Term) -> Result<Term> {
        let Flow { plan, kernels, .. } = self.pair.flow;
        let width = kernels.terms.width(variable);
        match plan.counters.iter().find(|counter| kernels.inputs[&counter.port].value == variable) {
            Some(counter) if width == 1 => self.indices.test(&counter.value),
            Some(counter) => self.indices.word(&counter.value),
            None if let Some(&word) = self.extended_ports.get(&variable) => Ok(word),
            None => Ok(*self.ports.entry(variable).or_insert_with(|| self.t.variable(width))),
        }
    }

    /// What `load` returns, over the ports. That is any value unless the witness is right about it.
    fn loaded(&mut self, load: AccessId, width: u32) -> Result<Term> {
        if !self.cases.contains_key(&load) {
            let cases = self.checked_cases(load)?;
            self.cases.insert(load, cases);
        }
        match self.cases[&load].clone() {
            Some(cases) => self.first_that_holds(&cases, width),
            None => Ok(self.t.variable(width)),
        }
    }

    fn checked_cases(&mut self, load: AccessId) -> Result<Option<Vec<&'a Read>>> {
        let (pair, group) = (self.pair, self.witness.groups.get(&(self.statement, load)));
        let cases = group.map_or(Vec::new(), |&group| pair.cases(self.statement, group));
        let Some(point) = attempt(self.proof, |lemma| pair.check_load(lemma, load, &cases, self.domain))? else {
            return Ok(Some(cases));
        };
        let access = &pair.program.accesses[load];
        let memory = &pair.program.memories[access.memory].name;
        let reason = format!("no read is shown to return what this load of {memory} does");
        self.unmatched.get_or_insert(OpenStep::new(&access.place, reason).near([point]));
        Ok(None)
    }

    /// The cases cover every iteration, so the last needs no test.
    fn first_that_holds(&mut self, cases: &[&Read], width: u32) -> Result<Term> {
        let t = self.t;
        let (mut arms, mut none_held) = (Vec::new(), t.truth(true));
        for (position, case) in cases.iter().enumerate() {
            let holds = if position + 1 == cases.len() { t.truth(true) } else { self.indices.is_inside(&case.when)? };
            arms.push((holds, self.case_value(case, t.and(none_held, holds), width)?));
            none_held = t.and(none_held, t.not(holds));
        }
        let last = arms.pop().map_or_else(|| t.variable(width), |(_, value)| value);
        Ok(arms.into_iter().rfold(last, |otherwise, (holds, value)| t.ite(holds, value, otherwise)))
    }

    fn case_value(&mut self, case: &Read, is_chosen: Term, width: u32) -> Result<Term> {
        let (t, pair) = (self.t, self.pair);
        match &case.source {
            Source::Known { store } => {
                // The hint of a case that never holds is not checked.
                let constant = pair.store(*store).and_then(|store| pair.program.terms.as_constant(store.access.value));
                let constant = constant.filter(|bits| bits.width() == width);
                Ok(constant.map_or_else(|| t.variable(width), |bits| t.constant(&bits)))
            }
            Source::Buffer { port, .. } => {
                let variable = pair.flow.kernels.inputs[port].value;
                let word = self.kernel_value(variable)?;
                let low = t.slice(word, 0, width);
                self.extended_ports.insert(variable, t.ite(is_chosen, t.zext(low, pair.flow.word_bits), word));
                Ok(low)
            }
        }
    }
}
