//! Inputs that have neither a schedule nor a valid signal, as in the designs that Clockwork mapped before it knew of the
//! global buffer. The host then sent one element in each cycle.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{CellId, Linear, Link, MAX_ITERATIONS, ScheduledNetlist, Sequence, Source};
use index_vec::{IndexVec, index_vec};

pub fn each_cycle(count: Int) -> Sequence {
    let counting = Linear { first: 0, strides: vec![1] };
    Sequence { extents: vec![count.clamp(1, MAX_ITERATIONS)], cycle: counting.clone(), value: counting }
}

/// For each cell, the last cycle whose value may reach a memory or an output before the design has finished.
pub fn last_taken(netlist: &ScheduledNetlist) -> IndexVec<CellId, Int> {
    let end = netlist.duration() - 1;
    let outputs = netlist.outputs().map(|(cell, port)| (netlist.cells[cell].only_link(), &port.transfer().sequence));
    let writes = netlist.memories.iter().flat_map(|memory| {
        memory.banks.iter().flat_map(|bank| &bank.writes).filter_map(|write| match write.source {
            Source::Pin(pin) => Some((memory.inputs[pin], &write.sequence)),
            Source::Row { .. } => None,
        })
    });
    let mut pending: Vec<(Link, Int)> =
        outputs.chain(writes).map(|(link, own)| (link, own.cycles().high.min(end))).collect();
    let mut last = index_vec![-1; netlist.cells.len()];
    while let Some((link, cycle)) = pending.pop() {
        if cycle - link.delay > last[link.cell] {
            last[link.cell] = cycle - link.delay;
            pending.extend(netlist.cells[link.cell].links.iter().flatten().map(|&next| (next, cycle - link.delay)));
        }
    }
    last
}
