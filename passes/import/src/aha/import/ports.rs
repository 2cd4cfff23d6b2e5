//! Which arrays enter and leave a whole design, and when.
//!
//! After mapping, an IO tile has a schedule with addresses. Before it, a port has only a `_valid` or `_en` signal, and
//! carries the next element whenever that is 1.

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, Fault, Linear, OutputElement, Sequence, Stream, Transfer};
use itertools::{EitherOrBoth, Itertools};
use serde_json::Value;

use super::cells::{Importer, Wire};
use crate::aha::WORD_BITS;
use crate::aha::schedule::{Address, Registers, long_wait};
use crate::coreir::{Cell, Owner, Role, Tile, TileKind};

/// How many firings of a valid signal are searched for the first that its schedule lacks.
const MAX_COMPARED: usize = 1 << 22;

/// Of the global buffer, which feeds the IO tiles and empties them.
const LOAD_REGISTERS: Registers = Registers { of: "the global buffer's loads", levels: 8, range_bits: 32 };
const STORE_REGISTERS: Registers = Registers { of: "the global buffer's stores", levels: 7, range_bits: 32 };

/// A word or a bit at the edge of the design.
#[derive(Clone, Copy)]
struct Edge<'a> {
    /// Without the prefix of an IO tile.
    name: &'a str,
    wire: Wire,
    is_output: bool,
    tile: Option<&'a Tile>,
}

/// One lane of an array.
#[derive(Clone)]
struct Port {
    transfer: Transfer,
    label: Label,
}

impl Port {
    fn stream(&self) -> Stream {
        Stream::new(&self.label.text, PortType::Integer(WORD_BITS), 0, Some(&self.transfer))
    }
}

fn without_number<'a>(name: &'a str, separators: &[&str]) -> Option<(&'a str, u32)> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = name[stem.len()..].parse().ok()?;
    Some((separators.iter().find_map(|separator| stem.strip_suffix(separator))?, number))
}

impl<'a> Edge<'a> {
    /// The name that it shares with its valid signal, and its number among the words of that name.
    fn bundle(&self) -> (&'a str, u32) {
        without_number(self.name, &[".", "_"]).unwrap_or((self.name, 0))
    }

    /// The name of its array, and its order among that array's lanes.
    fn lane(&self) -> (&'a str, (u32, u32)) {
        let (bundle, word) = self.bundle();
        let buffer = bundle.split_once("_op_").map_or(bundle, |(buffer, _)| buffer);
        let (array, bank) = without_number(buffer, &["_clkwrk_"]).unwrap_or((buffer, 0));
        (array, (bank, word))
    }

    fn is_strobe_of(&self, word: &Self) -> bool {
        let suffix = if word.is_output { "_valid" } else { "_en" };
        self.is_output && self.name.strip_suffix(suffix) == Some(word.bundle().0)
    }
}

/// The same cycles, with the positions 0, 1, 2 and so on.
fn counted(sequence: &Sequence) -> Sequence {
    Sequence { value: Linear { first: 0, strides: affine::row_major(&sequence.extents) }, ..sequence.clone() }
}

