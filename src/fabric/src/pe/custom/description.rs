//! The table `[pe]` of an architecture file, and the files that it names.

use std::path::{Path, PathBuf};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::{Custom, Datapath};

/// The files that hold a user's PE.
pub enum PeSource<'a> {
    /// There is at least one path. `place` is where the architecture file describes the PE.
    Verilog { paths: &'a [PathBuf], top: Option<String>, place: &'a Place },
    /// The named function, or else the only public one.
    Mlir { path: &'a Path, function: Option<&'a str> },
}

pub struct Reading {
    pub datapath: Datapath,
    /// The *unknown* of each check that rests on it, unless `--assume synthesis` is granted.
    pub mismatch: Option<Error>,
}

pub type PeReader<'a> = &'a dyn Fn(PeSource) -> Result<Reading>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum Names {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    verilog: Option<Names>,
    top: Option<String>,
    mlir: Option<PathBuf>,
    function: Option<String>,
    instruction: Spanned<Names>,
}

impl Names {
    fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

impl Custom {
    /// `text` is an architecture file whose `pe` is a table.
    pub(crate) fn read(text: &Text, word_bits: u32, read: PeReader) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            pe: Spanned<Description>,
        }
        let File { pe } = text.toml()?;
        let (place, folder) =
            (text.place_at(pe.span().start), Path::new(text.name()).parent().unwrap_or(Path::new("")));
        let Description { verilog, top, mlir, function, instruction } = pe.into_inner();
        let Reading { datapath, mismatch } = match (verilog.as_ref().map(Names::all), top, mlir, function) {
            (Some(paths @ [_, ..]), top, None, None) => {
                let paths = paths.iter().map(|path| folder.join(path)).collect_vec();
                read(PeSource::Verilog { paths: &paths, top, place: &place }).map_err(Error::for_whole_command)?
            }
            (None, None, Some(path), function) => {
                read(PeSource::Mlir { path: &folder.join(path), function: function.as_deref() })?
            }
            _ => {
                let rule = "a PE needs either verilog, and perhaps top, or mlir, and perhaps function";
                return Err(Error::bad_input(&place, rule));
            }
        };
        let custom =
            Self::new(datapath, word_bits, instruction.get_ref().all(), &text.place_at(instruction.span().start))?;
        Ok(Self { mismatch, ..custom })
    }
}
