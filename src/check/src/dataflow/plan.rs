//! The rules that a plan keeps by itself, and whether a later stage has kept its plan.

use cgra_tv_ir::affine::{self, Expr};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{Buffer, BufferId, Export, Plan, Producer, Read, Statement, StatementId};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::application::{OpenStep, Step};
use crate::dependence::{equal, inside, require};
use crate::{Obligation, Proof, Proved};

const ONE_ROLE: &str = "each port of a kernel has one role, in one statement";
const FEEDS_INSIDE: &str = "the host feeds only elements of its arrays";
const READS_INSIDE: &str = "each read names a word that is produced";
const EXPORTS_INSIDE: &str = "each export writes elements of an output, each once";
const SAME_STRUCTURE: &str = "the statements, buffers and exports are unchanged";
const SAME_READS: &str = "each port reads the word that it did";
const SAME_COUNTERS: &str = "each port carries the index that it did";

/// A flow has a meaning only once this holds. It fails with the rule that is broken.
pub fn prove_well_formed(flow: &Flow, prover: &Prover) -> Result<Proved> {
    let (plan, proof) = (&flow.plan, Proof::new(prover));
    let ports = check_ports(flow);
    proof.discharge(Obligation::structural(ONE_ROLE, ports.is_ok()));
    ports?;
    for buffer in &plan.buffers {
        let Producer::Host { array } = buffer.producer else { continue };
        let (array, domain) = (&flow.arrays[array], plan.statements[buffer.statement].domain());
        if let Some(point) = require(&proof, FEEDS_INSIDE, &domain, inside(&buffer.element, &array.shape))? {
            return Err(Error::broken_rule(&buffer.place, format!("{} is outside {array}", buffer.show(&point))));
        }
    }
    for (read, port, buffer) in plan.channels() {
        let produced = inside(&read.iteration, &plan.producer(buffer).extents);
        for part in read.when.parts(&plan.statements[read.statement].domain()) {
            if let Some(point) = require(&proof, READS_INSIDE, &part, produced.clone())? {
                let wanted = plan.buffers[buffer].show(&affine::all_at(&read.iteration, &point));
                let rule = format!("in iteration {point:?}, {port} reads {wanted}, which nothing produces");
                return Err(Error::broken_rule(&read.place, rule));
            }
        }
    }
    let exports = plan.exports.iter().try_for_each(|export| check_export(flow, export));
    proof.discharge(Obligation::structural(EXPORTS_INSIDE, exports.is_ok()));
    exports?;
    proof.conclude()
}

fn check_export(flow: &Flow, export: &Export) -> Result<()> {
    let array = &flow.arrays[export.array];
    let is_inside = |(index, extent): (&Expr, _)| index.span(&export.iterations).is_inside(0, extent - 1);
    let problem = if !array.is_output {
        format!("writes {}, which is no output", array.name)
    } else if !export.element.iter().zip(&array.shape).all(is_inside) {
        format!("reaches outside {}", array.name)
    } else if export.writer(&vec![Expr::default(); array.shape.len()], &[]).is_none() {
        format!("may write an element of {} twice", array.name)
    } else {
        return Ok(());
    };
    Err(Error::broken_rule(&export.place, format!("{} {problem}", export.name)))
}

/// What a plan feeds to an input of a kernel.
struct Feed<'a> {
    port: &'a str,
    statement: StatementId,
    place: &'a Place,
    may_be_bit: bool,
}

