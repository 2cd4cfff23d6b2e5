//! A solver as a child process, with a deadline and a cap on what it prints. It never outlives us.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Instant;

use super::Failure;
use crate::scratch::{RunError, Workplace};
use crate::solver::OUT_OF_TIME;

#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    arguments: Vec<String>,
}

pub struct Output {
    pub status: ExitStatus,
    pub printed: String,
    pub complaints: String,
}

impl Program {
    /// `command` is split into words as a shell would, but no shell runs it.
    pub fn find(command: &str) -> Result<Self, String> {
        let words = shlex::split(command).ok_or("a quote in the command is not closed")?;
        let (name, arguments) = words.split_first().ok_or("the command is empty")?;
        let folders = match name.contains('/') {
            true => vec![PathBuf::new()],
            false => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
        };
        let can_run =
            |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        let found = folders.iter().map(|folder| folder.join(name)).find(can_run);
        let path = found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| missing(name))?;
        Ok(Self { path, arguments: arguments.to_vec() })
    }

    /// Its standard input is `question`, whose path also replaces an argument `{}`.
    pub fn command(&self, question: &Path) -> std::io::Result<Command> {
        let mut command = Command::new(&self.path);
        let argument = |word: &String| if word == "{}" { question.into() } else { OsString::from(word) };
        command.args(self.arguments.iter().map(argument)).stdin(File::open(question)?);
        Ok(command)
    }
}

fn missing(program: &str) -> String {
    match program {
        "cvc5" | "z3" | "boolector" | "berkeley-abc" => {
            format!("{program} is not on the PATH; on Debian and Ubuntu, `apt install {program}` gets it")
        }
        _ if program.contains('/') => format!("{program} is not a program that can be run"),
        _ => format!(
            "{program} is not on the PATH; install it, or give its full path (`apt install cvc5` gets one solver)"
        ),
    }
}

pub fn workplace() -> std::io::Result<Workplace> {
    Workplace::new("cgra-tv-solver-")
}

pub fn run(place: &Workplace, mut command: Command, deadline: Instant) -> Result<Output, Failure> {
    let output = place.run(&mut command, deadline).map_err(|error| match error {
        RunError::OutOfTime => Failure::GaveUp(OUT_OF_TIME.into()),
        RunError::EndlessOutput => Failure::Fault("the solver printed without end".into()),
        RunError::Io(error) => error.into(),
    })?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Output { status: output.status, printed: text(&output.stdout), complaints: text(&output.stderr) })
}

impl Output {
    /// SAT solvers, and some for SMT, exit with 10 for *sat* and 20 for *unsat*.
    pub fn is_clean(&self, is_satisfiable: bool) -> bool {
        let codes = [Some(0), Some(if is_satisfiable { 10 } else { 20 })];
        codes.contains(&self.status.code()) && !self.complaints.to_lowercase().contains("error")
    }

    pub fn fault(&self) -> Failure {
        const SHOWN: usize = 160;
        let words = self.complaints.split_whitespace().chain(self.printed.split_whitespace());
        let said: String = words.flat_map(|word| word.chars().chain([' '])).take(SHOWN).collect();
        Failure::Fault(match said.trim_end() {
            "" => format!("the solver ended without an answer ({})", self.status),
            said => format!("the solver gave no clean answer ({}): {said:?}", self.status),
        })
    }
}
