//! The designs and MLIR files of all instructions, each read once.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir;
use cgra_tv_fabric::{Architecture, rtl};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{ErrorKind, Result};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::binding::IMPLEMENTATION;
use super::expression::Expression;
use super::file::{Instruction, Kind, Side};
use super::locate::Setting;
use super::ties::TiedNetlist;
use crate::verilog::{Clock, Netlist, OpenSystem, Sources, Ties, Top};
use crate::{Artefact, Body};

/// The module that `cgra-tv rtl` prints the PE as.
const PE_MODULE: &str = "pe";

pub struct Library<'a> {
    pub(super) assumptions: &'a Assumptions,
    /// For reading each design.
    timeout: Duration,
    designs: IndexMap<String, Design>,
    /// By their paths, or `default`.
    architectures: IndexMap<PathBuf, Result<Architecture>>,
    modules: IndexMap<PathBuf, Vec<Artefact>>,
}

struct Design {
    /// Its error makes each of its instructions *unknown*.
    netlist: Result<Netlist>,
    /// What it took to read, which counts against the time of each instruction.
    time: Duration,
    /// Most instructions tie the same bits, and differ only in the values.
    systems: Mutex<Vec<BuiltSystem>>,
}

struct BuiltSystem {
    ties: Ties,
    clock: Result<Clock>,
    system: OpenSystem,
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

fn architecture_key(name: &Setting) -> Result<PathBuf> {
    if name.text == "default" { Ok(PathBuf::new()) } else { name.find() }
}

/// `name` is `default`, or an architecture file.
fn read_architecture(name: &Setting, assumptions: &Assumptions, timeout: Duration) -> Result<Architecture> {
    if name.text == "default" {
        return Ok(Architecture::default());
    }
    let architecture = crate::pe::architecture(&Text::read(&name.find()?)?, timeout)?;
    architecture.require_agreed(assumptions).map(|()| architecture)
}

fn printed_pe(architecture: &Architecture, name: &Setting) -> Result<Sources> {
    let is_part = |file: &str| file == format!("{PE_MODULE}.v") || file.starts_with("bf16_");
    let files = rtl::files(architecture).into_iter().filter(|(file, _)| is_part(file));
    Sources::of_texts(files, Top { name: PE_MODULE.into(), place: name.place.clone() })
}

fn gather(side: &Side, top: &Setting) -> Result<Sources> {
    let root = side.root.as_ref().map(Setting::find).transpose()?;
    let paths = |all: &Option<Vec<Setting>>| -> Result<Vec<PathBuf>> {
        all.iter().flatten().map(|path| path.under(root.as_deref())).collect()
    };
    let (files, folders) = (paths(&side.sources)?, paths(&side.includes)?);
    if files.is_empty() {
        return Err(top.error("RTL needs its `sources`"));
    }
    let mut sources = Sources::gather(&files, &folders, Top { name: top.text.clone(), place: top.place.clone() })?;
    side.parameters.iter().try_for_each(|(name, value)| sources.set_parameter(name, &value.text, &value.place))?;
    side.macros.iter().try_for_each(|(name, value)| sources.define_macro(name, &value.text, &value.place))?;
    sources.prefer_slang();
    Ok(sources)
}

impl Design {
    /// `names` are those that the bridge's expressions use.
    fn read(sources: Result<Sources>, names: &[String], assumptions: &Assumptions, timeout: Duration) -> Self {
        let started = Instant::now();
        let deadline = started + timeout;
        let netlist = sources.and_then(|sources| {
            let design = sources.elaborate_showing(names, deadline)?;
            let mut netlist = design.netlist(design.top(), &|_| false)?;
            design.require_agreed(assumptions, deadline)?;
            netlist.expose_words();
            Ok(netlist)
        });
        Self { netlist, time: started.elapsed(), systems: Mutex::default() }
    }
}

impl<'a> Library<'a> {
    /// Fails only on bad input.
    pub fn load<'b>(
        instructions: impl Iterator<Item = &'b Instruction>,
        assumptions: &'a Assumptions,
        timeout: Duration,
    ) -> Result<Self> {
        let (designs, architectures, modules) = Default::default();
        let mut library = Self { assumptions, timeout, designs, architectures, modules };
        // By design: its sources, and the names that the bridges' expressions use.
        let mut wanted = IndexMap::<String, (Result<Sources>, Vec<String>)>::new();
        for instruction @ Instruction { oracle, implementation, place, .. } in instructions {
            let kinds = [oracle.kind("oracle", place)?, implementation.kind("implementation", place)?];
            kinds.iter().try_for_each(|kind| library.read_file_of(kind))?;
            let key = design_key(implementation);
            let sources = match kinds {
                [Kind::Rtl(top), _] => return Err(top.error("RTL is no oracle; check two bridges with --against")),
                [_, Kind::Isla(folder)] => return Err(folder.error("traces are an oracle, and no implementation")),
                [_, Kind::Mlir(_)] => continue,
                _ if wanted.contains_key(&key) => None,
                [_, Kind::Rtl(top)] => Some(Ok(gather(implementation, top)?)),
                [_, Kind::Pe(name)] => Some(library.architecture(name).and_then(|own| printed_pe(own, name))),
            };
            wanted.extend(sources.map(|sources| (key.clone(), (sources, Vec::new()))));
            let names = instruction.expressions().flat_map(Expression::names);
            wanted[&key].1.extend(names.map(|name| name.trim_start_matches(IMPLEMENTATION).into()));
        }
        let wanted = wanted.into_iter().collect_vec().into_par_iter();
        let designs: Vec<_> =
            wanted.map(|(key, (sources, names))| (key, Design::read(sources, &names, assumptions, timeout))).collect();
        library.designs.extend(designs);
        let errors = library.designs.values().filter_map(|design| design.netlist.as_ref().err());
        let bad_input = errors.into_iter().find(|error| error.kind == ErrorKind::BadInput).cloned();
        bad_input.map_or(Ok(library), Err)
    }

