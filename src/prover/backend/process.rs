//! A solver as a child process, with a deadline and a cap on what it prints. It never outlives us.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::Failure;
use crate::prover::solver::OUT_OF_TIME;

const MAX_OUTPUT_BYTES: u64 = 64 << 20;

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

/// A folder for a solver's files, and a process group for it and whatever it starts. Both end with this value.
///
/// The group's leader is a shell that waits on a pipe from us. However we die, the pipe closes, and it clears up.
pub struct Workplace {
    folder: TempDir,
    keeper: Child,
    solvers: Vec<Child>,
}

impl Workplace {
    pub fn new() -> std::io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("cgra-tv-solver-").tempdir()?;
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", r#"read -r _; rm -rf -- "$0"; kill -s KILL 0"#]).arg(folder.path()).process_group(0);
        let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { folder, keeper, solvers: Vec::new() })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn start(&mut self, command: &mut Command) -> std::io::Result<&mut Child> {
        Ok(self.solvers.push_mut(command.process_group(self.keeper.id() as i32).spawn()?))
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.keeper), Signal::KILL);
        for child in self.solvers.iter_mut().chain([&mut self.keeper]) {
            // It may have left the group.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Files take its output, so that a pipe that a grandchild holds open cannot keep us waiting.
pub fn run(place: &mut Workplace, mut command: Command, deadline: Instant) -> Result<Output, Failure> {
    let out_of_time = || Failure::GaveUp(OUT_OF_TIME.into());
    let started = Instant::now();
    if started >= deadline {
        return Err(out_of_time());
    }
    let files = [tempfile::tempfile()?, tempfile::tempfile()?];
    let solver = place.start(command.stdout(files[0].try_clone()?).stderr(files[1].try_clone()?))?;
    let status = loop {
        let status = solver.try_wait()?;
        if files[0].metadata()?.len() + files[1].metadata()?.len() > MAX_OUTPUT_BYTES {
            return Err(Failure::Fault("the solver printed without end".into()));
        } else if let Some(status) = status {
            break status;
        } else if Instant::now() >= deadline {
            return Err(out_of_time());
        }
        std::thread::sleep((started.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(20)));
    };
    let [printed, complaints] = files.map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes))?;
        std::io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    Ok(Output { status, printed: printed?, complaints: complaints? })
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
