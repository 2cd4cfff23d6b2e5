//! Shows how configured hardware fails: the wrong output, the module in which the word first goes wrong, and a waveform.

mod cores;
mod mend;
mod record;
mod route;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_check::lockstep::{Configured, Folded, Free, Output, Pair, Path};
use cgra_tv_infer::lockstep::{Failure, Inputs};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{CellId, Role};
use cgra_tv_ir::system::hierarchy::{Hierarchy, Signal, TOP, Wire};
use cgra_tv_ir::term::{Bits, Term};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::vcd::{self, Trace};
use cores::Suspect;
pub use mend::Mend;
use record::Record;
use route::{Parting, Walk, wire_of};

/// The VCD has this many cycles up to the wrong output.
const WINDOW: Int = 1024;
/// A memory is watched for so long after the failure, until its address differs from the counters of its loops.
const LOOK_AHEAD: Int = 2048;

/// A signal of one instance.
#[derive(Clone, Copy)]
struct Named<'a> {
    instance: usize,
    path: &'a str,
    signal: &'a Signal,
}

struct Inquiry<'a> {
    pair: Pair<'a>,
    folded: Folded,
    failure: &'a Failure,
}

/// `paths` are those of the route, if there is one.
pub fn refutation(
    pair: Pair,
    configured: &mut Configured,
    failure: &Failure,
    paths: &[Path],
) -> Result<(Verdict, Mend)> {
    let hops =
        paths.iter().flat_map(|path| &path.hops).filter_map(|hop| wire_of(pair.hierarchy, hop)).unique().collect_vec();
    let inquiry = Inquiry { pair, folded: configured.fold(pair.outputs()?.into_iter().chain(hops.clone())), failure };
    let Inquiry { folded, .. } = &inquiry;
    let record =
        &Record::of(pair, folded, failure, hops.iter().map(|hop| folded.copies[hop]).collect(), 0..inquiry.end())?;
    let parting = Walk { pair, paths, folded, record, seen: Default::default() }.parting(failure);

    let mend = Mend::of(pair, paths, failure.output, parting.as_ref().map(|parting| parting.hop));
    let mut element = inquiry.wrong_element();
    let blamed = inquiry.blame(parting.as_ref())?;
    if let Some((named, values)) = &blamed {
        let (module, signal) = (&named.signal.module, named.full_name(pair.hierarchy));
        element.unit = Some(format!("module {module}: {signal} {values}"));
        (element.module, element.signal) = (Some(module.clone()), Some(signal));
    }
    element.tile = parting.as_ref().map(|parting| parting.hop.tile);
    let rule = match failure.output {
        Output::Word { .. } => "the loaded Verilog must give the design's outputs",
        Output::Valid(_) => "a valid signal must be 1 in exactly the cycles of its schedule",
    };
    let mut verdict = Verdict::wrong_element(rule.into(), element);
    if let Some(refutation) = verdict.refutation_mut() {
        refutation.waveform = Some(inquiry.waveform(parting.map(|parting| parting.wire.instance))?);
    }
    Ok((verdict.at(blamed.map(|(named, _)| named.signal.place.clone()).unwrap_or_default()), mend))
}

impl Named<'_> {
    fn full_name(&self, hierarchy: &Hierarchy) -> String {
        format!("{}.{}", hierarchy.instances[self.instance].name, self.path).trim_start_matches('.').into()
    }

    fn depth(&self) -> usize {
        self.path.matches('.').count()
    }
}

fn signals(hierarchy: &Hierarchy, instance: usize) -> impl Iterator<Item = Named<'_>> {
    hierarchy.module_of(instance).signals.iter().map(move |(path, signal)| Named { instance, path, signal })
}

