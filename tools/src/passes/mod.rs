//! Our lowerings and validators as named passes, for `cgra-opt`, the plugin and other compilers.

mod options;
mod session;

use std::path::Path;

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir::opt::{self, PassOption, Recipe, Registered, Target};
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Lowering;
use rayon::prelude::*;

use crate::unchecked::{self, Unchecked};
use crate::{fingerprint, pipeline, step};
pub use options::Defaults;
use options::{OF_LOWERINGS, OF_VALIDATORS, PIPELINE, Settings};
use session::Checked;

pub use session::{SESSION, held};

const SNAPSHOT: &str = "tv-snapshot";

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Lowering,
    Snapshot,
    /// It compares the IR with the snapshot.
    Validator,
    /// `tv-each`, which keeps its own copies.
    Pipeline,
}

fn initialize(role: Role) {
    held(&SESSION.snapshots).clear();
    let mut pipeline = held(&SESSION.pipeline);
    match role {
        Role::Snapshot => pipeline.open_snapshots += 1,
        Role::Validator => pipeline.open_snapshots = pipeline.open_snapshots.saturating_sub(1),
        Role::Lowering | Role::Pipeline => {}
    }
    pipeline.validators += usize::from(matches!(role, Role::Validator | Role::Pipeline));
}

fn add(
    role: Role,
    argument: &str,
    description: String,
    options: Vec<&'static PassOption>,
    run: impl Fn(&Target, &Settings) -> Result<bool> + Send + Sync + 'static,
) -> &'static Registered {
    let run = move |target: &Target| {
        let settings =
            Settings::of(target, SESSION.command.get().map_or(&Defaults::default(), |(defaults, _)| defaults));
        settings.and_then(|settings| run(target, &settings)).unwrap_or_else(|error| {
            let is_elsewhere = error.place.line == 0
                && SESSION.command.get().is_none_or(|(_, input)| input.name() != &*error.place.file);
            target.emit_error(&error.place, &if is_elsewhere { error.to_string() } else { error.message.clone() });
            let (worst, has_bad_input) = &mut *held(&SESSION.failures);
            match error.kind {
                ErrorKind::Undecided => *worst = (*worst).max(Some(Status::Unknown)),
                _ => *has_bad_input = true,
            }
            false
        })
    };
    opt::register(Recipe {
        argument: argument.into(),
        description,
        options,
        makes_our_ops: role == Role::Lowering,
        initialize: Box::new(move || initialize(role)),
        finish: || SESSION.end_pipeline(),
        run: Box::new(run),
    })
}

/// Call once. Gives `tv-each`.
pub fn register() -> &'static Registered {
    let of_validators = || OF_LOWERINGS.iter().chain(&OF_VALIDATORS).collect::<Vec<_>>();
    for stage in Stage::LOWERED {
        let lower = move |target: &Target, settings: &Settings| lower(target, settings, stage);
        add(Role::Lowering, stage.pass(), format!("Lower to the {stage} stage"), OF_LOWERINGS.iter().collect(), lower);
        let validate = move |target: &Target, settings: &Settings| validate(target, settings, Some(stage));
        add(
            Role::Validator,
            &format!("cgra-validate-{stage}"),
            format!("Prove that the {stage} stage refines the snapshot"),
            of_validators(),
            validate,
        );
    }
    add(Role::Snapshot, SNAPSHOT, "Keep a copy of the IR for the next validator".into(), Vec::new(), snapshot);
    add(
        Role::Validator,
        "tv-check",
        "Prove that the IR, at any stage, refines the snapshot".into(),
        of_validators(),
        |target, settings| validate(target, settings, None),
    );
    add(
        Role::Pipeline,
        "tv-each",
        "Run a pipeline, and prove each of its passes".into(),
        [vec![&PIPELINE], of_validators()].concat(),
        validate_each,
    )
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

fn lower(target: &Target, settings: &Settings, stage: Stage) -> Result<bool> {
    let (module, lowering) = (copy(target), Lowering::new(&settings.architecture, settings.approximate));
    if module.name != "builtin.module" {
        return Err(Error::bad_input(module.place(), format!("{} runs on a whole module", stage.pass())));
    }
    let lower = |kernel: &Artefact| Ok(lowering.lower(kernel, stage)?.print(&settings.architecture));
    let texts: Vec<Result<String>> = kernels(&module, settings)?.par_iter().map(lower).collect();
    target.replace_with(&Text::new(stage.pass(), texts.into_iter().collect::<Result<_>>()?))?;
    Ok(true)
}

