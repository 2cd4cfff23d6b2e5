//! The configuration of a ready-valid memory tile or Pond, as Lake's `Spec.convert_app_json_to_config` reads it.

use cgra_tv_check::marked::{ActorId, Gate, Memory, Port, WRITER};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Linear, Sequence, is_nest};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::import::ready_valid::unmodelled;
use super::lake;
use crate::coreir::{Instance, Tile, TileKind};

/// Of a loop's counter, and of the sums that are compared.
pub const COUNTER_BITS: u32 = 11;
/// Of a margin, and of the filter's count of words.
pub const SCALAR_BITS: u32 = 16;
/// The steps that a memory tile's reader makes ahead of the words that it gives.
pub const QUEUE: usize = 8;
const POND_WORDS: usize = 32;
/// What Lake puts for a writer's `null`.
const DEFAULT_GATE: ([usize; 2], i64) = ([1, 1], 8);
/// Beyond this a memory's steps are not gone through.
const MAX_STEPS: Int = 1 << 23;

/// The static schedule, and Clockwork's notes on the domains, which Lake does not read.
const CONTROLLERS: [&str; 6] = ["in2agg", "agg2sram", "sram2tb", "tb2out", "in2regfile", "regfile2out"];
const NOTES: [&str; 6] = ["ID", "mode", "domain_diff", "new_domain", "original_access_map", "original_domain"];
const SETTINGS: [&str; 6] = ["port_mappings", "domain", "access_map", "dep_values", "precursor_deltas", "filter"];

/// By the names of ports. Clockwork also lists ports of other tiles, but not in `port_mappings`.
#[derive(Deserialize)]
struct Config {
    port_mappings: IndexMap<String, String>,
    domain: IndexMap<String, Domain>,
    access_map: IndexMap<String, AccessMap>,
    dep_values: IndexMap<String, Option<Vec<i32>>>,
    #[serde(default)]
    precursor_deltas: IndexMap<String, Vec<(u8, i32)>>,
    #[serde(default)]
    filter: IndexMap<String, Filter>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Domain {
    extents: Vec<i32>,
    #[serde(rename = "dimensionality")]
    _levels: Option<IgnoredAny>,
    #[serde(rename = "use_original")]
    _note: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessMap {
    dimensionality: [usize; 1],
    address_offset: [i32; 1],
    address_stride: Vec<i32>,
    #[serde(rename = "use_original")]
    _note: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    offset: [i32; 1],
    stride: Vec<i32>,
    #[serde(rename = "dimensionality")]
    _levels: Option<IgnoredAny>,
}

/// A memory whose ports have no actors yet.
pub struct Counted {
    pub memory: Memory,
    /// For each port, its number among the hardware's of its kind.
    pub numbers: Vec<usize>,
    pub is_pond: bool,
}

struct Reader<'a> {
    instance: &'a Instance,
    config: Config,
    is_pond: bool,
}

/// Lake lists loops from the innermost.
fn outermost_first(numbers: &[i32]) -> Vec<Int> {
    numbers.iter().rev().map(|&own| own.into()).collect()
}

impl Reader<'_> {
    fn unmodelled(&self, problem: &str) -> Error {
        unmodelled(self.instance, problem)
    }

    fn bad(&self, problem: &str) -> Error {
        Error::bad_input(&self.instance.place, format!("{} {problem}", self.instance.name))
    }

    fn max_levels(&self) -> usize {
        if self.is_pond { 4 } else { 6 }
    }

    /// Each with whether it reads and its number, the writer first.
    fn ports(&self) -> Result<Vec<(bool, usize, &str)>> {
        let mut ports = Vec::new();
        for (name, pin) in &self.config.port_mappings {
            let name = name.as_str();
            let pin = pin.rsplit('.').next().unwrap_or_default().replace("_pond_", "_");
            ports.push(match &*pin {
                "data_in_0" => (false, 0, name),
                "data_in_1" if !self.is_pond => (false, 1, name),
                "data_out_0" => (true, 0, name),
                "data_out_1" => (true, 1, name),
                _ => return Err(self.unmodelled(&format!("uses the port {pin}, which is not modelled"))),
            });
        }
        ports.sort();
        if ports.iter().filter(|own| !own.0).count() != 1 || !ports.iter().map(|own| (own.0, own.1)).all_unique() {
            return Err(self.unmodelled("is modelled only with one writer, and one loop nest on each port"));
        }
        Ok(ports)
    }

