//! Calls of functions and tasks. Each is inlined, with variables of its own.

use super::Elaborator;
use super::body::Call;
use super::reference::Object;
use super::scope::{ScopeId, ScopeKind, Symbol};
use crate::verilog::mismatch::diagnostic::{Diagnostic, Name, Result, Span};
use crate::verilog::mismatch::model::{BlockKind, SignalKind, Step, all_steps, targets};
use crate::verilog::mismatch::syntax::tree::{
    Argument, Declaration, Definition, Direction, Expr, Form, Item, Subroutine,
};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::Bit;

/// A subroutine with the scope of one call.
#[derive(Clone, Copy)]
struct Frame<'a> {
    subroutine: &'a Subroutine,
    definition: &'a Definition,
    scope: ScopeId,
}

fn formals(definition: &Definition) -> impl Iterator<Item = &Declaration> {
    definition.body.items.iter().filter_map(|item| match item {
        Item::Declaration(declaration) if declaration.head.direction.is_some() => Some(declaration),
        _ => None,
    })
}

/// The value for the formal of that name and position.
pub fn actual<'b>(arguments: &'b [Argument], position: usize, name: &Name) -> Option<&'b Argument> {
    let unnamed =
        arguments.get(position).filter(|argument| argument.name.is_none() || argument.name.as_ref() == Some(name));
    unnamed.or_else(|| arguments.iter().find(|argument| argument.name.as_ref() == Some(name)))
}

