//! Checks each stage that a build folder has the files for, and accounts for every other file of the toolchain.

mod ready_valid;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use cgra_tv_check::{Remarks, Verdict};
use cgra_tv_explain::report::Check;
use cgra_tv_import::aha::pnr::Routed;
use cgra_tv_import::aha::{Routing, Stages, Top, garnet};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::leftovers::{self, Leftover};
use super::{BuildFolder, Loading, name_of};
use crate::file::File;
use crate::request::{Report, Request};
use crate::route::RouteFiles;
use crate::unchecked::Unchecked;
use crate::whole_design::Checker;
use crate::{Validator, aha, files};

const IMPLIED: &str = "this follows from the proof of the design, which has the registers of the route";
const SKIPPED: &str = "--skip names it";
const REWRITTEN: &str =
    "the kernels are right only with other latencies, which may be because routing has rewritten it";

struct Survey<'a> {
    folder: &'a BuildFolder,
    request: &'a Request<'a>,
    checker: Checker<'a>,
    /// With `--rtl`.
    loading: Option<&'a Loading>,
    report: Report,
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

impl Mapped<'_> {
    fn file(&self) -> &Path {
        Path::new(self.text.name())
    }
}

/// What is known of the route's registers.
enum Registers {
    Known(Routing),
    /// Those of a ready-valid design, or why they are not known.
    Fifos(Result<Stages>),
    /// There is no route to take them from, for this reason. The design is checked as it stands.
    Absent(String),
    /// A check of the route has failed, so nothing is known of the design's timing.
    Unknown(&'static str),
}

pub fn survey(
    folder: &BuildFolder,
    validator: Validator,
    request: &Request,
    source: Option<&File>,
    loading: Option<&Loading>,
) -> Result<Report> {
    let checked = source.iter().map(|source| source.path().into()).collect();
    let checker = Checker { validator, kernel: request.kernel };
    let mut survey = Survey { folder, request, checker, loading, report: Report::default(), checked };
    survey.kernels()?;
    survey.designs(source)?;
    survey.account_for_verilog()?;
    survey.leftovers()?;
    let is_checked = survey.report.checks.iter().any(|check| check.stage == "bitstream");
    if loading.is_none() && !is_checked && !survey.is_listed("bitstream") {
        survey.list("bitstream", "there is no .bs file");
    }
    Ok(survey.report)
}

/// The account of the stages.
impl Survey<'_> {
    fn add(&mut self, check: Check) {
        self.report.append(Report::of_aha(check));
    }

    /// For a stage that is not checked. Any file that it has is then left over.
    fn list(&mut self, stage: &str, reason: impl Into<String>) {
        self.report.unchecked.push(Unchecked::new(stage, reason));
    }

    fn is_listed(&self, stage: &str) -> bool {
        self.report.unchecked.iter().any(|listed| listed.stage == stage)
    }

    /// For a stage of `file` that has all its files and is not checked. It is *unknown*, unless the user skips it.
    fn withhold(&mut self, stage: &str, name: &str, file: &Path, reason: &str) -> Result<()> {
        self.list(stage, reason);
        if let Some(reason) = self.checker.validator.skips.unless_named(stage, reason) {
            self.add(self.checker.decide(stage, name, file, |_| Ok(Verdict::unknown(reason)))?);
        }
        Ok(())
    }

    /// Whether to check `stage`. It is listed if the user skips it.
    fn wants(&mut self, stage: &str) -> bool {
        let is_skipped = self.checker.validator.skips.names(stage);
        if is_skipped && !self.is_listed(stage) {
            self.list(stage, SKIPPED);
        }
        !is_skipped
    }

