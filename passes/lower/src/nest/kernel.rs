//! The kernel of one statement, with a port for each word and each index that it needs.

use cgra_tv_dialects::design::Primitive::*;
use cgra_tv_dialects::design::Value;
use cgra_tv_dialects::ir::{Op, Origin};
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::{self, Atom, Expr, Int, Region, Span};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{BufferId, Counter, Read, Source, StatementId};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Builder;
use super::walk::{Definition, Item};
use super::writers::{Case, Writer};
use crate::dataflow::{INDEX_BITS, Lowered, Narrow, Wide, lower_op};
use crate::unfold::unfold;

pub struct Kernel<'a, 'b> {
    pub(super) builder: &'b mut Builder<'a>,
    statement: StatementId,
    extents: Vec<Int>,
    spans: Vec<Span>,
    results: FxHashMap<usize, Vec<Lowered>>,
    loads: FxHashMap<&'a [Case], Narrow>,
    counters: FxHashMap<(Expr, Network), Value>,
}

impl<'a, 'b> Kernel<'a, 'b> {
    pub(super) fn new(builder: &'b mut Builder<'a>, statement: StatementId) -> Self {
        let extents = builder.plan.statements[statement].extents.clone();
        let (results, loads, counters) = Default::default();
        Self { builder, statement, spans: affine::spans(&extents), extents, results, loads, counters }
    }

    /// The low word, zero-extended if there are fewer bits.
    pub fn word_of(&mut self, item: &Item) -> Result<Value> {
        Ok(match self.lowered(item)? {
            Lowered::Narrow(narrow) => self.builder.graph.extended(false, narrow),
            Lowered::Wide(wide) => wide.low_word,
        })
    }

    fn word_bits(&self) -> u32 {
        self.builder.graph.word_bits
    }

    fn lowered(&mut self, item: &Item) -> Result<Lowered> {
        let (definition, result) = match item {
            &Item::Data(definition, result) => (definition, result),
            Item::Index(expr) => return self.index(expr),
            Item::Memory(_) | Item::Table(_) => unreachable!("no operand of arithmetic"),
        };
        if !self.results.contains_key(&definition) {
            let results = recurse(|| match &self.builder.nests.definitions[definition] {
                Definition::Load(load) => Ok(vec![Lowered::Narrow(self.load(*load)?)]),
                Definition::Op { op, operands, .. } => self.compute(op, operands),
            })?;
            self.results.insert(definition, results);
        }
        Ok(self.results[&definition][result])
    }

    fn stand_at(&mut self, op: &Op) {
        self.builder.graph.origin = Origin { name: Some(op.result_name.clone()), place: op.place().clone() };
    }

    fn compute(&mut self, op: &Op, operands: &[Item]) -> Result<Vec<Lowered>> {
        self.stand_at(op);
        match (operands, op.integer("predicate", 0..=9)) {
            ([Item::Table(entries), subscripts @ ..], _) => {
                Ok(vec![Lowered::Narrow(self.look_up(op, entries, subscripts)?)])
            }
            ([Item::Index(a), Item::Index(b)], Ok(predicate))
                if predicate < 6 || [a, b].iter().all(|side| side.span(&self.spans).low >= 0) =>
            {
                Ok(vec![Lowered::Narrow(Narrow::bit(self.compare(predicate, a - b)?))])
            }
            _ => {
                let operands: Vec<Lowered> = operands.iter().map(|operand| self.lowered(operand)).try_collect()?;
                self.stand_at(op);
                lower_op(&mut self.builder.graph, op, &operands, self.builder.approximate)
            }
        }
    }

    fn compare(&mut self, predicate: i64, difference: Expr) -> Result<Value> {
        let (at_least, at_most) = (difference.clone(), -&difference);
        let (bounds, is_negated) = match predicate {
            0 | 1 => (vec![at_least, at_most], predicate == 1),
            2 | 5 | 6 | 9 => (vec![at_least], matches!(predicate, 2 | 6)),
            _ => (vec![at_most], matches!(predicate, 4 | 8)),
        };
        let holds = self.holds(&Region(vec![bounds]))?;
        Ok(if is_negated { self.builder.graph.not(holds) } else { holds })
    }

    fn look_up(&mut self, op: &Op, entries: &[u64], subscripts: &[Item]) -> Result<Narrow> {
        let (shape, element) = op.operands[0].value_type.array(self.word_bits(), op.place())?;
        let (mut linear, mut position) = (Expr::default(), self.builder.graph.word(0));
        for (subscript, stride) in subscripts.iter().zip(affine::row_major(&shape)) {
            if let Some(expr) = subscript.as_index().filter(Expr::is_linear) {
                linear = linear + expr * stride;
                continue;
            }
            let word = self.word_of(subscript)?;
            self.stand_at(op);
            let scaled = self.builder.graph.with(Mul, word, stride as u64);
            position = self.builder.graph.binary(Add, position, scaled);
        }
        let (counted, graph) = (self.word(&linear)?, &mut self.builder.graph);
        let position = graph.binary(Add, position, counted);
        let word = graph.look_up(entries, position)?;
        Ok(graph.unpacked(word, element.width()))
    }

