//! From Yosys's modules to one netlist: first what drives each net, and then what each cell reads.

mod conflicts;
mod connect;

use std::collections::BTreeMap;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::Origin;
use cgra_tv_ir::term::recurse;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::attributes::STATED_INIT;
use super::json::{self, Direction, Net};
use super::memory::InitialPort;
use super::primitives::Primitive;
use super::yosys::PROBE;
use super::{Bit, Design, Instance, MAX_WIDTH, Memory, Netlist, Signal, Source, Top, cases};

pub(super) const MAX_NETS: u32 = 1 << 24;
const MAX_DEPTH: usize = 256;

/// One instance of a module.
struct Scope<'a> {
    module: &'a json::Module,
    /// Its path, with a dot at the end.
    prefix: String,
    /// Is added to the numbers of its own nets.
    base: u32,
    /// The outer net that each net of a port is.
    ports: FxHashMap<u32, Net>,
    first_memory: usize,
    later_selects: FxHashMap<&'a str, Vec<Net>>,
}

/// A cell whose inputs are still to be traced.
struct Pending<'a> {
    scope: usize,
    name: &'a str,
    cell: &'a json::Cell,
    /// `None` for an instance.
    primitive: Option<Primitive>,
    source: usize,
}

#[derive(Clone, Copy)]
enum Driven {
    By(Bit),
    Like(Net),
}

struct Flattener<'a> {
    design: &'a Design,
    is_kept: &'a dyn Fn(&str) -> bool,
    scopes: Vec<Scope<'a>>,
    pending: Vec<Pending<'a>>,
    net_count: u32,
    drivers: FxHashMap<u32, Driven>,
    /// The nets with several drivers, with all but the last.
    contested: BTreeMap<u32, Vec<Driven>>,
    /// Whether a port that is tied to a constant is driven from inside.
    drives_constant: bool,
    /// What an `initial` block gives a net.
    first_values: FxHashMap<u32, bool>,
    sources: Vec<Source>,
    memories: Vec<Memory>,
    initial_ports: Vec<InitialPort>,
}

impl Design {
    /// `module` with all that is in it, but for black boxes and the modules for which `is_kept` holds.
    pub fn netlist(&self, module: &str, is_kept: &dyn Fn(&str) -> bool) -> Result<Netlist> {
        let top = Top { name: self.declared_name(module).into(), place: self.sources.top.place.clone() };
        if self.is_black_box(module)
            && self.modules.get(module).is_none_or(|own| own.attributes.contains_key("blackbox"))
        {
            let what = format!("the black box {}", top.name);
            return Err(Origin { place: self.place_of_module(module), what }.unmodelled());
        }
        let module = &self.modules[module];
        let (
            scopes,
            pending,
            net_count,
            drivers,
            contested,
            drives_constant,
            first_values,
            sources,
            memories,
            initial_ports,
        ) = Default::default();
        let mut flattener = Flattener {
            design: self,
            is_kept,
            scopes,
            pending,
            net_count,
            drivers,
            contested,
            drives_constant,
            first_values,
            sources,
            memories,
            initial_ports,
        };
        // An `inout` port is an input, so driving it gives it two drivers.
        for (name, port) in module.ports.iter().filter(|(_, port)| port.direction != Direction::Output) {
            if !port.bits.is_empty() {
                flattener.add(Source::Input { name: name.clone(), width: port.bits.len() as u32 }, &port.bits);
            }
        }
        flattener.enter(module, String::new(), FxHashMap::default(), 0)?;
        flattener.settle_conflicts()?;
        let signals = flattener.signals()?;
        std::mem::take(&mut flattener.pending).into_iter().try_for_each(|pending| flattener.connect(pending))?;
        let ports = || module.ports.iter().filter(|(_, port)| !port.bits.is_empty());
        let mut netlist = Netlist {
            sources: flattener.sources,
            memories: flattener.memories,
            signals,
            ports: ports().map(|(name, _)| name.clone()).collect(),
            outputs: ports().filter(|(_, port)| port.direction == Direction::Output).map(|own| own.0.clone()).collect(),
            top,
        };
        netlist.load_memories(flattener.initial_ports);
        Ok(netlist)
    }
}

impl Scope<'_> {
    fn nets(&self, own: &[Net]) -> Vec<Net> {
        let outer = |&net: &Net| match net {
            Net::Numbered(number) => self.ports.get(&number).copied().unwrap_or(Net::Numbered(self.base + number)),
            constant => constant,
        };
        own.iter().map(outer).collect()
    }
}

