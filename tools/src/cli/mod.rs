//! `cgra-tv`: its command line, and what its subcommands share.

mod bridge;
mod check;
mod compile;
mod configure;
mod emit;
mod output;
mod pe;
mod publish;
mod rtl;
mod run;
mod run_frames;
mod run_mapping;
mod run_trace;
mod summary;
mod triage;
mod usage;
mod vectors;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cgra_tv_dialects::mlir;
use cgra_tv_dialects::semantics::Library;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::neura;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Backend, Engine, Prover};
use cgra_tv_validate::FunctionOptions;
use cgra_tv_validate::unchecked::Unchecked;
use clap::{Args, Parser, ValueEnum};

use crate::{outcome, terminal, unchecked};
use emit::Emitting;
pub use output::{Comment, refuse_overwriting, refuse_sharing, write_sealed, write_whole};
use output::{Pending, is_same_file, write_all};

pub use publish::first_free;
pub use summary::pointer;

/// A CGRA compiler that proves each of its own steps.
#[derive(Parser)]
#[command(name = "cgra-tv", version)]
#[command(after_help = "Exit status: 0 proved or done, 1 refuted, 2 bad input or no fit, 3 bounded or unknown.")]
enum Command {
    /// Compile kernels and applications to bitstreams, and prove each stage against the one before
    Compile(compile::Options),
    /// Prove that AFTER computes what BEFORE does, or each step in a folder of IR dumps
    Check(check::Options),
    /// Sort all the failures of a check into bugs, and prove that there is no other
    Triage(triage::Options),
    /// Prove RTL or MLIR against an oracle, instruction by instruction
    Bridge(bridge::Options),
    /// Execute a source, a stage, a bitstream or a mapping
    Run(run::Options),
    /// Write the array as Verilog, with a testbench
    Rtl(rtl::Options),
    /// List what the PE can do, and which operations it lacks
    Pe(pe::Options),
    /// Find and prove a memory tile's configuration for the streams that it should give
    Configure(configure::Options),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Common {
    /// Take only this kernel or function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Architecture file [default: the 32 x 16 array]
    #[arg(long, value_name = "FILE")]
    arch: Option<PathBuf>,
    /// Let table approximations stand for float divide, exp and sqrt
    #[arg(long)]
    approximate: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Simulation, normal forms and cut points, then Z3
    Auto,
    /// One whole query to Z3
    Smt,
}

#[derive(Args)]
struct Granting {
    /// Grant noalias, reassociation, small-indices, finite-extrema, synthesis, or a formula over the arguments; may be repeated
    #[arg(long, value_name = "WHAT", allow_hyphen_values = true)]
    assume: Vec<String>,
    /// Let this stage, pass or file go unchecked; may be repeated
    #[arg(long, value_name = "STAGE")]
    skip: Vec<String>,
}

impl Granting {
    fn assumptions(&self) -> Result<Assumptions> {
        Assumptions::parse(self.assume.iter().map(String::as_str))
    }

    fn skips(&self) -> Skips {
        Skips::parse(self.skip.iter().map(String::as_str))
    }

