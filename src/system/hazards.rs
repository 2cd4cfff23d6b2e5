//! The proof is about what Yosys synthesizes. These spellings can make a simulator, or another synthesizer, do otherwise.

use itertools::Itertools;

pub const CASE_PROMISE: &str = "a promise about a case";
pub const WRAPPED_INDEX: &str = "an array of registers whose index Yosys cuts to the array's size";

fn hazard(line: &str) -> Option<&'static str> {
    let code: String = line.split("//").next().unwrap_or_default().split_whitespace().collect();
    let has_list =
        code.split_once("always@(").is_some_and(|(_, list)| !list.starts_with('*') && !list.contains("edge"));
    let found = [
        (line.contains("translate_off"), "translate_off"),
        (["parallel_case", "full_case"].iter().any(|promise| line.contains(promise)), CASE_PROMISE),
        (["uniquecase", "unique0case", "prioritycase"].iter().any(|promise| code.contains(promise)), CASE_PROMISE),
        (code.contains("===") || code.contains("!=="), "a comparison that can see x"),
        (
            code.contains("`if")
                && ["SYNTHESIS", "YOSYS", "FORMAL", "SIMULATION", "VERILATOR"].iter().any(|name| code.contains(name)),
            "a test for the tool",
        ),
        (code.split('#').skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit())), "a delay"),
        (has_list, "a sensitivity list"),
    ];
    found.into_iter().find(|&(is_there, _)| is_there).map(|(_, name)| name)
}

/// The first of each kind, with its line.
pub fn in_text(text: &str) -> impl Iterator<Item = (&'static str, u32)> {
    text.lines().zip(1..).filter_map(|(line, number)| Some((hazard(line)?, number))).unique_by(|&(kind, _)| kind)
}

/// The file and the line of a [`WRAPPED_INDEX`], if `wire` is the one that Yosys made for it.
pub fn wrapped_index(wire: &str) -> Option<(&str, u32)> {
    let (_, access) = wire.strip_suffix("_ADDR")?.rsplit_once("$mem2reg_")?;
    let (file, line) = access.rsplit('$').nth(1)?.rsplit_once(':')?;
    Some((file.trim_start_matches("./"), line.parse().ok()?))
}

pub fn warning(file: impl std::fmt::Display, line: u32, kind: &str) -> String {
    format!("warning: {file}:{line} has {kind}, so a simulator may differ from what is proved")
}
