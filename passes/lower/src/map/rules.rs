//! What one PE can compute, found by running every instruction of its model on every wiring of its pins.
//!
//! Functions are told apart by their values on fixed inputs. That only proposes a rule; it is used once proved.

use std::sync::OnceLock;

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{LASSEN_WORD_BITS, Pe, Pin};
use cgra_tv_ir::term::{Bits, Copier, Term, Terms};
use cgra_tv_solve::{Claim, Prover, Simulation};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// Constants that switch a part of a fused operation off.
const IDENTITIES: [u64; 3] = [0, 0xffff, 0x8000];
const LANES: usize = 192;
/// How many rules with the right signature are tried.
const MAX_ATTEMPTS: usize = 8;

/// What a rule puts on a pin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Constant(u64),
    /// The function's argument in the position of this pin.
    Argument(Pin),
}

#[derive(Clone)]
pub struct Rule {
    pub instruction: Bits,
    pub sources: [Source; 6],
}

pub struct Rules {
    pub pe: Pe,
    prover: Prover,
    /// By network, and then by signature.
    tables: [OnceLock<FxHashMap<u64, Vec<Rule>>>; 2],
}

/// Functions of three words and three bits.
pub struct Functions<'a> {
    pub terms: &'a Terms,
    pub arguments: [Term; 6],
    simulation: Simulation<'a>,
    found: FxHashMap<Term, Option<Rule>>,
}

impl<'a> Functions<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        let arguments = Pin::ALL.map(|pin| terms.variable(pin.network().bits(LASSEN_WORD_BITS)));
        Self { terms, arguments, simulation: Simulation::new(terms, &arguments, LANES), found: FxHashMap::default() }
    }

    fn source(&self, pin: Pin, source: Source) -> Term {
        match source {
            Source::Constant(value) => self.terms.number(pin.network().bits(LASSEN_WORD_BITS), value),
            Source::Argument(position) => self.arguments[position.index()],
        }
    }

    /// A proved way for one PE to compute `function`.
    pub fn rule_for(&mut self, function: Term, rules: &Rules) -> Option<Rule> {
        if let Some(known) = self.found.get(&function) {
            return known.clone();
        }
        let (terms, network) = (self.terms, Network::carrying(self.terms.width(function)));
        let table = rules.tables[network as usize].get_or_init(|| search(rules.pe, network));
        let candidates = table.get(&self.simulation.signature(function)).into_iter().flatten();
        let is_proved = |rule: &&Rule| {
            let operands = Pin::ALL.map(|pin| self.source(pin, rule.sources[pin.index()]));
            let result = rules.pe.compute(terms, terms.constant(&rule.instruction), operands)[network as usize];
            rules.prover.prove(terms, &[Claim::always(terms, function, result)]).is_proved()
        };
        let rule = candidates.take(MAX_ATTEMPTS).find(is_proved).cloned();
        self.found.insert(function, rule.clone());
        rule
    }
}

impl Rules {
    pub fn new(pe: Pe) -> Self {
        Self { pe, prover: Prover::default(), tables: Default::default() }
    }
}

fn search(pe: Pe, network: Network) -> FxHashMap<u64, Vec<Rule>> {
    let terms = Terms::default();
    let mut functions = Functions::new(&terms);
    let (mut table, mut seen) = (FxHashMap::<u64, Vec<Rule>>::default(), FxHashSet::default());
    let mut general = FxHashSet::default();
    for instruction in pe.instructions(network) {
        let result = pe.compute(&terms, terms.constant(&instruction), functions.arguments)[network as usize];
        let variables = terms.variables([result]);
        if !general.insert(result) || variables.iter().any(|variable| !functions.arguments.contains(variable)) {
            continue;
        }
        let reads = |pin: Pin| variables.contains(&functions.arguments[pin.index()]);
        let reads_words = Pin::ALL.into_iter().any(|pin| pin.network() == Network::Word && reads(pin));
        let choices = |pin: Pin| match pin.network() {
            _ if !reads(pin) => vec![Source::Constant(0)],
            Network::Word => IDENTITIES
                .map(Source::Constant)
                .into_iter()
                .chain(Pin::ALL[..3].iter().map(|&word| Source::Argument(word)))
                .collect(),
            Network::Bit if reads_words => vec![Source::Constant(0), Source::Constant(1), Source::Argument(pin)],
            // The look-up tables are closed under any other wiring.
            Network::Bit => vec![Source::Argument(pin)],
        };
        for sources in Pin::ALL.map(choices).into_iter().multi_cartesian_product() {
            let mut copier = Copier::new(&terms, &terms);
            Pin::ALL.into_iter().for_each(|pin| {
                copier.bind(functions.arguments[pin.index()], functions.source(pin, sources[pin.index()]))
            });
            let function = copier.copy(result);
            if seen.insert(function) {
                let rule = Rule { instruction: instruction.clone(), sources: std::array::from_fn(|pin| sources[pin]) };
                table.entry(functions.simulation.signature(function)).or_default().push(rule);
            }
        }
    }
    // Fewer wires route more easily.
    table.values_mut().for_each(|rules| {
        rules.sort_by_key(|rule| rule.sources.iter().filter(|source| matches!(source, Source::Argument(_))).count())
    });
    table
}
