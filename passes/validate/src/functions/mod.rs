//! Whether one function of upstream's dialects refines another.
//!
//! Loops are first matched statement by statement, at a cost that does not depend on their length. What is left is
//! unrolled, and what is too long for that is sampled.

mod bounded;
mod loops;
mod memory;
mod names;
mod question;
mod readings;
mod reproducer;
mod unroll;

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::explain::Waivers;
use cgra_tv_core::prover::{Engine, Prover};
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::term::Terms;
use cgra_tv_dialects::arith;
use cgra_tv_dialects::ir::{Op, Type};
use cgra_tv_dialects::mlir::isl;
use cgra_tv_dialects::semantics::{self, Interface, Library, Reading, Sort};
use itertools::Itertools;

const ALWAYS_UNDEFINED: &str = "its behaviour is always undefined, so anything refines it";
const NO_EFFECT: &str = "writes nothing and returns nothing, so there is nothing to compare";

/// How many ops are unrolled, and how many before the outputs are sampled.
const MAX_STEPS: usize = 2_000_000;
const FEW_STEPS: usize = 100_000;

pub struct Options {
    pub library: Library,
    pub may_alias: bool,
    /// How many iterations are followed of a loop whose length depends on the input.
    pub unroll: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { library: Library::default(), may_alias: false, unroll: 32 }
    }
}

struct Pair<'a> {
    name: &'a str,
    waivers: &'a Waivers,
    functions: [&'a Op; 2],
    options: &'a Options,
    prover: &'a Prover,
    reading: Rc<Reading>,
}

fn result_types(function: &Op) -> Vec<&Type> {
    let end = function.children().find(|op| op.name.ends_with(".return"));
    end.into_iter().flat_map(|end| &end.operands).map(|result| &result.value_type).collect()
}

/// The function, and all that it uses.
fn with_symbols(function: &Op) -> Vec<&Op> {
    [function]
        .into_iter()
        .chain(function.scope.iter().flat_map(|module| semantics::reached(function, module).into_values()))
        .collect()
}

pub fn check(name: &str, functions: [&Op; 2], validator: &crate::Validator) -> Result<Check> {
    readings::under_each(functions, |reading| check_under(reading, name, functions, validator))
}

fn check_under(reading: Rc<Reading>, name: &str, functions: [&Op; 2], validator: &crate::Validator) -> Result<Check> {
    let (options, prover, waivers) = (validator.functions, validator.prover, &validator.explaining.waivers);
    let pair = Pair { name, waivers, functions, options, prover, reading };
    pair.require_one_signature()?;
    let t = &Terms::default();
    let interface =
        Interface { reading: pair.reading.clone(), ..Interface::new(t, functions, options.may_alias, &|_| None)? };
    // The loops may be matched without a look at the waivers.
    let names = names::Names {
        t,
        interface: &interface,
        first: &Default::default(),
        runs: functions.map(|function| (function, &[][..])),
    };
    let inputs = if waivers.is_empty() { Vec::new() } else { names.inputs() };
    let waived = waivers.of(name, t, &|name| inputs.iter().find(|input| input.name == name).map(|input| input.word));
    waived.require_rest(name, t, t.truth(true), prover)?;
    let check = pair.verdict(t, &interface)?;
    let assumption = match options.may_alias {
        false => "memref arguments are assumed not to alias",
        true => "memref arguments may alias, unless their elements differ in width",
    };
    let is_assumed = check.verdict != Verdict::Refuted && interface.memrefs().count() > 1;
    let may_overlap = |(argument, view): (&semantics::Argument, &std::rc::Rc<semantics::View>)| {
        argument.sort.layout.as_ref().is_some_and(|layout| layout.strided.is_some())
            && view.sizes.iter().chain(&view.strides).any(|&word| !t.is_constant(word))
    };
    let is_distinct = check.verdict == Verdict::Proved && !options.may_alias && interface.memrefs().any(may_overlap);
    let notes = [
        is_assumed.then_some(assumption),
        is_distinct.then_some("the elements of a strided argument are assumed not to alias each other"),
    ];
    Ok(check.with_notes(notes.into_iter().flatten().map(String::from)))
}

