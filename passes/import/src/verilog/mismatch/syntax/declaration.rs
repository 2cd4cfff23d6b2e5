//! Data types, and the declarations of nets, variables, ports, parameters and subroutines.

use std::rc::Rc;

use super::Parser;
use super::tree::{
    Base, Block, DataType, Declaration, Definition, Dimension, Direction, EnumMember, Head, Item, Role, Subroutine,
};
use crate::verilog::mismatch::diagnostic::{Name, Result};
use crate::verilog::mismatch::lex::Kind;

const TYPE_KEYWORDS: [&str; 15] = [
    "logic", "reg", "bit", "byte", "shortint", "int", "longint", "integer", "time", "enum", "struct", "union", "real",
    "realtime", "event",
];
const PLAIN_NETS: [&str; 4] = ["wire", "tri", "supply0", "supply1"];
const RESOLVED_NETS: [&str; 7] = ["tri0", "tri1", "triand", "trior", "trireg", "wand", "wor"];
const DIRECTIONS: [(&str, Direction); 3] =
    [("input", Direction::Input), ("output", Direction::Output), ("inout", Direction::Inout)];

fn integer(keyword: &str) -> Option<Base> {
    let width = match keyword {
        "logic" | "reg" | "bit" => 1,
        "byte" => 8,
        "shortint" => 16,
        "int" | "integer" => 32,
        "longint" | "time" => 64,
        _ => return None,
    };
    let is_two_valued = !matches!(keyword, "logic" | "reg" | "integer" | "time");
    Some(Base::Integer { width, is_signed: width > 1 && keyword != "time", is_two_valued })
}