    /// `skipped` is all that the run has left out.
    fn warn_of_unused(&self, skipped: &[Unchecked]) {
        unchecked::warn_of_unused(&self.skip, skipped.iter().map(|skipped| &*skipped.stage));
    }
}

#[derive(Args)]
struct Solving {
    #[command(flatten)]
    granting: Granting,
    #[arg(long, value_enum, default_value = "auto")]
    prover: Method,
    /// Who decides: auto, z3, abc, cvc5, smt:COMMAND or abc:COMMAND. Repeat it to cross-check [default: auto]
    #[arg(long = "backend", value_name = "NAME")]
    backends: Vec<String>,
    /// Time limit for all the work on one function or design
    #[arg(long, value_name = "SECONDS", default_value_t = Prover::DEFAULT_TIMEOUT.as_secs_f64())]
    timeout: f64,
    #[command(flatten)]
    emitting: Emitting,
}

#[derive(Args)]
struct Proving {
    #[command(flatten)]
    solving: Solving,
    /// Also prove the Verilog in this folder, loaded with the bitstream; for AHA's builds, its garnet.v
    #[arg(long, value_name = "DIR")]
    rtl: Option<PathBuf>,
}

impl Proving {
    fn prover(&self) -> Result<Prover> {
        self.solving.prover()
    }
}

impl Solving {
    fn prover(&self) -> Result<Prover> {
        let backends = self.backends.iter().map(|name| Backend::parse(name)).collect::<Result<_>>()?;
        let engine = match self.prover {
            Method::Auto => Engine::Auto,
            Method::Smt => Engine::Smt,
        };
        Ok(self.emitting.prover(Prover::new(engine, outcome::timeout(self.timeout)?).with_backends(backends)?))
    }
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    outcome::conclude(|| match &command {
        Command::Compile(options) => compile::compile(options),
        Command::Check(options) => check::check(options),
        Command::Triage(options) => triage::triage(options),
        Command::Bridge(options) => bridge::bridge(options),
        Command::Run(options) => run::run(options),
        Command::Rtl(options) => rtl::write(options),
        Command::Pe(options) => pe::list(options),
        Command::Configure(options) => configure::configure(options),
        Command::Completions { shell } => Ok(completions(*shell)),
    })
}

fn completions(shell: clap_complete::Shell) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut <Command as clap::CommandFactory>::command(), "cgra-tv", &mut script);
    // For bash, the crate spells the hyphen of our name in two ways, and then finds no subcommand's options.
    String::from_utf8_lossy(&script).replace("cgra__subcmd__tv", "cgra__tv").lines().for_each(terminal::say);
    0
}

pub fn architecture(path: Option<&Path>) -> Result<Architecture> {
    architecture_within(path, Prover::DEFAULT_TIMEOUT)
}

/// `timeout` bounds the reading of a PE in Verilog.
pub fn architecture_within(path: Option<&Path>, timeout: std::time::Duration) -> Result<Architecture> {
    path.map_or(Ok(Architecture::default()), |path| cgra_tv_import::pe::architecture(&Text::read(path)?, timeout))
}

/// `--arch` as one of ours, or as Neura's, which is YAML.
fn either_architecture(path: Option<&Path>) -> Result<(Option<&Path>, Option<neura::Architecture>)> {
    let is_yaml = |path: &&Path| {
        path.extension().is_some_and(|own| ["yaml", "yml"].iter().any(|yaml| own.eq_ignore_ascii_case(yaml)))
    };
    match path.filter(is_yaml) {
        Some(path) => {
            Ok((None, Some(neura::Architecture::parse(&Text::read(path)?).map_err(Error::for_whole_command)?)))
        }
        None => Ok((path, None)),
    }
}

pub const MAX_UNROLL: u32 = 4096;

pub fn function_options(semantics: Option<&Path>, may_alias: bool, unroll: Option<u32>) -> Result<FunctionOptions> {
    let library = semantics.map(|path| Library::new(mlir::parse(&Text::read(path)?)?)).transpose()?.unwrap_or_default();
    let unroll = unroll.map_or(FunctionOptions::default().unroll, |bound| bound as usize);
    Ok(FunctionOptions { library, may_alias, unroll, neura: None })
}

/// A kernel's name as one part of a path, distinct from those of other kernels and from our own files.
pub fn file_name(kernel: &str) -> String {
    let is_reserved = kernel == publish::PREVIOUS || kernel.starts_with(['.', '-']) || kernel.starts_with("report.");
    let escape = |(at, byte): (usize, u8)| match byte.is_ascii_alphanumeric() || b"_-.$".contains(&byte) {
        true if at > 0 || !is_reserved => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    if kernel.is_empty() { "%".into() } else { kernel.bytes().enumerate().map(escape).collect() }
}

fn miscounted(flag: &str, wanted: usize, names: &str, given: usize) -> Error {
    let times = |count: usize| if count == 1 { "once".into() } else { format!("{count} times") };
    Error::usage(format!("{flag} is needed {} ({names}), but given {}", times(wanted), times(given)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_s_name_stays_inside_its_folder() {
        let names = ["blur_1", "../x", "previous", "a%2F", ""].map(super::file_name);
        assert_eq!(names, ["blur_1", "%2E.%2Fx", "%70revious", "a%252F", "%"]);
    }
}
