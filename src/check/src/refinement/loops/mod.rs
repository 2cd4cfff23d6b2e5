//! Loops compared as Presburger sets of iterations, so that their length costs nothing.
//!
//! Each [`Program`] has one symbolic iteration for each loop. `indices` finds the terms that are affine in the loops' counters,
//! `scopes` and `nests` turn them into sets of iterations, and `model` gives every load the exact store instance that it
//! reads, by array dataflow analysis. From the outputs back, `induction` then shows that pairs of stores write the same if the
//! loads that they are paired through read the same. That is an induction over the order of execution.
//!
//! Where the terms of a reduction change their order, no such pairs exist. `folds` then makes reductions stand out in the
//! models, and `reordering` matches their terms as multisets.
//!
//! Undefined behaviour that depends only on indices is a set of parameters: the earlier program's is taken out of the context,
//! and the later program's must be empty. What depends on data is proved with the stores that it feeds, or by itself.

mod builder;
mod folds;
mod groupings;
mod guide;
mod indices;
mod induction;
mod model;
mod nests;
mod pairing;
mod parts;
mod prepare;
mod reordering;
mod scopes;
mod single;
mod state;
mod tables;
mod writes;

use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::{Combiner, Finish, Interface, Program};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::vacuity::{SOME_POISON, always_undefined};
use super::{NO_EFFECT, NO_NEW_WRITE, new_write};
use crate::{Obligation, Proof, Verdict};
use indices::Indices;
use nests::{ENDLESS_BITS, Nests};
use scopes::Scope;
use writes::Written;

pub use folds::{Fold, Operand};
pub use guide::{Guide, Loads, Step};
pub use model::{Load, Model, Source, Store};
pub use pairing::Pairing;
pub use reordering::{Constant, Contribution, Edge, Match, Reordering, Tree, determines, is_read_once};
pub use state::{Leaf, State};

/// isl cannot be interrupted within one step, whose cost is at least cubic in these.
const MAX_PARAMETERS: usize = 128;
/// How long a proof is looked for before a counterexample is.
const FIRST_TRY: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Models<'a> {
    pub t: &'a Terms,
    pub sides: [Model; 2],
    pub finishes: Rc<[Finish; 2]>,
    /// The parameters for which no index of the earlier program makes its behaviour undefined.
    context: Set,
    /// Some of them for which an index of the later program does, unless there are none.
    pub later_undefined: Set,
    /// The bit over the arguments that is 1 where nothing is asked.
    pub(super) waived: Term,
    has_parameters: bool,
    /// Whether the earlier program stores to the caller's buffers, and the context leaves out some runs as undefined.
    pub(super) has_undefined_writes: bool,
    written: Vec<Written>,
    /// Whether the context also leaves out loops that are as good as endless.
    are_loops_limited: bool,
    /// The variables of the arguments, in order.
    arguments: Vec<Term>,
}

/// A proof, the *unknown* of one that would be vacuous, or a refutation.
pub(super) struct Settled {
    pub verdict: Verdict,
    pub has_poison_result: bool,
}

fn unmatched<T>(reason: impl std::fmt::Display) -> Result<T> {
    Err(Error::unmodelled(&Place::default(), reason))
}

fn dimensions(levels: impl IntoIterator<Item = usize>) -> String {
    levels.into_iter().map(|level| format!("i{level}")).join(", ")
}

/// From `count` dimensions to some of them.
pub fn selection(count: usize, kept: impl IntoIterator<Item = usize>) -> Map {
    Map::parse(&format!("{{ [{}] -> [{}] }}", dimensions(0..count), dimensions(kept)))
}

pub fn projection(count: usize, kept: Range<usize>) -> Map {
    selection(count, kept)
}

/// The parameters that are not waived. A waiver that is not about them is left to the claims about data.
fn unwaived_parameters(indices: &mut Indices, waived: Term) -> Result<Set> {
    let steering = indices.t.variables(indices.parameters.iter().copied());
    let bounds_indices = indices.t.variables([waived]).iter().any(|variable| steering.contains(variable));
    if bounds_indices {
        indices.discover(waived);
    }
    if indices.parameters.len() > MAX_PARAMETERS {
        return unmatched(format!("the indices depend on more than {MAX_PARAMETERS} arguments and sizes"));
    }
    let all = indices.any_parameters();
    if !bounds_indices {
        return Ok(all);
    }
    let excluded = Scope::new(indices, 0, Set::parse("{ [] }").with_parameters(&all)).bit(waived)?;
    Ok(all.without(&excluded.parameters()).simplified())
}

