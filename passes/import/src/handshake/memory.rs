//! `memory` and `extmemory`. Each port is an operator of its own, so only tokens order the accesses.

use cgra_tv_dialects::ir::{Attribute, Op, Type};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::tokens::{Access, ChannelId, Rule, WORD_BITS};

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
            self.add(name, op.place(), vec![rule]);
        }
        Ok(())
    }
}
