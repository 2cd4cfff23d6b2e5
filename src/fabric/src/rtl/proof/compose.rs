//! A loaded array from cycle 0 on, as one system: only what some outputs depend on, with its settings as constants.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Bits, BlackBox, Op, Term, Terms, recurse};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::array::{Array, CLOCK_ENABLE, Instance, Model, Part, Source, joined};
use super::controls::Controls;
use super::loading::Contents;
use crate::Write;
use crate::rtl::{BUS, TOP};

/// A memory with more address bits does not become a table.
const MAX_TABLE_BITS: u32 = 16;
/// The state that counts the cycles from cycle 0, until the last write has landed.
const AGE: &str = "cycles run";

pub struct Configured<'a> {
    array: &'a Array,
    pub controls: Controls<'a>,
    /// The proof of a kind of tile lets the model start in any state that its reset may leave, whatever a tile's inputs
    /// are tied to. So no more is assumed of it here.
    is_model: bool,
    contents: RefCell<FxHashMap<Part, Rc<Contents>>>,
}

/// The ports of a tile that are used, other than those that the protocol holds still.
#[derive(Default)]
pub struct Used {
    pub inputs: BTreeSet<String>,
    pub outputs: BTreeSet<String>,
    /// The float units that the tile applies, even where constant operands fold them away.
    pub units: BTreeSet<BlackBox>,
}

/// A whole array in which each used port of a tile is a term of its own, for blame.
pub struct Probed {
    /// It has an input for each port, which must be 0.
    pub system: TransitionSystem,
    pub ports: IndexMap<(Tile, String), Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Tile,
    Whole,
    Probed,
}

impl<'a> Configured<'a> {
    pub fn new(array: &'a Array, writes: &'a [Write]) -> Self {
        let (controls, glue) = Controls::new(array, writes);
        let contents = glue.map(|contents| (Part::Glue, Rc::new(contents))).into_iter().collect();
        Self { array, controls, is_model: false, contents: RefCell::new(contents) }
    }

    pub fn of_model(model: &'a Model, writes: &'a [Write]) -> Self {
        Self { is_model: true, ..Self::new(&model.array, writes) }
    }

    /// From the top level's inputs, each of which is taken as a word, to these outputs. Signals are named after their tiles.
    pub fn whole(&self, pads: &[String]) -> Result<(TransitionSystem, BTreeMap<Tile, Used>)> {
        let terms = Terms::default();
        let Composer { system, used, .. } = Composer::new(self, &terms, Extent::Whole).with_pads(pads)?;
        Ok((TransitionSystem { terms, ..system }, used))
    }

    pub fn probed(&self, pads: &[String]) -> Result<Probed> {
        let terms = Terms::default();
        let Composer { system, probes, .. } = Composer::new(self, &terms, Extent::Probed).with_pads(pads)?;
        Ok(Probed { system: TransitionSystem { terms, ..system }, ports: probes })
    }

    /// One tile, from its own inputs to these outputs.
    pub fn tile(&self, tile: Tile, outputs: &BTreeSet<String>) -> Result<TransitionSystem> {
        let terms = Terms::default();
        let mut composer = Composer::new(self, &terms, Extent::Tile);
        for name in outputs {
            let value = composer.output(Part::Tile(tile), name)?;
            composer.system.outputs.insert(name.clone(), value);
        }
        let system = composer.finish()?.system;
        Ok(TransitionSystem { terms, ..system })
    }

    /// The state of `system` that counts the cycles until the last write has landed. It is added if it is not there.
    pub(super) fn age(&self, t: &Terms, system: &mut TransitionSystem) -> Term {
        *system.signals.entry(AGE.into()).or_insert_with(|| {
            let variable = t.variable(32);
            let later = t.add(variable, t.number(32, 1));
            let next = t.ite(t.ult(variable, t.number(32, self.controls.lag as u64)), later, variable);
            system.states.push(State { name: AGE.into(), variable, initial: Some(t.number(32, 0)), next: Some(next) });
            variable
        })
    }

    fn contents(&self, part: Part) -> Rc<Contents> {
        self.contents.borrow()[&part].clone()
    }

