//! Runs a statement with its loop indices and its data unknown, and records the loads and stores.

mod assertions;
mod buffers;
mod expressions;
mod floats;
mod hazards;
mod indices;
mod loops;
mod operators;
mod races;
mod statements;
mod subscripts;
mod tables;
mod vectors;

use std::path::Path;
use std::rc::Rc;

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::halide::graph::{Graph, NodeId};
use crate::halide::layout::Layout;
use crate::halide::program::{Item, Memory, MemoryId, Program, Role};
use crate::halide::syntax::{LoopForm, Module, Type};

pub use buffers::MAX_TABLE;

/// How many expressions and statements may be run, and how many values made.
const MAX_STEPS: usize = 3_000_000;

const UNUSED: Type = Type::integer(false, 8);

#[derive(Clone)]
struct Value {
    of: Type,
    lanes: Vec<NodeId>,
}

#[derive(Clone)]
enum Binding {
    Value(Value),
    Memory(MemoryId),
    /// What a parallel loop hands to its task.
    Closure(Rc<[Binding]>),
    /// Much is bound only for the runtime, so what has no meaning is an error once it is used.
    Failed(Error),
}

/// Why translating a statement ended early.
enum Stop {
    Failed(Error),
    /// The loop at `level` must be cut in two, before its iteration `at`.
    Split {
        level: usize,
        at: Int,
    },
    /// While a form of loops is tried: an access is sure to leave its buffer, as none of Halide's does.
    OutOfBounds,
}

type Translated<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Translator<'a> {
    text: &'a Text,
    module: &'a Module<'a>,
    graph: Graph<'a>,
    memories: IndexVec<MemoryId, Memory<'a>>,
    buffers: buffers::Buffers<'a>,
    /// By name, the innermost last.
    bindings: FxHashMap<&'a str, Vec<Binding>>,
    /// The names in the order in which they were bound.
    bound: Vec<&'a str>,
    /// Of the innermost loop.
    items: Vec<Item<'a>>,
    /// Stores take effect only where it holds.
    guard: Option<NodeId>,
    /// While a Func is run to see whether it is a table: what was stored, by memory and position.
    constants: Option<FxHashMap<(MemoryId, Int), Int>>,
    running_tasks: Vec<&'a str>,
    steps: usize,
    loop_form: LoopForm,
    /// Whether that form is only being tried.
    is_trial: bool,
    has_met_loop: bool,
    /// How many conditions on data lie around the expression that is being evaluated.
    conditions: usize,
    /// By table, the positions that its Func did not write.
    holes: FxHashMap<MemoryId, Vec<Int>>,
    /// By scalar parameter, the values that the assertions let pass.
    accepted: FxHashMap<&'a str, Span>,
    /// While an assertion is examined: a scalar parameter, and the values that it is taken to have.
    assumed_range: Option<(&'a str, Span)>,
    /// The first place where Halide may stop, or define no result, and where we have chosen one.
    undefined: Option<Error>,
    hazards: Vec<hazards::Hazard<'a>>,
}

/// Halide 21 prints a loop's extent where later versions print its last value, and a module does not name its version.
///
/// Unless the text tells, the form is that which is left when the other is ruled out. Nearly always, taking an extent
/// for a last value makes some access leave its buffer.
fn loop_form<'a>(text: &'a Text, module: &'a Module<'a>, word_bits: u32) -> Result<LoopForm> {
    let trial = |form| {
        let mut translator = Translator::new(text, module, word_bits, form, true);
        translator.run().map(|()| translator.has_met_loop)
    };
    if let Some(stated) = module.loop_form {
        return Ok(stated);
    } else if let Ok(false) | Err(Stop::OutOfBounds) = trial(LoopForm::Max) {
        return Ok(LoopForm::Extent);
    }
    match trial(LoopForm::Extent) {
        Err(Stop::OutOfBounds) => Ok(LoopForm::Max),
        Err(Stop::Failed(error)) => Err(error),
        _ => {
            let [extent, max] = [LoopForm::Extent, LoopForm::Max].map(LoopForm::comment);
            let problem = format!(
                "nothing tells whether the loops end in an extent, as Halide 21 prints them, or in their last value, \
                 as later versions do; add the line `{extent}` or `{max}`"
            );
            Err(Error::bad_input(&text.whole(), problem))
        }
    }
}

