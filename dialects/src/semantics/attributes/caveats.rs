//! What the attributes of two functions leave of a verdict that was reached without them.

use std::cell::LazyCell;

use cgra_tv_check::{Status, Verdict};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Caller;
use itertools::Itertools;

use super::outside::{changed_routine, earlier_claim, later_claim, replaced_routine};
use super::overlaps::Overlaps;
use super::survey::{Site, Survey, conventions, is_same, promises_to_end};
use super::table::Promise;
use super::written_globals;
use crate::ir::{Attribute, Op, Type};
use crate::semantics::pointer::{flow, is_known_constant};
use crate::semantics::{self, Library};
use crate::{exports, symbols};

/// A promise only takes behaviours away from its side. So ignoring one of the earlier side keeps a proof true, but a
/// counterexample may break it. With one of the later side it is the other way round.
#[derive(Clone, Default)]
pub struct Caveats {
    against_proof: Option<Error>,
    against_refutation: Option<Error>,
}

impl Caveats {
    /// Fails if some attribute leaves the meaning of either function open.
    pub fn of(functions: [&Op; 2], library: &Library) -> Result<Self> {
        let [old, new] = functions.map(|function| Survey::of(function, function.scope.as_deref(), library));
        let (old, new) = (old?, new?);
        let unlisted = old
            .unlisted
            .clone()
            .or(new.unlisted.clone())
            .or_else(|| [&old, &new].into_iter().find_map(replaced_routine));
        let against_proof = (unlisted.clone())
            .or_else(|| lost_visibility(functions))
            .or_else(|| changed_convention(functions))
            .or_else(|| later_promise(&old, &new))
            .or_else(|| later_claim(&old, &new))
            .or_else(|| changed_routine(&old, &new))
            .or_else(|| merged_global(&old, &new))
            .or_else(|| added_noundef(&old, &new))
            .or_else(|| changed_variable(&old, &new));
        let against_refutation = unlisted
            .or_else(|| earlier_promise(&old))
            .or_else(|| earlier_claim(&old))
            .or_else(|| unreal_contents(&old, &new));
        Ok(Self { against_proof, against_refutation })
    }

    /// For a function whose later side is no function. `chooser` is an op that may give other results than the usual ones.
    pub(crate) fn of_source(function: &Op, library: &Library, caller: Caller, chooser: Option<&Op>) -> Result<Self> {
        let own = Survey::with_pointers(function, function.scope.as_deref(), library, caller.has_narrow_pointers)?;
        let choice =
            chooser.map(|op| Error::unmodelled(op.place(), "the sides differ, but perhaps only as this op may"));
        let against_refutation = own.unlisted.clone().or_else(|| earlier_promise(&own)).or(choice);
        Ok(Self { against_proof: own.unlisted, against_refutation })
    }

    /// `check`, or the *unknown* that is left of it.
    pub fn applied_to(self, check: Verdict) -> Verdict {
        let caveat = match check.status() {
            Status::Proved | Status::Bounded => self.against_proof,
            Status::Refuted => self.against_refutation,
            Status::Unknown => None,
        };
        caveat.map_or(check, |error| Verdict::unknown(error.message).at(error.place))
    }
}

/// Other files must find a public function where it was.
fn lost_visibility([before, after]: [&Op; 2]) -> Option<Error> {
    let exposure = |function: &Op| function.attribute("visibility_").and_then(Attribute::bits).unwrap_or(0);
    let has_wrapper = |function: &Op| function.attribute("llvm.emit_c_interface").is_some();
    let (old, new) = (symbols::linkage(before), symbols::linkage(after));
    let problem = match () {
        () if symbols::is_hidden(before) => return None,
        () if symbols::is_hidden(after) => "it is no longer public".into(),
        () if symbols::path(before) != symbols::path(after) => "it moved to another module".into(),
        () if old != new => format!("its linkage changed from {old} to {new}"),
        () if exposure(before) != exposure(after) => "its visibility to the linker changed".into(),
        () if unnamed(after) > unnamed(before) && (unnamed(after) == UNNAMED_EVERYWHERE || is_address_taken(after)) => {
            "it gained unnamed_addr, so its address may be that of another".into()
        }
        () if has_wrapper(before) && !has_wrapper(after) => "it lost llvm.emit_c_interface".into(),
        () => return None,
    };
    Some(Error::unmodelled(after.place(), problem))
}

