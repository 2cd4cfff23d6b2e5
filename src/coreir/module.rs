//! A module with its references and connections resolved.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::json::{self, Name};
use super::primitive::MAX_WIDTH;
use super::{Library, MAX_INSTANCES, MAX_NESTING, Primitive};
use crate::error::{Error, Place, Result};
use crate::fabric::pe::Pe;

const MAX_LEAVES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Clock,
    Reset,
}

/// A bit or a word among the ports of a module, named by its dotted path.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub name: String,
    pub width: u32,
    pub role: Role,
}

impl Leaf {
    pub(super) fn new(name: &str, width: u32, role: Role) -> Self {
        Self { name: name.into(), width, role }
    }
}

/// Whose port a connection names: the enclosing module's, or an instance's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Interface,
    Instance(usize),
}

/// Bits of a leaf that drive bits of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub owner: Owner,
    pub leaf: usize,
    pub source_low: u32,
    pub low: u32,
    pub width: u32,
}

pub enum Cell {
    Primitive(Primitive, Vec<Leaf>),
    /// Declared in the file, and defined by our model.
    Pe(Pe, Arc<Module>),
    Module(Arc<Module>),
}

pub struct Instance {
    pub name: String,
    pub place: Place,
    pub cell: Cell,
}

pub struct Module {
    pub name: String,
    pub place: Place,
    pub ports: Vec<Leaf>,
    pub instances: Vec<Instance>,
    drivers: FxHashMap<(Owner, usize), Vec<Piece>>,
    /// The widest instruction of any PE inside.
    pub(super) instruction_width: Option<u32>,
    flattened_size: usize,
}

/// Some bits of one leaf: its position, the lowest of them, and how many.
type Span = (usize, u32, u32);

impl Module {
    pub fn leaves(&self, owner: Owner) -> &[Leaf] {
        let Owner::Instance(position) = owner else { return &self.ports };
        match &self.instances[position].cell {
            Cell::Primitive(_, leaves) => leaves,
            Cell::Pe(_, module) | Cell::Module(module) => &module.ports,
        }
    }

    /// What drives a leaf, from its lowest bit up. Bits that no piece covers are open.
    pub fn drivers(&self, owner: Owner, leaf: usize) -> &[Piece] {
        self.drivers.get(&(owner, leaf)).map_or(&[], Vec::as_slice)
    }

    fn connect(&mut self, ends: [(Owner, Vec<Span>); 2]) -> std::result::Result<(), String> {
        let [(first, firsts), (second, seconds)] = ends;
        if !firsts.iter().map(|span| span.2).eq(seconds.iter().map(|span| span.2)) {
            return Err("the two ends have different types".into());
        }
        for pair in firsts.into_iter().zip(seconds) {
            let drives =
                |owner, leaf: usize| (self.leaves(owner)[leaf].role == Role::Output) != (owner == Owner::Interface);
            let ((owner, source), (sink_owner, sink)) = match (drives(first, pair.0.0), drives(second, pair.1.0)) {
                (true, false) => ((first, pair.0), (second, pair.1)),
                (false, true) => ((second, pair.1), (first, pair.0)),
                (true, true) => return Err("both ends are drivers".into()),
                (false, false) => return Err("neither end is a driver".into()),
            };
            let piece = Piece { owner, leaf: source.0, source_low: source.1, low: sink.1, width: sink.2 };
            let pieces = self.drivers.entry((sink_owner, sink.0)).or_default();
            match pieces.iter().find(|other| other.low < piece.low + piece.width && piece.low < other.low + other.width)
            {
                Some(other) if *other == piece => {}
                Some(_) => return Err(format!("{} is driven twice", self.leaves(sink_owner)[sink.0].name)),
                None => pieces.insert(pieces.partition_point(|other| other.low < piece.low), piece),
            }
        }
        Ok(())
    }
}

