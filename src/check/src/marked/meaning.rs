//! The words that a marked graph passes, as a netlist whose cycles count words.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, Cell, CellId, Function, Linear, Link, ScheduledNetlist, Sequence};
use index_vec::index_vec;
use itertools::Itertools;

use super::sights::Sights;
use super::{ActorId, Counts, Fifo, MarkedGraph, Port, Role, WRITER};

/// A reader whose words matter.
struct Reading<'a> {
    writer: ActorId,
    port: &'a Port,
    /// Its cycles are the reader's words, and its values the writer's.
    words: Sequence,
}

struct Builder<'a> {
    graph: &'a MarkedGraph,
    netlist: ScheduledNetlist,
    /// The cycle of each actor's first word.
    starts: Counts,
    longest: Int,
}

impl Reading<'_> {
    /// By how many words it delays the stream, if that is all that it does.
    fn shift(&self) -> Option<Int> {
        (self.words.value.strides == affine::row_major(&self.words.extents)).then_some(-self.words.value.first)
    }

    /// How much later than the writer it must start, for each word to be there in time.
    fn lag(&self) -> Int {
        let ahead =
            || (self.words.value.expr() - self.words.cycle.expr()).span(&affine::spans(&self.words.extents)).high;
        self.shift().map_or_else(|| ahead() + 1, |own| -own).max(0)
    }
}

impl MarkedGraph {
    /// It means something only for the words that pass and reach an output, and may have a loop without a delay elsewhere.
    pub(super) fn netlist(&self, sights: &Sights) -> Result<ScheduledNetlist> {
        let readers = self.memories.iter().flat_map(|own| own.ports.iter().map(|port| (own.ports[WRITER].actor, port)));
        let readings = readers.filter_map(|(writer, port)| {
            Some(Reading {
                writer,
                port,
                words: Sequence { value: sights.get(&port.actor)?.clone(), ..port.steps.clone() },
            })
        });
        let (readings, word_bits) = (readings.collect_vec(), self.word_bits);
        let (arrays, place, notes) = (self.arrays.clone(), self.place.clone(), self.notes.clone());
        let mut netlist = ScheduledNetlist { arrays, place, notes, word_bits, ..ScheduledNetlist::default() };
        // An actor's cell has its number.
        let open = |own: &super::Actor| Cell {
            role: netlist::Role::Open,
            width: word_bits,
            links: Vec::new(),
            label: own.label.clone(),
        };
        netlist.cells = self.actors.iter().map(open).collect();
        let mut builder = Builder { graph: self, netlist, starts: self.starts(&readings)?, longest: self.longest() };
        builder.actors();
        readings.iter().for_each(|own| builder.reader(own));
        Ok(builder.netlist)
    }

    /// All are 0 unless a memory reorders its stream, or skips words of it.
    fn starts(&self, readings: &[Reading]) -> Result<Counts> {
        let fifos = self.fifos.iter().map(|own| (own.producer, own.consumer, 0));
        let lags = fifos.chain(readings.iter().map(|own| (own.writer, own.port.actor, own.lag()))).collect_vec();
        let mut starts = index_vec![0; self.actors.len()];
        for _ in 0..=self.actors.len() {
            let before = starts.clone();
            lags.iter().for_each(|&(from, to, lag)| starts[to] = Int::max(starts[to], starts[from] + lag));
            if starts == before {
                return Ok(starts);
            }
        }
        Err(Error::unmodelled(&self.place, "a loop through a memory that reorders its words is not modelled"))
    }
}

impl Builder<'_> {
    /// Word k of `to` is word k - `shift` of `from`.
    fn shifted(&self, from: ActorId, to: ActorId, shift: Int) -> Link {
        Link::to(CellId::new(from.index()), shift + self.starts[to] - self.starts[from])
    }

    fn counting(&self, first_cycle: Int) -> Sequence {
        Sequence::new(&[self.longest], &Expr::index(0), &Expr::index(0)).delayed(first_cycle)
    }

    fn copy(&self) -> netlist::Role {
        netlist::Role::Logic(Function::new([self.graph.word_bits], |_, pins| pins[0]))
    }

    fn fifo(&mut self, own: &Fifo) -> Link {
        let (word, width) = (self.shifted(own.producer, own.consumer, own.initial as Int), self.graph.word_bits);
        if own.initial == 0 {
            return word;
        }
        let label = self.graph.actors[own.producer].label.clone();
        let role = netlist::Role::Pulse(self.counting(self.starts[own.consumer] + own.initial as Int));
        let is_later = self.netlist.cells.push(Cell { role, width: 1, links: Vec::new(), label: label.clone() });
        let role =
            netlist::Role::Logic(Function::new([1, width], |t, pins| t.ite(pins[0], pins[1], t.number(width, 0))));
        let links = vec![Some(Link::to(is_later, 0)), Some(word)];
        Link::to(self.netlist.cells.push(Cell { role, width, links, label }), 0)
    }

    /// All but the readers.
    fn actors(&mut self) {
        let graph = self.graph;
        let links = graph.fifos.iter().map(|own| self.fifo(own)).collect_vec();
        let taken = graph.fifos.iter().zip(&links).map(|(own, &link)| (own.consumer, Some(link))).into_group_map();
        for (id, own) in graph.actors.iter_enumerated() {
            let only = || taken.get(&id).cloned().unwrap_or(vec![None]);
            let (role, links) = match &own.role {
                Role::Input(stream) => (netlist::Role::Input(stream.clone()), Vec::new()),
                Role::Output(stream) => (netlist::Role::Output(stream.clone().delayed(self.starts[id])), only()),
                Role::Copy | Role::Port(_, WRITER) => (self.copy(), only()),
                Role::Port(..) => continue,
                Role::Compute(function, pins) => {
                    let live = pins.iter().zip(function.live_pins());
                    let live = live.map(|(pin, is_live)| pin.filter(|_| is_live).map(|own| links[own.index()]));
                    (netlist::Role::Logic(function.clone()), live.collect())
                }
            };
            self.set(id, role, links);
        }
    }

    fn set(&mut self, actor: ActorId, role: netlist::Role, links: Vec<Option<Link>>) {
        let cell = &mut self.netlist.cells[CellId::new(actor.index())];
        (cell.role, cell.links) = (role, links);
    }

    /// One that reorders gets a memory of its own, with room for the writer's whole stream.
    fn reader(&mut self, reading: &Reading) {
        let (writer, reader) = (reading.writer, reading.port.actor);
        if let Some(shift) = reading.shift() {
            return self.set(reader, self.copy(), vec![Some(self.shifted(writer, reader, shift))]);
        }
        let cycle = Linear { first: self.starts[reader], ..reading.words.cycle.clone() };
        let (write, read) = (self.counting(self.starts[writer]), Sequence { cycle, ..reading.words.clone() });
        let (label, words) =
            (self.graph.actors[reader].label.clone(), (self.longest as u128).next_power_of_two() as Int);
        let mut memory = netlist::Memory::two_port(label, words, write, read);
        memory.inputs.push(Link::to(CellId::new(writer.index()), 0));
        memory.reads[0].is_registered = false;
        let memory = self.netlist.memories.push(memory);
        self.set(reader, netlist::Role::Read { memory, port: 0 }, Vec::new());
    }
}
