//! The file that says which tile is to be configured, and which streams it should give.

use cgra_tv_fabric::rtl::TileModel;
use cgra_tv_fabric::{Architecture, Core, FORMAT_VERSION};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Property, TransitionSystem};
use cgra_tv_ir::term::{Bits, Term};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::tile::{Tile, read_system};

/// The tile is unrolled up to the last cycle of its streams.
const MAX_CYCLE: Int = 4095;
const MAX_WANTS: Int = 1 << 16;

pub(super) type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u64>,
    /// Without one, it is the architecture's memory tile.
    tile: Option<Spanned<Tile>>,
    stream: Vec<Spanned<Stream>>,
}

/// In every iteration, `output` has in its cycle what `input` had in its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stream {
    extents: Vec<u32>,
    input: End,
    output: End,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct End {
    port: Name,
    first: u32,
    strides: Vec<i32>,
}

pub(super) struct Setting {
    pub name: String,
    pub variable: Term,
    /// Those of a later tier are tried only when the earlier do not suffice.
    pub tier: usize,
    /// What it is tried with first, and second.
    pub guesses: [Option<u64>; 2],
}

/// Each is a step, counted from the first of the set-up, and a port.
pub(super) struct Want {
    pub input: (usize, Term),
    pub output: (usize, Term),
}

pub struct Problem {
    pub(super) system: TransitionSystem,
    pub(super) settings: Vec<Setting>,
    pub(super) wants: Vec<Want>,
    /// For each cycle of the set-up, and last for all that follow.
    inputs: Vec<Vec<(Term, Bits)>>,
}

impl Problem {
    /// The files that `text` names lie beside it.
    pub fn parse(text: &Text, architecture: &Architecture, assumptions: &Assumptions, prover: &Prover) -> Result<Self> {
        let file: File = text.toml()?;
        architecture.accept(file.version.unwrap_or(FORMAT_VERSION.into()), None, &text.whole())?;
        let mut problem = match &file.tile {
            None => Self::of_memory_tile(architecture),
            Some(tile) => {
                let streamed = file.stream.iter().map(|stream| &stream.get_ref().input.port).collect_vec();
                Self::of_user(tile, read_system(tile, &streamed, text, assumptions, prover)?, text, prover)?
            }
        };
        file.stream.iter().try_for_each(|stream| problem.want(stream, text))?;
        if problem.wants.is_empty() {
            return Err(Error::bad_input(&text.whole(), "no stream is wanted"));
        }
        problem.wants.sort_by_key(|want| want.output.0);
        problem.drop_what_no_output_needs();
        let TransitionSystem { terms, states, undefined, .. } = &problem.system;
        let outputs = problem.wants.iter().map(|want| want.output.1).unique();
        undefined.require_modelled(terms, states.iter().filter_map(|state| state.next).chain(outputs))?;
        if file.tile.is_none() {
            problem.guess_plain_ports();
        }
        Ok(problem)
    }

    /// Its settings are the registers that the bus writes, and the outer loops of its controllers come last.
    fn of_memory_tile(architecture: &Architecture) -> Self {
        let system = TileModel::new(architecture, Core::Memory).system;
        let is_setting = |state: &&cgra_tv_ir::system::State| {
            system.terms.node(state.variable).index_width == 0
                && system.terms.variables(state.next).contains(&system.inputs["config_data"])
        };
        let setting = |state: &cgra_tv_ir::system::State| {
            let level = state.name.split_once("_port.").and_then(|(_, name)| name.rsplit('_').next()?.parse().ok());
            Setting { name: state.name.clone(), variable: state.variable, tier: level.unwrap_or(0), guesses: [None; 2] }
        };
        let bus = |run: u64| {
            [("reset", 0), ("config_write", 0), ("run", run)]
                .map(|(name, value)| (system.inputs[name], Bits::new(1, value)))
                .to_vec()
        };
        Self {
            settings: system.states.iter().filter(is_setting).map(setting).collect(),
            wants: Vec::new(),
            inputs: vec![bus(0), bus(1)],
            system,
        }
    }

