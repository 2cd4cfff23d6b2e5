//! Turns a netlist into a circuit by following wires back from the outputs.
//!
//! A driver is written over placeholders for other wires. Only those that are left once constants have
//! folded are followed, so an unused pin may float, and a loop is one that a value really goes round.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Circuit, Label};
use crate::error::{Error, Result};
use crate::system::Guard;
use crate::term::{Op, Term, Terms, recurse};

pub trait Netlist: Sized {
    type Wire: Copy + Eq + Hash;

    /// What drives `wire`, over [`Builder::wire`]s.
    fn driver(&mut self, builder: &mut Builder<Self>, wire: Self::Wire) -> Result<Term>;

    fn label(&self, wire: Self::Wire) -> Label;

    /// Whether a failure may point at this wire. Wires that only pass a value on are not worth it.
    fn is_signal(&self, wire: Self::Wire) -> bool;
}

pub struct Builder<N: Netlist> {
    pub circuit: Circuit,
    placeholders: FxHashMap<N::Wire, Term>,
    wires: FxHashMap<Term, N::Wire>,
    /// `None` while a wire is being followed.
    resolved: FxHashMap<Term, Option<Term>>,
    /// The positions of the states whose next values are still to be resolved.
    reached_states: Vec<usize>,
}

impl<N: Netlist> Builder<N> {
    pub fn new(circuit: Circuit) -> Self {
        let (placeholders, wires, resolved) = Default::default();
        Self { circuit, placeholders, wires, resolved, reached_states: Vec::new() }
    }

    pub fn terms(&self) -> &Terms {
        &self.circuit.terms
    }

    /// A placeholder for the value on `wire`.
    pub fn wire(&mut self, wire: N::Wire, width: u32) -> Term {
        let placeholder = *self.placeholders.entry(wire).or_insert_with(|| self.circuit.terms.variable(width));
        self.wires.insert(placeholder, wire);
        placeholder
    }

    /// `draft` with its placeholders replaced by what drives them.
    pub fn resolve(&mut self, netlist: &mut N, draft: Term) -> Result<Term> {
        let node = self.terms().node(draft);
        match self.resolved.get(&draft) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => {
                let label = netlist.label(self.wires[&draft]);
                return Err(Error::broken_rule(&label.place, format!("{} is on a combinational loop", label.text)));
            }
            None => {}
        }
        let value = if let Some(&wire) = self.wires.get(&draft) {
            self.resolved.insert(draft, None);
            let value = recurse(|| netlist.driver(self, wire).and_then(|driver| self.resolve(netlist, driver)))?;
            assert_eq!(self.terms().width(value), node.width);
            if netlist.is_signal(wire) {
                self.circuit.label(value, netlist.label(wire));
            }
            value
        } else if node.operands().is_empty() {
            self.reach(netlist, draft)?;
            draft
        } else {
            self.resolve_operator(netlist, draft)?
        };
        self.resolved.insert(draft, Some(value));
        Ok(value)
    }

    fn resolve_operator(&mut self, netlist: &mut N, draft: Term) -> Result<Term> {
        let node = self.terms().node(draft);
        let mut operands = [draft; 3];
        for (position, &operand) in node.operands().iter().enumerate() {
            let condition = self.terms().as_number(operands[0]).filter(|_| node.op == Op::Ite);
            if let Some(holds) = condition {
                return recurse(|| self.resolve(netlist, node.operands()[2 - holds as usize]));
            }
            operands[position] = recurse(|| self.resolve(netlist, operand))?;
        }
        Ok(self.terms().make(node.op, node.width, &operands[..node.op.arity()]))
    }

    fn reach(&mut self, netlist: &mut N, variable: Term) -> Result<()> {
        self.reached_states.extend(self.circuit.position_of_state(variable));
        if let Some(&Guard { value, is_poison }) = self.circuit.guards.get(&variable) {
            let guard = Guard { value: self.resolve(netlist, value)?, is_poison: self.resolve(netlist, is_poison)? };
            self.circuit.system.guards.insert(variable, guard);
        }
        Ok(())
    }

    /// Resolves the outputs, and every register that they depend on. The others still refer to placeholders, and are dropped.
    pub fn finish(mut self, netlist: &mut N) -> Result<Circuit> {
        for position in 0..self.circuit.outputs.len() {
            let value = self.resolve(netlist, self.circuit.outputs[position].value)?;
            self.circuit.outputs[position].value = value;
            self.circuit.system.outputs[position] = value;
        }
        while let Some(position) = self.reached_states.pop() {
            if let Some(next) = self.circuit.states[position].next {
                self.circuit.system.states[position].next = Some(self.resolve(netlist, next)?);
            }
        }
        self.circuit.system.states.retain(|state| self.resolved.contains_key(&state.variable));
        self.circuit.system.guards.retain(|variable, _| self.resolved.contains_key(variable));
        Ok(self.circuit)
    }
}
