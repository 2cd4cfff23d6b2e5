//! One instruction of a bridge: its expressions join the oracle's operands and results to the implementation.

use cgra_tv_check::bridge::{Assumed, Comparison};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::wiring::Narrower;
use cgra_tv_ir::term::{Op, Term, Terms};
use indexmap::IndexSet;
use itertools::Itertools;

use super::expression::{Declared, Expression, Names, Scope};
use super::file::{Kind, Tie};
use super::function::Function;
use super::implementation::{Implementation, applied};
use super::operands::{Operands, some_of};
use super::oracle::Oracle;
use super::run::Run;
use super::ties::TiedNetlist;
use super::{Library, MAX_CYCLE};

/// Before a name that the oracle has too.
pub const IMPLEMENTATION: &str = "impl.";

pub struct Bound {
    pub oracle: Oracle,
    pub comparisons: Vec<Comparison>,
    pub assumptions: Vec<Assumed>,
    /// The inner values of the implementation.
    pub values: Vec<(Label, Term)>,
    pub registers: Vec<Vec<Term>>,
    pub notes: Vec<String>,
    pub undefined: Undefined,
}

struct Binding<'a> {
    t: &'a Terms,
    operands: &'a Operands<'a>,
    implementation: &'a dyn Implementation,
}

pub fn bind(library: &Library, operands: &Operands) -> Result<Bound> {
    let (t, instruction, side) = (operands.t, operands.instruction, &operands.instruction.implementation);
    let oracle = Oracle::new(library, operands)?;
    if let Kind::Mlir(file) = side.kind("implementation", &instruction.place)? {
        let function = applied(operands, Function::new(t, library.function(file, side, instruction)?)?)?;
        return Binding { t, operands, implementation: &function }.bind(oracle);
    }
    let design = TiedNetlist::new(operands, library.netlist(side)?)?;
    let system = library.system(side, &design);
    let run = Run::new(&design, &system, operands, multiplies_or_divides(t, &oracle));
    Binding { t, operands, implementation: &run }.bind(oracle)
}

/// Whether a scalar result of one instruction has a product or a quotient of two unknown words.
fn multiplies_or_divides(t: &Terms, oracle: &Oracle) -> bool {
    let scalars = oracle.results.values().filter_map(|result| result.lanes.iter().exactly_one().ok());
    let mut nodes = t.cone(scalars.map(|lane| lane.value)).into_iter().map(|term| t.node(term));
    !oracle.is_program
        && nodes.any(|node| {
            matches!(node.op, Op::Mul | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem)
                && !node.operands().iter().any(|&operand| t.is_constant(operand))
        })
}

