//! Procedures and their statements.

use itertools::{Either, Itertools};

use super::Parser;
use super::expression::binary_operator;
use super::tree::{Arm, Block, Edge, Expr, Form, Item, Loop, Procedure, Statement, Trigger, Wildcards};
use crate::verilog::mismatch::diagnostic::{Name, Result};
use crate::verilog::mismatch::lex::{Kind, Token};
use crate::verilog::mismatch::value::Value;

pub const ASSERTIONS: [&str; 4] = ["assert", "assume", "cover", "restrict"];

/// System tasks that only report. A failed assertion that ends the run changes no value before that.
fn is_message(name: &str) -> bool {
    let printing = name.trim_end_matches(['b', 'h', 'o']);
    ["$display", "$write", "$strobe", "$monitor", "$fdisplay", "$fwrite", "$fflus", "$inf"].contains(&printing)
        || ["$warning", "$error", "$fatal", "$dumpfile", "$dumpvars", "$dumpon", "$dumpoff"].contains(&name)
}

/// The functions that may be called in `tokens`, which must hold nothing else that could assign.
pub fn observed(tokens: &[Token]) -> Result<Vec<Name>> {
    const PURE: &str = "$time $stime $realtime $signed $unsigned $clog2 $bits $size $left $right $low $high $past $rose \
        $fell $stable $changed $sampled $onehot $onehot0 $isunknown $countones $initstate $sformatf `__FILE__ `__LINE__";
    let may_assign = |(before, token): &(&Token, &Token)| match token.kind {
        Kind::System => !PURE.split_whitespace().contains(&&*token.text),
        Kind::Symbol if token.is("=") => !before.is("|") && !before.is("["),
        Kind::Symbol if token.is("|=") => false,
        Kind::Symbol => token.is("++") || token.is("--") || compound_operator(token).is_some(),
        _ => false,
    };
    if let Some((_, token)) = tokens.iter().tuple_windows().find(may_assign) {
        return Err(token.span.unlisted(format_args!("{} in an assertion or a message", token.text)));
    }
    let mut calls = tokens.iter().tuple_windows().filter(|(name, next)| name.kind == Kind::Identifier && next.is("("));
    Ok(calls.by_ref().map(|(name, _)| name.text.clone()).collect())
}

fn compound_operator(token: &Token) -> Option<super::tree::Binary> {
    let is_compound = token.kind == Kind::Symbol && binary_operator(&token.text).is_none();
    Some(binary_operator(token.text.strip_suffix('=').filter(|_| is_compound)?)?.0)
}

fn sequence(statements: Vec<Statement>) -> Statement {
    Statement::Block(Block { items: Vec::new(), statements })
}

