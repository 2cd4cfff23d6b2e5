//! Guesses when each memory on the way to a tap stores a word.

use cgra_tv_check::application::{DelayLine, Itinerary};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::netlist::{Link, ScheduledNetlist};

/// A delay line stores a word its latency before it shows it. Any other memory is taken to have only such before it.
pub struct ByLatencies;

impl Itinerary for ByLatencies {
    fn stored(&self, netlist: &ScheduledNetlist, way: &[Link], taken: &Expr, written: &Expr) -> Vec<Expr> {
        let latency = |link: &Link| Some(DelayLine::of(netlist.two_port(link.cell)?)?.latency);
        let (mut cycle, mut stored) = (taken.clone(), Vec::new());
        for (position, link) in way.iter().enumerate().take_while(|(_, link)| netlist.two_port(link.cell).is_some()) {
            let upstream = way[position + 1..].iter().map(|link| link.delay + latency(link).unwrap_or(0));
            cycle = match latency(link) {
                Some(latency) => cycle - link.delay - latency,
                None => written + upstream.sum::<Int>(),
            };
            stored.push(cycle.clone());
        }
        stored
    }
}