impl<'a> Elaborator<'a> {
    fn frame(&mut self, span: Span, symbol: Option<Symbol<'a>>) -> Result<Frame<'a>> {
        let Some(Symbol::Subroutine(subroutine, home)) = symbol else { return Err(span.unlisted("this call")) };
        let definition = subroutine.definition.as_ref().map_err(Diagnostic::clone)?;
        let scope = self.child(home, Some(&subroutine.name));
        self.scope(scope).kind = ScopeKind::Call { is_automatic: subroutine.is_automatic };
        definition.result.iter().for_each(|result| self.declare_one(scope, result));
        self.declare(scope, &definition.body.items);
        Ok(Frame { subroutine, definition, scope })
    }

    fn local(&mut self, frame: Frame, declaration: &Declaration) -> Result<Object> {
        self.object(frame.scope, &Expr::new(declaration.span, Form::Name(declaration.name.clone())))
    }

    pub(super) fn function(&mut self, scope: ScopeId, callee: &Expr, arguments: &[Argument]) -> Result<Object> {
        self.call(scope, callee, arguments)?.ok_or_else(|| callee.span.unlisted("a call without a result, as a value,"))
    }

    pub(super) fn call(&mut self, scope: ScopeId, callee: &Expr, arguments: &[Argument]) -> Result<Option<Object>> {
        let symbol = match callee.name() {
            Some(name) => Some(self.subroutine(scope, callee.span, name)?),
            None => self.symbol(scope, callee)?,
        };
        let frame = self.frame(callee.span, symbol)?;
        let result = frame.definition.result.as_ref().map(|result| self.local(frame, result)).transpose()?;
        if self.body.is_dead {
            let zero = |of: &Term| Term::new(of.span, of.width, false, Node::Fill(Bit::Zero)).settled();
            return Ok(result.map(|result| Object::new(zero(&result.term), result.data_type)));
        }
        let steps = self.collected(|this| this.inline(scope, callee.span, frame, arguments, result.clone()))?;
        let Some(result) = result else {
            self.body.steps.extend(steps);
            return Ok(None);
        };
        self.require_no_effect(&steps, frame)?;
        let term = self.body.propagated(Term { span: callee.span, ..result.term.clone() });
        result.term.as_read().into_iter().for_each(|(signal, _)| self.body.forget(signal));
        if term.value().is_none() {
            self.body.steps.extend(steps);
        }
        Ok(Some(Object::new(term, result.data_type)))
    }

    /// Arguments are copied in, and those that are outputs are copied out at the end.
    fn inline(
        &mut self,
        caller: ScopeId,
        span: Span,
        frame: Frame<'a>,
        arguments: &[Argument],
        result: Option<Object>,
    ) -> Result<()> {
        let (mut outputs, mut is_constant) = (Vec::new(), result.is_some());
        for (position, formal) in formals(frame.definition).enumerate() {
            let local = self.local(frame, formal)?;
            let given = actual(arguments, position, &formal.name).and_then(|argument| argument.value.as_ref());
            let default = formal.value.as_ref().map(|value| (frame.scope, value));
            let (scope, value) =
                given.map(|value| (caller, value)).or(default).ok_or_else(|| span.unlisted("this call"))?;
            self.avoid(formal.head.direction == Some(Direction::Inout), formal.span, "an inout argument")?;
            if formal.head.direction != Some(Direction::Output) {
                let passed = self.assigned(scope, value, &local.data_type)?;
                self.check_passed(scope, value, &passed)?;
                is_constant &= passed.value().is_some();
                self.assign(local.term.clone(), passed, true)?;
            }
            if formal.head.direction != Some(Direction::Input) {
                if result.is_some() {
                    return Err(formal.span.unlisted("an output of a function that has a result"));
                }
                outputs.push((self.target(scope, value)?.term, local.term));
            }
        }
        self.run(span, frame, result, is_constant)?;
        for (target, local) in outputs {
            let value = self.body.propagated(local).assigned(target.width, target.is_signed);
            self.assign(target, value, true)?;
        }
        for item in &frame.definition.body.items {
            if let Item::Declaration(declaration) = item
                && let Ok(Symbol::Signal(_, signal)) = self.member(frame.scope, span, &declaration.name)
            {
                self.body.forget(signal);
            }
        }
        Ok(())
    }

    fn run(&mut self, span: Span, frame: Frame<'a>, result: Option<Object>, is_constant: bool) -> Result<()> {
        let Subroutine { span: place, name, is_task, is_automatic, .. } = frame.subroutine;
        if !is_automatic && self.body.calls.iter().any(|outer| outer.declared_at.position() == place.position()) {
            return Err(span.diagnostic(format!(
                "{name} is not automatic, so in a simulator its recursive calls share variables"
            )));
        }
        self.body.calls.push(Call { declared_at: *place, result, is_constant });
        let kind = if *is_task { BlockKind::Task } else { BlockKind::Function };
        let outcome = self.leavable(kind, |this| {
            frame.definition.result.iter().try_for_each(|result| this.variable(frame.scope, result))?;
            this.block(frame.scope, &frame.definition.body)
        });
        self.body.calls.pop();
        outcome
    }

    /// Tools differ on whether, when and how often they evaluate an operand.
    fn require_no_effect(&self, steps: &[Step], frame: Frame) -> Result<()> {
        let assigned = all_steps(steps).filter_map(|step| match step {
            Step::Assign { target, .. } => targets(target),
            _ => None,
        });
        match assigned.flatten().find(|target| self.model.signals[&target.signal].kind != SignalKind::Local) {
            None => Ok(()),
            Some(target) => Err(target.span.diagnostic(format!(
                "the function {} assigns {}, which is not its own, and tools differ on when they call it",
                frame.subroutine.name, self.model.signals[&target.signal].name
            ))),
        }
    }

    /// For a name that an assertion or a message may call, with any arguments.
    pub(super) fn require_pure(&mut self, scope: ScopeId, span: Span, name: &Name) -> Result<()> {
        let Ok(symbol @ Symbol::Subroutine(..)) = self.subroutine(scope, span, name) else { return Ok(()) };
        let frame = self.frame(span, Some(symbol))?;
        if formals(frame.definition).any(|formal| formal.head.direction != Some(Direction::Input)) {
            return Err(span.unlisted(format_args!("{name}, which has an output, in an assertion or a message")));
        }
        let result = frame.definition.result.as_ref().map(|result| self.local(frame, result)).transpose()?;
        let ((), steps) = self.isolated(|this| this.run(span, frame, result, false))?;
        self.require_no_effect(&steps, frame)
    }
}
