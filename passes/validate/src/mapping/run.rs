//! Executes a mapping or a token network, cycle by cycle, with no source.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use cgra_tv_check::mapping::{Array, Host, MEMORY, Mapping, Parameter, Timed, WORD_BITS};
use cgra_tv_explain::mapping::WORD;
use cgra_tv_import::{neura, openedge};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::interpreter::{End, Interpreter, Log, Moment, Start, Word};
use cgra_tv_ir::term::Terms;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tokens::TokenNetwork;
use itertools::Itertools;

use super::files::{self, Format};
use crate::file::File;
use crate::tokens;

/// Between two arrays whose addresses are not fixed, in words.
const GAP: u64 = 1 << 16;

enum Fabric {
    Mapping(Box<dyn Mapping>),
    Network(Box<TokenNetwork>),
}

/// How long a run may take, and for a token network how it goes.
#[derive(Clone, Default)]
pub struct Pace {
    /// For a token network, how often each operator may fire on average.
    pub max_cycles: usize,
    /// The seed of random stalls.
    pub stalls: Option<u64>,
    /// The operator that goes on only when no other can.
    pub slow: Option<String>,
    /// How many calls come before the one that is shown.
    pub earlier_calls: usize,
}

/// The first contents of memory.
type Memory = Rc<dyn Fn(u64) -> Word>;

pub struct Runner {
    fabric: Fabric,
    /// Of the arguments, as far as the files say.
    names: Vec<String>,
    pub results: Vec<Scalar>,
    place: Place,
}

pub struct Argument {
    pub name: String,
    /// One, for a scalar.
    pub words: Vec<u64>,
    pub is_array: bool,
    /// In place of the one that the binding or the runner gives it.
    pub address: Option<u64>,
}

pub struct Outcome {
    /// Each with its name.
    pub results: Vec<(String, Word)>,
    /// For each argument, its words afterwards, and whether any was stored to.
    pub after: Vec<(Vec<Word>, bool)>,
    pub cycles: usize,
    pub warning: Option<String>,
}

impl Pace {
    pub(crate) fn exceeded(&self, place: &Place) -> Error {
        Error::bad_input(place, format!("it has not ended after {} cycles, which --cycles can raise", self.max_cycles))
    }
}

impl Runner {
    /// `None` unless `text` is a mapping or a token network.
    pub fn open(
        text: &Text,
        architecture: Option<&neura::Architecture>,
        binding: Option<&Path>,
        kernel: Option<&str>,
    ) -> Result<Option<Self>> {
        if let Some(network) = tokens::files::only_network(text, kernel)? {
            let (names, results) =
                (network.parameters.iter().map(|own| own.name.clone()).collect(), network.results.clone());
            return Ok(Some(Self { fabric: Fabric::Network(network.into()), names, results, place: text.whole() }));
        }
        let (place, of_neura) =
            (text.whole(), |own: neura::Kernel| (own.results(), Vec::new(), Box::new(own) as Box<dyn Mapping>));
        let (results, names, mapping) = match Format::of(text) {
            None => return Ok(None),
            Some(Format::NeuraInstructions) => of_neura(neura::Kernel::of_instructions(text, architecture)?),
            Some(Format::NeuraDataflow) => {
                let file = File::parse(text, &Default::default())?;
                of_neura(neura::Kernel::of_function(files::kernel_in(&file, kernel)?.1, architecture)?)
            }
            Some(Format::OpenEdge) => {
                let own = openedge::Kernel::parse(text, files::binding(binding, kernel.as_slice())?)?;
                (
                    vec![WORD; own.binding.results().count()],
                    own.binding.arguments().into_iter().map(String::from).collect(),
                    Box::new(own) as _,
                )
            }
        };
        Ok(Some(Self { fabric: Fabric::Mapping(mapping), names, results, place }))
    }

    /// Of an argument that is given without one.
    pub fn name(&self, position: usize) -> String {
        self.names.get(position).cloned().unwrap_or(format!("arg{position}"))
    }

    /// Where the mapping has types: that of a scalar, or `None` for an array.
    pub fn declared(&self, position: usize) -> Option<Option<Scalar>> {
        Some(match &self.fabric {
            Fabric::Mapping(mapping) => mapping.signature()?.parameters.get(position)?.1,
            Fabric::Network(network) => network.parameters.get(position)?.scalar,
        })
    }

