//! Calls of `$readmemh` and `$readmemb`.

use super::Elaborator;
use super::expression::not_constant;
use super::scope::ScopeId;
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::syntax::tree::{Expr, Form, Statement};
use crate::verilog::mismatch::term::{Load, Node, Term};

/// Whether `statement` loads a file, or calls a task that might.
fn may_load(statement: &Statement) -> bool {
    match statement {
        Statement::Call(call) => !matches!(&*call.form, Form::System(name, _) if !name.starts_with("$readmem")),
        Statement::Block(block) => block.statements.iter().any(may_load),
        Statement::If { then, otherwise, .. } => may_load(then) || otherwise.as_deref().is_some_and(may_load),
        Statement::Case { arms, .. } => arms.iter().any(|arm| may_load(&arm.body)),
        Statement::Loop(of) => may_load(&of.body),
        Statement::Repeat { body, .. } | Statement::Foreach { body, .. } => may_load(body),
        _ => false,
    }
}

impl Elaborator<'_> {
    /// `read_verilog` loads a file under any condition that parameters do not decide, even one that never holds.
    pub(super) fn check_guard(&mut self, scope: ScopeId, statement: &Statement) -> Result<()> {
        let tested: Vec<&Expr> = match statement {
            _ if !self.body.is_initial || self.front_end == FrontEnd::ReadSlang || !may_load(statement) => {
                return Ok(());
            }
            Statement::If { condition, .. } => vec![condition],
            Statement::Case { subject, arms, .. } => arms.iter().flat_map(|arm| &arm.labels).chain([subject]).collect(),
            _ => return Ok(()),
        };
        for expr in tested {
            let (term, _) = self.isolated(|this| this.term(scope, expr))?;
            self.avoid(
                term.settled().value().is_none(),
                expr.span,
                "$readmem or a task under a condition on a variable",
            )?;
        }
        Ok(())
    }

    pub(super) fn system_task(&mut self, scope: ScopeId, span: Span, name: &str, arguments: &[Expr]) -> Result<()> {
        let ("$readmemh" | "$readmemb", [file, memory, range @ ..]) = (name, arguments) else {
            return Err(span.unlisted(format_args!("this call of {name}")));
        };
        let file = self.term(scope, file)?.settled();
        let path = file.value().ok_or_else(|| not_constant(file.span))?.ones.to_bytes_be();
        let memory = self.object(scope, memory)?;
        let array = memory.data_type.as_array();
        // Verilog-2005 loads from the lowest address up, and older Verilog from the left bound on.
        let is_descending = array.left > array.right && self.front_end == FrontEnd::ReadSlang;
        if array.is_packed || array.element.is_unpacked() || is_descending {
            return Err(span.unlisted(format_args!("{name} into an array of this shape")));
        }
        let addresses = array.bounds();
        let range = range.iter().map(|bound| self.integer(scope, bound)).collect::<Result<Vec<_>>>()?;
        if ![addresses.start, addresses.end - 1].starts_with(&range) {
            return Err(span.unlisted(format_args!("{name} into a part of an array")));
        }
        let load = Load {
            path: String::from_utf8_lossy(&path).into(),
            digit_width: if name == "$readmemh" { 4 } else { 1 },
            word_width: array.element.width,
            addresses,
        };
        let contents = Term::new(span, memory.term.width, false, Node::Loaded(load));
        self.assign(memory.term, contents, true)
    }
}
