//! Loops matched as sets of iterations, so that their length costs nothing.
//!
//! Each program is recorded with one iteration for all. Every load then gets the exact store instance that it reads.
//! From the outputs back, pairs of stores are shown to write the same if the loads that they are paired through read the
//! same; that is an induction over the order of execution.

mod goals;
mod indices;
mod model;
mod nests;
mod pairing;
mod sample;
mod scopes;
mod state;
mod trace;

use cgra_tv_core::error::{Error, Place, Result};
use cgra_tv_core::term::Terms;
use cgra_tv_dialects::mlir::isl::{Map, Set};
use cgra_tv_dialects::semantics::{Finish, Interface};
use itertools::Itertools;

use indices::Indices;
use model::Model;
use nests::Nests;
pub use trace::{Trace, record};

pub struct Models<'a> {
    t: &'a Terms,
    /// The parameters for which no index of the earlier program makes its behaviour undefined.
    context: Set,
    has_parameters: bool,
    /// The variables of the arguments, in order.
    arguments: Vec<cgra_tv_core::term::Term>,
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
    pub fn new(t: &'a Terms, interface: &Interface, mut traces: [Trace; 2]) -> Result<Self> {
        let mut indices = Indices::new(t, interface);
        let outputs = trace::read_outputs(t, interface, &mut traces)?;
        traces.iter_mut().try_for_each(|trace| trace.make_affine(t, &mut indices))?;
        let mut context = indices.any_parameters();
        let mut earlier = Nests::new(&traces[0], &indices, &context);
        let undefined = earlier.undefined()?;
        if !undefined.is_empty()? {
            context = context.without(&undefined).simplified();
            earlier = Nests::new(&traces[0], &indices, &context);
            earlier.undefined()?;
        }
        let mut later = Nests::new(&traces[1], &indices, &context);
        let is_later_defined = later.undefined()?.is_empty()?;
        let [old, new] = [(earlier, 0), (later, 1)]
            .map(|(nests, side)| Model::new(nests, outputs.iter().map(|pair| pair[side]).collect()));
        let sides = [old?, Model { is_defined: is_later_defined, ..new? }];
        let arguments = t.variables(interface.choices.iter().map(|choice| choice.value));
        Ok(Self {
            t,
            context,
            has_parameters: indices.has_parameters(),
            arguments,
            sides,
            finishes: traces.map(|trace| trace.finish),
        })
    }

    fn is_argument(&self, variable: cgra_tv_core::term::Term) -> bool {
        self.arguments.binary_search(&variable).is_ok()
    }
}
