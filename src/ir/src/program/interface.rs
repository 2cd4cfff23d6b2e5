//! What the caller gives: the same arguments and globals for both programs.
//!
//! Two memref arguments may overlap in any way, and so may an argument and a global that can be written. Two globals do not.

use std::ops::Range;
use std::rc::Rc;

use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Buffer, BufferId, Contents, Scalar, Sort, Value, View};
use crate::term::{Term, Terms};

pub struct Interface {
    pub arguments: Vec<Argument>,
    /// Those whose contents are not known.
    pub globals: IndexMap<String, Argument>,
    pub choices: Vec<Choice>,
    pub caller: Caller,
    /// The buffers that may overlap another or themselves, by the numbers that they have when apart.
    pub overlapping: Vec<BufferId>,
    /// Whether the placement can show every overlap of those.
    pub shows_every_overlap: bool,
    /// Whether the elements of some argument are told apart only by what is granted or supposed.
    pub has_dynamic_strides: bool,
    /// The bit that is 1 where a machine could hold the arguments, and they keep to what the placement supposes.
    pub is_replayable: Term,
    pub distinct: Distinct,
    pub owners: IndexVec<BufferId, Owner>,
}

pub struct Argument {
    pub name: String,
    pub sort: Sort,
    /// Its type, as the source spells it.
    pub spelling: String,
    pub value: Value,
    /// Where its buffer begins in a pool.
    pub start: Term,
}

impl Argument {
    /// Of the caller's memory that it gives.
    pub fn view(&self) -> Option<&Rc<View>> {
        match &self.value {
            Value::View(view) => Some(view),
            Value::Pointer(pointer) => pointer.object()?.view(),
            _ => None,
        }
    }
}

/// One number that the caller chooses, other than the contents of a memref.
pub struct Choice {
    pub name: String,
    pub value: Term,
    pub element: Scalar,
    /// Whether it is a size, a stride, an offset or an address.
    pub is_layout: bool,
    /// Its signed values, unless it can have all.
    pub range: Option<Range<i64>>,
}

/// How the caller's buffers are laid out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Placement {
    /// Each has addresses of its own, whether or not it may overlap another.
    #[default]
    Apart,
    /// Those that may overlap lie anywhere in a pool, of which there is one for each width of element.
    Pooled,
}

/// What is granted or supposed of the caller.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    pub placement: Placement,
    pub never_overlaps: bool,
    pub has_small_indices: bool,
    pub has_finite_extrema: bool,
    /// Whether its pointers have 32 bits.
    pub has_narrow_pointers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// With its position.
    Argument(usize),
    Global,
    /// Nothing writes to it, so it does not matter what overlaps it.
    Constant,
}

/// What a function states about its arguments, by their positions.
#[derive(Default)]
pub struct Distinct {
    /// Each overlaps nothing else.
    pub alone: FxHashSet<usize>,
    /// Those of one group do not overlap each other.
    pub groups: Vec<Vec<usize>>,
}

impl Distinct {
    fn keeps_apart(&self, first: usize, second: usize) -> bool {
        self.alone.contains(&first)
            || self.alone.contains(&second)
            || self.groups.iter().any(|group| group.contains(&first) && group.contains(&second))
    }
}

impl Interface {
    pub fn memrefs(&self) -> impl Iterator<Item = (&Argument, &Rc<View>)> {
        let all = self.arguments.iter().chain(self.globals.values());
        all.filter_map(|argument| Some((argument, argument.view()?)))
    }

    /// Whether two buffers that are apart may really have an element in common.
    pub fn may_share(&self, first: &Buffer, second: &Buffer) -> bool {
        let are_shared = first.contents == Contents::Shared && second.contents == Contents::Shared;
        first.number == second.number || are_shared && self.may_overlap(first.number, second.number)
    }

    fn may_overlap(&self, first: BufferId, second: BufferId) -> bool {
        match (self.owners[first], self.owners[second]) {
            _ if self.caller.never_overlaps || first == second => false,
            (Owner::Argument(first), Owner::Argument(second)) => !self.distinct.keeps_apart(first, second),
            (Owner::Argument(position), Owner::Global) | (Owner::Global, Owner::Argument(position)) => {
                !self.distinct.alone.contains(&position)
            }
            _ => false,
        }
    }

    pub fn may_overlap_another(&self, number: BufferId) -> bool {
        self.owners.indices().any(|other| self.may_overlap(number, other))
    }

    /// Whether it is an argument's, which the caller may have in memory that cannot be written.
    pub fn is_argument(&self, buffer: &Buffer) -> bool {
        buffer.contents == Contents::Shared && matches!(self.owners.get(buffer.number), Some(Owner::Argument(_)))
    }

    /// The variables of the choices, in order.
    pub fn variables(&self, t: &Terms) -> Vec<Term> {
        t.variables(self.choices.iter().map(|choice| choice.value))
    }
}
