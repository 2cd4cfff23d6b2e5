//! Proposes rules by running the instructions that are known on every wiring of the pins.

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::term::{Bits, Copier, Evaluator, Op, Tape, Term, Terms, mask};
use cgra_tv_solve::{Outcome, Prover};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::goal::{Example, Goal, Rule, Source};

/// The most bits of an instruction whose every value is tried.
const MAX_ENUMERATED_BITS: usize = 10;
/// The most bits of an opcode whose every value is tried, and the most terms that this may copy.
const MAX_OPCODE_BITS: usize = 16;
const MAX_COPIED_TERMS: usize = 4_000_000;
const EXAMPLES: usize = 96;
/// How many proposals may fail their proof.
const MAX_FAILURES: usize = 24;
/// Stands for a value that the PE leaves undefined. Few goals give it.
pub const JUNK: u64 = 0x9e37_79b9_7f4a_7c15;

/// The PE with everything variable.
pub struct Template {
    pub control: Term,
    pub pins: [Term; 6],
    pub arbitrary: Vec<Term>,
    pub results: [Term; 2],
}

impl Template {
    pub fn new(t: &Terms, pe: Pe) -> Self {
        let (control, pins) = (t.variable(pe.control_bits()), Pin::ALL.map(|pin| t.variable(pe.width(pin.network()))));
        let results = pe.compute(t, t.zext(control, pe.instruction_width()), pins);
        let arbitrary =
            t.variables(results).into_iter().filter(|&own| own != control && !pins.contains(&own)).collect();
        Self { control, pins, arbitrary, results }
    }

    pub fn with_instruction(&self, t: &Terms, instruction: &Bits, network: Network) -> Term {
        let mut copier = Copier::new(t, t);
        copier.bind(self.control, t.slice(t.constant(instruction), 0, t.width(self.control)));
        copier.copy(self.results[network as usize])
    }

    /// The bits of the instruction that decide something, as an immediate does not.
    fn steering_bits(&self, t: &Terms) -> Vec<u32> {
        let (mut is_control, mut pending) = (FxHashSet::from_iter([self.control]), Vec::new());
        for term in t.cone(self.results).into_iter().filter(|&term| !t.is_variable(term)) {
            if t.node(term).operands().iter().all(|operand| is_control.contains(operand)) {
                is_control.insert(term);
                pending.extend((t.width(term) == 1).then_some((term, 0)));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some((term, bit)) = pending.pop() {
            match (t.op(term), t.node(term).operands()) {
                _ if !seen.insert((term, bit)) => {}
                (Op::Extract { low }, &[whole]) => pending.push((whole, low + bit)),
                (Op::Lshr, &[whole, distance]) if let Some(distance @ ..=512) = t.as_number(distance) => {
                    pending.extend(Some((whole, bit + distance as u32)).filter(|&(_, bit)| bit < t.width(whole)));
                }
                (Op::And, &[_, kept]) if t.as_constant(kept).is_some_and(|kept| kept.field(bit, 1) == 0) => {}
                (Op::Not | Op::And | Op::Or | Op::Xor, operands) => {
                    pending.extend(operands.iter().map(|&own| (own, bit)))
                }
                (Op::Zext, &[narrow]) => pending.extend((bit < t.width(narrow)).then_some((narrow, bit))),
                (Op::Concat, &[high, low]) => {
                    pending.push(bit.checked_sub(t.width(low)).map_or((low, bit), |bit| (high, bit)))
                }
                (_, operands) => {
                    pending.extend(operands.iter().flat_map(|&own| (0..t.width(own)).map(move |bit| (own, bit))))
                }
            }
        }
        (0..t.width(self.control)).filter(|&bit| seen.contains(&(self.control, bit))).collect()
    }
}

/// Which instructions are tried without a solver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    All,
    /// Those whose immediates are 0.
    Opcodes,
    /// Only those that the solver has found.
    Learnt,
}

struct Mode {
    instruction: Bits,
    reads: Vec<Pin>,
    tape: Tape,
}

pub struct Modes {
    pe: Pe,
    terms: Terms,
    template: Template,
    /// By network. Those that read the fewest pins come first.
    modes: [Vec<Mode>; 2],
    seen: FxHashSet<Term>,
    pub coverage: Coverage,
    enumerated_bits: Vec<u32>,
    /// Those whose word depends on an immediate, once they are asked for.
    open_opcodes: Option<Vec<Bits>>,
}

impl Modes {
    /// Knows no instruction yet.
    pub fn new(pe: Pe) -> Self {
        let terms = Terms::default();
        let template = Template::new(&terms, pe);
        let size = terms.cone(template.results).len();
        let (coverage, enumerated_bits) = match (pe, template.steering_bits(&terms)) {
            (Pe::Custom(_), _) if pe.control_bits() as usize <= MAX_ENUMERATED_BITS => {
                (Coverage::All, (0..pe.control_bits()).collect())
            }
            (Pe::Custom(_), bits)
                if bits.len() <= MAX_ENUMERATED_BITS
                    || bits.len() <= MAX_OPCODE_BITS && size << bits.len() <= MAX_COPIED_TERMS =>
            {
                (Coverage::Opcodes, bits)
            }
            (Pe::Custom(_), _) => (Coverage::Learnt, Vec::new()),
            _ => (Coverage::All, Vec::new()),
        };
        Self {
            pe,
            terms,
            template,
            modes: Default::default(),
            seen: FxHashSet::default(),
            coverage,
            enumerated_bits,
            open_opcodes: None,
        }
    }

