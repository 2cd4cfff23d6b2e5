//! One instruction of a bridge: its expressions join the oracle's operands and results to the implementation.

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::bridge::expression::{Declared, Expression, Names, Scope};
use crate::bridge::file::Tie;
use crate::bridge::implementation::Implementation;
use crate::bridge::library::Library;
use crate::bridge::operands::{Operands, some_of};
use crate::bridge::oracle::Oracle;
use crate::bridge::run::Driver;
use crate::bridge::words::{MAX_CYCLE, Narrower};

/// Before a name that the oracle has too.
pub const IMPLEMENTATION: &str = "impl.";

/// Some bits of one lane of a result.
#[derive(Clone)]
pub struct Piece {
    pub result: String,
    pub lane: Option<usize>,
    /// In the whole result.
    pub low: u32,
    pub wanted: Term,
    pub given: Term,
    /// The bit that is 1 where they are compared.
    pub when: Term,
    /// The bit that is 1 where the implementation gives no value.
    pub poison: Term,
    /// As the user would call it.
    pub name: String,
    pub expression: Expression,
}

pub struct Bound {
    pub oracle: Oracle,
    pub pieces: Vec<Piece>,
    pub assumptions: Vec<(Term, Expression)>,
    pub values: Vec<(Label, Term)>,
    pub latency: u32,
    pub notes: Vec<String>,
    pub undefined: Undefined,
}

struct Binding<'a> {
    t: &'a Terms,
    operands: &'a Operands<'a>,
    implementation: Implementation<'a>,
}

pub fn bind(library: &Library, operands: &Operands) -> Result<Bound> {
    let (instruction, oracle) = (operands.instruction, Oracle::new(library, operands)?);
    let binding = Binding { t: operands.t, operands, implementation: Implementation::new(library, operands)? };
    binding.implementation.require_values(&binding)?;
    let scope = binding.scope();
    let latency = instruction.latency.as_ref().map_or(Ok(0), |latency| scope.count(latency, 0..=MAX_CYCLE))?;
    if let Some((name, when)) = instruction.when.iter().find(|(name, _)| !instruction.results.contains_key(*name)) {
        return Err(Error::bad_input(&when.place, format!("{name} is not among the `results`")));
    }
    let mut narrower = Narrower::new(operands.t);
    let pieces = instruction
        .results
        .iter()
        .map(|(key, tie)| binding.pieces(&oracle, tie, instruction.when.get(key), latency, &mut narrower));
    let mut pieces: Vec<Piece> = pieces.flatten_ok().try_collect()?;
    // A condition that reads poison excuses nothing.
    let poison = operands.t.any(instruction.assume.iter().map(|assumed| binding.poison(&binding.signals_in(assumed))));
    for piece in &mut pieces {
        piece.poison = operands.t.or(piece.poison, poison);
    }
    let assumptions = instruction
        .assume
        .iter()
        .map(|assumed| Ok((operands.t.or(scope.word(assumed, 0, 1)?, poison), assumed.clone())));
    let assumptions = assumptions.collect::<Result<_>>()?;

    let mut notes = oracle.notes.clone();
    notes.extend(binding.left_out(&oracle, &pieces)?);
    notes.extend(binding.implementation.note());
    notes.extend(instruction.fix.iter().map(|(name, value)| format!("{name} is fixed as {}", value.text)));
    notes.extend(instruction.assume.iter().map(|assumed| format!("assumes {}", assumed.text)));
    notes.extend(instruction.when.iter().map(|(name, when)| format!("{name} is compared only when {}", when.text)));
    let values = binding.implementation.values(&binding);
    Ok(Bound { values, oracle, pieces, assumptions, latency, notes, undefined: binding.implementation.undefined() })
}

impl Binding<'_> {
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

    fn pieces(
        &self,
        oracle: &Oracle,
        tie: &Tie,
        when: Option<&Expression>,
        cycle: u32,
        narrower: &mut Narrower,
    ) -> Result<Vec<Piece>> {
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
        let piece = |number: u32| {
            let (lane, first, end) =
                (lanes[number as usize], low.max(number * size), (low + width).min((number + 1) * size));
            let name = match end - first == size {
                true if is_vector => format!("{result}[{number}]"),
                true => result.clone(),
                false => format!("{result}[{}:{first}]", end - 1),
            };
            let part = |word: Term| t.slice(word, first - number * size, end - first);
            let given = if is_vector { narrower.part(given, first - low, end - first) } else { given };
            let [wanted, given] =
                [part(lane.value), given].map(|word| lane.compared.map_or(word, |mask| t.and(word, part(mask))));
            Piece {
                result: result.clone(),
                lane: is_vector.then_some(number as usize),
                low: first,
                wanted,
                given,
                when: t.and(when, lane.is_specified),
                poison: t.or(poison(first - low..end - first), in_condition),
                name,
                expression: tie.value.clone(),
            }
        };
        Ok((low / size..(low + width).div_ceil(size)).map(piece).collect())
    }

    /// A note of the results that are not compared in full. Each must be listed in `ignore`.
    fn left_out(&self, oracle: &Oracle, pieces: &[Piece]) -> Result<Option<String>> {
        let (instruction, mut left_out) = (self.operands.instruction, Vec::new());
        for (name, outcome) in oracle.results.iter().filter(|(_, outcome)| outcome.is_required) {
            let own =
                pieces.iter().filter(|piece| piece.result == *name).sorted_by_key(|piece| piece.low).collect_vec();
            let reach = |reach: u32, piece: &&Piece| {
                if piece.low <= reach { reach.max(piece.low + self.t.width(piece.given)) } else { reach }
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
        if pieces.is_empty() {
            return Err(Error::bad_input(&instruction.place, "there are no `results`, so nothing would be checked"));
        }
        Ok((!left_out.is_empty()).then(|| format!("not compared: {}", left_out.join(", "))))
    }
}

impl Names for Binding<'_> {
    fn word(&self, name: &str, cycle: u32) -> Result<Option<Term>> {
        self.inner(name)
            .map_or(Ok(self.operands.get(name)), |name| self.implementation.signal(self.t, self, name, cycle))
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

impl Driver for Binding<'_> {
    fn value(&self, tie: &Tie, cycle: u32, width: u32) -> Result<Term> {
        match tie.is_held || cycle == 0 {
            true => self.scope().word(&tie.value, cycle, width),
            false => Ok(self.operands.open(&tie.target.text, width, cycle)),
        }
    }

    fn open(&self, name: String, width: u32, cycle: u32) -> Term {
        self.operands.open(&name, width, cycle)
    }
}
