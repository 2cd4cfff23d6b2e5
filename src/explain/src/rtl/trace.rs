//! Follows each difference between the Verilog and the model forward, through the operands that count in each cycle.
//!
//! A difference *arises* at a signal that differs from its counterpart although nothing wrong reaches it. It ends at a
//! signal that is right again. So a wrong output carries the difference that caused it, and no harmless earlier one.

use cgra_tv_check::correspondence::Pair;
use cgra_tv_ir::system::{Runner, State, TransitionSystem};
use cgra_tv_ir::term::{Node, Op, Term, mask};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a value carries. The earlier kinds say more, and of two origins the earlier counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    /// The difference with this number.
    Wrong(usize),
    /// It is right under one name, and wrong as this pair: it may be connected to the wrong place.
    Misplaced(usize),
    /// It comes from this wire, the first on its way that has no counterpart and so may be wrong.
    Unpaired(Term),
    /// Without such a wire: the last operator that it comes from.
    Unnamed(Term),
    Right,
}

#[derive(Clone, Copy)]
pub struct Origin {
    /// The position of the pair that first differs.
    pub pair: usize,
    pub cycle: usize,
    /// That of a pair before it which is merely connected wrongly.
    pub misplaced: Option<usize>,
    /// The wire or the operator before it that may be wrong too, since it has no counterpart.
    pub through: Option<Term>,
}

#[derive(Default)]
struct Memory {
    cells: FxHashMap<u64, Mark>,
    /// A wrong address or enable of a write may spoil any cell.
    anywhere: Option<Mark>,
}

pub struct Tracer<'a> {
    verilog: &'a TransitionSystem,
    pairs: &'a [Pair],
    /// Each word from the inputs up, with the positions of its pairs and the mark that it gives if it has none.
    steps: Vec<(Term, Node, Vec<usize>, Option<Mark>)>,
    /// By the index of a term.
    marks: Vec<Mark>,
    memories: FxHashMap<Term, Memory>,
    origins: Vec<Origin>,
    cycle: usize,
}

impl<'a> Tracer<'a> {
    /// The runners must know the terms of `pairs`, which are words.
    pub fn new(verilog: &'a TransitionSystem, pairs: &'a [Pair], may_blame: impl Fn(Term) -> bool) -> Self {
        let t = &verilog.terms;
        let mut paired =
            pairs.iter().enumerate().map(|(position, pair)| (pair.implementation, position)).into_group_map();
        let roots = verilog.outputs.values().copied().chain(verilog.states.iter().filter_map(State::update));
        let cone = t.cone(roots.chain(pairs.iter().map(|pair| pair.implementation)));
        let marks = vec![Mark::Right; cone.last().map_or(0, |last| last.index() + 1)];
        let words = cone.into_iter().filter(|&term| t.node(term).index_width == 0);
        let named: FxHashSet<Term> = verilog.signals.values().copied().collect();
        let own = |term: Term| {
            let is_operator = may_blame(term) && !matches!(t.op(term), Op::Ite | Op::Var(_));
            is_operator.then(|| if named.contains(&term) { Mark::Unpaired(term) } else { Mark::Unnamed(term) })
        };
        let steps = words.map(|term| (term, t.node(term), paired.remove(&term).unwrap_or_default(), own(term)));
        Self {
            verilog,
            pairs,
            steps: steps.collect(),
            marks,
            memories: FxHashMap::default(),
            origins: Vec::new(),
            cycle: 0,
        }
    }

    fn mark(&self, term: Term) -> Mark {
        self.marks[term.index()]
    }

    /// Where the difference arose that `pair` shows in the last cycle that was followed.
    pub fn origin(&self, pair: Pair) -> Option<Origin> {
        match self.mark(pair.implementation) {
            Mark::Wrong(origin) => Some(self.origins[origin]),
            Mark::Misplaced(misplaced) => {
                let pair = self.pairs.iter().position(|&own| own == pair)?;
                Some(Origin { pair, cycle: self.cycle - 1, misplaced: Some(misplaced), through: None })
            }
            _ => None,
        }
    }

