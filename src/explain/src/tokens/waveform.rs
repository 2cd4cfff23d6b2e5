//! The handshakes of a run as a VCD. Each channel has `valid`, which is 1 in the cycles in which it is given a token, and `data`.

use std::collections::BTreeMap;

use cgra_tv_ir::tokens::TokenNetwork;
use cgra_tv_ir::tokens::run::Trace;
use itertools::Itertools;

/// Of a longer run, the first and the last half of so many tokens are shown.
const MAX_TOKENS: usize = 1 << 16;

/// A channel is given a token.
pub struct Change {
    pub cycle: usize,
    pub channel: usize,
    /// `None` if it is undefined.
    pub word: Option<u64>,
}

pub fn of_trace(network: &TokenNetwork, trace: &Trace) -> String {
    let channels =
        network.channels.iter_enumerated().map(|(id, own)| (own.name.clone(), network.width(id))).collect_vec();
    let changes = trace.firings.iter().flat_map(|firing| {
        network.operators[firing.operator].rules[firing.rule].gives.iter().zip(&firing.given).map(|(own, word)| {
            Change { cycle: firing.cycle, channel: own.0.index(), word: (!word.is_poison).then_some(word.value) }
        })
    });
    dump(&channels, changes.collect())
}

/// `channels` are names and widths, and `changes` are in the order of time.
pub fn dump(channels: &[(String, u32)], mut changes: Vec<Change>) -> String {
    if changes.len() > MAX_TOKENS {
        changes.drain(MAX_TOKENS / 2..changes.len() - MAX_TOKENS / 2);
    }
    write(channels, &changes).expect("a vector takes every write")
}

fn write(channels: &[(String, u32)], changes: &[Change]) -> std::io::Result<String> {
    let (mut bytes, mut wires) = (Vec::new(), Vec::new());
    let mut writer = vcd::Writer::new(&mut bytes);
    writer.timescale(1, vcd::TimescaleUnit::NS)?;
    for (name, width) in channels {
        writer.add_module(&name.replace('%', "").replace(|own: char| !own.is_ascii_alphanumeric(), "_"))?;
        wires.push([writer.add_wire(1, "valid")?, writer.add_wire(*width, "data")?]);
        writer.upscope()?;
    }
    writer.enddefinitions()?;
    let mut events: BTreeMap<(usize, usize), Option<Option<u64>>> =
        (0..channels.len()).map(|own| ((0, own), None)).collect();
    for &Change { cycle, channel, word } in changes {
        events.extend([((cycle, channel), Some(word)), ((cycle + 1, channel), None)]);
    }
    for (cycle, events) in &events.into_iter().chunk_by(|own| own.0.0) {
        writer.timestamp(cycle as u64)?;
        for ((_, channel), token) in events {
            writer.change_scalar(wires[channel][0], token.is_some())?;
            if let Some(word) = token {
                let bit = |at: u32| word.map_or(vcd::Value::X, |word| (word >> at & 1 == 1).into());
                writer.change_vector(wires[channel][1], (0..channels[channel].1).rev().map(bit))?;
            }
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}
