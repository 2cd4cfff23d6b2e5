//! A build folder of AHA's toolchain, and where each of its files lies.

mod leftovers;
mod loading;
mod survey;

use std::path::{Path, PathBuf};

use cgra_tv_check::marked::MarkedGraph;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::aha::pnr::RoutedStreams;
use cgra_tv_import::aha::{PortNames, Top, garnet};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use serde_json::Value;

use crate::Validator;
use crate::file::{File, files_in};
use crate::request::{Report, Request};
use crate::route::RouteFiles;
use loading::Loading;

/// A whole design, to be run.
pub enum Runnable {
    Scheduled(ScheduledNetlist),
    ReadyValid(MarkedGraph),
}

impl Runnable {
    /// Without a route.
    pub fn of(top: &Top, is_ready_valid: bool) -> Result<Self> {
        if is_ready_valid {
            top.marked_graph(None, None).map(Self::ReadyValid)
        } else {
            top.runnable(None).map(Self::Scheduled)
        }
    }
}

pub struct BuildFolder {
    root: PathBuf,
    files: Vec<PathBuf>,
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl BuildFolder {
    /// `None` if neither `folder` nor its `bin` holds a file of the toolchain.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let endings = ["design_top.json", ".packed", ".route", "_garnet.json", "_compute.json", "_compute_mapped.json"];
        let (mut files, mut first) = (Vec::new(), None);
        for root in [folder.to_path_buf(), folder.join("bin")].into_iter().filter(|root| root.is_dir()) {
            let (mut own, results) = (files_in(&root)?, root.join("map_result"));
            for entry in if results.is_dir() { files_in(&results)? } else { Vec::new() } {
                own.extend(if entry.is_dir() { files_in(&entry)? } else { vec![entry] });
            }
            if own.iter().any(|path| endings.iter().any(|ending| name_of(path).ends_with(ending))) {
                first.get_or_insert(root);
            }
            files.extend(own.into_iter().filter(|path| !path.is_dir()));
        }
        Ok(first.map(|root| Self { root, files }))
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// The first file of that name.
    fn path(&self, name: &str) -> Option<&Path> {
        self.files().find(|path| name_of(path) == name)
    }

    fn read(&self, name: &str) -> Result<Option<Text>> {
        self.path(name).map(Text::read).transpose()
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

    fn meta(&self) -> Result<Value> {
        self.read("design_meta.json")?.map_or(Ok(Value::Null), |text| text.json(text.contents()))
    }

    /// Fails if the global buffer serves an IO tile by the clock, which loses words whenever the design is not ready.
    fn require_handshakes(&self) -> Result<()> {
        let meta = self.meta()?;
        let Some(tile) = garnet::io_tiles(&meta).find(|tile| tile["mode"] != "RV") else { return Ok(()) };
        let problem =
            format!("{} has the mode {} in a ready-valid design, which is not modelled", tile["name"], tile["mode"]);
        Err(Error::unmodelled(&Place::in_file(self.path("design_meta.json").expect("it was read")), problem))
    }

    fn is_ready_valid(&self, top: &Top) -> Result<bool> {
        let meta = self.meta()?;
        let has_handshakes = self.with_port_names(|names| Ok(names.is_ready_valid()))?;
        Ok(top.is_ready_valid()
            || has_handshakes == Some(true)
            || garnet::io_tiles(&meta).any(|tile| tile["mode"] == "RV"))
    }

    fn with_port_names<T>(&self, then: impl FnOnce(&PortNames) -> Result<T>) -> Result<Option<T>> {
        self.read("design.port_remap")?.map(|text| then(&PortNames::parse(&text)?)).transpose()
    }

    /// The files of the route of `netlist`, if they are all there.
    fn route(&self, netlist: &str) -> Result<Option<RouteFiles>> {
        match (self.read(netlist)?, self.path("design.place"), self.read("design.route")?) {
            (Some(packed), Some(_), Some(route)) => RouteFiles::find(packed, route).map(Some),
            _ => Ok(None),
        }
    }

    /// Why there is no route to check.
    fn missing_route_files(&self) -> String {
        let names = ["design.packed", "design.place", "design.route"];
        format!("there is no {}", names.into_iter().filter(|name| self.path(name).is_none()).join(", no "))
    }

    /// With the registers of the route, if there is one.
    pub fn routed_design(&self, architecture: &Architecture) -> Result<Runnable> {
        let text = self.design()?.ok_or_else(|| Error::in_file(&self.root, "there is no design_top.json"))?;
        let top = Top::parse(&text)?;
        let is_ready_valid = self.is_ready_valid(&top)?;
        is_ready_valid.then(|| self.require_handshakes()).transpose()?;
        let Some(files) = self.route("design.packed")? else { return Runnable::of(&top, is_ready_valid) };
        let (prover, parsed) = (&Prover::default(), files.parse()?);
        let routed = &parsed.prove(architecture, prover)?;
        let (routing, _) = top.routing(routed, is_ready_valid, prover)?;
        if !is_ready_valid {
            return top.runnable(Some(&routing)).map(Runnable::Scheduled);
        }
        let streams = RoutedStreams::new(&top, routed)?;
        let mut graph = top.marked_graph(Some(&streams.stages()?), None)?;
        graph.actors.iter_mut().for_each(|own| own.label.tile = streams.tile(&own.label.text));
        Ok(Runnable::ReadyValid(graph))
    }

    /// `source` is what the design should compute. A file that is not checked is *unknown*, unless its stage is skipped.
    pub fn check(&self, validator: Validator, request: &Request, source: Option<&Path>) -> Result<Report> {
        let text = source.map(Text::read).transpose()?;
        let source = text.as_ref().map(|text| File::parse(text, validator.architecture)).transpose()?;
        let loading = request.rtl.map(|folder| Loading::open(self, folder)).transpose()?;
        let report = survey::survey(self, validator, request, source.as_ref(), loading.as_ref())?;
        if report.checks.is_empty() {
            let reasons = report.unchecked.iter().map(|stage| &stage.reason).unique().join("; ");
            return Err(Error::in_file(&self.root, format!("nothing here can be checked: {reasons}")));
        }
        Ok(report)
    }
}
