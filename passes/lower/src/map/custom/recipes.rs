//! The spellings of one operation by others. Those that depend on the value of a constant are made here.

use cgra_tv_ir::term::{Terms, mask};
use itertools::Itertools;

use super::operations::{Formula, ON_WORDS, Operation, Operations, distance_bits};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Operand(usize),
    Constant(u64),
    Step(usize),
}

impl Slot {
    pub fn constant(self) -> Option<u64> {
        if let Self::Constant(number) = self { Some(number) } else { None }
    }

    /// The operands of an operation, of which some are constants.
    pub fn all(constants: &[Option<u64>]) -> Vec<Self> {
        constants.iter().enumerate().map(|(at, constant)| constant.map_or(Self::Operand(at), Self::Constant)).collect()
    }
}

/// Builds straight-line code. Equal steps are shared, and constants folded.
pub struct Steps {
    operations: &'static Operations,
    list: Vec<(&'static Operation, Vec<Slot>)>,
}

pub struct Recipe {
    pub steps: Vec<(&'static Operation, Vec<Slot>)>,
    pub result: Slot,
}

impl Recipe {
    pub fn new(operations: &'static Operations, build: impl FnOnce(&mut Steps) -> Slot) -> Self {
        let mut steps = Steps { operations, list: Vec::new() };
        Self { result: build(&mut steps), steps: steps.list }
    }
}

impl Steps {
    pub fn apply(&mut self, name: &str, operands: &[Slot]) -> Slot {
        use Slot::Constant;
        let (operation, word_bits) = (self.operations.named(name), self.operations.word_bits);
        if let Some(constants) = operands.iter().map(|slot| slot.constant()).collect::<Option<Vec<_>>>() {
            let t = Terms::default();
            let numbers = operation
                .parameters
                .iter()
                .zip(constants)
                .map(|(own, number)| t.number(own.network.bits(word_bits), number));
            return Constant(t.as_number(operation.term(&t, &numbers.collect_vec())).expect("constants fold"));
        }
        match (name, operands) {
            ("add" | "mul" | "and" | "or" | "xor" | "umul_high" | "smul_high", &[first @ Constant(_), second]) => {
                self.apply(name, &[second, first])
            }
            ("add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", &[value, Constant(0)])
            | ("mul", &[value, Constant(1)])
            | ("w_select", &[value, Constant(1), Constant(0)]) => value,
            ("and", &[value, Constant(kept)]) if kept == mask(word_bits) => value,
            _ => {
                let known = self.list.iter().position(|(own, slots)| own.name == name && slots == operands);
                Slot::Step(known.unwrap_or_else(|| {
                    self.list.push((operation, operands.into()));
                    self.list.len() - 1
                }))
            }
        }
    }

    fn word_bits(&self) -> u64 {
        self.operations.word_bits.into()
    }

    fn with(&mut self, name: &str, value: Slot, number: u64) -> Slot {
        self.apply(name, &[value, Slot::Constant(number & mask(self.operations.word_bits))])
    }

