//! A user's PE: a combinational datapath, which the array gives the same operand registers as lassen's.
//!
//! From its lowest bit, the PE's instruction holds the datapath's settings, a choice among its outputs for each network,
//! and the mode and the constant of each pin.

mod description;
mod module;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard};

use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Bits, Copier, Op, Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Pe, Pin};
use crate::{Architecture, Network};

pub use description::{PeReader, PeSource, Reading};

const MAX_CONTROL_BITS: u32 = 512;
const MAX_TERMS: usize = 20_000;

/// A module or a function as it was read. A variable that is no input may have any value, like Verilog's `x`.
pub struct Datapath {
    pub name: String,
    pub place: Place,
    pub terms: Terms,
    pub inputs: IndexMap<String, Term>,
    pub outputs: IndexMap<String, Term>,
    /// Names for the generated Verilog.
    pub wires: IndexMap<String, Term>,
}

pub struct Custom {
    pub name: String,
    pub word_bits: u32,
    /// The inputs that the instruction drives, from its lowest bit, with their widths.
    pub settings: Vec<(String, u32)>,
    /// The input that each pin drives.
    pub pins: Vec<(Pin, String)>,
    /// By network: the outputs, or their parts, among which the instruction chooses.
    pub results: [Vec<String>; 2],
    digest: String,
    /// Why a simulator may read its Verilog otherwise.
    mismatch: Option<Error>,
    meaning: Mutex<Meaning>,
}

struct Meaning {
    terms: Terms,
    /// The settings, the two choices where there are any, and the pins.
    inputs: Vec<Term>,
    arbitrary: Vec<Term>,
    results: [Term; 2],
    wires: IndexMap<String, Term>,
}

impl Custom {
    /// `instruction` names inputs, and is written at `place`.
    fn new(mut datapath: Datapath, word_bits: u32, instruction: &[String], place: &Place) -> Result<Self> {
        datapath.spell_out_tables();
        let Datapath { name, terms: t, inputs, .. } = &datapath;
        let refuse = |problem: String| Err(Error::bad_input(&datapath.place, format!("{name} {problem}")));
        if let Some(unknown) = instruction.iter().find(|port| !inputs.contains_key(*port)) {
            let message = format!("{name} has no input {unknown}, only {}", inputs.keys().format(", "));
            return Err(Error::bad_input(place, message));
        } else if instruction.is_empty() || !instruction.iter().all_unique() {
            return Err(Error::bad_input(place, "instruction must name one input, or several distinct ones"));
        }
        let cone = t.cone(datapath.outputs.values().copied());
        if cone.len() > MAX_TERMS {
            return refuse(format!("has {} operations; the limit is {MAX_TERMS}", cone.len()));
        } else if let Some(what) = cone.iter().find_map(|&term| unprintable(t, term)) {
            return refuse(format!("holds {what}, which a PE cannot have"));
        }

        let Inputs { settings, pins } = datapath.sort_inputs(instruction, &cone, word_bits);
        let parts = Network::ALL.map(|network| datapath.results(network, word_bits));
        let rule = format!("the array's words have {word_bits} bits, as word_bits says");
        if pins.iter().all(|(pin, _)| pin.network() != Network::Word) {
            return refuse(format!("reads no {word_bits}-bit input besides its instruction, and {rule}"));
        } else if parts[0].is_empty() {
            return refuse(format!("has no {word_bits}-bit output, and {rule}"));
        }

        let mut variables = settings.iter().map(|&port| inputs[port]).collect_vec();
        let results = Network::ALL.map(|network| match &parts[network as usize][..] {
            [] => t.truth(false),
            [(_, only)] => *only,
            parts => {
                variables.push(t.variable(choice_bits(parts.len())));
                t.switch(variables[variables.len() - 1], |at| [parts[(at as usize).min(parts.len() - 1)].1])[0]
            }
        });
        let control_bits: u32 = variables.iter().map(|&variable| t.width(variable)).sum();
        if control_bits > MAX_CONTROL_BITS {
            return refuse(format!("has an instruction of {control_bits} bits; the limit is {MAX_CONTROL_BITS}"));
        }
        variables.extend(pins.iter().map(|&(_, port)| inputs[port]));
        let arbitrary = t.variables(results).into_iter().filter(|variable| !variables.contains(variable)).collect_vec();
        let meaning = t.digest(&[&variables[..], &arbitrary].concat(), &results);
        Ok(Self {
            name: name.clone(),
            word_bits,
            mismatch: None,
            digest: format!("{control_bits} {} {meaning}", pins.iter().map(|(pin, _)| pin.name()).format(" ")),
            settings: settings.iter().map(|&port| (port.clone(), t.width(inputs[port]))).collect(),
            pins: pins.iter().map(|&(pin, port)| (pin, port.clone())).collect(),
            results: parts.map(|parts| parts.into_iter().map(|(name, _)| name).collect()),
            meaning: Meaning { terms: datapath.terms, inputs: variables, arbitrary, results, wires: datapath.wires }
                .into(),
        })
    }

