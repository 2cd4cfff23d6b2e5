//! A flow against its source, by induction over the order of the source's stores: if every word that a statement
//! reads is what its load returns, then every word that it writes is what its store writes, zero-extended.

use cgra_tv_fabric::frame::{Access, Buffer, Digits, Flow, Producer, Program, Read, Source};
use cgra_tv_ir::affine::{Atom, Expr, Int, Region, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Doubt, Proof, exports, violation};

/// The source, with the store that each buffer is said to hold.
pub struct Pairing<'a> {
    pub program: &'a Program,
    pub flow: &'a Flow,
    pub prover: &'a Prover,
    /// The position of each store among the accesses.
    stores: Vec<usize>,
}

impl Pairing<'_> {
    pub fn store(&self, hint: usize) -> Option<(usize, &Access)> {
        self.stores.get(hint).map(|&position| (position, &self.program.accesses[position]))
    }

    /// `None` for a buffer that the host fills, and for a wrong hint.
    pub fn store_of(&self, buffer: &Buffer) -> Option<(usize, &Access)> {
        let Producer::Port { store } = buffer.producer else { return None };
        self.store(store).filter(|(_, store)| store.extents() == self.flow.plan.statements[buffer.statement].extents)
    }
}

pub fn prove(program: &Program, flow: &Flow, prover: &Prover) -> Proof {
    let stores = program.accesses.iter().positions(|access| access.is_store).collect();
    let pairing = Pairing { program, flow, prover, stores };
    for (statement, own) in flow.plan.statements.iter().enumerate() {
        let (terms, domain) = (&Terms::default(), own.domain());
        let (words, atoms, tests, facts, values, matches, ports, extended, unmatched) = Default::default();
        let pairing = &pairing;
        Kernel {
            pairing,
            statement,
            domain,
            terms,
            words,
            atoms,
            tests,
            facts,
            values,
            matches,
            ports,
            extended,
            unmatched,
        }
        .prove()?;
    }
    exports::prove(&pairing)
}

/// One statement's kernel and its stores, over common variables.
struct Kernel<'a> {
    pairing: &'a Pairing<'a>,
    statement: usize,
    domain: System,
    terms: &'a Terms,
    /// The low words of expressions, and whether expressions are at least 0.
    words: Vec<(Expr, Term)>,
    atoms: FxHashMap<Atom, Term>,
    tests: Vec<(Expr, Term)>,
    /// That two spellings of one word or test agree.
    facts: Vec<Term>,
    /// By the source's variable, for the present store.
    values: FxHashMap<Term, Term>,
    /// For each load, the reads that are its cases.
    matches: FxHashMap<usize, Option<Vec<&'a Read>>>,
    /// By the kernel's variable.
    ports: FxHashMap<Term, Term>,
    /// The ports of the present store's own loads, which are zero-extended. A later load's may depend on this store.
    extended: FxHashMap<Term, Term>,
    unmatched: Option<Doubt>,
}

impl<'a> Kernel<'a> {
    fn prove(mut self) -> Proof {
        let (Pairing { program, flow, prover, .. }, t, statement) = (self.pairing, self.terms, self.statement);
        let is_computed =
            |buffer: &&Buffer| buffer.statement == statement && matches!(buffer.producer, Producer::Port { .. });
        let (mut wanted, mut claims) = (Vec::new(), Vec::new());
        for buffer in flow.plan.buffers.iter().filter(is_computed) {
            let no_store =
                || Doubt::new(&buffer.place, format!("{} is no store of the source, with these loops", buffer.name));
            let (_, store) = self.pairing.store_of(buffer).ok_or_else(no_store)?;
            (self.values, self.extended) = Default::default();
            let [value, poison] = [store.value, store.poison]
                .map(|term| t.substitute(&program.terms, term, |leaf| self.source_leaf(leaf)));
            let (value, poison) = (value?, poison?);
            wanted.push(buffer);
            let word = t.substitute(&flow.kernels.terms, flow.kernels.outputs[&buffer.name].value, |leaf| {
                self.kernel_leaf(leaf)
            })?;
            let low = t.slice(word, 0, t.width(value));
            claims.extend([
                Claim { before: value, after: low, when: t.not(poison) },
                Claim::always(t, t.zext(low, flow.word_bits), word),
            ]);
        }
        let mut outcome = prover.prove(t, &claims);
        if !outcome.is_proved() {
            self.relate_signs()?;
        }
        if !outcome.is_proved() && !self.facts.is_empty() {
            claims.iter_mut().for_each(|claim| claim.when = t.and(claim.when, t.all(self.facts.iter().copied())));
            outcome = prover.prove(t, &claims);
        }
        match outcome {
            Outcome::Proved => Ok(()),
            Outcome::Unknown(reason) => {
                Err(self.unmatched.unwrap_or(Doubt::new(&flow.plan.statements[statement].place, reason)).into())
            }
            Outcome::Refuted { claim, .. } => {
                let Buffer { name, place, .. } = wanted[claim / 2];
                Err(self
                    .unmatched
                    .unwrap_or(Doubt::new(place, format!("{name} does not compute what its store writes")))
                    .into())
            }
        }
    }