/// The wire of `parting`, by the name that it has in the module that drives it.
fn driver_of<'a>(hierarchy: &'a Hierarchy, Parting { wire, hop, cell, .. }: &Parting) -> Option<Named<'a>> {
    // An input of a tile is the top level's doing.
    if let Some((_, driver)) = hierarchy.instances[wire.instance].drivers.iter().find(|(input, _)| *input == wire.term)
    {
        return signals(hierarchy, TOP).find(|own| own.signal.term == driver.term);
    }
    let names = signals(hierarchy, wire.instance).filter(|own| own.signal.term == wire.term).collect_vec();
    let child = |own: &Named<'a>| own.path.split('.').next().unwrap_or_default();
    let inner = names.iter().find(|own| own.depth() > 1).map(child);
    // A bit has no inner name. Garnet calls a box `SB_...` or `CB_<its pin>`, and a core otherwise.
    let is_likely = |own: &Named<'a>| match cell {
        Some(_) => own.path.ends_with(&hop.port) && !child(own).starts_with("SB_"),
        None => child(own).contains(&hop.port) || hop.port.starts_with("SB_") && own.path.ends_with(&hop.port),
    };
    names.iter().copied().max_by_key(|own| (own.depth() == 1, Some(child(own)) == inner, is_likely(own)))
}

impl<'a> Inquiry<'a> {
    /// The hardware's cycle after the wrong output.
    fn end(&self) -> Int {
        self.failure.cycle + self.pair.host.output_cycle + 1
    }

    fn wrong_element(&self) -> WrongElement {
        let (Pair { netlist, host, hierarchy }, failure) = (self.pair, self.failure);
        let pixel = match failure.output {
            Output::Word { output, position }
                if let Role::Output(port) = &netlist.cells[host.outputs[output].0].role =>
            {
                netlist.arrays[port.transfer().array].show(position)
            }
            output => self.pair.port(output).into(),
        };
        let named = |(free, &value): (&Free, &u64)| match *free {
            Free::Element { array, position } => Some(((array, position), netlist.arrays[array].show(position), value)),
            Free::Idle { input, cycle } => {
                let port = hierarchy.top().inputs.get_index(input)?.0;
                Some(((usize::MAX, cycle), format!("{port} in its idle cycle {cycle}"), value))
            }
            Free::Leftover | Free::Open => None,
        };
        let mut inputs: IndexMap<String, String> = match &failure.inputs {
            Inputs::Chosen(values) => {
                let given = values.iter().filter(|(_, value)| **value != 0).filter_map(named).sorted();
                given.map(|(_, name, value)| (name, Bits::new(netlist.word_bits, value).to_string())).collect()
            }
            Inputs::Random => [("every input".into(), "random".into())].into(),
        };
        let power_on = || ("every register at power-on".into(), format!("the low bits of {:#x}", failure.power_on));
        inputs.extend((failure.power_on != 0).then(power_on));
        let [expected, arrived] = [failure.expected, failure.arrived].map(|value| shown(failure.width, value));
        WrongElement { pixel, cycle: Some(failure.cycle), inputs, arrived, expected, ..WrongElement::default() }
    }

    /// The signal at which the word first goes wrong, and the rest of a sentence about it.
    fn blame(&self, parting: Option<&Parting>) -> Result<Option<(Named<'a>, String)>> {
        let Pair { netlist, hierarchy, host } = self.pair;
        let Some(parting @ Parting { wire, cycle, expected, arrived, .. }) = parting else {
            // Without a route, the top level is one core.
            let read = netlist.cells.position(|cell| matches!(cell.role, Role::Read { .. }));
            let core = read.filter(|_| hierarchy.instances.len() == 1);
            return core.map_or(Ok(None), |cell| self.in_core(TOP, (cell, 0), host.output_cycle, None));
        };
        let lag = host.output_cycle - 1;
        if let Some(inner) =
            parting.cell.map(|cell| self.in_core(wire.instance, cell, lag, Some(parting))).transpose()?.flatten()
        {
            return Ok(Some(inner));
        }
        let (module, named) = (hierarchy.module_of(wire.instance), driver_of(hierarchy, parting));
        let [arrived, expected] = [arrived, expected].map(|&value| shown(module.terms.width(wire.term), value));
        Ok(named.map(|named| (named, format!("is {arrived} in cycle {cycle}, but should be {expected}"))))
    }

