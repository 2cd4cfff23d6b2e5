//! What the proof of each stage claims and assumes, in words. The manual has them in full.

use cgra_tv_validate::{mapping, tokens, unchecked};

/// What is checked, since the stages of several have the same names.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Family {
    Kernel,
    Application,
    /// One of those two. It is given the weaker claim, and the assumptions of both.
    #[default]
    Either,
    /// A whole design or a route of AHA's.
    Aha,
}

impl Family {
    pub fn of(is_application: bool) -> Self {
        if is_application { Self::Application } else { Self::Kernel }
    }
}

pub fn claim(stage: &str, family: Family) -> &'static str {
    match (stage, family) {
        ("design", Family::Aha) => "The design writes every output element as the earlier side does.",
        ("memory", Family::Aha) => "No output depends on a memory's fault. What the design computes is not checked.",
        ("routed", Family::Aha) => "Each sink leads back to its driver, over hops that exist and are used once.",
        ("netlist", Family::Aha) => "The routed wires are the design's connections, with at least their registers.",
        ("timing", Family::Aha) => {
            "With the route's registers, the design still lines up, or passes all its words under any stalls."
        }
        ("bitstream", Family::Aha) => "The bitstream configures the routed design.",
        ("source", _) => {
            "The later function gives the earlier one's results and memory, and adds no poison or undefined behaviour."
        }
        ("dataflow", Family::Application) => {
            "Each read names the last store to its element, and each kernel computes what its store writes."
        }
        ("dataflow", _) => "The graph of primitive operations gives the same outputs.",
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
        (mapping::STAGE, _) => "The array leaves the source's results and memory, for every trip count.",
        (tokens::STAGE, _) => {
            "In every firing order the graph ends, leaves the source's results and memory, and keeps no token."
        }
        (mapping::ENCODING, _) => "Each word encodes its instruction.",
        (unchecked::STAGE, _) => "All that was given is checked.",
        _ => "The later side gives the same outputs.",
    }
}

pub fn assumptions(stage: &str, family: Family) -> Vec<&'static str> {
    let has_loops = matches!(family, Family::Application | Family::Either);
    let is_timed = has_loops && matches!(stage, "memory" | "routed" | "retimed" | "bitstream" | "rtl");
    let own: &[&str] = match stage {
        "design" | "memory" | "timing" if family == Family::Aha => {
            &["Lake's memories and the PEs behave as our models do"]
        }
        _ if family == Family::Aha => &[],
        "source" => &["arguments and first contents are not poison", "allocation succeeds"],
        "dataflow" if has_loops => &["arguments do not alias, and are not poison"],
        "dataflow" => &["arguments are not poison"],
        "mapped" | "pipelined" => &["a PE behaves as its model does"],
        "memory" => &["memories and controllers behave as their models do"],
        "routed" | "retimed" | "bitstream" => &["the fabric behaves as its model does"],
        mapping::STAGE => {
            &["the array behaves as its model does, in lockstep", "arguments and first contents are not poison"]
        }
        tokens::STAGE => &["a call starts only when the last has ended", "arguments and first contents are not poison"],
        "rtl" => &["Yosys reads the Verilog as your other tools do", "the float units are right; they are only tested"],
        _ => &[],
    };
    let timing = is_timed.then_some("the host keeps to the ports' schedule, and all cycle counters start together");
    own.iter().copied().chain(timing).collect()
}

pub const IN_GENERAL: &str = "A proof holds for all inputs, and from any contents of registers and memories, unless a note \
    says otherwise. Where the earlier side is undefined, the later one may give anything. Float add and multiply are black \
    boxes that both sides share, and that commute. The meanings of the operations, the prover and its solvers are trusted.";
