//! The module as far as the dumps have shown it.

use std::ffi::OsStr;

use cgra_tv_dialects::Patchwork;
use cgra_tv_dialects::ir::Op;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::Result;
use itertools::Itertools;

use super::folder::Dump;

pub struct Module {
    known: Option<Patchwork>,
    /// Whether the source or a dump has shown all of it.
    is_complete: bool,
}

/// The functions that a dump holds, as they were known before it and as they are in it.
pub struct Change {
    pub earlier: Vec<Artefact>,
    pub later: Vec<Artefact>,
    /// Whether a function that is not among `earlier` is known to be new.
    pub is_earlier_complete: bool,
}

fn names_of<'a>(ops: impl Iterator<Item = &'a Op>) -> Vec<String> {
    ops.filter_map(|op| op.string("sym_name").ok()).map(String::from).collect()
}

impl Module {
    pub fn new(source: Option<Op>) -> Self {
        Self { is_complete: source.is_some(), known: source.map(Patchwork::new) }
    }

    /// Takes a dump of the whole module.
    pub fn replace(&mut self, whole: Op, architecture: &Architecture) -> Result<Change> {
        let earlier = self.known.as_ref().map(|known| Artefact::all_in(known.whole(), architecture)).transpose()?;
        let later = Artefact::all_in(&whole, architecture)?;
        let change = Change { earlier: earlier.unwrap_or_default(), later, is_earlier_complete: self.is_complete };
        *self = Self::new(Some(whole));
        Ok(change)
    }

    /// Takes `part`, which is what `dump` holds of an op inside the module.
    pub fn patch(&mut self, dump: &Dump, part: Op, architecture: &Architecture) -> Result<Change> {
        let names = names_of(part.walk());
        let functions_in = |module: &Op| -> Result<Vec<Artefact>> {
            let mut all = Artefact::all_in(module, architecture)?;
            all.retain(|own| names.iter().any(|name| own.name == *name || own.name.ends_with(&format!("::{name}"))));
            Ok(all)
        };
        let Some(known) = &mut self.known else {
            let later = functions_in(&part)?;
            self.known = Some(Patchwork::new(part));
            return Ok(Change { earlier: Vec::new(), later, is_earlier_complete: false });
        };
        let folders = dump.op().iter().tail(dump.counts.len() - 1).collect_vec();
        let is_nested =
            folders.len() > 1 || folders.iter().any(|name| name.as_encoded_bytes().starts_with(b"builtin_module_"));
        let (earlier, later) = match is_nested.then(|| with_replaced(known.whole(), &folders, &part)).flatten() {
            Some(whole) => {
                let earlier = functions_in(known.whole())?;
                *known = Patchwork::new(whole);
                (earlier, functions_in(known.whole())?)
            }
            None => {
                let before = known.excerpt(&names);
                known.patch(part);
                // What the function no longer uses is still in the module.
                let after = known.excerpt(&[names_of(before.children()), names.clone()].concat());
                (functions_in(&before)?, functions_in(&after)?)
            }
        };
        Ok(Change { earlier, later, is_earlier_complete: false })
    }
}

/// `module` with `part` in place of the op that `folders` lead to, if exactly one is there.
fn with_replaced(module: &Op, folders: &[&OsStr], part: &Op) -> Option<Op> {
    let folder_of =
        |op: &Op| format!("{}_{}", op.name.replace('.', "_"), op.string("sym_name").unwrap_or("no-symbol-name"));
    let mut module = module.clone();
    let mut op = &mut module;
    for &folder in folders {
        let children = op.blocks.iter_mut().flat_map(|block| &mut block.ops);
        op = children.filter(|child| *folder == *folder_of(child)).exactly_one().ok()?;
    }
    // The parser puts any op but a module into one.
    *op = if op.name == part.name { part } else { part.children().exactly_one().ok()? }.clone();
    Some(module)
}
