//! Neura, a compiler on MLIR for arrays that repeat a few slots for ever and steer by valid bits.
//!
//! | Its step | Is read by | As |
//! |---|---|---|
//! | A control-flow graph | `control_flow` | A function of upstream's ops |
//! | Predicated dataflow | `graph` | A graph, which `iterations` makes an automaton |
//! | A mapping | `routes` | A program, whose graph `tracing` finds and which `machine` runs |
//! | Instructions | `instructions` | The same, without types |

mod architecture;
mod control_flow;
mod dialect;
mod firing;
mod graph;
mod instructions;
mod iterations;
mod machine;
mod operation;
mod program;
mod resources;
mod routes;
mod tracing;

use cgra_tv_check::mapping::{Breach, Cell, Convention, Host, Interval, Mapping, Ordered, Schedule, Signature, Timed};
use cgra_tv_dialects::ir::Op;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;

use graph::{Graph, Operand};
use operation::Kind;
use program::Program;

pub use architecture::Architecture;
pub use control_flow::respelt;
pub use instructions::is_program;

/// Zeonica goes on for so long.
const CYCLES_AFTER_RETURN_VOID: usize = 100;

/// How far the compiler has taken a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    ControlFlow,
    Dataflow,
    Mapped,
}

impl Form {
    /// `None` for a function that the compiler has not touched.
    pub fn of(function: &Op) -> Option<Self> {
        let is_of_dataflow =
            |op: &Op| ["neura.return_value", "neura.return_void", "neura.reserve"].contains(&&*op.name);
        let is_of_dialect = |op: &Op| dialect::name_in_dialect(op).is_some();
        let is_placed = |op: &Op| op.attribute("mapping_locs").is_some();
        match () {
            () if !function.walk().any(is_of_dialect) => {
                (function.string("accelerator") == Ok("neura")).then_some(Self::ControlFlow)
            }
            () if function.attribute("mapping_info").is_some() || function.walk().any(is_placed) => Some(Self::Mapped),
            () if function.attribute("dataflow_mode").is_some() || function.walk().any(is_of_dataflow) => {
                Some(Self::Dataflow)
            }
            () => Some(Self::ControlFlow),
        }
    }
}

/// A function from predicated dataflow on.
pub struct Kernel {
    /// An error says why the program is not seen to compute one.
    graph: Result<Graph>,
    program: Option<Program>,
    tiles: Vec<Tile>,
    signature: Option<Signature>,
    breach: Option<Breach>,
}

fn yaml_place(text: &Text, location: serde_saphyr::Location) -> Place {
    Place { line: location.line() as u32, column: location.column() as u32, ..text.whole() }
}

