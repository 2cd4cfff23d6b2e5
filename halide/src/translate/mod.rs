//! Runs a statement with its loop indices and its data unknown, and records the loads and stores.

mod buffers;
mod expressions;
mod indices;
mod operators;
mod statements;
mod tables;
mod vectors;

use std::path::Path;
use std::rc::Rc;

use cgra_tv_core::affine::Int;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::text::Text;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Id};
use crate::program::{Item, Memory, Program, Role};
use crate::syntax::{Module, Type};

/// How many expressions and statements may be run, and how many values made.
const MAX_STEPS: usize = 3_000_000;

const UNUSED: Type = Type { is_signed: false, bits: 8 };

#[derive(Clone)]
struct Value {
    of: Type,
    lanes: Vec<Id>,
}

#[derive(Clone)]
enum Binding {
    Value(Value),
    Memory(usize),
    /// What a parallel loop hands to its task.
    Closure(Rc<[Binding]>),
    /// Much is bound only for the runtime, so what has no meaning is an error once it is used.
    Failed(Error),
}

enum Stop {
    Failed(Error),
    /// The loop at `level` must be cut in two, before its iteration `at`.
    Split {
        level: usize,
        at: Int,
    },
}

type Flow<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Translator<'a> {
    text: &'a Text,
    module: &'a Module<'a>,
    graph: Graph<'a>,
    memories: Vec<Memory<'a>>,
    buffers: buffers::Buffers<'a>,
    /// By name, the innermost last.
    bindings: FxHashMap<&'a str, Vec<Binding>>,
    /// The names in the order in which they were bound.
    bound: Vec<&'a str>,
    /// Of the innermost loop.
    items: Vec<Item<'a>>,
    /// Stores take effect only where it holds.
    guard: Option<Id>,
    /// While a Func is run to see whether it is a table: what was stored, by memory and position.
    constants: Option<FxHashMap<(usize, Int), Int>>,
    running_tasks: Vec<&'a str>,
    steps: usize,
}

pub fn program<'a>(text: &'a Text, module: &'a Module<'a>) -> Result<Program<'a>> {
    let token = module.main.name.unwrap_or(text.contents());
    let graph = Graph { nodes: Vec::new(), loops: Vec::new(), token };
    let (memories, buffers, bindings, bound, items, guard, constants, running_tasks, steps) = Default::default();
    let mut translator = Translator {
        text,
        module,
        graph,
        memories,
        buffers,
        bindings,
        bound,
        items,
        guard,
        constants,
        running_tasks,
        steps,
    };
    translator.declare_buffers()?;
    translator.block(&module.main.body).map_err(|stop| match stop {
        Stop::Failed(error) => error,
        Stop::Split { .. } => unreachable!("a loop takes its own splits"),
    })?;

    let Translator { graph, mut memories, items: body, buffers, .. } = translator;
    // The statement tells no type of an argument that it does not use. Without it, the others would move up.
    for &name in &module.main.parameters {
        if memories.iter().all(|memory| memory.name != name) {
            memories.push(Memory { name, element: UNUSED, axes: Vec::new(), role: Role::Scalar });
        }
    }
    let rank = |memory: &Memory| {
        let listed = module.main.parameters.iter().position(|&name| name == memory.name);
        [Role::Input, Role::Scalar, Role::Output]
            .iter()
            .position(|role| *role == memory.role)
            .map(|kind| (listed, kind))
    };
    let mut arguments: Vec<usize> = (0..memories.len()).filter(|&memory| rank(&memories[memory]).is_some()).collect();
    arguments.sort_by_key(|&memory| (rank(&memories[memory]), memories[memory].name));
    let file = Path::new(text.name()).file_stem().unwrap_or_default().to_string_lossy();
    let name = module.main.name.unwrap_or(file.trim_end_matches(".conceptual")).into();
    let layouts = arguments.iter().map(|&memory| buffers.layout(memories[memory].name)).collect();
    Ok(Program { text, name, token, graph, memories, arguments, layouts, body })
}

impl<'a> Translator<'a> {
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
        let result = cgra_tv_core::term::recurse(|| run(self));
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
            _ => format!("the type {name} is not supported, only integers are"),
        };
        Type::named(name).ok_or_else(|| self.unsupported(name, refusal()))
    }
}
