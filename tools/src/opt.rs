//! `cgra-opt`: mlir-opt with our lowerings and validators as named passes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgra_tv_dialects::mlir::opt::Driver;
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::Error;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::outcome::{self, BAD_INPUT};
use crate::passes::{self, Defaults, SESSION};

pub fn main() -> ExitCode {
    outcome::conclude(|| {
        let each = passes::register();
        let Some(driver) = Driver::parse(std::env::args_os(), Prover::DEFAULT_TIMEOUT.as_secs_f64()) else {
            return Ok(BAD_INPUT);
        };
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Assumptions::parse(given(&driver.assume).as_deref())?;
        let settings = [&driver.architecture, &driver.baseline].map(Path::new);
        crate::cli::refuse_overwriting(driver.output.as_ref(), settings)?;
        crate::cli::refuse_overwriting(driver.write_baseline.as_ref(), [Path::new(&driver.architecture)])?;
        let timeout = outcome::timeout(driver.timeout)?;
        let defaults = Defaults {
            assume: given(&driver.assume),
            skip: given(&driver.skip),
            baseline: given(&driver.baseline).map(PathBuf::from),
            write_baseline: given(&driver.write_baseline).map(PathBuf::from),
            architecture: crate::cli::architecture_within(
                given(&driver.architecture).as_deref().map(Path::new),
                timeout,
            )?,
            timeout: Some(timeout.as_secs_f64()),
            approximate: driver.approximate,
        };
        let input = if driver.input == "-" {
            Text::read_from("<stdin>", std::io::stdin())?
        } else {
            Text::read(driver.input.as_ref())?
        };
        input.refuse_if_empty()?;
        let (_, input) = SESSION.command.get_or_init(|| (defaults, input));
        let (succeeded, printed) = driver.run(input, driver.validate_each.then_some(each))?;
        let is_for_validators =
            [&driver.assume, &driver.baseline, &driver.write_baseline].iter().any(|text| !text.is_empty());
        if succeeded && is_for_validators && !SESSION.has_validated() {
            return Err(Error::usage(
                "--assume and the baselines are for a validator, and none ran; add --validate-each",
            ));
        }
        SESSION.warn_of_unused();
        if driver.output == "-" {
            std::io::stdout().write_all(&printed).map_err(|error| Error::in_file("<stdout>", error))?;
        } else if succeeded {
            crate::cli::write_whole(driver.output.as_ref(), &printed)?;
        }
        let failures = *passes::held(&SESSION.failures);
        Ok(match failures {
            _ if succeeded => 0,
            _ if driver.expects_diagnostics => 1,
            (Some(verdict), false) => verdict.exit_status(),
            _ => BAD_INPUT,
        })
    })
}
