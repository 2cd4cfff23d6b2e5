//! A dense ready-valid design of AHA's toolchain: that all its words pass under any stalls, and what they are.

use cgra_tv_check::Verdict;
use cgra_tv_check::marked::Shortfall;
use cgra_tv_explain::tokens::marked;
use cgra_tv_import::aha::{Reference, Stages, Top};
use cgra_tv_ir::array::require_runnable;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::{OUT_OF_TIME, Prover};

/// `top` against `reference`, with the FIFOs of a route if there is one.
pub fn design(reference: Reference, top: &Top, route: Option<&Stages>, prover: &Prover) -> Result<Verdict> {
    let (prover, arrays) = (&prover.started(), top.arrays_of(reference)?);
    let graph = &top.marked_graph(route, arrays)?;
    if let Some(Shortfall::Starves(..)) = graph.shortfall() {
        let too_large = |own: Error| {
            Error::unmodelled(&own.place, format!("an output does not get all its words, but {}", own.message))
        };
        require_runnable(&graph.place, graph.arrays.iter().map(|own| own.len()).sum(), 0).map_err(too_large)?;
        return Ok(marked::verdict(graph, prover.deadline()).unwrap_or_else(|| Verdict::unknown(OUT_OF_TIME.into())));
    }
    let earlier = match reference {
        Reference::Design(other) if other.is_ready_valid() => {
            let own = other.marked_graph(None, None)?;
            Some(own.prove_live(prover).map(|_| own.netlist())?)
        }
        Reference::Design(other) => Some(other.netlist(None)?),
        _ => None,
    };
    let reference = crate::aha::as_model(reference, earlier.as_ref());
    Ok(match crate::aha::compare(reference, &graph.netlist(), prover)?.verdict {
        Verdict::Proved(proved) => proved.and(graph.prove_live(prover)?).into(),
        other => {
            other.with_notes(["in a ready-valid design, a cycle here is the number of a word in its stream".into()])
        }
    })
}
