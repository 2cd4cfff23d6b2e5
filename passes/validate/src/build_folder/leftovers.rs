//! The files of the toolchain that no check has read.

use std::path::Path;

use cgra_tv_import::coreir::Library;
use cgra_tv_ir::text::Text;

use super::name_of;

/// A file that belongs to `stage`.
pub struct Leftover<'a> {
    pub path: &'a Path,
    pub stage: &'static str,
    /// Why such a file is not checked, unless its stage has given a reason.
    pub reason: &'static str,
}

const UNPAIRED: &str = "it is not one of an <app>_compute.json and its <app>_compute_mapped.json";
const OTHER_ROUTE: &str = "it is no part of the route that was checked";
const OTHER_DESIGN: &str = "another design takes its place";

/// By the end of a file's name: its stage, and the reason.
const KINDS: [(&str, &str, &str); 10] = [
    (".bs", "bitstream", "its address map depends on the generated hardware, whose Verilog --rtl takes"),
    ("design_meta.json", "bitstream", "it is the host's configuration of the global buffer"),
    ("_compute.json", "mapped", UNPAIRED),
    ("_compute_mapped.json", "mapped", UNPAIRED),
    ("latencies.json", "latencies", "it belongs to no kernels that were checked"),
    (".packed", "routed", OTHER_ROUTE),
    (".place", "routed", OTHER_ROUTE),
    (".route", "routed", OTHER_ROUTE),
    ("_garnet.json", "garnet", OTHER_DESIGN),
    ("design_top.json", "design", OTHER_DESIGN),
];

/// `None` for data, for descriptions of the array, and for what is not the toolchain's.
fn classify(path: &Path) -> Option<Leftover<'_>> {
    if let Some(&(_, stage, reason)) = KINDS.iter().find(|(ending, ..)| name_of(path).ends_with(ending)) {
        return Some(Leftover { path, stage, reason });
    }
    let text = name_of(path).ends_with(".json").then(|| Text::read(path).ok())??;
    let (stage, reason) = match Library::parse(&text) {
        Ok(library) if library.is_whole_design() => ("unmapped", "it is no <app>.json beside a mapped design of <app>"),
        Ok(library) if !library.kernels().is_empty() => ("mapped", UNPAIRED),
        Err(_) if text.contents().contains("\"namespaces\"") => ("unmapped", "it cannot be read as CoreIR"),
        _ => return None,
    };
    Some(Leftover { path, stage, reason })
}

/// The toolchain copies files between its folders, and a copy of one that was checked is not left over.
pub fn among<'a>(files: impl Iterator<Item = &'a Path>, checked: &[&Path]) -> Vec<Leftover<'a>> {
    let is_copy = |path: &Path, other: &Path| {
        name_of(path) == name_of(other)
            && std::fs::read(path).is_ok_and(|own| std::fs::read(other).is_ok_and(|bytes| bytes == own))
    };
    files
        .filter(|path| !checked.iter().any(|other| path == other || is_copy(path, other)))
        .filter_map(classify)
        .collect()
}
