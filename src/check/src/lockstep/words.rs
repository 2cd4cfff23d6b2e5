//! The values of a symbolic run. Control is plain numbers; data is words that stand for any value.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Error;
use cgra_tv_ir::netlist::Function;
use cgra_tv_ir::term::{Copier, Tape, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Number(u64),
    Word(WordId),
    /// Nothing is known of it, not even that it equals itself.
    Lost(CauseId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WordId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CauseId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FunctionId(u32);

/// What a word stands for that is not computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Free {
    Element {
        array: usize,
        position: Int,
    },
    /// What an input of the hardware carries in a cycle in which the host sends nothing.
    Idle {
        input: usize,
        cycle: Int,
    },
    /// What the hardware holds from before it ran.
    Leftover,
    /// What the design leaves open.
    Open,
}

#[derive(Clone, Copy)]
enum Node {
    /// By its position in [`Words::free`].
    Free(u32),
    /// With the position of its first operand.
    Applied(FunctionId, u32),
}

pub(super) enum Word<'a> {
    Free(Free),
    Applied(FunctionId, &'a [Value]),
}

#[derive(Default)]
pub(super) struct Words {
    nodes: Vec<Node>,
    free: Vec<Free>,
    operands: Vec<Value>,
    elements: FxHashMap<(usize, Int), Value>,
    /// Each has no variable but its pins.
    functions: Vec<(Function, Tape)>,
    causes: Vec<Error>,
}

impl Words {
    /// How much is kept.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.operands.len() + 2 * self.free.len()
    }

    fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::Word(WordId(self.nodes.len() as u32 - 1))
    }

    /// A new word, unless it is an element that has one.
    pub fn free(&mut self, free: Free) -> Value {
        let element = if let Free::Element { array, position } = free { Some((array, position)) } else { None };
        if let Some(&known) = element.and_then(|element| self.elements.get(&element)) {
            return known;
        }
        self.free.push(free);
        let word = self.add(Node::Free(self.free.len() as u32 - 1));
        self.elements.extend(element.map(|element| (element, word)));
        word
    }

    pub fn lost(&mut self, cause: Error) -> Value {
        self.causes.push(cause);
        Value::Lost(CauseId(self.causes.len() as u32 - 1))
    }

    pub fn cause(&self, CauseId(cause): CauseId) -> &Error {
        &self.causes[cause as usize]
    }

    /// `result` as a function of `pins`, which cut it off from every variable. None of them has more than 64 bits.
    pub fn define(&mut self, from: &Terms, pins: &[Term], result: Term) -> FunctionId {
        let function = Function::new(pins.iter().map(|&pin| from.width(pin)), |t, own| {
            let mut copier = Copier::new(from, t);
            pins.iter().zip(own).for_each(|(&pin, &own)| copier.bind(pin, own));
            copier.copy(result)
        });
        let variables = function.terms.variables([function.result]);
        assert!(variables.iter().all(|variable| function.pins.contains(variable)), "the pins cut the function off");
        let tape = Tape::new(&function.terms, &function.pins, &[function.result]);
        self.functions.push((function, tape));
        FunctionId(self.functions.len() as u32 - 1)
    }

    pub fn function(&self, FunctionId(function): FunctionId) -> &Function {
        &self.functions[function as usize].0
    }

    pub fn apply(&mut self, function: FunctionId, operands: &[Value]) -> Value {
        if let Some(&lost) = operands.iter().find(|operand| matches!(operand, Value::Lost(_))) {
            return lost;
        } else if operands.iter().any(|operand| matches!(operand, Value::Word(_))) {
            let first = self.operands.len() as u32;
            self.operands.extend(operands);
            return self.add(Node::Applied(function, first));
        }
        let tape = &mut self.functions[function.0 as usize].1;
        operands
            .iter()
            .filter_map(|operand| operand.number())
            .enumerate()
            .for_each(|(pin, number)| tape.set(pin, number));
        tape.run();
        Value::Number(tape.get(0))
    }

    pub fn get(&self, WordId(word): WordId) -> Word<'_> {
        match self.nodes[word as usize] {
            Node::Free(free) => Word::Free(self.free[free as usize]),
            Node::Applied(function, first) => {
                Word::Applied(function, &self.operands[first as usize..][..self.function(function).pins.len()])
            }
        }
    }

    pub fn pin_widths(&self, function: FunctionId) -> Vec<u32> {
        let Function { terms, pins, .. } = self.function(function);
        pins.iter().map(|&pin| terms.width(pin)).collect_vec()
    }
}

impl Value {
    pub fn number(self) -> Option<u64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}
