//! Hardware as cells, and links that only take time. Tracks, multiplexers and registers all become links.

use std::hash::Hash;

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::error::{Error, Place, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Array, Function, Transfer};
use crate::{Architecture, Controller, Network, Sequence, Storage};

#[derive(Clone)]
pub struct Stream {
    pub name: String,
    pub port_type: PortType,
    pub cycle: u32,
    pub transfer: Option<Transfer>,
}

impl Stream {
    /// The transfer, with the port's own cycle added. The machine has passed [`Machine::check`].
    pub fn timed(&self) -> Transfer {
        let Transfer { array, sequence } = self.transfer.as_ref().expect("a port of an application");
        Transfer { array: *array, sequence: sequence.delayed(self.cycle.into()) }
    }
}

#[derive(Clone)]
pub enum Role {
    Input(Stream),
    Output(Stream),
    Logic(Function),
    Storage {
        storage: Storage,
        words: Int,
    },
    /// Shows the value that it will next fire with: the low bits as a word, or as a bit whether it is at least 0.
    Generator {
        controller: Controller,
        width: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Link {
    pub cell: usize,
    pub delay: u32,
}

pub struct Cell {
    pub role: Role,
    /// One for each pin, and `None` where it has no effect.
    pub links: Vec<Option<Link>>,
    pub label: Label,
    word_bits: u32,
}

/// What drives a wire.
#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Element<W> {
    Wire {
        from: W,
        delay: u32,
    },
    /// Each pin has its wire, unless it floats, and the cycles that it adds. `latency` is added to the result.
    Cell {
        role: Role,
        pins: Vec<(Option<W>, u32)>,
        latency: u32,
    },
}

pub trait Wiring {
    type Wire: Copy + Eq + Hash;

    fn element(&self, wire: Self::Wire) -> Result<Element<Self::Wire>>;

    fn label(&self, wire: Self::Wire) -> Label;
}

/// Only what the outputs depend on, and the inputs.
pub struct Machine {
    pub arrays: Vec<Array>,
    pub place: Place,
    pub architecture: Architecture,
    /// Whether the host may drive anything above a narrow element, and need not drive zeros.
    pub ignores_upper_bits: bool,
    /// The ports come first, in order. Where two write one element, the later port's value stays.
    pub cells: Vec<Cell>,
}

struct Tracer<'a, W: Wiring> {
    wiring: &'a W,
    word_bits: u32,
    links: FxHashMap<W::Wire, Link>,
    cells: Vec<Cell>,
    pins: Vec<Vec<(Option<W::Wire>, u32)>>,
}

impl<W: Wiring> Tracer<'_, W> {
    fn follow(&mut self, start: W::Wire) -> Result<Link> {
        let (mut wire, mut delay, mut passed) = (start, 0, FxHashSet::default());
        while !self.links.contains_key(&wire) {
            match self.wiring.element(wire)? {
                Element::Wire { .. } if !passed.insert(wire) => {
                    let label = self.wiring.label(wire);
                    return Err(Error::broken_rule(&label.place, format!("{} is driven only by itself", label.text)));
                }
                Element::Wire { from, delay: more } => (wire, delay) = (from, delay + more),
                Element::Cell { role, pins, latency } => {
                    self.links.insert(wire, Link { cell: self.cells.len(), delay: latency });
                    let (label, word_bits) = (self.wiring.label(wire), self.word_bits);
                    self.cells.push(Cell { role, links: Vec::new(), label, word_bits });
                    self.pins.push(pins);
                }
            }
        }
        Ok(Link { delay: delay + self.links[&wire].delay, ..self.links[&wire] })
    }
}

impl Machine {
    /// Follows the wires back from `ports`.
    pub fn trace<W: Wiring>(
        wiring: &W,
        ports: impl IntoIterator<Item = W::Wire>,
        (arrays, place): (&[Array], &Place),
        architecture: &Architecture,
    ) -> Result<Self> {
        let mut tracer = Tracer {
            wiring,
            word_bits: architecture.word_bits(),
            links: FxHashMap::default(),
            cells: Vec::new(),
            pins: Vec::new(),
        };
        ports.into_iter().try_for_each(|port| tracer.follow(port).map(drop))?;
        let mut cell = 0;
        while cell < tracer.cells.len() {
            let live =
                if let Role::Logic(function) = &tracer.cells[cell].role { function.live_pins() } else { vec![true] };
            for ((wire, delay), is_live) in std::mem::take(&mut tracer.pins[cell]).into_iter().zip(live) {
                let link = match wire {
                    _ if !is_live => None,
                    Some(wire) => Some(tracer.follow(wire)?),
                    None => return Err(tracer.cells[cell].broken("has a pin that is read, but left floating")),
                };
                tracer.cells[cell].links.push(link.map(|link| Link { delay: link.delay + delay, ..link }));
            }
            cell += 1;
        }
        Ok(Self {
            arrays: arrays.to_vec(),
            place: place.clone(),
            architecture: architecture.clone(),
            ignores_upper_bits: false,
            cells: tracer.cells,
        })
    }

