//! The correspondence of two netlists with the same cells, each of which may lag behind its partner by some cycles.
//!
//! The [`Witness`] is a set of pairs. It must hold the outputs, and with each pair the pairs of its operands, at the lags
//! that the links' delays leave. The cells of a pair must do the same, the lag apart. By induction over the earlier
//! netlist's cycles, a cell then shows in cycle t + lag what its partner does in cycle t. No lag is negative, so the later
//! netlist has a register's first contents only where the earlier has one's.
//!
//! It is incomplete for any change of structure: cells that are merged, copied or rewritten.

use std::convert::Infallible;

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::netlist::{CellId, Function, Role, ScheduledNetlist, Sequence, Stream, TwoPort};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Claim;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{OpenStep, Step, Violation, holds};
use crate::{Obligation, Proof};

const SAME_CELLS: &str = "paired cells do the same";

/// `new` shows what `old` does, `lag` cycles later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    pub old: CellId,
    pub new: CellId,
    pub lag: Int,
}

/// The first pair that is wrong is the one that a failure names.
#[derive(Clone, Debug)]
pub struct Witness {
    pub pairs: Vec<Pair>,
}

/// A memory that gives back what it is given in each cycle of a window, always equally much later.
pub struct DelayLine {
    reads: Span,
    pub latency: Int,
}

impl DelayLine {
    pub fn of(memory: TwoPort) -> Option<Self> {
        let [write, read] = [memory.write, memory.read].map(Sequence::normalised);
        let gap = read.cycle.first - write.cycle.first;
        let is_line = write.cycle.strides == [1] && write.value.strides == [1] && read == write.delayed(gap);
        (is_line && (1..=memory.bank.rows).contains(&gap)).then(|| Self { reads: read.cycles(), latency: gap + 1 })
    }
}

pub fn output_pairs(old: &ScheduledNetlist, new: &ScheduledNetlist) -> impl Iterator<Item = Pair> {
    let start = |port: &Stream| port.transfer().sequence.cycle.first;
    let ports = old.outputs().zip(new.outputs());
    ports.map(move |((old, before), (new, after))| Pair { old, new, lag: start(after) - start(before) })
}

/// The pairs that `pair` rests on.
pub fn operand_pairs(old: &ScheduledNetlist, new: &ScheduledNetlist, pair: Pair) -> impl Iterator<Item = Pair> {
    let lag = pair.lag + delay_lines(old, new, pair).map_or(0, |(before, after)| before.latency - after.latency);
    let links = old.operands(pair.old).zip(new.operands(pair.new)).filter_map(|(before, after)| before.zip(after));
    links.map(move |(before, after)| Pair { old: before.cell, new: after.cell, lag: lag + before.delay - after.delay })
}

fn delay_lines(old: &ScheduledNetlist, new: &ScheduledNetlist, pair: Pair) -> Option<(DelayLine, DelayLine)> {
    DelayLine::of(old.two_port(pair.old)?).zip(DelayLine::of(new.two_port(pair.new)?))
}

pub fn prove(
    old: &ScheduledNetlist,
    new: &ScheduledNetlist,
    witness: &Witness,
    may_move_ports: bool,
    proof: &Proof,
) -> Step {
    let open = |reason: &str| Err(OpenStep::new(&new.place, reason.into()).into());
    let exists = |pair: &Pair| {
        pair.old < old.cells.next_idx() && pair.new < new.cells.next_idx() && i64::try_from(pair.lag).is_ok()
    };
    if !holds(proof, "each output port has a partner", old.outputs().count() == new.outputs().count()) {
        return open("the number of output ports changed");
    } else if !holds(proof, "the witness names cells of the netlists", witness.pairs.iter().all(exists)) {
        return open("the witness is ill-formed");
    }
    let mut partners = FxHashMap::default();
    for &pair in &witness.pairs {
        let after = &new.cells[pair.new];
        let problem = lag_problem(old, new, pair, partners.insert(pair.old, pair));
        holds(proof, "each cell has one partner, and one lag that is not negative", problem.is_none());
        if let Some(problem) = problem {
            return Err(OpenStep::about(after, &problem).into());
        } else if !does_the_same(old, new, pair, proof) {
            return Err(Violation::CellsDiffer(pair).into());
        } else if !may_move_ports
            && matches!(after.role, Role::Input(_) | Role::Output(_))
            && !holds(proof, "each port keeps its cycles", pair.lag == 0)
        {
            return Err(OpenStep::about(after, &format!("moved by {}", cycles(pair.lag))).rule().into());
        }
    }
    let paired: FxHashSet<Pair> = witness.pairs.iter().copied().collect();
    let mut needed = output_pairs(old, new).chain(witness.pairs.iter().flat_map(|&pair| operand_pairs(old, new, pair)));
    match holds(proof, "the outputs and all that they depend on are paired", needed.all(|pair| paired.contains(&pair)))
    {
        true => Ok(()),
        false => open("the witness leaves out a cell"),
    }
}

