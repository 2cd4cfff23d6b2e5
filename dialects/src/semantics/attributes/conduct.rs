//! The promises of what a function does with pointers, as far as its text shows them to be kept.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::is_call;
use super::survey::Site;
use super::table::Promise;
use crate::ir::{Attribute, Op};
use crate::semantics::pointer::flow::{self, Flow, by_value};
use crate::semantics::pointer::routines::Routine;
use crate::semantics::pointer::usage::Usages;

const READ: u8 = 1;
const WRITE: u8 = 2;
const BOTH: u8 = READ | WRITE;

/// The memory of the arguments, that which no other function can reach, the rest, and three special parts of the rest.
const KINDS: [&str; 6] = ["argMem", "inaccessibleMem", "other", "errnoMem", "targetMem0", "targetMem1"];

/// What may be done to each of [`KINDS`].
type Effects = [u8; KINDS.len()];

pub struct Conduct<'a> {
    pub flow: Flow<'a>,
    pub usages: Usages,
}

/// Of the functions of one module, each by itself.
pub struct Conducts<'a> {
    module: Option<&'a Op>,
    known: FxHashMap<*const Op, Rc<Conduct<'a>>>,
}

pub fn stated_effects(op: &Op) -> Option<Effects> {
    let Some(Attribute::Other(text)) = op.attribute("memory_effects") else {
        return op.attribute("llvm.readnone").map(|_| Effects::default());
    };
    Some(KINDS.map(|kind| {
        let word =
            text.split(&format!("{kind} = ")).nth(1).and_then(|rest| rest.split([',', '>']).next()).unwrap_or_default();
        u8::from(word.contains("read")) * READ + u8::from(word.contains("write")) * WRITE
    }))
}

fn effects_of(routine: Routine) -> Effects {
    let [passed, hidden] = match routine {
        Routine::Alloca => [0, 0],
        Routine::Malloc | Routine::Calloc | Routine::AlignedAlloc => [0, BOTH],
        Routine::Free => [BOTH, BOTH],
        Routine::Set => [WRITE, 0],
        Routine::Copy | Routine::Move => [BOTH, 0],
        Routine::StringLength => [READ, 0],
    };
    [passed, hidden, 0, 0, 0, 0]
}

impl Conduct<'_> {
    fn touches(&self, site: &flow::Site) -> u8 {
        let Some(usage) = self.usages.sites.get(site) else { return 0 };
        let own = usage.accesses.iter().map(|access| if access.writes { WRITE } else { READ });
        own.fold(if usage.escapes || usage.is_freed { BOTH } else { 0 }, |all, one| all | one)
    }

    /// Also by a pointer to it that is stored in the caller's memory, and loaded again.
    fn touches_by_any_way(&self, site: &flow::Site) -> u8 {
        let holders = self.flow.contents.iter().filter(|(holder, _)| !matches!(holder, flow::Site::Local(_)));
        let is_stored = holders.flat_map(|(_, stored)| stored.values()).any(|targets| targets.contains_key(site));
        self.touches(site) | if is_stored { self.touches(&flow::Site::Loaded) } else { 0 }
    }

    /// Whether `call`, which is in `caller`, may be given a way to the stack frame of that.
    pub fn passes_frame(&self, call: &Op, caller: &Op) -> bool {
        let is_copied = |position: usize| by_value(call, position).is_some();
        let inside = |site: &flow::Site| self.flow.stored_at(site, flow::Offset::ANY).into_keys();
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::new());
        for (position, operand) in call.operands.iter().enumerate() {
            for site in self.flow.all_targets(operand).into_iter().flat_map(flow::Targets::into_keys) {
                if is_copied(position) { pending.extend(inside(&site)) } else { pending.push(site) }
            }
        }
        while let Some(site) = pending.pop() {
            if reached.insert(site.clone()) {
                pending.extend(inside(&site));
            }
        }
        let allocas = caller.walk().filter(|op| op.name == "llvm.alloca").map(|op| &op.results[0]);
        let arguments = caller.blocks.iter().take(1).flat_map(|entry| &entry.arguments).map(|(value, _)| value);
        allocas.chain(arguments).any(|value| reached.contains(&flow::Site::Local(value.number)))
    }

    /// The calls of functions without a body.
    fn external_calls(&self) -> impl Iterator<Item = &Op> {
        self.flow.ops.iter().copied().filter(|op| is_call(op) && self.flow.callee(op).is_none())
    }

    fn effects(&self) -> Effects {
        let (mut effects, symbol) = (Effects::default(), |name: &str| self.flow.module?.symbol(name));
        for site in self.usages.sites.keys() {
            match site {
                flow::Site::Argument(_) => effects[0] |= self.touches(site),
                flow::Site::Global(name)
                    if symbol(name).is_some_and(|global| global.attribute("constant").is_some()) => {}
                flow::Site::Null | flow::Site::Local(_) => {}
                _ => effects[2] |= self.touches(site),
            }
        }
        for call in self.external_calls() {
            let stated = || stated_effects(call).or_else(|| stated_effects(symbol(call.string("callee").ok()?)?));
            let own = self.flow.routine(call).map(effects_of).or_else(stated).unwrap_or([BOTH; KINDS.len()]);
            effects.iter_mut().zip(own).skip(1).for_each(|(all, own)| *all |= own);
        }
        effects
    }

    pub fn written_globals(&self) -> impl Iterator<Item = &str> {
        self.usages.sites.iter().filter_map(|(site, usage)| match site {
            flow::Site::Global(name) if usage.is_captured || self.touches(site) & WRITE != 0 => Some(&**name),
            _ => None,
        })
    }
}

