//! What is checked: a netlist or an MLIR function, with its inputs tied.

use std::ops::Range;

use cgra_tv_import::verilog::Netlist;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::bridge::expression::Declared;
use crate::bridge::file::{Kind, Tie};
use crate::bridge::function::{Function, Port};
use crate::bridge::library::Library;
use crate::bridge::operands::{Operands, some_of, timed};
use crate::bridge::run::{Driver, Run, Target, Unrolling};
use crate::bridge::words;

pub enum Implementation<'a> {
    Rtl(Box<Unrolling<'a>>),
    Function(Function),
}

fn joined(t: &Terms, port: &Port) -> Term {
    words::join(t, &port.lanes.iter().map(|lane| lane.value).collect_vec())
}

fn targets<'a>(operands: &Operands, netlist: &Netlist, ties: &'a IndexMap<String, Tie>) -> Result<Vec<Target<'a>>> {
    let declared = |name: &str| Some(Declared { width: netlist.width(name)?, lowest: netlist.signals[name].lowest });
    let missing = |name: &str| {
        format!("{} has no signal {name}; its ports are {}", netlist.top.name, some_of(netlist.ports.iter()))
    };
    let target = |tie: &'a Tie| {
        let (name, low, width) = operands.scope().target(&tie.target, &declared, &missing)?;
        Ok(Target { name, low, width, tie })
    };
    ties.values().map(target).collect()
}

/// A function has no cycles, so its arguments are worked out at once, and from the oracle's operands alone.
fn applied(operands: &Operands, function: Function) -> Result<Function> {
    let (t, instruction) = (operands.t, operands.instruction);
    if let Some(value) = instruction.start.values().map(|tie| &tie.value).chain(&instruction.latency).next() {
        return Err(Error::bad_input(&value.place, "a function has no registers and no latency"));
    }
    if let Some(clock) = &instruction.clock {
        return Err(clock.error("a function has no clock"));
    }
    let (mut given, arguments) = (IndexMap::new(), &function.arguments);
    for tie in instruction.drive.values() {
        let name = tie.target.text.trim();
        let Some(port) = arguments.get(name) else {
            return Err(tie
                .target
                .error(format!("one of the arguments is expected, whole: {}", some_of(arguments.keys()))));
        };
        if given.insert(name, operands.scope().word(&tie.value, 0, port.width(t))?).is_some() {
            return Err(tie.target.error("this argument is given a value twice"));
        }
    }
    let lanes = arguments.iter().flat_map(|(name, port)| {
        let whole = given.get(name.as_str()).copied().unwrap_or_else(|| operands.open(name, port.width(t), 0));
        let width = t.width(port.lanes[0].value);
        (0..port.lanes.len() as u32).map(move |number| words::part(t, whole, number * width, width))
    });
    let lanes = lanes.collect_vec();
    Ok(function.apply(t, &lanes))
}

impl<'a> Implementation<'a> {
    pub fn new(library: &'a Library, operands: &Operands<'a>) -> Result<Self> {
        let (t, instruction, side) = (operands.t, operands.instruction, &operands.instruction.implementation);
        if let Kind::Mlir(file) = side.kind("implementation", &instruction.place)? {
            return applied(operands, Function::new(t, library.function(file, side, instruction)?)?)
                .map(Self::Function);
        }
        let netlist = library.netlist(side)?;
        let [drives, starts] = [&instruction.drive, &instruction.start].map(|ties| targets(operands, netlist, ties));
        Unrolling::new(operands, netlist, drives?, starts?).map(|state| Self::Rtl(state.into()))
    }

    pub fn require_values(&self, driver: &dyn Driver) -> Result<()> {
        if let Self::Rtl(state) = self { Run { state, driver }.require_values() } else { Ok(()) }
    }

    pub fn signal(&self, t: &Terms, driver: &dyn Driver, name: &str, cycle: u32) -> Result<Option<Term>> {
        match self {
            Self::Rtl(state) => Run { state, driver }.signal(name, cycle),
            Self::Function(function) => {
                Ok(function.results.get(name).or(function.arguments.get(name)).map(|port| joined(t, port)))
            }
        }
    }

    pub fn lowest_bit(&self, name: &str) -> Option<i128> {
        match self {
            Self::Rtl(state) if let Some(signal) = state.netlist.signals.get(name) => signal.lowest,
            _ => Some(0),
        }
    }

    /// Whether `name` is more than what the bridge puts in.
    pub fn computes(&self, name: &str) -> bool {
        match self {
            Self::Rtl(state) => !name.contains("::") && state.computes(name),
            Self::Function(function) => function.results.contains_key(name),
        }
    }

    /// The bit that is 1 where one of these bits of `name` has no value.
    pub fn poison(&self, t: &Terms, name: &str, bits: Range<u32>) -> Term {
        match self {
            Self::Function(function) if let Some(port) = function.results.get(name) => {
                let size = t.width(port.lanes[0].value);
                let lanes = port.lanes.iter().take(bits.end.div_ceil(size) as usize).skip((bits.start / size) as usize);
                t.any(lanes.map(|lane| lane.poison))
            }
            _ => t.truth(false),
        }
    }

    pub fn listed(&self) -> String {
        match self {
            Self::Rtl(state) => some_of(state.netlist.ports.iter()),
            Self::Function(function) => some_of(function.arguments.keys().chain(function.results.keys())),
        }
    }

    pub fn note(&self) -> Option<String> {
        let Self::Rtl(state) = self else { return None };
        let cuts = state.cuts.iter().format(", ");
        (!state.cuts.is_empty()).then(|| format!("the logic that drives {cuts} is cut off, and not checked"))
    }

    /// Each `x` that was met so far.
    pub fn undefined(&self) -> Undefined {
        if let Self::Rtl(state) = self { state.undefined.borrow().clone() } else { Undefined::default() }
    }

    /// The inner values that the results were built from.
    pub fn values(&self, driver: &dyn Driver) -> Vec<(Label, Term)> {
        let state = match self {
            Self::Rtl(state) => state,
            Self::Function(function) => return function.values.clone(),
        };
        let built = Run { state, driver }
            .built()
            .into_iter()
            .sorted_by_key(|&(name, cycle, _)| (cycle, name.matches('.').count()));
        let label =
            |name, cycle| Label { text: timed(name, cycle), place: state.netlist.place_of_signal(name), tile: None };
        built.map(|(name, cycle, term)| (label(name, cycle), term)).collect()
    }
}
