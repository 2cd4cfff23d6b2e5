//! Clock gates. What a gated clock drives is clocked by the cycle's own edge, with an enable.
//!
//! A gate is an AND of a clock and an enable, in any polarity. It gives an edge exactly where its clock has one and the
//! enable is 1, provided that the enable holds still while the clock is high. A latch that is open only while the clock is
//! low sees to that. A gate without one is *bare*, and has a model only for a caller that asks for [`BareGate`]s.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Op, Term, recurse};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cells::Operator;
use super::clock::Control;
use super::system::Builder;
use super::{Bit, Cell, Clock, Netlist, Register, Source};

pub struct Latch {
    /// Where it is active, the latch shows its data.
    pub(super) open: Control,
    pub(super) data: Vec<Bit>,
    pub place: Place,
}

/// A gate without a latch. The system describes `states` across an edge only if each of `causes` has the same value in
/// the cycles before and after it. Otherwise the gate may give a second edge, and they may then hold anything.
#[derive(Clone)]
pub struct BareGate {
    /// The bit that is 1 where the gate lets the edge pass.
    pub enable: Term,
    /// The bits of registers and inputs that the enable is computed from.
    pub causes: Vec<Term>,
    /// The variables of the registers and memories that are clocked through it.
    pub states: Vec<Term>,
    pub place: Place,
}

pub(super) struct Gate<'a> {
    /// Active where the edge passes. If there is a latch, this is its input.
    enable: Control,
    is_bare: bool,
    place: &'a Place,
}

impl Control {
    fn inverted(self) -> Self {
        Self { is_high: !self.is_high, ..self }
    }
}

impl Clock {
    /// Active after the edge.
    fn phase(self) -> Control {
        Control { bit: self.bit, is_high: self.is_rising }
    }
}

/// The only one of `bits` that is not 0, if it is the lowest.
fn only_bit(bits: &[Bit]) -> Option<Bit> {
    bits.split_first().filter(|(_, upper)| upper.iter().all(|&bit| bit == Bit::Fixed(false))).map(|(&low, _)| low)
}

impl Cell {
    /// The operand that gives the bit `offset` of a cell that works bit by bit, or on truth values.
    fn operand(&self, bits: &[Bit], offset: u32) -> Option<Bit> {
        match self.operator {
            Operator::Pos | Operator::Not | Operator::Bitwise(_) | Operator::Mux => bits.get(offset as usize).copied(),
            _ => only_bit(bits).filter(|_| offset == 0),
        }
    }
}

impl Netlist {
    fn cell_of(&self, bit: Bit) -> Option<(&Cell, u32)> {
        match (bit, self.source_of(bit)?) {
            (Bit::Of { offset, .. }, Source::Cell(cell)) => Some((cell, offset)),
            _ => None,
        }
    }

    /// The two that are both active exactly where `level` is.
    fn conjuncts(&self, level: Control) -> Option<[Control; 2]> {
        let (cell, offset) = self.cell_of(level.bit)?;
        let op = if level.is_high { Op::And } else { Op::Or };
        if cell.operator != Operator::Bitwise(op) && cell.operator != Operator::Logic(op) {
            return None;
        }
        Some([cell.operand(&cell.a, offset)?, cell.operand(&cell.b, offset)?].map(|bit| Control { bit, ..level }))
    }

    /// The same level one cell earlier, if that cell only passes it on or inverts it.
    fn earlier(&self, level: Control) -> Option<Control> {
        let (cell, offset) = self.cell_of(level.bit)?;
        // Yosys spells the 1 in a latch's condition as `|1`.
        let folded = |bit: Bit| match self.cell_of(bit) {
            Some((own, 0)) if own.operator == Operator::ReduceOr && own.a == [Bit::Fixed(true)] => Bit::Fixed(true),
            _ => bit,
        };
        let [a, b] = [&cell.a, &cell.b].map(|bits| cell.operand(bits, offset).map(folded));
        let beside = |value: bool| match (a?, b?) {
            (bit, Bit::Fixed(own)) | (Bit::Fixed(own), bit) if own == value => Some(bit),
            _ => None,
        };
        let (bit, is_inverted) = match cell.operator {
            Operator::Pos | Operator::ReduceOr => (a?, false),
            Operator::Not | Operator::LogicNot => (a?, true),
            // `read_slang` spells the enable of a latch so.
            Operator::Mux
                if let (Some(Bit::Fixed(low)), Some(Bit::Fixed(high))) = (a, b)
                    && low != high =>
            {
                (*cell.selects.first()?, low)
            }
            Operator::Bitwise(Op::And) | Operator::Logic(Op::And) => (beside(true)?, false),
            Operator::Bitwise(Op::Or) | Operator::Logic(Op::Or) => (beside(false)?, false),
            Operator::Eq if !cell.is_signed() => {
                beside(true).map(|bit| (bit, false)).or(beside(false).zip(Some(true)))?
            }
            Operator::Mux if let [Bit::Fixed(select)] = cell.selects[..] => (if select { b? } else { a? }, false),
            _ => return None,
        };
        Some(Control { bit, is_high: level.is_high != is_inverted })
    }

