//! Follows a read back through the banks of a memory, to the cycle in which its word came in.

use std::cell::RefCell;

use cgra_tv_fabric::Sequence;
use cgra_tv_ir::affine::{Expr, Int, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::hardware::firing;
use super::piece::{Choice, Step};
use crate::aha::{Bank, Memory, Source, Write};

#[derive(Clone)]
pub enum Origin {
    Written {
        pin: usize,
        cycle: Expr,
    },
    /// Why it may be anything, as it is at the first element.
    Undefined(String),
}

/// A read port, its iteration, and the extents of the piece.
type Question = (usize, Vec<Expr>, Vec<Int>);

pub struct Storage<'a> {
    pub memory: &'a Memory,
    /// The rivals that do fire together, and one such cycle.
    conflicts: Vec<(&'a [(String, Sequence); 2], Int)>,
    /// Whether overwritten words are looked for all over a piece, and not only to explain one element.
    seeks_losses: bool,
    /// The lanes of an output often read the same words.
    answers: RefCell<FxHashMap<Question, Origin>>,
}

/// A controller that reads a bank.
struct Reader<'a> {
    name: &'a str,
    sequence: &'a Sequence,
    iteration: Vec<Expr>,
}

impl<'a> Storage<'a> {
    pub fn new(memory: &'a Memory, prover: &Prover, seeks_losses: bool) -> Result<Self> {
        let mut conflicts = Vec::new();
        for pair @ [(_, first), (_, second)] in &memory.rivals {
            let (system, other) = System::over(&first.extents).with_nest(&second.extents);
            let together = prover.point(&system.and_equal(&[first.cycle.expr()], &[second.cycle.of(&other)]))?;
            conflicts.extend(together.map(|point| (pair, first.cycle.at(&point))));
        }
        Ok(Self { memory, conflicts, seeks_losses, answers: RefCell::default() })
    }

