//! One output element of a stage, as a term over named variables.

use cgra_tv_check::application::Meaning;
use cgra_tv_check::application::cone::{Symbols, Traced};
use cgra_tv_check::elements::{Hardware, Leaves, Undefined};
use cgra_tv_infer::dependence::{Fitter, last_write_to_row};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Cell, ScheduledNetlist, TwoPort};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;

/// What an element holds at the end. Only its own cone is followed, and `symbols` keeps the values in it.
/// `drives_upper_bits` if the host drives unknown bits above a narrow element, where a netlist lets it.
pub fn element(
    meaning: &Meaning,
    symbols: &mut Symbols,
    (array, position): (usize, Int),
    drives_upper_bits: bool,
) -> Result<Traced> {
    symbols.forget();
    let netlist = match meaning {
        Meaning::Program(program) => return symbols.element_of_program(program, array, position),
        Meaning::Flow(flow) => return symbols.element_of_flow(flow, array, position),
        Meaning::Netlist(netlist) => netlist,
    };
    let Some((port, cycle)) = exit(netlist, array, position) else {
        let kept = symbols.first_contents(&netlist.arrays, array, position);
        return Ok(symbols.plain(kept));
    };
    let (terms, prover) = (symbols.terms, symbols.prover);
    let (word, values) = Hardware::of(netlist, prover)?.shown(
        (port.only_link(), cycle),
        (terms, &mut Named { symbols, arrays: &netlist.arrays }),
        drives_upper_bits && netlist.ignores_upper_bits,
        &Fitter::new(prover),
        prover,
    )?;
    for ((cell, cycle), value) in values {
        symbols.known.insert((cell.index(), cycle.offset()), Some(symbols.plain(value)));
    }
    let value = terms.slice(word, 0, netlist.arrays[array].element.width());
    Ok(Traced { cycle: Some(cycle), tile: port.label.tile, ..symbols.plain(value) })
}

/// The last of the outputs that carry an element, and the cycle.
pub fn exit(netlist: &ScheduledNetlist, array: usize, position: Int) -> Option<(&Cell, Int)> {
    netlist.outputs().rev().filter(|(_, port)| port.transfer().array == array).find_map(|(cell, port)| {
        let sequence = &port.transfer().sequence;
        Some((&netlist.cells[cell], sequence.cycle.at(&sequence.with_value(position)??)))
    })
}

/// Leaves that are one variable if they have one name.
struct Named<'s, 'a> {
    symbols: &'s mut Symbols<'a>,
    arrays: &'s [Array],
}

impl Leaves<'_> for Named<'_, '_> {
    fn element(&mut self, array: usize, position: Expr) -> Term {
        self.symbols.first_contents(self.arrays, array, position.offset())
    }

    fn number(&mut self, value: &Expr, width: u32) -> Term {
        self.symbols.terms.number(width, value.offset() as u64 & cgra_tv_ir::term::mask(width))
    }

    fn undefined(&mut self, cause: Undefined, width: u32) -> Term {
        let (terms, word_bits) = (self.symbols.terms, self.symbols.word_bits);
        let name = match cause {
            Undefined::Unloaded { cell, cycle } => {
                format!("register {} after {}, at the start", -cycle, cell.describe())
            }
            Undefined::Idle { cell, cycle } => format!("{} in cycle {cycle}, when it is idle", cell.describe()),
            Undefined::OutputRegister { cell } => output_register(cell),
            Undefined::Unwritten { cell, read } => unwritten(cell, read.word),
            Undefined::Conflict(conflict) => conflict.to_string(),
            Undefined::NeverStored { memory, .. } => format!("an unwritten element of {memory}"),
            Undefined::Unspecified { cell, cycle } => format!("what {} leaves open in cycle {cycle}", cell.describe()),
            Undefined::UpperBits { array, position, .. } => {
                let name = format!("the upper bits of {}", self.arrays[array].show(position));
                return terms.slice(self.symbols.unknown(name, word_bits), word_bits - width, width);
            }
        };
        terms.zext(self.symbols.unknown(name, width.min(word_bits)), width)
    }
}

fn output_register(cell: &Cell) -> String {
    format!("the first contents of the output register of {}", cell.describe())
}

fn unwritten(cell: &Cell, word: Int) -> String {
    format!("the unwritten word {word} of {}", cell.describe())
}

pub enum Shown {
    /// The word that came in in this cycle.
    StoredIn(Int),
    Undefined(String),
}

/// What `cell`, which reads `memory`, shows in `cycle`.
pub fn shown(memory: TwoPort, cell: &Cell, cycle: Int, prover: &Prover) -> Result<Shown> {
    let Some(iteration) = memory.read.latest(cycle - 1) else { return Ok(Shown::Undefined(output_register(cell))) };
    let address = memory.read.value.at(&iteration);
    Ok(match last_write_to_row(memory.bank, address, memory.read.cycle.at(&iteration), prover)? {
        Some(write) => Shown::StoredIn(memory.write.cycle.at(&write.indices)),
        None => Shown::Undefined(unwritten(cell, address.rem_euclid(memory.bank.rows))),
    })
}
