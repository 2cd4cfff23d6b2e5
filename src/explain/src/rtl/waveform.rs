//! A failure, run once more: a VCD of the tile in which it arises.

use std::collections::VecDeque;

use cgra_tv_fabric::rtl::instance_name;
use cgra_tv_infer::correspondence::falsify::{Failure, Sides};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::Term;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;

/// The VCD has this many cycles from just before the divergence, and as many up to the wrong output.
const WINDOW: usize = 1024;
const LEAD: Int = 16;

struct Trace<'a> {
    side: usize,
    name: &'a str,
    term: Term,
}

/// The array's ports and the signals of `tile`. `divergence` is the cycle in which the sides first differ.
pub fn vcd(sides: &Sides, failure: &Failure, tile: Tile, divergence: Option<Int>) -> String {
    let prefix = format!("{}.", instance_name(tile));
    let traces = sides.systems.iter().enumerate().flat_map(|(side, system)| {
        let ports = system.inputs.iter().filter(|(name, _)| !name.starts_with('$')).chain(&system.outputs);
        let shown = ports.chain(system.signals.iter().filter(|(name, _)| name.starts_with(&prefix)).collect_vec());
        shown.filter(|&(_, &term)| system.terms.node(term).is_narrow()).map(move |(name, &term)| Trace {
            side,
            name,
            term,
        })
    });
    let (traces, mut early, mut late) = (traces.collect_vec(), Vec::new(), VecDeque::new());
    let first = divergence.map_or(0, |cycle| cycle - LEAD);
    sides.run(&failure.stimulus, failure.cycle + 1, |cycle, runners| {
        let row = || (cycle, traces.iter().map(|trace| runners[trace.side].get(trace.term)).collect_vec());
        match cycle {
            _ if cycle >= first && early.len() < WINDOW => early.push(row()),
            _ if cycle >= first && failure.cycle - cycle < WINDOW as Int => late.push_back(row()),
            _ => {}
        }
        true
    });
    dump(sides, &traces, early.into_iter().chain(late)).expect("a vector takes every write")
}

/// A cycle is a nanosecond.
fn dump(sides: &Sides, traces: &[Trace], rows: impl Iterator<Item = (Int, Vec<u64>)>) -> std::io::Result<String> {
    let (mut bytes, mut wires, mut scope) = (Vec::new(), vec![None; traces.len()], Vec::new());
    let mut writer = vcd::Writer::new(&mut bytes);
    writer.timescale(1, vcd::TimescaleUnit::NS)?;
    let path = |trace: &Trace| {
        [["model", "verilog"][trace.side]].into_iter().chain(trace.name.split('.')).map(String::from).collect_vec()
    };
    for (number, trace) in traces.iter().enumerate().sorted_by_key(|(_, trace)| path(trace)) {
        let (mut path, width) = (path(trace), sides.systems[trace.side].terms.width(trace.term));
        let name = path.pop().unwrap_or_default();
        let shared = scope.iter().zip(&path).take_while(|(a, b)| a == b).count();
        scope[shared..].iter().try_for_each(|_| writer.upscope())?;
        path[shared..].iter().try_for_each(|module| writer.add_module(module))?;
        (wires[number], scope) = (Some((writer.add_wire(width, &name)?, width)), path);
    }
    scope.iter().try_for_each(|_| writer.upscope())?;
    writer.enddefinitions()?;
    let (mut shown, mut end) = (vec![None; traces.len()], 0);
    for (cycle, values) in rows {
        writer.timestamp(cycle as u64)?;
        for (&(wire, width), value, shown) in itertools::izip!(wires.iter().flatten(), values, &mut shown) {
            if shown.replace(value) != Some(value) {
                writer.change_vector(wire, (0..width).rev().map(|bit| vcd::Value::from(value >> bit & 1 == 1)))?;
            }
        }
        end = cycle as u64 + 1;
    }
    writer.timestamp(end)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
