//! The functions and globals of a module: who can see them, and who uses them.

use indexmap::IndexMap;

use crate::ir::{Attribute, Op};

pub fn is_private(symbol: &Op) -> bool {
    let is_internal = matches!(symbol.attribute("linkage"), Some(Attribute::Other(text)) if text.contains("internal") || text.contains("private"));
    is_internal || symbol.string("sym_visibility") == Ok("private")
}

/// The functions and globals of `module` that `function` uses, directly or not.
pub fn reached<'a>(function: &'a Op, module: &'a Op) -> IndexMap<&'a str, &'a Op> {
    let (mut found, mut pending) = (IndexMap::new(), vec![function]);
    while let Some(user) = pending.pop() {
        let names = user.walk().flat_map(|op| ["callee", "name"].map(|key| op.attribute(key)));
        for name in names.filter_map(|name| if let Some(Attribute::String(name)) = name { Some(&**name) } else { None })
        {
            pending.extend(module.symbol(name).filter(|&symbol| found.insert(name, symbol).is_none()));
        }
    }
    found
}
