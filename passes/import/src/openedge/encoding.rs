//! Whether two files hold one program, such as assembly and its bitstream.

use cgra_tv_check::mapping::Breach;
use cgra_tv_check::{Obligation, Proof, Verdict};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::Prover;

use super::instruction::{Instruction, Opcode};
use super::{Kernel, breach};

fn commutes(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Sadd | Smul | Fxpmul | Land | Lor | Lxor | Lnand | Lnor | Lxnor | Beq | Bne | Jump)
}

fn do_the_same([(before, old), (after, new)]: [(&Kernel, &Instruction); 2]) -> bool {
    let immediate = |kernel: &Kernel, own: &Instruction| match own.opcode {
        opcode if opcode.is_stream() => kernel.pointer_step(own),
        _ => kernel.program.target(own) as i32,
    };
    (old.opcode, old.register, old.flags) == (new.opcode, new.register, new.flags)
        && (old.operands == new.operands || commutes(old.opcode) && old.operands == [new.operands[1], new.operands[0]])
        && immediate(before, old) == immediate(after, new)
}

/// An `EXIT` that the encoder adds may be on any PE.
fn first_difference(before: &Kernel, after: &Kernel) -> Result<Option<Breach>> {
    let [old, new] = [&before.program, &after.program];
    let last = &new.steps[new.steps.len() - 1];
    let only_exits = last.iter().all(|own| matches!(own.opcode, Opcode::Nop | Opcode::Exit))
        && last.iter().any(|own| own.opcode == Opcode::Exit);
    // The encoder adds its step even to a program that has an `EXIT`, of which no defined run gets that far.
    let has_spare_step = only_exits && !old.has_added_exit && old.period() == new.period();
    let keeps_steps = new.steps.len() == old.steps.len() || has_spare_step && new.steps.len() == old.steps.len() + 1;
    if !keeps_steps || [old.rows, old.columns] != [new.rows, new.columns] {
        let shapes = [old, new].map(|own| format!("{} steps on {} x {} PEs", own.steps.len(), own.rows, own.columns));
        return Err(Error::broken_rule(
            &new.place,
            format!("the program must keep its {}, and has {}", shapes[0], shapes[1]),
        ));
    }
    let mut compared =
        old.instructions().filter(|&(step, ..)| !(old.has_added_exit && only_exits && step + 1 == old.steps.len()));
    let found = compared.find(|&(step, pe, own)| !do_the_same([(before, own), (after, &new.steps[step][pe])]));
    Ok(found.map(|(step, pe, own)| {
        let mut breach = breach(new, step, pe, "each word must encode its instruction".into());
        let shown = |kernel: &Kernel, own: &Instruction| match own.opcode.is_stream() {
            true => format!("{own} (its pointer moves by {})", kernel.pointer_step(own)),
            false => own.to_string(),
        };
        breach.evidence.arrived = Some(shown(after, &new.steps[step][pe]));
        breach.evidence.expected = Some(shown(before, own));
        breach
    }))
}

pub fn check_encoding(before: &Kernel, after: &Kernel, prover: &Prover) -> Result<Verdict> {
    let (difference, proof) = (after.breach.clone().or(first_difference(before, after)?), Proof::new(prover));
    proof.discharge(Obligation::structural("each word encodes its instruction", difference.is_none()));
    difference.map_or_else(|| proof.conclude().map(Verdict::from), |breach| Ok(breach.into()))
}
