//! A failure once more: the first signal at which the Verilog parts from the model, and a VCD of its tile.

use std::collections::VecDeque;

use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::rtl::instance_name;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::{Bits, Term};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;

use super::Doubt;
use super::witness::{Failure, Sides};

/// The VCD has this many cycles from just before the parting, and as many up to the wrong output.
const WINDOW: usize = 1024;
const LEAD: Int = 16;

pub struct Parting {
    pub tile: Tile,
    pub signal: String,
    pub cycle: Int,
    pub values: [Bits; 2],
}

pub struct Recording {
    pub incident: WrongElement,
    pub parting: Option<Parting>,
    pub text: String,
}

struct Trace<'a> {
    side: usize,
    name: &'a str,
    term: Term,
}

pub fn record(sides: &Sides, failure: &Failure, doubts: &[Doubt]) -> Recording {
    let parting = first_parting(sides, failure, doubts);
    let prefix = format!("{}.", instance_name(parting.as_ref().map_or(doubts[0].tile, |parting| parting.tile)));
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
    let first = parting.as_ref().map_or(0, |parting| parting.cycle - LEAD);
    sides.run(&failure.stimulus, failure.cycle + 1, |cycle, runners| {
        let row = || (cycle, traces.iter().map(|trace| runners[trace.side].get(trace.term)).collect_vec());
        match cycle {
            _ if cycle >= first && early.len() < WINDOW => early.push(row()),
            _ if cycle >= first && failure.cycle - cycle < WINDOW as Int => late.push_back(row()),
            _ => {}
        }
        true
    });
    let text = dump(sides, &traces, early.into_iter().chain(late)).expect("a vector takes every write");
    Recording { incident: incident(sides, failure), parting, text }
}

fn first_parting(sides: &Sides, failure: &Failure, doubts: &[Doubt]) -> Option<Parting> {
    let [model, verilog] = sides.systems;
    let tiles: rustc_hash::FxHashMap<String, Tile> =
        doubts.iter().map(|doubt| (instance_name(doubt.tile), doubt.tile)).collect();
    let common = model.signals.iter().filter_map(|(name, &old)| {
        let ((instance, signal), &new) = name.split_once('.').zip(verilog.signals.get(name))?;
        (model.terms.node(old).is_narrow() && verilog.terms.node(new).is_narrow()).then_some((
            *tiles.get(instance)?,
            signal,
            [old, new],
        ))
    });
    // A setting or a register comes before what is computed from it.
    let common = common.sorted_by_key(|&(.., [old, _])| (!model.terms.is_constant(old), old)).collect_vec();
    let mut parting = None;
    sides.run(&failure.stimulus, failure.cycle + 1, |cycle, runners| {
        parting = common.iter().find(|(.., [old, new])| runners[0].get(*old) != runners[1].get(*new)).map(
            |&(tile, signal, terms)| {
                let values = [0, 1].map(|side| {
                    Bits::new(sides.systems[side].terms.width(terms[side]), runners[side].get(terms[side]))
                });
                Parting { tile, signal: signal.into(), cycle, values }
            },
        );
        parting.is_none()
    });
    parting
}

fn incident(sides: &Sides, Failure { stimulus, cycle, port, values }: &Failure) -> WrongElement {
    let (interface, port) = (sides.interface, &sides.interface.outputs[*port]);
    let position = port.position_in(*cycle).expect("the port carries something");
    let samples = interface.inputs.iter().enumerate().filter(|(_, input)| input.transfer.is_none());
    let [expected, arrived] = values.map(|value| sides.port_type(port).show(value));
    WrongElement {
        pixel: port.transfer.as_ref().map_or(format!("sample {position} of {}", port.name), |transfer| {
            interface.arrays[transfer.array].show(position)
        }),
        cycle: Some(*cycle),
        inputs: samples
            .map(|(number, input)| {
                let driven = sides.driven_type(number);
                (input.name.clone(), driven.show(stimulus.value((number, position), driven)))
            })
            .collect(),
        arrived,
        expected,
        ..WrongElement::default()
    }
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
