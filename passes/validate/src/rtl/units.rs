//! The modules that stand as the uninterpreted float functions. A design may use one only once its body is proved.

use cgra_tv_fabric::rtl::FLOAT_UNITS;
use cgra_tv_import::verilog::{Design, Instance};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::BlackBox;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;

use super::cache::Cache;
use super::floats;

/// By module. A unit has one for each set of parameters that it is used with.
pub struct Units(IndexMap<String, Unit>);

struct Unit {
    function: BlackBox,
    /// A black box has none.
    body: Result<TransitionSystem>,
    place: Place,
}

impl Unit {
    fn prove(&self, assumptions: &Assumptions, prover: &Prover, cache: &Cache) -> Result<()> {
        let body = self.body.as_ref().map_err(Clone::clone)?;
        cgra_tv_check::definedness::require_definite(&body, assumptions, prover)?;
        if !cache.has_body(self.function, body) {
            floats::prove(body, self.function, prover).map_err(|error| Error { place: self.place.clone(), ..error })?;
            cache.keep_body(self.function, body);
        }
        Ok(())
    }
}

impl Units {
    /// Fails only on bad input.
    pub fn read(design: &Design) -> Result<Self> {
        let mut units = IndexMap::new();
        for function in FLOAT_UNITS {
            for module in design.variants(function.name()) {
                let netlist = design.netlist(module, &|_| false);
                let body = match netlist.and_then(|netlist| netlist.plain_system(&netlist.inferred_clock(|_| false))) {
                    Err(error) if error.kind == ErrorKind::BadInput => return Err(error),
                    body => body,
                };
                units.insert(module.into(), Unit { function, body, place: design.place_of_module(module) });
            }
        }
        Ok(Self(units))
    }

    pub fn is_unit(design: &Design, module: &str) -> bool {
        FLOAT_UNITS.iter().any(|unit| unit.name() == design.declared_name(module))
    }

    pub fn has(&self, function: BlackBox) -> bool {
        self.0.values().any(|unit| unit.function == function)
    }

    /// Any other instance is a black box without a model.
    pub fn function_of(&self, instance: &Instance) -> Result<BlackBox> {
        self.0.get(&instance.module).map(|unit| unit.function).ok_or_else(|| instance.as_black_box().unmodelled())
    }

    /// Proves every module for `function`. One that is wrong breaks a rule only if there is no other that might be
    /// the one in use.
    pub fn prove(&self, function: BlackBox, assumptions: &Assumptions, prover: &Prover, cache: &Cache) -> Result<()> {
        let modules = || self.0.values().filter(|unit| unit.function == function);
        let outcome = modules().try_for_each(|unit| unit.prove(assumptions, prover, cache));
        outcome
            .map_err(|error| if modules().count() > 1 { Error::unmodelled(&error.place, error.message) } else { error })
    }
}
