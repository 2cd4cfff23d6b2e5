//! An MLIR function as the datapath of a PE. Poison, and whatever follows undefined behaviour, may be any value.

use cgra_tv_dialects::arith::result_name;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir;
use cgra_tv_dialects::semantics::{self, Library, Machine};
use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::pe::Datapath;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Cell, Guard, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::{Artefact, Body};

const MAX_STEPS: usize = 100_000;

/// The function of this name, or else the only public one. The lanes of a vector lie side by side, the first lowest.
pub fn datapath(text: &Text, name: Option<&str>) -> Result<Datapath> {
    let all = Artefact::all_in(&mlir::parse(text)?, &Architecture::default())?;
    let is_meant = |one: &&Artefact| name.map_or(!one.is_private(), |name| one.name == name.trim_start_matches('@'));
    let Ok(Artefact { name, body: Body::Function(function) }) = all.iter().filter(is_meant).exactly_one() else {
        let names = all.iter().map(|one| &one.name).join(", ");
        let problem =
            if all.is_empty() { "holds no function".into() } else { format!("function must be one of {names}") };
        return Err(Error::bad_input(&text.whole(), problem));
    };
    semantics::require_modelled(function)?;
    let terms = Terms::default();
    let (t, interface) = (&terms, semantics::interface_of(&terms, function)?);
    if interface.memrefs().next().is_some() {
        return Err(no_memory(function));
    }
    let mut machine = Combinational { t, undefined: t.truth(false), steps: 0 };
    let finish = semantics::run(t, &mut machine, function, &interface, &Library::default())?;

    let (mut copier, mut inputs, mut outputs) = (Copier::new(t, t), IndexMap::new(), IndexMap::new());
    for argument in &interface.arguments {
        let (lanes, width) = (argument.value.lanes(), argument.sort.element.width());
        let port = t.variable(width * lanes.len().max(1) as u32);
        lanes.iter().zip(0..).for_each(|(lane, at)| copier.bind(lane.value, t.slice(port, at * width, width)));
        inputs.insert(argument.name.trim_start_matches('%').into(), port);
    }
    let returned = function.children().filter(|op| op.name.ends_with(".return")).last();
    let (results, mut words) = (returned.map_or(&[][..], |end| &end.operands), finish.words.iter());
    for (position, result) in results.iter().enumerate() {
        let sort = Some(result.value_type.sort(&finish.place)?).filter(|sort| sort.layout.is_none());
        let lanes = words.by_ref().take(sort.ok_or_else(|| no_memory(function))?.lanes()).map(|word| {
            let is_open = t.any([word.signal.poison, machine.undefined, finish.nondeterministic]);
            t.ite(is_open, t.variable(t.width(word.signal.value)), word.signal.value)
        });
        let joined = lanes.reduce(|low, high| t.concat(high, low));
        outputs.extend(joined.map(|joined| (result_name(position, results.len()), copier.copy(joined))));
    }
    Ok(Datapath { name: name.clone(), place: function.place().clone(), inputs, outputs, wires: IndexMap::new(), terms })
}

fn no_memory(op: &Op) -> Error {
    Error::bad_input(op.place(), "a PE has no memory, apart from constant tables")
}

/// Unrolls every loop.
struct Combinational<'a> {
    t: &'a Terms,
    undefined: Term,
    steps: usize,
}

impl Machine for Combinational<'_> {
    fn free(&mut self, _: &Guard, _: &Buffer, op: &Op) -> Result<()> {
        Err(no_memory(op))
    }

    fn load(&mut self, _: &Guard, _: &Cell, op: &Op) -> Result<Signal> {
        Err(no_memory(op))
    }

    fn store(&mut self, _: &Guard, _: &Cell, _: Signal, op: &Op) -> Result<()> {
        Err(no_memory(op))
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, _: &Op) {
        self.undefined = self.t.or(self.undefined, self.t.and(guard.holds, condition));
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        match self.steps {
            ..=MAX_STEPS => Ok(()),
            _ => Err(Error::bad_input(op.place(), format!("a PE may unroll to at most {MAX_STEPS} ops"))),
        }
    }

    fn may_repeat(&mut self, _: &Guard, turns: usize, op: &Op) -> Result<bool> {
        match turns {
            ..=64 => Ok(true),
            _ => Err(Error::bad_input(op.place(), "a loop in a PE must have constant bounds")),
        }
    }
}