    fn leftovers(&mut self) -> Result<()> {
        let listed = std::mem::take(&mut self.report.unchecked);
        let left = leftovers::among(self.folder.files(), &self.checked.iter().map(PathBuf::as_path).collect_vec());
        for Leftover { path, stage, reason } in &left {
            // What is listed for `design` is about the first design, and not about this one.
            let given = listed.iter().find(|own| own.stage == *stage && own.stage != "design");
            let reason = given.map_or(*reason, |own| &own.reason);
            self.withhold(stage, name_of(path), path, &format!("{} is not checked: {reason}", name_of(path)))?;
        }
        let without_files = listed.into_iter().filter(|own| left.iter().all(|file| file.stage != own.stage));
        self.report.unchecked.splice(..0, without_files);
        Ok(())
    }
}

/// The kernels.
impl Survey<'_> {
    fn kernels(&mut self) -> Result<()> {
        let folder = self.folder;
        if !self.wants("mapped") {
            let latency_files = folder.files().filter(|path| name_of(path).ends_with("kernel_latencies.json"));
            self.checked.extend(latency_files.map(PathBuf::from));
            return Ok(());
        }
        folder.stems("_compute.json").try_for_each(|application| self.kernels_of(application))?;
        if self.report.checks.is_empty() {
            self.list("mapped", "there is no <app>_compute.json with its <app>_compute_mapped.json");
        }
        Ok(())
    }

    fn kernels_of(&mut self, application: &str) -> Result<()> {
        let folder = self.folder;
        let path = |ending: &str| folder.path(&format!("{application}{ending}"));
        let Some((before, after)) = path("_compute.json").zip(path("_compute_mapped.json")) else { return Ok(()) };
        let mut latencies = path("_compute_kernel_latencies.json").or(path("_kernel_latencies.json"));
        let mut report = self.compare_kernels([before, after], latencies);
        // After routing, the flow writes the latencies of the routed kernels to the same file.
        let may_be_stale = folder.path("design.route").is_some() || self.checker.validator.skips.names("latencies");
        if latencies.is_some() && may_be_stale && !report.as_ref().is_ok_and(Report::is_all_proved) {
            (latencies, report) = (None, self.compare_kernels([before, after], None));
            if report.as_ref().is_ok_and(Report::is_all_proved) && self.wants("latencies") {
                self.list("latencies", REWRITTEN);
            }
        }
        self.report.append(report?);
        self.checked.extend([before, after].into_iter().chain(latencies).map(PathBuf::from));
        Ok(())
    }

    /// The user's latency file takes the place of the folder's. With neither, the latencies are inferred.
    fn compare_kernels(&self, paths: [&Path; 2], latencies: Option<&Path>) -> Result<Report> {
        // Whether the kernels are skipped is settled.
        let validator = Validator { skips: &Default::default(), ..self.checker.validator };
        let request = &Request { latencies: None, ..*self.request };
        files::check_with_latencies(validator, request, paths, self.request.latencies.or(latencies))
    }
}

