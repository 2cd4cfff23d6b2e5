//! The promises that a function or a call makes for code that has no body here.
//!
//! The two sides run such code alike. So the later may promise of it what it declares itself, or what the earlier promises
//! on every way to it.

use cgra_tv_ir::error::Error;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::conduct::stated_effects;
use super::is_call;
use super::survey::{Survey, conventions, passthrough_name};
use super::table::{self, Role};
use crate::ir::{Attribute, Op};
use crate::semantics::effects::is_opaque;
use crate::semantics::pointer::routines::Routine;

/// Each with the attributes that make it. The first is its name.
const CLAIMS: [&[&str]; 7] = [
    &["no_unwind", "nounwind"],
    &["will_return", "willreturn"],
    &["nosync"],
    &["nocallback"],
    &["norecurse", "nocallback"],
    &["nofree"],
    &["memory_effects", "llvm.readnone"],
];

/// One of [`CLAIMS`], as `op` makes it.
#[derive(Clone, Copy)]
struct Claim<'a> {
    names: &'static [&'static str],
    op: &'a Op,
}

impl Claim<'_> {
    fn is_made_by(self, other: &Op) -> bool {
        if self.names[0] == "memory_effects" {
            // What is done through arguments is for `conduct` to judge.
            let both = stated_effects(other).zip(stated_effects(self.op));
            return both.is_some_and(|(done, allowed)| done.iter().zip(allowed).skip(1).all(|(a, b)| a & !b == 0));
        }
        let passed = if let Some(Attribute::List(all)) = other.attribute("passthrough") { &all[..] } else { &[] };
        self.names.iter().any(|name| other.attribute(name).is_some())
            || passed.iter().any(|entry| self.names.contains(&passthrough_name(entry)))
    }
}

impl<'a> Survey<'a> {
    fn callee(&self, op: &Op) -> Option<&'a Op> {
        self.module?.symbol(op.string("callee").ok().filter(|_| is_call(op))?)
    }

    /// The names of the declarations and of the ops with effects that `start` reaches, but not by way of one that `ends`.
    fn outside(&self, start: &'a Op, ends: &dyn Fn(&Op) -> bool) -> FxHashSet<&'a str> {
        let (mut found, mut seen, mut pending) = (FxHashSet::default(), FxHashSet::default(), vec![start]);
        while let Some(op) = pending.pop() {
            if ends(op) || Routine::of(op, self.module).is_some() {
                continue;
            } else if op.name.ends_with(".func") && op.blocks.is_empty() {
                found.extend(op.string("sym_name").ok());
            } else if ["vector.print", "cf.assert"].contains(&op.name.as_str()) || is_opaque(op, self.library) {
                found.insert(op.name.as_str());
            }
            pending.extend(op.children().chain(self.callee(op).filter(|&own| seen.insert(std::ptr::from_ref(own)))));
        }
        found
    }

    /// Those that are about some code which does not make them itself, with the names of that code.
    fn open_claims(&self) -> Vec<(Claim<'a>, FxHashSet<&'a str>)> {
        if self.outside(self.function, &|_| false).is_empty() {
            return Vec::new();
        }
        let ops = self.symbols.iter().flat_map(|symbol| symbol.walk());
        let makers = ops.filter(|op| is_call(op) || op.name.ends_with(".func"));
        let claims = makers.flat_map(|op| CLAIMS.map(|names| Claim { names, op }));
        let with_subjects = claims
            .filter(|claim| claim.is_made_by(claim.op))
            .map(|claim| (claim, self.outside(claim.op, &|op| !std::ptr::eq(op, claim.op) && claim.is_made_by(op))));
        with_subjects.filter(|(_, subjects)| !subjects.is_empty()).collect()
    }
}

/// One of the later side that the earlier does not make.
pub fn later_claim(old: &Survey, new: &Survey) -> Option<Error> {
    new.open_claims().into_iter().find_map(|(claim, subjects)| {
        let unclaimed = old.outside(old.function, &|op| claim.is_made_by(op));
        // One that the earlier side lacks may be what any of its effects was lowered to.
        let known = old.outside(old.function, &|_| false);
        let is_open = |name: &&str| unclaimed.contains(name) || !unclaimed.is_empty() && !known.contains(name);
        let subject = subjects.into_iter().filter(is_open).min()?;
        let reason = format!("only the later program makes the promise {} for {subject}", claim.names[0]);
        Some(Error::unmodelled(claim.op.place(), reason))
    })
}

/// One of the earlier side that unknown code may break in a counterexample, where it may write memory and end the run.
pub fn earlier_claim(old: &Survey) -> Option<Error> {
    let mut claims = old.open_claims().into_iter().map(|(claim, _)| claim);
    let claim = claims.find(|claim| ["memory_effects", "will_return"].contains(&claim.names[0]))?;
    let reason = format!("the sides differ, but perhaps only where the promise {} is broken", claim.names[0]);
    Some(Error::unmodelled(claim.op.place(), reason))
}

/// A function of C's library means what C says, so its declaration may make no promise that it did not make before.
pub fn changed_routine(old: &Survey, new: &Survey) -> Option<Error> {
    let calls = new.symbols.iter().flat_map(|symbol| symbol.walk()).filter(|op| Routine::of(op, new.module).is_some());
    calls.filter_map(|call| new.callee(call)).unique_by(|&own| std::ptr::from_ref(own)).find_map(|declaration| {
        let routine = declaration.string("sym_name").ok()?;
        let before = old.module.and_then(|module| module.symbol(routine));
        let (name, _) = declaration.attributes.iter().find(|(name, value)| {
            let says_nothing = match table::of_op(&declaration.name, name) {
                Some(Role::Modelled | Role::Meaningless) => true,
                Some(Role::Convention) => conventions(declaration).iter().all(|site| site.name != name),
                _ => false,
            };
            !says_nothing && before.and_then(|before| before.attribute(name)) != Some(value)
        })?;
        Some(Error::unmodelled(declaration.place(), format!("the attribute {name} of @{routine} changed")))
    })
}

/// A call of `malloc` or the like that need not be of C's function.
pub fn replaced_routine(survey: &Survey) -> Option<Error> {
    let forbids = |function: &Op| {
        let Some(Attribute::List(all)) = function.attribute("passthrough") else { return false };
        all.iter().any(|entry| ["nobuiltin", "no-builtins"].contains(&passthrough_name(entry)))
    };
    let ops = survey.symbols.iter().flat_map(|&symbol| symbol.walk().map(move |op| (symbol, op)));
    ops.filter(|(_, op)| Routine::of(op, survey.module).is_some()).find_map(|(caller, call)| {
        let callee = survey.callee(call).filter(|callee| forbids(callee) || forbids(caller))?;
        let reason = format!("under nobuiltin, @{} need not be C's function", callee.string("sym_name").ok()?);
        Some(Error::unmodelled(call.place(), reason))
    })
}
