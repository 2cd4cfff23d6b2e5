//! Case statements and `inside`, as conditions without x or z.

use itertools::Itertools;
use num_bigint::BigUint;

use super::Elaborator;
use super::expression::not_constant;
use super::scope::ScopeId;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::syntax::tree::{Arm, Binary, Expr, Form, Statement, Wildcards};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::{Value, mask};

/// A case without a default is only found to be full on a subject of up to this many bits.
const MAX_ENUMERATED_WIDTH: u64 = 16;

pub fn any(span: Span, tests: Vec<Term>) -> Term {
    let joined = tests.into_iter().tree_reduce(|a, b| Term::binary(Binary::LogicalOr, a, b));
    joined.unwrap_or_else(|| Term::of(span, Value::of(0, 1), false))
}

/// Both are settled, and of one width.
fn matches(subject: &Term, label: &Term, wildcards: Wildcards) -> Result<Term> {
    let span = label.span;
    if subject.has_x_or_z() {
        return Err(subject.span.diagnostic("a simulator matches the x or z in this expression, and Yosys does not"));
    } else if !label.has_x_or_z() {
        return Ok(Term::binary(Binary::Equal, subject.clone(), label.clone()));
    }
    let is_wild =
        |value: &&Value| wildcards == Wildcards::XAndZ || wildcards == Wildcards::Z && value.x == BigUint::ZERO;
    let Some(value) = label.value().filter(is_wild) else {
        return Err(span.diagnostic("a simulator and Yosys may match the x or z in this label differently"));
    };
    let [cared, wanted] = [mask(value.width) ^ (&value.x | &value.z), value.ones.clone()]
        .map(|bits| Term::of(span, Value::of(bits, value.width), false));
    Ok(Term::binary(Binary::Equal, Term::binary(Binary::And, subject.clone(), cared), wanted))
}

/// Whether every value of `subject` matches one of the constants among `labels`.
fn is_full(mut subject: &Term, labels: &[Term]) -> bool {
    while let Node::Resize(inner) = &*subject.node
        && (inner.width == subject.width || inner.width < subject.width && !inner.is_signed)
    {
        subject = inner;
    }
    if subject.width > MAX_ENUMERATED_WIDTH {
        return false;
    }
    let mut is_matched = vec![false; 1 << subject.width];
    for label in labels.iter().filter_map(Term::value) {
        let wild = (&label.x | &label.z) & mask(subject.width);
        let (Ok(ones), Ok(wild)) = (usize::try_from(&label.ones), usize::try_from(wild)) else { continue };
        let choices = std::iter::successors(Some(wild), |&choice| Some(choice.checked_sub(1)? & wild));
        choices.for_each(|choice| is_matched.get_mut(ones | choice).into_iter().for_each(|entry| *entry = true));
    }
    is_matched.into_iter().all(|entry| entry)
}

/// The conditions of a case's arms. The default's never holds.
struct Conditions {
    of_arms: Vec<Term>,
    is_full: bool,
}

impl Elaborator<'_> {
    /// Whether `subject`, which is not settled, is that member of a set.
    pub(super) fn membership(
        &mut self,
        scope: ScopeId,
        subject: &Term,
        member: &Expr,
        wildcards: Wildcards,
    ) -> Result<Term> {
        if let Form::Between(low, high) = &*member.form {
            let above = Term::binary(Binary::GreaterOrEqual, subject.clone(), self.term(scope, low)?);
            let below = Term::binary(Binary::LessOrEqual, subject.clone(), self.term(scope, high)?);
            return Ok(Term::binary(Binary::LogicalAnd, above, below));
        } else if self.symbol(scope, member)?.is_some() && self.object(scope, member)?.data_type.is_unpacked() {
            return Err(member.span.unlisted("an array in a set"));
        }
        let label = self.term(scope, member)?;
        let (width, is_signed) = (subject.width.max(label.width), subject.is_signed && label.is_signed);
        matches(&subject.in_context(width, is_signed), &label.in_context(width, is_signed), wildcards)
    }

    /// The subject and all the labels are compared at one width and sign.
    fn conditions<Body>(
        &mut self,
        scope: ScopeId,
        subject: &Expr,
        arms: &[Arm<Body>],
        wildcards: Wildcards,
    ) -> Result<Conditions> {
        let subject = self.term(scope, subject)?;
        let is_constant = subject.settled().value().is_some();
        let labels: Vec<_> = arms
            .iter()
            .flat_map(|arm| &arm.labels)
            .map(|label| self.beside(scope, label, !is_constant))
            .try_collect()?;
        let width = labels.iter().map(|label| label.width).fold(subject.width, u64::max);
        let is_signed = subject.is_signed && labels.iter().all(|label| label.is_signed);
        if subject.is_signed && !is_signed && subject.width < width && labels.iter().any(|label| label.is_signed) {
            return Err(subject
                .span
                .diagnostic("tools differ on how they extend a signed subject for labels of both signs"));
        }
        labels.iter().chain([&subject]).try_for_each(|label| self.check_label(label, width, is_signed))?;
        let subject = subject.in_context(width, is_signed);
        let labels = labels.iter().map(|label| label.in_context(width, is_signed)).collect_vec();
        self.avoid(
            is_constant && labels.iter().any(Term::has_x_or_z),
            subject.span,
            "wildcards for a constant subject",
        )?;
        let mut tests = labels.iter().map(|label| matches(&subject, label, wildcards));
        let of_arm = |arm: &Arm<Body>| Ok(any(subject.span, tests.by_ref().take(arm.labels.len()).try_collect()?));
        let of_arms = arms.iter().map(of_arm).collect::<Result<_>>()?;
        Ok(Conditions { of_arms, is_full: subject.value().is_none() && is_full(&subject, &labels) })
    }

    fn conditions_inside(&mut self, scope: ScopeId, subject: &Expr, arms: &[Arm<Statement>]) -> Result<Conditions> {
        let (subject, mut of_arms) = (self.term(scope, subject)?, Vec::new());
        for arm in arms {
            let tests = arm.labels.iter().map(|label| self.membership(scope, &subject, label, Wildcards::XAndZ));
            of_arms.push(any(subject.span, tests.try_collect()?));
        }
        Ok(Conditions { of_arms, is_full: false })
    }

    /// The arm of a generate construct.
    pub(super) fn constant_case<'b, Body>(
        &mut self,
        scope: ScopeId,
        subject: &Expr,
        arms: &'b [Arm<Body>],
    ) -> Result<Option<&'b Body>> {
        for (arm, condition) in arms.iter().zip(self.conditions(scope, subject, arms, Wildcards::None)?.of_arms) {
            if condition.truth().ok_or_else(|| not_constant(subject.span))? {
                return Ok(Some(&arm.body));
            }
        }
        Ok(default(arms))
    }
}

impl<'a> Elaborator<'a> {
    pub(super) fn case(
        &mut self,
        scope: ScopeId,
        subject: &Expr,
        arms: &'a [Arm<Statement>],
        wildcards: Wildcards,
        is_inside: bool,
    ) -> Result<()> {
        let conditions = match is_inside {
            true => self.conditions_inside(scope, subject, arms)?,
            false => self.conditions(scope, subject, arms, wildcards)?,
        };
        self.branch(conditions.of_arms, conditions.is_full, |this, position| {
            let body = position.map(|position| &arms[position].body).or(default(arms));
            body.map_or(Ok(()), |body| this.statement(scope, body))
        })
    }
}

fn default<Body>(arms: &[Arm<Body>]) -> Option<&Body> {
    arms.iter().find(|arm| arm.labels.is_empty()).map(|arm| &arm.body)
}