impl<'a> Flattener<'a> {
    fn drive(&mut self, net: Net, driven: Driven) {
        match net {
            Net::Numbered(number) => {
                if let Some(earlier) = self.drivers.insert(number, driven) {
                    self.contested.entry(number).or_default().push(earlier);
                }
            }
            Net::Constant(digit) => self.drives_constant |= digit == '0' || digit == '1',
        }
    }

    fn add(&mut self, source: Source, nets: &[Net]) -> usize {
        let number = self.sources.len();
        self.sources.push(source);
        nets.iter().zip(0..).for_each(|(&net, offset)| self.drive(net, Driven::By(Bit::Of { source: number, offset })));
        number
    }

    fn enter(
        &mut self,
        module: &'a json::Module,
        prefix: String,
        ports: FxHashMap<u32, Net>,
        depth: usize,
    ) -> Result<()> {
        let number = |net: &Net| if let Net::Numbered(number) = net { *number } else { 0 };
        let count = module.netnames.values().flat_map(|wire| &wire.bits).map(number).max().unwrap_or(0) + 1;
        let (scope, base, first_memory) = (self.scopes.len(), self.net_count, self.memories.len());
        self.net_count = base.saturating_add(count);
        if self.net_count > MAX_NETS || depth > MAX_DEPTH {
            let limit = format!("the limit is {MAX_NETS} bits of wire, in modules that nest at most {MAX_DEPTH} deep");
            return Err(self.design.sources.top.error(limit));
        }
        for (name, memory) in &module.memories {
            self.memories.push(Memory::new(format!("{prefix}{name}"), memory, self.design.place(&memory.attributes)));
        }
        self.scopes.push(Scope {
            module,
            prefix,
            base,
            ports,
            first_memory,
            later_selects: cases::later_selects(module),
        });
        for (name, cell) in &module.cells {
            match self.design.modules.get(&cell.kind) {
                Some(inner) => recurse(|| self.add_instance(scope, name, cell, inner, depth))?,
                None => self.add_primitive(scope, name, cell)?,
            }
        }
        Ok(())
    }

    fn add_instance(
        &mut self,
        scope: usize,
        name: &'a str,
        cell: &'a json::Cell,
        inner: &'a json::Module,
        depth: usize,
    ) -> Result<()> {
        let outer = &self.scopes[scope];
        let path = format!("{}{name}", outer.prefix);
        if !inner.is_black_box() && !(self.is_kept)(&cell.kind) {
            let pairs = inner.ports.iter().flat_map(|(name, port)| port.bits.iter().zip(outer.nets(cell.port(name))));
            let numbered =
                |(own, outer): (&Net, Net)| if let Net::Numbered(own) = own { Some((*own, outer)) } else { None };
            let ports = pairs.filter_map(numbered).collect();
            return self.enter(inner, path + ".", ports, depth + 1);
        }
        let (mut outputs, mut nets) = (IndexMap::new(), Vec::new());
        for (name, port) in inner.ports.iter().filter(|(_, port)| port.direction != Direction::Input) {
            outputs.insert(name.clone(), port.bits.len() as u32);
            nets.extend(sized(outer.nets(cell.port(name)), port.bits.len()));
        }
        let place = self.design.place(&cell.attributes);
        let instance = Instance { name: path, module: cell.kind.clone(), inputs: IndexMap::new(), outputs, place };
        let source = self.add(Source::Instance(instance), &nets);
        self.pending.push(Pending { scope, name, cell, primitive: None, source });
        Ok(())
    }

    fn add_primitive(&mut self, scope: usize, name: &'a str, cell: &'a json::Cell) -> Result<()> {
        let (primitive, own) = (Primitive::of(cell), &self.scopes[scope]);
        match primitive {
            Primitive::Inert => return Ok(()),
            Primitive::Buffer => {
                let pairs = own.nets(cell.port("Y")).into_iter().zip(own.nets(cell.port("A")));
                pairs.for_each(|(to, from)| self.drive(to, Driven::Like(from)));
                return Ok(());
            }
            _ => {}
        }
        let is_output = |port: &String| cell.port_directions.get(port) != Some(&Direction::Input);
        let outputs = cell.connections.iter().filter(|(port, _)| is_output(port)).flat_map(|(_, nets)| own.nets(nets));
        let outputs = outputs.collect_vec();
        let what = if let Primitive::Unmodelled(what) = &primitive { what.clone() } else { String::new() };
        let origin = Origin { place: self.design.place(&cell.attributes), what };
        // There is no telling what it acts on.
        if outputs.is_empty() && !origin.what.is_empty() && cell.kind.starts_with('$') {
            return Err(Error::unmodelled(&origin.place, format!("{} has no model", origin.what)));
        }
        // It stays so unless `connect` finds its meaning.
        let source = self.add(Source::Unmodelled { width: outputs.len() as u32, origin }, &outputs);
        self.pending.push(Pending { scope, name, cell, primitive: Some(primitive), source });
        Ok(())
    }