/// `other` is an earlier pair of the same old cell. A constant may have several lags.
fn lag_problem(old: &ScheduledNetlist, new: &ScheduledNetlist, pair: Pair, other: Option<Pair>) -> Option<String> {
    let before = &old.cells[pair.old];
    let is_constant = matches!(before.role, Role::Logic(_)) && before.links.iter().all(Option::is_none);
    match other {
        Some(other) if other.new != pair.new => {
            Some(format!("and {} both stand for one unit", new.cells[other.new].describe()))
        }
        Some(other) if other.lag != pair.lag && !is_constant => {
            Some(format!("would have to lag by {} on one path, and by {} on another", other.lag, pair.lag))
        }
        _ => (pair.lag < 0).then(|| format!("would have to be {} earlier", cycles(-pair.lag))),
    }
}

fn cycles(count: Int) -> String {
    format!("{count} cycle{}", if count == 1 { "" } else { "s" })
}

/// Given that their operands do.
fn does_the_same(old: &ScheduledNetlist, new: &ScheduledNetlist, pair: Pair, proof: &Proof) -> bool {
    let (before, after, lag) = (&old.cells[pair.old], &new.cells[pair.new], pair.lag);
    let follows = |old: &Sequence, new: &Sequence| old.delayed(lag).normalised() == new.normalised();
    let is_same = match (&before.role, &after.role) {
        _ if before.width != after.width => false,
        (Role::Logic(old), Role::Logic(new)) => return is_same_function(old, new, proof),
        (Role::Input(old), Role::Input(new)) | (Role::Output(old), Role::Output(new)) => {
            let (old, new) = (old.transfer(), new.transfer());
            old.array == new.array && follows(&old.sequence, &new.sequence)
        }
        (Role::Generator(old), Role::Generator(new)) => follows(old, new),
        _ if let Some((old, new)) = delay_lines(old, new, pair) => {
            new.reads == Span { low: old.reads.low + lag, high: old.reads.high + lag }
        }
        _ => old.two_port(pair.old).zip(new.two_port(pair.new)).is_some_and(|(old, new)| {
            old.bank.rows == new.bank.rows && follows(old.write, new.write) && follows(old.read, new.read)
        }),
    };
    holds(proof, SAME_CELLS, is_same)
}

fn is_same_function(old: &Function, new: &Function, proof: &Proof) -> bool {
    let (terms, mut pins) = (&Terms::default(), FxHashMap::default());
    let [before, after] = [old, new].map(|function| {
        let Ok(result) = function.apply::<Infallible>(terms, |pin, width| {
            let fresh = || terms.variable(width);
            Ok(pin.map_or_else(fresh, |pin| *pins.entry((pin, width)).or_insert_with(fresh)))
        });
        result
    });
    if before == after {
        return holds(proof, SAME_CELLS, true);
    }
    proof.discharge(Obligation::equal(SAME_CELLS, terms, &[Claim::always(terms, before, after)])).is_proved()
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::circuit::{Label, PortType};
    use cgra_tv_ir::netlist::{Cell, Linear, Link, Transfer};
    use cgra_tv_solve::Prover;

    use super::*;

    /// The cells are an input, its sum with `addend`, and an output, with `delay` registers before the last.
    fn pipeline(addend: u64, delay: Int) -> ScheduledNetlist {
        let port = |array, cycle| {
            let counting = Linear { first: 0, strides: vec![1] };
            let sequence = Sequence { extents: vec![9], cycle: counting.clone(), value: counting };
            Stream::new("", PortType::Integer(8), cycle, Some(&Transfer { array, sequence }))
        };
        let cell = |role, links| Cell { role, width: 8, links, label: Label::default() };
        let sum = Function::new([8], |t, pins| t.add(pins[0], t.number(8, addend)));
        let cells = [
            cell(Role::Input(port(0, 0)), Vec::new()),
            cell(Role::Logic(sum), vec![Some(Link::to(CellId::new(0), 0))]),
            cell(Role::Output(port(1, delay)), vec![Some(Link::to(CellId::new(1), delay))]),
        ];
        ScheduledNetlist { cells: cells.into_iter().collect(), word_bits: 8, ..ScheduledNetlist::default() }
    }

    fn is_proved(new: &ScheduledNetlist, pairs: &[(usize, usize, Int)]) -> bool {
        let pair = |&(old, new, lag): &(usize, usize, Int)| Pair { old: CellId::new(old), new: CellId::new(new), lag };
        let (proof, witness) = (Proof::new(&Prover::default()), Witness { pairs: pairs.iter().map(pair).collect() });
        let is_accepted = prove(&pipeline(1, 0), new, &witness, true, &proof).is_ok();
        assert_eq!(is_accepted, proof.conclude().is_ok());
        is_accepted
    }

    #[test]
    fn only_the_right_pairs_give_a_proof() {
        let right = [(2, 2, 3), (1, 1, 0), (0, 0, 0)];
        assert!(is_proved(&pipeline(1, 3), &right));
        assert!(!is_proved(&pipeline(2, 3), &right));
        let without_the_sum = [(2, 2, 3), (0, 0, 0)];
        assert!(!is_proved(&pipeline(2, 3), &without_the_sum));
        assert!(!is_proved(&pipeline(2, 3), &[]));
        assert!(!is_proved(&pipeline(1, 3), &[(2, 2, 3), (1, 1, 1), (0, 0, 1)]));
        assert!(!is_proved(&pipeline(1, 3), &[(2, 2, 3), (1, 0, 0), (0, 0, 0)]));
        assert!(!is_proved(&pipeline(1, 3), &[(2, 2, 3), (1, 7, 0), (0, 0, 0)]));
    }
}
