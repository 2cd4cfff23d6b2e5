//! Which of Neura's passes is to blame for a refutation, as far as the files between the two ends show it. No verdict rests on those.

use std::path::{Path, PathBuf};

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::ir::Op;
use cgra_tv_import::neura::Form;
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::files::body;
use crate::Validator;
use crate::dumps;
use crate::file::File;

const MAPPER: &str = "map-to-accelerator";
const CODE_GENERATOR: &str = "generate-code";
/// The pass before the mapper.
const LAST_LOWERING: &str = "insert-data-mov";

/// `form` is that of the later side, unless it is instructions.
pub fn guilty_pass(
    validator: Validator,
    name: &str,
    source: &Op,
    [before, after]: [&Path; 2],
    form: Option<Form>,
) -> Option<String> {
    let last = match form {
        None if Form::of(source) == Some(Form::Mapped) => return Some(CODE_GENERATOR.into()),
        None => CODE_GENERATOR,
        Some(Form::Mapped) => MAPPER,
        Some(_) => return None,
    };
    // Each file between, with the pass that made it.
    let mut steps: Vec<(String, PathBuf)> = dumps::in_order(&before.with_file_name("dumps")).unwrap_or_default();
    steps.truncate(steps.iter().position(|(pass, _)| pass == LAST_LOWERING).map_or(0, |last| last + 1));
    let has_lowered = !steps.is_empty() || source.walk().any(|op| op.name == "neura.data_mov");
    let mapped = Some(after.with_file_name("mapped.mlir")).filter(|own| form.is_none() && own.is_file());
    steps.extend(mapped.clone().map(|own| (MAPPER.into(), own)));

    let assumptions = &validator.assumptions.clone().with(Assumption::NoAlias);
    let validator = Validator { assumptions, prover: &validator.prover.unrecorded(), ..validator };
    let status = |path: &Path| {
        let text = Text::read(path).ok()?;
        let file = File::parse(&text, validator.architecture).ok()?;
        let later = file.artefacts().iter().find(|own| own.name == name).and_then(body)?;
        validator.check_neura_step(name, [source, later]).ok().as_ref().map(Verdict::status)
    };
    // Faults are most often in the last steps, so those are looked at first.
    let failing = steps
        .iter()
        .rev()
        .map(|(_, path)| status(path))
        .take_while_inclusive(|own| *own == Some(Status::Refuted))
        .collect_vec();
    let wrong = failing.iter().filter(|own| **own == Some(Status::Refuted)).count();
    let pass = steps.get(steps.len() - wrong).map_or(last, |(pass, _)| pass);
    let follows_right_file = failing.last().is_none_or(|own| matches!(own, Some(Status::Proved | Status::Refuted)));
    let is_one_step = match pass {
        CODE_GENERATOR => mapped.is_some(),
        _ => has_lowered,
    };
    (follows_right_file && is_one_step).then(|| pass.into())
}
