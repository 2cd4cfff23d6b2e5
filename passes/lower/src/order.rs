//! The host has one buffer for each array. So an element must enter before it leaves, and where it leaves by several
//! ports, it must do so in their order. The scheduler sets that up, and the retimer keeps it.

use cgra_tv_ir::affine::{Expr, Int, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

/// One of the host's ports.
pub struct HostPort {
    pub array: usize,
    pub is_output: bool,
    pub iterations: Vec<Span>,
    /// In row-major order.
    pub position: Expr,
    pub cycle: Expr,
}

/// The output `later` must move by at least `gap` cycles more than the port `earlier`. Mostly `gap` is negative.
pub struct Precedence {
    pub earlier: usize,
    pub later: usize,
    pub gap: Int,
}

/// For each two of `ports` that share an element, in the order of `later`.
pub fn precedences(ports: &[HostPort], prover: &Prover) -> Result<Vec<Precedence>> {
    let mut found = Vec::new();
    for (later, output) in ports.iter().enumerate().filter(|(_, port)| port.is_output) {
        for (earlier, other) in ports.iter().enumerate() {
            if other.array == output.array && (!other.is_output || earlier < later) {
                let lead = least_lead(other, output, prover)?;
                found.extend(lead.map(|lead| Precedence { earlier, later, gap: 1 - lead }));
            }
        }
    }
    Ok(found)
}

/// The fewest cycles by which an element passes `earlier` before `later`, if any passes both.
fn least_lead(earlier: &HostPort, later: &HostPort, prover: &Prover) -> Result<Option<Int>> {
    let both = System { spans: [&later.iterations[..], &earlier.iterations].concat(), constraints: Vec::new() };
    let indices = &Expr::indices(both.spans.len())[later.iterations.len()..];
    let shared = both.and_equal(std::slice::from_ref(&later.position), &[earlier.position.of(indices)]);
    let lead = &later.cycle - earlier.cycle.of(indices);
    Ok(prover.least(&shared, &lead)?.map(|point| lead.at(&point)))
}
