//! What stands for the global buffer before mapping: a memory whose enables and addresses come from controllers.
//!
//! Clockwork writes its Verilog. A write can be read in the next cycle, and a read is shown a cycle later. The schedules
//! in its metadata drive nothing; the mapper copies them to the IO tiles.

use cgra_tv_check::{Obligation, Proof};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{self, Bank, CellId, Linear, Link, Memory, MemoryId, ReadPort, Sequence, Source, WritePort};
use cgra_tv_ir::term::{Term, Terms, mask, recurse, to_signed};
use cgra_tv_solve::Claim;
use index_vec::index_vec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cells::{Importer, Wire};
use crate::aha::lake::{self, MAIN_BANK};
use crate::coreir::{Role, Tile, TileKind};

const WORDS: Int = 1 << 18;
/// The most registers between a controller and an address.
const MAX_DELAY: Int = 1 << 10;

/// An address in the cycles of `pulses`, as a term over the indices of their loops.
struct Address<'a> {
    netlist: &'a netlist::ScheduledNetlist,
    terms: &'a Terms,
    pulses: &'a Sequence,
    indices: &'a [Term],
    /// The earliest cycle that the term is for. A register that is not loaded by then holds anything.
    cycle: Int,
    known: FxHashMap<(CellId, Int), Option<Term>>,
}

impl Importer<'_> {
    pub fn global_buffer(&mut self, wire: Wire, tile: &Tile) -> Result<()> {
        let (own, name) = (self.cell(wire, 0).cell, &self.leaf(wire).name);
        let memory = match self.memories.get(&(wire.scope, wire.owner)) {
            Some(&known) => known,
            None => self.addressed_memory(wire, tile)?,
        };
        let port = name.trim_start_matches("data_out_").parse().expect("its only outputs");
        let cell = &mut self.draft.netlist.cells[own];
        (cell.role, cell.links) = (netlist::Role::Read { memory, port }, vec![None]);
        Ok(())
    }

    fn addressed_memory(&mut self, wire: Wire, tile: &Tile) -> Result<MemoryId> {
        let (TileKind::Global { inputs, outputs, .. }, label) = (tile.kind, self.owner(wire)) else { unreachable!() };
        for config in &tile.configs {
            lake::require_known(config, &["in2glb", "glb2out"], &[], &label)?;
        }
        // Despite its name, it is written only while this pin is 0.
        if self.pin(wire, "rst_n").is_none() || tile.has_contents {
            return Err(self.unmodelled(wire, "is a global buffer with contents or without a reset"));
        }
        self.require_tied(wire, "rst_n", Some(0), Role::Reset)?;
        self.require_tied(wire, "clk", None, Role::Clock)?;
        let (mut bank, mut reads) = (Bank::new("the global buffer", WORDS, 1, 2), Vec::new());
        for port in 0..inputs as usize {
            let sequence = self.accesses(wire, &format!("wen_{port}"), &format!("write_addr_{port}"))?;
            bank.writes.push(WritePort { name: format!("write port {port}"), sequence, source: Source::Pin(port) });
        }
        for port in 0..outputs {
            let sequence = self.accesses(wire, &format!("ren_{port}"), &format!("read_addr_{port}"))?.delayed(1);
            reads.push(ReadPort { name: format!("read port {port}"), bank: MAIN_BANK, sequence, is_registered: false });
        }
        let memory = Memory { label, banks: index_vec![bank], inputs: Vec::new(), reads, rivals: Vec::new() };
        let number = self.draft.netlist.memories.push(memory);
        self.memories.insert((wire.scope, wire.owner), number);
        for port in 0..inputs {
            let link = self.follow(self.leaf_named(wire, &format!("data_in_{port}")))?;
            self.draft.netlist.memories[number].inputs.push(link);
        }
        Ok(number)
    }

    fn accesses(&mut self, wire: Wire, enable: &str, address: &str) -> Result<Sequence> {
        let (enable, address) = (self.leaf_named(wire, enable), self.leaf_named(wire, address));
        let (pulses, link) = (self.pulses(enable)?, self.follow(address)?);
        let problem = "is not shown to be linear in the loops of its enable";
        let value = self.linear_form(link, &pulses).ok_or_else(|| self.unmodelled(address, problem))?;
        let (sequence, words) = (Sequence { value, ..pulses }, WORDS.min(1 << self.leaf(address).width));
        match sequence.is_well_formed() && sequence.values().is_inside(0, words - 1) {
            true => Ok(sequence),
            false => Err(self.unmodelled(address, &format!("leaves the {words} words of the global buffer"))),
        }
    }

    /// What `link` shows in the cycles of `pulses`, modulo its width.
    fn linear_form(&self, link: Link, pulses: &Sequence) -> Option<Linear> {
        let (t, netlist) = (&Terms::default(), &self.draft.netlist);
        let width = netlist.cells[link.cell].width;
        let address = |indices: &[Term], cycle: Int| {
            Address { netlist, terms: t, pulses, indices, cycle, known: FxHashMap::default() }.value(link, 0)
        };
        let number = |number: Int| t.number(u64::BITS, number as u64);
        let (first, second) = (pulses.cycle.first, pulses.firings().nth(1).map_or(Int::MAX, |(cycle, _)| cycle));
        let unit = |level: Option<usize>| {
            (0..pulses.extents.len()).map(|own| number((Some(own) == level).into())).collect_vec()
        };
        let origin = t.as_number(address(&unit(None), second)?)?;
        let stride = |level: usize| match pulses.extents[level] {
            1 => Some(0),
            _ => Some(
                to_signed(t.as_number(address(&unit(Some(level)), second)?)?.wrapping_sub(origin) & mask(width), width)
                    .into(),
            ),
        };
        let form =
            Linear { first: origin.into(), strides: (0..pulses.extents.len()).map(stride).collect::<Option<_>>()? };

        let indices = pulses.extents.iter().map(|_| t.zext(t.variable(u32::BITS), u64::BITS)).collect_vec();
        let when = t.all(indices.iter().zip(&pulses.extents).map(|(&index, &extent)| t.ult(index, number(extent))));
        let claims = [
            Claim::always(t, t.number(width, origin), address(&unit(None), first)?),
            Claim { before: linear(t, &form, &indices, width), after: address(&indices, second)?, when },
        ];
        let obligation = Obligation::equal("an address is linear in its controller's loops", t, &claims);
        Proof::new(&self.view.prover).discharge(obligation).is_proved().then_some(form)
    }
}

