//! CoreIR JSON, as Stanford's AHA toolchain writes it: kernels before and after MetaMapper.

mod arguments;
mod composite;
mod floats;
mod generated;
mod json;
mod keys;
mod latencies;
mod link;
mod meaning;
mod module;
mod primitive;
mod semantics;
mod tile;

use std::sync::Arc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;

pub use floats::require_same_floats;
pub use latencies::Latencies;
pub use meaning::Reading;
pub use module::{Cell, Instance, Leaf, Module, Owner, Piece, Role};
pub use primitive::Primitive;
pub use tile::{Tile, TileKind};

pub struct Library<'a> {
    text: &'a Text,
    /// By `namespace.name`, as the generators are.
    modules: IndexMap<String, json::Module<'a>>,
    generators: IndexMap<String, json::Generator<'a>>,
    /// By a generator with its arguments: the position among that generator's modules.
    generated: FxHashMap<String, usize>,
    top: Option<String>,
    /// A key of the root or of a namespace could bear on any module.
    unmodelled_key: Result<()>,
    /// Whether memory and IO tiles are linked, as they are in a whole design.
    has_tiles: bool,
    linked: std::sync::Mutex<FxHashMap<String, Arc<Module>>>,
}

impl<'a> Library<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        let root: json::Root = text.json(text.contents())?;
        text.json::<json::Unambiguous>(text.contents())?;
        let (mut modules, mut generators, place) = (IndexMap::new(), IndexMap::new(), text.whole());
        let mut unmodelled_key = keys::require_known(root.others.keys(), &[], "key", "the file", &place);
        for (space, namespace) in root.namespaces.0 {
            let known =
                keys::require_known(namespace.others.keys(), &[keys::TYPES_OF_NAMESPACE], "key", &space, &place);
            unmodelled_key = unmodelled_key.and(known);
            let mut names = namespace.modules.keys().chain(namespace.generators.keys()).chain([space.as_ref()]);
            if let Some(name) = names.find(|name| name.contains('.')) {
                return Err(Error::bad_input(&place, format!("the name {name} has a dot, so nothing can refer to it")));
            }
            drop(names);
            modules.extend(namespace.modules.0.into_iter().map(|(name, own)| (format!("{space}.{name}"), own)));
            generators.extend(namespace.generators.0.into_iter().map(|(name, own)| (format!("{space}.{name}"), own)));
        }
        let (generated, linked) = Default::default();
        let mut library =
            Self { text, modules, generators, generated, top: root.top, unmodelled_key, has_tiles: false, linked };
        library.index_generated()?;
        Ok(library)
    }

    fn instances(&self) -> impl Iterator<Item = &json::Instance<'a>> {
        let generated = self.generators.values().flat_map(|generator| &generator.modules).map(|(_, module)| module);
        self.modules.values().chain(generated).flat_map(json::Module::instances).map(|(_, instance)| instance)
    }

    /// The `hcompute_*` modules, and any other that is defined but not used, unless it is a PE.
    pub fn kernels(&self) -> Vec<&str> {
        let used: FxHashSet<&str> = self.instances().filter_map(|instance| instance.modref.as_deref()).collect();
        let is_kernel = |&(qualified, module): &(&String, &json::Module)| {
            let is_pe = ["global.PE", "global.WrappedPE", "global.PE_comb"].contains(&qualified.as_str());
            qualified.contains(".hcompute_") || module.is_defined() && !is_pe && !used.contains(qualified.as_str())
        };
        self.modules.iter().filter(is_kernel).map(|(name, _)| name.strip_prefix("global.").unwrap_or(name)).collect()
    }

    /// `name` is among [`Self::kernels`].
    pub fn kernel(&self, name: &str) -> Result<Arc<Module>> {
        let qualified =
            Some(format!("global.{name}")).filter(|name| self.modules.contains_key(name)).unwrap_or(name.into());
        let module = self.link_root(&qualified)?;
        match self.modules[&qualified].is_defined() {
            true => Ok(module),
            false => Err(Error::unmodelled(&module.place, format!("{name} is declared, but not defined"))),
        }
    }

    /// Whether it has a top module, and tiles that no kernel has.
    pub fn is_whole_design(&self) -> bool {
        let instances = self.modules.values().flat_map(json::Module::instances).map(|(_, instance)| instance);
        let mut references = instances.flat_map(|instance| instance.genref.iter().chain(&instance.modref));
        self.top.is_some() && references.any(|name| TileKind::of(name).is_some())
    }

    /// The top module of a whole design, with its tiles.
    pub fn into_top(self) -> Result<Arc<Module>> {
        let library = Library { has_tiles: true, linked: Default::default(), ..self };
        library.link_root(library.top.as_deref().unwrap_or_default())
    }

    fn place(&self, value: &RawValue) -> Place {
        self.text.place_of(value.get())
    }
}
