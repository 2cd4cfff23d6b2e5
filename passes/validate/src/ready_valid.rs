//! A dense ready-valid design of AHA's toolchain: that all its words pass under any stalls, and what they are.

use cgra_tv_check::Verdict;
use cgra_tv_check::marked::{Analysis, Shortfall};
use cgra_tv_explain::tokens::marked;
use cgra_tv_import::aha::{Reference, Stages, Top};
use cgra_tv_ir::array::require_runnable;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::Prover;

/// `top` against `reference`, with the FIFOs of a route if there is one.
pub fn design(reference: Reference, top: &Top, route: Option<&Stages>, prover: &Prover) -> Result<Verdict> {
    let (prover, arrays) = (&prover.started(), top.arrays_of(reference)?);
    let graph = top.marked_graph(route, arrays)?;
    let analysis = &graph.analyse(prover.deadline())?;
    if let Some(refuted) = failing_run(analysis, prover)? {
        return Ok(refuted);
    }
    let earlier = match reference {
        Reference::Design(other) if other.is_ready_valid() => {
            let own = other.marked_graph(None, None)?;
            let own = own.analyse(prover.deadline())?;
            let netlist = own.netlist(prover)?;
            Some(own.prove(prover).map(|_| netlist)?)
        }
        Reference::Design(other) => Some(other.netlist(None)?),
        _ => None,
    };
    let reference = crate::aha::as_model(reference, earlier.as_ref());
    Ok(match crate::aha::compare(reference, &analysis.netlist(prover)?, prover)?.verdict {
        Verdict::Proved(proved) => proved.and(analysis.prove(prover)?).into(),
        other => other.with_notes(["in a ready-valid design, a cycle here counts words, and not time".into()]),
    })
}

/// Looks for the hang or the race that the analysis does not rule out.
fn failing_run(analysis: &Analysis, prover: &Prover) -> Result<Option<Verdict>> {
    let (graph, starves) = (analysis.graph, matches!(analysis.shortfall, Some(Shortfall::Starves(_))));
    if starves || analysis.hazard().is_some() {
        let too_large =
            |own: Error| Error::unmodelled(&own.place, format!("an output may not get its words, but {}", own.message));
        require_runnable(&graph.place, graph.arrays.iter().map(|own| own.len()).sum(), 0).map_err(too_large)?;
    }
    let hang = starves.then(|| marked::hang(graph, prover.deadline())).flatten();
    Ok(hang.or_else(|| marked::race(graph, analysis.hazard()?, prover.deadline())))
}
