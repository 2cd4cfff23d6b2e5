//! Two files, of which the later is a mapping.

use std::path::Path;

use cgra_tv_check::mapping::{Mapping, Schedule};
use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_dialects::ir::Op;
use cgra_tv_explain::replay::Replay;
use cgra_tv_explain::report::Check;
use cgra_tv_import::neura::{self, Form};
use cgra_tv_import::openedge::{self, Binding};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::{ENCODING, STAGE, guilt};
use crate::Validator;
use crate::entry::Entry;
use crate::file::File;
use crate::request::{Report, Request, Subject};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Assembly or bitstreams.
    OpenEdge,
    NeuraInstructions,
    /// Predicated dataflow, mapped or not.
    NeuraDataflow,
}

impl Format {
    pub fn of(text: &Text) -> Option<Self> {
        match text.contents() {
            all if all.contains("\"neura.return_v") || all.contains("\"neura.reserve\"") => Some(Self::NeuraDataflow),
            _ if neura::is_program(text) => Some(Self::NeuraInstructions),
            _ => openedge::is_program(text).then_some(Self::OpenEdge),
        }
    }
}

pub(super) fn binding(path: Option<&Path>, kernels: &[&str]) -> Result<Binding> {
    path.map_or(Ok(Binding::default()), |path| Binding::parse(&Text::read(path)?, kernels))
}

pub(crate) fn body(artefact: &Artefact) -> Option<&Op> {
    if let Body::Function(function) = &artefact.body { Some(function) } else { None }
}

/// The function that a file without names was made from: the chosen one, or else the only one that can be meant.
pub(crate) fn kernel_in<'a>(file: &'a File, chosen: Option<&str>) -> Result<(&'a str, &'a Op)> {
    let names = file.select(chosen)?;
    let all = file
        .artefacts()
        .iter()
        .filter(|own| names.contains(&&*own.name))
        .filter_map(|own| Some((&*own.name, body(own)?)));
    let likeliest = all.max_set_by_key(|&(name, function)| (Form::of(function), name != "main"));
    match likeliest[..] {
        [only] => Ok(only),
        [] => Err(Error::in_file(file.path(), "a mapping is checked against a function in MLIR")),
        _ => Err(Error::in_file(
            file.path(),
            format!("choose with --kernel among {}", likeliest.iter().map(|own| own.0).join(", ")),
        )),
    }
}

struct Files<'a> {
    validator: Validator<'a>,
    request: &'a Request<'a>,
    texts: &'a [Text; 2],
}

pub(crate) fn check(validator: Validator, request: &Request, texts: &[Text; 2], format: Format) -> Result<Report> {
    if request.rtl.is_some() || request.latencies.is_some() {
        return Err(Error::usage("--latencies and --rtl are not for a mapping"));
    }
    let files = Files { validator, request, texts };
    match (Format::of(&texts[0]), format) {
        (Some(Format::OpenEdge), Format::OpenEdge) => files.encoding(),
        (Some(Format::OpenEdge | Format::NeuraInstructions), _) => {
            Err(Error::bad_input(&texts[0].whole(), "the earlier side must be MLIR"))
        }
        (_, Format::OpenEdge) => files.openedge(),
        (_, Format::NeuraInstructions) => files.instructions(),
        (_, Format::NeuraDataflow) => files.dataflow(),
    }
}