    fn load(&self, tile: Tile, instance: &Instance) -> Result<()> {
        if self.contents.borrow().contains_key(&Part::Tile(tile)) {
            return Ok(());
        }
        self.require_controlled(instance)?;
        let (system, waves) = (&instance.kind.system, self.controls.waves(instance));
        let after_reset = self.is_model.then(|| Contents::after_reset(system));
        let contents = Contents::load(system, tile, &waves, &self.controls, after_reset);
        self.contents.borrow_mut().insert(Part::Tile(tile), contents.into());
        Ok(())
    }

    fn require_controlled(&self, Instance { name, inputs, flaw, .. }: &Instance) -> Result<()> {
        flaw.clone().map_or(Ok(()), Err)?;
        let is_derived = |source: &Source| matches!(source, Source::Port { part: Some(_), .. });
        if inputs.get("clk").is_some_and(|clock| clock.iter().any(is_derived)) {
            let reason = format!("{name} gets its clock from another tile, which has no model");
            return Err(Error::unmodelled(&Place::default(), reason));
        } else if inputs.get("clk").is_some_and(|clock| !clock.iter().cloned().eq(Source::bits_of(None, "clk").take(1)))
        {
            return Err(broken(format!("in module {TOP}, {name}.clk is not the clock")));
        }
        // Settings that are merely not known would look like a fault.
        let (lag, settled) = (self.controls.lag, self.controls.settled());
        for port in BUS.iter().map(|(port, _)| *port).chain([CLOCK_ENABLE]) {
            let Some(sources) = inputs.get(port).filter(|sources| sources.iter().any(is_derived)) else {
                continue;
            };
            if !self.controls.wave(sources).is_some_and(|wave| (lag..=settled).all(|cycle| wave.at(cycle).is_some())) {
                if let Some(glue) = self.array.glue.as_ref().map(|glue| &glue.kind.system) {
                    glue.undefined.require_modelled(&glue.terms, glue.live_values())?;
                }
                let reason = format!("{name} gets its {port} from logic in {TOP} that the protocol does not settle");
                return Err(Error::unmodelled(&Place::default(), reason));
            }
        }
        Ok(())
    }
}

fn broken(message: String) -> Error {
    Error::broken_rule(&Place::default(), message)
}

struct Composer<'a> {
    configured: &'a Configured<'a>,
    terms: &'a Terms,
    extent: Extent,
    system: TransitionSystem,
    /// `None` while a term is being followed.
    copies: IndexMap<Part, FxHashMap<Term, Option<Term>>>,
    /// The position of a state of the system, its part, and its next value there.
    reached: Vec<(usize, Part, Option<Term>)>,
    used: BTreeMap<Tile, Used>,
    probes: IndexMap<(Tile, String), Term>,
}

impl<'a> Composer<'a> {
    fn new(configured: &'a Configured<'a>, terms: &'a Terms, extent: Extent) -> Self {
        let (system, copies, reached, used, probes) = Default::default();
        Self { configured, terms, extent, system, copies, reached, used, probes }
    }

    fn with_pads(mut self, pads: &[String]) -> Result<Self> {
        for pad in pads {
            let sources = self.configured.array.outputs.get(pad);
            let value = self.wire(sources.ok_or_else(|| broken(format!("{TOP} has no output {pad}")))?)?;
            self.system.outputs.insert(pad.clone(), value);
        }
        self.finish()
    }