    /// Most orders can be read from a memory that stores the word of each cycle in turn, and most with a read in each cycle.
    fn guess_plain_ports(&mut self) {
        // One step is the set-up, and a read takes another.
        let first_read = self.wants[0].output.0.saturating_sub(2) as u64;
        for Setting { name, guesses, .. } in &mut self.settings {
            *guesses = match name.strip_prefix("storage.").and_then(|name| name.split_once("_port.")) {
                Some(("write", "cycle_step_0" | "value_step_0")) => [Some(1); 2],
                Some(("write", "last_0")) => [Some(MAX_CYCLE as u64); 2],
                Some(("write", _)) => [Some(0); 2],
                Some((_, "first_cycle")) => [Some(first_read), None],
                Some((_, field)) if field.starts_with("cycle_step") => [Some(1), None],
                _ => [None; 2],
            };
        }
    }

    fn of_user(spanned: &Spanned<Tile>, system: TransitionSystem, text: &Text, prover: &Prover) -> Result<Self> {
        let tile = spanned.get_ref();
        let refuse = |problem: &str| Err(Error::bad_input(&text.place_at(spanned.span().start), problem));
        if system.properties.iter().any(|(kind, _)| *kind == Property::Constraint) {
            return refuse("a tile with constraints is not supported");
        }
        let at = |name: &Name, problem: &str| {
            Error::bad_input(&text.place_at(name.span().start), format!("{:?} {problem}", name.get_ref()))
        };
        let setting = |name: &Name| {
            if !system.inputs.contains_key(name.get_ref()) {
                system.undefined.require_modelled(&system.terms, system.signals.get(name.get_ref()).copied())?;
            }
            let variable =
                system.inputs.get(name.get_ref()).copied().or_else(|| Some(system.state(name.get_ref())?.variable));
            let variable = variable.filter(|&variable| system.terms.node(variable).is_narrow());
            Ok(Setting {
                name: name.get_ref().clone(),
                variable: variable.ok_or_else(|| at(name, "is no input or register of at most 64 bits"))?,
                tier: 0,
                guesses: [None; 2],
            })
        };
        let settings: Vec<Setting> = tile.configuration.iter().map(setting).collect::<Result<_>>()?;
        let value = |(name, &value): (&Name, &u64)| {
            let input = system.inputs.get(name.get_ref()).filter(|&&input| {
                system.terms.node(input).index_width == 0 && settings.iter().all(|setting| setting.variable != input)
            });
            let input = *input.ok_or_else(|| at(name, "is no input, or is configuration"))?;
            let bits = Some(Bits::new(system.terms.width(input), value)).filter(|bits| bits.low_u64() == value);
            Ok((input, bits.ok_or_else(|| at(name, "is too narrow for this value"))?))
        };
        let inputs = tile
            .setup
            .iter()
            .chain([&tile.hold])
            .map(|values| values.iter().map(value).collect())
            .collect::<Result<_>>()?;
        let inputs: Vec<Vec<(Term, Bits)>> = inputs;
        let (t, mut running) = (&system.terms, cgra_tv_ir::term::Copier::new(&system.terms, &system.terms));
        inputs.last().into_iter().flatten().for_each(|(input, value)| running.bind(*input, t.constant(value)));
        for (name, state) in tile.configuration.iter().filter_map(|name| Some((name, system.state(name.get_ref())?))) {
            let stays = state.next.map(|next| Claim::always(t, state.variable, running.copy(next)));
            match stays.map(|stays| prover.prove(t, &[stays])) {
                Some(Outcome::Proved) => {}
                Some(Outcome::Unknown(reason)) => {
                    return Err(Error::unmodelled(&text.place_at(name.span().start), reason));
                }
                _ => return Err(at(name, "may change while the tile runs; hold the inputs that write it")),
            }
        }
        Ok(Self {
            settings: settings.into_iter().unique_by(|setting| setting.variable).collect(),
            wants: Vec::new(),
            inputs,
            system,
        })
    }