impl<'a> Importer<'a> {
    fn edges(&self) -> Result<Vec<Edge<'a>>> {
        let wire = |owner, leaf| Wire { scope: 0, owner, leaf };
        let (top, mut edges) = (self.module(wire(Owner::Interface, 0)), Vec::new());
        for (at, instance) in top.instances.iter().enumerate() {
            let Cell::Primitive(primitive, _) = &instance.cell else { continue };
            let Some(tile) = primitive.tile.as_deref().filter(|tile| matches!(tile.kind, TileKind::Io { .. })) else {
                continue;
            };
            let is_output = match tile.mode.as_str() {
                "in" | "out" => tile.mode == "out",
                _ => {
                    return Err(Error::bad_input(
                        &instance.place,
                        format!("the mode of {} is neither in nor out", instance.name),
                    ));
                }
            };
            let prefixes = ["io16in_", "io16_", "io1in_", "io1_"];
            let name = prefixes.iter().find_map(|prefix| instance.name.strip_prefix(prefix)).unwrap_or(&instance.name);
            edges.push(Edge {
                name,
                wire: wire(Owner::Instance(at), usize::from(!is_output)),
                is_output,
                tile: Some(tile),
            });
        }
        if edges.is_empty() {
            let ports =
                top.ports.iter().enumerate().filter(|(_, port)| matches!(port.role, Role::Input | Role::Output));
            edges.extend(ports.map(|(leaf, port)| Edge {
                name: &port.name,
                wire: wire(Owner::Interface, leaf),
                is_output: port.role == Role::Output,
                tile: None,
            }));
        }
        Ok(edges)
    }

    pub fn ports(&mut self) -> Result<()> {
        let (words, bits): (Vec<Edge>, Vec<Edge>) =
            self.edges()?.into_iter().partition(|edge| self.leaf(edge.wire).width == WORD_BITS);
        let is_strobe = |bit: &Edge| self.leaf(bit.wire).width == 1 && words.iter().any(|word| bit.is_strobe_of(word));
        if let Some(other) = bits.iter().find(|bit| bit.is_output && !is_strobe(bit)) {
            return Err(self.unmodelled(other.wire, "is an output, but neither a word nor the valid signal of one"));
        } else if !words.iter().any(|word| word.is_output) {
            return Err(Error::bad_input(&self.draft.netlist.place, "the design has no output"));
        }
        let mut arrays = indexmap::IndexMap::<_, Vec<Edge>>::new();
        for word in words.iter().sorted_by_key(|word| word.is_output) {
            arrays.entry((word.is_output, word.lane().0)).or_default().push(*word);
        }
        let arrays = arrays.into_iter().flat_map(|((_, name), mut lanes)| {
            lanes.sort_by_key(|lane| lane.lane().1);
            match self.view.splits_lanes && lanes.len() > 1 {
                true => lanes
                    .into_iter()
                    .enumerate()
                    .map(|(number, lane)| (format!("{name}.{number}"), vec![lane]))
                    .collect(),
                false => vec![(name.to_string(), lanes)],
            }
        });
        let mut outputs = Vec::new();
        for (array, (name, lanes)) in arrays.collect_vec().into_iter().enumerate() {
            let mut ports = Vec::new();
            for (number, lane) in lanes.iter().enumerate() {
                let strobe = bits.iter().find(|bit| bit.is_strobe_of(lane));
                let port = self.port(array, lane, (number as Int, lanes.len() as Int), strobe)?;
                match lane.is_output {
                    true => outputs.push((port.clone(), lane.wire)),
                    false => {
                        let cell = self.cell(lane.wire, 0).cell;
                        self.draft.netlist.cells[cell].role = netlist::Role::Input(port.stream());
                    }
                }
                ports.push(port);
            }
            let (shape, is_output) = (shape(&ports), lanes[0].is_output);
            self.draft.netlist.arrays.push(Array {
                name: name.clone(),
                shape,
                element: PortType::Integer(WORD_BITS),
                is_output,
            });
            if lanes.len() > 1 {
                self.draft.note(format!("the {} ports of {name} carry its elements in turn", lanes.len()));
            }
        }
        for (port, wire) in outputs {
            let (role, links) = (netlist::Role::Output(port.stream()), vec![Some(self.follow(wire)?)]);
            self.draft.netlist.cells.push(netlist::Cell { role, width: WORD_BITS, links, label: port.label });
        }
        Ok(())
    }

    fn port(&mut self, array: usize, edge: &Edge, (lane, lanes): (Int, Int), strobe: Option<&Edge>) -> Result<Port> {
        let label = if edge.tile.is_some() { self.owner(edge.wire) } else { self.label(edge.wire) };
        let pulses = strobe.map(|strobe| self.pulses(strobe.wire)).transpose()?;
        let (key, address) = if edge.is_output { ("in2glb_0", Address::Write) } else { ("glb2out_0", Address::Read) };
        if let Some(Tile { configs: [declared, applied], .. }) = edge.tile {
            let is_other = |(name, settings): (&String, &Value)| name != key && settings.get("extent").is_some();
            if declared != applied || applied.as_object().into_iter().flatten().any(is_other) {
                return Err(self.unmodelled(edge.wire, &format!("has a schedule other than the {key} of its metadata")));
            }
        }
        let mut sequence = match (edge.tile.and_then(|tile| tile.configs[1].get(key)), &pulses) {
            (Some(settings), _) => {
                let sequence = self.draft.schedule(key, settings, address, &label)?;
                let problem = match edge.is_output {
                    true if pulses.is_none() => {
                        Some("has no valid signal, so nothing tells the host to take a word".into())
                    }
                    true => STORE_REGISTERS.excess(&sequence),
                    false => LOAD_REGISTERS.excess(&sequence).or_else(|| long_wait(&sequence)),
                };
                self.draft.withhold_proof(key, &label, problem);
                sequence
            }
            (None, Some(pulses)) => counted(pulses),
            (None, None) => return Err(self.unmodelled(edge.wire, "has neither a schedule nor a valid signal")),
        };
        // The valid signal often has the rows that the schedule has merged.
        if let Some(rows) = pulses
            .as_ref()
            .map(counted)
            .filter(|rows| sequence.extents.len() == 1 && rows.normalised() == sequence.normalised())
        {
            sequence = rows;
        }
        if let Some(routing) = self.view.routing.as_ref().filter(|_| !edge.is_output) {
            sequence = sequence.delayed(routing.input_delay);
        }
        let strides = sequence.value.strides.iter().map(|stride| stride * lanes).collect();
        sequence.value = Linear { first: sequence.value.first * lanes + lane, strides };
        if sequence.values().low < 0 {
            return Err(Error::broken_rule(&label.place, format!("{key} of {} has a negative address", label.text)));
        }
        // The global buffer feeds a routed design by its schedule alone.
        if let Some(pulses) = pulses.filter(|_| edge.is_output || self.view.routing.is_none()) {
            if self.view.routing.is_some() && pulses.cycle.first != sequence.cycle.first {
                self.draft.note("an output is taken when its valid signal says, not when its schedule begins");
                sequence = sequence.delayed(pulses.cycle.first - sequence.cycle.first);
            }
            if counted(&pulses).normalised() != counted(&sequence).normalised() {
                self.draft.netlist.faults.push(disagreement(array, &sequence, &pulses, &label));
            }
        }
        Ok(Port { transfer: Transfer { array, sequence }, label })
    }

    fn pulses(&mut self, wire: Wire) -> Result<Sequence> {
        let link = self.follow(wire)?;
        match &self.draft.netlist.cells[link.cell].role {
            netlist::Role::Pulse(pulses) => Ok(pulses.delayed(link.delay)),
            _ => Err(self.unmodelled(wire, "does not come from a stencil_valid, which is not modelled")),
        }
    }
}