    fn formula(&mut self, formula: &Formula, parameters: &[Slot]) -> Slot {
        match formula {
            Formula::Parameter(position) => parameters[*position],
            Formula::Number(number) => Slot::Constant(*number),
            Formula::Apply(name, operands) => {
                let operands = operands.iter().map(|operand| self.formula(operand, parameters)).collect_vec();
                self.apply(name, &operands)
            }
        }
    }
}

pub fn is_shift(name: &str) -> bool {
    matches!(name, "shl" | "lshr" | "ashr")
}

pub fn recipes(operation: &Operation, constants: &[Option<u64>]) -> Vec<Recipe> {
    let (name, operands) = (operation.name.as_str(), Slot::all(constants));
    let operations = Operations::of(operation.word_bits);
    let written =
        operation.recipes.iter().map(|formula| Recipe::new(operations, |steps| steps.formula(formula, &operands)));
    match (name, &operands[..]) {
        (_, &[value, Slot::Constant(distance)]) if is_shift(name) => shifts(operations, name, value, distance),
        ("mul", &[value, Slot::Constant(factor)]) => products(operations, value, factor),
        ("umul_high", &[value, Slot::Constant(factor)]) => {
            vec![Recipe::new(operations, |steps| high_product(steps, value, factor))]
        }
        ("smul_high", &[value, Slot::Constant(factor)]) => {
            vec![Recipe::new(operations, |steps| signed_product(steps, value, factor))]
        }
        (_, &[value, distance]) if let Some(shift) = name.strip_suffix("_short") => {
            let barrels = ["", ON_WORDS]
                .map(|prefix| Recipe::new(operations, |steps| barrel(steps, shift, prefix, value, distance)));
            written.chain(barrels).collect()
        }
        _ => written.collect(),
    }
}

fn shifts(operations: &'static Operations, name: &str, value: Slot, distance: u64) -> Vec<Recipe> {
    let top = u64::from(operations.word_bits - 1);
    if distance > top {
        return vec![Recipe::new(operations, |steps| {
            if name == "ashr" { steps.with(name, value, top) } else { Slot::Constant(0) }
        })];
    }
    let in_parts = |parts: Vec<u64>| {
        Recipe::new(operations, |steps| parts.iter().fold(value, |own, &part| steps.with(name, own, part)))
    };
    let strides = [1, 2, 3, 4, 7, 8, 16, 32].into_iter().filter(|&stride| stride < distance);
    let strided = strides.map(|stride| [vec![stride; (distance / stride) as usize], vec![distance % stride]].concat());
    let binary = (0..distance_bits(operations.word_bits)).rev().map(|bit| distance & 1 << bit).collect();
    let mut recipes = strided.chain([binary]).map(in_parts).collect_vec();
    let mut add = |build: &dyn Fn(&mut Steps) -> Slot| recipes.push(Recipe::new(operations, build));
    let sign = 1 << (top - distance);
    let reciprocal = sign << 1;
    match name {
        "shl" => {
            add(&|steps| steps.with("mul", value, 1 << distance));
            add(&|steps| (0..distance).fold(value, |own, _| steps.apply("add", &[own, own])));
        }
        "lshr" => {
            add(&|steps| steps.with("umul_high", value, reciprocal));
            add(&|steps| {
                let shifted = steps.with("ashr", value, distance);
                steps.with("and", shifted, reciprocal - 1)
            });
        }
        _ => {
            if distance > 1 {
                add(&|steps| steps.with("smul_high", value, reciprocal));
            }
            add(&|steps| {
                let shifted = steps.with("lshr", value, distance);
                let biased = steps.with("xor", shifted, sign);
                steps.with("sub", biased, sign)
            });
        }
    }
    recipes
}

fn barrel(steps: &mut Steps, shift: &str, prefix: &str, value: Slot, distance: Slot) -> Slot {
    (0..distance_bits(steps.operations.word_bits)).map(|bit| 1 << bit).fold(value, |own, part| {
        let (bit, shifted) = (steps.with("and", distance, part), steps.with(shift, own, part));
        let stays = steps.apply(&format!("{prefix}zero"), &[bit]);
        steps.apply(&format!("{prefix}select"), &[stays, own, shifted])
    })
}

/// Sums of shifted copies, in binary and with the fewest signed digits. They are shifted each by itself, or in turn.
fn products(operations: &'static Operations, value: Slot, factor: u64) -> Vec<Recipe> {
    let (word_bits, factor) = (u64::from(operations.word_bits), u128::from(factor));
    let binary = (0..word_bits).rev().filter(|position| factor >> position & 1 == 1).map(|position| (position, "add"));
    let signed =
        (0..word_bits).rev().filter_map(|position| match [3 * factor, factor].map(|own| own >> (position + 1) & 1) {
            [1, 0] => Some((position, "add")),
            [0, 1] => Some((position, "sub")),
            _ => None,
        });
    let both = |digits: Vec<(u64, &str)>| {
        let apart = Recipe::new(operations, |steps| {
            digits.iter().sorted_by_key(|digit| digit.1).fold(Slot::Constant(0), |sum, &(position, name)| {
                let addend = steps.with("shl", value, position);
                steps.apply(name, &[sum, addend])
            })
        });
        let in_turn = Recipe::new(operations, |steps| {
            let (sum, rest) = digits.iter().fold((Slot::Constant(0), word_bits), |(sum, above), &(position, name)| {
                let raised = steps.with("shl", sum, above - position);
                (steps.apply(name, &[raised, value]), position)
            });
            steps.with("shl", sum, rest)
        });
        [apart, in_turn]
    };
    [binary.collect(), signed.collect()].into_iter().flat_map(both).collect()
}

/// The sum is halved after each digit. Halving the difference in its place keeps the sum within a word.
fn high_product(steps: &mut Steps, value: Slot, factor: u64) -> Slot {
    let digits = (0..steps.word_bits()).filter(|position| factor >> position & 1 == 1);
    let (sum, done) = digits.fold((Slot::Constant(0), 0), |(sum, done), position| {
        let sum = steps.with("lshr", sum, position - done);
        let gap = steps.apply("sub", &[value, sum]);
        let half_gap = steps.with("lshr", gap, 1);
        (steps.apply("add", &[half_gap, sum]), position + 1)
    });
    steps.with("lshr", sum, steps.word_bits() - done)
}

fn signed_product(steps: &mut Steps, value: Slot, factor: u64) -> Slot {
    let top = steps.word_bits() - 1;
    let (unsigned, sign) = (steps.with("umul_high", value, factor), steps.with("ashr", value, top));
    let excess = steps.with("and", sign, factor);
    let corrected = steps.apply("sub", &[unsigned, excess]);
    if factor >> top == 1 { steps.apply("sub", &[corrected, value]) } else { corrected }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::term::Term;
    use cgra_tv_solve::{Claim, Prover};

    use super::*;

    fn is_right(operation: &Operation, constants: &[Option<u64>], recipe: &Recipe) -> bool {
        let (goal, mut results, word_bits) = (operation.goal(constants), Vec::new(), operation.word_bits);
        let t = &goal.terms;
        let term = |slot: Slot, width: u32, results: &[Term]| match slot {
            Slot::Operand(position) => goal.operands[position],
            Slot::Constant(number) => t.number(width, number),
            Slot::Step(position) => results[position],
        };
        let mut claims = Vec::new();
        for (step, slots) in &recipe.steps {
            let mut operands = Vec::new();
            for (&slot, parameter) in slots.iter().zip(&step.parameters) {
                let width = parameter.network.bits(word_bits);
                let operand = term(slot, width, &results);
                claims.push(Claim::always(t, operand, t.zext(t.slice(operand, 0, parameter.bits), width)));
                operands.push(operand);
            }
            results.push(step.term(t, &operands));
        }
        let when = match operation.name.ends_with("_short") {
            true => t.ult(goal.operands[1], t.number(word_bits, word_bits.into())),
            false => t.truth(true),
        };
        claims.push(Claim { before: goal.result, after: term(recipe.result, t.width(goal.result), &results), when });
        Prover::default().prove(t, &claims).is_proved()
    }

    #[test]
    fn every_recipe_computes_its_operation() {
        for word_bits in [5, 16] {
            let (operations, top) = (Operations::of(word_bits), u64::from(word_bits - 1));
            let general = operations.all().map(|operation| (operation, vec![None; operation.parameters.len()]));
            let shifts = itertools::iproduct!(["shl", "lshr", "ashr"], [1, 2, top * 3 / 4, top, top + 1]);
            let factors = [0, 7, 1 << top, 0xf00b & mask(word_bits)];
            let products = itertools::iproduct!(["mul", "umul_high", "smul_high"], factors);
            let specific =
                shifts.chain(products).map(|(name, number)| (operations.named(name), vec![None, Some(number)]));
            for (operation, constants) in general.chain(specific) {
                for (number, recipe) in recipes(operation, &constants).iter().enumerate() {
                    let name = &operation.name;
                    assert!(
                        is_right(operation, &constants, recipe),
                        "recipe {number} of {name} {constants:?} on i{word_bits}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_recipe_of_another_operation_is_refuted() {
        let operations = Operations::of(16);
        let recipe = recipes(operations.named("umin"), &[None; 2]).remove(0);
        assert!(!is_right(operations.named("smin"), &[None; 2], &recipe));
    }
}
