//! Two files: their kernels are paired, and each pair is proved.

use std::path::Path;
use std::sync::Arc;

use cgra_tv_check::Verdict;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::replay::Replay;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Bitstream;
use cgra_tv_import::coreir::Latencies;
use cgra_tv_import::halide::{self, Layout};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rayon::prelude::*;

use crate::chain::{self, Link};
use crate::file::File;
use crate::pairing::{self, Pairing, Renaming};
use crate::request::{Report, Request, Side, Subject};
use crate::route::{self, RouteFiles};
use crate::tensors::Bufferized;
use crate::unchecked::Unchecked;
use crate::{Rtl, Validator, mapping, tokens, verilog, whole_design};

pub fn check(validator: Validator, request: &Request, paths: [&Path; 2]) -> Result<Report> {
    check_with_latencies(validator, request, paths, request.latencies)
}

/// `latency_file` may also be one that the request does not name.
pub(crate) fn check_with_latencies(
    validator: Validator,
    request: &Request,
    [before, after]: [&Path; 2],
    latency_file: Option<&Path>,
) -> Result<Report> {
    let (architecture, started) = (validator.architecture, validator.prover.started());
    let texts = [Text::read(before)?, Text::read(after)?];
    let format = mapping::files::Format::of(&texts[1]);
    if request.binding.is_some() && format != Some(mapping::files::Format::OpenEdge) {
        return Err(Error::bad_input(
            &texts[1].whole(),
            "--binding is for OpenEdgeCGRA, but this has no `T = 0` or `kmem:`",
        ));
    } else if let Some(format) = tokens::files::Format::of(&texts[1])
        // Other dialects have this name too, such as Dynamatic's, and the user's meaning comes first.
        && !validator.functions.library.renames(cgra_tv_import::handshake::FUNCTION)
    {
        return tokens::files::check(validator, request, &texts, format);
    } else if let Some(format) = format {
        return mapping::files::check(Validator { prover: &started, ..validator }, request, &texts, format);
    } else if texts.iter().any(route::is_netlist_or_route) {
        let [packed, route] = texts;
        let files = RouteFiles::find(packed, route)?;
        request.require_no_rtl_or_latencies()?;
        return files.check(validator).map(Report::of_aha);
    }
    let (before, after) = rayon::join(|| File::parse(&texts[0], architecture), || File::parse(&texts[1], architecture));
    let (before, after) = (&before?, &after?);
    // A whole design also holds its kernels, for a file of kernels or for `--kernel`.
    let wants_kernels = before.is_coreir() && (!before.is_whole_design() || request.kernel.is_some());
    if after.is_whole_design() && !wants_kernels {
        request.require_no_rtl_or_latencies()?;
        let checker = whole_design::Checker { validator, kernel: request.kernel };
        return checker.design("design", Some(before), after.text, None).map(Report::of_aha);
    }

    let latency_text = latency_file.map(Text::read).transpose()?;
    let latencies = latency_text.as_ref().map(Latencies::parse).transpose()?;
    if latencies.is_some() && !after.is_coreir() {
        return Err(Error::usage("--latencies is for CoreIR; our own stages state their timing"));
    }
    // One design has had its clock running while it was read, and `--rtl` shares it. Of several, each has its own.
    let prover = if after.is_one_design() { &started } else { validator.prover };
    let validator = Validator { latencies: latencies.as_ref(), prover, ..validator };
    // With `--kernel`, no caller is checked, and the rest of the module is not looked at.
    let module = if request.kernel.is_none() { before.artefacts() } else { &[] };
    let renaming = if after.is_coreir() { Renaming::Mapped } else { Renaming::None };
    let pairing = Pairing::new(module, after.select(None)?, renaming);
    Files { validator, request, before, after, latency_file, module, pairing }.check()
}

struct Files<'a> {
    validator: Validator<'a>,
    request: &'a Request<'a>,
    before: &'a File<'a>,
    after: &'a File<'a>,
    latency_file: Option<&'a Path>,
    /// The earlier module, if all of it is checked.
    module: &'a [Artefact],
    pairing: Pairing<'a>,
}

