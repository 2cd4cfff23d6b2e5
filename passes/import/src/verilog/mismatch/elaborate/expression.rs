//! Expressions, casts and assignment patterns.

use itertools::Itertools;
use num_bigint::{BigInt, BigUint};

use super::Elaborator;
use super::scope::ScopeId;
use super::types::{Shape, Type};
use crate::verilog::mismatch::diagnostic::{Diagnostic, Result, Span};
use crate::verilog::mismatch::syntax::tree::{Binary, Expr, Form, Key, Wildcards};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::{Bit, MAX_WIDTH, Value};

/// System functions that only a simulator or a model checker can answer, and that change nothing.
const QUERIES: &str = "$time $stime $realtime $isunknown $test$plusargs $past $rose $fell $stable $changed $sampled \
    $initstate $anyconst $anyseq";
/// With an argument, these change it.
const GENERATORS: [&str; 2] = ["$random", "$urandom"];

pub const SIZE_QUERIES: [&str; 6] = ["$bits", "$size", "$left", "$right", "$low", "$high"];

pub fn not_constant(span: Span) -> Diagnostic {
    span.unlisted("this expression, which should be a constant without x or z,")
}

fn integer(span: Span, number: impl Into<BigInt>) -> Term {
    Term::of(span, Value::of(number, 32), true)
}

