//! The netlists that one file may mean. It does not say which of its configurations counts.

use cgra_tv_check::Status;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Memory, MemoryId, ScheduledNetlist};
use cgra_tv_ir::program::affine::AffineProgram;
use cgra_tv_solve::Prover;

use super::import::View;
use super::settings::{Configured, edited};
use super::{Draft, Edit, Routing, Setting, Top, WORD_BITS};
use crate::coreir::require_same_floats;

const BY_METADATA: &str = "this is by the configurations in the metadata, which differ from the arguments";
const UNROUTED: &str = "no route is applied; a design that was scheduled again after routing needs its build folder";

/// What a design is held to.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    Source(&'a AffineProgram),
    Design(&'a Top),
    /// No output may depend on a fault.
    Nothing,
}

/// A design is right only if all these readings are.
pub struct Candidates<'a> {
    /// The reference, if it is a design.
    pub earlier: Option<ScheduledNetlist>,
    pub usual: Readings<'a>,
    /// Those on an array with a register on the flush, where the design takes no notice of one.
    pub skewed: Option<Readings<'a>>,
}

/// At least one. Each is read only when it is wanted.
pub struct Readings<'a> {
    top: &'a Top,
    /// The next is the last.
    pending: Vec<View>,
    has_reference: bool,
    has_guessed_reference: bool,
}

pub struct Reading {
    pub netlist: ScheduledNetlist,
    view: View,
    lacks_route: bool,
    cautions: Vec<String>,
    configured: Vec<Configured>,
    /// Whether a failure may be that of the pace which an input of either side was given for want of a schedule.
    pub rests_on_pace: bool,
}

impl Top {
    /// How many arrays a source has. Fails if the design cannot be held to `reference`.
    pub fn arrays_of(&self, reference: Reference) -> Result<Option<usize>> {
        match reference {
            Reference::Design(other) => {
                require_same_floats(&[Some(other.module()), Some(self.module())]).map(|()| None)
            }
            Reference::Source(program) if program.word_bits != WORD_BITS => {
                let problem = format!("its words have {WORD_BITS} bits, but --arch gives them {}", program.word_bits);
                Err(Error::bad_input(self.place(), problem))
            }
            Reference::Source(program) => {
                require_same_floats(&[None, Some(self.module())]).map(|()| Some(program.arrays.len()))
            }
            Reference::Nothing => Ok(None),
        }
    }

    pub fn candidates(
        &self,
        reference: Reference,
        routing: Option<&Routing>,
        prover: &Prover,
    ) -> Result<Candidates<'_>> {
        let mut view = View { routing: routing.cloned(), prover: prover.clone(), ..View::default() };
        let (mut earlier, mut has_guessed_reference) = (None, false);
        let lengths = |arrays: &[Array]| {
            arrays.iter().filter(|array| !array.is_output).map(|array| (array.name.clone(), array.len())).collect()
        };
        self.arrays_of(reference)?;
        match reference {
            Reference::Design(other) => {
                let draft = other.read(&View { routing: None, ..view.clone() })?;
                (view.feeds, view.lengths) = (draft.feeds, lengths(&draft.netlist.arrays));
                (earlier, has_guessed_reference) = (Some(draft.netlist), draft.has_guessed_pace);
            }
            Reference::Source(program) => {
                view.lengths = lengths(&program.arrays);
                view.splits_lanes = self.read(&view)?.netlist.arrays.len() < program.arrays.len();
            }
            Reference::Nothing => {}
        }
        // Only this view has the rows that the flush reaches late.
        let by_metadata = View { takes_metadata: true, ..view.clone() };
        let has_reference = !matches!(reference, Reference::Nothing);
        let readings = |pending| Readings { top: self, pending, has_reference, has_guessed_reference };
        let (usual, skewed) = if routing.is_some_and(|routing| self.ignores_flush_delay(routing)) {
            (vec![view], Some(vec![by_metadata]))
        } else if self.has_other_metadata(routing) {
            (vec![by_metadata, view], None)
        } else {
            (vec![view], None)
        };
        Ok(Candidates { earlier, usual: readings(usual), skewed: skewed.map(readings) })
    }
}

impl Iterator for Readings<'_> {
    type Item = Result<Reading>;

    fn next(&mut self) -> Option<Result<Reading>> {
        let view = self.pending.pop()?;
        Some(self.top.read(&view).map(|draft| {
            let Draft { netlist, cautions, configured, has_guessed_pace, .. } = draft;
            let lacks_route = view.routing.is_none() && self.top.has_lassen_pes();
            // Two designs without schedules have one host.
            let rests_on_pace = self.has_reference && has_guessed_pace != self.has_guessed_reference;
            Reading { netlist, view, lacks_route, cautions, configured, rests_on_pace }
        }))
    }
}

/// A memory with other settings.
pub struct Rebuilt {
    pub memory: Memory,
    /// How many rules it breaks, counting what withholds a proof as one.
    pub flaws: usize,
}

impl Reading {
    /// What a verdict on it should say of how it was read.
    pub fn notes_on(&self, status: Status) -> Vec<String> {
        let notes = [
            (self.view.takes_metadata && status != Status::Proved, BY_METADATA),
            (self.lacks_route && status == Status::Refuted, UNROUTED),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into());
        notes.chain(self.cautions.clone()).collect()
    }

    /// The numbers of its schedules as the file has them, each with its memory if it belongs to one.
    pub fn settings(&self) -> impl Iterator<Item = (Setting, Option<MemoryId>)> {
        let memory = |tile: &Configured| tile.memory.as_ref().map(|(memory, ..)| *memory);
        self.configured.iter().flat_map(move |tile| tile.settings().map(move |setting| (setting, memory(tile))))
    }

    /// One memory of the file with these `edits`, to take the place of the netlist's own.
    pub fn rebuilt(&self, id: MemoryId, edits: &[Edit]) -> Option<Rebuilt> {
        let is_own = |tile: &&Configured| tile.memory.as_ref().is_some_and(|(own, ..)| *own == id);
        let Configured { label, config, memory: Some((_, kind, start)) } = self.configured.iter().find(is_own)? else {
            return None;
        };
        let (mut draft, present) = (Draft::default(), &self.netlist.memories[id]);
        let mut memory = draft.memory(*kind, &edited(config, label, edits), start, label).ok()?;
        memory.inputs = present.inputs.clone();
        memory.banks.iter_mut().zip(&present.banks).for_each(|(bank, own)| bank.contents = own.contents.clone());
        Some(Rebuilt { memory, flaws: draft.netlist.faults.len() + usize::from(draft.netlist.caveat.is_some()) })
    }

    /// `top` in the same way.
    pub fn again(&self, top: &Top) -> Result<ScheduledNetlist> {
        Ok(top.read(&View { prover: Prover::default(), ..self.view.clone() })?.netlist)
    }
}