    /// The same level, before all buffers and inverters.
    fn earliest(&self, level: Control) -> Control {
        let chain = std::iter::successors(Some(level), |&level| self.earlier(level));
        chain.take(self.sources.len() + 1).last().unwrap_or(level)
    }

    /// The inputs that the clock `own` comes from, through inverters and gates.
    pub(super) fn roots(&self, own: Clock) -> Vec<Bit> {
        let (mut pending, mut seen) = (vec![own.phase()], FxHashSet::default());
        while let Some(level) = pending.pop().map(|level| self.earliest(level)) {
            if seen.insert(level.bit) {
                pending.extend(self.conjuncts(level).into_iter().flatten());
            }
        }
        seen.into_iter().filter(|&bit| matches!(self.source_of(bit), Some(Source::Input { .. }))).collect()
    }

    /// The gates on the way from `wanted` to `own`. `None` unless there is nothing else, and the edge is the same.
    pub(super) fn gates(&self, wanted: Clock, own: Clock) -> Option<Vec<Gate<'_>>> {
        self.way(wanted.phase(), self.earliest(own.phase()), &mut FxHashSet::default())
    }

    fn way(&self, root: Control, level: Control, seen: &mut FxHashSet<Bit>) -> Option<Vec<Gate<'_>>> {
        if level == root {
            return Some(Vec::new());
        }
        let [a, b] = self.conjuncts(level).filter(|_| seen.insert(level.bit))?.map(|own| self.earliest(own));
        let mut through = |(clock, enable)| Some((recurse(|| self.way(root, clock, seen))?, clock, enable));
        let (mut gates, clock, enable) = [(a, b), (b, a)].into_iter().find_map(&mut through)?;
        let latched = self.latched(enable, clock);
        let is_bare = latched.is_none() && !matches!(enable.bit, Bit::Fixed(_));
        gates.push(Gate { enable: latched.unwrap_or(enable), is_bare, place: &self.cell_of(level.bit)?.0.place });
        Some(gates)
    }

    /// What `enable` follows up to the edge, if it is a latch that is open exactly while `clock` is low. One on a clock
    /// before another gate would open before `clock` has fallen.
    fn latched(&self, enable: Control, clock: Control) -> Option<Control> {
        let (Bit::Of { offset, .. }, Source::Latch(latch)) = (enable.bit, self.source_of(enable.bit)?) else {
            return None;
        };
        let open = Some(self.earliest(latch.open)).filter(|open| open.inverted() == clock)?;
        // Yosys leaves the multiplexer of the latch's `if` in front of it, with an x for the time that it is closed.
        let while_open = |&bit: &Bit| {
            let (cell, offset) = self.cell_of(bit).filter(|(cell, _)| cell.operator == Operator::Mux)?;
            let select = self.earliest(Control { bit: *cell.selects.first()?, is_high: true });
            cell.operand(if select == open { &cell.b } else { &cell.a }, offset).filter(|_| select.bit == open.bit)
        };
        let chain = std::iter::successors(latch.data.get(offset as usize).copied(), while_open);
        Some(Control { bit: chain.take(self.sources.len()).last()?, ..enable })
    }

    /// The bits of inputs and registers that `bit` follows within a cycle. `None` if it follows anything else.
    fn causes(&self, bit: Bit) -> Option<Vec<Bit>> {
        let (mut pending, mut seen, mut causes) = (vec![bit], FxHashSet::default(), Vec::new());
        while let Some(bit) = pending.pop() {
            match self.source_of(bit).filter(|_| seen.insert(bit)) {
                None => {}
                Some(Source::Input { .. } | Source::Register(_)) => causes.push(bit),
                Some(Source::Cell(cell)) if cell.memory().is_none() => pending.extend(cell.input_bits()),
                Some(_) => return None,
            }
        }
        Some(causes)
    }
}

/// For a module that is read apart from the gates in front of it.
impl Netlist {
    fn add(&mut self, source: Source) -> Bit {
        self.sources.push(source);
        Bit::Of { source: self.sources.len() - 1, offset: 0 }
    }

    fn add_cell(&mut self, operator: Operator, a: Bit, b: Option<Bit>) -> Bit {
        let inputs = [vec![a], b.into_iter().collect(), Vec::new()];
        self.add(Source::Cell(Cell::new(operator, 1, inputs, [false; 2], &self.top.place)))
    }

