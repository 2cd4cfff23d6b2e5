//! Arithmetic and the functions of a library: the identities that always hold, and the rewrites that flags allow.

use cgra_tv_ir::float::{FastMath, Function};
use cgra_tv_ir::program::Side;
use cgra_tv_ir::term::{Op as Word, Term, Terms, Uninterpreted};

use super::{Folding, Fusing, Reciprocals, Rewrites, Step};
use crate::semantics::{Choosing, Executor};

/// What `value` is the negation of, if it is spelt as one.
fn negation_of(t: &Terms, value: Term) -> Option<Term> {
    let node = t.node(value);
    (node.op == Word::Xor && node.operands()[1] == t.signed_min(node.width)).then(|| node.operands()[0])
}

pub(super) fn negated(t: &Terms, value: Term) -> Term {
    negation_of(t, value).unwrap_or_else(|| t.xor(value, t.signed_min(t.width(value))))
}

/// Some word that depends only on `value`.
fn obscured(t: &Terms, value: Term) -> Term {
    t.uninterpreted(Uninterpreted::Choice, t.width(value), &[value; 3])
}

impl Step<'_> {
    fn constant(self, t: &Terms, value: f64) -> Option<Term> {
        self.formats[0].infinity()?;
        Some(t.number(self.width, self.formats[0].encode(value)?))
    }

    /// The operand that an operation leaves where the other one is `neutral`.
    fn beside(self, t: &Terms, neutral: f64, [a, b]: [Term; 2]) -> Option<Term> {
        let neutral = self.constant(t, neutral)?;
        if b == neutral { Some(a) } else { (a == neutral && self.name != "div").then_some(b) }
    }

    /// The operand that is the result, but perhaps for the sign of a zero that the room covers.
    fn unchanged(self, t: &Terms, operands: [Term; 2]) -> Option<Term> {
        match self.name {
            "add" => self
                .beside(t, -0.0, operands)
                .or_else(|| self.beside(t, 0.0, operands).filter(|_| self.room.has(FastMath::NSZ))),
            "mul" | "div" => self.beside(t, 1.0, operands),
            _ => None,
        }
    }

    /// A result that the flags allow, and that needs no operation.
    fn folded(self, t: &Terms, operands @ [a, b]: [Term; 2]) -> Option<Term> {
        let (has_no_nan, has_any_zero) = (self.flags.has(FastMath::NNAN), self.flags.has(FastMath::NSZ));
        let is_zero = |value: &Term| [0.0, -0.0].iter().any(|&zero| self.constant(t, zero) == Some(*value));
        match self.name {
            "add" if has_no_nan && negated(t, a) == b => self.constant(t, 0.0),
            "add" if has_any_zero => self.beside(t, 0.0, operands).or_else(|| self.beside(t, -0.0, operands)),
            "mul" if has_no_nan && has_any_zero && operands.iter().any(is_zero) => operands.into_iter().find(is_zero),
            "div" if has_no_nan && a == b => self.constant(t, 1.0),
            "div" if has_no_nan && has_any_zero && is_zero(&a) => Some(a),
            "mul" | "div" if has_any_zero => self.beside(t, 1.0, operands),
            _ => None,
        }
    }
}

