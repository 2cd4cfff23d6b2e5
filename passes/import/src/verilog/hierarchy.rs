//! A design whose top level's instances stay whole. Each module is read once, however many instances it has.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::hierarchy::{Gate, Hierarchy, Instance, Module, Signal, TOP, Wire};
use cgra_tv_ir::term::Term;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lanes::Lanes;
use super::outline::Outline;
use super::{Bit, Clock, Design, Netlist, Source};

/// The netlists of the modules that stay whole.
type Kinds<'a> = IndexMap<&'a str, Netlist>;

impl Design {
    /// A cycle is the rising edge of the top level's input `clock`. Wider registers become lanes of `lane_bits`.
    pub fn hierarchy(&self, clock: &str, lane_bits: u32) -> Result<Hierarchy> {
        let names = self.sources.kept.iter().map(String::as_str).filter(|name| !self.is_black_box(name)).collect_vec();
        let netlists: Vec<_> = names.par_iter().map(|name| self.netlist(name, &|_| false)).collect::<Result<_>>()?;
        let kinds: Kinds = names.into_iter().zip(netlists).collect();
        let mut top = self.netlist(self.top(), &|module| kinds.contains_key(module))?;
        let clock = top.stated_clock(clock, &self.place_of_module(self.top()))?;
        require_wired(&top, clock, &kinds)?;
        let children = cut_instances(&mut top, &kinds);
        let is_cut = |bit| matches!(top.source_of(bit), Some(Source::Input { name, .. }) if name.contains(' '));
        if reset_inputs(&top).into_iter().any(is_cut) {
            let problem = "an asynchronous reset of the top level that comes from an instance has no model";
            return Err(Error::unmodelled(&self.place_of_module(self.top()), problem));
        }

        let reader = Reader { outline: self.sources.outline(), lane_bits };
        let read = |(name, netlist): (&&str, &Netlist)| {
            let clock =
                own_clock(netlist).ok_or_else(|| Error::unmodelled(&netlist.top.place, "no input is its clock"));
            reader.module(name, netlist, &clock, &[])
        };
        let mut modules: Vec<Module> = kinds.iter().collect_vec().into_par_iter().map(read).collect::<Result<_>>()?;
        let mut outer = reader.module(self.top(), &top, &Ok(clock), &children)?;

        let mut instances = vec![Instance { name: String::new(), module: modules.len(), drivers: Vec::new() }];
        for child in &children {
            let (module, instance) = (kinds.get_index_of(&*child.module).expect("it was kept"), instances.len());
            let Module { inputs, outputs, .. } = &modules[module];
            let cut = |ports: &mut IndexMap<String, Term>, port| ports.swap_remove(&cut_name(child, port));
            let driven = inputs.iter().filter_map(|(port, &variable)| {
                Some((variable, Wire { instance: TOP, term: cut(&mut outer.outputs, port)? }))
            });
            instances.push(Instance { name: child.name.clone(), module, drivers: driven.collect() });
            for (port, &term) in outputs {
                instances[TOP].drivers.extend(cut(&mut outer.inputs, port).map(|own| (own, Wire { instance, term })));
            }
        }
        modules.push(outer);
        Ok(Hierarchy { modules, instances })
    }
}

/// No name in Verilog has a space.
fn cut_name(instance: &super::Instance, port: &str) -> String {
    format!("{} {port}", instance.name)
}

/// Takes the kept instances out. The outputs of each become one input, and its inputs become outputs.
fn cut_instances(top: &mut Netlist, kinds: &Kinds) -> Vec<super::Instance> {
    let mut children = Vec::new();
    for source in &mut top.sources {
        let Source::Instance(instance) = source else { continue };
        let width = instance.outputs.values().sum();
        if width > 0 && kinds.contains_key(&*instance.module) {
            let input = Source::Input { name: cut_name(instance, ""), width };
            let Source::Instance(instance) = std::mem::replace(source, input) else { unreachable!("it was matched") };
            children.push(instance);
        }
    }
    for (child, (port, bits)) in children.iter().flat_map(|child| child.inputs.iter().map(move |own| (child, own))) {
        top.signals.insert(cut_name(child, port), super::Signal { bits: bits.clone(), lowest: None });
        top.outputs.push(cut_name(child, port));
    }
    children
}

