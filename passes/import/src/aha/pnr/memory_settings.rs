//! The one wide field that configures a ready-valid memory tile, in the order in which Lake's `Spec` adds its registers.

use cgra_tv_check::marked::{Port, WRITER};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::Linear;
use cgra_tv_ir::term::mask;

use crate::aha::counted::{COUNTER_BITS, Counted, SCALAR_BITS};

/// The field ends here, where those of the next controller begin.
pub const BITS: u32 = 1593;
const LEVELS: usize = 6;
/// Of the addresses of each of the three writers, and of the readers. The third of each has a small memory of its own.
const ADDRESS_BITS: [u32; 3] = [11, 11, 5];

pub struct Field {
    pub name: String,
    pub low: u32,
    pub width: u32,
    pub value: u64,
    /// Otherwise it belongs to a port or a comparison that is off.
    pub matters: bool,
}

#[derive(Default)]
struct Layout(Vec<Field>);

/// Lake stores what a number gains when each loop advances, from the innermost.
fn gains(port: &Port, linear: &Linear) -> Vec<Int> {
    let gain = |inner: &mut Int, (extent, stride): (&Int, &Int)| {
        Some(stride - std::mem::replace(inner, *inner + (extent - 1) * stride))
    };
    port.steps.extents.iter().zip(&linear.strides).rev().scan(0, gain).collect()
}

impl Layout {
    fn add(&mut self, name: String, width: u32, value: Option<Int>) {
        let low = self.0.last().map_or(0, |own| own.low + own.width);
        self.0.push(Field {
            name,
            low,
            width,
            value: value.unwrap_or(0) as u64 & mask(width),
            matters: value.is_some(),
        });
    }

    fn list(&mut self, name: &str, owner: &str, width: u32, values: Option<Vec<Int>>) {
        for level in 0..LEVELS {
            self.add(
                format!("{name} {level} of {owner}"),
                width,
                values.as_ref().and_then(|own| own.get(level).copied()),
            );
        }
    }

    fn filter(&mut self, name: &str, port: Option<&Port>) {
        let name = format!("the filter of {name}");
        self.list("stride", &name, SCALAR_BITS, port.map(|own| gains(own, &own.steps.cycle)));
        self.add(format!("the enable of {name}"), 1, port.map(|_| 1));
        self.add(format!("the offset of {name}"), SCALAR_BITS, port.map(|own| own.steps.cycle.first));
    }

    fn port(&mut self, name: &str, address_bits: u32, port: Option<&Port>) {
        let extents = port.map(|own| own.steps.extents.iter().rev().map(|extent| extent - 2).collect());
        self.list("extent", name, COUNTER_BITS, extents);
        self.add(format!("the dimensionality of {name}"), 4, port.map(|own| own.steps.extents.len() as Int));
        self.list("stride", name, address_bits, port.map(|own| gains(own, &own.steps.value)));
        self.add(format!("the first address of {name}"), address_bits, port.map(|own| own.steps.value.first));
        self.add(format!("the enable of {name}"), 1, Some(port.is_some().into()));
    }
}

/// They cover all [`BITS`].
pub fn fields(counted: &Counted) -> Vec<Field> {
    let (ports, mut layout) = (&counted.memory.ports, Layout::default());
    let find = |writes: bool, number: usize| {
        (0..ports.len()).find(|&own| (own == WRITER, counted.numbers[own]) == (writes, number))
    };
    let name = |writes: bool, number: usize| format!("data_{}_{number}", if writes { "in" } else { "out" });
    let numbers = 0..ADDRESS_BITS.len();
    for (writes, number) in itertools::iproduct!([true, false], numbers.clone()) {
        let (name, port) = (name(writes, number), find(writes, number).map(|own| &ports[own]));
        if writes {
            layout.filter(&name, port);
        }
        layout.port(&name, ADDRESS_BITS[number], port);
    }
    for (writes, number, opposite) in itertools::iproduct!([true, false], numbers.clone(), numbers) {
        let name = format!("the comparison of {} with {}", name(writes, number), name(!writes, opposite));
        let (port, other) = (find(writes, number), find(!writes, opposite));
        let gate = port.and_then(|own| ports[own].gates.iter().find(|gate| Some(gate.other) == other));
        layout.add(format!("the first level of {name}"), 3, gate.map(|own| own.levels[0] as Int));
        layout.add(format!("the second level of {name}"), 3, gate.map(|own| own.levels[1] as Int));
        layout.add(format!("the enable of {name}"), 1, port.map(|_| gate.is_some().into()));
        layout.add(format!("the operator of {name}"), 2, gate.map(|_| writes.into()));
        layout.add(format!("the margin of {name}"), SCALAR_BITS, gate.map(|own| own.margin.into()));
    }
    layout.0
}
