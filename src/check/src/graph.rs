//! A counterexample as two graphs: the named signals that the wrong result depends on, with their values.
//!
//! They are only shown. No verdict rests on them.

use std::hash::Hash;
use std::rc::Rc;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, recurse};
use cgra_tv_solve::Simulation;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::problem::{Origin, Problem, Signal};
use crate::waiver::{Kind, Word};

/// How many operands a vertex may have. In unnamed logic, one can depend on every input.
const MAX_OPERANDS: usize = 64;

/// A signal in one cycle or iteration.
#[derive(Clone, Debug)]
pub struct Probe {
    pub name: String,
    pub label: Label,
    pub word: Word,
    pub cycle: Option<Int>,
}

#[derive(Clone, Debug)]
pub struct Vertex {
    pub probe: Probe,
    pub operands: Vec<usize>,
    pub bits: Bits,
    pub value: String,
    /// Whether simulation finds no equal for it on the other side, nor for any vertex on some path from it to the result.
    pub diverges: bool,
}

/// The earlier side and the later. In each, operands come first, and the last vertex is the result.
#[derive(Clone, Debug)]
pub struct Graphs(pub [Vec<Vertex>; 2]);

/// One side without its values.
pub struct Outline(Vec<(Probe, Vec<usize>)>);

struct Tracer<'a, K> {
    below: &'a dyn Fn(K) -> Vec<K>,
    probes: &'a dyn Fn(K) -> Vec<Probe>,
    nearest: FxHashMap<K, Rc<[usize]>>,
    outline: Outline,
}

impl<K: Copy + Eq + Hash> Tracer<'_, K> {
    fn nearest(&mut self, key: K) -> Rc<[usize]> {
        if let Some(known) = self.nearest.get(&key) {
            return known.clone();
        }
        let below = (self.below)(key).into_iter().map(|operand| recurse(|| self.nearest(operand))).collect_vec();
        let mut nearest = below.iter().flat_map(|own| own.iter().copied()).unique().take(MAX_OPERANDS).collect_vec();
        for probe in (self.probes)(key) {
            let operands = std::mem::replace(&mut nearest, vec![self.outline.0.len()]);
            self.outline.0.push((probe, operands));
        }
        self.nearest.entry(key).or_insert(nearest.into()).clone()
    }
}

impl Outline {
    /// Follows `below` from `root`, which carries `result`. Several probes of one key feed each other in order.
    pub fn trace<K: Copy + Eq + Hash>(
        (root, result): (K, Probe),
        below: &dyn Fn(K) -> Vec<K>,
        probes: &dyn Fn(K) -> Vec<Probe>,
    ) -> Self {
        let mut tracer = Tracer { below, probes, nearest: FxHashMap::default(), outline: Self(Vec::new()) };
        let operands = tracer.nearest(root).to_vec();
        tracer.outline.0.push((result, operands));
        tracer.outline
    }

    /// By the structure of the terms.
    pub fn of_terms(t: &Terms, result: Probe, probes: impl Iterator<Item = Probe>) -> Self {
        // One constant is shared by all its users, and would join them.
        let is_shown = |probe: &Probe| !t.is_constant(probe.word.term) && t.node(probe.word.term).index_width == 0;
        let probes = probes.filter(is_shown).into_group_map_by(|probe| probe.word.term);
        let at = |term| probes.get(&term).into_iter().flatten().take(2).cloned().collect();
        Self::trace((result.word.term, result), &|term| t.node(term).operands().to_vec(), &at)
    }

    fn terms(&self) -> impl Iterator<Item = Term> {
        self.0.iter().map(|(probe, _)| probe.word.term)
    }
}

