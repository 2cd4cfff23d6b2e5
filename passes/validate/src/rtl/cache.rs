//! Proofs that were finished before, by a hash of all that they depend on. Nothing else is kept.

use std::path::PathBuf;

use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_import::verilog::{self, Sources};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::BlackBox;
use cgra_tv_solve::{Prover, scratch};
use itertools::Itertools;
use sha2::{Digest, Sha256};

pub struct Cache {
    /// The user's own, and never the Verilog's, which may come from someone else.
    folder: Option<PathBuf>,
    /// Of the program and its method.
    method: Sha256,
    /// Also of Yosys, what is granted, the architecture and all the text.
    design: Sha256,
}

/// What a proof about one Verilog is of.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// The tiles and their wiring, for every bitstream, given that the float units are right.
    Tiles,
    Unit(BlackBox),
    /// All of it, with this bitstream.
    Loaded(&'a Bitstream),
}

fn add(hash: &mut Sha256, part: &str) {
    hash.update(part.len().to_le_bytes());
    hash.update(part);
}

impl Cache {
    pub fn new(
        sources: &Sources,
        architecture: &Architecture,
        assumptions: &Assumptions,
        prover: &Prover,
    ) -> Result<Self> {
        let (folder, build) = cgra_tv_solve::cache::folder_and_build().unzip();
        // A cross-check must be made anew, and a solver outside may have changed.
        let may_keep = matches!(prover.backends(), [only] if only.is_built_in());
        let mut method = Sha256::new();
        add(&mut method, &format!("{build:?} {:?} {}", prover.engine(), prover.backends()[0].name()));
        let (mut design, is_synthesis) = (method.clone(), assumptions.grants(Assumption::Synthesis));
        add(&mut design, &format!("{} {is_synthesis} {}", verilog::version()?, architecture.hash()));
        add(&mut design, &sources.description());
        Ok(Self { folder: folder.filter(|_| may_keep), method, design })
    }

    fn path(&self, common: &Sha256, own: &str) -> Option<PathBuf> {
        let mut hash = common.clone();
        add(&mut hash, own);
        let digits: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder.as_ref()?.join(format!("rtl-{digits}.json")))
    }

    fn design_path(&self, scope: Scope) -> Option<PathBuf> {
        let name = match scope {
            Scope::Tiles => String::new(),
            Scope::Unit(function) => function.name().into(),
            Scope::Loaded(bitstream) => bitstream.words_text() + &bitstream.interface_text(),
        };
        self.path(&self.design, &name)
    }

    /// A unit is known by its terms, so its proof outlasts edits to other modules.
    fn body_path(&self, function: BlackBox, system: &TransitionSystem) -> Option<PathBuf> {
        let [inputs, outputs] = [&system.inputs, &system.outputs].map(|ports| ports.values().copied().collect_vec());
        let digest = system.states.is_empty().then(|| system.terms.digest(&inputs, &outputs))?;
        let names = system.inputs.keys().chain(system.outputs.keys()).collect_vec();
        self.path(&self.method, &format!("{function:?} {names:?} {digest}"))
    }

    /// The notes of the proof.
    pub fn proof(&self, scope: Scope) -> Option<Vec<String>> {
        read(self.design_path(scope))
    }

    pub fn keep(&self, scope: Scope, notes: &[String]) {
        write(self.design_path(scope), notes);
    }

    pub fn has_body(&self, function: BlackBox, system: &TransitionSystem) -> bool {
        read(self.body_path(function, system)).is_some()
    }

    pub fn keep_body(&self, function: BlackBox, system: &TransitionSystem) {
        write(self.body_path(function, system), &[]);
    }
}

fn read(path: Option<PathBuf>) -> Option<Vec<String>> {
    serde_json::from_slice(&std::fs::read(path?).ok()?).ok()
}

/// A cache that cannot be written only costs time.
fn write(path: Option<PathBuf>, notes: &[String]) {
    if let Some((path, folder)) = path.as_deref().and_then(|path| Some((path, path.parent()?))) {
        let entry = serde_json::json!(notes).to_string();
        let _ = std::fs::create_dir_all(folder)
            .and_then(|()| scratch::File::write_in(folder, entry.as_bytes())?.persist(path));
    }
}
