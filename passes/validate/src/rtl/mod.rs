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
mod units;
mod waveform;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::rtl::{self as model, FLOAT_UNITS, TESTBENCH, TileModel};
use cgra_tv_fabric::{Architecture, Bitstream, Core, IoMode};
use cgra_tv_import::verilog::{Sources, Top};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::BlackBox;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use array::Array;
use cache::{Cache, Scope};
use compose::{Configured, Used};
use hardware::Hardware;

pub struct Rtl<'a> {
    folder: PathBuf,
    sources: Sources,
    assumptions: &'a Assumptions,
    architecture: &'a Architecture,
    /// During a check, with one back end.
    prover: Prover,
    explaining: &'a cgra_tv_explain::condition::Options,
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
        let crate::Validator { architecture, prover, assumptions, explaining, .. } = validator;
        let entries: Vec<_> =
            std::fs::read_dir(folder).and_then(Iterator::collect).map_err(|error| Error::in_file(folder, error))?;
        let is_verilog = |name: &String| {
            !name.contains(TESTBENCH)
                && !name.starts_with("tb_")
                && !name.contains("_tb.")
                && !name.starts_with('.')
                && Sources::is_source(Path::new(name))
        };
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).filter(is_verilog).sorted();
        let paths = names.map(|name| folder.join(name)).collect_vec();
        if paths.is_empty() {
            return Err(Error::in_file(folder, "holds no Verilog; `cgra-tv rtl -o DIR` writes it"));
        }
        let sources = Sources::listed(&paths, Top { name: model::TOP.into(), place: Place::in_file(folder) })?;
        Ok(Self {
            cache: Cache::new(&sources, architecture, assumptions, prover)?,
            folder: folder.into(),
            sources,
            assumptions,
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
        let check = cgra_tv_check::cross_check(&all, |prover| {
            self.architecture.require_agreed(self.assumptions)?;
            if let Some(notes) = self.cached(bitstream)? {
                let notes = notes.into_iter().chain(["this Verilog was proved before, and is unchanged".into()]);
                return Ok(Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes(notes));
            }
            let name = prover.backends()[0].name();
            (self.prover, self.hardware) = (prover.clone(), self.readings.remove(name));
            let check = self.prove(bitstream);
            self.readings.extend(self.hardware.take().map(|hardware| (name.into(), hardware)));
            check
        });
        self.prover = all;
        let (seconds, assumptions) = (started.elapsed().as_secs_f64(), self.assumptions.list());
        let verdict = cgra_tv_explain::condition::explained(check?, self.explaining);
        Ok(Check { seconds, assumptions, ..Check::new(&bitstream.interface.name, "rtl", verdict) })
    }

    /// Each kind of tile in BTOR2, as it was read and as the model has it, with a name for its file.
    pub fn systems(&mut self) -> Result<Vec<(String, String)>> {
        if self.readings.is_empty() {
            // What has no model is already the verdict of the check.
            self.read().or_else(|error| Verdict::from_error(error).map(drop))?;
        }
        Ok(self.hardware.iter().chain(self.readings.values()).take(1).flat_map(Hardware::systems).collect())
    }

    fn read(&mut self) -> Result<()> {
        if self.hardware.is_none() {
            self.hardware = Some(Hardware::read(self)?);
        }
        Ok(())
    }

    /// The notes of an earlier proof.
    fn cached(&self, bitstream: &Bitstream) -> Result<Option<Vec<String>>> {
        let Some(notes) = self.cache.proof(Scope::Tiles) else { return Ok(self.cache.proof(Scope::Loaded(bitstream))) };
        let is_proved = |unit: BlackBox| self.cache.proof(Scope::Unit(unit)).is_some();
        if FLOAT_UNITS.into_iter().all(is_proved) {
            return Ok(Some(notes));
        }
        let kinds =
            [Core::Io, Core::Pe, Core::Memory].map(|core| TileModel::new(self.architecture, core).system.into());
        let model = Array::of_model(self.architecture, &kinds);
        let (_, used) = Configured::new(&model, &bitstream.writes).whole(&output_pads(bitstream))?;
        Ok(units_in(&used).into_iter().all(is_proved).then_some(notes))
    }

    fn prove(&mut self, bitstream: &Bitstream) -> Result<Verdict> {
        self.read()?;
        let hardware = self.hardware.as_ref().expect("just read");
        let warnings = hardware.differences();
        let absent = FLOAT_UNITS.into_iter().filter(|&unit| !hardware.units.has(unit)).collect_vec();
        if warnings.is_empty() {
            self.cache.keep(Scope::Tiles, &[]);
            absent.iter().for_each(|&unit| self.cache.keep(Scope::Unit(unit), &[]));
            if absent.len() < FLOAT_UNITS.len() {
                let (_, used) = Configured::new(&hardware.model, &bitstream.writes).whole(&output_pads(bitstream))?;
                self.prove_units(hardware, &used)?;
            }
            return Ok(Verdict::from(cgra_tv_check::Proved::unchecked()));
        }
        let check = self.prove_configured(hardware, bitstream)?;
        if !check.is_proved() {
            return Ok(check);
        }
        let check = check.with_notes(
            warnings.iter().map(|warning| format!("warning: {warning}, but this design does not exercise that")),
        );
        self.cache.keep(Scope::Loaded(bitstream), &check.remarks().notes);
        Ok(check)
    }

    fn prove_units(&self, hardware: &Hardware, used: &BTreeMap<Tile, Used>) -> Result<()> {
        for unit in units_in(used) {
            hardware.units.prove(unit, self.assumptions, &self.prover, &self.cache)?;
            self.cache.keep(Scope::Unit(unit), &[]);
        }
        Ok(())
    }

    fn prove_configured(&self, hardware: &Hardware, bitstream: &Bitstream) -> Result<Verdict> {
        let pads = output_pads(bitstream);
        let [mut wanted, mut given] =
            [&hardware.model, &hardware.verilog].map(|array| Configured::new(array, &bitstream.writes));
        let (reference, used) = wanted.whole(&pads)?;
        self.prove_units(hardware, &used)?;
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
        let (actual, really_used) = given.whole(&pads)?;
        cgra_tv_check::definedness::require_definite(&actual, self.assumptions, &self.prover)?;
        // A unit that only the Verilog uses may be wrong where that does not show.
        self.prove_units(hardware, &really_used).map_err(|error| Error::unmodelled(&error.place, error.message))?;
        let Some(first) = doubts.first() else { return Ok(Verdict::from(cgra_tv_check::Proved::unchecked())) };
        let sides =
            witness::Sides { interface: &bitstream.interface, systems: [&reference, &actual], prover: &self.prover };
        if let Some(failure) = sides.failure() {
            // While the tile was loaded, such a value may have kept a setting from being known.
            if let Some(error) =
                hardware.indefinite_among(really_used.keys()).filter(|_| has_unset_state(&actual, &reference))
            {
                return Err(error.clone());
            }
            let mut check = self.refutation(hardware, waveform::record(&sides, &failure, &doubts), &doubts);
            let (by_cycle, is_telling) = explanation::by_cycle(&sides, &failure, self.explaining);
            if !is_telling || matches!(failure.stimulus, witness::Stimulus::Chosen(_)) {
                let (quick, name) = (
                    self.prover.within(self.prover.timeout() / 60),
                    check.element().iter().map(|own| &own.pixel).join(""),
                );
                let of_all_samples = kernel::compare(bitstream, &actual, self.architecture, &quick)
                    .and_then(|mut check| check.take_problem());
                if let Some(problem) =
                    of_all_samples.or_else(|| explanation::problem(&sides, &failure, &name, self.explaining))
                {
                    check = check.with_problem(problem);
                }
            }
            check = check.with_explanation(Some(by_cycle));
            return Ok(check);
        } else if kernel::compare(bitstream, &actual, self.architecture, &self.prover)
            .is_some_and(|check| check.is_proved())
        {
            return Ok(Verdict::from(cgra_tv_check::Proved::unchecked()));
        }
        Err(Error::unmodelled(
            &Place::in_file(&self.folder),
            format!("{}, though no wrong output was found", first.reason),
        ))
    }

    fn refutation(&self, hardware: &Hardware, recording: waveform::Recording, doubts: &[Doubt]) -> Verdict {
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
        let mut check = Verdict::wrong_element(reason, incident).at(self.place_of(module, &local));
        if let Verdict::Refuted(refutation) = &mut check {
            refutation.waveform = Some(text);
        }
        check
    }

    /// The first line of the module's file that gives `name` a value, or else the first that mentions it.
    fn place_of(&self, module: &str, name: &str) -> Place {
        let Ok(text) = Text::read(&self.folder.join(format!("{module}.v"))) else {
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

fn output_pads(bitstream: &Bitstream) -> Vec<String> {
    bitstream.interface.outputs.iter().map(|port| model::pad(port.tile, port.network(), IoMode::Output)).collect()
}

fn units_in(used: &BTreeMap<Tile, Used>) -> BTreeSet<BlackBox> {
    used.values().flat_map(|tile| tile.units.iter().copied()).collect()
}

/// Whether the loaded Verilog leaves a register open that the model does not.
fn has_unset_state(verilog: &TransitionSystem, model: &TransitionSystem) -> bool {
    let is_open_in_model = |name: &str| model.state(name).is_some_and(|state| state.initial.is_none());
    verilog.states.iter().any(|state| state.initial.is_none() && !is_open_in_model(&state.name))
}
