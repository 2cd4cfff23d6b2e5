//! The files of `--emit`, with which another solver can confirm a check.

use std::collections::HashSet;

use cgra_tv_explain::report::Check;
use cgra_tv_solve::{Question, Status};
use itertools::Itertools;

pub struct Emitted {
    pub file_name: String,
    pub text: String,
}

/// The files for checks that were made with a recording prover. `escape` makes a user's name safe in a file's name.
pub fn files(checks: &[Check], escape: impl Fn(&str) -> String) -> Vec<Emitted> {
    let mut folder = Folder::default();
    let with_step = |check: &Check| format!("{}.{}", escape(&check.name), escape(check.step()));
    let miters = checks.iter().filter_map(|check| Some((check, check.obligations.miter.as_ref()?))).collect_vec();
    let counts = miters.iter().counts_by(|(check, _)| &check.name);
    for (check, miter) in miters {
        let stem = if counts[&check.name] == 1 { escape(&check.name) } else { with_step(check) + ".miter" };
        let stem = folder.free_stem(stem);
        folder.add(&stem, "smt2", miter.smtlib.clone());
        miter.btor2.iter().for_each(|text| folder.add(&stem, "btor2", text.clone()));
    }
    for check in checks {
        // The number is taken even with nothing to write, so that it tells which run of a pass a file is from.
        let stem = folder.free_stem(with_step(check));
        script(check).into_iter().for_each(|text| folder.add(&stem, "smt2", text));
    }
    for (name, text) in checks.iter().flat_map(|check| &check.obligations.systems).unique_by(|(name, _)| name) {
        let stem = folder.free_stem(format!("rtl.{}", escape(name)));
        folder.add(&stem, "btor2", text.clone());
    }
    folder.files
}

#[derive(Default)]
struct Folder {
    stems: HashSet<String>,
    files: Vec<Emitted>,
}

impl Folder {
    /// `stem`, or if that is taken `stem.2`, and so on.
    fn free_stem(&mut self, stem: String) -> String {
        let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}.{number}")));
        candidates.find(|candidate| self.stems.insert(candidate.clone())).expect("numbers do not run out")
    }

    fn add(&mut self, stem: &str, extension: &str, text: String) {
        self.files.push(Emitted { file_name: format!("{stem}.{extension}"), text });
    }
}

/// The questions of `check` as one SMT-LIB script, if it has any.
///
/// A proof may also ask what goes either way, such as which cases exist, and may abandon an attempt. A model is checked
/// by evaluating it, so only the answers *unsat* need another solver, and the script of a proof has only those.
fn script(check: &Check) -> Option<String> {
    let is_wanted = |question: &&Question| question.status == Status::Unsat || !check.verdict.is_proved();
    let questions = check.obligations.questions.iter().filter(is_wanted).map(with_heading).collect_vec();
    let subject = format!("{} ({})", check.name, check.step());
    let title = format!("; {}: {}\n", subject.escape_default(), check.verdict.status());
    (!questions.is_empty()).then(|| title + &questions.concat())
}

fn with_heading(Question { obligation, script, status }: &Question) -> String {
    let status = match status {
        Status::Unsat => "unsat",
        Status::Sat => "sat",
        Status::Unknown => "unknown",
    };
    let has_formula = script.lines().any(|line| !line.starts_with(';'));
    format!("\n; obligation: {obligation}\n; status: {status}\n{script}{}", if has_formula { "(reset)\n" } else { "" })
}

#[cfg(test)]
mod tests {
    use cgra_tv_check::Verdict;
    use cgra_tv_explain::report::Check;
    use cgra_tv_solve::{Question, Status};

    fn check(name: &str, stage: &str) -> Check {
        let question =
            Question { obligation: "the results agree", script: "(check-sat)\n".into(), status: Status::Sat };
        let mut check = Check::new(name, stage, Verdict::unknown(String::new()));
        check.obligations.questions.push(question);
        check
    }

    #[test]
    fn no_file_takes_the_name_of_another() {
        let checks = [check("f", "a.b"), check("f", "a.b"), check("f.a", "b")];
        let names: Vec<_> = super::files(&checks, str::to_owned).into_iter().map(|file| file.file_name).collect();
        assert_eq!(names, ["f.a.b.smt2", "f.a.b.2.smt2", "f.a.b.3.smt2"]);
    }

    #[test]
    fn a_name_stays_in_its_comment() {
        let script = super::script(&check("f\n(assert false)", "source")).unwrap();
        let commands: Vec<_> = script.lines().filter(|line| line.starts_with('(')).collect();
        assert_eq!(commands, ["(check-sat)", "(reset)"]);
    }
}
