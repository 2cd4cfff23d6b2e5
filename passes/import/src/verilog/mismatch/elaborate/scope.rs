//! Scopes, and what their names stand for.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Elaborator;
use super::faults::Mistyped;
use super::types::Type;
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Diagnostic, Name, Result, Span};
use crate::verilog::mismatch::model::{Id, Signal, SignalKind};
use crate::verilog::mismatch::syntax::tree::{
    Base, DataType, Declaration, Direction, EnumMember, Expr, Item, Role, Subroutine,
};
use crate::verilog::mismatch::term::Term;
use crate::verilog::mismatch::value::{Bit, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId(usize);

/// The scope of the compilation unit, which is opened first.
pub const UNIT: ScopeId = ScopeId(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    /// The compilation unit or a package.
    Shared,
    Top,
    /// Of any other module, or of a block whose variables are static.
    Static,
    /// Of a call, or of a block inside one.
    Call {
        is_automatic: bool,
    },
}

pub struct Scope<'a> {
    pub id: Id,
    pub kind: ScopeKind,
    parent: Option<ScopeId>,
    entries: FxHashMap<Name, Entry<'a>>,
    /// The packages whose names are all imported.
    imports: Vec<Name>,
    /// How many children have each name.
    children: FxHashMap<Name, usize>,
}

#[derive(Clone)]
pub enum Symbol<'a> {
    Constant(Rc<Type>, Value),
    Type(Rc<Type>),
    Signal(Rc<Type>, Id),
    Subroutine(&'a Subroutine, ScopeId),
    /// A generate block.
    Scope(ScopeId),
    /// The iterations of a generate loop.
    Scopes(Rc<FxHashMap<i64, ScopeId>>),
}

#[derive(Clone)]
enum Entry<'a> {
    Resolved(Symbol<'a>),
    Declared(&'a Declaration),
    /// As in `output y; reg y;`.
    DeclaredTwice {
        port: &'a Declaration,
        data: &'a Declaration,
    },
    /// A parameter, with the value that an instance gives it in another scope.
    Overridden(&'a Declaration, &'a Expr, ScopeId),
    /// The last of these members of an enumeration.
    Member(&'a DataType, &'a [EnumMember]),
    Imported(Name),
    Failed(Diagnostic),
}

impl Symbol<'_> {
    pub fn integer(number: i64) -> Self {
        Self::Constant(Type::vector(32, true), Value::of(number, 32))
    }
}

