//! A source on tensors, for the fabric. Upstream's passes make loops on memrefs of it, and that step is proved like any other.

use cgra_tv_dialects::ir::{Op, Type};
use cgra_tv_dialects::mlir;
use cgra_tv_explain::report::Check;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::{Error, Result};

use crate::Validator;
use crate::file::File;

const PASS: &str = "bufferization";

/// An application, and the check that it refines its source.
pub struct Bufferized {
    pub application: Artefact,
    pub check: Check,
}

impl Validator<'_> {
    /// `None` unless `source`, which is of `file`, has tensors.
    pub fn bufferized(&self, file: &File, source: &Artefact) -> Result<Option<Bufferized>> {
        let Some(application) = file.bufferized(source, self.architecture)? else { return Ok(None) };
        let check = self.check_pair(source, &application)?;
        let check = Check { pass: Some(PASS.into()), culprit: format!("MLIR's {PASS}"), ..check };
        Ok(Some(Bufferized { application, check }))
    }
}

impl File<'_> {
    /// As [`Validator::bufferized`], with no proof.
    pub fn bufferized(
        &self,
        source: &Artefact,
        architecture: &cgra_tv_fabric::Architecture,
    ) -> Result<Option<Artefact>> {
        let has_tensor = |op: &Op| op.values().any(|value| matches!(value.value_type, Type::Tensor(_)));
        let Some(function) = source.function().filter(|function| function.walk().any(has_tensor)) else {
            return Ok(None);
        };
        let all = Artefact::all_in(&mlir::bufferized(self.text)?, architecture)?;
        let found = all.into_iter().find(|own| own.name == source.name && own.is_application());
        found.map(Some).ok_or_else(|| Error::bad_input(function.place(), "without its tensors, this is no application"))
    }
}
