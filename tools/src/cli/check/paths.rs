//! The files that a check reads, and those that it writes.

use std::path::{Path, PathBuf};

use cgra_tv_dialects::Stage;
use cgra_tv_fabric::Bitstream;
use cgra_tv_ir::error::Result;
use cgra_tv_validate::build_folder::BuildFolder;
use cgra_tv_validate::file::files_in;
use itertools::Itertools;

use super::Options;
use crate::cli::{is_same_file, refuse_overwriting, refuse_sharing};

impl Options {
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.json, &self.vcd, &self.html, &self.write_baseline].into_iter().flatten().map(PathBuf::as_path)
    }

    /// The files that are compared, with those in the folders that are.
    pub(super) fn compared_files(&self, build: Option<&BuildFolder>) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = build.iter().flat_map(|folder| folder.files()).map(PathBuf::from).collect();
        for side in [&self.before].into_iter().chain(&self.after).filter(|side| !side.is_dir()) {
            files.push(side.clone());
            files.extend(
                side.extension().filter(|&extension| extension == "bs").map(|_| Bitstream::interface_path(side)),
            );
        }
        let verilog = self.proving.rtl.iter().flat_map(|folder| files_in(folder).unwrap_or_default());
        files.extend(verilog.chain(self.latencies.clone()));
        // A report of an earlier run may lie in such a folder.
        let is_ours = |file: &Path| self.outputs().chain(self.baseline.as_deref()).any(|own| is_same_file(own, file));
        files.retain(|file| !is_ours(file));
        files
    }

    /// The other files that the command line names for reading.
    pub(super) fn settings(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.latencies, &self.common.arch, &self.semantics, &self.explaining.waivers];
        files.into_iter().flatten().map(PathBuf::as_path)
    }

    pub(super) fn refuse_overwriting(&self, build: Option<&BuildFolder>, more: Option<&Path>) -> Result<()> {
        let mut read: Vec<PathBuf> = self.settings().chain(more).map(PathBuf::from).collect();
        read.extend(build.iter().flat_map(|folder| folder.files()).map(PathBuf::from));
        for side in [&self.before].into_iter().chain(&self.after) {
            read.extend([side.clone(), Bitstream::interface_path(side)]);
            read.extend(Stage::LOWERED.map(|stage| side.with_file_name(format!("{stage}.mlir"))));
        }
        for folder in
            [&self.before].into_iter().chain(&self.after).chain(&self.proving.rtl).filter(|side| side.is_dir())
        {
            let files = walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
            let is_report = |file: &PathBuf| {
                ["json", "html", "vcd", "toml"].iter().any(|end| file.extension() == Some(end.as_ref()))
            };
            read.extend(files.filter(|file| !is_report(file)));
        }
        for output in self.outputs() {
            // A baseline may be written anew in its place.
            let baseline = self.baseline.as_deref().filter(|_| Some(output) != self.write_baseline.as_deref());
            refuse_overwriting(output, read.iter().map(PathBuf::as_path).chain(baseline))?;
        }
        refuse_sharing(&self.outputs().collect_vec())
    }
}
