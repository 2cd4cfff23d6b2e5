//! The proof is about what Yosys synthesizes. These spellings can make a simulator, or another synthesizer, do otherwise.

use cgra_tv_core::text::Text;
use itertools::Itertools;

fn hazard(line: &str) -> Option<&'static str> {
    let code: String = line.split("//").next().unwrap_or_default().split_whitespace().collect();
    let has_list =
        code.split_once("always@(").is_some_and(|(_, list)| !list.starts_with('*') && !list.contains("edge"));
    let found = [
        (line.contains("translate_off"), "translate_off"),
        (
            line.contains("_case") && (line.contains("parallel_case") || line.contains("full_case")),
            "a promise about a case",
        ),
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

/// For the first of each kind in each file.
pub fn warnings(files: &[(String, Text)]) -> impl Iterator<Item = String> {
    files.iter().flat_map(|(name, text)| {
        let found = text
            .contents()
            .lines()
            .zip(1..)
            .filter_map(|(line, number)| Some((hazard(line)?, number)))
            .unique_by(|&(kind, _)| kind);
        found.map(move |(kind, line)| {
            format!("warning: {name}:{line} has {kind}, so a simulator may differ from what is proved")
        })
    })
}