impl Elaborator<'_> {
    /// Not yet settled: its context may still widen it.
    pub(super) fn term(&mut self, scope: ScopeId, expr: &Expr) -> Result<Term> {
        self.nested(expr.span, |this| this.unsettled(scope, expr))
    }

    pub(super) fn integer(&mut self, scope: ScopeId, expr: &Expr) -> Result<i64> {
        let term = self.term(scope, expr)?.settled();
        let number = term.number().ok_or_else(|| not_constant(expr.span))?;
        // An unsigned `WIDTH - 1` wraps for the width 0. Tools take it for -1, as they hold bounds in 32 bits.
        let wrapped = u32::try_from(&number).map(u32::cast_signed);
        Ok(i32::try_from(number).or(wrapped).map_err(|_| expr.span.unlisted("a bound of this size"))?.into())
    }

    pub(super) fn constant_truth(&mut self, scope: ScopeId, expr: &Expr) -> Result<bool> {
        self.term(scope, expr)?.settled().truth().ok_or_else(|| not_constant(expr.span))
    }

    fn count(&mut self, scope: ScopeId, expr: &Expr) -> Result<u64> {
        let count = self.integer(scope, expr)?;
        u64::try_from(if self.body.is_dead { count.max(0) } else { count })
            .map_err(|_| expr.span.unlisted("a negative count"))
    }

    fn unsettled(&mut self, scope: ScopeId, expr: &Expr) -> Result<Term> {
        let span = expr.span;
        Ok(match &*expr.form {
            Form::Number { value, is_signed } => Term::of(span, value.clone(), *is_signed),
            &Form::Fill { bit, width } => {
                self.avoid(bit == Bit::One, span, "'1, unless it is assigned to a signal or is an operand beside one")?;
                Term::new(span, width, false, Node::Fill(bit))
            }
            Form::String(text) if !text.contains('\\') => {
                let number = BigUint::from_bytes_be(text.as_bytes());
                Term::of(span, Value::of(number, 8 * text.len().max(1) as u64), false)
            }
            Form::Unary(operator, syntax) => {
                let operand = self.term(scope, syntax)?;
                self.check_unary(*operator, syntax, &operand)?;
                Term::unary(span, *operator, operand)
            }
            Form::Binary(operator, left, right) => self.binary(scope, *operator, left, right)?,
            Form::Conditional(condition, then, otherwise) => {
                let condition = self.term(scope, condition)?.settled();
                let [then, otherwise] = match condition.truth() {
                    Some(holds) => [self.operand(scope, then, !holds)?, self.operand(scope, otherwise, holds)?],
                    None => [self.beside(scope, then, true)?, self.beside(scope, otherwise, true)?],
                };
                let (width, is_signed) = (then.width.max(otherwise.width), then.is_signed && otherwise.is_signed);
                Term::new(span, width, is_signed, Node::Conditional(condition, then, otherwise))
            }
            Form::Concatenation(parts) => {
                let parts = parts.iter().map(|part| self.self_determined(scope, part)).collect::<Result<_>>()?;
                Term::concatenation(span, parts)
            }
            Form::Replication(count, parts) => match self.count(scope, count)? {
                0 => Term::of(span, Value::default(), false),
                count => self.term(scope, parts)?.repeated(count),
            },
            Form::Cast(to, operand) => match self.as_type(scope, to)? {
                Some(to) => self.assigned(scope, operand, &to)?,
                None => {
                    let (width, term) = (self.count(scope, to)?, self.term(scope, operand)?);
                    let cast = term.assigned(width, term.is_signed);
                    self.check_passed(scope, operand, &cast)?;
                    cast
                }
            },
            Form::Inside(subject, set) => {
                let subject = self.term(scope, subject)?;
                let tests = set.iter().map(|member| self.membership(scope, &subject, member, Wildcards::XAndZ));
                super::case::any(span, tests.collect::<Result<_>>()?)
            }
            Form::System(name, arguments) => self.system_function(scope, span, name, arguments)?,
            Form::Name(_)
            | Form::InPackage { .. }
            | Form::Member(..)
            | Form::Index(..)
            | Form::Range { .. }
            | Form::Part { .. }
            | Form::Call(..) => {
                let term = self.object(scope, expr)?.term;
                let term = self.body.propagated(term);
                self.check_selected(scope, expr, &term)?;
                term
            }
            Form::Mismatch(diagnostic) => return Err(diagnostic.clone()),
            _ => return Err(span.unlisted("this expression")),
        })
    }

    fn operand(&mut self, scope: ScopeId, expr: &Expr, is_dead: bool) -> Result<Term> {
        let was_dead = self.body.is_dead;
        self.body.is_dead |= is_dead;
        let term = self.term(scope, expr);
        self.body.is_dead = was_dead;
        term
    }

    /// Only the width and the sign of the result are right.
    pub(super) fn type_only(&mut self, scope: ScopeId, expr: &Expr) -> Result<Term> {
        self.operand(scope, expr, true)
    }

    fn self_determined(&mut self, scope: ScopeId, expr: &Expr) -> Result<Term> {
        let term = self.term(scope, expr)?.settled();
        self.avoid_counter(expr, term.width)?;
        Ok(term)
    }

    fn binary(&mut self, scope: ScopeId, operator: Binary, first: &Expr, second: &Expr) -> Result<Term> {
        let is_signal = |term: &Term| term.subterms().any(|part| part.as_read().is_some());
        let (left, right) = if matches!(*first.form, Form::Fill { .. }) {
            let right = self.term(scope, second)?;
            (self.beside(scope, first, is_signal(&right))?, right)
        } else {
            let left = self.term(scope, first)?;
            let right = match *second.form {
                Form::Fill { .. } => self.beside(scope, second, is_signal(&left) && !operator.is_shift())?,
                _ => {
                    let deciding = Some(operator == Binary::LogicalOr);
                    self.operand(scope, second, operator.is_logical() && left.settled().truth() == deciding)?
                }
            };
            (left, right)
        };
        self.check_binary(operator, [first, second], [&left, &right])?;
        let result = Term::binary(operator, left.clone(), right.clone());
        if result.value().is_some() && self.body.calls.is_empty() {
            let reads = left.subterms().chain(right.subterms()).filter_map(Term::as_read);
            self.body.folded_away.extend(reads.map(|(signal, _)| signal));
        }
        Ok(result)
    }

    fn system_function(&mut self, scope: ScopeId, span: Span, name: &str, arguments: &[Expr]) -> Result<Term> {
        let unlisted = || span.unlisted(format_args!("this call of {name}"));
        if QUERIES.split_whitespace().contains(&name) || arguments.is_empty() && GENERATORS.contains(&name) {
            arguments.iter().try_for_each(|argument| self.term(scope, argument).map(drop))?;
            return Ok(Term::new(span, 32, false, Node::Simulated(name.into())));
        }
        let [argument] = arguments else { return Err(unlisted()) };
        if SIZE_QUERIES.contains(&name) {
            let of = match self.as_type(scope, argument)? {
                Some(named) => named,
                None => self.isolated(|this| this.object(scope, argument))?.0.data_type,
            };
            self.check_size_query(scope, argument)?;
            let array = of.as_array();
            return Ok(match name {
                "$bits" => integer(span, of.width),
                "$size" => integer(span, array.length()),
                "$left" => integer(span, array.left),
                "$right" => integer(span, array.right),
                "$low" => integer(span, array.bounds().start),
                _ => integer(span, array.bounds().end - 1),
            });
        }
        let operand = self.self_determined(scope, argument)?;
        match name {
            "$signed" | "$unsigned" => Ok(operand.resized(operand.width, name == "$signed")),
            "$clog2" => {
                let number = operand.number().filter(|number| *number >= BigInt::ZERO);
                let below = number.ok_or_else(|| not_constant(span))?.max(1.into()) - 1_u8;
                Ok(integer(span, below.bits()))
            }
            "$countones" | "$onehot" | "$onehot0" if operand.width <= MAX_WIDTH => {
                let bits = (0..operand.width).map(|at| operand.slice(at..at + 1).resized(32, true));
                let count = bits.tree_reduce(|a, b| Term::binary(Binary::Add, a, b)).ok_or_else(unlisted)?;
                Ok(match name {
                    "$onehot" => Term::binary(Binary::Equal, count, integer(span, 1)),
                    "$onehot0" => Term::binary(Binary::LessOrEqual, count, integer(span, 1)),
                    _ => count.assigned(32, true),
                })
            }
            _ => Err(unlisted()),
        }
    }

    /// As the right side of an assignment to the type `to`.
    pub(super) fn assigned(&mut self, scope: ScopeId, expr: &Expr, to: &Type) -> Result<Term> {
        let span = expr.span;
        let whole = match &*expr.form {
            Form::Pattern(elements) => self.nested(span, |this| this.pattern(scope, span, elements, to))?,
            Form::RepeatedPattern(count, elements) => {
                let (count, element) = (self.count(scope, count)?, to.as_array().element);
                let parts = elements.iter().map(|part| self.assigned(scope, part, &element));
                Term::concatenation(span, parts.collect::<Result<_>>()?).repeated(count)
            }
            Form::Reversal { size, operand } => {
                let size = size.as_ref().map_or(Ok(1), |size| self.count(scope, size))?.max(1);
                let operand = self.term(scope, operand)?;
                let starts = (0..operand.width.min(MAX_WIDTH)).step_by(size as usize);
                Term::concatenation(span, starts.map(|at| operand.slice(at..operand.width.min(at + size))).collect())
            }
            Form::Conditional(condition, then, otherwise) if [then, otherwise].into_iter().any(needs_type) => {
                let condition = self.term(scope, condition)?.settled();
                let (then, otherwise) = (self.assigned(scope, then, to)?, self.assigned(scope, otherwise, to)?);
                Term::new(span, to.width, to.is_signed, Node::Conditional(condition, then, otherwise))
            }
            _ if to.is_unpacked() => self.term(scope, expr)?,
            _ => return Ok(self.term(scope, expr)?.assigned(to.width, to.is_signed)),
        };
        if whole.width != to.width {
            return Err(span.unlisted("a pattern, stream or array of another width than its target"));
        }
        Ok(whole.assigned(to.width, to.is_signed))
    }

    fn pattern(&mut self, scope: ScopeId, span: Span, elements: &[(Key, Expr)], to: &Type) -> Result<Term> {
        let default = elements.iter().find(|(key, _)| matches!(key, Key::Default)).map(|(_, value)| value);
        let array = to.as_array();
        let slots = match (&to.shape, default) {
            (Shape::Struct(members), _) => members.iter().map(|member| member.data_type.clone()).collect(),
            (_, Some(value)) if elements.len() == 1 => {
                return Ok(self.defaulted(scope, value, &array.element)?.repeated(array.length()));
            }
            _ if array.length() > MAX_WIDTH => return Err(span.unlisted("a pattern of this size")),
            _ => vec![array.element.clone(); array.length() as usize],
        };
        let mut given = vec![None; slots.len()];
        for (position, (key, value)) in elements.iter().enumerate() {
            let slot = match (key, &to.shape) {
                (Key::Default, _) => continue,
                (Key::Position, _) => Some(position),
                (Key::Given(key), Shape::Struct(members)) => members.iter().position(|it| Some(&it.name) == key.name()),
                (Key::Given(key), _) => {
                    let index = self.integer(scope, key)?;
                    array.bounds().contains(&index).then_some(index.abs_diff(array.left) as usize)
                }
            };
            *slot.and_then(|slot| given.get_mut(slot)).ok_or_else(|| value.span.unlisted("this key"))? = Some(value);
        }
        let parts = slots.iter().zip(given).map(|(slot, value)| match (value, default) {
            (Some(value), _) => self.assigned(scope, value, slot),
            (None, Some(value)) => self.defaulted(scope, value, slot),
            (None, None) => Err(span.unlisted("a pattern that leaves a member out")),
        });
        Ok(Term::concatenation(span, parts.collect::<Result<_>>()?))
    }

    /// A `default` goes down into structs and unpacked arrays, unless it is of their type.
    fn defaulted(&mut self, scope: ScopeId, value: &Expr, to: &Type) -> Result<Term> {
        let is_composite = to.is_unpacked() || matches!(to.shape, Shape::Struct(_));
        if is_composite && !needs_type(value) && self.term(scope, value)?.width != to.width {
            return self.pattern(scope, value.span, &[(Key::Default, value.clone())], to);
        }
        self.assigned(scope, value, to)
    }
}

pub fn needs_type(expr: &Expr) -> bool {
    match &*expr.form {
        Form::Conditional(_, then, otherwise) => needs_type(then) || needs_type(otherwise),
        form => matches!(form, Form::Pattern(_) | Form::RepeatedPattern(..)),
    }
}
