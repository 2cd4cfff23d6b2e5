//! A tile of the user's own, in Verilog or BTOR2.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::configuration::{Problem, Setting, SettingRegister};
use cgra_tv_ir::system::{Property, TransitionSystem};
use cgra_tv_ir::term::{Bits, Term};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::Name;
use crate::btor2;
use crate::verilog::{Sources, Top};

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
    configuration: Vec<Name>,
    /// The inputs of each cycle before cycle 0.
    #[serde(default)]
    setup: Vec<Values>,
    /// Those from cycle 0 on.
    #[serde(default)]
    hold: Values,
}

/// `streamed` are the inputs of the streams, and `text` is the problem's file.
pub fn read_system(
    spanned: &Spanned<Tile>,
    streamed: &[&Name],
    text: &Text,
    assumptions: &Assumptions,
    deadline: Instant,
) -> Result<TransitionSystem> {
    let (tile, place) = (spanned.get_ref(), text.place_at(spanned.span().start));
    let folder = Path::new(text.name()).parent().unwrap_or(Path::new(""));
    let name = match (&tile.verilog[..], &tile.top, &tile.btor2) {
        ([], None, Some(path)) if tile.clock.is_none() => {
            return btor2::read(&Text::read(&folder.join(path))?);
        }
        ([_, ..], Some(top), None) => top.clone(),
        _ => return Err(Error::bad_input(&place, "a tile needs either verilog, top and perhaps clock, or btor2")),
    };
    let paths = tile.verilog.iter().map(|path| folder.join(path)).collect_vec();
    let mut sources = Sources::listed(&paths, Top { name, place })?;
    sources.starts_at_power_on = true;
    let design = sources.elaborate(deadline)?;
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
    design.require_agreed(assumptions, deadline)?;
    netlist.plain_system(&clock)
}

/// Without its transfers.
pub fn problem(spanned: &Spanned<Tile>, system: TransitionSystem, text: &Text) -> Result<Problem> {
    if system.properties.iter().any(|(kind, _)| *kind == Property::Constraint) {
        return Err(Error::bad_input(&text.place_at(spanned.span().start), "a tile with constraints is not supported"));
    }
    let tile = spanned.get_ref();
    let settings: Vec<Setting> = tile.configuration.iter().map(|name| setting(&system, name, text)).try_collect()?;
    let given = |values: &Values| given_inputs(&system, &settings, values, text);
    let register = |name: &Name| {
        let state = system.state(name.get_ref())?.clone();
        Some(SettingRegister { state, name: name.get_ref().clone(), place: text.place_at(name.span().start) })
    };
    Ok(Problem {
        place: text.whole(),
        is_our_tile: false,
        setup: tile.setup.iter().map(given).try_collect()?,
        hold: given(&tile.hold)?,
        registers: tile.configuration.iter().filter_map(register).collect(),
        settings: settings.into_iter().unique_by(|setting| setting.variable).collect(),
        transfers: Vec::new(),
        system,
    })
}

fn setting(system: &TransitionSystem, spanned: &Name, text: &Text) -> Result<Setting> {
    let name = spanned.get_ref();
    if !system.inputs.contains_key(name) {
        system.undefined.require_modelled(&system.terms, system.signals.get(name).copied())?;
    }
    let variable = system.inputs.get(name).copied().or_else(|| Some(system.state(name)?.variable));
    match variable.filter(|&variable| system.terms.node(variable).is_narrow()) {
        Some(variable) => Ok(Setting { name: name.clone(), variable }),
        None => Err(refusal(spanned, "is no input or register of at most 64 bits", text)),
    }
}

fn given_inputs(
    system: &TransitionSystem,
    settings: &[Setting],
    values: &Values,
    text: &Text,
) -> Result<Vec<(Term, Bits)>> {
    let is_free_word = |input: &Term| {
        system.terms.node(*input).index_width == 0 && settings.iter().all(|setting| setting.variable != *input)
    };
    let mut given = Vec::new();
    for (name, &value) in values {
        let input = system.inputs.get(name.get_ref()).copied().filter(is_free_word);
        let input = input.ok_or_else(|| refusal(name, "is no input, or is configuration", text))?;
        let bits = Bits::new(system.terms.width(input), value);
        if bits.low_u64() != value {
            return Err(refusal(name, "is too narrow for this value", text));
        }
        given.push((input, bits));
    }
    Ok(given)
}

fn refusal(name: &Name, problem: &str, text: &Text) -> Error {
    Error::bad_input(&text.place_at(name.span().start), format!("{:?} {problem}", name.get_ref()))
}
