//! Follows a read back from its tap through registers and memories, in all its iterations at once.
//!
//! An [`Itinerary`] says when each memory on the way stored the word, and the dependence checker proves that this is the
//! write that the memory's read sees. The way must end at the word's producer, in the cycle in which it is written.

use cgra_tv_ir::affine::{Expr, Int, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{CellId, Link, ScheduledNetlist, TwoPort};
use cgra_tv_ir::program::plan::{self, BufferId};
use cgra_tv_solve::Prover;

use super::{Network, OpenStep, Step, Violation, holds};
use crate::dependence::{
    Encoding, Memory, Point, READ_HAPPENS, Read, Time, Witness, WriteId, equal, iteration_in, require,
};
use crate::{Obligation, Proof};

const FROM_PRODUCER: &str = "each tap gets its word from its producer";

/// The witness, which is given on demand.
pub trait Itinerary {
    /// For each memory on `way`, which leads back from a tap: the cycle in which it stores the word that the producer
    /// shows in the cycle `written`, and that the tap takes in the cycle `taken`.
    fn stored(&self, netlist: &ScheduledNetlist, way: &[Link], taken: &Expr, written: &Expr) -> Vec<Expr>;
}

impl Network<'_> {
    pub(super) fn deliver(
        &self,
        channel: usize,
        (read, port, buffer): (&plan::Read, &str, BufferId),
        tap: CellId,
        proof: &Proof,
    ) -> Step {
        let taken = self.flow.taken(read.statement, port).expect("scheduled");
        let written = self.flow.written(buffer).expect("scheduled").of(&read.iteration);
        for part in read.when.parts(&self.flow.plan.statements[read.statement].domain()) {
            if let Some((cell, iteration)) = self.undelivered(tap, &part, &taken, (buffer, &written), proof)? {
                return Err(Violation::Undelivered { channel, tap, cell, part, iteration }.into());
            }
        }
        // Later stages may copy a register, and each copy starts with contents of its own.
        let tap = &self.netlist.cells[tap];
        match holds(proof, "each tap begins after its registers are loaded", taken.offset() >= tap.only_link().delay) {
            true => Ok(()),
            false => Err(OpenStep::about(tap, "begins before its registers are loaded").into()),
        }
    }

    /// The links back from `tap`, through memories, to the first cell that is none.
    pub fn way_back(&self, tap: CellId) -> Vec<Link> {
        let first = self.netlist.cells[tap].only_link();
        let way = std::iter::successors(Some(first), |link| Some(self.netlist.two_port(link.cell)?.input));
        way.take(self.netlist.cells.len()).collect()
    }

    /// How many cycles before it is written a word of `buffer` enters the way to `tap`, if it begins at their producer.
    pub fn lead(&self, tap: CellId, buffer: BufferId) -> Option<Int> {
        self.source_lead(self.way_back(tap).last()?.cell, buffer)
    }

    /// An iteration in which [`Self::undelivered`] fails, for explanations.
    pub fn probe(
        &self,
        tap: CellId,
        part: &System,
        taken: &Expr,
        word: (BufferId, &Expr),
        prover: &Prover,
    ) -> Result<Option<Point>> {
        Ok(self.undelivered(tap, part, taken, word, &Proof::new(&prover.unrecorded()))?.map(|(_, point)| point))
    }

    /// Where and in which iteration the proof fails that `tap` has, in the cycle `taken`, the word of `buffer` from the
    /// cycle `written`.
    pub(super) fn undelivered(
        &self,
        tap: CellId,
        part: &System,
        taken: &Expr,
        (buffer, written): (BufferId, &Expr),
        proof: &Proof,
    ) -> Result<Option<(CellId, Point)>> {
        let (way, lead) = (self.way_back(tap), self.lead(tap, buffer));
        let written = written - lead.unwrap_or(0);
        let mut stored = self.itinerary.stored(&self.netlist, &way, taken, &written).into_iter();
        let mut cycle = taken.clone();
        for link in &way {
            let shown = cycle - link.delay;
            let Some(memory) = self.netlist.two_port(link.cell) else {
                let failure = match lead {
                    Some(_) => require(proof, FROM_PRODUCER, part, equal(&[shown], &[written]))?,
                    None => proof.discharge(Obligation::empty(FROM_PRODUCER, part))?,
                };
                return Ok(failure.map(|point| (way[0].cell, point)));
            };
            cycle = stored.next().ok_or_else(|| Error::unmodelled(&self.netlist.place, "the witness is ill-formed"))?;
            if let Some(point) = shows_what_it_stored(memory, part, &cycle, &shown, proof)? {
                return Ok(Some((link.cell, point)));
            }
        }
        // The memories feed each other.
        Ok(proof.discharge(Obligation::empty(FROM_PRODUCER, part))?.map(|point| (tap, point)))
    }
}

/// A point at which `memory` may not show in the cycle `shown` what it was given in the cycle `stored`.
fn shows_what_it_stored(
    memory: TwoPort,
    part: &System,
    stored: &Expr,
    shown: &Expr,
    proof: &Proof,
) -> Result<Option<Point>> {
    let (reads, fetched) = (memory.read.normalised(), shown - 1);
    let (iteration, conditions) = iteration_in(proof, (&reads.extents, &reads.cycle.expr()), &fetched, part)
        .expect("rising cycles are a mixed radix");
    if let Some(point) = require(proof, READ_HAPPENS, part, conditions)? {
        return Ok(Some(point));
    }
    let read = Read { domain: part, address: &[reads.value.of(&iteration)], time: Time::after_cycle(fetched) };
    let witness = Witness::InCycle { write: WriteId::new(0), cycle: stored + memory.bank.latency };
    Memory::of_bank(memory.bank, [&memory.write.normalised()]).check(proof, &read, &witness, Encoding::Absolute)
}