impl<'a> Models<'a> {
    /// `proof` gets the obligations that each program has by itself.
    pub(super) fn new(
        t: &'a Terms,
        interface: &Interface,
        mut programs: [Program; 2],
        waived: Term,
        proof: &Proof,
    ) -> Result<Self> {
        let mut indices = Indices::new(t, interface);
        let watched = writes::watch(t, interface, &mut programs);
        let [old_outputs, new_outputs] = prepare::read_outputs(t, &mut programs)?;
        programs.iter_mut().try_for_each(|program| prepare::make_affine(program, &mut indices))?;
        let unwaived = unwaived_parameters(&mut indices, waived)?;
        let mut context = Nests::new(&programs[Earlier], &indices, &unwaived).defined()?;
        let has_undefined_runs = !unwaived.is_inside(&context)?;
        let within = |side: Side, context: &Set| Nests::new(&programs[side], &indices, context).with_all_loops();
        let (mut earlier, mut later) = (within(Earlier, &context)?, within(Later, &context)?);
        let mut later_undefined = later.undefined()?;
        // Tiling rounds a bound up, which overflows next to 2^63.
        let feasible = context.without(&earlier.endless(interface.caller.has_small_indices)?).simplified();
        // An effect before such a loop is seen all the same.
        let may_fail = !interface.has_effects() && (later.overflows || !later_undefined.is_empty()?);
        let are_loops_limited = may_fail && !feasible.is_empty()? && !context.is_inside(&feasible)?;
        if are_loops_limited {
            (earlier, later) = (within(Earlier, &feasible)?, within(Later, &feasible)?);
            later_undefined = later.undefined()?;
            context = feasible;
        }
        let written = watched.into_iter().map(|memory| Written::of(memory, &mut earlier, &mut later)).try_collect()?;
        let sides = [Model::new(earlier, old_outputs, proof)?, Model::new(later, new_outputs, proof)?];
        Ok(Self {
            t,
            sides,
            context,
            later_undefined,
            waived,
            has_parameters: indices.has_parameters(),
            has_undefined_writes: has_undefined_runs && programs[Earlier].writes_to_caller(),
            written,
            are_loops_limited,
            arguments: interface.variables(t),
            finishes: programs.map(|program| program.finish).into(),
        })
    }

    /// Whether every input takes the same iterations, and none is undefined. Only then does one wrong element refute.
    pub(super) fn is_one_run(&self) -> bool {
        !self.has_parameters && self.sides[Earlier].hazards.is_empty()
    }

    /// An error says why the statements were not matched.
    /// `refute` is asked unless a proof is found soon, since the search for one is slow to give up.
    pub(super) fn prove(
        &self,
        proof: Proof,
        witness: &dyn Guide,
        refute: Option<&dyn Fn() -> Option<Verdict>>,
    ) -> Result<Settled> {
        let vacuous = |verdict| Ok(Settled { verdict, has_poison_result: false });
        if self.context.is_empty()? {
            return vacuous(always_undefined(&self.finishes[Earlier].place));
        }
        let prover = &proof.prover().clone();
        let has_poison_result = match self.has_poison_result(&prover.share(8)) {
            Ok(has_poison_result) => has_poison_result,
            Err(verdict) => return vacuous(verdict),
        };
        for Written { argument, by_earlier, by_later } in &self.written {
            if !proof.discharge(Obligation::subset(NO_NEW_WRITE, by_later, by_earlier))? {
                return unmatched(new_write(argument));
            }
        }
        if !proof
            .discharge(Obligation::empty_set("no index makes the later function undefined", &self.later_undefined))?
        {
            return match refute.and_then(|refute| refute()) {
                Some(verdict) => Ok(Settled { verdict, has_poison_result }),
                None => unmatched("an index of the later program may be out of range"),
            };
        }
        let (premises, start, time) = (proof.conclude()?, Instant::now(), FIRST_TRY.min(prover.timeout() / 4));
        let by_induction = |prover: &Prover| induction::prove(self, &premises, witness, prover);
        let proved = match refute.map(|refute| (by_induction(&prover.within(time).started()), refute)) {
            Some((Ok(proved), _)) => proved,
            Some((Err(error), refute)) => {
                // No part of the try has had less time than this.
                let was_hurried = start.elapsed() > time / 16;
                match refute() {
                    Some(verdict) => return Ok(Settled { verdict, has_poison_result }),
                    None if was_hurried => by_induction(prover)?,
                    None => return Err(error),
                }
            }
            None => by_induction(prover)?,
        };
        let notes = [
            has_poison_result.then(|| SOME_POISON.into()),
            self.sides[Earlier].outputs.is_empty().then(|| NO_EFFECT.into()),
            self.are_loops_limited
                .then(|| format!("a run in which a loop repeats 2^{ENDLESS_BITS} times counts as one that never ends")),
        ];
        Ok(Settled { verdict: Verdict::from(proved).with_notes(notes.into_iter().flatten()), has_poison_result })
    }

    /// The ops of the reductions that may change their order.
    fn combiners(&self, prover: &Prover) -> Vec<Combiner> {
        let accumulators = self.sides.iter().flat_map(|model| model.accumulators(self.t, prover));
        accumulators.map(|(_, combiner)| combiner).unique().collect()
    }

    fn with_folds(&self, combiners: &[Combiner], prover: &Prover) -> Result<Self> {
        let [old, new] = Side::BOTH.map(|side| self.sides[side].with_folds(self.t, side, combiners, prover));
        Ok(Self { sides: [old?, new?], ..self.clone() })
    }

    pub fn is_argument(&self, variable: Term) -> bool {
        self.arguments.binary_search(&variable).is_ok()
    }
}