fn linear(t: &Terms, form: &Linear, indices: &[Term], width: u32) -> Term {
    let number = |number: Int| t.number(width, number as u64 & mask(width));
    let products =
        form.strides.iter().zip(indices).map(|(&stride, &index)| t.mul(number(stride), t.slice(index, 0, width)));
    products.fold(number(form.first), |sum, product| t.add(sum, product))
}

impl Address<'_> {
    /// What `link` showed `delay` cycles before a pulse.
    fn value(&mut self, link: Link, delay: Int) -> Option<Term> {
        let key = (link.cell, delay + link.delay);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        // A loop without a register has no value.
        self.known.insert(key, None);
        let value = recurse(|| self.shown(&self.netlist.cells[key.0], key.1));
        self.known.insert(key, value);
        value
    }

    fn shown(&mut self, cell: &netlist::Cell, delay: Int) -> Option<Term> {
        let (t, pulses) = (self.terms, self.pulses);
        match &cell.role {
            _ if delay > MAX_DELAY => None,
            _ if delay > self.cycle => Some(t.variable(cell.width)),
            netlist::Role::Logic(function) => {
                let operand = |pin: Option<usize>, _| pin.and_then(|pin| self.value(cell.links[pin]?, delay)).ok_or(());
                function.apply(t, operand).ok()
            }
            // Its outermost loop is that of the controller's rounds.
            netlist::Role::Generator(index) => {
                let is_in_step = index.extents[1..] == pulses.extents
                    && index.cycle.strides[1..] == pulses.cycle.strides
                    && index.cycle.first + delay == pulses.cycle.first;
                let form = Linear { first: index.value.first, strides: index.value.strides[1..].to_vec() };
                is_in_step.then(|| linear(t, &form, self.indices, cell.width))
            }
            _ => None,
        }
    }
}
