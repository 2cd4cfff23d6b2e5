//! The values that one element of an output depends on, as a graph.

use cgra_tv_check::application::Meaning;
use cgra_tv_check::application::cone::{Symbols, Traced};
use cgra_tv_check::graph::Probe;
use cgra_tv_check::waiver::Word;
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::array::{Array, show_element};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::netlist::{CellId, ScheduledNetlist};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::BufferId;
use cgra_tv_ir::term::{Op, Term};
use rustc_hash::FxHashMap;

use super::cone::{Shown, exit, shown};
use crate::graph::Outline;

struct Prober<'a> {
    symbols: &'a Symbols<'a>,
    arrays: &'a [Array],
    element: PortType,
}

/// `traced` is the element that `symbols` was last used for.
pub fn outline(meaning: &Meaning, symbols: &Symbols, (array, position): (usize, Int), traced: Traced) -> Outline {
    let (arrays, terms) = (meaning.arrays(), symbols.terms);
    let prober = Prober { symbols, arrays, element: arrays[array].element };
    let label = Label { text: arrays[array].name.clone(), tile: traced.tile, ..Label::default() };
    let result = prober.probe(arrays[array].show(position), label, traced.value, traced.cycle);
    let leaves = prober.leaves().map(|(name, term)| prober.probe(name, Label::default(), term, None));
    match meaning {
        Meaning::Program(_) => {
            let values = symbols.signals.iter().flatten().map(|(term, iteration, label)| {
                prober.probe(show_element(&label.text, iteration), label.clone(), *term, None)
            });
            Outline::of_terms(terms, result, leaves.chain(values))
        }
        Meaning::Flow(flow) => Outline::of_terms(terms, result, leaves.chain(prober.buffers(flow))),
        Meaning::Netlist(netlist) => match exit(netlist, array, position) {
            Some((port, cycle)) => {
                prober.cells(netlist, (port.only_link().cell, cycle - port.only_link().delay), result)
            }
            None => Outline::of_terms(terms, result, leaves),
        },
    }
}

impl Prober<'_> {
    fn probe(&self, name: String, label: Label, term: Term, cycle: Option<Int>) -> Probe {
        Probe { name, label, word: Word { term, kind: self.element.into() }, cycle }
    }

    fn leaves(&self) -> impl Iterator<Item = (String, Term)> {
        let elements = self.symbols.elements.iter().map(|(&(array, at), &term)| (self.arrays[array].show(at), term));
        elements.chain(self.symbols.unknowns.iter().map(|(name, &term)| (name.clone(), term)))
    }

    fn buffers(&self, flow: &Flow) -> impl Iterator<Item = Probe> {
        self.symbols.known.iter().filter_map(|(&(buffer, rank), traced)| {
            let buffer = BufferId::new(buffer);
            let (text, at) =
                (&flow.plan.buffers[buffer].name, affine::unrank(&flow.plan.producer(buffer).extents, rank));
            let cycle = flow.written(buffer).map(|cycle| cycle.at(&at));
            let label = Label { text: text.clone(), ..Label::default() };
            Some(self.probe(show_element(text, &at), label, traced.as_ref()?.value, cycle))
        })
    }

    /// A key is a cell and a cycle.
    fn cells(&self, netlist: &ScheduledNetlist, root: (CellId, Int), result: Probe) -> Outline {
        let Symbols { terms, known, prover, .. } = self.symbols;
        let names: FxHashMap<Term, String> = self.leaves().map(|(name, term)| (term, name)).collect();
        let value = |(cell, cycle): (CellId, Int)| Some(known.get(&(cell.index(), cycle))?.as_ref()?.value);
        let below = |(cell, cycle): (CellId, Int)| {
            let taken = match netlist.two_port(cell).map(|memory| shown(memory, &netlist.cells[cell], cycle, prover)) {
                None if cycle >= 0 => cycle,
                Some(Ok(Shown::StoredIn(stored))) => stored,
                _ => return Vec::new(),
            };
            let keys = netlist.operands(cell).flatten().map(|link| (link.cell, taken - link.delay));
            keys.filter(|&key| value(key).is_some()).collect()
        };
        let probes = |key: (CellId, Int)| {
            let Some(value) = value(key) else { return Vec::new() };
            let (node, cell) = (terms.node(value), &netlist.cells[key.0]);
            let leaf = if matches!(node.op, Op::Zext | Op::Extract { .. }) { node.operands()[0] } else { value };
            let name = names.get(&leaf).filter(|_| below(key).is_empty()).unwrap_or(&cell.label.text);
            vec![self.probe(name.clone(), cell.label.clone(), value, Some(key.1))]
        };
        Outline::trace((root, result), &below, &probes)
    }
}
