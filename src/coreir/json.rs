//! The shape of the file. Raw values are kept where an error may need their place.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string that is borrowed from the file unless it has escapes.
#[derive(Deserialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A JSON object without repeated keys: two tools would resolve those differently.
pub struct Object<'a, T>(pub IndexMap<Cow<'a, str>, T, rustc_hash::FxBuildHasher>);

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

#[derive(Deserialize)]
pub struct Module<'a> {
    #[serde(borrow, rename = "type")]
    pub ports: &'a RawValue,
    #[serde(borrow)]
    pub instances: Option<Object<'a, Instance<'a>>>,
    #[serde(borrow)]
    pub connections: Option<Vec<&'a RawValue>>,
}

impl Module<'_> {
    pub fn is_defined(&self) -> bool {
        self.instances.is_some() || self.connections.is_some()
    }
}

#[derive(Deserialize)]
pub struct Instance<'a> {
    pub genref: Option<String>,
    pub modref: Option<String>,
    #[serde(borrow, default)]
    pub genargs: Object<'a, &'a RawValue>,
    #[serde(borrow, default)]
    pub modargs: Object<'a, &'a RawValue>,
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
}
