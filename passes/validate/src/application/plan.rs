//! Whether a plan fits its kernels, and whether two plans are the same.

use cgra_tv_fabric::frame::{Buffer, Export, Flow, Plan, Producer};
use cgra_tv_ir::affine::Expr;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Doubt, Proof, equal, inside, violation};

pub fn check(flow: &Flow, prover: &Prover) -> Result<()> {
    check_ports(flow)?;
    let plan = &flow.plan;
    for buffer in &plan.buffers {
        let Producer::Host { array } = buffer.producer else { continue };
        let (array, domain) = (&flow.arrays[array], plan.statements[buffer.statement].domain());
        if let Some(point) = violation(prover, &domain, inside(&buffer.element, &array.shape))? {
            return Err(Error::broken_rule(&buffer.place, format!("{} is outside {array}", buffer.show(&point))));
        }
    }
    for (read, port, buffer) in plan.channels() {
        for part in read.when.parts(&plan.statements[read.statement].domain()) {
            if let Some(point) = violation(prover, &part, inside(&read.iteration, &plan.producer(buffer).extents))? {
                let wanted = plan.buffers[buffer].show(&cgra_tv_ir::affine::all_at(&read.iteration, &point));
                return Err(Error::broken_rule(
                    &read.place,
                    format!("in iteration {point:?}, {port} reads {wanted}, which nothing produces"),
                ));
            }
        }
    }
    for export in &plan.exports {
        let array = &flow.arrays[export.array];
        let is_inside = |(index, extent): (&Expr, _)| index.span(&export.iterations).is_inside(0, extent - 1);
        let problem = match () {
            () if !array.is_output => format!("writes {}, which is no output", array.name),
            () if !export.element.iter().zip(&array.shape).all(is_inside) => format!("reaches outside {}", array.name),
            () if export.writer(&vec![Expr::default(); array.shape.len()], &[]).is_none() => {
                format!("may write an element of {} twice", array.name)
            }
            () => continue,
        };
        return Err(Error::broken_rule(&export.place, format!("{} {problem}", export.name)));
    }
    Ok(())
}

/// Each port has one role, and a kernel's result depends only on the ports of its own statement.
fn check_ports(&Flow { ref plan, ref kernels, word_bits, .. }: &Flow) -> Result<()> {
    let broken =
        |place: &Place, name: &str, problem: &str| Err(Error::broken_rule(place, format!("the port {name} {problem}")));
    let reads = plan.channels().map(|(read, port, _)| (port, read.statement, &read.place, word_bits));
    let counters = plan.counters.iter().map(|counter| (&*counter.port, counter.statement, &counter.place, 1));
    let mut statements = FxHashMap::default();
    for (name, statement, place, other_width) in reads.chain(counters) {
        match kernels.inputs.get(name).filter(|port| [word_bits, other_width].contains(&port.width)) {
            None => return broken(place, name, "is no input of a kernel, or has the wrong type"),
            Some(port) if statements.insert(port.value, (statement, name)).is_some() => {
                return broken(place, name, "is fed twice");
            }
            Some(_) => {}
        }
    }
    if let Some((name, port)) = kernels.inputs.iter().find(|(_, port)| !statements.contains_key(&port.value)) {
        return broken(&port.place, name, "is fed by nothing");
    }
    for Buffer { name, statement, place, .. } in
        plan.buffers.iter().filter(|buffer| matches!(buffer.producer, Producer::Port { .. }))
    {
        let Some(port) = kernels.outputs.get(name).filter(|port| port.width == word_bits) else {
            return broken(place, name, "is no output of a kernel, or has the wrong type");
        };
        let mut operands =
            kernels.terms.variables([port.value]).into_iter().filter_map(|variable| statements.get(&variable));
        if let Some((_, stranger)) = operands.find(|(other, _)| other != statement) {
            return broken(place, name, &format!("depends on {stranger}, which belongs to another statement"));
        }
    }
    Ok(())
}

/// Every port of `new` carries what it did in `old`, wherever that was anything in particular.
pub fn compare(old: &Plan, new: &Plan, place: &Place, prover: &Prover) -> Proof {
    let changed = |place: &Place, what: &str| Doubt::new(place, format!("{what} changed"));
    let nests = |plan: &Plan| plan.statements.iter().map(|statement| statement.extents.clone()).collect_vec();
    let buffers = |plan: &Plan| {
        let source = |buffer: &Buffer| match buffer.producer {
            Producer::Host { array } => Some((array, buffer.element.clone())),
            Producer::Port { .. } => None,
        };
        plan.buffers.iter().map(|buffer| (buffer.name.clone(), buffer.statement, source(buffer))).collect_vec()
    };
    let exports = |plan: &Plan| {
        let outline =
            |export: &Export| (export.buffer, export.array, export.iterations.clone(), export.element.clone());
        plan.exports.iter().map(outline).collect_vec()
    };
    if nests(old) != nests(new) || buffers(old) != buffers(new) || exports(old) != exports(new) {
        return Err(changed(place, "a statement, a buffer or an export").into());
    }
    for (read, port, buffer) in old.channels() {
        let counterpart = new
            .channels()
            .find(|&(other, name, source)| (other.statement, name, source) == (read.statement, port, buffer));
        let (other, ..) = counterpart.ok_or_else(|| changed(&read.place, &format!("the buffer of {port}")))?;
        if (&read.iteration, &read.when) == (&other.iteration, &other.when) {
            continue;
        }
        for part in read.when.parts(&old.statements[read.statement].domain()) {
            let moved = violation(prover, &part, equal(&read.iteration, &other.iteration))?;
            if let Some(point) = moved.or(prover.point_outside(&part, &other.when.0)?) {
                return Err(changed(&other.place, &format!("what {port} reads")).near([point]).into());
            }
        }
    }
    for counter in &old.counters {
        let doubt = || changed(&counter.place, &format!("the index {}", counter.port));
        let other =
            new.counters.iter().find(|other| (other.statement, &other.port) == (counter.statement, &counter.port));
        let difference = &counter.value - &other.ok_or_else(doubt)?.value;
        if let Some(point) = violation(prover, &old.statements[counter.statement].domain(), [-&difference, difference])?
        {
            return Err(doubt().near([point]).into());
        }
    }
    Ok(())
}
