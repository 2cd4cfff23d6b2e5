//! Proves that an array, as its Verilog has it and a host configures it, gives the outputs of a scheduled netlist.
//!
//! 1. The reset and the writes of the bitstream run through the whole array, from an unknown state ([`ternary`]).
//! 2. The bits that then never change are folded into the logic that the outputs depend on ([`configured`]).
//! 3. That circuit and the netlist run side by side over the frame, with a symbol for each word of data ([`run`]).
//! 4. Each output word is compared with the netlist's. The prover is asked once for each way to compute one ([`shapes`]).
//!
//! A static schedule makes control independent of the data, so this one run stands for all inputs. It needs no witness,
//! and no name or encoding of any register. Its time grows with the frame.

mod circuit;
mod configured;
mod design;
mod logic;
mod path;
mod run;
mod shapes;
mod ternary;
mod trits;
mod words;

use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{CellId, Link, ScheduledNetlist, Sequence};
use cgra_tv_ir::system::hierarchy::{Hierarchy, TOP, Wire};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::{OUT_OF_TIME, Prover};
use itertools::Itertools;

use crate::{Obligation, Proof, Proved};
pub use configured::{Configured, Folded, FoldedState, Start};
pub use path::{Hop, Path};
pub use run::{Output, Run, Sample, Stimulus};
use shapes::{Comparison, SAME_WORD, Shapes};
use words::Word;
pub use words::{Free, Value};

/// How many values a run may keep, which take about 1 GB.
const MAX_KEPT: usize = 1 << 26;
/// How long after the frame a valid signal is watched, if it is not shown to stay 0. Cycle counters have 16 bits.
const MAX_AFTERMATH: Int = 1 << 17;

/// Values for inputs of the top level, by name. A port takes as many low bits as it has.
pub type Settings = Vec<(String, u64)>;

/// What the outside does with the top level's ports. An input that is not given a value may have any.
#[derive(Clone)]
pub struct Host {
    /// In every cycle.
    pub running: Settings,
    /// For each cycle before cycle 0, what is otherwise.
    pub setup: Vec<Settings>,
    /// For each input of the netlist, its port.
    pub inputs: Vec<(CellId, String)>,
    /// Further inputs, which carry what the netlist computes. Only triage has any, to stand in for a faulty tile.
    pub taps: Vec<(Link, String)>,
    /// For each output of the netlist, its port.
    pub outputs: Vec<(CellId, String)>,
    /// The ports that must be 1 in exactly the cycles of a sequence.
    pub valids: Vec<(Sequence, String)>,
    /// When the inputs of the netlist's cycle 0 are driven.
    pub input_cycle: Int,
    /// When the outputs of that cycle show, which is no earlier.
    pub output_cycle: Int,
}

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub netlist: &'a ScheduledNetlist,
    pub hierarchy: &'a Hierarchy,
    pub host: &'a Host,
}

/// The first output that is not shown to be right.
pub struct Mismatch {
    /// The design's.
    pub cycle: Int,
    /// Values for which it is wrong, unless the hardware's leftovers cannot be as the prover has them.
    pub example: Vec<(Free, u64)>,
    /// What the check ends with if no run confirms a difference.
    pub doubt: Error,
}

fn require_time(deadline: Instant) -> Result<()> {
    if Instant::now() < deadline { Ok(()) } else { Err(unknown(OUT_OF_TIME)) }
}

fn unknown(reason: impl std::fmt::Display) -> Error {
    Error::unmodelled(&Place::default(), reason)
}

impl Host {
    fn input(&self, hierarchy: &Hierarchy, port: &str) -> Result<Term> {
        let top = hierarchy.top();
        let input = top.inputs.get(port).copied().filter(|&input| top.terms.node(input).is_narrow());
        input.ok_or_else(|| unknown(format!("{} has no input {port} of at most 64 bits", top.name)))
    }
}