    fn signals(&mut self) -> Result<IndexMap<String, Signal>> {
        let mut named = Vec::new();
        for scope in &self.scopes {
            for (name, wire) in &scope.module.netnames {
                let first = wire.attributes.get("init").or(wire.attributes.get(STATED_INIT));
                let first = first.map_or("", String::as_str).chars().rev();
                let nets = scope.nets(&wire.bits);
                self.first_values.extend(nets.iter().zip(first).filter_map(|pair| match pair {
                    (Net::Numbered(net), digit @ ('0' | '1')) => Some((*net, digit == '1')),
                    _ => None,
                }));
                if wire.hide_name == 0 && !nets.is_empty() {
                    named.push((format!("{}{name}", scope.prefix), wire, nets));
                }
            }
        }
        named.sort_by(|one, other| one.0.cmp(&other.0));
        let (design, mut signals) = (self.design, IndexMap::new());
        for (name, wire, nets) in named {
            let place = design.place(&wire.attributes);
            if nets.len() > MAX_WIDTH as usize {
                return Err(Error::bad_input(&place, format!("{name} is wider than the limit of {MAX_WIDTH} bits")));
            }
            let probe = name.strip_prefix(PROBE).and_then(|rest| rest.strip_suffix(".v")?.parse::<usize>().ok());
            let name = probe.and_then(|number| design.probes.get(number).cloned()).unwrap_or(name);
            let signal = Signal {
                bits: self.trace(&nets, Some(&name), &place),
                lowest: (wire.upto == 0).then_some(wire.offset.into()),
            };
            signals.insert(name, signal);
        }
        Ok(signals)
    }

    /// Follows buffers. The bits that are undefined become one new source, which is named after `holder`.
    fn trace(&mut self, nets: &[Net], holder: Option<&str>, place: &Place) -> Vec<Bit> {
        let (mut undefined, mut bits, mut chain) = (None, Vec::with_capacity(nets.len()), Vec::new());
        for (mut net, offset) in nets.iter().copied().zip(0..) {
            let found = loop {
                let driven = match net {
                    Net::Constant(digit @ ('0' | '1')) => break Bit::Fixed(digit == '1'),
                    Net::Constant(_) => None,
                    Net::Numbered(number) => {
                        chain.push(number);
                        self.drivers.get(&number).copied()
                    }
                };
                match driven {
                    Some(Driven::By(found)) => {
                        chain.pop();
                        break found;
                    }
                    Some(_) if chain.len() > self.drivers.len() => {
                        let origin = Origin { place: place.clone(), what: "a wire that is assigned to itself".into() };
                        break Bit::Of { source: self.add(Source::Unmodelled { width: 1, origin }, &[]), offset: 0 };
                    }
                    Some(Driven::Like(other)) => net = other,
                    None => {
                        let new = || self.add(undefined_source(net, nets.len() as u32, holder, place), &[]);
                        break Bit::Of { source: *undefined.get_or_insert_with(new), offset };
                    }
                }
            };
            self.drivers.extend(chain.drain(..).map(|number| (number, Driven::By(found))));
            bits.push(found);
        }
        bits
    }
}

/// The bits of a port that are not connected float.
fn sized(mut nets: Vec<Net>, width: usize) -> Vec<Net> {
    nets.resize(width, Net::Constant('z'));
    nets
}

fn undefined_source(net: Net, width: u32, holder: Option<&str>, place: &Place) -> Source {
    let what = match (net, holder) {
        (Net::Constant('z'), _) => "a z".into(),
        (Net::Constant(_), _) => "an x".into(),
        (_, Some(name)) => format!("an undriven bit of {name}"),
        (_, None) => "an undriven bit".into(),
    };
    Source::Undefined { name: holder.unwrap_or("x").into(), width, origin: Origin { place: place.clone(), what } }
}
