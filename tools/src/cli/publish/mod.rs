//! An output folder: its files are written out of sight, and then put in place together.
//!
//! The report lists a digest of each file that came with it. A later run removes or replaces a file only if it still
//! has that digest. Anything else that is in the way is moved to a folder `kept`, and the rest is not touched.

mod manifest;
mod moves;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::scratch;
use itertools::Itertools;
use serde_json::{Value, json};

use self::manifest::Manifest;
use self::moves::Moves;
pub use self::moves::first_free;
use crate::terminal;

pub const PREVIOUS: &str = "previous";
pub const RTL_WAVEFORM: &str = "rtl.vcd";
pub const WAVEFORM: &str = "failure.vcd";
pub const PAGE: &str = "report.html";
const REPORT: &str = "report.json";
const KEPT: &str = "kept";
const BITSTREAM_FILES: [&str; 2] = ["design.bs", "design.io.json"];
const STAGE_FILES: [&str; 7] =
    ["dataflow.mlir", "mapped.mlir", "pipelined.mlir", "scheduled.mlir", "memory.mlir", "routed.mlir", "retimed.mlir"];

pub struct Staging {
    /// As the user spelt it.
    target: PathBuf,
    /// Only its own earlier results are a command's to replace.
    command: &'static str,
    folder: scratch::Folder,
    written: Mutex<Manifest>,
}

pub fn our_names() -> impl Iterator<Item = &'static str> {
    BITSTREAM_FILES.into_iter().chain(STAGE_FILES).chain([REPORT, PAGE, WAVEFORM, RTL_WAVEFORM])
}

fn is_bitstream(file: &Path) -> bool {
    BITSTREAM_FILES.iter().any(|name| file.ends_with(name))
}

/// Writes only a report and its page, for a command that has no other files.
pub fn reports(folder: &Path, command: &'static str, report: Value, page: &str) -> Result<()> {
    let staging = Staging::new(folder, command, &[])?;
    staging.put(Path::new(PAGE), page)?;
    staging.publish(report, true)
}

impl Staging {
    /// `inputs` are the files that the command reads.
    pub fn new(target: &Path, command: &'static str, inputs: &[&Path]) -> Result<Self> {
        for name in our_names() {
            super::refuse_overwriting(&target.join(name), inputs.iter().copied())?;
        }
        // The target is not made before there is something to put in it.
        let absolute = std::path::absolute(target).map_err(|error| Error::in_file(target, error))?;
        let nearest = absolute.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(&absolute);
        let folder = scratch::Folder::new_in(nearest, ".cgra-tv-").map_err(|error| Error::in_file(target, error))?;
        Ok(Self { target: target.into(), command, folder, written: Mutex::default() })
    }

    /// Where a file is until it is published. A process that is killed leaves no `design.bs` that it has not proved.
    fn unfinished(&self, file: &Path) -> PathBuf {
        self.folder.path().join("new").join(file).with_added_extension("unfinished")
    }

    fn store(&self, file: &Path, contents: &str) -> io::Result<()> {
        let path = self.unfinished(file);
        scratch::uninterrupted(|| path.parent().map_or(Ok(()), fs::create_dir_all))?;
        fs::write(path, contents)
    }

    pub fn put(&self, file: &Path, contents: &str) -> Result<()> {
        self.store(file, contents).map_err(|error| Error::in_file(self.target.join(file), error))?;
        let digest = manifest::digest(file, contents.as_bytes());
        self.written.lock().expect("no holder panics").insert(file.into(), digest);
        Ok(())
    }

    /// Writes a file, and reads it back under the name that it will have.
    pub fn write(&self, file: &Path, contents: &str) -> Result<Text> {
        self.put(file, contents)?;
        let (name, written) = (self.target.join(file), fs::File::open(self.unfinished(file)));
        Text::read_from(&name.to_string_lossy(), written.map_err(|error| Error::in_file(&name, error))?)
    }

    /// After a failure, no bitstream is published and the earlier results are kept under `previous`.
    pub fn publish(self, report: Value, has_passed: bool) -> Result<()> {
        let kept = self.install(report, has_passed).map_err(|error| Error::in_file(&self.target, error))?;
        if let Some(Kept { folder, files }) = kept {
            let files = files.iter().map(|file| file.display()).join(", ");
            terminal::say(&format!("kept the earlier {files} in {}", folder.display()));
        }
        Ok(())
    }

