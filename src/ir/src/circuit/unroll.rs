//! A signal in one cycle, as a term over samples of the inputs. Only its own cone is unrolled.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Circuit, Variable};
use crate::term::{Node, Op, Term, Terms, recurse};

/// Something that the circuits do not decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown<'a> {
    /// A sample below 0 is what the port carried before its stream began.
    Sample {
        stream: usize,
        sample: i64,
    },
    Initial {
        name: &'a str,
    },
    Open {
        name: &'a str,
        cycle: u32,
    },
    /// Numbered in the order of use, so that two circuits with different timing can choose alike.
    Choice {
        name: &'a str,
        number: usize,
    },
}

/// The variables of an obligation. Unknowns with one name and owner are one variable.
#[derive(Default)]
pub struct Unknowns<'a> {
    pub terms: Terms,
    pub variables: IndexMap<(Unknown<'a>, Owner), Term, FxBuildHasher>,
}

/// Keeps unknowns of one name apart: by sort, and by their rank among their side's namesakes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Owner {
    sort: (u32, u8),
    rank: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Registers that have a reset value hold it.
    Reset,
    Anything,
}

/// What becomes of an unspecified value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choosing {
    Usual,
    Freely,
    /// It is taken as poison. That asks less, but needs no quantifier.
    Never,
}

#[derive(Clone, Copy)]
pub struct Instance {
    pub value: Term,
    pub undefined: Term,
}

pub struct Unroller<'a> {
    pub circuit: &'a Circuit,
    /// For each input: which stream it carries, and its cycle.
    inputs: Vec<(usize, u32)>,
    start: Start,
    pub choosing: Choosing,
    choices_made: FxHashMap<(&'a str, u32), usize>,
    ranks: FxHashMap<Term, usize>,
    namesakes: FxHashMap<&'a str, usize>,
    first_rank: usize,
    pub instances: FxHashMap<(Term, u32), Instance>,
    /// Whether a register with a reset value was read before it was loaded.
    pub met_reset_value: bool,
}

impl<'a> Unroller<'a> {
    pub fn new(circuit: &'a Circuit, inputs: Vec<(usize, u32)>, start: Start) -> Self {
        let (choices_made, ranks, namesakes, instances) = Default::default();
        let choosing = Choosing::Usual;
        Self {
            circuit,
            inputs,
            start,
            choosing,
            choices_made,
            ranks,
            namesakes,
            first_rank: 0,
            instances,
            met_reset_value: false,
        }
    }

    /// Shares no register or open signal with another unroller, whatever their names.
    pub fn apart(self) -> Self {
        Self { first_rank: usize::MAX / 2, ..self }
    }

    pub fn at(&mut self, unknowns: &mut Unknowns<'a>, term: Term, cycle: u32) -> Instance {
        if let Some(&known) = self.instances.get(&(term, cycle)) {
            return known;
        }
        let instance = recurse(|| match self.circuit.terms.is_variable(term) {
            true => self.variable(unknowns, term, cycle),
            false => self.operator(unknowns, term, cycle),
        });
        self.instances.insert((term, cycle), instance);
        instance
    }

    fn operator(&mut self, unknowns: &mut Unknowns<'a>, term: Term, cycle: u32) -> Instance {
        let source = &self.circuit.terms;
        let node = source.node(term);
        let never = unknowns.terms.truth(false);
        let mut operands = [Instance { value: never, undefined: never }; 3];
        for (instance, &operand) in operands.iter_mut().zip(node.operands()) {
            *instance = self.at(unknowns, operand, cycle);
        }
        let terms = &unknowns.terms;
        let value = terms.rebuild_with(source, term, |operand| {
            operands[node.operands().iter().position(|&other| other == operand).expect("an operand")].value
        });
        let [first, second, third] = operands.map(|operand| operand.undefined);
        let undefined = match node.op {
            _ if [first, second, third] == [never; 3] => never,
            Op::Ite => terms.or(first, terms.ite(operands[0].value, second, third)),
            _ => terms.any([first, second, third]),
        };
        Instance { value, undefined }
    }

    fn variable(&mut self, unknowns: &mut Unknowns<'a>, variable: Term, cycle: u32) -> Instance {
        let circuit = self.circuit;
        let value = match &circuit.variables[&variable] {
            &Variable::Input(position) => {
                let (stream, first_cycle) = self.inputs[position];
                let unknown = Unknown::Sample { stream, sample: i64::from(cycle) - i64::from(first_cycle) };
                unknowns.variable(unknown, circuit.terms.node(variable), 0)
            }
            &Variable::Register { next, .. } if cycle > 0 && next != variable => {
                return self.at(unknowns, next, cycle - 1);
            }
            Variable::Register { name, reset, .. } => {
                self.met_reset_value |= reset.is_some();
                match reset.as_ref().filter(|_| self.start == Start::Reset) {
                    Some(value) => unknowns.terms.constant(value),
                    None => self.named(unknowns, variable, name, Unknown::Initial { name }),
                }
            }
            Variable::Open(name) => self.named(unknowns, variable, name, Unknown::Open { name, cycle }),
            Variable::Fixed(name) => self.named(unknowns, variable, name, Unknown::Initial { name }),
            &Variable::Choice(name) if self.choosing == Choosing::Freely => {
                let node = circuit.terms.node(variable);
                let count = self.choices_made.entry((name, node.width)).or_default();
                *count += 1;
                unknowns.variable(Unknown::Choice { name, number: *count }, node, self.first_rank)
            }
            Variable::Choice(_) => unknowns.terms.number(circuit.terms.width(variable), 0),
            &Variable::Guarded { value, .. } if circuit.leaves_choices && self.choosing != Choosing::Never => {
                return self.at(unknowns, value, cycle);
            }
            &Variable::Guarded { value, undefined } => {
                let (guarded, guard) = (self.at(unknowns, value, cycle), self.at(unknowns, undefined, cycle));
                let undefined = unknowns.terms.any([guarded.undefined, guard.value, guard.undefined]);
                return Instance { value: guarded.value, undefined };
            }
        };
        Instance { value, undefined: unknowns.terms.truth(false) }
    }

    fn named(&mut self, unknowns: &mut Unknowns<'a>, variable: Term, name: &'a str, unknown: Unknown<'a>) -> Term {
        let rank = *self.ranks.entry(variable).or_insert_with(|| {
            let count = self.namesakes.entry(name).or_insert(self.first_rank);
            *count += 1;
            *count
        });
        unknowns.variable(unknown, self.circuit.terms.node(variable), rank)
    }
}

impl<'a> Unknowns<'a> {
    fn variable(&mut self, unknown: Unknown<'a>, model: Node, rank: usize) -> Term {
        let owner = Owner { sort: (model.width, model.index_width), rank };
        *self.variables.entry((unknown, owner)).or_insert_with(|| self.terms.variable_like(model))
    }

    /// The unknowns that `term` depends on.
    pub fn under(&self, term: Term) -> impl Iterator<Item = (Unknown<'a>, Term)> {
        let variables = self.terms.variables([term]);
        let all = self.variables.iter().map(|(&(unknown, _), &variable)| (unknown, variable));
        all.filter(move |(_, variable)| variables.binary_search(variable).is_ok())
    }
}