impl Parser<'_> {
    pub(super) fn at_type_keyword(&self) -> bool {
        self.at_any(&TYPE_KEYWORDS)
    }

    /// How far ahead the first token after any `[..]` at `distance` is.
    pub(super) fn past_brackets(&self, mut distance: usize) -> usize {
        let mut depth = 0;
        while (depth > 0 || self.ahead(distance).is("[")) && self.ahead(distance).kind != Kind::End {
            depth += i32::from(self.ahead(distance).is("[")) - i32::from(self.ahead(distance).is("]"));
            distance += 1;
        }
        distance
    }

    /// A name is a type's if another name follows it.
    fn at_named_type(&self) -> bool {
        let length = if self.ahead(1).is("::") { 3 } else { 1 };
        self.peek().kind == Kind::Identifier && self.ahead(self.past_brackets(length)).kind == Kind::Identifier
    }

    pub(super) fn at_declaration(&self) -> bool {
        const OTHERS: [&str; 10] =
            ["input", "output", "inout", "parameter", "localparam", "typedef", "genvar", "var", "const", "automatic"];
        match self.peek().kind {
            Kind::Keyword => {
                [&OTHERS[..], &TYPE_KEYWORDS, &PLAIN_NETS, &RESOLVED_NETS].iter().any(|it| self.at_any(it))
            }
            _ if self.at("static") && self.ahead(1).kind == Kind::Keyword => true,
            _ => self.at_named_type() && !self.at("return"),
        }
    }

    pub(super) fn data_type(&mut self) -> Result<DataType> {
        let span = self.span();
        let mut is_signed = None;
        let base = if self.at("string") && self.at_named_type() || self.at_any(&["real", "realtime", "event"]) {
            Base::Mismatch(span.unlisted(format_args!("the type {}", self.next().text)))
        } else if self.eat("enum") {
            self.nested(Self::enumeration)?
        } else if self.at_any(&["struct", "union"]) {
            let is_union = self.next().is("union");
            self.eat("packed");
            is_signed = self.signing();
            Base::Struct { members: self.nested(Self::members)?, is_union }
        } else if let Some(base) = integer(&self.peek().text).filter(|_| self.at_type_keyword()) {
            self.next();
            base
        } else if self.at_named_type() {
            Base::Named(self.name()?)
        } else {
            Base::Implicit
        };
        Ok(DataType { span, base, is_signed: is_signed.or(self.signing()), packed: self.dimensions()? })
    }

    fn signing(&mut self) -> Option<bool> {
        self.at_any(&["signed", "unsigned"]).then(|| self.next().is("signed"))
    }

    fn enumeration(&mut self) -> Result<Base> {
        let span = self.span();
        let plain = |base| DataType { span, base, is_signed: None, packed: Vec::new() };
        let base = match self.peek().kind {
            Kind::Identifier => plain(Base::Named(self.name()?)),
            _ if self.at("{") => plain(Base::Integer { width: 32, is_signed: true, is_two_valued: true }),
            _ => self.data_type()?,
        };
        self.expect("{")?;
        let members = self.list(|parser| {
            let name = parser.identifier()?;
            Ok(EnumMember { name, value: parser.eat("=").then(|| parser.expression()).transpose()? })
        })?;
        self.expect("}")?;
        Ok(Base::Enum { base: Box::new(base), members })
    }

    fn members(&mut self) -> Result<Vec<Declaration>> {
        let mut members = Vec::new();
        self.expect("{")?;
        while !self.eat("}") {
            members.extend(self.declarations()?);
        }
        Ok(members)
    }

    pub(super) fn dimensions(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.eat("[") {
            let left = self.expression()?;
            dimensions.push(Dimension { left, right: self.eat(":").then(|| self.expression()).transpose()? });
            self.expect("]")?;
        }
        Ok(dimensions)
    }

    fn lifetime(&mut self) -> Option<bool> {
        let is_static = self.at("static") && matches!(self.ahead(1).kind, Kind::Keyword | Kind::Identifier);
        (is_static || self.at("automatic")).then(|| self.next().is("automatic"))
    }

    /// `role` is for a declaration that states none.
    fn head(&mut self, mut role: Role) -> Result<Head> {
        let direction = DIRECTIONS.into_iter().find(|(keyword, _)| self.eat(keyword)).map(|(_, direction)| direction);
        if self.at_any(&["parameter", "localparam"]) {
            role = Role::Parameter { is_local: self.next().is("localparam"), is_type: false };
        } else if self.eat("typedef") {
            role = Role::Typedef;
        } else if self.eat("genvar") {
            role = Role::Genvar;
        } else if self.at_any(&PLAIN_NETS) || self.at_any(&RESOLVED_NETS) {
            if !self.at_any(&["wire", "tri"]) {
                self.notes.push(self.span().unlisted(format_args!("a net of type {}", self.peek().text)));
            }
            self.next();
            self.strength()?;
            role = Role::Net;
        }
        if let Role::Parameter { is_type, .. } = &mut role {
            *is_type = self.ahead(1).kind == Kind::Identifier && self.eat("type");
        }
        self.eat("const");
        self.eat("var");
        let is_automatic = self.lifetime();
        let data_type = Rc::new(self.data_type()?);
        self.delay()?;
        Ok(Head { role, direction, is_automatic, data_type })
    }

    fn declarator(&mut self, head: &Head) -> Result<Declaration> {
        let (span, name, unpacked) = (self.span(), self.identifier()?, self.dimensions()?);
        let value = self.eat("=").then(|| self.expression()).transpose()?;
        Ok(Declaration { span, name, head: head.clone(), unpacked, value })
    }

    /// Up to and with the semicolon.
    pub(super) fn declarations(&mut self) -> Result<Vec<Declaration>> {
        self.attributes()?;
        let head = self.head(Role::Variable)?;
        let declarations = self.list(|parser| parser.declarator(&head))?;
        self.expect(";")?;
        Ok(declarations)
    }

    /// A list of ports, parameters or arguments. A bare name is declared as the one before it, and a
    /// direction holds until the next.
    pub(super) fn header(&mut self, role: Role, direction: Option<Direction>) -> Result<Vec<Declaration>> {
        let mut previous: Option<Head> = None;
        let element = |parser: &mut Self| {
            parser.attributes()?;
            let is_bare = parser.peek().kind == Kind::Identifier && !parser.at_named_type();
            let head = match previous.take() {
                Some(head) if is_bare => head,
                earlier => {
                    let head = parser.head(earlier.as_ref().map_or(role, |head| head.role))?;
                    Head { direction: head.direction.or(earlier.and_then(|head| head.direction)).or(direction), ..head }
                }
            };
            parser.declarator(previous.insert(head))
        };
        self.parenthesized(|parser| if parser.at(")") { Ok(Vec::new()) } else { parser.list(element) })
    }

    pub(super) fn subroutine(&mut self) -> Result<Subroutine> {
        let is_task = self.next().is("task");
        let is_automatic = self.lifetime().unwrap_or(self.is_automatic);
        let data_type = if is_task || self.eat("void") { None } else { Some(self.data_type()?) };
        let (span, name) = (self.span(), self.identifier()?);
        let end = if is_task { "endtask" } else { "endfunction" };
        let definition = self.recovering(end, |parser| parser.definition(&name, data_type, end))?;
        Ok(Subroutine { span, name, is_task, is_automatic, definition })
    }

    fn definition(&mut self, name: &Name, data_type: Option<DataType>, end: &str) -> Result<Definition> {
        let result = data_type.map(|data_type| Declaration {
            span: data_type.span,
            name: name.clone(),
            head: Head { role: Role::Variable, direction: None, is_automatic: None, data_type: Rc::new(data_type) },
            unpacked: Vec::new(),
            value: None,
        });
        let arguments = if self.at("(") { self.header(Role::Variable, Some(Direction::Input))? } else { Vec::new() };
        self.expect(";")?;
        let Block { items, statements } = self.block(end)?;
        let items = arguments.into_iter().map(Item::Declaration).chain(items).collect();
        Ok(Definition { result, body: Block { items, statements } })
    }
}