    fn want(&mut self, spanned: &Spanned<Stream>, text: &Text) -> Result<()> {
        let (Stream { extents, input, output }, system) = (spanned.get_ref(), &self.system);
        let refuse = |problem: String| Err(Error::bad_input(&text.place_at(spanned.span().start), problem));
        let extents = extents.iter().map(|&extent| Int::from(extent)).collect_vec();
        let (Some(&from), Some(&to)) =
            (system.inputs.get(input.port.get_ref()), system.outputs.get(output.port.get_ref()))
        else {
            let names = |ports: &indexmap::IndexMap<String, Term>| {
                ports.keys().filter(|name| !name.starts_with('$')).join(", ")
            };
            return refuse(format!(
                "a stream goes from one of {} to one of {}",
                names(&system.inputs),
                names(&system.outputs)
            ));
        };
        let mut fixed = self
            .inputs
            .last()
            .into_iter()
            .flatten()
            .map(|(input, _)| *input)
            .chain(self.settings.iter().map(|setting| setting.variable));
        if [from, to].iter().any(|&port| system.terms.node(port).index_width > 0)
            || system.terms.width(from) != system.terms.width(to)
            || fixed.contains(&from)
        {
            return refuse(
                "the ports of a stream must be words of one width, and its input may be neither held nor configuration"
                    .into(),
            );
        } else if !cgra_tv_fabric::is_nest(&extents)
            || extents.iter().product::<Int>() + self.wants.len() as Int > MAX_WANTS
        {
            return refuse(format!("the streams must have from 1 to {MAX_WANTS} words"));
        } else if [input, output].iter().any(|end| end.strides.len() != extents.len()) {
            return refuse("there must be a stride for each extent".into());
        }
        for iteration in (0..extents.iter().product()).map(|rank| affine::unrank(&extents, rank)) {
            let cycles = [input, output].map(|end| {
                end.strides
                    .iter()
                    .zip(&iteration)
                    .fold(Int::from(end.first), |sum, (&stride, index)| sum + Int::from(stride) * index)
            });
            if let Some(cycle) = cycles.iter().find(|cycle| !(0..=MAX_CYCLE).contains(*cycle)) {
                return refuse(format!(
                    "iteration {iteration:?} is in cycle {cycle}; cycles are from 0 to {MAX_CYCLE}"
                ));
            }
            let [taken, given] = cycles.map(|cycle| cycle as usize + self.inputs.len() - 1);
            self.wants.push(Want { input: (taken, from), output: (given, to) });
        }
        Ok(())
    }

    /// A setting keeps its value, so what would write it does not count.
    fn drop_what_no_output_needs(&mut self) {
        let Self { system, settings, .. } = self;
        system.states.retain(|state| settings.iter().all(|setting| setting.variable != state.variable));
        let mut needed = system.terms.variables(self.wants.iter().map(|want| want.output.1).unique());
        loop {
            let states = system.states.iter().filter(|state| needed.contains(&state.variable));
            let more = system.terms.variables(
                states.flat_map(|state| [state.initial, state.next]).flatten().chain(needed.iter().copied()),
            );
            if std::mem::replace(&mut needed, more).len() == needed.len() {
                break;
            }
        }
        system.states.retain(|state| needed.contains(&state.variable));
        settings.retain(|setting| needed.contains(&setting.variable));
    }

    pub(super) fn steps(&self) -> usize {
        self.wants.iter().map(|want| want.input.0.max(want.output.0) + 1).max().unwrap_or(1)
    }

    pub(super) fn held(&self, step: usize) -> &[(Term, Bits)] {
        &self.inputs[step.min(self.inputs.len() - 1)]
    }

    /// How many words of output the streams have.
    pub fn words(&self) -> usize {
        self.wants.len()
    }
}
