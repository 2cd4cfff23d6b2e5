//! Whether one function of upstream's dialects refines another.
//!
//! Each layer settles one thing that the two texts leave open, and asks the next for the rest:
//!
//! 1. `grants`: which `--assume` would prove what is not proved.
//! 2. `readings`: the points at which MLIR's definitions allow several meanings.
//! 3. `choices`: the results that a float op may choose.
//! 4. `overlap`: how the caller's buffers may overlap.
//!
//! With all that fixed, loops are first matched statement by statement, at a cost that does not depend on their length.
//! What is left is unrolled, and what is too long for that is sampled.

mod bounded;
mod choices;
mod counterexample;
mod fast_math;
mod grants;
mod loops;
mod memory;
mod names;
mod overlap;
mod question;
mod readings;
mod reproducer;
mod runs;
mod sequence;
mod signature;
mod unroll;

use std::cell::Cell;
use std::rc::Rc;

use cgra_tv_check::Verdict;
use cgra_tv_check::waiver::{Waived, Waivers};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{self, Caller, Choosing, Finish, Interface, Library, Machine, Placement, Reading};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::{Engine, Prover};

use self::loops::Matching;

const ALWAYS_UNDEFINED: &str =
    "the earlier function's behaviour is always undefined where it computes anything, so a proof would say nothing";
const ALWAYS_POISON: &str = "every result of the earlier function is always poison, so a proof would say nothing";
const SOME_POISON: &str = "a result is always poison, so any value passes";
const NO_EFFECT: &str = "writes nothing and returns nothing, so there is nothing to compare";

/// How many ops are unrolled, and how many before the outputs are sampled.
const MAX_STEPS: usize = 2_000_000;
const FEW_STEPS: usize = 100_000;
/// How many are unrolled only to see whether a proof is empty.
const BRIEF_STEPS: usize = 2000;

pub struct Options {
    pub library: Library,
    /// Whether to look for an overlap of the arguments that refutes.
    pub may_alias: bool,
    /// How many iterations are followed of a loop whose length depends on the input.
    pub unroll: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { library: Library::default(), may_alias: false, unroll: 32 }
    }
}

/// Two functions, and what the outer layers have fixed. Pairs of things are in the order earlier, later.
#[derive(Clone)]
struct Pair<'a> {
    name: &'a str,
    waivers: &'a Waivers,
    functions: [&'a Op; 2],
    options: &'a Options,
    prover: Prover,
    reading: Rc<Reading>,
    caller: Caller,
    choosing: [Choosing; 2],
    /// Whether a run has met an op that may choose its result.
    has_choices: Rc<Cell<bool>>,
    /// Whether unrolled runs are compared store by store, and not by what they leave in memory.
    compares_order: bool,
    /// Without it, only a proof is of interest.
    looks_for_counterexample: bool,
    /// Whether the earlier function has fast-math flags that may excuse any difference.
    is_earlier_loose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Matching,
    Unrolling,
}

/// The reason for *unknown* where the later function stores what an argument holds anyway.
fn new_write(argument: &str) -> String {
    format!(
        "the later function may write to {argument} where the earlier one does not, and the caller may pass a constant"
    )
}

/// The function, and all that it uses.
fn with_symbols(function: &Op) -> Vec<&Op> {
    [function]
        .into_iter()
        .chain(function.scope.iter().flat_map(|module| semantics::reached(function, module).into_values()))
        .collect()
}

/// Those of the function, and of all that it uses.
fn all_ops(function: &Op) -> impl Iterator<Item = &Op> {
    with_symbols(function).into_iter().flat_map(Op::walk)
}

fn is_parallel(function: &Op) -> bool {
    all_ops(function).any(|op| op.name.ends_with(".parallel"))
}

pub fn check(name: &str, functions: [&Op; 2], validator: &crate::Validator) -> Result<Verdict> {
    let pair = Pair::new(name, functions, validator);
    pair.require_satisfiable_formulas()?;
    if functions[0].is_same_as(functions[1]) {
        return Ok(Verdict::from(cgra_tv_check::Proved::unchecked()));
    }
    signature::require_same(functions)?;
    grants::with_suggestion(&pair, validator.assumptions)
}

/// The *unknown* for an application's source, if all that it computes is poison or undefined.
pub fn vacuity(name: &str, source: &Op, validator: &crate::Validator) -> Option<Verdict> {
    let caller = Caller { never_overlaps: true, ..Caller::default() };
    let pair = Pair { caller, ..Pair::new(name, [source; 2], validator).only_to_prove() };
    pair.apart().ok().map(|(check, _)| check).filter(is_vacuous)
}

