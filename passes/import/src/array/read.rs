//! The folder as a top level, each kind of tile as a transition system, and the modules of the float units.

use std::rc::Rc;

use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::rtl::proof::{self, Array, CLOCK_ENABLE, FloatUnit, Implementation, Kind, Provenance, Written};
use cgra_tv_fabric::rtl::{FLOAT_UNITS, connections};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::Folder;
use super::top::TopLevel;
use crate::verilog::{Clock, Design, Instance, Netlist, Source};

/// Each takes a proof.
const MAX_KINDS: usize = 32;

/// By module.
type Units = IndexMap<String, FloatUnit>;

/// A module that serves as a tile.
pub(super) struct TileModule {
    name: String,
    netlist: Netlist,
    /// The port that clocks its registers.
    pub clock: Option<String>,
    /// The ports that reset some of them asynchronously.
    pub resets: Vec<String>,
    /// Without and with a gate in front of it, once a tile needs that.
    kinds: [Option<Rc<Kind>>; 2],
}

pub(super) struct Reader<'a> {
    pub design: &'a Design,
    units: Units,
}

impl Folder<'_> {
    pub(super) fn read(&self, prover: &Prover) -> Result<Implementation> {
        let Self { ref path, architecture, assumptions, .. } = *self;
        let design = &self.sources.clone().elaborate_searching(assumptions, prover.deadline())?;
        let version = design.attribute("cgra_version").map_or(1, |digits| digits.parse().unwrap_or(0));
        architecture.accept(version, design.attribute("cgra_architecture"), &Place::in_file(path))?;
        let top = TopLevel::new(design, architecture)?;
        let names = top.modules();
        if names.len() > MAX_KINDS {
            return Err(Error::in_file(path, format!("has {} kinds of tile; the limit is {MAX_KINDS}", names.len())));
        }
        let netlists: Vec<Result<Netlist>> = names.par_iter().map(|name| tile_netlist(design, name)).collect();
        let netlists: Vec<Netlist> = netlists.into_iter().try_collect()?;
        design.require_agreed(assumptions, prover.deadline())?;

        let reader = Reader { design, units: float_units(design)? };
        let modules =
            names.into_iter().zip(netlists).map(|(name, netlist)| (name.clone(), TileModule::new(name, netlist)));
        let array = top.array(&reader, modules.collect())?;
        if !assumptions.grants(Assumption::Synthesis) {
            require_driven(&array, architecture, &design.place_of_module(design.top()))?;
        }
        Ok(Implementation {
            array,
            units: reader.units.into_values().collect(),
            place: design.place_of_module(design.top()),
        })
    }
}

/// A tile is read as if its inputs were 0 or 1, so an x must not enter by a port whose wire no proof looks at.
fn require_driven(array: &Array, architecture: &Architecture, top: &Place) -> Result<()> {
    let has_x = array.glue.as_ref().is_some_and(|glue| !glue.kind.system.undefined.is_empty());
    let may_be_x = |source: &proof::Source| *source == proof::Source::Floating || has_x && source.is_glue();
    for (&tile, instance) in &array.tiles {
        for (port, _) in instance.inputs.iter().filter(|(_, sources)| sources.iter().any(may_be_x)) {
            if port != CLOCK_ENABLE && connections(architecture, tile).iter().all(|(own, ..)| own != port) {
                let what = format!("{}.{port} may be an x, which a simulator spreads", instance.name);
                return Err(Assumption::Synthesis.needed(top, what));
            }
        }
    }
    Ok(())
}

fn tile_netlist(design: &Design, module: &str) -> Result<Netlist> {
    design.netlist(module, &|inner| FLOAT_UNITS.iter().any(|unit| unit.name() == design.declared_name(inner)))
}

/// Fails only on bad input.
fn float_units(design: &Design) -> Result<Units> {
    let mut units = Units::new();
    for function in FLOAT_UNITS {
        for module in design.variants(function.name()) {
            let netlist = design.netlist(module, &|_| false);
            let body = match netlist.and_then(|netlist| netlist.plain_system(&netlist.inferred_clock(|_| false))) {
                Err(error) if error.kind == ErrorKind::BadInput => return Err(error),
                body => body,
            };
            units.insert(module.into(), FloatUnit { function, body, place: design.place_of_module(module) });
        }
    }
    Ok(units)
}

