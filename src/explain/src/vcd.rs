//! Signals over cycles, as a VCD. A cycle is a nanosecond.

use cgra_tv_ir::affine::Int;
use itertools::Itertools;

pub struct Trace {
    /// Its scopes and its name, with dots between them.
    pub path: String,
    /// At most 64.
    pub width: u32,
}

/// A row has a cycle, and a value for each trace. `None` is shown as `x`.
pub fn text(traces: &[Trace], rows: impl Iterator<Item = (Int, Vec<Option<u64>>)>) -> String {
    let mut bytes = Vec::new();
    write(&mut vcd::Writer::new(&mut bytes), traces, rows).expect("a vector takes every write");
    String::from_utf8_lossy(&bytes).into()
}

fn write(
    writer: &mut vcd::Writer<&mut Vec<u8>>,
    traces: &[Trace],
    rows: impl Iterator<Item = (Int, Vec<Option<u64>>)>,
) -> std::io::Result<()> {
    let (mut wires, mut scope) = (vec![None; traces.len()], Vec::new());
    writer.timescale(1, vcd::TimescaleUnit::NS)?;
    let paths = traces.iter().map(|trace| trace.path.split('.').filter(|part| !part.is_empty()).collect_vec());
    for (mut path, number) in paths.zip(0..).sorted() {
        let (name, Trace { width, .. }) = (path.pop().unwrap_or_default(), &traces[number]);
        let shared = scope.iter().zip(&path).take_while(|(a, b)| a == b).count();
        scope[shared..].iter().try_for_each(|_| writer.upscope())?;
        path[shared..].iter().try_for_each(|module| writer.add_module(module))?;
        (wires[number], scope) = (Some((writer.add_wire(*width, name)?, *width)), path);
    }
    scope.iter().try_for_each(|_| writer.upscope())?;
    writer.enddefinitions()?;
    let (mut shown, mut end) = (vec![None; traces.len()], 0);
    for (cycle, values) in rows {
        writer.timestamp(cycle as u64)?;
        for (&(wire, width), value, shown) in itertools::izip!(wires.iter().flatten(), values, &mut shown) {
            if shown.replace(value) != Some(value) {
                let bit = |at: u32| value.map_or(vcd::Value::X, |value| (value >> at & 1 == 1).into());
                writer.change_vector(wire, (0..width).rev().map(bit))?;
            }
        }
        end = cycle as u64 + 1;
    }
    writer.timestamp(end)
}
