//! The meaning of one elementwise op by itself, for a reader whose own op is defined as one of upstream's.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Guard, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms};

use super::{Library, Machine, interface_of, run};
use crate::ir::{Block, Op, Origin};

/// Notes where behaviour is undefined.
struct Hazards<'a>(&'a Terms, Term);

impl Machine for Hazards<'_> {
    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, _: &Op) {
        self.1 = self.0.or(self.1, self.0.and(guard.holds, condition));
    }

    fn step(&mut self, _: &Op) -> Result<()> {
        Ok(())
    }
}

/// What some ops on scalars compute, with the usual choices.
pub struct Formula {
    operands: Vec<Term>,
    result: Signal,
    is_undefined: Term,
}

impl Formula {
    /// The result is that of the last of `ops`.
    pub fn of(t: &Terms, operands: &[crate::ir::Value], ops: Vec<Op>) -> Result<Self> {
        let last = ops.last().cloned().unwrap_or_default();
        let end =
            Op { name: "func.return".into(), operands: last.results, origin: last.origin.clone(), ..Op::default() };
        let named =
            |own: &crate::ir::Value| (own.clone(), Origin { name: Some(own.number.to_string()), ..Origin::default() });
        let body = Block { arguments: operands.iter().map(named).collect(), ops: [ops, vec![end]].concat(), region: 0 };
        let function = Op { name: "func.func".into(), blocks: vec![body], origin: last.origin, ..Op::default() };
        let (interface, mut hazards) = (interface_of(t, &function)?, Hazards(t, t.truth(false)));
        let finish = run(t, &mut hazards, &function, &interface, &Library::default())?;
        Ok(Self { operands: interface.variables(t), result: finish.words[0].signal, is_undefined: hazards.1 })
    }

    /// The result, which is poison if an operand is, and the bit that is 1 where behaviour is undefined.
    pub fn apply(&self, t: &Terms, operands: &[Signal]) -> (Signal, Term) {
        let mut copier = Copier::new(t, t);
        self.operands.iter().zip(operands).for_each(|(&own, given)| copier.bind(own, given.value));
        let (result, has_poison) = (copier.signal(self.result), t.any(operands.iter().map(|given| given.poison)));
        let may_be_undefined = t.truth(self.is_undefined != t.truth(false));
        let is_undefined = t.or(copier.copy(self.is_undefined), t.and(may_be_undefined, has_poison));
        (Signal { poison: t.or(result.poison, has_poison), ..result }, is_undefined)
    }
}
