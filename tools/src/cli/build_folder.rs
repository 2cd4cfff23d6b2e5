//! `cgra-tv check` on a build folder of AHA's toolchain.

use std::path::{Path, PathBuf};

use cgra_tv_aha::{Design, Routing, Top};
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::text::Text;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::aha::{Checker, RouteFiles, files_in};
use super::check::Finding;
use super::file::File;

const READY_VALID: &str = "the timing of a ready-valid design is not modelled";
const IMPLIED: &str = "this follows from the proof of the design, which has the registers of the route";

/// A stage that the folder does not let us check.
#[derive(Serialize)]
pub struct Unchecked {
    pub stage: &'static str,
    pub reason: String,
}

pub struct BuildFolder {
    root: PathBuf,
    files: Vec<PathBuf>,
}

/// Checks the kernels of one file against those of another.
type KernelCheck<'a> = &'a dyn Fn(&Path, &Path, Option<&Path>) -> Result<Vec<Finding>>;

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl BuildFolder {
    /// `None` if neither `folder` nor its `bin` holds a file of the toolchain.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let endings = ["design_top.json", ".packed", ".route", "_garnet.json", "_compute.json"];
        for root in [folder.to_path_buf(), folder.join("bin")].into_iter().filter(|root| root.is_dir()) {
            let (mut files, results) = (files_in(&root)?, root.join("map_result"));
            let applications = if results.is_dir() { files_in(&results)? } else { Vec::new() };
            for application in applications.iter().filter(|path| path.is_dir()) {
                files.extend(files_in(application)?);
            }
            if files.iter().any(|path| endings.iter().any(|ending| name_of(path).ends_with(ending))) {
                return Ok(Some(Self { root, files }));
            }
        }
        Ok(None)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    fn read(&self, name: &str) -> Result<Option<Text>> {
        self.files().find(|path| name_of(path) == name).map(Text::read).transpose()
    }

    /// What comes before `ending` in the files' names.
    fn stems(&self, ending: &str) -> impl Iterator<Item = &str> {
        self.files().filter_map(move |path| name_of(path).strip_suffix(ending)).unique()
    }

    /// The mapped design.
    fn design(&self) -> Result<Option<Text>> {
        match (self.read("design_top.json")?, &self.stems("_garnet.json").collect_vec()[..]) {
            (None, [application]) => self.read(&format!("{application}_garnet.json")),
            (top, _) => Ok(top),
        }
    }

    fn is_ready_valid(&self, top: &Top) -> Result<bool> {
        let meta: Value = self.read("design_meta.json")?.map_or(Ok(Value::Null), |text| text.json(text.contents()))?;
        let arrays = ["inputs", "outputs"].into_iter().filter_map(|kind| meta["IOs"][kind].as_array()).flatten();
        let mut tiles = arrays.filter_map(|array| array["io_tiles"].as_array()).flatten();
        Ok(top.is_ready_valid() || tiles.any(|tile| tile["mode"] == "RV"))
    }

    /// The files of the route, or why there is none to check.
    fn route(&self, netlist: &str) -> Result<std::result::Result<RouteFiles, String>> {
        let missing = [netlist, "design.place", "design.route"]
            .into_iter()
            .filter(|name| self.files().all(|path| name_of(path) != *name));
        match (missing.collect_vec(), self.read(netlist)?, self.read("design.route")?) {
            (missing, Some(packed), Some(route)) if missing.is_empty() => RouteFiles::find(packed, route).map(Ok),
            (missing, ..) => Ok(Err(format!("there is no {}", missing.join(", no ")))),
        }
    }

    /// With the registers of the route, if there is one.
    pub fn routed_design(&self, architecture: &Architecture) -> Result<Design> {
        let text = self.design()?.ok_or_else(|| Error::in_file(&self.root, "there is no design_top.json"))?;
        let top = Top::parse(&text)?;
        if self.is_ready_valid(&top)? {
            return Err(Error::in_file(&self.root, READY_VALID));
        }
        let routing = self
            .route("design.packed")?
            .ok()
            .map(|files| files.prove(architecture, |routed| top.routing(routed, false)));
        top.design(routing.transpose()?.as_ref())
    }

    /// `source` is what the design should compute.
    pub fn check(
        &self,
        checker: &Checker,
        source: Option<&File>,
        kernels: KernelCheck,
    ) -> Result<(Vec<Finding>, Vec<Unchecked>)> {
        let mut survey = Survey { folder: self, checker, findings: Vec::new(), unchecked: Vec::new() };
        let pairs = self.stems("_compute.json").filter_map(|application| {
            let path = |ending: &str| self.files().find(|path| name_of(path) == format!("{application}{ending}"));
            path("_compute.json").zip(path("_compute_mapped.json"))
        });
        for (before, after) in pairs {
            survey.findings.extend(kernels(before, after, None)?);
        }
        if survey.findings.is_empty() {
            survey.skip("mapped", "there is no <app>_compute.json with its <app>_compute_mapped.json");
        }
        survey.designs(source)?;
        let has_bitstream = self.stems(".bs").next().is_some();
        survey.skip(
            "bitstream",
            if has_bitstream { "its address map depends on the generated hardware" } else { "there is no .bs file" },
        );
        if survey.findings.is_empty() {
            let reasons = survey.unchecked.iter().map(|stage| &stage.reason).unique().join("; ");
            return Err(Error::in_file(&self.root, format!("nothing here can be checked: {reasons}")));
        }
        Ok((survey.findings, survey.unchecked))
    }
}

