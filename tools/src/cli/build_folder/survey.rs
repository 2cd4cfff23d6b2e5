//! Checks each stage that a build folder has the files for, and accounts for every other file of the toolchain.

use std::path::{Path, PathBuf};

use cgra_tv_check::Verdict;
use cgra_tv_import::aha::{Routing, Top};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_validate::Validator;
use itertools::Itertools;

use super::leftovers::{self, Leftover};
use super::{BuildFolder, KernelCheck, READY_VALID, Unchecked, name_of};
use crate::cli::aha::Checker;
use crate::cli::check::Finding;
use crate::cli::file::File;

const IMPLIED: &str = "this follows from the proof of the design, which has the registers of the route";
const SKIPPED: &str = "--skip names it";
const REWRITTEN: &str =
    "the kernels are right only with other latencies, which may be because routing has rewritten it";

struct Survey<'a> {
    folder: &'a BuildFolder,
    checker: &'a Checker<'a>,
    findings: Vec<Finding>,
    unchecked: Vec<Unchecked>,
    /// The files that some check has read.
    checked: Vec<PathBuf>,
}

/// The mapped design.
#[derive(Clone, Copy)]
struct Mapped<'a> {
    top: &'a Top,
    text: &'a Text,
    is_ready_valid: bool,
}

/// What is known of the route's registers.
enum Route {
    Applied(Routing),
    /// The design is checked as it stands.
    Absent(String),
    /// A check of the route has failed, so nothing is known of the design's timing.
    Failed(&'static str),
}

pub fn survey(
    folder: &BuildFolder,
    checker: &Checker,
    source: Option<&File>,
    kernels: KernelCheck,
) -> Result<(Vec<Finding>, Vec<Unchecked>)> {
    let checked = source.iter().map(|source| source.text.name().into()).collect();
    let mut survey = Survey { folder, checker, findings: Vec::new(), unchecked: Vec::new(), checked };
    survey.kernels(kernels)?;
    survey.designs(source)?;
    survey.leftovers()?;
    if survey.unchecked.iter().all(|own| own.stage != "bitstream") {
        survey.list("bitstream", "there is no .bs file");
    }
    Ok((survey.findings, survey.unchecked))
}

fn are_proved(findings: &[Finding]) -> bool {
    findings.iter().all(|finding| finding.check.verdict.is_proved())
}

impl Survey<'_> {
    /// Of a stage that is not checked. Any file that it has is then left over.
    fn list(&mut self, stage: &'static str, reason: impl Into<String>) {
        self.unchecked.push(Unchecked { stage, reason: reason.into() });
    }

    /// Of a stage of `file` that is not checked, though it has all its files.
    fn withhold(&mut self, stage: &'static str, name: &str, file: &Path, reason: &str) -> Result<()> {
        self.list(stage, reason);
        self.findings.extend(self.checker.unless_skipped(stage, name, file, reason)?);
        Ok(())
    }

    /// Lists the stage if the user skips it.
    fn wants(&mut self, stage: &'static str) -> bool {
        let is_skipped = self.checker.validator.skips.names(stage);
        if is_skipped && self.unchecked.iter().all(|own| own.stage != stage) {
            self.list(stage, SKIPPED);
        }
        !is_skipped
    }

    fn leftovers(&mut self) -> Result<()> {
        let listed = std::mem::take(&mut self.unchecked);
        let left = leftovers::among(self.folder.files(), &self.checked.iter().map(PathBuf::as_path).collect_vec());
        for Leftover { path, stage, reason } in &left {
            // What is listed for `design` is about the first design, and not about this one.
            let given = listed.iter().find(|own| own.stage == *stage && own.stage != "design");
            let reason = given.map_or(*reason, |own| &own.reason);
            self.withhold(stage, name_of(path), path, &format!("{} is not checked: {reason}", name_of(path)))?;
        }
        let without_files = listed.into_iter().filter(|own| left.iter().all(|file| file.stage != own.stage));
        self.unchecked.splice(..0, without_files);
        Ok(())
    }

    fn kernels(&mut self, check: KernelCheck) -> Result<()> {
        let folder = self.folder;
        if !self.wants("mapped") {
            self.checked.extend(
                folder.files().filter(|path| name_of(path).ends_with("kernel_latencies.json")).map(Path::to_path_buf),
            );
            return Ok(());
        }
        // After routing, the flow writes the latencies of the routed kernels to the same file.
        let may_be_stale = folder.path("design.route").is_some() || self.checker.validator.skips.names("latencies");
        for application in folder.stems("_compute.json") {
            let path = |ending: &str| folder.path(&format!("{application}{ending}"));
            let Some((before, after)) = path("_compute.json").zip(path("_compute_mapped.json")) else { continue };
            let mut latencies = path("_compute_kernel_latencies.json").or(path("_kernel_latencies.json"));
            let mut findings = check(before, after, latencies);
            if latencies.is_some() && may_be_stale && !findings.as_deref().is_ok_and(are_proved) {
                (latencies, findings) = (None, check(before, after, None));
                if findings.as_deref().is_ok_and(are_proved) && self.wants("latencies") {
                    self.list("latencies", REWRITTEN);
                }
            }
            self.findings.extend(findings?);
            self.checked.extend([before, after].into_iter().chain(latencies).map(Path::to_path_buf));
        }
        if self.findings.is_empty() {
            self.list("mapped", "there is no <app>_compute.json with its <app>_compute_mapped.json");
        }
        Ok(())
    }

