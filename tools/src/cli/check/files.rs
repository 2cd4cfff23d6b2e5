//! The check of two files: their kernels are paired, and each pair is proved.

use std::collections::HashSet;
use std::path::Path;

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::Obligation;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_import::coreir::Latencies;
use cgra_tv_import::halide::Layout;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_validate::{Rtl, Validator};
use itertools::Itertools;
use rayon::prelude::*;

use super::{Finding, Findings, Options, Setting, of_aha};
use crate::cli::aha::{self, RouteFiles};
use crate::cli::file::File;
use crate::cli::{chain, rtl, summary};
use crate::html::Family;
use crate::step::{self, Selection};
use crate::unchecked::Unchecked;
use crate::{baseline, fingerprint};

pub fn of_files(
    options: &Options,
    [before_file, after_file]: [&Path; 2],
    latency_file: Option<&Path>,
    validator: Validator,
) -> Result<Findings> {
    let (architecture, started) = (validator.architecture, validator.prover.started());
    let texts = [Text::read(before_file)?, Text::read(after_file)?];
    if texts.iter().any(|text| aha::is_netlist(text) || aha::is_route(text)) {
        let [packed, route] = texts;
        let files = RouteFiles::find(packed, route)?;
        return of_aha(options, validator, |checker| Ok(vec![checker.route(&files, |_| Ok(()))?]));
    }
    let (before, after) = rayon::join(|| File::parse(&texts[0], architecture), || File::parse(&texts[1], architecture));
    let (before, after) = (before?, after?);
    // A whole design also holds its kernels, for a file of kernels or for `--kernel`.
    let wants_kernels = before.is_coreir() && (!before.is_whole_design() || options.common.kernel.is_some());
    if after.is_whole_design() && !wants_kernels {
        return of_aha(options, validator, |checker| Ok(vec![checker.design(Some(&before), after.text, None)?]));
    }
    let latency_text = latency_file.map(Text::read).transpose()?;
    let latencies = latency_text.as_ref().map(Latencies::parse).transpose()?;
    if latencies.is_some() && !after.is_coreir() {
        return Err(Error::usage("--latencies is for CoreIR; our own stages state their timing"));
    }
    // One design has had its clock running while it was read, and `--rtl` shares it. Of several, each has its own.
    let prover = if after.is_one_design() { &started } else { validator.prover };
    let validator = Validator { latencies: latencies.as_ref(), prover, ..validator };
    let pairs = pairs(&before, &after, options.common.kernel.as_deref())?;
    let mut rtl = options.proving.rtl.as_deref().map(|folder| Rtl::open(folder, validator)).transpose()?;
    let bitstream = |name: &str| match after.kernel(name)?.body {
        Body::Bitstream(bitstream) => Ok(bitstream),
        _ => Err(Error::in_file(after_file, "--rtl needs a bitstream here")),
    };
    let loaded: Vec<_> =
        pairs.iter().filter_map(|pair| pair.1).filter(|_| rtl.is_some()).map(bitstream).try_collect()?;
    // With `--kernel`, no caller is checked, and the rest of the module is not looked at.
    let checked = if options.common.kernel.is_none() { before.artefacts() } else { &[] };
    let selection = Selection::of(checked);
    let progress = crate::progress::bar(pairs.len());
    let examine = |&(name, counterpart): &(&str, Option<&str>)| {
        progress.set_message(name.to_string());
        let finding = examine(options, validator, &selection, (&before, name), (&after, counterpart), latency_file);
        progress.inc(1);
        finding
    };
    let examined: Vec<Result<Findings>> = pairs.par_iter().with_max_len(1).map(examine).collect();
    let mut found = Findings::default();
    for own in examined {
        let Findings { findings, unchecked, .. } = own?;
        found.findings.extend(findings);
        found.unchecked.extend(unchecked);
    }
    let lost = if after.is_coreir() { Vec::new() } else { step::compare_exports(checked, after.artefacts())? };
    found
        .findings
        .extend(lost.into_iter().map(|check| Finding::new(check, format!("the compiler of {}", after.text.name()))));
    if let Some(Finding { check, .. }) = found.findings.first_mut().filter(|_| after.layouts.is_empty()) {
        check.verdict.remarks_mut().notes.extend(before.layouts.iter().filter_map(Layout::note));
    }
    let Some(rtl) = &mut rtl else { return Ok(found) };
    if validator.skips.names("rtl") {
        found.unchecked.push(Unchecked::on_request("rtl"));
    } else if found.findings.iter().any(|finding| finding.check.verdict.status() == cgra_tv_check::Status::Refuted) {
        found.unchecked.push(Unchecked { stage: "rtl".into(), reason: "the bitstream is refuted".into() });
    } else {
        progress.set_message("rtl");
        for bitstream in &loaded {
            found.findings.push(Finding::new(rtl.check(bitstream)?, rtl::CULPRIT.into()));
        }
        found.systems = options.emit.as_ref().map(|_| rtl.systems());
    }
    Ok(found)
}

