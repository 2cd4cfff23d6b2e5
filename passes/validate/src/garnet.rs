//! Garnet's Verilog, as a host configures it, against a design: the whole array, or the core of one memory.

use std::collections::btree_map::{BTreeMap, Entry as Known};

use cgra_tv_check::bugs::{Bug, Bugs};
use cgra_tv_check::lockstep::{Configured, Host, Pair, Path};
use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_explain::lockstep::{Mend, refutation};
use cgra_tv_explain::report::Check;
use cgra_tv_import::aha::garnet::{self, Verilog};
use cgra_tv_infer::lockstep::falsify;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_ir::system::hierarchy::Hierarchy;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::Validator;
use crate::entry::Entry;
use crate::request::{Report, Request};

const HIDDEN: &str = "all else is proved, but a fault hides those that reach the outputs only through it";
const LATE: &str = "it is proved for a host that sends its inputs one cycle later after the flush, and its outputs then come \
                    one cycle later too";

/// The entry for what `decide` finds with each back end. It has a clock of its own.
pub(crate) fn check(
    validator: Validator,
    name: &str,
    mut decide: impl FnMut(&Prover) -> Result<Verdict>,
) -> Result<Check> {
    let entry = Entry { name, stage: "rtl", assumptions: validator.assumptions };
    entry.decide(validator.prover, |prover| cross_check(prover, |prover| decide(&prover.started())))
}

/// A refutation comes with what gets round its fault.
fn judge(pair: Pair, configured: &mut Configured, paths: &[Path], prover: &Prover) -> Result<(Verdict, Mend)> {
    let mismatch = match pair.prove(configured, prover)? {
        Ok(proved) => return Ok((proved.into(), Mend::default())),
        Err(mismatch) => mismatch,
    };
    let Some(failure) = falsify(pair, configured, &mismatch, prover.deadline())? else { return Err(mismatch.doubt) };
    refutation(pair, configured, &failure, paths)
}

/// `paths` locate a failure.
pub(crate) fn decide(pair: Pair, paths: &[Path], prover: &Prover) -> Result<Verdict> {
    let configured = &mut Configured::new(pair.hierarchy, pair.host, prover.deadline())?;
    let (verdict, _) = judge(pair, configured, paths, prover)?;
    let Host { input_cycle, output_cycle, .. } = *pair.host;
    let late = &Host { input_cycle: input_cycle + 1, output_cycle: output_cycle + 1, ..pair.host.clone() };
    let quick = &prover.unrecorded().within(prover.timeout() / 4);
    let is_right_late =
        verdict.is_refuted() && matches!(Pair { host: late, ..pair }.prove(configured, quick), Ok(Ok(_)));
    Ok(verdict.with_notes(is_right_late.then(|| LATE.into())))
}

/// Gets round each fault that is found, and asks again. Failures that are blamed on one line are one bug.
pub(crate) fn bugs(
    netlist: &ScheduledNetlist,
    mut hierarchy: Hierarchy,
    mut host: Host,
    paths: &[Path],
    prover: &Prover,
) -> Bugs {
    let mut bugs = Bugs::default();
    bugs.incomplete = loop {
        bugs.rounds += 1;
        let judged = Configured::new(&hierarchy, &host, prover.deadline()).and_then(|mut configured| {
            judge(Pair { netlist, hierarchy: &hierarchy, host: &host }, &mut configured, paths, prover)
        });
        let (verdict, mend) = match judged {
            Ok((Verdict::Proved(_), _)) => break Some(HIDDEN.into()),
            Ok(refuted) => refuted,
            Err(error) => break Some(format!("with these faults mended, {}", error.message)),
        };
        if bugs.found.iter().all(|known| known.verdict.place() != verdict.place()) {
            bugs.found.push(Bug::of(verdict));
        }
        if !mend.apply(&mut hierarchy, &mut host) {
            break Some("the last fault cannot be mended".into());
        }
    };
    bugs
}

/// Each memory that `text` lists, against its core with its registers.
pub(crate) fn check_cores(validator: Validator, request: &Request, text: &Text) -> Result<Report> {
    let folder = request.rtl.filter(|_| request.latencies.is_none());
    let verilog =
        Verilog::open(folder.ok_or_else(|| Error::usage("a list of memories needs --rtl, and no --latencies"))?)?;
    let (mut modules, mut report) = (BTreeMap::new(), Report::default());
    for core in garnet::cores(text)?.iter().filter(|core| request.kernel.is_none_or(|name| name == core.name())) {
        let check = check(validator, core.name(), |prover| {
            let hierarchy = match modules.entry(core.module()) {
                Known::Occupied(known) => known.into_mut(),
                Known::Vacant(new) => {
                    new.insert(verilog.read(core.module(), validator.assumptions, prover.deadline())?)
                }
            };
            let (netlist, host) = &core.model()?;
            let verdict = decide(Pair { netlist, hierarchy, host }, &[], prover)?;
            // The model says where it does not vouch for the hardware, and a failure may bear that out.
            Ok(verdict.with_notes(netlist.caveat.iter().map(|caveat| caveat.message.clone())))
        })?;
        report.append(Report::of_aha(Check { culprit: format!("{}, with its registers,", core.module()), ..check }));
    }
    Ok(report)
}
