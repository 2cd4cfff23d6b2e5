//! One kernel's way through the passes of `compile`. Each stage is written to its file and read back, so that what is
//! validated and lowered further is what the user gets.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use cgra_tv_check::Status;
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::mlir::opt::Target;
use cgra_tv_explain::report::{self, Check};
use cgra_tv_fabric::Bitstream;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_lower::Lowering;
use cgra_tv_solve::Prover;
use cgra_tv_validate::Validator;

use super::{Compiled, Compiler};
use crate::cli::summary;
use crate::html::Placed;
use crate::passes::{self, Host, Kernels, Pass};
use crate::unchecked::Unchecked;

struct Compilation<'a> {
    compiler: &'a Compiler<'a>,
    /// Inside the output folder.
    folder: &'a Path,
    /// The source, which need not be MLIR, and then each stage as it was read back.
    present: RefCell<Kernels>,
    snapshot: RefCell<Kernels>,
    compiled: RefCell<Compiled>,
}

pub fn compile<'a>(compiler: &'a Compiler<'a>, source: Artefact, folder: &'a Path) -> Result<Compiled> {
    if matches!(source.body, Body::Design(_) | Body::Bitstream(_)) {
        return Err(Error::in_file(&compiler.options.source, "is compiled already; cgra-opt lowers a stage further"));
    }
    let stages = source.later_stages();
    compiler.progress.inc((Stage::LOWERED.len() - stages.len()) as u64);
    let mut pipeline = Pass::compilation(&stages);
    pipeline.retain(|pass| !compiler.options.no_validate || matches!(pass, Pass::Lower(_)));
    let compilation = Compilation {
        compiler,
        folder,
        compiled: Compiled { name: source.name.clone(), stages, ..Compiled::default() }.into(),
        present: Kernels::from([source]).into(),
        snapshot: RefCell::default(),
    };
    passes::run(&pipeline, &compilation)?;
    let mut compiled = compilation.compiled.into_inner();
    if let Body::Bitstream(bitstream) = &compilation.present.borrow()[0].body
        && compiled.checks.iter().all(|check| check.verdict.is_proved())
    {
        compiled.bitstream = Some(bitstream.clone());
    }
    Ok(compiled)
}

impl Compilation<'_> {
    fn file_of(&self, stage: Stage) -> PathBuf {
        self.folder.join(if stage == Stage::Bitstream { "design.bs".into() } else { format!("{stage}.mlir") })
    }

    /// Writes a stage, and gives what its files hold.
    fn store(&self, target: &Target, lowered: &Artefact) -> Result<Artefact> {
        let (staging, architecture) = (self.compiler.staging, self.validator().architecture);
        let file = self.file_of(lowered.stage());
        if let Body::Bitstream(bitstream) = &lowered.body {
            let words = staging.write(&file, &bitstream.words_text())?;
            let interface = staging.write(&Bitstream::interface_path(&file), &bitstream.interface_text())?;
            let body = Body::Bitstream(Bitstream::parse(&words, &interface, architecture)?);
            return Ok(Artefact { name: lowered.name.clone(), body });
        }
        let text = staging.write(&file, &lowered.print(architecture))?;
        target.replace_with(&text)?;
        Ok(Artefact::all_in(&target.snapshot(Some(&text)), architecture)?.remove(0))
    }

    fn announce(&self, activity: &str) {
        self.compiler.progress.set_message(format!("{}: {activity}", self.compiled.borrow().name));
    }
}

impl Host for Compilation<'_> {
    fn lowering(&self) -> &Lowering<'_> {
        &self.compiler.lowering
    }

    fn validator(&self) -> Validator<'_> {
        self.compiler.validator
    }

    fn prover(&self) -> Prover {
        self.compiled.borrow().with_time_left(self.validator().prover)
    }

    fn kernels(&self, _: &Target, stage: Stage) -> Result<Kernels> {
        self.announce(stage.pass());
        Ok(self.present.borrow().clone())
    }

    fn replace(&self, target: &Target, stage: Stage, lowered: &[Artefact]) -> Result<()> {
        let stored = self.store(target, &lowered[0])?;
        let mut compiled = self.compiled.borrow_mut();
        if stage == Stage::Dataflow && self.compiler.options.common.approximate {
            compiled.approximations = self.validator().approximations(&self.present.borrow()[0])?;
        }
        if let Body::Design(design) = &stored.body {
            compiled.usage = compiled.usage.after(design, self.validator().architecture);
            let file = self.file_of(stage).display().to_string();
            compiled.placed = stage.is_placed().then(|| Placed { design: design.clone(), file });
        }
        self.present.replace([stored].into());
        self.compiler.progress.inc(1);
        Ok(())
    }

    fn snapshot(&self, _: &Target) -> Result<bool> {
        self.snapshot.replace(self.present.borrow().clone());
        Ok(true)
    }

    fn sides(&self, _: &Target) -> Result<[Kernels; 2]> {
        let present = self.present.borrow().clone();
        self.announce(&format!("proving {}", present[0].stage()));
        Ok([self.snapshot.replace(present.clone()), present])
    }

    fn skip(&self, _: &Target, skipped: Unchecked) -> Result<bool> {
        self.compiled.borrow_mut().skipped.push(skipped);
        Ok(true)
    }

    fn conclude(&self, _: &Target, _: &[Kernels; 2], checks: Vec<(Check, Stage)>) -> Result<bool> {
        let (options, mut compiled) = (self.compiler.options, self.compiled.borrow_mut());
        for (mut check, stage) in checks {
            if stage != Stage::Bitstream {
                summary::add_replay(&mut check, &options.output.join(self.file_of(stage)), None, None, &options.common);
            }
            compiled.checks.push(check);
        }
        Ok(report::overall(&compiled.checks) == Status::Proved)
    }
}