/// Each kernel of `before`, with its counterpart if it has one.
fn pairs<'a>(before: &'a File, after: &'a File, chosen: Option<&str>) -> Result<Vec<(&'a str, Option<&'a str>)>> {
    let later = after.select(None)?;
    let later_names: HashSet<&str> = later.iter().copied().collect();
    // Where a file holds both, the plain name is still unmapped.
    let counterpart = |name: &str| {
        let mapped = later_names.get(&*format!("{name}_mapped")).filter(|_| after.is_coreir());
        mapped.or_else(|| later_names.get(name)).copied()
    };
    let mut pairs = before.select(chosen)?.into_iter().map(|name| (name, counterpart(name))).collect_vec();
    if pairs.iter().all(|(_, counterpart)| counterpart.is_none()) {
        let [ours, theirs] = [pairs.iter().map(|pair| pair.0).collect(), later]
            .map(|names: Vec<&str>| names.iter().map(|name| name.escape_debug()).join(", "));
        let message = format!(
            "no function or kernel in common: {} has {ours}, and {} has {theirs}",
            before.text.name(),
            after.text.name()
        );
        return Err(Error::usage(message));
    }
    pairs.retain(|(_, counterpart)| counterpart.is_some() || !after.is_one_design());
    Ok(pairs)
}

/// One for each link of an application, and none for a private function that is gone.
fn examine(
    options: &Options,
    validator: Validator,
    selection: &Selection,
    (before, name): (&File, &str),
    (after, counterpart): (&File, Option<&str>),
    latency_file: Option<&Path>,
) -> Result<Findings> {
    let validator = Validator { prover: &validator.prover.started(), ..validator };
    let after_file = Path::new(after.text.name());
    let stage = if after.is_coreir() { Stage::Mapped } else { Stage::Source };
    let mut finding = Finding::new(Check::absent(name, stage), format!("the compiler of {}", after.text.name()));
    let (earlier, later) = (before.kernel(name), counterpart.map(|name| after.kernel(name)).transpose());
    if let (Ok(earlier), Ok(Some(later)), Some(_)) = (&earlier, &later, &options.html) {
        finding.setting = Setting {
            start: Some(earlier.stage()),
            family: Family::of(earlier.is_application()),
            unchecked: Vec::new(),
            placed: chain::placed([(earlier, &options.before), (later, after_file)], validator),
        };
    }
    let later = cgra_tv_import::halide::require_comparable(&before.layouts, &after.layouts).and(later);
    match (earlier, later) {
        (Ok(earlier), Ok(later)) if selection.skips(&earlier, later.as_ref()) => return Ok(Findings::default()),
        (Ok(earlier), Ok(None)) => finding.fingerprint = fingerprint::of_sides([&earlier], validator.architecture),
        (Ok(earlier), Ok(Some(later))) if earlier.is_application() && later.is_application() => {
            let found = |chain::Link { check, stages, transcript, fingerprint }| Finding {
                fingerprint,
                setting: Setting::default(),
                suffix: format!(".{}", check.stage),
                check,
                pass: culprit(&earlier, stages).unwrap_or(finding.pass.clone()),
                obligation: transcript
                    .filter(|script| !script.is_empty())
                    .map(|smtlib| Obligation { smtlib, btor2: None }),
            };
            let chain::Chain { links, skipped, .. } =
                chain::prove(validator, &earlier, &later, after_file, options.emit.is_some())?;
            let is_left = |stage: &Stage| {
                *stage <= later.stage() && links.iter().all(|link| link.stages[1] < *stage || *stage <= link.stages[0])
            };
            let unchecked = earlier.later_stages().into_iter().filter(is_left).map(|stage| stage.to_string()).collect();
            let mut findings = links.into_iter().map(found).collect_vec();
            if let Some(first) = findings.first_mut() {
                first.setting = Setting { unchecked, ..finding.setting };
            }
            return Ok(Findings { unchecked: skipped, ..findings.into() });
        }
        (Ok(_), Ok(Some(later))) if let Some(skipped) = Unchecked::link(validator.skips, later.stage()) => {
            return Ok(Findings { unchecked: vec![skipped], ..Findings::default() });
        }
        (Ok(earlier), Ok(Some(later))) => {
            finding.check = validator.check(&earlier, &later, |comparison| {
                finding.obligation = options.emit.as_ref().map(|_| comparison.obligation())
            })?;
            summary::add_replay(
                &mut finding.check,
                after_file,
                counterpart.filter(|_| after.has_several()),
                latency_file,
                &options.common,
            );
            if baseline::is_undecided(&finding.check) {
                finding.fingerprint = fingerprint::of_sides([&earlier, &later], validator.architecture);
            }
            finding.pass = culprit(&earlier, [earlier.stage(), later.stage()])
                .filter(|_| !after.is_coreir())
                .unwrap_or(finding.pass);
        }
        (earlier, later) => {
            let verdicts: Vec<Verdict> =
                [earlier.err(), later.err()].into_iter().flatten().map(Verdict::from_error).try_collect()?;
            finding.check = Check::new(name, stage, verdicts[0].clone());
        }
    }
    Ok(vec![finding].into())
}

/// The passes of ours that take `design` from one stage to another.
fn culprit(design: &Artefact, [from, to]: [Stage; 2]) -> Option<String> {
    match design.later_stages().into_iter().filter(|&stage| from < stage && stage <= to).map(Stage::pass).collect_vec()
        [..]
    {
        [] => None,
        [only] => Some(only.into()),
        [first, .., last] => Some(format!("a pass from {first} to {last}")),
    }
}
