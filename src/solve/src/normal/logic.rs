//! Logic on single bits as a reduced, ordered decision diagram.

use cgra_tv_ir::term::{Node, Op, Term, Terms, recurse};
use rustc_hash::FxHashMap;

use super::Normaliser;
use crate::diagram::{Diagram, Function};

/// Steps allowed for each gate of a region, beyond a fixed allowance.
const STEPS_PER_GATE: usize = 64;
const FREE_STEPS: usize = 4096;
const FREE_NODES: usize = 256;

pub fn is_gate(node: Node) -> bool {
    node.width == 1 && node.index_width == 0 && matches!(node.op, Op::Not | Op::And | Op::Or | Op::Xor | Op::Ite)
}

impl Diagram<Term> {
    fn to_term(&self, terms: &Terms, function: Function, made: &mut FxHashMap<Function, Term>) -> Term {
        let Some((bit, clear, set)) = self.parts(function) else { return terms.truth(function == 1) };
        if let Some(&known) = made.get(&function) {
            return known;
        }
        let [if_clear, if_set] = [clear, set].map(|branch| recurse(|| self.to_term(terms, branch, made)));
        let term = match (clear, set) {
            (0, _) => terms.and(bit, if_set),
            (_, 1) => terms.or(bit, if_clear),
            (_, 0) => terms.and(terms.not(bit), if_clear),
            _ => terms.ite(bit, if_set, if_clear),
        };
        made.insert(function, term);
        term
    }
}

impl Normaliser<'_> {
    /// The normal form of the gates under `root`. Where that is too large, sets of operands stand in.
    pub(super) fn logic(&mut self, root: Term) -> Option<Term> {
        let terms = self.terms;
        let gates = terms.cone_until([root], |term| !is_gate(terms.node(term)));
        let mut diagram = Diagram::new(FREE_STEPS + STEPS_PER_GATE * gates.len());
        let mut functions = FxHashMap::default();
        let whole = gates.iter().try_for_each(|&gate| {
            let node = terms.node(gate);
            let mut operands = [0; 3];
            for (function, operand) in operands.iter_mut().zip(node.operands()) {
                *function = functions.get(operand).copied().unwrap_or_else(|| self.literal(*operand, &mut diagram));
            }
            let [a, b, _] = operands;
            let choice = match node.op {
                Op::Not => [a, 0, 1],
                Op::And => [a, b, 0],
                Op::Or => [a, 1, b],
                Op::Xor => [a, diagram.choose([b, 0, 1])?, b],
                _ => operands,
            };
            functions.insert(gate, diagram.choose(choice)?);
            Some(())
        });
        let mut made = FxHashMap::default();
        let normal = whole.map(|()| diagram.to_term(terms, functions[&root], &mut made));
        // A form that is much larger than the gates would earn the next round a larger budget still.
        match (normal.filter(|_| made.len() <= 2 * gates.len() + FREE_NODES), terms.op(root)) {
            (Some(normal), _) => Some(normal),
            (None, Op::And | Op::Or | Op::Xor) => Some(self.set_of_operands(root)),
            (None, _) => None,
        }
    }

    fn literal(&mut self, input: Term, diagram: &mut Diagram<Term>) -> Function {
        let bit = self.normalise(input);
        let node = self.terms.node(bit);
        match node.op {
            Op::Const(value) => value as Function,
            Op::Not => diagram.node(node.operands()[0], 1, 0),
            _ => diagram.node(bit, 0, 1),
        }
    }
}