    fn designs(&mut self, source: Option<&File>) -> Result<()> {
        // The route, the netlist and the timing are all work on one design.
        let prover = &self.checker.validator.prover.started();
        let checker = &Checker { validator: Validator { prover, ..self.checker.validator }, ..*self.checker };
        let Some(text) = &self.folder.design()? else {
            if source.is_some() {
                return Err(Error::in_file(
                    &self.folder.root,
                    "there is no design_top.json to check against the source",
                ));
            }
            self.route(checker, None)?;
            ["netlist", "timing", "design"]
                .into_iter()
                .for_each(|stage| self.list(stage, "there is no design_top.json"));
            return Ok(());
        };
        self.checked.push(text.name().into());
        let top = &match Top::parse(text) {
            Ok(top) => top,
            Err(error) => {
                self.route(checker, None)?;
                let finding = checker.timed("design", text.name(), text, |_| Err(error))?;
                if self.wants("design") {
                    self.findings.push(finding);
                }
                return Ok(());
            }
        };
        let unmapped = self.folder.read(&format!("{}.json", top.name()))?;
        let unmapped = unmapped.as_ref().map(|text| File::parse(text, checker.validator.architecture)).transpose()?;
        let unmapped = unmapped.as_ref().filter(|file| file.is_whole_design() && self.wants("unmapped"));
        self.checked.extend(unmapped.map(|file| file.text.name().into()));
        let mapped = Mapped { top, text, is_ready_valid: self.folder.is_ready_valid(top)? };
        self.mapped_design(checker, mapped, source.or(unmapped))?;

        if let Some((source, unmapped)) = source.zip(unmapped) {
            self.findings.push(self.checker.design_at("unmapped", Some(source), unmapped.text, None)?);
        }
        if let Some(garnet) = self.folder.read(&format!("{}_garnet.json", top.name()))?
            && garnet.name() != text.name()
            && self.wants("garnet")
        {
            self.findings.push(self.checker.design_at("garnet", source.or(unmapped), &garnet, None)?);
            self.checked.push(garnet.name().into());
        }
        Ok(())
    }

    /// Its route, its timing, and what it computes, if there is anything `before` it.
    fn mapped_design(&mut self, checker: &Checker, mapped: Mapped, before: Option<&File>) -> Result<()> {
        let (Mapped { top, text, .. }, file) = (mapped, Path::new(mapped.text.name()));
        let route = self.route(checker, Some(mapped))?;
        if mapped.is_ready_valid {
            self.withhold("timing", top.name(), file, READY_VALID)?;
            match before {
                Some(_) => self.withhold("design", top.name(), file, READY_VALID)?,
                None => self.list("design", READY_VALID),
            }
            return Ok(());
        }
        let routing = match &route {
            Route::Applied(routing) => Some(routing),
            Route::Absent(_) => None,
            Route::Failed(reason) => {
                ["timing", "design"].into_iter().for_each(|stage| self.list(stage, *reason));
                return Ok(());
            }
        };
        let design = before.filter(|_| self.wants("design")).map(|before| checker.design(Some(before), text, routing));
        let design = design.transpose()?;
        if self.wants(if routing.is_some() { "timing" } else { "memory" }) {
            let is_right = design.as_ref().is_some_and(|design| design.check.verdict.is_proved());
            let timed = |check: &dyn Fn(&_) -> _| checker.timed("timing", top.name(), text, check);
            self.findings.push(match routing {
                Some(_) if is_right => {
                    timed(&|_| Ok(Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes([IMPLIED.into()])))?
                }
                Some(routing) => timed(&|prover| cgra_tv_import::aha::check_timing(top, routing, prover))?,
                None => checker.design(None, text, None)?,
            });
        }
        self.findings.extend(design);
        if let Route::Absent(reason) = route
            && self.unchecked.iter().all(|own| own.stage != "timing")
        {
            self.list("timing", reason);
        }
        if before.is_none() {
            self.list("design", format!("there is no {}.json, and no source was given before the folder", top.name()));
        }
        Ok(())
    }

    /// Checks the route, and that it carries the connections of `design`.
    fn route(&mut self, checker: &Checker, design: Option<Mapped>) -> Result<Route> {
        let folder = self.folder;
        let files = match (self.wants("routed"), folder.route("design.packed")?) {
            (true, Ok(files)) => files,
            (is_wanted, files) => {
                let reason = files.err().filter(|_| is_wanted).inspect(|reason| self.list("routed", reason));
                let reason = reason.unwrap_or("the route is skipped".into());
                design.into_iter().for_each(|_| self.list("netlist", &reason));
                return Ok(Route::Absent(reason));
            }
        };
        let paired = design.filter(|_| self.wants("netlist"));
        let (mut netlist, mut route) = (None, Route::Failed("the route is not proved"));
        self.findings.push(checker.route(&files, |routed| {
            let Some(Mapped { top, text, is_ready_valid }) = paired else { return Ok(()) };
            route = Route::Failed("the netlist is not proved");
            let pair = |_: &_| {
                folder.with_port_names(|names| names.require_known(is_ready_valid))?;
                route = Route::Applied(top.routing(routed, is_ready_valid)?);
                Ok(Verdict::from(cgra_tv_check::Proved::unchecked()))
            };
            checker.timed("netlist", top.name(), text, pair).map(|finding| netlist = Some(finding))
        })?);
        self.checked.extend(files.paths());
        if let Ok(files) = folder.route("design_post_pipe.packed")? {
            self.findings.push(checker.route(&files, |_| Ok(()))?);
            self.checked.extend(files.paths());
        }
        match (netlist, design) {
            (Some(netlist), _) => self.findings.push(netlist),
            (None, Some(_)) if paired.is_some() => self.list("netlist", "the route is not proved"),
            (None, Some(Mapped { top, text, is_ready_valid: false })) => {
                let reason = "without the netlist, the route's registers are not known";
                self.withhold("timing", top.name(), Path::new(text.name()), reason)?;
                return Ok(Route::Absent(reason.into()));
            }
            (None, _) => {}
        }
        Ok(route)
    }
}
