//! `memory` and `extmemory`. Each port is an operator of its own, so only tokens order the accesses.

use cgra_tv_dialects::ir::{Attribute, Op, Type, Value};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::tokens::{Access, ChannelId, LiveRead, Operator, Rule, TokenNetwork, WORD_BITS};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Reader, is_control, malformed, require_attributes, scalar};

const MAX_PORTS: i64 = 1 << 12;

/// How many elements a memref has, and their width.
pub(super) fn shape(given: &Type, place: &Place) -> Result<(u64, u32)> {
    if let Type::MemRef(memref) = given
        && let Some(layout) = memref.layout.as_ref().filter(|own| own.strided.is_none() && memref.space.is_none())
        && let [Some(length @ 0..=0xffff_ffff)] = layout.sizes[..]
    {
        return Ok((length as u64, scalar(&memref.element, place)?.width()));
    }
    Err(Error::unmodelled(place, format!("{given} is not modelled: a memory must have one axis, of a fixed size")))
}

/// In hardware, a store offers each result without waiting for the other to be taken, and the port of an internal memory takes each
/// operand without waiting for the other. So the two must travel together, from one store to one port.
pub(super) fn require_joined_stores(function: &Op) -> Result<()> {
    let results =
        function.children().flat_map(|op| op.results.iter().enumerate().map(move |(at, own)| (own.number, (op, at))));
    let makers: FxHashMap<usize, (&Op, usize)> = results.collect();
    let uses = function.children().flat_map(|op| &op.operands).map(|own| own.number).counts();
    // The store that a value comes from, which of its results it is, and the slots of each buffer on the way.
    let origin = |value: &Value| {
        let (mut number, mut slots) = (value.number, Vec::new());
        loop {
            let &(op, position) = makers.get(&number).filter(|_| uses[&number] == 1)?;
            match &*op.name {
                "handshake.store" => return Some((std::ptr::from_ref(op), position, slots)),
                "handshake.buffer" if op.attribute("initValues").is_none() => slots.push(op.attribute("slots")),
                "handshake.br" => {}
                _ => return None,
            }
            number = op.operands[0].number;
        }
    };
    let apart = |op: &Op| {
        let what = "a store whose data and address do not reach one port directly, or through equal empty buffers,";
        Err(Error::unmodelled(op.place(), format!("{what} is not modelled")))
    };
    let mut joined = FxHashSet::default();
    for op in function.children().filter(|op| ["handshake.memory", "handshake.extmemory"].contains(&&*op.name)) {
        let (is_external, count) = (op.name == "handshake.extmemory", op.integer("stCount", 0..=MAX_PORTS)? as usize);
        for (data, address) in op.operands.iter().skip(is_external.into()).tuples().take(count) {
            match (origin(data), origin(address)) {
                (Some((store, 0, ours)), Some((same, 1, theirs))) if (store, &ours) == (same, &theirs) => {
                    joined.insert(store);
                }
                _ if is_external => {}
                _ => return apart(op),
            }
        }
    }
    let mut stores = function.children().filter(|op| op.name == "handshake.store");
    stores.find(|&op| !joined.contains(&std::ptr::from_ref(op))).map_or(Ok(()), apart)
}

impl Reader<'_> {
    pub(super) fn memory(&mut self, op: &Op, name: &str, body: &mut Body, outputs: &[ChannelId]) -> Result<()> {
        let is_external = op.name == "handshake.extmemory";
        require_attributes(op, &["id", "ldCount", "stCount", "lsq", "memRefType"][..if is_external { 3 } else { 5 }])?;
        let [loads, stores] =
            [op.integer("ldCount", 0..=MAX_PORTS)? as usize, op.integer("stCount", 0..=MAX_PORTS)? as usize];
        let (given, operands, base) = match (op.operands.split_first(), op.attribute("memRefType")) {
            (Some((memref, operands)), _) if is_external => {
                let shared = || {
                    Error::unmodelled(op.place(), "only one extmemory may use a memref, and in the outermost function")
                };
                let position = body.arrays.remove(&memref.number).ok_or_else(shared)?;
                (&memref.value_type, operands, Some(self.network.parameters[position].variable))
            }
            _ if op.attribute("lsq").is_some_and(|own| own.bits() != Some(0)) => {
                return Err(Error::unmodelled(op.place(), "a load-store queue is not modelled"));
            }
            (_, Some(Attribute::Type(given))) => (given, &op.operands[..], None),
            _ => return Err(op.malformed("memRefType", "a type")),
        };
        let ((length, width), Type::MemRef(memref)) = (shape(given, op.place())?, given) else {
            return Err(malformed(op));
        };
        let wanted = std::iter::repeat_n([&memref.element, &Type::Index], stores)
            .flatten()
            .chain(std::iter::repeat_n(&Type::Index, loads));
        let (data, ends) = op.results.split_at_checked(loads).ok_or_else(|| malformed(op))?;
        if !operands.iter().map(|own| &own.value_type).eq(wanted)
            || data.iter().any(|own| own.value_type != memref.element)
            || ends.len() != loads + stores
            || !ends.iter().all(|own| is_control(&own.value_type))
        {
            return Err(malformed(op));
        }
        let (inputs, local) = (body.inputs(op, operands)?, base.is_none().then(|| self.network.locals.push(width)));
        for port in 0..stores + loads {
            let (t, is_store, done) = (&self.network.terms, port < stores, outputs[loads + port]);
            let takes = if is_store { &inputs[2 * port..][..2] } else { &inputs[stores + port..][..1] };
            let (index, word) =
                (self.head(takes[takes.len() - 1]), if is_store { self.head(takes[0]) } else { Signal::any(t, width) });
            let address = base.map_or(index.value, |base| t.add(base, t.slice(index.value, 0, WORD_BITS)));
            let loaded = port.checked_sub(stores).map(|load| (outputs[load], word));
            let rule = Rule {
                undefined: t.or(index.poison, t.not(t.ult(index.value, t.number(64, length)))),
                access: Some(Access { local, address, word, is_store }),
                ..Rule::new(t, takes.into(), loaded.into_iter().chain([(done, defined(t, t.truth(false)))]).collect())
            };
            // A store's completion waits in a register.
            self.network.channels[done].depth = self.depth.map(|_| is_store.into());
            let name = if is_store { format!("{name}.store{port}") } else { format!("{name}.load{}", port - stores) };
            let port = self.network.add_operator(Operator::new(name, op.place(), vec![rule]));
            let is_live = !is_store && !is_external && self.depth.is_some();
            self.network.live_reads.extend(is_live.then_some(LiveRead { port, latch: None }));
        }
        Ok(())
    }

    /// An internal memory is read without a register, so only the first buffer after it keeps the word.
    pub(super) fn find_latches(&mut self) {
        let TokenNetwork { channels, operators, live_reads, .. } = &mut self.network;
        live_reads.retain_mut(|read| {
            let mut wires = vec![operators[read.port].rules[0].gives[0].0];
            while let Some(next) = channels[wires[wires.len() - 1]].consumer
                && operators[next].only_input().is_some()
                && let Ok(output) = operators[next].outputs().exactly_one()
                && !operators[next].is_lazy
                && channels[output].initial.is_empty()
            {
                if channels[output].spare > 0 {
                    read.latch = Some((next, wires));
                    return true;
                }
                wires.push(output);
            }
            // A word that is dropped may as well change.
            channels[wires[wires.len() - 1]].consumer.is_none_or(|own| operators[own].outputs().next().is_some())
        });
    }
}
