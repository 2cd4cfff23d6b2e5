//! A loaded array from cycle 0 on, as one system: only what some outputs depend on, with its settings as constants.

use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms, recurse};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::array::{Array, Source, joined};
use super::loading::{Contents, RUNNING, bus, controlled};
use crate::Write;
use crate::rtl::{BUS, TOP, instance_name};

/// A memory with more address bits does not become a table.
const MAX_TABLE_BITS: u32 = 16;

pub struct Configured<'a> {
    array: &'a Array,
    writes: &'a [Write],
    contents: FxHashMap<Tile, Contents>,
}

/// The ports of a tile that are used, other than those of the bus.
#[derive(Default)]
pub struct Used {
    pub inputs: BTreeSet<String>,
    pub outputs: BTreeSet<String>,
    /// The float units that the tile applies, even where constant operands fold them away.
    pub units: BTreeSet<BlackBox>,
}

impl<'a> Configured<'a> {
    pub fn new(array: &'a Array, writes: &'a [Write]) -> Self {
        Self { array, writes, contents: FxHashMap::default() }
    }

    /// From the top level's inputs, each of which is taken as a word, to these outputs. Signals are named after their tiles.
    pub fn whole(&mut self, pads: &[String]) -> Result<(TransitionSystem, BTreeMap<Tile, Used>)> {
        let (terms, array) = (Terms::default(), self.array);
        let mut composer = Composer::new(self, &terms, true);
        for pad in pads {
            let sources = array.outputs.get(pad).ok_or_else(|| broken(format!("{TOP} has no output {pad}")))?;
            let value = composer.wire(sources)?;
            composer.system.outputs.insert(pad.clone(), value);
        }
        let (system, used) = composer.finish()?;
        Ok((TransitionSystem { terms, ..system }, used))
    }

    /// One tile, from its own inputs to these outputs.
    pub fn tile(&mut self, tile: Tile, outputs: &BTreeSet<String>) -> Result<TransitionSystem> {
        let terms = Terms::default();
        let mut composer = Composer::new(self, &terms, false);
        for name in outputs {
            let value = composer.output(tile, name)?;
            composer.system.outputs.insert(name.clone(), value);
        }
        let (system, _) = composer.finish()?;
        Ok(TransitionSystem { terms, ..system })
    }
}

fn broken(message: String) -> Error {
    Error::broken_rule(&Place::default(), message)
}

struct Composer<'a, 'b> {
    configured: &'b mut Configured<'a>,
    terms: &'b Terms,
    follows_wires: bool,
    system: TransitionSystem,
    /// `None` while a term is being followed.
    copies: IndexMap<Tile, FxHashMap<Term, Option<Term>>>,
    /// For each state of the system: its tile, and its next value there.
    reached: Vec<(Tile, Option<Term>)>,
    used: BTreeMap<Tile, Used>,
}

impl<'a, 'b> Composer<'a, 'b> {
    fn new(configured: &'b mut Configured<'a>, terms: &'b Terms, follows_wires: bool) -> Self {
        let (system, copies, reached, used) = Default::default();
        Self { configured, terms, follows_wires, system, copies, reached, used }
    }

    fn name(&self, tile: Tile, signal: &str) -> String {
        if self.follows_wires { format!("{}.{signal}", instance_name(tile)) } else { signal.into() }
    }

    fn input(&mut self, name: String, width: u32) -> Term {
        *self.system.inputs.entry(name).or_insert_with(|| self.terms.variable(width))
    }

    fn open(&mut self, width: u32) -> Term {
        self.input(format!("${}", self.system.inputs.len()), width)
    }

    fn output(&mut self, tile: Tile, name: &str) -> Result<Term> {
        let Configured { array, writes, contents } = self.configured;
        let unknown =
            |problem: &str| Error::unmodelled(&Place::default(), format!("{} {problem}", instance_name(tile)));
        let instance = array.tiles.get(&tile).ok_or_else(|| unknown(&format!("is not in {TOP}")))?;
        match instance.inputs.get("clk").map(Vec::as_slice) {
            None => {}
            Some([Source::Port { tile: None, name, bit: 0 }]) if &**name == "clk" => {}
            Some([Source::Other]) => return Err(unknown("has a clock that is not clk")),
            Some(_) => return Err(broken(format!("in module {TOP}, {}.clk is not the clock", instance_name(tile)))),
        }
        let is_foreign =
            |(port, _): &&(&str, u32)| instance.inputs.get(*port).is_some_and(|bits| bits.contains(&Source::Other));
        if let Some((port, _)) = BUS.iter().find(is_foreign) {
            return Err(unknown(&format!("gets {port} from logic in {TOP}, which has no model")));
        }
        contents.entry(tile).or_insert_with(|| Contents::load(instance, tile, writes));
        self.used.entry(tile).or_default().outputs.insert(name.into());
        self.value(
            tile,
            *instance.kind.system.outputs.get(name).ok_or_else(|| unknown(&format!("has no output {name}")))?,
        )
    }