/// The whole designs and their route.
impl Survey<'_> {
    fn designs(&mut self, source: Option<&File>) -> Result<()> {
        // The route, the netlist and the timing are all work on one design.
        let prover = &self.checker.validator.prover.started();
        let checker = Checker { validator: Validator { prover, ..self.checker.validator }, ..self.checker };
        let Some(text) = &self.folder.design()? else { return self.route_alone(checker, source) };
        self.checked.push(text.name().into());
        let top = &match Top::parse(text) {
            Ok(top) => top,
            Err(error) => {
                self.route(checker, None)?;
                let check = checker.decide("design", text.name(), Path::new(text.name()), |_| Err(error))?;
                if self.wants("design") {
                    self.add(check);
                }
                return Ok(());
            }
        };
        let unmapped = self.folder.read(&format!("{}.json", top.name()))?;
        let unmapped = unmapped.as_ref().map(|text| File::parse(text, checker.validator.architecture)).transpose()?;
        let unmapped = unmapped.as_ref().filter(|file| file.is_whole_design() && self.wants("unmapped"));
        self.checked.extend(unmapped.map(|file| file.path().into()));
        let mapped = Mapped { top, text, is_ready_valid: self.folder.is_ready_valid(top)? };
        self.mapped_design(checker, mapped, source.or(unmapped))?;

        if let Some((source, unmapped)) = source.zip(unmapped) {
            self.add(self.checker.design("unmapped", Some(source), unmapped.text, None)?);
        }
        if let Some(garnet) = self.folder.read(&format!("{}_garnet.json", top.name()))?
            && garnet.name() != text.name()
            && self.wants("garnet")
        {
            self.add(self.checker.design("garnet", source.or(unmapped), &garnet, None)?);
            self.checked.push(garnet.name().into());
        }
        Ok(())
    }

    /// For a folder without a design.
    fn route_alone(&mut self, checker: Checker, source: Option<&File>) -> Result<()> {
        if source.is_some() {
            return Err(Error::in_file(&self.folder.root, "there is no design_top.json to check against the source"));
        }
        self.route(checker, None)?;
        ["netlist", "timing", "design"].into_iter().for_each(|stage| self.list(stage, "there is no design_top.json"));
        Ok(())
    }

    /// Its route, its timing, and what it computes, if there is anything `before` it.
    fn mapped_design(&mut self, checker: Checker, mapped: Mapped, before: Option<&File>) -> Result<()> {
        let (name, registers) = (mapped.top.name(), self.route(checker, Some(mapped))?);
        if mapped.is_ready_valid {
            return self.ready_valid(checker, mapped, before, registers);
        }
        let routing = match &registers {
            Registers::Known(routing) => Some(routing),
            Registers::Absent(_) | Registers::Fifos(_) => None,
            Registers::Unknown(reason) => {
                ["timing", "design"].into_iter().for_each(|stage| self.list(stage, *reason));
                return Ok(());
            }
        };
        let is_compared = before.is_some() && self.wants("design");
        let design = is_compared.then(|| checker.design("design", before, mapped.text, routing)).transpose()?;
        match routing {
            Some(routing) if self.wants("timing") => self.add(timing(checker, mapped, routing, design.as_ref())?),
            None if self.wants("memory") => self.add(checker.design("memory", None, mapped.text, None)?),
            _ => {}
        }
        design.into_iter().for_each(|check| self.add(check));
        routing.map_or(Ok(()), |routing| self.verilog(mapped, routing))?;
        if let Registers::Absent(reason) = registers
            && !self.is_listed("timing")
        {
            self.list("timing", reason);
        }
        if before.is_none() {
            self.list("design", format!("there is no {name}.json, and no source was given before the folder"));
        }
        Ok(())
    }

    /// Checks the route, and that it carries the connections of `design`.
    fn route(&mut self, checker: Checker, design: Option<Mapped>) -> Result<Registers> {
        let is_wanted = self.wants("routed");
        let Some(files) = self.folder.route("design.packed")?.filter(|_| is_wanted) else {
            let reason = if is_wanted { self.folder.missing_route_files() } else { "the route is skipped".into() };
            let stages = [is_wanted.then_some("routed"), design.map(|_| "netlist")];
            stages.into_iter().flatten().for_each(|stage| self.list(stage, &reason));
            return Ok(Registers::Absent(reason));
        };
        let wants_netlist = design.is_some() && self.wants("netlist");
        let parsed = OnceCell::new();
        let (check, routed) = files.check_into(checker.validator, &parsed)?;
        self.add_route(check, &files);
        if let Some(files) = self.folder.route("design_post_pipe.packed")? {
            self.add_route(files.check(checker.validator)?, &files);
        }

        const UNPROVED: &str = "the route is not proved";
        match (design, routed) {
            (Some(design), Some(routed)) if wants_netlist => self.netlist(checker, design, &routed),
            (Some(_), None) if wants_netlist => {
                self.list("netlist", UNPROVED);
                Ok(Registers::Unknown(UNPROVED))
            }
            (Some(design), _) => {
                let reason = "without the netlist, the route's registers are not known";
                self.withhold("timing", design.top.name(), design.file(), reason)?;
                Ok(Registers::Absent(reason.into()))
            }
            _ => Ok(Registers::Unknown(UNPROVED)),
        }
    }

    fn add_route(&mut self, check: Check, files: &RouteFiles) {
        self.add(check);
        self.checked.extend(files.paths());
    }

    fn netlist(&mut self, checker: Checker, design: Mapped, routed: &Routed) -> Result<Registers> {
        let mut registers = Registers::Unknown("the netlist is not proved");
        let check = checker.decide("netlist", design.top.name(), design.file(), |prover| {
            self.folder.with_port_names(|names| names.require_known(design.is_ready_valid))?;
            let (routing, proved) = design.top.routing(routed, design.is_ready_valid, prover)?;
            registers = Registers::Known(routing);
            Ok(proved.into())
        })?;
        self.add(check);
        if let (true, Registers::Known(routing)) = (design.is_ready_valid, &registers) {
            self.account_for_host(design, routing)?;
            return self.routed_streams(checker, design, routed).map(Registers::Fifos);
        }
        Ok(registers)
    }
}

