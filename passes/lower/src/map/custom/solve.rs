//! Proposes rules with the solver: an instruction, a wiring and constants that are right on every counterexample so far.

use std::time::{Duration, Instant};

use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::term::{Assignment, Bits, Copier, Term, Terms, Value};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover};
use itertools::Itertools;

use super::goal::{Goal, Rule, Source};
use super::modes::{JUNK, Template};

/// For one goal.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Answer {
    /// It is proved.
    Found(Rule),
    None,
    Undecided,
}

impl Answer {
    pub fn rule(self) -> Option<Rule> {
        if let Self::Found(rule) = self { Some(rule) } else { None }
    }
}

/// What the solver chooses for a pin: for each argument that fits it, whether it is on it, and otherwise a constant.
struct Choice {
    wires: Vec<(usize, Term)>,
    constant: Term,
}

pub fn solve(pe: Pe, goal: &Goal) -> Answer {
    let (t, network, deadline) = (&goal.terms, goal.network(), Instant::now() + TIME_LIMIT);
    let prover = || Prover::new(Engine::Auto, deadline.saturating_duration_since(Instant::now()));
    let (template, arguments) = (Template::new(t, pe), goal.arguments());
    let choices = Pin::ALL.map(|pin| {
        let fitting = arguments.iter().filter(|&&own| goal.fits(own, pin) && pe.pins().contains(&pin));
        Choice {
            wires: fitting.map(|&own| (own, t.variable(1))).collect(),
            constant: t.variable(pe.width(pin.network())),
        }
    });
    let mut wired = Copier::new(t, t);
    for (&pin, Choice { wires, constant }) in template.pins.iter().zip(&choices) {
        wired.bind(pin, wires.iter().fold(*constant, |other, &(own, is_on)| t.ite(is_on, goal.operands[own], other)));
    }
    let given = wired.copy(template.results[network as usize]);
    let inputs = [t.variables(goal.operands.iter().copied()), template.arbitrary.clone()].concat();
    let is_right_on = |example: &Assignment| {
        let mut copier = Copier::new(t, t);
        inputs.iter().for_each(|&input| copier.bind(input, t.constant(&value_of(example, input, t.width(input)))));
        copier.copy(t.eq(given, goal.result))
    };
    let is_wired = |own: &usize| {
        t.any(choices.iter().flat_map(|choice| &choice.wires).filter(|wire| wire.0 == *own).map(|wire| wire.1))
    };
    let is_unshared = |choice: &Choice| {
        t.all(choice.wires.iter().array_combinations().map(|[one, other]| t.not(t.and(one.1, other.1))))
    };
    // Zeros pin the constants down, and noise the operation.
    let first = [0, JUNK].map(|seed| {
        let value =
            |(at, &input): (usize, &Term)| (input, Value::Bits(Bits::new(t.width(input), seed >> (at * 13 % 48))));
        is_right_on(&inputs.iter().enumerate().map(value).collect())
    });
    let mut wanted = t.all(arguments.iter().map(is_wired).chain(choices.iter().map(is_unshared)).chain(first));
    loop {
        let model = match prover().prove_whole(t, &[Claim::always(t, wanted, t.truth(false))]) {
            Outcome::Proved => return Answer::None,
            Outcome::Unknown(_) => return Answer::Undecided,
            Outcome::Refuted { assignment, .. } => assignment,
        };
        let chosen = |variable: Term| value_of(&model, variable, t.width(variable));
        let sources = choices.each_ref().map(|Choice { wires, constant }| {
            let wire = wires.iter().find(|wire| !chosen(wire.1).is_zero());
            wire.map_or(Source::Constant(chosen(*constant).low_u64()), |wire| Source::Operand(wire.0))
        });
        let instruction = t.zext(t.constant(&chosen(template.control)), pe.instruction_width());
        let rule = Rule { instruction: t.as_constant(instruction).expect("constants fold"), sources, network };
        let mut configured = Copier::new(t, t);
        configured.bind(template.control, t.constant(&chosen(template.control)));
        template.pins.iter().zip(goal.wired(&rule)).for_each(|(&pin, source)| configured.bind(pin, source));
        let result = configured.copy(template.results[network as usize]);
        match prover().prove(t, &[Claim::always(t, goal.result, result)]) {
            Outcome::Proved => return Answer::Found(plainest(pe, rule)),
            Outcome::Unknown(_) => return Answer::Undecided,
            Outcome::Refuted { assignment, .. } => wanted = t.and(wanted, is_right_on(&assignment)),
        }
    }
}

fn value_of(assignment: &Assignment, variable: Term, width: u32) -> Bits {
    assignment.get(&variable).map_or(Bits::new(width, 0), |value| value.bits().clone())
}

/// Without the bits that change nothing, and the wires to pins that are not read.
fn plainest(pe: Pe, mut rule: Rule) -> Rule {
    let t = &Terms::default();
    let template = Template::new(t, pe);
    let result = template.with_instruction(t, &rule.instruction, rule.network);
    for bit in (0..pe.control_bits()).rev() {
        let plainer = rule.instruction.with_field(bit, 1, 0);
        if plainer != rule.instruction && template.with_instruction(t, &plainer, rule.network) == result {
            rule.instruction = plainer;
        }
    }
    let read = t.variables([result]);
    template.pins.iter().positions(|pin| !read.contains(pin)).for_each(|idle| rule.sources[idle] = Source::Constant(0));
    rule
}