impl Files<'_> {
    fn check(&self) -> Result<Report> {
        let names = self.names()?;
        // A fault in `--rtl` is found before the work begins.
        let rtl = self.request.rtl.map(|folder| Rtl::open(folder, self.validator)).transpose()?;
        let bitstreams = if rtl.is_some() { self.bitstreams(&names)? } else { Vec::new() };

        let progress = (self.request.progress)(names.len());
        let check_kernel = |name: &&str| {
            progress.begin_step(name);
            let report = self.check_kernel(name);
            progress.end_step();
            report
        };
        let reports: Vec<Result<Report>> = names.par_iter().with_max_len(1).map(check_kernel).collect();
        let mut report = Report::default();
        for own in reports {
            report.append(own?);
        }
        if !self.after.is_coreir() {
            let exports = pairing::missing_exports(self.module, self.after.artefacts())?;
            report.checks.extend(exports.into_iter().map(|check| self.blamed(check, None)));
        }
        if let Some(first) = report.checks.first_mut().filter(|_| self.after.layouts.is_empty()) {
            first.verdict.remarks_mut().notes.extend(self.before.layouts.iter().filter_map(Layout::note));
        }
        if let Some(rtl) = rtl {
            progress.begin_step("rtl");
            verilog::check_given(self.validator, rtl, &bitstreams, &mut report)?;
        }
        Ok(report)
    }

    /// The earlier kernels to check. A compiled design is not expected to hold more than one of them.
    fn names(&self) -> Result<Vec<&str>> {
        let mut names = self.before.select(self.request.kernel)?;
        let is_paired = |name: &&str| self.pairing.counterpart(name).is_some();
        if !names.iter().any(is_paired) {
            let [ours, theirs] =
                [names, self.after.names()].map(|names| names.iter().map(|name| name.escape_debug()).join(", "));
            let [before, after] = [self.before, self.after].map(|file| file.text.name());
            let problem = format!("no function or kernel in common: {before} has {ours}, and {after} has {theirs}");
            return Err(Error::usage(problem));
        }
        names.retain(|name| is_paired(name) || !self.after.is_one_design());
        Ok(names)
    }

    /// One check for each link of an application, and none for a private function that is gone.
    fn check_kernel(&self, name: &str) -> Result<Report> {
        let validator = Validator { prover: &self.validator.prover.started(), ..self.validator };
        let earlier = self.before.kernel(name);
        let later = self.pairing.counterpart(name).map(|name| self.after.kernel(name)).transpose();
        let later = halide::require_comparable(&self.before.layouts, &self.after.layouts).and(later);
        // The stage of a later kernel that cannot be had.
        let stage = if self.after.is_coreir() { Stage::Mapped } else { Stage::Source };
        match (earlier, later) {
            (Ok(earlier), Ok(later)) if self.pairing.exempts(&earlier, later.as_ref()) => Ok(Report::default()),
            (Ok(earlier), Ok(Some(later))) => self.check_pair(validator, earlier.into(), later.into()),
            (Ok(earlier), Ok(None)) => {
                Ok(self.blamed(pairing::missing(&earlier, stage, validator.architecture), None).into())
            }
            (earlier, later) => {
                // Bad input on either side outranks what the other side amounts to.
                let errors = [earlier.err(), later.err()].into_iter().flatten();
                let mut verdicts: Vec<Verdict> = errors.map(Verdict::from_error).try_collect()?;
                Ok(self.blamed(Check::new(name, stage, verdicts.remove(0)), None).into())
            }
        }
    }

    fn check_pair(&self, validator: Validator, earlier: Arc<Artefact>, later: Arc<Artefact>) -> Result<Report> {
        let (mut report, mut unchecked_stages) = (Report::default(), Vec::new());
        let is_compiled = later.is_application() && later.function().is_none();
        if is_compiled && let Some(Bufferized { application, check }) = validator.bufferized(self.before, &earlier)? {
            // What follows a step that is not proved says nothing of the source.
            let is_proved = check.verdict.is_proved();
            report = check.into();
            if is_proved {
                report.append(self.check_pair(validator, application.into(), later)?);
            }
            return Ok(report);
        } else if earlier.is_application() && later.is_application() {
            let chain = chain::prove(validator, &earlier, &later, self.after.path(), self.request.guesses)?;
            unchecked_stages = earlier.later_stages();
            unchecked_stages.retain(|&stage| stage <= later.stage() && !chain.checks_stage(stage));
            let blamed = |link: Link| {
                let pass = passes_between(&earlier, link.stages());
                self.blamed(link.check, pass)
            };
            report.checks = chain.links.into_iter().map(blamed).collect();
            report.unchecked = chain.skipped;
        } else if let Some(skipped) = Unchecked::link(validator.skips, later.stage()) {
            report.unchecked.push(skipped);
        } else {
            let mut check = validator.check_pair(&earlier, &later)?;
            self.replay(&later).add_to(&mut check);
            let pass = passes_between(&earlier, [earlier.stage(), later.stage()]).filter(|_| !self.after.is_coreir());
            report.checks.push(self.blamed(check, pass));
        }
        let name = earlier.name.clone();
        let before = Side { artefact: earlier, file: self.before.path().into() };
        let after = Side { artefact: later, file: self.after.path().into() };
        report.subjects.insert(name, Subject::Pair { before, after, unchecked_stages });
        Ok(report)
    }

    fn blamed(&self, check: Check, pass: Option<String>) -> Check {
        Check { culprit: pass.unwrap_or_else(|| format!("the compiler of {}", self.after.text.name())), ..check }
    }

    fn replay<'a>(&'a self, later: &'a Artefact) -> Replay<'a> {
        Replay {
            file: self.after.path(),
            kernel: self.after.has_several().then_some(&later.name),
            architecture: self.request.architecture_file,
            binding: None,
            latencies: self.latency_file,
            approximate: self.validator.approximate,
        }
    }

    fn bitstreams(&self, names: &[&str]) -> Result<Vec<Bitstream>> {
        let bitstream = |name: &str| match self.after.kernel(name)?.body {
            Body::Bitstream(bitstream) => Ok(bitstream),
            _ => Err(Error::in_file(self.after.path(), "--rtl needs a bitstream here")),
        };
        names.iter().filter_map(|name| self.pairing.counterpart(name)).map(bitstream).collect()
    }
}

/// The passes of ours that take `design` from one stage to another.
fn passes_between(design: &Artefact, [from, to]: [Stage; 2]) -> Option<String> {
    let stages = design.later_stages().into_iter().filter(|&stage| from < stage && stage <= to);
    match stages.map(Stage::pass).collect_vec()[..] {
        [] => None,
        [only] => Some(only.into()),
        [first, .., last] => Some(format!("a pass from {first} to {last}")),
    }
}
