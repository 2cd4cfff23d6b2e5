//! The files that a check reads, and those that it writes.

use std::path::{Path, PathBuf};

use cgra_tv_dialects::Stage;
use cgra_tv_fabric::Bitstream;
use cgra_tv_ir::error::Result;
use cgra_tv_validate::build_folder::BuildFolder;
use cgra_tv_validate::file::files_in;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::Options;
use crate::cli::{is_same_file, refuse_overwriting, refuse_sharing};

/// Whether an earlier run may have written it.
fn may_be_report(file: &Path) -> bool {
    ["json", "html", "vcd", "toml"].iter().any(|extension| file.extension() == Some(extension.as_ref()))
}

impl Options {
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.json, &self.vcd, &self.html, &self.write_baseline].into_iter().flatten().map(PathBuf::as_path)
    }

    fn sides(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.before].into_iter().chain(&self.after)
    }

    /// The files that are compared, with those in the folders that are.
    pub(super) fn compared_files(&self, build: Option<&BuildFolder>) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = build.iter().flat_map(|folder| folder.files()).map(PathBuf::from).collect();
        for side in self.sides().filter(|side| !side.is_dir()) {
            files.push(side.clone());
            if side.extension().is_some_and(|extension| extension == "bs") {
                files.push(Bitstream::interface_path(side));
            }
        }
        let verilog = self.proving.rtl.iter().flat_map(|folder| files_in(folder).unwrap_or_default());
        files.extend(verilog.chain(self.latencies.clone()).chain(self.binding.clone()));
        // A report of an earlier run may lie in such a folder.
        let is_ours = |file: &Path| self.outputs().chain(self.baseline.as_deref()).any(|own| is_same_file(own, file));
        files.retain(|file| !is_ours(file));
        files
    }

    /// The other files that the command line names for reading.
    pub(super) fn settings(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.latencies, &self.binding, &self.common.arch, &self.semantics, &self.explaining.waivers];
        files.into_iter().flatten().map(PathBuf::as_path)
    }

    pub(super) fn refuse_overwriting(&self, build: Option<&BuildFolder>, other_input: Option<&Path>) -> Result<()> {
        let mut read: Vec<PathBuf> = self.settings().chain(other_input).map(PathBuf::from).collect();
        read.extend(build.iter().flat_map(|folder| folder.files()).map(PathBuf::from));
        for side in self.sides() {
            read.extend([side.clone(), Bitstream::interface_path(side)]);
            read.extend(Stage::LOWERED.map(|stage| side.with_file_name(format!("{stage}.mlir"))));
        }
        for folder in self.sides().chain(&self.proving.rtl).filter(|side| side.is_dir()) {
            let files = WalkDir::new(folder).into_iter().flatten().map(DirEntry::into_path);
            read.extend(files.filter(|file| !may_be_report(file)));
        }
        for output in self.outputs() {
            // A baseline may be written anew in its place.
            let baseline = self.baseline.as_deref().filter(|_| Some(output) != self.write_baseline.as_deref());
            refuse_overwriting(output, read.iter().map(PathBuf::as_path).chain(baseline))?;
        }
        refuse_sharing(&self.outputs().collect_vec())
    }
}
