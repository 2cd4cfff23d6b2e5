//! The `cgra-tv run` command that shows a wrong result.

use std::path::Path;

use cgra_tv_check::evidence::Evidence;
use itertools::Itertools;

use crate::report::Check;

/// How the later side of a check is run.
pub struct Replay<'a> {
    pub file: &'a Path,
    /// Where the file holds several.
    pub kernel: Option<&'a str>,
    pub architecture: Option<&'a Path>,
    pub binding: Option<&'a Path>,
    pub latencies: Option<&'a Path>,
    pub approximate: bool,
}

impl Replay<'_> {
    /// Adds the command to the counterexample of `check`, where the inputs alone decide the wrong result.
    pub fn add_to(&self, check: &mut Check) {
        match check.verdict.refutation_mut().map(|refutation| &mut refutation.evidence) {
            Some(Evidence::Trace(example)) if example.is_replayable => {
                let samples = |&input: &usize| {
                    example.inputs[input].values.iter().filter_map(|value| value.split(' ').next()).join(",")
                };
                example.replay = self.command(&[], example.later_inputs.iter().map(samples));
            }
            Some(Evidence::Value(value)) => {
                value.replay = value.arguments.clone().and_then(|own| self.command(&value.options, own.into_iter()))
            }
            _ => {}
        }
    }

    fn command(&self, options: &[String], inputs: impl Iterator<Item = String>) -> Option<String> {
        let mut words = vec!["cgra-tv".into(), "run".into(), self.file.display().to_string()];
        words.extend(self.kernel.iter().flat_map(|name| ["--kernel".into(), name.to_string()]));
        for (flag, path) in
            [("--arch", self.architecture), ("--binding", self.binding), ("--latencies", self.latencies)]
        {
            words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
        }
        words.extend(self.approximate.then(|| "--approximate".into()));
        words.extend(options.iter().cloned());
        words.extend(inputs.map(|input| format!("--in={input}")));
        Some(words.iter().map(|word| quoted(word)).collect::<Option<Vec<String>>>()?.join(" "))
    }
}

fn quoted(word: &str) -> Option<String> {
    // The crate would quote commas and equals signs, which no shell needs.
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b",-=".contains(&byte));
    if is_plain { Some(word.into()) } else { shlex::try_quote(word).ok().map(String::from) }
}
