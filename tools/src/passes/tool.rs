//! Our passes in a tool of the `mlir-opt` family: options come with the pass, and failures are MLIR diagnostics.

use std::cell::OnceCell;
use std::path::Path;

use cgra_tv_check::Status;
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir::opt::{self, PassOption, Recipe, Registered, Target};
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Lowering;
use cgra_tv_validate::Validator;
use cgra_tv_validate::unchecked::{self, Unchecked};

use super::options::{Defaults, OF_LOWERINGS, OF_VALIDATORS, PIPELINE, Settings};
use super::session::{SESSION, held};
use super::{Host, Kernels, Pass};
use crate::pipeline;

const EACH: &str = "tv-each";

/// The host of one run of one pass.
struct Tool<'a> {
    settings: &'a Settings,
    /// Only a lowering needs it, and for a custom PE it takes long to make.
    lowering: OnceCell<Lowering<'a>>,
}

pub fn register(pass: Pass) -> &'static Registered {
    let options = match pass {
        Pass::Lower(_) => OF_LOWERINGS.iter().collect(),
        Pass::Snapshot => Vec::new(),
        Pass::Validate(_) => of_validators().collect(),
    };
    opt::register(Recipe {
        argument: pass.argument(),
        description: pass.description(),
        options,
        makes_our_ops: matches!(pass, Pass::Lower(_)),
        initialize: Box::new(move || initialize(Some(pass))),
        finish: || SESSION.end_pipeline(),
        run: Box::new(move |target| {
            with_settings(target, |settings| pass.run(target, &Tool { settings, lowering: OnceCell::new() }))
        }),
    })
}

pub fn register_each() -> &'static Registered {
    opt::register(Recipe {
        argument: EACH.into(),
        description: "Run a pipeline, and prove each of its passes".into(),
        options: [&PIPELINE].into_iter().chain(of_validators()).collect(),
        makes_our_ops: false,
        initialize: Box::new(|| initialize(None)),
        finish: || SESSION.end_pipeline(),
        run: Box::new(|target| with_settings(target, |settings| validate_each(target, settings))),
    })
}

fn of_validators() -> impl Iterator<Item = &'static PassOption> {
    OF_LOWERINGS.iter().chain(&OF_VALIDATORS)
}

/// `None` is `tv-each`, which keeps its own copies.
fn initialize(pass: Option<Pass>) {
    held(&SESSION.snapshots).clear();
    let mut pipeline = held(&SESSION.pipeline);
    match pass {
        Some(Pass::Lower(_)) => {}
        Some(Pass::Snapshot) => pipeline.open_snapshots += 1,
        Some(Pass::Validate(_)) => {
            pipeline.open_snapshots = pipeline.open_snapshots.saturating_sub(1);
            pipeline.validators += 1;
        }
        None => pipeline.validators += 1,
    }
}

/// Runs a pass with its options, and reports its error. Gives whether it succeeded.
fn with_settings(target: &Target, run: impl FnOnce(&Settings) -> Result<bool>) -> bool {
    let command = SESSION.command.get();
    let settings = Settings::of(target, command.map_or(&Defaults::default(), |(defaults, _)| defaults));
    settings.and_then(|settings| run(&settings)).unwrap_or_else(|error| {
        let is_elsewhere = error.place.line == 0 && command.is_none_or(|(_, input)| input.name() != &*error.place.file);
        target.emit_error(&error.place, &if is_elsewhere { error.to_string() } else { error.message.clone() });
        let mut failures = held(&SESSION.failures);
        match error.kind {
            ErrorKind::Undecided => failures.add(Status::Unknown),
            _ => failures.has_bad_input = true,
        }
        false
    })
}

