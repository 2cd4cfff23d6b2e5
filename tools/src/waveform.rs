//! A failure over time as a VCD. A signal is `x` in the cycles in which the wrong result does not depend on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cgra_tv_check::graph::{Graphs, Vertex};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

use crate::cli;

/// Hands the VCD of a failure to `write`, which gives its path.
pub fn keep(check: &mut Check, write: impl FnOnce(&str) -> Result<PathBuf>) -> Result<()> {
    if let Some(text) = of(check) {
        check.saved.vcd = Some(write(&text)?.display().to_string());
    }
    Ok(())
}

/// Where the waveforms of a run go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// The user has named the file for the first.
    File(&'a Path),
    BesidePage(&'a Path),
    /// A new temporary file, which stays.
    Temporary,
}

/// The name has a number if there are `earlier` ones.
pub fn write(destination: Destination, earlier: usize, text: &str) -> Result<PathBuf> {
    let first = match destination {
        Destination::File(path) if earlier == 0 => {
            return cli::write_whole(path, text.as_bytes()).map(|()| path.into());
        }
        Destination::File(path) => path.into(),
        Destination::BesidePage(page) => page.with_added_extension("vcd"),
        Destination::Temporary => {
            return write_temporary(text).map_err(|error| Error::in_file(std::env::temp_dir(), error));
        }
    };
    let path = if earlier == 0 { first } else { first.with_extension(format!("{}.vcd", earlier + 1)) };
    cli::write_sealed(&path, text, cli::Comment::Vcd).map(|()| path)
}

fn write_temporary(text: &str) -> std::io::Result<PathBuf> {
    cgra_tv_solve::scratch::uninterrupted(|| {
        let file = tempfile::Builder::new().prefix("cgra-tv-").suffix(".vcd").tempfile()?;
        std::fs::write(&file, text)?;
        Ok(file.keep()?.1)
    })
}

/// That of the validator, or else one of the counterexample's graphs, if they span cycles.
fn of(check: &Check) -> Option<String> {
    let is_over_time = |graphs: &&Graphs| graphs.0.iter().any(|side| timed(side).any(|(cycle, _)| cycle > 0));
    let of_graphs = || {
        Some(
            dump(check.verdict.refutation()?.graphs.as_deref().filter(is_over_time)?)
                .expect("a vector takes every write"),
        )
    };
    check.verdict.refutation()?.waveform.clone().or_else(of_graphs)
}

fn timed(side: &[Vertex]) -> impl Iterator<Item = (u64, &Vertex)> {
    side.iter().filter_map(|vertex| Some((vertex.probe.cycle?.try_into().ok()?, vertex)))
}

/// One word of letters and digits, which every viewer reads.
fn identifier(vertex: &Vertex) -> String {
    let label = &vertex.probe.label;
    let text = label.text.trim_start_matches("the ");
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.map(String::from).chain(label.tile.map(|tile| format!("x{}y{}", tile.x, tile.y))).join("_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
}

/// A cycle is a nanosecond.
fn dump(graphs: &Graphs) -> std::io::Result<String> {
    let (mut bytes, mut changes) = (Vec::new(), BTreeMap::new());
    let mut writer = vcd::Writer::new(&mut bytes);
    writer.timescale(1, vcd::TimescaleUnit::NS)?;
    for (scope, side) in ["before", "after"].into_iter().zip(&graphs.0) {
        writer.add_module(scope)?;
        let (mut wires, mut namesakes) = (BTreeMap::new(), BTreeMap::<String, usize>::new());
        for (cycle, vertex) in timed(side) {
            let (label, width) = (&vertex.probe.label, vertex.bits.width());
            let is_result = std::ptr::eq(vertex, &side[side.len() - 1]);
            let key = (&label.text, label.tile, label.place.line, label.place.column, width, is_result);
            if let std::collections::btree_map::Entry::Vacant(entry) = wires.entry(key) {
                let name = identifier(vertex);
                let earlier = *namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_default();
                entry.insert(writer.add_wire(width, &if earlier == 0 { name } else { format!("{name}__{earlier}") })?);
            }
            let bits = (0..width).rev().map(|bit| vcd::Value::from(vertex.bits.field(bit, 1) == 1));
            changes.insert((cycle, wires[&key]), bits.collect_vec());
            for idle in [0, cycle + 1] {
                changes.entry((idle, wires[&key])).or_insert(vec![vcd::Value::X]);
            }
        }
        writer.upscope()?;
    }
    writer.enddefinitions()?;
    for (cycle, changes) in &changes.into_iter().chunk_by(|((cycle, _), _)| *cycle) {
        writer.timestamp(cycle)?;
        changes.into_iter().try_for_each(|((_, wire), bits)| writer.change_vector(wire, bits))?;
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}
