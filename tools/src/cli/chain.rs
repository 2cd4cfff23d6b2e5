//! An application is proved link by link, through the stages that `compile` left beside the later file.
//!
//! A stage whose file is missing is compiled anew. No file is trusted, and a wrong one fails its own link.

use std::path::Path;

use cgra_tv_core::error::Result;
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::text::Text;
use cgra_tv_dialects::{Artefact, Body, Stage, mlir};
use cgra_tv_lower::Lowering;
use cgra_tv_validate::Validator;

use crate::html::Placed;

pub struct Link {
    pub check: Check,
    pub stages: [Stage; 2],
    /// The questions that were asked, as SMT-LIB, if they are wanted.
    pub transcript: Option<String>,
}

/// Stops at the first link that is not proved.
pub fn prove(
    validator: Validator,
    before: &Artefact,
    after: &Artefact,
    after_file: &Path,
    records: bool,
) -> Result<Vec<Link>> {
    let link = |before: &Artefact, after: &Artefact| {
        let recording = records.then(|| validator.prover.recording());
        let check = Validator { prover: recording.as_ref().unwrap_or(validator.prover), ..validator }.check(
            before,
            after,
            |_| (),
        )?;
        let transcript = recording.filter(|_| check.verdict == Verdict::Proved).map(|prover| prover.into_transcript());
        Ok(Link { check, stages: [before.stage(), after.stage()], transcript })
    };
    let lowering = Lowering::new(validator.architecture, validator.approximate);
    let (mut links, mut present, mut is_guessed) = (Vec::new(), before.clone(), false);
    for stage in before.later_stages().into_iter().filter(|&stage| stage < after.stage()).map(Some).chain([None]) {
        let next = match stage {
            None => after.clone(),
            Some(stage) => match left_beside(after_file, &before.name, stage, validator)? {
                Some(found) => found,
                None => {
                    is_guessed = true;
                    let Ok(lowered) = lowering.lower(&present, stage) else { return Ok(vec![link(before, after)?]) };
                    lowered
                }
            },
        };
        let last: Link = link(&present, &next)?;
        let verdict = last.check.verdict;
        links.push(last);
        if verdict != Verdict::Proved {
            // A guess that does not fit says nothing against the later file.
            let direct = is_guessed.then(|| link(before, after)).transpose()?;
            return Ok(direct.filter(|direct| direct.check.verdict != verdict).map_or(links, |direct| vec![direct]));
        }
        present = next;
    }
    Ok(links)
}

/// What to draw for a check: the later side if it has tiles, or else the stage that a bitstream was made from.
pub fn placed(sides: [(&Artefact, &Path); 2], validator: Validator) -> Option<Placed> {
    let own = |(artefact, file): (&Artefact, &Path)| match &artefact.body {
        Body::Design(design) if design.stage.is_placed() => {
            Some(Placed { design: design.clone(), file: file.display().to_string() })
        }
        _ => None,
    };
    let [before, after @ (later, file)] = sides;
    own(after).or_else(|| own(before)).or_else(|| {
        let beside =
            (later.stage() == Stage::Bitstream).then(|| left_beside(file, &later.name, Stage::Retimed, validator))?;
        own((&beside.ok()??, &file.with_file_name("retimed.mlir")))
    })
}

fn left_beside(file: &Path, name: &str, stage: Stage, validator: Validator) -> Result<Option<Artefact>> {
    let path = file.with_file_name(format!("{stage}.mlir"));
    if !path.is_file() {
        return Ok(None);
    }
    let found = Artefact::all_in(&mlir::parse(&Text::read(&path)?)?, validator.architecture)?;
    Ok(found.into_iter().find(|artefact| artefact.name == name && artefact.stage() == stage))
}
