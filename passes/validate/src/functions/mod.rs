//! Two functions of upstream's dialects: the later must refine the earlier.

mod hints;
mod reproducer;

use cgra_tv_dialects::arith::unsupported;
use std::time::{Duration, Instant};

use cgra_tv_check::problem::Problem;
use cgra_tv_check::refinement::{Compared, Explainer, Query, Question, is_vacuous};
use cgra_tv_check::{Refutation, Status, Verdict};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::refinement;
use cgra_tv_dialects::semantics::{Caveats, Library, first_opaque};
use cgra_tv_explain::function::{Input, problem};
use cgra_tv_import::{Artefact, CircuitReader, neura};
use cgra_tv_infer::refinement::{Search, Trial, suggestion};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Caller, Interface};
use cgra_tv_ir::term::{Assignment, Term};

use crate::Validator;

const TIME_FOR_NOTE: Duration = Duration::from_secs(2);

pub struct Options {
    pub library: Library,
    /// Whether to look for an overlap of the arguments that refutes.
    pub may_alias: bool,
    /// How many iterations are followed of a loop whose length depends on the input.
    pub unroll: usize,
    /// The array of a function that Neura has mapped.
    pub neura: Option<neura::Architecture>,
}

impl Default for Options {
    fn default() -> Self {
        Self { library: Library::default(), may_alias: false, unroll: 32, neura: None }
    }
}

impl Validator<'_> {
    /// `functions` are the bodies of `sides`.
    pub(crate) fn check_functions(&self, sides: [&Artefact; 2], functions: [&Op; 2]) -> Result<Verdict> {
        if functions[0].is_same_as(functions[1]) {
            return self.check_bodies(sides, functions);
        }
        let prepared = refinement::prepared(functions, &self.functions.library)?;
        let functions = prepared.as_ref().map_or(functions, |prepared| prepared.each_ref());
        let caveats = Caveats::of(functions, &self.functions.library)?;
        let verdict = caveats.applied_to(self.check_bodies(sides, functions)?);
        // An opaque op may be why nothing was decided, and the user can give it a meaning.
        let opaque = functions.into_iter().find_map(|function| first_opaque(function, &self.functions.library));
        match opaque.filter(|_| verdict.status() == Status::Unknown && !verdict.needs(Assumption::NoAlias)) {
            Some(op) => Err(unsupported(op)),
            None => Ok(verdict),
        }
    }

    fn check_bodies(&self, [before, after]: [&Artefact; 2], functions: [&Op; 2]) -> Result<Verdict> {
        if self.circuit_reader().approximates(functions) {
            CircuitReader::require_no_choice(functions)?;
            return self.check_models(before, after);
        }
        // Two bare kernels are also circuits, whose counterexample shows the first signal that differs. With waivers they are
        // read whatever the verdict, since that notes the waivers which name their signals as used.
        let are_kernels = !before.is_application() && !after.is_application();
        let read = || are_kernels.then(|| self.deferred_kernel_check(before, after)).flatten();
        let read_early = (!self.explaining.waivers.is_empty()).then(read);

        let verdict = check(&before.name, functions, self)?;
        let is_to_be_shown = verdict.is_refuted() && functions.into_iter().all(CircuitReader::is_exact);
        let as_circuits = is_to_be_shown.then(|| read_early.unwrap_or_else(read)).flatten();
        match (as_circuits.map(|check| check()), verdict) {
            (Some(Verdict::Refuted(mut shown)), Verdict::Refuted(found)) => {
                shown.reproducer = found.reproducer;
                Ok(Verdict::Refuted(shown).with_notes(found.remarks.notes))
            }
            (_, verdict) => Ok(verdict),
        }
    }
}

fn check(name: &str, functions @ [earlier, _]: [&Op; 2], validator: &Validator) -> Result<Verdict> {
    let library = &validator.functions.library;
    with_query(name, functions, validator, |query| {
        let trial = |query: &Query, more: &_| match refinement::check(query, functions, library, more) {
            Ok(other) if other.is_proved() => Trial::Proved,
            Ok(other) if other.needs(Assumption::NoAlias) => Trial::NeedsNoAlias,
            _ => Trial::Failed,
        };
        // Without this grant the check is likely to use up its time, and leave none to find it.
        let is_likely = |assumption| {
            assumption == Assumption::FiniteExtrema
                && !earlier.is_same_as(functions[1])
                && hints::has_lowered_search(functions)
        };
        let likely = suggestion(query, validator.assumptions, query.prover.timeout() / 4, is_likely, trial);
        let started = Instant::now();
        let verdict = refinement::check(query, functions, library, validator.assumptions)?;
        if verdict.is_proved() || verdict.needs(Assumption::NoAlias) || is_vacuous(&verdict) {
            return Ok(verdict);
        }
        let may_help = |assumption| hints::may_help(assumption, earlier);
        // To a refutation it only adds a note, which is not worth a long wait.
        let time = if verdict.is_refuted() { started.elapsed().min(TIME_FOR_NOTE) } else { started.elapsed() };
        let found = likely.or_else(|| suggestion(query, validator.assumptions, time, may_help, trial));
        Ok(found.into_iter().fold(verdict, with_suggestion))
    })
}

/// An undecided verdict has it in its reason. A refutation really happens, so there it is only a note.
fn with_suggestion(verdict: Verdict, suggestion: String) -> Verdict {
    match verdict.undecided() {
        Some(open) => Verdict::unknown(format!("{suggestion}; without, {}", open.reason))
            .at(open.place.clone().unwrap_or_default()),
        None => verdict.with_notes([suggestion]),
    }
}

/// The *unknown* for an application's source, if all that it computes is poison or undefined.
pub fn vacuity(name: &str, source: &Op, validator: &Validator) -> Option<Verdict> {
    with_query(name, [source; 2], validator, |query| refinement::vacuity(query, source, &validator.functions.library))
}

fn with_query<T>(
    name: &str,
    functions @ [earlier, _]: [&Op; 2],
    validator: &Validator,
    ask: impl FnOnce(&Query) -> T,
) -> T {
    let Options { may_alias, unroll, .. } = *validator.functions;
    ask(&Query {
        name,
        waivers: &validator.explaining.waivers,
        caller: Caller::default(),
        prover: validator.prover.clone(),
        unroll,
        looks_for_counterexample: true,
        looks_for_overlap: &|interface: &Interface| may_alias || hints::is_called_with_overlap(earlier, interface),
        witness: &Search,
        explainer: &WithReproducer(functions),
    })
}

struct WithReproducer<'a>([&'a Op; 2]);

impl Explainer for WithReproducer<'_> {
    fn refutation(&self, question: &Question, failed: &Compared, assignment: &Assignment) -> Refutation {
        let input = Input::new(question, failed, assignment);
        Refutation { reproducer: reproducer::files(self.0, &input).unwrap_or_default(), ..input.refutation() }
    }

    fn problem(&self, question: &Question, counts: Term, seed: Assignment) -> Problem {
        problem(question, counts, seed)
    }
}
