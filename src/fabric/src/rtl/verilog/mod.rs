//! The array as Verilog-2005, a module to a file.

mod array;
mod printer;

use cgra_tv_ir::term::BlackBox;
use indexmap::IndexMap;

use super::module::{Item, Module};
use super::{TOP, tiles};
use crate::{Architecture, Core};

pub const FLOAT_UNITS: [BlackBox; 2] = [BlackBox::Add, BlackBox::Mul];
/// The one file that is not hardware.
pub const TESTBENCH: &str = "testbench.v";

/// By file name.
pub fn files(architecture: &Architecture) -> IndexMap<String, String> {
    let kinds = [Core::Io, Core::Pe, Core::Memory].map(|core| tiles::tile(architecture, core));
    let mut files = IndexMap::from([
        (format!("{TOP}.v"), array::top(architecture, &kinds)),
        (TESTBENCH.into(), array::testbench(architecture)),
    ]);
    let used = [Core::Io, Core::Pe, Core::Memory].into_iter().filter(|&core| architecture.tiles(core).next().is_some());
    used.for_each(|core| add_with_instances(&kinds[core as usize], &mut files));
    if files.values().any(|text| FLOAT_UNITS.iter().any(|unit| text.contains(unit.name()))) {
        let floats = [
            ("bf16_add.v", include_str!("bf16_add.v")),
            ("bf16_mul.v", include_str!("bf16_mul.v")),
            ("bf16_round.v", include_str!("bf16_round.v")),
        ];
        files.extend(floats.map(|(name, text)| (name.into(), text.into())));
    }
    files
}

fn add_with_instances(module: &Module, files: &mut IndexMap<String, String>) {
    files.entry(format!("{}.v", module.name)).or_insert_with(|| printer::print(module));
    for item in &module.items {
        if let Item::Instance { module, .. } = item {
            add_with_instances(module, files);
        }
    }
}

/// What stands between `wire` and a name.
fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// Items with commas between them, in lines that fit the page.
fn wrapped(items: impl IntoIterator<Item = String>, indent: usize) -> String {
    const PAGE: usize = 118;
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + 2 + item.len() <= PAGE) {
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(format!("{:indent$}{item}", "")),
        }
    }
    lines.join(",\n")
}
