//! Evaluation of terms on many inputs at once, one input to a lane.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::operators::{apply_general, apply_narrow};
use super::{Bits, Node, Op, Term, Terms, Value};

/// Values for variables. A variable that is left out is 0.
pub type Assignment = FxHashMap<Term, Value>;

/// The clock is looked at after so many steps, and before each that is wider than this.
const STEPS_BETWEEN_LOOKS: usize = 1024;
const SLOW_WIDTH: u32 = 1024;

/// Where a term's lanes begin: in `words` if it is narrow, else in `values`.
#[derive(Clone, Copy)]
struct Slot {
    start: usize,
    node: Node,
}

struct Step {
    result: Slot,
    operands: [Slot; 3],
    table: Option<Arc<[u64]>>,
    all_narrow: bool,
}

pub struct Evaluator {
    lanes: usize,
    slots: FxHashMap<Term, Slot>,
    steps: Vec<Step>,
    /// The steps before this one are up to date.
    done: usize,
    words: Vec<u64>,
    values: Vec<Value>,
    /// After it, terms keep stale values. Only a search that replays what it finds may set one.
    pub deadline: Option<Instant>,
}

impl Evaluator {
    pub fn new(lanes: usize) -> Self {
        Self {
            lanes,
            slots: FxHashMap::default(),
            steps: Vec::new(),
            done: 0,
            words: Vec::new(),
            values: Vec::new(),
            deadline: None,
        }
    }

    /// Evaluates `roots` on one assignment, in lane 0.
    pub fn once(terms: &Terms, roots: impl IntoIterator<Item = Term>, assignment: &Assignment) -> Self {
        let mut evaluator = Self::new(1);
        for variable in evaluator.include(terms, roots) {
            if let Some(value) = assignment.get(&variable) {
                evaluator.set(variable, 0, value.clone());
            }
        }
        evaluator.run();
        evaluator
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Adds the cones of `roots`, and returns the variables that are new. They start at 0.
    pub fn include(&mut self, terms: &Terms, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut variables = Vec::new();
        for term in terms.cone_until(roots, |term| self.slots.contains_key(&term)) {
            let result = self.allocate(terms, term);
            self.slots.insert(term, result);
            match result.node.operands() {
                [] if terms.is_variable(term) => variables.push(term),
                [] => {}
                given => {
                    let operands = std::array::from_fn(|position| self.slots[given.get(position).unwrap_or(&given[0])]);
                    let all_narrow =
                        result.node.is_narrow() && operands.iter().all(|slot: &Slot| slot.node.is_narrow());
                    let table = match result.node.op {
                        Op::Lookup(number) => Some(terms.table(number)),
                        _ => None,
                    };
                    self.steps.push(Step { result, operands, table, all_narrow });
                }
            }
        }
        variables
    }

    fn allocate(&mut self, terms: &Terms, term: Term) -> Slot {
        let node = terms.node(term);
        if node.is_narrow() {
            let start = self.words.len();
            self.words.resize(start + self.lanes, terms.as_number(term).unwrap_or(0));
            return Slot { start, node };
        }
        let initial = match node.index_width {
            0 => Value::Bits(terms.as_constant(term).unwrap_or(Bits::new(node.width, 0))),
            _ => Value::Array(Arc::default()),
        };
        let start = self.values.len();
        self.values.resize(start + self.lanes, initial);
        Slot { start, node }
    }

    pub fn contains(&self, term: Term) -> bool {
        self.slots.contains_key(&term)
    }

    pub fn set(&mut self, variable: Term, lane: usize, value: Value) {
        self.store(self.slots[&variable], lane, value);
    }

    /// The lanes of a variable of at most 64 bits, to be filled with values that fit it.
    pub fn words_mut(&mut self, variable: Term) -> &mut [u64] {
        let slot = self.slots[&variable];
        assert!(slot.node.is_narrow());
        &mut self.words[slot.start..][..self.lanes]
    }

    /// The lanes of a term of at most 64 bits.
    pub fn words(&self, term: Term) -> &[u64] {
        let slot = self.slots[&term];
        assert!(slot.node.is_narrow());
        &self.words[slot.start..][..self.lanes]
    }

    pub fn get(&self, term: Term, lane: usize) -> Value {
        self.load(self.slots[&term], lane)
    }

    fn load(&self, slot: Slot, lane: usize) -> Value {
        match slot.node.is_narrow() {
            true => Value::Bits(Bits::new(slot.node.width, self.words[slot.start + lane])),
            false => self.values[slot.start + lane].clone(),
        }
    }

    fn store(&mut self, slot: Slot, lane: usize, value: Value) {
        match slot.node.is_narrow() {
            true => self.words[slot.start + lane] = value.bits().low_u64(),
            false => self.values[slot.start + lane] = value,
        }
    }

    /// Computes every term from the present values of the variables.
    pub fn run(&mut self) {
        self.done = 0;
        self.run_new();
    }

    /// Computes only the terms included since the last run.
    pub fn run_new(&mut self) {
        self.run_steps(self.done..self.steps.len());
        self.done = self.steps.len();
    }

    /// How many terms it computes. Those that were included first come first.
    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Computes only the terms at these positions.
    pub fn run_steps(&mut self, positions: std::ops::Range<usize>) {
        let steps = std::mem::take(&mut self.steps);
        for (count, step) in (1_usize..).zip(&steps[positions]) {
            let is_slow = count.is_multiple_of(STEPS_BETWEEN_LOOKS) || step.result.node.width > SLOW_WIDTH;
            if is_slow && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            } else if step.all_narrow {
                run_narrow(step, &mut self.words, self.lanes);
                continue;
            }
            let Node { op, width, .. } = step.result.node;
            for lane in 0..self.lanes {
                let operands = step.operands.map(|slot| self.load(slot, lane));
                self.store(step.result, lane, apply_general(op, width, &operands[..op.arity()]));
            }
        }
        self.steps = steps;
    }
}

fn run_narrow(step: &Step, words: &mut [u64], lanes: usize) {
    let (earlier, later) = words.split_at_mut(step.result.start);
    let [a, b, c] = [0, 1, 2].map(|position| &earlier[step.operands[position].start..][..lanes]);
    let results = &mut later[..lanes];
    let (Node { op, width, .. }, first_width) = (step.result.node, step.operands[0].node.width);
    if let Some(table) = &step.table {
        return results.iter_mut().zip(a).for_each(|(result, &index)| *result = table[index as usize]);
    }
    // One loop for each common operator, so that the operator is chosen outside it.
    macro_rules! lane_loops {
        ($($pattern:pat),*) => { match op { $($pattern => for lane in 0..lanes {
                    results[lane] = apply_narrow(op, width, first_width, [a[lane], b[lane], c[lane]]);
                },)*
            }
        };
    }
    lane_loops!(
        Op::Not,
        Op::And,
        Op::Or,
        Op::Xor,
        Op::Add,
        Op::Sub,
        Op::Mul,
        Op::Lshr,
        Op::Eq,
        Op::Ult,
        Op::Slt,
        Op::Ite,
        Op::Extract { .. },
        Op::Zext,
        Op::Sext,
        _
    )
}
