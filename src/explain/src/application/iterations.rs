//! In which iterations and cycles a port of a statement gets something wrong.

use cgra_tv_check::evidence::Explanation;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::StatementId;

use crate::condition::{Iterations, Options, Search};

pub struct WrongPort<'a> {
    pub flow: &'a Flow,
    pub statement: StatementId,
    pub port: &'a str,
    pub fails: &'a dyn Fn(&[Int]) -> Option<bool>,
    pub search: Search<'a>,
}

impl WrongPort<'_> {
    /// `problem` is what the port does in `seed`.
    pub fn explain(self, problem: &str, seed: &[Int], options: &Options) -> Option<Explanation> {
        let Self { flow, statement, port, fails, search } = self;
        let own = &flow.plan.statements[statement];
        let mut signals = own.named_indices();
        signals.extend(
            signals.iter().all(|(name, _)| name != "cycle").then_some(("cycle".into(), flow.taken(statement, port)?)),
        );
        let failure = format!("the port {port} {problem}");
        Some(
            Iterations { failure, extents: &own.extents, signals, fails, search: Some(search), population: 96 }
                .explain(seed, options)
                .0,
        )
    }
}