    pub fn outputs(&self) -> impl DoubleEndedIterator<Item = (usize, &Stream)> {
        let cells = self.cells.iter().enumerate();
        cells.filter_map(|(at, cell)| if let Role::Output(stream) = &cell.role { Some((at, stream)) } else { None })
    }

    /// The inputs whose elements are narrower than a word, each with the elements' width.
    pub fn narrow_inputs(&self) -> impl Iterator<Item = (usize, u32)> {
        self.cells.iter().enumerate().filter_map(|(at, cell)| {
            let Role::Input(Stream { transfer: Some(transfer), .. }) = &cell.role else { return None };
            let width = self.arrays.get(transfer.array)?.element.width();
            (width < self.architecture.word_bits()).then_some((at, width))
        })
    }

    /// Every controller follows its closed form, and every port carries elements of an array, one at a time.
    pub fn check(&self) -> Result<()> {
        for cell in &self.cells {
            let fault =
                |port: &str, controller: &Controller| Some(format!("{port}{}", controller.fault(&self.architecture)?));
            let problem = match &cell.role {
                Role::Input(stream) => self.port_fault(stream, false),
                Role::Output(stream) => self.port_fault(stream, true),
                Role::Logic(_) => None,
                Role::Storage { storage, .. } => fault("has a write port that ", &storage.write)
                    .or_else(|| fault("has a read port that ", &storage.read)),
                Role::Generator { controller, .. } => fault("", controller),
            };
            problem.map_or(Ok(()), |problem| Err(cell.broken(&problem)))?;
        }
        Ok(())
    }

    fn port_fault(&self, stream: &Stream, is_output: bool) -> Option<String> {
        let Some(array) = stream.transfer.as_ref().and_then(|transfer| self.arrays.get(transfer.array)) else {
            return Some("carries no array".into());
        };
        let (sequence, word) = (stream.timed().sequence, PortType::Integer(self.architecture.word_bits()));
        if stream.port_type != word {
            Some(format!("is not {word}, though arrays travel as words"))
        } else if let Some([before, after]) = sequence.collision() {
            Some(format!("is used twice in a cycle, or out of order: iteration {after:?} is not after {before:?}"))
        } else if sequence.cycles().low < 0 {
            Some(format!("begins in cycle {}", sequence.cycles().low))
        } else if !sequence.values().is_inside(0, array.len() - 1) {
            Some(format!("reaches outside {}", array.name))
        } else if is_output && !array.is_output {
            Some(format!("writes {}, which is no output", array.name))
        } else {
            (is_output && carrying(&sequence, 0).is_none())
                .then(|| format!("may write an element of {} twice", array.name))
        }
    }
}

/// The iteration whose value is `position`, if there is one. The outer `None` is for values that may repeat.
pub(super) fn carrying(sequence: &Sequence, position: Int) -> Option<Option<Vec<Int>>> {
    let (ranges, open) = (affine::spans(&sequence.extents), vec![None; sequence.extents.len()]);
    let inverse = affine::invert(&[sequence.value.expr()], &ranges, &[position.into()], open, &[])?;
    let iteration: Vec<Int> =
        inverse.iteration.iter().map(|index| index.as_ref()?.as_constant()).collect::<Option<_>>()?;
    Some(inverse.conditions.is_empty().then_some(iteration))
}

impl Cell {
    pub fn width(&self) -> u32 {
        match &self.role {
            Role::Input(stream) | Role::Output(stream) => {
                Network::carrying(stream.port_type.width()).bits(self.word_bits)
            }
            Role::Logic(function) => function.width(),
            Role::Storage { .. } => self.word_bits,
            Role::Generator { width, .. } => *width,
        }
    }

    /// The link of an output or a memory.
    pub fn only_link(&self) -> Link {
        self.links[0].expect("a pin that has an effect")
    }

    pub fn describe(&self) -> String {
        match self.label.tile {
            Some(tile) => format!("{} on tile {tile}", self.label.text),
            None => self.label.text.clone(),
        }
    }

    pub fn broken(&self, problem: &str) -> Error {
        Error::broken_rule(&self.label.place, format!("{} {problem}", self.describe()))
    }
}
