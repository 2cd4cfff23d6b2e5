//! The kernel of one statement, with a port for each word and each index that it needs.

use cgra_tv_dialects::design::Primitive::*;
use cgra_tv_dialects::design::Value;
use cgra_tv_dialects::ir::Origin;
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::{self, Atom, Expr, Int, Region, Span};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{BufferId, Contents, Counter, Producer, Read, Source, StatementId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::needed::Segment;
use super::tasks::Task;
use super::values::{Leaf, Values, constant_word};
use super::writers::{Case, Writer};
use crate::dataflow::Narrow;
use crate::graph::Dataflow;
use crate::unfold::unfold;

/// The cases of a load, and the tail of its lane.
type LoadKey<'a> = (&'a [Case], &'a [Expr]);

/// What the lanes of a statement share.
struct Ports<'a> {
    statement: StatementId,
    extents: &'a [Int],
    spans: Vec<Span>,
    /// For each, the number of its reads, and its word.
    loads: FxHashMap<LoadKey<'a>, (usize, Value)>,
    counters: FxHashMap<(Expr, Network), Value>,
}

/// Adds what one leaf needs.
struct Kernel<'a, 'b, 'c> {
    builder: &'c mut Builder<'b>,
    ports: &'c mut Ports<'a>,
    graph: &'c mut Dataflow,
}

impl Builder<'_> {
    pub(super) fn add_kernel(
        &mut self,
        graph: &mut Dataflow,
        statement: StatementId,
        segment: &Segment,
        task: &Task,
    ) -> Result<()> {
        let (nests, (loads, counters)) = (self.nests, Default::default());
        let mut ports =
            Ports { statement, extents: &task.extents, spans: affine::spans(&task.extents), loads, counters };
        let needed: FxHashSet<&Leaf> = segment.sketch.leaves.iter().map(|(leaf, _)| leaf).collect();
        for (number, (lane, loads)) in task.lanes.iter().enumerate() {
            let mut leaves = |graph: &mut Dataflow, leaf: Leaf| {
                let mut kernel = Kernel { builder: self, ports: &mut ports, graph };
                match &leaf {
                    _ if !needed.contains(&leaf) => Ok(kernel.graph.constant(leaf.network(), 0)),
                    Leaf::Load(load) => kernel.load(&loads[load], &lane.tail),
                    Leaf::Word(expr) => kernel.word(&expr.of(&lane.iteration)),
                    Leaf::Test(bound) => kernel.holds(&Region(vec![vec![bound.of(&lane.iteration)]])),
                }
            };
            let mut values = Values::new(nests, graph, nests.accesses[segment.stores[0]].spans(), &mut leaves);
            let words: Result<Vec<Value>> =
                segment.stores.iter().map(|&store| values.word(&nests.store(store).value)).collect();
            for (&store, word) in segment.stores.iter().zip(words?) {
                let (buffer, own) = (&mut self.plan.buffers[self.buffers[&(store, number)]], nests.store(store));
                if let Some(load) = nests.as_load(&own.value).filter(|_| own.holdings.is_empty()) {
                    buffer.producer =
                        Producer::Port(Contents::Copy { load: ports.loads[&(&loads[&load][..], &lane.tail[..])].0 });
                }
                graph.origin = Origin { name: None, place: buffer.place.clone() };
                graph.output(&buffer.name, PortType::Integer(graph.word_bits), Narrow::new(word, graph.word_bits))?;
            }
        }
        Ok(())
    }
}

impl<'a> Kernel<'a, '_, '_> {
    fn word_bits(&self) -> u32 {
        self.graph.word_bits
    }

    /// The graph stands at the load.
    fn load(&mut self, cases: &'a [Case], tail: &'a [Expr]) -> Result<Value> {
        if let Some(&(_, known)) = self.ports.loads.get(&(cases, tail)) {
            return Ok(known);
        }
        let (nests, group, mut words) = (self.builder.nests, self.ports.loads.len(), Vec::new());
        for Case { writer, lane, iteration, when } in cases {
            let (source, iteration, word) = match *writer {
                Writer::Constant(store) => {
                    let (own, place) = (nests.store(store), &nests.accesses[store].origin.place);
                    let word = constant_word(nests, &own.value)
                        .ok_or_else(|| Error::bad_input(place, "this constant cannot be compiled"))?;
                    (Source::Known { store: own.holdings[0].store }, iteration.clone(), self.graph.word(word))
                }
                Writer::Fill(word) => (Source::Constant(word), Vec::new(), self.graph.word(word)),
                Writer::Store(store) => self.port(self.builder.buffers[&(store, *lane)], iteration.clone())?,
                Writer::Host(array) => {
                    let (buffer, iteration) = self.builder.feeds[&array].find(iteration, &self.ports.spans);
                    self.port(buffer, iteration)?
                }
            };
            let (statement, place) = (self.ports.statement, self.graph.origin.place.clone());
            let when = Region(when.0.iter().map(|part| [part, tail].concat()).collect());
            self.builder.plan.reads.push(Read { statement, source, iteration, when, load: group, place });
            words.push(word);
        }
        let mut word = words.pop().unwrap_or_else(|| self.graph.word(0));
        for (case, chosen) in cases.iter().zip(words).rev() {
            if chosen != word {
                let holds = self.holds(&case.when)?;
                word = self.graph.select(holds, chosen, word);
            }
        }
        self.ports.loads.insert((cases, tail), (group, word));
        Ok(word)
    }

