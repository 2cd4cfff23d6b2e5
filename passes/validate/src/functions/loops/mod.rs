//! Loops matched as sets of iterations, so that their length costs nothing.
//!
//! Each program is recorded with one iteration for all. Every load then gets the exact store instance that it reads.
//! From the outputs back, pairs of stores are shown to write the same if the loads that they are paired through read the
//! same; that is an induction over the order of execution.

mod attempts;
mod goals;
mod indices;
mod model;
mod nests;
mod order;
mod pairing;
mod recorder;
mod sample;
mod scopes;
mod state;
mod trace;
mod vacuity;
mod writes;

use cgra_tv_dialects::mlir::isl::{Map, Set};
use cgra_tv_dialects::semantics::{Finish, Interface};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use indices::Indices;
use model::Model;
use nests::Nests;
use scopes::Scope;
use trace::Trace;

pub use attempts::Matching;

/// isl cannot be interrupted within one step, whose cost is at least cubic in these.
const MAX_PARAMETERS: usize = 128;

pub struct Models<'a> {
    t: &'a Terms,
    /// The parameters for which no index of the earlier program makes its behaviour undefined.
    context: Set,
    /// The bit over the arguments that is 1 where nothing is asked.
    waived: Term,
    has_parameters: bool,
    /// Whether the earlier program stores to the caller's buffers, and the context leaves out some runs as undefined.
    has_undefined_writes: bool,
    /// An argument that only the later program may write on some run.
    newly_written: Option<String>,
    /// Whether the context also leaves out loops that are as good as endless.
    are_loops_limited: bool,
    /// The variables of the arguments, in order.
    arguments: Vec<Term>,
    sides: [Model; 2],
    finishes: [Finish; 2],
}

fn unmatched<T>(reason: impl std::fmt::Display) -> Result<T> {
    Err(Error::unmodelled(&Place::default(), reason))
}

fn dimensions(range: std::ops::Range<usize>) -> String {
    range.map(|level| format!("i{level}")).join(", ")
}

/// From `count` dimensions to some of them.
fn projection(count: usize, kept: std::ops::Range<usize>) -> Map {
    Map::parse(&format!("{{ [{}] -> [{}] }}", dimensions(0..count), dimensions(kept)))
}

impl<'a> Models<'a> {
    pub fn new(t: &'a Terms, interface: &Interface, mut traces: [Trace; 2], waived: Term) -> Result<Self> {
        let mut indices = Indices::new(t, interface);
        let watched = writes::watch(t, interface, &mut traces);
        let outputs = trace::read_outputs(t, &mut traces)?;
        traces.iter_mut().try_for_each(|trace| trace.make_affine(t, &mut indices))?;
        let steering = t.variables(indices.parameters.iter().copied());
        let bounds_indices = t.variables([waived]).iter().any(|variable| steering.contains(variable));
        if bounds_indices {
            indices.discover(waived);
        }
        if indices.parameters.len() > MAX_PARAMETERS {
            return unmatched(format!("the indices depend on more than {MAX_PARAMETERS} arguments and sizes"));
        }
        let within = |side: usize, context: &Set| {
            let mut nests = Nests::new(&traces[side], &indices, context);
            nests.undefined().map(|undefined| (nests, undefined))
        };
        let mut context = indices.any_parameters();
        if bounds_indices {
            let excluded = Scope::new(&indices, 0, Set::parse("{ [] }").with_parameters(&context)).bit(waived)?;
            context = context.without(&excluded.parameters()).simplified();
        }
        let (mut earlier, undefined) = within(0, &context)?;
        let has_undefined_writes = !undefined.is_empty()? && traces[0].writes_to_caller();
        if !undefined.is_empty()? {
            context = context.without(&undefined).simplified();
            earlier = within(0, &context)?.0;
        }
        let (mut later, mut undefined) = within(1, &context)?;
        // Tiling rounds a bound up, which overflows next to 2^63.
        let feasible = context.without(&earlier.endless(interface.caller.has_small_indices)?).simplified();
        let are_loops_limited =
            (later.overflows || !undefined.is_empty()?) && !feasible.is_empty()? && !context.is_inside(&feasible)?;
        if are_loops_limited {
            (earlier, (later, undefined)) = (within(0, &feasible)?.0, within(1, &feasible)?);
            context = feasible;
        }
        let newly_written = writes::first_new(&watched, [&mut earlier, &mut later])?;
        let is_later_defined = undefined.is_empty()?;
        let [old, new] = [(earlier, 0), (later, 1)]
            .map(|(nests, side)| Model::new(nests, outputs.iter().map(|pair| pair[side]).collect()));
        let sides = [old?, Model { is_defined: is_later_defined, ..new? }];
        let arguments = t.variables(interface.choices.iter().map(|choice| choice.value));
        Ok(Self {
            t,
            context,
            waived,
            has_undefined_writes,
            newly_written,
            has_parameters: indices.has_parameters(),
            are_loops_limited,
            arguments,
            sides,
            finishes: traces.map(|trace| trace.finish),
        })
    }

    fn is_argument(&self, variable: Term) -> bool {
        self.arguments.binary_search(&variable).is_ok()
    }
}