/// The bitstream on the Verilog.
impl Survey<'_> {
    fn skips_verilog(&self) -> bool {
        ["bitstream", "rtl"].iter().any(|stage| self.checker.validator.skips.names(stage))
    }

    fn verilog(&mut self, mapped: Mapped, routing: &Routing) -> Result<()> {
        // A design whose timing is wrong leaves outputs open, so the hardware has nothing to be held to.
        let is_timed = self.report.checks.iter().all(|check| check.stage != "timing" || check.verdict.is_proved());
        if let Some(loading) = self.loading.filter(|_| is_timed && !self.skips_verilog()) {
            self.add(loading.check(self.checker.validator, mapped.top, routing)?);
            self.checked.push(loading.bitstream.clone());
            match self.folder.read("design_meta.json")? {
                Some(text) if !garnet::is_as_scheduled(&text, mapped.top, routing)? => {
                    let reason =
                        "design_meta.json is not checked: its schedules for the global buffer are not the design's";
                    self.withhold("host", "design_meta.json", Path::new(text.name()), reason)?;
                    self.checked.push(text.name().into());
                }
                text => self.checked.extend(text.map(|text| text.name().into())),
            }
        }
        Ok(())
    }

    /// For Verilog that was given, and that no check has read.
    fn account_for_verilog(&mut self) -> Result<()> {
        let Some(loading) = self.loading.filter(|own| !self.checked.contains(&own.bitstream)) else { return Ok(()) };
        if self.skips_verilog() {
            self.list("rtl", SKIPPED);
        } else if self.report.checks.iter().any(|check| check.verdict.is_refuted()) {
            self.list("rtl", "an earlier stage is refuted");
        } else {
            let reason = "the Verilog is held to a routed design whose timing is proved, and there is none";
            self.withhold("rtl", name_of(&loading.bitstream), &loading.bitstream, reason)?;
        }
        self.checked.push(loading.bitstream.clone());
        Ok(())
    }
}

/// `design` is the check of what the design computes with the route's registers, if there was one.
fn timing(checker: Checker, mapped: Mapped, routing: &Routing, design: Option<&Check>) -> Result<Check> {
    checker.decide("timing", mapped.top.name(), mapped.file(), |prover| match design.map(|check| &check.verdict) {
        Some(Verdict::Proved(proved)) => {
            let mut implied = proved.clone();
            implied.remarks = Remarks { notes: vec![IMPLIED.into()], ..Remarks::default() };
            Ok(implied.into())
        }
        // Triage has mended the design until it was proved, which leaves no failure of its timing.
        Some(Verdict::Refuted(own)) if own.bugs.as_ref().is_some_and(|bugs| bugs.incomplete.is_none()) => {
            Ok(aha::timing(mapped.top, routing, prover)?.with_bugs(Default::default()))
        }
        _ => aha::timing(mapped.top, routing, prover),
    })
}
