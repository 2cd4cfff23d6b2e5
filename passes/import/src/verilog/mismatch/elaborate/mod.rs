//! From the syntax tree to the [`Model`]: parameters, generate blocks, instances, loops and calls.
//!
//! Names are resolved when they are first used, so a package costs only what the design takes from it.

mod body;
mod call;
mod case;
mod expression;
mod faults;
mod instance;
mod load;
mod reference;
mod scope;
mod statement;
mod types;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Budget, Diagnostic, MAX_DEPTH, Name, Result, Span, too_deep};
use crate::verilog::mismatch::model::{Id, Ids, Model, Process, ProcessKind};
use crate::verilog::mismatch::syntax::tree::{
    Argument, Declaration, Edge, Expr, Form, GenerateBlock, GenerateLoop, Item, Procedure, Role, Trigger, Unit,
};
use crate::verilog::mismatch::term::Term;
use body::Body;
use instance::Port;
use scope::{Scope, ScopeId, Symbol};
use types::Type;

struct Elaborator<'a> {
    unit: &'a Unit,
    front_end: FrontEnd,
    budget: &'a Budget,
    ids: &'a mut Ids,
    scopes: Vec<Scope<'a>>,
    packages: FxHashMap<Name, ScopeId>,
    /// The ports of each module that is done.
    modules: FxHashMap<Id, Rc<[Port]>>,
    body: Body,
    /// By name alone, which may only report too much.
    mistyped: FxHashMap<Name, faults::Mistyped>,
    depth: usize,
    model: Model,
    diagnostics: Vec<Diagnostic>,
}

pub struct Top<'a> {
    pub name: Name,
    pub parameters: &'a [Argument],
}

/// The items that remain when the generate constructs are expanded.
type Expanded<'a> = Vec<(ScopeId, &'a Item)>;

pub fn elaborate<'a>(
    unit: &'a Unit,
    top: &Top<'a>,
    front_end: FrontEnd,
    ids: &'a mut Ids,
    budget: &'a Budget,
) -> std::result::Result<Model, Vec<Diagnostic>> {
    let (scopes, packages, modules, body, mistyped, model, diagnostics) = Default::default();
    let mut elaborator = Elaborator {
        unit,
        front_end,
        budget,
        ids,
        scopes,
        packages,
        modules,
        body,
        mistyped,
        depth: 0,
        model,
        diagnostics,
    };
    let id = elaborator.ids.get(None, &"$unit".into(), 0);
    let scope = elaborator.open(None, id);
    elaborator.declare(scope, &unit.items);
    for item in &unit.items {
        match item {
            Item::Mismatch(diagnostic) => elaborator.diagnostics.push(diagnostic.clone()),
            Item::Instance(instance) => {
                elaborator.diagnostics.push(instance.span.unlisted("an instance outside a module"))
            }
            _ => {}
        }
    }
    let result = elaborator.module(Span::default(), &top.name, top.parameters, scope);
    elaborator.diagnostics.extend(result.err());
    if elaborator.diagnostics.is_empty() { Ok(elaborator.model) } else { Err(elaborator.diagnostics) }
}

impl<'a> Elaborator<'a> {
    fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.budget.spend(span)?;
        if self.depth >= 2 * MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// `items` are declared in `scope` already.
    fn module_items(&mut self, scope: ScopeId, items: &'a [Item]) -> Result<()> {
        let mut expanded = Expanded::new();
        self.expand(scope, items, &mut expanded)?;
        for &(scope, item) in &expanded {
            self.declare_implicit_nets(scope, item);
        }
        for (scope, item) in expanded {
            let result = self.item(scope, item);
            self.diagnostics.extend(result.err());
            self.budget.spend(Span::default())?;
        }
        Ok(())
    }

    fn expand(&mut self, scope: ScopeId, items: &'a [Item], expanded: &mut Expanded<'a>) -> Result<()> {
        for item in items {
            let chosen = match item {
                Item::If { condition, then, otherwise } => match self.constant_truth(scope, condition)? {
                    true => Some(then),
                    false => otherwise.as_ref(),
                },
                Item::Case { subject, arms } => self.constant_case(scope, subject, arms)?,
                Item::Block(block) => Some(block),
                Item::For(generate_loop) => self.generate_loop(scope, generate_loop, expanded).map(|()| None)?,
                _ => {
                    expanded.push((scope, item));
                    None
                }
            };
            if let Some(block) = chosen {
                self.nested(Span::default(), |this| this.generate_block(scope, block, expanded))?;
            }
        }
        Ok(())
    }

    fn generate_block(&mut self, scope: ScopeId, block: &'a GenerateBlock, expanded: &mut Expanded<'a>) -> Result<()> {
        // An `else if` opens no scope of its own.
        if !block.has_begin && matches!(block.items[..], [Item::If { .. } | Item::Case { .. }]) {
            return self.expand(scope, &block.items, expanded);
        }
        let inner = self.child(scope, block.label.as_ref());
        if let Some(label) = &block.label {
            self.define(scope, label, Symbol::Scope(inner));
        }
        self.declare(inner, &block.items);
        self.expand(inner, &block.items, expanded)
    }

