//! What Yosys's cells compute. Where one gives `x`, it may give anything.

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::term::{Op, Term, Terms};
use itertools::Itertools;

use super::Run;
use super::netlist::{Bit, Cell};
use crate::words::{self, part};

impl Cell {
    /// Whether some of its bits can be had without the others.
    pub(super) fn is_divisible(&self) -> bool {
        ["$not", "$pos", "$and", "$or", "$xor", "$xnor", "$mux", "$pmux", "$bmux", "$bwmux"].contains(&&*self.kind)
            || self.is_register()
    }

    fn is_signed(&self) -> bool {
        self.has("A_SIGNED") && (self.has("B_SIGNED") || self.port("B").is_empty())
    }

    /// Bits of an operand that is extended without end.
    fn extended(&self, port: &str, is_signed: bool, low: u32, width: u32) -> Vec<Bit> {
        let bits = self.port(port);
        let filling = bits.last().copied().filter(|_| is_signed).unwrap_or(Bit::Fixed(false));
        (low..low + width).map(|position| bits.get(position as usize).copied().unwrap_or(filling)).collect()
    }

    fn widest(&self, ports: &[&str]) -> u32 {
        ports.iter().map(|port| self.port(port).len() as u32).max().unwrap_or(0).max(1)
    }
}

impl Run<'_> {
    pub(super) fn divided(&self, cell: &Cell, low: u32, width: u32, cycle: u32) -> Result<Term> {
        let t = self.state.t;
        let operand = |port: &str| self.word(&cell.extended(port, cell.is_signed(), low, width), cycle);
        let arm = |port: &str, number: usize| {
            self.word(&cell.extended(port, false, number as u32 * cell.width + low, width), cycle)
        };
        let selects = || cell.port("S").iter().map(|&bit| self.word(&[bit], cycle)).collect::<Result<Vec<_>>>();
        Ok(match &*cell.kind {
            "$pos" => operand("A")?,
            "$not" => t.not(operand("A")?),
            "$and" => t.and(operand("A")?, operand("B")?),
            "$or" => t.or(operand("A")?, operand("B")?),
            "$xor" => t.xor(operand("A")?, operand("B")?),
            "$xnor" => t.not(t.xor(operand("A")?, operand("B")?)),
            "$bwmux" => {
                let runs = (low..low + width).chunk_by(|&position| cell.port("S")[position as usize]);
                let parts = runs.into_iter().map(|(select, run)| {
                    let run = run.collect_vec();
                    let side = |port: &str| self.word(&cell.extended(port, false, run[0], run.len() as u32), cycle);
                    either(t, self.word(&[select], cycle)?, || side("B"), || side("A"))
                });
                words::join(t, &parts.collect::<Result<Vec<_>>>()?)
            }
            "$bmux" => tree(t, &selects()?, 0, &|number| arm("A", number))?,
            _ => {
                let open = selects()?
                    .into_iter()
                    .enumerate()
                    .filter(|&(_, select)| t.as_number(select) != Some(0))
                    .collect_vec();
                let is_taken = open.iter().any(|&(_, select)| t.as_number(select) == Some(1));
                let (last, others) = match open.split_last() {
                    Some((&(number, _), others)) if is_taken => (arm("B", number)?, others),
                    _ => (arm("A", 0)?, &open[..]),
                };
                let chosen = others
                    .iter()
                    .try_rfold(last, |rest, &(number, select)| arm("B", number).map(|arm| t.ite(select, arm, rest)))?;
                self.unless(several(t, &open.iter().map(|own| own.1).collect_vec()), chosen, cycle)
            }
        })
    }

    fn unless(&self, is_x: Term, value: Term, cycle: u32) -> Term {
        match self.state.t.as_number(is_x) {
            Some(0) => value,
            _ => self.state.t.ite(is_x, self.open("x", self.state.t.width(value), cycle), value),
        }
    }

    pub(super) fn whole(&self, cell: &Cell, cycle: u32) -> Result<Term> {
        let (t, kind, is_signed) = (self.state.t, &*cell.kind, cell.is_signed());
        let operand = |port: &str, is_signed: bool, width: u32| -> Result<Term> {
            let own = cell.widest(&[port]).min(width);
            Ok(words::extend(t, is_signed, self.word(&cell.extended(port, false, 0, own), cycle)?, width))
        };
        let pair = |width: u32| Ok::<_, Error>((operand("A", is_signed, width)?, operand("B", is_signed, width)?));
        let own = |port: &str| operand(port, false, cell.widest(&[port]));
        let bits = || cell.port("A").iter().map(|&bit| self.word(&[bit], cycle)).collect::<Result<Vec<_>>>();
        let is_set =
            |port: &str| own(port).map(|word| if t.width(word) == 1 { word } else { t.not(t.equals(word, 0)) });
        let parity = || bits().map(|bits| bits.into_iter().reduce(|a, b| t.xor(a, b)).unwrap_or(t.truth(false)));
        let compared = || pair(cell.widest(&["A", "B"]));
        let value = match kind {
            "$neg" => t.neg(operand("A", is_signed, cell.width)?),
            "$add" => pair(cell.width).map(|(a, b)| t.add(a, b))?,
            "$sub" => pair(cell.width).map(|(a, b)| t.sub(a, b))?,
            "$mul" => pair(cell.width).map(|(a, b)| t.mul(a, b))?,
            "$div" | "$mod" => {
                let (a, b) = pair(cell.widest(&["A", "B"]).max(cell.width))?;
                let op =
                    [[Op::Udiv, Op::Sdiv], [Op::Urem, Op::Srem]][usize::from(kind == "$mod")][usize::from(is_signed)];
                self.unless(t.equals(b, 0), t.binary(op, a, b), cycle)
            }
            "$reduce_and" => t.all(bits()?),
            "$reduce_or" | "$reduce_bool" => t.any(bits()?),
            "$reduce_xor" => parity()?,
            "$reduce_xnor" => t.not(parity()?),
            "$logic_not" => t.equals(own("A")?, 0),
            "$logic_and" => t.and(is_set("A")?, is_set("B")?),
            "$logic_or" => t.or(is_set("A")?, is_set("B")?),
            "$eq" | "$eqx" => compared().map(|(a, b)| t.eq(a, b))?,
            "$ne" | "$nex" => compared().map(|(a, b)| t.ne(a, b))?,
            "$lt" => compared().map(|(a, b)| t.less(is_signed, a, b))?,
            "$gt" => compared().map(|(a, b)| t.less(is_signed, b, a))?,
            "$le" => compared().map(|(a, b)| t.at_most(is_signed, a, b))?,
            "$ge" => compared().map(|(a, b)| t.at_most(is_signed, b, a))?,
            "$shl" | "$sshl" | "$shr" | "$sshr" | "$shift" => {
                let a = operand("A", cell.has("A_SIGNED"), cell.widest(&["A"]).max(cell.width))?;
                match kind {
                    "$shl" | "$sshl" => shifted(t, Op::Shl, a, own("B")?),
                    "$sshr" if cell.has("A_SIGNED") => shifted(t, Op::Ashr, a, own("B")?),
                    _ => shifted_either_way(t, a, own("B")?, kind == "$shift" && cell.has("B_SIGNED")),
                }
            }
            "$shiftx" => {
                let (a, distance) = (own("A")?, own("B")?);
                let select = |word: Term| {
                    let word = t.zext(word, t.width(a).max(cell.width));
                    part(t, shifted_either_way(t, word, distance, cell.has("B_SIGNED")), 0, cell.width)
                };
                match t.not(select(t.ones(t.width(a)))) {
                    outside if t.as_constant(outside).is_some_and(|bits| bits.is_zero()) => select(a),
                    outside => t.or(select(a), t.and(outside, self.open("x", cell.width, cycle))),
                }
            }
            "$demux" => {
                let (a, select) = (own("A")?, own("S")?);
                let parts = (0..cell.width / t.width(a))
                    .map(|number| t.ite(t.equals(select, number.into()), a, t.number_like(a, 0)));
                words::join(t, &parts.collect_vec())
            }
            _ => {
                let what = if kind.contains("latch") { "a latch".into() } else { format!("a cell of type {kind}") };
                return Err(Error::unmodelled(
                    &self.state.netlist.place_of(cell),
                    format!("a result depends on {what}, which has no model"),
                ));
            }
        };
        Ok(part(t, t.zext(value, t.width(value).max(cell.width)), 0, cell.width))
    }
}

