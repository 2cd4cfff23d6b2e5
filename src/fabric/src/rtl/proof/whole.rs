//! The two loaded arrays in one correspondence, for Verilog whose tiles do not follow the model's one by one: logic lies
//! between them, or a write lands after cycle 0.

use cgra_tv_check::Proved;
use cgra_tv_check::correspondence::{self, Effort, Systems};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_solve::Prover;

use super::{Difference, Suspect, Unproved};

impl Unproved<'_> {
    /// Whether something is built otherwise between the tiles, so that only the whole can be right.
    pub fn differs_between_tiles(&self) -> bool {
        let is_wire = |suspect: &Suspect| !matches!(suspect.difference, Difference::Signal(_));
        self.configured[1].controls.lag > 0 || self.suspects.iter().any(is_wire)
    }

    pub fn prove_whole(&self, prover: &Prover) -> Option<Proved> {
        let [specification, implementation] = &[&self.model, &self.verilog].map(|system| self.masked(system));
        let systems = Systems { specification, implementation };
        let proved = correspondence::prove_by(self.checker.search, Effort::Configured, systems, prover).ok()?;
        Some(self.checker.keep(self.comparison, self.bitstream, proved.and(self.lemmas.clone()), false))
    }

    /// An output that carries nothing until the last write has landed is 0 until then.
    fn masked(&self, system: &TransitionSystem) -> TransitionSystem {
        let (given, mut masked) = (&self.configured[1], system.clone());
        let (t, lag) = (std::mem::take(&mut masked.terms), given.controls.lag as u64);
        for (position, port) in self.bitstream.interface.outputs.iter().enumerate().filter(|_| lag > 0) {
            if (0..lag).all(|cycle| port.position_in(cycle.into()).is_none()) {
                let (age, output) = (given.age(&t, &mut masked), masked.outputs[position]);
                masked.outputs[position] = t.ite(t.ult(age, t.number_like(age, lag)), t.number_like(output, 0), output);
            }
        }
        TransitionSystem { terms: t, ..masked }
    }
}