fn snapshot(target: &Target, settings: &Settings) -> Result<bool> {
    if held(&SESSION.pipeline).open_snapshots > 0 {
        let reason = "no tv-check or cgra-validate pass follows it, so its copy is never compared";
        let check = Check::new(SNAPSHOT, unchecked::STAGE, Verdict::unknown(reason.into()));
        return fail_with(target, settings, check);
    }
    held(&SESSION.snapshots).insert(target.identity(), copy(target));
    Ok(true)
}

/// For a check that stands for something that is left out.
fn fail_with(target: &Target, settings: &Settings, check: Check) -> Result<bool> {
    SESSION
        .conclude(target, settings, vec![Checked { check, culprit: String::new(), fingerprint: None }])
        .map(|_| false)
}

/// What a validator does first. Gives a copy of the IR.
fn begin(target: &Target, settings: &Settings) -> Result<Op> {
    let module = copy(target);
    let source = SESSION.command.get().map_or(&*module.place().file, |(_, input)| input.name());
    settings.refuse_overwriting(Path::new(source))?;
    SESSION.admit(settings).map(|()| module)
}

/// Compares with the snapshot, which is then taken anew. Without one, modules `@before` and `@after` are compared.
fn validate(target: &Target, settings: &Settings, stage: Option<Stage>) -> Result<bool> {
    let present = begin(target, settings)?;
    let snapshot = held(&SESSION.snapshots).insert(target.identity(), present.clone());
    let child = |name: &str| present.symbol(name).filter(|op| op.name == "builtin.module");
    let (earlier, later) = match (&snapshot, child("before").zip(child("after"))) {
        (Some(snapshot), _) => (kernels(snapshot, settings)?, Artefact::all_in(&present, &settings.architecture)?),
        (None, Some((before, after))) => (kernels(before, settings)?, kernels(after, settings)?),
        (None, None) => {
            return Err(Error::usage(
                "nothing to compare with: run tv-snapshot first, or give modules @before and @after",
            ));
        }
    };
    let is_elsewhere = |kernel: &&Artefact| {
        stage.is_some_and(|stage| kernel.stage() != stage && (kernel.is_application() || !stage.needs_loops()))
    };
    if let Some((kernel, stage)) = later.iter().find(is_elsewhere).zip(stage) {
        return Err(Error::usage(format!(
            "@{} is at the {} stage, not the {stage} stage",
            kernel.name,
            kernel.stage()
        )));
    }
    if let Some(skipped) = stage.and_then(|stage| Unchecked::link(settings.validator().skips, stage)) {
        SESSION.skip(settings, &skipped)?;
        return pass_over(target, settings, &skipped.stage);
    }
    let verdict = compare(target, settings, &earlier, &later, None)?;
    if verdict != Status::Refuted {
        SESSION.write_baseline(settings)?;
    }
    Ok(verdict == Status::Proved)
}

/// The end of a validator that has checked nothing. It fails if no other one will check anything.
fn pass_over(target: &Target, settings: &Settings, name: &str) -> Result<bool> {
    let mut pipeline = held(&SESSION.pipeline);
    pipeline.validators = pipeline.validators.saturating_sub(1);
    let is_last = pipeline.validators == 0;
    drop(pipeline);
    if is_last { fail_with(target, settings, unchecked::nothing_checked(name)) } else { Ok(true) }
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
        match skipped_pass(settings, &step.name) {
            Some(skipped) => SESSION.skip(settings, &skipped)?,
            None => worst = worst.max(Some(compare(target, settings, &earlier, &later, Some(&step.name))?)),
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
        None => fail_with(target, settings, unchecked::nothing_checked("tv-each")),
    }
}

/// One of our lowerings may also be named by its stage.
fn skipped_pass(settings: &Settings, pass: &str) -> Option<Unchecked> {
    let skips = settings.validator().skips;
    match Stage::LOWERED.into_iter().find(|stage| stage.pass() == pass) {
        Some(stage) => Unchecked::link(skips, stage),
        None => skips.names(pass).then(|| Unchecked::on_request(pass)),
    }
}

/// Checks and reports one step. Gives the worst verdict that is not accepted.
fn compare(
    target: &Target,
    settings: &Settings,
    earlier: &[Artefact],
    later: &[Artefact],
    pass: Option<&str>,
) -> Result<Status> {
    let sides = fingerprint::Sides::new(earlier, later, &settings.architecture);
    let with_context = |(mut check, stage): (Check, Stage)| {
        check.pass = pass.map(String::from);
        Checked { fingerprint: sides.of(&check), check, culprit: pass.unwrap_or(stage.pass()).into() }
    };
    let checks = step::compare(settings.validator(), earlier, later)?;
    SESSION.conclude(target, settings, checks.into_iter().map(with_context).collect())
}
