//! Nets with two drivers.
//!
//! Yosys takes the two for one signal, and may have put either in place of the other anywhere in the design. So that is
//! bad input, even where nothing reads the net. The exception is the counter that several loops share: a variable that
//! is left with constants, or in registers of its own, which stand for nothing else. It only has no model itself.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Origin;
use itertools::Itertools;

use super::{Driven, Flattener};
use crate::verilog::json::{Module, Net};
use crate::verilog::{Bit, Source};

/// Whether a block assigns it. `read_verilog` then makes a wire for its new value.
fn is_variable(module: &Module, name: &str) -> bool {
    let prefix = format!("$0\\{name}[");
    module.netnames.keys().any(|wire| wire.starts_with(&prefix))
}

impl Flattener<'_> {
    /// Names each net after the outermost wire that holds it.
    pub(super) fn settle_conflicts(&mut self) -> Result<()> {
        for scope in 0..self.scopes.len() {
            let module = self.scopes[scope].module;
            for (name, wire) in module.netnames.iter().filter(|(_, wire)| wire.hide_name == 0) {
                if self.contested.is_empty() {
                    break;
                }
                let contested = |net| match net {
                    Net::Numbered(number) => self.contested.remove_entry(&number),
                    Net::Constant(_) => None,
                };
                let conflicts = self.scopes[scope].nets(&wire.bits).into_iter().filter_map(contested).collect_vec();
                if conflicts.is_empty() {
                    continue;
                }
                let (path, place) =
                    (format!("{}{name}", self.scopes[scope].prefix), self.design.place(&wire.attributes));
                let are_private = |(net, earlier): &(u32, Vec<Driven>)| {
                    earlier.iter().chain([&self.drivers[net]]).all(|&driver| self.is_private(driver))
                };
                // `read_slang` drives each variable through a buffer, which keeps the drivers apart.
                let is_counter = self.design.sources.uses_slang || is_variable(module, name);
                if !is_counter || !conflicts.iter().all(are_private) {
                    return Err(Error::bad_input(&place, format!("{path} has a bit with two drivers")));
                }
                let origin = Origin { place, what: format!("{path}, a variable with two drivers") };
                let source = self.add(Source::Unmodelled { width: 1, origin }, &[]);
                self.drivers.extend(conflicts.iter().map(|(net, _)| (*net, Driven::By(Bit::Of { source, offset: 0 }))));
            }
        }
        if self.drives_constant || !self.contested.is_empty() {
            return Err(self.design.sources.top.error("a wire has a bit with two drivers"));
        }
        Ok(())
    }

    /// Whether it is a constant, or a register or a latch on the net itself. No cell has its meaning yet.
    fn is_private(&self, driver: Driven) -> bool {
        let earlier = |net: &Net| match net {
            Net::Numbered(number) if let Some(Driven::Like(other)) = self.drivers.get(number) => Some(*other),
            _ => None,
        };
        match driver {
            Driven::By(Bit::Of { source, .. }) => matches!(self.sources[source], Source::Unmodelled { .. }),
            Driven::By(Bit::Fixed(_)) => true,
            Driven::Like(_) if self.design.sources.uses_slang => true,
            Driven::Like(net) => {
                let mut chain = std::iter::successors(Some(net), earlier).take(self.drivers.len() + 1);
                chain.any(|net| matches!(net, Net::Constant(_)))
            }
        }
    }
}