    fn opcodes(&self) -> Vec<Bits> {
        let opcode = |number: u64| {
            let set = |word: Bits, (at, &bit): (usize, &u32)| word.with_field(bit, 1, number >> at);
            self.enumerated_bits.iter().enumerate().fold(Bits::new(self.pe.instruction_width(), 0), set)
        };
        (0..1 << self.enumerated_bits.len()).map(opcode).collect()
    }

    pub fn enumerate(&mut self) {
        for network in Network::ALL {
            let instructions = if let Pe::Custom(_) = self.pe { self.opcodes() } else { self.pe.instructions(network) };
            instructions.iter().for_each(|instruction| self.add(instruction, network));
        }
    }

    pub fn add(&mut self, instruction: &Bits, network: Network) {
        let result = self.template.with_instruction(&self.terms, instruction, network);
        if self.seen.insert(result) {
            let (mode, modes) = (self.mode(instruction.clone(), result), &mut self.modes[network as usize]);
            modes.insert(modes.partition_point(|own| own.reads.len() <= mode.reads.len()), mode);
        }
    }

    fn mode(&self, instruction: Bits, result: Term) -> Mode {
        let (t, Template { pins, arbitrary, .. }) = (&self.terms, &self.template);
        let variables = t.variables([result]);
        let open = arbitrary.iter().copied().filter(|own| variables.contains(own) && t.width(*own) <= 64).collect_vec();
        let mut tape = Tape::new(t, &[&pins[..], &open].concat(), &[result]);
        open.iter().zip(pins.len()..).for_each(|(&own, position)| tape.set(position, JUNK & mask(t.width(own))));
        let reads = Pin::ALL.into_iter().filter(|pin| variables.contains(&pins[pin.index()])).collect();
        Mode { instruction, reads, tape }
    }

    pub fn instructions(&self, network: Network) -> impl Iterator<Item = &Bits> {
        self.modes[network as usize].iter().map(|mode| &mode.instruction)
    }

    pub fn search(&mut self, goal: &Goal, prover: &Prover) -> Option<Rule> {
        search(self.pe, &mut self.modes[goal.network() as usize], goal, prover)
    }

