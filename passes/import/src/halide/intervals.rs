//! Interval analysis: bounds on every value, which tell how few bits can compute it. Halide's users write `int32` for sums of bytes.

use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::term::recurse;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::halide::graph::{NodeId, Operation, Operator};
use crate::halide::program::{Item, Memory, MemoryId, Program, Role};
use crate::halide::syntax::Type;

/// Stands for any bounds that do not fit the host's integers. Only a `Wrap` gives such a value bounds again.
const UNBOUNDED: Span = Span { low: -Int::MAX, high: Int::MAX };
const ZERO: Span = Span { low: 0, high: 0 };
/// The longest reduction whose terms are bounded one by one, as a filter's taps should be.
const MAX_TERMS: Int = 256;

pub fn hull(a: Span, b: Span) -> Span {
    Span { low: a.low.min(b.low), high: a.high.max(b.high) }
}

/// Of the entries at `positions`, or of all where those miss the table.
pub fn of_entries(entries: &[Int], positions: Span) -> Span {
    let inside =
        entries.get(positions.low.max(0) as usize..=positions.high.clamp(0, entries.len() as Int - 1) as usize);
    let spans = inside.filter(|some| !some.is_empty()).unwrap_or(entries).iter().map(|&low| Span { low, high: low });
    spans.reduce(hull).expect("a table has an entry")
}

/// For a function that is monotonic in each operand.
fn by_corners(a: Span, b: Span, function: impl Fn(Int, Int) -> Option<Int>) -> Span {
    let corners = [a.low, a.high].into_iter().cartesian_product([b.low, b.high]);
    let point = |(a, b)| function(a, b).filter(|&value| value != Int::MIN).map(|low| Span { low, high: low });
    corners.map(|corner| point(corner).unwrap_or(UNBOUNDED)).reduce(hull).expect("four corners")
}

fn of_binary(operator: Operator, a: Span, b: Span) -> Span {
    let truth = |always: bool, never: bool| Span { low: always.into(), high: (!never).into() };
    let (are_points, both) = (a.low == a.high && b.low == b.high, hull(a, b));
    let ones = Int::MAX.checked_shr(both.high.max(!both.low).leading_zeros() - 1).unwrap_or(0);
    match operator {
        Operator::Less => truth(a.high < b.low, a.low >= b.high),
        Operator::Equal => truth(are_points && a == b, a.high < b.low || b.high < a.low),
        _ if both == UNBOUNDED => UNBOUNDED,
        Operator::Add => by_corners(a, b, Int::checked_add),
        Operator::Sub => by_corners(a, b, Int::checked_sub),
        Operator::Mul => by_corners(a, b, Int::checked_mul),
        Operator::Quotient => by_corners(a, b, Int::checked_div_euclid),
        Operator::Remainder if are_points => by_corners(a, b, Int::checked_rem_euclid),
        Operator::Remainder => Span { low: 0, high: if a.low >= 0 { a.high.min(b.high - 1) } else { b.high - 1 } },
        Operator::Min => by_corners(a, b, |a, b| Some(a.min(b))),
        Operator::Max => by_corners(a, b, |a, b| Some(a.max(b))),
        Operator::ShiftLeft => by_corners(a, b, |a, b| a.checked_mul(1 << b)),
        Operator::ShiftRight => by_corners(a, b, |a, b| Some(a >> b)),
        Operator::And if are_points => by_corners(a, b, |a, b| Some(a & b)),
        Operator::Or if are_points => by_corners(a, b, |a, b| Some(a | b)),
        Operator::Xor if are_points => by_corners(a, b, |a, b| Some(a ^ b)),
        Operator::And if let Some(high) = [a, b].iter().filter(|own| own.low >= 0).map(|own| own.high).min() => {
            Span { low: 0, high }
        }
        _ if ones == Int::MAX => UNBOUNDED,
        Operator::And | Operator::Or | Operator::Xor => Span { low: if both.low < 0 { !ones } else { 0 }, high: ones },
    }
}

