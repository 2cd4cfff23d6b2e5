//! MetaMapper's `*_kernel_latencies.json`, in its three shapes.

use cgra_tv_ir::circuit::{Circuit, MAX_CYCLE, OmittedLatencies};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{Object, OtherKeys, Unambiguous};
use super::keys::require_known;

pub struct Latencies<'a> {
    text: &'a Text,
    kernels: Object<'a, &'a RawValue>,
}

/// Its other key, `pe_port`, names the PE that the word goes to.
#[derive(Deserialize)]
struct Word<'a> {
    #[serde(borrow)]
    latency: &'a RawValue,
    #[serde(flatten)]
    others: OtherKeys,
}

impl<'a> Latencies<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        // Entries are read when their kernel is, but a broken file is refused in any case.
        text.json::<Unambiguous>(text.contents())?;
        Ok(Self { text, kernels: text.json(text.contents())? })
    }

    /// Times the ports of `circuit` as the file says. An empty file says nothing, and leaves that to inference.
    pub fn apply(&self, circuit: &mut Circuit, source_name: &str) -> Result<()> {
        let Some(&entry) = self.kernels.0.get(source_name).or(self.kernels.0.get(circuit.name.as_str())) else {
            if !self.kernels.0.is_empty() {
                self.set_stated(circuit, &vec![None; circuit.inputs.len()]);
                return Ok(());
            }
            circuit.note(&format!("{} does not list this kernel, so its latencies are inferred", self.text.name()));
            return Ok(());
        };
        if !entry.get().starts_with('{') {
            let latency = self.cycles(entry)?;
            circuit.set_latencies(&vec![latency; circuit.inputs.len()]);
            circuit.outputs.iter_mut().for_each(|port| port.cycle = latency);
            return Ok(());
        }
        let mut stated = vec![None; circuit.inputs.len()];
        for (key, words) in self.text.json::<Object<&RawValue>>(entry.get())?.0 {
            let by_index: Object<&RawValue> = self.text.json(words.get())?;
            let entries = match by_index.0.contains_key("latency") {
                true => vec![(key.to_string(), words)],
                false => by_index.0.iter().map(|(index, &word)| (format!("{key}.{index}"), word)).collect(),
            };
            for (name, word) in entries {
                let spellings: [&dyn Fn(&str) -> bool; 3] =
                    [&|port: &str| port == name, &|port: &str| port.replace('.', "_") == name, &|port: &str| {
                        name.strip_suffix(".0") == Some(port)
                    }];
                let position =
                    spellings.iter().find_map(|matches| circuit.inputs.iter().position(|port| matches(&port.name)));
                let position =
                    position.ok_or_else(|| self.error(word, format!("{} has no input {name}", circuit.name)))?;
                let Word { latency, others } = self.text.json(word.get())?;
                require_known(others.keys(), &[&["pe_port"]], "key", &name, &self.text.place_of(word.get()))?;
                if stated[position].replace(self.cycles(latency)?).is_some() {
                    return Err(self.error(word, format!("{name} is given two latencies")));
                }
            }
        }
        self.set_stated(circuit, &stated);
        Ok(())
    }

    /// MetaMapper leaves out a word that passes no PE, so an omitted latency is 0.
    fn set_stated(&self, circuit: &mut Circuit, stated: &[Option<u32>]) {
        circuit.set_latencies(&stated.iter().map(|latency| latency.unwrap_or(0)).collect_vec());
        let inputs = stated.iter().positions(Option::is_none).collect_vec();
        circuit.omitted_latencies = (!inputs.is_empty()).then(|| OmittedLatencies { file: self.text.whole(), inputs });
    }

    fn cycles(&self, number: &RawValue) -> Result<u32> {
        let cycles = self.text.json(number.get())?;
        if cycles > MAX_CYCLE {
            Err(self.error(number, format!("a latency may be at most {MAX_CYCLE}")))
        } else {
            Ok(cycles)
        }
    }

    fn error(&self, at: &RawValue, message: String) -> Error {
        Error::bad_input(&self.text.place_of(at.get()), message)
    }
}
