//! The syntax tree of the subset. What lies outside it is a `Mismatch` node, which counts once it is elaborated.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::verilog::mismatch::diagnostic::{Diagnostic, Name, Result, Span};
use crate::verilog::mismatch::value::{Bit, Value};

/// All the files, as one compilation unit.
#[derive(Default)]
pub struct Unit {
    pub modules: FxHashMap<Name, Result<Module>>,
    pub packages: FxHashMap<Name, Result<Vec<Item>>>,
    pub items: Vec<Item>,
}

pub struct Module {
    pub ports: Vec<Name>,
    /// The header's parameters and ports come first.
    pub items: Vec<Item>,
}

pub enum Item {
    Declaration(Declaration),
    /// Of one name, or of all.
    Import {
        package: Name,
        name: Option<Name>,
    },
    Subroutine(Subroutine),
    Assign {
        target: Expr,
        value: Expr,
        is_gate: bool,
    },
    Procedure(Procedure),
    Instance(Instance),
    If {
        condition: Expr,
        then: GenerateBlock,
        otherwise: Option<GenerateBlock>,
    },
    Case {
        subject: Expr,
        arms: Vec<Arm<GenerateBlock>>,
    },
    For(Box<GenerateLoop>),
    Block(GenerateBlock),
    Mismatch(Diagnostic),
}

pub struct GenerateBlock {
    pub label: Option<Name>,
    pub has_begin: bool,
    pub items: Vec<Item>,
}

pub struct GenerateLoop {
    pub variable: Name,
    pub first: Expr,
    pub condition: Expr,
    pub next: Expr,
    pub body: GenerateBlock,
}

/// The default has no labels.
pub struct Arm<Body> {
    pub labels: Vec<Expr>,
    pub body: Body,
}

