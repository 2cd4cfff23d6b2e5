//! Builds the [`Graphs`] of a counterexample: the named signals that the wrong result depends on, with their values.

use std::hash::Hash;
use std::rc::Rc;

use cgra_tv_check::graph::{Graphs, Probe, Vertex};
use cgra_tv_check::problem::{Origin, Problem, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, recurse};
use cgra_tv_solve::{Simulation, any_violation};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many operands a vertex may have. In unnamed logic, one can depend on every input.
const MAX_OPERANDS: usize = 64;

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

    fn evaluated(self, values: &Evaluator) -> Vec<Vertex> {
        let vertex = |(probe, operands): (Probe, Vec<usize>)| {
            let bits = values.get(probe.word.term, 0).bits().clone();
            Vertex { value: show(&bits, probe.word.kind), bits, probe, operands, diverges: false }
        };
        self.0.into_iter().map(vertex).collect()
    }
}

/// Gives the outlines their values. `None` if an operation cannot be evaluated.
pub fn graphs(t: &Terms, outlines: [Outline; 2], assignment: &Assignment) -> Option<Graphs> {
    let roots = outlines.iter().flat_map(Outline::terms).collect_vec();
    if !is_computed(t, &roots) {
        return None;
    }
    let values = Evaluator::once(t, roots.iter().copied(), assignment);
    let mut simulation = Simulation::new(t, &roots, 64);
    // A wide word is taken to equal only itself.
    let mut behaviour = |term: Term| match t.node(term).is_narrow() {
        true => Ok((simulation.signature(term), values.words(term)[0])),
        false => Err(term),
    };
    let known = outlines.each_ref().map(|own| own.terms().map(&mut behaviour).collect::<FxHashSet<_>>());
    let mut sides = outlines.map(|outline| outline.evaluated(&values));
    for (vertices, other_side) in sides.iter_mut().zip(known.iter().rev()) {
        mark_divergence(vertices, |term| !other_side.contains(&behaviour(term)));
    }
    Some(Graphs(sides))
}

/// Marks the result, and each vertex that reaches it through vertices without an equal on the other side.
fn mark_divergence(vertices: &mut [Vertex], mut has_no_equal: impl FnMut(Term) -> bool) {
    let mut pending = vec![vertices.len() - 1];
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut vertices[at].diverges, true) {
            let operands = vertices[at].operands.iter().copied();
            pending.extend(operands.filter(|&operand| has_no_equal(vertices[operand].probe.word.term)));
        }
    }
}

/// Of a goal that the seed breaks: the one called `output`, or else the first.
pub fn of_problem(problem: &Problem, output: Option<&str>) -> Option<Graphs> {
    let t = &problem.terms;
    let violations = problem.goals.iter().map(|goal| any_violation(t, &goal.claims)).collect_vec();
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
        let result = Probe { name: goal.name.clone(), label: Label::default(), word: Word { term, kind }, cycle: None };
        Outline::of_terms(t, result, own.sorted_by_key(|signal| signal.origin != Origin::Input).map(probe))
    });
    graphs(t, outlines, &problem.seed)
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
