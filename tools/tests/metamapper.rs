//! Every real MetaMapper pair gets the verdict that its row of `RESULTS.tsv` calls for.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;

fn checks(stem: &str, options: &[&str]) -> Vec<Value> {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgra-tv"));
    command.args(["check", &format!("{stem}.json"), &format!("{stem}_mapped.json"), "--json"]).arg(report.path());
    command.args(options).output().unwrap();
    let report: Value = serde_json::from_slice(&std::fs::read(report.path()).unwrap()).unwrap();
    report["checks"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs ../shared/aha; `make unit` runs it where that is present"]
fn the_verdicts_follow_the_simulated_evidence() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/aha/mapped");
    let table = std::fs::read_to_string(format!("{folder}/RESULTS.tsv")).unwrap();
    let rows = table.lines().skip(1).map(|line| line.split('\t').collect_array::<5>().unwrap());
    for (pair, rows) in rows.into_group_map_by(|row| row[0]) {
        let stem = format!("{folder}/{pair}/{}_compute", pair.split_once('/').unwrap().1);
        let latencies = format!("{stem}_kernel_latencies.json");
        for is_stated in [false, true].into_iter().filter(|&is_stated| !is_stated || Path::new(&latencies).exists()) {
            let checks = checks(&stem, &["--latencies", &latencies][..2 * usize::from(is_stated)]);
            assert_eq!(checks.len(), rows.len(), "{pair}");
            for &[_, kernel, values, timing, needs_reset_value] in &rows {
                let check = checks.iter().find(|check| check["name"] == kernel).unwrap();
                let is_wrong = values.starts_with("differ")
                    || timing.contains("only if")
                    || is_stated && timing.starts_with("differs");
                assert_eq!(check["verdict"], if is_wrong { "refuted" } else { "proved" }, "{pair} {kernel}");
                assert_eq!(check["counterexample"]["inputs"].is_array(), is_wrong, "{pair} {kernel}");
                let notes_reset_value = check["notes"].to_string().contains("reset value");
                assert_eq!(notes_reset_value, !is_wrong && needs_reset_value == "yes", "{pair} {kernel}");
            }
        }
    }
}
