//! A tile of the user's own, in Verilog or BTOR2.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cgra_tv_import::verilog::{Sources, Top};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::problem::Name;

type Values = BTreeMap<Name, u64>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tile {
    #[serde(default)]
    verilog: Vec<PathBuf>,
    top: Option<String>,
    clock: Option<Name>,
    btor2: Option<PathBuf>,
    /// Inputs or registers.
    pub configuration: Vec<Name>,
    /// The inputs of each cycle before cycle 0.
    #[serde(default)]
    pub setup: Vec<Values>,
    /// Those from cycle 0 on.
    #[serde(default)]
    pub hold: Values,
}

/// `streamed` are the inputs of the streams, and `text` is the problem's file.
pub fn read_system(
    spanned: &Spanned<Tile>,
    streamed: &[&Name],
    text: &Text,
    assumptions: &Assumptions,
    prover: &Prover,
) -> Result<TransitionSystem> {
    let (tile, place) = (spanned.get_ref(), text.place_at(spanned.span().start));
    let folder = Path::new(text.name()).parent().unwrap_or(Path::new(""));
    let name = match (&tile.verilog[..], &tile.top, &tile.btor2) {
        ([], None, Some(path)) if tile.clock.is_none() => {
            return TransitionSystem::from_btor2(&Text::read(&folder.join(path))?);
        }
        ([_, ..], Some(top), None) => top.clone(),
        _ => return Err(Error::bad_input(&place, "a tile needs either verilog, top and perhaps clock, or btor2")),
    };
    let paths = tile.verilog.iter().map(|path| folder.join(path)).collect_vec();
    let mut sources = Sources::listed(&paths, Top { name, place })?;
    sources.starts_at_power_on = true;
    let design = sources.elaborate(prover.deadline())?;
    let netlist = design.netlist(design.top(), &|_| false)?;

    let given = tile.setup.iter().chain([&tile.hold]).flat_map(Values::keys);
    let names = given.chain(&tile.configuration).chain(streamed.iter().copied());
    let data =
        names.filter_map(|name| netlist.signals.get(name.get_ref())).flat_map(|signal| &signal.bits).collect_vec();
    let clock = match &tile.clock {
        None => netlist.inferred_clock(|bit| data.contains(&bit)),
        Some(stated) => {
            let place = text.place_at(stated.span().start);
            let clock = netlist.stated_clock(stated.get_ref(), &place)?;
            if data.contains(&&clock.bit) {
                return Err(Error::bad_input(
                    &place,
                    "the clock cannot also be given a value: a cycle is one of its edges",
                ));
            }
            Ok(clock)
        }
    };
    design.require_agreed(assumptions, prover.deadline())?;
    netlist.plain_system(&clock)
}
