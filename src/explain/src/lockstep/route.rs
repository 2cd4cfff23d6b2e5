//! Follows a wrong output back along the route, to the first place that gets right words and gives a wrong one.

use cgra_tv_check::lockstep::{Folded, Hop, Output, Pair, Path};
use cgra_tv_infer::lockstep::Failure;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{CellId, Function, Link, Role, Source};
use cgra_tv_ir::system::hierarchy::{Hierarchy, Wire};
use cgra_tv_ir::term::{Op, recurse};
use rustc_hash::FxHashSet;

use super::record::Record;

/// Where a word first is wrong.
pub(super) struct Parting<'a> {
    pub hop: &'a Hop,
    pub wire: Wire,
    /// If the hop is the pin of a core: the cell that it should show, and in which of the design's cycles.
    pub cell: Option<(CellId, Int)>,
    /// The hardware's.
    pub cycle: Int,
    pub expected: u64,
    pub arrived: u64,
}

pub(super) struct Walk<'a, 'b> {
    pub pair: Pair<'b>,
    pub paths: &'a [Path],
    pub folded: &'b Folded,
    pub record: &'b Record,
    /// The cells whose operands were looked at, so that feedback through a memory ends.
    pub seen: FxHashSet<(CellId, Int)>,
}

/// The port that `hop` names, if the Verilog has it. A child's is used where the tile has none.
pub(super) fn wire_of(hierarchy: &Hierarchy, hop: &Hop) -> Option<Wire> {
    let instance = hierarchy.instances.iter().position(|own| own.name == hop.instance)?;
    let signals = &hierarchy.module_of(instance).signals;
    // A switch box has a port for each output of a core, and that is the same wire.
    let of_child = || signals.iter().find(|(path, _)| path.split_once('.').is_some_and(|(_, port)| port == hop.port));
    let signal = signals.get(&hop.port).or_else(|| Some(of_child()?.1))?;
    Some(Wire { instance, term: signal.term })
        .filter(|wire| hierarchy.module_of(instance).terms.node(wire.term).is_narrow())
}

/// The hardware's cycle in which `hop` carries what `driver` shows in the design's cycle 0.
pub(super) fn lag(pair: Pair, driver: CellId, hop: &Hop) -> Int {
    let has_table =
        |own: &Function| own.terms.cone([own.result]).iter().any(|&term| matches!(own.terms.op(term), Op::Lookup(_)));
    // A table's word comes a cycle after its address.
    let is_table = matches!(&pair.netlist.cells[driver].role, Role::Logic(own) if has_table(own));
    Int::from(is_table) + hop.registers + pair.host.output_cycle - 1
}

impl<'a> Walk<'a, '_> {
    pub fn parting(mut self, failure: &Failure) -> Option<Parting<'a>> {
        let Pair { netlist, host, .. } = self.pair;
        let cell = match failure.output {
            Output::Word { output, .. } => {
                let cell = host.outputs[output].0;
                return self.before(cell, netlist.cells[cell].only_link(), failure.cycle);
            }
            Output::Valid(valid) => {
                netlist.outputs().find(|(_, port)| port.transfer().sequence == host.valids[valid].0)?.0
            }
        };
        // The valid signal ends on the tile of its word.
        let end = |path: &Path| path.hops.last().map(|hop| hop.tile);
        let word = self.paths.iter().find(|path| path.to == netlist.cells[cell].label.text)?;
        let path = self.paths.iter().find(|path| path.to != word.to && end(path) == end(word))?;
        let pulse = netlist.cells.position(|cell| cell.label.text == path.from)?;
        self.along(path, pulse, failure.cycle - path.hops.last()?.registers)
    }

    /// The parting on the way of `link` to `user`, which takes its word in the design's `cycle`.
    fn before(&mut self, user: CellId, link: Link, cycle: Int) -> Option<Parting<'a>> {
        let [user, driver] = [user, link.cell].map(|cell| &self.pair.netlist.cells[cell].label.text);
        let leads_there = |path: &&Path| {
            path.from == *driver
                && user.strip_prefix(&path.to).is_some_and(|pin| pin.is_empty() || pin.starts_with('.'))
        };
        self.paths
            .iter()
            .filter(leads_there)
            .find_map(|path| recurse(|| self.along(path, link.cell, cycle - link.delay)))
    }

    /// The parting of what `driver` shows in the design's `cycle`, if that is wrong at the end of `path`.
    fn along(&mut self, path: &'a Path, driver: CellId, cycle: Int) -> Option<Parting<'a>> {
        let (hierarchy, expected) = (self.pair.hierarchy, self.record.cell(driver, cycle)?);
        let wrong = |hop: &'a Hop| {
            let (wire, at) = (wire_of(hierarchy, hop)?, cycle + lag(self.pair, driver, hop));
            let arrived = self.record.signal(*self.folded.copies.get(&wire)?, at).filter(|&word| word != expected)?;
            Some(Parting { hop, wire, cell: None, cycle: at, expected, arrived })
        };
        wrong(path.hops.last()?)?;
        let Some(first) = wrong(&path.hops[0]) else { return path.hops.iter().find_map(wrong) };
        self.within(driver, cycle).or(Some(Parting { cell: Some((driver, cycle)), ..first }))
    }

    /// The parting of an operand of `cell`, which is wrong in the design's `cycle`.
    fn within(&mut self, cell: CellId, cycle: Int) -> Option<Parting<'a>> {
        let netlist = self.pair.netlist;
        let mut taken: Vec<(Link, Int)> =
            netlist.cells[cell].links.iter().flatten().map(|&link| (link, cycle)).collect();
        if let Role::Read { memory, .. } = netlist.cells[cell].role {
            let memory = &netlist.memories[memory];
            for write in memory.banks.iter().flat_map(|bank| &bank.writes) {
                let Source::Pin(pin) = write.source else { continue };
                let cycles = write.sequence.firings().map(|(cycle, _)| cycle).take_while(|&own| own < cycle);
                taken.extend(cycles.map(|cycle| (memory.inputs[pin], cycle)));
            }
            taken.sort_by_key(|&(_, cycle)| cycle);
        }
        self.seen.insert((cell, cycle)).then_some(())?;
        taken.into_iter().find_map(|(link, cycle)| self.before(cell, link, cycle))
    }
}
