//! A counterexample as two graphs: the named signals that the wrong result depends on, with their values.
//!
//! They are only shown. No verdict rests on them.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::term::Bits;

use crate::waiver::Word;

/// A signal in one cycle or iteration.
#[derive(Clone, Debug)]
pub struct Probe {
    pub name: String,
    pub label: Label,
    pub word: Word,
    pub cycle: Option<Int>,
}

#[derive(Clone, Debug)]
pub struct Vertex {
    pub probe: Probe,
    pub operands: Vec<usize>,
    pub bits: Bits,
    pub value: String,
    /// Whether simulation finds no equal for it on the other side, nor for any vertex on some path from it to the result.
    pub diverges: bool,
}

/// The earlier side and the later. In each, operands come first, and the last vertex is the result.
#[derive(Clone, Debug)]
pub struct Graphs(pub [Vec<Vertex>; 2]);

impl Graphs {
    /// The counterexample knows better, since a result may be poison.
    pub fn with_results(mut self, output: &str, values: [&str; 2]) -> Self {
        for (result, value) in self.0.iter_mut().filter_map(|side| side.last_mut()).zip(values) {
            if result.probe.name == output {
                result.value = value.into();
            }
        }
        self
    }
}
