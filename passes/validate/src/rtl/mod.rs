//! The Verilog in a folder, loaded with a bitstream, against the model of the array.
//!
//! Each kind of tile is proved once for all configurations, and the top level's wires are compared. What differs
//! is proved again as this bitstream configures it, in the tiles that the design uses. What still differs is a
//! doubt, which only a run of the whole configured array can turn into a refutation.

mod array;
mod cache;
mod compose;
mod correspondence;
mod explanation;
mod floats;
mod hardware;
mod kernel;
mod loading;
mod waveform;
mod witness;

use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_core::error::{Error, Place, Result};
use cgra_tv_core::fabric::rtl::{self as model, TESTBENCH};
use cgra_tv_core::fabric::{Architecture, Bitstream, IoMode, Tile};
use cgra_tv_core::prover::Prover;
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_core::system::hazards;
use cgra_tv_core::term::Op;
use cgra_tv_core::text::Text;
use itertools::Itertools;

use cache::Cache;
use compose::Configured;
use hardware::Hardware;

const EXTENSIONS: [&str; 6] = ["v", "sv", "vh", "svh", "hex", "mem"];

pub struct Rtl<'a> {
    folder: PathBuf,
    files: Vec<(String, Text)>,
    architecture: &'a Architecture,
    /// During a check, with one back end.
    prover: Prover,
    explaining: &'a cgra_tv_core::explain::Options,
    cache: Cache,
    /// Read when the cache first fails to answer.
    hardware: Option<Hardware>,
    /// The same for each back end, between checks.
    readings: std::collections::HashMap<String, Hardware>,
}

/// A difference that the design may exercise.
struct Doubt {
    tile: Tile,
    reason: String,
    /// The input of the tile that is wired wrongly, if that is the difference.
    wire: Option<String>,
}

