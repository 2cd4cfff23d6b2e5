//! Evaluation on one input at a time, for simulators that run millions of cycles.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Assignment, Evaluator, Op, Term, Terms, apply_narrow};

struct Step {
    op: Op,
    width: u32,
    first_width: u32,
    operands: [u32; 3],
    table: Option<Arc<[u64]>>,
}

/// A function from some variables to some terms, all of at most 64 bits. Any other variable is 0.
pub struct Tape {
    /// The inputs, then the other leaves, then the result of each step.
    slots: Vec<u64>,
    steps: Vec<Step>,
    results: Vec<usize>,
    /// In place of the steps, where a term in between is wide: the evaluator, with the inputs and the results.
    general: Option<(Evaluator, Vec<Term>, Vec<Term>)>,
}

impl Tape {
    pub fn new(terms: &Terms, inputs: &[Term], results: &[Term]) -> Self {
        let cone = terms.cone(results.iter().copied());
        let (leaves, operators): (Vec<Term>, Vec<Term>) = cone.iter().partition(|&&term| terms.op(term).arity() == 0);
        let mut order = inputs.to_vec();
        order.extend(leaves.iter().filter(|leaf| !inputs.contains(leaf)).chain(&operators));
        let slots: FxHashMap<Term, usize> = order.iter().enumerate().map(|(slot, &term)| (term, slot)).collect();
        let step = |&term: &Term| {
            let node = terms.node(term);
            let given = node.operands();
            Step {
                op: node.op,
                width: node.width,
                first_width: terms.width(given[0]),
                operands: std::array::from_fn(|at| slots[given.get(at).unwrap_or(&given[0])] as u32),
                table: if let Op::Lookup(table) = node.op { Some(terms.table(table)) } else { None },
            }
        };
        let general = cone.iter().any(|&term| !terms.node(term).is_narrow()).then(|| {
            let evaluator = Evaluator::once(terms, inputs.iter().chain(results).copied(), &Assignment::default());
            (evaluator, inputs.to_vec(), results.to_vec())
        });
        Self {
            slots: order.iter().map(|&term| terms.as_number(term).unwrap_or(0)).collect(),
            steps: operators.iter().map(step).collect(),
            results: results.iter().map(|result| slots[result]).collect(),
            general,
        }
    }

    /// `value` fits the input at `position`.
    pub fn set(&mut self, position: usize, value: u64) {
        self.slots[position] = value;
    }

    pub fn get(&self, result: usize) -> u64 {
        self.slots[self.results[result]]
    }

    pub fn run(&mut self) {
        if let Some((evaluator, inputs, results)) = &mut self.general {
            inputs.iter().zip(&self.slots).for_each(|(&input, &value)| evaluator.words_mut(input)[0] = value);
            evaluator.run();
            let words = results.iter().map(|&result| evaluator.words(result)[0]);
            return self.results.iter().zip(words).for_each(|(&slot, word)| self.slots[slot] = word);
        }
        let first = self.slots.len() - self.steps.len();
        for (position, step) in self.steps.iter().enumerate() {
            let operands = step.operands.map(|slot| self.slots[slot as usize]);
            self.slots[first + position] = match &step.table {
                Some(table) => table[operands[0] as usize],
                None => apply_narrow(step.op, step.width, step.first_width, operands),
            };
        }
    }
}
