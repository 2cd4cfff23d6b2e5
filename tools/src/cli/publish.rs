//! The output folder of `compile`: filled out of sight, and then put in place.
//!
//! A folder that holds only what a compilation wrote is exchanged in one step. One that also holds the
//! user's own files keeps them, and ours are replaced one by one, the old bitstreams first.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, RwLock};
use std::{fs, io};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::text::Text;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::TempDir;

pub const PREVIOUS: &str = "previous";
pub const RTL_WAVEFORM: &str = "rtl.vcd";
pub const WAVEFORM: &str = "failure.vcd";
pub const PAGE: &str = "report.html";
const REPORT: &str = "report.json";
const BITSTREAM_FILES: [&str; 2] = ["design.bs", "design.io.json"];
const STAGE_FILES: [&str; 7] =
    ["dataflow.mlir", "mapped.mlir", "pipelined.mlir", "scheduled.mlir", "memory.mlir", "routed.mlir", "retimed.mlir"];

/// Held while files are written or moved. A signal waits for it, and then nothing more is written.
static BUSY: RwLock<()> = RwLock::new(());

pub struct Staging {
    /// As the user spelt it.
    given: PathBuf,
    target: PathBuf,
    folder: TempDir,
    /// What earlier runs left in the target.
    old: BTreeSet<PathBuf>,
    written: Mutex<BTreeSet<PathBuf>>,
    is_shared: bool,
}

fn is_among(file: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| file.ends_with(name))
}

