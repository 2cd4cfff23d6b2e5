//! Corners of width and sign where `read_verilog` departs from the standard, in Yosys 0.23 or later.
//!
//! Each was found by comparing it with Icarus. The checks are as narrow as ordinary RTL needs them to be.

use num_bigint::BigInt;

use super::Elaborator;
use super::reference::Object;
use super::scope::{ScopeId, Symbol};
use super::types::{Array, Shape};
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Name, Result, Span};
use crate::verilog::mismatch::model::Id;
use crate::verilog::mismatch::syntax::tree::{Binary, Expr, Form, Unary};
use crate::verilog::mismatch::term::{Layout, Node, Term};
use crate::verilog::mismatch::value::Bit;

const SIGN: &str = "the sign of $bits, '0, an enumeration's member or a loop's counter, next to a negative number";
const WIDTH: &str = "the width of a loop's counter that is not an integer";

/// How Yosys mistakes the type of a constant, whose value it has right.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistyped {
    /// `$bits` and the members of enumerations are unsigned to it.
    Sign,
    /// The counter of a loop has the type of its step's expression, and not the declared one.
    WidthAndSign,
}

fn is_natural(term: &Term) -> bool {
    term.settled().number().is_some_and(|number| number >= BigInt::ZERO)
}

fn is_constant(term: &Term) -> bool {
    term.settled().value().is_some()
}

