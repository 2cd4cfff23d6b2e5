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
use super::unscheduled::{each_cycle, last_taken};
use crate::aha::WORD_BITS;
use crate::aha::schedule::{Address, Registers, long_wait};
use crate::aha::settings::{Configured, edited};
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
    /// Whether it is an input of which nothing tells the schedule. Its length is known only in the end.
    is_open_ended: bool,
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
        // A design that was written by hand has one signal for all its outputs.
        let is_shared = self.name == "valid" && word.is_output;
        self.is_output && (is_shared || self.name.strip_suffix(suffix) == Some(word.bundle().0))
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
        let (mut outputs, mut open_ended) = (Vec::new(), Vec::new());
        for (array, (name, lanes)) in arrays.collect_vec().into_iter().enumerate() {
            let mut ports = Vec::new();
            for (number, lane) in lanes.iter().enumerate() {
                let strobe = bits.iter().filter(|bit| bit.is_strobe_of(lane) && !self.view.only_ports).at_most_one();
                let strobe = strobe.map_err(|_| self.unmodelled(lane.wire, "has more than one valid signal"))?;
                let port = self.port(array, lane, (number as Int, lanes.len() as Int), strobe)?;
                match lane.is_output {
                    true => outputs.push((port.clone(), lane.wire)),
                    false => {
                        let cell = self.cell(lane.wire, 0).cell;
                        self.draft.netlist.cells[cell].role = netlist::Role::Input(port.stream());
                        open_ended.extend(port.is_open_ended.then_some(cell));
                    }
                }
                ports.push(port);
            }
            let (shape, is_output) = (shape(&ports), lanes[0].is_output);
            self.draft.netlist.arrays.push(Array::new(&name, shape, PortType::Integer(WORD_BITS), is_output));
            if lanes.len() > 1 {
                self.draft.note(format!("the {} ports of {name} carry its elements in turn", lanes.len()));
            }
        }
        for (port, wire) in outputs {
            let link = (!self.view.only_ports).then(|| self.follow(wire)).transpose()?;
            let (role, links) = (netlist::Role::Output(port.stream()), vec![link]);
            self.draft.netlist.cells.push(netlist::Cell { role, width: WORD_BITS, links, label: port.label });
        }
        if !open_ended.is_empty() {
            self.close(&open_ended);
        }
        Ok(())
    }

    /// Lets each of these inputs go on for as long as its words are taken, and as the reference's array lasts.
    fn close(&mut self, inputs: &[netlist::CellId]) {
        let (netlist, lengths) = (&mut self.draft.netlist, &self.view.lengths);
        let (last, stem) = (last_taken(netlist), |name: &str| Array::stem(name).to_string());
        for &cell in inputs {
            let netlist::Role::Input(Stream { transfer: Some(transfer), .. }) = &mut netlist.cells[cell].role else {
                unreachable!("it is an input of the host");
            };
            let (array, sequence) = (&mut netlist.arrays[transfer.array], &mut transfer.sequence);
            let named = lengths.iter().find(|(name, _)| stem(name) == stem(&array.name));
            let (lane, lanes) = (sequence.value.first, sequence.value.strides[0]);
            let given = named.or(lengths.get(transfer.array)).map(|(_, length)| (length - lane + lanes - 1) / lanes);
            let taken = last[cell] + 1 - sequence.cycle.first;
            sequence.extents = each_cycle(given.map_or(taken, |given| given.min(taken))).extents;
            array.shape = vec![array.len().max(sequence.values().high + 1)];
        }
    }

    fn port(&mut self, array: usize, edge: &Edge, (lane, lanes): (Int, Int), strobe: Option<&Edge>) -> Result<Port> {
        let label = if edge.tile.is_some() { self.owner(edge.wire) } else { self.label(edge.wire) };
        let is_stream = edge.tile.is_some() || strobe.is_some();
        // Clockwork cuts the wire of an input's enable, and once left its pin.
        let is_cut = |wire: Wire| !edge.is_output && self.module(wire).drivers(wire.owner, wire.leaf).is_empty();
        let pulses = strobe.filter(|own| !is_cut(own.wire)).map(|own| self.pulses(own.wire)).transpose()?;
        let is_unfed = edge.tile.is_none() && strobe.is_some() && pulses.is_none();
        self.draft.withhold_proof("the enable", &label, is_unfed.then_some("is not driven, so it is never fed"));
        let (key, address) = if edge.is_output { ("in2glb_0", Address::Write) } else { ("glb2out_0", Address::Read) };
        if let Some(Tile { configs: [declared, applied], .. }) = edge.tile {
            let is_other = |(name, settings): (&String, &Value)| name != key && settings.get("extent").is_some();
            if declared != applied || applied.as_object().into_iter().flatten().any(is_other) {
                return Err(self.unmodelled(edge.wire, &format!("has a schedule other than the {key} of its metadata")));
            }
        }
        let (port_name, mut is_open_ended) = (edge.name.replace('.', "_"), false);
        let config = edge.tile.map(|tile| &tile.configs[1]).filter(|config| config.get(key).is_some());
        let mut sequence = match (config, &pulses) {
            (Some(config), _) => {
                self.draft.configured.push(Configured { label: label.clone(), config: config.clone(), memory: None });
                let sequence = self.draft.schedule(key, &edited(config, &label, self.edits)[key], address, &label)?;
                let problem = match edge.is_output {
                    true if pulses.is_none() && !self.view.only_ports => {
                        Some("has no valid signal, so nothing tells the host to take a word".into())
                    }
                    true => STORE_REGISTERS.excess(&sequence),
                    // When its words then come is not known, so nothing could be refuted either.
                    false if let Some(problem) = long_wait(&sequence) => {
                        return Err(Error::unmodelled(&label.place, format!("{key} of {} {problem}", label.text)));
                    }
                    false => LOAD_REGISTERS.excess(&sequence),
                };
                self.draft.withhold_proof(key, &label, problem);
                sequence
            }
            (None, Some(pulses)) => counted(pulses),
            (None, None) if edge.is_output || !is_stream || self.view.only_ports => {
                return Err(self.unmodelled(edge.wire, "has neither a schedule nor a valid signal"));
            }
            (None, None) if let Some((_, earlier)) = self.view.feeds.iter().find(|(name, _)| *name == port_name) => {
                self.draft.caution("an input without a schedule is fed as in the earlier design".into());
                earlier.clone()
            }
            (None, None) => {
                self.draft.caution("an input without a schedule is fed one element in each cycle".into());
                (is_open_ended, self.draft.has_guessed_pace) = (true, true);
                each_cycle(1)
            }
        };
        self.draft.feeds.extend((!edge.is_output && !is_open_ended).then(|| (port_name, sequence.clone())));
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
                if self.view.follows_valid && edge.is_output {
                    sequence = taken_at(&sequence, &pulses);
                }
            }
        }
        Ok(Port { transfer: Transfer { array, sequence }, label, is_open_ended })
    }

    pub fn pulses(&mut self, wire: Wire) -> Result<Sequence> {
        let link = self.follow(wire)?;
        let netlist::Role::Pulse(pulses) = self.draft.netlist.cells[link.cell].role.clone() else {
            let problem = "comes neither from a stencil_valid nor from a controller, which is not modelled";
            return Err(self.unmodelled(wire, problem));
        };
        // What a register holds in cycle 0 would be one pulse more.
        let registers = self.registers_before(wire)?;
        let problem = if registers.iter().any(|own| own.value.as_ref().is_none_or(|value| value.low_u64() != 0)) {
            Some("passes a register that does not start at 0")
        } else {
            (!registers.is_empty() && pulses.cycle.first == 0).then_some("passes a register, and is 1 during the reset")
        };
        let label = self.label(wire);
        self.draft.withhold_proof("the signal", &label, problem);
        Ok(pulses.delayed(link.delay))
    }
}