    /// Tells PEs apart by their layout and their logic. Names, comments and paths do not count.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    fn meaning(&self) -> MutexGuard<'_, Meaning> {
        self.meaning.lock().expect("no holder panics")
    }

    /// The bits of the instruction below the pins' fields.
    pub fn control_bits(&self) -> u32 {
        let choices = self.results.iter().map(|parts| choice_bits(parts.len()));
        self.settings.iter().map(|(_, width)| width).sum::<u32>() + choices.sum::<u32>()
    }

    /// The width of each value that the datapath leaves open.
    pub(super) fn arbitrary_widths(&self) -> Vec<u32> {
        let meaning = self.meaning();
        meaning.arbitrary.iter().map(|&variable| meaning.terms.width(variable)).collect()
    }

    /// Copies the datapath into `t`.
    fn copier<'a>(
        &self,
        (meaning, t): (&'a Meaning, &'a Terms),
        instruction: Term,
        operands: [Term; 6],
        arbitrary: &[Term],
    ) -> Copier<'a> {
        let (mut copier, mut low) = (Copier::new(&meaning.terms, t), 0);
        let (fields, pins) = meaning.inputs.split_at(meaning.inputs.len() - self.pins.len());
        for &field in fields {
            copier.bind(field, t.slice(instruction, low, meaning.terms.width(field)));
            low += meaning.terms.width(field);
        }
        pins.iter().zip(&self.pins).for_each(|(&input, (pin, _))| copier.bind(input, operands[pin.index()]));
        meaning.arbitrary.iter().zip(arbitrary).for_each(|(&variable, &value)| copier.bind(variable, value));
        copier
    }

    pub(super) fn datapath(&self, t: &Terms, instruction: Term, operands: [Term; 6], arbitrary: &[Term]) -> [Term; 2] {
        let meaning = self.meaning();
        let mut copier = self.copier((&meaning, t), instruction, operands, arbitrary);
        meaning.results.map(|result| copier.copy(result))
    }

    pub(super) fn describe(&self, instruction: &Bits, network: Network) -> String {
        let (t, mut low) = (Terms::default(), 0);
        let mut next = |width: u32| {
            low += width;
            t.as_constant(t.slice(t.constant(instruction), low - width, width)).expect("constants fold")
        };
        let mut parts =
            self.settings.iter().map(|(name, width)| format!("{name} = 0x{:x}", next(*width))).collect_vec();
        for (own, names) in Network::ALL.into_iter().zip(&self.results).filter(|(_, names)| names.len() > 1) {
            let chosen = &names[(next(choice_bits(names.len())).low_u64() as usize).min(names.len() - 1)];
            parts.extend((own == network).then(|| format!("from {chosen}")));
        }
        parts.join(", ")
    }
}

impl Architecture {
    /// Fails as *unknown* if a simulator may read the PE's Verilog otherwise than Yosys did, unless that is granted
    /// away. Each check that rests on the PE's logic calls this first.
    pub fn require_agreed(&self, assumptions: &Assumptions) -> Result<()> {
        match self.pe() {
            Pe::Custom(Custom { mismatch: Some(error), .. }) if !assumptions.grants(Assumption::Synthesis) => {
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }
}

fn choice_bits(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// What the generated Verilog could not hold, or could not be proved with.
fn unprintable(t: &Terms, term: Term) -> Option<&'static str> {
    let node = t.node(term);
    match node.op {
        _ if node.index_width > 0 => Some("a memory"),
        Op::Apply(_) => Some("float arithmetic"),
        Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => {
            t.as_constant(node.operands()[1]).is_none_or(|divisor| divisor.is_zero()).then_some("a divider")
        }
        _ => None,
    }
}

/// The names of a datapath's inputs, by what drives them.
struct Inputs<'a> {
    settings: Vec<&'a String>,
    pins: Vec<(Pin, &'a String)>,
}

impl Datapath {
    /// Of the inputs in `cone`, the first three words and the first three bits get pins, unless `instruction` names them.
    fn sort_inputs<'a>(&'a self, instruction: &'a [String], cone: &[Term], word_bits: u32) -> Inputs<'a> {
        let mut inputs = Inputs { settings: instruction.iter().collect(), pins: Vec::new() };
        for (port, &input) in &self.inputs {
            if instruction.contains(port) || !cone.contains(&input) {
                continue;
            }
            let width = self.terms.width(input);
            let network = Network::carrying(width);
            match inputs.pins.iter().filter(|(pin, _)| pin.network() == network).count() as u8 {
                number @ ..3 if width == network.bits(word_bits) => inputs.pins.push((Pin::new(network, number), port)),
                _ => inputs.settings.push(port),
            }
        }
        inputs.pins.sort();
        inputs
    }

    /// An output is cut into words from its lowest bit, and what is left into bits.
    fn results(&self, network: Network, word_bits: u32) -> Vec<(String, Term)> {
        let (t, size) = (&self.terms, network.bits(word_bits));
        let parts = self.outputs.iter().flat_map(|(name, &output)| {
            let width = t.width(output);
            let in_words = width - width % word_bits;
            let lows = if network == Network::Word { 0..in_words } else { in_words..width };
            lows.step_by(size as usize).map(move |low| {
                let range = match size {
                    _ if size == width => String::new(),
                    1 => format!("[{low}]"),
                    _ => format!("[{}:{low}]", low + size - 1),
                };
                (format!("{name}{range}"), t.slice(output, low, size))
            })
        });
        parts.collect()
    }

    /// The Verilog has a table as a `case`.
    fn spell_out_tables(&mut self) {
        let (t, mut copier) = (&self.terms, Copier::new(&self.terms, &self.terms));
        for term in t.cone(self.outputs.values().copied()) {
            if let Op::Lookup(table) = t.op(term) {
                let (entries, index) = (t.table(table), copier.copy(t.node(term).operands()[0]));
                copier.bind(term, t.switch(index, |at| [t.number_like(term, entries[at as usize])])[0]);
            }
        }
        self.outputs.values_mut().for_each(|output| *output = copier.copy(*output));
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Custom {}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

/// For the architecture's hash.
impl serde::Serialize for Custom {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.digest.serialize(serializer)
    }
}
