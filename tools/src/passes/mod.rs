//! Our lowerings and validators as named passes, for `compile`, `cgra-opt`, the plugin and other compilers.
//!
//! A pass does the same under each of them. What differs is its [`Host`]: where its options come from, and where its
//! results go.

mod options;
mod session;
mod tool;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::mlir::opt::{self, Registered, Target};
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_lower::Lowering;
use cgra_tv_validate::Validator;
use cgra_tv_validate::unchecked::Unchecked;
use itertools::Itertools;
use rayon::prelude::*;

pub use options::Defaults;
pub use session::{Failures, SESSION, held};

/// The functions and designs that the IR holds at one moment.
pub type Kernels = Arc<[Artefact]>;

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Lower(Stage),
    Snapshot,
    /// Compares the IR with the snapshot. With a stage, the IR must be at that stage.
    Validate(Option<Stage>),
}

/// What runs the passes: `compile`, or a tool of the `mlir-opt` family. A `bool` tells whether the pipeline goes on.
pub trait Host {
    fn lowering(&self) -> &Lowering<'_>;

    fn validator(&self) -> Validator<'_>;

    /// What the lowering to `stage` takes.
    fn kernels(&self, target: &Target, stage: Stage) -> Result<Kernels>;

    /// Puts `lowered` in place of the IR.
    fn replace(&self, target: &Target, stage: Stage, lowered: &[Artefact]) -> Result<()>;

    fn snapshot(&self, target: &Target) -> Result<bool>;

    /// The snapshot and the present IR. The snapshot is then taken anew.
    fn sides(&self, target: &Target) -> Result<[Kernels; 2]>;

    fn skip(&self, target: &Target, skipped: Unchecked) -> Result<bool>;

    /// Has the step between `sides` checked, and reports it.
    fn check(&self, target: &Target, sides: &[Kernels; 2]) -> Result<bool>;
}

impl Pass {
    /// The pipeline of `compile`: each lowering, and then its validator.
    pub fn compilation(stages: &[Stage]) -> Vec<Self> {
        let steps = stages.iter().flat_map(|&stage| [Self::Lower(stage), Self::Validate(Some(stage))]);
        [Self::Snapshot].into_iter().chain(steps).collect()
    }

    fn argument(self) -> String {
        match self {
            Self::Lower(stage) => stage.pass().into(),
            Self::Snapshot => "tv-snapshot".into(),
            Self::Validate(Some(stage)) => format!("cgra-validate-{stage}"),
            Self::Validate(None) => "tv-check".into(),
        }
    }

    fn description(self) -> String {
        match self {
            Self::Lower(stage) => format!("Lower to the {stage} stage"),
            Self::Snapshot => "Keep a copy of the IR for the next validator".into(),
            Self::Validate(Some(stage)) => format!("Prove that the {stage} stage refines the snapshot"),
            Self::Validate(None) => "Prove that the IR, at any stage, refines the snapshot".into(),
        }
    }

    fn run(self, target: &Target, host: &dyn Host) -> Result<bool> {
        match self {
            Self::Lower(stage) => lower(target, host, stage),
            Self::Snapshot => host.snapshot(target),
            Self::Validate(stage) => validate(target, host, stage),
        }
    }
}

struct Registry {
    passes: Vec<(Pass, &'static Registered)>,
    each: &'static Registered,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let compilation = Pass::compilation(&Stage::LOWERED);
    let all = compilation.iter().copied().chain([Pass::Validate(None)]);
    let passes = all.map(|pass| (pass, tool::register(pass))).collect();
    let pipeline = compilation.iter().map(|pass| pass.argument()).join(",");
    opt::register_pipeline("cgra-compile", "Lower to a bitstream, and prove each stage", pipeline);
    Registry { passes, each: tool::register_each() }
});

/// Makes our passes known to textual pipelines. Gives `tv-each`.
pub fn register() -> &'static Registered {
    REGISTRY.each
}

/// Runs `pipeline` under MLIR's pass manager, as far as `host` lets it go on.
pub fn run(pipeline: &[Pass], host: &dyn Host) -> Result<()> {
    let registered = |wanted: &Pass| REGISTRY.passes.iter().find(|(pass, _)| pass == wanted).map(|&(_, own)| own);
    let last = Cell::new(Ok(true));
    let succeeded = opt::run_hosted(&pipeline.iter().filter_map(registered).collect_vec(), &|argument, target| {
        let pass = pipeline.iter().find(|pass| pass.argument() == argument).expect("a pass of this pipeline");
        let result = pass.run(target, host);
        let goes_on = result == Ok(true);
        last.set(result);
        goes_on
    });
    match last.into_inner()? {
        // Otherwise the stages that did run would pass for all of them.
        true if !succeeded => Err(Error::usage("MLIR's pass manager stopped before the end of the pipeline")),
        _ => Ok(()),
    }
}

fn lower(target: &Target, host: &dyn Host, stage: Stage) -> Result<bool> {
    let (kernels, lowering) = (host.kernels(target, stage)?, host.lowering());
    // All are lowered before the first error is taken, so that it does not depend on the threads.
    let lowered: Vec<Result<Artefact>> = kernels.par_iter().map(|kernel| lowering.lower(kernel, stage)).collect();
    host.replace(target, stage, &lowered.into_iter().collect::<Result<Vec<_>>>()?)?;
    Ok(true)
}

fn validate(target: &Target, host: &dyn Host, stage: Option<Stage>) -> Result<bool> {
    let sides = host.sides(target)?;
    let [_, later] = &sides;
    if let Some(stage) = stage {
        later.iter().try_for_each(|kernel| require_stage(kernel, stage))?;
        if let Some(skipped) = Unchecked::link(host.validator().skips, stage) {
            return host.skip(target, skipped);
        }
    }
    host.check(target, &sides)
}

/// A bare kernel passes through the stages that it does not have.
fn require_stage(kernel: &Artefact, stage: Stage) -> Result<()> {
    if kernel.stage() == stage || !kernel.is_application() && stage.needs_loops() {
        return Ok(());
    }
    Err(Error::usage(format!("@{} is at the {} stage, not the {stage} stage", kernel.name, kernel.stage())))
}
