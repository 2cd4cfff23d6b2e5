//! The operations at which failures start, and the signals that may explain each.

use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::term::Bits;
use std::time::Instant;

use cgra_tv_check::evidence::{Divergence, Observation};
use cgra_tv_check::problem::{Origin, Problem, Signal};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::term::{Assignment, Evaluator, Op, Term};
use cgra_tv_solve::{Claim, any_violation};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Alignment, Sides};
use super::predicates::Named;

/// One operation of the later side. In a loop or a vector it has many pairs.
pub struct Cause<'a> {
    /// On the earlier side, and on the later.
    pub labels: [Option<&'a Label>; 2],
    pub pairs: Vec<usize>,
}

pub struct Causes<'a> {
    problem: &'a Problem,
    claims: &'a [Claim],
    alignment: Alignment<'a>,
    /// Those that may be faulty, from the inputs on.
    pub all: Vec<Cause<'a>>,
    /// For each pair, its cause.
    owners: Vec<usize>,
}

/// The terms of the two sides that have one name, or one place.
pub fn namesakes(problem: &Problem) -> FxHashSet<Sides> {
    let of = |origin| problem.signals.iter().filter(move |signal| signal.origin == origin);
    let keys = |signal: &Signal| {
        let name = signal.name.strip_prefix("after.").unwrap_or(&signal.name);
        // Numbers are given anew by whatever prints the IR.
        let name = name.contains(char::is_alphabetic).then(|| name.to_string());
        name.into_iter().chain((signal.label.place.line > 0).then(|| signal.label.place.to_string()))
    };
    let earlier =
        of(Origin::Earlier).flat_map(|signal| keys(signal).map(|key| (key, signal.word.term))).into_group_map();
    let partners = |key: String| earlier.get(&key).into_iter().flatten().take(4);
    of(Origin::Later)
        .flat_map(|signal| keys(signal).flat_map(partners).map(|&other| [other, signal.word.term]))
        .collect()
}

impl<'a> Causes<'a> {
    pub fn new(problem: &'a Problem, claims: &'a [Claim], namesakes: &'a FxHashSet<Sides>, deadline: Instant) -> Self {
        let t = &problem.terms;
        // Claims of values come first, so that those of poison find their operands paired.
        let roots = claims
            .iter()
            .map(|claim| [claim.before, claim.after])
            .sorted_by_key(|root| t.is_constant(root[0]))
            .collect_vec();
        let alignment = Alignment::new(t, &roots, namesakes, deadline);
        let named = [Origin::Earlier, Origin::Later].map(|origin| {
            let own = problem.signals.iter().filter(|signal| signal.origin == origin);
            own.into_group_map_by(|signal| signal.word.term)
        });
        let is_constant = |signal: &&Signal, origin| signal.origin == origin && t.is_constant(signal.word.term);
        let constants: FxHashMap<&str, &Signal> = problem
            .signals
            .iter()
            .filter(|signal| is_constant(signal, Origin::Earlier))
            .map(|signal| (&*signal.label.text, signal))
            .collect();
        let changed = problem.signals.iter().filter(|signal| is_constant(signal, Origin::Later)).filter_map(|later| {
            Some([*constants.get(&*later.label.text)?, later])
                .filter(|[old, new]| old.word.term != new.word.term && old.name.contains(char::is_alphabetic))
        });
        let changed = changed.collect_vec();

        // From the outputs back, since a term without a name is part of the operation that uses it.
        let mut labels = vec![[None; 2]; alignment.pairs.len()];
        for (position, pair) in alignment.pairs.iter().enumerate().rev() {
            let [old, new] = [0, 1].map(|side| named[side].get(&pair.sides[side]).map_or(&[][..], Vec::as_slice));
            let mut both = old.iter().take(8).cartesian_product(new.iter().take(8));
            let same = both.find(|(old, new)| old.label.text == new.label.text || old.label.place == new.label.place);
            let earlier = old.first().filter(|_| !t.is_constant(pair.sides[0]));
            let own = same.map_or([earlier, new.first()], |(old, new)| [Some(old), Some(new)]);
            labels[position] = [0, 1].map(|side| own[side].map(|signal| &signal.label).or(labels[position][side]));
            for &child in &pair.children {
                labels[child] =
                    if labels[child].iter().all(Option::is_none) { labels[position] } else { labels[child] };
            }
        }
        let (mut all, mut owners) = (IndexMap::<_, Cause>::new(), Vec::new());
        for (position, (pair, mut labels)) in alignment.pairs.iter().zip(labels).enumerate() {
            let uses =
                |side: usize, constant: &Signal| t.node(pair.sides[side]).operands().contains(&constant.word.term);
            if let Some(constant) = changed.iter().find(|[old, new]| uses(0, old) && uses(1, new) && !uses(1, old)) {
                labels = constant.map(|signal| Some(&signal.label));
            }
            let mut key = labels.map(|label| label.map(|label| (&label.text, &label.place, label.tile)));
            // Poison that an operation adds has no counterpart, and is the same fault as its wrong value.
            if key[0].is_none() {
                key = all.keys().copied().find(|known: &[_; 2]| known[1] == key[1]).unwrap_or(key);
            }
            let entry = all.entry(key);
            owners.push(entry.index());
            entry.or_insert(Cause { labels, pairs: Vec::new() }).pairs.push(position);
        }
        Self { problem, claims, alignment, all: all.into_values().collect(), owners }
    }

