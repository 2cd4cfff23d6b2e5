//! A whole design: `design_top.json`, or the hierarchy that Clockwork writes before mapping.

mod addressed;
mod cells;
mod control;
mod machine;
pub(super) mod memories;
mod named_pe;
mod ports;
pub(super) mod ready_valid;
mod ready_valid_graph;
mod unscheduled;

use std::sync::Arc;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::require_runnable;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{ScheduledNetlist, Sequence};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aha::lake::Revision;
use crate::aha::{Draft, Edit};
use crate::coreir::{Cell, Library, Module, Owner, Primitive, Role, Tile, TileKind};

/// What placement and routing did to a design's timing.
#[derive(Clone, Default)]
pub struct Routing {
    /// The registers that were added before a pin of an instance.
    pub(crate) added: FxHashMap<(String, String), Int>,
    /// When the flush reaches each memory, against the last that it reaches. The metadata makes up for this.
    pub(crate) starts: FxHashMap<String, Int>,
    /// How long the flush takes to reach that one, where it is not routed.
    pub(crate) flush_delay: Option<Int>,
    pub(crate) input_delay: Int,
    /// Where each instance that has a block of its own is placed.
    pub(crate) tiles: FxHashMap<String, cgra_tv_ir::tile::Tile>,
    /// The way of each connection through Garnet's Verilog.
    pub paths: Vec<cgra_tv_check::lockstep::Path>,
}

impl Routing {
    pub fn adds_registers(&self) -> bool {
        !self.added.is_empty()
    }

    /// An IO tile's own register and that on the flush cancel. Where no memory is behind the latter, a folder does not
    /// tell whether its schedules allow for the former, and this is the other possibility.
    pub fn with_delayed_inputs(&self) -> Option<Self> {
        (self.flush_delay == Some(0)).then(|| Self { input_delay: 1, ..self.clone() })
    }
}

/// How a design is read.
#[derive(Clone, Default)]
pub(crate) struct View {
    /// Whether a tile's configuration is that in its metadata, and not that among its arguments.
    pub takes_metadata: bool,
    /// Whether outputs are taken when their valid signals say, as the host does, and not when their schedules do.
    pub follows_valid: bool,
    /// Whether each port is an array of its own. Otherwise the lanes of an array are interleaved.
    pub splits_lanes: bool,
    /// Whether only the ports are read, as those of a ready-valid design, which need no valid signals.
    pub only_ports: bool,
    /// With this, an output begins when its valid signal does.
    pub routing: Option<Routing>,
    /// For inputs without a schedule: those of the earlier design, and how many elements the reference's inputs have.
    pub feeds: Vec<(String, Sequence)>,
    pub lengths: Vec<(String, Int)>,
    /// For the closed forms of controllers.
    pub prover: Prover,
}

/// A wire between two tiles, each as an instance and a pin.
pub(crate) struct Connection<'a> {
    pub from: (&'a str, &'a str),
    pub to: (&'a str, &'a str),
    pub registers: Int,
    pub is_bit: bool,
    pub place: &'a Place,
}

#[derive(Clone)]
pub struct Top {
    module: Arc<Module>,
    edits: Vec<Edit>,
}

/// By how much all the controllers of `late` start after those of `early`, if nothing else differs.
fn lag([early, late]: &[serde_json::Value; 2]) -> Option<Int> {
    const START: &str = "cycle_starting_addr";
    let (mut moved, mut lags) = (early.clone(), Vec::new());
    for (name, settings) in moved.as_object_mut()?.iter_mut().filter(|(_, settings)| settings.get(START).is_some()) {
        lags.push(Int::from(late[name][START][0].as_i64()?) - Int::from(settings[START][0].as_i64()?));
        settings[START] = late[name][START].clone();
    }
    lags.into_iter().all_equal_value().ok().filter(|_| moved == *late)
}

impl Top {
    pub fn parse(text: &Text) -> Result<Self> {
        let library = Some(Library::parse(text)?).filter(Library::is_whole_design);
        let problem = "this is no whole design: it has no top module, or no memory or IO tile";
        library
            .ok_or_else(|| Error::bad_input(&text.whole(), problem))?
            .into_top()
            .map(|module| Self { module, edits: Vec::new() })
    }

    /// The design of the file, with these changes.
    pub fn edited(&self, edits: &[Edit]) -> Self {
        Self { module: self.module.clone(), edits: edits.to_vec() }
    }

    pub fn name(&self) -> &str {
        &self.module.name
    }

    pub(crate) fn place(&self) -> &Place {
        &self.module.place
    }

    pub(crate) fn tiles(&self) -> Vec<(&str, &Tile)> {
        let (mut pending, mut seen, mut tiles) = (vec![&*self.module], FxHashSet::default(), Vec::new());
        while let Some(module) = pending.pop() {
            for instance in &module.instances {
                match &instance.cell {
                    Cell::Primitive(Primitive { tile: Some(tile), .. }, _) => tiles.push((&*instance.name, &**tile)),
                    Cell::Module(inner) if seen.insert(Arc::as_ptr(inner)) => pending.push(inner),
                    _ => {}
                }
            }
        }
        tiles
    }

    /// The flow that maps to these also pipelines its routes.
    pub(crate) fn has_lassen_pes(&self) -> bool {
        self.module.instances.iter().any(|instance| matches!(instance.cell, Cell::Pe(..)))
    }