/// The first input that clocks anything. What any other clocks has no model.
fn own_clock(netlist: &Netlist) -> Option<Clock> {
    let clocking = netlist.clocking_bits();
    let inputs = netlist.sources.iter().positions(|source| matches!(source, Source::Input { width: 1, .. }));
    let bit = inputs.map(|source| Bit::Of { source, offset: 0 }).find(|bit| clocking.contains(bit))?;
    Some(Clock { bit, is_rising: true })
}

/// The bits of inputs that an asynchronous reset follows.
fn reset_inputs(netlist: &Netlist) -> Vec<Bit> {
    let resets = netlist.sources.iter().filter_map(|source| match source {
        Source::Register(register) => register.reset.as_ref().map(|(control, _)| control.bit),
        _ => None,
    });
    let (mut pending, mut seen, mut inputs) = (resets.collect_vec(), FxHashSet::default(), Vec::new());
    while let Some(bit) = pending.pop() {
        match netlist.source_of(bit).filter(|_| seen.insert(bit)) {
            Some(Source::Input { .. }) => inputs.push(bit),
            Some(Source::Cell(cell)) => pending.extend(cell.input_bits()),
            _ => {}
        }
    }
    inputs
}

/// What drives the input `bit` of `instance`, through all the instances that only pass it on.
fn root<'a>(top: &'a Netlist, kinds: &Kinds, mut instance: &'a super::Instance, mut bit: Bit) -> Option<Bit> {
    // A longer way is a loop.
    for _ in 0..=top.sources.len() * kinds.values().map(|kind| kind.ports.len()).max()? {
        let (Bit::Of { offset, .. }, Some(Source::Input { name, .. })) = (bit, kinds[&*instance.module].source_of(bit))
        else {
            return matches!(bit, Bit::Fixed(_)).then_some(bit);
        };
        let outer = *instance.inputs.get(name)?.get(offset as usize)?;
        let (Bit::Of { offset, .. }, Some(Source::Instance(driver))) = (outer, top.source_of(outer)) else {
            return Some(outer);
        };
        let kind = kinds.get(&*driver.module)?;
        let mut outputs = driver.outputs.keys().filter_map(|port| kind.signals.get(port)).flat_map(|own| &own.bits);
        (instance, bit) = (driver, *outputs.nth(offset as usize)?);
    }
    None
}

/// A module is read as if its clock were the design's, and as if no reset of it could pulse within a cycle.
fn require_wired(top: &Netlist, clock: Clock, kinds: &Kinds) -> Result<()> {
    let needs = kinds.iter().map(|(&name, kind)| (name, (own_clock(kind), reset_inputs(kind))));
    let needs: FxHashMap<&str, _> = needs.collect();
    for source in &top.sources {
        let Source::Instance(instance) = source else { continue };
        let Some((own, resets)) = needs.get(&*instance.module) else { continue };
        let is_steady = |&reset: &Bit| match root(top, kinds, instance, reset) {
            Some(bit) => bit != clock.bit && matches!(top.source_of(bit), None | Some(Source::Input { .. })),
            None => false,
        };
        let problem = if own.is_some_and(|own| root(top, kinds, instance, own.bit) != Some(clock.bit)) {
            "its clock is not wired straight to the top level's"
        } else if !resets.iter().all(is_steady) {
            "an asynchronous reset of it is not wired straight to an input of the top level"
        } else {
            continue;
        };
        return Err(Error::unmodelled(&instance.place, format!("{} has no model: {problem}", instance.name)));
    }
    Ok(())
}

struct Reader<'a> {
    outline: Outline<'a>,
    lane_bits: u32,
}

