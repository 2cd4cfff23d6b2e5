//! A failure of a mapping, in the user's names: the plainest input that shows it, and where the array first goes wrong.

mod blame;
mod history;
mod memory;
pub mod precondition;
mod shrink;

use cgra_tv_check::evidence::WrongValue;
use cgra_tv_check::mapping::{Breach, Failure, Input, PATIENCE, Replay, Runs, Trial};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::interpreter::Word;
use cgra_tv_ir::term::{Bits, to_signed};

pub(crate) use memory::Layout;

pub use shrink::plainest;

pub const WORD: Scalar = Scalar::Integer(cgra_tv_check::mapping::WORD_BITS);

/// An integer is signed, unless it is one bit.
pub fn shown(scalar: Scalar, word: Word) -> String {
    match scalar.format() {
        _ if word.is_poison => "undefined".into(),
        Some(_) => scalar.show(&Bits::new(scalar.width(), word.value)),
        None if scalar.width() == 1 => word.value.to_string(),
        None => to_signed(word.value, scalar.width()).to_string(),
    }
}

/// `None` unless the array fails on `input`, on which the source takes at most `steps`.
pub fn breach(replay: &mut Replay, input: &Input, steps: usize) -> Option<Breach> {
    let Runs { source, array: Some(array), failure: Some(failure) } = replay.run(input, steps) else { return None };
    let layout = Layout::new(&replay.pair.host, input);
    let mut breach = blame::locate(replay, input, [&source, &array], failure);
    let evidence: &mut WrongValue = &mut breach.evidence;
    // What an array reads after it should have ended does not matter.
    let logs = &[&source, &array][..if failure == Failure::Overrun { 1 } else { 2 }];
    (evidence.inputs, evidence.arguments) = (Some(layout.inputs()), layout.arguments(logs));
    match failure {
        Failure::Wrong(output, words) => layout.describe(evidence, output, words),
        Failure::Overrun => {
            let cycles = array.steps * PATIENCE;
            evidence.rule = Some(format!("the array must end, but is still running after {cycles} cycles"));
        }
        Failure::Fault(_) => {}
    }
    Some(breach)
}
