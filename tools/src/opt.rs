//! `cgra-opt`: mlir-opt with our lowerings and validators as named passes.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::prover::{Engine, Prover};
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::text::Text;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir::opt::{self, Driver, Recipe, Target};
use cgra_tv_dialects::{Artefact, Stage, design};
use cgra_tv_lower::Lowering;
use cgra_tv_validate::Validator;
use rayon::prelude::*;

use crate::outcome::{self, BAD_INPUT};

/// What the passes of one run share. Passes are registered before the command line is read.
#[derive(Default)]
struct Session {
    settings: OnceLock<Settings>,
    snapshot: Mutex<Option<Op>>,
    /// The worst verdict so far, and whether some input was bad.
    failures: Mutex<(Option<Verdict>, bool)>,
}

struct Settings {
    input: Text,
    architecture: Architecture,
    prover: Prover,
    approximate: bool,
}

pub fn main() -> ExitCode {
    outcome::conclude(|| {
        let session = Arc::new(Session::default());
        let around = register_passes(&session);
        let Some(driver) = Driver::parse(std::env::args_os(), Prover::DEFAULT_TIMEOUT.as_secs_f64()) else {
            return Ok(BAD_INPUT);
        };
        let settings = Settings {
            architecture: crate::cli::architecture(
                Some(Path::new(&driver.architecture)).filter(|_| !driver.architecture.is_empty()),
            )?,
            prover: Prover::new(Engine::Auto, outcome::timeout(driver.timeout)?),
            input: if driver.input == "-" {
                Text::read_from("<stdin>", std::io::stdin())?
            } else {
                Text::read(driver.input.as_ref())?
            },
            approximate: driver.approximate,
        };
        let (succeeded, printed) =
            driver.run(&session.settings.get_or_init(|| settings).input, driver.validate_each.then_some(around));
        if driver.output == "-" {
            std::io::stdout().write_all(&printed).map_err(|error| Error::in_file("<stdout>", error))?;
        } else if succeeded {
            crate::cli::write_whole(driver.output.as_ref(), &printed)?;
        }
        let failures = *session.failures.lock().expect("no holder panics");
        Ok(match failures {
            _ if succeeded => 0,
            _ if driver.expects_diagnostics => 1,
            (Some(verdict), false) => verdict.exit_status(),
            _ => BAD_INPUT,
        })
    })
}

/// Returns `tv-snapshot` and `tv-check`.
fn register_passes(session: &Arc<Session>) -> [&'static Recipe; 2] {
    type Run = Box<dyn Fn(&Session, &Target) -> Result<bool> + Send + Sync>;
    let register = |argument: &str, description: String, run: Run| {
        let (for_reset, session) = (session.clone(), session.clone());
        let run = move |target: &Target| {
            run(&session, target).unwrap_or_else(|error| {
                target.emit_error(&error.place, &error.message);
                session.failures.lock().expect("no holder panics").1 = true;
                false
            })
        };
        opt::register(Recipe {
            argument: argument.into(),
            description,
            reset: Arc::new(move || drop(for_reset.swap_snapshot(None))),
            run: Box::new(run),
        })
    };
    for stage in Stage::LOWERED {
        register(
            stage.pass(),
            format!("Lower to the {stage} stage"),
            Box::new(move |session, target| session.lower(target, stage)),
        );
        let description = format!("Prove that the {stage} stage refines the snapshot");
        register(
            &format!("cgra-validate-{stage}"),
            description,
            Box::new(move |session, target| session.validate(target, Some(stage))),
        );
    }
    [
        register(
            "tv-snapshot",
            "Keep a copy of the IR for the next validator".into(),
            Box::new(Session::take_snapshot),
        ),
        register(
            "tv-check",
            "Prove that the IR, at any stage, refines the snapshot".into(),
            Box::new(|session, target| session.validate(target, None)),
        ),
    ]
}

impl Session {
    fn settings(&self) -> &Settings {
        self.settings.get().expect("set before a pass runs")
    }