    fn wire(&mut self, sources: &[Source]) -> Result<Term> {
        let t = self.terms;
        joined(t, sources, |source| match source {
            Source::Port { tile: Some(tile), name, .. } => self.output(*tile, name),
            Source::Port { name, .. } => {
                let port = BUS.iter().position(|(port, _)| *port == &**name);
                let word_bits = self.configured.array.word_bits;
                Ok(port.map_or_else(|| self.input(name.to_string(), word_bits), |port| bus(t, RUNNING)[port]))
            }
            Source::Other => Err(Error::unmodelled(
                &Place::default(),
                format!("the design uses a wire of {TOP} whose driver is no tile"),
            )),
            Source::Fixed(_) | Source::Floating => Ok(self.open(1)),
        })
    }

    fn value(&mut self, tile: Tile, term: Term) -> Result<Term> {
        if let Some(&known) = self.copies.entry(tile).or_default().get(&term) {
            return known
                .ok_or_else(|| broken(format!("as configured, {} is on a combinational loop", instance_name(tile))));
        }
        self.copies[&tile].insert(term, None);
        let (from, t) = (&self.configured.array.tiles[&tile].kind.system.terms, self.terms);
        let value = recurse(|| match from.is_variable(term) {
            true => self.variable(tile, term),
            false => t.rebuild(from, term, |operand| self.value(tile, operand)),
        })?;
        if let Op::Apply(unit) = from.op(term) {
            self.used.entry(tile).or_default().units.insert(unit);
        }
        let value = match (from.op(term), from.node(term).operands()) {
            (Op::Read, &[memory, _]) => self.looked_up(tile, memory, value),
            _ => value,
        };
        self.copies[&tile].insert(term, Some(value));
        Ok(value)
    }

    /// A read of a memory that is never written takes the words that the bus loaded from a table.
    fn looked_up(&self, tile: Tile, memory: Term, read: Term) -> Term {
        let (t, contents) = (self.terms, &self.configured.contents[&tile]);
        let index = t.node(read).operands()[1];
        let is_table = contents.constant.contains(&memory) && t.width(index) <= MAX_TABLE_BITS && t.width(read) <= 64;
        let Some(cells) = contents.cells.get(&memory).filter(|_| is_table) else { return read };
        let table = |width, entry: fn(Option<&u64>) -> u64| {
            t.lookup((0..1 << t.width(index)).map(|at| entry(cells.get(&at))).collect(), width, index)
        };
        t.ite(table(1, |cell| cell.is_some().into()), table(t.width(read), |cell| *cell.unwrap_or(&0)), read)
    }

    fn variable(&mut self, tile: Tile, variable: Term) -> Result<Term> {
        let (instance, t) = (&self.configured.array.tiles[&tile], self.terms);
        let node = instance.kind.system.terms.node(variable);
        if let Some(state) = instance.kind.system.states.iter().find(|state| state.variable == variable) {
            let contents = &self.configured.contents[&tile];
            if contents.cells.contains_key(&variable) && !contents.constant.contains(&variable) {
                let reason = format!("{}.{} is loaded, and may also be written", instance_name(tile), state.name);
                return Err(Error::unmodelled(&Place::default(), reason));
            }
            let initial = contents.words.get(&variable).map(|value| t.constant(value));
            return Ok(initial.filter(|_| contents.constant.contains(&variable)).unwrap_or_else(|| {
                let copy = t.variable_like(node);
                self.system.states.push(State {
                    name: self.name(tile, &state.name),
                    variable: copy,
                    initial,
                    next: None,
                });
                self.reached.push((tile, state.next));
                copy
            }));
        }
        let port = instance.kind.system.inputs.iter().find(|(_, input)| **input == variable);
        let Some((name, sources)) = port.and_then(|(name, _)| instance.inputs.get_key_value(name)) else {
            let copy = self.open(node.width);
            self.system.undefined.add_copy(copy, &instance.kind.system.undefined, variable);
            return Ok(copy);
        };
        if let Some(value) = controlled(t, sources, &bus(t, RUNNING)) {
            return Ok(value);
        }
        self.used.entry(tile).or_default().inputs.insert(name.clone());
        if self.follows_wires { self.wire(sources) } else { Ok(self.input(name.clone(), node.width)) }
    }

    fn finish(mut self) -> Result<(TransitionSystem, BTreeMap<Tile, Used>)> {
        let mut state = 0;
        while let Some(&(tile, next)) = self.reached.get(state) {
            self.system.states[state].next = next.map(|next| self.value(tile, next)).transpose()?;
            state += 1;
        }
        // A setting that only gives a register its first value is named too.
        for (tile, nexts) in self.reached.iter().copied().into_group_map() {
            for setting in self.configured.array.tiles[&tile].kind.system.terms.variables(nexts.into_iter().flatten()) {
                let contents = &self.configured.contents[&tile];
                if let Some(value) = contents.words.get(&setting).filter(|_| contents.constant.contains(&setting)) {
                    self.copies[&tile].insert(setting, Some(self.terms.constant(value)));
                }
            }
        }
        for (&tile, copies) in &self.copies {
            for (name, signal) in &self.configured.array.tiles[&tile].kind.system.signals {
                self.system
                    .signals
                    .extend(copies.get(signal).copied().flatten().map(|copy| (self.name(tile, name), copy)));
            }
        }
        Ok((self.system, self.used))
    }
}