impl Binding<'_> {
    fn bind(&self, oracle: Oracle) -> Result<Bound> {
        let (t, scope, instruction, implementation) =
            (self.t, self.scope(), self.operands.instruction, self.implementation);
        implementation.require_values(scope)?;
        let latency = instruction.latency.as_ref().map_or(Ok(0), |latency| scope.count(latency, 0..=MAX_CYCLE))?;
        if let Some((name, when)) = instruction.when.iter().find(|(name, _)| !instruction.results.contains_key(*name)) {
            return Err(Error::bad_input(&when.place, format!("{name} is not among the `results`")));
        }
        let (mut narrower, mut comparisons) = (Narrower::new(t), Vec::new());
        for (key, tie) in &instruction.results {
            comparisons.extend(self.comparisons(&oracle, tie, instruction.when.get(key), latency, &mut narrower)?);
        }

        // A condition that reads poison excuses nothing.
        let poison = t.any(instruction.assume.iter().map(|assumed| self.poison(&self.signals_in(assumed))));
        comparisons.iter_mut().for_each(|comparison| comparison.poison = t.or(comparison.poison, poison));
        let mut assumptions = Vec::new();
        for assumed in &instruction.assume {
            let holds = t.or(scope.word(assumed, 0, 1)?, poison);
            assumptions.push(Assumed { holds, text: assumed.text.to_string(), place: assumed.place.clone() });
        }

        let mut notes = oracle.notes.clone();
        notes.extend(self.left_out(&oracle, &comparisons)?);
        notes.extend(implementation.note());
        notes.extend(instruction.fix.iter().map(|(name, value)| format!("{name} is fixed as {}", value.text)));
        notes.extend(instruction.assume.iter().map(|assumed| format!("assumes {}", assumed.text)));
        notes.extend(instruction.when.iter().map(|(name, when)| format!("{name} is compared only when {}", when.text)));
        let (registers, values) = (implementation.registers(), implementation.values(scope));
        Ok(Bound { oracle, comparisons, assumptions, values, registers, notes, undefined: implementation.undefined() })
    }

    fn scope(&self) -> Scope<'_> {
        Scope { names: self, ..self.operands.scope() }
    }

    /// The implementation's name for it, unless it means an operand.
    fn inner<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(IMPLEMENTATION).or(self.operands.get(name).is_none().then_some(name))
    }

    /// The implementation's names in `expression`, and in the definitions that it uses.
    fn signals_in(&self, expression: &Expression) -> Vec<String> {
        let (definitions, mut names, mut next) =
            (&self.operands.instruction.define, IndexSet::<String>::from_iter(expression.names()), 0);
        while let Some(name) = names.get_index(next) {
            names.extend(definitions.get(name).map(Expression::names).unwrap_or_default());
            next += 1;
        }
        names
            .iter()
            .filter(|name| !definitions.contains_key(*name))
            .filter_map(|name| self.inner(name))
            .map(String::from)
            .collect()
    }

    /// The bit that is 1 where one of `signals` has no value.
    fn poison(&self, signals: &[String]) -> Term {
        self.t.any(signals.iter().map(|name| self.implementation.poison(self.t, name, 0..u32::MAX)))
    }

    /// One for each lane that an entry of `results` maps bits of.
    fn comparisons(
        &self,
        oracle: &Oracle,
        tie: &Tie,
        when: Option<&Expression>,
        cycle: u32,
        narrower: &mut Narrower,
    ) -> Result<Vec<Comparison>> {
        let (t, scope) = (self.t, self.scope());
        let declared = |name: &str| Some(Declared { width: oracle.results.get(name)?.width(t), lowest: Some(0) });
        let missing = |name: &str| format!("the oracle has no result {name}, only {}", some_of(oracle.results.keys()));
        let (result, low, width) = scope.target(&tie.target, &declared, &missing)?;
        let (given, signals) = (scope.word(&tie.value, cycle, width)?, self.signals_in(&tie.value));
        if !signals.iter().any(|name| self.implementation.computes(name)) {
            return Err(tie.value.error(format!(
                "nothing that the implementation computes is named; write {IMPLEMENTATION}NAME where the oracle has NAME too"
            )));
        }
        let in_value = self.poison(&signals);
        let in_condition = when.map_or(t.truth(false), |when| self.poison(&self.signals_in(when)));
        let poison = |bits| match &signals[..] {
            [only] if self.inner(tie.value.text.trim()) == Some(only) => self.implementation.poison(t, only, bits),
            _ => in_value,
        };
        let when = t.or(in_condition, when.map_or(Ok(t.truth(true)), |when| scope.word(when, cycle, 1))?);
        let lanes = &oracle.results[&result].lanes;
        let (size, is_vector) = (t.width(lanes[0].value), lanes.len() > 1);
        let mut comparisons = Vec::new();
        for number in low / size..(low + width).div_ceil(size) {
            // The bits of the whole result that are both mapped and in this lane.
            let (first, end) = (low.max(number * size), (low + width).min((number + 1) * size));
            let name = match end - first == size {
                true if is_vector => format!("{result}[{number}]"),
                true => result.clone(),
                false => format!("{result}[{}:{first}]", end - 1),
            };
            let (lane, part) = (lanes[number as usize], |word: Term| t.slice(word, first - number * size, end - first));
            let actual = if is_vector { narrower.part(given, first - low, end - first) } else { given };
            let [expected, actual] =
                [part(lane.value), actual].map(|word| lane.compared.map_or(word, |mask| t.and(word, part(mask))));
            comparisons.push(Comparison {
                result: result.clone(),
                low: first,
                is_lane: is_vector,
                expected,
                actual,
                when: t.and(when, lane.is_specified),
                poison: t.or(poison(first - low..end - first), in_condition),
                name,
                cycle: if tie.value.text.contains('@') { 0 } else { cycle },
                place: tie.value.place.clone(),
            });
        }
        Ok(comparisons)
    }

    /// A note of the results that are not compared in full. Each must be listed in `ignore`.
    fn left_out(&self, oracle: &Oracle, comparisons: &[Comparison]) -> Result<Option<String>> {
        let (instruction, mut left_out) = (self.operands.instruction, Vec::new());
        for (name, outcome) in oracle.results.iter().filter(|(_, outcome)| outcome.is_required) {
            let own =
                comparisons.iter().filter(|part| part.result == *name).sorted_by_key(|part| part.low).collect_vec();
            // How many bits, from the lowest, are mapped without a gap.
            let reach = |reach: u32, part: &&Comparison| {
                if part.low <= reach { reach.max(part.low + self.t.width(part.actual)) } else { reach }
            };
            if own.iter().fold(0, reach) == outcome.width(self.t) {
                continue;
            }
            let what = if own.is_empty() { name.clone() } else { format!("a part of {name}") };
            if !instruction.ignore.contains(name) {
                let problem = format!(
                    "{what} is a result of the oracle for {}: map it in `results`, or list {name} in `ignore`",
                    instruction.name
                );
                return Err(Error::bad_input(&instruction.place, problem));
            }
            left_out.push(what);
        }
        if comparisons.is_empty() {
            return Err(Error::bad_input(&instruction.place, "there are no `results`, so nothing would be checked"));
        }
        Ok((!left_out.is_empty()).then(|| format!("not compared: {}", left_out.join(", "))))
    }
}

impl Names for Binding<'_> {
    fn word(&self, name: &str, cycle: u32) -> Result<Option<Term>> {
        self.inner(name)
            .map_or(Ok(self.operands.get(name)), |name| self.implementation.signal(self.scope(), name, cycle))
    }

    fn lowest_bit(&self, name: &str) -> Option<i128> {
        self.inner(name).map_or(Some(0), |name| self.implementation.lowest_bit(name))
    }

    fn any(&self, width: u32, cycle: u32) -> Term {
        self.operands.any(width, cycle)
    }

    fn missing(&self, name: &str) -> String {
        let (operands, ports) = (self.operands.listed(), self.implementation.listed());
        format!(
            "{name} is no definition, no operand of the oracle ({operands}) and no signal of the implementation ({ports})"
        )
    }
}
