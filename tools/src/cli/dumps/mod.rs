//! A folder of IR dumps, as the steps of a pipeline. Whatever in it is not checked is *unknown*, unless `--skip` names it.

mod folder;
mod module;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use cgra_tv_dialects::mlir;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_validate::Validator;
use itertools::Itertools;

use self::folder::{Dump, Folder};
use self::module::{Change, Module};
use super::check::{Finding, Findings};
use crate::unchecked::{self, Unchecked};
use crate::{fingerprint, step};

/// The name by which `--skip` allows gaps in the numbering.
const GAPS: &str = "gaps";

pub struct Request<'a> {
    pub folder: &'a Path,
    /// The input of the pipeline.
    pub source: Option<&'a Path>,
    /// The only function to check.
    pub chosen: Option<&'a str>,
    /// The files that the command line names. They may lie in the folder.
    pub named_files: Vec<&'a Path>,
}

/// A pass that has a dump before it, and as yet none after it.
struct Begun {
    pass: String,
    /// Whether that dump holds a function that is to be checked.
    is_relevant: bool,
}

struct Pipeline<'a> {
    validator: Validator<'a>,
    request: &'a Request<'a>,
    module: Module,
    /// By the folder of the op that they run on.
    begun: BTreeMap<PathBuf, Begun>,
    found: Findings,
}

pub fn check(validator: Validator, request: &Request) -> Result<Findings> {
    let folder = Folder::read(request.folder)?;
    let module = Module::new(request.source.map(|path| mlir::parse(&Text::read(path)?)).transpose()?);
    let mut pipeline = Pipeline { validator, request, module, begun: BTreeMap::new(), found: Findings::default() };
    let bar = crate::progress::bar(folder.dumps.len());
    for dump in &folder.dumps {
        pipeline.take(dump)?;
        bar.inc(1);
    }
    let unfinished = std::mem::take(&mut pipeline.begun).into_values().filter(|begun| begun.is_relevant);
    for pass in unfinished.map(|begun| begun.pass).unique() {
        pipeline.omit(&pass, &format!("nothing holds the IR after the last {pass}; dump after each pass too"));
    }
    if pipeline.found.findings.is_empty() && pipeline.found.unchecked.is_empty() {
        let function = request.chosen.map_or("a function".into(), |name| format!("@{name}"));
        return Err(Error::in_file(request.folder, format!("holds no step with {function} before and after it")));
    }
    for dump in folder.after_gaps() {
        pipeline.omit(GAPS, &format!("a dump is missing before {}", pipeline.name_of(&dump.path)));
    }
    for file in
        folder.others.iter().filter(|file| !request.named_files.iter().any(|named| super::is_same_file(named, file)))
    {
        pipeline.omit(&pipeline.name_of(file), "it is not named as a dump is, as in 0_cse.mlir");
    }
    Ok(pipeline.found)
}

impl Pipeline<'_> {
    fn name_of(&self, file: &Path) -> String {
        file.strip_prefix(self.request.folder).unwrap_or(file).display().to_string()
    }

    /// Records that what `--skip` would call `name` cannot be checked.
    fn omit(&mut self, name: &str, cause: &str) {
        let is_recorded = |finding: &Finding| finding.check.stage == unchecked::STAGE && finding.check.name == name;
        match self.validator.skips.unless_named(name, cause) {
            None => self.found.unchecked.push(Unchecked { stage: name.into(), reason: cause.into() }),
            Some(_) if self.found.findings.iter().any(is_recorded) => {}
            Some(reason) => {
                let check = cgra_tv_explain::report::Check::new(
                    name,
                    unchecked::STAGE,
                    cgra_tv_check::Verdict::unknown(reason),
                );
                self.found.findings.push(Finding::new(check, name.into()));
            }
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
            side.retain(|function| self.request.chosen.is_none_or(|name| name == function.name));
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
        if !passes.is_empty() && passes.iter().all(|pass| self.validator.skips.names(pass)) {
            self.found
                .unchecked
                .extend(passes.iter().filter(|_| !earlier.is_empty()).map(|pass| Unchecked::on_request(pass)));
            return Ok(());
        }
        let culprit = if passes.is_empty() { "a pass that left no dump".into() } else { passes.join(" or ") };
        let sides = fingerprint::Sides::new(&earlier, &later, self.validator.architecture);
        for (mut check, _) in step::compare(self.validator, &earlier, &later)? {
            // Between one pass and the next, nothing is expected to happen.
            if passes.is_empty() && check.verdict.is_proved() {
                continue;
            }
            let fingerprint = sides.of(&check);
            check.pass = Some(culprit.clone());
            self.found.findings.push(Finding { fingerprint, ..Finding::new(check, culprit.clone()) });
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
