//! The numbers in a design's schedules, and designs in which some are changed. Triage mends a design with these.

use std::borrow::Cow;
use std::fmt;

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::netlist::MemoryId;
use serde_json::Value;

use super::lake::Kind;
use super::schedule::Start;

/// One entry of a list in a controller's configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// The path of its instance.
    pub tile: String,
    pub place: Place,
    pub controller: String,
    pub key: String,
    pub index: usize,
    pub value: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub setting: Setting,
    pub value: i64,
}

/// A tile with a schedule, as it was read.
pub(crate) struct Configured {
    pub label: Label,
    /// Without any edits.
    pub config: Value,
    /// What it takes to build its memory again, if it has one.
    pub memory: Option<(MemoryId, Kind, Start)>,
}

impl Setting {
    /// Whether the two are the same entry, whatever their tiles and values.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.controller, &self.key, self.index) == (&other.controller, &other.key, other.index)
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Setting { controller, key, index, value, .. } = &self.setting;
        write!(out, "{key}[{index}] of {controller} is {}, and not {value}", self.value)
    }
}

impl Configured {
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        let entries = |value| Value::as_object(value).into_iter().flatten();
        // A tile with a memory may have a `stencil_valid` too, which is listed apart.
        let is_own = |name: &str| self.memory.is_none() || name != "stencil_valid";
        entries(&self.config).filter(move |(name, _)| is_own(name)).flat_map(move |(controller, lists)| {
            entries(lists).flat_map(move |(key, list)| {
                list.as_array().into_iter().flatten().enumerate().filter_map(move |(index, value)| {
                    let (tile, place) = (self.label.text.clone(), self.label.place.clone());
                    let (controller, key) = (controller.clone(), key.clone());
                    Some(Setting { tile, place, controller, key, index, value: value.as_i64()? })
                })
            })
        })
    }
}

/// A configuration may stand twice, and an edit changes only a copy that has its old value.
pub(crate) fn edited<'c>(config: &'c Value, tile: &Label, edits: &[Edit]) -> Cow<'c, Value> {
    let mut edited = Cow::Borrowed(config);
    for Edit { setting, value } in edits.iter().filter(|edit| edit.setting.tile == tile.text) {
        if config[&setting.controller][&setting.key][setting.index] == setting.value {
            edited.to_mut()[&setting.controller][&setting.key][setting.index] = (*value).into();
        }
    }
    edited
}
