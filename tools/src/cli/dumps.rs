//! The folder that `--mlir-print-ir-tree-dir` writes, as the steps of a pipeline.
//!
//! A file is named by a count for each op around the one that it holds, and then by the pass. Those counts give the order.

use std::path::{Path, PathBuf};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::Check;
use cgra_tv_core::text::Text;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::{Artefact, mlir};
use cgra_tv_validate::Validator;
use itertools::Itertools;

struct Dump {
    counts: Vec<u64>,
    path: PathBuf,
    pass: String,
}

fn dumps_in(folder: &Path) -> Result<Vec<Dump>> {
    let dump = |path: PathBuf| {
        let mut pass = path.file_name()?.to_str()?.strip_suffix(".mlir")?;
        let mut counts = Vec::new();
        while let Some((count, rest)) = pass.split_once('_').and_then(|(count, rest)| Some((count.parse().ok()?, rest)))
        {
            counts.push(count);
            pass = rest;
        }
        (!counts.is_empty()).then(|| Dump { counts, pass: pass.into(), path: path.clone() })
    };
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map_ok(walkdir::DirEntry::into_path);
    let dumps: Vec<Dump> = files.filter_map_ok(dump).try_collect().map_err(|error| Error::in_file(folder, error))?;
    let place = |dump: &Dump| (dump.path.parent().map(PathBuf::from), dump.counts.clone());
    match dumps.iter().duplicates_by(|dump| place(dump)).next() {
        Some(dump) => {
            Err(Error::in_file(&dump.path, "has the number of another dump; empty the folder before each run"))
        }
        None if dumps.is_empty() => {
            Err(Error::in_file(folder, "holds no dumps; --mlir-print-ir-tree-dir needs --mlir-print-ir-after-all"))
        }
        None => Ok(dumps.into_iter().sorted_by_key(|dump| dump.counts.clone()).collect()),
    }
}

/// The module as far as it is known.
#[derive(Default)]
struct Progress {
    module: Option<Op>,
    /// The pass that the last dump was taken before.
    pending: Option<String>,
}

/// `module` with the ops of `part` in place of those of their names.
fn patched(module: Option<&Op>, part: Op) -> Op {
    let Some(mut module) = module.cloned() else { return part };
    for op in part.children() {
        let ops = &mut module.blocks[0].ops;
        match ops.iter().position(|old| old.attribute("sym_name") == op.attribute("sym_name")) {
            Some(position) => ops[position] = op.clone(),
            None => ops.push(op.clone()),
        }
    }
    module
}

/// `source` is the input of the pipeline. Gives the checks, and a note for each step whose earlier side is not there.
pub fn check(
    validator: Validator,
    source: Option<&Path>,
    folder: &Path,
    chosen: Option<&str>,
) -> Result<(Vec<Check>, Vec<String>)> {
    let (dumps, mut checks, mut notes) = (dumps_in(folder)?, Vec::new(), Vec::new());
    let mut progress =
        Progress { module: source.map(|path| mlir::parse(&Text::read(path)?)).transpose()?, pending: None };
    let bar = crate::progress::bar(dumps.len());
    for Dump { counts, path, pass } in dumps {
        let text = Text::read(&path)?;
        let part = mlir::parse_part(&text)?;
        let heading = text.contents().lines().find(|line| line.contains("IR Dump")).unwrap_or_default();
        // With `--mlir-print-ir-module-scope`, a function's dump holds the whole module.
        let is_whole = counts.len() == 1 || heading.contains(" operation");
        let names = part.children().filter_map(|op| op.string("sym_name").ok()).map(String::from).collect_vec();
        let is_part_of_it = |kernel: &Artefact| {
            chosen.is_none_or(|name| name == kernel.name)
                && (is_whole || counts.len() > 2 || names.contains(&kernel.name))
        };
        let module = if is_whole { part } else { patched(progress.module.as_ref(), part) };
        let kernels = |module: Option<&Op>| -> Result<Vec<Artefact>> {
            let all = module.map(|module| Artefact::all_in(module, validator.architecture)).transpose()?;
            Ok(all.into_iter().flatten().filter(is_part_of_it).collect())
        };
        let (mut earlier, later, is_before) =
            (kernels(progress.module.as_ref())?, kernels(Some(&module))?, heading.contains("IR Dump Before"));
        if earlier.is_empty() && !later.is_empty() && !is_before {
            notes.push(format!("{} is not checked, since nothing holds the IR before it; give the source, or dump before each pass too", path.display()));
        }
        let culprit =
            if is_before { progress.pending.take().unwrap_or("a pass that left no dump".into()) } else { pass.clone() };
        earlier.retain(|old| !is_before || !later.iter().any(|new| new.is_same_as(old)));
        checks.extend(crate::step::compare(validator, &earlier, &later)?.into_iter().map(|(mut check, _)| {
            check.pass = Some(culprit.clone());
            check
        }));
        progress = Progress { module: Some(module), pending: is_before.then_some(pass) };
        bar.inc(1);
    }
    if checks.is_empty() {
        return Err(Error::in_file(folder, "holds no step with a function before and after it"));
    }
    notes.extend(
        progress.pending.map(|pass| format!("the last {pass} is not checked, since nothing holds the IR after it")),
    );
    Ok((checks, notes))
}
