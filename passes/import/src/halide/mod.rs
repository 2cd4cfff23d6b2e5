//! Reads the lowered statement that Halide prints as a function of `affine.for` nests. This reader is trusted.

mod graph;
mod intervals;
mod layout;
mod print;
mod program;
mod quotients;
mod syntax;
mod translate;
mod unfold;

use std::path::Path;
use std::sync::Arc;

use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::recurse;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

pub use layout::{Layout, require_comparable};

/// A word must hold any position in a table.
const MIN_WORD_BITS: u32 = translate::MAX_TABLE.ilog2();

/// By the file's name, or by the header that Halide writes.
pub fn is_statement(text: &Text) -> bool {
    Path::new(text.name()).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("stmt"))
        || text.contents().trim_start().starts_with("module name=")
}

/// A module of one function, whose places are those in `text`, and the layouts of its arguments.
///
/// Values are narrowed to words of `word_bits` where that changes no result.
pub fn parse(text: &Text, word_bits: u32) -> Result<(Op, Vec<Layout>)> {
    let module = syntax::parse(text)?;
    let mut program = translate::program(text, &module, word_bits.max(MIN_WORD_BITS))?;
    unfold::storage(&mut program);
    quotients::narrow(&mut program);
    let lines = print::function(&program)?;
    let printed = lines.iter().map(|(line, _)| line).join("\n");
    // The manual gives this name for `CGRA_TV_LOG`.
    log::debug!(target: "cgra_tv_halide", "{} as MLIR:\n{printed}", text.name());
    let original = |place: &Place| {
        lines.get((place.line as usize).wrapping_sub(1)).map_or(text.whole(), |(_, place)| place.clone())
    };
    // Locations in the MLIR would hide the names of its values.
    let mut module = mlir::parse(&Text::new(text.name(), printed))
        .map_err(|error| Error { place: original(&error.place), ..error })?;
    relocate(&mut module, &original);
    let source =
        Arc::new(layout::Source { file: text.whole(), text: text.contents().into(), undefined: program.undefined });
    Ok((module, program.layouts.into_iter().map(|layout| Layout { source: source.clone(), ..layout }).collect()))
}

fn relocate(op: &mut Op, original: &impl Fn(&Place) -> Place) {
    op.origin.place = original(&op.origin.place);
    for block in &mut op.blocks {
        block.arguments.iter_mut().for_each(|(_, origin)| origin.place = original(&origin.place));
        block.ops.iter_mut().for_each(|op| recurse(|| relocate(op, original)));
    }
}
