//! Lake's memory tile and the Pond, from their configurations.
//!
//! A memory tile takes words into an aggregator for each input, copies them four at a time to an SRAM with a single
//! port, and from there to a transpose buffer for each output. A Pond is one register file.

use itertools::Itertools;
use serde_json::Value;

use super::schedule::{Address, Start};
use super::{Bank, Design, Memory, Read, Source, Write};
use cgra_tv_core::affine::Int;
use cgra_tv_core::circuit::Label;
use cgra_tv_core::error::{Error, Result};

pub const PORTS: usize = 2;
pub const ROW_WORDS: Int = 4;
pub const SRAM_ROWS: Int = 512;
pub const SRAM_WORDS: usize = (ROW_WORDS * SRAM_ROWS) as usize;
const POND_WORDS: Int = 32;

/// The controllers whose names are one of `kinds` and a port are known, and so are `others`.
fn require_known(config: &Value, kinds: &[&str], others: &[&str], at: &Label) -> Result<()> {
    let is_known = |key: &str| {
        others.contains(&key)
            || kinds.iter().cartesian_product(0..PORTS).any(|(kind, port)| key == format!("{kind}_{port}"))
    };
    let settings =
        config.as_object().ok_or_else(|| Error::bad_input(&at.place, format!("{} has no config", at.text)))?;
    match settings.keys().find(|key| !is_known(key)) {
        Some(key) => Err(Error::unmodelled(&at.place, format!("the setting {key} of {} is not modelled", at.text))),
        None => Ok(()),
    }
}

/// A setting that is a number, or a list of one.
pub fn number(setting: &Value) -> Option<i64> {
    setting.as_i64().or(setting[0].as_i64()).or(setting.as_bool().map(i64::from))
}

impl Design {
    pub(crate) fn pond(&mut self, config: &Value, start: &Start, label: &Label) -> Result<Memory> {
        require_known(config, &["in2regfile", "regfile2out"], &["ID", "mode", "stencil_valid"], label)?;
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for port in 0..PORTS {
            let name = format!("in2regfile_{port}");
            if let Some(settings) = config.get(&name) {
                let sequence = self.controller(&name, settings, Address::Write, start, label)?;
                writes.push(Write { name, sequence, source: Source::Pin(port) });
            }
            let name = format!("regfile2out_{port}");
            if let Some(settings) = config.get(&name) {
                let sequence = self.controller(&name, settings, Address::Read, start, label)?;
                reads.push(Read { name, bank: 0, sequence });
            }
        }
        let writers = writes.iter().map(|write| (write.name.clone(), write.sequence.clone()));
        let readers = reads.iter().map(|read| (read.name.clone(), read.sequence.clone()));
        let rivals = writers.array_combinations().chain(readers.array_combinations()).collect();
        let banks = vec![Bank { name: "the register file".into(), rows: POND_WORDS, width: 1, latency: 1, writes }];
        Ok(Memory { label: label.clone(), banks, inputs: Vec::new(), reads, rivals })
    }

    pub(crate) fn lake(&mut self, config: &Value, is_amber: bool, start: &Start, label: &Label) -> Result<Memory> {
        let others = ["ID", "mode", "stencil_valid", "chain_en"];
        require_known(config, &["in2agg", "agg2sram", "sram2tb", "tb2out"], &others, label)?;
        let bank = |name: String, rows, width, latency| Bank { name, rows, width, latency, writes: Vec::new() };
        let is_reduced = !is_amber && (0..PORTS).any(|port| config[format!("agg2sram_{port}")].get("mode").is_some());
        // Port 0 can borrow the transpose buffer of port 1.
        let shares =
            |port: usize| number(&config[format!("tb2out_{port}")]["tb_share"]).is_some_and(|shares| shares != 0);
        if shares(1) || shares(0) && ["sram2tb_1", "tb2out_1"].iter().any(|name| config.get(name).is_some()) {
            let reason = format!("tb_share of {} is modelled only where port 1 is unused", label.text);
            return Err(Error::unmodelled(&label.place, reason));
        }
        let (mut banks, mut reads, mut users) =
            (vec![bank("the SRAM".into(), SRAM_ROWS, ROW_WORDS, 1)], Vec::new(), Vec::new());
        for port in 0..PORTS {
            let (aggregator, buffer) = (banks.len(), banks.len() + 1);
            banks.push(bank(format!("aggregator {port}"), if is_reduced { 8 } else { 16 }, 1, 1));
            banks.push(bank(format!("transpose buffer {port}"), if shares(port) { 4 } else { 2 }, ROW_WORDS, 2));
            for kind in ["in2agg", "agg2sram", "sram2tb", "tb2out"] {
                let name = format!("{kind}_{port}");
                let Some(settings) = config.get(&name) else { continue };
                let mut sequence = |address| self.controller(&name, settings, address, start, label);
                let (from, to) = match kind {
                    "in2agg" => {
                        let sequence = sequence(Address::Write)?;
                        banks[aggregator].writes.push(Write { name, sequence, source: Source::Pin(port) });
                        continue;
                    }
                    "tb2out" => {
                        let sequence = sequence(Address::Read)?;
                        reads.push(Read { name, bank: buffer, sequence });
                        continue;
                    }
                    "agg2sram" => (aggregator, 0),
                    _ => (0, buffer),
                };
                let (read, sequence) = (sequence(Address::Read)?, sequence(Address::Write)?);
                users.push((name.clone(), read.clone()));
                banks[to].writes.push(Write { name, sequence, source: Source::Row { bank: from, read } });
            }
        }
        let rivals = users.into_iter().array_combinations().collect();
        Ok(Memory { label: label.clone(), banks, inputs: Vec::new(), reads, rivals })
    }
}
