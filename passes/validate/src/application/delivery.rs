//! Follows a read back from its tap through registers and memories, in all its iterations at once.

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::{Explanation, WrongElement};
use cgra_tv_fabric::frame::{Cell, Read, Role, last_write};
use cgra_tv_fabric::{Sequence, Storage};
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::error::Result;

use super::iterations::WrongPort;
use super::machines::DelayLine;
use super::memory::Network;
use super::schedule::pixel;
use super::{Doubt, Proof, violation};

impl Network<'_> {
    pub fn deliver(&self, read: &Read, port: &str, buffer: usize, tap: &Cell) -> Proof {
        let taken = self.flow.taken(read.statement, port).expect("scheduled");
        let written = self.flow.written(buffer).expect("scheduled").of(&read.iteration);
        for part in read.when.parts(&self.flow.plan.statements[read.statement].domain()) {
            let Some((cell, point)) = self.stray(tap, &part, taken.clone(), buffer, &written)? else { continue };
            let [first, last] = [taken.clone(), -&taken].map(|objective| self.prover.least(&part, &objective));
            for point in [first?, Some(point.clone()), last?].into_iter().flatten() {
                let wanted = affine::all_at(&read.iteration, &point);
                let Some(arrived) = self.intruder(tap, taken.at(&point), buffer, &wanted)? else { continue };
                let incident = WrongElement {
                    pixel: pixel(self.flow, read.statement, &point),
                    cycle: Some(taken.at(&point)),
                    unit: Some(format!("{}, on the way to the port {port}", cell.describe())),
                    arrived,
                    expected: pixel(self.flow, self.flow.plan.buffers[buffer].statement, &wanted),
                    ..WrongElement::default()
                };
                let rule = "every port must deliver the right element in the right cycle";
                let mut check = Verdict::wrong_element(rule.into(), incident).at(read.place.clone());
                check = check.with_explanation(self.explain(read, port, buffer, tap, &point));
                return Err(check.into());
            }
            return Err(Doubt::about(cell, &format!("is not shown to deliver the words of {port}"))
                .near([point])
                .into());
        }
        // Later stages may copy a register, and each copy starts with contents of its own.
        match taken.offset() < tap.only_link().delay.into() {
            true => Err(Doubt::about(tap, "begins before its registers are loaded").into()),
            false => Ok(()),
        }
    }

    fn explain(&self, read: &Read, port: &str, buffer: usize, tap: &Cell, seed: &[Int]) -> Option<Explanation> {
        let (taken, written) = (self.flow.taken(read.statement, port)?, self.flow.written(buffer)?.of(&read.iteration));
        // Where the word always comes from as many cycles off as in the seed, it is always the wrong one.
        let slip = self
            .origin(tap, taken.at(seed))
            .ok()?
            .ok()
            .map(|(_, cycle)| cycle + self.lead(tap, buffer).unwrap_or(0) - written.at(seed))
            .filter(|&slip| slip != 0);
        let search = |fails: bool, system: &System| {
            let suspect = |part: &System| match if fails { Some(0) } else { slip } {
                Some(slip) => {
                    Ok(self.stray(tap, part, taken.clone(), buffer, &(&written + slip))?.map(|(_, point)| point))
                }
                None => self.prover.point(part),
            };
            read.when.parts(system).iter().find_map(|part| suspect(part).transpose()).transpose()
        };
        let fails = |iteration: &[Int]| {
            let arrived =
                || self.intruder(tap, taken.at(iteration), buffer, &affine::all_at(&read.iteration, iteration)).ok();
            read.when.contains(iteration).then(arrived)?.map(|intruder| intruder.is_some())
        };
        let wrong = WrongPort { flow: self.flow, statement: read.statement, port, fails: &fails, search: &search };
        wrong.explain("gets a wrong element", seed, self.explaining)
    }

    /// The cells on the way back from `tap`, each with the cycles that the link from it takes.
    fn way_back<'c>(&'c self, tap: &'c Cell) -> impl Iterator<Item = (&'c Cell, Int)> + Clone {
        let behind = |cell: &Cell| (&self.machine.cells[cell.only_link().cell], cell.only_link().delay.into());
        let next = move |&(cell, _): &(&Cell, Int)| matches!(cell.role, Role::Storage { .. }).then(|| behind(cell));
        std::iter::successors(Some(behind(tap)), next).take(self.machine.cells.len())
    }

    /// That of the cell at which the way back from `tap` ends, if it is the source of `buffer`.
    fn lead(&self, tap: &Cell, buffer: usize) -> Option<Int> {
        self.source_lead(self.way_back(tap).last()?.0, buffer)
    }

    /// Where and in which iteration the proof fails that `tap` has in `cycle` the word from the cycle `written`.
    pub fn stray<'c>(
        &'c self,
        tap: &'c Cell,
        part: &System,
        mut cycle: Expr,
        buffer: usize,
        written: &Expr,
    ) -> Result<Option<(&'c Cell, Vec<Int>)>> {
        let (mut way, lead) = (self.way_back(tap), self.lead(tap, buffer));
        let written = &(written - lead.unwrap_or(0));
        while let Some((cell, delay)) = way.next() {
            cycle = cycle - delay;
            let failure = match &cell.role {
                Role::Storage { storage, words } => {
                    // This is a guess. A memory that is no delay line is taken to have only such before it.
                    let latency = |cell: &Cell| DelayLine::of(&cell.role).map(|line| line.latency);
                    let upstream = || way.clone().map(|(cell, delay)| delay + latency(cell).unwrap_or(0)).sum::<Int>();
                    let stored = latency(cell).map_or_else(|| written + upstream(), |latency| &cycle - latency);
                    let failure = self.lost(storage, *words, part, &stored, &cycle)?;
                    cycle = stored;
                    if failure.is_none() {
                        continue;
                    }
                    failure
                }
                _ if lead.is_some() => violation(self.prover, part, [&cycle - written, written - &cycle])?,
                _ => self.prover.point(part)?,
            };
            let unit = if matches!(cell.role, Role::Storage { .. }) {
                cell
            } else {
                self.way_back(tap).next().map_or(cell, |first| first.0)
            };
            return Ok(failure.map(|point| (unit, point[..part.spans.len()].to_vec())));
        }
        Ok(self.prover.point(part)?.map(|point| (tap, point)))
    }

    /// A point at which a memory may not show in the cycle `shown` what it was given in the cycle `stored`.
    fn lost(
        &self,
        storage: &Storage,
        words: Int,
        part: &System,
        stored: &Expr,
        shown: &Expr,
    ) -> Result<Option<Vec<Int>>> {
        let [write, read] = [&storage.write, &storage.read].map(|controller| controller.closed_form().normalised());
        let ((writer, mut bounds), (reader, reads)) =
            (write.solve(stored, &part.spans), read.solve(&(shown - 1), &part.spans));
        let address = write.value.of(&writer);
        bounds.extend(reads);
        bounds.extend([shown - stored - 2, -&(read.value.of(&reader) - &address).modulo(words)]);
        if let Some(point) = violation(self.prover, part, bounds)? {
            return Ok(Some(point));
        }
        let (system, other) = part.with_nest(&write.extents);
        let (cycle, distance) = (write.cycle.of(&other), write.value.of(&other) - address);
        let between = system.and([&cycle - stored - 1, shown - &cycle - 2]);
        // Rising addresses meet again only after a whole turn, which is the easier question.
        let rises = Sequence { cycle: write.value.clone(), ..write }.collision().is_none();
        if rises && self.prover.point(&between.and([&distance - words]))?.is_none() {
            return Ok(None);
        }
        self.prover.point(&between.and([-&distance.modulo(words)]))
    }

    /// The cell and the cycle that the word at `tap` in one cycle comes from, or else what it is.
    fn origin<'c>(&'c self, tap: &'c Cell, mut cycle: Int) -> Result<std::result::Result<(&'c Cell, Int), String>> {
        for (cell, delay) in self.way_back(tap) {
            cycle -= delay;
            cycle = match &cell.role {
                _ if cycle < 0 => return Ok(Err("what a register holds at the start".into())),
                Role::Storage { storage, words } => match last_write(storage, *words, cycle, self.prover)? {
                    Err(what) => return Ok(Err(format!("{what} of {}", cell.describe()))),
                    Ok(stored) => stored,
                },
                _ => return Ok(Ok((cell, cycle))),
            };
        }
        Ok(Ok((tap, cycle)))
    }

    /// What `tap` has in one cycle, unless that is the word of this iteration of `buffer`.
    fn intruder(&self, tap: &Cell, cycle: Int, buffer: usize, wanted: &[Int]) -> Result<Option<String>> {
        let (flow, own) = (self.flow, &self.flow.plan.buffers[buffer]);
        let (cell, cycle) = match self.origin(tap, cycle)? {
            Ok(origin) => origin,
            Err(what) => return Ok(Some(what)),
        };
        let idle = format!("what {} has in cycle {cycle}, when it is idle", cell.describe());
        Ok(match &cell.role {
            Role::Input(port) if port.transfer.is_some() => {
                let transfer = port.timed();
                let Some(iteration) = transfer.sequence.in_cycle(cycle) else { return Ok(Some(idle)) };
                let arrived = flow.arrays[transfer.array].show(transfer.sequence.value.at(&iteration));
                let is_same_array = own.producer == cgra_tv_fabric::frame::Producer::Host { array: transfer.array };
                Some(arrived).filter(|arrived| !is_same_array || *arrived != own.show(wanted))
            }
            Role::Input(port) => {
                let source = flow.plan.buffers.iter().position(|buffer| buffer.name == port.name);
                let word = source.and_then(|source| {
                    let cycles =
                        Sequence::new(&flow.plan.producer(source).extents, &flow.written(source)?, &Expr::default());
                    Some((source, cycles.in_cycle(cycle)?))
                });
                match word {
                    Some((source, iteration)) if (source, &*iteration) == (buffer, wanted) => None,
                    Some((source, iteration)) => Some(pixel(flow, flow.plan.buffers[source].statement, &iteration)),
                    None => Some(idle),
                }
            }
            _ => None,
        })
    }
}