pub struct Procedure {
    pub span: Span,
    pub end: Span,
    pub trigger: Trigger<Expr>,
    pub body: Statement,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trigger<E> {
    /// `initial`, or an initialiser.
    Start,
    /// `@*`.
    Implicit,
    /// `always_comb` or `always_latch`.
    Inferred,
    Levels(Vec<E>),
    Edges(Vec<Edge<E>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge<E> {
    pub is_rising: bool,
    pub signal: E,
}

pub struct Instance {
    pub span: Span,
    pub module: Name,
    pub name: Name,
    pub array: Option<Dimension>,
    pub parameters: Rc<[Argument]>,
    pub ports: Vec<Argument>,
    /// `.*`
    pub connects_by_name: bool,
}

pub struct Argument {
    pub name: Option<Name>,
    pub value: Option<Expr>,
}

pub struct Subroutine {
    pub span: Span,
    pub name: Name,
    pub is_task: bool,
    pub is_automatic: bool,
    pub definition: Result<Definition>,
}

pub struct Definition {
    /// The variable that has the function's name.
    pub result: Option<Declaration>,
    /// The arguments are among its declarations.
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Net,
    Variable,
    Parameter { is_local: bool, is_type: bool },
    Typedef,
    Genvar,
}

pub struct Declaration {
    pub span: Span,
    pub name: Name,
    pub head: Head,
    pub unpacked: Vec<Dimension>,
    pub value: Option<Expr>,
}

/// What the names of one declaration share.
#[derive(Clone)]
pub struct Head {
    pub role: Role,
    pub direction: Option<Direction>,
    /// As the enclosing scope has it, unless it is stated.
    pub is_automatic: Option<bool>,
    pub data_type: Rc<DataType>,
}

pub struct DataType {
    pub span: Span,
    pub base: Base,
    pub is_signed: Option<bool>,
    pub packed: Vec<Dimension>,
}

pub enum Base {
    Implicit,
    /// `logic` and `bit` have the width 1.
    Integer {
        width: u64,
        is_signed: bool,
        is_two_valued: bool,
    },
    Named(Expr),
    Enum {
        base: Box<DataType>,
        members: Vec<EnumMember>,
    },
    Struct {
        members: Vec<Declaration>,
        is_union: bool,
    },
    Mismatch(Diagnostic),
}

pub struct EnumMember {
    pub name: Name,
    pub value: Option<Expr>,
}

/// `[left:right]`, or `[size]`.
pub struct Dimension {
    pub left: Expr,
    pub right: Option<Expr>,
}

#[derive(Default)]
pub struct Block {
    pub items: Vec<Item>,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wildcards {
    None,
    /// `casez`
    Z,
    /// `casex`, `inside` and `==?`
    XAndZ,
}

/// `for` or `while`.
pub struct Loop {
    /// The value that a `for` has given its counter, in the statement before this one.
    pub first: Option<Expr>,
    pub condition: Expr,
    pub body: Box<Statement>,
    pub step: Vec<Statement>,
}

pub enum Statement {
    Block(Block),
    Assign {
        target: Expr,
        value: Expr,
        is_blocking: bool,
    },
    If {
        condition: Expr,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    Case {
        subject: Expr,
        wildcards: Wildcards,
        is_inside: bool,
        arms: Vec<Arm<Statement>>,
    },
    Loop(Loop),
    Repeat {
        count: Expr,
        body: Box<Statement>,
    },
    Foreach {
        array: Expr,
        variables: Vec<Option<Name>>,
        body: Box<Statement>,
    },
    Call(Expr),
    Return(Span, Option<Expr>),
    Break(Span),
    Continue(Span),
    /// An assertion or a message. It changes no signal, unless a function among these names does.
    Observation(Span, Vec<Name>),
    /// `#1;`
    Delay(Diagnostic),
    Mismatch(Diagnostic),
}

#[derive(Clone)]
pub struct Expr {
    pub span: Span,
    pub form: Rc<Form>,
}

pub enum Form {
    Number {
        value: Value,
        is_signed: bool,
    },
    /// One bit, as wide as its context.
    Fill {
        bit: Bit,
        width: u64,
    },
    String(Name),
    Name(Name),
    InPackage {
        package: Name,
        name: Name,
    },
    Member(Expr, Name),
    Index(Expr, Expr),
    Range {
        base: Expr,
        left: Expr,
        right: Expr,
    },
    /// `+:` and `-:`
    Part {
        base: Expr,
        start: Expr,
        count: Expr,
        is_upward: bool,
    },
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Concatenation(Vec<Expr>),
    Replication(Expr, Expr),
    /// `{<< size {operand}}`
    Reversal {
        size: Option<Expr>,
        operand: Expr,
    },
    Call(Expr, Vec<Argument>),
    System(Name, Vec<Expr>),
    /// To a type or a width.
    Cast(Expr, Expr),
    Type(DataType),
    Pattern(Vec<(Key, Expr)>),
    /// `'{count {elements}}`
    RepeatedPattern(Expr, Vec<Expr>),
    Inside(Expr, Vec<Expr>),
    /// `[low:high]`, in a set.
    Between(Expr, Expr),
    Mismatch(Diagnostic),
}

pub enum Key {
    Position,
    Default,
    /// A member's name or an index.
    Given(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    LogicalNot,
    All,
    Any,
    Parity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    Xnor,
    Power,
    ShiftLeft,
    ShiftRight,
    ArithmeticShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Unequal,
    /// `===`
    Identical,
    LogicalAnd,
    LogicalOr,
}

impl Expr {
    pub fn new(span: Span, form: Form) -> Self {
        Self { span, form: Rc::new(form) }
    }

    pub fn name(&self) -> Option<&Name> {
        match &*self.form {
            Form::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl Declaration {
    /// Such as `output reg`.
    pub fn is_output_variable(&self) -> bool {
        let Head { role, direction, data_type, .. } = &self.head;
        *role == Role::Variable && *direction == Some(Direction::Output) && !matches!(data_type.base, Base::Implicit)
    }
}
