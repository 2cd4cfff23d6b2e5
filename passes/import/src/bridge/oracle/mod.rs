//! What an instruction should give, whatever computes it.

mod program;
mod sequence;
mod vector;

use cgra_tv_check::waiver::Kind as Reading;
use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::pe::Pin;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::wiring::Narrower;
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::bridge::file::Kind;
use crate::bridge::function::Function;
use crate::bridge::library::Library;
use crate::bridge::locate::Setting;
use crate::bridge::operands::Operands;
use crate::isla::{self, Operation, Trace};

#[derive(Clone, Copy)]
pub struct Lane {
    pub value: Term,
    /// The bit that is 0 where any value will do.
    pub is_specified: Term,
    /// A mask, where single bits may be left open.
    pub compared: Option<Term>,
}

pub struct Outcome {
    /// Of one width, the lowest first.
    pub lanes: Vec<Lane>,
    /// Whether a bridge must map it, or else say that it ignores it.
    pub is_required: bool,
}

#[derive(Default)]
pub struct Oracle {
    pub results: IndexMap<String, Outcome>,
    /// Bits that are 1 for the operands that can occur.
    pub domain: Vec<Term>,
    /// Bits that are 1 where exactly one path of a trace applies.
    pub coverage: Vec<Term>,
    pub values: Vec<(Label, Term)>,
    /// Whether its operands are instructions, which say less of a failure than the signals that they cause.
    pub is_program: bool,
    pub notes: Vec<String>,
}

impl Outcome {
    fn of(t: &Terms, values: impl IntoIterator<Item = Term>, is_required: bool) -> Self {
        Self {
            lanes: values
                .into_iter()
                .map(|value| Lane { value, is_specified: t.truth(true), compared: None })
                .collect(),
            is_required,
        }
    }

    pub fn width(&self, t: &Terms) -> u32 {
        self.lanes.len() as u32 * t.width(self.lanes[0].value)
    }
}

fn read_trace(t: &Terms, folder: &Setting, name: &Setting) -> Result<Trace> {
    let file = folder.find()?.join(format!("{}.isla", name.text));
    if !file.exists() {
        return Err(name.error(format!("there is no trace {}", file.display())));
    }
    Trace::read(t, &Text::read(&file)?)
}

fn read_operation<'a>(t: &'a Terms, folder: &Setting, name: &Setting) -> Result<Operation<'a>> {
    let operation = read_trace(t, folder, name)?.operation(t);
    operation.ok_or_else(|| name.error(format!("the trace {} is not of the form `OP x1, x2, x3`", name.text)))
}

impl Oracle {
    pub fn new(library: &Library, operands: &Operands) -> Result<Self> {
        let (instruction, side) = (operands.instruction, &operands.instruction.oracle);
        let trace = instruction.name_unless(&side.trace);
        let oracle = match side.kind("oracle", &instruction.place)? {
            Kind::Isla(folder) if let Some(lines) = &side.sequence => sequence::oracle(operands, folder, lines),
            Kind::Isla(folder) if let Some(names) = &side.choices => program::oracle(operands, folder, names),
            Kind::Isla(folder) if side.lanes.is_some() => vector::oracle(operands, folder, &trace),
            Kind::Isla(folder) => Self::of_trace(operands, &read_trace(operands.t, folder, &trace)?),
            Kind::Mlir(file) => {
                Self::of_function(operands, Function::new(operands.t, library.function(file, side, instruction)?)?)
            }
            Kind::Pe(name) => Self::of_pe(operands, library.architecture(name)?),
            Kind::Rtl(_) => unreachable!("the library refuses it"),
        }?;
        operands.require_fixes_used().map(|()| oracle)
    }

    fn of_trace(operands: &Operands, trace: &Trace) -> Result<Self> {
        let (t, mut oracle, mut copier) = (operands.t, Self::default(), Copier::new(operands.t, operands.t));
        for (name, register) in &trace.registers {
            let operand = operands.word(name, t.width(register.before), Reading::Signed)?;
            copier.bind(register.before, operand);
            if name == isla::PRIVILEGE {
                oracle.domain.push(t.ult(operand, t.number_like(operand, isla::PRIVILEGES)));
            }
        }
        for (name, register) in &trace.registers {
            let [before, after, is_written] =
                [register.before, register.after, register.is_written].map(|term| copier.copy(term));
            let is_required = before != after && !(name == isla::PC && trace.falls_through(t));
            let label = Label { text: format!("oracle.{name}"), ..Label::default() };
            oracle.values.extend(is_required.then_some((label, after)));
            oracle.results.insert(name.clone(), Outcome::of(t, [after], is_required));
            oracle.results.insert(format!("writes.{name}"), Outcome::of(t, [is_written], false));
        }
        oracle.coverage.push(copier.copy(trace.is_covered));
        Ok(oracle)
    }

    fn of_function(operands: &Operands, function: Function) -> Result<Self> {
        let (t, mut given) = (operands.t, Vec::new());
        for (name, port) in &function.arguments {
            if ["cycle", "any"].contains(&name.as_str()) {
                let problem = format!("the oracle's argument %{name} needs another name, since {name} is built in");
                return Err(Error::bad_input(&operands.instruction.place, problem));
            }
            let width = t.width(port.lanes[0].value);
            match port.is_vector {
                true => given.extend(operands.vector(name, port.lanes.len() as u32, width, Reading::Signed)?),
                false => given.push(operands.word(name, width, Reading::Signed)?),
            }
        }
        let Function { results, values, .. } = function.apply(t, &given);
        let mut oracle = Self { values, ..Self::default() };
        for (name, port) in results {
            let lanes = port.lanes.iter().map(|lane| Lane {
                value: lane.value,
                is_specified: t.not(lane.poison),
                compared: None,
            });
            oracle.results.insert(name, Outcome { lanes: lanes.collect(), is_required: true });
        }
        Ok(oracle)
    }

    /// The datapath, on operands that are already chosen.
    fn of_pe(operands: &Operands, architecture: &Architecture) -> Result<Self> {
        let (t, pe) = (operands.t, architecture.pe());
        let instruction = operands.word("instruction", pe.instruction_width(), Reading::Unsigned)?;
        let mut pins = Pin::ALL.map(|pin| t.number(pe.width(pin.network()), 0));
        for pin in pe.pins() {
            pins[pin.index()] = operands.word(pin.name(), pe.width(pin.network()), Reading::Signed)?;
        }
        // The model selects by whole fields, which must be constants where the bridge fixes them.
        let mut narrower = Narrower::new(t);
        let results = pe.compute(t, instruction, pins).map(|result| narrower.whole(result));
        let given = t.variables(pins.into_iter().chain([instruction]));
        let unassigned = t.variables(results).into_iter().filter(|variable| !given.contains(variable)).collect_vec();
        let outcome = |result: Term| {
            let [value, other] = [false, true].map(|is_set| {
                let mut copier = Copier::new(t, t);
                for &open in &unassigned {
                    copier.bind(open, if is_set { t.ones(t.width(open)) } else { t.number_like(open, 0) });
                }
                copier.copy(result)
            });
            let mask = t.not(t.xor(value, other));
            let lane =
                Lane { value, is_specified: t.not(t.equals(mask, 0)), compared: (value != other).then_some(mask) };
            Outcome { lanes: vec![lane], is_required: true }
        };
        let results = ["word_out", "bit_out"].map(String::from).into_iter().zip(results.map(outcome));
        Ok(Self { results: results.collect(), ..Self::default() })
    }
}