    fn swap_snapshot(&self, new: Option<Op>) -> Option<Op> {
        std::mem::replace(&mut self.snapshot.lock().expect("no holder panics"), new)
    }

    fn take_snapshot(&self, target: &Target) -> Result<bool> {
        self.swap_snapshot(Some(target.snapshot(&self.settings().input)));
        Ok(true)
    }

    fn kernels(&self, module: &Op) -> Result<Vec<Artefact>> {
        let kernels = Artefact::all_in(module, &self.settings().architecture)?;
        if kernels.is_empty() {
            Err(Error::bad_input(module.place(), "there is no function or design here"))
        } else {
            Ok(kernels)
        }
    }

    fn lower(&self, target: &Target, stage: Stage) -> Result<bool> {
        let Settings { input, architecture, approximate, .. } = self.settings();
        let lowering = Lowering::new(architecture, *approximate);
        let lower = |kernel: &Artefact| Ok(design::print(&lowering.lower(kernel, stage)?, architecture));
        let texts: Vec<Result<String>> = self.kernels(&target.snapshot(input))?.par_iter().map(lower).collect();
        target.replace_with(&Text::new(stage.pass(), texts.into_iter().collect::<Result<_>>()?))?;
        Ok(true)
    }

    /// Compares with the snapshot, which is then taken anew. Without one, modules `@before` and `@after` are compared.
    fn validate(&self, target: &Target, stage: Option<Stage>) -> Result<bool> {
        let Settings { input, architecture, prover, approximate } = self.settings();
        let present = target.snapshot(input);
        let snapshot = self.swap_snapshot(Some(present.clone()));
        let child =
            |name: &str| present.children().find(|op| op.name == "builtin.module" && op.string("sym_name") == Ok(name));
        let (earlier, later) = match (&snapshot, child("before").zip(child("after"))) {
            (Some(snapshot), _) => (self.kernels(snapshot)?, Artefact::all_in(&present, architecture)?),
            (None, Some((before, after))) => (self.kernels(before)?, self.kernels(after)?),
            (None, None) => {
                return Err(Error::usage(
                    "nothing to compare with: run tv-snapshot first, or give modules @before and @after",
                ));
            }
        };
        if let Some((kernel, stage)) = stage.and_then(|stage| {
            Some((
                later
                    .iter()
                    .find(|kernel| kernel.stage() != stage && (kernel.is_application() || !stage.needs_loops()))?,
                stage,
            ))
        }) {
            return Err(Error::usage(format!(
                "@{} is at the {} stage, not the {stage} stage",
                kernel.name,
                kernel.stage()
            )));
        }
        let validator =
            Validator { architecture, prover, approximate: *approximate, latencies: None, is_one_step: true };
        let check = |before: &Artefact| match later
            .iter()
            .find(|after| after.name == before.name || (&*before.name, &*after.name) == ("before", "after"))
        {
            Some(after) => Ok(Some((validator.check(before, after, |_| ())?, after.stage()))),
            None if before.is_private() => Ok(None),
            None => Ok(Some((Check::absent(&before.name, before.stage()), before.stage()))),
        };
        let checks: Vec<Result<_>> = earlier.par_iter().map(check).collect();
        let mut passed = true;
        for (check, stage) in checks.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let place = check.place.clone().unwrap_or_default();
            if check.verdict == Verdict::Proved {
                // What an approximation costs must be seen. The other notes are for the reports of `cgra-tv`.
                check.notes.iter().filter(|_| *approximate).for_each(|note| eprintln!("note: @{}: {note}", check.name));
                continue;
            }
            let pass = if target.culprit.is_empty() {
                stage.pass()
            } else {
                target.culprit.split('{').next().unwrap_or_default()
            };
            target.emit_error(&place, &[vec![outcome::headline(&check, pass)], check.details()].concat().join("\n  "));
            let worst = &mut self.failures.lock().expect("no holder panics").0;
            (*worst, passed) = ((*worst).max(Some(check.verdict)), false);
        }
        Ok(passed)
    }
}
