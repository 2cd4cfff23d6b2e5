//! The expressions of a bridge file. They are spelt as in Verilog, but no width changes silently.

mod evaluate;
mod parse;

use std::sync::Arc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Bits;

pub use evaluate::{Declared, Definitions, Memo, Names, Scope};

#[derive(Clone, Debug)]
pub struct Expression {
    pub text: Arc<str>,
    pub place: Place,
    tree: Arc<Tree>,
}

#[derive(Debug)]
enum Tree {
    /// As wide as what it meets.
    Number(i128),
    Sized(Bits),
    Name(String),
    Unary(&'static str, Box<Tree>),
    Binary(&'static str, Box<[Tree; 2]>),
    Choice(Box<[Tree; 3]>),
    Join(Vec<Tree>),
    /// The count, and what is repeated.
    Repeat(Box<[Tree; 2]>),
    Index(Box<[Tree; 2]>),
    /// The whole, its highest bit and its lowest.
    Slice(Box<[Tree; 3]>),
    /// A value, and the cycle in which it is taken.
    At(Box<[Tree; 2]>),
    Call(String, Vec<Tree>),
}

impl Expression {
    pub fn parse(text: &str, place: Place) -> Result<Self> {
        let tree = parse::tree(text).map_err(|problem| Error::bad_input(&place, format!("in `{text}`: {problem}")))?;
        Ok(Self { text: text.into(), place, tree: tree.into() })
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::bad_input(&self.place, format!("in `{}`: {problem}", self.text))
    }

    /// Its names. One with a literal index is also listed with it.
    pub fn names(&self) -> Vec<String> {
        let (mut names, mut pending) = (Vec::new(), vec![&*self.tree]);
        while let Some(tree) = pending.pop() {
            names.extend(tree.literal_name());
            pending.extend(tree.children());
        }
        names
    }
}

impl Tree {
    fn children(&self) -> &[Tree] {
        match self {
            Self::Number(_) | Self::Sized(_) | Self::Name(_) => &[],
            Self::Unary(_, only) => std::slice::from_ref(only),
            Self::Binary(_, two) | Self::Repeat(two) | Self::Index(two) | Self::At(two) => &two[..],
            Self::Choice(three) | Self::Slice(three) => &three[..],
            Self::Join(all) | Self::Call(_, all) => all,
        }
    }

    fn literal_name(&self) -> Option<String> {
        match (self, self.children()) {
            (Self::Name(name), _) => Some(name.clone()),
            (Self::Index(_), [whole, Self::Number(index)]) => Some(format!("{}[{index}]", whole.literal_name()?)),
            _ => None,
        }
    }
}
