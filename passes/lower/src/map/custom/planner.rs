//! The cheapest way to an operation: one PE, or a recipe whose steps have ways of their own.

use std::sync::Arc;

use cgra_tv_fabric::pe::Pe;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::goal::Rule;
use super::modes::Coverage;
use super::operations::{Operation, Operations};
use super::recipes::{Recipe, Slot, is_shift, recipes};
use super::synthesis::Synthesizer;

/// How deep recipes nest. It also ends the circles among them.
const MAX_DEPTH: u32 = 9;

pub enum Way {
    /// With the name of what it computes.
    One(&'static str, Rule),
    Several {
        steps: Vec<(Arc<Way>, Vec<Slot>)>,
        result: Slot,
        pes: usize,
    },
}

impl Way {
    pub fn pes(&self) -> usize {
        if let Self::Several { pes, .. } = self { *pes } else { 1 }
    }

    /// What its PEs compute.
    pub fn names(&self) -> Vec<&'static str> {
        match self {
            Self::One(name, _) => vec![name],
            Self::Several { steps, .. } => steps.iter().flat_map(|(way, _)| way.names()).unique().collect(),
        }
    }
}

/// An operation, and those of its operands that are constants.
type Instance = (&'static str, Vec<Option<u64>>);

#[derive(Clone)]
enum Options {
    Direct(Arc<Way>),
    Recipes(Arc<[Recipe]>),
}

pub struct Planner {
    pub operations: &'static Operations,
    pub synthesizer: Synthesizer,
    options: FxHashMap<Instance, Options>,
    ways: FxHashMap<(Instance, u32), Option<Arc<Way>>>,
}

impl Planner {
    pub fn new(pe: Pe) -> Self {
        Self {
            operations: Operations::of(pe.word_bits()),
            synthesizer: Synthesizer::new(pe),
            options: FxHashMap::default(),
            ways: FxHashMap::default(),
        }
    }

    /// Before it gives up on a step, it asks the solver for that.
    pub fn plan(&mut self, recipe: &Recipe) -> Option<Arc<Way>> {
        self.follow(recipe, |this, operation, constants| {
            this.way(operation, constants, MAX_DEPTH).or_else(|| {
                let rule = this.synthesizer.operation_by_solver(operation, constants).rule()?;
                Some(Way::One(&operation.name, rule).into())
            })
        })
    }

    /// One operation, with those of its operands that are constants.
    pub fn plan_operation(&mut self, name: &str, constants: &[Option<u64>]) -> Option<Arc<Way>> {
        self.plan(&Recipe::new(self.operations, |steps| steps.apply(name, &Slot::all(constants))))
    }

    fn follow(
        &mut self,
        recipe: &Recipe,
        way_to: impl Fn(&mut Self, &'static Operation, &[Option<u64>]) -> Option<Arc<Way>>,
    ) -> Option<Arc<Way>> {
        let step = |(operation, slots): &(&'static Operation, Vec<Slot>)| {
            Some((way_to(self, operation, &slots.iter().map(|slot| slot.constant()).collect_vec())?, slots.clone()))
        };
        let steps: Vec<_> = recipe.steps.iter().map(step).collect::<Option<_>>()?;
        Some(Way::Several { pes: steps.iter().map(|(way, _)| way.pes()).sum(), steps, result: recipe.result }.into())
    }

    fn way(&mut self, operation: &'static Operation, constants: &[Option<u64>], depth: u32) -> Option<Arc<Way>> {
        let recipes = match self.options(operation, constants) {
            Options::Direct(way) => return Some(way),
            Options::Recipes(recipes) => recipes,
        };
        let (key, below) = (((operation.name.as_str(), constants.to_vec()), depth), depth.checked_sub(1)?);
        if let Some(known) = self.ways.get(&key) {
            return known.clone();
        }
        let mut best: Option<Arc<Way>> = None;
        for recipe in recipes.iter() {
            let bound = best.as_ref().map_or(usize::MAX, |best| best.pes());
            if recipe.steps.len() < bound {
                let way = self.follow(recipe, |this, step, constants| this.way(step, constants, below));
                best = way.filter(|way| way.pes() < bound).or(best);
            }
        }
        self.ways.insert(key, best.clone());
        best
    }

    fn options(&mut self, operation: &'static Operation, constants: &[Option<u64>]) -> Options {
        let instance = (operation.name.as_str(), constants.to_vec());
        if let Some(known) = self.options.get(&instance) {
            return known.clone();
        }
        let general = vec![None; constants.len()];
        let options = match (constants != general).then(|| self.options(operation, &general)) {
            Some(direct @ Options::Direct(_)) => direct,
            _ => match self.rule(operation, constants) {
                Some(rule) => Options::Direct(Way::One(&operation.name, rule).into()),
                None => Options::Recipes(recipes(operation, constants).into()),
            },
        };
        self.options.insert(instance, options.clone());
        options
    }

    /// The solver is slow to say no, so it is asked only where an instruction that was not tried is likely.
    fn rule(&mut self, operation: &Operation, constants: &[Option<u64>]) -> Option<Rule> {
        let (goal, is_general) = (operation.goal(constants), constants.iter().all(Option::is_none));
        let word_bits = u64::from(operation.word_bits);
        let distance = match operation.name.as_str() {
            "umul_middle" | "smul_middle" if is_general => Some(word_bits / 2),
            "umul_high" | "smul_high" if is_general => Some(word_bits),
            name => is_shift(name).then(|| constants[1]).flatten().filter(|&distance| distance < word_bits),
        };
        self.synthesizer.by_trial(&goal).or_else(|| match self.synthesizer.coverage() {
            Coverage::Opcodes => self.synthesizer.by_immediate(&goal, distance?),
            Coverage::Learnt if is_general || distance.is_some() => {
                self.synthesizer.operation_by_solver(operation, constants).rule()
            }
            _ => None,
        })
    }
}