/// The rising edge of `port`, if that is an input of one bit.
pub(super) fn clock_at(netlist: &Netlist, port: Option<&str>) -> Result<Clock> {
    let bit = port.and_then(|port| {
        let bit = *netlist.signals.get(port)?.bits.iter().exactly_one().ok()?;
        matches!(netlist.source_of(bit), Some(Source::Input { name, .. }) if name == port).then_some(bit)
    });
    let missing = || Error::unmodelled(&netlist.top.place, "a cycle is the rising edge of clk");
    Ok(Clock { bit: bit.ok_or_else(missing)?, is_rising: true })
}

impl TileModule {
    /// Its clock is `clk` if that clocks anything. The top level shows whether any other name is wired to `clk`.
    fn new(name: String, netlist: Netlist) -> Self {
        let clocking = netlist.clocking_bits();
        let is_clock = |port: &&String| clock_at(&netlist, Some(port)).is_ok_and(|clock| clocking.contains(&clock.bit));
        let clock = netlist.ports.iter().filter(is_clock).min_by_key(|port| *port != "clk").cloned();
        let resets = netlist.resetting_inputs().into_iter().unique().cloned().collect();
        Self { name, netlist, clock, resets, kinds: [None, None] }
    }

    pub fn kind(&mut self, is_gated: bool, reader: &Reader) -> Result<Rc<Kind>> {
        if let Some(known) = &self.kinds[usize::from(is_gated)] {
            return Ok(known.clone());
        }
        let clock = clock_at(&self.netlist, self.clock.as_deref());
        let kind = if is_gated {
            let mut netlist = tile_netlist(reader.design, &self.name)?;
            let clock = clock.map(|clock| netlist.add_gate(clock, CLOCK_ENABLE));
            Kind { name: format!("gated {}", self.name), ..reader.kind(&self.name, &netlist, &clock)? }
        } else {
            reader.kind(&self.name, &self.netlist, &clock)?
        };
        Ok(self.kinds[usize::from(is_gated)].insert(kind.into()).clone())
    }
}

impl Reader<'_> {
    pub fn kind(&self, module: &str, netlist: &Netlist, clock: &Result<Clock>) -> Result<Kind> {
        // Any instance that is left, but for a float unit, is a black box without a model.
        let function_of = |instance: &Instance| {
            let unit = self.units.get(&instance.module).filter(|_| module != self.design.top());
            unit.map(|unit| unit.function).ok_or_else(|| instance.as_black_box().unmodelled())
        };
        let unit_instances = netlist.sources.iter().filter_map(|source| match source {
            Source::Instance(instance) => function_of(instance).ok(),
            _ => None,
        });
        let (mut system, places) = netlist.system_with_places(clock, &function_of)?;
        let mut provenance = self.provenance(module, system.signals.keys(), places.into_iter().into_group_map());
        if let Some((split, images)) = system.with_registers_split() {
            (system, provenance) = (split, provenance.rewritten(|term| images.get(&term).copied()));
        }
        Ok(Kind { name: module.into(), system, unit_instances: unit_instances.collect(), provenance })
    }

    fn provenance<'b>(
        &self,
        module: &str,
        signals: impl Iterator<Item = &'b String>,
        places: impl IntoIterator<Item = (Term, Vec<&'b Place>)>,
    ) -> Provenance {
        let (design, declarations) = (self.design, self.design.declarations());
        let written = |place: &Place| {
            let earlier = declarations.iter().filter(|(_, own)| own.file == place.file && own.line <= place.line);
            let (module, _) = earlier.max_by_key(|(_, own)| own.line)?;
            Some(Written { module: module.to_string(), place: place.clone() })
        };
        let terms = places.into_iter().filter_map(|(term, places)| {
            places.iter().map(|place| (&place.file, place.line)).all_equal().then_some(())?;
            Some((term, written(places.iter().min_by_key(|place| place.column)?)?))
        });
        let signals = signals.into_group_map_by(|name| design.driver_of(module, name)).into_iter();
        let signals = signals.flat_map(|(driver, names)| {
            let written =
                Written { module: design.declared_name(driver).into(), place: design.place_of_module(driver) };
            names.into_iter().map(move |name| (name.clone(), written.clone()))
        });
        Provenance { terms: terms.collect(), signals: signals.collect() }
    }
}
