//! Finds an instruction and a wiring with which one PE meets a goal for all operands.
//!
//! Both proposers are guided by counterexamples. An answer depends only on the PE and the goal, so a run gives the same
//! design with and without the cache.

use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::Pe;
use cgra_tv_solve::{Engine, Prover};
use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::goal::{Goal, Rule};
use super::modes::{Coverage, Modes};
use super::operations::{ON_WORDS, Operation, Operations};
use super::solve::{Answer, TIME_LIMIT, solve};

pub struct Synthesizer {
    pub pe: Pe,
    modes: Modes,
    prover: Prover,
    cache: Cache,
    /// Of this run, so every rule here is proved.
    answers: FxHashMap<String, Answer>,
}

impl Synthesizer {
    pub fn new(pe: Pe) -> Self {
        let prover = Prover::new(Engine::Auto, TIME_LIMIT);
        let mut this =
            Self { pe, modes: Modes::new(pe), prover, cache: Cache::open(pe), answers: FxHashMap::default() };
        if let [Some(words), Some(bits)] = Network::ALL.map(|network| this.cache.instructions(network)) {
            words.iter().for_each(|instruction| this.modes.add(instruction, Network::Word));
            bits.iter().for_each(|instruction| this.modes.add(instruction, Network::Bit));
            return this;
        }
        this.modes.enumerate();
        if this.coverage() == Coverage::Learnt {
            let operations = Operations::of(pe.word_bits()).all();
            operations.filter(|operation| !operation.name.starts_with(ON_WORDS)).for_each(|own| this.learn(own));
        }
        this.cache.keep_instructions(Network::ALL.map(|network| this.modes.instructions(network).collect()));
        this
    }

    pub fn coverage(&self) -> Coverage {
        self.modes.coverage
    }

    fn learn(&mut self, operation: &Operation) {
        if self.modes.search(&operation.general_goal(), &self.prover).is_none()
            && let Answer::Found(rule) = self.operation_by_solver(operation, &vec![None; operation.parameters.len()])
        {
            Network::ALL.into_iter().for_each(|network| self.modes.add(&rule.instruction, network));
        }
    }

    /// Among the known instructions, with likely constants. It is quick.
    pub fn by_trial(&mut self, goal: &Goal) -> Option<Rule> {
        let search =
            |this: &mut Self, goal: &Goal| this.modes.search(goal, &this.prover).map_or(Answer::None, Answer::Found);
        self.remembered("trial", goal, search).rule()
    }

    /// As [`Self::by_trial`], with `number` as the instruction's immediate.
    pub fn by_immediate(&mut self, goal: &Goal, number: u64) -> Option<Rule> {
        let search = |this: &mut Self, goal: &Goal| {
            this.modes.search_with_immediate(goal, number, &this.prover).map_or(Answer::None, Answer::Found)
        };
        self.remembered(&format!("immediate {number}"), goal, search).rule()
    }

    /// Among all instructions and all constants.
    pub fn by_solver(&mut self, goal: &Goal) -> Answer {
        match self.pe {
            Pe::Custom(_) => self.remembered("solver", goal, |this, goal| solve(this.pe, goal)),
            _ => Answer::None,
        }
    }

    /// The solver takes long to rule a float operation out, so those are found only by trial.
    pub fn operation_by_solver(&mut self, operation: &Operation, constants: &[Option<u64>]) -> Answer {
        if operation.is_on_floats() { Answer::None } else { self.by_solver(&operation.goal(constants)) }
    }

    fn remembered(&mut self, method: &str, goal: &Goal, search: impl FnOnce(&mut Self, &Goal) -> Answer) -> Answer {
        let key = format!("{method} {}", &goal.digest()[..32]);
        if let Some(known) = self.answers.get(&key) {
            return known.clone();
        }
        let is_sound = |answer: &Answer| match answer {
            Answer::Found(rule) => goal.clone().is_met_by(self.pe, rule, &self.prover),
            _ => true,
        };
        let answer = self.cache.answer(&key, goal.network()).filter(is_sound).unwrap_or_else(|| {
            let started = std::time::Instant::now();
            let answer = search(self, &goal.clone());
            log::debug!("{key}: found {} after {:?}", matches!(answer, Answer::Found(_)), started.elapsed());
            self.cache.keep(&key, &answer);
            answer
        });
        self.answers.insert(key, answer.clone());
        answer
    }
}
