//! Data types, each laid out as one flat vector.

use std::ops::Range;
use std::rc::Rc;

use super::Elaborator;
use super::scope::{ScopeId, Symbol};
use crate::verilog::mismatch::FrontEnd;
use crate::verilog::mismatch::diagnostic::{Name, Result};
use crate::verilog::mismatch::syntax::tree::{Base, DataType, Declaration, Dimension, Expr, Form};

const MAX_BITS: u64 = 1 << 48;

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub width: u64,
    pub is_signed: bool,
    pub is_two_valued: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Bit,
    Array(Array),
    Struct(Vec<Member>),
}

/// The element at `left` has the highest bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub left: i64,
    pub right: i64,
    pub is_packed: bool,
    pub element: Rc<Type>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Name,
    pub offset: u64,
    pub data_type: Rc<Type>,
}

impl Array {
    pub fn bounds(&self) -> Range<i64> {
        self.left.min(self.right)..self.left.max(self.right) + 1
    }

    pub fn length(&self) -> u64 {
        self.left.abs_diff(self.right) + 1
    }

    /// From `left` to `right`.
    pub fn indices(&self) -> impl Iterator<Item = i64> + use<> {
        let (left, step) = (self.left, (self.right - self.left).signum());
        (0..self.length() as i64).map(move |position| left + step * position)
    }

    pub fn into_type(self) -> Type {
        let width = self.length().saturating_mul(self.element.width);
        Type { width, is_signed: false, is_two_valued: self.element.is_two_valued, shape: Shape::Array(self) }
    }
}

impl Type {
    pub fn bit(is_two_valued: bool) -> Rc<Self> {
        Rc::new(Self { width: 1, is_signed: false, is_two_valued, shape: Shape::Bit })
    }

    fn of_bits(width: u64, element: Rc<Self>) -> Self {
        Self { width, ..Array { left: width as i64 - 1, right: 0, is_packed: true, element }.into_type() }
    }

    pub fn vector(width: u64, is_signed: bool) -> Rc<Self> {
        Rc::new(Self { is_signed, ..Self::of_bits(width, Self::bit(false)) })
    }

    /// A struct or a single bit is indexed as a vector.
    pub fn as_array(&self) -> Array {
        match &self.shape {
            Shape::Array(array) => array.clone(),
            _ => Array { left: self.width as i64 - 1, right: 0, is_packed: true, element: Self::bit(false) },
        }
    }

    pub fn is_unpacked(&self) -> bool {
        matches!(self.shape, Shape::Array(Array { is_packed: false, .. }))
    }
}

impl Elaborator<'_> {
    pub(super) fn declared_type(&mut self, scope: ScopeId, declaration: &Declaration) -> Result<Rc<Type>> {
        let element = self.data_type(scope, &declaration.head.data_type)?;
        self.array_of(scope, element, &declaration.unpacked, false)
    }

    pub(super) fn data_type(&mut self, scope: ScopeId, syntax: &DataType) -> Result<Rc<Type>> {
        let element = match &syntax.base {
            Base::Implicit => Type::bit(false),
            &Base::Integer { width: 1, is_two_valued, .. } => Type::bit(is_two_valued),
            &Base::Integer { width, is_signed, is_two_valued } => {
                Rc::new(Type { is_signed, ..Type::of_bits(width, Type::bit(is_two_valued)) })
            }
            Base::Named(name) => self.as_type(scope, name)?.ok_or_else(|| name.span.unlisted("this type"))?,
            Base::Enum { base, .. } => self.data_type(scope, base)?,
            Base::Struct { members, is_union } => self.structure(scope, members, *is_union)?,
            Base::Mismatch(diagnostic) => return Err(diagnostic.clone()),
        };
        let is_composite = !matches!(syntax.base, Base::Implicit | Base::Integer { .. }) && !syntax.packed.is_empty();
        if self.front_end == FrontEnd::ReadVerilog && is_composite {
            return Err(syntax.span.unlisted("a packed array of a type that is defined in the text"));
        }
        let whole = self.array_of(scope, element, &syntax.packed, true)?;
        Ok(syntax.is_signed.map_or(whole.clone(), |is_signed| Rc::new(Type { is_signed, ..Type::clone(&whole) })))
    }

    fn structure(&mut self, scope: ScopeId, declarations: &[Declaration], is_union: bool) -> Result<Rc<Type>> {
        let (mut members, mut width) = (Vec::new(), 0);
        for declaration in declarations.iter().rev() {
            let data_type = self.declared_type(scope, declaration)?;
            let offset = if is_union { 0 } else { width };
            width = width.max(offset + data_type.width);
            if width > MAX_BITS || declaration.value.is_some() {
                return Err(declaration.span.unlisted("this member"));
            }
            members.push(Member { name: declaration.name.clone(), offset, data_type });
        }
        members.reverse();
        let is_two_valued = members.iter().all(|member| member.data_type.is_two_valued);
        Ok(Rc::new(Type { width, is_signed: false, is_two_valued, shape: Shape::Struct(members) }))
    }

    pub(super) fn array_of(
        &mut self,
        scope: ScopeId,
        mut element: Rc<Type>,
        dimensions: &[Dimension],
        is_packed: bool,
    ) -> Result<Rc<Type>> {
        for dimension in dimensions.iter().rev() {
            let first = self.integer(scope, &dimension.left)?;
            let (left, right) = match &dimension.right {
                Some(right) => (first, self.integer(scope, right)?),
                None => (0, first - 1),
            };
            element = Rc::new(Array { left, right, is_packed, element }.into_type());
            if element.width > MAX_BITS {
                return Err(dimension.left.span.unlisted("an array of this size"));
            }
        }
        Ok(element)
    }

    /// The type that `expr` names, if it names one.
    pub(super) fn as_type(&mut self, scope: ScopeId, expr: &Expr) -> Result<Option<Rc<Type>>> {
        if let Form::Type(syntax) = &*expr.form {
            return self.data_type(scope, syntax).map(Some);
        }
        Ok(match self.symbol(scope, expr)? {
            Some(Symbol::Type(named)) => Some(named),
            _ => None,
        })
    }
}