impl<'a> Conducts<'a> {
    pub fn new(module: Option<&'a Op>) -> Self {
        Self { module, known: FxHashMap::default() }
    }

    pub fn of(&self, function: &'a Op) -> Rc<Conduct<'a>> {
        self.known.get(&std::ptr::from_ref(function)).cloned().unwrap_or_else(|| {
            let flow = Flow::of(function, self.module);
            Rc::new(Conduct { usages: flow.usages(), flow })
        })
    }

    /// So that it is not worked out again.
    pub fn remember(&mut self, function: &'a Op) {
        self.known.insert(function, self.of(function));
    }

    /// The function that an attribute of `op` is about.
    pub fn subject(&self, op: &'a Op) -> Option<&'a Op> {
        if is_call(op) { self.module?.symbol(op.string("callee").ok()?) } else { Some(op) }
    }

    pub fn keeps(&self, promise: Promise, site: &Site<'a>) -> bool {
        let allows = |done: Effects| {
            let allowed = stated_effects(site.op).filter(|_| site.name == "memory_effects").unwrap_or_default();
            done.iter().zip(allowed).all(|(done, allowed)| done & !allowed == 0)
        };
        if let Some(routine) = Routine::of(site.op, self.module) {
            let position = site.parameter.map(|(_, position)| position);
            let is_written = routine != Routine::StringLength && position == Some(0);
            return match promise {
                Promise::MemoryEffects => allows(effects_of(routine)),
                Promise::NoRead => is_written && routine != Routine::Free,
                Promise::NoWrite => !is_written,
                Promise::NoEscape if site.name == "llvm.nofree" => routine != Routine::Free,
                Promise::NoEscape => !is_written || site.op.results.is_empty(),
                Promise::NoAlias => routine.allocates(),
                _ => false,
            };
        }
        let Some(function) = self.subject(site.op) else { return false };
        if function.blocks.is_empty() {
            let declared = match site.parameter {
                Some((list, position)) => function.parameter_attribute(list, position, site.name),
                None => function.attribute(site.name),
            };
            return promise != Promise::NoAlias && declared == Some(site.value);
        }
        let conduct = self.of(function);
        match (promise, site.parameter) {
            (Promise::MemoryEffects, _) if site.name == "nofree" => conduct.external_calls().all(|call| {
                let says_so = |callee: &Op| format!("{:?}", callee.attribute("passthrough")).contains("\"nofree\"");
                conduct
                    .flow
                    .routine(call)
                    .map_or_else(|| self.subject_of(call).is_some_and(says_so), |routine| routine != Routine::Free)
            }),
            (Promise::MemoryEffects, _) => allows(conduct.effects()),
            (Promise::NoAlias, Some(("res_attrs", _))) => {
                let mut returned = conduct.usages.sites.iter().filter(|(_, usage)| usage.is_returned);
                returned.all(|(site, _)| matches!(site, flow::Site::Local(_) | flow::Site::Null))
            }
            (_, Some(("arg_attrs", position)))
                if let Some((argument, _)) = function.blocks[0].arguments.get(position) =>
            {
                let is_copy = by_value(function, position).is_some();
                let own = if is_copy { flow::Site::Local(argument.number) } else { flow::Site::Argument(position) };
                let usage = conduct.usages.sites.get(&own).cloned().unwrap_or_default();
                // The first write to a copy is the one that makes it.
                let is_only_made =
                    is_copy && !usage.escapes && usage.accesses.iter().filter(|access| access.writes).count() == 1;
                let touches = conduct.touches_by_any_way(&own) & if is_only_made { READ } else { BOTH };
                argument.value_type.pointers() > 0
                    && match promise {
                        Promise::NoRead => touches & READ == 0,
                        Promise::NoWrite => touches & WRITE == 0,
                        Promise::NoAccess => touches == 0,
                        Promise::NoEscape if site.name == "llvm.nofree" => !usage.is_freed && !usage.escapes,
                        Promise::NoEscape => !usage.is_captured,
                        _ => false,
                    }
            }
            _ => false,
        }
    }

    fn subject_of(&self, call: &Op) -> Option<&'a Op> {
        self.module?.symbol(call.string("callee").ok()?)
    }
}
