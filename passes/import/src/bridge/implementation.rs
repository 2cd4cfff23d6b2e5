//! What is checked: a netlist or an MLIR function, with its inputs tied.

use std::ops::Range;

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms, wiring};
use indexmap::IndexMap;
use itertools::Itertools;

use super::expression::Scope;
use super::function::Function;
use super::operands::{Operands, some_of};

/// Ties are read in the `scope` that is given.
pub trait Implementation {
    /// A mistake in a tie is reported even if no result depends on it.
    fn require_values(&self, _scope: Scope) -> Result<()> {
        Ok(())
    }

    fn signal(&self, scope: Scope, name: &str, cycle: u32) -> Result<Option<Term>>;

    /// The number of the lowest bit of a signal. `None` if its bits are numbered from the top.
    fn lowest_bit(&self, _name: &str) -> Option<i128> {
        Some(0)
    }

    /// Whether `name` is more than what the bridge puts in.
    fn computes(&self, name: &str) -> bool;

    /// The bit that is 1 where one of these bits of `name` has no value.
    fn poison(&self, t: &Terms, _name: &str, _bits: Range<u32>) -> Term {
        t.truth(false)
    }

    /// Its ports, for a message.
    fn listed(&self) -> String;

    fn note(&self) -> Option<String> {
        None
    }

    /// Each `x` that was met so far.
    fn undefined(&self) -> Undefined {
        Undefined::default()
    }

    /// By cycle, the registers that were unrolled whole for a serial unit's sake.
    fn registers(&self) -> Vec<Vec<Term>> {
        Vec::new()
    }

    /// The inner values that the results were built from.
    fn values(&self, scope: Scope) -> Vec<(Label, Term)>;
}

/// A function has no cycles, so its arguments are worked out at once, and from the oracle's operands alone.
pub fn applied(operands: &Operands, function: Function) -> Result<Function> {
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
        (0..port.lanes.len() as u32).map(move |number| wiring::part(t, whole, number * width, width))
    });
    let lanes = lanes.collect_vec();
    Ok(function.apply(t, &lanes))
}

impl Implementation for Function {
    fn signal(&self, scope: Scope, name: &str, _: u32) -> Result<Option<Term>> {
        let port = self.results.get(name).or(self.arguments.get(name));
        Ok(port.map(|port| wiring::join(scope.t, &port.lanes.iter().map(|lane| lane.value).collect_vec())))
    }

    fn computes(&self, name: &str) -> bool {
        self.results.contains_key(name)
    }

    fn poison(&self, t: &Terms, name: &str, bits: Range<u32>) -> Term {
        let Some(port) = self.results.get(name) else { return t.truth(false) };
        let size = t.width(port.lanes[0].value);
        let lanes = port.lanes.iter().take(bits.end.div_ceil(size) as usize).skip((bits.start / size) as usize);
        t.any(lanes.map(|lane| lane.poison))
    }

    fn listed(&self) -> String {
        some_of(self.arguments.keys().chain(self.results.keys()))
    }

    fn values(&self, _: Scope) -> Vec<(Label, Term)> {
        self.values.clone()
    }
}
