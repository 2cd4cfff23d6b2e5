//! Elaborated modules, and whether a simulator reads their text as Yosys did.

use std::time::Instant;

use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::Origin;
use indexmap::IndexMap;

use super::json::{Module, Values};
use super::sources::Role;
use super::{Sources, attributes};
use crate::verilog::mismatch;

pub struct Design {
    pub(super) sources: Sources,
    /// A module with other parameters than its defaults has a name that Yosys made up.
    pub(super) modules: IndexMap<String, Module>,
    top: String,
    /// What each probe shows.
    pub(super) probes: Vec<String>,
    misread_name: Option<Origin>,
    /// The first mismatch in the text, if that was searched already.
    searched: Option<Result<Option<Origin>>>,
}

impl Design {
    pub(super) fn new(
        sources: Sources,
        mut modules: IndexMap<String, Module>,
        top: String,
        probes: Vec<String>,
        misread_name: Option<Origin>,
    ) -> Result<Self> {
        modules.retain(|name, _| !name.starts_with("$abstract"));
        if !modules.contains_key(&top) {
            return Err(sources.top.error(format!("there is no module {}", sources.top.name)));
        }
        Ok(Self { sources, modules, top, probes, misread_name, searched: None })
    }

    pub fn top(&self) -> &str {
        &self.top
    }

    /// An attribute of the top module.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        // Yosys puts a space after a string that could be read as bits.
        self.modules[&self.top].attributes.get(name).map(|value| value.trim())
    }

    pub(super) fn has_wire(&self, name: &str) -> bool {
        self.modules[&self.top].netnames.contains_key(name)
    }

    /// The name that `module` has in the text.
    pub fn declared_name<'a>(&'a self, module: &'a str) -> &'a str {
        let declared = self.modules.get(module).and_then(|module| module.attributes.get("hdlname"));
        declared.map_or(module, |name| name.trim().trim_start_matches('\\'))
    }

    /// What became of the module that the text calls `name`: one module for each set of parameters in use.
    pub fn variants(&self, name: &str) -> impl Iterator<Item = &str> {
        self.modules.keys().map(String::as_str).filter(move |module| self.declared_name(module) == name)
    }

    pub fn is_black_box(&self, module: &str) -> bool {
        self.modules.get(module).is_none_or(Module::is_black_box)
    }

    pub fn place_of_module(&self, module: &str) -> Place {
        self.modules.get(module).map_or_else(|| self.sources.top.place.clone(), |own| self.place(&own.attributes))
    }

    pub(super) fn place(&self, attributes: &Values) -> Place {
        self.sources.place(attributes.get("src").map_or("", String::as_str))
    }

    /// Fails as *unknown* if a simulator may read the text otherwise, unless that is granted away.
    pub fn require_agreed(&self, assumptions: &Assumptions, deadline: Instant) -> Result<()> {
        if assumptions.grants(Assumption::Synthesis) {
            return Ok(());
        }
        let found = self
            .misread_name
            .clone()
            .map_or_else(|| self.mismatch_in_text(deadline), |name| Ok(Some(name)))?
            .or_else(|| self.unknown_attribute());
        found.map_or(Ok(()), |Origin { place, what }| Err(Assumption::Synthesis.needed(&place, what)))
    }

    fn unknown_attribute(&self) -> Option<Origin> {
        let mut wires = self.modules.values().flat_map(|module| module.netnames.values());
        if let Some(wire) =
            wires.find(|wire| self.sources.starts_at_power_on && wire.attributes.contains_key(attributes::STATED_INIT))
        {
            return Some(Origin {
                place: self.place(&wire.attributes),
                what: "a simulator ignores the attribute init".into(),
            });
        }
        let (name, attributes) = self.modules.values().find_map(attributes::first_unknown)?;
        let what = format!("a simulator ignores the attribute {name}, and what Yosys makes of it is not known");
        Some(Origin { place: self.place(attributes), what })
    }

    fn has_register_arrays(&self) -> bool {
        self.modules.values().flat_map(|module| module.netnames.keys()).any(|name| name.contains("$mem2reg_"))
    }

    fn mismatch_in_text(&self, deadline: Instant) -> Result<Option<Origin>> {
        let paths = self.modules.values().flat_map(|module| module.memories.keys());
        let memories: Vec<&str> = paths.filter_map(|path| path.rsplit('.').next()).collect();
        let search = || self.sources.mismatch_in_text(self.has_register_arrays(), &memories, deadline);
        self.searched.clone().unwrap_or_else(search)
    }
}

impl Sources {
    /// [`Self::elaborate`], with the search of [`Design::require_agreed`] done while Yosys runs. The search is repeated
    /// if the netlist turns out to bear on it.
    pub fn elaborate_searching(self, assumptions: &Assumptions, deadline: Instant) -> Result<Design> {
        if self.uses_slang || assumptions.grants(Assumption::Synthesis) {
            return self.elaborate(deadline);
        }
        let (design, searched) =
            rayon::join(|| self.clone().elaborate(deadline), || self.mismatch_in_text(false, &[], deadline));
        design.map(|design| Design { searched: (!design.has_register_arrays()).then_some(searched), ..design })
    }

    fn mismatch_in_text(
        &self,
        has_register_arrays: bool,
        memories: &[&str],
        deadline: Instant,
    ) -> Result<Option<Origin>> {
        let Sources { files, top, parameters, macros, uses_slang, starts_at_power_on, .. } = self;
        let copies = files.iter().map(|file| mismatch::File {
            name: &file.name,
            text: &file.text,
            is_source: file.role == Role::Source,
        });
        let design = mismatch::Design {
            files: copies.collect(),
            include_folders: &[],
            macros,
            top: &top.name,
            parameters,
            front_end: if *uses_slang { mismatch::FrontEnd::ReadSlang } else { mismatch::FrontEnd::ReadVerilog },
            has_register_arrays,
            memories,
            starts_at_power_on: *starts_at_power_on,
            deadline: Some(deadline),
        };
        let found = mismatch::find(&design).map_err(|_| Error::unmodelled(&top.place, "reading ran out of time"))?;
        Ok(found.into_iter().next().map(|mismatch::Mismatch { file, line, column, cause }| Origin {
            place: Place { line, column, ..files[file].place.clone() },
            what: self.with_paths(&cause),
        }))
    }
}