impl Reader<'_> {
    /// The name, the lowest bit and the width of each piece of a port. Only one of more than 64 bits has several.
    fn pieces(&self, port: String, width: u32) -> impl Iterator<Item = (String, u32, u32)> {
        let step = if width <= u64::BITS { u64::BITS } else { self.lane_bits };
        (0..width).step_by(step as usize).map(move |low| {
            let name = if width <= step { port.clone() } else { format!("{port}[{low}+:{step}]") };
            (name, low, step.min(width - low))
        })
    }

    /// Each output of `children`, which are cut out of it, becomes an input of its own.
    fn module(
        &self,
        name: &str,
        netlist: &Netlist,
        clock: &Result<Clock>,
        children: &[super::Instance],
    ) -> Result<Module> {
        let black_box = |instance: &super::Instance| Err(instance.as_black_box().unmodelled());
        let (mut system, gates) = netlist.gated_system(clock, &black_box, true)?;
        let wholes = children.iter().map(|child| system.inputs.swap_remove(&cut_name(child, ""))).collect_vec();
        let mut module = Module { name: name.into(), ..Module::default() };
        let t = &module.terms;
        let mut lanes = Lanes::new(&system, t, self.lane_bits);
        let mut split = |whole: Term, ports: &mut dyn Iterator<Item = (String, u32)>| {
            let pieces = ports.flat_map(|(port, width)| self.pieces(port, width));
            let pieces = pieces.map(|(name, _, width)| (name, t.variable(width))).collect_vec();
            lanes.bind(whole, &pieces.iter().map(|(_, variable)| *variable).collect_vec());
            pieces
        };
        for (child, whole) in children.iter().zip(wholes) {
            let mut ports = child.outputs.iter().map(|(port, &width)| (cut_name(child, port), width));
            module.inputs.extend(split(whole.expect("it was cut"), &mut ports));
        }
        for (port, &whole) in &system.inputs {
            for (name, variable) in split(whole, &mut [(port.clone(), system.terms.width(whole))].into_iter()) {
                match system.undefined.contains(whole) {
                    true => module.undefined.add_copy(variable, &system.undefined, whole),
                    false => _ = module.inputs.insert(name, variable),
                }
            }
        }
        for (port, &whole) in &system.outputs {
            let pieces = self.pieces(port.clone(), system.terms.width(whole));
            module.outputs.extend(pieces.map(|(name, low, width)| (name, lanes.part(whole, low, width))));
        }
        module.states = system.states.iter().flat_map(|state| lanes.states(state)).collect();
        for gate in gates {
            let states = gate.states.iter().flat_map(|&state| lanes.variables(state)).collect();
            let causes = gate.causes.iter().map(|&cause| lanes.whole(cause)).collect();
            module.gates.push(Gate { causes, states, place: gate.place });
        }
        let mut named = FxHashSet::default();
        for (path, &term) in system.signals.iter().filter(|&(_, &term)| system.terms.node(term).is_narrow()) {
            // Single gates are too many to keep.
            let is_shallow = path.matches('.').count() <= 1;
            let is_wanted = (is_shallow || system.terms.width(term) > 1) && netlist.signals.contains_key(path);
            let Some(declaring) = is_wanted.then(|| self.outline.declaring(name, path)).flatten() else { continue };
            let driven = Some(netlist.place_of_signal(path)).filter(|place| declaring.holds(place));
            if driven.is_some() && named.insert(term) || is_shallow && !path.contains(' ') {
                let (place, module_name) =
                    (driven.unwrap_or_else(|| declaring.place_of(path)), declaring.name.to_string());
                // Where only the low word of wide logic is used, the whole is never built.
                if !is_shallow && system.terms.width(term) > self.lane_bits {
                    let low = Signal {
                        term: lanes.part(term, 0, self.lane_bits),
                        module: module_name.clone(),
                        place: place.clone(),
                    };
                    module.signals.insert(format!("{path}[{}:0]", self.lane_bits - 1), low);
                }
                module.signals.insert(path.clone(), Signal { term: lanes.whole(term), module: module_name, place });
            }
        }
        drop(lanes);
        Ok(module)
    }
}
