//! Which float units of two sides may be taken for the same functions.
//!
//! A DesignWare unit without `ieee_compliance` flushes subnormals to zero, and takes a NaN for an infinity. CoreIR's
//! `float_DW` library defines `float.add` and `float.mul` as such units, and lassen specifies its PE with them, while
//! Garnet builds both from units that follow IEEE 754. So these may stand for either kind, but not for both at once.

use cgra_tv_ir::error::{Error, Place, Result};

use super::{Cell, Instance, Module};

/// One instance of each kind, from anywhere in a module's hierarchy.
#[derive(Clone, Default)]
pub struct FloatUnits {
    flushing: Option<Place>,
    compliant: Option<Place>,
    /// Its kind is chosen only when the Verilog is generated.
    unbound: Option<Place>,
}

impl FloatUnits {
    pub fn add(&mut self, instance: &Instance) {
        let own = match &instance.cell {
            Cell::Module(inner) => return self.join(&inner.float_units),
            Cell::Pe(..) => &mut self.unbound,
            Cell::Primitive(primitive, _) => match primitive.ieee_compliance {
                Some(false) => &mut self.flushing,
                Some(true) => &mut self.compliant,
                None if ["float.add", "float.sub", "float.mul"].contains(&primitive.name.as_str()) => &mut self.unbound,
                None => return,
            },
        };
        own.get_or_insert_with(|| instance.place.clone());
    }

    fn join(&mut self, other: &Self) {
        self.flushing = self.flushing.take().or_else(|| other.flushing.clone());
        self.compliant = self.compliant.take().or_else(|| other.compliant.clone());
        self.unbound = self.unbound.take().or_else(|| other.unbound.clone());
    }
}

/// `None` is a side whose floats follow IEEE 754: MLIR, or our fabric.
pub fn require_same_floats(sides: &[Option<&Module>]) -> Result<()> {
    let mut units = FloatUnits::default();
    sides.iter().flatten().for_each(|module| units.join(&module.float_units));
    match (&units.flushing, &units.compliant) {
        (Some(place), compliant) if compliant.is_some() || sides.iter().any(Option::is_none) => Err(Error::unmodelled(
            place,
            "with ieee_compliance = false this unit flushes subnormals and has no NaN, \
             which is not modelled beside floats that follow IEEE 754",
        )),
        (_, Some(place)) if units.unbound.is_some() => Err(Error::unmodelled(
            place,
            "this unit has ieee_compliance = true, which no file says of a PE, float.add or float.mul",
        )),
        _ => Ok(()),
    }
}
