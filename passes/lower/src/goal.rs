//! Finds the plan of a design whose stage files are gone, by what its ports carry. That design may have been compiled
//! with `--parallel`, or as its source is written.

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_dialects::ir::Op;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::Transfer;
use itertools::Itertools;

use crate::{Lowering, nest};

/// An array, and which of its words pass a port in what order. Retiming changes none of that.
pub type Carried = (usize, Vec<Int>, Expr);

/// `None` before the memory stage, and for a bare kernel.
pub fn carried(body: &Body) -> Option<Vec<Carried>> {
    let transfers: Vec<&Transfer> = match body {
        Body::Bitstream(bitstream) => {
            let ports = bitstream.interface.inputs.iter().chain(&bitstream.interface.outputs);
            ports.filter_map(|port| port.transfer.as_ref()).collect()
        }
        Body::Design(design) => {
            let transfers = design.nodes.iter().filter_map(|node| match &node.kind {
                Kind::Input(port) | Kind::Output(port) => port.transfer.as_ref(),
                _ => None,
            });
            transfers.collect()
        }
        _ => return None,
    };
    let carried = |own: &&Transfer| (own.array, own.sequence.extents.clone(), own.sequence.value.expr());
    (!transfers.is_empty()).then(|| transfers.iter().map(carried).collect())
}

impl Lowering<'_> {
    /// The dataflow stage of an application.
    pub(crate) fn planned(&self, name: &str, function: &Op) -> Result<Design> {
        let plan = |(parallel, as_written)| {
            let options = nest::Options { approximate: self.approximate, parallel, as_written };
            nest::from_nests(function, options, self.architecture, &self.prover)
        };
        let usual = plan((self.parallel, self.as_written))?;
        let Some(goal) = self.goal.as_ref().filter(|goal| !self.as_written && !self.leads_to(name, &usual, goal))
        else {
            return Ok(usual);
        };
        let others = [(None, true)].into_iter().chain((1..=8).map(|exponent| (Some(1 << exponent), false)));
        Ok(others.filter_map(|own| plan(own).ok()).find(|own| self.leads_to(name, own, goal)).unwrap_or(usual))
    }

    fn leads_to(&self, name: &str, dataflow: &Design, goal: &[Carried]) -> bool {
        let first = Artefact { name: name.into(), body: Body::Design(dataflow.clone()) };
        let stages = [Stage::Mapped, Stage::Pipelined, Stage::Scheduled, Stage::Memory];
        let last = stages.into_iter().try_fold(first, |present, stage| self.lower(&present, stage)).ok();
        last.and_then(|last| carried(&last.body)).is_some_and(|own| own.iter().counts() == goal.iter().counts())
    }
}
