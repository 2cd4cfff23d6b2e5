//! A module with its references and connections resolved.

use std::sync::Arc;

use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::error::{Error, Place, Result};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Primitive;
use super::primitive::MAX_WIDTH;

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
    /// The metadata that fills its FIFOs, in a ready-valid design.
    pub prefill: Vec<(String, serde_json::Value)>,
}

#[derive(Default)]
pub struct Module {
    pub name: String,
    pub place: Place,
    pub ports: Vec<Leaf>,
    pub instances: Vec<Instance>,
    pub(super) drivers: FxHashMap<(Owner, usize), Vec<Piece>>,
    /// The widest instruction of any PE inside.
    pub(super) instruction_width: Option<u32>,
    pub(super) flattened_size: usize,
    /// An instance inside whose FIFOs are filled before the start, as only those of a ready-valid design are.
    pub prefilled: Option<Place>,
    pub(super) float_units: super::floats::FloatUnits,
}

/// Some bits of one leaf: its position, the lowest of them, and how many.
pub(super) type Span = (usize, u32, u32);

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

    pub(super) fn connect(&mut self, ends: [(Owner, Vec<Span>); 2]) -> std::result::Result<(), String> {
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
pub(super) fn select(leaves: &[Leaf], path: &str) -> Option<Vec<Span>> {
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

pub(super) fn flatten(port_type: &Value, path: &str, leaves: &mut Vec<Leaf>, place: &Place) -> Result<()> {
    let role = |bit: &Value| match bit.as_str() {
        Some("BitIn") => Some(Role::Input),
        Some("Bit") => Some(Role::Output),
        _ => None,
    };
    let mut child = |step: &str, inner| {
        flatten(inner, &if path.is_empty() { step.into() } else { format!("{path}.{step}") }, leaves, place)
    };
    let unknown = || Error::bad_input(place, format!("the port {path} has the unknown type {port_type}"));
    let (width, role) = match (port_type[0].as_str(), &port_type[1], &port_type[2]) {
        (Some("Record"), Value::Array(fields), _) => {
            return fields.iter().try_for_each(|field| child(field[0].as_str().ok_or_else(unknown)?, &field[1]));
        }
        (Some("Array"), count, element) => {
            let count = count.as_u64().filter(|count| (1..=MAX_WIDTH.into()).contains(count));
            let count = count.ok_or_else(|| {
                Error::bad_input(place, format!("the port {path} must have from 1 to {MAX_WIDTH} elements"))
            })?;
            match role(element) {
                Some(role) => (count as u32, role),
                None => return (0..count).try_for_each(|index| child(&index.to_string(), element)),
            }
        }
        (Some("Named"), name, _) if name == "coreir.clkIn" => (1, Role::Clock),
        (Some("Named"), name, _) if name == "coreir.arstIn" => (1, Role::Reset),
        (kind, ..) if kind == Some("Named") || port_type == "BitInOut" => {
            return Err(Error::unmodelled(place, format!("the type {port_type} of the port {path} is not modelled")));
        }
        _ => (1, role(port_type).ok_or_else(unknown)?),
    };
    leaves.push(Leaf::new(path, width, role));
    if leaves.len() > MAX_LEAVES {
        Err(Error::bad_input(place, format!("a module may have {MAX_LEAVES} words as ports")))
    } else {
        Ok(())
    }
}
