//! Proofs that were finished before, by a hash of all that they depend on. Nothing else is kept.

use std::path::PathBuf;

use cgra_tv_core::error::Result;
use cgra_tv_core::fabric::{Architecture, Bitstream};
use cgra_tv_core::prover::Prover;
use cgra_tv_core::system::yosys;
use cgra_tv_core::text::Text;
use sha2::{Digest, Sha256};

pub struct Cache {
    /// The user's own, and never the Verilog's, which may come from someone else.
    folder: Option<PathBuf>,
    hash: Sha256,
}

fn add(hash: &mut Sha256, part: &str) {
    hash.update(part.len().to_le_bytes());
    hash.update(part);
}

impl Cache {
    pub fn new(files: &[(String, Text)], architecture: &Architecture, prover: &Prover) -> Result<Self> {
        let (folder, build) = cgra_tv_core::cache::folder_and_build().unzip();
        let mut hash = Sha256::new();
        // A cross-check must be made anew, and a solver outside may have changed.
        let may_keep = matches!(prover.backends(), [only] if only.is_built_in());
        let method = (prover.engine(), prover.backends()[0].name());
        add(&mut hash, &format!("{build:?} {} {} {method:?}", yosys::version()?, architecture.hash()));
        files.iter().flat_map(|(name, text)| [name, text.contents()]).for_each(|part| add(&mut hash, part));
        Ok(Self { folder: folder.filter(|_| may_keep), hash })
    }

    /// `None` is for every bitstream.
    fn path(&self, scope: Option<&Bitstream>) -> Option<PathBuf> {
        let mut hash = self.hash.clone();
        add(&mut hash, &scope.map_or(String::new(), |bitstream| bitstream.words_text() + &bitstream.interface_text()));
        let digits: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder.as_ref()?.join(format!("rtl-{digits}.json")))
    }

    /// The notes of the proof.
    pub fn proof(&self, scope: Option<&Bitstream>) -> Option<Vec<String>> {
        serde_json::from_slice(&std::fs::read(self.path(scope)?).ok()?).ok()
    }

    /// A cache that cannot be written only costs time, and an entry that is cut short does not parse.
    pub fn keep(&self, scope: Option<&Bitstream>, notes: &[String]) {
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path(scope)) {
            let _ = std::fs::create_dir_all(folder)
                .and_then(|()| std::fs::write(path, serde_json::json!(notes).to_string()));
        }
    }
}
