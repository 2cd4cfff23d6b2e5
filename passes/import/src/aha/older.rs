//! The configurations of earlier revisions of Lake, in the names of today's.

use std::borrow::Cow;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use serde_json::{Map, Value, json};

use super::schedule::CYCLE_PERIOD;

/// These had no number: a Pond had one port, and the ports of a memory tile shared their copies.
const UNNUMBERED: [&str; 4] = ["in2regfile", "regfile2out", "agg2sram", "sram2tb"];
/// Each start of a controller, with its strides.
const LINEAR_FORMS: [[&str; 2]; 3] = [
    ["cycle_starting_addr", "cycle_stride"],
    ["read_data_starting_addr", "read_data_stride"],
    ["write_data_starting_addr", "write_data_stride"],
];

/// The controllers of such a tile do not stop. They begin again when the cycle counter comes round.
pub fn shares_copies(config: &Value) -> bool {
    config.get("agg2sram").is_some() || config.get("sram2tb").is_some()
}

pub fn by_port<'c>(config: &'c Value, at: &Label) -> Result<Cow<'c, Value>> {
    let mut numbered = Cow::Borrowed(config);
    for name in UNNUMBERED {
        let Some(settings) = config.get(name) else { continue };
        let ports = match name {
            "sram2tb" => fetches(settings),
            "agg2sram" if config.get("in2agg_1").is_some() => None,
            _ => Some(vec![settings.clone()]),
        };
        let is_twice = [0, 1].iter().any(|port| config.get(format!("{name}_{port}")).is_some());
        let problem = || format!("{name} of {} serves its ports in a way that is not modelled", at.text);
        let ports = ports.filter(|_| !is_twice).ok_or_else(|| Error::unmodelled(&at.place, problem()))?;
        let controllers = numbered.to_mut().as_object_mut().expect("it has a key");
        controllers.remove(name);
        controllers.extend(ports.into_iter().enumerate().map(|(port, own)| (format!("{name}_{port}"), own)));
    }
    Ok(numbered)
}

/// The `mux_write` address chooses a transpose buffer. It must stay 0, or be the index of a loop of two turns.
fn fetches(settings: &Value) -> Option<Vec<Value>> {
    let mut first = settings.as_object()?.clone();
    let (start, strides) = (first.remove("mux_write_data_starting_addr"), first.remove("mux_write_data_stride"));
    start.is_none_or(|start| start == json!([0])).then_some(())?;
    let strides = strides.map_or(Some(Vec::new()), |strides| strides.as_array().cloned())?;
    let mut moving = strides.iter().enumerate().filter(|(_, stride)| **stride != 0);
    let Some((level, stride)) = moving.next() else { return Some(vec![first.into()]) };
    let levels = settings["dimensionality"].as_u64().filter(|&levels| levels > level as u64)?;
    (moving.next().is_none() && *stride == 1 && take(&mut first, "extent", level)? == 2).then_some(())?;
    keeps_order(settings, levels as usize)?;
    first.insert("dimensionality".into(), json!(levels - 1));
    let mut second = first.clone();
    for [start, strides] in LINEAR_FORMS {
        take(&mut first, strides, level)?;
        let moved = settings[start][0].as_i64()?.checked_add(take(&mut second, strides, level)?)?;
        second.insert(start.into(), json!([moved]));
    }
    Some(vec![first.into(), second.into()])
}

/// The fetches of the two ports are one controller. If it stalls or its counter comes round, they are no two nests.
fn keeps_order(settings: &Value, levels: usize) -> Option<()> {
    let number = |key: &str, level: usize| settings[key][level].as_i64().map(Int::from);
    let (first, mut span) = (number("cycle_starting_addr", 0)?, 0);
    for level in 0..levels {
        let (extent, stride) = (number("extent", level)?, number("cycle_stride", level)?);
        (extent == 1 || (span + 1..CYCLE_PERIOD).contains(&stride)).then_some(())?;
        span += stride * (extent - 1);
    }
    (first >= 0 && first + span < CYCLE_PERIOD).then_some(())
}

/// Removes one loop's entry from a list.
fn take(settings: &mut Map<String, Value>, key: &str, level: usize) -> Option<i64> {
    settings.get_mut(key)?.as_array_mut().filter(|list| level < list.len())?.remove(level).as_i64()
}
