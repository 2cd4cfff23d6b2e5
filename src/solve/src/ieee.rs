//! Functions of floats, refined on demand.
//!
//! Uninterpreted, they prove all that both sides do alike. Where a solver's example then fails in real arithmetic, their
//! definitions take their place, the cheap ones first. Each definition is true of IEEE 754, so *unsat* is a proof at any stage.

use cgra_tv_ir::float::{Depth, Function};
use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term, Terms};
use rustc_hash::FxHashSet;

use super::solver::Answer;
use super::{Claim, any_violation};

/// How deep the functions are defined that only one side applies, and the others.
pub type Stage = [Depth; 2];

pub const EVERY_STAGE: &[Stage] =
    &[[Depth::Conversions; 2], [Depth::SpecialValues; 2], [Depth::Exact, Depth::SpecialValues], [Depth::Exact; 2]];
/// Without adders and multipliers.
pub const CHEAP_STAGES: &[Stage] = &[[Depth::Conversions; 2], [Depth::SpecialValues; 2]];
/// For two signals above a cut, which are equal by what they do differently or not at all.
pub const LOCAL_STAGES: &[Stage] =
    &[[Depth::Conversions; 2], [Depth::SpecialValues, Depth::Conversions], [Depth::Exact, Depth::Conversions]];

/// With more applications than this, the shared ones are left alone. If that leaves too many, all are.
const MAX_DEFINED: usize = 1000;
/// The partial products that a solver is given: those of four `f32` multipliers.
const MAX_PRODUCTS: u32 = 2400;

/// Whether real arithmetic sets the bit `violation` on these values.
pub fn is_real(t: &Terms, violation: Term, assignment: &Assignment) -> bool {
    Evaluator::once(t, [violation], assignment).words(violation) == [1]
}

/// The applications under `roots` that may have a definition, operands first.
fn applications(t: &Terms, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let mut cone = t.cone(roots);
    let is_marked = |own: Function| !own.room().is_empty() && !own.is_open();
    let may_be_defined = |own: Function| own.is_computed() && (!own.is_from_library() || is_marked(own));
    cone.retain(|&term| t.function_of(term).is_some_and(may_be_defined));
    cone
}

pub fn can_refine(t: &Terms, violation: Term) -> bool {
    !applications(t, [violation]).is_empty()
}

/// About how many partial products the exact definition of `term` has.
fn products(t: &Terms, term: Term) -> u32 {
    let Some(function) = t.function_of(term).filter(|function| !function.is_open()) else { return 0 };
    let digits = function.formats()[0].infinity().map_or(0, |infinity| infinity.trailing_zeros() + 1);
    let is_variable = |position: usize| !t.is_constant(t.node(term).operands()[position]);
    match function.name() {
        "mul" | "fma" if is_variable(0) && is_variable(1) => digits * digits,
        "div" if is_variable(1) => 2 * digits * digits,
        "sqrt" => 2 * digits * digits,
        _ => 0,
    }
}

/// `violation`, with each of `applications` defined to its depth.
fn defined(t: &Terms, violation: Term, applications: &[(Term, Depth)], has_one_nan: bool) -> Term {
    let mut copier = Copier::new(t, t);
    for &(term, depth) in applications {
        let copy = copier.copy(term);
        let node = t.node(copy);
        if let Some(function) = t.function_of(copy)
            && let Some(definition) = function.definition(t, node.width, node.operands(), depth, has_one_nan)
        {
            copier.bind(term, definition);
        }
    }
    copier.copy(violation)
}

/// The question that every stage answers.
pub fn fully_defined(t: &Terms, violation: Term, has_one_nan: bool) -> Term {
    let exact: Vec<_> = applications(t, [violation]).into_iter().map(|term| (term, Depth::Exact)).collect();
    defined(t, violation, &exact, has_one_nan)
}

/// What `ask` says of the first stage that it decides. A model is real, unless no stage has one that is.
pub fn solve(t: &Terms, claims: &[Claim], stages: &[Stage], has_one_nan: bool, ask: impl Fn(Term) -> Answer) -> Answer {
    let violation = any_violation(t, claims);
    let of_side = |side: fn(&Claim) -> Term| FxHashSet::from_iter(applications(t, claims.iter().map(side)));
    let (earlier, later) = (of_side(|claim| claim.before), of_side(|claim| claim.after));
    let is_shared = |term: &Term| earlier.contains(term) == later.contains(term);
    let mut wanted = applications(t, [violation]);
    if wanted.len() > MAX_DEFINED {
        wanted.retain(|term| !is_shared(term));
    }
    // No adder is like a function that flags leave open.
    let is_exact_futile =
        wanted.iter().any(|term| !is_shared(term) && t.function_of(*term).is_some_and(Function::is_open));
    let (mut asked, mut answer) = (None, Answer::Unknown("there is too much float arithmetic to spell out".into()));
    for depths in stages.iter().filter(|_| wanted.len() <= MAX_DEFINED) {
        let stage: Vec<_> = wanted.iter().map(|term| (*term, depths[usize::from(is_shared(term))])).collect();
        let exact = stage.iter().filter(|&&(_, depth)| depth == Depth::Exact);
        let is_too_hard = exact.map(|&(term, _)| products(t, term)).sum::<u32>() > MAX_PRODUCTS;
        if is_too_hard || is_exact_futile && depths[0] == Depth::Exact {
            break;
        }
        let refined = defined(t, violation, &stage, has_one_nan);
        if asked.replace(refined) != Some(refined) {
            answer = ask(refined);
            if !matches!(&answer, Answer::Model(model) if !is_real(t, violation, model)) {
                break;
            }
        }
    }
    answer
}
