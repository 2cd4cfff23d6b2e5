//! A miter of a view's kernel and the stores that its buffers hold, for any one iteration.

use cgra_tv_ir::affine::Region;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::AccessId;
use cgra_tv_ir::program::affine::{Access, IndexPart};
use cgra_tv_ir::program::plan::{Buffer, Read};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome};
use rustc_hash::FxHashMap;

use super::loads::attempt;
use super::ports::Ports;
use super::{Pair, View, is_poison_bit, wide};
use crate::Proof;
use crate::application::{OpenStep, Step};

const COMPUTES: &str = "each kernel computes what its store writes";

struct Miter<'a, G> {
    pair: &'a Pair<'a>,
    view: &'a View<'a>,
    /// The witness for this view.
    group_of: G,
    proof: &'a Proof,
    t: &'a Terms,
    ports: Ports<'a>,
    /// For each load that was met, the reads that are shown to be its cases.
    cases: FxHashMap<AccessId, Option<&'a [&'a Read]>>,
    /// The first load that has none.
    unmatched: Option<OpenStep>,
    /// The source's variables, for the present store.
    source_values: FxHashMap<Term, Term>,
    /// The words of the present store's own loads, each with its element's width and the bit that is 1 where a load returns
    /// it. There it is zero-extended, by the induction's hypothesis. The word of a later load may depend on this very store,
    /// so nothing is assumed of it.
    extended: FxHashMap<Term, (u32, Term)>,
}

pub fn prove(pair: &Pair, view: &View, group_of: impl Fn(AccessId) -> Option<usize>, proof: &Proof) -> Step {
    let t = &Terms::default();
    let (ports, (cases, source_values, extended)) =
        (Ports::new(pair, view.statement, &view.domain, t, proof), Default::default());
    let mut miter = Miter { pair, view, group_of, proof, t, ports, cases, unmatched: None, source_values, extended };
    let mut claims = Vec::new();
    for (buffer, store) in &view.stores {
        claims.extend(miter.claims(buffer, store.access)?);
    }
    let mut is_proved = |claims: &[Claim]| Ok(miter.ports.decide(COMPUTES, claims)?.is_proved());
    if let Some(general) = wide::above_long_sums(t, &claims, pair.flow.word_bits, &mut is_proved)?
        && is_proved(&general)?
    {
        return Ok(());
    }
    let open = match miter.ports.decide(COMPUTES, &claims)? {
        Outcome::Proved => return Ok(()),
        Outcome::Unknown(reason) => OpenStep::new(&pair.flow.plan.statements[view.statement].place, reason),
        Outcome::Refuted { claim, .. } => {
            let (Buffer { name, place, .. }, _) = view.stores[claim / 2];
            OpenStep::new(place, format!("{name} does not compute what its store writes"))
        }
    };
    Err(miter.unmatched.unwrap_or(open).into())
}

impl<'a, G: Fn(AccessId) -> Option<usize>> Miter<'a, G> {
    /// The word has the store's value, and zeros above it.
    fn claims(&mut self, buffer: &Buffer, store: &Access) -> Result<[Claim; 2]> {
        let (t, source, word_bits) = (self.t, &self.pair.program.terms, self.pair.flow.word_bits);
        self.source_values.clear();
        self.extended.clear();
        let mut of_source = |term| t.substitute(source, term, |variable| self.source_value(variable));
        let (value, is_defined) = (of_source(store.value)?, t.not(of_source(store.poison)?));
        let known = |word: Term| match self.extended.get(&word) {
            Some(&(width, is_loaded)) => t.ite(is_loaded, t.zext(t.slice(word, 0, width), word_bits), word),
            None => word,
        };
        let (word, value) = (self.ports.output(buffer, known)?, wide::with_words_shown(t, value, word_bits));
        let low = t.slice(word, 0, t.width(value));
        Ok([Claim { before: value, after: low, when: is_defined }, Claim::always(t, t.zext(low, word_bits), word)])
    }

    fn source_value(&mut self, variable: Term) -> Result<Term> {
        let (t, program, view) = (self.t, self.pair.program, self.view);
        if let Some(&known) = self.source_values.get(&variable) {
            return Ok(known);
        }
        let value = match program.index_parts.get(&variable) {
            Some((expr, part)) => {
                let expr = &self.pair.over(std::slice::from_ref(expr), view.iteration, &view.domain)?[0];
                match part {
                    IndexPart::Word => self.ports.indices.word(expr)?,
                    IndexPart::High => self.ports.indices.high_bits(expr)?,
                    IndexPart::Holds => self.ports.indices.test(expr)?,
                }
            }
            // Poison in an operand only widens where a result is poison, so this is the strictest case.
            None if is_poison_bit(program, variable) => t.truth(false),
            None => self.loaded(program.loads[&variable], program.terms.width(variable))?,
        };
        self.source_values.insert(variable, value);
        Ok(value)
    }

    /// What `load` returns, over the ports. That is any value unless the witness is right about it.
    fn loaded(&mut self, load: AccessId, width: u32) -> Result<Term> {
        if !self.cases.contains_key(&load) {
            let cases = self.checked_cases(load)?;
            self.cases.insert(load, cases);
        }
        let Some(cases) = self.cases[&load] else { return Ok(self.t.variable(width)) };
        let matters = Region(self.pair.pieces(self.view, load)?.into_iter().map(|piece| piece.when).collect());
        let matters = match self.ports.covers(&matters)? {
            true => self.t.truth(true),
            false => self.ports.indices.is_inside(&matters)?,
        };
        self.first_that_holds(cases, matters, width)
    }

    fn checked_cases(&mut self, load: AccessId) -> Result<Option<&'a [&'a Read]>> {
        let (pair, view) = (self.pair, self.view);
        let cases = (self.group_of)(load).map_or(&[][..], |group| pair.cases(view.statement, group));
        let Some(point) = attempt(self.proof, |lemma| pair.check_load(lemma, view, load, cases))? else {
            return Ok(Some(cases));
        };
        let access = &pair.program.accesses[load];
        let memory = &pair.program.memories[access.memory].name;
        let reason = format!("no read is shown to return what this load of {memory} does");
        let iteration = cgra_tv_ir::affine::all_at(view.iteration, &point);
        self.unmatched.get_or_insert(OpenStep::new(&access.place, reason).near([iteration]));
        Ok(None)
    }

    /// The cases cover the iterations in which the load `matters`, so the last needs no test. In others any value will do.
    fn first_that_holds(&mut self, cases: &[&Read], matters: Term, width: u32) -> Result<Term> {
        let t = self.t;
        let (mut arms, mut none_held) = (Vec::new(), matters);
        for (position, case) in cases.iter().enumerate() {
            let holds =
                if position + 1 == cases.len() { t.truth(true) } else { self.ports.indices.is_inside(&case.when)? };
            let (word, is_chosen) = (self.ports.of_case(case)?, t.and(none_held, holds));
            let (known_width, is_loaded) = self.extended.entry(word).or_insert((width, is_chosen));
            if *known_width == width && *is_loaded != is_chosen {
                *is_loaded = t.or(*is_loaded, is_chosen);
            }
            arms.push((holds, t.slice(word, 0, width)));
            none_held = t.and(none_held, t.not(holds));
        }
        let last = arms.pop().map_or_else(|| t.number(width, 0), |(_, value)| value);
        Ok(arms.into_iter().rfold(last, |otherwise, (holds, value)| t.ite(holds, value, otherwise)))
    }
}
