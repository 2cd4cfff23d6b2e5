//! The arguments of an instance: those that it gives, those of the enclosing module that it names, and the defaults.

use std::collections::BTreeMap;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Bits;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::keys::require_known;
use super::{Library, json};

/// By parameter, without their types.
pub type Values = BTreeMap<String, Value>;

pub struct Arguments<'a> {
    /// The generator or the module that they are for.
    pub of: &'a str,
    pub genargs: Values,
    pub modargs: Values,
    /// The defaults of the file's own declaration of the module.
    pub declared_defaults: Values,
    pub place: &'a Place,
}

impl Library<'_> {
    /// `outer` holds the arguments of the enclosing module.
    pub(super) fn values(&self, typed: &json::TypedValues, outer: &Values) -> Result<Values> {
        self.values_of(typed, outer, false)
    }

    /// Garnet takes the last entry of a tile's argument, so designs that were written by hand leave out the type.
    pub(super) fn values_of(&self, typed: &json::TypedValues, outer: &Values, is_tile: bool) -> Result<Values> {
        let mut values = Values::new();
        for (key, &raw) in &typed.0 {
            let value = match self.text.json::<Vec<Value>>(raw.get())?.as_mut_slice() {
                [_, value] => value.take(),
                [value] if is_tile => value.take(),
                [_, kind, Value::String(parameter)] if kind == "Arg" => {
                    let problem =
                        format!("{key} is the parameter {parameter} of the enclosing module, which has no value");
                    outer.get(parameter).cloned().ok_or_else(|| Error::unmodelled(&self.place(raw), problem))?
                }
                _ => return Err(Error::bad_input(&self.place(raw), format!("{key} must be a type and a value"))),
            };
            values.insert(key.to_string(), value);
        }
        Ok(values)
    }

    /// With the defaults that the file states, or else those of CoreIR's library.
    pub(super) fn genargs(&self, name: &str, given: &json::TypedValues, outer: &Values) -> Result<Values> {
        let defaults: &[(&str, Value)] = match name {
            "coreir.slice" => &[("lo", 0.into()), ("hi", 1.into())],
            "mantle.reg" => &[("has_en", false.into()), ("has_clr", false.into()), ("has_rst", false.into())],
            _ => &[],
        };
        let mut values: Values = defaults.iter().map(|(key, value)| (key.to_string(), value.clone())).collect();
        if let Some(generator) = self.generators.get(name) {
            values.extend(self.values(&generator.defaultgenargs, &Values::new())?);
        }
        values.extend(self.values(given, outer)?);
        Ok(values)
    }
}

impl Arguments<'_> {
    /// Refuses any argument but these.
    pub fn require_only(&self, genargs: &[&str], modargs: &[&str]) -> Result<()> {
        require_known(self.genargs.keys(), &[genargs], "generator argument", self.of, self.place)?;
        require_known(self.modargs.keys(), &[modargs], "argument", self.of, self.place)
    }

    /// Fills in a default of CoreIR's library. Tools differ in whether a file's declaration overrides it.
    pub fn default_to(&mut self, key: &str, default: impl Into<Value>) -> Result<()> {
        let default = default.into();
        if !self.modargs.contains_key(key) && self.declared_defaults.get(key).is_some_and(|own| *own != default) {
            let problem = format!("the file gives {key} of {} another default than CoreIR's library does", self.of);
            return Err(Error::unmodelled(self.place, problem));
        }
        self.modargs.entry(key.into()).or_insert(default);
        Ok(())
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.genargs.get(key).or(self.modargs.get(key)).map(T::deserialize).transpose();
        value.map_err(|error| Error::bad_input(self.place, format!("the argument {key}: {error}")))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| Error::bad_input(self.place, format!("the argument {key} is missing")))
    }

    pub fn count(&self, key: &str, limit: u32) -> Result<u32> {
        let count = self.get(key)?;
        match (1..=limit).contains(&count) {
            true => Ok(count),
            false => Err(Error::bad_input(self.place, format!("{key} must be from 1 to {limit}"))),
        }
    }

    /// `None` if it has `x` or `z` digits.
    pub fn literal(&self, key: &str, width: u32) -> Result<Option<Bits>> {
        let value = match self.get(key)? {
            Value::Bool(bit) => (width == 1).then(|| Bits::new(1, bit.into())),
            Value::String(text) => match text.split_once("'h").filter(|(size, _)| size.parse() == Ok(width)) {
                Some((_, digits)) if digits.contains(['x', 'X', 'z', 'Z']) => return Ok(None),
                Some((_, digits)) => Bits::parse(width, digits, 16),
                None => None,
            },
            _ => None,
        };
        value.map(Some).ok_or_else(|| Error::bad_input(self.place, format!("{key} is not a literal of {width} bits")))
    }

    /// For an argument of which only one value is modelled.
    pub fn require<T: DeserializeOwned + PartialEq + std::fmt::Display>(&self, key: &str, modelled: T) -> Result<()> {
        match self.get::<T>(key)? {
            value if value == modelled => Ok(()),
            value => Err(Error::unmodelled(self.place, format!("{key} = {value} is not modelled"))),
        }
    }
}
