//! Two files, of which the later is a dataflow graph.

use std::path::Path;

use cgra_tv_check::mapping::Source;
use cgra_tv_check::tokens::{Serial, convention, signature};
use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::has_narrow_pointers;
use cgra_tv_explain::replay::Replay;
use cgra_tv_explain::report::Check;
use cgra_tv_import::{Artefact, handshake, riptide};
use cgra_tv_infer::tokens::Ranks;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Caller;
use cgra_tv_ir::term::Terms;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tokens::TokenNetwork;
use itertools::Itertools;

use super::{CAPACITY, STAGE, decision};
use crate::Validator;
use crate::entry::Entry;
use crate::file::File;
use crate::mapping::files::{body, kernel_in};
use crate::request::{Report, Request};
use crate::unchecked::Unchecked;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    RipTide,
    Handshake,
}

impl Format {
    pub fn of(text: &Text) -> Option<Self> {
        riptide::is_graph(text)
            .then_some(Self::RipTide)
            .or_else(|| handshake::is_handshake(text).then_some(Self::Handshake))
    }
}

fn mlir(text: &Text) -> Result<File<'_>> {
    handshake::require_generic_form(text)?;
    File::parse(text, &Default::default())
}

/// The one that `run` executes, if `text` has any. Of several, that is the one which no other uses.
pub fn only_network(text: &Text, kernel: Option<&str>) -> Result<Option<TokenNetwork>> {
    match Format::of(text) {
        None => Ok(None),
        Some(Format::RipTide) => riptide::parse(text).map(|own| Some(own.1)),
        Some(Format::Handshake) => {
            let file = mlir(text)?;
            let (names, all) =
                (file.select(kernel)?, file.artefacts().iter().filter_map(|own| Some((&*own.name, body(own)?))));
            let all = all.filter(|own| own.1.name == handshake::FUNCTION);
            let used = all.clone().flat_map(|own| own.1.children()).filter_map(handshake::callee).collect_vec();
            let mut tops = all.filter(|own| names.contains(&own.0) && (kernel.is_some() || !used.contains(&own.0)));
            match (tops.next(), tops.next()) {
                (Some((_, function)), None) => handshake::read(function).map(Some),
                _ => Err(Error::in_file(
                    file.path(),
                    format!("choose a handshake function with --kernel, among {}", file.names().join(", ")),
                )),
            }
        }
    }
}

pub fn check(validator: Validator, request: &Request, texts: &[Text; 2], format: Format) -> Result<Report> {
    if request.rtl.is_some() || request.latencies.is_some() {
        return Err(Error::usage("--latencies and --rtl are not for a dataflow graph"));
    } else if Format::of(&texts[0]) == Some(Format::RipTide) {
        return Err(Error::bad_input(&texts[0].whole(), "the earlier side must be MLIR"));
    }
    let (before, after, mut report) = (mlir(&texts[0])?, &texts[1], Report::default());
    if format == Format::RipTide {
        let own = riptide::parse(after).map(|own| own.0).ok().filter(|own| before.names().contains(&&**own));
        let (name, function) = kernel_in(&before, request.kernel.or(own.as_deref()))?;
        report.checks.push(entry(validator, after, (name, None), function, || Ok(riptide::parse(after)?.1))?);
    } else {
        let (later, names) = (mlir(after)?, before.select(request.kernel)?);
        let (mut earlier, mut others) = (before.artefacts().to_vec(), later.artefacts().to_vec());
        [&mut earlier, &mut others].into_iter().for_each(|side| side.retain(|own| names.contains(&&*own.name)));
        // One that is unchanged passes as any other function does.
        let graph = |own: &Artefact| body(own).is_some_and(|own| own.name == handshake::FUNCTION);
        let is_unchanged = |new: &Artefact| {
            let old = before.artefacts().iter().find(|own| own.name == new.name);
            old.and_then(body).zip(body(new)).is_some_and(|(old, new)| old.is_same_as(new))
        };
        let has_unchanged = others.iter().any(|own| graph(own) && is_unchanged(own));
        for new in others.extract_if(.., |own| graph(own) && !is_unchanged(own)) {
            let old = earlier.extract_if(.., |own| own.name == new.name).next();
            let Some((old, function)) = old.as_ref().and_then(body).zip(body(&new)) else { continue };
            let kernel = later.has_several().then_some(&*new.name);
            report.checks.push(entry(validator, after, (&new.name, kernel), old, || handshake::read(function))?);
        }
        if report.checks.is_empty() && !has_unchanged {
            let [ours, theirs] = [&before, &later].map(|file| file.names().join(", "));
            return Err(Error::usage(format!(
                "no handshake function in common: the earlier file has {ours}, and the later has {theirs}"
            )));
        }
        report.checks.extend(validator.check_step(&earlier, &others, None)?);
    }
    report.checks.iter_mut().for_each(|own| own.culprit = format!("the compiler of {}", after.name()));
    report.unchecked.extend(validator.skips.names(CAPACITY).then(|| Unchecked::on_request(CAPACITY)));
    Ok(report)
}

/// `read` runs once for each back end. `kernel` is what a replay must choose.
fn entry(
    validator: Validator,
    file: &Text,
    (name, kernel): (&str, Option<&str>),
    before: &Op,
    read: impl Fn() -> Result<TokenNetwork> + Sync,
) -> Result<Check> {
    let entry = Entry { name, stage: STAGE, assumptions: validator.assumptions };
    let mut check = entry.decide(&validator.prover.started(), |prover| {
        cross_check(prover, |prover| decide(&Validator { prover, ..validator }, name, before, read()?))
    })?;
    let file = Path::new(file.name());
    Replay { file, kernel, architecture: None, binding: None, latencies: None, approximate: false }.add_to(&mut check);
    Ok(check)
}

fn decide(validator: &Validator, name: &str, before: &Op, mut network: TokenNetwork) -> Result<Verdict> {
    let t = &Terms::default();
    if before.name != handshake::FUNCTION {
        let caller = Caller { has_narrow_pointers: has_narrow_pointers(before), ..Caller::default() };
        let (source, caveats) = validator.flat_source_for(t, before, caller)?;
        network.wrap_addresses(source.address_bits(convention().word_stride));
        return Ok(caveats.applied_to(decision::decide(validator, t, name, &source, &network)?));
    }
    let earlier = &handshake::read(before)?;
    let schedule = decision::schedule(earlier, &earlier.unbounded(), &Ranks::plain(earlier), validator.prover)?;
    decision::decide(
        validator,
        t,
        name,
        &Source::Network(&Serial::check(earlier, &schedule)?, &signature(earlier)),
        &network,
    )
}