impl Pair<'_> {
    fn require_one_signature(&self) -> Result<()> {
        let types = self.functions.map(|function| {
            let arguments =
                function.blocks.iter().take(1).flat_map(|entry| &entry.arguments).map(|(value, _)| &value.value_type);
            [arguments.collect_vec(), result_types(function)]
        });
        for (old, new) in types[0].iter().zip(&types[1]) {
            let sorts = |types: &[&Type], side: usize| {
                types.iter().map(|given| Sort::of(given, self.functions[side].place())).collect::<Result<Vec<_>>>()
            };
            let (before, after) = (sorts(old, 0)?, sorts(new, 1)?);
            if before.len() != after.len() || !before.iter().zip(&after).all(|(a, b)| a.holds_the_same(b)) {
                let message =
                    format!("the types changed from ({}) to ({})", old.iter().format(", "), new.iter().format(", "));
                // A pass may change a calling convention on purpose.
                let is_lowered = self.functions[0].name != self.functions[1].name;
                return Err(if is_lowered { Error::unmodelled } else { Error::broken_rule }(
                    self.functions[1].place(),
                    message,
                ));
            }
        }
        Ok(())
    }

    fn verdict(&self, t: &Terms, interface: &Interface) -> Result<Check> {
        let [old, new] = self.functions.map(with_symbols);
        let traces = self.functions.map(|function| loops::record(t, function, interface, &self.options.library));
        let is_unchanged = old.len() == new.len() && old.iter().zip(&new).all(|(old, new)| old.is_same_as(new));
        if let Some(trace) = traces[0].as_ref().ok().filter(|trace| is_unchanged && trace.has_loops()) {
            return Ok(Check::proved().with_notes(trace.is_idle().then(|| NO_EFFECT.into())));
        } else if let Some(op) = new.iter().filter(|_| !is_unchanged).find_map(|symbol| arith::fast_math_op(symbol)) {
            return Err(Error::unmodelled(op.place(), "fast-math flags in the later program are not modelled"));
        }
        let first = |symbols: &[&Op], is_wanted: fn(&&Op) -> bool| {
            symbols.iter().flat_map(|symbol| symbol.walk()).find(is_wanted).map(|op| op.place().clone())
        };
        let is_aligned = |op: &&Op| {
            op.name == "memref.assume_alignment"
                || op.attribute("alignment").is_some() && (op.name.ends_with("load") || op.name.ends_with("store"))
        };
        let may_meet_zeros = !traces[1].as_ref().is_ok_and(|trace| trace.finish.latitude == t.truth(false));
        let leaves_zeros_open = |op: &&Op| op.name.contains("maxnum") || op.name.contains("minnum");
        if let Some(place) = first(&new, is_aligned).filter(|_| !is_unchanged) {
            return Err(Error::unmodelled(&place, "a promise of alignment in the later program is not modelled"));
        } else if let Some(place) =
            first(&new, leaves_zeros_open).filter(|_| may_meet_zeros && first(&old, leaves_zeros_open).is_none())
        {
            return Err(Error::unmodelled(&place, "only the later program leaves the sign of a zero open"));
        }
        let globals = new.iter().filter(|symbol| symbol.name == "memref.global" && !semantics::is_table(symbol));
        if let Some((_, global)) = old
            .iter()
            .cartesian_product(globals)
            .find(|(old, new)| old.attribute("sym_name") == new.attribute("sym_name") && !old.is_same_as(new))
        {
            return Err(Error::unmodelled(global.place(), "this global changed"));
        }
        let mut models = None;
        let can_match = self.prover.engine() == Engine::Auto && !self.options.may_alias;
        let mismatch = match traces {
            [Ok(old), Ok(new)] if can_match && (old.has_loops() || new.has_loops()) => {
                let deadline = Instant::now() + self.prover.timeout() / 2;
                let prove =
                    || models.insert(loops::Models::new(t, interface, [old, new])?).prove(self.prover, deadline);
                match isl::until(deadline, prove) {
                    Ok(check) => return Ok(check),
                    Err(error) => Some(error.message),
                }
            }
            [old, new] => old.and(new).err().map(|error| error.message),
        };
        log::debug!("the loops are not matched: {mismatch:?}");
        let mut check = match self.unrolled(if models.is_some() { FEW_STEPS } else { MAX_STEPS })? {
            Ok(check) => check,
            Err(error) => match models.map(|models| models.sample(self, interface)) {
                None => Check::from_error(error)?,
                Some(Some(refuted)) if refuted.verdict == Verdict::Refuted => refuted,
                Some(sampled) => {
                    self.unrolled(MAX_STEPS)?.or_else(|error| sampled.map_or_else(|| Check::from_error(error), Ok))?
                }
            },
        };
        if check.verdict == Verdict::Bounded && is_unchanged {
            return Ok(Check::proved());
        } else if let Some((reason, mismatch)) =
            check.reason.as_mut().zip(mismatch).filter(|_| check.verdict != Verdict::Refuted)
        {
            *reason = format!("{reason}; the statements were not matched, since {mismatch}");
        }
        Ok(check)
    }
}
