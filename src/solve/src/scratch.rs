//! Temporary folders and files, and the child processes that work in them. None of them outlives us.
//!
//! Each is removed when its value is dropped. A program that has called [`clear_on_signals`] also removes them before
//! SIGINT, SIGTERM or SIGHUP ends it. A library must leave its host's signals alone, so a [`Workplace`] has a keeper
//! process too, which clears up however we die.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

struct Registry {
    /// What is to be removed, each with the process group that works in it.
    paths: BTreeMap<PathBuf, Option<Pid>>,
    /// How many threads are inside [`uninterrupted`].
    busy_threads: usize,
}

/// The signal handler takes this lock and keeps it, so that nothing is made or started after it has cleared up.
static REGISTRY: Mutex<Registry> = Mutex::new(Registry { paths: BTreeMap::new(), busy_threads: 0 });
static LESS_BUSY: Condvar = Condvar::new();

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For `main` alone. After clearing up, the process dies of the signal as it would have without this.
pub fn clear_on_signals() -> io::Result<()> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    let wait_and_clear = move || {
        let Some(signal) = signals.forever().next() else { return };
        let idle = LESS_BUSY.wait_while(registry(), |registry| registry.busy_threads > 0);
        let idle = idle.unwrap_or_else(PoisonError::into_inner);
        for (path, group) in &idle.paths {
            clear(path, *group);
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    std::thread::Builder::new().spawn(wait_and_clear).map(drop)
}

/// As SIGHUP is under `nohup`.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Makes a signal wait until `work` is done. It is for short work that must not be left half done.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    struct Busy;
    impl Drop for Busy {
        fn drop(&mut self) {
            registry().busy_threads -= 1;
            LESS_BUSY.notify_all();
        }
    }
    registry().busy_threads += 1;
    let _busy = Busy;
    work()
}

fn clear(path: &Path, group: Option<Pid>) {
    const ATTEMPTS: usize = 20;
    if let Some(group) = group {
        let _ = kill_process_group(group, Signal::KILL);
    }
    // Another thread, or a child that is not quite dead, may add a file while the folder is emptied.
    for _ in 0..ATTEMPTS {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        if removed.is_ok() || !path.exists() {
            return;
        }
    }
}

/// A path that is cleared on drop, and on a signal.
#[derive(Debug)]
struct Registered(PathBuf);

impl Drop for Registered {
    fn drop(&mut self) {
        let mut registry = registry();
        if let Some(group) = registry.paths.remove(&self.0) {
            clear(&self.0, group);
        }
    }
}

/// A temporary folder. For child processes, take a [`Workplace`].
#[derive(Debug)]
pub struct Folder(Registered);

impl Folder {
    /// In the system's temporary folder, and for the user's eyes only. Its name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        Self::create(&std::env::temp_dir(), prefix, 0o700)
    }

    /// With the permissions of any new folder, for files that will be moved into `parent`.
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        Self::create(parent, prefix, 0o777)
    }

    fn create(parent: &Path, prefix: &str, mode: u32) -> io::Result<Self> {
        let mut registry = registry();
        let folder =
            tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(mode)).tempdir_in(parent);
        let path = folder?.keep();
        registry.paths.insert(path.clone(), None);
        Ok(Self(Registered(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0.0
    }

    /// Lets the folder stay.
    pub fn keep(self) -> PathBuf {
        registry().paths.remove(self.path());
        self.path().into()
    }
}

/// A file that is written in full, and not yet in its place.
#[derive(Debug)]
pub struct File(Registered);

impl File {
    /// `folder` is the one that it will be put in.
    pub fn write_in(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        let mut registry = registry();
        let permissions = fs::Permissions::from_mode(0o666);
        let named = tempfile::Builder::new().prefix(".cgra-tv-").permissions(permissions).tempfile_in(folder)?;
        let (mut contents, path) = named.keep()?;
        registry.paths.insert(path.clone(), None);
        drop(registry);
        let file = Self(Registered(path));
        contents.write_all(bytes).map(|()| file)
    }

    pub fn path(&self) -> &Path {
        &self.0.0
    }

    /// In one step, and in place of whatever file is there.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        uninterrupted(|| fs::rename(self.path(), target))
    }
}

/// Why a child process gave no [`Output`].
#[derive(Debug)]
pub enum RunError {
    OutOfTime,
    /// It printed more than [`Workplace::MAX_OUTPUT_BYTES`].
    EndlessOutput,
    /// Above all, it could not be started.
    Io(io::Error),
}

