//! Which terms are affine in the loops' counters and in parameters.

use std::cell::RefCell;
use std::ops::Range;

use cgra_tv_ir::program::Interface;
use cgra_tv_ir::term::{Op, Term, Terms, recurse};
use cgra_tv_solve::presburger::isl::Set;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub enum Counter {
    /// In iteration n of the loop at `level`, it is `first` + n x `step`.
    Steps {
        level: usize,
        first: Term,
        step: i64,
    },
    Stays(Term),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A function of the arguments alone.
    Invariant,
    Affine,
    Data,
}

pub struct Indices<'a> {
    pub t: &'a Terms,
    arguments: FxHashSet<Term>,
    /// The arguments that do not have all values. Each is a parameter as it stands.
    ranges: FxHashMap<Term, Range<i64>>,
    pub counters: FxHashMap<Term, Counter>,
    /// Invariants that are not affine in others. Two of them may be related, which only makes a proof more general.
    pub parameters: IndexSet<Term>,
    kinds: RefCell<FxHashMap<Term, Kind>>,
    discovered: FxHashSet<Term>,
}

impl<'a> Indices<'a> {
    pub fn new(t: &'a Terms, interface: &Interface) -> Self {
        let arguments = interface.variables(t).into_iter().collect();
        let ranges =
            interface.choices.iter().filter_map(|choice| Some((choice.value, choice.range.clone()?))).collect();
        let (counters, parameters, kinds, discovered) = Default::default();
        Self { t, arguments, ranges, counters, parameters, kinds, discovered }
    }

    /// It must come before any term over `variable` is asked about.
    pub fn add_counter(&mut self, variable: Term, counter: Counter) {
        self.counters.insert(variable, counter);
    }

    pub fn is_counter(&self, term: Term) -> bool {
        self.counters.contains_key(&term)
    }

    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty()
    }

    /// Whether its operator keeps affine operands affine.
    fn is_transparent(&self, term: Term) -> bool {
        let (t, node) = (self.t, self.t.node(term));
        let constant = || t.as_number(node.operands()[1]);
        let is_positive = || constant().is_some_and(|number| number > 0 && number >> (node.width - 1).min(63) == 0);
        let is_moderate = node.width <= 128 && node.operands().iter().all(|&operand| t.width(operand) <= 128);
        is_moderate
            && !self.ranges.contains_key(&term)
            && match node.op {
                Op::Const(_)
                | Op::WideConst(_)
                | Op::Not
                | Op::Ite
                | Op::Eq
                | Op::Ult
                | Op::Slt
                | Op::Extract { .. }
                | Op::Zext
                | Op::Sext => true,
                Op::And | Op::Or | Op::Xor if node.width == 1 => true,
                _ if node.width == 1 => false,
                Op::Add | Op::Sub | Op::Smin | Op::Smax | Op::Umin | Op::Umax => true,
                Op::Mul => t.is_constant(node.operands()[1]),
                Op::Sdiv | Op::Srem | Op::Udiv | Op::Urem => is_positive(),
                Op::Shl | Op::Lshr | Op::Ashr => constant().is_some_and(|distance| distance < node.width.into()),
                Op::And => is_positive() && constant().is_some_and(|bits| (bits + 1).is_power_of_two()),
                _ => false,
            }
    }

    pub fn kind(&self, term: Term) -> Kind {
        if let Some(&known) = self.kinds.borrow().get(&term) {
            return known;
        }
        let of_operands = || self.t.node(term).operands().iter().map(|&operand| recurse(|| self.kind(operand))).max();
        let kind = match of_operands().unwrap_or(Kind::Invariant) {
            _ if self.is_counter(term) => Kind::Affine,
            _ if self.t.is_variable(term) && !self.arguments.contains(&term) => Kind::Data,
            Kind::Affine if !self.is_transparent(term) => Kind::Data,
            kind => kind,
        };
        self.kinds.borrow_mut().insert(term, kind);
        kind
    }

    pub fn is_affine(&self, term: Term) -> bool {
        self.kind(term) != Kind::Data
    }

    /// Makes parameters of what an affine term needs.
    pub fn discover(&mut self, term: Term) {
        if !self.is_affine(term) || self.is_counter(term) || !self.discovered.insert(term) {
            return;
        }
        if self.is_transparent(term) {
            self.t.node(term).operands().iter().for_each(|&operand| recurse(|| self.discover(operand)));
        } else {
            self.parameters.insert(term);
        }
    }

    /// Whether it is affine in the parameters that there are.
    pub fn is_known(&self, term: Term) -> bool {
        let is_leaf = |term: Term| self.is_counter(term) || self.discovered.contains(&term);
        self.is_affine(term) && self.t.cone_until([term], is_leaf).into_iter().all(|inner| self.is_transparent(inner))
    }

    /// What stands before a set in isl's syntax.
    pub fn heading(&self) -> String {
        format!("[{}] ->", (0..self.parameters.len()).map(|number| format!("p{number}")).join(", "))
    }

    pub fn any_parameters(&self) -> Set {
        let range = |(number, parameter): (usize, &Term)| match self.ranges.get(parameter) {
            Some(Range { start, end }) => format!("{start} <= p{number} < {end}"),
            None => format!("-(2^{0}) <= p{number} < 2^{0}", self.t.width(*parameter) - 1),
        };
        Set::parse(&format!(
            "{} {{ : {} }}",
            self.heading(),
            self.parameters.iter().enumerate().map(range).join(" and ")
        ))
    }
}
