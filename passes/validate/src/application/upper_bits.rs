//! A machine ignores the bits above the elements of a narrow array.
//!
//! The word of such a port is followed forwards. Every path from it must end in a *mask*: logic that is proved, for
//! all bits of that word, to show the element zero-extended. No other cell can then tell what the upper bits were,
//! and the rest of the proof may take them to be 0.

use std::convert::Infallible;

use cgra_tv_fabric::frame::{Link, Machine, Role, Stream};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Doubt, Proof};

/// A custom PE may need several instructions to clear bits.
const MAX_MASK_CELLS: usize = 32;

/// Where the words of one narrow input go.
#[derive(Default)]
struct Reach {
    /// Each cell, with how many cycles after the port it shows the element.
    masks: Vec<Link>,
    /// A memory or an output that the upper bits may reach.
    leak: Option<usize>,
}

pub fn prove(machine: &Machine, prover: &Prover) -> Proof {
    for (input, width) in machine.narrow_inputs() {
        if let Some(leak) = reach(machine, input, width, prover).leak {
            let problem = format!("must ignore its upper bits, but they reach {}", machine.cells[leak].describe());
            return Err(Doubt::about(&machine.cells[input], &problem).into());
        }
    }
    Ok(())
}

/// `machine`, with each mask as a port of its own that carries the same elements, as much later as the mask takes.
pub fn with_masks_as_ports(mut machine: Machine, prover: &Prover) -> Machine {
    for (input, width) in machine.narrow_inputs().collect_vec() {
        let Role::Input(port) = machine.cells[input].role.clone() else { continue };
        for Link { cell, delay } in reach(&machine, input, width, prover).masks {
            machine.cells[cell].role = Role::Input(Stream { cycle: port.cycle + delay, ..port.clone() });
            machine.cells[cell].links.clear();
        }
    }
    machine
}

fn reach(machine: &Machine, input: usize, width: u32, prover: &Prover) -> Reach {
    let links = machine
        .cells
        .iter()
        .enumerate()
        .flat_map(|(reader, cell)| cell.links.iter().flatten().map(move |link| (link.cell, reader)));
    let readers = links.into_group_map();
    let (mut reach, mut seen, mut pending) = (Reach::default(), FxHashSet::default(), vec![input]);
    while let Some(cell) = pending.pop() {
        for &reader in readers.get(&cell).into_iter().flatten().filter(|&&reader| seen.insert(reader)) {
            if !matches!(machine.cells[reader].role, Role::Logic(_)) {
                reach.leak.get_or_insert(reader);
            } else if let Some(delay) = mask_delay(machine, reader, input, width, prover) {
                reach.masks.push(Link { cell: reader, delay });
            } else {
                pending.push(reader);
            }
        }
    }
    reach
}

/// How many cycles after `input` has a word `cell` shows its low `width` bits, if that is all that it does.
fn mask_delay(machine: &Machine, cell: usize, input: usize, width: u32, prover: &Prover) -> Option<u32> {
    let (t, word_bits) = (&Terms::default(), machine.architecture.word_bits());
    let mut cone = Cone { machine, terms: t, values: FxHashMap::default(), cells_left: MAX_MASK_CELLS };
    let shown = Some(cone.value(Link { cell, delay: 0 })).filter(|&shown| t.width(shown) == word_bits)?;
    let (link, &word) = cone.values.iter().filter(|(link, _)| link.cell == input).exactly_one().ok()?;
    let claim = Claim::always(t, t.zext(t.slice(word, 0, width), word_bits), shown);
    prover.prove(t, &[claim]).is_proved().then_some(link.delay)
}

/// The logic behind a cell. Whatever lies beyond it is a variable.
struct Cone<'a> {
    machine: &'a Machine,
    terms: &'a Terms,
    /// By cell, and by how many cycles ago.
    values: FxHashMap<Link, Term>,
    cells_left: usize,
}

impl Cone<'_> {
    fn value(&mut self, link: Link) -> Term {
        if let Some(&known) = self.values.get(&link) {
            return known;
        }
        let (cell, terms) = (&self.machine.cells[link.cell], self.terms);
        let value = match &cell.role {
            Role::Logic(function) if self.cells_left > 0 => {
                self.cells_left -= 1;
                let Ok(value) = function.apply::<Infallible>(terms, |pin, width| {
                    Ok(match pin.and_then(|pin| cell.links[pin]) {
                        Some(operand) => self.value(Link { delay: link.delay + operand.delay, ..operand }),
                        None => terms.variable(width),
                    })
                });
                value
            }
            _ => terms.variable(cell.width()),
        };
        self.values.insert(link, value);
        value
    }
}
