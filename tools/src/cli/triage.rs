//! `cgra-tv triage`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::Refutation;
use cgra_tv_check::evidence::Evidence;
use cgra_tv_check::problem::Column;
use cgra_tv_explain::condition::{Class, Triage, Triaged};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_validate::Validator;
use itertools::Itertools;
use serde_json::json;

use super::{check, summary};
use crate::data::{self, Array, Number};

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

pub fn triage(options: &Options) -> Result<u8> {
    let budget =
        crate::outcome::timeout(options.budget).map_err(|_| Error::usage("--budget must be 0 seconds or more"))?;
    let cases = options.cases.as_deref().map(|path| data::read_npy(path).map(|array| (path, array))).transpose()?;
    let mut sequel = |validator: Validator, checks: Vec<&mut Check>| {
        let (deadline, names) =
            (Instant::now() + budget, checks.iter().map(|check| &check.name).unique().collect_vec());
        if let Some((path, _)) = cases.as_ref().filter(|_| names.len() > 1) {
            return Err(Error::in_file(
                path,
                format!("cases are for one kernel; choose with --kernel among {}", names.iter().format(", ")),
            ));
        }
        let (mut classes, mut lines, mut all) = (Vec::new(), Vec::new(), Triaged::default());
        for check in checks.into_iter().filter(|check| !check.verdict.is_proved()) {
            let columns = check.verdict.problem_mut().map_or(&[][..], |problem| &problem.columns);
            let rows = cases.as_ref().map(|(path, array)| rows(path, array, columns)).transpose()?.unwrap_or_default();
            let triage = Triage { options: validator.explaining, prover: validator.prover, deadline, cases: &rows };
            if options.block_inputs
                && let Some(problem) = check.verdict.take_problem()
            {
                let [bugs, inputs] = triage.count_by_blocking_inputs(problem);
                let counts = json!({ "bugs_met": bugs, "inputs_blocked": inputs });
                return Ok((counts.as_object().cloned().unwrap_or_default(), lines));
            }
            let found = of_check(&triage, check);
            for class in &found.classes {
                lines.extend(describe(classes.len() + 1, &check.name, class, cases.is_some()));
                classes.push(json!(class));
                let class = classes.last_mut().expect("just pushed");
                (class["name"], class["stage"]) = (check.name.clone().into(), check.stage.clone().into());
            }
            let doubt = all.doubt.or(found.doubt.clone().map(|doubt| format!("in @{}, {doubt}", check.name)));
            all = Triaged { rounds: all.rounds + found.rounds, doubt, ..found };
        }
        let mut report = json!({ "exhausted": all.doubt.is_none(), "rounds": all.rounds });
        if let Some((_, array)) = &cases {
            let sorted = classes
                .iter()
                .flat_map(|class| class["cases"].as_array())
                .flatten()
                .filter_map(|row| row.as_u64())
                .collect::<std::collections::HashSet<_>>();
            let mut others = (0..array.shape.first().map_or(0, |&rows| rows))
                .filter(|&row| !sorted.contains(&(row as u64)))
                .into_group_map_by(|row| all.failing.binary_search(row).is_ok());
            for (fails, key, text) in
                [(false, "passing", "do not fail"), (true, "unsorted", "fail, and are in no class")]
            {
                let rows = others.remove(&fails).unwrap_or_default();
                lines.extend((!rows.is_empty()).then(|| format!("{} of the cases {text}", rows.len())));
                report[key] = json!(rows);
            }
        }
        let ending = all
            .doubt
            .as_ref()
            .map_or("it is proved that nothing else fails".into(), |doubt| format!("others may be left: {doubt}"));
        lines.push(format!(
            "{} in {}; {ending}",
            counted(classes.len(), "class", "es"),
            counted(all.rounds, "round", "s")
        ));
        report["classes"] = classes.into();
        Ok((report.as_object().cloned().unwrap_or_default(), lines))
    };
    check::check_and(&options.check, options.cases.as_deref(), Some(&mut sequel))
}

fn counted(count: usize, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// A failure that is not about values is one class, with the check's own explanation.
fn of_check(triage: &Triage, check: &mut Check) -> Triaged {
    let Some(problem) = check.verdict.take_problem() else {
        let classes = check.explanation().cloned().map(|explanation| Class {
            before: None,
            after: check.verdict.element().and_then(|incident| incident.unit.clone()),
            place: check.verdict.place().cloned(),
            tile: check.verdict.element().and_then(|incident| incident.tile),
            explanation,
            example: Default::default(),
            cases: Vec::new(),
        });
        let doubt = if check.verdict.is_refuted() {
            "the check ends at its first failure".into()
        } else {
            format!("the check is {}", check.verdict.status())
        };
        return Triaged { classes: classes.into_iter().collect(), rounds: 1, doubt: Some(doubt), failing: Vec::new() };
    };
    let mut found = triage.run(problem);
    let subject = check.explanation().and_then(|explanation| explanation.failure.as_ref());
    found.classes.iter_mut().for_each(|class| class.explanation.failure = subject.cloned());
    match found.classes.first().filter(|_| !check.verdict.is_refuted()) {
        Some(class) => {
            let input = class.example.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
            let rule = Evidence::BrokenRule(format!("the sides must agree, and do not for {input}"));
            let (place, remarks) = (check.verdict.place().cloned(), check.verdict.remarks().clone());
            check.verdict = Refutation { place, remarks, ..Refutation::new(rule) }.into();
        }
        None if found.classes.is_empty() => {
            _ = found.doubt.get_or_insert(format!("the check is {}", check.verdict.status()))
        }
        None => {}
    }
    found
}

fn rows(path: &Path, array: &Array<Number>, columns: &[Column]) -> Result<Vec<Vec<u64>>> {
    if columns.is_empty() {
        return Err(Error::in_file(
            path,
            "cases need a kernel, or a function whose arguments have static shapes and are read at fixed places",
        ));
    } else if !matches!(array.shape[..], [_, count] if count == columns.len())
        && (array.shape.len(), columns.len()) != (1, 1)
        && array.shape != [0]
    {
        let names = columns.iter().map(|column| &column.name).dedup().format(", ");
        return Err(Error::in_file(
            path,
            format!(
                "has the shape {:?}, but a row needs {} ({names})",
                array.shape,
                counted(columns.len(), "value", "s")
            ),
        ));
    }
    let row = |(number, values): (usize, &[Number])| {
        let bits = |(value, column): (&Number, &Column)| {
            // A row holds integers and floats side by side.
            value
                .as_pattern()
                .bits(column.port_type)
                .map_err(|problem| Error::in_file(path, format!("row {number}, {}: {problem}", column.name)))
        };
        values.iter().zip(columns).map(bits).collect()
    };
    array.values.chunks(columns.len()).enumerate().map(row).collect()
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
        (!input.is_empty()).then(|| format!("input   {}", input.join(", "))),
        Some(class.explanation.to_string()),
        has_cases.then(|| format!("cases   {}", class.cases.len())),
    ];
    [format!("class {number} of @{kernel}{operation}")]
        .into_iter()
        .chain(lines.into_iter().flatten().map(|line| format!("  {line}")))
        .collect()
}
