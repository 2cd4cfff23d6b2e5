//! One kernel's way through the passes of `compile`. Each stage is written to its file and read back, so that what is
//! validated and lowered further is what the user gets.

use std::cell::RefCell;
use std::path::PathBuf;

use cgra_tv_check::chain::Chain;
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::mlir::opt::Target;
use cgra_tv_explain::replay::Replay;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Bitstream;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_lower::Lowering;
use cgra_tv_validate::file::File;
use cgra_tv_validate::tensors::Bufferized;
use cgra_tv_validate::unchecked::Unchecked;
use cgra_tv_validate::{Validator, chain};

use super::{Compiled, Compiler};
use crate::html::Placed;
use crate::html::misfit::Misfit;
use crate::passes::{self, Host, Kernels, Pass};

struct Compilation<'a> {
    compiler: &'a Compiler<'a>,
    /// Inside the output folder.
    folder: PathBuf,
    /// The source, which need not be MLIR, and then each stage as it was read back.
    present: RefCell<Kernels>,
    /// From the source to the latest stage that a validator has seen.
    chain: RefCell<Chain<[Artefact]>>,
    compiled: RefCell<Compiled>,
}

pub fn compile<'a>(compiler: &'a Compiler<'a>, file: &File, source: Artefact, folder: PathBuf) -> Result<Compiled> {
    if matches!(source.body, Body::Design(_) | Body::Bitstream(_)) {
        return Err(Error::in_file(&compiler.options.source, "is compiled already; cgra-opt lowers a stage further"));
    }
    let (source, first_check) = if compiler.options.no_validate {
        (file.bufferized(&source, compiler.validator.architecture)?.unwrap_or(source), None)
    } else {
        let bufferized = compiler.validator.bufferized(file, &source)?;
        bufferized.map_or((source, None), |Bufferized { application, check }| (application, Some(check)))
    };
    let stages = source.later_stages();
    compiler.progress.inc((Stage::LOWERED.len() - stages.len()) as u64);
    let mut pipeline = Pass::compilation(&stages);
    pipeline.retain(|pass| !compiler.options.no_validate || matches!(pass, Pass::Lower(_)));
    let mut compiled = Compiled { name: source.name.clone(), stages, folder: folder.clone(), ..Compiled::default() };
    compiled.report.checks.extend(first_check);
    if !compiled.report.checks.iter().all(|check| check.verdict.is_proved()) {
        return Ok(compiled);
    }
    let source = Kernels::from([source]);
    let compilation = Compilation {
        compiler,
        folder,
        compiled: compiled.into(),
        chain: Chain::starting_at(&source).into(),
        present: source.into(),
    };
    let outcome = passes::run(&pipeline, &compilation);
    let (mut compiled, last) = (compilation.compiled.into_inner(), compilation.present.into_inner());
    if let Err(error) = outcome {
        if let Body::Design(design) = &last[0].body
            && error.message.contains("does not fit")
        {
            let needs = cgra_tv_lower::needs(design, compiler.validator.architecture);
            compiler.misfits.lock().expect("no holder panics").push(Misfit {
                name: compiled.name,
                error: error.clone(),
                needs,
            });
        }
        return Err(error);
    }
    let conclusion = compilation.chain.into_inner().conclude(&last);
    chain::withdraw_unless_joined(&conclusion, compiled.report.checks.iter_mut().collect());
    if let Body::Bitstream(bitstream) = &last[0].body {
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

    /// The chain starts at the source.
    fn snapshot(&self, _: &Target) -> Result<bool> {
        Ok(true)
    }

    fn sides(&self, _: &Target) -> Result<[Kernels; 2]> {
        let present = self.present.borrow().clone();
        self.announce(&format!("proving {}", present[0].stage()));
        Ok([self.chain.borrow().reached().clone(), present])
    }

    fn skip(&self, _: &Target, skipped: Unchecked) -> Result<bool> {
        self.chain.borrow_mut().skip_to(&self.present.borrow());
        self.compiled.borrow_mut().report.unchecked.push(skipped);
        Ok(true)
    }

    fn check(&self, _: &Target, [_, later]: &[Kernels; 2]) -> Result<bool> {
        let (options, stage, mut compiled) = (self.compiler.options, later[0].stage(), self.compiled.borrow_mut());
        let validator = Validator { prover: &compiled.with_time_left(self.validator().prover), ..self.validator() };
        let check_link = |before: &[Artefact], after: &[Artefact]| validator.check_pair(&before[0], &after[0]);
        let mut check = Check { culprit: stage.pass().into(), ..self.chain.borrow_mut().extend(later, check_link)? };
        if stage != Stage::Bitstream {
            let (file, architecture) = (&options.output.join(self.file_of(stage)), options.common.arch.as_deref());
            let approximate = options.common.approximate;
            Replay { binding: None, file, kernel: None, architecture, latencies: None, approximate }.add_to(&mut check);
        }
        let is_proved = check.verdict.is_proved();
        compiled.report.checks.push(check);
        Ok(is_proved)
    }
}