    fn port(&mut self, buffer: BufferId, iteration: Vec<Expr>) -> Result<(Source, Vec<Expr>, Value)> {
        let port = self.builder.unique(&self.builder.plan.buffers[buffer].memref.clone());
        let word = self.graph.input(&port, PortType::Integer(self.word_bits()))?.value;
        Ok((Source::Buffer { buffer, port }, iteration, word))
    }

    fn holds(&mut self, region: &Region) -> Result<Value> {
        let mut any = self.graph.constant(Network::Bit, 0);
        for part in &region.0 {
            let mut all = self.graph.constant(Network::Bit, 1);
            for bound in part {
                let holds = self.test(&bound.within(&self.ports.spans))?;
                all = self.graph.binary(And, all, holds);
            }
            any = self.graph.binary(Or, any, all);
        }
        Ok(any)
    }

    fn test(&mut self, bound: &Expr) -> Result<Value> {
        let (span, (spelling, is_opposite)) = (bound.span(&self.ports.spans), bound.as_test());
        let fits_word = span.fits(true, self.word_bits());
        if span.low >= 0 || span.high < 0 {
            return Ok(self.graph.constant(Network::Bit, (span.low >= 0).into()));
        } else if fits_word && !self.builder.has_bit_pins || unfold(self.ports.extents, &spelling).is_none() {
            let word = self.word(Some(bound).filter(|_| fits_word).ok_or_else(|| self.too_irregular())?)?;
            let is_negative = self.graph.with(Slt, word, 0);
            return Ok(self.graph.not(is_negative));
        }
        // The opposite costs a generator, but no cycle of a recurrence.
        self.counter(if is_opposite { spelling.opposite() } else { spelling }, Network::Bit)
    }

    /// From a generator if one can give it, and else from PEs that divide.
    fn word(&mut self, expr: &Expr) -> Result<Value> {
        let expr = expr.within(&self.ports.spans);
        if let Some(value) = expr.as_constant() {
            return Ok(self.graph.word(value as u64));
        } else if unfold(self.ports.extents, &expr).is_some() {
            return self.counter(expr, Network::Word);
        }
        let (mut linear, mut sum) = (expr.clone(), self.graph.word(0));
        for (atom, factor) in expr.terms() {
            let Atom::Quotient(dividend, divisor) = atom else { continue };
            let (natural, least) = dividend
                .as_unsigned_dividend(*divisor, &self.ports.spans, self.word_bits())
                .ok_or_else(|| self.too_irregular())?;
            linear = linear - (Expr::from(atom.clone()) - least) * *factor;
            let (word, graph) = (self.word(&natural)?, &mut *self.graph);
            let quotient = graph.with(Udiv, word, *divisor as u64);
            let scaled = graph.with(Mul, quotient, *factor as u64);
            sum = graph.binary(Add, sum, scaled);
        }
        let linear = self.word(&linear)?;
        Ok(self.graph.binary(Add, sum, linear))
    }

    fn too_irregular(&self) -> Error {
        Error::bad_input(
            &self.graph.origin.place,
            format!("a sum of several indices can be divided only if it fits {} bits", self.word_bits()),
        )
    }

    fn counter(&mut self, value: Expr, network: Network) -> Result<Value> {
        if let Some(&known) = self.ports.counters.get(&(value.clone(), network)) {
            return Ok(known);
        }
        let (port, place) = (self.builder.unique(["index", "test"][network as usize]), self.graph.origin.place.clone());
        let input = self.graph.input(&port, PortType::Integer(network.bits(self.word_bits())))?.value;
        self.ports.counters.insert((value.clone(), network), input);
        self.builder.plan.counters.push(Counter { statement: self.ports.statement, port, value, place });
        Ok(input)
    }
}
