//! Which word a tap gets in place of its own.

use cgra_tv_check::Verdict;
use cgra_tv_check::application::{Network, OpenStep};
use cgra_tv_check::evidence::{Explanation, WrongElement};
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Cell, CellId, Role, Sequence};
use cgra_tv_ir::program::plan::{BufferId, Producer, Read};
use itertools::Itertools;

use super::cone::{Shown, shown};
use super::iterations::WrongPort;
use super::{Context, Diagnosis, pixel};

/// The way of one channel, from its buffer to its tap.
pub struct Route<'a> {
    network: &'a Network<'a>,
    read: &'a Read,
    port: &'a str,
    buffer: BufferId,
    tap: CellId,
    taken: Expr,
    context: Context<'a>,
}

/// Where the word at a tap comes from.
enum Origin<'a> {
    Cell { cell: &'a Cell, cycle: Int },
    Undefined(String),
}

impl<'a> Route<'a> {
    pub fn new(network: &'a Network, channel: usize, tap: CellId, context: Context<'a>) -> Self {
        let (read, port, buffer) = network.flow.plan.channels().nth(channel).expect("a channel of the plan");
        let taken = network.flow.taken(read.statement, port).expect("scheduled");
        Self { network, read, port, buffer, tap, taken, context }
    }

    /// The proof has failed at `cell`, in the iteration `suspect` of `part`.
    pub fn diagnose(&self, cell: CellId, part: &System, suspect: Vec<Int>) -> Result<Diagnosis> {
        let Self { network, read, port, buffer, taken, context, .. } = self;
        let (flow, cell) = (network.flow, &network.netlist.cells[cell]);
        let [first, last] = [taken.clone(), -taken].map(|objective| context.prover.least(part, &objective));
        for iteration in [first?, Some(suspect.clone()), last?].into_iter().flatten() {
            let Some(arrived) = self.wrong_word(&iteration)? else { continue };
            let wanted = affine::all_at(&read.iteration, &iteration);
            let element = WrongElement {
                pixel: pixel(flow, read.statement, &iteration),
                cycle: Some(taken.at(&iteration)),
                unit: Some(format!("{}, on the way to the port {port}", cell.describe())),
                arrived,
                expected: pixel(flow, flow.plan.buffers[*buffer].statement, &wanted),
                ..WrongElement::default()
            };
            let rule = "every port must deliver the right element in the right cycle";
            let verdict = Verdict::wrong_element(rule.into(), element).at(read.place.clone());
            return Ok(Diagnosis::Wrong(verdict.with_explanation(self.explain(&iteration)).into()));
        }
        let problem = format!("is not shown to deliver the words of {port}");
        Ok(Diagnosis::Open(OpenStep::about(cell, &problem).near([suspect])))
    }

    fn explain(&self, seed: &[Int]) -> Option<Explanation> {
        let &Self { network, read, port, buffer, tap, ref taken, context } = self;
        let written = network.flow.written(buffer)?.of(&read.iteration);
        // Where the word always comes from as many cycles off as in the seed, it is always the wrong one.
        let slip = match self.origin(taken.at(seed)).ok()? {
            Origin::Cell { cycle, .. } => Some(cycle + network.lead(tap, buffer).unwrap_or(0) - written.at(seed)),
            Origin::Undefined(_) => None,
        };
        let search = |fails: bool, system: &System| {
            let suspect = |part: &System| match if fails { Some(0) } else { slip.filter(|&slip| slip != 0) } {
                Some(slip) => network.probe(tap, part, taken, (buffer, &(&written + slip)), context.prover),
                None => context.prover.point(part),
            };
            read.when.parts(system).iter().map(suspect).flatten_ok().next().transpose()
        };
        let fails = |iteration: &[Int]| {
            read.when.contains(iteration).then(|| self.wrong_word(iteration).ok())?.map(|wrong| wrong.is_some())
        };
        let wrong = WrongPort { flow: network.flow, statement: read.statement, port, fails: &fails, search: &search };
        wrong.explain("gets a wrong element", seed, context.options)
    }

    fn origin(&self, mut cycle: Int) -> Result<Origin<'a>> {
        let netlist = &self.network.netlist;
        for link in self.network.way_back(self.tap) {
            let cell = &netlist.cells[link.cell];
            cycle -= link.delay;
            cycle = match netlist.two_port(link.cell) {
                _ if cycle < 0 => return Ok(Origin::Undefined("what a register holds at the start".into())),
                None => return Ok(Origin::Cell { cell, cycle }),
                Some(memory) => match shown(memory, cell, cycle, self.context.prover)? {
                    Shown::StoredIn(cycle) => cycle,
                    Shown::Undefined(what) => return Ok(Origin::Undefined(what)),
                },
            };
        }
        Ok(Origin::Cell { cell: &netlist.cells[self.tap], cycle })
    }

    /// What the tap has in `iteration`, unless that is the word that it should have.
    fn wrong_word(&self, iteration: &[Int]) -> Result<Option<String>> {
        let (flow, wanted) = (self.network.flow, affine::all_at(&self.read.iteration, iteration));
        let (cell, cycle) = match self.origin(self.taken.at(iteration))? {
            Origin::Cell { cell, cycle } => (cell, cycle),
            Origin::Undefined(what) => return Ok(Some(what)),
        };
        let Role::Input(port) = &cell.role else { return Ok(None) };
        let idle = format!("what {} has in cycle {cycle}, when it is idle", cell.describe());
        if let Some(transfer) = &port.transfer {
            let Some(sent) = transfer.sequence.in_cycle(cycle) else { return Ok(Some(idle)) };
            let own = &flow.plan.buffers[self.buffer];
            let arrived = flow.arrays[transfer.array].show(transfer.sequence.value.at(&sent));
            let is_right = own.producer == Producer::Host { array: transfer.array } && arrived == own.show(&wanted);
            return Ok((!is_right).then_some(arrived));
        }
        let word = flow.plan.buffers.position(|buffer| buffer.name == port.name).and_then(|source| {
            let writes = Sequence::new(&flow.plan.producer(source).extents, &flow.written(source)?, &Expr::default());
            Some((source, writes.in_cycle(cycle)?))
        });
        Ok(match word {
            Some((source, written)) if source == self.buffer && written == wanted => None,
            Some((source, written)) => Some(pixel(flow, flow.plan.buffers[source].statement, &written)),
            None => Some(idle),
        })
    }
}
