//! Finds the Verilog that a simulator and Yosys read differently: simulation-synthesis mismatches.
//!
//! A proof is about Yosys's netlist, in which a delay or a sensitivity list has left no trace. So the text is read here
//! once more, as IEEE 1364 and 1800 have a simulator read it:
//!
//! 1. [`preprocess`] gives the text that Yosys sees, and the text that each simulator sees.
//! 2. [`syntax`] and [`elaborate`] turn each into a [`model`]. They know only constructs that mean the same to both
//!    tools, and any other in the elaborated design is a mismatch.
//! 3. [`compare`] requires the models to be the same.
//! 4. [`rules`] requires the model's processes to be ones whose order of events cannot matter.
//!
//! Neither front end can give this: the tree of `read_verilog` lacks delays and is printed only for default parameters,
//! and that of `read_slang` lacks places, and is not in Debian's Yosys.

mod bits;
mod compare;
mod diagnostic;
mod elaborate;
mod lex;
mod model;
mod preprocess;
mod rules;
mod syntax;
mod term;
mod value;

use std::time::Instant;

use itertools::Itertools;

use diagnostic::{Budget, Diagnostic};
use elaborate::Top;
use lex::Token;
use model::{Ids, Model};
use preprocess::Tool;
use syntax::tree::Argument;

/// Enough for trees of [`diagnostic::MAX_DEPTH`]. Only what is used of it takes memory.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrontEnd {
    ReadVerilog,
    ReadSlang,
}

/// A file as Yosys finds it in its working folder.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// Sources are read in order. The others can be included.
    pub is_source: bool,
}

pub struct Design<'a> {
    pub files: Vec<File<'a>>,
    pub include_folders: &'a [String],
    /// The user's, which every tool is taken to have. So a test of one of these is no mismatch.
    pub macros: &'a [(String, String)],
    pub top: &'a str,
    pub parameters: &'a [(String, String)],
    pub front_end: FrontEnd,
    /// Whether `read_verilog` replaced an array by registers, whose index it cuts. Its netlist then has `$mem2reg_` wires.
    pub has_register_arrays: bool,
    /// The names of the arrays that the netlist has as memories.
    pub memories: &'a [&'a str],
    /// Whether the proof relies on the first values of registers.
    pub starts_at_power_on: bool,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    /// The position in [`Design::files`].
    pub file: usize,
    pub line: u32,
    pub column: u32,
    pub cause: String,
}

#[derive(Clone, Copy, Debug)]
pub struct OutOfTime;

/// Some of the mismatches in the order of the text, and none only if there are none.
pub fn find(design: &Design) -> Result<Vec<Mismatch>, OutOfTime> {
    let budget = Budget::until(design.deadline);
    let found = stacker::grow(STACK_BYTES, || {
        let diagnostics = check(design, &budget).err().unwrap_or_default();
        let mismatch = |Diagnostic { span, cause }| Mismatch {
            file: span.file as usize,
            line: span.line,
            column: span.column,
            cause,
        };
        diagnostics.into_iter().map(mismatch).sorted().dedup().collect()
    });
    if budget.is_out_of_time() { Err(OutOfTime) } else { Ok(found) }
}

fn check(design: &Design, budget: &Budget) -> Result<(), Vec<Diagnostic>> {
    let read = |tool: &Tool| preprocess::read(design, tool, budget).map_err(|diagnostic| vec![diagnostic]);
    let (yosys, mut ids) = (read(&Tool::Yosys)?, Ids::default());
    let model = model_of(design, &yosys.tokens, &mut ids, budget)?;
    // A simulator that defines nothing comes first. Each macro that a reading tests gives one more to try.
    let mut simulators = Vec::from_iter((!yosys.forks.is_empty()).then(Vec::new));
    let mut next = 0;
    while let Some(macros) = simulators.get(next).cloned() {
        next += 1;
        let reading = read(&Tool::Simulator(macros.clone()))?;
        for name in reading.tested.iter().unique() {
            let more = macros.iter().chain([name]).cloned().sorted().dedup().collect_vec();
            simulators.extend((!simulators.contains(&more)).then_some(more));
        }
        let spelling = |token: &Token| (token.kind, token.text.clone());
        if !reading.tokens.iter().map(spelling).eq(yosys.tokens.iter().map(spelling)) {
            let simulated = model_of(design, &reading.tokens, &mut ids, budget)?;
            compare::difference(&model, &simulated, &reading.forks, design.starts_at_power_on)
                .map_or(Ok(()), |diagnostic| Err(vec![diagnostic]))?;
        }
    }
    let diagnostics = rules::check(&model, design, yosys.tokens.iter().any(is_memory_style), budget)
        .map_err(|diagnostic| vec![diagnostic])?;
    if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
}

/// `read_slang` makes a memory of an array with one of these attributes, and registers of any other.
fn is_memory_style(token: &Token) -> bool {
    const STYLES: [&str; 8] =
        ["ram_block", "rom_block", "ram_style", "rom_style", "ramstyle", "romstyle", "syn_ramstyle", "syn_romstyle"];
    STYLES.iter().any(|style| token.is(style))
}

fn model_of(design: &Design, tokens: &[Token], ids: &mut Ids, budget: &Budget) -> Result<Model, Vec<Diagnostic>> {
    let unit = syntax::unit(tokens).map_err(|diagnostic| vec![diagnostic])?;
    let parameters = design.parameters.iter().map(|(name, value)| {
        let value = syntax::expression(&lex::tokens(value, 0)).map_err(|diagnostic| vec![diagnostic])?;
        Ok(Argument { name: Some(name.as_str().into()), value: Some(value) })
    });
    let parameters = parameters.collect::<Result<Vec<_>, Vec<Diagnostic>>>()?;
    elaborate::elaborate(
        &unit,
        &Top { name: design.top.into(), parameters: &parameters },
        design.front_end,
        ids,
        budget,
    )
}
