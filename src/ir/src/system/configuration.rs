//! A tile with settings, and the words that it should move from its inputs to its outputs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{State, TransitionSystem, Unrolling};
use crate::error::Place;
use crate::term::{Bits, Term, Terms};

/// An input or a register that is given one value for the whole run.
pub struct Setting {
    pub name: String,
    pub variable: Term,
}

/// A register that is taken as a setting, and so must never change while the tile runs.
pub struct SettingRegister {
    pub state: State,
    /// What the problem calls it, and where.
    pub name: String,
    pub place: Place,
}

/// A port in one step. Steps are the cycles, counted from the first of the set-up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Event {
    pub step: usize,
    pub port: Term,
}

/// `output` should carry the word that `input` does.
pub struct Transfer {
    pub input: Event,
    pub output: Event,
}

#[derive(Default)]
pub struct Problem {
    pub place: Place,
    /// Whether the tile is the architecture's own memory tile.
    pub is_our_tile: bool,
    /// Its states do not include the settings.
    pub system: TransitionSystem,
    pub settings: Vec<Setting>,
    pub registers: Vec<SettingRegister>,
    /// In the order of their outputs' steps.
    pub transfers: Vec<Transfer>,
    /// The inputs that are given in each step of the set-up.
    pub setup: Vec<Vec<(Term, Bits)>>,
    /// Those that are given in all later steps.
    pub hold: Vec<(Term, Bits)>,
}

impl Problem {
    /// The word at the input and the word at the output, for each of the first `count` transfers.
    ///
    /// `settings` has a value in `t` for each setting. `drive` may set a variable that the system leaves open in a step.
    pub fn words(
        &self,
        t: &Terms,
        settings: &[Term],
        count: usize,
        mut drive: impl FnMut(&mut Unrolling, usize, Term),
    ) -> Vec<[Term; 2]> {
        let (system, transfers) = (&self.system, &self.transfers[..count]);
        let events = transfers.iter().flat_map(|own| [own.input, own.output]).into_group_map_by(|event| event.step);
        let (mut unrolling, mut words) = (Unrolling::new(system, t), FxHashMap::default());
        for step in 0..=events.keys().copied().max().unwrap_or(0) {
            let is_open = |state: &&State| if step == 0 { state.initial.is_none() } else { state.next.is_none() };
            let open_states = system.states.iter().filter(is_open).map(|state| state.variable);
            for variable in open_states.chain(system.inputs.values().copied()) {
                drive(&mut unrolling, step, variable);
            }
            for (input, value) in self.setup.get(step).unwrap_or(&self.hold) {
                unrolling.set(*input, t.constant(value));
            }
            for (setting, &value) in self.settings.iter().zip(settings) {
                unrolling.set(setting.variable, value);
            }
            if step == 0 {
                unrolling.initialise();
            }
            words.extend(events.get(&step).into_iter().flatten().map(|&event| (event, unrolling.value(event.port))));
            unrolling.advance();
        }
        transfers.iter().map(|transfer| [words[&transfer.input], words[&transfer.output]]).collect()
    }
}
