//! The two ways to match a pair of functions: element by element, and by the order of their stores.

use cgra_tv_check::Verdict;
use cgra_tv_dialects::mlir::isl;
use cgra_tv_dialects::semantics::Interface;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Engine;

use super::Models;
use super::order::Order;
use super::recorder::Recorder;
use super::trace::Trace;
use crate::functions::{Pair, is_parallel};

pub enum Matching<'a> {
    Settled(Box<Verdict>),
    /// Unrolling is as quick, and exact.
    Needless,
    Failed {
        reason: String,
        models: Option<Box<Models<'a>>>,
    },
}

impl Pair<'_> {
    fn record(&self, side: usize, t: &Terms, interface: &Interface, order: Option<&Order>) -> Result<Trace> {
        let mut recorder = Recorder::new(t, interface, order, self.prover.deadline());
        let finish = self.run(side, t, &mut recorder, interface)?;
        Ok(Trace { program: recorder.into_program(), finish })
    }

    /// The state stands for the buffers that may overlap. If none may, it stands for all, whose subscripts then need not be
    /// affine.
    fn order(&self, interface: &Interface) -> Order {
        let all = || interface.memrefs().map(|(_, view)| view.buffer.number).collect();
        Order {
            buffers: if interface.overlapping.is_empty() { all() } else { interface.overlapping.clone() },
            layouts: interface.choices.iter().filter(|choice| choice.is_layout).map(|choice| choice.value).collect(),
            marks_parallel_loops: is_parallel(self.functions[1]),
            ..Order::default()
        }
    }

    /// One side, with its stores as a chain.
    pub(in crate::functions) fn record_in_order(&self, side: usize, t: &Terms, interface: &Interface) -> Result<Trace> {
        self.record(side, t, interface, Some(&self.order(interface)))
    }

    /// It may take half of the time that is left.
    fn matched<'a>(&self, t: &'a Terms, interface: &Interface, traces: [Trace; 2]) -> Matching<'a> {
        let prover = self.prover.within(self.prover.timeout() / 2).started();
        let (waived, mut models) = (self.waived_arguments(t, interface), None);
        let prove = || models.insert(Box::new(Models::new(t, interface, traces, waived.when)?)).prove(&prover);
        match isl::until(prover.deadline(), prove) {
            Ok(mut check) => {
                check.remarks_mut().waivers = waived.formulas;
                Matching::Settled(check.into())
            }
            Err(error) => Matching::Failed { reason: error.message, models },
        }
    }

    /// For buffers that do not overlap. The order of the stores does not matter.
    pub(in crate::functions) fn by_elements<'a>(&self, t: &'a Terms, interface: &Interface) -> Matching<'a> {
        match self.record(0, t, interface, None).and_then(|old| Ok([old, self.record(1, t, interface, None)?])) {
            // Only subscripts tell the elements of a memref with dynamic strides apart.
            Ok(traces) if traces.iter().any(Trace::has_loops) || interface.has_dynamic_strides => {
                self.matched(t, interface, traces)
            }
            Ok(_) => Matching::Needless,
            Err(error) => Matching::Failed { reason: error.message, models: None },
        }
    }

    /// Whether the earlier function has a parallel loop whose iterations are not shown to be independent.
    pub(in crate::functions) fn may_race(&self, t: &Terms, interface: &Interface) -> bool {
        let model = || {
            let traces = [self.record(0, t, interface, None)?, self.record(0, t, interface, None)?];
            Models::new(t, interface, traces, t.truth(false))
        };
        is_parallel(self.functions[0]) && isl::until(self.prover.deadline(), model).is_err()
    }

    /// For any overlap. `None` unless both sides are shown to make the same stores in the same order.
    pub(in crate::functions) fn in_order(&self) -> Option<Verdict> {
        let t = &Terms::default();
        let interface = &self.interface(t, &|_| None).ok().filter(|_| self.prover.engine() == Engine::Auto)?;
        let mut order = Some(self.order(interface)).filter(|order| !order.buffers.is_empty())?;
        // If the earlier program stores no poison as long as it loads none, it never does.
        order.may_hold_poison = self.record(0, t, interface, Some(&order)).ok()?.may_store_poison(t);
        order.marks_copies = self.record(1, t, interface, Some(&order)).ok()?.program.has_overlapping_copy;
        for forwards in [false, true] {
            order.forwards = forwards;
            let [old, new] = [0, 1].map(|side| self.record(side, t, interface, Some(&order)).ok());
            let traces = [old?, new?];
            if forwards && !traces.iter().any(|trace| trace.program.looks_past_stores) {
                break;
            }
            match self.matched(t, interface, traces) {
                Matching::Settled(check) => return Some(*check),
                Matching::Failed { reason, .. } => log::debug!("the order of the stores is not matched: {reason}"),
                Matching::Needless => {}
            }
        }
        None
    }
}
