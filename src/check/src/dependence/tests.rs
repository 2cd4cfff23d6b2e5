use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_solve::Prover;
use index_vec::index_vec;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use super::{Encoding, Memory, Read, Time, Witness, Write, WriteId};
use crate::Proof;

fn index() -> Expr {
    Expr::index(0)
}

fn write(number: usize, iteration: Expr) -> Witness {
    Witness::Write { write: WriteId::new(number), iteration: vec![iteration] }
}

/// The obligation that stays open. It is the same in both encodings.
fn refusal(memory: &Memory, read: &Read, witness: &Witness) -> Option<String> {
    let refusals = [Encoding::Absolute, Encoding::Relative].map(|encoding| {
        let proof = Proof::new(&Prover::default());
        let is_accepted = matches!(memory.check(&proof, read, witness, encoding), Ok(None));
        let refusal = proof.conclude().err().map(|error| error.message);
        assert_eq!(is_accepted, refusal.is_none());
        refusal
    });
    refusals.into_iter().all_equal_value().unwrap()
}

/// One word in each of 1000 cycles, round and round 8 addresses.
fn ring(ports: usize) -> Memory {
    let port = |_| Write { extents: vec![1000], address: vec![index()], time: Time::in_cycle(index(), 0) };
    Memory { writes: (0..ports).map(port).collect(), wraps_at: Some(8) }
}

fn read_from_ring(ports: usize, lag: Int, witness: &Witness) -> Option<String> {
    let read = Read { domain: &System::over(&[900]), address: &[index()], time: Time::after_cycle(index() + lag) };
    refusal(&ring(ports), &read, witness)
}

#[test]
fn each_wrong_witness_leaves_its_obligation_open() {
    let open = |lag, witness| read_from_ring(1, lag, &witness).unwrap_or_default();
    assert_eq!(open(7, write(0, index())), "");
    assert_eq!(open(7, Witness::InCycle { write: WriteId::new(0), cycle: index() }), "");
    assert!(open(7, write(0, index() - 8)).ends_with("happens"));
    assert!(open(7, Witness::InCycle { write: WriteId::new(0), cycle: index() - 8 }).ends_with("happens"));
    assert!(open(7, write(0, index() + 1)).ends_with("has its address"));
    assert!(open(7, write(0, index() + 8)).ends_with("comes before it"));
    assert!(open(8, write(0, index())).contains("lies between"));
    assert!(open(7, Witness::FirstContents).contains("lies between"));
}

#[test]
fn an_ill_formed_witness_is_refused() {
    let too_long = Witness::Write { write: WriteId::new(0), iteration: vec![index(), index()] };
    for witness in [write(1, index()), write(0, Expr::index(1)), write(0, index() * (1 << 100)), too_long] {
        assert!(read_from_ring(1, 0, &witness).unwrap().ends_with("names a write of the memory"));
    }
}

#[test]
fn of_two_writes_at_one_time_neither_is_seen() {
    for port in 0..2 {
        assert!(read_from_ring(2, 0, &write(port, index())).unwrap().contains("lies between"));
    }
}

/// `for i { a[s * i + t] = ..; .. = a[..]; a[..] = .. }`, against the last store that running it finds.
#[test]
fn it_accepts_exactly_the_last_store_of_a_loop() {
    const EXTENT: Int = 6;
    let (random, mut accepted) = (&mut rand_pcg::Pcg64::seed_from_u64(0), 0);
    for _ in 0..200 {
        let addresses = [(); 3].map(|()| index() * random.random_range(0..2) + random.random_range(0..2));
        let time = |position| Time::in_loops(position, [(0, EXTENT)], &[index()]);
        let store = |at: usize| Write { extents: vec![EXTENT], address: vec![addresses[at].clone()], time: time(at) };
        let memory = Memory { writes: index_vec![store(0), store(2)], wraps_at: None };
        let domain = System { spans: vec![affine::Span { low: 2, high: EXTENT - 1 }], constraints: Vec::new() };
        let read = Read { domain: &domain, address: &addresses[1..2], time: time(1) };
        let last_store = |turn: Int| {
            let earlier = (0..=turn).cartesian_product([0, 2]).filter(|&store| store < (turn, 1));
            earlier.filter(|&(own, at)| addresses[at].at(&[own]) == addresses[1].at(&[turn])).max()
        };
        for (at, back) in [0, 2].into_iter().cartesian_product(0..3) {
            let is_right = (2..EXTENT).all(|turn| last_store(turn) == Some((turn - back, at)));
            assert_eq!(refusal(&memory, &read, &write(at / 2, index() - back)).is_none(), is_right);
            accepted += usize::from(is_right);
        }
        let is_unwritten = (2..EXTENT).all(|turn| last_store(turn).is_none());
        assert_eq!(refusal(&memory, &read, &Witness::FirstContents).is_none(), is_unwritten);
    }
    assert!(accepted > 50);
}
