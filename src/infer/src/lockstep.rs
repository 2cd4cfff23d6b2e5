//! Looks for a run from power-on, on plain numbers, in which configured hardware gives a wrong output.

use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_check::lockstep::{Configured, Free, Mismatch, Output, Pair, Run, Start, Stimulus};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What the registers and memories hold at power-on, in the order in which that is tried.
const POWER_ON: [u64; 3] = [0, u64::MAX, 0x9e37_79b9_7f4a_7c15];

/// What the host sends.
#[derive(Clone)]
pub enum Inputs {
    /// Any other is 0.
    Chosen(FxHashMap<Free, u64>),
    Random,
}

pub struct Failure {
    pub inputs: Inputs,
    pub power_on: u64,
    pub start: Start,
    pub output: Output,
    /// The design's.
    pub cycle: Int,
    pub width: u32,
    pub expected: u64,
    pub arrived: u64,
}

impl Inputs {
    pub fn value(&self, free: Free) -> u64 {
        match self {
            Self::Chosen(values) => values.get(&free).copied().unwrap_or(0),
            Self::Random => Pcg64Mcg::seed_from_u64(FxBuildHasher.hash_one(free)).next_u64(),
        }
    }
}

/// Tries the prover's example, and then random inputs over the whole frame.
pub fn falsify(
    pair: Pair,
    configured: &mut Configured,
    mismatch: &Mismatch,
    deadline: Instant,
) -> Result<Option<Failure>> {
    let folded = configured.fold(pair.outputs()?);
    let chosen = Inputs::Chosen(mismatch.example.iter().copied().collect());
    for power_on in POWER_ON {
        let start = Start::concrete(pair.hierarchy, pair.host, power_on, deadline)?;
        for (inputs, last) in [(&chosen, mismatch.cycle), (&Inputs::Random, mismatch.cycle.max(pair.duration()))] {
            let value = |free| inputs.value(free);
            let mut run = Run::new(pair, &folded, &start, &[], Stimulus::Concrete(&value))?;
            while run.cycle < last + pair.host.output_cycle && Instant::now() < deadline {
                for sample in run.step().into_iter().filter(|sample| sample.expected != sample.arrived) {
                    let [expected, arrived] =
                        [sample.expected, sample.arrived].map(|own| run.number(own, sample.width));
                    if let Some((expected, arrived)) =
                        expected.zip(arrived).filter(|(expected, arrived)| expected != arrived)
                    {
                        let (inputs, output, cycle, width) =
                            (inputs.clone(), sample.output, sample.cycle, sample.width);
                        return Ok(Some(Failure { inputs, power_on, start, output, cycle, width, expected, arrived }));
                    }
                }
            }
        }
    }
    Ok(None)
}
