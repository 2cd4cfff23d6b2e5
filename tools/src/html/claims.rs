//! What the proof of each stage claims and assumes, in words. docs/proofs.md has them in full.

pub fn claim(stage: &str, is_application: bool) -> &'static str {
    match (stage, is_application) {
        ("source", _) => {
            "The later function gives the earlier one's results and memory, and adds no poison or undefined behaviour."
        }
        ("dataflow", true) => {
            "Each read names the last store to its element, and each kernel computes what its store writes."
        }
        ("dataflow", false) => "The graph of primitive operations gives the same outputs.",
        ("mapped", _) => "The configured PEs compute the same function.",
        ("pipelined", _) => "With their registers on, the PEs give the same streams, later by the stated latency.",
        ("scheduled", _) => "Iterations keep their order, and no word is read before it is written.",
        ("memory", _) => "Each read gets its element in its cycle, and no write overwrites it first.",
        ("routed", _) => "It is the same circuit, on tiles and tracks that exist and are used once.",
        ("retimed", _) => "With registers on the tracks, the streams are the same, at their new times.",
        ("bitstream", _) => {
            "The fabric that these words configure gives the same outputs, in the cycles of design.io.json."
        }
        ("rtl", _) => "The Verilog, loaded with these words through its bus, behaves as the model does.",
        _ => "The later side gives the same outputs.",
    }
}

pub fn assumptions(stage: &str, is_application: bool) -> Vec<&'static str> {
    let is_timed = is_application && matches!(stage, "memory" | "routed" | "retimed" | "bitstream" | "rtl");
    let own: &[&str] = match stage {
        "source" => &["arguments and first contents are not poison", "allocation succeeds"],
        "dataflow" if is_application => &["arguments do not alias, and are not poison"],
        "dataflow" => &["arguments are not poison"],
        "mapped" | "pipelined" => &["a PE behaves as its model does"],
        "memory" => &["memories and controllers behave as their models do"],
        "routed" | "retimed" | "bitstream" => &["the fabric behaves as its model does"],
        "rtl" => &["Yosys reads the Verilog as your other tools do", "the float units are right; they are only tested"],
        _ => &[],
    };
    let timing = is_timed.then_some("the host keeps to the ports' schedule, and all cycle counters start together");
    own.iter().copied().chain(timing).collect()
}

pub const IN_GENERAL: &str = "A proof holds for all inputs, and from any contents of registers and memories, unless a note \
    says otherwise. Where the earlier side is undefined, the later one may give anything. Float add and multiply are black \
    boxes that both sides share, and that commute. The meanings of the operations, the prover and its solvers are trusted.";
