//! The table `[pe]` of an architecture file, and the files that it names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::verilog::Reading;
use super::{Custom, Datapath};
use crate::error::{Error, Result};
use crate::text::Text;

/// Gives the meaning of a file's function: the named one, or else the only public one.
pub type MlirReader<'a> = &'a dyn Fn(&Text, Option<&str>) -> Result<Datapath>;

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
    pub(in crate::fabric) fn read(text: &Text, read_mlir: MlirReader, timeout: Duration) -> Result<Self> {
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
                Reading::new(&paths, top, &place, timeout).map_err(Error::for_whole_command)?
            }
            (None, None, Some(path), function) => {
                Reading { datapath: read_mlir(&Text::read(&folder.join(path))?, function.as_deref())?, mismatch: None }
            }
            _ => {
                let rule = "a PE needs either verilog, and perhaps top, or mlir, and perhaps function";
                return Err(Error::bad_input(&place, rule));
            }
        };
        let custom = Self::new(datapath, instruction.get_ref().all(), &text.place_at(instruction.span().start))?;
        Ok(Self { mismatch, ..custom })
    }
}
