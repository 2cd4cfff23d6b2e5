//! The table `[pe]` of an architecture file, and the files that it names.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::{Custom, Datapath};
use crate::error::{Error, Place, Result};
use crate::system::yosys::Verilog;
use crate::text::Text;

/// Gives the meaning of a file's function: the named one, or else the only public one.
pub type MlirReader<'a> = &'a dyn Fn(&Text, Option<&str>) -> Result<Datapath>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum Names {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    verilog: Option<Names>,
    top: Option<String>,
    mlir: Option<PathBuf>,
    function: Option<String>,
    instruction: Spanned<Names>,
}

impl Names {
    fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

impl Custom {
    /// `text` is an architecture file whose `pe` is a table.
    pub(in crate::fabric) fn read(text: &Text, read_mlir: MlirReader) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            pe: Spanned<Description>,
        }
        let File { pe } = text.toml()?;
        let (place, folder) =
            (text.place_at(pe.span().start), Path::new(text.name()).parent().unwrap_or(Path::new("")));
        let Description { verilog, top, mlir, function, instruction } = pe.into_inner();
        let datapath = match (verilog.as_ref().map(Names::all), top, mlir, function) {
            (Some(paths @ [_, ..]), top, None, None) => {
                read_verilog(&paths.iter().map(|path| folder.join(path)).collect_vec(), top, &place)?
            }
            (None, None, Some(path), function) => read_mlir(&Text::read(&folder.join(path))?, function.as_deref())?,
            _ => {
                let rule = "a PE needs either verilog, and perhaps top, or mlir, and perhaps function";
                return Err(Error::bad_input(&place, rule));
            }
        };
        Self::new(datapath, instruction.get_ref().all(), &text.place_at(instruction.span().start))
    }
}

/// The files, and the headers beside the first, by their names.
fn sources(paths: &[PathBuf], folder: &Path) -> Result<Vec<(String, Text)>> {
    let listed = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let headers = listed
        .map(|entry| folder.join(entry.file_name()))
        .filter(|path| path.is_file() && path.extension().is_some_and(|end| end == "vh" || end == "svh"));
    let mut files = IndexMap::new();
    for path in paths.iter().cloned().chain(headers.sorted()).unique() {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if files.insert(name, Text::read(&path)?).is_some() {
            return Err(Error::in_file(path, "has the name of another file of the PE"));
        }
    }
    Ok(files.into_iter().collect())
}

/// The modules that are declared, and never mentioned again.
fn outermost_modules(files: &[(String, Text)]) -> Vec<String> {
    let uncommented = |text: &Text| {
        let code = text.contents().lines().map(|line| line.split("//").next().unwrap_or_default()).join("\n");
        code.split("*/").map(|part| part.split("/*").next().unwrap_or_default()).join(" ")
    };
    let code = files.iter().map(|(_, text)| uncommented(text)).join("\n");
    let words = code.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter));
    let pairs = words.filter(|word| !word.is_empty()).tuple_windows::<(_, _)>().collect_vec();
    let is_used = |name: &str| pairs.iter().any(|&(before, word)| word == name && !before.ends_with("module"));
    let declared = pairs.iter().filter(|(before, _)| *before == "module").map(|&(_, name)| name).collect_vec();
    declared.iter().filter(|name| declared.len() == 1 || !is_used(name)).map(|name| name.to_string()).collect()
}

fn read_verilog(paths: &[PathBuf], top: Option<String>, place: &Place) -> Result<Datapath> {
    let folder = paths[0].parent().unwrap_or(Path::new(""));
    let (files, file) = (sources(paths, folder)?, Place::in_file(&paths[0]));
    if !files.iter().any(|(name, _)| name.ends_with(".v") || name.ends_with(".sv")) {
        return Err(Error::bad_input(&file, "the name of a Verilog file must end in .v or .sv"));
    }
    let top = top.or_else(|| outermost_modules(&files).into_iter().exactly_one().ok());
    let top = top.ok_or_else(|| Error::bad_input(place, "top must name the PE's module"))?;
    let explained = |mut error: Error| {
        if error.message.contains("$dlatch") {
            error.message += "; give every signal a value in every case, which may be x";
        }
        if error.place.line == 0 { Error { place: file.clone(), ..error } } else { error }
    };
    let read = |splits_top| Verilog::read(folder, &files, &top, splits_top);
    let (mut system, _) = read(false).and_then(|verilog| verilog.system(&top, &[])).map_err(explained)?;
    if let Some(state) = system.states.first() {
        let name = if state.name.starts_with('$') { "a register or a memory" } else { &state.name };
        let message =
            format!("{top} keeps state in {name}; a PE must be combinational, and the array adds its registers");
        return Err(Error::bad_input(&file, message));
    }
    // BTOR2 does not keep the order of the ports.
    let ports = read(true)?.top()?.ports;
    let inputs = ports.keys().filter_map(|name| system.inputs.shift_remove_entry(name)).collect();
    let outputs = ports.keys().filter_map(|name| system.outputs.shift_remove_entry(name)).collect();
    Ok(Datapath { name: top, place: file, terms: system.terms, inputs, outputs, wires: system.signals })
}
