//! A run of a bitstream as the testbench plays it: what each IO tile is given, and should give, in each cycle.

use std::collections::HashSet;

use cgra_tv_fabric::{Interface, IoMode, IoPort};
use cgra_tv_ir::affine;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::term::mask;

/// What the testbench drives or expects. Lines are sorted by the fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    cycle: i128,
    /// 0 and 1 drive a word and a bit, and 2 and 3 expect one.
    kind: u8,
    column: u8,
    value: u64,
    mask: u64,
}

/// The data is that of each port for a kernel, and for an application that of each of its `arrays` in words, at the start
/// and at the end.
pub fn text(interface: &Interface, arrays: &[Array], inputs: &[Vec<u64>], outputs: &[Vec<u64>]) -> String {
    let (mut lines, mut written) = (Vec::new(), HashSet::new());
    let input_ports = interface.inputs.iter().enumerate().map(|port| (IoMode::Input, port));
    // The last port comes first, since an element that it writes again does not end with an earlier port's value.
    let output_ports = interface.outputs.iter().enumerate().rev().map(|port| (IoMode::Output, port));
    for (mode, (number, port)) in input_ports.chain(output_ports) {
        let (stream, element) = match &port.transfer {
            Some(transfer) => (transfer.array, arrays[transfer.array].element),
            None => (number, port.port_type),
        };
        let data = if mode == IoMode::Input { &inputs[stream] } else { &outputs[stream] };
        let kind = 2 * mode as u8 + port.network() as u8;
        for (cycle, position) in events(port, data.len()) {
            if mode == IoMode::Input || written.insert((stream, position)) {
                lines.push(Line {
                    cycle,
                    kind,
                    column: port.tile.x,
                    value: data[position],
                    mask: mask(element.width()),
                });
            }
        }
    }
    lines.sort();
    let print = |Line { cycle, kind, column, value, mask }| format!("{cycle:x} {kind} {column:x} {value:x} {mask:x}\n");
    lines.into_iter().map(print).collect()
}

/// The cycle and the position of everything that passes a port.
fn events(port: &IoPort, samples: usize) -> Vec<(i128, usize)> {
    let Some(sequence) = port.transfer.as_ref().map(|transfer| transfer.sequence.delayed(port.cycle.into())) else {
        return (i128::from(port.cycle)..).zip(0..samples).collect();
    };
    let iterations = (0..sequence.extents.iter().product()).map(|rank| affine::unrank(&sequence.extents, rank));
    iterations.map(|iteration| (sequence.cycle.at(&iteration), sequence.value.at(&iteration) as usize)).collect()
}
