//! Names, with their selects and members.

use std::ops::Range;
use std::rc::Rc;

use super::Elaborator;
use super::scope::{ScopeId, Symbol};
use super::types::{Array, Shape, Type};
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::syntax::tree::{Expr, Form};
use crate::verilog::mismatch::term::{Layout, Node, Select, Term};
use crate::verilog::mismatch::value::Value;

/// A term with its data type.
#[derive(Clone)]
pub struct Object {
    pub term: Term,
    pub data_type: Rc<Type>,
    /// How the next select lies, if it is in the innermost dimension.
    pub layout: Layout,
}

impl Object {
    pub fn new(term: Term, data_type: Rc<Type>) -> Self {
        let layout = if data_type.is_unpacked() { Layout::Memory } else { Layout::Vector };
        Self { term: Term { is_signed: data_type.is_signed, ..term }, data_type, layout }
    }

    pub fn of_term(term: Term) -> Self {
        let data_type = Type::vector(term.width, term.is_signed);
        Self::new(term, data_type)
    }

    /// The elements at `index` plus each of `extent`, as an object of the type `result`.
    fn selected(self, array: &Array, index: Term, extent: Range<i64>, result: Rc<Type>) -> Self {
        let is_innermost =
            if array.is_packed { array.element.shape == Shape::Bit } else { !array.element.is_unpacked() };
        let layout = if is_innermost { self.layout } else { Layout::Nested };
        let bounds = array.bounds();
        let fixed = index.number().and_then(|number| i32::try_from(number).ok()).map(i64::from);
        let term = match fixed.filter(|at| at + extent.start >= bounds.start && at + extent.end <= bounds.end) {
            Some(at) => {
                let ends = [at + extent.start, at + extent.end - 1].map(|end| end.abs_diff(array.right));
                let offset = ends[0].min(ends[1]) * array.element.width;
                self.term.slice(offset..offset + result.width)
            }
            None => {
                let (span, is_ascending) = (self.term.span, array.left < array.right);
                let select = Select { base: self.term, index, bounds, is_ascending, extent, layout };
                Term::new(span, result.width, false, Node::Select(select))
            }
        };
        let is_word = !array.is_packed && !result.is_unpacked();
        Self { layout: if is_word { Layout::Word } else { Layout::Nested }, ..Self::new(term, result) }
    }

    fn part(self, index: Term, extent: Range<i64>) -> Self {
        let array = self.data_type.as_array();
        let result = Array { left: extent.end - extent.start - 1, right: 0, ..array.clone() };
        self.selected(&array, index, extent, Rc::new(result.into_type()))
    }
}

impl<'a> Elaborator<'a> {
    /// What `expr` names, if it is only a name. That may lie in a package or in a generate block.
    pub(super) fn symbol(&mut self, scope: ScopeId, expr: &Expr) -> Result<Option<Symbol<'a>>> {
        let span = expr.span;
        match &*expr.form {
            Form::Name(name) => self.lookup(scope, span, name).map(Some),
            Form::InPackage { package, name } => {
                self.package(span, package).and_then(|package| self.member(package, span, name)).map(Some)
            }
            Form::Member(base, name) => match self.symbol(scope, base)? {
                Some(Symbol::Scope(block)) => self.member(block, span, name).map(Some),
                _ => Ok(None),
            },
            Form::Index(base, index) => match self.symbol(scope, base)? {
                Some(Symbol::Scopes(blocks)) => {
                    let block = blocks.get(&self.integer(scope, index)?);
                    Ok(Some(Symbol::Scope(
                        *block.ok_or_else(|| span.unlisted("a generate block that does not exist"))?,
                    )))
                }
                _ => Ok(None),
            },
            _ => Ok(None),
        }
    }

    /// A variable stays one here even if its value is known, so that it can be assigned.
    pub(super) fn object(&mut self, scope: ScopeId, expr: &Expr) -> Result<Object> {
        let span = expr.span;
        match self.symbol(scope, expr)? {
            Some(Symbol::Constant(of, value)) => return Ok(Object::new(Term::of(span, value, false), of)),
            Some(Symbol::Signal(of, signal)) => {
                self.check_counter(signal, expr)?;
                return Ok(Object::new(Term::new(span, of.width, false, Node::Read { signal, offset: 0 }), of));
            }
            Some(Symbol::Subroutine(..)) => return self.function(scope, expr, &[]),
            Some(_) => return Err(span.unlisted("this name, as a value,")),
            None => {}
        }
        match &*expr.form {
            Form::Member(base, name) => {
                let whole = self.object(scope, base)?;
                let Shape::Struct(members) = &whole.data_type.shape else { return Err(span.unlisted("this method")) };
                let member = members.iter().find(|member| member.name == *name);
                let member = member.ok_or_else(|| span.unlisted(format_args!("the member {name}")))?;
                self.avoid(member.data_type.is_signed, span, "a signed member of a struct")?;
                let term = whole.term.slice(member.offset..member.offset + member.data_type.width);
                Ok(Object { layout: Layout::Nested, ..Object::new(term, member.data_type.clone()) })
            }
            Form::Index(base, index) => {
                let (whole, index) = (self.selectable(scope, base)?, self.term(scope, index)?.settled());
                let array = whole.data_type.as_array();
                Ok(whole.selected(&array, index, 0..1, array.element.clone()))
            }
            Form::Range { base, left, right } => {
                let (whole, left, right) =
                    (self.selectable(scope, base)?, self.integer(scope, left)?, self.integer(scope, right)?);
                let array = whole.data_type.as_array();
                if left != right && (left < right) != (array.left < array.right) {
                    return Err(span.unlisted("a part-select whose bounds are reversed"));
                }
                let lowest = Term::of(span, Value::of(left.min(right), 32), true);
                Ok(whole.part(lowest, 0..(left - right).abs() + 1))
            }
            Form::Part { base, start, count, is_upward } => {
                let (whole, start) = (self.selectable(scope, base)?, self.term(scope, start)?.settled());
                match self.integer(scope, count)? {
                    ..=0 => Err(count.span.unlisted("a part-select of no bits")),
                    count => Ok(whole.part(start, if *is_upward { 0..count } else { 1 - count..1 })),
                }
            }
            Form::Call(callee, arguments) => self.function(scope, callee, arguments),
            _ => Ok(Object::of_term(self.term(scope, expr)?.settled())),
        }
    }

    fn selectable(&mut self, scope: ScopeId, base: &Expr) -> Result<Object> {
        let whole = self.object(scope, base)?;
        let is_of_part = matches!(*base.form, Form::Range { .. } | Form::Part { .. });
        if is_of_part
            || self.front_end == FrontEnd::ReadVerilog && whole.data_type.shape == Shape::Bit && base.name().is_none()
        {
            return Err(base.span.unlisted("a select of a select"));
        }
        self.check_select(&whole, &whole.data_type.as_array())?;
        Ok(whole)
    }

    /// The left side of an assignment.
    pub(super) fn target(&mut self, scope: ScopeId, expr: &Expr) -> Result<Object> {
        let Form::Concatenation(parts) = &*expr.form else { return self.object(scope, expr) };
        let parts = parts.iter().map(|part| Ok(self.target(scope, part)?.term)).collect::<Result<_>>()?;
        Ok(Object::of_term(Term::concatenation(expr.span, parts)))
    }
}
