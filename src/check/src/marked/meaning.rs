//! The words that a marked graph passes, as a netlist whose cycles count words.

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::netlist::{self, Cell, CellId, Function, Link, ScheduledNetlist, Sequence};
use index_vec::IndexVec;
use itertools::Itertools;

use super::{FifoId, MarkedGraph, Role};

impl MarkedGraph {
    /// It means something only for the words that do pass, and may have a loop without a delay where none does.
    pub fn netlist(&self) -> ScheduledNetlist {
        let (arrays, place, notes) = (self.arrays.clone(), self.place.clone(), self.notes.clone());
        let mut netlist =
            ScheduledNetlist { arrays, place, notes, word_bits: self.word_bits, ..ScheduledNetlist::default() };
        let (width, longest) =
            (self.word_bits, self.actors.iter().filter_map(|own| own.role.words()).max().unwrap_or(0));
        // An actor's cell has its number.
        let open =
            |own: &super::Actor| Cell { role: netlist::Role::Open, width, links: Vec::new(), label: own.label.clone() };
        netlist.cells = self.actors.iter().map(open).collect();
        let link = |own: &super::Fifo| {
            let (label, word) = (
                self.actors[own.producer].label.clone(),
                Link::to(CellId::new(own.producer.index()), own.initial as Int),
            );
            if own.initial == 0 {
                return word;
            }
            let later = Sequence::new(&[longest], &Expr::index(0), &Expr::index(0)).delayed(word.delay);
            let is_later = netlist.cells.push(Cell {
                role: netlist::Role::Pulse(later),
                width: 1,
                links: Vec::new(),
                label: label.clone(),
            });
            let role =
                netlist::Role::Logic(Function::new([1, width], |t, pins| t.ite(pins[0], pins[1], t.number(width, 0))));
            Link::to(
                netlist.cells.push(Cell { role, width, links: vec![Some(Link::to(is_later, 0)), Some(word)], label }),
                0,
            )
        };
        let links: IndexVec<FifoId, Link> = self.fifos.iter().map(link).collect();
        let taken = self.fifos.iter().zip(&links).map(|(own, &link)| (own.consumer, Some(link))).into_group_map();
        for ((id, own), cell) in self.actors.iter_enumerated().zip(&mut netlist.cells) {
            let only = || taken.get(&id).cloned().unwrap_or(vec![None]);
            (cell.role, cell.links) = match &own.role {
                Role::Input(stream) => (netlist::Role::Input(stream.clone()), Vec::new()),
                Role::Output(stream) => (netlist::Role::Output(stream.clone()), only()),
                Role::Copy => (netlist::Role::Logic(Function::new([width], |_, pins| pins[0])), only()),
                Role::Compute(function, pins) => {
                    let live = pins
                        .iter()
                        .zip(function.live_pins())
                        .map(|(pin, is_live)| pin.filter(|_| is_live).map(|own| links[own]));
                    (netlist::Role::Logic(function.clone()), live.collect())
                }
            };
        }
        netlist
    }
}
