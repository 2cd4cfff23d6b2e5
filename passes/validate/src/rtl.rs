//! The Verilog in a folder, loaded with a bitstream, against the cells of that bitstream's proof.

use std::path::{Path, PathBuf};

use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_explain::condition::explained;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Bitstream;
use cgra_tv_fabric::rtl::proof::Attempt;
use cgra_tv_import::array::Folder;
use cgra_tv_infer::correspondence::ByName;
use cgra_tv_infer::correspondence::falsify::Sides;
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

use crate::Validator;
use crate::entry::Entry;

pub struct Rtl<'a> {
    path: PathBuf,
    folder: Folder<'a>,
    validator: Validator<'a>,
}

impl<'a> Rtl<'a> {
    pub fn open(path: &Path, validator: Validator<'a>) -> Result<Self> {
        let folder = Folder::open(path, validator.architecture, validator.assumptions, validator.prover)?;
        Ok(Self { path: path.into(), folder, validator })
    }

    /// The bitstream has kept the rules of its own stage. Fails only on bad input.
    pub fn check(&mut self, bitstream: &Bitstream) -> Result<Check> {
        let Validator { prover, assumptions, explaining, .. } = self.validator;
        let entry = Entry { name: &bitstream.interface.name, stage: "rtl", assumptions };
        let check = entry.decide(prover, |prover| cross_check(prover, |prover| self.decide(bitstream, prover)))?;
        Ok(Check { verdict: explained(check.verdict, explaining), ..check })
    }

    fn decide(&mut self, bitstream: &Bitstream, prover: &Prover) -> Result<Verdict> {
        let word_bits = self.validator.architecture.word_bits();
        let unproved = match self.folder.prove(bitstream, &ByName, prover)? {
            Attempt::Proved(proved) => return Ok(proved.into()),
            Attempt::Unproved(unproved) => unproved,
        };
        let (interface, systems) = (&bitstream.interface, [&unproved.model, &unproved.verilog]);
        let sides = Sides { interface, word_bits, systems, prover: &prover.unrecorded() };
        if let Some(failure) = sides.failure() {
            return cgra_tv_explain::rtl::refutation(
                &unproved,
                &sides,
                &failure,
                &self.path,
                self.validator.explaining,
            );
        }
        let proved = unproved.prove_as_kernel(prover).map(Verdict::from);
        proved.ok_or_else(|| cgra_tv_explain::rtl::undecided(&unproved, &self.path))
    }

    /// For `--emit`. None until a check has read the Verilog.
    pub fn systems(&self) -> Vec<(String, String)> {
        self.folder.comparison().map(cgra_tv_explain::rtl::systems).unwrap_or_default()
    }
}
