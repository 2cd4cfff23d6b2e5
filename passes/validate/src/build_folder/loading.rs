//! A build folder's bitstream, and the Verilog that it is loaded into.

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::lockstep::Pair;
use cgra_tv_explain::report::Check;
use cgra_tv_import::aha::garnet::{self, ARRAY, Bitstream, Verilog};
use cgra_tv_import::aha::{Routing, Top};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::{BuildFolder, name_of};
use crate::Validator;

pub(super) struct Loading {
    pub bitstream: PathBuf,
    writes: Bitstream,
    verilog: Verilog,
}

impl Loading {
    /// The bitstream is `design.bs`, or else the only one. Any other is left over.
    pub fn open(folder: &BuildFolder, rtl: &Path) -> Result<Self> {
        let bitstreams = folder.files().filter(|path| name_of(path).ends_with(".bs")).unique_by(|path| name_of(path));
        let bitstream = folder.path("design.bs").or(bitstreams.exactly_one().ok());
        let problem = || Error::in_file(&folder.root, "--rtl needs a design.bs here, or only one other .bs file");
        let bitstream = bitstream.ok_or_else(problem)?;
        Ok(Self {
            bitstream: bitstream.into(),
            writes: Bitstream::parse(&Text::read(bitstream)?)?,
            verilog: Verilog::open(rtl)?,
        })
    }

    /// Fails only on bad input.
    pub fn check(&self, validator: Validator, top: &Top, routing: &Routing) -> Result<Check> {
        let check = crate::garnet::check(validator, top.name(), |prover| {
            let (hierarchy, paths) =
                (self.verilog.read(ARRAY, validator.assumptions, prover.deadline())?, &routing.paths);
            let netlist = &top.netlist(Some(routing))?;
            let host = garnet::host(hierarchy.top(), &self.writes, netlist, routing)?;
            let verdict = crate::garnet::decide(Pair { netlist, hierarchy: &hierarchy, host: &host }, paths, prover)?;
            if let Some(end) = validator.explaining.triage_ends.filter(|_| verdict.is_refuted()) {
                let prover =
                    &validator.prover.unrecorded().within(end.saturating_duration_since(Instant::now())).started();
                return Ok(verdict.with_bugs(crate::garnet::bugs(netlist, hierarchy, host, paths, prover)));
            }
            let scope = format!("the proof ends at the ports of {ARRAY}; the global buffer is outside it");
            let note = verdict.is_proved().then_some(scope);
            Ok(verdict.with_notes(note))
        })?;
        Ok(Check { culprit: format!("the Verilog, loaded with {},", self.bitstream.display()), ..check })
    }
}
