//! Subscripts that are affine piece by piece, as a clamped one is.
//!
//! The ops of a subscript are run on affine expressions. Where one must decide something that varies, the iterations are
//! cut in two there, and each half is run again.

use cgra_tv_dialects::ir::{Op, Value};
use cgra_tv_ir::affine::{Expr, Int, System};
use cgra_tv_ir::program::affine::Piece;
use cgra_tv_ir::term::{recurse, to_signed};
use rustc_hash::FxHashMap;

use super::Walker;
use crate::dataflow::INDEX_BITS;
use crate::nest::model::Item;
use crate::nest::values::constant_word;

/// Beyond this many pieces, a subscript is taken for data.
const MAX_PIECES: usize = 32;

enum Stop {
    /// This is at least 0 in only some of the iterations.
    Cut(Expr),
    /// It depends on data, or is too irregular.
    Data,
}

/// A run over some iterations. Each value is congruent to its item, and a bit is 0 or 1.
struct Run<'a> {
    walker: &'a Walker<'a>,
    iterations: System,
    values: FxHashMap<Item, Expr>,
}

fn bits_of(value: &Value) -> u32 {
    value.value_type.scalar().map_or(INDEX_BITS, |scalar| scalar.width())
}

impl Walker<'_> {
    /// Each has one subscript. They cover all iterations.
    pub(super) fn pieces(&self, item: &Item) -> Option<Vec<Piece>> {
        if let Item::Index(expr) = item {
            return Some(vec![Piece { when: Vec::new(), index: vec![expr.within(&self.spans())] }]);
        }
        let (mut pending, mut pieces) = (vec![Vec::new()], Vec::new());
        while let Some(when) = pending.pop() {
            let iterations = System { spans: self.spans(), constraints: when.clone() };
            match (Run { walker: self, iterations, values: FxHashMap::default() }).value(item) {
                Ok(value) => pieces.push(Piece { when, index: vec![value] }),
                Err(Stop::Cut(bound)) if pieces.len() + pending.len() < MAX_PIECES => {
                    pending.extend([bound.opposite(), bound].map(|bound| [&when[..], &[bound]].concat()));
                }
                Err(_) => return None,
            }
        }
        Some(pieces)
    }

    pub(super) fn as_affine(&self, item: &Item) -> Option<Expr> {
        self.pieces(item).filter(|pieces| pieces.len() == 1)?.pop()?.index.pop()
    }

    /// The value of an op on constants that gives an index.
    pub(super) fn constant_result(&self, op: &Op, operands: &[Item]) -> Option<Expr> {
        let iterations = System { spans: self.spans(), constraints: Vec::new() };
        let name = op.name.strip_prefix("arith.").unwrap_or(&op.name);
        Run { walker: self, iterations, values: FxHashMap::default() }.result(op, name, operands).ok()
    }

    /// Whether an iteration may have all of `bounds` at least 0.
    pub(super) fn is_possible(&self, bounds: &[Expr]) -> bool {
        !matches!(self.prover.point(&System { spans: self.spans(), constraints: bounds.into() }), Ok(None))
    }

    /// Bounds that hold wherever the present op takes effect.
    pub(super) fn guard_bounds(&self) -> Vec<Expr> {
        let (mut bounds, mut pending) = (Vec::new(), self.guard.clone());
        while let Some((bit, holds)) = pending.pop().filter(|_| bounds.len() + pending.len() < MAX_PIECES) {
            match (&bit, self.nests.op_of(&bit)) {
                (Item::Test(bound), _) => bounds.push(if holds { bound.clone() } else { bound.opposite() }),
                (_, Some((_, "andi", both))) if holds => pending.extend(both.iter().map(|own| (own.clone(), true))),
                (_, Some((_, "xori", [own, one]))) if *one == Item::truth(true) && matches!(own, Item::Test(_)) => {
                    pending.push((own.clone(), !holds));
                }
                _ => {}
            }
        }
        bounds
    }
}

