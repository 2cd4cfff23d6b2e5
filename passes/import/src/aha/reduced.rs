//! The area-reduced memory tile, which is Garnet's default.
//!
//! This tile has narrower registers, and no loops for `agg2sram`. What it does instead depends on that copy's `mode`:
//!
//! - 0: a row is copied in the cycle after its fourth word, and `agg_read_padding` cycles after the end of a line. The
//!   rows go to consecutive addresses.
//! - 2 and 3 update what read port 0 or 1 has fetched. `in2agg` has no loops either: it repeats that port's `tb2out`,
//!   and `agg2sram` repeats its `sram2tb`. Both are delayed through short FIFOs.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Linear, Memory, Sequence, Source, WritePort};
use itertools::Itertools;
use serde_json::Value;

use super::Draft;
use super::lake::{MAIN_BANK, PORTS, ROW_WORDS, SRAM_ROWS, setting, share_sram};
use super::schedule::{ENDLESS, Registers, gaps, has_endless_loop};

pub const REGISTERS: Registers = Registers { of: "an area-reduced tile", levels: 6, range_bits: 11 };
const INPUT_REGISTERS: Registers = Registers { levels: 3, ..REGISTERS };
pub const AGGREGATOR_WORDS: Int = 8;
const PADDING_PERIOD: Int = 1 << 8;
const MAX_DELAY: Int = (1 << 10) - 1;
/// How many firings of `tb2out`, and of `sram2tb`, can wait to be repeated.
const WORD_FIFO: Int = 8;
const ROW_FIFO: Int = 4;

/// Both accounts are linear in an outermost loop that they share, once the place in a row has come round twice.
const COMPARED_TURNS: Int = 2 * ROW_WORDS;
const MAX_COMPARED: Int = 1 << 22;

const MOVED: &str = "this is on an area-reduced tile, whose agg2sram follows its mode, and not the cycles of its loops";

/// What the tile does otherwise than the loops say, as the rest of a sentence about `agg2sram`.
type Derived<T> = std::result::Result<T, String>;

/// How much later than by their loops the copies come. The last of the innermost loop may be a padded one.
#[derive(Clone, Copy, Default, PartialEq)]
struct Lags {
    others: Int,
    last: Int,
}

/// One `agg2sram`, by its loops.
struct RowCopy<'a> {
    write: &'a Sequence,
    read: &'a Sequence,
    /// The `in2agg` of its port.
    input: &'a Sequence,
}

fn controller<'a>(memory: &'a Memory, name: &str) -> Derived<&'a Sequence> {
    let writes = memory.banks.iter().flat_map(|bank| &bank.writes).map(|write| (&write.name, &write.sequence));
    let mut all = writes.chain(memory.reads.iter().map(|read| (&read.name, &read.sequence)));
    all.find(|(own, _)| *own == name).map(|(_, sequence)| sequence).ok_or(format!("follows {name}, which is not set"))
}

/// The rows of the SRAM that `sram2tb` of `port` fetches.
fn fetches(memory: &Memory, port: Int) -> Derived<&Sequence> {
    let name = format!("sram2tb_{port}");
    match memory.banks.iter().flat_map(|bank| &bank.writes).find(|write| write.name == name) {
        Some(WritePort { source: Source::Row { read, .. }, .. }) => Ok(read),
        _ => Err(format!("follows {name}, which is not set")),
    }
}

