//! A function that one PE should compute, and a rule that says how.

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::term::{Bits, Term, Terms, mask};
use cgra_tv_solve::{Claim, Prover, Simulation};
use itertools::Itertools;

#[derive(Clone)]
pub struct Goal {
    pub terms: Terms,
    /// As wide as its network. One that is a constant is part of the function, and on no pin.
    pub operands: Vec<Term>,
    pub result: Term,
    pub word_bits: u32,
}

pub struct Builder {
    word_bits: u32,
    terms: Terms,
    operands: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Source {
    Constant(u64),
    /// By its position among the goal's.
    Operand(usize),
}

#[derive(Clone)]
pub struct Rule {
    /// Without the pins' fields.
    pub instruction: Bits,
    pub sources: [Source; 6],
    pub network: Network,
}

/// The operands of a goal, and its result for them.
pub type Example = (Vec<u64>, u64);

impl Builder {
    /// Only its low `bits` may be set.
    pub fn argument(&mut self, network: Network, bits: u32) -> Term {
        self.operand(self.terms.zext(self.terms.variable(bits), network.bits(self.word_bits)))
    }

    pub fn constant(&mut self, network: Network, number: u64) -> Term {
        self.operand(self.terms.number(network.bits(self.word_bits), number))
    }

    fn operand(&mut self, term: Term) -> Term {
        self.operands.push(term);
        term
    }

    pub fn finish(self, result: impl FnOnce(&Terms) -> Term) -> Goal {
        Goal { result: result(&self.terms), terms: self.terms, operands: self.operands, word_bits: self.word_bits }
    }
}

impl Goal {
    pub fn builder(word_bits: u32) -> Builder {
        Builder { word_bits, terms: Terms::default(), operands: Vec::new() }
    }

    pub fn network(&self) -> Network {
        Network::carrying(self.terms.width(self.result))
    }

    pub fn digest(&self) -> String {
        let roots = [&self.operands[..], &[self.result]].concat();
        self.terms.digest(&self.terms.variables(roots.iter().copied()), &roots)
    }

    /// The positions of the operands that must be on pins.
    pub fn arguments(&self) -> Vec<usize> {
        let cone = self.terms.cone([self.result]);
        self.operands.iter().positions(|&operand| !self.terms.is_constant(operand) && cone.contains(&operand)).collect()
    }

    pub fn fits(&self, operand: usize, pin: Pin) -> bool {
        self.operands
            .get(operand)
            .is_some_and(|&operand| self.terms.width(operand) == pin.network().bits(self.word_bits))
    }

    pub fn examples(&self, count: usize) -> Vec<Example> {
        let roots = [&self.operands[..], &[self.result]].concat();
        let mut simulation = Simulation::new(&self.terms, &roots, count);
        let lanes = roots.iter().map(|&root| simulation.words(root).to_vec()).collect_vec();
        let (results, operands) = lanes.split_last().expect("a result");
        (0..count).map(|lane| (operands.iter().map(|words| words[lane]).collect(), results[lane])).collect()
    }

    /// What is on each pin. The rule's sources fit their pins.
    pub fn wired(&self, rule: &Rule) -> [Term; 6] {
        Pin::ALL.map(|pin| match rule.sources[pin.index()] {
            Source::Constant(number) => self.terms.number(pin.network().bits(self.word_bits), number),
            Source::Operand(position) => self.operands[position],
        })
    }

    /// That `rule` gives the result, for all operands and whatever the PE leaves undefined.
    pub fn claim(&self, pe: Pe, rule: &Rule) -> Claim {
        let results = pe.compute(&self.terms, self.terms.constant(&rule.instruction), self.wired(rule));
        Claim::always(&self.terms, self.result, results[self.network() as usize])
    }

    /// For a rule that may be anything.
    pub fn is_met_by(&self, pe: Pe, rule: &Rule, prover: &Prover) -> bool {
        let fits = |pin: Pin| match rule.sources[pin.index()] {
            Source::Constant(number) => number <= mask(pe.width(pin.network())),
            Source::Operand(position) => self.fits(position, pin),
        };
        Pin::ALL.into_iter().all(fits) && prover.prove(&self.terms, &[self.claim(pe, rule)]).is_proved()
    }
}
