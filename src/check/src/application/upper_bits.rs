//! A netlist ignores the bits above the elements of a narrow array.
//!
//! The word of such a port is followed forwards. Every path from it must end in a *mask*: logic that is proved, for
//! all bits of that word, to show the element zero-extended. No other cell can then tell what the upper bits were,
//! and the rest of the proof may take them to be 0. It is incomplete where they pass a memory before they are cleared.

use std::convert::Infallible;

use cgra_tv_ir::netlist::{CellId, Link, Role, ScheduledNetlist};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{OpenStep, Step, holds};
use crate::{Obligation, Proof, Proved};

/// A custom PE may need several instructions to clear bits.
const MAX_MASK_CELLS: usize = 32;

struct Mask {
    /// The cell, with how many cycles after the port it shows the element.
    link: Link,
    proved: Proved,
}

/// Where the words of one narrow input go.
#[derive(Default)]
struct Reach {
    masks: Vec<Mask>,
    /// A memory or an output that the upper bits may reach.
    leak: Option<CellId>,
}

pub fn prove(netlist: &ScheduledNetlist, proof: &Proof) -> Step {
    for (input, width) in netlist.narrow_inputs() {
        let Reach { masks, leak } = reach(netlist, input, width, proof.prover());
        masks.iter().for_each(|mask| proof.include(&mask.proved));
        holds(proof, "each path from a narrow input passes a mask", leak.is_none());
        if let Some(leak) = leak {
            let problem = format!("must ignore its upper bits, but they reach {}", netlist.cells[leak].describe());
            return Err(OpenStep::about(&netlist.cells[input], &problem).into());
        }
    }
    Ok(())
}

/// Makes each mask a port of its own that carries the same elements, as much later as the mask takes. Gives their proofs.
pub fn make_ports_of_masks(netlist: &mut ScheduledNetlist, prover: &Prover) -> Vec<Proved> {
    let mut lemmas = Vec::new();
    for (input, width) in netlist.narrow_inputs().collect_vec() {
        let Role::Input(port) = netlist.cells[input].role.clone() else { continue };
        for Mask { link, proved } in reach(netlist, input, width, prover).masks {
            netlist.cells[link.cell].role = Role::Input(port.clone().delayed(link.delay));
            netlist.cells[link.cell].links.clear();
            lemmas.push(proved);
        }
    }
    lemmas
}

fn reach(netlist: &ScheduledNetlist, input: CellId, width: u32, prover: &Prover) -> Reach {
    let uses = |reader| netlist.operands(reader).flatten().map(move |link| (link.cell, reader));
    let readers = netlist.cells.indices().flat_map(uses).into_group_map();
    let (mut reach, mut seen, mut pending) = (Reach::default(), FxHashSet::default(), vec![input]);
    while let Some(cell) = pending.pop() {
        for &reader in readers.get(&cell).into_iter().flatten().filter(|&&reader| seen.insert(reader)) {
            if !matches!(netlist.cells[reader].role, Role::Logic(_)) {
                reach.leak.get_or_insert(reader);
            } else if let Some(mask) = as_mask(netlist, reader, input, width, prover) {
                reach.masks.push(mask);
            } else {
                pending.push(reader);
            }
        }
    }
    reach
}

/// `cell`, if all that it does is to show the low `width` bits of a word of `input`.
fn as_mask(netlist: &ScheduledNetlist, cell: CellId, input: CellId, width: u32, prover: &Prover) -> Option<Mask> {
    let t = &Terms::default();
    let mut cone = Cone { netlist, terms: t, values: FxHashMap::default(), cells_left: MAX_MASK_CELLS };
    let shown = Some(cone.value(Link::to(cell, 0))).filter(|&shown| t.width(shown) == netlist.word_bits)?;
    let (link, &word) = cone.values.iter().filter(|(link, _)| link.cell == input).exactly_one().ok()?;
    let (attempt, element) = (Proof::new(prover), t.zext(t.slice(word, 0, width), netlist.word_bits));
    attempt.discharge(Obligation::equal("a mask clears the upper bits", t, &[Claim::always(t, element, shown)]));
    Some(Mask { link: Link::to(cell, link.delay), proved: attempt.conclude().ok()? })
}

/// The logic behind a cell. Whatever lies beyond it is a variable.
struct Cone<'a> {
    netlist: &'a ScheduledNetlist,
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
        let (cell, terms) = (&self.netlist.cells[link.cell], self.terms);
        let value = match &cell.role {
            Role::Logic(function) if self.cells_left > 0 => {
                self.cells_left -= 1;
                let Ok(value) = function.apply::<Infallible>(terms, |pin, width| {
                    Ok(match pin.and_then(|pin| cell.links[pin]) {
                        Some(operand) => self.value(operand.delayed(link.delay)),
                        None => terms.variable(width),
                    })
                });
                value
            }
            _ => terms.variable(cell.width),
        };
        self.values.insert(link, value);
        value
    }
}