impl Host for Tool<'_> {
    fn lowering(&self) -> &Lowering<'_> {
        self.lowering.get_or_init(|| Lowering::new(&self.settings.architecture, self.settings.approximate))
    }

    fn validator(&self) -> Validator<'_> {
        self.settings.validator()
    }

    fn kernels(&self, target: &Target, stage: Stage) -> Result<Kernels> {
        let module = copy(target);
        if module.name != "builtin.module" {
            return Err(Error::bad_input(module.place(), format!("{} runs on a whole module", stage.pass())));
        }
        Ok(kernels(&module, self.settings)?.into())
    }

    fn replace(&self, target: &Target, stage: Stage, lowered: &[Artefact]) -> Result<()> {
        let text = lowered.iter().map(|kernel| kernel.print(&self.settings.architecture)).collect();
        target.replace_with(&Text::new(stage.pass(), text))
    }

    fn snapshot(&self, target: &Target) -> Result<bool> {
        if held(&SESSION.pipeline).open_snapshots > 0 {
            let reason = "no tv-check or cgra-validate pass follows it, so its copy is never compared";
            let check = unchecked::unknown(&Pass::Snapshot.argument(), reason.into());
            return fail_with(target, self.settings, check);
        }
        held(&SESSION.snapshots).insert(target.identity(), copy(target));
        Ok(true)
    }

    /// Without a snapshot, the modules `@before` and `@after` are the sides.
    fn sides(&self, target: &Target) -> Result<[Kernels; 2]> {
        let settings = self.settings;
        let present = begin(target, settings)?;
        let snapshot = held(&SESSION.snapshots).insert(target.identity(), present.clone());
        let child = |name: &str| present.symbol(name).filter(|op| op.name == "builtin.module");
        let sides = match (&snapshot, child("before").zip(child("after"))) {
            (Some(snapshot), _) => [kernels(snapshot, settings)?, Artefact::all_in(&present, &settings.architecture)?],
            (None, Some((before, after))) => [kernels(before, settings)?, kernels(after, settings)?],
            (None, None) => {
                let advice = "run tv-snapshot first, or give modules @before and @after";
                return Err(Error::usage(format!("nothing to compare with: {advice}")));
            }
        };
        Ok(sides.map(Kernels::from))
    }

    /// It fails if no other validator will check anything.
    fn skip(&self, target: &Target, skipped: Unchecked) -> Result<bool> {
        SESSION.skip(self.settings, &skipped)?;
        let mut pipeline = held(&SESSION.pipeline);
        pipeline.validators = pipeline.validators.saturating_sub(1);
        let is_last = pipeline.validators == 0;
        drop(pipeline);
        if is_last { fail_with(target, self.settings, unchecked::nothing_checked(&skipped.stage)) } else { Ok(true) }
    }

    fn check(&self, target: &Target, [earlier, later]: &[Kernels; 2]) -> Result<bool> {
        let status = SESSION.conclude(target, self.settings, self.validator().check_step(earlier, later, None)?)?;
        if status != Status::Refuted {
            SESSION.write_baseline(self.settings)?;
        }
        Ok(status == Status::Proved)
    }
}

fn copy(target: &Target) -> Op {
    target.snapshot(SESSION.command.get().map(|(_, input)| input))
}

/// A pass that is nested under functions also meets those that are only declared.
fn kernels(module: &Op, settings: &Settings) -> Result<Vec<Artefact>> {
    let kernels = Artefact::all_in(module, &settings.architecture)?;
    let is_empty = kernels.is_empty() && module.name == "builtin.module";
    if is_empty { Err(Error::bad_input(module.place(), "there is no function or design here")) } else { Ok(kernels) }
}

/// For a check that stands for something that is left out.
fn fail_with(target: &Target, settings: &Settings, check: Check) -> Result<bool> {
    SESSION.conclude(target, settings, vec![check]).map(|_| false)
}

/// What a validator does first. Gives a copy of the IR.
fn begin(target: &Target, settings: &Settings) -> Result<Op> {
    let module = copy(target);
    let source = SESSION.command.get().map_or(&*module.place().file, |(_, input)| input.name());
    settings.refuse_overwriting(Path::new(source))?;
    SESSION.admit(settings).map(|()| module)
}

fn validate_each(target: &Target, settings: &Settings) -> Result<bool> {
    let module = begin(target, settings)?;
    let text = target.option("pipeline").unwrap_or_default();
    let anchored = text.trim().strip_prefix(&format!("{}(", module.name)).and_then(|inner| inner.strip_suffix(')'));
    let steps = pipeline::steps(anchored.unwrap_or(text));
    if steps.is_empty() {
        return Err(Error::usage("tv-each needs a pipeline, as in tv-each{pipeline=\"canonicalize,cse\"}"));
    }
    let (mut earlier, mut worst) = (kernels(&module, settings)?, None);
    for step in steps {
        if !target.run_passes(&step.pipeline) {
            return Ok(false);
        }
        let later = Artefact::all_in(&copy(target), &settings.architecture)?;
        match Unchecked::pass(settings.validator().skips, &step.name) {
            Some(skipped) => SESSION.skip(settings, &skipped)?,
            None => {
                let checks = settings.validator().check_step(&earlier, &later, Some(&step.name))?;
                worst = worst.max(Some(SESSION.conclude(target, settings, checks)?));
            }
        }
        // A baseline needs all the undecided checks, and not only the first.
        let goes_on = if settings.write_baseline.is_some() { Status::Unknown } else { Status::Proved };
        if worst > Some(goes_on) {
            return Ok(false);
        }
        earlier = later;
    }
    SESSION.write_baseline(settings)?;
    match worst {
        Some(verdict) => Ok(verdict == Status::Proved),
        None => fail_with(target, settings, unchecked::nothing_checked(EACH)),
    }
}
