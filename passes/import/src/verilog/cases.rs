//! Cases that promise that at most one arm matches.
//!
//! The netlist takes the first arm that matches, as a simulator does, in a chain of multiplexers. Synthesis may give
//! anything where the promise is broken, so each link is told of the later arms that must not match along with its own.

use rustc_hash::FxHashMap;

use super::json::{Cell, Module, Net};

/// What the attribute `parallel_case`, which `unique` implies, is renamed to. `proc` copies it to its cells.
pub const PARALLEL: &str = "cgra_tv_parallel";

/// How an [`super::Origin`] calls what a case gives where no arm matches.
pub const NO_ARM: &str = "the x of a case with no arm for this value";

/// Whether `proc` made it for a case or an `if`. It puts only arms that exclude each other into one cell.
pub fn is_link(name: &str, cell: &Cell) -> bool {
    name.starts_with("$procmux") && ["$mux", "$pmux"].contains(&&*cell.kind)
}

/// By the name of each link of a parallel case: the selects of the links after it.
pub fn later_selects(module: &Module) -> FxHashMap<&str, Vec<Net>> {
    let links =
        || module.cells.iter().filter(|(name, cell)| is_link(name, cell) && cell.attributes.contains_key(PARALLEL));
    // Between two cases there is always a buffer, so a link that feeds another directly is of the same case.
    let by_output: FxHashMap<&[Net], &Cell> = links().map(|(_, cell)| (cell.port("Y"), cell)).collect();
    let later = |cell: &Cell| {
        let chain = std::iter::successors(by_output.get(cell.port("A")), |link| by_output.get(link.port("A")));
        chain.take(by_output.len()).flat_map(|link| link.port("S")).copied().collect()
    };
    links().map(|(name, cell)| (name.as_str(), later(cell))).collect()
}
