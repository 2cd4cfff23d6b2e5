//! Closes a ROM whose address cannot leave its table. The words beyond that would make both sides of every later claim differ.

use std::convert::Infallible;

use cgra_tv_ir::netlist::{CellId, Function, Link, Role, ScheduledNetlist};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};

use crate::{Obligation, Proof};

/// How many cells that compute, and how many that only copy, an address is followed back through.
const MAX_DEPTH: usize = 3;
const MAX_COPIES: usize = 256;

/// At least the values that `link` can show. What is not followed is a new variable.
fn shown(netlist: &ScheduledNetlist, t: &Terms, link: Option<Link>, width: u32, depth: usize) -> Term {
    let is_copy = |cell: CellId| matches!(&netlist.cells[cell].role, Role::Logic(own) if own.pins == [own.result]);
    let earlier = |own: &Link| is_copy(own.cell).then(|| netlist.cells[own.cell].links[0])?;
    let cell = std::iter::successors(link, earlier).take(MAX_COPIES).last().map(|own| &netlist.cells[own.cell]);
    match cell.map(|own| (&own.role, &own.links)) {
        Some((Role::Logic(function), links)) if depth > 0 => {
            applied(function, t, |pin, width| shown(netlist, t, pin.and_then(|own| links[own]), width, depth - 1))
        }
        _ => t.variable(width),
    }
}

fn applied(function: &Function, t: &Terms, operand: impl Fn(Option<usize>, u32) -> Term) -> Term {
    let Ok(result) = function.apply::<Infallible>(t, |pin, width| Ok(operand(pin, width)));
    result
}

/// Where the open values of a function of one pin make no difference, they become 0.
pub(super) fn close(netlist: &mut ScheduledNetlist, prover: &Prover) {
    for id in netlist.cells.indices() {
        let (cell, t) = (&netlist.cells[id], &Terms::default());
        let (Role::Logic(open), &[link]) = (&cell.role, &cell.links[..]) else { continue };
        if open.terms.variables([open.result]).iter().all(|own| open.pins.contains(own)) {
            continue;
        }
        let width = open.terms.width(open.pins[0]);
        let closed = Function::new([width], |t, pins| {
            applied(open, t, |pin, width| pin.map_or_else(|| t.number(width, 0), |_| pins[0]))
        });
        let address = shown(netlist, t, link, width, MAX_DEPTH);
        let [before, after] =
            [open, &closed].map(|own| applied(own, t, |pin, width| pin.map_or_else(|| t.variable(width), |_| address)));
        let claims = [Claim::always(t, before, after)];
        let obligation = Obligation::equal("the address of a ROM stays within its table", t, &claims);
        if let Outcome::Proved = Proof::new(&prover.share(8)).discharge(obligation) {
            netlist.cells[id].role = Role::Logic(closed);
        }
    }
}
