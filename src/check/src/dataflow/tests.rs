use cgra_tv_ir::affine::{self, Expr, Int, Region};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::netlist::{KernelPort, Kernels};
use cgra_tv_ir::program::affine::{Access, AffineProgram, IndexPart, Loop, Memory, Scan, ScannedStore, Subscript};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{
    Buffer, BufferId, Contents, Export, Holding, Plan, Producer, Read, Source, Statement, StatementId,
};
use cgra_tv_ir::program::{AccessId, LoopId, MemoryId};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Prover;
use index_vec::index_vec;

use super::{Pair, Witness, prove_well_formed};
use crate::Proof;
use crate::application::Failure;

const WORD_BITS: u32 = 12;
const EXTENT: Int = 1000;
/// The statement after the host's.
const STATEMENT: StatementId = StatementId::from_raw_unchecked(1);

fn x() -> Expr {
    Expr::index(0)
}

fn arrays() -> Vec<Array> {
    let array = |name: &str, length, is_output| Array::new(name, vec![length], PortType::Integer(WORD_BITS), is_output);
    vec![array("in", EXTENT + 1, false), array("out", EXTENT, true)]
}

/// `out[x] = in[x + 1] - in[x]`, whose first two accesses load `in[x]` and `in[x + 1]`.
fn source() -> AffineProgram {
    let mut program = AffineProgram { arrays: arrays(), word_bits: WORD_BITS, ..AffineProgram::default() };
    for (number, Array { name, shape, is_output, .. }) in arrays().into_iter().enumerate() {
        let (first, last) = (Some(number), is_output.then_some(number));
        program.memories.push(Memory { name, shape, width: WORD_BITS, first, last });
    }
    let fits = program.terms.truth(true);
    let access = |memory, index, is_store, [value, poison]: [_; 2]| Access {
        memory: MemoryId::new(memory),
        index: vec![index],
        pieces: None,
        fits,
        loops: vec![Loop { id: LoopId::new(0), extent: EXTENT }],
        is_store,
        value,
        poison,
        place: Place::default(),
    };
    let t = &program.terms;
    let [left, right] = [x(), x() + 1].map(|index| {
        let variables = [t.variable(WORD_BITS), t.variable(1)];
        let load = program.accesses.push(access(0, index, false, variables));
        program.loads.extend(variables.map(|variable| (variable, load)));
        variables[0]
    });
    program.accesses.push(access(1, x(), true, [t.sub(right, left), t.truth(false)]));
    program
}

fn holding(store: usize, iteration: Expr) -> Producer {
    Producer::Port(Contents::Stores(vec![Holding { store, iteration: vec![iteration], when: Vec::new() }]))
}

/// Its group 0 reads `in[x]`, and its group 1 reads `in[x + 1]`.
fn flow() -> Flow {
    let place = Place::default;
    let statement = |extent| Statement {
        name: String::new(),
        extents: vec![extent],
        indices: Vec::new(),
        schedule: None,
        place: place(),
    };
    let buffer = |name: &str, statement, producer| Buffer {
        name: name.into(),
        statement: StatementId::new(statement),
        producer,
        memref: name.into(),
        element: vec![x()],
        place: place(),
    };
    let read = |port: &str, load: usize| Read {
        statement: STATEMENT,
        source: Source::Buffer { buffer: BufferId::new(0), port: port.into() },
        iteration: vec![x() + load as Int],
        when: Region(vec![Vec::new()]),
        load,
        place: place(),
    };
    let (name, iterations) = ("export".into(), affine::spans(&[EXTENT]));
    let plan = Plan {
        statements: index_vec![statement(EXTENT + 1), statement(EXTENT)],
        buffers: index_vec![buffer("in", 0, Producer::Host { array: 0 }), buffer("out", 1, holding(0, x()))],
        reads: vec![read("left", 0), read("right", 1)],
        exports: vec![Export {
            name,
            buffer: BufferId::new(1),
            array: 1,
            iterations,
            element: vec![x()],
            delay: 0,
            place: place(),
        }],
        ..Plan::default()
    };
    let mut kernels = Kernels::default();
    let port = |name: &str, value| (name.to_string(), KernelPort { value, width: WORD_BITS, cycle: 0, place: place() });
    let [left, right] = [(); 2].map(|()| kernels.terms.variable(WORD_BITS));
    kernels.inputs.extend([port("left", left), port("right", right)]);
    kernels.outputs.extend([port("out", kernels.terms.sub(right, left))]);
    Flow { arrays: arrays(), plan, kernels, word_bits: WORD_BITS, place: place() }
}

/// The step that stays open, if the loads are said to be `groups`.
fn refusal(flow: &Flow, groups: &[usize]) -> Option<String> {
    let groups = groups.iter().enumerate().map(|(load, &group)| ((0, AccessId::new(load)), group)).collect();
    let prover = Prover::default();
    prove_well_formed(flow, &prover).unwrap();
    let proof = Proof::new(&prover);
    match Pair::new(&source(), flow).prove(&Witness { groups }, &proof) {
        Ok(()) => proof.conclude().err().map(|error| error.message),
        Err(Failure::Open(step)) => Some(step.reason),
        Err(Failure::Error(error)) => Some(error.message),
        Err(Failure::Violation(violation)) => panic!("{violation:?} is no failure of this stage"),
    }
}

