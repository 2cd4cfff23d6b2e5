//! The entries of a report, and how they read as text and as JSON.

use cgra_tv_check::evidence::{Evidence, Explanation};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_solve::Question;
use serde::Serialize;
use serde_json::{Value, json};

use crate::facts;

/// One entry of a report: a verdict, and what it is about.
#[derive(Clone, Debug)]
pub struct Check {
    pub stage: String,
    pub name: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// The bridge that an instruction was checked on.
    pub bridge: Option<String>,
    /// The pass that made the later side, where a whole pipeline is checked.
    pub pass: Option<String>,
    /// Who is blamed for a failure, as in "cgra-map" or "the compiler of design.bs".
    pub culprit: String,
    /// What the user granted with `--assume`.
    pub assumptions: Vec<String>,
    /// Whether the user accepts that it is not decided.
    pub accepted: bool,
    /// Of the two sides of an undecided check, for a baseline.
    pub fingerprint: Option<String>,
    pub obligations: Obligations,
    pub saved: Saved,
}

/// What `--emit` writes of a check. It is kept only if the prover is recording.
#[derive(Clone, Debug, Default)]
pub struct Obligations {
    pub questions: Vec<Question>,
    /// For two bare kernels.
    pub miter: Option<Miter>,
    /// For the Verilog: each kind of tile in BTOR2, by name.
    pub systems: Vec<(String, String)>,
}

/// Both sides of a check as one formula, and as one transition system if they have registers.
#[derive(Clone, Debug)]
pub struct Miter {
    pub smtlib: String,
    pub btor2: Option<String>,
}

/// Where the files that show a failure were written.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub reproducer: Option<String>,
    pub vcd: Option<String>,
}

impl AsRef<Verdict> for Check {
    fn as_ref(&self) -> &Verdict {
        &self.verdict
    }
}

impl Check {
    pub fn new(name: &str, stage: impl ToString, verdict: Verdict) -> Self {
        Self {
            stage: stage.to_string(),
            name: name.into(),
            verdict,
            seconds: 0.0,
            bridge: None,
            pass: None,
            culprit: String::new(),
            assumptions: Vec::new(),
            accepted: false,
            fingerprint: None,
            obligations: Obligations::default(),
            saved: Saved::default(),
        }
    }

    /// Its pass or its bridge, or else its stage.
    pub fn step(&self) -> &str {
        self.pass.as_ref().or(self.bridge.as_ref()).unwrap_or(&self.stage)
    }

    /// Whether it is bounded or unknown, with no back end at fault. Only such a check can be accepted.
    pub fn is_undecided(&self) -> bool {
        self.verdict.undecided().is_some() && !self.verdict.is_disputed()
    }

    pub fn notes(&self) -> &[String] {
        &self.verdict.remarks().notes
    }

    pub fn explanation(&self) -> Option<&Explanation> {
        self.verdict.refutation()?.explanation.as_ref()
    }

    /// What is known of a failure, each under a heading.
    pub fn facts(&self) -> Vec<(&str, String)> {
        let heading = if self.verdict.is_refuted() { "rule" } else { "reason" };
        let reason = self.verdict.reason().map(|reason| (heading, reason.to_string()));
        let evidence = self.verdict.refutation().map_or(Vec::new(), |refutation| facts::of(&refutation.evidence));
        let vcd = self.saved.vcd.clone().map(|path| ("vcd", path));
        reason.into_iter().chain(evidence).chain(vcd).collect()
    }

    /// The commands that show a failure again.
    pub fn commands(&self) -> impl Iterator<Item = (&str, String)> {
        let replay = self.verdict.counterexample().and_then(|example| example.replay.clone());
        let replay = replay.or_else(|| self.verdict.wrong_value()?.replay.clone());
        let runner = self.saved.reproducer.as_ref().map(|folder| ("runner", format!("{folder}/run.sh")));
        replay.map(|command| ("replay", command)).into_iter().chain(runner)
    }

    /// The lines under the headline of a failure.
    pub fn details(&self) -> Vec<String> {
        let headed = |(heading, text)| format!("{heading:8}{text}");
        let explanation = self.explanation().map(Explanation::to_string);
        self.facts().into_iter().map(headed).chain(explanation).chain(self.commands().map(headed)).collect()
    }

    fn evidence_as_json(&self) -> Option<Value> {
        let mut evidence = match &self.verdict.refutation()?.evidence {
            Evidence::BrokenRule(_) if self.verdict.is_disputed() => return None,
            Evidence::BrokenRule(rule) => json!({ "rule": rule }),
            Evidence::Trace(example) => json!(example),
            Evidence::Element { element, .. } => json!(element),
            Evidence::Value(value) => json!(value),
        };
        if let Some(path) = &self.saved.vcd {
            evidence["vcd"] = json!(path);
        }
        Some(evidence)
    }
}

/// A key is left out where it has nothing to say.
impl Serialize for Check {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (verdict, remarks) = (&self.verdict, self.verdict.remarks());
        let entries = [
            ("stage", json!(self.stage)),
            ("name", json!(self.name)),
            ("verdict", json!(verdict.status())),
            ("seconds", json!(self.seconds)),
            ("bridge", json!(self.bridge)),
            ("pass", json!(self.pass)),
            ("accepted", json!(self.accepted)),
            ("reproducer", json!(self.saved.reproducer)),
            ("reason", json!(verdict.reason())),
            ("place", json!(verdict.place())),
            ("counterexample", json!(self.evidence_as_json())),
            ("explanation", json!(self.explanation())),
            ("waivers", json!(remarks.waivers)),
            ("inferred_latencies", json!(remarks.inferred_latencies)),
            ("assumptions", json!(self.assumptions)),
            ("notes", json!(remarks.notes)),
            ("disagreement", json!(verdict.is_disputed())),
            ("backends", json!(remarks.backends)),
        ];
        let is_empty = |value: &Value| value.is_null() || *value == json!(false) || *value == json!([]);
        serializer.collect_map(entries.into_iter().filter(|(_, value)| !is_empty(value)))
    }
}

/// The worst verdict. Where nothing was checked, nothing is proved.
pub fn overall(checks: &[Check]) -> Status {
    checks.iter().map(|check| check.verdict.status()).max().unwrap_or(Status::Unknown)
}

/// That of the worst verdict that the user does not accept, or of an error if back ends disagree.
pub fn exit_status(checks: &[Check]) -> u8 {
    if checks.iter().any(|check| check.verdict.is_disputed()) {
        return 2;
    }
    let statuses = checks.iter().map(|check| if check.accepted { Status::Proved } else { check.verdict.status() });
    statuses.max().unwrap_or(Status::Unknown).exit_status()
}

pub fn to_json(checks: &[Check]) -> Value {
    json!({ "version": 1, "verdict": overall(checks), "checks": checks })
}