/// Our files at the top, and those that the report there lists.
fn earlier_files(target: &Path) -> BTreeSet<PathBuf> {
    let ours = [&BITSTREAM_FILES[..], &STAGE_FILES, &[REPORT, PAGE, WAVEFORM, RTL_WAVEFORM]].concat();
    let report: Option<serde_json::Value> =
        fs::read(target.join(REPORT)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let listed =
        report.iter().filter_map(|report| report["files"].as_array()).flatten().filter_map(|file| file.as_str());
    let is_inside = |file: &PathBuf| file.components().all(|part| matches!(part, Component::Normal(_)));
    let files = listed.chain(ours.iter().copied()).map(PathBuf::from);
    files.filter(|file| is_inside(file) && is_among(file, &ours) && target.join(file).is_file()).collect()
}

/// Whether `folder`, a part of `target`, holds nothing but `files`.
fn holds_only(target: &Path, folder: &Path, files: &BTreeSet<PathBuf>) -> io::Result<bool> {
    for entry in fs::read_dir(target.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        let is_our_folder = entry.file_type()?.is_dir() && files.iter().any(|file| file.starts_with(&path));
        if !(files.contains(&path) || is_our_folder && holds_only(target, &path, files)?) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn with_parent(file: PathBuf) -> io::Result<PathBuf> {
    file.parent().map_or(Ok(()), fs::create_dir_all).map(|()| file)
}

/// Where a file is until it is published. A process that is killed leaves no `design.bs` that it has not proved.
fn unfinished(file: &Path) -> PathBuf {
    file.with_added_extension("unfinished")
}

fn remove_when_interrupted(folder: PathBuf) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let _busy = BUSY.write();
        let _ = fs::remove_dir_all(folder);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
    Ok(())
}

impl Staging {
    pub fn new(given: &Path, source: &Path) -> Result<Self> {
        let staging = Self::prepare(given).map_err(|error| Error::in_file(given, error))?;
        staging.old.iter().try_for_each(|file| super::refuse_overwriting(&given.join(file), [source]))?;
        Ok(staging)
    }

    fn prepare(given: &Path) -> io::Result<Self> {
        let target = given.canonicalize().or_else(|_| std::path::absolute(given))?;
        let old = earlier_files(&target);
        let is_shared = target.exists()
            && (!holds_only(&target, Path::new(""), &old)? || std::env::current_dir()?.starts_with(&target));
        let mut builder = tempfile::Builder::new();
        builder.prefix(".cgra-tv-").permissions(fs::Permissions::from_mode(0o777));
        let outside = target
            .ancestors()
            .skip(1)
            .find(|folder| !is_shared && folder.exists())
            .map(|folder| builder.tempdir_in(folder));
        let device =
            |folder: &Path| folder.metadata().map(|metadata| std::os::unix::fs::MetadataExt::dev(&metadata)).ok();
        let (folder, is_shared) = match outside {
            Some(Ok(folder)) if !target.exists() || device(folder.path()) == device(&target) => (folder, false),
            Some(Err(error)) if !target.exists() => return Err(error),
            // A mount point, or a folder whose parent is not ours to write to.
            _ => (builder.tempdir_in(&target)?, true),
        };
        remove_when_interrupted(folder.path().into())?;
        Ok(Self { given: given.into(), target, folder, old, written: Mutex::default(), is_shared })
    }

    pub fn put(&self, file: &Path, contents: &str) -> Result<()> {
        let _busy = BUSY.read();
        self.written.lock().expect("no holder panics").insert(file.into());
        let written = with_parent(self.folder.path().join(unfinished(file))).and_then(|path| fs::write(path, contents));
        written.map_err(|error| Error::in_file(self.given.join(file), error))
    }

    /// Writes a file, and reads it back under the name that it will have.
    pub fn write(&self, file: &Path, contents: &str) -> Result<Text> {
        self.put(file, contents)?;
        let (name, written) = (self.given.join(file), fs::File::open(self.folder.path().join(unfinished(file))));
        Text::read_from(&name.to_string_lossy(), written.map_err(|error| Error::in_file(&name, error))?)
    }

    /// After a failure, no bitstream is published and the earlier results are kept under `previous`.
    pub fn publish(self, mut report: serde_json::Value, has_passed: bool) -> Result<()> {
        let failure = |error| Error::in_file(&self.given, error);
        let mut files = std::mem::take(&mut *self.written.lock().expect("no holder panics"));
        let (path, own) =
            (|file: &Path| self.folder.path().join(file), |file: &Path| self.folder.path().join(unfinished(file)));
        files
            .extract_if(.., |file| !has_passed && is_among(file, &BITSTREAM_FILES))
            .try_for_each(|file| fs::remove_file(own(&file)))
            .map_err(failure)?;
        let new = files.clone();
        if !has_passed {
            files.extend(self.keep_previous().map_err(failure)?);
        }
        report["files"] = serde_json::json!(files);
        self.put(Path::new(REPORT), &format!("{report:#}\n"))?;
        let _busy = BUSY.read();
        let finish = |file: &Path| fs::rename(own(file), path(file));
        new.iter().map(PathBuf::as_path).chain([Path::new(REPORT)]).try_for_each(finish).map_err(failure)?;
        let exchange = || Ok(renameat_with(CWD, self.folder.path(), CWD, &self.target, RenameFlags::EXCHANGE)?);
        let published = match self.target.exists() {
            false => with_parent(self.target.clone()).and_then(|target| fs::rename(self.folder.path(), target)),
            true if self.is_shared => self.replace_one_by_one(&files),
            // Not every file system can exchange.
            true => exchange().or_else(|_: io::Error| self.replace_one_by_one(&files)),
        };
        published.map_err(failure)
    }

    /// A run that failed does not displace the results that it kept.
    fn keep_previous(&self) -> io::Result<Vec<PathBuf>> {
        let has_kept = self.old.iter().any(|file| file.starts_with(PREVIOUS));
        let keep = |file: &PathBuf| {
            let kept = if has_kept { file.clone() } else { Path::new(PREVIOUS).join(file) };
            fs::copy(self.target.join(file), with_parent(self.folder.path().join(&kept))?).map(|_| kept)
        };
        self.old.iter().filter(|file| file.starts_with(PREVIOUS) == has_kept).map(keep).collect()
    }

    fn replace_one_by_one(&self, files: &BTreeSet<PathBuf>) -> io::Result<()> {
        let (bitstreams, others): (Vec<_>, Vec<_>) =
            files.iter().map(PathBuf::as_path).partition(|file| is_among(file, &BITSTREAM_FILES));
        for file in files {
            with_parent(self.target.join(file))?;
        }
        for stale in self.old.iter().filter(|file| is_among(file, &BITSTREAM_FILES) || !files.contains(*file)) {
            fs::remove_file(self.target.join(stale))?;
        }
        for file in others.into_iter().chain([Path::new(REPORT)]).chain(bitstreams) {
            fs::rename(self.folder.path().join(file), self.target.join(file))?;
        }
        for folder in
            self.old.iter().flat_map(|file| file.ancestors().skip(1)).filter(|folder| !folder.as_os_str().is_empty())
        {
            // This fails, as it should, on a folder that still holds something.
            let _ = fs::remove_dir(self.target.join(folder));
        }
        Ok(())
    }
}