fn yaml<T: serde::de::DeserializeOwned>(text: &Text) -> Result<T> {
    text.refuse_if_empty()?;
    serde_saphyr::from_str(text.contents()).map_err(|error| {
        let (place, message) =
            (error.location().map_or(text.whole(), |own| yaml_place(text, own)), error.without_snippet().to_string());
        Error::bad_input(&place, message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
    })
}

fn signature(function: &Op) -> Result<Signature> {
    let scalar = |given| dialect::scalar(&dialect::payload(given, function));
    let unmodelled =
        |given| Error::unmodelled(function.place(), format!("the type {given} is not supported in a mapping"));
    let parameter = |(position, given)| {
        let scalar = scalar(given).ok_or_else(|| unmodelled(given))?;
        Ok((format!("arg{position}"), (!dialect::is_array(given)).then_some(scalar)))
    };
    let parameters: Vec<_> = function.argument_types().into_iter().enumerate().map(parameter).try_collect()?;
    let returned =
        function.children().filter(|op| op.name == "neura.return_value").filter_map(|op| op.operands.first()).take(1);
    Ok(Signature {
        alone: (0..parameters.len())
            .filter(|&own| function.parameter_attribute("arg_attrs", own, "llvm.noalias").is_some())
            .collect(),
        parameters,
        results: returned
            .map(|own| scalar(&own.value_type).ok_or_else(|| unmodelled(&own.value_type)))
            .try_collect()?,
        place: function.place().clone(),
    })
}

impl Kernel {
    /// For a function past [`Form::ControlFlow`]. A mapped one needs its architecture.
    pub fn of_function(function: &Op, architecture: Option<&Architecture>) -> Result<Self> {
        if function.blocks.len() != 1 || function.string("dataflow_mode").is_ok_and(|mode| mode != "predicate") {
            return Err(Error::unmodelled(function.place(), "only predicated dataflow in one block is supported"));
        }
        let signature = Some(signature(function)?);
        if Form::of(function) != Some(Form::Mapped) {
            return Ok(Self {
                graph: Ok(Graph::read(function)?),
                program: None,
                tiles: Vec::new(),
                signature,
                breach: None,
            });
        }
        let needed = || Error::bad_input(function.place(), "a mapping needs Neura's architecture file, as --arch");
        let (program, breach) = routes::program(function, architecture.ok_or_else(needed)?)?;
        Ok(Self { signature, ..Self::of_program(program, breach, architecture) })
    }

    /// Without an architecture it can be run, and not proved.
    pub fn of_instructions(text: &Text, architecture: Option<&Architecture>) -> Result<Self> {
        Ok(Self::of_program(instructions::parse(text)?, None, architecture))
    }

    fn of_program(program: Program, breach: Option<Breach>, architecture: Option<&Architecture>) -> Self {
        let mut breach = breach.or_else(|| resources::first_breach(&program, architecture?));
        let unproved = |why: &str| Error::unmodelled(&program.place, why);
        let graph = tracing::graph(&program).and_then(|found| {
            found.map_err(|own| {
                breach.get_or_insert(own);
                unproved("it breaks a rule")
            })
        });
        let graph = graph
            .and_then(|graph| program.doubt.clone().map_or(Ok(graph), Err))
            .and_then(|graph| architecture.map(|_| graph).ok_or_else(|| unproved("its architecture is not given")));
        let tiles = architecture.iter().flat_map(|own| own.tiles.keys().copied());
        let tiles = tiles.chain(program.instructions.iter().map(|own| own.tile)).unique().collect();
        Self { graph, program: Some(program), tiles, signature: None, breach }
    }

    /// The types of what it returns.
    pub fn results(&self) -> Vec<Scalar> {
        let mut operations = self.program.iter().flat_map(|own| &own.instructions).map(|own| &own.operation);
        let words = operations.find(|own| own.name == "return_value").map(|own| own.output);
        self.signature.as_ref().map_or(words.into_iter().collect(), |own| own.results.clone())
    }

    fn require_same_parameters(&self, host: &Host) -> Result<()> {
        let given = host.parameters.iter().map(|own| own.array.is_none().then_some(own.element.width()));
        match &self.signature {
            Some(own) if !own.parameters.iter().map(|(_, scalar)| scalar.map(Scalar::width)).eq(given) => {
                Err(Error::unmodelled(&own.place, "the types of the arguments have changed"))
            }
            _ => Ok(()),
        }
    }

    fn interval(&self, program: &Program) -> Interval {
        let (mut edges, count) =
            (Vec::new(), program.instructions.iter().filter(|own| !own.operation.is_move()).count());
        if let Ok(graph) = &self.graph {
            for (consumer, mut operand) in
                graph.nodes.iter().enumerate().flat_map(|(at, own)| own.operands.iter().map(move |own| (at, own)))
            {
                let mut distance = 0;
                loop {
                    match operand {
                        Operand::Carried(position) => (operand, distance) = (&graph.carried[*position].0, distance + 1),
                        Operand::First(both) => operand = &both[1],
                        Operand::Node(producer) => break edges.push((*producer, consumer, distance)),
                        Operand::Fixed(_) | Operand::Invalid => break,
                    }
                }
            }
        }
        Interval::new(0..program.interval, count.div_ceil(self.tiles.len().max(1)), &vec![true; count], &edges)
    }

    /// Whether a store is scheduled after Zeonica has stopped for a return, so that the host must let the array drain.
    pub fn needs_draining(&self) -> bool {
        let instructions = || self.program.iter().flat_map(|own| &own.instructions);
        let stop = |own: &program::Instruction| match &*own.operation.name {
            "return_value" => Some(own.time),
            "return_void" => Some(own.time + CYCLES_AFTER_RETURN_VOID),
            _ => None,
        };
        let mut stores = instructions().filter(|own| matches!(own.operation.kind, Kind::Store | Kind::Fill));
        instructions().filter_map(stop).min().is_some_and(|stop| stores.any(|own| own.time > stop))
    }

    /// The next step's proof would rest on such a claim.
    fn require_no_new_noalias(&self, host: &Host) -> Result<()> {
        let Some(Signature { alone, place, .. }) = &self.signature else { return Ok(()) };
        match host.arrays().find(|(position, _, array)| alone.contains(position) && !array.is_alone) {
            Some((_, own, _)) => {
                Err(Error::unmodelled(place, format!("{} has llvm.noalias only on the later side", own.name)))
            }
            None => Ok(()),
        }
    }
}

impl Mapping for Kernel {
    fn convention(&self) -> Convention {
        Convention { word_stride: 1, ..Convention::default() }
    }

    fn timed(&self, host: &Host) -> Result<Timed> {
        self.require_same_parameters(host)?;
        match &self.program {
            Some(program) => machine::automaton(program, host),
            None => Ok(iterations::automata(self.graph.as_ref().map_err(Error::clone)?, host)?.1),
        }
    }

    fn ordered(&self, host: &Host) -> Result<Ordered> {
        self.require_same_parameters(host)?;
        self.require_no_new_noalias(host)?;
        Ok(iterations::automata(self.graph.as_ref().map_err(Error::clone)?, host)?.0)
    }

    fn rules(&self) -> &'static [&'static str] {
        const OF_PROGRAM: [&str; 2] = [
            "each operand comes from one producer, a fixed number of iterations back",
            "each tile, link, register and port exists, and is used once in a slot",
        ];
        if self.program.is_some() { &OF_PROGRAM } else { &[] }
    }

    fn breach(&self) -> Option<&Breach> {
        self.breach.as_ref()
    }

    fn schedule(&self) -> Option<Schedule> {
        let program = self.program.as_ref()?;
        let cell = |own: &program::Instruction| Cell {
            slot: own.slot(program.interval),
            text: format!("{} @{}", own.operation.opcode(), own.time),
            is_move: own.operation.is_move(),
        };
        let (cells, interval) = (program.instructions.iter().map(cell).collect(), Some(self.interval(program)));
        Some(Schedule { tiles: self.tiles.clone(), slots: program.interval, cells, interval })
    }

    fn signature(&self) -> Option<&Signature> {
        self.signature.as_ref()
    }
}
