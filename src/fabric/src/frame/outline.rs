//! The values that one element of an output depends on, as a graph.

use cgra_tv_check::graph::{Outline, Probe};
use cgra_tv_check::waiver::Word;
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Op, Term};

use super::{Array, Flow, Machine, Meaning, Role, Symbols, Traced, last_write, show_element};

struct Prober<'a> {
    symbols: &'a Symbols<'a>,
    arrays: &'a [Array],
    element: PortType,
}

impl Meaning {
    /// `traced` is what the last call of [`Self::element`] gave.
    pub fn outline(&self, symbols: &Symbols, array: usize, position: Int, traced: Traced) -> Outline {
        let (arrays, terms) = (self.arrays(), symbols.terms);
        let prober = Prober { symbols, arrays, element: arrays[array].element };
        let label = Label { text: arrays[array].name.clone(), tile: traced.tile, ..Label::default() };
        let result = prober.probe(arrays[array].show(position), label, traced.value, traced.cycle);
        let leaves = prober.leaves().map(|(name, term)| prober.probe(name, Label::default(), term, None));
        match self {
            Self::Program(_) => {
                let values = symbols.signals.iter().flatten().map(|(term, iteration, label)| {
                    prober.probe(show_element(&label.text, iteration), label.clone(), *term, None)
                });
                Outline::of_terms(terms, result, leaves.chain(values))
            }
            Self::Flow(flow) => Outline::of_terms(terms, result, leaves.chain(prober.buffers(flow))),
            Self::Machine(machine) => match machine.carrier(array, position) {
                Some(root) => prober.cells(machine, root, result),
                None => Outline::of_terms(terms, result, leaves),
            },
        }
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
            let (text, at) =
                (&flow.plan.buffers[buffer].name, affine::unrank(&flow.plan.producer(buffer).extents, rank));
            let cycle = flow.written(buffer).map(|cycle| cycle.at(&at));
            let label = Label { text: text.clone(), ..Label::default() };
            Some(self.probe(show_element(text, &at), label, traced.as_ref()?.value, cycle))
        })
    }

    /// A key is a cell and a cycle.
    fn cells(&self, machine: &Machine, root: (usize, Int), result: Probe) -> Outline {
        let Symbols { terms, known, prover, .. } = self.symbols;
        let names: rustc_hash::FxHashMap<Term, String> = self.leaves().map(|(name, term)| (term, name)).collect();
        let below = |(cell, cycle): (usize, Int)| {
            let taken = match &machine.cells[cell].role {
                _ if cycle < 0 => None,
                Role::Storage { storage, words } => {
                    last_write(storage, *words, cycle, prover).ok().and_then(Result::ok)
                }
                _ => Some(cycle),
            };
            let links = machine.cells[cell].links.iter().flatten();
            let keys = links.filter_map(|link| Some((link.cell, taken? - Int::from(link.delay))));
            keys.filter(|key| known.contains_key(key)).collect::<Vec<_>>()
        };
        let probes = |key: (usize, Int)| {
            let Some(Some(Traced { value, .. })) = known.get(&key).copied() else { return Vec::new() };
            let (node, cell) = (terms.node(value), &machine.cells[key.0]);
            let leaf = if matches!(node.op, Op::Zext | Op::Extract { .. }) { node.operands()[0] } else { value };
            let name = names.get(&leaf).filter(|_| below(key).is_empty()).unwrap_or(&cell.label.text);
            vec![self.probe(name.clone(), cell.label.clone(), value, Some(key.1))]
        };
        Outline::trace((root, result), &below, &probes)
    }
}
