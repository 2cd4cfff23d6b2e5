//! A whole design of AHA's toolchain: against a source, against another design, or for its own faults.

use std::path::Path;

use cgra_tv_check::Verdict;
use cgra_tv_check::application::Meaning;
use cgra_tv_explain::report::Check;
use cgra_tv_import::Body;
use cgra_tv_import::aha::{Reference, Routing, Top};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::entry::Entry;
use crate::file::File;
use crate::request::{Report, Request};
use crate::{Validator, aha, design_bugs, garnet, ready_valid, route};

/// Checks the design in `file` for its own faults.
pub fn check(validator: Validator, request: &Request, file: &Path) -> Result<Report> {
    let text = Text::read(file)?;
    if cgra_tv_import::aha::garnet::lists_cores(&text) {
        return garnet::check_cores(validator, request, &text);
    } else if route::is_netlist_or_route(&text) || !File::parse(&text, validator.architecture)?.is_whole_design() {
        let problem = "check needs BEFORE and AFTER, or a folder of dumps, a build folder or a whole design";
        return Err(Error::usage(problem));
    }
    request.require_no_rtl_or_latencies()?;
    Checker { validator, kernel: request.kernel }.design("memory", None, &text, None).map(Report::of_aha)
}

#[derive(Clone, Copy)]
pub(crate) struct Checker<'a> {
    pub validator: Validator<'a>,
    /// The function of a source.
    pub kernel: Option<&'a str>,
}

impl Checker<'_> {
    /// The entry for what `decide` finds about `file`.
    pub fn decide(
        &self,
        stage: &str,
        name: &str,
        file: &Path,
        decide: impl FnOnce(&Prover) -> Result<Verdict>,
    ) -> Result<Check> {
        let entry = Entry { name, stage, assumptions: self.validator.assumptions };
        let check = entry.decide(self.validator.prover, decide)?;
        Ok(Check { culprit: format!("the compiler of {}", file.display()), ..check })
    }

    /// Against `before`, or else for its own faults. All the work on it shares one clock.
    pub fn design(&self, stage: &str, before: Option<&File>, after: &Text, routing: Option<&Routing>) -> Result<Check> {
        let prover = &self.validator.prover.started();
        let started = Checker { validator: Validator { prover, ..self.validator }, ..*self };
        let top = Top::parse(after);
        let name = top.as_ref().map_or(after.name(), Top::name);
        started.decide(stage, name, Path::new(after.name()), |prover| {
            let top = top.as_ref().map_err(Error::clone)?;
            Checker { validator: Validator { prover, ..self.validator }, ..*self }.prove(before, top, routing)
        })
    }

    fn prove(&self, before: Option<&File>, top: &Top, routing: Option<&Routing>) -> Result<Verdict> {
        self.with_reference(before, top, |reference| match top.is_ready_valid() {
            true => ready_valid::design(reference, top, None, self.validator.prover),
            false => {
                let verdict = aha::design(reference, top, routing, self.validator.prover)?;
                design_bugs::added(verdict, reference, top, routing, self.validator)
            }
        })
    }

    pub fn with_reference(
        &self,
        before: Option<&File>,
        top: &Top,
        against: impl FnOnce(Reference) -> Result<Verdict>,
    ) -> Result<Verdict> {
        match before {
            None => against(Reference::Nothing),
            Some(before) if before.is_whole_design() => against(Reference::Design(&Top::parse(before.text)?)),
            Some(before) => against(Reference::Source(&self.source(before, top.name())?)),
        }
    }

    /// The only function in `file`, or the one that has the name of the design.
    fn source(&self, file: &File, design: &str) -> Result<AffineProgram> {
        let (names, place) = (file.select(self.kernel)?, file.text.whole());
        let Some(name) = names.iter().find(|name| names.len() == 1 || **name == design) else {
            return Err(Error::bad_input(&place, format!("choose with --kernel among {}", names.join(", "))));
        };
        let source = file.kernel(name)?;
        if source.is_application()
            && matches!(source.body, Body::Function(_))
            && let Meaning::Program(program) = self.validator.application(&source)?
        {
            return Ok(program);
        }
        Err(Error::bad_input(&place, "a whole design is checked against loops over arrays, or another whole design"))
    }
}