    /// The claims of the design in which only the chosen operations are as on the later side.
    pub fn claims_with(&self, is_kept: impl Fn(usize) -> bool) -> Vec<Claim> {
        let terms = self.alignment.mixed(|pair| is_kept(self.owners[pair]));
        let after = |claim: &Claim| {
            self.alignment.positions.get(&[claim.before, claim.after]).map_or(claim.after, |&pair| terms[pair])
        };
        self.claims.iter().map(|claim| Claim { after: after(claim), ..*claim }).collect()
    }

    /// A bit without which mending `cause` as well changes nothing in the design of [`Self::claims_with`].
    pub fn changes(&self, cause: usize, is_kept: impl Fn(usize) -> bool) -> Term {
        let t = &self.problem.terms;
        let [old, new] = [true, false].map(|keeps| {
            self.alignment.mixed(|pair| if self.owners[pair] == cause { keeps } else { is_kept(self.owners[pair]) })
        });
        t.any(
            self.all[cause].pairs.iter().map(|&pair| {
                if t.node(old[pair]).index_width == 0 { t.ne(old[pair], new[pair]) } else { t.truth(true) }
            }),
        )
    }

    /// The bit that is 1 where the operation gives a wrong result for right operands.
    pub fn differs(&self, cause: usize) -> Term {
        let t = &self.problem.terms;
        let sides = self.all[cause]
            .pairs
            .iter()
            .map(|&pair| [self.alignment.pairs[pair].sides[0], self.alignment.given_right_operands(pair)]);
        t.any(
            sides.filter(|[earlier, _]| t.node(*earlier).index_width == 0).map(|[earlier, later]| t.ne(earlier, later)),
        )
    }

    /// The bit that is 1 where the operation makes the check fail, with all others mended.
    pub fn fails_alone(&self, cause: usize) -> Term {
        let t = &self.problem.terms;
        t.and(self.differs(cause), any_violation(t, &self.claims_with(|other| other == cause)))
    }

    /// What the operation should give in this failure, and what it gives.
    pub fn divergence(&self, cause: usize, failure: &Assignment) -> Option<Divergence> {
        let (t, Cause { labels, pairs }) = (&self.problem.terms, &self.all[cause]);
        let result = |term: Term, label: &Label| {
            self.problem.signals.iter().find(|signal| signal.word.term == term && signal.label.text == label.text)
        };
        let labels = [labels[0]?, labels[1]?];
        pairs.iter().find_map(|&pair| {
            let sides = self.alignment.pairs[pair].sides;
            let words = [result(sides[0], labels[0])?.word, result(sides[1], labels[1])?.word];
            let values =
                sides.iter().all(|&term| t.node(term).is_narrow()).then(|| Evaluator::once(t, sides, failure))?;
            let [before, after] = [0, 1].map(|side| {
                let (Label { text, place, tile }, value) = (labels[side].clone(), values.get(sides[side], 0));
                Observation { signal: text, value: shown(words[side].kind, value.bits()), cycle: 0, tile, place }
            });
            (before.value != after.value).then_some(Divergence { before: Some(before), after })
        })
    }

