//! `cgra-opt`: mlir-opt with our lowerings and validators as named passes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgra_tv_dialects::mlir::opt::Driver;
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::cli;
use crate::outcome::{self, BAD_INPUT};
use crate::passes::{self, Defaults, Failures, SESSION};

pub fn main() -> ExitCode {
    outcome::conclude(run)
}

fn run() -> Result<u8> {
    let each = passes::register();
    let Some(driver) = Driver::parse(std::env::args_os(), Prover::DEFAULT_TIMEOUT.as_secs_f64()) else {
        return Ok(BAD_INPUT);
    };
    let command = (defaults(&driver)?, read_input(&driver)?);
    let (_, input) = SESSION.command.get_or_init(|| command);
    let (succeeded, printed) = driver.run(input, driver.validate_each.then_some(each))?;
    let is_for_validators =
        [&driver.assume, &driver.baseline, &driver.write_baseline].iter().any(|text| !text.is_empty());
    if succeeded && is_for_validators && !SESSION.has_validated() {
        return Err(Error::usage("--assume and the baselines are for a validator, and none ran; add --validate-each"));
    }
    SESSION.warn_of_unused();
    if driver.output == "-" {
        std::io::stdout().write_all(&printed).map_err(|error| Error::in_file("<stdout>", error))?;
    } else if succeeded {
        cli::write_whole(driver.output.as_ref(), &printed)?;
    }
    Ok(match *passes::held(&SESSION.failures) {
        _ if succeeded => 0,
        _ if driver.expects_diagnostics => 1,
        Failures { worst: Some(status), has_bad_input: false } => status.exit_status(),
        _ => BAD_INPUT,
    })
}

/// Refuses a bad flag even if no pass will use it.
fn defaults(driver: &Driver) -> Result<Defaults> {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let path = |text: &String| given(text).map(PathBuf::from);
    Assumptions::parse(given(&driver.assume).as_deref())?;
    cli::refuse_overwriting(driver.output.as_ref(), [&driver.architecture, &driver.baseline].map(Path::new))?;
    cli::refuse_overwriting(driver.write_baseline.as_ref(), [Path::new(&driver.architecture)])?;
    let timeout = outcome::timeout(driver.timeout)?;
    Ok(Defaults {
        assume: given(&driver.assume),
        skip: given(&driver.skip),
        baseline: path(&driver.baseline),
        write_baseline: path(&driver.write_baseline),
        architecture: cli::architecture_within(path(&driver.architecture).as_deref(), timeout)?,
        timeout: Some(timeout.as_secs_f64()),
        approximate: driver.approximate,
    })
}

fn read_input(driver: &Driver) -> Result<Text> {
    let input = match &*driver.input {
        "-" => Text::read_from("<stdin>", std::io::stdin())?,
        file => Text::read(file.as_ref())?,
    };
    input.refuse_if_empty()?;
    Ok(input)
}
