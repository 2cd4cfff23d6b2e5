//! A folder with the Verilog of our array, which `--rtl` names. It is read only if the cache has no proof of it.

mod read;
mod top;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cgra_tv_check::correspondence::Search;
use cgra_tv_fabric::rtl::proof::{Attempt, Cache, Checker, Comparison, Implementation};
use cgra_tv_fabric::rtl::{TESTBENCH, TOP};
use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::verilog::{self, Sources, Top};

pub struct Folder<'a> {
    path: PathBuf,
    sources: Sources,
    architecture: &'a Architecture,
    assumptions: &'a Assumptions,
    cache: Cache,
    /// By back end, since each must prove the tiles for itself.
    comparisons: HashMap<String, Comparison>,
}

fn is_hardware(name: &str) -> bool {
    let is_testbench = name.contains(TESTBENCH) || name.starts_with("tb_") || name.contains("_tb.");
    !is_testbench && !name.starts_with('.') && Sources::is_source(Path::new(name))
}

impl<'a> Folder<'a> {
    /// `prover` has all the back ends that will be used.
    pub fn open(
        path: &Path,
        architecture: &'a Architecture,
        assumptions: &'a Assumptions,
        prover: &Prover,
    ) -> Result<Self> {
        let entries: Vec<_> =
            std::fs::read_dir(path).and_then(Iterator::collect).map_err(|error| Error::in_file(path, error))?;
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        let files = names.filter(|name| is_hardware(name)).sorted().map(|name| path.join(name)).collect_vec();
        if files.is_empty() {
            return Err(Error::in_file(path, "holds no Verilog; `cgra-tv rtl -o DIR` writes it"));
        }
        let sources = Sources::listed(&files, Top { name: TOP.into(), place: Place::in_file(path) })?;
        let cache = Cache::new(&sources.description(), &verilog::version()?, architecture, assumptions, prover);
        Ok(Self { path: path.into(), sources, architecture, assumptions, cache, comparisons: HashMap::new() })
    }

    /// `prover` has one back end.
    pub fn prove<'b>(
        &'b mut self,
        bitstream: &'b Bitstream,
        search: &'b dyn Search,
        prover: &'b Prover,
    ) -> Result<Attempt<'b>> {
        let Self { architecture, assumptions, .. } = *self;
        architecture.require_agreed(assumptions)?;
        let checker = Checker { architecture, assumptions, cache: &self.cache, search, prover };
        if let Some(mut proved) = checker.recall(bitstream)? {
            proved.remarks.notes.push("this Verilog was proved before, and is unchanged".into());
            return Ok(Attempt::Proved(proved));
        }
        // A transcript is to hold every question, so a prover that records asks those of the tiles again.
        let backend = prover.backends()[0].name();
        if prover.is_recording() || !self.comparisons.contains_key(backend) {
            let implementation = self.read(prover)?;
            self.comparisons.insert(backend.into(), checker.compare(implementation));
        }
        checker.prove(&self.comparisons[backend], bitstream)
    }

    /// Gives `judge` the attempt to prove `verilog`, which is a changed copy of that of `earlier`. Nothing of it is kept.
    pub fn prove_changed<T>(
        &self,
        earlier: &Comparison,
        verilog: Implementation,
        bitstream: &Bitstream,
        search: &dyn Search,
        prover: &Prover,
        judge: impl FnOnce(Result<Attempt>) -> T,
    ) -> T {
        let Self { architecture, assumptions, .. } = *self;
        let cache = &self.cache.without_text();
        let checker = Checker { architecture, assumptions, cache, search, prover };
        judge(checker.prove(&checker.compare_again(earlier, verilog), bitstream))
    }

    /// The Verilog beside the model, if it has been read.
    pub fn comparison(&self) -> Option<&Comparison> {
        self.comparisons.values().next()
    }
}