fn disagreement(array: usize, schedule: &Sequence, pulses: &Sequence, at: &Label) -> Fault {
    let mut pairs = schedule.firings().zip_longest(pulses.firings()).take(MAX_COMPARED);
    let last = schedule.extents.iter().map(|extent| extent - 1).collect_vec();
    let (problem, element) =
        match pairs.find(|pair| !matches!(pair, EitherOrBoth::Both(due, pulse) if due.0 == pulse.0)) {
            Some(EitherOrBoth::Both((due, position), (pulse, _))) => {
                (format!("is 1 in cycle {pulse} for the word of cycle {due}"), Some((position, pulse)))
            }
            Some(EitherOrBoth::Left((due, position))) => {
                (format!("is not 1 for the word of cycle {due}"), Some((position, due)))
            }
            Some(EitherOrBoth::Right((pulse, _))) => {
                (format!("is 1 again in cycle {pulse}, after the last word"), Some((schedule.value.at(&last), pulse)))
            }
            None => ("does not follow it".into(), None),
        };
    let rule = format!("{} has a schedule, but its valid signal {problem}", at.text);
    Fault { rule, at: at.clone(), element: element.map(|(position, cycle)| OutputElement { array, position, cycle }) }
}

/// The loops of the ports, if they walk the array in order.
fn shape(ports: &[Port]) -> Vec<Int> {
    let length = ports.iter().map(|port| port.transfer.sequence.values().high + 1).max().unwrap_or(0);
    let Sequence { extents, value, .. } = &ports[0].transfer.sequence;
    let (mut shape, lanes) = (extents.clone(), ports.len() as Int);
    *shape.last_mut().expect("a schedule has a loop") *= lanes;
    let is_in_order = affine::row_major(extents).iter().map(|stride| stride * lanes).eq(value.strides.iter().copied());
    if is_in_order && shape.iter().product::<Int>() == length { shape } else { vec![length] }
}