impl Graphs {
    /// `None` if an operation cannot be evaluated.
    pub fn new(t: &Terms, outlines: [Outline; 2], assignment: &Assignment) -> Option<Self> {
        let roots = outlines.iter().flat_map(Outline::terms).collect_vec();
        if !is_computed(t, &roots) {
            return None;
        }
        let values = Evaluator::once(t, roots.iter().copied(), assignment);
        let mut simulation = Simulation::new(t, &roots, 64);
        let mut behaviour = |term: Term| match t.node(term).is_narrow() {
            true => Ok((simulation.signature(term), values.words(term)[0])),
            false => Err(term),
        };
        let mut known = outlines.each_ref().map(|own| own.terms().map(&mut behaviour).collect::<FxHashSet<_>>());
        Some(Self(outlines.map(|outline| {
            known.reverse();
            let vertex = |(probe, operands): (Probe, Vec<usize>)| {
                let bits = values.get(probe.word.term, 0).bits().clone();
                Vertex { value: show(&bits, probe.word.kind), bits, probe, operands, diverges: false }
            };
            let mut vertices = outline.0.into_iter().map(vertex).collect_vec();
            let mut pending = vec![vertices.len() - 1];
            while let Some(at) = pending.pop() {
                if !std::mem::replace(&mut vertices[at].diverges, true) {
                    let is_alone = |&own: &usize| !known[0].contains(&behaviour(vertices[own].probe.word.term));
                    pending.extend(vertices[at].operands.iter().copied().filter(is_alone));
                }
            }
            vertices
        })))
    }

    /// Of a goal that the seed breaks: the one called `output`, or else the first.
    pub fn of_problem(problem: &Problem, output: Option<&str>) -> Option<Self> {
        let t = &problem.terms;
        let violations = problem.goals.iter().map(|goal| cgra_tv_solve::any_violation(t, &goal.claims)).collect_vec();
        let values = is_computed(t, &violations).then(|| Evaluator::once(t, violations.clone(), &problem.seed))?;
        let broken = problem.goals.iter().zip(violations).filter(|&(_, violation)| values.words(violation) == [1]);
        let (goal, _) = broken.min_by_key(|(goal, _)| Some(&*goal.name) != output)?;
        let claim = goal.claims.first().filter(|claim| t.node(claim.before).index_width == 0)?;
        let probe = |Signal { name, word, label, .. }: &Signal| Probe {
            name: name.strip_prefix("after.").unwrap_or(name).into(),
            label: label.clone(),
            word: *word,
            cycle: None,
        };
        let outlines = [(claim.before, true), (claim.after, false)].map(|(term, is_earlier)| {
            let own = problem.signals.iter().filter(|signal| match signal.origin {
                Origin::Input | Origin::State => true,
                origin => (origin == Origin::Earlier) == is_earlier,
            });
            let kind = own.clone().find(|signal| signal.word.term == term).map_or(Kind::Signed, |own| own.word.kind);
            let result =
                Probe { name: goal.name.clone(), label: Label::default(), word: Word { term, kind }, cycle: None };
            Outline::of_terms(t, result, own.sorted_by_key(|signal| signal.origin != Origin::Input).map(probe))
        });
        Self::new(t, outlines, &problem.seed)
    }

    /// The counterexample knows better, since a result may be poison.
    pub fn with_results(mut self, output: &str, values: [&str; 2]) -> Self {
        for (result, value) in self.0.iter_mut().filter_map(|side| side.last_mut()).zip(values) {
            if result.probe.name == output {
                result.value = value.into();
            }
        }
        self
    }
}

fn is_computed(t: &Terms, roots: &[Term]) -> bool {
    t.cone(roots.iter().copied()).into_iter().all(|term| t.op(term).is_computed())
}

fn show(bits: &Bits, kind: Kind) -> String {
    match (kind, bits.width()) {
        (_, 1) | (Kind::Signed | Kind::Index, _) => bits.to_string(),
        (_, 16) if kind == PortType::Bfloat.into() => PortType::Bfloat.show(bits.low_u64()),
        (Kind::Float(_), 32) => format!("{:?}", f32::from_bits(bits.low_u64() as u32)),
        (Kind::Float(_), 64) => format!("{:?}", f64::from_bits(bits.low_u64())),
        _ => format!("0x{bits:x}"),
    }
}
