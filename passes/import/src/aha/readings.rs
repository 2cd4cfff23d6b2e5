//! The netlists that one file may mean. It does not say which of its configurations counts, nor which tile it is for.

use std::time::Instant;

use cgra_tv_check::Status;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_ir::program::affine::AffineProgram;

use super::import::View;
use super::{Routing, Top, WORD_BITS};
use crate::coreir::require_same_floats;

const BY_METADATA: &str = "this is by the configurations in the metadata, which differ from the arguments";
const REDUCED: &str = "this is on an area-reduced tile, whose agg2sram follows its mode and delay";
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
}

pub struct Reading {
    pub netlist: ScheduledNetlist,
    view: View,
    lacks_route: bool,
}

impl Top {
    pub fn candidates(
        &self,
        reference: Reference,
        routing: Option<&Routing>,
        deadline: Instant,
    ) -> Result<Candidates<'_>> {
        let mut view = View { routing: routing.cloned(), deadline: Some(deadline), ..View::default() };
        let mut earlier = None;
        match reference {
            Reference::Design(other) => {
                require_same_floats(&[Some(other.module()), Some(self.module())])?;
                earlier = Some(other.read(&View { routing: None, ..view.clone() })?.netlist);
            }
            Reference::Source(program) if program.word_bits != WORD_BITS => {
                let problem = format!("its words have {WORD_BITS} bits, but --arch gives them {}", program.word_bits);
                return Err(Error::bad_input(self.place(), problem));
            }
            Reference::Source(program) => {
                require_same_floats(&[None, Some(self.module())])?;
                view.splits_lanes = self.read(&view)?.netlist.arrays.len() < program.arrays.len();
            }
            Reference::Nothing => {}
        }
        // Only this view has the rows that the flush reaches late.
        let by_metadata = View { takes_metadata: true, ..view.clone() };
        let readings = |pending| Readings { top: self, pending };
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
            if draft.has_moved_copies && !view.derives_copies {
                self.pending.push(View { derives_copies: true, ..view.clone() });
            }
            Reading { netlist: draft.netlist, lacks_route: view.routing.is_none() && self.top.has_lassen_pes(), view }
        }))
    }
}

impl Reading {
    /// What a verdict on it should say of how it was read.
    pub fn notes_on(&self, status: Status) -> Vec<String> {
        let notes = [
            (self.view.takes_metadata && status != Status::Proved, BY_METADATA),
            (self.view.derives_copies && status != Status::Proved, REDUCED),
            (self.lacks_route && status == Status::Refuted, UNROUTED),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
    }
}