/// An arm that a constant condition rules out is never asked for.
pub(super) fn either(
    t: &Terms,
    condition: Term,
    then: impl FnOnce() -> Result<Term>,
    otherwise: impl FnOnce() -> Result<Term>,
) -> Result<Term> {
    match t.as_number(condition) {
        Some(1) => then(),
        Some(_) => otherwise(),
        None => Ok(t.ite(condition, then()?, otherwise()?)),
    }
}

fn tree(t: &Terms, selects: &[Term], first: usize, arm: &dyn Fn(usize) -> Result<Term>) -> Result<Term> {
    let Some((&top, lower)) = selects.split_last() else { return arm(first) };
    either(t, top, || tree(t, lower, first + (1 << lower.len()), arm), || tree(t, lower, first, arm))
}

/// The bit that is 1 where more than one of `selects` is.
fn several(t: &Terms, selects: &[Term]) -> Term {
    let (mut pending, mut cases) = (selects.to_vec(), Vec::new());
    while let Some(select) = pending.pop() {
        match (t.op(select), t.node(select).operands()) {
            (Op::Or, both) if cases.len() + pending.len() < 1 << 12 => pending.extend(both),
            (Op::Eq, &[subject, label]) if t.is_constant(label) => cases.push(Some((subject, label))),
            _ => cases.push(None),
        }
    }
    // The labels of one `case` exclude each other.
    if cases.iter().all(Option::is_some)
        && cases.iter().flatten().map(|case| case.0).all_equal()
        && cases.iter().all_unique()
    {
        return t.truth(false);
    }
    words::several(t, selects)
}

fn shifted(t: &Terms, op: Op, word: Term, distance: Term) -> Term {
    let wide = t.width(word).max(t.width(distance));
    part(t, t.binary(op, t.extend(op == Op::Ashr, word, wide), t.zext(distance, wide)), 0, t.width(word))
}

/// To the right, or to the left for a negative distance.
fn shifted_either_way(t: &Terms, word: Term, distance: Term, is_signed: bool) -> Term {
    let is_negative = if is_signed { part(t, distance, t.width(distance) - 1, 1) } else { t.truth(false) };
    t.ite(is_negative, shifted(t, Op::Shl, word, t.neg(distance)), shifted(t, Op::Lshr, word, distance))
}