impl<'a> Rtl<'a> {
    pub fn open(folder: &Path, validator: crate::Validator<'a>) -> Result<Self> {
        let crate::Validator { architecture, prover, explaining, .. } = validator;
        let entries: Vec<_> =
            std::fs::read_dir(folder).and_then(Iterator::collect).map_err(|error| Error::in_file(folder, error))?;
        let is_verilog = |name: &String| {
            !name.contains(TESTBENCH)
                && !name.starts_with("tb_")
                && !name.contains("_tb.")
                && !name.starts_with('.')
                && name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&end))
        };
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).filter(is_verilog).sorted();
        let files: Vec<_> = names.map(|name| Text::read(&folder.join(&name)).map(|text| (name, text))).try_collect()?;
        if files.is_empty() {
            return Err(Error::in_file(folder, "holds no Verilog; `cgra-tv rtl -o DIR` writes it"));
        }
        Ok(Self {
            cache: Cache::new(&files, architecture, prover)?,
            folder: folder.into(),
            files,
            architecture,
            prover: prover.clone(),
            explaining,
            hardware: None,
            readings: Default::default(),
        })
    }

    /// The bitstream has kept the rules of its own stage. Fails only on bad input.
    pub fn check(&mut self, bitstream: &Bitstream) -> Result<Check> {
        let started = Instant::now();
        let all = self.prover.clone();
        let check = all.cross_check(|prover| {
            if let Some(notes) = self.cache.proof(None).or_else(|| self.cache.proof(Some(bitstream))) {
                let notes = notes.into_iter().chain(["this Verilog was proved before, and is unchanged".into()]);
                return Ok(Check::proved().with_notes(notes));
            }
            let name = prover.backends()[0].name();
            (self.prover, self.hardware) = (prover.clone(), self.readings.remove(name));
            let check = self.prove(bitstream);
            self.readings.extend(self.hardware.take().map(|hardware| (name.into(), hardware)));
            check
        });
        self.prover = all;
        let mut check = check?;
        (check.name, check.stage, check.seconds) =
            (bitstream.interface.name.clone(), "rtl".into(), started.elapsed().as_secs_f64());
        Ok(check.explained(self.explaining))
    }

    /// Each kind of tile in BTOR2, as it was read and as the model has it, with a name for its file.
    pub fn systems(&mut self) -> Result<Vec<(String, String)>> {
        if self.readings.is_empty() {
            self.read()?;
        }
        Ok(self.hardware.iter().chain(self.readings.values()).take(1).flat_map(Hardware::systems).collect())
    }

    fn read(&mut self) -> Result<()> {
        if self.hardware.is_none() {
            self.hardware = Some(Hardware::read(&self.folder, &self.files, self.architecture, &self.prover)?);
        }
        Ok(())
    }

    fn prove(&mut self, bitstream: &Bitstream) -> Result<Check> {
        self.read()?;
        let hardware = self.hardware.as_ref().expect("just read");
        let warnings = hardware.differences();
        let check = if warnings.is_empty() { Check::proved() } else { self.prove_configured(hardware, bitstream)? };
        if check.verdict != Verdict::Proved {
            return Ok(check);
        }
        let scope = (!warnings.is_empty()).then_some(bitstream);
        let check = check.with_notes(
            warnings.iter().map(|warning| format!("warning: {warning}, but this design does not exercise that")),
        );
        let spellings = self.files.iter().flat_map(|(name, text)| {
            hazards::in_text(text.contents()).map(move |(kind, line)| hazards::warning(name, line, kind))
        });
        let check = check.with_notes(hardware.doubts.iter().cloned().chain(spellings));
        self.cache.keep(scope, &check.notes);
        Ok(check)
    }

    fn prove_configured(&self, hardware: &Hardware, bitstream: &Bitstream) -> Result<Check> {
        let pads = bitstream
            .interface
            .outputs
            .iter()
            .map(|port| model::pad(port.tile, port.network(), IoMode::Output))
            .collect_vec();
        let [mut wanted, mut given] =
            [&hardware.model, &hardware.verilog].map(|array| Configured::new(array, &bitstream.writes));
        let (reference, used) = wanted.whole(&pads)?;
        let roots = reference.states.iter().filter_map(|state| state.next).chain(reference.outputs.values().copied());
        let applied = reference.terms.cone(roots).into_iter().map(|term| reference.terms.op(term)).collect_vec();
        if let Some((unit, fault)) = hardware.float_faults.iter().find(|(unit, _)| applied.contains(&Op::Apply(*unit)))
        {
            return Err(Error::broken_rule(&self.place_of(unit.name(), "y"), fault));
        }
        let (mut doubts, deadline) = (Vec::new(), Instant::now() + self.prover.timeout());
        for (port, pad) in
            bitstream.interface.outputs.iter().zip(&pads).filter(|(_, pad)| hardware.is_pad_miswired(pad))
        {
            doubts.push(Doubt {
                tile: port.tile,
                reason: format!("{pad} of {} is not driven by its tile", model::TOP),
                wire: Some(pad.clone()),
            });
        }
        for (&tile, ports) in &used {
            let miswired = hardware.miswired(tile);
            let doubt = |reason, wire| Doubt { tile, reason, wire };
            if let Some(port) = miswired.iter().find(|port| ports.inputs.contains(*port)) {
                doubts.push(doubt(
                    format!("{port} of {} is wired wrongly", model::instance_name(tile)),
                    Some(port.clone()),
                ));
            } else if !miswired.is_empty() || hardware.is_unproved(tile) {
                let [old, new] = [wanted.tile(tile, &ports.outputs)?, given.tile(tile, &ports.outputs)?];
                let difference = correspondence::prove_configured(&old, &new, &self.prover, deadline);
                doubts.extend(difference.map(|signal| {
                    doubt(
                        format!(
                            "as configured, {signal} of {} is not shown to follow the register or wire of that name in the model",
                            model::instance_name(tile)
                        ),
                        None,
                    )
                }));
            }
        }
        let Some(first) = doubts.first() else { return Ok(Check::proved()) };
        let (actual, _) = given.whole(&pads)?;
        let sides =
            witness::Sides { interface: &bitstream.interface, systems: [&reference, &actual], prover: &self.prover };
        if let Some(failure) = sides.failure() {
            let mut check = self.refutation(hardware, waveform::record(&sides, &failure, &doubts), &doubts);
            let (by_cycle, is_telling) = explanation::by_cycle(&sides, &failure, self.explaining);
            if !is_telling || matches!(failure.stimulus, witness::Stimulus::Chosen(_)) {
                let (quick, name) = (
                    self.prover.within(self.prover.timeout() / 60),
                    check.incident.iter().map(|own| &own.pixel).join(""),
                );
                let of_all_samples =
                    kernel::compare(bitstream, &actual, self.architecture, &quick).and_then(|check| check.problem);
                check.problem = of_all_samples
                    .or_else(|| explanation::problem(&sides, &failure, &name, self.explaining).map(Box::new));
            }
            check.explanation = Some(by_cycle);
            return Ok(check);
        } else if kernel::compare(bitstream, &actual, self.architecture, &self.prover)
            .is_some_and(|check| check.verdict == Verdict::Proved)
        {
            return Ok(Check::proved());
        }
        Err(Error::unmodelled(
            &Place::in_file(&self.folder),
            format!("{}, though no wrong output was found", first.reason),
        ))
    }

    fn refutation(&self, hardware: &Hardware, recording: waveform::Recording, doubts: &[Doubt]) -> Check {
        let waveform::Recording { mut incident, parting, text } = recording;
        let (tile, path) =
            parting.as_ref().map_or((doubts[0].tile, doubts[0].wire.clone().unwrap_or_default()), |parting| {
                (parting.tile, parting.signal.clone())
            });
        let doubt = doubts.iter().find(|doubt| doubt.tile == tile).unwrap_or(&doubts[0]);
        let is_wire = doubt.wire.is_some() || hardware.miswired(tile).contains(&path);
        let (module, local) = match is_wire {
            true => (model::TOP, model::instance_name(tile)),
            false => (hardware.module_of(tile, &path), path.rsplit('.').next().unwrap_or_default().into()),
        };
        let signal = format!("{}.{path}", model::instance_name(tile));
        let values = parting.map_or(String::new(), |parting| {
            format!(" is {} in cycle {}, but should be {}", parting.values[1], parting.cycle, parting.values[0])
        });
        (incident.tile, incident.unit) = (Some(tile), Some(format!("module {module}: {signal}{values}")));
        (incident.module, incident.signal) = (Some(module.into()), Some(signal));
        let miswired = hardware
            .miswired(tile)
            .into_iter()
            .map(|port| format!("{port} of {} is wired wrongly", model::instance_name(tile)))
            .next();
        let reason = if doubt.wire.is_some() {
            doubt.reason.clone()
        } else {
            miswired.unwrap_or("the loaded Verilog must give the design's outputs".into())
        };
        let mut check = Check::with_incident(reason, incident).at(self.place_of(module, &local));
        check.waveform = Some(text);
        check
    }

    /// The first line of the module's file that gives `name` a value, or else the first that mentions it.
    fn place_of(&self, module: &str, name: &str) -> Place {
        let Some((_, text)) = self.files.iter().find(|(file, _)| *file == format!("{module}.v")) else {
            return Place::in_file(&self.folder);
        };
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let code = text.contents().lines().filter(|line| !line.trim_start().starts_with("//"));
        let mentions =
            code.flat_map(|line| line.split(|letter| !is_word(letter))).filter(|word| *word == name).collect_vec();
        let is_assigned = |word: &&&str| {
            let place = text.place_of(word);
            let rest = text.line_of(&place).and_then(|line| line.get(place.column as usize - 1 + name.len()..));
            rest.is_some_and(|rest| rest.starts_with(" = ") || rest.starts_with(" <= "))
        };
        mentions.iter().find(is_assigned).or(mentions.first()).map_or(text.whole(), |word| text.place_of(word))
    }
}
