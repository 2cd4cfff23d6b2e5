//! Statements, with their loops unrolled.

use super::Elaborator;
use super::expression::not_constant;
use super::scope::{ScopeId, ScopeKind, Symbol};
use super::types::Type;
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Name, Result, Span};
use crate::verilog::mismatch::model::BlockKind;
use crate::verilog::mismatch::syntax::tree::{Block, Declaration, Expr, Form, Item, Loop, Role, Statement};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::Bit;

const MAX_ITERATIONS: usize = 1 << 20;

impl<'a> Elaborator<'a> {
    pub(super) fn assignment(&mut self, scope: ScopeId, target: &Expr, value: &Expr, is_blocking: bool) -> Result<()> {
        let object = self.target(scope, target)?;
        let value = self.right_side(scope, target, &object, value)?;
        self.assign(object.term, value, is_blocking)
    }

    pub(super) fn statement(&mut self, scope: ScopeId, statement: &'a Statement) -> Result<()> {
        if !self.body.is_reachable() {
            return Ok(());
        }
        self.nested(Span::default(), |this| this.reachable_statement(scope, statement))
    }

    fn reachable_statement(&mut self, scope: ScopeId, statement: &'a Statement) -> Result<()> {
        self.check_guard(scope, statement)?;
        match statement {
            Statement::Block(block) if block.items.is_empty() => self.block(scope, block),
            Statement::Block(block) => {
                let inner = self.child(scope, Some(&"begin".into()));
                self.declare(inner, &block.items);
                self.block(inner, block)
            }
            Statement::Assign { target, value, is_blocking } => self.assignment(scope, target, value, *is_blocking),
            Statement::If { condition, then, otherwise } => {
                let condition = self.term(scope, condition)?.settled();
                self.branch(vec![condition], false, |this, arm| {
                    let body = if arm.is_some() { Some(then) } else { otherwise.as_ref() };
                    body.map_or(Ok(()), |body| this.statement(scope, body))
                })
            }
            Statement::Case { subject, wildcards, is_inside, arms } => {
                self.case(scope, subject, arms, *wildcards, *is_inside)
            }
            Statement::Loop(of) => self.leavable(BlockKind::Loop, |this| this.conditional_loop(scope, of)),
            Statement::Repeat { count, body } => {
                let (span, count) = (count.span, self.integer(scope, count)?);
                self.avoid(count < 0, span, "a negative count of repeat")?;
                self.leavable(BlockKind::Loop, |this| (0..count).try_for_each(|_| this.iteration(scope, body)))
            }
            Statement::Foreach { array, variables, body } => {
                let of = self.object(scope, array)?.data_type;
                self.leavable(BlockKind::Loop, |this| this.foreach(scope, &of, variables, body))
            }
            Statement::Call(call) => match &*call.form {
                Form::System(name, arguments) => self.system_task(scope, call.span, name, arguments),
                Form::Call(callee, arguments) => self.call(scope, callee, arguments).map(drop),
                _ => self.call(scope, call, &[]).map(drop),
            },
            Statement::Return(span, value) => {
                if let (Some(value), Some(result)) =
                    (value, self.body.calls.last().and_then(|call| call.result.clone()))
                {
                    let value = self.assigned(scope, value, &result.data_type)?;
                    self.assign(result.term, value, true)?;
                }
                self.leave(*span, &[BlockKind::Function, BlockKind::Task])
            }
            Statement::Break(span) => self.leave(*span, &[BlockKind::Loop]),
            Statement::Continue(span) => self.leave(*span, &[BlockKind::Iteration]),
            Statement::Observation(span, names) => {
                names.iter().try_for_each(|name| self.require_pure(scope, *span, name))
            }
            Statement::Delay(diagnostic) | Statement::Mismatch(diagnostic) => Err(diagnostic.clone()),
        }
    }