    /// The first operation that is enough for this failure, or else the first that goes wrong in it.
    pub fn of(&self, failure: &Assignment, is_suspect: impl Fn(usize) -> bool) -> Option<usize> {
        let t = &self.problem.terms;
        let bits = (0..self.all.len())
            .filter(|&cause| is_suspect(cause))
            .map(|cause| (cause, self.differs(cause)))
            .collect_vec();
        let values = Evaluator::once(t, bits.iter().map(|own| own.1), failure);
        let mut wrong = bits.iter().filter(|own| values.words(own.1) == [1]).map(|own| own.0);
        let is_enough = |&cause: &usize| {
            let fails = self.fails_alone(cause);
            Evaluator::once(t, [fails], failure).words(fails) == [1]
        };
        wrong.clone().take(32).find(is_enough).or_else(|| wrong.next())
    }

    /// The signals that formulas for the bit `fails` may name, the likeliest first.
    pub fn vocabulary(&self, cause: Option<usize>, fails: Term) -> Vec<Named> {
        let (t, signals) = (&self.problem.terms, &self.problem.signals);
        let sites = cause
            .iter()
            .flat_map(|&cause| &self.all[cause].pairs)
            .map(|&pair| [self.alignment.pairs[pair].sides[0], self.alignment.given_right_operands(pair)]);
        let cone = t.cone([fails]);
        let sites = sites.filter(|sides| sides[0] != sides[1] && cone.binary_search(&sides[0]).is_ok()).collect_vec();
        let has_name: FxHashSet<Term> =
            signals.iter().filter(|signal| signal.origin != Origin::Later).map(|signal| signal.word.term).collect();
        let nearest = |roots: Vec<Term>| {
            let inside = t.cone_until(roots.iter().copied(), |term| has_name.contains(&term) && !roots.contains(&term));
            inside.into_iter().flat_map(|term| t.node(term).operands().to_vec()).collect::<FxHashSet<Term>>()
        };
        let operands = nearest(sites.as_flattened().into());
        let is_test = |term: &Term| t.op(*term).is_comparison() || t.op(*term) == Op::Ite;
        let tested = nearest(
            cone.iter()
                .copied()
                .filter(is_test)
                .map(|term| if t.op(term) == Op::Ite { t.node(term).operands()[0] } else { term })
                .collect(),
        );
        let above = t.cone(sites.iter().map(|sides| sides[1]));
        let priced = signals.iter().filter_map(|signal| {
            let term = signal.word.term;
            let cost = match signal.origin {
                // Its result, and what follows from that, would only restate the failure.
                Origin::Later if above.binary_search(&term).is_err() || sites.iter().any(|sides| sides[1] == term) => {
                    return None;
                }
                _ if !t.node(term).is_narrow() || t.is_constant(term) || cone.binary_search(&term).is_err() => {
                    return None;
                }
                Origin::Earlier | Origin::Later if t.width(term) == 1 => 3.2,
                Origin::Input => 1.05,
                Origin::Inside => 0.95,
                Origin::Earlier if operands.contains(&term) => 1.08,
                Origin::Earlier | Origin::State => 1.3,
                Origin::Later => 1.7,
            };
            let rank =
                (!operands.contains(&term), !tested.contains(&term) && signal.origin != Origin::Inside, signal.origin);
            Some((rank, Named { name: signal.name.clone(), word: signal.word, cost }))
        });
        let priced = priced
            .sorted_by(|a, b| a.1.cost.total_cmp(&b.1.cost))
            .unique_by(|own| own.1.word.term)
            .unique_by(|own| own.1.name.clone());
        priced.sorted_by_key(|own| own.0).map(|own| own.1).collect()
    }
}

/// A float is known by its width and the bits of its infinity.
fn shown(kind: Kind, bits: &Bits) -> String {
    let is_own = |format: &Format| format.width() == bits.width() && format.infinity().map(Kind::Float) == Some(kind);
    let format = ["bf16", "f16", "f32", "f64"].into_iter().filter_map(Format::named).find(is_own);
    format.map_or_else(|| bits.to_string(), |format| Scalar::Float(format).show(bits))
}