impl<'a> Elaborator<'a> {
    pub(super) fn scope(&mut self, scope: ScopeId) -> &mut Scope<'a> {
        &mut self.scopes[scope.0]
    }

    pub(super) fn open(&mut self, parent: Option<ScopeId>, id: Id) -> ScopeId {
        let kind = match parent.map(|parent| self.scope(parent).kind) {
            None | Some(ScopeKind::Shared) => ScopeKind::Shared,
            Some(ScopeKind::Top) => ScopeKind::Static,
            Some(kind) => kind,
        };
        let (entries, imports, children) = Default::default();
        self.scopes.push(Scope { id, kind, parent, entries, imports, children });
        ScopeId(self.scopes.len() - 1)
    }

    /// An id for one more scope or instance inside `parent`.
    pub(super) fn child_id(&mut self, parent: ScopeId, name: Option<&Name>) -> Id {
        let (name, parent) = (name.cloned().unwrap_or_default(), &mut self.scopes[parent.0]);
        let count = parent.children.entry(name.clone()).or_default();
        *count += 1;
        self.ids.get(Some(parent.id), &name, *count)
    }

    pub(super) fn child(&mut self, parent: ScopeId, name: Option<&Name>) -> ScopeId {
        let id = self.child_id(parent, name);
        self.open(Some(parent), id)
    }

    pub(super) fn define(&mut self, scope: ScopeId, name: &Name, symbol: Symbol<'a>) {
        self.scope(scope).entries.insert(name.clone(), Entry::Resolved(symbol));
    }

    pub(super) fn override_parameter(&mut self, scope: ScopeId, of: &'a Declaration, value: &'a Expr, outer: ScopeId) {
        self.scope(scope).entries.insert(of.name.clone(), Entry::Overridden(of, value, outer));
    }

    pub(super) fn declare(&mut self, scope: ScopeId, items: &'a [Item]) {
        for item in items {
            match item {
                Item::Declaration(declaration) => self.declare_one(scope, declaration),
                Item::Import { package, name: None } => self.scope(scope).imports.push(package.clone()),
                Item::Import { package, name: Some(name) } => {
                    self.scope(scope).entries.insert(name.clone(), Entry::Imported(package.clone()));
                }
                Item::Subroutine(it) => {
                    self.enter(scope, it.span, &it.name, Entry::Resolved(Symbol::Subroutine(it, scope)))
                }
                Item::Instance(it) => {
                    let diagnostic =
                        it.span.unlisted(format_args!("a hierarchical name inside the instance {}", it.name));
                    self.enter(scope, it.span, &it.name, Entry::Failed(diagnostic));
                }
                _ => {}
            }
        }
    }

    pub(super) fn declare_one(&mut self, scope: ScopeId, declaration: &'a Declaration) {
        self.declare_members(scope, &declaration.head.data_type);
        self.enter(scope, declaration.span, &declaration.name, Entry::Declared(declaration));
    }

    fn declare_members(&mut self, scope: ScopeId, data_type: &'a DataType) {
        match &data_type.base {
            Base::Enum { base, members } => {
                for (position, member) in members.iter().enumerate() {
                    self.scope(scope).entries.insert(member.name.clone(), Entry::Member(base, &members[..=position]));
                }
            }
            Base::Struct { members, .. } => {
                members.iter().for_each(|member| self.declare_members(scope, &member.head.data_type));
            }
            _ => {}
        }
    }

    fn enter(&mut self, scope: ScopeId, span: Span, name: &Name, entry: Entry<'a>) {
        let entries = &mut self.scope(scope).entries;
        let entry = match (entries.remove(name), entry) {
            (None, entry) => entry,
            (Some(Entry::Declared(a)), Entry::Declared(b))
                if a.head.direction.is_some() != b.head.direction.is_some() =>
            {
                let (port, data) = if a.head.direction.is_some() { (a, b) } else { (b, a) };
                Entry::DeclaredTwice { port, data }
            }
            _ => Entry::Failed(span.unlisted(format_args!("a second declaration of {name}"))),
        };
        entries.insert(name.clone(), entry);
    }

    pub(super) fn package(&mut self, span: Span, name: &Name) -> Result<ScopeId> {
        if let Some(&scope) = self.packages.get(name) {
            return Ok(scope);
        }
        let items = self.unit.packages.get(name).ok_or_else(|| span.unlisted(format_args!("the scope {name}")))?;
        let items = items.as_ref().map_err(Diagnostic::clone)?;
        let id = self.ids.get(None, name, 1);
        let scope = self.open(Some(UNIT), id);
        self.declare(scope, items);
        self.packages.insert(name.clone(), scope);
        Ok(scope)
    }

    /// The scope that declares `name`, as it is seen from `scope`.
    pub(super) fn owner(&mut self, scope: ScopeId, name: &Name) -> Option<Result<ScopeId>> {
        let mut outward = Some(scope);
        while let Some(scope) = outward {
            if self.scope(scope).entries.contains_key(name) {
                return Some(Ok(scope));
            }
            for package in self.scope(scope).imports.clone() {
                match self.package(Span::default(), &package) {
                    Ok(package) if !self.scope(package).entries.contains_key(name) => {}
                    found => return Some(found),
                }
            }
            outward = self.scope(scope).parent;
        }
        None
    }

    pub(super) fn lookup(&mut self, scope: ScopeId, span: Span, name: &Name) -> Result<Symbol<'a>> {
        let owner = self.owner(scope, name).unwrap_or(Ok(scope))?;
        self.check_hiding(owner, span, name)?;
        self.member(owner, span, name)
    }

    /// Inside a function, its name is also that of its result.
    pub(super) fn subroutine(&mut self, scope: ScopeId, span: Span, name: &Name) -> Result<Symbol<'a>> {
        let owner = self.owner(scope, name).unwrap_or(Ok(scope))?;
        match (self.scope(owner).kind, self.scope(owner).parent) {
            (ScopeKind::Call { .. }, Some(parent)) => self.subroutine(parent, span, name),
            _ => self.check_hiding(owner, span, name).and_then(|()| self.member(owner, span, name)),
        }
    }

    /// `read_verilog` copies what is declared outside any module, or imported, into each module, over the module's own.
    fn check_hiding(&mut self, owner: ScopeId, span: Span, name: &Name) -> Result<()> {
        if self.front_end == FrontEnd::ReadSlang
            || !matches!(self.scope(owner).kind, ScopeKind::Top | ScopeKind::Static)
        {
            return Ok(());
        }
        let mut is_hiding = self.owner(UNIT, name).is_some();
        for package in self.scope(owner).imports.clone() {
            let package = self.package(span, &package)?;
            is_hiding |= self.scope(package).entries.contains_key(name);
        }
        self.avoid(is_hiding, span, "a name that is also imported, or declared outside the module")
    }

    /// A name of `scope` itself.
    pub(super) fn member(&mut self, scope: ScopeId, span: Span, name: &Name) -> Result<Symbol<'a>> {
        let entry = match self.scope(scope).entries.get_mut(name) {
            None => return Err(span.unlisted(format_args!("{name}, a name that is hierarchical or not declared,"))),
            Some(Entry::Resolved(symbol)) => return Ok(symbol.clone()),
            Some(Entry::Failed(diagnostic)) => return Err(diagnostic.clone()),
            Some(entry) => {
                let cycle = span.unlisted(format_args!("{name}, whose definition uses itself,"));
                std::mem::replace(entry, Entry::Failed(cycle))
            }
        };
        let resolved = self.nested(span, |this| Ok(this.isolated(|this| this.resolve(scope, span, name, entry))?.0));
        self.scope(scope).entries.insert(name.clone(), resolved.clone().map_or_else(Entry::Failed, Entry::Resolved));
        resolved
    }

    fn resolve(&mut self, scope: ScopeId, span: Span, name: &Name, entry: Entry<'a>) -> Result<Symbol<'a>> {
        match entry {
            Entry::Resolved(symbol) => Ok(symbol),
            Entry::Failed(diagnostic) => Err(diagnostic),
            Entry::Imported(package) => {
                self.package(span, &package).and_then(|package| self.member(package, span, name))
            }
            Entry::Member(base, members) => {
                let symbol = self.enum_member(scope, base, members)?;
                if let Symbol::Constant(of, value) = &symbol
                    && of.is_signed
                {
                    self.avoid(value.top() == Bit::One, span, "a negative member of an enumeration")?;
                    self.mistyped.insert(name.clone(), Mistyped::Sign);
                }
                Ok(symbol)
            }
            Entry::Overridden(declaration, value, outer) => {
                let symbol = self.parameter(scope, declaration, value, outer)?;
                if let Symbol::Constant(of, passed) = &symbol {
                    self.check_passed(outer, value, &Term::of(span, passed.clone(), of.is_signed))?;
                }
                Ok(symbol)
            }
            Entry::DeclaredTwice { port, data } => {
                let (port_type, data_type) = (self.declared_type(scope, port)?, self.declared_type(scope, data)?);
                if port_type.shape != data_type.shape {
                    return Err(data.span.unlisted(format_args!("{name}, whose two declarations differ in type,")));
                }
                let is_signed = port_type.is_signed || data_type.is_signed;
                self.signal(scope, port, Rc::new(Type { is_signed, ..Type::clone(&data_type) }))
            }
            Entry::Declared(declaration) => match (declaration.head.role, &declaration.value) {
                (Role::Net | Role::Variable, _) => {
                    self.declared_type(scope, declaration).and_then(|of| self.signal(scope, declaration, of))
                }
                (Role::Typedef, _) => Ok(Symbol::Type(self.declared_type(scope, declaration)?)),
                (Role::Parameter { .. }, Some(value)) => self.parameter(scope, declaration, value, scope),
                _ => Err(span.unlisted(format_args!("{name}, which has no value here,"))),
            },
        }
    }

    fn signal(&mut self, scope: ScopeId, declaration: &Declaration, data_type: Rc<Type>) -> Result<Symbol<'a>> {
        let Declaration { span, name, head, .. } = declaration;
        let kind = match (self.scope(scope).kind, head.direction) {
            (ScopeKind::Shared, _) => return Err(span.unlisted("a variable outside a module")),
            (ScopeKind::Call { .. }, _) => SignalKind::Local,
            _ if head.is_automatic == Some(true) => SignalKind::Local,
            (_, Some(Direction::Inout)) => return Err(span.unlisted("an inout port")),
            (kind, Some(Direction::Input)) => SignalKind::Input { is_of_top: kind == ScopeKind::Top },
            (_, Some(Direction::Output)) => SignalKind::Output,
            (_, None) => SignalKind::Other,
        };
        Ok(self.new_signal(scope, name, data_type, kind))
    }

    pub(super) fn new_signal(&mut self, scope: ScopeId, name: &Name, of: Rc<Type>, kind: SignalKind) -> Symbol<'a> {
        let id = self.ids.get(Some(self.scopes[scope.0].id), name, 0);
        self.model
            .signals
            .insert(id, Signal { name: name.clone(), width: of.width, kind, is_two_valued: of.is_two_valued });
        Symbol::Signal(of, id)
    }

    /// `value` stands in the scope `outer`. A parameter without a type or a range takes them from it.
    fn parameter(&mut self, scope: ScopeId, of: &Declaration, value: &Expr, outer: ScopeId) -> Result<Symbol<'a>> {
        let data_type = &of.head.data_type;
        if matches!(of.head.role, Role::Parameter { is_type: true, .. }) {
            let named = self.as_type(outer, value)?;
            return Ok(Symbol::Type(named.ok_or_else(|| value.span.unlisted("this type"))?));
        } else if matches!(data_type.base, Base::Implicit) && data_type.packed.is_empty() && of.unpacked.is_empty() {
            let term = self.term(outer, value)?.settled();
            let changes_sign = data_type.is_signed.is_some_and(|is_signed| is_signed != term.is_signed);
            self.avoid(changes_sign, of.span, "the sign of a parameter without a range")?;
            if term.is_signed && self.mistyped(value).is_some() {
                self.mistyped.insert(of.name.clone(), Mistyped::Sign);
            }
            return constant(Type::vector(term.width, data_type.is_signed.unwrap_or(term.is_signed)), &term);
        }
        let declared = self.declared_type(scope, of)?;
        let term = self.assigned(outer, value, &declared)?;
        constant(declared, &term)
    }

    fn enum_member(&mut self, scope: ScopeId, base: &DataType, members: &[EnumMember]) -> Result<Symbol<'a>> {
        let of = self.data_type(scope, base)?;
        let last_given = members.iter().enumerate().rev().find_map(|(at, member)| Some((at, member.value.as_ref()?)));
        let Some((position, value)) = last_given else {
            return Ok(Symbol::Constant(of.clone(), Value::of(members.len() - 1, of.width)));
        };
        let given = self.assigned(scope, value, &of)?;
        match (members.len() - 1 - position, given.number()) {
            (distance @ 1.., Some(number)) => Ok(Symbol::Constant(of.clone(), Value::of(number + distance, of.width))),
            _ => constant(of, &given),
        }
    }
}

fn constant<'a>(of: Rc<Type>, term: &Term) -> Result<Symbol<'a>> {
    let value = term.value().filter(|value| value.is_two_valued() || !of.is_two_valued);
    Ok(Symbol::Constant(of, value.ok_or_else(|| super::expression::not_constant(term.span))?.clone()))
}
