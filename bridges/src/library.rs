//! The designs and MLIR files of all instructions, each read once.

use std::path::{Path, PathBuf};

use cgra_tv_core::error::Result;
use cgra_tv_core::fabric::{Architecture, rtl};
use cgra_tv_core::text::Text;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::{Artefact, Body, mlir};
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::expression::Expression;
use crate::file::{Instruction, Kind, Side};
use crate::locate::Spelt;
use crate::rtl::{Netlist, Sources};

/// The module that `cgra-tv rtl` prints the PE as.
const PE_MODULE: &str = "pe";

pub struct Library {
    netlists: IndexMap<String, Netlist>,
    modules: IndexMap<PathBuf, Vec<Artefact>>,
}

/// Equal for two sides that name one design.
fn design_key(side: &Side) -> String {
    let Side { root, sources, includes, top, pe, .. } = side;
    let paths = [sources, includes].map(|all| all.iter().flatten().collect_vec());
    let paths = [root, top, pe].map(|one| one.iter().collect_vec()).into_iter().chain(paths);
    let paths = paths.map(|all| all.iter().map(|path| (&path.text, &path.place.file)).collect_vec()).collect_vec();
    let settings = [&side.parameters, &side.macros].map(|all| all.iter().map(|own| (own.0, &own.1.text)).collect_vec());
    format!("{paths:?} {settings:?}")
}

/// `default`, or an architecture file.
pub fn architecture(name: &Spelt) -> Result<Architecture> {
    match &*name.text {
        "default" => Ok(Architecture::default()),
        _ => Architecture::parse_with(&Text::read(&name.find()?)?, &cgra_tv_dialects::design::datapath),
    }
}

fn printed_pe(name: &Spelt) -> Result<Sources> {
    let is_part = |file: &str| file == format!("{PE_MODULE}.v") || file.starts_with("bf16_");
    let files = rtl::files(&architecture(name)?).into_iter().filter(|(file, _)| is_part(file));
    let top = Spelt { text: PE_MODULE.into(), place: name.place.clone() };
    Sources::of_texts(files.map(|(file, text)| (file.into(), text)).collect(), &top)
}

impl Library {
    pub fn load<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Result<Self> {
        let (mut designs, mut modules) = (IndexMap::<String, (Sources, Vec<String>)>::new(), IndexMap::new());
        for instruction @ Instruction { oracle, implementation, place, .. } in instructions {
            let kinds = [oracle.kind("oracle", place)?, implementation.kind("implementation", place)?];
            for kind in &kinds {
                if let Kind::Mlir(file) = kind
                    && let indexmap::map::Entry::Vacant(entry) = modules.entry(file.find()?)
                {
                    let functions = functions_in(entry.key())?;
                    entry.insert(functions);
                }
            }
            let key = design_key(implementation);
            let sources = match kinds {
                [Kind::Rtl(top), _] => return Err(top.error("RTL is no oracle; check two bridges with --against")),
                [_, Kind::Isla(folder)] => return Err(folder.error("traces are an oracle, and no implementation")),
                [_, Kind::Mlir(_)] => continue,
                _ if designs.contains_key(&key) => None,
                [_, Kind::Rtl(top)] => Some(Sources::read(implementation, top)?),
                [_, Kind::Pe(name)] => Some(printed_pe(name)?),
            };
            designs.extend(sources.map(|sources| (key.clone(), (sources, Vec::new()))));
            let names = instruction.expressions().flat_map(Expression::names);
            designs[&key].1.extend(names.map(|name| name.trim_start_matches(crate::binding::IMPLEMENTATION).into()));
        }
        let elaborate =
            |(key, (sources, names)): (String, (Sources, Vec<String>))| Ok((key, sources.elaborate(&names)?));
        let netlists: Vec<Result<_>> = designs.into_iter().collect_vec().into_par_iter().map(elaborate).collect();
        Ok(Self { netlists: netlists.into_iter().try_collect()?, modules })
    }

    pub fn netlist(&self, side: &Side) -> &Netlist {
        &self.netlists[&design_key(side)]
    }

    /// The one that `side` names, or else the instruction's namesake.
    pub fn function(&self, file: &Spelt, side: &Side, instruction: &Instruction) -> Result<&Op> {
        let (name, all) = (instruction.name_unless(&side.function), &self.modules[&file.find()?]);
        match all.iter().find(|artefact| artefact.name == name.text.trim_start_matches('@')) {
            Some(Artefact { body: Body::Function(function), .. }) => {
                cgra_tv_dialects::semantics::require_modelled(function).map(|()| function)
            }
            _ => Err(name.error(format!("{} has no function {}", file.text, name.text))),
        }
    }
}

fn functions_in(path: &Path) -> Result<Vec<Artefact>> {
    Artefact::all_in(&mlir::parse(&Text::read(path)?)?, &Architecture::default())
}