/// The positions of `schedule` in the cycles of `pulses`. Where no one nest has both, only the first cycle moves.
fn taken_at(schedule: &Sequence, pulses: &Sequence) -> Sequence {
    // The fewest loops of one of them, each with its stride.
    let loops = |sequence: &Sequence, of: fn(&Sequence) -> &Linear| {
        let only =
            Sequence { extents: sequence.extents.clone(), cycle: of(sequence).clone(), value: of(sequence).clone() };
        let merged = only.normalised();
        merged.extents.into_iter().zip(merged.cycle.strides).collect_vec()
    };
    let (mut cycles, mut positions) = (loops(pulses, |own| &own.cycle), loops(schedule, |own| &own.value));
    let mut shared = Vec::new();
    while let (Some(&(first, cycle)), Some(&(second, position))) = (cycles.last(), positions.last())
        && first.max(second) % first.min(second) == 0
    {
        let extent = first.min(second);
        shared.push((extent, cycle, position));
        for nest in [&mut cycles, &mut positions] {
            let (count, stride) = nest.pop().expect("it has a loop");
            nest.extend((count > extent).then_some((count / extent, stride * extent)));
        }
    }
    if shared.is_empty() || !cycles.is_empty() && !positions.is_empty() {
        return schedule.delayed(pulses.cycle.first - schedule.cycle.first);
    }
    let (extents, cycles, positions) = shared.into_iter().rev().multiunzip();
    let (cycle, value) = (Linear { strides: cycles, ..pulses.cycle }, Linear { strides: positions, ..schedule.value });
    Sequence { extents, cycle, value }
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