struct Survey<'a> {
    folder: &'a BuildFolder,
    checker: &'a Checker<'a>,
    findings: Vec<Finding>,
    unchecked: Vec<Unchecked>,
}

impl Survey<'_> {
    fn skip(&mut self, stage: &'static str, reason: impl Into<String>) {
        self.unchecked.push(Unchecked { stage, reason: reason.into() });
    }

    fn designs(&mut self, source: Option<&File>) -> Result<()> {
        let (folder, checker) = (self.folder, self.checker);
        let Some(text) = folder.design()? else {
            if source.is_some() {
                return Err(Error::in_file(&folder.root, "there is no design_top.json to check against the source"));
            }
            let _ = self.route(None)?;
            ["netlist", "timing", "design"]
                .into_iter()
                .for_each(|stage| self.skip(stage, "there is no design_top.json"));
            return Ok(());
        };
        let top = match Top::parse(&text) {
            Ok(top) => top,
            Err(error) => {
                let _ = self.route(None)?;
                self.findings.push(checker.timed("design", text.name(), &text, |_| Err(error))?);
                return Ok(());
            }
        };
        for application in folder.stems("_garnet.json").filter(|_| !text.name().ends_with("_garnet.json")) {
            self.skip("garnet", format!("design_top.json takes the place of {application}_garnet.json"));
        }
        let is_ready_valid = folder.is_ready_valid(&top)?;
        let (is_routed, routing) =
            (folder.route("design.packed")?.is_ok(), self.route(Some((&top, &text, is_ready_valid)))?);
        let timed = |stage, check: &dyn Fn(&_) -> _| checker.timed(stage, top.name(), &text, check);
        match &routing {
            _ if is_ready_valid => {
                self.findings.push(timed("timing", &|_| Ok(Check::unknown(READY_VALID.into())))?);
                self.skip("design", READY_VALID);
                return Ok(());
            }
            Err(reason) if is_routed => {
                ["timing", "design"].into_iter().for_each(|stage| self.skip(stage, reason));
                return Ok(());
            }
            _ => {}
        }
        let unmapped = folder.read(&format!("{}.json", top.name()))?;
        let unmapped = unmapped.as_ref().map(|text| File::parse(text, checker.validator.architecture)).transpose()?;
        if source.is_some() && unmapped.is_some() {
            self.skip("unmapped", format!("the source takes the place of {}.json", top.name()));
        }
        let before = source.or(unmapped.as_ref().filter(|file| file.is_whole_design()));
        let design = before.map(|before| checker.design(Some(before), &text, routing.as_ref().ok())).transpose()?;
        let is_right = design.as_ref().is_some_and(|design| design.check.verdict == Verdict::Proved);
        self.findings.push(match &routing {
            Ok(_) if is_right => timed("timing", &|_| Ok(Check::proved().with_notes([IMPLIED.into()])))?,
            Ok(routing) => timed("timing", &|prover| cgra_tv_aha::check_timing(&top, routing, prover))?,
            Err(_) => checker.design(None, &text, None)?,
        });
        routing.err().into_iter().for_each(|reason| self.skip("timing", reason));
        match design {
            Some(design) => self.findings.push(design),
            None => self
                .skip("design", format!("there is no {}.json, and no source was given before the folder", top.name())),
        }
        Ok(())
    }

    /// Gives what the route does to the design, or why that is not known.
    fn route(&mut self, design: Option<(&Top, &Text, bool)>) -> Result<std::result::Result<Routing, String>> {
        let (files, checker) = (self.folder.route("design.packed")?, self.checker);
        let (mut netlist, mut routing) = (None, Err("the route is not proved".to_string()));
        match files {
            Err(reason) => {
                self.skip("routed", &reason);
                routing = Err(reason);
            }
            Ok(files) => self.findings.push(checker.route(&files, |routed| {
                let Some((top, text, is_ready_valid)) = design else { return Ok(()) };
                routing = Err("the netlist is not proved".into());
                let pair = |_: &_| {
                    top.routing(routed, is_ready_valid).map(|found| routing = Ok(found)).map(|()| Check::proved())
                };
                checker.timed("netlist", top.name(), text, pair).map(|finding| netlist = Some(finding))
            })?),
        }
        if let Ok(files) = self.folder.route("design_post_pipe.packed")? {
            self.findings.push(checker.route(&files, |_| Ok(()))?);
        }
        match (netlist, &routing) {
            (None, Err(reason)) if design.is_some() => self.skip("netlist", reason),
            (netlist, _) => self.findings.extend(netlist),
        }
        Ok(routing)
    }
}