    /// The inputs that an asynchronous reset follows.
    pub fn resetting_inputs(&self) -> Vec<&String> {
        let resets = self.sources.iter().filter_map(|source| match source {
            Source::Register(Register { reset: Some((reset, _)), .. }) => Some(reset.bit),
            _ => None,
        });
        let causes = resets.unique().flat_map(|bit| self.causes(bit).unwrap_or_default());
        causes
            .filter_map(|bit| if let Source::Input { name, .. } = self.source_of(bit)? { Some(name) } else { None })
            .collect()
    }

    /// What drives `bit`, behind any inverters. `None` for a constant.
    pub fn plain_source(&self, bit: Bit) -> Option<&Source> {
        self.source_of(self.earliest(Control { bit, is_high: true }).bit)
    }

    /// A new bit that is 1 where the edge of `wanted` reaches `own`, or `None` if there is no gate between them.
    pub fn add_enable(&mut self, wanted: &Result<Clock>, own: Clock, place: &Place) -> Result<Option<Bit>> {
        let Some(gates) = wanted.as_ref().ok().and_then(|&wanted| self.gates(wanted, own)) else {
            return self.require_clock(wanted, own, place).map(|()| None);
        };
        gates.iter().find(|gate| gate.is_bare).map_or(Ok(()), |gate| Err(gate.unmodelled()))?;
        let mut all = None;
        for Control { bit, is_high } in gates.into_iter().map(|gate| gate.enable).collect_vec() {
            let enable = if is_high { bit } else { self.add_cell(Operator::Not, bit, None) };
            all = Some(self.add_cell(Operator::Bitwise(Op::And), enable, all.or(Some(Bit::Fixed(true)))));
        }
        Ok(all)
    }

    /// Puts a gate with a latch behind the 1-bit input that is the rising `clock`, with a new input as its enable.
    /// Gives the clock before the gate.
    pub fn add_gate(&mut self, clock: Clock, enable: &str) -> Clock {
        let Bit::Of { source, .. } = clock.bit else { return clock };
        let data = vec![self.add(Source::Input { name: enable.into(), width: 1 })];
        // The input takes the place of the gate, which is added last, and the gate that of the input.
        let bit = Bit::Of { source: self.sources.len() + 1, offset: 0 };
        let open = Control { bit, is_high: false };
        let latch = self.add(Source::Latch(Latch { open, data, place: self.top.place.clone() }));
        self.add_cell(Operator::Bitwise(Op::And), bit, Some(latch));
        let last = self.sources.len() - 1;
        self.sources.swap(source, last);
        Clock { bit, ..clock }
    }
}

impl Register {
    /// Whether it changes only at its clock's edge, so that it has no short pulses.
    pub fn is_synchronous(&self) -> bool {
        self.reset.is_none()
    }
}

impl Gate<'_> {
    fn unmodelled(&self) -> Error {
        let advice = "it glitches if its enable changes while the clock is high; latch the enable while it is low";
        Error::unmodelled(self.place, format!("a result depends on a clock gate without a latch: {advice}"))
    }
}

impl Builder<'_> {
    /// Fails as *unknown* unless the register or write port at `place`, which has the clock `own`, has a model.
    pub(super) fn require_clock(&self, own: Clock, place: &Place) -> Result<()> {
        let Some(gates) = self.gates(own) else { return self.netlist.require_clock(self.clock, own, place) };
        let is_modelled = |gate: &Gate| self.bare_gates.is_some() && self.netlist.causes(gate.enable.bit).is_some();
        gates.iter().find(|gate| gate.is_bare && !is_modelled(gate)).map_or(Ok(()), |gate| Err(gate.unmodelled()))
    }

    /// A bridge may tie any wire of a gate, so an open system has no model of one.
    fn gates(&self, own: Clock) -> Option<Vec<Gate<'_>>> {
        self.netlist.gates(*self.clock.as_ref().ok().filter(|_| !self.is_open())?, own)
    }

    /// The bit that is 1 where the cycle's edge reaches `state`, which has the clock `own`.
    pub(super) fn is_clocked(&self, own: Clock, state: Term) -> Term {
        let enables = self.gates(own).into_iter().flatten().map(|gate| {
            let enable = gate.enable.is_active(self);
            if let Some(listed) = self.bare_gates.as_ref().filter(|_| gate.is_bare) {
                let causes = self.netlist.causes(gate.enable.bit).into_iter().flatten();
                let causes = causes.map(|bit| self.word(&[bit])).collect();
                let new = BareGate { enable, causes, states: Vec::new(), place: gate.place.clone() };
                listed.borrow_mut().entry(gate.enable).or_insert(new).states.push(state);
            }
            enable
        });
        self.t.all(enables.collect_vec())
    }
}