impl Parser<'_> {
    pub(super) fn procedure(&mut self) -> Result<Procedure> {
        let Token { text: keyword, span, .. } = self.next();
        let trigger = match &*keyword {
            "initial" | "final" => Trigger::Start,
            "always_comb" | "always_latch" => Trigger::Inferred,
            _ if self.eat("@") => self.events()?,
            _ => {
                self.notes.push(span.unlisted("an always block that does not begin with @"));
                Trigger::Start
            }
        };
        let mut body = self.statement()?;
        // A delay does no harm where only messages wait for it.
        if let Statement::Block(block) = &mut body
            && block.statements.iter().all(|it| matches!(it, Statement::Observation(..) | Statement::Delay(_)))
        {
            block.statements.retain(|statement| !matches!(statement, Statement::Delay(_)));
        }
        Ok(Procedure { span, end: self.tokens[self.position - 1].span, trigger, body })
    }

    /// After `@`.
    fn events(&mut self) -> Result<Trigger<Expr>> {
        let span = self.span();
        if self.eat("*") || self.ahead(1).is("*") && self.skip_parentheses().is_ok() {
            return Ok(Trigger::Implicit);
        } else if !self.eat("(") {
            return Ok(Trigger::Levels(vec![self.name()?]));
        }
        let mut events = Vec::new();
        while events.is_empty() || self.eat("or") || self.eat(",") {
            let is_rising = self.at_any(&["posedge", "negedge"]).then(|| self.next().is("posedge"));
            let signal = self.expression()?;
            events.push(match is_rising {
                Some(is_rising) => Either::Left(Edge { is_rising, signal }),
                None => Either::Right(signal),
            });
        }
        self.expect(")")?;
        let (edges, levels): (Vec<_>, Vec<_>) = events.into_iter().partition_map(|event| event);
        if !edges.is_empty() && !levels.is_empty() {
            self.notes.push(span.unlisted("a sensitivity list of both edges and levels"));
        }
        Ok(if edges.is_empty() { Trigger::Levels(levels) } else { Trigger::Edges(edges) })
    }

    /// Declarations and statements, up to and with `end`.
    pub(super) fn block(&mut self, end: &str) -> Result<Block> {
        let mut block = Block::default();
        while !self.eat(end) {
            self.attributes()?;
            if self.at_import() {
                block.items.extend(self.imports()?);
            } else if block.statements.is_empty() && self.at_declaration() {
                block.items.extend(self.declarations()?.into_iter().map(Item::Declaration));
            } else {
                block.statements.push(self.statement()?);
            }
        }
        Ok(block)
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        let outer = std::mem::take(&mut self.notes);
        let statement = self.nested(Self::bare_statement);
        let note = std::mem::replace(&mut self.notes, outer).into_iter().next();
        match (note, statement) {
            (Some(note), Ok(_)) => Ok(Statement::Mismatch(note)),
            (Some(note), Err(_)) => Err(note),
            (None, statement) => statement,
        }
    }

    fn boxed_statement(&mut self) -> Result<Box<Statement>> {
        self.statement().map(Box::new)
    }

    fn bare_statement(&mut self) -> Result<Statement> {
        if self.peek().kind == Kind::Identifier && self.ahead(1).is(":") {
            self.position += 2;
        }
        self.attributes()?;
        let is_delayed = self.at("#");
        self.delay()?;
        if is_delayed && self.eat(";") {
            return Ok(self.notes.pop().map_or(sequence(Vec::new()), Statement::Delay));
        }
        self.position += usize::from(self.at_any(&["unique", "unique0", "priority"]));
        let (token, start) = (self.next(), self.position - 1);
        let span = token.span;
        let is_assigned = self.at_any(&["=", "<=", "[", "."]);
        let word =
            if matches!(token.kind, Kind::Keyword | Kind::Symbol | Kind::Identifier) { &*token.text } else { "" };
        let statement = match word {
            ";" => return Ok(sequence(Vec::new())),
            "begin" => {
                self.label()?;
                let block = self.block("end")?;
                self.label()?;
                return Ok(Statement::Block(block));
            }
            "if" => {
                let (condition, then) = (self.parenthesized(Self::expression)?, self.boxed_statement()?);
                let otherwise = self.eat("else").then(|| self.boxed_statement()).transpose()?;
                return Ok(Statement::If { condition, then, otherwise });
            }
            "case" => return self.case(Wildcards::None),
            "casez" => return self.case(Wildcards::Z),
            "casex" => return self.case(Wildcards::XAndZ),
            "for" => return self.for_loop(),
            "foreach" if !is_assigned => return self.foreach(),
            "while" => {
                let condition = self.parenthesized(Self::expression)?;
                return Ok(Statement::Loop(Loop {
                    first: None,
                    condition,
                    body: self.boxed_statement()?,
                    step: Vec::new(),
                }));
            }
            "repeat" => {
                let count = self.parenthesized(Self::expression)?;
                return Ok(Statement::Repeat { count, body: self.boxed_statement()? });
            }
            _ if ASSERTIONS.contains(&word) => return self.assertion(),
            "@" | "wait" | "forever" | "fork" | "->" | "force" | "release" | "assign" | "deassign" | "disable" => {
                return self.simulators_statement(&token);
            }
            "return" if !is_assigned => {
                Statement::Return(span, (!self.at(";")).then(|| self.expression()).transpose()?)
            }
            "break" if !is_assigned => Statement::Break(span),
            "continue" if !is_assigned => Statement::Continue(span),
            _ if token.kind == Kind::System && is_message(&token.text) => {
                let arguments = if self.at("(") { self.skip_parentheses()? } else { &[] };
                observed(arguments).map_or_else(Statement::Mismatch, |names| Statement::Observation(span, names))
            }
            _ => {
                self.position = start;
                self.simple_statement()?
            }
        };
        self.expect(";")?;
        Ok(statement)
    }

    /// After the `keyword` of a statement that is about time, or that overrides an assignment.
    fn simulators_statement(&mut self, keyword: &Token) -> Result<Statement> {
        let what = if keyword.is("@") { "an event control" } else { &keyword.text };
        self.notes.push(keyword.span.unlisted(format_args!("{what} inside a procedure")));
        match &*keyword.text {
            "@" => drop(self.events()?),
            "wait" => drop(self.skip_parentheses()?),
            "forever" => {}
            "fork" => return self.block("join").map(Statement::Block),
            _ => return self.skip_past(";").map(|_| sequence(Vec::new())),
        }
        self.statement()
    }

    /// An assignment or a call, without its semicolon.
    pub(super) fn simple_statement(&mut self) -> Result<Statement> {
        let prefix = self.at_any(&["++", "--"]).then(|| self.next());
        let target = self.postfix()?;
        if prefix.is_none() && self.at(";") {
            return Ok(Statement::Call(target));
        }
        let unexpected = self.unexpected();
        let symbol = prefix.unwrap_or_else(|| self.next());
        let (operator, operand) = if symbol.is("=") || symbol.is("<=") {
            self.delay()?;
            return Ok(Statement::Assign { target, value: self.expression()?, is_blocking: symbol.is("=") });
        } else if symbol.is("++") || symbol.is("--") {
            let one = Expr::new(symbol.span, Form::Number { value: Value::of(1, 32), is_signed: true });
            (binary_operator(&symbol.text[1..]).ok_or(unexpected)?.0, one)
        } else {
            (compound_operator(&symbol).ok_or(unexpected)?, self.expression()?)
        };
        let value = Expr::new(target.span, Form::Binary(operator, target.clone(), operand));
        Ok(Statement::Assign { target, value, is_blocking: true })
    }

    /// After its keyword. Its actions may only be messages.
    pub(super) fn assertion(&mut self) -> Result<Statement> {
        let span = self.span();
        if self.eat("#") || self.at_any(&["property", "sequence", "final"]) {
            self.next();
        }
        let check = observed(self.skip_parentheses()?);
        let mut statements = vec![check.map_or_else(Statement::Mismatch, |names| Statement::Observation(span, names))];
        let is_bare = self.at(";");
        if !self.at("else") {
            statements.push(self.statement()?);
        }
        if !is_bare && self.eat("else") {
            statements.push(self.statement()?);
        }
        let all = sequence(statements);
        Ok(if only_observes(&all) { all } else { Statement::Mismatch(span.unlisted("an assertion with an action")) })
    }

    fn case(&mut self, wildcards: Wildcards) -> Result<Statement> {
        let subject = self.parenthesized(Self::expression)?;
        let is_inside = self.eat("inside");
        Ok(Statement::Case { subject, wildcards, is_inside, arms: self.arms(Self::statement)? })
    }

    /// Up to and with `endcase`.
    pub(super) fn arms<Body>(&mut self, body: fn(&mut Self) -> Result<Body>) -> Result<Vec<Arm<Body>>> {
        let mut arms = Vec::new();
        while !self.eat("endcase") {
            let labels = if self.eat("default") { Vec::new() } else { self.list(Self::set_member)? };
            let (span, has_colon) = (self.span(), self.eat(":"));
            if !has_colon && !labels.is_empty() {
                return Err(self.unexpected());
            }
            arms.push(Arm { labels, body: body(self)? });
            if !has_colon && !self.at("endcase") {
                self.notes
                    .push(span.diagnostic("Yosys's read_verilog drops the arms after a default that has no colon"));
            }
        }
        Ok(arms)
    }

    fn for_loop(&mut self) -> Result<Statement> {
        let mut block = Block::default();
        self.expect("(")?;
        if self.at_declaration() {
            for mut declaration in self.declarations()? {
                declaration.head.is_automatic = Some(true);
                block.items.push(Item::Declaration(declaration));
            }
        } else {
            block.statements = self.list(Self::simple_statement)?;
            self.expect(";")?;
        }
        let condition = self.expression()?;
        self.expect(";")?;
        let step = self.list(Self::simple_statement)?;
        self.expect(")")?;
        let first = match (block.items.first(), block.statements.first()) {
            (Some(Item::Declaration(counter)), _) => counter.value.clone(),
            (_, Some(Statement::Assign { value, .. })) => Some(value.clone()),
            _ => None,
        };
        block.statements.push(Statement::Loop(Loop { first, condition, body: self.boxed_statement()?, step }));
        Ok(Statement::Block(block))
    }

    fn foreach(&mut self) -> Result<Statement> {
        self.expect("(")?;
        let array = self.name()?;
        self.expect("[")?;
        let variables = self.list(|parser| Ok(parser.identifier().ok()))?;
        self.expect("]")?;
        self.expect(")")?;
        Ok(Statement::Foreach { array, variables, body: self.boxed_statement()? })
    }
}

/// A mismatch in it is reported for itself.
fn only_observes(statement: &Statement) -> bool {
    match statement {
        Statement::Block(block) => block.statements.iter().all(only_observes),
        Statement::Observation(..) | Statement::Mismatch(_) => true,
        _ => false,
    }
}
