//! Verdicts, and how they read as text and as JSON.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::error::{Error, ErrorKind, Place, Result};
use crate::explain::{self, Explanation, Problem};
use crate::fabric::Tile;
use crate::graph::Graphs;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Proved,
    Bounded,
    Unknown,
    Refuted,
}

impl Verdict {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Proved => 0,
            Self::Refuted => 1,
            Self::Bounded | Self::Unknown => 3,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub stage: String,
    pub name: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// The bridge that an instruction was checked on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bridge: Option<String>,
    /// The pass that made the later side, where a whole pipeline is checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// Whether the user accepts that it is not decided.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
    /// The files of a reproducer, by name, until they are written.
    #[serde(skip)]
    pub reproducer: Vec<(&'static str, String)>,
    /// The folder that they were written to.
    #[serde(skip_serializing_if = "Option::is_none", rename = "reproducer")]
    pub reproducer_folder: Option<String>,
    /// Why the verdict is unknown or bounded, or which rule was broken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none", rename = "counterexample")]
    evidence: Option<serde_json::Value>,
    #[serde(skip)]
    pub counterexample: Option<Counterexample>,
    #[serde(skip)]
    pub incident: Option<Incident>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// What a refutation is explained from, or what was too hard to decide.
    #[serde(skip)]
    pub problem: Option<Box<Problem>>,
    /// The formulas of the inputs that the verdict is not about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<String>,
    #[serde(skip)]
    pub graphs: Option<Arc<Graphs>>,
    /// The path of the waveform, once it is written.
    #[serde(skip)]
    pub vcd: Option<String>,
    /// The VCD of a failure in the Verilog, until it is written.
    #[serde(skip)]
    pub waveform: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inferred_latencies: Option<IndexMap<String, u32>>,
    /// What the user granted with `--assume`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// Remarks on the verdict, which never narrow it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Whether one back end proves what another refutes. The verdict is then unknown.
    #[serde(skip_serializing_if = "std::ops::Not::not", rename = "disagreement")]
    pub is_disputed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<BackendResult>,
}

/// What one back end made of a check by itself.
#[derive(Clone, Debug, Serialize)]
pub struct BackendResult {
    pub name: String,
    pub verdict: Verdict,
    pub seconds: f64,
    /// With none, the sides were the same as they were built, and the back end had no part in the verdict.
    pub questions: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub inputs: Vec<InputTrace>,
    /// Initial contents and open signals.
    pub state: IndexMap<String, String>,
    pub output: String,
    /// Which sample of the input traces the wrong result belongs to.
    pub position: usize,
    pub cycle: u32,
    pub before: String,
    pub after: String,
    pub parting: Option<Parting>,
    pub replay: Option<String>,
    /// Whether the inputs alone, from reset, give this result.
    #[serde(skip)]
    pub is_replayable: bool,
    /// For each input of the later side, its position in `inputs`.
    #[serde(skip)]
    pub later_inputs: Vec<usize>,
}

/// The counterexample of an application: one element that is not what it should be.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Incident {
    /// The element that is being computed.
    pub pixel: String,
    pub cycle: Option<crate::affine::Int>,
    pub tile: Option<Tile>,
    /// The port or memory at which it shows.
    pub unit: Option<String>,
    pub arrived: String,
    pub expected: String,
    /// The elements and unknown values that show it. Any others may be 0.
    pub inputs: IndexMap<String, String>,
    /// In the Verilog: where it first parts from the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
}

