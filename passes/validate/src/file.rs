//! The kernels in a user's file, whatever its format.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cgra_tv_dialects::mlir;
use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_import::coreir::Library;
use cgra_tv_import::halide::{self, Layout};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

pub struct File<'a> {
    pub text: &'a Text,
    contents: Contents<'a>,
    /// Of the arguments of a Halide statement.
    pub layouts: Vec<Layout>,
}

enum Contents<'a> {
    /// With the position of each name.
    Artefacts(Vec<Artefact>, HashMap<String, usize>),
    /// A kernel is linked only when it is asked for.
    CoreIr(Box<Library<'a>>),
}

impl Contents<'_> {
    fn of(artefacts: Vec<Artefact>) -> Self {
        let positions = artefacts.iter().map(|artefact| artefact.name.clone()).zip(0..).collect();
        Self::Artefacts(artefacts, positions)
    }
}

impl<'a> File<'a> {
    pub fn parse(text: &'a Text, architecture: &Architecture) -> Result<Self> {
        let path = Path::new(text.name());
        let start = text.contents().trim_start();
        let starts_with_write = start.bytes().take_while(u8::is_ascii_hexdigit).count() == 8;
        let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
        let mut layouts = Vec::new();
        let contents = if extension.as_ref().is_some_and(|extension| extension == "bs") || starts_with_write {
            let bitstream = Bitstream::parse(text, &Text::read(&Bitstream::interface_path(path))?, architecture)?;
            Contents::of(vec![Artefact { name: bitstream.interface.name.clone(), body: Body::Bitstream(bitstream) }])
        } else if extension.is_some_and(|extension| extension == "json")
            || start.starts_with('{') && !start.starts_with("{-#")
        {
            Contents::CoreIr(Library::parse(text)?.into())
        } else if halide::is_statement(text) {
            let module;
            (module, layouts) = halide::parse(text, architecture.word_bits())?;
            Contents::of(Artefact::all_in(&module, architecture)?)
        } else {
            Contents::of(Artefact::all_in(&mlir::parse(text)?, architecture)?)
        };
        Ok(Self { text, contents, layouts })
    }

    pub fn path(&self) -> &'a Path {
        Path::new(self.text.name())
    }

    /// None for CoreIR.
    pub fn artefacts(&self) -> &[Artefact] {
        if let Contents::Artefacts(all, _) = &self.contents { all } else { &[] }
    }

    pub fn is_coreir(&self) -> bool {
        matches!(self.contents, Contents::CoreIr(_))
    }

    /// Whether it is an application that AHA's toolchain has given memories. It may hold kernels too.
    pub fn is_whole_design(&self) -> bool {
        matches!(&self.contents, Contents::CoreIr(library) if library.is_whole_design())
    }

    /// Whether it is one stage of one kernel, as `compile` leaves them.
    pub fn is_one_design(&self) -> bool {
        let is_design = |artefact: &Artefact| matches!(artefact.body, Body::Design(_) | Body::Bitstream(_));
        matches!(&self.contents, Contents::Artefacts(all, _) if all.len() == 1 && is_design(&all[0]))
    }

    pub fn has_several(&self) -> bool {
        match &self.contents {
            Contents::Artefacts(all, _) => all.len() > 1,
            Contents::CoreIr(library) => library.kernels().len() > 1,
        }
    }

    pub fn names(&self) -> Vec<&str> {
        match &self.contents {
            Contents::Artefacts(all, _) => all.iter().map(|artefact| artefact.name.as_str()).collect(),
            Contents::CoreIr(library) => library.kernels(),
        }
    }

    /// The names, or only `chosen`. There is at least one.
    pub fn select(&self, chosen: Option<&str>) -> Result<Vec<&str>> {
        let names = self.names();
        let selected = names.iter().copied().filter(|&name| chosen.is_none_or(|chosen| chosen == name)).collect_vec();
        let problem = match chosen {
            _ if !selected.is_empty() => return Ok(selected),
            Some(chosen) if !names.is_empty() => {
                format!("there is no kernel {chosen}, only {}", names.iter().join(", "))
            }
            _ => "there is no function or kernel here".into(),
        };
        Err(Error::bad_input(&self.text.whole(), problem))
    }

    /// `name` is among [`Self::names`].
    pub fn kernel(&self, name: &str) -> Result<Artefact> {
        Ok(match &self.contents {
            Contents::Artefacts(all, positions) => all[positions[name]].clone(),
            Contents::CoreIr(library) => Artefact { name: name.into(), body: Body::CoreIr(library.kernel(name)?) },
        })
    }
}

/// In the order of their names.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    Ok(entries.map_err(|error| Error::in_file(folder, error))?.iter().map(|entry| entry.path()).sorted().collect())
}
