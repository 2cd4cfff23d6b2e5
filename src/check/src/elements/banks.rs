//! Follows a read back through the banks of a memory, to the cycle in which its word came in.

use cgra_tv_ir::affine::{Expr, Int, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Bank, BankId, Cell, Memory, Sequence, Source, WritePort};
use cgra_tv_solve::Prover;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::scope::{Attempt, Scope};
use super::{BankRead, Conflict, Overwrite, Undefined};
use crate::Obligation;
use crate::dependence::{self, Time};

pub(super) const NO_OVERWRITE: &str = "no word is overwritten before it is read";

#[derive(Clone)]
pub(super) enum Origin<'a> {
    Written {
        pin: usize,
        cycle: Expr,
    },
    /// One of `words`, which are first contents of a bank.
    Given {
        words: &'a [u64],
        index: Expr,
    },
    Undefined(Undefined<'a>),
}

/// Where an [`Overwrite`] is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overwrites {
    Ignored,
    /// Only on a single element, to explain why it is wrong.
    AtPoints,
    Everywhere,
}

/// A read port in one of its iterations, over a piece of these extents.
#[derive(PartialEq, Eq, Hash)]
struct Request {
    port: usize,
    iteration: Vec<Expr>,
    extents: Vec<Int>,
}

pub(super) struct Banks<'a> {
    memory: &'a Memory,
    writes: IndexVec<BankId, dependence::Memory>,
    /// One for each pair of rivals that do fire together.
    pub conflicts: Vec<Conflict<'a>>,
    overwrites: Overwrites,
    /// The lanes of an output often read the same words.
    origins: FxHashMap<Request, Origin<'a>>,
}

/// A controller that reads a bank, on the way to `cell`.
struct Reader<'a> {
    cell: &'a Cell,
    name: &'a str,
    sequence: &'a Sequence,
    iteration: Vec<Expr>,
}

impl<'a> Banks<'a> {
    pub fn new(memory: &'a Memory, overwrites: Overwrites, prover: &Prover) -> Result<Self> {
        let (prover, mut conflicts) = (prover.serving("controllers that share a port take turns"), Vec::new());
        for rivals in &memory.rivals {
            let [first, second] = [&rivals[0].sequence, &rivals[1].sequence];
            let (system, other) = System::over(&first.extents).with_nest(&second.extents);
            let together = prover.point(&system.and_equal(&[first.cycle.expr()], &[second.cycle.of(&other)]))?;
            conflicts.extend(together.map(|point| Conflict { memory, rivals, cycle: first.cycle.at(&point) }));
        }
        let of_bank = |bank: &Bank| dependence::Memory::of_bank(bank, bank.writes.iter().map(|write| &write.sequence));
        let writes = memory.banks.iter().map(of_bank).collect();
        Ok(Self { memory, writes, conflicts, overwrites, origins: FxHashMap::default() })
    }

    /// Where the word comes from that the read `port` of `cell` gets in `iteration`. What is overwritten goes to `found`.
    pub fn origin(
        &mut self,
        scope: &Scope,
        (cell, port): (&'a Cell, usize),
        iteration: Vec<Expr>,
        found: &mut Vec<Overwrite<'a>>,
    ) -> Attempt<Origin<'a>> {
        let request = Request { port, iteration: iteration.clone(), extents: scope.piece.extents.clone() };
        if let Some(known) = self.origins.get(&request) {
            return Ok(known.clone());
        }
        let (read, found_before) = (&self.memory.reads[port], found.len());
        let (cycle, address) = (read.sequence.cycle.of(&iteration), read.sequence.value.of(&iteration));
        let reader = Reader { cell, name: &read.name, sequence: &read.sequence, iteration };
        let origin = match self.conflict(scope, &read.name, &cycle)? {
            Some(conflict) => conflict,
            None => self.follow(scope, &reader, read.bank, &address, found)?,
        };
        if found.len() == found_before {
            self.origins.insert(request, origin.clone());
        }
        Ok(origin)
    }

