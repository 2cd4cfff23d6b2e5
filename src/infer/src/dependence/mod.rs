//! Finds the write that each read sees.

mod fit;
mod stored;
#[cfg(test)]
mod tests;

use cgra_tv_check::dependence::{Memory, Time};
use cgra_tv_check::elements::{Choice, Question};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::Bank;
use cgra_tv_solve::Prover;
use itertools::Itertools;

pub use fit::Fitter;
pub use stored::ByLatencies;

/// So many of a bank's latest writes are looked at one by one, which is quicker than a question to the prover.
const RECENT_WRITES: usize = 1 << 13;

/// The answer to `question` at one point of its piece.
fn sample(question: Question, point: &[Int], prover: &Prover) -> Result<Option<Choice<Int>>> {
    let only = |indices| Choice { which: 0, indices };
    Ok(match question {
        Question::Firing { sequence, cycle } => sequence.in_cycle(cycle.at(point)).map(only),
        Question::Value(expr) => Some(only(vec![expr.at(point)])),
        Question::Sign(expr) => (expr.at(point) >= 0).then(|| only(Vec::new())),
        Question::LastWrite { memory, address, time, bank } => match bank.zip(time.cycle()) {
            Some((bank, cycle)) => last_write_to_row(bank, address[0].at(point), cycle.at(point), prover)?,
            None => {
                let time = time.of(&point.iter().copied().map_into().collect_vec());
                last_write(memory, &affine::all_at(address, point), &time, prover)?
            }
        },
    })
}

fn last_write(memory: &Memory, address: &[Int], time: &Time, prover: &Prover) -> Result<Option<Choice<Int>>> {
    let last = memory.last_write(prover, &address.iter().copied().map_into::<Expr>().collect_vec(), time)?;
    Ok(last.map(|(write, indices)| Choice { which: write.index(), indices }))
}

/// The write port and the iteration whose words `row` holds in `cycle`.
pub fn last_write_to_row(bank: &Bank, row: Int, cycle: Int, prover: &Prover) -> Result<Option<Choice<Int>>> {
    // A large bank mostly has each row written once, long before it is read.
    if let [only] = &bank.writes[..]
        && bank.rows > RECENT_WRITES as Int
        && only.sequence.values().is_inside(0, bank.rows - 1)
        && let Some(iteration) = only.sequence.with_value(row & (bank.rows - 1))
    {
        let in_time = iteration.filter(|iteration| only.sequence.cycle.at(iteration) + bank.latency <= cycle);
        return Ok(in_time.map(|indices| Choice { which: 0, indices }));
    }
    let mut past = bank.past(cycle);
    if let Some(write) = past.by_ref().take(RECENT_WRITES).find(|write| (write.row - row) & (bank.rows - 1) == 0) {
        let iteration = bank.writes[write.port].sequence.in_cycle(write.cycle);
        return Ok(iteration.map(|indices| Choice { which: write.port, indices }));
    } else if past.next().is_none() {
        return Ok(None);
    }
    let memory = Memory::of_bank(bank, bank.writes.iter().map(|write| &write.sequence));
    last_write(&memory, &[row], &Time::after_cycle(cycle.into()), prover)
}
