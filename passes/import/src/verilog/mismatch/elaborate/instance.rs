//! Modules, their parameters, and the connections to their ports.

use std::fmt::Write;
use std::rc::Rc;

use super::Elaborator;
use super::call::actual;
use super::expression::needs_type;
use super::reference::Object;
use super::scope::{ScopeId, ScopeKind, Symbol, UNIT};
use super::types::Type;
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Diagnostic, Name, Result, Span};
use crate::verilog::mismatch::model::{Id, ProcessKind, SignalKind};
use crate::verilog::mismatch::syntax::tree::{Argument, Expr, Form, Instance, Item, Module, Role};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::Bit;

pub struct Port {
    name: Name,
    is_input: bool,
    object: Object,
}

impl<'a> Elaborator<'a> {
    /// The ports of the module with these parameters, which stand in `outer`.
    pub(super) fn module(
        &mut self,
        span: Span,
        name: &Name,
        parameters: &'a [Argument],
        outer: ScopeId,
    ) -> Result<Rc<[Port]>> {
        let plain = self.ids.get(None, name, 0);
        if let Some(ports) = self.modules.get(&plain).filter(|_| parameters.is_empty()) {
            return Ok(ports.clone());
        }
        let module = self.unit.modules.get(name).ok_or_else(|| span.unlisted(format_args!("the module {name}")))?;
        let module = module.as_ref().map_err(Diagnostic::clone)?;
        let provisional = self.child_id(outer, Some(&"#".into()));
        let scope = self.open(Some(UNIT), provisional);
        self.scope(scope).kind = if outer == UNIT { ScopeKind::Top } else { ScopeKind::Static };
        self.declare(scope, &module.items);
        let values = self.set_parameters(scope, module, parameters, outer)?;
        let id = self.ids.get(None, &format!("{name}{values}").into(), 0);
        if let Some(ports) = self.modules.get(&id) {
            return Ok(ports.clone());
        }
        self.scope(scope).id = id;
        let ports: Rc<[Port]> = module.ports.iter().map(|port| self.port(scope, span, port)).collect::<Result<_>>()?;
        self.modules.insert(id, ports.clone());
        self.nested(span, |this| this.module_items(scope, &module.items))?;
        Ok(ports)
    }

    /// Gives a text that is the same for the same values.
    fn set_parameters(
        &mut self,
        scope: ScopeId,
        module: &'a Module,
        given: &'a [Argument],
        outer: ScopeId,
    ) -> Result<String> {
        let declarations = module.items.iter().filter_map(|item| match item {
            Item::Declaration(it) if matches!(it.head.role, Role::Parameter { is_local: false, .. }) => Some(it),
            _ => None,
        });
        let mut overridden = Vec::new();
        for (position, declaration) in declarations.enumerate() {
            if let Some(value) = actual(given, position, &declaration.name).and_then(|it| it.value.as_ref()) {
                self.override_parameter(scope, declaration, value, outer);
                overridden.push(declaration);
            }
        }
        let mut values = given.iter().filter_map(|argument| argument.value.as_ref());
        if let Some(extra) = values.nth(overridden.len()) {
            return Err(extra.span.unlisted("a value for a parameter that the module does not have"));
        }
        let mut text = String::new();
        for declaration in overridden {
            let _ = match self.member(scope, declaration.span, &declaration.name)? {
                Symbol::Constant(of, value) => write!(text, " {}={value:?},{}", declaration.name, of.is_signed),
                Symbol::Type(of) => write!(text, " {}={of:?}", declaration.name),
                _ => Ok(()),
            };
        }
        Ok(text)
    }

    fn port(&mut self, scope: ScopeId, span: Span, name: &Name) -> Result<Port> {
        let object = self.object(scope, &Expr::new(span, Form::Name(name.clone())))?;
        let (signal, _) = object.term.as_read().ok_or_else(|| span.unlisted(format_args!("the port {name}")))?;
        Ok(Port {
            name: name.clone(),
            is_input: matches!(self.model.signals[&signal].kind, SignalKind::Input { .. }),
            object,
        })
    }