/// The bits that `path` selects among `leaves`.
fn select(leaves: &[Leaf], path: &str) -> Option<Vec<Span>> {
    let is_under = |name: &str| {
        path.is_empty() || name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let whole = leaves.iter().enumerate().filter(|(_, leaf)| is_under(&leaf.name));
    let whole: Vec<Span> = whole.map(|(position, leaf)| (position, 0, leaf.width)).collect();
    if !whole.is_empty() {
        return Some(whole);
    }
    let (parent, last) = path.rsplit_once('.')?;
    let (low, high): (u32, u32) = match last.split_once(':') {
        Some((low, high)) => (low.parse().ok()?, high.parse().ok()?),
        None => last.parse().ok().and_then(|index: u32| Some((index, index.checked_add(1)?)))?,
    };
    match leaves.iter().position(|leaf| leaf.name == parent) {
        _ if low >= high => None,
        Some(position) => (high <= leaves[position].width).then(|| vec![(position, low, high - low)]),
        None if last.contains(':') => (low..high)
            .map(|index| select(leaves, &format!("{parent}.{index}")))
            .collect::<Option<Vec<_>>>()
            .map(|spans| spans.concat()),
        None => None,
    }
}

fn flatten(port_type: &Value, path: &str, leaves: &mut Vec<Leaf>) -> std::result::Result<(), String> {
    let role = |bit: &Value| match bit.as_str() {
        Some("BitIn") => Some(Role::Input),
        Some("Bit") => Some(Role::Output),
        _ => None,
    };
    let mut child = |step: &str, inner| {
        flatten(inner, &if path.is_empty() { step.into() } else { format!("{path}.{step}") }, leaves)
    };
    let unknown = || format!("the port {path} has the unknown type {port_type}");
    let (width, role) = match (port_type[0].as_str(), &port_type[1], &port_type[2]) {
        (Some("Record"), Value::Array(fields), _) => {
            return fields.iter().try_for_each(|field| child(field[0].as_str().ok_or_else(unknown)?, &field[1]));
        }
        (Some("Array"), count, element) => {
            let count = count.as_u64().filter(|count| (1..=MAX_WIDTH.into()).contains(count));
            let count = count.ok_or_else(|| format!("the port {path} must have from 1 to {MAX_WIDTH} elements"))?;
            match role(element) {
                Some(role) => (count as u32, role),
                None => return (0..count).try_for_each(|index| child(&index.to_string(), element)),
            }
        }
        (Some("Named"), name, _) if name == "coreir.clkIn" => (1, Role::Clock),
        (Some("Named"), name, _) if name == "coreir.arstIn" => (1, Role::Reset),
        _ => (1, role(port_type).ok_or_else(unknown)?),
    };
    leaves.push(Leaf::new(path, width, role));
    if leaves.len() > MAX_LEAVES { Err(format!("a module may have {MAX_LEAVES} words as ports")) } else { Ok(()) }
}

impl Library<'_> {
    pub(super) fn link(&self, name: &str, user: &Place, nesting: usize) -> Result<Arc<Module>> {
        if let Some(known) = self.linked.lock().expect("no holder panics").get(name) {
            return Ok(known.clone());
        } else if nesting > MAX_NESTING {
            return Err(Error::bad_input(
                user,
                format!("{name} contains itself, or modules nest more than {MAX_NESTING} deep"),
            ));
        }
        let raw = self.modules.get(name).ok_or_else(|| Error::bad_input(user, format!("{name} is not defined")))?;
        let place = self.place(raw.ports);
        let mut ports = Vec::new();
        flatten(&self.text.json(raw.ports.get())?, "", &mut ports)
            .map_err(|message| Error::bad_input(&place, message))?;
        if let Some(name) = itertools::Itertools::duplicates(ports.iter().map(|leaf| &leaf.name)).next() {
            return Err(Error::bad_input(&place, format!("the port {name} is declared twice")));
        }
        let declared = || raw.instances.iter().flat_map(|instances| &instances.0);
        let instances = declared().map(|(name, instance)| self.instance(name, instance, &place, nesting));
        let instances = instances.collect::<Result<Vec<Instance>>>()?;
        let inner = instances.iter().filter_map(|instance| match &instance.cell {
            Cell::Pe(_, module) | Cell::Module(module) => Some(module),
            Cell::Primitive(..) => None,
        });
        let own_width = |module: &Module| module.ports.iter().find(|leaf| leaf.name == "inst").map(|leaf| leaf.width);
        let instruction_width =
            inner.clone().filter_map(|module| module.instruction_width.max(own_width(module))).max();
        let flattened_size = instances.len() + inner.map(|module| module.flattened_size).sum::<usize>();
        if flattened_size > MAX_INSTANCES {
            return Err(Error::bad_input(
                &place,
                format!("{name} has more than the limit of {MAX_INSTANCES} instances"),
            ));
        }
        let short_name = name.split_once('.').map_or(name, |(_, name)| name).into();
        let mut module = Module {
            name: short_name,
            place,
            ports,
            instances,
            drivers: FxHashMap::default(),
            instruction_width,
            flattened_size,
        };
        for &connection in raw.connections.iter().flatten() {
            let paths: Vec<&serde_json::value::RawValue> = self.text.json(connection.get())?;
            let malformed = |message: String| Error::bad_input(&self.place(connection), message);
            let end = |position: usize| {
                let Name(path) = self
                    .text
                    .json(paths.get(position).ok_or_else(|| malformed("a connection has two ends".into()))?.get())?;
                let (head, rest) = path.split_once('.').unwrap_or((&path, ""));
                let instance = || Some(Owner::Instance(raw.instances.as_ref()?.0.get_index_of(head)?));
                let owner = if head == "self" { Some(Owner::Interface) } else { instance() };
                owner
                    .and_then(|owner| Some((owner, select(module.leaves(owner), rest)?)))
                    .ok_or_else(|| malformed(format!("there is no port {path}")))
            };
            let ends = [end(0)?, end(1)?];
            module.connect(ends).map_err(malformed)?;
        }
        let module = Arc::new(module);
        self.linked.lock().expect("no holder panics").insert(name.into(), module.clone());
        Ok(module)
    }

    #[expect(clippy::ptr_arg, reason = "only a borrowed name has a place in the file")]
    fn instance(
        &self,
        name: &std::borrow::Cow<str>,
        instance: &json::Instance,
        module: &Place,
        nesting: usize,
    ) -> Result<Instance> {
        let place = match name {
            std::borrow::Cow::Borrowed(name) => self.text.place_of(name),
            std::borrow::Cow::Owned(_) => module.clone(),
        };
        let ((Some(reference), None) | (None, Some(reference))) = (&instance.genref, &instance.modref) else {
            return Err(Error::bad_input(&place, format!("{name} needs either genref or modref")));
        };
        let cell = match self.modules.get(reference).filter(|_| instance.modref.is_some()) {
            _ if let Some(kind) = super::TileKind::of(reference).filter(|_| self.has_tiles) => self
                .tile(kind, reference, instance, &place)
                .map(|(primitive, leaves)| Cell::Primitive(primitive, leaves))?,
            Some(inner) if inner.is_defined() => Cell::Module(self.link(reference, &place, nesting + 1)?),
            Some(_) if !reference.starts_with("corebit.") => {
                let declaration = self.link(reference, &place, nesting + 1)?;
                let is_pe = ["global.PE", "global.WrappedPE"].contains(&reference.as_str());
                let pe = super::semantics::pe_with_ports(&declaration.ports).filter(|_| is_pe);
                Cell::Pe(
                    pe.ok_or_else(|| {
                        Error::unmodelled(&place, format!("{reference} is only declared, and is no PE that we model"))
                    })?,
                    declaration,
                )
            }
            _ => self
                .primitive(reference, instance, &place)
                .map(|(primitive, leaves)| Cell::Primitive(primitive, leaves))?,
        };
        Ok(Instance { name: name.to_string(), place, cell })
    }
}
