//! Finds where the implementation keeps each word of a memory, by reading it through the implementation's own port.

use cgra_tv_check::correspondence::{Pair, Systems, View};
use cgra_tv_ir::term::{Copier, Op, Term, mask};

use super::samples::{Samples, enable_of};

/// A read of `memory` goes to a register, which has a partner among `pairs`. What that partner loads when the read is
/// enabled, as a function of the address, is the memory's contents.
pub fn view(systems: Systems, samples: &Samples, pairs: &[Pair], memory: Term) -> Option<View> {
    let Systems { specification, implementation } = systems;
    let (ours, t) = (&specification.terms, &implementation.terms);
    let (register, index) = specification.states.iter().find_map(|state| {
        let near = ours.cone_until(state.next, |term| ours.width(term) != ours.width(memory));
        let read =
            near.into_iter().find(|&term| ours.op(term) == Op::Read && ours.node(term).operands()[0] == memory)?;
        Some((state, ours.node(read).operands()[1]))
    })?;
    let partner = pairs.iter().find(|pair| pair.specification == register.variable)?.implementation;
    let mut later = Copier::new(t, t);
    implementation.states.iter().for_each(|state| later.bind(state.variable, state.next.unwrap_or(state.variable)));
    let loaded = Some(later.copy(partner)).filter(|&loaded| t.width(loaded) == ours.width(memory))?;

    let (bits, mut reading) = (ours.width(index), Copier::new(t, t));
    let (address, addresses) = (t.variable(bits), samples.defined(index));
    let enables = enable_of(specification, register).map(|enable| samples.defined(enable));
    for (&term, values) in &samples.implementation.values {
        if t.width(term) >= bits && addresses.distinct > 1 && addresses.is(|sample| values[sample] & mask(bits)) {
            reading.bind(term, t.zext(address, t.width(term)));
        } else if let Some(enables) = enables.as_ref().filter(|own| own.distinct > 1 && t.width(term) == 1)
            && let Some(inverse) = [0, 1].into_iter().find(|inverse| enables.is(|sample| values[sample] ^ inverse))
        {
            reading.bind(term, t.truth(inverse == 0));
        }
    }
    let word = reading.copy(loaded);
    t.variables([word]).contains(&address).then_some(View { memory, address, word })
}

/// The memory that `view` merely reads.
pub fn plain(systems: Systems, view: View) -> Option<Term> {
    let t = &systems.implementation.terms;
    let (Op::Read, &[memory, index]) = (t.op(view.word), t.node(view.word).operands()) else { return None };
    let is_address = match t.op(index) {
        Op::Extract { low: 0 } => {
            t.op(t.node(index).operands()[0]) == Op::Zext && t.variables([index]) == [view.address]
        }
        _ => index == view.address,
    };
    (is_address && t.width(index) == t.width(view.address) && t.is_variable(memory)).then_some(memory)
}
