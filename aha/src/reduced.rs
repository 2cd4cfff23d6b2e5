//! The area-reduced memory tile has no loops for `agg2sram`. It derives the copies from `mode`, `agg_read_padding` and
//! `delay`. A file does not say which tile it is for, so both accounts must be right.

use cgra_tv_core::affine::Int;
use cgra_tv_core::error::Error;
use cgra_tv_core::fabric::Sequence;
use itertools::Itertools;
use serde_json::Value;

use crate::lake::{ROW_WORDS, SRAM_ROWS, number};
use crate::{Design, Memory, Source, Write, firings};

/// Both accounts are linear in an outermost loop that they share, once the place in a row has come round twice.
const COMPARED_TURNS: Int = 2 * ROW_WORDS;
const MAX_COMPARED: Int = 1 << 22;
const AGGREGATOR_ROWS: Int = 2;

impl Design {
    /// Compares the two accounts. Where one is the other some cycles later, `derives_copies` takes the derived one.
    pub(crate) fn reduce(&mut self, memory: &mut Memory, config: &Value, derives_copies: bool) {
        for at in 0..memory.banks[0].writes.len() {
            let (copy, label) = (&memory.banks[0].writes[at], &memory.label);
            let settings = &config[&copy.name];
            let Some(lag) = settings.get("mode").map_or(Some(0), |_| lag(memory, copy, settings)) else {
                let reason = format!(
                    "the loops of {} of {} disagree with its mode and padding, which an area-reduced tile follows",
                    copy.name, label.text
                );
                self.doubt.get_or_insert(Error::unmodelled(&label.place, reason));
                continue;
            };
            self.has_moved_copies |= lag != 0;
            let Write { name, sequence, source: Source::Row { read, .. } } = &mut memory.banks[0].writes[at] else {
                continue;
            };
            let rivals = memory.rivals.iter_mut().flatten().filter(|(rival, _)| rival == name).map(|(_, own)| own);
            for sequence in rivals.chain([sequence, read]).filter(|_| derives_copies) {
                *sequence = sequence.delayed(lag);
            }
        }
    }
}

/// How much later than the loops of `copy` the derived copies come, if they are the same but for that.
fn lag(memory: &Memory, copy: &Write, settings: &Value) -> Option<Int> {
    let setting = |key: &str| Int::from(number(&settings[key]).unwrap_or(0));
    let Source::Row { bank, read } = &copy.source else { return None };
    let (mode, padding) = (setting("mode"), setting("agg_read_padding"));
    let followed = match mode {
        0 | 1 => &memory.banks[*bank].writes.first()?.sequence,
        2 | 3 => &memory.rivals.iter().flatten().find(|(name, _)| *name == format!("sram2tb_{}", mode - 2))?.1,
        _ => return None,
    };
    let [mut followed, mut write, mut read] = [followed, &copy.sequence, read].map(Sequence::clone);
    if (followed.extents[0], followed.cycle.strides[0]) == (write.extents[0], write.cycle.strides[0])
        && followed.extents.len() > 1
    {
        let turns = write.extents[0].min(COMPARED_TURNS);
        (followed.extents[0], write.extents[0], read.extents[0]) = (turns, turns, turns);
    }
    if followed.extents.iter().product::<Int>() > MAX_COMPARED {
        return None;
    }
    let derived = if mode < 2 {
        let line = *followed.extents.last()?;
        let due = |((cycle, address), count): ((Int, Int), Int)| {
            let is_full = address.rem_euclid(ROW_WORDS) == ROW_WORDS - 1;
            [is_full.then_some(cycle + 1), (padding != 0 && count % line == 0).then_some(cycle + padding)]
        };
        firings(&followed).zip(1..).flat_map(due).flatten().sorted().dedup().zip(write.value.first..).collect_vec()
    } else {
        firings(&followed).map(|(cycle, row)| (cycle + 1 + setting("delay"), row)).collect_vec()
    };
    let lags = derived.into_iter().zip_longest(firings(&write).zip(firings(&read))).map(|pair| {
        let ((due, wanted), ((cycle, row), (_, from))) = pair.both()?;
        ((wanted - row) % SRAM_ROWS == 0 && (wanted - from) % AGGREGATOR_ROWS == 0).then_some(due - cycle)
    });
    { lags }.all_equal_value().ok().flatten()
}
