//! The digests by which a run knows the files that an earlier one wrote, and that nobody has changed since.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use cgra_tv_validate::digest::sha256;
use serde_json::{Value, json};

use super::{PAGE, PREVIOUS, REPORT};

const KEY: &str = "digests";

/// The digest of each file, by its path inside the output folder.
pub type Manifest = BTreeMap<PathBuf, String>;

/// The times in the reports do not count, so that the same input still gives the same bytes apart from them.
pub fn digest(file: &Path, contents: &[u8]) -> String {
    if file.ends_with(PAGE) {
        sha256(without_durations(&String::from_utf8_lossy(contents)))
    } else if let Some(report) = file.ends_with(REPORT).then(|| serde_json::from_slice(contents).ok()).flatten() {
        digest_of_report(report)
    } else {
        sha256(contents)
    }
}

fn without_durations(page: &str) -> String {
    let mut pieces: Vec<&str> = Vec::new();
    for piece in page.split_inclusive([' ', '<', '>', ',', ')']) {
        let is_unit = matches!(piece.trim_end_matches([' ', '<', ',', ')']), "s" | "ms");
        let is_number = |last: &mut &str| last.trim_end().parse::<f64>().is_ok();
        if !is_unit || pieces.pop_if(is_number).is_none() {
            pieces.push(piece);
        }
    }
    pieces.concat()
}

fn digest_of_report(mut report: Value) -> String {
    fn remove_times(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(remove_times),
            Value::Object(fields) => {
                fields.shift_remove("seconds");
                fields.values_mut().for_each(remove_times);
            }
            _ => {}
        }
    }
    remove_times(&mut report);
    if let Some(digests) = report.get_mut(KEY).and_then(Value::as_object_mut) {
        digests.shift_remove(REPORT);
    }
    sha256(report.to_string())
}

/// The report with the digests of `files`, and its own.
pub fn report_text(mut report: Value, files: &Manifest) -> String {
    report[KEY] = json!(files);
    report[KEY][REPORT] = digest(Path::new(REPORT), report.to_string().as_bytes()).into();
    format!("{report:#}\n")
}

/// The files in `folder` that are as the last run of `command` left them.
pub fn intact_files(folder: &Path, command: &str) -> Manifest {
    let read = |file: &Path| is_plain_file(folder, file).then(|| fs::read(folder.join(file)).ok()).flatten();
    let report: Value =
        read(Path::new(REPORT)).and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    if report["command"] != command {
        return Manifest::new();
    }
    let mut files: Manifest = serde_json::from_value(report[KEY].clone()).unwrap_or_default();
    files.retain(|file, recorded| {
        super::our_names().any(|name| file.ends_with(name))
            && !is_of_another_run(folder, file)
            && read(file).is_some_and(|contents| digest(file, &contents) == *recorded)
    });
    files
}

/// Whether it is a regular file inside `folder`, with no symbolic link on the way.
fn is_plain_file(folder: &Path, file: &Path) -> bool {
    let is_link = |part: &Path| !part.as_os_str().is_empty() && folder.join(part).is_symlink();
    file.components().all(|part| matches!(part, Component::Normal(_)))
        && !file.ancestors().any(is_link)
        && folder.join(file).is_file()
}

/// A kernel's folder that has a report of its own has since been the output folder of another run.
fn is_of_another_run(folder: &Path, file: &Path) -> bool {
    let is_of_kernel = |parent: &&Path| !parent.as_os_str().is_empty() && *parent != Path::new(PREVIOUS);
    file.parent().filter(is_of_kernel).is_some_and(|parent| folder.join(parent).join(REPORT).exists())
}

#[cfg(test)]
mod tests {
    use super::without_durations;

    #[test]
    fn only_the_times_of_a_page_do_not_count() {
        assert_eq!(without_durations("<dd>0.4 ms</dd> 12 PEs"), without_durations("<dd>1.25 s</dd> 12 PEs"));
        assert_ne!(without_durations("<dd>0.4 ms</dd> 12 PEs"), without_durations("<dd>0.4 ms</dd> 13 PEs"));
    }
}