/// Each input is fed once, and each output depends only on the inputs of its own statement.
fn check_ports(Flow { plan, kernels, word_bits, .. }: &Flow) -> Result<()> {
    let broken =
        |place: &Place, port: &str, problem: &str| Err(Error::broken_rule(place, format!("the port {port} {problem}")));
    let reads = plan.channels().map(|(read, port, _)| Feed {
        port,
        statement: read.statement,
        place: &read.place,
        may_be_bit: false,
    });
    let counters = plan.counters.iter().map(|counter| Feed {
        port: &counter.port,
        statement: counter.statement,
        place: &counter.place,
        may_be_bit: true,
    });
    let mut feeds = FxHashMap::default();
    for feed @ Feed { port, place, may_be_bit, .. } in reads.chain(counters) {
        let input =
            kernels.inputs.get(port).filter(|input| input.width == *word_bits || may_be_bit && input.width == 1);
        let Some(input) = input else { return broken(place, port, "is no input of a kernel, or has the wrong type") };
        if feeds.insert(input.value, feed).is_some() {
            return broken(place, port, "is fed twice");
        }
    }
    if let Some((port, input)) = kernels.inputs.iter().find(|(_, input)| !feeds.contains_key(&input.value)) {
        return broken(&input.place, port, "is fed by nothing");
    }
    let computed = plan.buffers.iter().filter(|buffer| matches!(buffer.producer, Producer::Port(_)));
    for Buffer { name, statement, place, .. } in computed {
        let Some(output) = kernels.outputs.get(name).filter(|output| output.width == *word_bits) else {
            return broken(place, name, "is no output of a kernel, or has the wrong type");
        };
        let mut used = kernels.terms.variables([output.value]).into_iter().filter_map(|variable| feeds.get(&variable));
        if let Some(Feed { port, .. }) = used.find(|feed| feed.statement != *statement) {
            return broken(place, name, &format!("depends on {port}, which belongs to another statement"));
        }
    }
    Ok(())
}

/// Puts to `proof` that every port of `new` carries what it did in `old`, wherever that was anything in particular.
pub fn prove_same_plan(old: &Flow, new: &Flow, proof: &Proof) -> Step {
    let (place, old, new) = (&new.place, &old.plan, &new.plan);
    if !proof.discharge(Obligation::structural(SAME_STRUCTURE, have_same_structure(old, new))) {
        return Err(changed(place, "a statement, a buffer or an export").into());
    }
    for (read, port, buffer) in old.channels() {
        let is_counterpart = |&(other, name, source): &(&Read, &str, BufferId)| {
            (other.statement, name, source) == (read.statement, port, buffer)
        };
        let Some((other, ..)) = new.channels().find(is_counterpart) else {
            return Err(changed(&read.place, &format!("the buffer of {port}")).into());
        };
        if (&read.iteration, &read.when) == (&other.iteration, &other.when) {
            continue;
        }
        for part in read.when.parts(&old.statements[read.statement].domain()) {
            let moved = require(proof, SAME_READS, &part, equal(&read.iteration, &other.iteration))?;
            let dropped = proof.discharge(Obligation::covered(SAME_READS, &part, other.when.0.clone()))?;
            if let Some(point) = moved.or(dropped) {
                return Err(changed(&other.place, &format!("what {port} reads")).near([point]).into());
            }
        }
    }
    for counter in &old.counters {
        let open = || changed(&counter.place, &format!("the index {}", counter.port));
        let other =
            new.counters.iter().find(|other| (other.statement, &other.port) == (counter.statement, &counter.port));
        let difference = &counter.value - &other.ok_or_else(open)?.value;
        let domain = old.statements[counter.statement].domain();
        if let Some(point) = require(proof, SAME_COUNTERS, &domain, [-&difference, difference])? {
            return Err(open().near([point]).into());
        }
    }
    Ok(())
}

fn changed(place: &Place, what: &str) -> OpenStep {
    OpenStep::new(place, format!("{what} changed"))
}

/// Apart from hints, schedules, and what serves only messages.
fn have_same_structure(old: &Plan, new: &Plan) -> bool {
    fn are_pairs<T>(old: &[T], new: &[T], is_same: impl Fn(&T, &T) -> bool) -> bool {
        old.len() == new.len() && old.iter().zip_eq(new).all(|(old, new)| is_same(old, new))
    }
    let is_same_statement = |old: &Statement, new: &Statement| old.extents == new.extents;
    let is_same_buffer = |old: &Buffer, new: &Buffer| {
        let has_same_producer = match (&old.producer, &new.producer) {
            (Producer::Port(_), Producer::Port(_)) => true,
            (earlier, later) => earlier == later && old.element == new.element,
        };
        old.name == new.name && old.statement == new.statement && has_same_producer
    };
    let is_same_export = |old: &Export, new: &Export| {
        (old.buffer, old.array, &old.iterations, &old.element) == (new.buffer, new.array, &new.iterations, &new.element)
    };
    are_pairs(&old.statements.raw, &new.statements.raw, is_same_statement)
        && are_pairs(&old.buffers.raw, &new.buffers.raw, is_same_buffer)
        && are_pairs(&old.exports, &new.exports, is_same_export)
}
