//! The `cgra-tv run` command that shows a wrong result.

use std::path::Path;

use itertools::Itertools;

use crate::report::Check;

/// How the later side of a check is run.
pub struct Replay<'a> {
    pub file: &'a Path,
    /// Where the file holds several.
    pub kernel: Option<&'a str>,
    pub architecture: Option<&'a Path>,
    pub latencies: Option<&'a Path>,
    pub approximate: bool,
}

impl Replay<'_> {
    /// Adds the command to the counterexample of `check`, where the inputs alone decide the wrong result.
    pub fn add_to(&self, check: &mut Check) {
        let Some(example) = check.verdict.counterexample_mut().filter(|example| example.is_replayable) else { return };
        let mut words = vec!["cgra-tv".into(), "run".into(), self.file.display().to_string()];
        words.extend(self.kernel.iter().flat_map(|name| ["--kernel".into(), name.to_string()]));
        for (flag, path) in [("--arch", self.architecture), ("--latencies", self.latencies)] {
            words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
        }
        words.extend(self.approximate.then(|| "--approximate".into()));
        for &input in &example.later_inputs {
            let mut samples = example.inputs[input].values.iter().filter_map(|value| value.split(' ').next());
            words.push(format!("--in={}", samples.join(",")));
        }
        let words: Option<Vec<String>> = words.iter().map(|word| quoted(word)).collect();
        example.replay = words.map(|words| words.join(" "));
    }
}

fn quoted(word: &str) -> Option<String> {
    // The crate would quote commas and equals signs, which no shell needs.
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b",-=".contains(&byte));
    if is_plain { Some(word.into()) } else { shlex::try_quote(word).ok().map(String::from) }
}