    fn generate_loop(&mut self, scope: ScopeId, of: &'a GenerateLoop, expanded: &mut Expanded<'a>) -> Result<()> {
        let mut iterations = FxHashMap::default();
        let mut index = self.integer(scope, &of.first)?;
        let first = self.term(scope, &of.first)?;
        self.check_passed(scope, &of.first, &first.assigned(32, true))?;
        loop {
            let inner = self.child(scope, of.body.label.as_ref());
            self.define(inner, &of.variable, Symbol::integer(index));
            if !self.constant_truth(inner, &of.condition)? {
                break;
            } else if iterations.insert(index, inner).is_some() {
                return Err(of.next.span.unlisted("a generate loop that does not end"));
            }
            index = self.integer(inner, &of.next)?;
            if !first.is_signed || !self.type_only(inner, &of.next)?.is_signed {
                self.mistyped.insert(of.variable.clone(), faults::Mistyped::Sign);
            }
            self.declare(inner, &of.body.items);
            self.nested(of.first.span, |this| this.expand(inner, &of.body.items, expanded))?;
        }
        if let Some(label) = &of.body.label {
            self.define(scope, label, Symbol::Scopes(Rc::new(iterations)));
        }
        Ok(())
    }

    fn declare_implicit_nets(&mut self, scope: ScopeId, item: &'a Item) {
        let mut pending: Vec<&Expr> = match item {
            Item::Assign { target, .. } => vec![target],
            Item::Instance(instance) => instance.ports.iter().filter_map(|port| port.value.as_ref()).collect(),
            _ => return,
        };
        while let Some(expr) = pending.pop() {
            match &*expr.form {
                Form::Concatenation(parts) => pending.extend(parts),
                Form::Name(name) if self.owner(scope, name).is_none() => {
                    let net = self.new_signal(
                        scope,
                        name,
                        Type::bit(false),
                        crate::verilog::mismatch::model::SignalKind::Other,
                    );
                    self.define(scope, name, net);
                }
                _ => {}
            }
        }
    }

    fn item(&mut self, scope: ScopeId, item: &'a Item) -> Result<()> {
        match item {
            Item::Declaration(declaration) => self.signal_declaration(scope, declaration),
            Item::Assign { target, value, is_gate } => {
                self.process(target.span, value.span, ProcessKind::Continuous, |this| {
                    if *is_gate && this.term(scope, target)?.width.max(this.term(scope, value)?.width) > 1 {
                        return Err(target.span.unlisted("a gate with a terminal of several bits"));
                    }
                    this.assignment(scope, target, value, true)
                })
            }
            Item::Procedure(procedure) => self.procedure(scope, procedure),
            Item::Instance(instance) => self.instance(scope, instance),
            Item::Mismatch(diagnostic) => Err(diagnostic.clone()),
            _ => Ok(()),
        }
    }

    /// A net's value is a continuous assignment, and a static variable's is assigned once.
    fn signal_declaration(&mut self, scope: ScopeId, declaration: &'a Declaration) -> Result<()> {
        let Declaration { span, name, head, value, .. } = declaration;
        let (Role::Net | Role::Variable, Some(value)) = (head.role, value) else { return Ok(()) };
        let kind = match head.role {
            _ if head.direction.is_some() && !declaration.is_output_variable() => {
                return Err(span.unlisted("a default value of a port"));
            }
            Role::Net => ProcessKind::Continuous,
            _ => ProcessKind::Procedure(Trigger::Start),
        };
        let target = Expr::new(*span, Form::Name(name.clone()));
        self.process(*span, value.span, kind, |this| this.assignment(scope, &target, value, true))
    }

    fn procedure(&mut self, scope: ScopeId, procedure: &'a Procedure) -> Result<()> {
        let mut event = |expr| self.event(scope, expr);
        let trigger = match &procedure.trigger {
            Trigger::Start => Trigger::Start,
            Trigger::Implicit => Trigger::Implicit,
            Trigger::Inferred => Trigger::Inferred,
            Trigger::Levels(levels) => Trigger::Levels(levels.iter().map(event).collect::<Result<_>>()?),
            Trigger::Edges(edges) => {
                let edge = |edge: &'a Edge<Expr>| Ok(Edge { is_rising: edge.is_rising, signal: event(&edge.signal)? });
                Trigger::Edges(edges.iter().map(edge).collect::<Result<_>>()?)
            }
        };
        let kind = ProcessKind::Procedure(trigger);
        self.process(procedure.span, procedure.end, kind, |this| {
            this.body.is_initial = matches!(procedure.trigger, Trigger::Start);
            this.statement(scope, &procedure.body)
        })
    }

    fn event(&mut self, scope: ScopeId, expr: &Expr) -> Result<Term> {
        let (term, steps) = self.isolated(|this| this.term(scope, expr))?;
        if steps.is_empty() { Ok(term.settled()) } else { Err(expr.span.unlisted("a call in a sensitivity list")) }
    }

    fn process(
        &mut self,
        span: Span,
        end: Span,
        kind: ProcessKind,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (folded_away, steps) =
            self.isolated(|this| fill(this).map(|()| std::mem::take(&mut this.body.folded_away)))?;
        self.model.processes.push(Process { span, end, kind, folded_away, steps });
        Ok(())
    }
}
