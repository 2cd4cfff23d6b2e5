//! CoreIR JSON, as Stanford's AHA toolchain writes it: kernels before and after MetaMapper.

mod json;
mod latencies;
mod meaning;
mod module;
mod primitive;
mod semantics;
mod tile;

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::{Error, Place, Result};
use crate::text::Text;
use json::Object;

pub use latencies::Latencies;
pub use meaning::Reading;
pub use module::{Cell, Instance, Leaf, Module, Owner, Piece, Role};
pub use primitive::Primitive;
pub use tile::{Tile, TileKind};

/// Modules may nest this deep, and hold this many instances when flattened.
const MAX_NESTING: usize = 64;
const MAX_INSTANCES: usize = 1 << 20;

pub struct Library<'a> {
    text: &'a Text,
    /// By `namespace.name`.
    modules: IndexMap<String, json::Module<'a>>,
    top: Option<String>,
    /// Whether memory and IO tiles are linked, as they are in a whole design.
    has_tiles: bool,
    linked: std::sync::Mutex<rustc_hash::FxHashMap<String, Arc<Module>>>,
}

impl<'a> Library<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        #[derive(Deserialize)]
        struct Root<'a> {
            #[serde(borrow)]
            namespaces: Object<'a, Namespace<'a>>,
            top: Option<String>,
        }
        #[derive(Deserialize)]
        struct Namespace<'a> {
            #[serde(borrow, default)]
            modules: Object<'a, json::Module<'a>>,
        }
        let root: Root = text.json(text.contents())?;
        let qualified = root.namespaces.0.into_iter().flat_map(|(space, namespace)| {
            namespace.modules.0.into_iter().map(move |(name, module)| (format!("{space}.{name}"), module))
        });
        Ok(Self { text, modules: qualified.collect(), top: root.top, has_tiles: false, linked: Default::default() })
    }

    /// The `hcompute_*` modules, and any other that is defined but not used, unless it is a PE.
    pub fn kernels(&self) -> Vec<&str> {
        let references =
            || self.modules.values().flat_map(|module| module.instances.iter().flat_map(|all| all.0.values()));
        let is_used = |name: &str| references().any(|instance| instance.modref.as_deref() == Some(name));
        let is_kernel = |&(qualified, module): &(&String, &json::Module)| {
            let is_pe = ["global.PE", "global.WrappedPE", "global.PE_comb"].contains(&qualified.as_str());
            qualified.contains(".hcompute_") || module.is_defined() && !is_pe && !is_used(qualified)
        };
        self.modules.iter().filter(is_kernel).map(|(name, _)| name.strip_prefix("global.").unwrap_or(name)).collect()
    }

    /// `name` is among [`Self::kernels`].
    pub fn kernel(&self, name: &str) -> Result<Arc<Module>> {
        let qualified =
            Some(format!("global.{name}")).filter(|name| self.modules.contains_key(name)).unwrap_or(name.into());
        let module = self.link(&qualified, &self.text.whole(), 0)?;
        match self.modules[&qualified].is_defined() {
            true => Ok(module),
            false => Err(Error::unmodelled(&module.place, format!("{name} is declared, but not defined"))),
        }
    }

    /// Whether it has a top module, and tiles that no kernel has.
    pub fn is_whole_design(&self) -> bool {
        let instances = self.modules.values().flat_map(|module| module.instances.iter().flat_map(|all| all.0.values()));
        let mut references = instances.flat_map(|instance| instance.genref.iter().chain(&instance.modref));
        self.top.is_some() && references.any(|name| TileKind::of(name).is_some())
    }

    /// The top module of a whole design, with its tiles.
    pub fn into_top(self) -> Result<Arc<Module>> {
        let library = Library { has_tiles: true, linked: Default::default(), ..self };
        library.link(library.top.as_deref().unwrap_or_default(), &library.text.whole(), 0)
    }

    fn place(&self, value: &RawValue) -> Place {
        self.text.place_of(value.get())
    }
}
