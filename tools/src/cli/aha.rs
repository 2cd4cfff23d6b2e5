//! `cgra-tv check` on the whole designs and the routes of AHA's toolchain.

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::Obligation;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::frame::Meaning;
use cgra_tv_import::Body;
use cgra_tv_import::aha::pnr::{self, Graph, Packed, Placement, Route, Routed};
use cgra_tv_import::aha::{Reference, Routing, Top};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Prover, Transcript};
use cgra_tv_validate::Validator;
use itertools::Itertools;

use super::check::{Finding, Setting};
use super::file::File;

pub struct Checker<'a> {
    pub validator: Validator<'a>,
    /// The function of a source.
    pub kernel: Option<&'a str>,
    pub keeps_obligations: bool,
}

/// The files that a route is checked with.
pub struct RouteFiles {
    packed: Text,
    route: Text,
    placement: Option<Text>,
    graphs: Vec<Text>,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_netlist(text: &Text) -> bool {
    has_extension(Path::new(text.name()), "packed") || text.contents().trim_start().starts_with("Netlists:")
}

pub fn is_route(text: &Text) -> bool {
    has_extension(Path::new(text.name()), "route") || text.contents().trim_start().starts_with("Net ID:")
}

/// In the order of their names.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let paths =
        folder.read_dir().and_then(|entries| entries.map_ok(|entry| entry.path()).collect::<std::io::Result<Vec<_>>>());
    Ok(paths.map_err(|error| Error::in_file(folder, error))?.into_iter().sorted().collect())
}

impl RouteFiles {
    /// The placement and the graphs are those beside the route, or else those beside the netlist.
    pub fn find(packed: Text, route: Text) -> Result<Self> {
        let paths = [&route, &packed].map(|text| PathBuf::from(text.name()));
        let places = paths.iter().flat_map(|path| [path.with_extension("place"), path.with_file_name("design.place")]);
        let placement = { places }.find(|path| path.is_file()).map(|path| Text::read(&path)).transpose()?;
        let mut graphs = Vec::new();
        for path in &paths {
            if graphs.is_empty() {
                let beside = files_in(path.parent().unwrap_or(path))?;
                graphs = beside
                    .iter()
                    .filter(|path| has_extension(path, "graph"))
                    .map(|path| Text::read(path))
                    .try_collect()?;
            }
        }
        Ok(Self { packed, route, placement, graphs })
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [&self.packed, &self.route].into_iter().chain(&self.placement).map(|text| text.name().into())
    }

    /// `then` is given the route once it is proved.
    pub fn prove<T>(&self, architecture: &Architecture, then: impl FnOnce(&Routed) -> Result<T>) -> Result<T> {
        let (packed, route) = (Packed::parse(&self.packed)?, Route::parse(&self.route)?);
        let unplaced = "there is no design.place beside this file or the netlist";
        let placement =
            Placement::parse(self.placement.as_ref().ok_or_else(|| Error::bad_input(&self.route.whole(), unplaced))?)?;
        let graphs: Vec<Graph> = self.graphs.iter().map(Graph::parse).try_collect()?;
        then(&pnr::check_route(&packed, &placement, &route, &graphs, architecture)?)
    }
}

