//! A route of AHA's toolchain, against its packed netlist.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::aha::pnr::{self, Graph, Packed, Placement, Route, Routed};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::Validator;
use crate::entry::Entry;
use crate::file::files_in;

/// The files that a route is checked with.
pub struct RouteFiles {
    packed: Text,
    route: Text,
    placement: Option<Text>,
    graphs: Vec<Text>,
}

/// What those files hold.
pub struct ParsedRoute<'a> {
    packed: Packed<'a>,
    route: Route<'a>,
    placement: Placement<'a>,
    graphs: Vec<Graph<'a>>,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_netlist_or_route(text: &Text) -> bool {
    let (path, start) = (Path::new(text.name()), text.contents().trim_start());
    let is_netlist = has_extension(path, "packed") || start.starts_with("Netlists:");
    is_netlist || has_extension(path, "route") || start.starts_with("Net ID:")
}

fn graphs_beside(file: &Path) -> Result<Vec<Text>> {
    let files = files_in(file.parent().unwrap_or(file))?;
    files.iter().filter(|path| has_extension(path, "graph")).map(|path| Text::read(path)).collect()
}

impl RouteFiles {
    /// The placement and the graphs are those beside the route, or else those beside the netlist.
    pub fn find(packed: Text, route: Text) -> Result<Self> {
        let paths = [&route, &packed].map(|text| Path::new(text.name()));
        let places =
            paths.into_iter().flat_map(|path| [path.with_extension("place"), path.with_file_name("design.place")]);
        let placement = places.into_iter().find(|path| path.is_file()).map(|path| Text::read(&path)).transpose()?;
        let mut graphs = graphs_beside(paths[0])?;
        if graphs.is_empty() {
            graphs = graphs_beside(paths[1])?;
        }
        Ok(Self { packed, route, placement, graphs })
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [&self.packed, &self.route].into_iter().chain(&self.placement).map(|text| text.name().into())
    }

    pub fn parse(&self) -> Result<ParsedRoute<'_>> {
        let (packed, route) = (Packed::parse(&self.packed)?, Route::parse(&self.route)?);
        let Some(placement) = &self.placement else {
            let problem = "there is no design.place beside this file or the netlist";
            return Err(Error::bad_input(&self.route.whole(), problem));
        };
        let placement = Placement::parse(placement)?;
        Ok(ParsedRoute { packed, route, placement, graphs: self.graphs.iter().map(Graph::parse).try_collect()? })
    }

    pub fn check(&self, validator: Validator) -> Result<Check> {
        Ok(self.check_into(validator, &OnceCell::new())?.0)
    }

    /// Also gives the route if it is proved. That borrows from `parsed`.
    pub fn check_into<'a, 'text>(
        &'text self,
        validator: Validator,
        parsed: &'a OnceCell<ParsedRoute<'text>>,
    ) -> Result<(Check, Option<Routed<'a>>)> {
        let name = &Path::new(self.packed.name()).file_stem().unwrap_or_default().to_string_lossy();
        let entry = Entry { name, stage: "routed", assumptions: validator.assumptions };
        let mut proved = None;
        let check = entry.decide(validator.prover, |prover| {
            let own = self.parse()?;
            let routed = proved.insert(parsed.get_or_init(|| own).prove(validator.architecture, prover)?);
            Ok(routed.proved.clone().into())
        })?;
        Ok((Check { culprit: format!("the router of {}", self.route.name()), ..check }, proved))
    }
}

impl ParsedRoute<'_> {
    pub fn prove(&self, architecture: &Architecture, prover: &Prover) -> Result<Routed<'_>> {
        pnr::prove_route(&self.packed, &self.placement, &self.route, &self.graphs, architecture, prover)
    }
}
