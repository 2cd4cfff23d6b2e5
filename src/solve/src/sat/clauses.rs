//! The only module that talks to CaDiCaL. A gate becomes clauses when a question first reaches it, and what the solver has
//! learnt stays for the next question.

use std::time::Instant;

use crate::aig::{Aig, FALSE, Literal};

#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    Never,
    /// A value for each input of the graph.
    Inputs(Vec<bool>),
    /// The effort or the time ran out.
    Open,
}

/// Effort is counted in Z3's resource units. A conflict costs this much, and more the larger the formula is.
const EFFORT_PER_CONFLICT: u64 = 100;
const VARIABLES_PER_EFFORT: u64 = 50;

struct Watch {
    deadline: Instant,
    /// In the latest call.
    conflicts: u64,
}

impl cadical::Callbacks for Watch {
    fn terminate(&mut self) -> bool {
        Instant::now() > self.deadline
    }

    // The crate reports no conflicts, but each one teaches a clause.
    fn max_length(&self) -> i32 {
        i32::MAX
    }

    fn learn(&mut self, _: &[i32]) {
        self.conflicts += 1;
    }
}

/// It serves one graph, which may grow between calls.
pub struct Clauses {
    solver: cadical::Solver<Watch>,
    deadline: Instant,
    /// By node, or 0 if it has no clauses yet.
    variables: Vec<i32>,
    count: i32,
    spent: u64,
}

impl Clauses {
    pub fn until(deadline: Instant) -> Self {
        let mut clauses = Self { solver: cadical::Solver::new(), deadline, variables: vec![1], count: 1, spent: 0 };
        clauses.add([!FALSE]);
        clauses
    }

    /// The effort of all calls so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// From now on `fact` is 1.
    pub fn assert(&mut self, aig: &Aig, fact: Literal) {
        if self.encode(aig, fact) {
            self.add([fact]);
        }
    }

    /// Can the facts and `assumed` all be 1?
    pub fn solve(&mut self, aig: &Aig, assumed: &[Literal], effort: u64) -> Reply {
        // Past the deadline, a fact may have been left out.
        if !assumed.iter().all(|&literal| self.encode(aig, literal)) || Instant::now() > self.deadline {
            return Reply::Open;
        }
        let price = EFFORT_PER_CONFLICT + self.count as u64 / VARIABLES_PER_EFFORT;
        let conflicts = effort.div_ceil(price).try_into().unwrap_or(i32::MAX);
        self.solver.set_limit("conflicts", conflicts).expect("a limit that it knows");
        self.solver.set_callbacks(Some(Watch { deadline: self.deadline, conflicts: 0 }));
        let result = self.solver.solve_with(assumed.iter().map(|&literal| number(&self.variables, literal)));
        self.spent += price * (1 + self.solver.get_callbacks().map_or(0, |watch| watch.conflicts));
        match result {
            None => Reply::Open,
            Some(false) => Reply::Never,
            Some(true) => {
                self.spent += self.count as u64;
                let is_set = |node: usize| match self.variables.get(node) {
                    None | Some(0) => false,
                    Some(&variable) => self.solver.value(variable) == Some(false),
                };
                Reply::Inputs(aig.inputs().iter().map(|input| is_set(input.node())).collect())
            }
        }
    }

    fn add<const N: usize>(&mut self, clause: [Literal; N]) {
        self.solver.add_clause(clause.map(|literal| number(&self.variables, literal)));
    }

    /// Defines `root` and all below it. False if the time ran out first.
    fn encode(&mut self, aig: &Aig, root: Literal) -> bool {
        self.variables.resize(aig.size() + 1, 0);
        let mut pending = vec![root];
        while let Some(&top) = pending.last() {
            if self.variables[top.node()] != 0 {
                pending.pop();
                continue;
            }
            let own = top.plain();
            let gate = Gate::at(aig, own);
            let waiting = pending.len();
            pending.extend(gate.operands().iter().filter(|operand| self.variables[operand.node()] == 0));
            if pending.len() > waiting {
                continue;
            } else if self.count % 4096 == 0 && Instant::now() > self.deadline {
                return false;
            }
            self.count += 1;
            self.variables[own.node()] = self.count;
            self.define(own, gate);
        }
        true
    }

    fn define(&mut self, own: Literal, gate: Gate) {
        match gate {
            Gate::Input => {}
            Gate::And([a, b]) => {
                self.add([!own, a]);
                self.add([!own, b]);
                self.add([own, !a, !b]);
            }
            Gate::Choice([condition, then, otherwise]) => {
                for (is_taken, value) in [(condition, then), (!condition, otherwise)] {
                    self.add([!is_taken, !value, own]);
                    self.add([!is_taken, value, !own]);
                }
            }
            Gate::Majority([a, b, c]) => {
                for [first, second] in [[a, b], [a, c], [b, c]] {
                    self.add([!first, !second, own]);
                    self.add([first, second, !own]);
                }
            }
        }
    }
}

/// A variable stands for the inverse of its node: CaDiCaL tries *true* first, and examples read best with zeros.
fn number(variables: &[i32], literal: Literal) -> i32 {
    let variable = variables[literal.node()];
    assert_ne!(variable, 0, "0 would end the clause");
    if literal.is_inverted() { variable } else { -variable }
}

/// A node with the nodes just below it, where they spell a larger gate that needs one variable only.
#[derive(Clone, Copy)]
enum Gate {
    Input,
    And([Literal; 2]),
    /// If, then, else. An exclusive or is one too.
    Choice([Literal; 3]),
    Majority([Literal; 3]),
}

impl Gate {
    fn at(aig: &Aig, own: Literal) -> Self {
        let Some([left, right]) = aig.conjuncts(own) else { return Self::Input };
        let (Some(first), Some(second)) = (aig.conjuncts(!left), aig.conjuncts(!right)) else {
            return Self::And([left, right]);
        };
        // Here `own` is !(a & b | c & d).
        for ([a, b], [p, q]) in [(first, second), (second, first)] {
            for [c, d] in [[p, q], [q, p]] {
                if c == !a {
                    return Self::Choice([a, !b, !d]);
                } else if aig.is_xor(c, a, b) {
                    return Self::Majority([!a, !b, !d]);
                } else if c == !b {
                    return Self::Choice([b, !a, !d]);
                }
            }
        }
        Self::And([left, right])
    }

    fn operands(&self) -> &[Literal] {
        match self {
            Self::Input => &[],
            Self::And(operands) => operands,
            Self::Choice(operands) | Self::Majority(operands) => operands,
        }
    }
}