impl<'a> Pair<'a> {
    fn new(name: &'a str, functions: [&'a Op; 2], validator: &crate::Validator<'a>) -> Self {
        Self {
            name,
            waivers: &validator.explaining.waivers,
            functions,
            options: validator.functions,
            prover: validator.prover.clone(),
            reading: Rc::default(),
            caller: Caller::default(),
            choosing: [Choosing::Open; 2],
            has_choices: Rc::default(),
            compares_order: false,
            looks_for_counterexample: true,
            is_earlier_loose: false,
        }
    }

    /// The verdict under these assumptions.
    fn granted(&self, assumptions: &Assumptions) -> Result<Verdict> {
        let caller = Caller {
            placement: Placement::Apart,
            never_overlaps: assumptions.grants(Assumption::NoAlias),
            has_small_indices: assumptions.grants(Assumption::SmallIndices),
        };
        let pair = Self { caller, ..self.clone() }.with_fast_math(assumptions)?;
        readings::under_each(self.functions, |reading| Self { reading, ..pair.clone() }.for_every_choice())
    }

    /// This pair, for an attempt that can only prove.
    fn only_to_prove(&self) -> Self {
        Self { looks_for_counterexample: false, ..self.clone() }
    }

    /// With choices left open, a difference has no real values.
    fn can_refute(&self) -> bool {
        self.looks_for_counterexample && (self.choosing == [Choosing::Usual; 2] || !self.has_choices.get())
    }

    /// `given` may fix a choice of the caller, by its position.
    fn interface(&self, t: &Terms, given: &dyn Fn(usize) -> Option<u64>) -> Result<Interface> {
        semantics::shared_interface(t, self.functions, self.caller, given)
    }

    fn run(&self, side: usize, t: &Terms, machine: &mut dyn Machine, interface: &Interface) -> Result<Finish> {
        let (function, library) = (self.functions[side], &self.options.library);
        let finish = semantics::Execution { function, library, choosing: self.choosing[side], reading: &self.reading }
            .run(t, machine, interface)?;
        self.has_choices.set(self.has_choices.get() || finish.has_choices);
        let cause = "the later function promises that these memrefs are distinct, which they may not be";
        match &finish.unproved_promise {
            Some(place) if side == 1 && self.caller.never_overlaps => Err(Error::unmodelled(place, cause)),
            Some(place) if side == 1 => Err(Assumption::NoAlias.needed(place, cause)),
            _ => Ok(finish),
        }
    }

    /// The waivers and assumed formulas that need no more than the caller's choices.
    fn waived_arguments(&self, t: &Terms, interface: &Interface) -> Waived {
        let runs = self.functions.map(|function| (function, &[][..]));
        names::Names { t, interface, first: &Default::default(), runs }.waived(self.name, self.waivers, false)
    }

    /// This also notes them as used, whichever way the check then goes.
    fn require_satisfiable_formulas(&self) -> Result<()> {
        let t = &Terms::default();
        let interface = (!self.waivers.is_empty()).then(|| self.interface(t, &|_| None).ok()).flatten();
        interface.map_or(Ok(()), |interface| {
            self.waived_arguments(t, &interface).require_rest(self.name, t, t.truth(true), &self.prover)
        })
    }

    /// The earlier function against itself.
    fn earlier_alone(&self) -> Self {
        Self { functions: [self.functions[0]; 2], ..self.only_to_prove() }
    }

    /// Matching does not follow values through memory, so it misses some empty proofs that a short run shows.
    fn unless_briefly_vacuous(&self, proof: Verdict) -> Verdict {
        let alone = Self { prover: self.prover.within(self.prover.timeout() / 32).started(), ..self.earlier_alone() };
        (proof.is_proved()).then(|| alone.unrolled_once(BRIEF_STEPS)).flatten().filter(is_vacuous).unwrap_or(proof)
    }

    /// The verdict for a caller whose buffers do not overlap.
    fn apart(&self) -> Result<(Verdict, Method)> {
        let t = &Terms::default();
        let interface = &self.interface(t, &|_| None)?;
        let matching =
            if self.prover.engine() == Engine::Auto { self.by_elements(t, interface) } else { Matching::Needless };
        let (mismatch, models) = match matching {
            Matching::Settled(check) => return Ok((self.unless_briefly_vacuous(*check), Method::Matching)),
            Matching::Needless => (None, None),
            Matching::Failed { reason, models } => (Some(reason), models),
        };
        log::debug!("the loops are not matched: {mismatch:?}");
        // Where buffers may overlap, that was tried before.
        if mismatch.is_some()
            && interface.overlapping.is_empty()
            && !is_parallel(self.functions[1])
            && let Some(check) = self.in_order()
        {
            return Ok((check, Method::Matching));
        }
        let mut check = match self.unrolled(if models.is_some() { FEW_STEPS } else { MAX_STEPS })? {
            Ok(check) => check,
            Err(error) => match models.map(|models| models.sample(self, interface)) {
                None => Verdict::from_error(error)?,
                Some(Some(refuted)) if refuted.is_refuted() => refuted,
                Some(sampled) => {
                    self.unrolled(MAX_STEPS)?.or_else(|error| sampled.map_or_else(|| Verdict::from_error(error), Ok))?
                }
            },
        };
        if check.is_refuted() && self.may_race(t, interface) {
            let reason = "the functions differ, but perhaps only where a parallel loop of the earlier one has a race";
            check = Verdict::unknown(reason.into()).at(check.place().cloned().unwrap_or_default());
        }
        let is_open = !check.is_refuted() && !is_vacuous(&check);
        if let Some((reason, mismatch)) =
            check.undecided_mut().map(|own| &mut own.reason).zip(mismatch).filter(|_| is_open)
        {
            *reason = format!("{reason}; the statements were not matched, since {mismatch}");
        }
        Ok((check, Method::Unrolling))
    }
}

fn is_vacuous(check: &Verdict) -> bool {
    check.reason().is_some_and(|reason| [ALWAYS_UNDEFINED, ALWAYS_POISON].contains(&reason))
}
