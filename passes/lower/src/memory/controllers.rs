//! Sequences as the settings of a controller.

use cgra_tv_fabric::{Architecture, Controller, Sum};
use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Linear, Sequence};

fn longest_loop(architecture: &Architecture) -> Int {
    1 << architecture.counter_bits()
}

/// Consecutive addresses in at least these cycles.
pub fn every_cycle(cycles: Span, architecture: &Architecture) -> Sequence {
    let (mut count, mut unit) = (cycles.count().max(2), 1);
    while count > longest_loop(architecture) {
        (count, unit) = ((count - 1) / longest_loop(architecture) + 1, unit * longest_loop(architecture));
    }
    Sequence::new(&[count * unit], &(Expr::index(0) + cycles.low), &Expr::index(0))
}

pub fn controller(sequence: &Sequence, architecture: &Architecture, place: &Place) -> Result<Controller> {
    let (mut sequence, longest) = (sequence.normalised(), longest_loop(architecture));
    while let Some(level) = sequence.extents.iter().position(|&extent| extent > longest) {
        let extent = sequence.extents[level];
        let Some(inner) = (2..=longest).rev().find(|inner| extent % inner == 0) else { break };
        sequence.extents.splice(level..=level, [extent / inner, inner]);
        for Linear { strides, .. } in [&mut sequence.cycle, &mut sequence.value] {
            strides.insert(level, strides[level] * inner);
        }
    }
    let differences = |Linear { first, strides }: &Linear| {
        let inside = |level: usize| {
            (level + 1..strides.len()).map(|inner| strides[inner] * (sequence.extents[inner] - 1)).sum::<Int>()
        };
        Sum { first: *first, steps: (0..strides.len()).map(|level| strides[level] - inside(level)).collect() }
    };
    let controller = Controller {
        cycle: differences(&sequence.cycle),
        value: differences(&sequence.value),
        extents: sequence.extents,
    };
    match controller.fault(architecture) {
        Some(fault) => Err(Error::bad_input(place, format!("this does not fit: its controller {fault}"))),
        None => Ok(controller),
    }
}