impl Incident {
    fn lines(&self) -> Vec<(&str, String)> {
        const MAX_INPUTS: usize = 12;
        let mut inputs =
            self.inputs.iter().take(MAX_INPUTS).map(|(name, value)| format!("{name} = {value}")).collect_vec();
        inputs.extend((self.inputs.len() > MAX_INPUTS).then(|| format!("and {} more", self.inputs.len() - MAX_INPUTS)));
        let lines = [
            ("pixel", Some(self.pixel.clone())),
            ("cycle", self.cycle.map(|cycle| cycle.to_string())),
            ("tile", self.tile.map(|tile| tile.to_string())),
            ("unit", self.unit.clone()),
            ("input", (!inputs.is_empty()).then(|| inputs.join(", "))),
            ("arrived", Some(format!("{}, in place of {}", self.arrived, self.expected))),
        ];
        lines.into_iter().filter_map(|(heading, text)| Some((heading, text?))).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct InputTrace {
    pub name: String,
    /// Consecutive samples.
    pub values: Vec<String>,
    pub matters: bool,
}

/// The first signal at which the sides part.
#[derive(Clone, Debug, Serialize)]
pub struct Parting {
    pub before: Option<Observation>,
    pub after: Observation,
}

#[derive(Clone, Debug, Serialize)]
pub struct Observation {
    pub signal: String,
    pub value: String,
    pub cycle: u32,
    pub tile: Option<Tile>,
    pub place: Place,
}

impl Check {
    fn new(verdict: Verdict, reason: Option<String>) -> Self {
        let (stage, name, seconds, place, evidence, counterexample, incident, waveform, inferred_latencies, notes) =
            Default::default();
        Self {
            bridge: None,
            graphs: None,
            vcd: None,
            is_disputed: false,
            backends: Vec::new(),
            explanation: None,
            problem: None,
            waivers: Vec::new(),
            assumptions: Vec::new(),
            pass: None,
            accepted: false,
            reproducer: Vec::new(),
            reproducer_folder: None,
            stage,
            name,
            verdict,
            seconds,
            reason,
            place,
            evidence,
            counterexample,
            incident,
            waveform,
            inferred_latencies,
            notes,
        }
    }

    pub fn proved() -> Self {
        Self::new(Verdict::Proved, None)
    }

    pub(crate) fn bounded(samples: u32) -> Self {
        Self::new(Verdict::Bounded, Some(format!("holds for the first {samples} samples, but induction fails")))
    }

    /// `reason` states the bound.
    pub fn within_bound(reason: String) -> Self {
        Self::new(Verdict::Bounded, Some(reason))
    }

    /// For a kernel that the later side lacks.
    pub fn absent(name: &str, stage: impl fmt::Display) -> Self {
        Self { name: name.into(), stage: stage.to_string(), ..Self::unknown("it is missing afterwards".into()) }
    }

    pub fn unknown(reason: String) -> Self {
        Self::new(Verdict::Unknown, Some(reason))
    }

    pub fn refuted(counterexample: Counterexample) -> Self {
        Self { counterexample: Some(counterexample), ..Self::new(Verdict::Refuted, None) }
    }

    /// `rule` says what should have held.
    pub fn with_incident(rule: String, incident: Incident) -> Self {
        Self { incident: Some(incident), ..Self::new(Verdict::Refuted, Some(rule)) }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub fn with_problem(self, problem: Problem) -> Self {
        Self { problem: Some(problem.into()), ..self }
    }

    pub fn with_graphs(self, graphs: Option<Graphs>) -> Self {
        let completed = |graphs: Graphs| match &self.counterexample {
            Some(example) => graphs.with_results(&example.output, [&example.before, &example.after]),
            None => graphs,
        };
        Self { graphs: graphs.map(completed).map(Arc::new), ..self }
    }

    pub fn explained(mut self, options: &explain::Options) -> Self {
        self.waivers.retain(|formula| !options.waivers.is_assumed(formula));
        if let (Some(problem), Some(example), None) = (&self.problem, &self.counterexample, &self.graphs) {
            let graphs = Graphs::of_problem(problem, Some(&example.output));
            self = self.with_graphs(graphs);
        }
        if let Some(problem) = self.problem.as_ref().filter(|_| self.verdict == Verdict::Refuted) {
            self.explanation = problem.explain(options).or(self.explanation);
        }
        // Where the sides part is only guessed until the operations are paired.
        let start = self.explanation.as_mut().and_then(|explanation| explanation.start.take());
        if let (Some(start), Some(shown)) = (start, &mut self.counterexample)
            && shown.cycle == 0
            && shown.parting.as_ref().is_none_or(|guess| guess.before.is_none())
        {
            let places = start.before.iter().chain([&start.after]).map(|signal| &signal.place);
            self.place = places.rev().find(|place| place.line > 0).cloned().or(self.place);
            shown.parting = Some(start);
        }
        self.problem.take_if(|_| !options.keeps_problem);
        self
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: place.is_known().then_some(place), ..self }
    }

    /// The verdict that an error amounts to. Bad input has none.
    pub fn from_error(error: Error) -> Result<Self> {
        let verdict = match error.kind {
            ErrorKind::BadInput => return Err(error),
            ErrorKind::Unmodelled | ErrorKind::Undecided => Verdict::Unknown,
            ErrorKind::BrokenRule => Verdict::Refuted,
        };
        Ok(Self::new(verdict, Some(error.message)).at(error.place))
    }

    /// What is known of a failure, each under a heading.
    pub fn facts(&self) -> Vec<(&str, String)> {
        let heading = if self.verdict == Verdict::Refuted { "rule" } else { "reason" };
        let reason = self.reason.iter().map(|reason| (heading, reason.clone()));
        let example = self.counterexample.iter().flat_map(Counterexample::lines);
        let vcd = self.vcd.iter().map(|path| ("vcd", path.clone()));
        reason.chain(example).chain(self.incident.iter().flat_map(Incident::lines)).chain(vcd).collect()
    }

    /// The commands that show a failure again.
    pub fn commands(&self) -> impl Iterator<Item = (&str, String)> {
        let replay =
            self.counterexample.iter().flat_map(|example| example.replay.clone()).map(|command| ("replay", command));
        replay.chain(self.reproducer_folder.iter().map(|folder| ("runner", format!("{folder}/run.sh"))))
    }

    /// The lines under the headline of a failure.
    pub fn details(&self) -> Vec<String> {
        let headed = |(heading, text)| format!("{heading:8}{text}");
        let explanation = self.explanation.iter().map(Explanation::to_string);
        self.facts().into_iter().map(headed).chain(explanation).chain(self.commands().map(headed)).collect()
    }
}

impl Counterexample {
    fn lines(&self) -> Vec<(&str, String)> {
        /// With more values than this, inputs that are 0 are left out.
        const FEW_VALUES: usize = 8;
        let used = self.inputs.iter().filter(|input| input.matters).collect_vec();
        let is_zero = |input: &InputTrace| input.values.iter().all(|value| value == "0");
        let shown = used.iter().filter(|input| used.len() * input.values.len() <= FEW_VALUES || !is_zero(input));
        let mut inputs = shown
            .map(|input| match &input.values[..] {
                [only] => format!("{} = {only}", input.name),
                values => format!("{} = [{}]", input.name, values.join(", ")),
            })
            .collect_vec();
        if inputs.len() < used.len() {
            inputs.push(String::from(if inputs.is_empty() { "all 0" } else { "all others 0" }));
        }
        let mut lines = vec![("input", if inputs.is_empty() { "any".into() } else { inputs.join(", ") })];
        lines.extend(self.state.iter().map(|(name, value)| ("state", format!("{name} = {value}"))));
        if let Some(Parting { before, after }) = &self.parting {
            lines.extend(before.iter().map(|before| ("before", before.to_string())));
            lines.push(("after", after.to_string()));
        }
        let is_trace = self.inputs.iter().any(|input| input.values.len() > 1);
        let position = if is_trace { format!("[{}]", self.position) } else { String::new() };
        let cycle = if self.cycle > 0 { format!(" in cycle {}", self.cycle) } else { String::new() };
        lines.push((
            "output",
            format!("{}{position} = {}{cycle}, but should be {}", self.output, self.after, self.before),
        ));

        lines
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} = {}", self.signal, self.value)?;
        self.tile.map_or(Ok(()), |tile| write!(out, " on tile {tile}"))?;
        if self.cycle > 0 { write!(out, " in cycle {}", self.cycle) } else { Ok(()) }
    }
}

/// The worst verdict. Where nothing was checked, nothing is proved.
pub fn overall(checks: &[Check]) -> Verdict {
    checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Unknown)
}

/// That of the worst verdict that the user does not accept, or of an error if back ends disagree.
pub fn exit_status(checks: &[Check]) -> u8 {
    if checks.iter().any(|check| check.is_disputed) {
        return 2;
    }
    let verdicts = checks.iter().map(|check| if check.accepted { Verdict::Proved } else { check.verdict });
    verdicts.max().unwrap_or(Verdict::Unknown).exit_status()
}

pub fn to_json(checks: &[Check]) -> serde_json::Value {
    let with_evidence = |check: &Check| {
        let rule = || (check.verdict == Verdict::Refuted).then(|| serde_json::json!({ "rule": check.reason }));
        let incident = || check.incident.as_ref().map(|incident| serde_json::json!(incident));
        let mut evidence =
            check.counterexample.as_ref().map(|example| serde_json::json!(example)).or_else(incident).or_else(rule);
        if let Some((evidence, path)) = evidence.as_mut().zip(check.vcd.clone()) {
            evidence["vcd"] = path.into();
        }
        Check { evidence, ..check.clone() }
    };
    serde_json::json!({ "version": 1, "verdict": overall(checks), "checks": checks.iter().map(with_evidence).collect_vec() })
}
