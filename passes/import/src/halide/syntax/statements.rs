//! The grammar of modules and statements.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;

use super::tokens::{Parser, is_word};
use super::{Expression, Form, Function, Loop, LoopForm, Module, Statement, Table};

pub fn parse(text: &Text) -> Result<Module<'_>> {
    let (mut parser, mut tables, mut tasks, mut main) = (Parser::new(text), Vec::new(), Vec::new(), None);
    if !parser.rest().starts_with("module name=") {
        let main = Function { name: None, parameters: Vec::new(), body: parser.statements("")? };
        return Ok(Module { tables, tasks, main, loop_form: parser.loop_form()? });
    }
    parser.skip_line();
    loop {
        match parser.peek() {
            "" => break,
            "buffer" => tables.push(parser.table()?),
            "internal" => tasks.push(parser.function()?),
            linkage if linkage.starts_with("external") && main.is_none() => main = Some(parser.function()?),
            _ => return Err(parser.expected("a buffer, or the one function of a pipeline")),
        }
    }
    Ok(Module {
        tables,
        tasks,
        main: main.ok_or_else(|| parser.expected("a function"))?,
        loop_form: parser.loop_form()?,
    })
}

impl<'a> Parser<'a> {
    /// What a comment states, or the literals that were read imply.
    fn loop_form(&self) -> Result<Option<LoopForm>> {
        let stated = |form: LoopForm| self.text.contents().lines().find(|line| line.trim() == form.comment());
        match (stated(LoopForm::Extent), stated(LoopForm::Max).or(self.suffixed_literal)) {
            (Some(_), Some(later)) => {
                let problem =
                    format!("this is of a Halide after 21, but the file says `{}`", LoopForm::Extent.comment());
                Err(Error::bad_input(&self.text.place_of(later), problem))
            }
            (extent, max) => Ok(extent.map(|_| LoopForm::Extent).or(max.map(|_| LoopForm::Max))),
        }
    }

    fn table(&mut self) -> Result<Table<'a>> {
        self.expect("buffer")?;
        let name = self.word()?;
        self.expect("=")?;
        self.expect("{")?;
        let entries = if self.rest().starts_with("...") {
            self.take_until('}').map(|_| None)?
        } else {
            Some(self.list("}", Self::integer)?)
        };
        Ok(Table { name, entries })
    }

    fn function(&mut self) -> Result<Function<'a>> {
        self.take();
        self.expect("func")?;
        let name = Some(self.word()?);
        self.expect("(")?;
        Ok(Function { name, parameters: self.list(")", Self::word)?, body: self.block()? })
    }

    fn block(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect("{")?;
        self.nested(|parser| parser.statements("}"))
    }

    fn statements(&mut self, end: &str) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        while !self.accept(end) {
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        // A Func may be called `free` or `parallel`.
        let keyword = Some(self.peek()).filter(|word| !self.rest()[word.len()..].starts_with('[')).unwrap_or_default();
        let parse = match keyword {
            "let" => Self::binding_statement,
            "assert" => Self::assertion,
            "allocate" => Self::allocation,
            "for" | "unrolled" => |parser: &mut Self| parser.for_loop(false),
            "parallel" | "vectorized" => |parser: &mut Self| parser.for_loop(true),
            "if" => Self::branches,
            "produce" => |parser: &mut Self| Ok(Statement::Produce(parser.word()?, parser.block()?)),
            "consume" => |parser: &mut Self| parser.word().and_then(|_| parser.block()).map(Statement::Block),
            "predicate" => |parser: &mut Self| parser.expression().and_then(|predicate| parser.store(Some(predicate))),
            "free" => |parser: &mut Self| parser.word().map(Statement::Free),
            "fork" | "acquire" | "atomic" | "realize" | "extern" | "gpu_block" | "gpu_thread" | "gpu_lane"
            | "custom_new" | "custom_delete" | "hoisted_storage" | "streaming_store" | "streaming_loads" => {
                let message =
                    format!("`{keyword}` is not supported; lower the pipeline with a plain schedule for the host");
                return Err(Error::unmodelled(&self.text.place_of(keyword), message));
            }
            _ => return self.store(None),
        };
        self.take();
        parse(self)
    }

    fn binding_statement(&mut self) -> Result<Statement<'a>> {
        let name = self.word()?;
        self.expect("=")?;
        let value = self.expression()?;
        if self.is_on_new_line || !self.accept("in") {
            return Ok(Statement::Let(name, value));
        }
        let operands = vec![value, self.expression()?];
        Ok(Statement::Evaluate(Expression { token: name, stated_type: None, form: Form::Let, operands }))
    }

    fn pair(&mut self) -> Result<[Expression<'a>; 2]> {
        let first = self.expression()?;
        self.expect(",")?;
        let second = self.expression()?;
        self.expect(")").map(|()| [first, second])
    }

    fn assertion(&mut self) -> Result<Statement<'a>> {
        self.expect("(")?;
        self.pair().map(|[condition, error]| Statement::Assert { condition, error })
    }

    fn for_loop(&mut self, is_parallel: bool) -> Result<Statement<'a>> {
        if self.peek() == "<" {
            let message = "a loop on a device is not supported; lower the pipeline with a plain schedule for the host";
            return Err(Error::unmodelled(&self.text.place_of(self.peek()), message));
        }
        self.expect("(")?;
        let name = self.word()?;
        self.expect(",")?;
        let [min, bound] = self.pair()?;
        Ok(Statement::For(Loop { name, min, bound, is_parallel, body: self.block()? }))
    }

    fn allocation(&mut self) -> Result<Statement<'a>> {
        let name = self.word()?;
        self.expect("[")?;
        let (element, mut extents) = (self.word()?, Vec::new());
        while self.accept("*") {
            extents.push(self.extent()?);
        }
        self.expect("]")?;
        // Where it lives changes no value. Nor does its condition, which is false only where it is not used.
        if !self.is_on_new_line && self.accept("in") {
            self.word()?;
        }
        if !self.is_on_new_line && self.accept("if") {
            self.expression()?;
        }
        Ok(Statement::Allocate { name, element, extents })
    }

    fn branches(&mut self) -> Result<Statement<'a>> {
        let (condition, then) = (self.expression()?, self.block()?);
        let otherwise = match self.accept("else") {
            false => Vec::new(),
            true if self.accept("if") => vec![self.nested(Self::branches)?],
            true => self.block()?,
        };
        Ok(Statement::If { condition, branches: [then, otherwise] })
    }

    fn store(&mut self, predicate: Option<Expression<'a>>) -> Result<Statement<'a>> {
        if !is_word(self.peek()) && !["(", "0"].contains(&self.peek()) {
            return Err(self.expected("a statement"));
        }
        let mut target = self.expression()?;
        if target.form != Form::Load && predicate.is_none() {
            return Ok(Statement::Evaluate(target));
        } else if target.form != Form::Load || target.operands.len() != 1 {
            return Err(self.expected("a store"));
        }
        self.expect("=")?;
        Ok(Statement::Store {
            name: target.token,
            index: target.operands.remove(0),
            value: self.expression()?,
            predicate,
        })
    }
}