/// For a node that reads neither a loop nor a memory.
pub fn of_operation(operation: &Operation, mut span: impl FnMut(NodeId) -> Span) -> Span {
    match *operation {
        Operation::Binary(operator, a, b) => of_binary(operator, span(a), span(b)),
        Operation::Abs(value) => {
            let Span { low, high } = span(value);
            Span { low: low.max(-high).max(0), high: high.max(-low) }
        }
        Operation::Select(condition, if_set, if_clear) => match span(condition) {
            ZERO => span(if_clear),
            Span { low: 1, .. } => span(if_set),
            _ => hull(span(if_set), span(if_clear)),
        },
        Operation::Wrap(to, value) => match span(value) {
            own if to.holds(own) => own,
            Span { low, high } if low == high => Span { low: to.wrapped(low), high: to.wrapped(low) },
            _ => to.span(),
        },
        Operation::Float(..) | Operation::ToFloat(_) => Type::BFLOAT16.span(),
        Operation::ToInteger(to, _) => to.span(),
        Operation::Index(_) | Operation::Load { .. } | Operation::Lookup { .. } | Operation::Gather { .. } => {
            unreachable!("no operation")
        }
    }
}

struct Store<'p> {
    memory: MemoryId,
    /// `None` if it depends on data.
    position: Option<&'p Expr>,
    value: NodeId,
    extents: Vec<Int>,
}

struct Addend {
    value: NodeId,
    /// `Add` or `Sub`.
    sign: Operator,
}

fn collect_stores<'p>(items: &'p [Item], extents: &[Int], stores: &mut Vec<Store<'p>>) {
    for item in items {
        match item {
            &Item::Store { memory, ref position, value, .. } => {
                stores.push(Store { memory, position: Some(position), value, extents: extents.into() });
            }
            &Item::Scatter { memory, value, .. } => {
                stores.push(Store { memory, position: None, value, extents: extents.into() });
            }
            Item::Loop { extent, body, .. } => collect_stores(body, &[extents, &[*extent]].concat(), stores),
            Item::Allocate(_) | Item::Load(_) => {}
        }
    }
}

pub struct Intervals<'p> {
    program: &'p Program<'p>,
    contents: IndexVec<MemoryId, Span>,
}

impl<'p> Intervals<'p> {
    /// Bounds the contents of the allocations by a fixed point over their stores. One that keeps growing is widened to
    /// the bounds of its type.
    pub fn new(program: &'p Program<'p>) -> Self {
        let mut stores = Vec::new();
        collect_stores(&program.body, &[], &mut stores);
        let is_allocated = |memory: &Memory| matches!(memory.role, Role::Allocation { .. });
        let first = |memory: &Memory| if is_allocated(memory) { ZERO } else { memory.element.span() };
        let mut this = Self { program, contents: program.memories.iter().map(first).collect() };
        let stores = stores.iter().filter(|store| is_allocated(&program.memories[store.memory]));
        let stores =
            stores.into_group_map_by(|store| store.memory).into_iter().sorted_by_key(|own| own.0).collect_vec();
        for round in 0.. {
            let before = this.contents.clone();
            for &(memory, ref own) in &stores {
                let (stored, element) = (hull(before[memory], this.stored(own)), program.memories[memory].element);
                let is_settling = stored == before[memory] || round <= stores.len().min(30) + 1;
                this.contents[memory] = if is_settling && element.holds(stored) { stored } else { element.span() };
            }
            if this.contents == before {
                break;
            }
        }
        this
    }

    /// An element holds what one store gave it, plus some of what the accumulating stores can add to it.
    fn stored(&self, stores: &[&Store]) -> Span {
        let (mut base, mut growth) = (ZERO, ZERO);
        for store in stores {
            match self.growth(store) {
                Some(own) => growth = of_binary(Operator::Add, growth, own),
                None => base = hull(base, self.span(store.value, None, &mut FxHashMap::default())),
            }
        }
        of_binary(Operator::Add, base, growth)
    }