impl Draft {
    /// Gives the copies the cycles that the tile derives. Their loops must name the same copies, at any time.
    pub(crate) fn reduce(&mut self, memory: &mut Memory, config: &Value) -> Result<()> {
        let label = &memory.label.clone();
        let mut updated_ports = Vec::new();
        for port in 0..PORTS {
            let [input, name, fetch, output] =
                ["in2agg", "agg2sram", "sram2tb", "tb2out"].map(|kind| format!("{kind}_{port}"));
            for name in [&input, &fetch, &output] {
                self.withhold_proof(name, label, has_endless_loop(&config[name]).then_some(ENDLESS));
            }
            for name in [fetch, output] {
                self.withhold_proof(&name, label, controller(memory, &name).ok().and_then(|own| REGISTERS.excess(own)));
            }
            let Some(at) = memory.banks[MAIN_BANK].writes.iter().position(|write| write.name == name) else {
                let problem = format!("has no {name}, but an area-reduced tile copies its rows all the same");
                self.withhold_proof(&input, label, config.get(&input).map(|_| problem));
                continue;
            };
            let WritePort { sequence: write, source: Source::Row { read, .. }, .. } =
                &memory.banks[MAIN_BANK].writes[at]
            else {
                continue;
            };
            let [mode, padding, delay] =
                ["mode", "agg_read_padding", "delay"].map(|key| setting(config, &name, key, label));
            let copy = controller(memory, &input).map(|input| RowCopy { write, read, input });
            let mode = mode?;
            let lags = match (mode, padding?, delay?) {
                (Some(0), Some(padding), _) => copy.and_then(|copy| {
                    self.withhold_proof(&input, label, INPUT_REGISTERS.excess(&flattened(copy.input)));
                    copy.streamed(padding.rem_euclid(PADDING_PERIOD))
                }),
                (Some(mode @ (2 | 3)), Some(_), Some(delay)) if !updated_ports.contains(&mode) => {
                    updated_ports.push(mode);
                    copy.and_then(|copy| copy.updated(memory, mode - 2, delay))
                }
                _ => Err("needs the mode 0, or a mode 2 or 3 of its own, with agg_read_padding and delay".into()),
            };
            if lags.is_ok() && mode == Some(0) {
                let written = controller(memory, &input).map_or(0, |input| input.values().high);
                set_apart(&mut memory.banks[MAIN_BANK].writes[at], written);
            }
            match lags {
                Ok(lags) if lags == Lags::default() => {}
                Ok(lags) => {
                    let by_loops = memory.banks[MAIN_BANK].writes.remove(at);
                    memory.banks[MAIN_BANK].writes.extend(moved(&by_loops, lags));
                    self.caution(MOVED.into());
                }
                Err(problem) => {
                    self.withhold_proof(&name, label, Some(format!("{problem}, on an area-reduced tile")));
                    self.caution(format!("{name} of {} is read by its loops, as a full tile does", label.text));
                }
            }
        }
        share_sram(memory);
        Ok(())
    }
}

impl RowCopy<'_> {
    /// In mode 0.
    fn streamed(&self, padding: Int) -> Derived<Lags> {
        let input = flattened(self.input);
        let line = input.extents[input.extents.len() - 1];
        let mut lines = input.clone();
        lines.extents[input.extents.len() - 1] = 1;
        // One counter times the padding, so it must have run out before the next line ends.
        if gaps(&lines).is_some_and(|(shortest, _)| padding >= shortest) {
            return Err("has an agg_read_padding that outlasts a line".into());
        }
        self.lags(input, |input| {
            let due = |((cycle, address), count): ((Int, Int), Int)| {
                let is_full = address.rem_euclid(ROW_WORDS) == ROW_WORDS - 1;
                [is_full.then_some(cycle + 1), (padding != 0 && count % line == 0).then_some(cycle + padding)]
            };
            input.firings().zip(1..).flat_map(due).flatten().sorted().dedup().zip(self.write.value.first..).collect()
        })
    }

    /// In mode 2 or 3, which follow the read port `port`.
    fn updated(&self, memory: &Memory, port: Int, delay: Int) -> Derived<Lags> {
        let (outputs, fetches) = (controller(memory, &format!("tb2out_{port}"))?, fetches(memory, port)?);
        let wait = self.input.cycle.first - outputs.cycle.first;
        let shortest = |sequence| gaps(sequence).map_or(MAX_DELAY, |(shortest, _)| shortest);
        if !is_same_stream(self.input, &outputs.delayed(wait)) {
            return Err(format!(
                "takes its words at the pace and the addresses of tb2out_{port}, and not by the loops of in2agg"
            ));
        } else if !(0..=MAX_DELAY.min(WORD_FIFO * shortest(outputs))).contains(&wait) {
            return Err(format!("cannot take its words {wait} cycles after tb2out_{port}"));
        } else if !(2..=MAX_DELAY.min(ROW_FIFO * shortest(fetches))).contains(&(delay + 1)) || shortest(fetches) < 2 {
            return Err(format!("cannot repeat sram2tb_{port} with a delay of {delay}"));
        }
        self.lags(fetches.clone(), |fetches| fetches.firings().map(|(cycle, row)| (cycle + 1 + delay, row)).collect())
    }

    /// `derive` gives the cycle and the row of each copy that the tile makes as it follows `followed`.
    fn lags(&self, mut followed: Sequence, derive: impl FnOnce(&Sequence) -> Vec<(Int, Int)>) -> Derived<Lags> {
        let [mut write, mut read] = [self.write, self.read].map(Sequence::clone);
        if (followed.extents[0], followed.cycle.strides[0]) == (write.extents[0], write.cycle.strides[0])
            && followed.extents.len().min(write.extents.len()) > 1
        {
            let turns = write.extents[0].min(COMPARED_TURNS);
            (followed.extents[0], write.extents[0], read.extents[0]) = (turns, turns, turns);
        }
        if followed.extents.iter().product::<Int>() > MAX_COMPARED {
            return Err(format!("follows more than the {MAX_COMPARED} firings that are compared with its loops"));
        }
        let disagreement = || "has loops that disagree with its mode and padding".to_string();
        let (innermost, mut lags) = (write.extents[write.extents.len() - 1], [None, None]);
        let by_loops = write.firings().zip(read.firings());
        for (pair, count) in derive(&followed).into_iter().zip_longest(by_loops).zip(1..) {
            let ((due, wanted), ((cycle, row), (_, from))) = pair.both().ok_or_else(disagreement)?;
            let lag = *lags[usize::from(count % innermost == 0)].get_or_insert(due - cycle);
            if lag != due - cycle
                || (wanted - row) % SRAM_ROWS != 0
                || (wanted - from) % (AGGREGATOR_WORDS / ROW_WORDS) != 0
            {
                return Err(disagreement());
            }
        }
        let last = lags[1].ok_or_else(disagreement)?;
        Ok(Lags { others: lags[0].unwrap_or(last), last })
    }
}