    /// One cycle, in which the model and the Verilog have settled.
    pub fn follow(&mut self, [model, verilog]: &[Runner; 2]) {
        for (term, node, pairs, own) in &self.steps {
            let reaching = self.reaching(*term, *node, verilog);
            let differs = |&&own: &&usize| model.get(self.pairs[own].specification) != verilog.get(*term);
            self.marks[term.index()] = match (pairs.iter().find(differs), reaching) {
                (None, Mark::Right | Mark::Unnamed(_)) if pairs.is_empty() && own.is_some() => own.unwrap_or(reaching),
                (None, _) if pairs.is_empty() => reaching,
                (None, _) => Mark::Right,
                (Some(&pair), _) if matches!(node.op, Op::Const(_)) || !pairs.iter().all(|own| differs(&own)) => {
                    Mark::Misplaced(pair)
                }
                (Some(_), Mark::Wrong(_)) => reaching,
                (Some(&pair), _) => {
                    let misplaced = if let Mark::Misplaced(pair) = reaching { Some(pair) } else { None };
                    let through = match reaching {
                        Mark::Unpaired(term) => Some(term),
                        Mark::Unnamed(term) if own.is_none() => Some(term),
                        _ => None,
                    };
                    self.origins.push(Origin { pair, cycle: self.cycle, misplaced, through });
                    Mark::Wrong(self.origins.len() - 1)
                }
            };
        }
        self.cycle += 1;
    }

    /// The edge after the last cycle that was followed.
    pub fn clock(&mut self, runner: &Runner) {
        let (t, mut loaded) = (&self.verilog.terms, Vec::new());
        for (state, next) in self.verilog.states.iter().filter_map(|state| Some((state.variable, state.update()?))) {
            if t.node(state).index_width == 0 {
                loaded.push((state, self.mark(next)));
            } else {
                self.write(state, next, runner);
            }
        }
        loaded.extend(self.verilog.inputs.values().map(|&input| (input, Mark::Right)));
        for (state, mark) in loaded {
            self.marks.get_mut(state.index()).into_iter().for_each(|own| *own = mark);
        }
    }

    fn write(&mut self, memory: Term, next: Term, runner: &Runner) {
        let node = self.verilog.terms.node(next);
        let deciding = match (node.op, node.operands()) {
            (Op::Ite, &[condition, then, otherwise]) => {
                self.write(memory, if runner.get(condition) == 1 { then } else { otherwise }, runner);
                condition
            }
            (Op::Write, &[before, address, value]) => {
                self.write(memory, before, runner);
                let mark = self.mark(value);
                self.memories.entry(memory).or_default().cells.insert(runner.get(address), mark);
                address
            }
            _ => return,
        };
        if let mark @ Mark::Wrong(_) = self.mark(deciding) {
            self.memories.entry(memory).or_default().anywhere.get_or_insert(mark);
        }
    }

    /// What the operands that count bring to a term.
    fn reaching(&self, term: Term, node: Node, runner: &Runner) -> Mark {
        let all = || node.operands().iter().map(|&operand| self.mark(operand)).min().unwrap_or(Mark::Right);
        let steering = |term: Term| {
            Some(self.mark(term))
                .filter(|mark| !matches!(mark, Mark::Unpaired(_) | Mark::Unnamed(_)))
                .unwrap_or(Mark::Right)
        };
        match (node.op, node.operands()) {
            (Op::Var(_), _) => self.mark(term),
            _ if all() == Mark::Right && node.op != Op::Read => Mark::Right,
            (Op::Ite, &[condition, then, otherwise]) => {
                steering(condition).min(self.mark(if runner.get(condition) == 1 { then } else { otherwise }))
            }
            (Op::And | Op::Or, operands) if node.width <= 64 => {
                let absorbing = if node.op == Op::And { 0 } else { mask(node.width) };
                let deciding = operands.iter().filter(|&&operand| runner.get(operand) == absorbing);
                deciding.map(|&operand| self.mark(operand)).max().unwrap_or_else(all)
            }
            (Op::Read, &[memory, address]) => {
                let Some(Memory { cells, anywhere }) = self.memories.get(&memory) else { return steering(address) };
                match steering(address).min(cells.get(&runner.get(address)).copied().unwrap_or(Mark::Right)) {
                    own @ Mark::Wrong(_) => own,
                    other => anywhere.unwrap_or(other),
                }
            }
            _ => all(),
        }
    }
}
