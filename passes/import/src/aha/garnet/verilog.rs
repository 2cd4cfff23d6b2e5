//! `garnet.v`, read into a hierarchy. That takes seconds, so it is kept in the cache under a hash of the text.

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::hierarchy::Hierarchy;
use cgra_tv_solve::{cache, scratch};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::aha::WORD_BITS;
use crate::verilog::{self, Sources, Top};

/// The module that is the array. The global buffer lies outside it.
pub const ARRAY: &str = "Interconnect";
const FILE: &str = "garnet.v";
/// Cadence's float units, which Garnet uses and does not define.
const FLOAT_UNITS: [&str; 2] = ["CW_fp_add", "CW_fp_mult"];

pub struct Verilog {
    /// The first is `garnet.v`.
    paths: Vec<PathBuf>,
}

fn black_box(name: &str) -> String {
    let parameters = "parameter sig_width = 7, exp_width = 8, ieee_compliance = 1";
    let inputs = "input [sig_width + exp_width:0] a, b, input [2:0] rnd";
    let outputs = "output [sig_width + exp_width:0] z, output [7:0] status";
    format!("(* blackbox *) module {name} #({parameters}) ({inputs}, {outputs}); endmodule\n")
}

impl Verilog {
    /// A module that `garnet.v` uses and lacks is taken from the file of its name beside it.
    pub fn open(folder: &Path) -> Result<Self> {
        let entries = std::fs::read_dir(folder).map_err(|error| Error::in_file(folder, error))?;
        let files = entries.flatten().map(|entry| entry.path()).filter(|path| Sources::is_source(path));
        let (paths, mut others): (Vec<_>, Vec<_>) = files.sorted().partition(|path| path.ends_with(FILE));
        if paths.is_empty() {
            let advice = if folder.join(format!("{FILE}.gz")).exists() { "; unpack the .gz file" } else { "" };
            return Err(Error::in_file(folder, format!("an AHA build needs {FILE} here{advice}")));
        }
        let mut verilog = Self { paths };
        while !others.is_empty() {
            let sources = verilog.sources(ARRAY)?;
            let (outline, count) = (sources.outline(), verilog.paths.len());
            let is_wanted = |name: &str| !FLOAT_UNITS.contains(&name) && outline.lacks(name);
            let wanted =
                others.extract_if(.., |path| is_wanted(&path.file_stem().unwrap_or_default().to_string_lossy()));
            verilog.paths.extend(wanted);
            if verilog.paths.len() == count {
                break;
            }
        }
        Ok(verilog)
    }

    fn sources(&self, top: &str) -> Result<Sources> {
        Sources::gather(&self.paths, &[], Top { name: top.into(), place: Place::in_file(&self.paths[0]) })
    }

    /// The module `top`. The tiles of the array stay whole.
    pub fn read(&self, top: &str, assumptions: &Assumptions, deadline: Instant) -> Result<Hierarchy> {
        let mut sources = self.sources(top)?;
        let entry = cache_entry(&sources, assumptions)?;
        let kept = entry.as_ref().and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
        if let Some(hierarchy) = kept {
            return Ok(hierarchy);
        }
        let outline = sources.outline();
        if !outline.defines(top) {
            return Err(Error::in_file(&self.paths[0], format!("there is no module {top}")));
        }
        let declarations = FLOAT_UNITS.into_iter().filter(|name| outline.lacks(name)).map(black_box).join("");
        sources.add_text(declarations);
        sources.read_as_hierarchy(top == ARRAY);
        let design = sources.elaborate(deadline)?;
        design.require_agreed(assumptions, deadline)?;
        let hierarchy = design.hierarchy("clk", WORD_BITS)?;
        // A cache that cannot be written only costs time.
        let _ = entry.map(|path| keep(&hierarchy, &path));
        Ok(hierarchy)
    }
}

/// The paths count too, since the places in an entry have them.
fn cache_entry(sources: &Sources, assumptions: &Assumptions) -> Result<Option<PathBuf>> {
    let Some((folder, build)) = cache::folder_and_build().filter(|_| !sources.may_read_more()) else { return Ok(None) };
    let (yosys, is_synthesis) = (verilog::slang_version()?, assumptions.grants(Assumption::Synthesis));
    let circumstances = format!("{:?}", (build, yosys, is_synthesis, sources.paths().collect_vec()));
    let hash = Sha256::new().chain_update(circumstances).chain_update(sources.description()).finalize();
    Ok(Some(folder.join(format!("garnet-{:02x}.json", hash.iter().format("")))))
}

fn keep(hierarchy: &Hierarchy, path: &Path) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    scratch::File::write_in(folder, &serde_json::to_vec(hierarchy)?)?.persist(path)
}
