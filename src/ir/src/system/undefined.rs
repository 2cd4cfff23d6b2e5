//! The inputs of a system that stand for an `x` of Verilog, or for something without a model.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Place, Result};
use crate::term::{Term, Terms};

/// Something in the text that a verdict may have to name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub place: Place,
    pub what: String,
}

impl Origin {
    /// The *unknown* of a result that depends on it.
    pub fn unmodelled(&self) -> Error {
        Error::unmodelled(&self.place, format!("a result depends on {}, which has no model", self.what))
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Reason {
    X(Origin),
    Unmodelled(Error),
}

/// The variables that stand for an `x`, or for what has no model.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Undefined(IndexMap<Term, Reason>);

impl Undefined {
    pub fn add_x(&mut self, variable: Term, origin: Origin) -> Term {
        self.0.insert(variable, Reason::X(origin));
        variable
    }

    pub fn add_unmodelled(&mut self, variable: Term, error: Error) -> Term {
        self.0.insert(variable, Reason::Unmodelled(error));
        variable
    }

    /// Lists `copy` here if `other` lists `original`.
    pub fn add_copy(&mut self, copy: Term, other: &Self, original: Term) {
        self.0.extend(other.0.get(&original).map(|reason| (copy, reason.clone())));
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    pub fn occurs_in(&self, t: &Terms, term: Term) -> bool {
        !self.0.is_empty() && t.variables([term]).iter().any(|variable| self.0.contains_key(variable))
    }

    pub fn variables(&self) -> impl Iterator<Item = Term> {
        self.0.keys().copied()
    }

    /// Fails as *unknown* if one of `roots` depends on something without a model.
    pub fn require_modelled(&self, t: &Terms, roots: impl IntoIterator<Item = Term>) -> Result<()> {
        t.variables(roots).iter().try_for_each(|variable| match self.0.get(variable) {
            Some(Reason::Unmodelled(error)) => Err(error.clone()),
            _ => Ok(()),
        })
    }

    /// The *unknown* of a result that depends on `variable`, if that is listed.
    pub fn error(&self, variable: Term) -> Option<Error> {
        Some(match self.0.get(&variable)? {
            Reason::X(Origin { place, what }) => Error::unmodelled(place, format!("a result depends on {what}")),
            Reason::Unmodelled(error) => error.clone(),
        })
    }

    /// Where the `x` is written that `variable` stands for.
    pub fn origin(&self, variable: Term) -> Option<&Origin> {
        if let Some(Reason::X(origin)) = self.0.get(&variable) { Some(origin) } else { None }
    }

    pub fn contains(&self, variable: Term) -> bool {
        self.0.contains_key(&variable)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