impl Executor<'_> {
    pub(super) fn float_arithmetic(&mut self, step: Step, operands: &[Term]) -> Option<Term> {
        let (t, mut ends) = (self.t, [operands[0], operands[operands.len() - 1]]);
        let kinds = if self.may_regroup { &mut self.flagged } else { &mut self.unflagged };
        kinds.sums |= ["add", "sub"].contains(&step.name);
        kinds.products |= step.name == "mul";
        let is_known = step.formats[0].infinity().is_some();
        if let [Some(a), Some(b)] =
            ends.map(|end| negation_of(t, end).filter(|_| is_known && ["mul", "div"].contains(&step.name)))
        {
            ends = [a, b];
        }
        let operands = if operands.len() == 2 { &ends[..] } else { operands };
        if !step.flags.is_empty() && is_known {
            let folding = if step.unchanged(t, ends).is_some() && step.room.has(FastMath::NSZ) {
                Folding::All
            } else {
                Folding::Some
            };
            if let Some(folded) = step.folded(t, ends).filter(|_| self.may_fold(folding)) {
                return Some(folded);
            } else if let Some(rewritten) = self.rewritten_by_flags(step, operands) {
                return Some(rewritten);
            }
        }
        match step.name {
            "rsqrt" if is_known => {
                let root = self.applied(Step { name: "sqrt", ..step }, operands, true)?;
                let value = self.applied(Step { name: "div", ..step }, &[step.constant(t, 1.0)?, root], true)?;
                if t.is_constant(value) || !self.may_gain_rsqrt() {
                    return Some(value);
                }
                self.finish.has_choices = true;
                self.reading.note_open_error(self.side(), step.op);
                Some(obscured(t, value))
            }
            "fpowi" if t.width(ends[1]) <= 64 => self.applied(step, &[ends[0], t.sext(ends[1], 64)], false),
            _ if let Some(operand) = step.unchanged(t, ends) => {
                let handed_on = self.with_any_payload(step.formats[1], operand);
                self.with_either_zero(step, handed_on, [operand; 2])
            }
            name => {
                let value = self.applied(step, operands, false)?;
                if name == "mul" {
                    self.note_origin(step, value, ends);
                }
                Some(value)
            }
        }
    }

    /// Whether a later `rsqrt`, whose last bits are open, may stand where the earlier side divides by an exact root.
    fn may_gain_rsqrt(&self) -> bool {
        let has = |side: Side, ending: &str| self.pair[side].all_ops().any(|op| op.name.ends_with(ending));
        self.choosing == Choosing::Open
            && *self.floats.may_gain_rsqrt.get_or_init(|| has(Side::Later, ".rsqrt") && has(Side::Earlier, ".sqrt"))
    }

    /// `is_inexact` says that its last bits are open, as those of a library's function always are.
    fn applied(&mut self, step: Step, operands: &[Term], is_inexact: bool) -> Option<Term> {
        let function = Function::named(self.t, step.name, step.formats, step.width, operands)?;
        self.function_applied(step, function, operands, is_inexact || function.is_from_library())
    }

    pub(super) fn function_applied(
        &mut self,
        step: Step,
        function: Function,
        operands: &[Term],
        is_inexact: bool,
    ) -> Option<Term> {
        let (t, is_usual) = (self.t, self.is_usual());
        let function = if is_usual { function.marked(step.room) } else { function.with_room(step.room) };
        let mut value = function.of(t, step.width, operands);
        if t.is_constant(value) && function.is_open() && !self.may_fold(Folding::Some) {
            // Constant operands take none of its room away.
            let operands: Vec<Term> = operands.iter().map(|&operand| obscured(t, operand)).collect();
            value = function.of(t, step.width, &operands);
        } else if t.is_constant(value) {
            // A counterexample must know that this constant is not exact.
            if is_inexact && self.choosing == Choosing::Usual || is_usual && !step.room.is_empty() {
                return Some(t.unfolded(function, step.width, operands));
            }
            self.finish.has_choices |= is_inexact;
            value = self.with_any_payload(step.formats[1], value);
        }
        self.with_either_zero(step, value, [operands[0], operands[operands.len() - 1]])
    }

    fn rewrites(&self) -> Rewrites {
        let latitude = self.reading.latitude().filter(|_| self.side() == Side::Earlier);
        latitude.map(|latitude| latitude.rewrites).unwrap_or_default()
    }

    /// Asked where there is something to fold.
    pub(super) fn may_fold(&self, folding: Folding) -> bool {
        self.reading.note_fold(self.side());
        self.rewrites().folding >= folding
    }

    /// Keeps what `value` was made of, if a later op may be contracted with its op.
    pub(super) fn note_origin(&mut self, step: Step, value: Term, operands: [Term; 2]) {
        if self.side() == Side::Earlier && !self.is_usual() && self.flags_of_function().has(FastMath::CONTRACT) {
            let (_, flags) = self.floats.origins.entry(value).or_insert((operands, step.flags));
            *flags = *flags & step.flags;
        }
    }

    /// The operands of `value` and the flags that both ops have, if it is a `function` that `step` may be contracted with.
    pub(super) fn contractible(&self, step: Step, function: &str, value: Term) -> Option<([Term; 2], FastMath)> {
        let &(operands, flags) = self.floats.origins.get(&value)?;
        let is_meant = self.t.function_of(value)?.name() == function;
        (is_meant && (flags & step.flags).has(FastMath::CONTRACT)).then_some((operands, flags & step.flags))
    }

    /// Other operations in place of `step`, each with no more than the flags of those that it replaces.
    fn rewritten_by_flags(&mut self, step: Step, operands: &[Term]) -> Option<Term> {
        let (t, rewrites, regrouping) = (self.t, self.rewrites(), self.reading.latitude()?.regrouping);
        // The prover would regroup a new sum or product with the others.
        let may_add_ops = step.flags.has(FastMath::REASSOC) || !regrouping.sums && !regrouping.products;
        match (step.name, operands, rewrites.fusing) {
            ("add", _, Fusing::Fuse(first)) => {
                let fused = |position: usize| {
                    let (product, addend) = (operands[position], operands[1 - position]);
                    let positive = negation_of(t, product);
                    let ([a, b], flags) = self.contractible(step, "mul", positive.unwrap_or(product))?;
                    Some((flags | FastMath::UNFUSED, [if positive.is_some() { negated(t, a) } else { a }, b, addend]))
                };
                let (flags, operands) = fused(first).or_else(|| fused(1 - first))?;
                self.new_operation(step, "fma", flags, &operands)
            }
            ("fma", &[a, b, c], Fusing::Split) if step.flags.has(FastMath::UNFUSED) && may_add_ops => {
                let product = self.new_operation(step, "mul", step.flags, &[a, b])?;
                self.new_operation(step, "add", step.flags, &[product, c])
            }
            ("div", &[a, b], _) if step.flags.has(FastMath::ARCP) && may_add_ops => {
                let one = step.constant(t, 1.0)?;
                let is_wanted = match rewrites.reciprocals {
                    Reciprocals::None => false,
                    Reciprocals::OfConstants => t.is_constant(b),
                    Reciprocals::All => true,
                };
                let reciprocal = (is_wanted && a != one && b != one)
                    .then(|| self.new_operation(step, "div", step.flags, &[one, b]))??;
                self.new_operation(step, "mul", step.flags, &[a, reciprocal])
            }
            _ => None,
        }
    }

    fn new_operation(&mut self, old: Step, name: &str, flags: FastMath, operands: &[Term]) -> Option<Term> {
        let step = self.float_step(old.op, name, old.formats, old.width, flags);
        self.applied(step, operands, false)
    }
}
