//! What the modules of a design declare, and where.

use cgra_tv_ir::error::Place;

use super::Design;
use super::json::Direction;

impl Design {
    pub fn has_input(&self, module: &str, port: &str) -> bool {
        let port = self.modules.get(module).and_then(|module| module.ports.get(port));
        port.is_some_and(|port| port.direction == Direction::Input)
    }

    /// The name and the module of each instance, in any module.
    pub fn instances(&self) -> impl Iterator<Item = (&str, &str)> {
        let cells = self.modules.values().flat_map(|module| &module.cells);
        cells.filter(|(_, cell)| self.modules.contains_key(&cell.kind)).map(|(name, cell)| (&**name, &*cell.kind))
    }

    /// The module that drives the signal `path` of `module`. An input of an instance is driven from outside it.
    pub fn driver_of<'a>(&'a self, module: &'a str, path: &str) -> &'a str {
        let inner = path.match_indices('.').find_map(|(end, _)| {
            let cell = self.modules.get(module)?.cells.get(&path[..end])?;
            Some((&cell.kind, &path[end + 1..]))
        });
        match inner {
            Some((inner, rest)) if !self.has_input(inner, rest) => self.driver_of(inner, rest),
            _ => module,
        }
    }

    /// Each module's name in the text, and where it begins.
    pub fn declarations(&self) -> Vec<(&str, Place)> {
        self.modules.keys().map(|module| (self.declared_name(module), self.place_of_module(module))).collect()
    }
}