    pub fn is_ready_valid(&self) -> bool {
        self.module.prefilled.is_some() || self.tiles().iter().any(|(_, tile)| memories::is_ready_valid(tile))
    }

    pub(crate) fn module(&self) -> &Module {
        &self.module
    }

    /// The design by its arguments, with the registers of a route if there is one.
    pub fn netlist(&self, routing: Option<&Routing>) -> Result<ScheduledNetlist> {
        Ok(self.read(&View { routing: routing.cloned(), ..View::default() })?.netlist)
    }

    /// The same as the host sees it, unless it would run for too long. Nothing else bounds the cycles of its schedules.
    pub fn runnable(&self, routing: Option<&Routing>) -> Result<ScheduledNetlist> {
        let netlist = self.read(&View { routing: routing.cloned(), follows_valid: true, ..View::default() })?.netlist;
        require_runnable(&netlist.place, 0, netlist.duration() * netlist.cells.len() as Int).map(|()| netlist)
    }

    fn importer<'a>(&'a self, view: &'a View) -> cells::Importer<'a> {
        cells::Importer::new(&self.module, view, &self.edits, Revision::of(&self.tiles()))
    }

    pub(crate) fn read(&self, view: &View) -> Result<Draft> {
        if let Some(place) = &self.module.prefilled {
            let problem = "this metadata fills a FIFO of a ready-valid design, which has no static schedule";
            return Err(Error::unmodelled(place, problem));
        }
        let mut importer = self.importer(view);
        importer.ports()?;
        importer.draft.refuse_combinational_loops()?;
        let starts = view.routing.iter().flat_map(|routing| routing.starts.values());
        importer.draft.require_one_round(-starts.copied().fold(0, Int::min))?;
        Ok(importer.draft)
    }

    /// Whether the metadata gives another design than the arguments do.
    pub(crate) fn has_other_metadata(&self, routing: Option<&Routing>) -> bool {
        let mut scheduled = self.tiles();
        scheduled.retain(|(_, tile)| {
            matches!(tile.kind, TileKind::Memory { .. } | TileKind::Pond) && !memories::is_rom(tile)
        });
        let makes_up = |(name, tile): &(&str, &Tile)| {
            routing
                .and_then(|routing| routing.starts.get(*name))
                .is_some_and(|start| lag(&tile.configs) == Some(-start))
        };
        scheduled.iter().any(|(_, tile)| tile.configs[0] != tile.configs[1]) && !scheduled.iter().all(makes_up)
    }

    /// Whether it has memories on both sides of a register on the flush, and schedules that take no notice.
    pub(crate) fn ignores_flush_delay(&self, routing: &Routing) -> bool {
        let tiles = self.tiles();
        let scheduled = tiles.iter().filter(|(_, tile)| !memories::is_rom(tile));
        scheduled.clone().any(|(name, _)| routing.starts.get(*name).is_some_and(|&start| start != 0))
            && scheduled.clone().all(|(_, tile)| tile.configs[0] == tile.configs[1])
    }

    /// What the interconnect must carry. Constant settings and the array's own edge are not routed.
    pub(crate) fn connections(&self) -> Result<Vec<Connection<'_>>> {
        let module = &*self.module;
        let primitive = |at: usize| match &module.instances[at].cell {
            Cell::Primitive(primitive, _) => Some(primitive),
            _ => None,
        };
        let operator = |at: usize| primitive(at).map(|primitive| primitive.operator.as_str());
        let pin =
            |at: usize, leaf: usize| (&*module.instances[at].name, &*module.leaves(Owner::Instance(at))[leaf].name);
        let mut connections = Vec::new();
        for (at, instance) in
            module.instances.iter().enumerate().filter(|&(at, _)| !matches!(operator(at), Some("reg" | "const")))
        {
            let refuse = || {
                Error::unmodelled(
                    &instance.place,
                    format!("{} is not a tile that is wired to whole words", instance.name),
                )
            };
            if !matches!(instance.cell, Cell::Pe(..)) && primitive(at).is_none_or(|primitive| primitive.tile.is_none())
            {
                return Err(refuse());
            }
            let inputs =
                module.leaves(Owner::Instance(at)).iter().enumerate().filter(|(_, leaf)| leaf.role == Role::Input);
            for (leaf, port) in inputs {
                let (mut pieces, mut registers) = (module.drivers(Owner::Instance(at), leaf), 0);
                while let [piece, others @ ..] = pieces
                    && let Owner::Instance(from) = piece.owner
                {
                    let (is_data, is_bit) = (port.width == 16 || port.name.starts_with("bit"), port.width == 1);
                    if operator(from) == Some("const") && is_data {
                        let problem = format!("no route can carry the constant on {}.{}", instance.name, port.name);
                        return Err(Error::unmodelled(&instance.place, problem));
                    } else if piece.width != port.width
                        || !others.is_empty()
                        || registers > module.instances.len() as Int
                    {
                        return Err(refuse());
                    } else if operator(from) == Some("const") {
                        break;
                    } else if operator(from) != Some("reg") {
                        let (from, to) = (pin(from, piece.leaf), pin(at, leaf));
                        connections.push(Connection { from, to, registers, is_bit, place: &instance.place });
                        break;
                    }
                    (pieces, registers) = (module.drivers(piece.owner, 0), registers + 1);
                }
            }
        }
        Ok(connections)
    }
}
