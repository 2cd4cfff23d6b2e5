//! The ways in which an image is continued beyond its border, and which of them a source follows.

use std::convert::Infallible;

use cgra_tv_dialects::design::{Kind, Primitive, Value};
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::Function;
use cgra_tv_ir::term::{Term, Terms, mask};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::tiling::{Member, Tiling, element_in};
use crate::graph::Dataflow;
use crate::nest::model::{Item, Nests};
use crate::nest::values::{Leaf, Values, trial_input};

/// Of a constant border, only this many values are tried.
const MAX_CONSTANTS: usize = 12;

#[derive(Clone, Copy)]
enum Mode {
    Clamp,
    /// About the first and the last element.
    Reflect,
    /// About the border, so that those elements come twice.
    Mirror,
    Wrap,
    Constant(u64),
}

pub struct Boundary {
    mode: Mode,
    /// By memory, the part that the source reads.
    pub images: FxHashMap<usize, Vec<Span>>,
}

/// What a position on one axis holds.
pub enum Sample {
    At(Expr),
    Constant(u64),
}

/// What two kernels may both take from outside, in the coordinates of a tiling.
#[derive(PartialEq, Eq, Hash)]
enum Input {
    Element(usize, Vec<Expr>),
    Index(Expr, Network),
}

impl Boundary {
    /// One under which the interior's kernel gives what each box does.
    pub fn explaining(nests: &Nests, tiling: &Tiling, prover: &Prover) -> Option<Self> {
        let mut images = FxHashMap::<usize, Vec<Span>>::default();
        for member in tiling.members.iter().flatten() {
            for load in member.loads.iter().map(|&load| &nests.accesses[load]) {
                let Some(element) = element_in(load, &member.iteration, &member.spans) else { continue };
                let read = element.iter().map(|index| index.span(&member.spans)).collect_vec();
                for (known, read) in images.entry(load.memory).or_insert_with(|| read.clone()).iter_mut().zip(read) {
                    *known = Span { low: known.low.min(read.low), high: known.high.max(read.high) };
                }
            }
        }
        let constant = |definition: usize| {
            let (op, name, _) = nests.op_of(&Item::Data(definition, 0))?;
            op.attribute("value").filter(|_| name == "constant")?.bits()
        };
        let constants = [0, u64::MAX].into_iter().chain((0..nests.definitions.len()).filter_map(constant)).unique();
        let modes = [Mode::Clamp, Mode::Reflect, Mode::Mirror, Mode::Wrap]
            .into_iter()
            .chain(constants.take(MAX_CONSTANTS).map(Mode::Constant));
        modes.map(|mode| Self { mode, images: images.clone() }).find(|boundary| {
            let mut all = tiling
                .interior
                .iter()
                .zip(&tiling.members)
                .flat_map(|(store, members)| members.iter().map(move |member| (store, member)));
            all.all(|(&store, member)| boundary.explains(nests, tiling, store, member, prover).unwrap_or(false))
        })
    }

    /// Below, inside and above `image`: the positions that can be continued so, and what `position` holds there.
    pub fn samples(&self, position: &Expr, image: Span) -> [(Span, Sample); 3] {
        let (Span { low, high }, count) = (image, image.count());
        let (reach, [below, above]) = match self.mode {
            Mode::Clamp => (Int::from(u32::MAX), [low, high].map(|end| Sample::At(end.into()))),
            Mode::Reflect => (count - 1, [low, high].map(|end| Sample::At(-position + 2 * end))),
            Mode::Mirror => (count, [2 * low - 1, 2 * high + 1].map(|twice| Sample::At(-position + twice))),
            Mode::Wrap => (count, [count, -count].map(|turn| Sample::At(position + turn))),
            Mode::Constant(word) => (Int::from(u32::MAX), [word; 2].map(Sample::Constant)),
        };
        [
            (Span { low: low - reach, high: low - 1 }, below),
            (image, Sample::At(position.clone())),
            (Span { low: high + 1, high: high + reach }, above),
        ]
    }

