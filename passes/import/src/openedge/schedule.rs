//! The picture of a program, with the bounds on the length of its innermost loop.

use std::ops::Range;

use cgra_tv_check::mapping::{Cell, Interval, Schedule, Slot};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::instruction::{Opcode, Operand};
use super::program::Program;

pub fn of(program: &Program) -> Schedule {
    let working = program.instructions().filter(|(.., own)| own.opcode != Opcode::Nop);
    let cells = working.clone().map(|(slot, pe, own)| Cell {
        slot: Slot { tile: program.tile(pe), slot },
        text: own.to_string(),
        is_move: own.is_move(),
    });
    let loops = working.filter(|(.., own)| own.opcode.is_branch()).map(|(step, _, own)| program.target(own)..step + 1);
    let kernel = loops.filter(|steps| !steps.is_empty()).min_by_key(Range::len);
    Schedule {
        tiles: (0..program.rows * program.columns).map(|pe| program.tile(pe)).collect(),
        slots: program.steps.len(),
        cells: cells.collect(),
        interval: kernel.map(|kernel| interval(program, kernel)),
    }
}

/// Moves count for nothing, since another mapping may not need them.
fn interval(program: &Program, kernel: Range<usize>) -> Interval {
    let nodes = program.instructions().filter(|(step, _, own)| kernel.contains(step) && own.opcode != Opcode::Nop);
    let nodes = nodes.collect_vec();
    let (mut writers, mut edges) = (FxHashMap::<_, (usize, usize)>::default(), Vec::new());
    // The first round finds the writers that the second reads from the iteration before.
    for (round, step) in (0..2_usize).cartesian_product(kernel.clone()) {
        let present = nodes.iter().enumerate().filter(|(_, own)| own.0 == step);
        for (reader, &(_, pe, own)) in present.clone().filter(|_| round == 1) {
            let places =
                own.operands.into_iter().chain(own.flags.map(Operand::Output)).filter_map(|operand| match operand {
                    Operand::Output(neighbour) => Some((program.neighbour(pe, neighbour), None)),
                    Operand::Register(number) => Some((pe, Some(number))),
                    Operand::Number(_) => None,
                });
            let sources = places.filter_map(|place| writers.get(&place));
            edges.extend(sources.map(|&(writer, written)| (writer, reader, round - written)));
        }
        for (writer, &(_, pe, own)) in present {
            writers.extend([(pe, None), (pe, own.register)].map(|place| (place, (writer, round))));
        }
    }
    let computes = nodes.iter().map(|(.., own)| !own.is_move()).collect_vec();
    let resource = computes.iter().filter(|&&own| own).count().div_ceil(program.rows * program.columns);
    Interval::new(kernel, resource, &computes, &edges)
}