impl Run<'_> {
    fn holds(&self, bound: Expr) -> Result<bool, Stop> {
        let (bound, spans) = (bound.within(&self.iterations.spans), &self.iterations.spans);
        let may_hold = |bound: Expr| {
            bound.span(spans).high >= 0 && self.walker.is_possible(&self.iterations.and([bound]).constraints)
        };
        match (may_hold(bound.clone()), may_hold(bound.opposite())) {
            (true, true) => Err(Stop::Cut(bound)),
            (holds, _) => Ok(holds),
        }
    }

    /// The operand at `position`, as a signed or an unsigned number.
    fn number(&mut self, op: &Op, operands: &[Item], position: usize, is_signed: bool) -> Result<Expr, Stop> {
        // An op that the source does not have gives all its operands the type of its result.
        let bits =
            if matches!(operands[position], Item::Index(_)) { INDEX_BITS } else { bits_of(&op.operands[position]) };
        let (value, low): (_, Int) = (self.value(&operands[position])?, if is_signed { -(1 << (bits - 1)) } else { 0 });
        if let Some(constant) = value.as_constant() {
            return Ok(((constant - low).rem_euclid(1 << bits) + low).into());
        }
        let is_inside = [&value - low, -&value + (low + (1 << bits) - 1)]
            .into_iter()
            .all(|bound| matches!(self.holds(bound), Ok(true)));
        if is_inside && bits > 1 { Ok(value) } else { Err(Stop::Data) }
    }

    fn value(&mut self, item: &Item) -> Result<Expr, Stop> {
        if let Some(known) = self.values.get(item) {
            return Ok(known.clone());
        }
        let nests = &self.walker.nests;
        let value = match (item, nests.op_of(item)) {
            (Item::Index(expr), _) => expr.clone(),
            (Item::Test(bound), _) => Int::from(self.holds(bound.clone())?).into(),
            (_, Some((op, name, operands))) => match recurse(|| self.result(op, name, operands)) {
                Err(Stop::Data) if nests.is_constant(item) && bits_of(&op.results[0]) <= nests.word_bits => {
                    Int::from(constant_word(nests, item).ok_or(Stop::Data)?).into()
                }
                result => result?,
            },
            _ => return Err(Stop::Data),
        };
        Ok(self.values.entry(item.clone()).or_insert(value).clone())
    }

    fn result(&mut self, op: &Op, name: &str, operands: &[Item]) -> Result<Expr, Stop> {
        let bits = Some(bits_of(&op.results[0])).filter(|&bits| bits <= INDEX_BITS).ok_or(Stop::Data)?;
        if op.operands.iter().any(|operand| bits_of(operand) > INDEX_BITS) {
            return Err(Stop::Data);
        }
        let is_signed = name.ends_with("si") || name == "index_cast";
        let value = match (name, operands) {
            ("constant", _) => {
                Int::from(to_signed(op.attribute("value").and_then(|value| value.bits()).ok_or(Stop::Data)?, bits))
                    .into()
            }
            ("index_cast" | "index_castui" | "trunci", [whole]) if bits <= bits_of(&op.operands[0]) => {
                self.value(whole)?
            }
            ("index_cast" | "index_castui" | "extsi" | "extui", _) => self.number(op, operands, 0, is_signed)?,
            ("select", [condition, if_set, if_clear]) => {
                let is_set = self.value(condition)? != Expr::default();
                self.value(if is_set { if_set } else { if_clear })?
            }
            ("math.absi", _) => {
                let value = self.number(op, operands, 0, true)?;
                if self.holds(value.clone())? { value } else { -&value }
            }
            ("cmpi", _) => self.comparison(op, operands)?,
            (_, [a, b]) if bits == 1 => {
                let [a, b] = [self.value(a)?, self.value(b)?].map(|bit| bit != Expr::default());
                Int::from(match name {
                    "andi" => a && b,
                    "ori" => a || b,
                    "xori" => a != b,
                    _ => return Err(Stop::Data),
                })
                .into()
            }
            (_, [_, _]) => self.arithmetic(op, name, operands, is_signed)?,
            _ => return Err(Stop::Data),
        };
        if value.fits(&self.iterations.spans) { Ok(value.within(&self.iterations.spans)) } else { Err(Stop::Data) }
    }

    fn comparison(&mut self, op: &Op, operands: &[Item]) -> Result<Expr, Stop> {
        let predicate = op.integer("predicate", 0..=9).map_err(|_| Stop::Data)?;
        let difference = self.number(op, operands, 0, predicate < 6)? - self.number(op, operands, 1, predicate < 6)?;
        let holds = match predicate {
            0 | 1 => (self.holds(difference.clone())? && self.holds(-&difference)?) == (predicate == 0),
            2 | 6 => !self.holds(difference)?,
            3 | 7 => self.holds(-&difference)?,
            4 | 8 => !self.holds(-&difference)?,
            _ => self.holds(difference)?,
        };
        Ok(Int::from(holds).into())
    }

    fn arithmetic(&mut self, op: &Op, name: &str, operands: &[Item], is_signed: bool) -> Result<Expr, Stop> {
        let (a, b) = (self.value(&operands[0])?, self.value(&operands[1])?);
        Ok(match (name, b.as_constant()) {
            ("addi", _) => a + b,
            ("subi", _) => a - b,
            ("muli", Some(factor)) => a * factor,
            ("muli", None) => b * a.as_constant().ok_or(Stop::Data)?,
            ("shli", Some(distance @ 0..40)) => a * (1 << distance),
            ("andi", Some(bits @ 0..)) if (bits + 1).count_ones() == 1 => a.modulo(bits + 1),
            ("shrsi" | "shrui", Some(distance @ 0..40)) => {
                self.number(op, operands, 0, is_signed)?.floor_div(1 << distance)
            }
            ("divsi" | "divui" | "remsi" | "remui" | "floordivsi", Some(divisor @ 1..)) => {
                let dividend = self.number(op, operands, 0, is_signed)?;
                if !matches!(self.holds(dividend.clone()), Ok(true)) {
                    return Err(Stop::Data);
                }
                if name.starts_with("rem") { dividend.modulo(divisor) } else { dividend.floor_div(divisor) }
            }
            ("minsi" | "minui" | "maxsi" | "maxui", _) => {
                let (a, b) = (self.number(op, operands, 0, is_signed)?, self.number(op, operands, 1, is_signed)?);
                if self.holds(if name.starts_with("max") { &a - &b } else { &b - &a })? { a } else { b }
            }
            _ => return Err(Stop::Data),
        })
    }
}
