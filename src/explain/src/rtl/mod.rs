//! Shows how loaded Verilog fails: the wrong output, the signal and the line to blame, a waveform, and when it happens.

mod condition;
mod waveform;

use std::path::Path;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_check::streams::choices::NoSearch;
use cgra_tv_fabric::rtl::proof::{Comparison, Difference, Suspect, Unproved};
use cgra_tv_fabric::rtl::{TOP, instance_name};
use cgra_tv_infer::correspondence::falsify::{Failure, Sides, Stimulus};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use crate::condition::Options;
use waveform::Divergence;

/// The *unknown* of a difference that is neither proved harmless nor shown at an output.
pub fn undecided(unproved: &Unproved, folder: &Path) -> Error {
    let reason = format!("{}, though no wrong output was found", describe(&unproved.suspects[0]));
    Error::unmodelled(&Place::in_file(folder), reason)
}

/// Fails as *unknown* if `failure` may come from a value that means nothing.
pub fn refutation(
    unproved: &Unproved,
    sides: &Sides,
    failure: &Failure,
    folder: &Path,
    options: &Options,
) -> Result<Verdict> {
    // While a tile was loaded, such a value may have kept a setting from being known.
    if let Some(error) = unproved.tiles.iter().find_map(|&tile| unproved.comparison.indefinite(tile))
        && has_unset_state(&unproved.verilog, &unproved.model)
    {
        return Err(error.clone());
    }
    let divergence = waveform::first_divergence(sides, failure, &unproved.suspects);
    let suspect = divergence.as_ref().and_then(|first| unproved.suspects.iter().find(|own| own.tile == first.tile));
    let suspect = suspect.unwrap_or(&unproved.suspects[0]);
    let element = wrong_element(sides, failure);
    let pixel = element.pixel.clone();
    let mut verdict = blame(unproved.comparison, suspect, divergence.as_ref(), element, folder);
    if let Some(refutation) = verdict.refutation_mut() {
        refutation.waveform = Some(waveform::vcd(sides, failure, suspect.tile, divergence.map(|first| first.cycle)));
    }

    let (by_cycle, is_telling) = condition::by_cycle(sides, failure, options);
    if !is_telling || matches!(failure.stimulus, Stimulus::Chosen(_)) {
        let quick = sides.prover.within(sides.prover.timeout() / 60);
        let of_all_samples = unproved
            .as_kernels()
            .and_then(|kernels| crate::streams::verdict(kernels.prove(&NoSearch, &quick), &quick).take_problem());
        if let Some(problem) = of_all_samples.or_else(|| condition::problem(sides, failure, &pixel, options)) {
            verdict = verdict.with_problem(problem);
        }
    }
    Ok(verdict.with_explanation(Some(by_cycle)))
}

fn describe(Suspect { tile, difference }: &Suspect) -> String {
    let tile = instance_name(*tile);
    match difference {
        Difference::Pad(pad) => format!("{pad} of {TOP} is not driven by its tile"),
        Difference::Input(port) => format!("{port} of {tile} is wired wrongly"),
        Difference::Signal(signal) => format!(
            "as configured, {signal} of {tile} is not shown to follow the register or wire of that name in the model"
        ),
    }
}

/// Whether the loaded Verilog leaves a register open that the model does not.
fn has_unset_state(verilog: &TransitionSystem, model: &TransitionSystem) -> bool {
    let is_open_in_model = |name: &str| model.state(name).is_some_and(|state| state.initial.is_none());
    verilog.states.iter().any(|state| state.initial.is_none() && !is_open_in_model(&state.name))
}

fn wrong_element(sides: &Sides, Failure { stimulus, cycle, port, values }: &Failure) -> WrongElement {
    let (interface, port) = (sides.interface, &sides.interface.outputs[*port]);
    let position = port.position_in(*cycle).expect("the port carries something");
    let samples = interface.inputs.iter().enumerate().filter(|(_, input)| input.transfer.is_none());
    let inputs = samples.map(|(number, input)| {
        let driven = sides.driven_type(number);
        (input.name.clone(), driven.show(stimulus.value((number, position), driven)))
    });
    let pixel = match &port.transfer {
        Some(transfer) => interface.arrays[transfer.array].show(position),
        None => format!("sample {position} of {}", port.name),
    };
    let [expected, arrived] = values.map(|value| sides.port_type(port).show(value));
    WrongElement { pixel, cycle: Some(*cycle), inputs: inputs.collect(), arrived, expected, ..WrongElement::default() }
}

/// The refutation, with the module, the signal and the line at which the suspect's tile first goes wrong.
fn blame(
    comparison: &Comparison,
    suspect: &Suspect,
    divergence: Option<&Divergence>,
    element: WrongElement,
    folder: &Path,
) -> Verdict {
    let (tile, instance, miswired) = (suspect.tile, instance_name(suspect.tile), comparison.miswired(suspect.tile));
    let wire = match &suspect.difference {
        Difference::Pad(wire) | Difference::Input(wire) => Some(wire),
        Difference::Signal(_) => None,
    };
    let path = divergence.map(|first| &first.signal).or(wire).cloned().unwrap_or_default();
    let (module, local_name) = match wire.is_some() || miswired.contains(&&path) {
        true => (TOP.into(), &*instance),
        false => (comparison.module_of(tile, &path), path.rsplit('.').next().unwrap_or_default()),
    };
    let rule = match (wire, miswired.first()) {
        (Some(_), _) => describe(suspect),
        (None, Some(&port)) => describe(&Suspect { tile, difference: Difference::Input(port.clone()) }),
        (None, None) => "the loaded Verilog must give the design's outputs".into(),
    };
    let values = divergence.map_or(String::new(), |Divergence { cycle, values: [wanted, given], .. }| {
        format!(" is {given} in cycle {cycle}, but should be {wanted}")
    });
    let (place, signal) = (place_of(folder, &module, local_name), format!("{instance}.{path}"));
    let unit = Some(format!("module {module}: {signal}{values}"));
    let element = WrongElement { tile: Some(tile), unit, module: Some(module), signal: Some(signal), ..element };
    Verdict::wrong_element(rule, element).at(place)
}

/// The first line of the module's file that gives `name` a value, or else the first that mentions it.
fn place_of(folder: &Path, module: &str, name: &str) -> Place {
    let Ok(text) = Text::read(&folder.join(format!("{module}.v"))) else { return Place::in_file(folder) };
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let code = text.contents().lines().filter(|line| !line.trim_start().starts_with("//"));
    let mentions =
        code.flat_map(|line| line.split(|letter| !is_word(letter))).filter(|word| *word == name).collect_vec();
    let is_assigned = |word: &&&str| {
        let place = text.place_of(word);
        let rest = text.line_of(&place).and_then(|line| line.get(place.column as usize - 1 + name.len()..));
        rest.is_some_and(|rest| rest.starts_with(" = ") || rest.starts_with(" <= "))
    };
    mentions.iter().find(is_assigned).or(mentions.first()).map_or(text.whole(), |word| text.place_of(word))
}

/// Each kind of tile in BTOR2, as it was read and as the model has it, with a name for its file.
pub fn systems(comparison: &Comparison) -> Vec<(String, String)> {
    let kinds = comparison.verilog.array.tiles.iter().unique_by(|(_, instance)| &instance.kind.name);
    let both = kinds.flat_map(|(tile, instance)| {
        let (read, model) = (&instance.kind, &comparison.model.array.tiles[tile].kind);
        [(read.name.clone(), &read.system), (format!("{}.model", read.name), &model.system)]
    });
    both.map(|(name, system)| (name, crate::btor2::write(system))).collect()
}