    /// A kernel may test an index by the sign of its word.
    fn relate_signs(&mut self) -> Result<()> {
        let (&Flow { ref plan, ref kernels, word_bits, .. }, t, statement) =
            (self.pairing.flow, self.terms, self.statement);
        for counter in plan.counters.iter().filter(|counter| counter.statement == statement) {
            let span = counter.value.span(&self.domain.spans);
            if kernels.inputs[&counter.port].width == word_bits && span.low < 0 && span.fits(true, word_bits) {
                let (word, holds) = (self.shared_word(&counter.value)?, self.test(&counter.value)?);
                self.facts.push(t.eq(t.slt(word, t.number(word_bits, 0)), t.not(holds)));
            }
        }
        Ok(())
    }

    fn source_leaf(&mut self, variable: Term) -> Result<Term> {
        let (program, t) = (self.pairing.program, self.terms);
        if let Some(&known) = self.values.get(&variable) {
            return Ok(known);
        }
        let value = match program.digits.get(&variable) {
            Some((expr, Digits::Word)) => self.shared_word(expr)?,
            Some((expr, Digits::Holds)) => self.test(expr)?,
            Some((_, digits)) => t.variable(digits.bits(program.word_bits)),
            // Poison in an operand only widens where a result is poison, so this is the strictest case.
            None if program.accesses[program.loads[&variable]].poison == variable => t.truth(false),
            None => self.load(program.loads[&variable])?,
        };
        self.values.insert(variable, value);
        Ok(value)
    }

    fn kernel_leaf(&mut self, variable: Term) -> Result<Term> {
        let Flow { plan, kernels, .. } = self.pairing.flow;
        let width = kernels.terms.width(variable);
        match plan.counters.iter().find(|counter| kernels.inputs[&counter.port].value == variable) {
            Some(counter) if width == 1 => self.test(&counter.value),
            Some(counter) => self.shared_word(&counter.value),
            None if let Some(&word) = self.extended.get(&variable) => Ok(word),
            None => Ok(*self.ports.entry(variable).or_insert_with(|| self.terms.variable(width))),
        }
    }

    /// The first of the cases that holds, or a new variable if no group of reads is this load.
    fn load(&mut self, load: usize) -> Result<Term> {
        let program = self.pairing.program;
        let width = program.memories[program.accesses[load].memory].width;
        if !self.matches.contains_key(&load) {
            let cases = self.cases(load)?;
            self.matches.insert(load, cases);
        }
        self.matches[&load].clone().map_or(Ok(self.terms.variable(width)), |cases| self.first_that_holds(&cases, width))
    }