    /// Whether `member` writes what `store`, of the interior, would in its box.
    fn explains(&self, nests: &Nests, tiling: &Tiling, store: usize, member: &Member, prover: &Prover) -> Result<bool> {
        let (mut graph, mut inputs, spans) =
            (Dataflow::new(nests.word_bits, &Place::default()), FxHashMap::default(), &member.spans);
        let mut input = |graph: &mut Dataflow, key: Input| {
            let (network, bits) = match &key {
                Input::Index(expr, Network::Word) if let Some(value) = expr.as_constant() => {
                    return Ok(graph.word(value as u64));
                }
                Input::Index(bound, Network::Bit)
                    if let Item::Test(own) = Item::test(bound, spans)
                        && let Some(value) = own.as_constant() =>
                {
                    return Ok(graph.constant(Network::Bit, (value >= 0).into()));
                }
                Input::Index(_, network) => (*network, nests.word_bits),
                Input::Element(memory, _) => (Network::Word, nests.memories[*memory].width),
            };
            let word = *inputs.entry(key).or_insert(trial_input(graph, network)?);
            Ok(graph.with(Primitive::And, word, mask(bits)))
        };
        let index = |leaf: &Leaf, expr: &Expr| Input::Index(expr.within(spans), leaf.network());
        let mut of_member = |graph: &mut Dataflow, leaf: Leaf| match &leaf {
            Leaf::Word(expr) | Leaf::Test(expr) => input(graph, index(&leaf, &expr.of(&member.iteration))),
            Leaf::Load(load) => match element_in(&nests.accesses[*load], &member.iteration, spans) {
                Some(element) => input(graph, Input::Element(nests.accesses[*load].memory, element)),
                None => trial_input(graph, Network::Word),
            },
        };
        let own = Values::new(nests, &mut graph, nests.accesses[member.store].spans(), &mut of_member)
            .word(&nests.store(member.store).value)?;
        let mut of_interior = |graph: &mut Dataflow, leaf: Leaf| match &leaf {
            Leaf::Test(bound) if let Some(holds) = tiling.in_interior(bound) => {
                Ok(graph.constant(Network::Bit, holds.into()))
            }
            Leaf::Word(expr) | Leaf::Test(expr) => input(graph, index(&leaf, expr)),
            Leaf::Load(load) => {
                let (memory, Some(position)) = (nests.accesses[*load].memory, tiling.loads.get(load)) else {
                    return trial_input(graph, Network::Word);
                };
                match self.element(memory, position, spans).ok_or_else(|| Error::usage("a box lies across a border"))? {
                    Ok(element) => input(graph, Input::Element(memory, element)),
                    Err(word) => Ok(graph.word(word & mask(nests.memories[memory].width))),
                }
            }
        };
        let continued = Values::new(nests, &mut graph, nests.accesses[store].spans(), &mut of_interior)
            .word(&nests.store(store).value)?;
        Ok(own == continued || are_equal(&graph, [own, continued], prover))
    }

    /// The element at `position` in all of `spans`, or else the constant there.
    fn element(&self, memory: usize, position: &[Expr], spans: &[Span]) -> Option<std::result::Result<Vec<Expr>, u64>> {
        let mut element = Ok(Vec::new());
        for (position, &image) in position.iter().zip(self.images.get(&memory)?) {
            let span = position.span(spans);
            let (_, sample) =
                self.samples(position, image).into_iter().find(|(part, _)| span.is_inside(part.low, part.high))?;
            match sample {
                Sample::At(index) => element.iter_mut().for_each(|element| element.push(index.within(spans))),
                Sample::Constant(word) => element = Err(word),
            }
        }
        Some(element)
    }
}

fn are_equal(graph: &Dataflow, words: [Value; 2], prover: &Prover) -> bool {
    let (t, mut terms) = (&Terms::default(), Vec::<Term>::new());
    for node in &graph.design.nodes {
        let (operands, bits) =
            (node.operands.iter().map(|operand| terms[operand.node]).collect_vec(), node.network.bits(graph.word_bits));
        terms.push(match &node.kind {
            Kind::Constant(value) => t.number(bits, *value),
            Kind::Primitive(primitive) => primitive.term(t, &operands),
            Kind::Lookup(entries) => {
                let Ok(entry) = Function::of_rom(&entries.iter().copied().map(Some).collect_vec(), bits)
                    .apply::<Infallible>(t, |_, _| Ok(operands[0]));
                entry
            }
            _ => t.variable(bits),
        });
    }
    let prover = prover.within(std::time::Duration::from_secs(2));
    prover.prove(t, &[Claim::always(t, terms[words[0].node], terms[words[1].node])]).is_proved()
}