    fn steps(&self, name: &str, is_reader: bool) -> Result<Sequence> {
        let (domain, map) = (self.config.domain.get(name).zip(self.config.access_map.get(name)))
            .ok_or_else(|| self.bad(&format!("lacks the domain or the access_map of {name}")))?;
        let (extents, filter) = (outermost_first(&domain.extents), self.config.filter.get(name));
        let lengths =
            [map.dimensionality[0], map.address_stride.len()].into_iter().chain(filter.map(|own| own.stride.len()));
        if { lengths }.any(|own| own != extents.len()) {
            return Err(self.bad(&format!("has lists for {name} whose lengths are not its dimensionality")));
        } else if !(1..=self.max_levels()).contains(&extents.len())
            || extents.iter().any(|own| !(2..=1 << COUNTER_BITS).contains(own))
        {
            let limits = format!("1 to {} loops of 2 to {} iterations", self.max_levels(), 1 << COUNTER_BITS);
            return Err(self.unmodelled(&format!("needs {limits} for {name}")));
        } else if !is_nest(&extents) || extents.iter().product::<Int>() > MAX_STEPS {
            return Err(self.unmodelled(&format!("has more than {MAX_STEPS} steps for {name}")));
        } else if filter.is_some() && (is_reader || self.is_pond) {
            return Err(self.unmodelled(&format!("has a filter for {name}, whose port has none")));
        }
        let linear =
            |[first]: [i32; 1], strides: &[i32]| Linear { first: first.into(), strides: outermost_first(strides) };
        let every_word = || Linear { first: 0, strides: affine::row_major(&extents) };
        let cycle = filter.map_or_else(every_word, |own| linear(own.offset, &own.stride));
        let steps = Sequence { extents, cycle, value: linear(map.address_offset, &map.address_stride) };
        let rises = || {
            let mut gaps = steps.firings().map(|own| own.0).tuple_windows().map(|(last, next)| next - last);
            (0..1 << SCALAR_BITS).contains(&steps.cycle.first) && gaps.all(|gap| (1..1 << SCALAR_BITS).contains(&gap))
        };
        if filter.is_some() && !rises() {
            return Err(self.unmodelled(&format!("has a filter for {name} whose words do not rise within its counter")));
        }
        Ok(steps)
    }

    /// The levels and the margin of a gate of the port `name`. A precursor lowers the margin, and the port's addresses.
    fn comparison(&self, name: &str, steps: &mut Sequence, values: &[i32]) -> Result<([usize; 2], i64)> {
        let (p, q, margin) = match *values {
            [0, 0] => (0, 0, 0),
            [p, q, margin] if p.min(q) >= 0 => (p as usize, q as usize, i64::from(margin)),
            _ => return Err(self.bad(&format!("needs two levels and a margin in the dep_values of {name}"))),
        };
        let deltas = self.config.precursor_deltas.get(name).into_iter().flatten();
        let Some(&(level, delta)) = { deltas }.find(|own| own.1 != 0) else { return Ok(([p, q], margin)) };
        let extents = steps.extents.iter().rev().copied().collect_vec();
        let (inner, &extent) = (extents.get(..usize::from(level).saturating_sub(p)).zip(extents.get(p)))
            .ok_or_else(|| self.bad(&format!("has a precursor of {name} beyond its loops")))?;
        let words = Int::from(delta) * inner.iter().product::<Int>();
        steps.value.first -= words;
        Ok(([p, q], margin - words.min(extent - 1) as i64))
    }

    /// The hardware's sums must not wrap, nor the selector of the next level.
    fn fits(&self, ports: &[Port], port: usize, Gate { other, levels: [p, q], margin }: Gate) -> bool {
        let extent = |port: usize, level: usize| ports[port].steps.extents.iter().rev().nth(level).copied();
        let (written, raise) = (extent(WRITER, if port == WRITER { p } else { q }), extent(port, p).unwrap_or(2));
        let may_raise = extent(port, p + 1).or(extent(other, q + 1)).is_some();
        p.max(q) + usize::from(self.is_pond) < self.max_levels()
            && (!may_raise || written.unwrap_or(1) + raise <= 1 << COUNTER_BITS)
            && margin.abs() < (1 << (SCALAR_BITS - 1)) - (1 << COUNTER_BITS)
    }

    /// Lake renames ports and settings in one pass over the keys, so its own names are taken.
    fn require_free_names(&self) -> Result<()> {
        let Config { port_mappings, domain, access_map, precursor_deltas, filter, .. } = &self.config;
        let names = itertools::chain!(domain.keys(), access_map.keys(), precursor_deltas.keys(), filter.keys());
        let is_lakes = |name: &&String| ["port_w", "port_r"].iter().any(|start| name.starts_with(start));
        let stray = names.filter(is_lakes).find(|&name| !port_mappings.contains_key(name));
        match stray.or_else(|| port_mappings.keys().find(|name| SETTINGS.contains(&name.as_str()))) {
            Some(name) => Err(self.unmodelled(&format!("has a port {name}, which Lake takes for a name of its own"))),
            None => Ok(()),
        }
    }