    /// Among the opcodes with `number` at each place in their immediates. The goal is a word.
    pub fn search_with_immediate(&mut self, goal: &Goal, number: u64, prover: &Prover) -> Option<Rule> {
        let free = (0..self.pe.control_bits()).filter(|bit| !self.enumerated_bits.contains(bit)).collect_vec();
        let word = |instruction: &Bits| self.template.with_instruction(&self.terms, instruction, Network::Word);
        if self.open_opcodes.is_none() {
            let filled = |opcode: &Bits| free.iter().fold(opcode.clone(), |own, &bit| own.with_field(bit, 1, 1));
            let both = self.opcodes().into_iter().map(|opcode| ([word(&opcode), word(&filled(&opcode))], opcode));
            let open = both.filter(|([zeros, ones], _)| zeros != ones).unique_by(|(words, _)| *words);
            self.open_opcodes = Some(open.map(|(_, opcode)| opcode).collect());
        }
        let width = number.max(1).ilog2() + 1;
        let places = free.iter().filter(|&&low| (low..low + width).all(|bit| free.contains(&bit)));
        let instructions = self.open_opcodes.iter().flatten().cartesian_product(places);
        let instructions = instructions.map(|(opcode, &low)| opcode.with_field(low, width, number));
        let distinct = instructions.map(|own| (word(&own), own)).unique_by(|(result, _)| *result);
        search(self.pe, &mut distinct.map(|(result, own)| self.mode(own, result)).collect_vec(), goal, prover)
    }
}

/// A proved rule. Each counterexample to a proposal joins the examples that the next must meet.
fn search(pe: Pe, modes: &mut [Mode], goal: &Goal, prover: &Prover) -> Option<Rule> {
    let (network, arguments, constants) = (goal.network(), goal.arguments(), likely_constants(goal));
    let (mut examples, mut failures) = (goal.examples(EXAMPLES), 0);
    let mut wirings = FxHashMap::<Vec<Pin>, Vec<[Source; 6]>>::default();
    for mode in modes.iter_mut().filter(|mode| mode.reads.len() >= arguments.len()) {
        let wirings = wirings.entry(mode.reads.clone());
        for &mut sources in wirings.or_insert_with(|| all_wirings(goal, &mode.reads, &arguments, &constants)) {
            if !examples.iter().all(|example| mode.meets(&sources, example)) {
                continue;
            }
            let rule = Rule { instruction: mode.instruction.clone(), sources, network };
            match prover.prove(&goal.terms, &[goal.claim(pe, &rule)]) {
                Outcome::Proved => return Some(rule),
                Outcome::Refuted { assignment, .. } if failures < MAX_FAILURES => {
                    let roots = goal.operands.iter().copied().chain([goal.result]);
                    let values = Evaluator::once(&goal.terms, roots, &assignment);
                    let operands = goal.operands.iter().map(|&operand| values.words(operand)[0]).collect();
                    examples.insert(0, (operands, values.words(goal.result)[0]));
                    failures += 1;
                }
                _ => return None,
            }
        }
    }
    None
}

impl Mode {
    fn meets(&mut self, sources: &[Source; 6], (operands, result): &Example) -> bool {
        for pin in &self.reads {
            let value = match sources[pin.index()] {
                Source::Constant(number) => number,
                Source::Operand(position) => operands[position],
            };
            self.tape.set(pin.index(), value);
        }
        self.tape.run();
        self.tape.get(0) == *result
    }
}

/// The identities, the goal's own words, and what these become in a related operation.
fn likely_constants(goal: &Goal) -> Vec<u64> {
    let (t, word_bits, half) = (&goal.terms, goal.word_bits, goal.word_bits / 2);
    let (ones, sign) = (mask(word_bits), 1 << (word_bits - 1));
    let own = t
        .cone([goal.result])
        .into_iter()
        .filter(|&term| t.width(term) == word_bits)
        .filter_map(|term| t.as_number(term));
    let related = |number: u64| {
        let exponent = number.is_power_of_two().then(|| number.ilog2().into());
        let in_each_lane = [mask(half), ones - mask(half)].contains(&number).then_some(1 << half | 1);
        [number, number.wrapping_neg(), !number]
            .into_iter()
            .chain(exponent)
            .chain(in_each_lane)
            .chain((number < word_bits.into()).then(|| 1 << number))
    };
    [0, 1, ones, sign].into_iter().chain(own.flat_map(related)).map(|number| number & ones).unique().collect()
}

/// Those that put every argument on some pin. Fewer wires route more easily, and come first.
fn all_wirings(goal: &Goal, pins: &[Pin], arguments: &[usize], constants: &[u64]) -> Vec<[Source; 6]> {
    let mut wirings = vec![[Source::Constant(0); 6]];
    for (done, &pin) in pins.iter().enumerate() {
        let wires = arguments.iter().filter(|&&argument| goal.fits(argument, pin)).map(|&own| Source::Operand(own));
        let constants = if pin.network() == Network::Word { constants } else { &[0, 1] };
        let choices = wires.chain(constants.iter().map(|&number| Source::Constant(number))).collect_vec();
        let unwired =
            |sources: &[Source; 6]| arguments.iter().filter(|&&own| !sources.contains(&Source::Operand(own))).count();
        let extended = wirings.iter().cartesian_product(&choices).map(|(&(mut sources), &choice)| {
            sources[pin.index()] = choice;
            sources
        });
        wirings = extended.filter(|sources| unwired(sources) < pins.len() - done).collect();
    }
    wirings.sort_by_cached_key(|sources| sources.iter().filter(|source| matches!(source, Source::Operand(_))).count());
    wirings
}
