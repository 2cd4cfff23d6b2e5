//! What the user grants with `--assume`, and leaves out with `--skip`.
//!
//! A proof that holds only under something that the input does not state is *unknown*, and its reason names the grant.
//! So is a stage that is not checked. Exit status 0 then needs no footnote.

use std::fmt;

use itertools::Itertools;

use crate::error::{Error, Place, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// Memref arguments overlap neither each other, nor a global, nor themselves.
    NoAlias,
    /// Float sums and products may be regrouped.
    Reassociation,
    /// Sizes, bounds and index arguments fit 32 bits.
    SmallIndices,
    /// Wherever a TOSA op takes the maximum of a window or an axis of floats, one of them is above the least finite number.
    /// For a minimum, one is below the greatest.
    FiniteExtrema,
    /// Verilog means what Yosys synthesizes, where a simulator would differ.
    Synthesis,
}

impl Assumption {
    pub const ALL: [Self; 5] =
        [Self::NoAlias, Self::Reassociation, Self::SmallIndices, Self::FiniteExtrema, Self::Synthesis];

    pub fn name(self) -> &'static str {
        match self {
            Self::NoAlias => "noalias",
            Self::Reassociation => "reassociation",
            Self::SmallIndices => "small-indices",
            Self::FiniteExtrema => "finite-extrema",
            Self::Synthesis => "synthesis",
        }
    }

    /// The *unknown* of a proof that needs this. `cause` says what in the input makes it so.
    pub fn needed(self, place: &Place, cause: impl fmt::Display) -> Error {
        let grant = match self {
            Self::NoAlias => "that memref arguments do not overlap",
            Self::Reassociation => "that float sums and products may be regrouped",
            Self::SmallIndices => "that sizes, bounds and index arguments fit 32 bits",
            Self::FiniteExtrema => "that no extremum which a TOSA op finds is at the far end of the floats",
            Self::Synthesis => "that Verilog means what Yosys synthesizes",
        };
        Error::unmodelled(place, format!("{cause}; --assume {self} grants {grant}"))
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    named: Vec<Assumption>,
    /// Conditions on the arguments, in the language of waivers.
    formulas: Vec<String>,
}

impl Assumptions {
    /// Each item is a name, a formula, or several of them with commas between.
    pub fn parse<'a>(items: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut assumptions = Self::default();
        for item in items.into_iter().flat_map(split_at_commas).map(str::trim).unique() {
            match Assumption::ALL.into_iter().find(|assumption| assumption.name() == item) {
                Some(assumption) => assumptions.named.push(assumption),
                // A lone word is more likely a misspelt name than the name of a one-bit argument.
                None if item.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) => {
                    return Err(Error::usage(format!(
                        "--assume takes {}, or a formula such as 'n >= 1', but not {item:?}",
                        Assumption::ALL.iter().format(", ")
                    )));
                }
                None => assumptions.formulas.push(item.into()),
            }
        }
        Ok(assumptions)
    }

    #[must_use]
    pub fn with(mut self, assumption: Assumption) -> Self {
        if !self.grants(assumption) {
            self.named.push(assumption);
        }
        self
    }

    pub fn grants(&self, assumption: Assumption) -> bool {
        self.named.contains(&assumption)
    }

    /// Fails with [`Assumption::needed`] unless it is granted.
    pub fn require(&self, assumption: Assumption, place: &Place, cause: impl fmt::Display) -> Result<()> {
        if self.grants(assumption) { Ok(()) } else { Err(assumption.needed(place, cause)) }
    }

    pub fn formulas(&self) -> &[String] {
        &self.formulas
    }

    /// As the report lists them.
    pub fn list(&self) -> Vec<String> {
        self.named.iter().map(Assumption::to_string).chain(self.formulas.iter().cloned()).collect()
    }
}

/// Commas inside brackets or backticks belong to a formula.
fn split_at_commas(item: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    item.split(move |letter| {
        match letter {
            '`' => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0 && !is_quoted
    })
}

/// The stages, passes and files that the user lets go unchecked.
#[derive(Clone, Debug, Default)]
pub struct Skips(Vec<String>);

impl Skips {
    /// Each item is a name, or several with commas between.
    pub fn parse<'a>(items: impl IntoIterator<Item = &'a str>) -> Self {
        Self(items.into_iter().flat_map(|item| item.split(',')).map(|name| name.trim().into()).unique().collect())
    }

    pub fn names(&self, stage: &str) -> bool {
        self.0.iter().any(|name| name == stage)
    }

    /// The reason of the *unknown* for something that the user pointed at and that cannot be checked, unless it is named here.
    pub fn unless_named(&self, stage: &str, cause: impl fmt::Display) -> Option<String> {
        let word = shlex::try_quote(stage).unwrap_or(stage.into());
        (!self.names(stage)).then(|| format!("{cause}; --skip {word} lets it go unchecked"))
    }
}

#[cfg(test)]
mod tests {
    use super::{Assumption, Assumptions};

    #[test]
    fn names_and_formulas_are_told_apart() {
        let assumptions = Assumptions::parse(["noalias, ult(a[0, 1], 4)", "n >= 1", "noalias"]).unwrap();
        assert!(assumptions.grants(Assumption::NoAlias) && !assumptions.grants(Assumption::Synthesis));
        assert_eq!(assumptions.list(), ["noalias", "ult(a[0, 1], 4)", "n >= 1"]);
    }

    #[test]
    fn a_misspelt_name_is_refused() {
        assert!(Assumptions::parse(["no-alias"]).is_err() && Assumptions::parse([""]).is_err());
    }
}