/// The value of `unnamed_addr` by which an address means nothing in other modules either.
const UNNAMED_EVERYWHERE: u64 = 2;

fn unnamed(symbol: &Op) -> u64 {
    symbol.attribute("unnamed_addr").and_then(Attribute::bits).unwrap_or(0)
}

fn is_address_taken(function: &Op) -> bool {
    let mut ops = function.scope.iter().flat_map(|module| module.walk());
    ops.any(|op| op.name == "llvm.mlir.addressof" && op.string("global_name").ok() == symbols::name_of(function))
}

/// A global with `unnamed_addr` may share its address with another. That shows if the later function compares it with
/// another global, or lets an address be seen that was the global's own before.
fn merged_global(old: &Survey, new: &Survey) -> Option<Error> {
    let conduct = LazyCell::new(|| new.conduct());
    let may_show = |global: &&&Op| {
        let Some(name) = symbols::name_of(global) else { return false };
        let (own, before) = (flow::Site::Global(name.into()), old.module.and_then(|module| module.symbol(name)));
        let is_other = |site: &flow::Site| matches!(site, flow::Site::Global(_)) && *site != own;
        let tells_apart = |op: &&Op| {
            let sites = op.operands.iter().flat_map(|operand| conduct.flow.targets(operand).into_keys()).collect_vec();
            op.name == "llvm.ptrtoint"
                && sites.contains(&own)
                && conduct.usages.sites.iter().any(|(site, usage)| is_other(site) && usage.is_compared)
                || op.name == "llvm.icmp" && sites.contains(&own) && sites.iter().any(is_other)
        };
        let is_captured = conduct.usages.sites.get(&own).is_some_and(|usage| usage.is_captured);
        is_captured
            && (before.is_some_and(|before| unnamed(before) < unnamed(global))
                || conduct.flow.ops.iter().any(tells_apart))
    };
    let global = new.symbols.iter().filter(|own| own.name == "llvm.mlir.global" && unnamed(own) > 0).find(may_show)?;
    Some(Error::unmodelled(global.place(), "the address of this global is seen, which unnamed_addr leaves open"))
}

fn changed_convention(functions: [&Op; 2]) -> Option<Error> {
    let [old, new] = functions.map(conventions);
    let is_in = |site: &Site, all: &[Site]| all.iter().any(|other| is_same(site, other));
    let changed = old.iter().chain(&new).find(|site| !is_in(site, &old) || !is_in(site, &new));
    let [old_spaces, new_spaces] = functions.map(|function| {
        function.argument_types().into_iter().chain(function.result_types()).map(Type::memory_space).collect_vec()
    });
    let what = match changed {
        Some(site) => format!("the attribute {}", site.described()),
        None if old_spaces.iter().zip(&new_spaces).any(|(old, new)| old != new) => "a memory space".into(),
        None => return None,
    };
    Some(Error::unmodelled(functions[1].place(), format!("{what} changed, and with it how the function is called")))
}

fn later_promise(old: &Survey, new: &Survey) -> Option<Error> {
    // A proof shows that the later function ends wherever the earlier one does.
    let ends = LazyCell::new(|| !new.may_run_for_ever(false) || !old.may_run_for_ever(true) || ends_alike(old, new));
    let overlaps = LazyCell::new(|| (Overlaps::of(old), Overlaps::of(new)));
    let was_made =
        |site: &Site| old.promises.iter().any(|(_, other)| old.is_on_own_argument(other) && is_same(site, other));
    let is_implied = |(promise, site): &&(Promise, Site)| match promise {
        Promise::Termination => *ends,
        Promise::Overlap | Promise::NoAlias if !new.contents.has_memrefs => overlaps.1.is_implied(site, &overlaps.0),
        // Whether these are broken depends only on the arguments and the results, which the two sides share.
        Promise::OfCaller | Promise::Other => new.is_on_own_argument(site) && was_made(site),
        _ => false,
    };
    let (promise, site) = new.promises.iter().find(|promise| !is_implied(promise))?;
    let what = match promise {
        Promise::Alignment => "a promise of alignment".into(),
        _ => format!("the promise {}", site.described()),
    };
    Some(Error::unmodelled(site.op.place(), format!("{what} in the later program is not modelled")))
}

