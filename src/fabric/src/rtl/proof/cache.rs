//! Proofs that were finished before, by a hash of all that they depend on. Nothing else is kept.

use std::path::PathBuf;

use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::BlackBox;
use cgra_tv_solve::{Prover, scratch};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::{Architecture, Bitstream};

pub struct Cache {
    /// The user's own, and never the Verilog's, which may come from someone else.
    folder: Option<PathBuf>,
    /// Of the program and its method.
    method: Sha256,
    /// Also of Yosys, what is granted, the architecture and all the text.
    design: Option<Sha256>,
}

/// What a proof is of.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// The tiles of this Verilog and their wiring, for every bitstream, given that the float units that it uses are right.
    Tiles,
    /// All the modules of this Verilog for one float unit.
    Unit(BlackBox),
    /// All of this Verilog, with this bitstream.
    Loaded(&'a Bitstream),
    /// One module for a float unit. It is known by its terms, so its proof outlasts edits to other modules.
    Body(BlackBox, &'a TransitionSystem),
}

fn add(hash: &mut Sha256, part: &str) {
    hash.update(part.len().to_le_bytes());
    hash.update(part);
}

impl Cache {
    /// `text` stands for all the Verilog, and `reader` for the program that elaborates it.
    pub fn new(
        text: &str,
        reader: &str,
        architecture: &Architecture,
        assumptions: &Assumptions,
        prover: &Prover,
    ) -> Self {
        let (folder, build) = cgra_tv_solve::cache::folder_and_build().unzip();
        // A cross-check must be made anew, and a solver outside may have changed.
        let may_keep = matches!(prover.backends(), [only] if only.is_built_in());
        let mut method = Sha256::new();
        add(&mut method, &format!("{build:?} {:?} {}", prover.engine(), prover.backends()[0].name()));
        let (mut design, is_synthesis) = (method.clone(), assumptions.grants(Assumption::Synthesis));
        add(&mut design, &format!("{reader} {is_synthesis} {}", architecture.hash()));
        add(&mut design, text);
        Self { folder: folder.filter(|_| may_keep), method, design: Some(design) }
    }

    /// For Verilog that was changed after it was read. Only the proofs of float units' bodies apply to it.
    pub fn without_text(&self) -> Self {
        Self { folder: self.folder.clone(), method: self.method.clone(), design: None }
    }

    /// An earlier proof, with its notes. A prover that records gets none, since its transcript is to hold every question.
    pub(super) fn proof(&self, scope: Scope, prover: &Prover) -> Option<Proved> {
        let path = self.path(scope).filter(|_| !prover.is_recording())?;
        let entry = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Vec<String>>(&bytes).ok());
        let proof = Proof::new(prover);
        proof.discharge(Obligation::structural(
            "the cache holds a proof under the hash of all that it rests on",
            entry.is_some(),
        ));
        let mut proved = proof.conclude().ok()?;
        proved.remarks.notes = entry?;
        Some(proved)
    }

    /// A cache that cannot be written only costs time.
    pub(super) fn keep(&self, scope: Scope, proved: &Proved) {
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path(scope)) {
            let entry = serde_json::json!(proved.remarks.notes).to_string();
            let _ = std::fs::create_dir_all(folder)
                .and_then(|()| scratch::File::write_in(folder, entry.as_bytes())?.persist(&path));
        }
    }

    fn path(&self, scope: Scope) -> Option<PathBuf> {
        let (common, own) = match scope {
            Scope::Tiles => (self.design.as_ref()?, String::new()),
            Scope::Unit(function) => (self.design.as_ref()?, function.name().into()),
            Scope::Loaded(bitstream) => (self.design.as_ref()?, bitstream.words_text() + &bitstream.interface_text()),
            Scope::Body(function, system) => (&self.method, format!("{function:?} {}", logic_of(system)?)),
        };
        let mut hash = common.clone();
        add(&mut hash, &own);
        let digits: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder.as_ref()?.join(format!("rtl-{digits}.json")))
    }
}

/// The ports of a system without state, and a digest of its terms.
fn logic_of(system: &TransitionSystem) -> Option<String> {
    let [inputs, outputs] = [&system.inputs, &system.outputs].map(|ports| ports.values().copied().collect_vec());
    let digest = system.states.is_empty().then(|| system.terms.digest(&inputs, &outputs))?;
    Some(format!("{:?} {digest}", system.inputs.keys().chain(system.outputs.keys()).collect_vec()))
}