    /// For a core that gets right words, and whose `cell` is wrong in a cycle of the design. `lag` makes that the hardware's.
    fn in_core(
        &self,
        instance: usize,
        (cell, cycle): (CellId, Int),
        lag: Int,
        parting: Option<&Parting>,
    ) -> Result<Option<(Named<'a>, String)>> {
        let (Self { pair, folded, failure }, mut names) = (self, FxHashMap::<Term, Named>::default());
        // Many signals fold to one term. The one that was folded first is where its value arises.
        let copied = signals(pair.hierarchy, instance).filter_map(|own| {
            let (order, _, &copy) = folded.copies.get_full(&Wire { instance, term: own.signal.term })?;
            Some((order, copy, own))
        });
        for (_, copy, own) in copied.sorted_by_key(|(order, _, own)| (*order, usize::MAX - own.depth())) {
            names.entry(copy).or_insert(own);
        }
        let (cell, t) = (&pair.netlist.cells[cell], &folded.terms);
        let suspect = match (&cell.role, parting) {
            (Role::Logic(function), Some(parting)) => {
                let result = folded.copies[&parting.wire];
                let inner = t.cone([result]).into_iter().filter(|&term| t.node(term).is_narrow());
                let record = &Record::of(*pair, folded, failure, inner.collect(), cycle - WINDOW..parting.cycle + 1)?;
                let is_named = |term| names.contains_key(&term);
                cores::in_logic((cell, function), (folded, record), result, [cycle, parting.cycle], is_named)
            }
            (&Role::Read { memory, .. }, _) => {
                let registers = folded.states.iter().filter(|own| own.instance == instance).map(|own| own.variable);
                let registers =
                    registers.filter(|own| names.contains_key(own)).map(|own| (own, t.width(own))).collect_vec();
                let watched = registers.iter().map(|(term, _)| *term).collect();
                let record = &Record::of(*pair, folded, failure, watched, 0..self.end() + LOOK_AHEAD)?;
                cores::in_memory(&pair.netlist.memories[memory], &registers, record, lag)
            }
            _ => None,
        };
        Ok(suspect.map(|Suspect { term, cycle, arrived, complaint }| {
            (names[&term], format!("is {arrived} in cycle {cycle}, but {complaint}"))
        }))
    }

    /// The ports of the top level, and those of `tile` and its children, as far as the outputs depend on them.
    fn waveform(&self, tile: Option<usize>) -> Result<String> {
        let (hierarchy, t) = (self.pair.hierarchy, &self.folded.terms);
        let is_port = |own: &Named| {
            [&hierarchy.top().inputs, &hierarchy.top().outputs].iter().any(|ports| ports.contains_key(own.path))
        };
        let of_tile = tile.into_iter().flat_map(|tile| signals(hierarchy, tile)).filter(|own| own.depth() <= 1);
        let watched = signals(hierarchy, TOP).filter(is_port).chain(of_tile).filter_map(|own| {
            let copy = *self.folded.copies.get(&Wire { instance: own.instance, term: own.signal.term })?;
            Some((
                Trace { path: format!("{}.{}", hierarchy.top().name, own.full_name(hierarchy)), width: t.width(copy) },
                copy,
            ))
        });
        let (traces, terms): (Vec<Trace>, Vec<Term>) = watched.unzip();
        let record = Record::of(
            self.pair,
            &self.folded,
            self.failure,
            terms.iter().copied().collect(),
            self.end() - WINDOW..self.end(),
        )?;
        let row = |cycle| (cycle, terms.iter().map(|&term| record.signal(term, cycle)).collect());
        Ok(vcd::text(&traces, record.cycles.clone().map(row)))
    }
}

/// A bit is 0 or 1, and a word is signed.
fn shown(width: u32, value: u64) -> String {
    if width == 1 { value.to_string() } else { Bits::new(width, value).to_string() }
}