impl From<io::Error> for RunError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfTime => out.write_str("it ran out of time"),
            Self::EndlessOutput => out.write_str("it printed without end"),
            Self::Io(error) => error.fmt(out),
        }
    }
}

/// A temporary folder, and a process group for the programs that work in it and whatever they start. Both end with this
/// value.
///
/// The group's leader is a shell that waits on a pipe from us. However we die, the pipe closes, and it clears up.
#[derive(Debug)]
pub struct Workplace {
    folder: Folder,
    keeper: Child,
}

/// The keeper survives its own SIGTERM, which stops the others from writing while the folder is removed.
const KEEPER: &str = r#"trap '' TERM; read -r _; kill -s TERM 0; rm -rf -- "$0" || rm -rf -- "$0"; kill -s KILL 0"#;

impl Workplace {
    pub const MAX_OUTPUT_BYTES: u64 = 64 << 20;

    /// The folder's name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        let folder = Folder::new(prefix)?;
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).arg(folder.path()).process_group(0);
        let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        registry().paths.insert(folder.path().into(), Some(Pid::from_child(&keeper)));
        Ok(Self { folder, keeper })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Runs `command` until it ends or `deadline` passes. Several threads may do so at once. The caller chooses its
    /// standard input and its working folder; its own temporary files go in this folder.
    ///
    /// Files take its output, so that a pipe that a grandchild holds open cannot keep us waiting.
    pub fn run(&self, command: &mut Command, deadline: Instant) -> Result<Output, RunError> {
        if Instant::now() >= deadline {
            return Err(RunError::OutOfTime);
        }
        let files = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
        command.env("TMPDIR", self.path()).process_group(self.keeper.id() as i32);
        let mut child = uninterrupted(|| command.spawn())?;
        let ended = wait_for(&mut child, &files, deadline);
        let _ = child.kill();
        // If a signal's handler killed it, this waits for the end of the process, and no failure is reported.
        let status = uninterrupted(|| child.wait())?;
        ended?;
        let [stdout, stderr] = files.map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.take(Self::MAX_OUTPUT_BYTES).read_to_end(&mut bytes)).map(|_| bytes)
        });
        Ok(Output { status, stdout: stdout?, stderr: stderr? })
    }
}

fn wait_for(child: &mut Child, outputs: &[fs::File; 2], deadline: Instant) -> Result<(), RunError> {
    let started = Instant::now();
    loop {
        let has_ended = child.try_wait()?.is_some();
        if outputs[0].metadata()?.len() + outputs[1].metadata()?.len() > Workplace::MAX_OUTPUT_BYTES {
            return Err(RunError::EndlessOutput);
        } else if has_ended {
            return Ok(());
        } else if Instant::now() >= deadline {
            return Err(RunError::OutOfTime);
        }
        std::thread::sleep((started.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(20)));
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        // Once the keeper is reaped, its number may go to another group.
        registry().paths.insert(self.path().into(), None);
        let _ = kill_process_group(Pid::from_child(&self.keeper), Signal::KILL);
        let _ = self.keeper.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::{Duration, Instant};

    use super::{File, Folder, RunError, Workplace};

    #[test]
    fn only_what_is_put_in_place_stays() {
        let folder = Folder::new("cgra-tv-test-").unwrap();
        let path = folder.path().to_owned();
        drop(File::write_in(&path, b"dropped").unwrap());
        File::write_in(&path, b"kept").unwrap().persist(&path.join("kept")).unwrap();
        assert_eq!(path.read_dir().unwrap().count(), 1);
        assert_eq!(std::fs::read(path.join("kept")).unwrap(), b"kept");
        drop(folder);
        assert!(!path.exists());
    }

    #[test]
    fn a_child_is_heard_or_stopped() {
        let place = Workplace::new("cgra-tv-test-").unwrap();
        let run = |script: &str, limit| place.run(Command::new("sh").args(["-c", script]), Instant::now() + limit);
        let output = run("echo $TMPDIR; exit 7", Duration::from_secs(600)).unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), place.path().to_string_lossy());
        assert_eq!(output.status.code(), Some(7));
        assert!(matches!(run("sleep 600", Duration::from_millis(10)), Err(RunError::OutOfTime)));
    }
}
