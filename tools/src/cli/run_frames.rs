//! `cgra-tv run` on an application: whole arrays in, whole arrays out.

use std::path::PathBuf;

use cgra_tv_check::application::Meaning;
use cgra_tv_check::marked::{Machine, MarkedGraph, Stalls};
use cgra_tv_explain::tokens::marked;
use cgra_tv_fabric::Interface;
use cgra_tv_ir::array::{self, require_runnable};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use itertools::Itertools;

use crate::data::{self, Array, Flavour};
use crate::terminal;

const PROGRESS_STEPS: usize = 100;

#[derive(Clone, Copy)]
pub enum Application<'a> {
    Ours(&'a Meaning),
    /// Its files do not give the arrays' shapes, so any data of the right length fits.
    Aha(&'a ScheduledNetlist),
    /// The same, with how the host stalls.
    ReadyValid(&'a MarkedGraph, &'a Stalls),
}

/// Further `inputs` are the first contents of the outputs, which are otherwise 0.
pub fn run(
    application: Application,
    inputs: &[String],
    outputs: &[PathBuf],
    vectors: Option<(&PathBuf, &Interface)>,
) -> Result<u8> {
    let in_words = match application {
        Application::Ours(meaning) => meaning.arrays(),
        Application::Aha(netlist) => &netlist.arrays,
        Application::ReadyValid(graph, _) => &graph.arrays,
    };
    let arrays = in_words.iter().map(array::Array::declared).collect_vec();
    let (written, read): (Vec<usize>, Vec<usize>) = (0..arrays.len()).partition(|&array| arrays[array].is_output);
    let miscounted = |flag: &str, wanted: &[usize], given: usize| {
        let names = wanted.iter().map(|&array| &arrays[array].name).join(", ");
        Err(super::miscounted(flag, wanted.len(), &names, given))
    };
    if !(read.len()..=arrays.len()).contains(&inputs.len()) {
        return miscounted("--in", &read, inputs.len());
    } else if ![0, written.len()].contains(&outputs.len()) {
        return miscounted("--out", &written, outputs.len());
    }
    require_runnable(&Default::default(), in_words.iter().map(array::Array::len).sum(), 0)?;
    let (mut contents, mut flavour) =
        (arrays.iter().map(|array| vec![0; array.len() as usize]).collect_vec(), Flavour::default());
    for (given, &array) in inputs.iter().zip(read.iter().chain(&written)) {
        let mut data = data::read(given)?;
        if !matches!(application, Application::Ours(_)) && data.values.len() as i128 == arrays[array].len() {
            data.shape = vec![data.values.len()];
        }
        (contents[array], flavour) = (words(given, &data, &arrays[array])?, flavour.join(data.flavour));
    }
    let progress = crate::progress::bar(PROGRESS_STEPS);
    let contents = in_words.iter().zip(contents).map(|(array, elements)| array.split(elements)).collect_vec();
    let first_contents = vectors.map(|_| contents.clone()).unwrap_or_default();
    let report = |share: f64| progress.set_position((share * PROGRESS_STEPS as f64) as u64);
    let mut noisy = Vec::new();
    let last_contents = match application {
        Application::Ours(meaning) => meaning.run(contents, &report)?,
        Application::Aha(netlist) => {
            noisy = netlist.run_with_noise(contents.clone(), &|share| report(share / 2.0))?;
            netlist.run(contents, &|share| report(0.5 + share / 2.0))?
        }
        Application::ReadyValid(graph, stalls) => stream(graph, contents, stalls)?,
    };
    drop(progress);
    if let Application::Aha(netlist) = application {
        faults(netlist, &last_contents, &noisy).for_each(|fault| terminal::complain(&format!("warning: {fault}")));
    }
    let results = in_words.iter().zip(&last_contents).map(|(array, words)| array.joined(words)).collect_vec();
    for &array in written.iter().filter(|_| outputs.is_empty()) {
        let array::Array { name, element, .. } = &arrays[array];
        terminal::say(&format!("{name} = {}", results[array].iter().map(|&word| element.show(word)).join(", ")));
    }
    let encode = |(path, &array): (&PathBuf, &usize)| {
        let (shape, values) =
            (arrays[array].shape.iter().map(|&extent| extent as usize).collect(), results[array].clone());
        data::encode(path, &Array { shape, values, flavour }, arrays[array].element)
    };
    let mut encoded: Vec<Vec<u8>> = outputs.iter().zip(&written).map(encode).try_collect()?;
    let played = |(_, interface)| super::vectors::text(interface, in_words, &first_contents, &last_contents).into();
    encoded.extend(vectors.map(played));
    super::write_all(outputs.iter().chain(vectors.map(|(path, _)| path)), &encoded).map(|()| 0)
}

/// The rules that a design breaks, and the outputs that differ between a quiet run and one with noise.
fn faults(netlist: &ScheduledNetlist, quiet: &[Vec<u64>], noisy: &[Vec<u64>]) -> impl Iterator<Item = String> {
    let open = itertools::izip!(&netlist.arrays, quiet, noisy).filter_map(|(array, quiet, noisy)| {
        let differing = quiet.iter().zip(noisy).positions(|(quiet, noisy)| quiet != noisy).collect_vec();
        let (first, count) = (array.show(*differing.first()? as i128), differing.len());
        Some(format!(
            "{count} of {} elements depend on a value that the design leaves open, first {first}",
            quiet.len()
        ))
    });
    netlist.faults.iter().map(|fault| fault.rule.clone()).chain(open)
}

/// What `--stalls` and `--slow` ask for.
pub fn stalls(graph: &MarkedGraph, seed: Option<u64>, slow: Option<&str>) -> Result<Stalls> {
    let Some(name) = slow else { return Ok(seed.map_or(Stalls::Never, Stalls::Seeded)) };
    let choices = marked::slow_ports(graph);
    let unknown = || Error::usage(format!("--slow takes one of {}", choices.iter().map(|own| own.0).join(", ")));
    choices.iter().find(|own| own.0 == name).map(|own| Stalls::Slow(own.1.clone())).ok_or_else(unknown)
}

fn stream(graph: &MarkedGraph, mut arrays: Vec<Vec<u64>>, stalls: &Stalls) -> Result<Vec<Vec<u64>>> {
    require_runnable(&graph.place, 0, graph.longest() * graph.actors.len() as i128)?;
    let mut machine = Machine::new(graph);
    let Some(output) = machine.run(&mut arrays, stalls, |_, _| true) else { return Ok(arrays) };
    let (waits, _) = marked::waits(&machine, output);
    let problem = format!("in cycle {}: it hangs, and these wait: {}", machine.cycle - 1, waits.iter().join("; "));
    Err(Error::bad_input(&graph.actors[output].label.place, problem))
}

/// Axes of one element do not count, and data with a single axis is taken in row-major order.
fn words(given: &str, data: &Array<data::Number>, array: &array::Array) -> Result<Vec<u64>> {
    let axes = data.shape.iter().map(|&extent| extent as i128).filter(|&extent| extent != 1).collect_vec();
    if axes != [array.len()] && !axes.iter().eq(array.shape.iter().filter(|&&extent| extent != 1)) {
        return Err(Error::in_file(
            given,
            format!("has the shape {}, but {} is {array}", data.shape.iter().format("x"), array.name),
        ));
    }
    let word = |(at, value): (usize, &data::Number)| {
        value
            .bits(array.element)
            .map_err(|problem| Error::in_file(given, format!("{}: {problem}", array.show(at as i128))))
    };
    data.values.iter().enumerate().map(word).collect()
}