/// Whether the two have the same functions and loops, and the later promises only of those that they end of which the
/// earlier does.
fn ends_alike(old: &Survey, new: &Survey) -> bool {
    let (before, after) = (promises_to_end(old), promises_to_end(new));
    let is_covered = |(name, old): &(String, Vec<bool>), (other, new): &(String, Vec<bool>)| {
        name == other && old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old >= new)
    };
    before.len() == after.len() && before.iter().zip(&after).all(|(old, new)| is_covered(old, new))
}

/// A counterexample is a run that ends, on buffers that exist, so it breaks no promise of either.
fn earlier_promise(old: &Survey) -> Option<Error> {
    let overlaps = LazyCell::new(|| Overlaps::of(old));
    let may_be_broken = |(promise, site): &&(Promise, Site)| match promise {
        Promise::Termination => false,
        Promise::Overlap | Promise::NoAlias if !old.contents.has_memrefs => !overlaps.holds_apart(site),
        _ => site.name != "llvm.nonnull",
    };
    let (_, site) = old.promises.iter().find(may_be_broken)?;
    let reason = format!("the sides differ, but perhaps only where the promise {} is broken", site.described());
    Some(Error::unmodelled(site.op.place(), reason))
}

/// The checker takes no argument to be poison, and so misses what a new `llvm.noundef` does to one that is.
fn added_noundef(old: &Survey, new: &Survey) -> Option<Error> {
    let [before, after] =
        [old, new].map(|side| side.modelled_promises.iter().filter(|site| site.name == "llvm.noundef"));
    let stated = before.clone().filter(|site| old.is_on_own_argument(site)).count();
    let is_stated = old.function.blocks.first().is_some_and(|entry| entry.arguments.len() == stated);
    let known: rustc_hash::FxHashSet<_> = before.map(|site| (site.symbol(), site.parameter)).collect();
    let added = after.filter(|_| !is_stated).find(|site| !known.contains(&(site.symbol(), site.parameter)))?;
    Some(Error::unmodelled(added.op.place(), format!("only the later program has the promise {}", added.described())))
}

fn is_table(global: &Op) -> bool {
    if global.name == "llvm.mlir.global" { is_known_constant(global) } else { semantics::is_table(global) }
}

/// The globals of a side whose contents the caller chooses, each with its namesake on the other side.
fn variables<'a>(side: &Survey<'a>, other: &Survey<'a>) -> Vec<(&'a Op, Option<&'a Op>)> {
    let own = side.symbols.iter().filter(|symbol| symbol.name.ends_with(".global") && !is_table(symbol));
    own.map(|&global| (global, other.module.and_then(|module| module.symbol(symbols::name_of(global)?)))).collect()
}

/// A proof is for any first contents, the same on both sides, which they would not be on the first call.
fn changed_variable(old: &Survey, new: &Survey) -> Option<Error> {
    let is_changed = |(after, before): &(&Op, Option<&Op>)| {
        before.is_some_and(|before| exports::change_of_global(before, after).is_some())
    };
    let (global, _) = variables(new, old).into_iter().find(is_changed)?;
    Some(Error::unmodelled(global.place(), "this global changed"))
}

/// A global to which a counterexample may give contents that it never has.
fn unreal_contents(old: &Survey, new: &Survey) -> Option<Error> {
    let written = new.symbols.iter().flat_map(|symbol| written_globals(symbol)).collect_vec();
    let is_constant = |global: &Op| global.attribute("constant").is_some();
    let is_written = |global: &Op| symbols::name_of(global).is_some_and(|name| written.iter().any(|own| own == name));
    let keeps_initial_value = |global: &Op| {
        let has_writer = || {
            symbols::name_of(global).zip(old.module).is_none_or(|(name, module)| symbols::may_be_written(name, module))
        };
        (global.attribute("initial_value").or(global.attribute("value")).is_some() || !global.blocks.is_empty())
            && (is_constant(global) || symbols::is_private(global) && !has_writer())
    };
    let earlier = variables(old, new)
        .into_iter()
        .find(|&(global, later)| !is_written(global) && (keeps_initial_value(global) || later.is_some_and(is_table)));
    let later = variables(new, old).into_iter().find(|&(global, earlier)| {
        earlier.map_or(symbols::is_private(global), is_table) && !(is_constant(global) && is_written(global))
    });
    let (global, _) = earlier.or(later)?;
    Some(Error::unmodelled(
        global.place(),
        "the sides differ, but perhaps only for contents that this global never has",
    ))
}