/// In mode 0 a row is copied as soon as it is full, so none is overwritten. Clockwork gives the copy its addresses only
/// modulo the aggregator, so they are moved past the highest that is `written`, where they name no other word.
fn set_apart(copy: &mut WritePort, written: Int) {
    if let Source::Row { read, .. } = &mut copy.source {
        let turns = (written - read.values().low * ROW_WORDS).div_euclid(AGGREGATOR_WORDS) + 1;
        read.value.first += turns * (AGGREGATOR_WORDS / ROW_WORDS);
    }
}

/// Lake merges the loops of `in2agg` that continue each other, before it writes them to the registers.
fn flattened(input: &Sequence) -> Sequence {
    Some(input.normalised()).filter(|merged| !merged.extents.is_empty()).unwrap_or_else(|| input.clone())
}

/// Whether they fire in the same cycles, at the same words of an aggregator.
fn is_same_stream(first: &Sequence, second: &Sequence) -> bool {
    let wrapped = |(cycle, address): (Int, Int)| (cycle, address.rem_euclid(AGGREGATOR_WORDS));
    let [count, other] = [first, second].map(|sequence| sequence.extents.iter().product::<Int>());
    first.normalised() == second.normalised()
        || count == other && count <= MAX_COMPARED && first.firings().map(wrapped).eq(second.firings().map(wrapped))
}

/// The copies as the tile makes them. Where the last of each line has a lag of its own, it becomes a write of its own.
fn moved(copy: &WritePort, lags: Lags) -> Vec<WritePort> {
    let Source::Row { bank, read } = &copy.source else { return Vec::new() };
    let level = read.extents.len() - 1;
    let count = read.extents[level];
    let part = |first: Int, count: Int, lag: Int| {
        let skipped =
            |linear: &Linear| Linear { first: linear.first + first * linear.strides[level], ..linear.clone() };
        let [sequence, read] = [&copy.sequence, read].map(|whole| {
            let extents = [&whole.extents[..level], &[count]].concat();
            Sequence { extents, cycle: skipped(&whole.cycle), value: skipped(&whole.value) }.delayed(lag)
        });
        WritePort { name: copy.name.clone(), sequence, source: Source::Row { bank: *bank, read } }
    };
    match lags.others == lags.last {
        true => vec![part(0, count, lags.last)],
        false => vec![part(0, count - 1, lags.others), part(count - 1, 1, lags.last)],
    }
}
