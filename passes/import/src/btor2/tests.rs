use cgra_tv_ir::error::Result;
use cgra_tv_ir::system::{Property, Runner, Stimulus, TransitionSystem, Unrolling};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_ir::text::Text;

fn parse(lines: &str) -> Result<TransitionSystem> {
    super::read(&Text::new("f", lines.replace(", ", "\n")))
}

/// The outputs in each cycle, with every input at the cycle's value.
fn run(system: &TransitionSystem, inputs: &[u64]) -> Vec<Vec<u64>> {
    let mut runner = Runner::new(system, 0).unwrap();
    let cycle = |&value: &u64| {
        system.inputs.values().for_each(|&input| runner.set(input, value));
        runner.settle();
        let outputs = system.outputs.values().map(|&output| runner.get(output)).collect();
        runner.clock();
        outputs
    };
    inputs.iter().map(cycle).collect()
}

#[test]
fn operators_give_what_the_format_says() {
    // On -3 (13) and 2, in four bits.
    let words = "and 0, or 15, xor 15, nand 15, nor 0, xnor 0, rol 7, ror 7, sll 4, srl 3, sra 15, add 15, sub 11, mul 10, \
        udiv 6, sdiv 15, urem 1, srem 15, smod 1, not 2, inc 14, dec 12, neg 3";
    let bits = "eq 0, neq 1, slt 1, ult 0, sgt 0, ugt 1, slte 1, ulte 0, sgte 0, ugte 1, saddo 0, uaddo 0, ssubo 0, \
        usubo 0, smulo 0, umulo 1, sdivo 0, redand 0, redor 1, redxor 1";
    for (sort, cases) in [(1, words), (2, bits)] {
        for (name, wanted) in cases.split(", ").filter_map(|case| case.split_once(' ')) {
            let lines = "1 sort bitvec 4, 2 sort bitvec 1, 3 constd 1 -3, 4 consth 1 2";
            let system = parse(&format!("{lines}, 5 {name} {sort} 3 4, 6 output 5 y")).unwrap();
            assert_eq!(run(&system, &[0])[0][0].to_string(), wanted, "{name}");
        }
    }
}

const RING: &str = "1 sort bitvec 1, 2 sort bitvec 8, 3 sort array 1 2, 4 input 2 word, 5 zero 1, 6 ones 2, \
    7 state 1 turn, 8 init 1 7 5, 9 next 1 7 -7, 10 state 3 cells, 11 init 3 10 6, 12 write 3 10 7 4, 13 next 3 10 12, \
    14 read 2 10 7, 15 output 14 late ; two cycles, 16 bad 7, 17 justice 2 7 -7";

#[test]
fn states_and_properties_are_read() {
    let system = parse(RING).unwrap();
    assert_eq!(run(&system, &[1, 2, 3, 4]).concat(), [255, 255, 1, 2]);
    let properties: Vec<_> = system.properties.iter().map(|(kind, conditions)| (*kind, conditions.len())).collect();
    assert_eq!(properties, [(Property::Bad, 1), (Property::Justice, 2)]);
    assert!(system.state("cells").is_some());
}

#[test]
fn a_register_of_more_than_64_bits_is_run() {
    let shifter = "1 sort bitvec 40, 2 sort bitvec 80, 3 input 1, 4 state 2, 5 slice 1 4 39 0, 6 concat 2 5 3, \
        7 next 2 4 6, 8 slice 1 4 79 40, 9 output 8 late";
    assert_eq!(run(&parse(shifter).unwrap(), &[1 << 39, 2, 3, 4]).concat(), [0, 0, 1 << 39, 2]);
}

#[test]
fn unrolling_pushes_reads_through_writes() {
    let (system, t) = (parse(RING).unwrap(), Terms::default());
    let mut unrolling = Unrolling::new(&system, &t);
    unrolling.initialise();
    let first = unrolling.value(system.inputs["word"]);
    (0..2).for_each(|_| unrolling.advance());
    assert_eq!(unrolling.value(system.outputs["late"]), first);
}

#[test]
fn a_malformed_line_is_refused_at_its_place() {
    let start = "1 sort bitvec 4, 2 sort bitvec 1, 3 input 1";
    for line in
        ["4 add 2 3 3", "4 add 1 3 9", "4 slice 2 3 4 4", "3 input 1", "4 next 1 3 3", "4 fold 1 3 3", "4 add 1 3"]
    {
        assert_eq!(parse(&format!("{start}, {line}")).err().map(|error| error.place.line), Some(4), "{line}");
    }
}

#[test]
fn unrolling_asks_only_for_what_constants_leave() {
    /// Fails, with the cycle, where this input is needed.
    struct Lacking(Term);

    impl Stimulus for Lacking {
        type Error = u32;

        fn value(&self, term: Term, cycle: u32) -> std::result::Result<Option<Term>, u32> {
            if term == self.0 { Err(cycle) } else { Ok(None) }
        }
    }

    let alternating = "1 sort bitvec 1, 2 input 1 odd, 3 zero 1, 4 state 1, 5 init 1 4 3, 6 next 1 4 -4, \
        7 ite 1 4 2 3, 8 output 7 y";
    let (system, t) = (parse(alternating).unwrap(), Terms::default());
    let mut unrolling = Unrolling::new(&system, &t);
    unrolling.initialise();
    let output = |cycle| unrolling.at(system.outputs["y"], cycle, &Lacking(system.inputs["odd"]));
    assert_eq!([output(100), output(7)], [Ok(t.truth(false)), Err(7)]);
}
