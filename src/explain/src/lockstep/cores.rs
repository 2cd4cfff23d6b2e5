//! Which signal of a core to blame for a wrong word. There is no right Verilog to compare with, so these are guesses
//! from the values of one run.

use std::cmp::Reverse;

use cgra_tv_check::lockstep::Folded;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{Cell, Function, Memory, Sequence, Source};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Op, Term, Value, mask};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::record::Record;

/// A signal's wrong value.
pub(super) struct Suspect {
    pub term: Term,
    /// The hardware's.
    pub cycle: Int,
    pub arrived: u64,
    /// Continues "but".
    pub complaint: String,
}

/// The earliest signal on the way to `result` whose value is none that the cell's function has inside.
/// `cycles` are the design's and the hardware's, and `is_named` tells the signals that can be shown.
pub(super) fn in_logic(
    (cell, function): (&Cell, &Function),
    (folded, record): (&Folded, &Record),
    result: Term,
    [cycle, at]: [Int; 2],
    is_named: impl Fn(Term) -> bool,
) -> Option<Suspect> {
    let operands = function.pins.iter().zip(&cell.links).filter_map(|(&pin, link)| {
        let word = link.and_then(|link| record.cell(link.cell, cycle - link.delay))?;
        Some((pin, Value::Bits(Bits::new(function.terms.width(pin), word))))
    });
    let values = Evaluator::once(&function.terms, [function.result], &operands.collect::<Assignment>());
    let low_bits = |word: u64| word & mask(cell.width);
    let inner = function.terms.cone([function.result]).into_iter().filter(|&term| !function.terms.is_constant(term));
    let right: FxHashSet<u64> = inner.map(|term| low_bits(values.get(term, 0).bits().low_u64())).collect();

    let (t, value) = (&folded.terms, |term| record.signal(term, at).map(low_bits));
    let earlier = |&term: &Term| {
        let is_wrong = |own: &Term| {
            let is_wiring = matches!(t.op(term), Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext);
            let is_computed = t.op(*own).arity() > 0 && t.op(*own) != Op::Read && t.width(*own) >= cell.width;
            is_computed
                && value(*own).is_some_and(|word| !right.contains(&word) || is_wiring && Some(word) == value(term))
        };
        t.node(term).operands().iter().copied().find(is_wrong)
    };
    let term = std::iter::successors(Some(result), earlier).filter(|&term| is_named(term)).last()?;
    let complaint = format!("{} computes no such value", cell.label.text);
    Some(Suspect { term, cycle: at, arrived: record.signal(term, at)?, complaint })
}

/// A controller of the design, and the bits of its values that count.
struct Controller<'a> {
    name: &'a str,
    sequence: &'a Sequence,
    bits: u32,
}

/// The register that steps with a controller of `memory`, where no register has that controller's addresses.
/// `lag` is the hardware's cycle for the design's cycle 0.
pub(super) fn in_memory(memory: &Memory, registers: &[(Term, u32)], record: &Record, lag: Int) -> Option<Suspect> {
    let mut controllers = Vec::new();
    for (bank, write) in memory.banks.iter().flat_map(|bank| bank.writes.iter().map(move |write| (bank, write))) {
        controllers.push(Controller { name: &write.name, sequence: &write.sequence, bits: bank.rows.ilog2() });
        if let Source::Row { bank: from, read } = &write.source {
            let rows = memory.banks[*from].rows * memory.banks[*from].width / bank.width;
            controllers.push(Controller { name: &write.name, sequence: read, bits: rows.ilog2() });
        }
    }
    for read in &memory.reads {
        let words = memory.banks[read.bank].rows * memory.banks[read.bank].width;
        controllers.push(Controller { name: &read.name, sequence: &read.sequence, bits: words.ilog2() });
    }
    let suspects = controllers.iter().filter_map(|controller| controller.suspect(registers, record, lag));
    suspects.min_by_key(|(is_only_offset, suspect)| (*is_only_offset, suspect.cycle)).map(|(_, suspect)| suspect)
}

impl Controller<'_> {
    /// Also whether some register is off only by a constant, which the hardware may add on the way.
    fn suspect(&self, registers: &[(Term, u32)], record: &Record, lag: Int) -> Option<(bool, Suspect)> {
        let (mut stepping, mut narrowest_right) = (Vec::new(), u32::MAX);
        // The write of a copy comes a cycle after its read.
        for delay in [0, 1] {
            let firings = self.sequence.firings().map(|(cycle, address)| (cycle + lag + delay, address as u64));
            let firings = firings.take_while(|(cycle, _)| *cycle < record.cycles.end).collect_vec();
            let cycles: FxHashSet<Int> = firings.iter().map(|(cycle, _)| *cycle).collect();
            for &(term, width) in registers.iter().filter(|(_, width)| *width >= self.bits.max(2)) {
                let changes = |cycle: &Int| record.signal(term, *cycle) != record.signal(term, cycle + 1);
                let steps = (record.cycles.start..record.cycles.end - 1).filter(changes).collect_vec();
                if steps.is_empty() || !steps.iter().all(|cycle| cycles.contains(cycle)) {
                    continue;
                }
                let low_bits = mask(self.bits.max(1));
                let seen = firings.iter().filter_map(|&(cycle, address)| {
                    Some((cycle, record.signal(term, cycle)? & low_bits, address & low_bits))
                });
                let is_only_offset =
                    seen.clone().map(|(_, own, address)| own.wrapping_sub(address) & low_bits).all_equal();
                let Some((cycle, arrived, address)) = seen.clone().find(|(_, own, address)| own != address) else {
                    narrowest_right = narrowest_right.min(width);
                    continue;
                };
                let complaint = format!("{} is at the address {address}", self.name);
                stepping.push((
                    is_only_offset,
                    (width, Reverse(steps.len())),
                    Suspect { term, cycle, arrived, complaint },
                ));
            }
        }
        // A much wider register that has the addresses is a counter of the loops, and excuses nothing.
        stepping.retain(|(_, (width, _), _)| width + 1 < narrowest_right);
        let nearest = stepping.into_iter().min_by_key(|(is_only_offset, distance, _)| (!is_only_offset, *distance));
        nearest.map(|(is_only_offset, _, suspect)| (is_only_offset, suspect))
    }
}
