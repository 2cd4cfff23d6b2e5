//! The shape of the file. Raw values are kept where an error may need their place.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string that is borrowed from the file unless it has escapes.
#[derive(Deserialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A JSON object without repeated keys: two tools would resolve those differently.
pub struct Object<'a, T>(pub IndexMap<Cow<'a, str>, T, rustc_hash::FxBuildHasher>);

impl<T> Object<'_, T> {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(AsRef::as_ref)
    }
}

impl<T> Default for Object<'_, T> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Object<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<'a, T>(PhantomData<Object<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for Entries<'a, T> {
    type Value = Object<'a, T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut object = Object::default();
        while let Some(Name(key)) = entries.next_key()? {
            if object.0.contains_key(&key) {
                return Err(de::Error::custom(format!("the name {key} is given twice")));
            }
            object.0.insert(key, entries.next_value()?);
        }
        Ok(object)
    }
}

/// Any JSON in which no object repeats a key.
pub struct Unambiguous;

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($kind:ty)),*) => {
        $(fn $method<E>(self, _: $kind) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    accept!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self, A::Error> {
        Entries::<Self>(PhantomData).visit_map(entries).map(|_| self)
    }
}

/// The keys of an object that its struct does not name.
pub type OtherKeys = BTreeMap<String, IgnoredAny>;

/// Each is `[type, value]`, or `[type, "Arg", parameter]`.
pub type TypedValues<'a> = Object<'a, &'a RawValue>;

#[derive(Deserialize)]
pub struct Root<'a> {
    #[serde(borrow)]
    pub namespaces: Object<'a, Namespace<'a>>,
    pub top: Option<String>,
    #[serde(flatten)]
    pub others: OtherKeys,
}

#[derive(Deserialize)]
pub struct Namespace<'a> {
    #[serde(borrow, default)]
    pub modules: Object<'a, Module<'a>>,
    #[serde(borrow, default)]
    pub generators: Object<'a, Generator<'a>>,
    #[serde(flatten)]
    pub others: OtherKeys,
}

#[derive(Deserialize)]
pub struct Generator<'a> {
    /// What it made of each set of arguments.
    #[serde(borrow, default)]
    pub modules: Vec<(TypedValues<'a>, Module<'a>)>,
    #[serde(borrow, default)]
    pub defaultgenargs: TypedValues<'a>,
    #[serde(borrow, default)]
    pub metadata: Object<'a, &'a RawValue>,
    #[serde(flatten)]
    pub others: OtherKeys,
}

#[derive(Deserialize)]
pub struct Module<'a> {
    #[serde(borrow, rename = "type")]
    pub ports: &'a RawValue,
    #[serde(borrow)]
    pub instances: Option<Object<'a, Instance<'a>>>,
    #[serde(borrow)]
    pub connections: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    pub modparams: Object<'a, IgnoredAny>,
    #[serde(borrow, default)]
    pub defaultmodargs: TypedValues<'a>,
    #[serde(borrow, default)]
    pub metadata: Object<'a, &'a RawValue>,
    #[serde(flatten)]
    pub others: OtherKeys,
}

impl<'a> Module<'a> {
    pub fn is_defined(&self) -> bool {
        self.instances.is_some() || self.connections.is_some()
    }

    pub fn instances(&self) -> impl Iterator<Item = (&Cow<'a, str>, &Instance<'a>)> {
        self.instances.iter().flat_map(|instances| &instances.0)
    }
}

#[derive(Deserialize)]
pub struct Instance<'a> {
    pub genref: Option<String>,
    pub modref: Option<String>,
    #[serde(borrow, default)]
    pub genargs: TypedValues<'a>,
    #[serde(borrow, default)]
    pub modargs: TypedValues<'a>,
    #[serde(borrow, default)]
    pub metadata: Object<'a, &'a RawValue>,
    #[serde(flatten)]
    pub others: OtherKeys,
}