    fn counted(&self) -> Result<Counted> {
        self.require_free_names()?;
        let named = self.ports()?;
        let port = |&(is_reader, _, name): &(bool, usize, &str)| {
            Ok(Port { actor: ActorId::new(0), steps: self.steps(name, is_reader)?, gates: Vec::new() })
        };
        let mut ports: Vec<Port> = named.iter().map(port).collect::<Result<_>>()?;
        for (key, values) in &self.config.dep_values {
            let ends = key.split("___DEPTO___").map(|name| named.iter().position(|own| own.2 == name));
            let (port, other) = match ends.collect_tuple() {
                Some((Some(port), Some(other))) if (port == WRITER) != (other == WRITER) => (port, other),
                _ => {
                    return Err(
                        self.bad(&format!("has the constraint {key}, which is not between its writer and a reader"))
                    );
                }
            };
            let (levels, margin) = match values {
                None if port == WRITER => DEFAULT_GATE,
                _ => self.comparison(named[port].2, &mut ports[port].steps, values.as_deref().unwrap_or_default())?,
            };
            let gate = Gate { other, levels, margin };
            if !self.fits(&ports, port, gate) {
                return Err(self.unmodelled(&format!("has the constraint {key}, which overflows its comparator")));
            }
            ports[port].gates.push(gate);
        }
        let (words, row_words) =
            if self.is_pond { (POND_WORDS, 1) } else { (lake::SRAM_WORDS, lake::ROW_WORDS as usize) };
        let memory = Memory { words, row_words, drops_surplus: !self.is_pond, ports };
        Ok(Counted { memory, numbers: named.iter().map(|own| own.1).collect(), is_pond: self.is_pond })
    }
}

impl Counted {
    pub fn read(instance: &Instance, tile: &Tile) -> Result<Self> {
        let (place, name, config) = (&instance.place, &instance.name, &tile.configs[1]);
        let label = cgra_tv_ir::circuit::Label { text: name.clone(), place: place.clone(), tile: None };
        let modes = [Some(&*tile.mode), config.get("mode").map(|own| own.as_str().unwrap_or("?"))];
        if config.get("access_map").is_none() {
            return Err(unmodelled(
                instance,
                "has no access_map, so a ready-valid array takes its configuration from elsewhere",
            ));
        } else if SETTINGS.iter().any(|&key| tile.configs[0][key] != config[key]) {
            return Err(unmodelled(instance, "has two configurations that differ"));
        } else if tile.has_contents || modes.iter().flatten().any(|own| !["", "lake", "pond", "UB"].contains(own)) {
            return Err(unmodelled(instance, "has initial contents or a mode that a ready-valid buffer does not"));
        }
        lake::require_known(config, &CONTROLLERS, &[SETTINGS, NOTES].concat(), &label)?;
        let config = Config::deserialize(config as &Value).map_err(|error| match error.to_string() {
            text if text.starts_with("unknown field") => Error::unmodelled(place, format!("{name} has an {text}")),
            text => Error::bad_input(place, format!("the configuration of {name} is malformed: {text}")),
        })?;
        Reader { instance, config, is_pond: tile.kind == TileKind::Pond }.counted()
    }

    /// As the design calls the pin of a port.
    pub fn pin(&self, port: usize) -> String {
        let (side, kind) = (if port == WRITER { "in" } else { "out" }, if self.is_pond { "_pond" } else { "" });
        format!("data_{side}{kind}_{}", self.numbers[port])
    }

    /// How many steps a port makes in one row after another.
    fn runs(&self, port: usize) -> Vec<usize> {
        let memory = &self.memory;
        let rows = memory.ports[port].steps.firings().map(|own| memory.address(own.1) / memory.row_words);
        rows.dedup_with_count().map(|own| own.0).collect()
    }

    /// How many steps a reader can always be ahead. It fetches a row only once it has begun to give the last but one.
    pub fn sure_queue(&self, port: usize) -> usize {
        let pairs = self.runs(port).into_iter().skip(1).tuple_windows().map(|(first, second, _)| first + second);
        pairs.fold(QUEUE, usize::min)
    }

    /// Why Lake's buffers for rows may fail.
    pub fn caveat(&self) -> Option<&'static str> {
        let (readers, written) = (self.memory.opposite(WRITER), self.runs(WRITER));
        if self.is_pond {
            None
        } else if written.iter().skip(1).rev().skip(1).any(|&own| own <= readers.len()) {
            Some("leaves rows so soon that its writer may refill a buffer that is not stored yet")
        } else {
            let lingers = { readers }.flat_map(|own| self.runs(own)).any(|own| own > self.memory.row_words);
            lingers.then_some(
                "reads a row for so long that it may fetch the next with a full queue, and never free a buffer",
            )
        }
    }
}
