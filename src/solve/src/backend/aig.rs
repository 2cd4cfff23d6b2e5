//! And-inverter graphs, and their binary AIGER form.

use std::ops::Not;

use rustc_hash::FxHashMap;

/// Twice a node's number, plus 1 if it is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal(u32);

pub const FALSE: Literal = Literal(0);
pub const TRUE: Literal = Literal(1);

impl Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Literal {
    pub fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    /// The node itself.
    pub fn plain(self) -> Self {
        Self(self.0 & !1)
    }

    pub fn inverted_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }

    /// Its values on 64 patterns, given those of each node.
    pub fn word(self, nodes: &[u64]) -> u64 {
        if self.is_inverted() { !nodes[self.node()] } else { nodes[self.node()] }
    }

    /// `nodes` come from [`Aig::evaluate`].
    pub fn value(self, nodes: &[bool]) -> bool {
        nodes[self.node()] != (self.0 & 1 == 1)
    }
}

#[derive(Default)]
pub struct Aig {
    /// Node 0 is the constant, so these are numbered from 1. An input has no operands.
    nodes: Vec<Option<[Literal; 2]>>,
    gates: FxHashMap<[Literal; 2], Literal>,
    inputs: Vec<Literal>,
}

impl Aig {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Node 1 comes first. An input has no operands.
    pub fn nodes(&self) -> &[Option<[Literal; 2]>] {
        &self.nodes
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    pub fn inputs(&self) -> &[Literal] {
        &self.inputs
    }

    /// The two bits of which `literal` is the conjunction, if it is one.
    pub fn conjuncts(&self, literal: Literal) -> Option<[Literal; 2]> {
        self.nodes[literal.node().checked_sub(1)?].filter(|_| !literal.is_inverted())
    }

    /// Whether `literal` is what [`Self::xor`] makes of `a` and `b`.
    pub fn is_xor(&self, literal: Literal, a: Literal, b: Literal) -> bool {
        let halves = self.conjuncts(literal).map(|halves| halves.map(|half| self.conjuncts(!half)));
        let [both, neither] = [[a, b], [!a, !b]].map(|[a, b]| Some([a.min(b), a.max(b)]));
        halves == Some([both, neither]) || halves == Some([neither, both])
    }

    /// The number and the operands of each gate under `root`, the shallowest first.
    pub fn gates_by_level(&self, root: Literal) -> Vec<(usize, [Literal; 2])> {
        let (mut is_used, mut levels) = (vec![false; self.size() + 1], vec![0u32; self.size() + 1]);
        is_used[root.node()] = true;
        let mut gates = Vec::new();
        for node in (1..=root.node()).rev() {
            if let Some(operands) = self.nodes[node - 1].filter(|_| is_used[node]) {
                operands.iter().for_each(|operand| is_used[operand.node()] = true);
                gates.push((node, operands));
            }
        }
        gates.reverse();
        gates.iter().for_each(|&(node, [a, b])| levels[node] = levels[a.node()].max(levels[b.node()]) + 1);
        gates.sort_by_key(|&(node, _)| levels[node]);
        gates
    }

    pub fn input(&mut self) -> Literal {
        self.nodes.push(None);
        let input = Literal(2 * self.nodes.len() as u32);
        self.inputs.push(input);
        input
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let (low, high) = (a.min(b), a.max(b));
        if low == FALSE || low == !high {
            return FALSE;
        } else if low == TRUE || low == high {
            return high;
        }
        *self.gates.entry([low, high]).or_insert_with(|| {
            self.nodes.push(Some([low, high]));
            Literal(2 * self.nodes.len() as u32)
        })
    }

    pub fn or(&mut self, a: Literal, b: Literal) -> Literal {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let (both, neither) = (self.and(a, b), self.and(!a, !b));
        self.and(!both, !neither)
    }

    pub fn ite(&mut self, condition: Literal, then: Literal, otherwise: Literal) -> Literal {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (self.and(condition, then), self.and(!condition, otherwise));
        self.or(then, otherwise)
    }

    /// The value of every node.
    pub fn evaluate(&self, inputs: &[bool]) -> Vec<bool> {
        let (mut values, mut inputs) = (vec![false], inputs.iter());
        for node in &self.nodes {
            values.push(match node {
                Some([a, b]) => a.value(&values) && b.value(&values),
                None => *inputs.next().expect("a value for each input"),
            });
        }
        values
    }

    /// The format numbers all inputs before the first gate.
    pub fn to_aiger(&self, output: Literal) -> Vec<u8> {
        let (mut numbers, mut last) = (vec![0], [0, self.input_count() as u32]);
        for node in &self.nodes {
            let last = &mut last[usize::from(node.is_some())];
            *last += 1;
            numbers.push(2 * *last);
        }
        let number = |literal: Literal| numbers[literal.node()] | literal.0 & 1;
        let header =
            format!("aig {} {} 0 1 {}\n{}\n", self.size(), self.input_count(), self.gates.len(), number(output));
        let mut bytes = header.into_bytes();
        for (node, &own) in self.nodes.iter().zip(&numbers[1..]) {
            let Some([a, b]) = node.map(|operands| operands.map(number)) else { continue };
            for mut delta in [own - a.max(b), a.abs_diff(b)] {
                while delta >= 0x80 {
                    bytes.push(delta as u8 | 0x80);
                    delta >>= 7;
                }
                bytes.push(delta as u8);
            }
        }
        bytes
    }
}
