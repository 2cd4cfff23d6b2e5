//! `cgra-tv triage`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::problem::Column;
use cgra_tv_explain::condition::Class;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_validate::triage::{self, ClassOfCheck, Classification};
use itertools::Itertools;
use serde_json::{Value, json};

use super::check::{self, Additions, Session};
use super::summary;
use crate::data::{self, Array, Number};
use crate::outcome;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    check: check::Options,
    /// Inputs to sort into the classes: a row for each case, with a value for each input
    #[arg(long, value_name = "FILE.npy")]
    cases: Option<PathBuf>,
    /// Time limit for all rounds together
    #[arg(long, value_name = "SECONDS", default_value_t = 120.0)]
    budget: f64,
    /// For the benchmark: block one input at a time until the budget ends, and count the bugs met
    #[arg(long, hide = true)]
    block_inputs: bool,
}

/// The file of `--cases`.
struct Cases<'a> {
    path: &'a Path,
    array: Array<Number>,
}

pub fn triage(options: &Options) -> Result<u8> {
    let budget = outcome::timeout(options.budget).map_err(|_| Error::usage("--budget must be 0 seconds or more"))?;
    let cases = options.cases.as_deref().map(Cases::read).transpose()?;
    let mut session = Session::open(&options.check, options.cases.as_deref())?;
    session.explaining.keeps_problem = true;
    session.explaining.triage_ends = Some(Instant::now() + budget);
    let mut report = session.check()?;

    let (validator, deadline) = (session.validator(), Instant::now() + budget);
    let names = report.checks.iter().map(|check| &check.name).unique().collect_vec();
    if let Some(cases) = cases.as_ref().filter(|_| names.len() > 1) {
        let problem = format!("cases are for one kernel; choose with --kernel among {}", names.iter().format(", "));
        return Err(Error::in_file(cases.path, problem));
    }
    if options.block_inputs
        && let Some([bugs, inputs]) = triage::count_by_blocking_inputs(validator, &mut report.checks, deadline)
    {
        let keys = vec![("bugs_met", json!(bugs)), ("inputs_blocked", json!(inputs))];
        return session.conclude(report, Additions { keys, classes: Vec::new() });
    }
    let rows = |columns: &[Column]| cases.as_ref().map_or(Ok(Vec::new()), |cases| cases.rows(columns));
    let found = triage::classify(validator, &mut report.checks, deadline, rows)?;
    session.conclude(report, additions(&found, cases.as_ref()))
}

fn additions(found: &Classification, cases: Option<&Cases>) -> Additions {
    let mut keys = vec![("exhausted", json!(found.incomplete.is_none())), ("rounds", json!(found.rounds))];
    let numbered = found.classes.iter().zip(1..);
    let mut lines = numbered.flat_map(|(own, at)| describe(at, &own.name, &own.class, cases.is_some())).collect_vec();
    if let Some(cases) = cases {
        let sorted: HashSet<&usize> = found.classes.iter().flat_map(|own| &own.class.cases).collect();
        let others = (0..cases.count()).filter(|row| !sorted.contains(row));
        let (unsorted, passing): (Vec<_>, Vec<_>) =
            others.partition(|row| found.failing_cases.binary_search(row).is_ok());
        for (key, rows, text) in
            [("passing", passing, "do not fail"), ("unsorted", unsorted, "fail, and are in no class")]
        {
            lines.extend((!rows.is_empty()).then(|| format!("{} of the cases {text}", rows.len())));
            keys.push((key, json!(rows)));
        }
    }
    let ending = match &found.incomplete {
        None => "it is proved that nothing else fails".into(),
        Some(reason) => format!("others may be left: {reason}"),
    };
    let (classes, rounds) = (counted(found.classes.len(), "class", "es"), counted(found.rounds, "round", "s"));
    lines.push(format!("{classes} in {rounds}; {ending}"));
    keys.push(("classes", found.classes.iter().map(as_json).collect()));
    Additions { keys, classes: lines }
}

fn as_json(ClassOfCheck { name, stage, class }: &ClassOfCheck) -> Value {
    let mut entry = json!(class);
    (entry["name"], entry["stage"]) = (json!(name), json!(stage));
    entry
}

fn counted(count: usize, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

impl<'a> Cases<'a> {
    fn read(path: &'a Path) -> Result<Self> {
        Ok(Self { path, array: data::read_npy(path)? })
    }

    fn count(&self) -> usize {
        self.array.shape.first().copied().unwrap_or(0)
    }

    /// The bits of each column, for each case.
    fn rows(&self, columns: &[Column]) -> Result<Vec<Vec<u64>>> {
        self.require_columns(columns)?;
        let row = |(number, values): (usize, &[Number])| {
            values.iter().zip(columns).map(|(value, column)| self.bits(number, value, column)).collect()
        };
        self.array.values.chunks(columns.len()).enumerate().map(row).collect()
    }

    /// A row holds integers and floats side by side.
    fn bits(&self, row: usize, value: &Number, column: &Column) -> Result<u64> {
        let bits = value.as_pattern().bits(column.port_type);
        bits.map_err(|problem| Error::in_file(self.path, format!("row {row}, {}: {problem}", column.name)))
    }

    fn require_columns(&self, columns: &[Column]) -> Result<()> {
        let problem = match (&self.array.shape[..], columns.len()) {
            (_, 0) => {
                "cases need a kernel, or a function whose arguments have static shapes and are read at fixed places"
                    .into()
            }
            ([0], _) | ([_], 1) => return Ok(()),
            (&[_, given], wanted) if given == wanted => return Ok(()),
            (shape, wanted) => {
                let names = columns.iter().map(|column| &column.name).dedup().join(", ");
                format!("has the shape {shape:?}, but a row needs {} ({names})", counted(wanted, "value", "s"))
            }
        };
        Err(Error::in_file(self.path, problem))
    }
}

fn describe(number: usize, kernel: &str, class: &Class, has_cases: bool) -> Vec<String> {
    const MAX_INPUTS: usize = 12;
    let operation = match (&class.after, &class.before) {
        (Some(after), Some(before)) if after != before => format!(": {after}, in place of {before}"),
        (after, before) => after.as_ref().or(before.as_ref()).map_or(String::new(), |only| format!(": {only}")),
    };
    let mut input =
        class.example.iter().take(MAX_INPUTS).map(|(name, value)| format!("{name} = {value}")).collect_vec();
    input.extend((class.example.len() > MAX_INPUTS).then(|| "...".into()));
    let lines = [
        class.place.as_ref().map(summary::pointer),
        class.tile.map(|tile| format!("tile    {tile}")),
        class.rule.as_ref().map(|rule| format!("rule    {rule}")),
        class.pixel.as_ref().map(|pixel| format!("pixel   {pixel}")),
        (!input.is_empty()).then(|| format!("input   {}", input.join(", "))),
        class.explanation.as_ref().map(ToString::to_string),
        class.mend.as_ref().map(|mend| format!("mended  if {mend}")),
        has_cases.then(|| format!("cases   {}", class.cases.len())),
    ];
    [format!("class {number} of @{kernel}{operation}")]
        .into_iter()
        .chain(lines.into_iter().flatten().map(|line| format!("  {line}")))
        .collect()
}