    pub(super) fn instance(&mut self, scope: ScopeId, instance: &'a Instance) -> Result<()> {
        let ports = self.module(instance.span, &instance.module, &instance.parameters, scope)?;
        let count = self.array_of(scope, Type::bit(false), instance.array.as_slice(), false)?.width;
        for number in 0..count {
            let id = self.child_id(scope, Some(&instance.name));
            for (position, port) in ports.iter().enumerate() {
                let by_name =
                    instance.connects_by_name.then(|| Expr::new(instance.span, Form::Name(port.name.clone())));
                let connected = actual(&instance.ports, position, &port.name).map_or(by_name, |it| it.value.clone());
                let Some(expr) = connected else {
                    self.leave_open(instance.span, id, port)?;
                    continue;
                };
                let share = instance.array.as_ref().map(|_| Share { number, count });
                self.connect(scope, id, port, &expr, share)?;
            }
        }
        Ok(())
    }

    /// An input without a connection is z, though another instance of the module may have one.
    fn leave_open(&mut self, span: Span, instance: Id, port: &Port) -> Result<()> {
        if !port.is_input {
            return Ok(());
        }
        let inner = Term { span, ..port.object.term.clone() };
        let floating = Term::new(span, inner.width, false, Node::Fill(Bit::Z)).settled();
        self.process(span, span, ProcessKind::Input(instance), |this| this.assign(inner, floating, true))
    }

    fn connect(&mut self, scope: ScopeId, instance: Id, port: &Port, expr: &Expr, share: Option<Share>) -> Result<()> {
        let inner = Term { span: expr.span, ..port.object.term.clone() };
        let kind = if port.is_input { ProcessKind::Input(instance) } else { ProcessKind::Output(instance) };
        self.process(expr.span, expr.span, kind, |this| {
            if port.is_input && needs_type(expr) {
                let value = this.assigned(scope, expr, &port.object.data_type)?;
                return this.assign(inner, value, true);
            }
            let mut outer = if port.is_input { this.term(scope, expr)? } else { this.target(scope, expr)?.term };
            if let Some(share) = share {
                outer = share.of(outer.settled(), inner.width)?;
            }
            this.require_same_extension(port, expr, &outer)?;
            let (target, value) = if port.is_input { (inner, outer) } else { (outer, inner) };
            let value = value.assigned(target.width, target.is_signed);
            this.assign(target, value, true)
        })
    }

    /// To the standard and to slang a connection is an assignment. Icarus and `read_verilog` evaluate it by itself,
    /// and each pads it later in its own way.
    fn require_same_extension(&self, port: &Port, syntax: &Expr, outer: &Term) -> Result<()> {
        let (inner, settled) = (&port.object.term, outer.settled());
        let is_slang = self.front_end == FrontEnd::ReadSlang;
        let is_computed =
            matches!(*outer.node, Node::Fill(_) | Node::Unary(..) | Node::Binary(..) | Node::Conditional(..));
        let is_safe = match port.is_input {
            false if is_slang => true,
            true if is_slang && !is_computed => true,
            true if outer.width >= inner.width => true,
            true if settled.value().is_some() => {
                settled.resized(inner.width, false) == outer.assigned(inner.width, false)
                    && settled.number().is_some_and(|it| it >= 0.into())
            }
            // A select of all the bits of a signed wire is still signed to Yosys.
            true => match (&*syntax.form, &*outer.node) {
                (Form::Name(_), _) => true,
                _ if outer.is_signed => false,
                (_, Node::Read { signal, .. }) => outer.width < self.model.signals[signal].width,
                (_, Node::Concatenation(parts)) => parts.len() > 1,
                (_, Node::Binary(operator, ..)) => operator.is_comparison() || operator.is_logical(),
                (_, node) => matches!(node, Node::Select(_)),
            },
            false => outer.width <= inner.width || !inner.is_signed && !outer.is_signed,
        };
        if is_safe {
            return Ok(());
        }
        Err(outer.span.diagnostic(format!(
            "the port {} has {} bits and its connection {}, and tools differ on how they extend it",
            port.name, inner.width, outer.width
        )))
    }
}

/// One of an array of instances, counted from the right.
#[derive(Clone, Copy)]
struct Share {
    number: u64,
    count: u64,
}

impl Share {
    /// Each instance gets all of a connection that is as wide as its port, and otherwise its own part.
    fn of(self, whole: Term, width: u64) -> Result<Term> {
        match whole.width {
            all if all == width => Ok(whole),
            all if all == width.saturating_mul(self.count) => {
                Ok(whole.slice(self.number * width..(self.number + 1) * width))
            }
            _ => Err(whole.span.unlisted("a connection of this width to an array of instances")),
        }
    }
}