    /// The conflict of the controller `name`, which fires in `cycle`.
    fn conflict(&self, scope: &Scope, name: &str, cycle: &Expr) -> Attempt<Option<Origin<'a>>> {
        for &conflict in &self.conflicts {
            if let Some(own) = conflict.rivals.iter().position(|rival| rival.name == name)
                && scope.firing(&conflict.rivals[1 - own].sequence, cycle, true)?.is_some()
            {
                let cause = Undefined::Conflict(Conflict { cycle: cycle.offset(), ..conflict });
                return Ok(Some(Origin::Undefined(cause)));
            }
        }
        Ok(None)
    }

    fn follow(
        &self,
        scope: &Scope,
        reader: &Reader<'a>,
        id: BankId,
        address: &Expr,
        found: &mut Vec<Overwrite<'a>>,
    ) -> Attempt<Origin<'a>> {
        let (memory, bank) = (self.memory, &self.memory.banks[id]);
        let (cycle, row) = (reader.sequence.cycle.of(&reader.iteration), scope.linear(&address.floor_div(bank.width))?);
        let word = address.offset().rem_euclid(bank.rows * bank.width);
        let read = BankRead { memory, bank, reader: reader.name, word, cycle: cycle.offset() };
        if bank.writes.is_empty() && !bank.contents.is_empty() {
            let index = scope.linear(&address.modulo(bank.rows * bank.width))?;
            if scope.holds(&(-&index + (bank.contents.len() as Int - 1)))? {
                let Span { low, high } = index.span(&scope.domain.spans);
                return Ok(Origin::Given { words: &bank.contents[low as usize..=high as usize], index: index - low });
            }
        }
        let time = Time::after_cycle(cycle);
        let Some(last) = scope.last_write(&self.writes[id], std::slice::from_ref(&row), time, Some(bank))? else {
            return Ok(Origin::Undefined(Undefined::Unwritten { cell: reader.cell, read }));
        };
        let WritePort { name, sequence, source } = &bank.writes[last.which];
        let written = sequence.cycle.of(&last.indices);
        let is_wanted = match self.overwrites {
            Overwrites::Ignored => false,
            Overwrites::AtPoints => scope.piece.is_point(),
            Overwrites::Everywhere => true,
        };
        if is_wanted && let Some(meant) = unread_word(scope, bank, reader, &row, &sequence.value.of(&last.indices))? {
            found.push(Overwrite { read, written: meant, overwritten: written.offset() });
        }
        match (self.conflict(scope, name, &written)?, source) {
            (Some(conflict), _) => Ok(conflict),
            (None, &Source::Pin(pin)) => Ok(Origin::Written { pin, cycle: written }),
            (None, Source::Row { bank: from, read }) => {
                let address = (read.value.of(&last.indices) - row) * bank.width + address;
                let copier = Reader { cell: reader.cell, name, sequence: read, iteration: last.indices };
                self.follow(scope, &copier, *from, &address, found)
            }
        }
    }
}

/// Where a read of `row` gets what was written to `named`, which wraps to the same place: the cycle in which `row`
/// itself was written, if that word was never read. `None` holds all over the piece.
fn unread_word(scope: &Scope, bank: &Bank, reader: &Reader, row: &Expr, named: &Expr) -> Attempt<Option<Int>> {
    let excess = named - row;
    let (cycle, wanted) = (reader.sequence.cycle.of(&reader.iteration), reader.sequence.value.of(&reader.iteration));
    if excess.offset() != 0
        && let Some(write) = bank.past(cycle.offset()).find(|write| write.row == row.offset())
    {
        let mut since =
            reader.sequence.past(cycle.offset() - 1).take_while(|read| read.0 >= write.cycle + bank.latency);
        if since.all(|(_, address)| address != wanted.offset()) {
            return Ok(Some(write.cycle));
        }
    }
    if scope.piece.is_point() || excess == Expr::default() {
        return Ok(None);
    }
    for (WritePort { sequence, .. }, side) in bank.writes.iter().cartesian_product([&excess - 1, excess.opposite()]) {
        let (system, other) = scope.domain.with_nest(&sequence.extents);
        let earlier = system.and([side, &cycle - bank.latency - sequence.cycle.of(&other)]);
        let to_row = earlier.and_equal(&[sequence.value.of(&other)], std::slice::from_ref(row));
        if let Some(point) = scope.proof.discharge(Obligation::empty(NO_OVERWRITE, &to_row))? {
            return Err(scope.split_at(None, &point));
        }
    }
    Ok(None)
}