    fn load(&mut self, load: usize) -> Result<Narrow> {
        let (nests, cases) = (self.builder.nests, &self.builder.cases[&load][..]);
        if let Some(&known) = self.loads.get(cases) {
            return Ok(known);
        }
        let (access, group, mut words) = (&nests.accesses[load], self.loads.len(), Vec::new());
        for Case { writer, iteration, when } in cases {
            let (source, iteration, word) = match *writer {
                Writer::Constant(store) => (
                    Source::Known { store: nests.ordinal(store) },
                    iteration.clone(),
                    self.word_of(nests.stored(store))?,
                ),
                Writer::Store(store) => self.port(self.builder.buffers[&store], iteration.clone(), &access.origin)?,
                Writer::Host(array) => {
                    let (buffer, iteration) = self.builder.feeds.find(array, iteration);
                    self.port(buffer, iteration, &access.origin)?
                }
            };
            let (statement, place) = (self.statement, access.origin.place.clone());
            self.builder.plan.reads.push(Read { statement, source, iteration, when: when.clone(), load: group, place });
            words.push(word);
        }
        self.builder.graph.origin = access.origin.clone();
        let mut word = words.pop().expect("a load has a case");
        for (case, chosen) in cases.iter().zip(words).rev() {
            let holds = self.holds(&case.when)?;
            word = self.builder.graph.select(holds, chosen, word);
        }
        let narrow = self.builder.graph.unpacked(word, nests.memories[access.memory].width);
        self.loads.insert(cases, narrow);
        Ok(narrow)
    }

    fn port(&mut self, buffer: BufferId, iteration: Vec<Expr>, origin: &Origin) -> Result<(Source, Vec<Expr>, Value)> {
        let port = self.builder.unique(&self.builder.plan.buffers[buffer].memref.clone());
        self.builder.graph.origin = origin.clone();
        let word = self.builder.graph.input(&port, PortType::Integer(self.word_bits()))?.value;
        Ok((Source::Buffer { buffer, port }, iteration, word))
    }

    fn holds(&mut self, region: &Region) -> Result<Value> {
        let mut any = self.builder.graph.constant(Network::Bit, 0);
        for part in &region.0 {
            let mut all = self.builder.graph.constant(Network::Bit, 1);
            for bound in part {
                let holds = self.test(&bound.within(&self.spans))?;
                all = self.builder.graph.binary(And, all, holds);
            }
            any = self.builder.graph.binary(Or, any, all);
        }
        Ok(any)
    }

    fn test(&mut self, bound: &Expr) -> Result<Value> {
        let (span, (spelling, is_opposite)) = (bound.span(&self.spans), bound.as_test());
        let fits_word = span.fits(true, self.word_bits());
        if span.low >= 0 || span.high < 0 {
            return Ok(self.builder.graph.constant(Network::Bit, (span.low >= 0).into()));
        } else if fits_word && !self.builder.has_bit_pins || unfold(&self.extents, &spelling).is_none() {
            let word = self.word(Some(bound).filter(|_| fits_word).ok_or_else(|| self.too_irregular())?)?;
            let is_negative = self.builder.graph.with(Slt, word, 0);
            return Ok(self.builder.graph.not(is_negative));
        }
        // The opposite costs a generator, but no cycle of a recurrence.
        self.counter(if is_opposite { spelling.opposite() } else { spelling }, Network::Bit)
    }

    fn index(&mut self, expr: &Expr) -> Result<Lowered> {
        let (word, span) = (self.word(expr)?, expr.span(&self.spans));
        if self.word_bits() == INDEX_BITS {
            return Ok(Lowered::Narrow(Narrow::new(word, INDEX_BITS)));
        }
        let is_extension = [false, true].map(|signed| span.fits(signed, self.word_bits()));
        Ok(Lowered::Wide(match expr.as_constant() {
            Some(value) => self.builder.graph.wide_constant(INDEX_BITS, value as u64),
            None => Wide::index(word, is_extension),
        }))
    }

    /// From a generator if one can give it, and else from PEs that divide.
    fn word(&mut self, expr: &Expr) -> Result<Value> {
        let expr = expr.within(&self.spans);
        if let Some(value) = expr.as_constant() {
            return Ok(self.builder.graph.word(value as u64));
        } else if unfold(&self.extents, &expr).is_some() {
            return self.counter(expr, Network::Word);
        }
        let (mut linear, mut sum) = (expr.clone(), self.builder.graph.word(0));
        for (atom, factor) in expr.terms() {
            let Atom::Quotient(dividend, divisor) = atom else { continue };
            let (natural, least) = dividend
                .as_unsigned_dividend(*divisor, &self.spans, self.word_bits())
                .ok_or_else(|| self.too_irregular())?;
            linear = linear - (Expr::from(atom.clone()) - least) * *factor;
            let (word, graph) = (self.word(&natural)?, &mut self.builder.graph);
            let quotient = graph.with(Udiv, word, *divisor as u64);
            let scaled = graph.with(Mul, quotient, *factor as u64);
            sum = graph.binary(Add, sum, scaled);
        }
        let linear = self.word(&linear)?;
        Ok(self.builder.graph.binary(Add, sum, linear))
    }

    fn too_irregular(&self) -> Error {
        Error::bad_input(
            &self.builder.graph.origin.place,
            format!("a sum of several indices can be divided only if it fits {} bits", self.word_bits()),
        )
    }

    fn counter(&mut self, value: Expr, network: Network) -> Result<Value> {
        if let Some(&known) = self.counters.get(&(value.clone(), network)) {
            return Ok(known);
        }
        let (port, place) =
            (self.builder.unique(["index", "test"][network as usize]), self.builder.graph.origin.place.clone());
        let input = self.builder.graph.input(&port, PortType::Integer(network.bits(self.word_bits())))?.value;
        self.counters.insert((value.clone(), network), input);
        self.builder.plan.counters.push(Counter { statement: self.statement, port, value, place });
        Ok(input)
    }
}
