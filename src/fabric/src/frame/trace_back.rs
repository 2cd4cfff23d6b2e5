//! What a cell of a machine shows in one cycle, from the closed forms of its controllers.

use cgra_tv_ir::affine::{Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;

use super::machine::carrying;
use super::{Cell, Link, Machine, Role, Symbols, Traced};
use crate::Storage;

/// The cycle of the write whose value a memory of `words` shows in `cycle`, or else what it shows.
pub fn last_write(
    storage: &Storage,
    words: Int,
    cycle: Int,
    prover: &Prover,
) -> Result<std::result::Result<Int, String>> {
    let [write, read] = [&storage.write, &storage.read].map(|controller| controller.closed_form());
    let Some(iteration) = read.latest(cycle - 1) else {
        return Ok(Err("the first contents of the output register".into()));
    };
    let (address, written) = (read.value.at(&iteration), write.cycle.expr());
    let same_word = -&(write.value.expr() - address).modulo(words);
    let earlier = System::over(&write.extents).and([same_word, -&written + (read.cycle.at(&iteration) - 1)]);
    let last = prover.least(&earlier, &-&written)?.map(|iteration| written.at(&iteration));
    Ok(last.ok_or_else(|| format!("the unwritten word {}", address.rem_euclid(words))))
}

impl Machine {
    /// The output that last carries an element, and the cycle.
    fn port_of(&self, array: usize, position: Int) -> Option<(&Cell, Int)> {
        self.outputs().rev().find_map(|(cell, port)| {
            let transfer = port.timed();
            let iteration = carrying(&transfer.sequence, position).flatten().filter(|_| transfer.array == array)?;
            Some((&self.cells[cell], transfer.sequence.cycle.at(&iteration)))
        })
    }

    /// The cell that gives an element to its output, and the cycle.
    pub(super) fn carrier(&self, array: usize, position: Int) -> Option<(usize, Int)> {
        self.port_of(array, position)
            .map(|(port, cycle)| (port.only_link().cell, cycle - Int::from(port.only_link().delay)))
    }

    pub(super) fn element(&self, symbols: &mut Symbols, array: usize, position: Int) -> Result<Traced> {
        if let Some((cell, cycle)) = self.port_of(array, position) {
            let word = self.through(symbols, cell.only_link(), cycle)?;
            let value = symbols.terms.slice(word, 0, self.arrays[array].element.width());
            return Ok(Traced { cycle: Some(cycle), tile: cell.label.tile, ..symbols.plain(value) });
        }
        let kept = symbols.first_contents(&self.arrays, array, position);
        Ok(symbols.plain(kept))
    }

    fn through(&self, symbols: &mut Symbols, link: Link, cycle: Int) -> Result<Term> {
        let cycle = cycle - Int::from(link.delay);
        let traced = symbols.remembered((link.cell, cycle), |symbols| {
            self.shown(symbols, link.cell, cycle).map(|value| symbols.plain(value))
        });
        Ok(traced?.value)
    }

    /// The word in which the host sends an element.
    fn fed(&self, symbols: &mut Symbols, array: usize, position: Int) -> Term {
        let (element, terms) = (symbols.first_contents(&self.arrays, array, position), symbols.terms);
        let (width, word_bits) = (terms.width(element), self.architecture.word_bits());
        if width == word_bits || !(self.ignores_upper_bits && symbols.drives_upper_bits) {
            return terms.zext(element, word_bits);
        }
        let upper_bits = symbols.unknown(format!("the upper bits of {}", self.arrays[array].show(position)), word_bits);
        terms.concat(terms.slice(upper_bits, width, word_bits - width), element)
    }

    fn shown(&self, symbols: &mut Symbols, cell: usize, cycle: Int) -> Result<Term> {
        let (cell, terms) = (&self.cells[cell], symbols.terms);
        let (name, word_bits) = (|| cell.describe(), self.architecture.word_bits());
        Ok(match &cell.role {
            _ if cycle < 0 => {
                symbols.unknown(format!("register {} after {}, at the start", -cycle, name()), cell.width())
            }
            Role::Output(_) => unreachable!("an output drives nothing"),
            Role::Input(port) => {
                let transfer = port.timed();
                match transfer.sequence.in_cycle(cycle).map(|iteration| transfer.sequence.value.at(&iteration)) {
                    Some(position) => self.fed(symbols, transfer.array, position),
                    None => symbols.unknown(format!("{} in cycle {cycle}, when it is idle", name()), word_bits),
                }
            }
            Role::Logic(function) => function.apply(terms, |pin, width| match pin.and_then(|pin| cell.links[pin]) {
                Some(link) => self.through(symbols, link, cycle),
                None => Ok(terms.zext(
                    symbols.unknown(format!("what {} leaves open in cycle {cycle}", name()), width.min(word_bits)),
                    width,
                )),
            })?,
            Role::Generator { controller, width } => {
                let sequence = controller.closed_form();
                let value = sequence.value.at(&sequence.pending(cycle));
                if *width == 1 { terms.truth(value >= 0) } else { terms.number(word_bits, value as u64) }
            }
            Role::Storage { storage, words } => match last_write(storage, *words, cycle, symbols.prover)? {
                Ok(written) => self.through(symbols, cell.only_link(), written)?,
                Err(what) => symbols.unknown(format!("{what} of {}", name()), word_bits),
            },
        })
    }
}
