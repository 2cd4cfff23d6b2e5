//! `read_slang` folds an operation whose result is the same for all 0s and 1s, such as `u >= 0`. A simulator gives x if
//! `u` is x, and the netlist no longer shows that. So no operation that it may fold can have an operand that may be x.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::ranges::{Facts, Interval, Ranges};
use crate::verilog::mismatch::bits::Bits;
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::model::{Id, SignalKind, Step, all_steps, targets};
use crate::verilog::mismatch::syntax::tree::Binary;
use crate::verilog::mismatch::term::{Node, Select, Term};

struct Unknowns<'a> {
    graph: &'a Graph<'a>,
    ranges: Ranges<'a>,
    driven: FxHashMap<Id, Bits>,
    /// The signals that may be assigned an x in some bit. Guards are not taken into account.
    assigned_x: FxHashSet<Id>,
}

pub fn check(graph: &Graph) -> Result<()> {
    let mut unknowns =
        Unknowns { graph, ranges: Ranges::new(graph), driven: FxHashMap::default(), assigned_x: FxHashSet::default() };
    for write in graph.accesses.iter().flat_map(|accesses| &accesses.writes) {
        unknowns.driven.entry(write.signal).or_default().insert(write.bits.clone());
    }
    while unknowns.spread()? {}
    for (position, process) in graph.model.processes.iter().enumerate() {
        for term in all_steps(&process.steps).flat_map(Step::terms).flat_map(Term::subterms) {
            graph.budget.spend(term.span)?;
            if unknowns.may_lose_x(term, position) {
                return Err(term
                    .span
                    .diagnostic("an operand here may be x, which a simulator passes on and read_slang may fold away"));
            }
        }
    }
    Ok(())
}

impl Unknowns<'_> {
    /// Whether one more signal was found.
    fn spread(&mut self) -> Result<bool> {
        let count = self.assigned_x.len();
        for step in self.graph.model.processes.iter().flat_map(|process| all_steps(&process.steps)) {
            let Step::Assign { target, value, .. } = step else { continue };
            self.graph.budget.spend(value.span)?;
            if self.may_be_x(value) {
                self.assigned_x.extend(targets(target).into_iter().flatten().map(|part| part.signal));
            }
        }
        Ok(self.assigned_x.len() > count)
    }

    fn range(&self, term: &Term) -> Interval {
        self.ranges.of(term, &Facts::default())
    }

    fn may_be_x(&self, term: &Term) -> bool {
        term.subterms().any(|part| match &*part.node {
            Node::Constant(value) => !value.is_two_valued(),
            Node::Loaded(_) => true,
            &Node::Read { signal, offset } => {
                let is_driven = self.graph.model.signals[&signal].kind == SignalKind::Input { is_of_top: true }
                    || self.driven.get(&signal).is_some_and(|bits| bits.covers(&(offset..offset + part.width)));
                !is_driven || self.assigned_x.contains(&signal)
            }
            Node::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
                let Interval { low, high } = self.range(divisor);
                (low..=high).contains(&0)
            }
            Node::Binary(Binary::Power, _, exponent) => self.range(exponent).low < 0,
            Node::Select(Select { index, bounds, extent, .. }) => {
                let Interval { low, high } = self.range(index);
                low < (bounds.start - extent.start).into() || high > (bounds.end - extent.end).into()
            }
            _ => false,
        })
    }

    fn may_lose_x(&self, term: &Term, process: usize) -> bool {
        match &*term.node {
            Node::Select(select) => self.may_be_x(&select.index) && !self.is_opaque(&select.index, process),
            Node::Binary(operator, a, b) => {
                self.may_fold(*operator, [a, b], process) && (self.may_be_x(a) || self.may_be_x(b))
            }
            _ => false,
        }
    }

    /// The front end knows more of a variable of the same process than its range says.
    fn has_variable(&self, term: &Term, process: usize) -> bool {
        term.subterms().filter_map(Term::as_read).any(|(signal, bits)| {
            self.graph.writers_of(signal, &bits).any(|(writer, write)| writer == process && write.is_blocking)
        })
    }

    /// Whether any x in it comes through a wire, which the front end does not look behind.
    fn is_opaque(&self, term: &Term, process: usize) -> bool {
        let may_give_x = |part: &Term| match &*part.node {
            Node::Constant(value) => !value.is_two_valued(),
            node => matches!(node, Node::Select(_) | Node::Loaded(_) | Node::Fill(_)),
        };
        !self.has_variable(term, process) && !term.subterms().any(may_give_x)
    }

    fn may_fold(&self, operator: Binary, [a, b]: [&Term; 2], process: usize) -> bool {
        let has_variable = || self.has_variable(a, process) || self.has_variable(b, process);
        let signals = |term: &Term| term.subterms().filter_map(Term::as_read).map(|(signal, _)| signal).collect();
        let are_apart = || {
            let (own, others): (FxHashSet<Id>, FxHashSet<Id>) = (signals(a), signals(b));
            self.is_opaque(a, process) && self.is_opaque(b, process) && own.is_disjoint(&others)
        };
        let is_decided = || {
            let (a, b) = (self.range(a), self.range(b));
            let is_strict = matches!(operator, Binary::Less | Binary::GreaterOrEqual);
            if is_strict { a.high < b.low || a.low >= b.high } else { a.high <= b.low || a.low > b.high }
        };
        let may_share_x = || self.may_be_x(a) && self.may_be_x(b) && !are_apart();
        match operator {
            Binary::Less | Binary::LessOrEqual | Binary::Greater | Binary::GreaterOrEqual => {
                is_decided() || has_variable() || may_share_x()
            }
            Binary::Equal | Binary::Unequal | Binary::Identical => may_share_x(),
            Binary::Multiply => [a, b].iter().any(|factor| factor.truth() == Some(false)),
            _ => a == b,
        }
    }
}
