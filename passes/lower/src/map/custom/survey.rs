//! What a PE can do, and which operations it lacks.

use cgra_tv_dialects::design::{Kind, Port, Primitive};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Pe, Pin};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::to_signed;
use itertools::Itertools;
use serde::Serialize;

use super::goal::{Rule, Source};
use super::operations::{ON_WORDS, Operation};
use super::planner::{Planner, Way};
use super::recipes::is_shift;
use super::solve::Answer;
use crate::graph::Dataflow;

/// For an operation that is listed with a constant, since that may give it a way.
const EXAMPLE: u64 = 5;
const DIVISIONS: [Primitive; 4] = [Primitive::Udiv, Primitive::Urem, Primitive::Sdiv, Primitive::Srem];

#[derive(Serialize)]
pub struct Ability {
    pub operation: String,
    pub pes: usize,
    /// The instruction and the wiring of one PE, or the operations of several.
    pub how: String,
}

#[derive(Default, Serialize)]
pub struct Survey {
    pub abilities: Vec<Ability>,
    pub lacks: Vec<String>,
    /// Those that it lacks, for which the solver did not rule out a single instruction in time.
    pub undecided: Vec<String>,
}

pub fn survey(pe: Pe) -> Survey {
    let (mut planner, mut survey) = (Planner::new(pe), Survey::default());
    let operations = planner.operations;
    for operation in operations.all().filter(|own| !own.name.starts_with(ON_WORDS)) {
        let name = operation.name.as_str();
        if operation.is_primitive() || ["both", "either", "differ"].contains(&name) {
            survey.add_operation(&mut planner, operation);
        } else if operation.recipes.is_empty() && name != "widen" && !name.ends_with("_short") {
            let rule = planner.synthesizer.by_trial(&operation.general_goal());
            survey.abilities.extend(rule.map(|rule| ability(pe, name.into(), &Way::One("", rule))));
        }
    }
    for (primitive, divisor) in DIVISIONS.into_iter().cartesian_product([None, Some(EXAMPLE)]) {
        let operation = with_constant(primitive.name(), divisor);
        match division(&mut planner, primitive, divisor) {
            Some(pes) => {
                let how = divisor.map_or("long division", |_| "by its reciprocal").into();
                survey.abilities.push(Ability { operation, pes, how });
            }
            None => survey.lacks.push(operation),
        }
    }
    survey
}

impl Survey {
    fn add_operation(&mut self, planner: &mut Planner, operation: &'static Operation) {
        let (pe, name) = (planner.synthesizer.pe, spelling(&operation.name));
        let twin = planner.operations.find(&format!("{ON_WORDS}{}", operation.name));
        let mut plan = |operation: &Operation, constant: Option<u64>| {
            let mut constants = vec![None; operation.parameters.len()];
            constants[operation.parameters.len() - 1] = constant;
            planner.plan_operation(&operation.name, &constants)
        };
        let general = plan(operation, None);
        let other = match twin {
            _ if general.as_ref().is_some_and(|way| way.pes() == 1) => None,
            Some(twin) => plan(twin, None).map(|way| (format!("{name}, bits as words"), way)),
            None if is_shift(&name) || name.contains("mul") && name != "fmul" => {
                plan(operation, Some(EXAMPLE)).map(|way| (with_constant(&name, Some(EXAMPLE)), way))
            }
            None => None,
        };
        let other = other.filter(|(_, other)| general.as_ref().is_none_or(|general| other.pes() < general.pes()));
        if general.is_none() && other.as_ref().is_none_or(|(label, _)| !label.ends_with("words")) {
            let answer = planner.synthesizer.operation_by_solver(operation, &vec![None; operation.parameters.len()]);
            let is_open = matches!(answer, Answer::Undecided);
            self.undecided.extend(is_open.then(|| name.clone()));
            self.lacks.push(name.clone());
        }
        let ways = general.map(|way| (name, way)).into_iter().chain(other);
        self.abilities.extend(ways.map(|(label, way)| ability(pe, label, &way)));
    }
}

/// As `dataflow` has it.
fn spelling(name: &str) -> String {
    match name.trim_start_matches(ON_WORDS) {
        "both" => "bit_and",
        "either" => "bit_or",
        "differ" => "bit_xor",
        name => name,
    }
    .into()
}

fn with_constant(name: &str, constant: Option<u64>) -> String {
    constant.map_or(name.into(), |number| format!("{name} by {number}"))
}

fn ability(pe: Pe, operation: String, way: &Way) -> Ability {
    let name = operation.split([',', ' ']).next().unwrap_or_default();
    let is_itself = |way: &Way| matches!(way, Way::One(own, _) if spelling(own) == name);
    let how = match way {
        Way::One(_, rule) => wiring(pe, rule),
        Way::Several { steps, .. }
            if let [(only, _)] = &steps[..]
                && is_itself(only) =>
        {
            return ability(pe, operation, only);
        }
        _ => format!("from {}", way.names().into_iter().map(spelling).unique().format(", ")),
    };
    Ability { operation, pes: way.pes(), how }
}

fn wiring(pe: Pe, rule: &Rule) -> String {
    let name = |pin: Pin| match pe {
        Pe::Custom(custom) => custom.pins.iter().find(|(own, _)| *own == pin).map_or("", |(_, name)| name),
        _ => pin.name(),
    };
    let pins = pe.pins().filter_map(|pin| match rule.sources[pin.index()] {
        Source::Constant(0) => None,
        Source::Constant(number) => Some(format!("{} = {}", name(pin), to_signed(number, pe.word_bits()))),
        Source::Operand(position) => Some(format!("{} = #{}", name(pin), position + 1)),
    });
    format!("{}; {}", pe.describe(&rule.instruction, rule.network), pins.format(", "))
}

/// The PEs that a kernel of one division takes.
fn division(planner: &mut Planner, primitive: Primitive, divisor: Option<u64>) -> Option<usize> {
    let word_bits = planner.operations.word_bits;
    let mut graph = Dataflow::new(word_bits, &Place::default());
    let port = Port { name: String::new(), port_type: PortType::Integer(word_bits), cycle: 0, transfer: None };
    let [dividend, other] = [(); 2].map(|()| graph.node(Kind::Input(port.clone()), Vec::new(), Network::Word));
    let divisor = divisor.map_or(other, |number| graph.word(number));
    let result = graph.binary(primitive, dividend, divisor);
    graph.node(Kind::Output(port), vec![result], Network::Word);
    let (pe, design) = (planner.synthesizer.pe, graph.finish().ok()?);
    let mapped = match pe {
        Pe::Custom(_) => super::map(&design, planner),
        _ => crate::map::map(&design, &crate::map::Mapper::new(pe)),
    };
    Some(mapped.ok()?.nodes.iter().filter(|node| matches!(node.kind, Kind::Pe { .. })).count())
}