    fn install(&self, mut report: Value, has_passed: bool) -> io::Result<Option<Kept>> {
        fs::create_dir_all(&self.target)?;
        // Runs that share the folder take turns. Some network file systems have no locks on folders.
        let lock = fs::File::open(&self.target)?;
        let _ = lock.lock();

        let mut new = std::mem::take(&mut *self.written.lock().expect("no holder panics"));
        new.retain(|file, _| has_passed || !is_bitstream(file));
        let earlier = Earlier::sort(manifest::intact_files(&self.target, self.command), has_passed);
        let mut listed = earlier.under_previous();
        listed.extend(new.clone());
        report["command"] = self.command.into();
        report["files"] = json!(listed.keys().collect_vec());
        self.store(Path::new(REPORT), &manifest::report_text(report, &listed))?;

        scratch::uninterrupted(|| {
            let mut moves = Moves::default();
            let kept = self.exchange(&mut moves, &earlier, &new).inspect_err(|_| moves.undo())?;
            for file in &earlier.superseded {
                moves::remove_empty_parents(&self.target, file);
            }
            earlier.retired.keys().for_each(|file| moves::remove_empty_parents(&self.target, file));
            Ok(kept)
        })
    }

    /// The old bitstreams go first and the new ones come last, so that none ever lies beside another run's files.
    fn exchange(&self, moves: &mut Moves, earlier: &Earlier, new: &Manifest) -> io::Result<Option<Kept>> {
        let (bin, previous) = (self.folder.path().join("old"), Path::new(PREVIOUS));
        let outgoing = earlier.superseded.iter().chain(earlier.retired.keys());
        for file in outgoing.sorted_by_key(|file| !is_bitstream(file)) {
            moves.rename(&self.target.join(file), &bin.join(file))?;
        }
        let mut incoming: Vec<(PathBuf, PathBuf)> =
            earlier.retired.keys().map(|file| (bin.join(file), previous.join(file))).collect();
        let own = new.keys().map(PathBuf::as_path).chain([Path::new(REPORT)]);
        incoming.extend(own.sorted_by_key(|file| is_bitstream(file)).map(|file| (self.unfinished(file), file.into())));

        // After a failure, whatever is called design.bs would pass for this run's.
        let first_stages = new.keys().filter(|file| file.ends_with(STAGE_FILES[0]));
        let bitstreams = first_stages.flat_map(|file| BITSTREAM_FILES.map(|name| file.with_file_name(name)));
        let needed = incoming.iter().map(|(_, file)| file.clone()).chain(bitstreams).collect_vec();
        let kept = self.clear_the_way(moves, &needed)?;
        for (source, file) in &incoming {
            moves.rename(source, &self.target.join(file))?;
        }
        Ok(kept)
    }

    /// Moves aside whatever is where one of `needed` or its folder belongs. A symbolic link is moved, not followed.
    fn clear_the_way(&self, moves: &mut Moves, needed: &[PathBuf]) -> io::Result<Option<Kept>> {
        let present = |file: &Path| self.target.join(file).symlink_metadata().ok();
        let obstacle = |file: &PathBuf| {
            let folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            let no_folder = folders.filter(|folder| present(folder).is_some_and(|found| !found.is_dir())).last();
            no_folder.or_else(|| present(file).map(|_| file.as_path())).map(PathBuf::from)
        };
        let files: BTreeSet<PathBuf> = needed.iter().filter_map(obstacle).collect();
        if files.is_empty() {
            return Ok(None);
        }
        let is_free = |name: &Path| present(name).is_none() && !needed.iter().any(|file| file.starts_with(name));
        let folder = self.target.join(moves::first_free(KEPT, is_free));
        for file in &files {
            moves.rename(&self.target.join(file), &folder.join(file))?;
        }
        Ok(Some(Kept { folder, files }))
    }
}

/// Files that were in the way and that we cannot tell for our own, and where they went.
struct Kept {
    folder: PathBuf,
    files: BTreeSet<PathBuf>,
}

/// What becomes of the files that earlier runs left, and that nobody has changed.
#[derive(Default)]
struct Earlier {
    /// These are removed.
    superseded: Vec<PathBuf>,
    /// These move to `previous`.
    retired: Manifest,
    /// These are there already, and stay.
    staying: Manifest,
}

impl Earlier {
    fn sort(mut files: Manifest, has_passed: bool) -> Self {
        if has_passed {
            return Self { superseded: files.into_keys().collect(), ..Self::default() };
        }
        let staying: Manifest = files.extract_if(.., |file, _| file.starts_with(PREVIOUS)).collect();
        // A run that failed does not displace the results that it kept.
        match staying.is_empty() {
            true => Self { retired: files, ..Self::default() },
            false => Self { superseded: files.into_keys().collect(), staying, ..Self::default() },
        }
    }

    fn under_previous(&self) -> Manifest {
        let retired = self.retired.iter().map(|(file, digest)| (Path::new(PREVIOUS).join(file), digest.clone()));
        retired.chain(self.staying.clone()).collect()
    }
}