    fn tell_conflict(&self, [(first, _), (second, _)]: &[(String, Sequence); 2], cycle: Int) -> String {
        format!("a port conflict: {first} and {second} of {} both fire in cycle {cycle}", self.memory.label.text)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = String> {
        self.conflicts.iter().map(|&(pair, cycle)| self.tell_conflict(pair, cycle))
    }

    /// The conflict of the controller `name`, which fires in `cycle`.
    fn conflict(&self, cone: &Cone, name: &str, cycle: &Expr) -> Step<Option<Origin>> {
        for (pair, _) in &self.conflicts {
            if let Some(own) = pair.iter().position(|(rival, _)| rival == name)
                && firing(cone, &pair[1 - own].1, cycle, true)?.is_some()
            {
                return Ok(Some(Origin::Undefined(self.tell_conflict(pair, cycle.offset()))));
            }
        }
        Ok(None)
    }

    pub fn origin(&self, cone: &mut Cone, port: usize, iteration: Vec<Expr>) -> Step<Origin> {
        let question = (port, iteration.clone(), cone.piece.extents.clone());
        if let Some(known) = self.answers.borrow().get(&question) {
            return Ok(known.clone());
        }
        let (read, losses) = (&self.memory.reads[port], cone.losses.len());
        let (cycle, address) = (read.sequence.cycle.of(&iteration), read.sequence.value.of(&iteration));
        let origin = match self.conflict(cone, &read.name, &cycle)? {
            Some(conflict) => conflict,
            None => self.follow(
                cone,
                &Reader { name: &read.name, sequence: &read.sequence, iteration },
                read.bank,
                &address,
            )?,
        };
        if cone.losses.len() == losses {
            self.answers.borrow_mut().insert(question, origin.clone());
        }
        Ok(origin)
    }

    fn follow(&self, cone: &mut Cone, reader: &Reader, bank: usize, address: &Expr) -> Step<Origin> {
        let (bank, label) = (&self.memory.banks[bank], &self.memory.label);
        let (cycle, row) = (
            reader.sequence.cycle.of(&reader.iteration),
            cone.piece.linear(&address.floor_div(bank.width), cone.prover)?,
        );
        let tell = || {
            let word = address.offset().rem_euclid(bank.rows * bank.width);
            format!("in cycle {}, {} of {} reads word {word} of {}", cycle.offset(), reader.name, label.text, bank.name)
        };
        let Some((port, iteration)) = last_write(cone, bank, &row, &cycle)? else {
            return Ok(Origin::Undefined(format!("a read of something never written: {}", tell())));
        };
        let Write { name, sequence, source } = &bank.writes[port];
        let written = sequence.cycle.of(&iteration);
        if (self.seeks_losses || cone.piece.is_point())
            && let Some(meant) = loss(cone, bank, reader, &row, &sequence.value.of(&iteration))?
        {
            let story = format!("which was written in cycle {meant} and overwritten in cycle {}", written.offset());
            cone.losses.push((format!("an overwrite before the read: {}, {story}", tell()), label.clone()));
        }
        match (self.conflict(cone, name, &written)?, source) {
            (Some(conflict), _) => Ok(conflict),
            (None, &Source::Pin(pin)) => Ok(Origin::Written { pin, cycle: written }),
            (None, Source::Row { bank: from, read }) => {
                let address = (read.value.of(&iteration) - row) * bank.width + address;
                self.follow(cone, &Reader { name, sequence: read, iteration }, *from, &address)
            }
        }
    }
}

/// The write whose words `row` holds in `cycle`. `None` only says that there is none at the first element.
fn last_write(cone: &Cone, bank: &Bank, row: &Expr, cycle: &Expr) -> Step<Choice<Expr>> {
    let piece = cone.piece;
    let doubt = |guess: &Choice<Expr>| {
        let Some((port, at)) = guess else { return Ok(None) };
        let own = &bank.writes[*port].sequence;
        let (written, named, newest) = (own.cycle.of(at), own.value.of(at), cycle - bank.latency);
        let excess = &named - row;
        let residues = (0..piece.extents.len()).map(|axis| Expr::index(axis) * (excess.coefficient(axis) % bank.rows));
        let stray = piece.astray(at, &own.extents, residues.chain([(excess.offset() % bank.rows).into()]));
        // Two writes in one cycle are a conflict, which is looked for apart.
        let between = bank.writes.iter().enumerate().map(|(number, Write { sequence, .. })| {
            let (mut system, other) = piece.beside(&sequence.extents, (number == *port).then_some(at));
            let (due, distance) = (sequence.cycle.of(&other), sequence.value.of(&other) - &named);
            let (Span { low, high }, turns) = (distance.span(&system.spans), Expr::index(system.spans.len()));
            system.spans.push(Span { low: low.div_euclid(bank.rows), high: high.div_euclid(bank.rows) });
            cone.prover
                .point(&system.and([&due - &written - 1, &newest - due]).and_equal(&[distance], &[turns * bank.rows]))
        });
        let stray = stray.or_else(|| piece.negative([&newest - &written]));
        stray.map(Ok).into_iter().chain(between.flatten_ok()).next().transpose()
    };
    piece.fit(&|point| Ok(bank.last_write(row.at(point), cycle.at(point))), doubt)
}

/// Where a read of `row` gets what was written to `named`, which wraps to the same place: the cycle in which `row`
/// itself was written, if that word was never read. `None` holds all over the piece.
fn loss(cone: &Cone, bank: &Bank, reader: &Reader, row: &Expr, named: &Expr) -> Step<Option<Int>> {
    let (piece, excess) = (cone.piece, named - row);
    let (cycle, wanted) = (reader.sequence.cycle.of(&reader.iteration), reader.sequence.value.of(&reader.iteration));
    let unread = || bank.unread(row.offset(), cycle.offset(), reader.sequence, wanted.offset());
    let lost = (excess.offset() != 0).then(unread).flatten();
    if lost.is_some() || piece.is_point() || excess == Expr::default() {
        return Ok(lost);
    }
    for (Write { sequence, .. }, side) in bank.writes.iter().cartesian_product([&excess - 1, excess.opposite()]) {
        let (system, other) = piece.beside(&sequence.extents, None);
        let earlier = system.and([side, &cycle - bank.latency - sequence.cycle.of(&other)]);
        if let Some(point) =
            cone.prover.point(&earlier.and_equal(&[sequence.value.of(&other)], std::slice::from_ref(row)))?
        {
            return Err(piece.around(&point));
        }
    }
    Ok(None)
}