fn changed(change: impl FnOnce(&mut Plan)) -> Flow {
    let mut flow = flow();
    change(&mut flow.plan);
    flow
}

const NO_READ: &str = "no read is shown to return what this load of in does";

#[test]
fn the_right_witness_gives_a_proof() {
    assert_eq!(refusal(&flow(), &[0, 1]), None);
}

#[test]
fn a_wrong_witness_gives_none() {
    for groups in [&[1, 0][..], &[0, 0], &[0, 7], &[0], &[]] {
        assert_eq!(refusal(&flow(), groups).unwrap(), NO_READ);
    }
}

#[test]
fn no_witness_hides_swapped_ports() {
    let swapped = changed(|plan| (plan.reads[0].iteration, plan.reads[1].iteration) = (vec![x() + 1], vec![x()]));
    assert_eq!(refusal(&swapped, &[0, 1]).unwrap(), NO_READ);
    assert_eq!(refusal(&swapped, &[1, 0]).unwrap(), "out does not compute what its store writes");
}

#[test]
fn the_reads_must_cover_every_iteration() {
    let partial = changed(|plan| plan.reads[0].when = Region(vec![vec![x() - 1]]));
    assert_eq!(refusal(&partial, &[0, 1]).unwrap(), NO_READ);
}

#[test]
fn a_wrong_hint_gives_no_proof() {
    let no_store = changed(|plan| plan.buffers[1].producer = holding(1, x()));
    assert_eq!(refusal(&no_store, &[0, 1]).unwrap(), "out is no store of the source, with these loops");
    let shifted = changed(|plan| plan.buffers[1].producer = holding(0, x() + 1));
    assert_eq!(refusal(&shifted, &[0, 1]).unwrap(), NO_READ);
    let nothing = changed(|plan| plan.buffers[1].producer = Producer::Port(Contents::Stores(Vec::new())));
    assert_eq!(refusal(&nothing, &[0, 1]).unwrap(), "export is no store to out");
}

#[test]
fn a_statement_may_run_the_iterations_backwards() {
    let backwards = -&x() + (EXTENT - 1);
    let reversed = changed(|plan| {
        plan.buffers[1].producer = holding(0, backwards.clone());
        (plan.reads[0].iteration, plan.reads[1].iteration) = (vec![backwards.clone()], vec![&backwards + 1]);
        plan.exports[0].element = vec![backwards.clone()];
    });
    assert_eq!(refusal(&reversed, &[0, 1]), None);
}

#[test]
fn each_element_must_leave_from_its_store() {
    let short = changed(|plan| plan.exports[0].iterations[0].high -= 1);
    assert_eq!(refusal(&short, &[0, 1]).unwrap(), "out[999] is never exported");
    let reversed = changed(|plan| plan.exports[0].element = vec![-&x() + (EXTENT - 1)]);
    assert_eq!(refusal(&reversed, &[0, 1]).unwrap(), "export writes another element than its store");
}

/// Whether a loop over `extent` elements, which stores `step` of a bit, the new word and the old, is `out[in[0]] = in[0]`.
fn is_scatter(extent: Int, step: fn(&Terms, Term, Term, Term) -> Term) -> bool {
    let mut program = source();
    let (t, out) = (&program.terms, MemoryId::new(1));
    let [wanted, old] = [0, 1].map(|load| program.accesses[load].value);
    let position = t.variable(WORD_BITS);
    program.index_parts.insert(position, (x(), IndexPart::Word));
    program.accesses[2].value = step(t, t.eq(wanted, position), wanted, old);
    (program.accesses[0].index, program.accesses[0].loops) = (vec![Expr::default()], Vec::new());
    (program.accesses[1].memory, program.accesses[1].index) = (out, vec![x()]);
    program.accesses.iter_mut().skip(1).for_each(|access| access.loops[0].extent = extent);
    let [no, yes] = [false, true].map(|bit| t.truth(bit));
    program.scans.push(Scan {
        memory: out,
        subscripts: vec![Subscript::Data(t.zext(wanted, u64::BITS))],
        loops: Vec::new(),
        accesses: AccessId::new(1)..AccessId::new(3),
        words: vec![wanted],
        store: Some(ScannedStore { bits: WORD_BITS, runs: yes, poison: no, fits: yes, is_undefined: no }),
        place: Place::default(),
    });
    super::scans::prove(&program, &Proof::new(&Prover::default())).is_ok()
}

#[test]
fn a_scan_must_do_what_its_access_means() {
    assert!(is_scatter(EXTENT, |t, hits, new, old| t.ite(hits, new, old)));
    assert!(!is_scatter(EXTENT - 1, |t, hits, new, old| t.ite(hits, new, old)));
    assert!(!is_scatter(EXTENT, |t, hits, new, old| t.ite(hits, old, new)));
    assert!(!is_scatter(EXTENT, |t, hits, new, old| t.ite(hits, t.add(new, old), old)));
}