impl Elaborator<'_> {
    /// Fails if `is_faulty` and the front end is `read_verilog`.
    pub(super) fn avoid(&self, is_faulty: bool, span: Span, what: &str) -> Result<()> {
        if is_faulty && self.front_end == FrontEnd::ReadVerilog && !self.body.is_dead {
            return Err(span.diagnostic(format!("Yosys's read_verilog and a simulator may differ on {what}")));
        }
        Ok(())
    }

    /// `'1` is right only where it meets a signal. Elsewhere Yosys folds it as the number 1.
    pub(super) fn beside(&mut self, scope: ScopeId, expr: &Expr, meets_signal: bool) -> Result<Term> {
        match *expr.form {
            Form::Fill { bit, width } if meets_signal => Ok(Term::new(expr.span, width, false, Node::Fill(bit))),
            _ => self.term(scope, expr),
        }
    }

    pub(super) fn mistyped(&self, expr: &Expr) -> Option<Mistyped> {
        match &*expr.form {
            _ if self.front_end == FrontEnd::ReadSlang => None,
            Form::Name(name) | Form::InPackage { name, .. } => self.mistyped.get(name).copied(),
            Form::System(name, _) => super::expression::SIZE_QUERIES.contains(&&**name).then_some(Mistyped::Sign),
            Form::Fill { bit: Bit::Zero, .. } => Some(Mistyped::Sign),
            Form::Unary(Unary::Plus | Unary::Minus | Unary::Not, operand) => self.mistyped(operand),
            Form::Binary(operator, left, _) if operator.is_shift() => self.mistyped(left),
            Form::Binary(operator, ..) if operator.is_comparison() || operator.is_logical() => None,
            Form::Binary(_, a, b) | Form::Conditional(_, a, b) => self.mistyped(b).max(self.mistyped(a)),
            _ => None,
        }
    }

    /// Runs a loop whose `counter` is of the type `declared`, and takes the type of each of `values` in Yosys.
    pub(super) fn counting(
        &mut self,
        counter: &Name,
        declared: &Term,
        values: &[Term],
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let outer = self.mistyped.remove(counter);
        if declared.width != 32 {
            self.mistyped.insert(counter.clone(), Mistyped::WidthAndSign);
        } else if !declared.is_signed || values.iter().any(|value| !value.is_signed) {
            self.mistyped.insert(counter.clone(), Mistyped::Sign);
        }
        let result = run(self);
        self.mistyped.remove(counter);
        self.mistyped.extend(outer.map(|kind| (counter.clone(), kind)));
        result
    }

    /// Yosys unrolls a loop by replacing its counter's name in the loop's own text.
    pub(super) fn check_counter(&self, signal: Id, expr: &Expr) -> Result<()> {
        let innermost = self.body.counters.iter().rfind(|&&(counter, _)| counter == signal);
        let is_missed = innermost.is_some_and(|&(_, calls)| calls != self.body.calls.len() || expr.name().is_none());
        self.avoid(is_missed, expr.span, "a loop's counter that is used in a callee, or by a hierarchical name")
    }

    /// `$bits(v[3:2])` is the size of all of `v`.
    pub(super) fn check_size_query(&mut self, scope: ScopeId, argument: &Expr) -> Result<()> {
        let is_faulty = match &*argument.form {
            Form::Index(base, _) => !self.isolated(|this| this.object(scope, base))?.0.data_type.is_unpacked(),
            form => matches!(form, Form::Range { .. } | Form::Part { .. }),
        };
        self.avoid(is_faulty, argument.span, "the size of a select")
    }

    /// For an operand whose own width decides the result, as in a concatenation.
    pub(super) fn avoid_counter(&self, operand: &Expr, width: u64) -> Result<()> {
        let is_faulty = self.mistyped(operand) == Some(Mistyped::WidthAndSign) && width != 32;
        self.avoid(is_faulty, operand.span, WIDTH)
    }

    pub(super) fn check_unary(&self, operator: Unary, syntax: &Expr, operand: &Term) -> Result<()> {
        self.avoid(matches!(*syntax.form, Form::Cast(..)), syntax.span, "a unary operator before a cast")?;
        let is_negated = matches!(operator, Unary::Minus | Unary::Not) && operand.is_signed;
        self.avoid(is_negated && self.mistyped(syntax).is_some(), syntax.span, SIGN)?;
        if operator == Unary::LogicalNot { Ok(()) } else { self.avoid_counter(syntax, operand.width) }
    }

    pub(super) fn check_binary(&self, operator: Binary, syntax: [&Expr; 2], [left, right]: [&Term; 2]) -> Result<()> {
        let span = left.span;
        if self.front_end == FrontEnd::ReadSlang || operator.is_logical() {
            return Ok(());
        } else if operator.is_shift() {
            let is_negative = |term: &Term| is_constant(term) && !is_natural(term) && !term.has_x_or_z();
            let is_faulty = match operator {
                Binary::Power => is_negative(left) && !is_constant(right),
                _ => self.body.is_in_constant_call() && is_negative(right),
            };
            self.avoid(is_faulty, span, "a negative base of a power, or a negative distance of a shift")?;
        }
        let of_right = self.mistyped(syntax[1]).filter(|_| !operator.is_shift());
        let Some(mistyped) = self.mistyped(syntax[0]).max(of_right) else { return Ok(()) };
        let is_fill = syntax.iter().any(|expr| matches!(*expr.form, Form::Fill { .. }));
        if is_constant(left) && is_constant(right) {
            // Any width and sign will do, if no step leaves the natural numbers or overflows.
            let [wide_left, wide_right] = [left, right].map(|term| term.settled().resized(term.width + 64, true));
            let exact = Term::binary(operator, wide_left, wide_right).settled();
            let actual = Term::binary(operator, left.clone(), right.clone()).settled();
            let is_same = exact.number() == actual.number() && is_natural(&exact);
            let is_unsigned_anyway = mistyped == Mistyped::Sign && !is_fill && !(left.is_signed && right.is_signed);
            let is_harmless =
                is_natural(left) && is_natural(right) && is_same || is_unsigned_anyway && !operator.is_shift();
            return self.avoid(!is_harmless, span, SIGN);
        }
        let has_signed_signal = [left, right].iter().any(|term| term.is_signed && !is_constant(term));
        self.avoid(has_signed_signal && !is_fill && !operator.is_shift(), span, SIGN)?;
        let is_narrow = mistyped == Mistyped::WidthAndSign && left.width.max(right.width) < 32;
        self.avoid(is_narrow && !operator.is_comparison(), span, WIDTH)
    }

    /// A constant argument, parameter value or operand of a cast is evaluated by itself, and only then extended.
    pub(super) fn check_passed(&mut self, scope: ScopeId, value: &Expr, passed: &Term) -> Result<()> {
        if self.front_end == FrontEnd::ReadSlang || passed.value().is_none() {
            return Ok(());
        }
        let alone = self.term(scope, value)?.settled().resized(passed.width, passed.is_signed);
        self.avoid(alone != *passed, value.span, "a constant that overflows its own width on the way to a wider type")
    }

    /// So is a constant subject or label of a case.
    pub(super) fn check_label(&self, label: &Term, width: u64, is_signed: bool) -> Result<()> {
        let alone = label.settled();
        let is_faulty = alone.value().is_some()
            && !matches!(*label.node, Node::Fill(_))
            && alone.in_context(width, is_signed) != label.in_context(width, is_signed);
        self.avoid(is_faulty, label.span, "a constant that overflows its own width in a wider case")
    }

    /// Bits are counted from 0 inside a memory's word, a struct's member or a constant function's variable.
    pub(super) fn check_select(&self, whole: &Object, array: &Array) -> Result<()> {
        let is_local = whole.term.value().is_none() && self.body.is_in_constant_call();
        let is_of_bits = array.is_packed && array.element.shape == Shape::Bit;
        let is_faulty =
            is_of_bits && (whole.layout != Layout::Vector || is_local) && (array.right != 0 || array.left < 0);
        self.avoid(
            is_faulty,
            whole.term.span,
            "a select in a word, a member or a constant function's variable whose range does not end at 0",
        )
    }

    /// In a constant function, the bits that are selected from a signed variable are signed too.
    pub(super) fn check_selected(&mut self, scope: ScopeId, expr: &Expr, bits: &Term) -> Result<()> {
        let (Form::Index(base, _) | Form::Range { base, .. } | Form::Part { base, .. }) = &*expr.form else {
            return Ok(());
        };
        let is_faulty = self.body.is_in_constant_call()
            && bits.value().is_some_and(|value| value.top() == Bit::One)
            && matches!(self.symbol(scope, base)?, Some(Symbol::Signal(of, _)) if of.is_signed);
        self.avoid(is_faulty, expr.span, "a select of a signed variable in a constant function")
    }

    /// The right side of an assignment to `target`.
    pub(super) fn right_side(&mut self, scope: ScopeId, target: &Expr, object: &Object, value: &Expr) -> Result<Term> {
        let (to, is_variable) = (&*object.data_type, object.term.as_read().is_none());
        let (is_masked, is_in_word) = match &*target.form {
            Form::Part { base, .. } | Form::Range { base, .. } => {
                (is_variable || base.name().is_none(), base.name().is_none())
            }
            _ => (false, false),
        };
        if self.front_end == FrontEnd::ReadSlang || to.is_unpacked() || super::expression::needs_type(value) {
            return self.assigned(scope, value, to);
        }
        let term = self.beside(scope, value, !is_masked && !self.body.is_in_constant_call())?;
        let is_computed = matches!(*term.node, Node::Unary(..) | Node::Binary(..) | Node::Conditional(..));
        let is_extended = term.is_signed && !is_natural(&term) || is_in_word && is_computed && !is_constant(&term);
        let is_faulty = is_masked && term.width < to.width && is_extended;
        self.avoid(
            is_faulty,
            value.span,
            "a signed or computed value that is extended to a variable part-select, or to part of a word",
        )?;
        Ok(term.assigned(to.width, to.is_signed))
    }
}
