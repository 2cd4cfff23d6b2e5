//! Runs a kernel on streams of samples.

use super::Circuit;
use crate::system::Runner;

impl Circuit {
    /// The first `count` samples of each output, given those of each input. Ports have at most 64 bits.
    ///
    /// What the circuit leaves open is 0, and an undefined result is some fixed value.
    /// `progress` is told the number of cycles done, now and then.
    pub fn run(&self, inputs: &[Vec<u64>], count: usize, progress: impl Fn(usize)) -> Vec<Vec<u64>> {
        let mut runner = Runner::new(&self.system, 0).expect("a kernel resets to constants, and writes no memory");
        let mut outputs = vec![Vec::with_capacity(count); self.outputs.len()];
        let last_cycle = self.outputs.iter().map(|port| port.cycle as usize).max().unwrap_or(0);
        for cycle in 0..count + last_cycle {
            for (port, samples) in self.inputs.iter().zip(inputs) {
                let sample = cycle.checked_sub(port.cycle as usize).and_then(|sample| samples.get(sample));
                runner.set(port.value, *sample.unwrap_or(&0));
            }
            runner.settle();
            for (port, samples) in self.outputs.iter().zip(&mut outputs) {
                if cycle >= port.cycle as usize && samples.len() < count {
                    samples.push(runner.get(port.value));
                }
            }
            runner.clock();
            if cycle % 1024 == 0 {
                progress(cycle);
            }
        }
        outputs
    }
}
