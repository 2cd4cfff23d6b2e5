//! Modules, packages and their items.

use std::rc::Rc;

use itertools::Itertools;

use super::Parser;
use super::statement::{ASSERTIONS, observed};
use super::tree::{
    Binary, Expr, Form, GenerateBlock, GenerateLoop, Instance, Item, Module, Procedure, Role, Statement, Trigger,
    Unary, Unit,
};
use crate::verilog::mismatch::diagnostic::{Name, Result, Span};
use crate::verilog::mismatch::lex::Kind;

/// Design elements outside the subset. Each ends with `end` and its keyword.
const OTHER_ELEMENTS: [&str; 7] = ["interface", "primitive", "program", "class", "checker", "config", "macromodule"];

fn observation(span: Span, body: Statement) -> Item {
    Item::Procedure(Procedure { span, end: span, trigger: Trigger::Start, body })
}

impl Parser<'_> {
    pub(super) fn unit(&mut self) -> Result<Unit> {
        let mut unit = Unit::default();
        while self.peek().kind != Kind::End {
            self.attributes()?;
            let note = self.notes.pop();
            if self.at_any(&["module", "package"]) {
                let is_module = self.next().is("module");
                self.is_automatic = self.eat("automatic");
                let (span, name) = (self.span(), self.identifier()?);
                if is_module {
                    let is_repeated = unit.modules.contains_key(&name);
                    let note = note.or(is_repeated.then(|| span.unlisted(format_args!("a second module {name}"))));
                    let module = self.recovering("endmodule", Self::module)?;
                    unit.modules.insert(name, note.map_or(module, Err));
                } else {
                    unit.packages.insert(name, self.recovering("endpackage", |parser| parser.items("endpackage"))?);
                }
                self.is_automatic = false;
            } else if self.at_any(&OTHER_ELEMENTS) {
                let keyword = self.next();
                let diagnostic = keyword.span.unlisted(format_args!("the {} {}", keyword.text, self.peek().text));
                unit.modules.insert(self.identifier()?, Err(diagnostic));
                self.skip_past(&format!("end{}", keyword.text.trim_start_matches("macro")))?;
                self.label()?;
            } else {
                self.item(&mut unit.items)?;
            }
        }
        Ok(unit)
    }

    /// After its name.
    fn module(&mut self) -> Result<Module> {
        let (mut items, mut ports) = (Vec::new(), Vec::new());
        while self.at_import() {
            items.extend(self.imports()?);
        }
        if self.eat("#") {
            let role = Role::Parameter { is_local: false, is_type: false };
            items.extend(self.header(role, None)?.into_iter().map(Item::Declaration));
        }
        if self.at("(") && (self.ahead(2).is(",") || self.ahead(2).is(")")) && !self.ahead(1).is(")") {
            ports = self.parenthesized(|parser| parser.list(Self::identifier))?;
        } else if self.at("(") {
            for port in self.header(Role::Variable, None)? {
                if port.head.direction.is_none() {
                    return Err(port.span.unlisted("a port without a direction, such as an interface,"));
                }
                ports.push(port.name.clone());
                items.push(Item::Declaration(port));
            }
        }
        self.expect(";")?;
        items.extend(self.items("endmodule")?);
        Ok(Module { ports, items })
    }

    /// Up to and with `end`.
    fn items(&mut self, end: &str) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            self.item(&mut items)?;
        }
        Ok(items)
    }

    fn item(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let outer = std::mem::take(&mut self.notes);
        let result = self.nested(|parser| parser.bare_item(items));
        let notes = std::mem::replace(&mut self.notes, outer);
        result.map_err(|error| notes.first().cloned().unwrap_or(error))?;
        items.extend(notes.into_iter().map(Item::Mismatch));
        Ok(())
    }

    fn bare_item(&mut self, items: &mut Vec<Item>) -> Result<()> {
        self.attributes()?;
        if self.peek().kind == Kind::Identifier && self.ahead(1).is(":") && !self.ahead(2).is("begin") {
            self.position += 2;
        }
        let (span, word) = (self.span(), self.peek().text.clone());
        match &*word {
            ";" | "generate" | "endgenerate" => drop(self.next()),
            "assign" => self.assignments(items)?,
            "and" | "nand" | "or" | "nor" | "xor" | "xnor" | "buf" | "not" => self.gates(items)?,
            "always" | "always_comb" | "always_ff" | "always_latch" | "initial" => {
                items.push(Item::Procedure(self.procedure()?));
            }
            "function" | "task" => items.push(Item::Subroutine(self.subroutine()?)),
            "if" | "case" | "for" => items.push(self.generate_construct()?),
            "begin" => items.push(Item::Block(self.generate_block()?)),
            "timeunit" | "timeprecision" => drop(self.skip_past(";")?),
            "default" if self.ahead(1).is("disable") => drop(self.skip_past(";")?),
            "property" | "sequence" => {
                let names = observed(self.skip_past(&format!("end{word}"))?)?;
                self.label()?;
                items.push(observation(span, Statement::Observation(span, names)));
            }
            "specify" => {
                self.notes
                    .push(span.diagnostic("a simulator obeys the delays of a specify block, and Yosys ignores them"));
                self.skip_past("endspecify")?;
            }
            "defparam" | "specparam" | "bind" | "bufif0" | "bufif1" | "notif0" | "notif1" => {
                self.notes.push(span.unlisted(&word));
                self.skip_past(";")?;
            }
            _ if self.peek().kind == Kind::System || self.at_any(&ASSERTIONS) => {
                items.push(observation(span, self.statement()?));
            }
            _ if self.at_import() => items.extend(self.imports()?),
            _ if self.at_instance() => self.instances(items)?,
            _ if self.at_declaration() => items.extend(self.declarations()?.into_iter().map(Item::Declaration)),
            _ => return Err(self.unexpected()),
        }
        Ok(())
    }

    pub(super) fn at_import(&self) -> bool {
        self.at("import") && self.ahead(2).is("::")
    }

    pub(super) fn imports(&mut self) -> Result<Vec<Item>> {
        self.next();
        let imports = self.list(|parser| {
            let package = parser.identifier()?;
            parser.expect("::")?;
            Ok(Item::Import { package, name: (!parser.eat("*")).then(|| parser.identifier()).transpose()? })
        })?;
        self.expect(";")?;
        Ok(imports)
    }

    fn assignments(&mut self, items: &mut Vec<Item>) -> Result<()> {
        self.next();
        self.strength()?;
        self.delay()?;
        items.extend(self.list(|parser| {
            let target = parser.postfix()?;
            parser.expect("=")?;
            Ok(Item::Assign { target, value: parser.expression()?, is_gate: false })
        })?);
        self.expect(";")
    }

    fn gates(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let gate = self.next();
        self.strength()?;
        self.delay()?;
        let terminals_of_each = self.list(|parser| {
            parser.position += usize::from(parser.peek().kind == Kind::Identifier);
            parser.parenthesized(|parser| parser.list(Self::expression))
        })?;
        let operator = match &*gate.text {
            "and" | "nand" => Some(Binary::And),
            "or" | "nor" => Some(Binary::Or),
            "xor" | "xnor" => Some(Binary::Xor),
            _ => None,
        };
        let last = if gate.text.contains("no") || gate.is("nand") { Unary::Not } else { Unary::Plus };
        for mut outputs in terminals_of_each {
            let inputs = outputs.split_off(if operator.is_some() { 1 } else { outputs.len() - 1 });
            let combine = |a, b| Expr::new(gate.span, Form::Binary(operator.unwrap_or(Binary::And), a, b));
            let combined = inputs.into_iter().tree_reduce(combine);
            let value = Expr::new(gate.span, Form::Unary(last, combined.ok_or_else(|| self.unexpected())?));
            items.extend(outputs.into_iter().map(|target| Item::Assign {
                target,
                value: value.clone(),
                is_gate: true,
            }));
        }
        self.expect(";")
    }

    fn at_instance(&self) -> bool {
        let is_named = self.ahead(1).kind == Kind::Identifier && self.ahead(self.past_brackets(2)).is("(");
        self.peek().kind == Kind::Identifier && (is_named || self.ahead(1).is("#"))
    }

    fn instances(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let module = self.identifier()?;
        let parameters: Rc<[_]> = if self.eat("#") { self.arguments()?.into() } else { Rc::default() };
        items.extend(self.list(|parser| {
            let (span, name, mut dimensions) = (parser.span(), parser.identifier()?, parser.dimensions()?);
            let (module, parameters, array) = (module.clone(), parameters.clone(), dimensions.pop());
            let mut instance =
                Instance { span, module, name, array, parameters, ports: Vec::new(), connects_by_name: false };
            if !dimensions.is_empty() {
                parser.notes.push(span.unlisted("an array of instances in several dimensions"));
            }
            parser.parenthesized(|parser| parser.list(|parser| parser.connection(&mut instance)))?;
            Ok(Item::Instance(instance))
        })?);
        self.expect(";")
    }

    fn connection(&mut self, instance: &mut Instance) -> Result<()> {
        if self.at(".") && self.ahead(1).is("*") {
            self.position += 2;
            instance.connects_by_name = true;
        } else {
            instance.ports.push(self.argument()?);
        }
        Ok(())
    }

    fn generate_construct(&mut self) -> Result<Item> {
        if self.eat("for") {
            return self.generate_loop();
        }
        let is_case = self.next().is("case");
        let condition = self.parenthesized(Self::expression)?;
        if is_case {
            return Ok(Item::Case { subject: condition, arms: self.arms(Self::generate_block)? });
        }
        let then = self.generate_block()?;
        Ok(Item::If { condition, then, otherwise: self.eat("else").then(|| self.generate_block()).transpose()? })
    }

    fn generate_loop(&mut self) -> Result<Item> {
        self.expect("(")?;
        self.eat("genvar");
        let (variable, first) = self.genvar_assignment()?;
        self.expect(";")?;
        let condition = self.expression()?;
        self.expect(";")?;
        let (stepped, next) = self.genvar_assignment()?;
        if stepped != variable {
            return Err(next.span.unlisted("a generate loop that steps another variable"));
        }
        self.expect(")")?;
        Ok(Item::For(Box::new(GenerateLoop { variable, first, condition, next, body: self.generate_block()? })))
    }

    fn genvar_assignment(&mut self) -> Result<(Name, Expr)> {
        let unexpected = self.unexpected();
        match self.simple_statement()? {
            Statement::Assign { target, value, .. } => Ok((target.name().ok_or(unexpected)?.clone(), value)),
            _ => Err(unexpected),
        }
    }

    fn generate_block(&mut self) -> Result<GenerateBlock> {
        let mut block = GenerateBlock { label: None, has_begin: self.eat("begin"), items: Vec::new() };
        if block.has_begin {
            block.label = self.label()?;
            block.items = self.items("end")?;
            self.label()?;
        } else {
            self.item(&mut block.items)?;
        }
        Ok(block)
    }
}