    fn cases(&mut self, load: usize) -> Result<Option<Vec<&'a Read>>> {
        let pairing = self.pairing;
        let (access, mut near) = (&pairing.program.accesses[load], Vec::new());
        let own = pairing.flow.plan.reads.iter().filter(|read| read.statement == self.statement);
        for (_, cases) in own.into_group_map_by(|read| read.load).into_iter().sorted_by_key(|&(number, _)| number) {
            match pairing.mismatch(load, &cases, &self.domain)? {
                Some(point) => near.push(point),
                None => return Ok(Some(cases)),
            }
        }
        let reason = format!(
            "no read is shown to return what this load of {} does",
            pairing.program.memories[access.memory].name
        );
        self.unmatched.get_or_insert(Doubt::new(&access.place, reason).near(near));
        Ok(None)
    }

    fn first_that_holds(&mut self, cases: &[&Read], width: u32) -> Result<Term> {
        let (pairing, t) = (self.pairing, self.terms);
        let (mut arms, mut is_open) = (Vec::new(), t.truth(true));
        for (position, case) in cases.iter().enumerate() {
            let holds = if position + 1 == cases.len() { t.truth(true) } else { self.holds(&case.when)? };
            let value = match &case.source {
                Source::Known { store } => {
                    // The hint of a case that never holds is not checked.
                    let value =
                        pairing.store(*store).and_then(|(_, store)| pairing.program.terms.as_constant(store.value));
                    value
                        .filter(|value| value.width() == width)
                        .map_or_else(|| t.variable(width), |value| t.constant(&value))
                }
                Source::Buffer { port, .. } => {
                    let variable = pairing.flow.kernels.inputs[port].value;
                    let (word, is_chosen) = (self.kernel_leaf(variable)?, t.and(is_open, holds));
                    self.extended.insert(
                        variable,
                        t.ite(is_chosen, t.zext(t.slice(word, 0, width), pairing.flow.word_bits), word),
                    );
                    t.slice(word, 0, width)
                }
            };
            is_open = t.and(is_open, t.not(holds));
            arms.push((holds, value));
        }
        let chain =
            arms.into_iter().rev().reduce(|(_, otherwise), (holds, value)| (holds, t.ite(holds, value, otherwise)));
        Ok(chain.expect("a group has a read").1)
    }

    fn holds(&mut self, region: &Region) -> Result<Term> {
        let t = self.terms;
        let part = |part: &Vec<Expr>| part.iter().map(|bound| self.test(bound)).process_results(|tests| t.all(tests));
        region.0.iter().map(part).process_results(|parts| t.any(parts))
    }

    fn test(&mut self, expr: &Expr) -> Result<Term> {
        let (t, prover, word_bits) = (self.terms, self.pairing.prover, self.pairing.flow.word_bits);
        let is_computable = !expr.is_linear() && expr.span(&self.domain.spans).fits(true, word_bits);
        let own = if is_computable { t.not(t.slt(self.word(expr)?, t.number(word_bits, 0))) } else { t.variable(1) };
        let never = |a: Expr, b: Expr| prover.point(&self.domain.and([a, b])).map(|point| point.is_none());
        for (known, bit) in [(Expr::default(), t.truth(true))].iter().chain(&self.tests) {
            for (known, bit) in [(known.clone(), *bit), (known.opposite(), t.not(*bit))] {
                if never(expr.clone(), known.opposite())? && never(expr.opposite(), known)? {
                    self.facts.extend((is_computable && own != bit).then(|| t.eq(own, bit)));
                    return Ok(bit);
                }
            }
        }
        self.tests.push((expr.clone(), own));
        Ok(own)
    }

    /// Over a variable for each index, and for each quotient whose dividend does not fit a word.
    fn word(&mut self, expr: &Expr) -> Result<Term> {
        let (t, expr, word_bits) = (self.terms, expr.within(&self.domain.spans), self.pairing.flow.word_bits);
        let number = |value: Int| t.number(word_bits, value as u64);
        let mut sum = number(expr.offset());
        for (atom, factor) in expr.terms() {
            let word = match atom {
                Atom::Quotient(dividend, divisor)
                    if let Some((natural, least)) =
                        dividend.as_unsigned_dividend(*divisor, &self.domain.spans, word_bits) =>
                {
                    t.add(t.binary(cgra_tv_ir::term::Op::Udiv, self.word(&natural)?, number(*divisor)), number(least))
                }
                _ => *self.atoms.entry(atom.clone()).or_insert_with(|| t.variable(word_bits)),
            };
            sum = t.add(sum, t.mul(word, number(*factor)));
        }
        Ok(sum)
    }

    /// The same term for equal expressions, however they are spelt.
    fn shared_word(&mut self, expr: &Expr) -> Result<Term> {
        if expr.is_linear() {
            return self.word(expr);
        }
        let own = self.word(expr)?;
        for (known, word) in &self.words {
            if violation(self.pairing.prover, &self.domain, [expr - known, known - expr])?.is_none() {
                self.facts.extend((own != *word).then(|| self.terms.eq(own, *word)));
                return Ok(*word);
            }
        }
        self.words.push((expr.clone(), own));
        Ok(own)
    }
}
