//! The file that says which tile is to be configured, and which streams it should give.

mod streams;
mod tile;

use std::time::Instant;

use cgra_tv_fabric::rtl::TileModel;
use cgra_tv_fabric::{Architecture, Core, FORMAT_VERSION};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::configuration::{Problem, Setting, SettingRegister};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::Bits;
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use streams::Stream;
use tile::Tile;

pub use streams::MAX_CYCLE;

type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u64>,
    /// Without one, it is the architecture's memory tile.
    tile: Option<Spanned<Tile>>,
    stream: Vec<Spanned<Stream>>,
}

/// The files that `text` names lie beside it.
pub fn read(text: &Text, architecture: &Architecture, assumptions: &Assumptions, deadline: Instant) -> Result<Problem> {
    let file: File = text.toml()?;
    architecture.accept(file.version.unwrap_or(FORMAT_VERSION.into()), None, &text.whole())?;
    let mut problem = match &file.tile {
        None => of_memory_tile(architecture, text),
        Some(tile) => {
            let streamed = file.stream.iter().map(|stream| &stream.get_ref().input.port).collect_vec();
            tile::problem(tile, tile::read_system(tile, &streamed, text, assumptions, deadline)?, text)?
        }
    };
    file.stream.iter().try_for_each(|stream| streams::add(&mut problem, stream, text))?;
    if problem.transfers.is_empty() {
        return Err(Error::bad_input(&text.whole(), "no stream is wanted"));
    }
    problem.transfers.sort_by_key(|transfer| transfer.output.step);
    reduce_to_cone_of_influence(&mut problem);
    let TransitionSystem { terms, states, undefined, .. } = &problem.system;
    let outputs = problem.transfers.iter().map(|transfer| transfer.output.port).unique();
    undefined.require_modelled(terms, states.iter().filter_map(|state| state.next).chain(outputs))?;
    Ok(problem)
}

/// Its settings are the registers that the bus writes.
fn of_memory_tile(architecture: &Architecture, text: &Text) -> Problem {
    let system = TileModel::new(architecture, Core::Memory).system;
    let is_setting = |state: &&State| {
        system.terms.node(state.variable).index_width == 0
            && system.terms.variables(state.next).contains(&system.inputs["config_data"])
    };
    let states = system.states.iter().filter(is_setting).collect_vec();
    let setting = |state: &&State| Setting { name: state.name.clone(), variable: state.variable };
    let register =
        |&state: &&State| SettingRegister { state: state.clone(), name: state.name.clone(), place: text.whole() };
    let bus = |run: u64| {
        let values = [("reset", 0), ("config_write", 0), ("run", run)];
        values.map(|(name, value)| (system.inputs[name], Bits::new(1, value))).to_vec()
    };
    Problem {
        place: text.whole(),
        is_our_tile: true,
        settings: states.iter().map(setting).collect(),
        registers: states.iter().map(register).collect(),
        transfers: Vec::new(),
        setup: vec![bus(0)],
        hold: bus(1),
        system,
    }
}

/// Drops the states and settings that no wanted output depends on. What would write a setting does not count.
fn reduce_to_cone_of_influence(Problem { system, settings, transfers, .. }: &mut Problem) {
    system.states.retain(|state| settings.iter().all(|setting| setting.variable != state.variable));
    let mut needed = system.terms.variables(transfers.iter().map(|transfer| transfer.output.port).unique());
    loop {
        let states = system.states.iter().filter(|state| needed.contains(&state.variable));
        let sources = states.flat_map(|state| [state.initial, state.next]).flatten();
        let more = system.terms.variables(sources.chain(needed.iter().copied()));
        if std::mem::replace(&mut needed, more).len() == needed.len() {
            break;
        }
    }
    system.states.retain(|state| needed.contains(&state.variable));
    settings.retain(|setting| needed.contains(&setting.variable));
}
