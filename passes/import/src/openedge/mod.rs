//! OpenEdgeCGRA: a torus of PEs in lockstep, with one program counter. It reads bitstreams, and the assembly of SAT-MapIt and
//! Compigra.

mod alu;
mod binding;
mod encoding;
mod expression;
mod instruction;
mod machine;
mod program;
mod schedule;

use cgra_tv_check::evidence::WrongValue;
use cgra_tv_check::mapping::{Breach, Convention, Host, Mapping, Ordered, Schedule, Slot, Timed};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;

use binding::StreamStep;
use instruction::Instruction;
use program::Program;

pub use binding::Binding;
pub use encoding::check_encoding;
pub use program::is_program;

const WORD_BYTES: u64 = 4;

/// A program, and the host that starts it.
pub struct Kernel {
    program: Program,
    pub binding: Binding,
    breach: Option<Breach>,
}

/// In decimal or hexadecimal.
fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x")
        .or(text.strip_prefix("0X"))
        .map_or(text.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

impl Kernel {
    pub fn parse(text: &Text, binding: Binding) -> Result<Self> {
        let program = Program::parse(text, binding.size)?;
        if [binding.read.len(), binding.write.len()].iter().any(|&count| count != 0 && count != program.columns) {
            let problem = format!("read and write must each have an entry for each of the {} columns", program.columns);
            return Err(Error::bad_input(&binding.place, problem));
        }
        // Only the older hardware leaves the immediate of an `SWD` free for the word that it stores.
        let fits_only_older = |own: &Instruction| own.misfit(false).is_none() && own.misfit(true).is_some();
        let is_ambiguous =
            |own: &Instruction| own.opcode.is_stream() && (own.immediate != WORD_BYTES as i32 || fits_only_older(own));
        if let Some((.., own)) = program.instructions().find(|(.., own)| is_ambiguous(own))
            && binding.stream_step.is_none()
        {
            let problem = "what this does depends on the version of the hardware, so a --binding must give stream_step";
            return Err(Error::bad_input(&own.place, problem));
        }
        let steps_by_immediate = binding.stream_step != Some(StreamStep::OneWord);
        let breach = program.instructions().find_map(|(step, pe, own)| {
            let rule = own.misfit(own.opcode.is_branch() || own.opcode.is_stream() && steps_by_immediate)?;
            Some(breach(&program, step, pe, rule))
        });
        Ok(Self { program, binding, breach })
    }

    fn pointer_step(&self, own: &Instruction) -> i32 {
        if self.binding.stream_step == Some(StreamStep::OneWord) { WORD_BYTES as i32 } else { own.immediate }
    }
}

fn breach(program: &Program, step: usize, pe: usize, rule: String) -> Breach {
    let (own, tile) = (&program.steps[step][pe], program.tile(pe));
    let (unit, route) = (Some(format!("step {step}")), vec![Slot { tile, slot: step }]);
    let evidence = WrongValue { rule: Some(rule), tile: Some(tile), unit, route, ..WrongValue::default() };
    Breach { place: own.place.clone(), evidence }
}

impl Mapping for Kernel {
    fn convention(&self) -> Convention {
        let Binding { addresses, drops_results, .. } = self.binding.clone();
        Convention { word_stride: WORD_BYTES, addresses, drops_results }
    }

    fn timed(&self, host: &Host) -> Result<Timed> {
        self.by_steps(host, false)
    }

    fn ordered(&self, host: &Host) -> Result<Ordered> {
        self.by_loops(host)
    }

    fn rules(&self) -> &'static [&'static str] {
        &["each instruction fits its word"]
    }

    fn breach(&self) -> Option<&Breach> {
        self.breach.as_ref()
    }

    fn schedule(&self) -> Option<Schedule> {
        Some(schedule::of(&self.program))
    }
}