    fn instance(&self, part: Part) -> &'a Instance {
        self.configured.array.part(part).expect("a part that was reached")
    }

    fn name(&self, part: Part, signal: &str) -> String {
        if self.extent == Extent::Tile { signal.into() } else { format!("{}.{signal}", part.name()) }
    }

    fn input(&mut self, name: String, width: u32) -> Term {
        *self.system.inputs.entry(name).or_insert_with(|| self.terms.variable(width))
    }

    fn open(&mut self, width: u32) -> Term {
        self.input(format!("${}", self.system.inputs.len()), width)
    }

    fn at_port(&mut self, part: Part, port: &str, value: Term) -> Term {
        let (Part::Tile(tile), Extent::Probed) = (part, self.extent) else { return value };
        let zero = self.input(self.name(part, port), self.terms.width(value));
        *self.probes.entry((tile, port.into())).or_insert_with(|| self.terms.xor(value, zero))
    }

    fn output(&mut self, part: Part, name: &str) -> Result<Term> {
        let unknown = |problem: &str| Error::unmodelled(&Place::default(), format!("{} {problem}", part.name()));
        let instance = self.configured.array.part(part).ok_or_else(|| unknown(&format!("is not in {TOP}")))?;
        if let Part::Tile(tile) = part {
            self.configured.load(tile, instance)?;
            self.used.entry(tile).or_default().outputs.insert(name.into());
        }
        let output = instance.kind.system.outputs.get(name).ok_or_else(|| unknown(&format!("has no output {name}")))?;
        let value = self.value(part, *output)?;
        Ok(self.at_port(part, name, value))
    }

    /// Its value, if the protocol holds it still from cycle 0 on.
    fn held(&self, sources: &[Source]) -> Option<Term> {
        let controls = &self.configured.controls;
        Some(self.terms.number(sources.len() as u32, controls.wave(sources)?.steady_from(controls.start())?))
    }

    fn wire(&mut self, sources: &[Source]) -> Result<Term> {
        joined(self.terms, sources, |source| match source {
            Source::Port { part: Some(part), name, .. } => self.output(*part, name),
            Source::Port { name, .. } if &**name == "clk" => Err(Error::unmodelled(
                &Place::default(),
                "a result depends on the clock clk as data, which has no model",
            )),
            Source::Port { name, .. } => Ok(match BUS.iter().find(|(port, _)| *port == &**name) {
                Some(&(_, width)) => {
                    self.held(&Source::bits_of(None, name).take(width as usize).collect_vec()).expect("the bus is held")
                }
                None => self.input(name.to_string(), self.configured.array.word_bits),
            }),
            Source::Fixed(_) | Source::Floating => Ok(self.open(1)),
        })
    }

    /// Logic outside the tiles is followed in whole words, and a setting that is late or has no model in all its values,
    /// so none of these shows a fault.
    fn combinational_loop(&self, part: Part) -> Error {
        let is_in_glue = self.copies.get(&Part::Glue).is_some_and(|copies| copies.values().any(Option::is_none));
        match is_in_glue || self.system.signals.contains_key(AGE) || !self.system.undefined.is_empty() {
            true => Error::unmodelled(&Place::default(), format!("{} may be on a combinational loop", part.name())),
            false => broken(format!("as configured, {} is on a combinational loop", part.name())),
        }
    }

    fn value(&mut self, part: Part, term: Term) -> Result<Term> {
        if let Some(&known) = self.copies.entry(part).or_default().get(&term) {
            return known.ok_or_else(|| self.combinational_loop(part));
        }
        self.copies[&part].insert(term, None);
        let (from, t) = (&self.instance(part).kind.system.terms, self.terms);
        let node = from.node(term);
        let value = recurse(|| match (node.op, node.operands()) {
            (Op::Var(_), _) => self.variable(part, term),
            // All the outputs of a tile are one input of the glue.
            (Op::Extract { low }, &[whole])
                if let (Part::Glue, Some((_, sources))) = (part, self.port(part, whole)) =>
            {
                self.wire(&sources[low as usize..][..node.width as usize])
            }
            _ => t.rebuild(from, term, |operand| self.value(part, operand)),
        })?;
        if let (Op::Apply(unit), Part::Tile(tile)) = (node.op, part) {
            self.used.entry(tile).or_default().units.insert(unit);
        }
        let value = if node.op == Op::Read { self.looked_up(part, node.operands()[0], value) } else { value };
        self.copies[&part].insert(term, Some(value));
        Ok(value)
    }

    /// A read of a memory that is never written takes the words that the bus loaded from a table.
    fn looked_up(&self, part: Part, memory: Term, read: Term) -> Term {
        let (t, contents) = (self.terms, self.configured.contents(part));
        let index = t.node(read).operands()[1];
        let is_table = contents.constant.contains(&memory) && t.width(index) <= MAX_TABLE_BITS && t.width(read) <= 64;
        let Some(cells) = contents.cells.get(&memory).filter(|_| is_table) else { return read };
        let table = |width, entry: fn(Option<&u64>) -> u64| {
            t.lookup((0..1 << t.width(index)).map(|at| entry(cells.get(&at))).collect(), width, index)
        };
        t.ite(table(1, |cell| cell.is_some().into()), table(t.width(read), |cell| *cell.unwrap_or(&0)), read)
    }

    /// The name and the drivers of the input that `variable` is, if anything drives it.
    fn port(&self, part: Part, variable: Term) -> Option<(&'a String, &'a Vec<Source>)> {
        let Instance { kind, inputs, .. } = self.instance(part);
        kind.system.terms.is_variable(variable).then_some(())?;
        inputs.get_key_value(kind.system.inputs.iter().find(|(_, input)| **input == variable)?.0)
    }

    fn variable(&mut self, part: Part, variable: Term) -> Result<Term> {
        let system = &self.instance(part).kind.system;
        if let Some(state) = system.states.iter().find(|state| state.variable == variable) {
            return self.state(part, state);
        }
        let width = system.terms.width(variable);
        let Some((name, sources)) = self.port(part, variable) else {
            let copy = self.open(width);
            self.system.undefined.add_copy(copy, &system.undefined, variable);
            return Ok(copy);
        };
        if let Some(value) = self.held(sources) {
            return Ok(value);
        }
        if let Part::Tile(tile) = part {
            self.used.entry(tile).or_default().inputs.insert(name.clone());
        }
        let value = if self.extent == Extent::Tile { self.input(name.clone(), width) } else { self.wire(sources)? };
        Ok(self.at_port(part, name, value))
    }

    fn state(&mut self, part: Part, &State { ref name, variable, next, .. }: &State) -> Result<Term> {
        let (t, contents) = (self.terms, self.configured.contents(part));
        if contents.cells.contains_key(&variable) && !contents.constant.contains(&variable) {
            let reason = format!("{}.{name} is loaded, and may also be written", part.name());
            return Err(Error::unmodelled(&Place::default(), reason));
        } else if let Some(values) = contents.late.get(&variable) {
            return Ok(self.by_age(values));
        }
        let initial = contents.words.get(&variable).map(|value| t.constant(value));
        Ok(initial.filter(|_| contents.constant.contains(&variable)).unwrap_or_else(|| {
            let copy = t.variable_like(self.instance(part).kind.system.terms.node(variable));
            self.reached.push((self.system.states.len(), part, next));
            self.system.states.push(State { name: self.name(part, name), variable: copy, initial, next: None });
            copy
        }))
    }

    /// One of `values` in each cycle, and then the last for ever.
    fn by_age(&mut self, values: &[Bits]) -> Term {
        let (t, age) = (self.terms, self.configured.age(self.terms, &mut self.system));
        let (last, early) = values.split_last().expect("a late register has a last value");
        let early = early.iter().zip(0..);
        early.fold(t.constant(last), |other, (value, cycle)| t.ite(t.equals(age, cycle), t.constant(value), other))
    }

    fn finish(mut self) -> Result<Self> {
        let mut followed = 0;
        while let Some(&(state, part, next)) = self.reached.get(followed) {
            self.system.states[state].next = next.map(|next| self.value(part, next)).transpose()?;
            followed += 1;
        }
        // A setting that only gives a register its first value is named too.
        for (part, nexts) in self.reached.iter().map(|&(_, part, next)| (part, next)).into_group_map() {
            let contents = self.configured.contents(part);
            for setting in self.instance(part).kind.system.terms.variables(nexts.into_iter().flatten()) {
                if let Some(value) = contents.words.get(&setting).filter(|_| contents.constant.contains(&setting)) {
                    self.copies[&part].insert(setting, Some(self.terms.constant(value)));
                }
            }
        }
        for (&part, copies) in &self.copies {
            for (name, signal) in &self.instance(part).kind.system.signals {
                let named = copies.get(signal).copied().flatten().map(|copy| (self.name(part, name), copy));
                self.system.signals.extend(named);
            }
        }
        Ok(self)
    }
}