    /// Its items are declared in `scope` already.
    pub(super) fn block(&mut self, scope: ScopeId, block: &'a Block) -> Result<()> {
        for item in &block.items {
            if let Item::Declaration(declaration) = item
                && declaration.head.role == Role::Variable
                && declaration.head.direction.is_none()
            {
                self.variable(scope, declaration)?;
            }
        }
        block.statements.iter().try_for_each(|statement| self.statement(scope, statement))
    }

    /// An automatic variable is initialised on each entry to its block.
    pub(super) fn variable(&mut self, scope: ScopeId, declaration: &'a Declaration) -> Result<()> {
        let kind = self.scope(scope).kind;
        let is_automatic = declaration.head.is_automatic.unwrap_or(kind == ScopeKind::Call { is_automatic: true });
        let name = Expr::new(declaration.span, Form::Name(declaration.name.clone()));
        match &declaration.value {
            Some(value) if is_automatic => self.assignment(scope, &name, value, true),
            Some(value) => Err(value.span.diagnostic("a simulator initialises this static variable only once")),
            None if is_automatic && self.front_end == FrontEnd::ReadSlang => {
                let variable = self.object(scope, &name)?;
                if !variable.data_type.is_two_valued {
                    return Ok(());
                }
                let zero = Term::new(name.span, variable.term.width, false, Node::Fill(Bit::Zero)).settled();
                self.assign(variable.term, zero, true)
            }
            None => Ok(()),
        }
    }

    fn iteration(&mut self, scope: ScopeId, body: &'a Statement) -> Result<()> {
        self.budget.spend(Span::default())?;
        self.leavable(BlockKind::Iteration, |this| this.statement(scope, body))
    }

    fn conditional_loop(&mut self, scope: ScopeId, of: &'a Loop) -> Result<()> {
        let [Statement::Assign { target, value: next, .. }] = &of.step[..] else { return self.unroll(scope, of, None) };
        let Some(name) = target.name() else { return self.unroll(scope, of, None) };
        let counter = self.target(scope, target)?.term;
        let values =
            of.first.iter().chain([next]).map(|value| self.type_only(scope, value)).collect::<Result<Vec<_>>>()?;
        let depth = self.body.counters.len();
        self.body.counters.extend(counter.as_read().map(|(signal, _)| (signal, self.body.calls.len())));
        let result = self.counting(name, &counter, &values, |this| this.unroll(scope, of, Some(&counter)));
        self.body.counters.truncate(depth);
        result
    }

    fn unroll(&mut self, scope: ScopeId, of: &'a Loop, counter: Option<&Term>) -> Result<()> {
        let Loop { condition, body, step, .. } = of;
        let count = |this: &Self| counter.map(|term| this.body.propagated(term.clone()));
        for _ in 0..MAX_ITERATIONS {
            if !self.body.is_reachable()
                || !self.term(scope, condition)?.settled().truth().ok_or_else(|| not_constant(condition.span))?
            {
                return Ok(());
            }
            let before = count(self);
            self.iteration(scope, body)?;
            let is_changed = self.body.is_reachable() && count(self) != before;
            self.avoid(is_changed, condition.span, "a loop whose body assigns its counter")?;
            step.iter().try_for_each(|statement| self.statement(scope, statement))?;
        }
        Err(condition.span.unlisted(format_args!("a loop of more than {MAX_ITERATIONS} iterations")))
    }

    fn foreach(&mut self, scope: ScopeId, of: &Type, variables: &[Option<Name>], body: &'a Statement) -> Result<()> {
        let Some((variable, others)) = variables.split_first() else { return self.iteration(scope, body) };
        let array = of.as_array();
        let Some(variable) = variable else { return self.foreach(scope, &array.element, others, body) };
        array.indices().try_for_each(|index| {
            let inner = self.child(scope, Some(&"foreach".into()));
            self.define(inner, variable, Symbol::integer(index));
            self.foreach(inner, &array.element, others, body)
        })
    }
}
