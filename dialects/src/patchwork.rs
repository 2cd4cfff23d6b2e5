//! A module whose functions are replaced one at a time, as in the dumps of a pass on functions.

use rustc_hash::FxHashMap;

use crate::ir::Op;
use crate::symbols::{self, name_of};

/// Each step costs what the replaced function and all that it uses do, however large the module is.
pub struct Patchwork {
    module: Op,
    /// The module without its symbols.
    frame: Op,
    positions: FxHashMap<String, usize>,
}

impl Patchwork {
    /// `module` is a `builtin.module`.
    pub fn new(module: Op) -> Self {
        let named = module.children().zip(0..).filter_map(|(op, position)| Some((name_of(op)?.into(), position)));
        let mut frame = module.clone();
        frame.blocks[0].ops.retain(|op| op.name == "llvm.module_flags");
        Self { positions: named.collect(), frame, module }
    }

    pub fn whole(&self) -> &Op {
        &self.module
    }

    /// A module of these symbols, if they are there, and of all that they use.
    pub fn excerpt(&self, names: &[impl AsRef<str>]) -> Op {
        let look_up = |name: &str| Some(&self.module.blocks[0].ops[*self.positions.get(name)?]);
        let wanted: Vec<&Op> = names.iter().filter_map(|name| look_up(name.as_ref())).collect();
        let mut all = symbols::reached_from(wanted.clone(), look_up);
        all.extend(wanted.into_iter().map(|op| (name_of(op).unwrap_or_default(), op)));
        all.sort_by_key(|name, _| self.positions[*name]);
        let mut excerpt = self.frame.clone();
        excerpt.blocks[0].ops.extend(all.into_values().cloned());
        excerpt
    }

    /// Puts the ops of the module `part` in place of those of their names.
    pub fn patch(&mut self, part: Op) {
        let ops = &mut self.module.blocks[0].ops;
        for op in part.blocks.into_iter().flat_map(|block| block.ops) {
            let position = *self.positions.entry(name_of(&op).unwrap_or(&op.name).into()).or_insert(ops.len());
            match ops.get_mut(position) {
                Some(old) => *old = op,
                None => ops.push(op),
            }
        }
    }
}