impl Checker<'_> {
    /// The check that a result amounts to.
    fn finding(
        &self,
        stage: &str,
        name: &str,
        maker: String,
        start: Instant,
        result: Result<Verdict>,
    ) -> Result<Finding> {
        let (seconds, assumptions) = (start.elapsed().as_secs_f64(), self.validator.assumptions.list());
        let check = Check { seconds, assumptions, ..Check::new(name, stage, result.or_else(Verdict::from_error)?) };
        Ok(Finding { setting: Setting::of_aha(), suffix: format!(".{stage}"), ..Finding::new(check, maker) })
    }

    /// The *unknown* for a stage of `file` that is not checked, unless the user skips it.
    pub fn unless_skipped(&self, stage: &str, name: &str, file: &Path, reason: &str) -> Result<Option<Finding>> {
        let maker = format!("the compiler of {}", file.display());
        let unknown = self.validator.skips.unless_named(stage, reason);
        unknown.map(|check| self.finding(stage, name, maker, Instant::now(), Ok(Verdict::unknown(check)))).transpose()
    }

    pub fn timed(
        &self,
        stage: &str,
        name: &str,
        file: &Text,
        check: impl FnOnce(&Prover) -> Result<Verdict>,
    ) -> Result<Finding> {
        let transcript = Transcript::default();
        let (start, recording) =
            (Instant::now(), self.keeps_obligations.then(|| self.validator.prover.recording(&transcript)));
        let result = check(recording.as_ref().unwrap_or(self.validator.prover));
        let script = Some(super::chain::script(&transcript)).filter(|script| !script.is_empty());
        let found = self.finding(stage, name, format!("the compiler of {}", file.name()), start, result)?;
        Ok(Finding { obligation: script.map(|smtlib| Obligation { smtlib, btor2: None }), ..found })
    }

    /// `then` is given the route if it is proved.
    pub fn route(&self, files: &RouteFiles, then: impl FnOnce(&Routed) -> Result<()>) -> Result<Finding> {
        let (start, name) =
            (Instant::now(), Path::new(files.packed.name()).file_stem().unwrap_or_default().to_string_lossy());
        let found =
            |result| self.finding("routed", &name, format!("the router of {}", files.route.name()), start, result);
        let proved = files.prove(self.validator.architecture, |routed| {
            let finding = found(Ok(Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes(routed.notes.clone())));
            Ok(then(routed).and(finding))
        });
        proved.unwrap_or_else(|error| found(Err(error)))
    }

    /// Against `before`, or else for its own faults.
    pub fn design(&self, before: Option<&File>, after: &Text, routing: Option<&Routing>) -> Result<Finding> {
        self.design_at(if before.is_some() { "design" } else { "memory" }, before, after, routing)
    }

    /// The same, as the stage `stage`. All the work on it shares one clock.
    pub fn design_at(
        &self,
        stage: &str,
        before: Option<&File>,
        after: &Text,
        routing: Option<&Routing>,
    ) -> Result<Finding> {
        let prover = &self.validator.prover.started();
        let checker = Checker { validator: Validator { prover, ..self.validator }, ..*self };
        let top = Top::parse(after);
        let name = top.as_ref().map_or(after.name(), Top::name);
        checker.timed(stage, name, after, |prover| {
            let top = top.as_ref().map_err(Error::clone)?;
            let against = |reference: Reference| match routing {
                Some(routing) => cgra_tv_import::aha::check_routed(routing, |routing| {
                    cgra_tv_import::aha::check_design(reference, top, Some(routing), prover)
                }),
                None => cgra_tv_import::aha::check_design(reference, top, None, prover),
            };
            match before {
                None => against(Reference::Nothing),
                Some(before) if before.is_whole_design() => against(Reference::Design(&Top::parse(before.text)?)),
                Some(before) => against(Reference::Source(&checker.source(before, name)?)),
            }
        })
    }

    fn source(&self, file: &File, design: &str) -> Result<cgra_tv_fabric::frame::Program> {
        let names = file.select(self.kernel)?;
        let Some(name) = names.iter().find(|name| names.len() == 1 || **name == design) else {
            return Err(Error::bad_input(
                &file.text.whole(),
                format!("choose with --kernel among {}", names.join(", ")),
            ));
        };
        let source = Some(file.kernel(name)?)
            .filter(|source| source.is_application() && matches!(source.body, Body::Function(_)));
        match source.map(|source| self.validator.application(&source)).transpose()? {
            Some(Meaning::Program(program)) => Ok(program),
            _ => Err(Error::bad_input(
                &file.text.whole(),
                "a whole design is checked against loops over arrays, or another whole design",
            )),
        }
    }
}