impl Pair<'_> {
    /// The wires that the host looks at. Fails unless it has a port of the right width for each of the netlist's.
    pub fn outputs(&self) -> Result<Vec<Wire>> {
        let (Self { netlist, host, .. }, top) = (self, self.hierarchy.top());
        let find = |ports: &indexmap::IndexMap<String, Term>, port: &str, width: u32| {
            let term = ports.get(port).copied().filter(|&term| top.terms.width(term) == width);
            term.ok_or_else(|| unknown(format!("{} has no port {port} of {width} bits", top.name)))
        };
        let cells = |ports: &[(CellId, String)]| ports.iter().map(|(cell, _)| *cell).sorted().collect_vec();
        let is_whole = cells(&host.inputs) == netlist.inputs().map(|(cell, _)| cell).collect_vec()
            && cells(&host.outputs) == netlist.outputs().map(|(cell, _)| cell).collect_vec()
            && host.inputs.iter().map(|(_, port)| port).chain(host.running.iter().map(|(port, _)| port)).all_unique();
        if !is_whole || !(0..=host.output_cycle).contains(&host.input_cycle) {
            return Err(unknown("the ports of the design do not each have a port of the hardware"));
        }
        for (cell, port) in &host.inputs {
            find(&top.inputs, port, netlist.cells[*cell].width)?;
        }
        let words = host.outputs.iter().map(|(cell, port)| (port, netlist.cells[*cell].width));
        let ports = words.chain(host.valids.iter().map(|(_, port)| (port, 1)));
        ports.map(|(port, width)| Ok(Wire { instance: TOP, term: find(&top.outputs, port, width)? })).collect()
    }

    /// How many of the design's cycles pass until the last output.
    pub fn duration(&self) -> Int {
        self.host.valids.iter().map(|(cycles, _)| cycles.cycles().high + 1).fold(self.netlist.duration(), Int::max)
    }

    /// `configured` is the hierarchy under this host.
    pub fn prove(self, configured: &mut Configured, prover: &Prover) -> Result<std::result::Result<Proved, Mismatch>> {
        // A netlist with a fault ends there, and says nothing of the cycles after it.
        if let Some(fault) = self.netlist.faults.first() {
            return Err(Error::broken_rule(&fault.at.place, &fault.rule));
        }
        let (prover, folded) = (&prover.started(), configured.fold(self.outputs()?));
        let (proof, deadline, mut shapes) = (Proof::new(prover), prover.deadline(), Shapes::default());
        let mut run = Run::new(self, &folded, &configured.start, &[], Stimulus::Symbolic)?;
        let (end, mut given, mut open) = (self.duration() + self.host.output_cycle, 0u64, 0u64);
        // Each try for silence after the frame waits twice as long as the one before.
        let is_tried = |cycle: Int| cycle >= end && (cycle - end + 1).count_ones() == 1;
        while !(is_tried(run.cycle) && run.is_silent()) {
            if run.cycle - end >= MAX_AFTERMATH {
                return Err(unknown("a valid signal is not shown to stay 0 after the last output"));
            } else if run.words.size() + shapes.size > MAX_KEPT {
                return Err(unknown(format!("the frame is too long: by cycle {} it has {MAX_KEPT} values", run.cycle)));
            }
            require_time(deadline)?;
            for Sample { cycle, width, expected, arrived, output } in run.step() {
                let is_open =
                    matches!(expected, Value::Word(word) if matches!(run.words.get(word), Word::Free(Free::Open)));
                let (example, doubt) = match arrived {
                    _ if is_open => {
                        open += 1;
                        continue;
                    }
                    Value::Lost(cause) => (Vec::new(), run.words.cause(cause).clone()),
                    _ => match shapes.compare(&run.words, [expected, arrived], width, &proof) {
                        Comparison::Equal => {
                            given += u64::from(self.host.outputs.is_empty() || matches!(output, Output::Word { .. }));
                            continue;
                        }
                        Comparison::Unknown(reason) => (Vec::new(), unknown(reason)),
                        // What has no model may have left a register unknown.
                        Comparison::Different(example) => {
                            let modelled =
                                folded.undefined.require_modelled(&folded.terms, folded.undefined.variables());
                            (example, modelled.err().unwrap_or_else(|| self.unconfirmed(output, cycle)))
                        }
                    },
                };
                return Ok(Err(Mismatch { cycle, example, doubt }));
            }
        }
        if given == 0 {
            return Err(unknown("the design leaves every output open, so any hardware would pass"));
        }
        proof.discharge(Obligation::structural(SAME_WORD, true));
        proof.discharge(Obligation::structural("each valid signal is 1 in exactly the cycles of its schedule", true));
        let mut proved = proof.conclude()?;
        let words = format!("the design leaves {open} of its {} output words open", open + given);
        proved.remarks.notes.extend((open > 0).then_some(words));
        Ok(Ok(proved))
    }

    pub fn port(&self, output: Output) -> &str {
        match output {
            Output::Word { output, .. } => &self.host.outputs[output].1,
            Output::Valid(valid) => &self.host.valids[valid].1,
        }
    }

    fn unconfirmed(&self, output: Output, cycle: Int) -> Error {
        let port = self.port(output);
        unknown(format!(
            "{port} is not shown to be right for the design's cycle {cycle}, though no wrong output was found"
        ))
    }
}