    fn read_file_of(&mut self, kind: &Kind) -> Result<()> {
        match kind {
            Kind::Mlir(file) => {
                if let indexmap::map::Entry::Vacant(entry) = self.modules.entry(file.find()?) {
                    let functions = functions_in(entry.key())?;
                    entry.insert(functions);
                }
            }
            Kind::Pe(name) => {
                self.architectures
                    .entry(architecture_key(name)?)
                    .or_insert_with(|| read_architecture(name, self.assumptions, self.timeout));
            }
            Kind::Rtl(_) | Kind::Isla(_) => {}
        }
        Ok(())
    }

    pub(super) fn architecture(&self, name: &Setting) -> Result<&Architecture> {
        self.architectures[&architecture_key(name)?].as_ref().map_err(Clone::clone)
    }

    pub(super) fn netlist(&self, side: &Side) -> Result<&Netlist> {
        self.designs[&design_key(side)].netlist.as_ref().map_err(Clone::clone)
    }

    /// `tied` is the netlist of `side`.
    pub(super) fn system(&self, side: &Side, tied: &TiedNetlist) -> OpenSystem {
        let TiedNetlist { netlist, ties, clock, .. } = tied;
        let mut systems = self.designs[&design_key(side)].systems.lock().expect("no holder panics");
        if let Some(built) = systems.iter().find(|built| built.ties == *ties && built.clock == *clock) {
            return built.system.clone();
        }
        let system = netlist.open_system(clock, ties);
        systems.push(BuiltSystem { ties: ties.clone(), clock: clock.clone(), system: system.clone() });
        system
    }

    /// What it took to read the design of `instruction`.
    pub fn reading_time(&self, instruction: &Instruction) -> Duration {
        self.designs.get(&design_key(&instruction.implementation)).map_or(Duration::ZERO, |design| design.time)
    }

    /// The one that `side` names, or else the instruction's namesake.
    pub(super) fn function(&self, file: &Setting, side: &Side, instruction: &Instruction) -> Result<&Op> {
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
