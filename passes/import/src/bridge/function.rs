//! An MLIR function of integers and their vectors, as an oracle or an implementation.

use std::rc::Rc;

use cgra_tv_dialects::arith::result_name;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{self, Library, Machine};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Cell, Guard, Signal, Sort};
use cgra_tv_ir::term::{Copier, Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::verilog::MAX_WIDTH;

const MAX_STEPS: usize = 200_000;
/// Of a loop or a recursion that may or may not go on.
const MAX_TURNS: usize = 256;

pub struct Port {
    pub lanes: Vec<Signal>,
    pub is_vector: bool,
}

pub struct Function {
    pub arguments: IndexMap<String, Port>,
    /// Undefined behaviour makes them all poison.
    pub results: IndexMap<String, Port>,
    pub values: Vec<(Label, Term)>,
}

impl Port {
    pub fn width(&self, t: &Terms) -> u32 {
        self.lanes.iter().map(|lane| t.width(lane.value)).sum()
    }
}

fn require_integers(sort: Sort, function: &Op) -> Result<Sort> {
    if sort.layout.is_some() || sort.element.format().is_some() {
        Err(Error::unmodelled(function.place(), "a function in a bridge takes and gives integers and their vectors"))
    } else if !(1..=MAX_WIDTH as usize).contains(&(sort.lanes() * sort.element.width() as usize)) {
        Err(Error::bad_input(function.place(), format!("a value here has from 1 to {MAX_WIDTH} bits")))
    } else {
        Ok(sort)
    }
}

impl Function {
    /// Its arguments are new variables.
    pub fn new(t: &Terms, function: &Op) -> Result<Self> {
        let (interface, mut arguments) = (semantics::interface_of(t, function)?, IndexMap::new());
        for (position, argument) in interface.arguments.iter().enumerate() {
            let is_vector = !require_integers(argument.sort.clone(), function)?.shape.is_empty();
            let name = argument.name.trim_start_matches('%');
            let name = if name.starts_with(char::is_alphabetic) { name.into() } else { format!("arg{position}") };
            if arguments.insert(name, Port { lanes: argument.value.lanes().into(), is_vector }).is_some() {
                return Err(Error::bad_input(function.place(), "two arguments have one name"));
            }
        }
        let mut machine = Unroller { t, undefined: t.truth(false), steps: 0, words: Vec::new() };
        let finish = semantics::run(t, &mut machine, function, &interface, &Library::default())?;
        if t.as_number(finish.nondeterministic) != Some(0) {
            return Err(Error::unmodelled(function.place(), "the sign of a zero in this function is left open"));
        }
        let end = function.children().filter(|op| op.name.ends_with(".return")).last();
        let (returned, mut words) = (end.map_or(&[][..], |end| &end.operands), finish.words.iter());
        let mut results = IndexMap::new();
        for (position, result) in returned.iter().enumerate() {
            let sort = require_integers(result.value_type.sort(&finish.place)?, function)?;
            let lanes = words.by_ref().take(sort.lanes()).map(|word| word.signal);
            let lanes = lanes.map(|lane| Signal { poison: t.or(lane.poison, machine.undefined), ..lane }).collect_vec();
            if lanes.len() < sort.lanes() {
                return Err(Error::unmodelled(function.place(), "the function never returns"));
            }
            results.insert(result_name(position, returned.len()), Port { lanes, is_vector: !sort.shape.is_empty() });
        }
        Ok(Self { arguments, results, values: labelled(function, &machine.words) })
    }

    /// With these values for the lanes of its arguments, in order.
    pub fn apply(mut self, t: &Terms, given: &[Term]) -> Self {
        let mut copier = Copier::new(t, t);
        let lanes = self.arguments.values().flat_map(|port| &port.lanes);
        lanes.zip_eq(given).for_each(|(lane, &value)| copier.bind(lane.value, value));
        for lane in self.arguments.values_mut().chain(self.results.values_mut()).flat_map(|port| &mut port.lanes) {
            *lane = Signal { value: copier.copy(lane.value), poison: copier.copy(lane.poison) };
        }
        self.values.iter_mut().for_each(|(_, term)| *term = copier.copy(*term));
        self
    }
}

/// A value with several words, in lanes or in iterations, has them numbered.
fn labelled(function: &Op, words: &[(usize, Term)]) -> Vec<(Label, Term)> {
    let ops: FxHashMap<usize, &Op> =
        function.walk().flat_map(|op| op.results.iter().map(move |result| (result.number, op))).collect();
    let mut by_name = IndexMap::<&str, Vec<(&Op, Term)>>::new();
    for (op, word) in words.iter().filter_map(|(number, word)| Some((*ops.get(number)?, *word))) {
        by_name.entry(&op.result_name).or_default().push((op, word));
    }
    let label = |all: &[(&Op, Term)], position: usize| {
        let (op, word) = all[position];
        let text = if all.len() == 1 { op.result_name.clone() } else { format!("{}[{position}]", op.result_name) };
        (Label { text, place: op.place().clone(), tile: None }, word)
    };
    by_name.values().flat_map(|all| (0..all.len()).map(|position| label(all, position))).collect()
}

struct Unroller<'a> {
    t: &'a Terms,
    undefined: Term,
    steps: usize,
    words: Vec<(usize, Term)>,
}

fn no_memory<T>(op: &Op) -> Result<T> {
    Err(Error::unmodelled(op.place(), "a function in a bridge has no memory, apart from constant tables"))
}

impl Machine for Unroller<'_> {
    fn allocate(&mut self, _: &Rc<Buffer>) {}

    fn free(&mut self, _: &Guard, _: &Buffer, op: &Op) -> Result<()> {
        no_memory(op)
    }

    fn load(&mut self, _: &Guard, _: &Cell, op: &Op) -> Result<Signal> {
        no_memory(op)
    }

    fn store(&mut self, _: &Guard, _: &Cell, _: Signal, op: &Op) -> Result<()> {
        no_memory(op)
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, _: &Op) {
        self.undefined = self.t.or(self.undefined, self.t.and(guard.holds, condition));
    }

    fn name(&mut self, number: usize, word: Term) {
        self.words.push((number, word));
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        match self.steps {
            ..=MAX_STEPS => Ok(()),
            _ => Err(Error::unmodelled(op.place(), format!("the function unrolls to more than {MAX_STEPS} ops"))),
        }
    }

    fn may_repeat(&mut self, _: &Guard, turns: usize, op: &Op) -> Result<bool> {
        match turns {
            ..=MAX_TURNS => Ok(true),
            _ => Err(Error::unmodelled(op.place(), "a loop in a bridge needs constant bounds")),
        }
    }

    fn enter(&mut self, _: &Guard, _: &[Signal], _: &Op) -> Option<Vec<Signal>> {
        None
    }

    fn leave(&mut self, _: &Guard, _: &[Signal], _: &[Signal]) -> Vec<Signal> {
        unreachable!("every loop is unrolled")
    }
}
