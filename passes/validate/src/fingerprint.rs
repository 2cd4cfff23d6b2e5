//! A digest of the two sides of a check, which a baseline keeps. File names, locations and the names of values do not count.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use cgra_tv_dialects::ir::{Op, Value};
use cgra_tv_dialects::{mlir, semantics};
use cgra_tv_fabric::Architecture;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use crate::digest::sha256;

const DIGITS: usize = 32;

fn of_parts(parts: impl IntoIterator<Item = String>) -> String {
    sha256(parts.into_iter().map(sha256).join(""))[..DIGITS].into()
}

/// `None` if one is CoreIR, for which [`of_files`] must do.
pub fn of_sides<'a>(sides: impl IntoIterator<Item = &'a Artefact>, architecture: &Architecture) -> Option<String> {
    let texts: Option<Vec<String>> = sides.into_iter().map(|side| canonical_text(side, architecture)).collect();
    texts.map(of_parts)
}

/// Of their text, whatever the line ends. A file that cannot be read counts as empty.
pub fn of_files<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    let text = |path: &Path| Text::read(path).map(|text| sha256(text.contents().lines().join("\n")));
    of_parts(paths.into_iter().filter(|path| path.is_file()).map(|path| text(path).unwrap_or_default()))
}

fn canonical_text(side: &Artefact, architecture: &Architecture) -> Option<String> {
    match &side.body {
        Body::Function(function) => {
            let used = function.scope.iter().flat_map(|module| semantics::reached(function, module));
            let used = used.sorted_by_key(|&(name, _)| name).map(|(_, symbol)| symbol);
            Some(std::iter::once(function).chain(used).map(outline).collect())
        }
        Body::Design(_) => mlir::parse(&Text::new("", side.print(architecture))).ok().as_ref().map(outline),
        Body::Bitstream(bitstream) => Some(bitstream.words_text() + &bitstream.interface_text()),
        Body::CoreIr(_) => None,
    }
}

/// A line for each op, with the values numbered as they are met.
fn outline(root: &Op) -> String {
    let mut numbers: HashMap<usize, usize> = HashMap::new();
    let mut show = |value: &Value| {
        let next = numbers.len();
        format!("%{}: {}", numbers.entry(value.number).or_insert(next), value.value_type)
    };
    let mut text = String::new();
    for op in root.walk() {
        let operands = op.operands.iter().map(&mut show).join(", ");
        let results = op.results.iter().map(&mut show).join(", ");
        let _ = writeln!(text, "{results} = {}({operands}) {:?} {:?}", op.name, op.attributes, op.successors);
        for block in &op.blocks {
            let arguments = block.arguments.iter().map(|(value, _)| show(value)).join(", ");
            let _ = writeln!(text, "region {}, {} ops, ({arguments})", block.region, block.ops.len());
        }
    }
    text
}