impl Files<'_> {
    fn file(&self, side: usize) -> Result<File<'_>> {
        File::parse(&self.texts[side], self.validator.architecture)
    }

    /// `decide` runs once for each back end.
    fn entry(&self, name: &str, stage: &str, decide: impl Fn(&Validator) -> Result<Verdict> + Sync) -> Result<Check> {
        let (validator, entry) = (self.validator, Entry { name, stage, assumptions: self.validator.assumptions });
        let mut check = entry.decide(validator.prover, |prover| {
            cross_check(prover, |prover| decide(&Validator { prover, ..validator }))
        })?;
        check.verdict = cgra_tv_explain::condition::explained(check.verdict, validator.explaining);
        Ok(check)
    }

    fn report(&self, mut check: Check, schedule: Option<Schedule>, kernel: Option<&str>) -> Report {
        let (file, request) = (Path::new(self.texts[1].name()), self.request);
        let replay = Replay {
            file,
            kernel,
            architecture: request.architecture_file,
            binding: request.binding,
            latencies: None,
            approximate: false,
        };
        replay.add_to(&mut check);
        check.culprit = check.pass.clone().unwrap_or_else(|| format!("the compiler of {}", file.display()));
        Report { subjects: [(check.name.clone(), Subject::Mapping(schedule))].into(), ..check.into() }
    }

    fn encoding(&self) -> Result<Report> {
        let binding = binding(self.request.binding, self.request.kernel.as_slice())?;
        let [before, after] = self.texts.each_ref().map(|text| openedge::Kernel::parse(text, binding.clone()));
        let (before, after) = (before?, after?);
        let check = self.entry(self.request.kernel.unwrap_or("kernel"), ENCODING, |own| {
            openedge::check_encoding(&before, &after, own.prover)
        })?;
        Ok(self.report(check, after.schedule(), None))
    }

    fn openedge(&self) -> Result<Report> {
        let (file, needed) =
            (self.file(0)?, "--binding must say how the host passes the arguments and finds the results");
        let path = self.request.binding.ok_or_else(|| Error::bad_input(&self.texts[1].whole(), needed))?;
        let (name, function) = kernel_in(&file, self.request.kernel)?;
        let kernel = openedge::Kernel::parse(&self.texts[1], binding(Some(path), &[name])?)?;
        let mut check = self.entry(name, STAGE, |own| own.check_mapping(name, function, &kernel))?;
        let drops = kernel.binding.drops_results && !function.result_types().is_empty() && check.verdict.is_proved();
        check.verdict = check.verdict.with_notes(drops.then(|| "the binding drops what the function returns".into()));
        Ok(self.report(check, kernel.schedule(), kernel.binding.is_from_table.then_some(name)))
    }

    fn instructions(&self) -> Result<Report> {
        let (file, needed) = (self.file(0)?, "instructions need Neura's architecture file, as --arch");
        let architecture =
            self.validator.functions.neura.as_ref().ok_or_else(|| Error::bad_input(&self.texts[1].whole(), needed))?;
        let (name, function) = kernel_in(&file, self.request.kernel)?;
        self.neura(name, function, neura::Kernel::of_instructions(&self.texts[1], Some(architecture)), None)
    }

    fn neura(&self, name: &str, before: &Op, kernel: Result<neura::Kernel>, form: Option<Form>) -> Result<Report> {
        let mut check = self
            .entry(name, STAGE, |own| own.check_neura_kernel(name, before, kernel.as_ref().map_err(Error::clone)?))?;
        if check.verdict.is_refuted() {
            check.pass = guilt::guilty_pass(
                self.validator,
                name,
                before,
                self.texts.each_ref().map(|own| Path::new(own.name())),
                form,
            );
        }
        Ok(self.report(check, kernel.ok().and_then(|own| own.schedule()), None))
    }

    /// The module's other functions are checked as those of any step are.
    fn dataflow(&self) -> Result<Report> {
        let (before, after, mut report) = (self.file(0)?, self.file(1)?, Report::default());
        let names = before.select(self.request.kernel)?;
        let (mut earlier, mut later) = (before.artefacts().to_vec(), after.artefacts().to_vec());
        [&mut earlier, &mut later].into_iter().for_each(|side| side.retain(|own| names.contains(&&*own.name)));
        for new in later.extract_if(.., |own| body(own).and_then(Form::of) > Some(Form::ControlFlow)) {
            let old = earlier.extract_if(.., |own| own.name == new.name).next();
            let Some([old, function]) = old.as_ref().and_then(|old| Artefact::functions(old, &new)) else { continue };
            let kernel = neura::Kernel::of_function(function, self.validator.functions.neura.as_ref());
            report.append(self.neura(&new.name, old, kernel, Form::of(function))?);
        }
        if report.checks.is_empty() {
            let [ours, theirs] = [&before, &after].map(|file| file.names().join(", "));
            return Err(Error::usage(format!(
                "no mapped function in common: the earlier file has {ours}, and the later has {theirs}"
            )));
        }
        let others = self.validator.check_step(&earlier, &later, None)?;
        report.checks.extend(
            others.into_iter().map(|own| Check { culprit: format!("the compiler of {}", after.text.name()), ..own }),
        );
        Ok(report)
    }
}
