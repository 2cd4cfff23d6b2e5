//! The comparison by pieces, with an honest oracle and with ones that lie.

use cgra_tv_check::elements::{Choice, Comparison, Guess, Oracle, Piece, Question, Reference, Split};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Cell, Linear, Link, Memory, Role, ScheduledNetlist, Sequence, Stream, Transfer};
use cgra_tv_solve::Prover;

use super::{Fitter, last_write_to_row};

const LENGTH: Int = 40;
const WORDS: Int = 8;
const BYTE: PortType = PortType::Integer(8);

fn counting(length: Int, first_cycle: Int) -> Sequence {
    let from = |first| Linear { first, strides: vec![1] };
    Sequence { extents: vec![length], cycle: from(first_cycle), value: from(0) }
}

/// Copies an array. With a `lag`, each word waits that long in a memory, which is too small for more than `WORDS`.
fn copy(lag: Option<Int>) -> ScheduledNetlist {
    let array = |name: &str, is_output| Array::new(name, vec![LENGTH], BYTE, is_output);
    let arrays = vec![array("in", false), array("out", true)];
    let mut netlist = ScheduledNetlist { arrays, word_bits: 8, ..ScheduledNetlist::default() };
    let cell = |role, links| Cell { role, width: 8, links, label: Label::default() };
    let port = |array, cycle| Stream::new("", BYTE, cycle, Some(&Transfer { array, sequence: counting(LENGTH, 0) }));
    let mut last = netlist.cells.push(cell(Role::Input(port(0, 0)), Vec::new()));
    if let Some(lag) = lag {
        let mut memory = Memory::two_port(Label::default(), WORDS, counting(LENGTH, 0), counting(LENGTH, lag));
        memory.inputs.push(Link::to(last, 0));
        memory.reads[0].is_registered = false;
        last = netlist.cells.push(cell(Role::Read { memory: netlist.memories.push(memory), port: 0 }, Vec::new()));
    }
    netlist.cells.push(cell(Role::Output(port(1, lag.unwrap_or(0))), vec![Some(Link::to(last, 0))]));
    netlist
}

fn is_proved(lag: Int, oracle: &dyn Oracle) -> bool {
    let (plain, buffered, prover) = (copy(None), copy(Some(lag)), Prover::default());
    Comparison::new(Reference::Netlist(&plain), &buffered, &prover).unwrap().prove(oracle).is_ok()
}

/// Answers for the memory with a function of the address.
struct Liar(fn(&Expr) -> Guess);

impl Oracle for Liar {
    fn guess(&self, piece: &Piece, question: Question) -> Result<Guess> {
        match question {
            Question::LastWrite { address, bank: Some(_), .. } => Ok(self.0(&address[0])),
            _ => Fitter::new(&Prover::default()).guess(piece, question),
        }
    }

    fn refine(&self, piece: &Piece, question: Option<Question>, point: &[Int]) -> Result<Split> {
        Fitter::new(&Prover::default()).refine(piece, question, point)
    }
}

fn write(which: usize, iteration: Expr) -> Guess {
    Guess::Linear(Some(Choice { which, indices: vec![iteration] }))
}

#[test]
fn the_proof_and_the_simulator_agree_on_which_lags_work() {
    for lag in 0..WORDS + 3 {
        let input: Vec<u64> = (1..=LENGTH as u64).collect();
        let arrays = copy(Some(lag)).run(vec![input.clone(), vec![0; input.len()]], &|_| ()).unwrap();
        assert_eq!(arrays[1] == input, (1..=WORDS).contains(&lag));
        assert_eq!(is_proved(lag, &Fitter::new(&Prover::default())), arrays[1] == input);
    }
}

#[test]
fn the_write_that_was_meant_is_refused_where_it_is_too_late_or_overwritten() {
    let meant = Liar(|address| write(0, address.clone()));
    assert!(is_proved(WORDS, &meant));
    assert!(!is_proved(0, &meant));
    assert!(!is_proved(WORDS + 1, &meant));
}

#[test]
fn a_wrong_or_ill_formed_guess_gives_no_proof() {
    let lies: [fn(&Expr) -> Guess; 7] = [
        |address| write(0, address - WORDS),
        |address| write(1, address.clone()),
        |_| write(0, Expr::index(5)),
        |_| Guess::Linear(None),
        |_| Guess::Linear(Some(Choice { which: 0, indices: Vec::new() })),
        |_| Guess::Split(Split::Cut { axis: 0, at: 0 }),
        |_| Guess::Split(Split::Factor { axis: 3, period: 2 }),
    ];
    for lie in lies {
        assert!(!is_proved(4, &Liar(lie)));
    }
}

#[test]
fn a_write_long_ago_is_found_too() {
    let memory = Memory::two_port(Label::default(), 1 << 20, counting(1 << 30, 0), counting(1, 0));
    let last =
        |cycle| last_write_to_row(&memory.banks[0], 5, cycle, &Prover::default()).unwrap().map(|own| own.indices);
    assert_eq!([last(5), last(6), last(1 << 21)], [None, Some(vec![5]), Some(vec![(1 << 20) + 5])]);
}
