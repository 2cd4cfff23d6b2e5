//! A folder of IR dumps, as the steps of a pipeline. Whatever in it is not checked is *unknown*, unless `--skip` names it.

mod folder;
mod module;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use cgra_tv_dialects::mlir;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use self::folder::{Dump, Folder};
use self::module::{Change, Module};
use crate::Validator;
use crate::request::{Report, Request};
use crate::unchecked::{self, Unchecked};

/// The name by which `--skip` allows gaps in the numbering.
const GAPS: &str = "gaps";

pub struct Dumps<'a> {
    pub folder: &'a Path,
    /// The input of the pipeline.
    pub source: Option<&'a Path>,
    /// Whether the command line names a file for another purpose. Such a file may lie in the folder.
    pub is_named: &'a dyn Fn(&Path) -> bool,
}

/// A pass that has a dump before it, and as yet none after it.
struct Begun {
    pass: String,
    /// Whether that dump holds a function that is to be checked.
    is_relevant: bool,
}

struct Pipeline<'a> {
    validator: Validator<'a>,
    root: &'a Path,
    /// The only function to check.
    chosen: Option<&'a str>,
    module: Module,
    /// By the folder of the op that they run on.
    begun: BTreeMap<PathBuf, Begun>,
    report: Report,
}

/// The dumps of whole modules in `folder`, each after the name of its pass.
pub(crate) fn in_order(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    Ok(Folder::read(folder)?.dumps.into_iter().map(|dump| (dump.pass, dump.path)).collect())
}

pub fn check(validator: Validator, request: &Request, dumps: &Dumps) -> Result<Report> {
    let (root, chosen, folder) = (dumps.folder, request.kernel, Folder::read(dumps.folder)?);
    let module = Module::new(dumps.source.map(|path| mlir::parse(&Text::read(path)?)).transpose()?);
    let mut pipeline = Pipeline { validator, root, chosen, module, begun: BTreeMap::new(), report: Report::default() };
    let progress = (request.progress)(folder.dumps.len());
    for dump in &folder.dumps {
        pipeline.take(dump)?;
        progress.end_step();
    }
    let unfinished = std::mem::take(&mut pipeline.begun).into_values().filter(|begun| begun.is_relevant);
    for pass in unfinished.map(|begun| begun.pass).unique() {
        pipeline.omit(&pass, &format!("nothing holds the IR after the last {pass}; dump after each pass too"));
    }
    if pipeline.report.checks.is_empty() && pipeline.report.unchecked.is_empty() {
        let function = chosen.map_or("a function".into(), |name| format!("@{name}"));
        return Err(Error::in_file(root, format!("holds no step with {function} before and after it")));
    }
    for dump in folder.after_gaps() {
        pipeline.omit(GAPS, &format!("a dump is missing before {}", pipeline.name_of(&dump.path)));
    }
    for file in folder.others.iter().filter(|file| !(dumps.is_named)(file)) {
        pipeline.omit(&pipeline.name_of(file), "it is not named as a dump is, as in 0_cse.mlir");
    }
    Ok(pipeline.report)
}

impl Pipeline<'_> {
    fn name_of(&self, file: &Path) -> String {
        file.strip_prefix(self.root).unwrap_or(file).display().to_string()
    }

    /// Records that what `--skip` would call `name` cannot be checked.
    fn omit(&mut self, name: &str, cause: &str) {
        let is_recorded = self.report.checks.iter().any(|check| check.stage == unchecked::STAGE && check.name == name);
        match self.validator.skips.unless_named(name, cause) {
            None => self.report.unchecked.push(Unchecked::new(name, cause)),
            Some(_) if is_recorded => {}
            Some(reason) => self.report.checks.push(unchecked::unknown(name, reason)),
        }
    }

    fn take(&mut self, dump: &Dump) -> Result<()> {
        let text = Text::read(&dump.path)?;
        let heading = text.contents().lines().find(|line| line.contains("IR Dump")).unwrap_or_default();
        let is_before = heading.contains("IR Dump Before");
        // With `--mlir-print-ir-module-scope`, a function's dump holds the whole module.
        let is_whole = dump.counts.len() == 1 || heading.contains(" operation");
        let (part, architecture) = (mlir::parse_part(&text)?, self.validator.architecture);
        let Change { mut earlier, mut later, is_earlier_complete } = if is_whole {
            self.module.replace(part, architecture)?
        } else {
            self.module.patch(dump, part, architecture)?
        };
        for side in [&mut earlier, &mut later] {
            side.retain(|function| self.chosen.is_none_or(|name| name == function.name));
        }
        let passes = self.passes_ending_at(dump, is_before);
        if is_before {
            self.begun.insert(dump.op().into(), Begun { pass: dump.pass.clone(), is_relevant: !later.is_empty() });
        }
        let known: HashSet<&str> = earlier.iter().map(|old| &*old.name).collect();
        if !is_before && !is_earlier_complete && later.iter().any(|new| !known.contains(&*new.name)) {
            let remedy = "give the source before the folder, or dump before each pass too";
            self.omit(&dump.pass, &format!("nothing holds the IR before the first {}; {remedy}", dump.pass));
        }
        self.check_step(&passes, &earlier, &later)
    }

    /// One of `passes` has made `later`.
    fn check_step(&mut self, passes: &[String], earlier: &[Artefact], later: &[Artefact]) -> Result<()> {
        if passes.is_empty() {
            // Between one pass and the next, nothing is expected to happen.
            let checks = self.validator.check_step(earlier, later, Some("a pass that left no dump"))?;
            self.report.checks.extend(checks.into_iter().filter(|check| !check.verdict.is_proved()));
        } else if !passes.iter().all(|pass| self.validator.skips.names(pass)) {
            self.report.checks.extend(self.validator.check_step(earlier, later, Some(&passes.join(" or ")))?);
        } else if !earlier.is_empty() {
            self.report.unchecked.extend(passes.iter().map(|pass| Unchecked::on_request(pass)));
        }
        Ok(())
    }

    /// The passes that may have changed what `dump` holds since it was last seen.
    fn passes_ending_at(&mut self, dump: &Dump, is_before: bool) -> Vec<String> {
        let inside = self.begun.range(dump.op().to_path_buf()..).map(|(op, _)| op);
        let ended = inside.take_while(|op| op.starts_with(dump.op())).cloned().collect_vec();
        let mut passes = ended.iter().filter_map(|op| self.begun.remove(op)).map(|begun| begun.pass).collect_vec();
        if !is_before {
            passes.push(dump.pass.clone());
        } else if passes.is_empty() {
            passes.extend(dump.op().ancestors().find_map(|op| self.begun.get(op)).map(|begun| begun.pass.clone()));
        }
        passes.into_iter().unique().collect()
    }
}