    /// For a store that adds to its element: the most that it adds to one, during the life of the allocation.
    fn growth(&self, store: &Store) -> Option<Span> {
        let Role::Allocation { depth } = self.program.memories[store.memory].role else { return None };
        let addends = self.addends(store)?;
        let mut loops = affine::spans(&store.extents);
        let repeating = repeating_loops(store.position?, &store.extents, depth);
        let extents = repeating.iter().map(|&level| store.extents[level]).collect_vec();
        let count = extents.iter().try_fold(1, |count: Int, &extent| count.checked_mul(extent))?;
        if count > MAX_TERMS {
            return Some(of_binary(Operator::Mul, self.added(&addends, &loops), Span { low: count, high: count }));
        }
        let mut growth = ZERO;
        for rank in 0..count {
            for (&level, index) in repeating.iter().zip(affine::unrank(&extents, rank)) {
                loops[level] = Span { low: index, high: index };
            }
            growth = of_binary(Operator::Add, growth, self.added(&addends, &loops));
        }
        Some(growth)
    }

    /// What `store` adds to its own element or subtracts from it. `None` if it is no accumulation.
    fn addends(&self, store: &Store) -> Option<Vec<Addend>> {
        let (graph, element) = (&self.program.graph, self.program.memories[store.memory].element);
        let is_own_element = |id: NodeId| match &graph[id].operation {
            Operation::Load { memory, position } => *memory == store.memory && Some(position) == store.position,
            _ => false,
        };
        // A store under a condition adds that or nothing.
        let sum = match graph[store.value].operation {
            Operation::Select(_, sum, otherwise) if is_own_element(otherwise) => sum,
            _ => store.value,
        };
        let (mut pending, mut addends) = (vec![(sum, Operator::Add)], Vec::new());
        while let Some((value, sign)) = pending.pop() {
            let opposite = if sign == Operator::Add { Operator::Sub } else { Operator::Add };
            match graph[value].operation {
                _ if addends.len() as Int > MAX_TERMS => return None,
                // The sum is used only if the element's type holds it, and then these change nothing in the end.
                Operation::Wrap(to, wrapped) if to == element => pending.push((wrapped, sign)),
                Operation::Binary(Operator::Add, a, b) => pending.extend([(a, sign), (b, sign)]),
                Operation::Binary(Operator::Sub, a, b) => pending.extend([(a, sign), (b, opposite)]),
                _ => addends.push(Addend { value, sign }),
            }
        }
        addends.remove(addends.iter().position(|own| is_own_element(own.value) && own.sign == Operator::Add)?);
        Some(addends)
    }

    /// What one iteration inside `loops` adds, which may be nothing.
    fn added(&self, addends: &[Addend], loops: &[Span]) -> Span {
        let known = &mut FxHashMap::default();
        let add = |sum, addend: &Addend| of_binary(addend.sign, sum, self.span(addend.value, Some(loops), known));
        hull(ZERO, addends.iter().fold(ZERO, add))
    }

    /// `loops` narrows those around the node. `known` is for one value of it.
    pub fn span(&self, id: NodeId, loops: Option<&[Span]>, known: &mut FxHashMap<NodeId, Span>) -> Span {
        if let Some(&span) = known.get(&id) {
            return span;
        }
        let node = &self.program.graph[id];
        let mut operand = |id| recurse(|| self.span(id, loops, known));
        let span = match &node.operation {
            Operation::Index(expr) => loops.map_or(node.span, |loops| expr.span(loops)),
            Operation::Load { memory, .. } | Operation::Gather { memory, .. } => self.contents[*memory],
            &Operation::Lookup { table, position } => match &self.program.memories[table].role {
                Role::Table(entries) => of_entries(entries, operand(position)),
                _ => unreachable!("only a table is looked up"),
            },
            operation => of_operation(operation, operand),
        };
        let both = Span { low: span.low.max(node.span.low), high: span.high.min(node.span.high) };
        let span = if both.low <= both.high { both } else { node.span };
        known.insert(id, span);
        span
    }
}

/// The loops from `depth` on, without those whose indices the element tells, once the others are given.
fn repeating_loops(position: &Expr, extents: &[Int], depth: usize) -> Vec<usize> {
    let weight = |level: usize| if position.is_linear() { position.coefficient(level).abs() } else { 0 };
    let mut reach = 0;
    let repeats = |&level: &usize| {
        let is_digit = weight(level) > reach;
        reach += if is_digit { weight(level) * (extents[level] - 1) } else { 0 };
        !is_digit
    };
    (depth..extents.len()).sorted_by_key(|&level| weight(level)).filter(repeats).collect()
}
