//! Garnet's Verilog, as a host configures it, against a design: the whole array, or the core of one memory.

use std::collections::btree_map::{BTreeMap, Entry as Known};

use cgra_tv_check::lockstep::{Configured, Host, Pair, Path};
use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_explain::report::Check;
use cgra_tv_import::aha::garnet::{self, Verilog};
use cgra_tv_infer::lockstep::falsify;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;

use crate::Validator;
use crate::entry::Entry;
use crate::request::{Report, Request};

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

/// `paths` locate a failure.
pub(crate) fn decide(pair: Pair, paths: &[Path], prover: &Prover) -> Result<Verdict> {
    let configured = &mut Configured::new(pair.hierarchy, pair.host, prover.deadline())?;
    let mismatch = match pair.prove(configured, prover)? {
        Ok(proved) => return Ok(proved.into()),
        Err(mismatch) => mismatch,
    };
    let Some(failure) = falsify(pair, configured, &mismatch, prover.deadline())? else { return Err(mismatch.doubt) };
    let verdict = cgra_tv_explain::lockstep::refutation(pair, configured, &failure, paths)?;
    let Host { input_cycle, output_cycle, .. } = *pair.host;
    let late = &Host { input_cycle: input_cycle + 1, output_cycle: output_cycle + 1, ..pair.host.clone() };
    let quick = &prover.unrecorded().within(prover.timeout() / 4);
    let is_right_late = matches!(Pair { host: late, ..pair }.prove(configured, quick), Ok(Ok(_)));
    Ok(verdict.with_notes(is_right_late.then(|| LATE.into())))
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