pub fn program<'a>(text: &'a Text, module: &'a Module<'a>, word_bits: u32) -> Result<Program<'a>> {
    let mut translator = Translator::new(text, module, word_bits, loop_form(text, module, word_bits)?, false);
    let token = translator.graph.token;
    translator.run().map_err(|stop| match stop {
        Stop::Failed(error) => error,
        Stop::Split { .. } | Stop::OutOfBounds => unreachable!("a loop takes its own splits, and this is no trial"),
    })?;
    translator.declare_unused_parameters();
    let arguments = translator.arguments();
    let layouts = arguments.iter().map(|&memory| translator.layout(memory)).collect();
    let file = Path::new(text.name()).file_stem().unwrap_or_default().to_string_lossy();
    let name = module.main.name.unwrap_or(file.trim_end_matches(".conceptual")).into();
    let Translator { graph, memories, items: body, undefined, hazards, .. } = translator;
    let mut program = Program { text, name, token, graph, memories, arguments, layouts, undefined, body };
    program.undefined = program.undefined.take().or_else(|| hazards::first_possible(&program, &hazards));
    Ok(program)
}

impl<'a> Translator<'a> {
    fn new(text: &'a Text, module: &'a Module<'a>, word_bits: u32, loop_form: LoopForm, is_trial: bool) -> Self {
        Self {
            text,
            module,
            graph: Graph {
                nodes: IndexVec::new(),
                loops: Vec::new(),
                token: module.main.name.unwrap_or(text.contents()),
                word_bits,
            },
            memories: IndexVec::new(),
            buffers: buffers::Buffers::default(),
            bindings: FxHashMap::default(),
            bound: Vec::new(),
            items: Vec::new(),
            guard: None,
            constants: None,
            running_tasks: Vec::new(),
            steps: 0,
            loop_form,
            is_trial,
            has_met_loop: false,
            conditions: 0,
            holes: FxHashMap::default(),
            accepted: FxHashMap::default(),
            assumed_range: None,
            undefined: None,
            hazards: Vec::new(),
        }
    }

    fn run(&mut self) -> Translated<()> {
        self.declare_buffers()?;
        self.hazards.clear();
        self.block(&self.module.main.body)
    }

    /// The statement tells no type of an argument that it does not use. Without it, the others would move up.
    fn declare_unused_parameters(&mut self) {
        for &name in &self.module.main.parameters {
            if self.memories.iter().all(|memory| memory.name != name) {
                self.memories.push(Memory { name, element: UNUSED, axes: Vec::new(), role: Role::Scalar });
            }
        }
    }

    /// In the order of the function's parameters. Without those, inputs come first, then scalars, then outputs.
    fn arguments(&self) -> Vec<MemoryId> {
        let ranked = self.memories.iter_enumerated().filter_map(|(id, memory)| {
            let role = [Role::Input, Role::Scalar, Role::Output].iter().position(|role| *role == memory.role)?;
            let parameter = self.module.main.parameters.iter().position(|&name| name == memory.name);
            Some((parameter, role, memory.name, id))
        });
        ranked.sorted().map(|(.., id)| id).collect()
    }

    fn layout(&self, argument: MemoryId) -> Layout {
        let name = self.memories[argument].name;
        Layout { name: name.into(), accepted: self.accepted.get(name).copied(), ..self.buffers.layout(name) }
    }

    /// The result that we choose is one that a specification allows. An implementation need not give it.
    fn may_be_undefined(&mut self, token: &str, cause: impl std::fmt::Display) {
        if self.undefined.is_none() {
            self.undefined = Some(self.unsupported(token, cause));
        }
    }

    fn invalid(&self, token: &str, message: impl std::fmt::Display) -> Error {
        Error::bad_input(&self.text.place_of(token), message)
    }

    fn unsupported(&self, token: &str, message: impl std::fmt::Display) -> Error {
        Error::unmodelled(&self.text.place_of(token), message)
    }

    fn step(&mut self, token: &'a str) -> Result<()> {
        (self.steps, self.graph.token) = (self.steps + 1, token);
        match self.steps.max(self.graph.nodes.len()) {
            ..=MAX_STEPS => Ok(()),
            _ => Err(self.unsupported(token, format!("the pipeline unrolls to more than {MAX_STEPS} operations"))),
        }
    }

    fn bind(&mut self, name: &'a str, binding: Binding) {
        self.bindings.entry(name).or_default().push(binding);
        self.bound.push(name);
    }

    fn lookup(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(name)?.last()
    }

    /// What `run` binds is gone after it.
    fn scoped<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        let result = cgra_tv_ir::term::recurse(|| run(self));
        for name in self.bound.drain(outer..) {
            self.bindings.get_mut(name).and_then(Vec::pop);
        }
        result
    }

    fn named_type(&self, name: &'a str) -> Result<Type> {
        let refusal = || match name {
            _ if name.contains("semaphore") => {
                "async() is not supported; the fabric runs all stages at once anyway".into()
            }
            _ => format!("the type {name} is not supported, only integers and bfloat16 are"),
        };
        Type::named(name).or(Type::of_literal(name)).ok_or_else(|| self.unsupported(name, refusal()))
    }
}