    /// Of the argument with this name, where the order of the arguments is known.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name).filter(|_| matches!(self.fabric, Fabric::Network(_)))
    }

    /// The rule that the mapping breaks, which need not stop a run.
    pub fn broken_rule(&self) -> Option<&str> {
        let Fabric::Mapping(mapping) = &self.fabric else { return None };
        mapping.breach()?.evidence.rule.as_deref()
    }

    /// With the addresses that each argument covers. A scalar covers none.
    fn host<'a>(&self, t: &'a Terms, arguments: &[Argument]) -> Result<(Host<'a>, Vec<Range<u64>>)> {
        let convention = match &self.fabric {
            Fabric::Mapping(mapping) => mapping.convention(),
            Fabric::Network(_) => cgra_tv_check::tokens::convention(),
        };
        let parameter = |(position, own): (usize, &Argument)| {
            let element = self.declared(position).flatten().unwrap_or(WORD);
            let array = own.is_array.then(|| Array {
                origin: t.number(64, 0),
                length: t.number(64, own.words.len() as u64),
                is_alone: false,
            });
            Parameter {
                name: own.name.clone(),
                word: t.number(element.width(), own.words.first().copied().unwrap_or(0)),
                element,
                array,
            }
        };
        let parameters = arguments.iter().enumerate().map(parameter).collect();
        let mut host = Host {
            t,
            word_stride: convention.word_stride,
            address_bits: cgra_tv_check::mapping::WORD_BITS,
            parameters,
            results: self.results.clone(),
        };
        let mut addresses = arguments.iter().map(|own| own.address).collect_vec();
        for (name, address, place) in
            convention.addresses.iter().filter(|_| arguments.iter().all(|own| own.address.is_none()))
        {
            let position =
                host.position(name).ok_or_else(|| Error::bad_input(place, format!("--in gives no {name}")))?;
            addresses[position] = Some(*address);
        }
        let (mut free, mut extents) =
            (addresses.iter().flatten().max().map_or(0, |last| last / host.word_stride) + GAP, Vec::new());
        for (position, own) in arguments.iter().enumerate() {
            let (length, is_array) = (own.words.len() as u64, own.is_array || addresses[position].is_some());
            free = (free + length + GAP).next_multiple_of(GAP);
            let start = addresses[position].unwrap_or((free - length).next_multiple_of(GAP) * host.word_stride);
            free += GAP;
            extents.push(start..start + u64::from(is_array) * length * host.word_stride);
            if extents[position].end >> WORD_BITS != 0 {
                return Err(Error::usage("the arrays do not fit addresses of 32 bits"));
            } else if is_array {
                host.parameters[position].word = t.number(WORD_BITS, start);
            }
        }
        Ok((host, extents))
    }

    /// A load outside the arrays gives an undefined word.
    pub fn run(&self, arguments: &[Argument], pace: &Pace) -> Result<Outcome> {
        let t = &Terms::default();
        let (host, extents) = self.host(t, arguments)?;
        let stride = host.word_stride;
        let arrays = extents.iter().cloned().zip(arguments.iter().map(|own| own.words.clone())).collect_vec();
        let memory: Memory = Rc::new(move |address: u64| {
            let own = arrays.iter().filter(|(range, _)| range.contains(&address)).max_by_key(|(range, _)| range.start);
            own.map_or(Word::POISON, |(range, words)| Word::defined(words[((address - range.start) / stride) as usize]))
        });
        let (log, warning) = match &self.fabric {
            Fabric::Mapping(mapping) => self.run_mapping(t, &mapping.timed(&host)?, memory.clone(), pace)?,
            Fabric::Network(network) => tokens::run::run(network, &host, &*memory, pace)?,
        };
        if let Some((_, address)) =
            log.stored.keys().find(|(_, address)| !extents.iter().any(|own| own.contains(address)))
        {
            return Err(Error::bad_input(
                &self.place,
                format!("it stores to {address:#x}, which is outside the arrays"),
            ));
        }
        let after = |(extent, own): (&Range<u64>, &Argument)| {
            let addresses = extent.clone().step_by(stride as usize);
            let words =
                addresses.clone().map(|address| log.stored.get(&(MEMORY, address)).copied().unwrap_or(memory(address)));
            let words = if extent.is_empty() {
                own.words.iter().map(|&word| Word::defined(word)).collect()
            } else {
                words.collect()
            };
            (words, log.stored.keys().any(|(_, address)| extent.contains(address)))
        };
        Ok(Outcome {
            results: log
                .last_state()
                .iter()
                .enumerate()
                .map(|(position, &word)| (host.result_name(position), word))
                .collect(),
            after: extents.iter().zip(arguments).map(after).collect(),
            cycles: log.steps,
            warning,
        })
    }

    /// With a warning. The steps of the log are cycles.
    fn run_mapping(&self, t: &Terms, timed: &Timed, memory: Memory, pace: &Pace) -> Result<(Log, Option<String>)> {
        if pace.stalls.is_some() || pace.slow.is_some() || pace.earlier_calls > 0 {
            return Err(Error::usage("--stalls, --slow and --calls are for ready-valid designs"));
        }
        let mut interpreter = Interpreter::new(t, &timed.automaton).expect("a mapping has no wide words");
        let log =
            interpreter.run(&Start { variables: Default::default(), memory }, pace.max_cycles + timed.lead, false);
        let warning = log.unmodelled.map(|moment| self.fault(timed, moment).to_string());
        match log.end {
            End::Undefined(moment) => Err(self.fault(timed, moment)),
            End::Unfinished => Err(pace.exceeded(&self.place)),
            End::Returned => Ok((Log { steps: log.steps - timed.lead, ..log }, warning)),
        }
    }

    fn fault(&self, timed: &Timed, Moment { visit, point, action }: Moment) -> Error {
        let (what, unit) = timed.faults.get(&(point, action)).cloned().unwrap_or(("this is not modelled".into(), None));
        let place = unit.map_or(&self.place, |own| &timed.units[point][own].place);
        Error::bad_input(place, format!("in cycle {}: {what}", visit.saturating_sub(timed.lead)))
    }
}
