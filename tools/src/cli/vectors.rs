//! A run of a bitstream as the testbench plays it: what each IO tile is given, and should give, in each cycle.

use cgra_tv_fabric::{Interface, IoPort};
use cgra_tv_ir::affine;
use cgra_tv_ir::term::mask;
use itertools::Itertools;

/// The data is that of each port for a kernel, and that of each array, at the start and at the end, for an application.
pub fn text(interface: &Interface, inputs: &[Vec<u64>], outputs: &[Vec<u64>]) -> String {
    let (mut lines, mut claimed) = (Vec::new(), std::collections::HashSet::new());
    let ports = interface
        .inputs
        .iter()
        .enumerate()
        .map(|port| (false, port))
        .chain(interface.outputs.iter().enumerate().rev().map(|port| (true, port)));
    for (is_output, (number, port)) in ports {
        let stream = port.transfer.as_ref().map_or(number, |transfer| transfer.array);
        let data = &(if is_output { outputs } else { inputs })[stream];
        let bits = mask(port.transfer.as_ref().map_or(port.port_type, |_| interface.arrays[stream].element).width());
        // An element that a later port writes again does not end with this port's value.
        for (cycle, position) in events(port, data.len())
            .into_iter()
            .filter(|&(_, position)| !is_output || claimed.insert((stream, position)))
        {
            lines.push((cycle, 2 * u8::from(is_output) + port.network() as u8, port.tile.x, data[position], bits));
        }
    }
    lines
        .iter()
        .sorted()
        .map(|(cycle, kind, column, value, bits)| format!("{cycle:x} {kind} {column:x} {value:x} {bits:x}\n"))
        .collect()
}

/// The cycle and the position of everything that passes a port.
fn events(port: &IoPort, samples: usize) -> Vec<(i128, usize)> {
    let Some(sequence) = port.transfer.as_ref().map(|transfer| transfer.sequence.delayed(port.cycle.into())) else {
        return (i128::from(port.cycle)..).zip(0..samples).collect();
    };
    let iterations = (0..sequence.extents.iter().product()).map(|rank| affine::unrank(&sequence.extents, rank));
    iterations.map(|iteration| (sequence.cycle.at(&iteration), sequence.value.at(&iteration) as usize)).collect()
}
