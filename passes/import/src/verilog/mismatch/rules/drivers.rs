//! Each bit has one driver, which assigns it in one way.

use itertools::Itertools;

use super::Graph;
use super::accesses::Access;
use super::combinational::Signals;
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::model::{Id, ProcessKind, SignalKind};

pub fn check(graph: &Graph) -> Result<()> {
    for accesses in graph.accesses {
        let blocking = Signals::of(accesses.writes.iter().filter(|write| write.is_blocking));
        if let Some(write) = accesses.writes.iter().find(|write| !write.is_blocking && blocking.overlaps(write)) {
            let name = graph.name(write.signal);
            let cause =
                format!("{name} is assigned with both = and <=, and Yosys does not order them as a simulator does");
            return Err(write.span.diagnostic(cause));
        }
    }
    graph
        .writers
        .iter()
        .sorted_by_key(|&(signal, _)| signal)
        .try_for_each(|(&signal, writes)| of_signal(graph, signal, writes))
}

fn of_signal(graph: &Graph, signal: Id, writes: &[(usize, &Access)]) -> Result<()> {
    let (name, processes) = (graph.name(signal), &graph.model.processes);
    match graph.model.signals[&signal].kind {
        SignalKind::Input { .. } => {
            let inner = writes.iter().find(|&&(writer, _)| !matches!(processes[writer].kind, ProcessKind::Input(_)));
            inner.map_or(Ok(()), |(_, write)| {
                Err(write.span.diagnostic(format!(
                    "the input {name} is driven inside its module, so a simulator makes it an inout"
                )))
            })
        }
        SignalKind::Local => writes.iter().find(|(_, write)| !write.is_blocking).map_or(Ok(()), |(_, write)| {
            Err(write.span.unlisted(format_args!("<= to {name}, a variable of a function or task,")))
        }),
        // Each block assigns this one before it uses it, as with a loop's counter.
        SignalKind::Other if !graph.readers.contains_key(&signal) => Ok(()),
        SignalKind::Output | SignalKind::Other => {
            let (initial, later): (Vec<_>, Vec<_>) =
                writes.iter().partition(|&&(writer, _)| processes[writer].is_initial());
            [initial, later].into_iter().find_map(second_driver).map_or(Ok(()), |write| {
                Err(write
                    .span
                    .diagnostic(format!("{name} has several drivers, and in a simulator their order decides")))
            })
        }
    }
}

/// The later of two writes by different processes to one bit.
fn second_driver<'a>(mut writes: Vec<&(usize, &'a Access)>) -> Option<&'a Access> {
    writes.sort_by_key(|(_, write)| write.bits.start);
    let mut furthest = *writes.first()?;
    for next in writes {
        if next.0 != furthest.0 && next.1.bits.start < furthest.1.bits.end {
            return Some(if next.0 > furthest.0 { next.1 } else { furthest.1 });
        } else if next.1.bits.end > furthest.1.bits.end {
            furthest = next;
        }
    }
    None
}
