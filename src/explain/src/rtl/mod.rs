//! Shows how loaded Verilog fails: the wrong output, the signal and the line to blame, a waveform, and when it happens.

mod blame;
mod condition;
mod locate;
mod mend;
mod trace;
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
use itertools::Itertools;

use crate::condition::Options;
pub use locate::Fault;
pub use mend::{mended, without_wrong_unit};

/// The *unknown* of a difference that is neither proved harmless nor shown at an output.
pub fn undecided(unproved: &Unproved, folder: &Path) -> Error {
    let reason = format!("{}, though no wrong output was found", describe(&unproved.suspects[0]));
    Error::unmodelled(&Place::in_file(folder), reason)
}

/// Also gives the fault, if it is found. Fails as *unknown* if `failure` may come from a value that means nothing.
pub fn refutation(
    unproved: &Unproved,
    sides: &Sides,
    failure: &Failure,
    folder: &Path,
    options: &Options,
) -> Result<(Verdict, Option<Fault>)> {
    // While a tile was loaded, such a value may have kept a setting from being known.
    if let Some(error) = unproved.tiles.iter().find_map(|&tile| unproved.comparison.indefinite(tile))
        && has_unset_state(&unproved.verilog, &unproved.model)
    {
        return Err(error.clone());
    }
    let (fault, element) = (locate::locate(unproved, sides, failure), wrong_element(sides, failure));
    let pixel = element.pixel.clone();
    let mut verdict = blame::blame(unproved.comparison, fault.as_ref(), element, folder);
    if let Some(refutation) = verdict.refutation_mut() {
        let tile = fault.as_ref().map_or(unproved.suspects[0].tile, |fault| fault.tile);
        refutation.waveform = Some(waveform::vcd(sides, failure, tile, fault.as_ref().and_then(Fault::cycle)));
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
    Ok((verdict.with_explanation(Some(by_cycle)), fault))
}

fn describe(Suspect { tile, difference }: &Suspect) -> String {
    let tile = instance_name(*tile);
    match difference {
        Difference::Pad(pad) => format!("{pad} of {TOP} is not driven by its tile"),
        Difference::Input(port) => format!("{port} of {tile} is wired wrongly"),
        Difference::Signal(signal) => format!("as configured, {signal} of {tile} is not shown to follow the model"),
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
        Some(transfer) => interface.arrays[transfer.array].in_words(sides.word_bits).show(position),
        None => format!("sample {position} of {}", port.name),
    };
    let [expected, arrived] = values.map(|value| sides.port_type(port).show(value));
    WrongElement { pixel, cycle: Some(*cycle), inputs: inputs.collect(), arrived, expected, ..WrongElement::default() }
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
