//! Our lowerings and validators as named passes, for `cgra-opt`, the plugin and other compilers.

mod options;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::{self, Check, Verdict};
use cgra_tv_core::text::Text;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir::opt::{self, PassOption, Recipe, Registered, Target};
use cgra_tv_dialects::{Artefact, Stage, design};
use cgra_tv_lower::Lowering;
use rayon::prelude::*;

use crate::{baseline, outcome, pipeline, step, terminal, waveform};
pub use options::Defaults;
use options::{OF_LOWERINGS, OF_VALIDATORS, PIPELINE, Settings};

/// What the passes of one process share. They are registered before any command line is read.
#[derive(Default)]
pub struct Session {
    /// In `cgra-opt`, with the file that it parsed.
    pub command: OnceLock<(Defaults, Text)>,
    /// By the operation that they are copies of.
    snapshots: Mutex<HashMap<usize, Op>>,
    reports: Mutex<HashMap<PathBuf, Vec<Check>>>,
    /// The worst verdict that failed a pass, and whether some input was bad.
    pub failures: Mutex<(Option<Verdict>, bool)>,
}

pub static SESSION: LazyLock<Session> = LazyLock::new(Session::default);

pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn add(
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
            held(&SESSION.failures).1 = true;
            false
        })
    };
    let makes_our_ops = Stage::LOWERED.iter().any(|stage| stage.pass() == argument);
    let reset = Box::new(|| held(&SESSION.snapshots).clear());
    opt::register(Recipe { argument: argument.into(), description, options, makes_our_ops, reset, run: Box::new(run) })
}

/// Call once. Gives `tv-each`.
pub fn register() -> &'static Registered {
    let of_validators = || OF_LOWERINGS.iter().chain(&OF_VALIDATORS).collect::<Vec<_>>();
    for stage in Stage::LOWERED {
        let lower = move |target: &Target, settings: &Settings| lower(target, settings, stage);
        add(stage.pass(), format!("Lower to the {stage} stage"), OF_LOWERINGS.iter().collect(), lower);
        let validate = move |target: &Target, settings: &Settings| validate(target, settings, Some(stage));
        add(
            &format!("cgra-validate-{stage}"),
            format!("Prove that the {stage} stage refines the snapshot"),
            of_validators(),
            validate,
        );
    }
    add("tv-snapshot", "Keep a copy of the IR for the next validator".into(), Vec::new(), |target, _| {
        held(&SESSION.snapshots).insert(target.identity(), copy(target));
        Ok(true)
    });
    add(
        "tv-check",
        "Prove that the IR, at any stage, refines the snapshot".into(),
        of_validators(),
        |target, settings| validate(target, settings, None),
    );
    add(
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
    let lower = |kernel: &Artefact| Ok(design::print(&lowering.lower(kernel, stage)?, &settings.architecture));
    let texts: Vec<Result<String>> = kernels(&module, settings)?.par_iter().map(lower).collect();
    target.replace_with(&Text::new(stage.pass(), texts.into_iter().collect::<Result<_>>()?))?;
    Ok(true)
}

/// Compares with the snapshot, which is then taken anew. Without one, modules `@before` and `@after` are compared.
fn validate(target: &Target, settings: &Settings, stage: Option<Stage>) -> Result<bool> {
    let present = copy(target);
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
    conclude(target, settings, step::compare(settings.validator(), &earlier, &later)?, None)
}

fn validate_each(target: &Target, settings: &Settings) -> Result<bool> {
    let text = target
        .option("pipeline")
        .ok_or_else(|| Error::usage("tv-each needs a pipeline, as in tv-each{pipeline=\"canonicalize,cse\"}"))?;
    let module = copy(target);
    let anchored = text.trim().strip_prefix(&format!("{}(", module.name)).and_then(|inner| inner.strip_suffix(')'));
    let mut earlier = kernels(&module, settings)?;
    for step in pipeline::steps(anchored.unwrap_or(text)) {
        if !target.run_passes(&step.pipeline) {
            return Ok(false);
        }
        let later = Artefact::all_in(&copy(target), &settings.architecture)?;
        if !conclude(target, settings, step::compare(settings.validator(), &earlier, &later)?, Some(&step.name))? {
            return Ok(false);
        }
        earlier = later;
    }
    Ok(true)
}

/// Reports the checks, and gives whether they pass.
fn conclude(target: &Target, settings: &Settings, checks: Vec<(Check, Stage)>, pass: Option<&str>) -> Result<bool> {
    let (mut passed, mut all) = (true, Vec::new());
    for (mut check, stage) in checks {
        check.pass = pass.map(String::from);
        check.accepted = settings.allows_unknown && baseline::is_undecided(&check) || settings.baseline.accepts(&check);
        step::keep_reproducer(&mut check, settings.reproducer.as_deref())?;
        let message = outcome::failure(&check, pass.unwrap_or(stage.pass()), None);
        if check.verdict == Verdict::Proved {
            check.waivers.iter().for_each(|formula| {
                terminal::complain(&format!("note: @{} is proved outside the waiver {formula}", check.name))
            });
            // What an approximation costs must be seen. The other notes are for the report.
            check
                .notes
                .iter()
                .filter(|_| settings.approximate)
                .for_each(|note| terminal::complain(&format!("note: @{}: {note}", check.name)));
        } else if check.accepted {
            terminal::complain(&format!("warning: {message}"));
        } else {
            target.emit_error(&check.place.clone().unwrap_or_default(), &message);
            let worst = &mut held(&SESSION.failures).0;
            (*worst, passed) = ((*worst).max(Some(check.verdict)), false);
        }
        all.push(check);
    }
    // Another function, or a later pass, may yet use it.
    settings
        .validator()
        .explaining
        .waivers
        .unused()
        .filter(|_| !passed)
        .for_each(|unused| terminal::complain(&format!("warning: {unused}")));
    write_reports(settings, all)?;
    Ok(passed)
}

/// Each file holds all the checks that were sent to it so far.
fn write_reports(settings: &Settings, checks: Vec<Check>) -> Result<()> {
    let mut reports = held(&SESSION.reports);
    if let Some(path) = &settings.report {
        let so_far = reports.entry(path.clone()).or_default();
        so_far.extend(checks.iter().cloned());
        crate::cli::write_whole(path, format!("{:#}\n", report::to_json(so_far)).as_bytes())?;
    }
    if let Some(path) = &settings.html {
        let so_far = reports.entry(path.clone()).or_default();
        for mut check in checks {
            waveform::keep(&mut check, |text| {
                let earlier = so_far.iter().filter(|check| check.vcd.is_some()).count();
                waveform::write(Some(&waveform::beside(path)), earlier, text)
            })?;
            so_far.push(check);
        }
        crate::cli::write_whole(path, crate::html::of_pipeline(so_far, &settings.architecture).as_bytes())?;
    }
    Ok(())
}
