//! What an expression means in one cycle, as a term.

use std::cell::{Cell, RefCell};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Bits, Op, Term, Terms, recurse, wiring};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Expression, Tree};
use crate::bridge::MAX_CYCLE;
use crate::verilog::MAX_WIDTH;

pub type Definitions = IndexMap<String, Expression>;

pub trait Names {
    fn word(&self, name: &str, cycle: u32) -> Result<Option<Term>>;
    /// As in [`Declared`].
    fn lowest_bit(&self, _name: &str) -> Option<i128> {
        Some(0)
    }
    /// A new value that may be anything.
    fn any(&self, width: u32, cycle: u32) -> Term;
    /// What to say of a name that is not there.
    fn missing(&self, name: &str) -> String;
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub t: &'a Terms,
    pub definitions: &'a Definitions,
    pub names: &'a dyn Names,
    pub memo: &'a Memo,
}

#[derive(Default)]
pub struct Memo {
    /// By definition and cycle. `None` while it is being worked out.
    defined: RefCell<FxHashMap<(usize, u32), Option<Value>>>,
    steps: Cell<usize>,
}

pub struct Declared {
    pub width: u32,
    /// The number of its lowest bit. `None` if its bits are numbered from the top.
    pub lowest: Option<i128>,
}

/// Nested uses of `serial` would otherwise take for ever.
const MAX_STEPS: usize = 1 << 22;

/// All but a word are as wide as what they meet.
#[derive(Clone)]
enum Value {
    Number(i128),
    Word(Term),
    Any(u32),
    Either(Term, std::rc::Rc<[Value; 2]>),
}

/// The expression that it is in gives it its place.
fn problem<T>(message: impl std::fmt::Display) -> Result<T> {
    Err(Error::bad_input(&Place::default(), message))
}

fn placed<T>(expression: &Expression, result: Result<T>) -> Result<T> {
    result.map_err(|error| if error.place.is_known() { error } else { expression.error(error.message) })
}

fn checked_width(width: i128) -> Result<u32> {
    match u32::try_from(width) {
        Ok(width @ 1..=MAX_WIDTH) => Ok(width),
        _ => problem(format!("a width is from 1 to {MAX_WIDTH}, not {width}")),
    }
}

fn checked_cycle(cycle: i128) -> Result<u32> {
    match u32::try_from(cycle) {
        Ok(cycle @ ..=MAX_CYCLE) => Ok(cycle),
        _ => problem(format!("a cycle is from 0 to {MAX_CYCLE}, not {cycle}")),
    }
}

impl Scope<'_> {
    pub fn word(&self, expression: &Expression, cycle: u32, width: u32) -> Result<Term> {
        placed(expression, self.value(&expression.tree, cycle).and_then(|value| self.sized(&value, width)))
    }

    /// A number from `range`.
    pub fn count(&self, expression: &Expression, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let number = placed(expression, self.number(&expression.tree, 0))?;
        u32::try_from(number).ok().filter(|number| range.contains(number)).ok_or_else(|| {
            expression.error(format!("a number from {} to {} is expected, not {number}", range.start(), range.end()))
        })
    }

    /// The name and the bits that an expression such as `port[7:4]` selects, counted from its lowest.
    pub fn target(
        &self,
        expression: &Expression,
        declared: &dyn Fn(&str) -> Option<Declared>,
        missing: &dyn Fn(&str) -> String,
    ) -> Result<(String, u32, u32)> {
        let tree = &*expression.tree;
        let whole = tree.literal_name().and_then(|name| Some((declared(&name)?.width, name)));
        let target = || match (whole, tree, tree.children()) {
            (Some((width, name)), ..) => Ok((name, 0, width)),
            (_, Tree::Name(name), _) => problem(missing(name)),
            (_, Tree::Index(_) | Tree::Slice(_), [base, bounds @ ..]) if let Some(name) = base.literal_name() => {
                let whole = declared(&name).map_or_else(|| problem(missing(&name)), Ok)?;
                self.range(whole, bounds, 0).map(|(low, width)| (name, low, width))
            }
            _ => problem("a name, or some bits of one, is expected"),
        };
        placed(expression, target())
    }

    fn sized(&self, value: &Value, width: u32) -> Result<Term> {
        let t = self.t;
        match *value {
            Value::Word(word) if t.width(word) == width => Ok(word),
            Value::Word(word) => problem(format!("a value of {} bits stands where {width} are needed", t.width(word))),
            Value::Any(cycle) => Ok(self.names.any(width, cycle)),
            Value::Either(condition, ref arms) => {
                Ok(t.ite(condition, self.sized(&arms[0], width)?, self.sized(&arms[1], width)?))
            }
            Value::Number(number) => {
                let magnitude =
                    Bits::parse(width, &number.unsigned_abs().to_string(), 10).map(|bits| t.constant(&bits));
                match magnitude {
                    Some(magnitude) if number >= 0 => Ok(magnitude),
                    Some(magnitude) if width >= 128 || number >> (width - 1) == -1 => Ok(t.neg(magnitude)),
                    _ => problem(format!("{number} does not fit {width} bits")),
                }
            }
        }
    }

    fn own_word(&self, tree: &Tree, cycle: u32) -> Result<Term> {
        match self.value(tree, cycle)? {
            Value::Word(word) => Ok(word),
            _ => problem("a value needs a width here, as in 4'd3 or any(4)"),
        }
    }

    fn as_number(&self, value: &Value) -> Option<i128> {
        match *value {
            Value::Number(number) => Some(number),
            Value::Word(word) => self.t.as_number(word).map(i128::from),
            _ => None,
        }
    }

    fn number(&self, tree: &Tree, cycle: u32) -> Result<i128> {
        self.as_number(&self.value(tree, cycle)?).map_or_else(|| problem("a constant is expected"), Ok)
    }

    fn bit(&self, tree: &Tree, cycle: u32) -> Result<Term> {
        self.sized(&self.value(tree, cycle)?, 1)
    }

    fn pair(&self, left: &Value, right: &Value) -> Result<[Term; 2]> {
        match (left, right) {
            (&Value::Word(word), _) | (_, &Value::Word(word)) => {
                Ok([self.sized(left, self.t.width(word))?, self.sized(right, self.t.width(word))?])
            }
            _ => problem("one side of an operator needs a width, as in 4'd3 or any(4)"),
        }
    }

    fn named(&self, name: &str, cycle: u32) -> Result<Option<Value>> {
        let Some((position, _, definition)) = self.definitions.get_full(name) else {
            return Ok(match name {
                "cycle" => Some(Value::Number(cycle.into())),
                "any" => Some(Value::Any(cycle)),
                _ => self.names.word(name, cycle)?.map(Value::Word),
            });
        };
        if let Some(known) = self.memo.defined.borrow().get(&(position, cycle)) {
            return known
                .clone()
                .map_or_else(|| problem(format!("{name} is defined by itself")), |value| Ok(Some(value)));
        }
        self.memo.defined.borrow_mut().insert((position, cycle), None);
        let value = placed(definition, self.value(&definition.tree, cycle))?;
        self.memo.defined.borrow_mut().insert((position, cycle), Some(value.clone()));
        Ok(Some(value))
    }

    /// Such as `x[3]` for `x[cycle + 1]`.
    fn constant_name(&self, tree: &Tree, cycle: u32) -> Option<String> {
        match tree {
            Tree::Name(name) => Some(name.clone()),
            Tree::Index(parts) => {
                Some(format!("{}[{}]", self.constant_name(&parts[0], cycle)?, self.number(&parts[1], cycle).ok()?))
            }
            _ => None,
        }
    }

    /// The lowest bit and the width.
    fn range(&self, Declared { width, lowest }: Declared, bounds: &[Tree], cycle: u32) -> Result<(u32, u32)> {
        let Some(lowest) = lowest else {
            return problem("a signal that is declared as [low:high] is only taken whole");
        };
        let (high, low) = (self.number(&bounds[0], cycle)?, self.number(&bounds[bounds.len() - 1], cycle)?);
        let highest = lowest + i128::from(width) - 1;
        match lowest <= low && low <= high && high <= highest {
            true => Ok(((low - lowest) as u32, (high - low + 1) as u32)),
            false => problem(format!("[{high}:{low}] is no part of [{highest}:{lowest}]")),
        }
    }

    fn value(&self, tree: &Tree, cycle: u32) -> Result<Value> {
        if self.memo.steps.replace(self.memo.steps.get() + 1) > MAX_STEPS {
            return problem(format!("the limit is {MAX_STEPS} steps of evaluation"));
        }
        recurse(|| self.value_of(tree, cycle))
    }

    fn value_of(&self, tree: &Tree, cycle: u32) -> Result<Value> {
        let (t, parts) = (self.t, tree.children());
        Ok(Value::Word(match tree {
            &Tree::Number(number) => return Ok(Value::Number(number)),
            Tree::Sized(bits) => t.constant(bits),
            Tree::Name(name) => return self.named(name, cycle)?.map_or_else(|| problem(self.names.missing(name)), Ok),
            Tree::Unary("!", inner) => t.not(self.bit(inner, cycle)?),
            Tree::Unary(operator, inner) => match (*operator, self.value(inner, cycle)?) {
                ("-", Value::Number(number)) => return Ok(Value::Number(number.wrapping_neg())),
                (_, Value::Number(number)) => return Ok(Value::Number(!number)),
                ("-", Value::Word(word)) => t.neg(word),
                (_, Value::Word(word)) => t.not(word),
                _ => return problem(format!("the operand of {operator} needs a width")),
            },
            Tree::Binary(operator, _) => return self.binary(operator, parts, cycle),
            Tree::Choice(_) => {
                let condition = self.bit(&parts[0], cycle)?;
                if let Some(holds) = t.as_number(condition) {
                    return self.value(&parts[2 - holds as usize], cycle);
                }
                match [self.value(&parts[1], cycle)?, self.value(&parts[2], cycle)?] {
                    arms @ ([Value::Word(_), _] | [_, Value::Word(_)]) => {
                        let [then, otherwise] = self.pair(&arms[0], &arms[1])?;
                        t.ite(condition, then, otherwise)
                    }
                    arms => return Ok(Value::Either(condition, arms.into())),
                }
            }
            Tree::Join(_) => self.joined(parts.iter().rev().map(|part| self.own_word(part, cycle)).try_collect()?)?,
            Tree::Repeat(_) => {
                let count = checked_width(self.number(&parts[0], cycle)?)?;
                self.joined(vec![self.own_word(&parts[1], cycle)?; count as usize])?
            }
            Tree::Index(_) | Tree::Slice(_) => {
                if let Some(element) =
                    self.constant_name(tree, cycle).map(|name| self.named(&name, cycle)).transpose()?.flatten()
                {
                    return Ok(element);
                }
                let base = if let Tree::At(timed) = &parts[0] { &timed[0] } else { &parts[0] };
                let (whole, name) = (self.own_word(&parts[0], cycle)?, self.constant_name(base, cycle));
                let name = name.filter(|name| !self.definitions.contains_key(name));
                let lowest = name.map_or(Some(0), |name| self.names.lowest_bit(&name));
                let (low, width) = self.range(Declared { width: t.width(whole), lowest }, &parts[1..], cycle)?;
                wiring::part(t, whole, low, width)
            }
            Tree::At(_) => return self.value(&parts[0], checked_cycle(self.number(&parts[1], cycle)?)?),
            Tree::Call(function, _) if let ("clog2", [count]) = (&**function, parts) => {
                let count = self.number(count, cycle)?.max(1);
                return Ok(Value::Number((i128::BITS - (count - 1).leading_zeros()).into()));
            }
            Tree::Call(function, _) => self.call(function, parts, cycle)?,
        }))
    }

    fn joined(&self, lowest_first: Vec<Term>) -> Result<Term> {
        checked_width(lowest_first.iter().map(|&part| i128::from(self.t.width(part))).sum())?;
        Ok(wiring::join(self.t, &lowest_first))
    }

    fn binary(&self, operator: &str, sides: &[Tree], cycle: u32) -> Result<Value> {
        let t = self.t;
        if let "&&" | "||" = operator {
            let first = self.bit(&sides[0], cycle)?;
            let (op, deciding) = if operator == "&&" { (Op::And, 0) } else { (Op::Or, 1) };
            let is_decided = t.as_number(first) == Some(deciding);
            return Ok(Value::Word(if is_decided { first } else { t.binary(op, first, self.bit(&sides[1], cycle)?) }));
        }
        let (left, mut right) = (self.value(&sides[0], cycle)?, self.value(&sides[1], cycle)?);
        match (&left, &right) {
            (&Value::Number(a), &Value::Number(b)) => return self.of_numbers(operator, a, b),
            (&Value::Word(word), &Value::Word(distance)) if ["<<", ">>", ">>>"].contains(&operator) => {
                right = Value::Word(t.zext(distance, t.width(word).max(t.width(distance))));
            }
            _ => {}
        }
        let [a, b] = self.pair(&left, &right)?;
        Ok(Value::Word(match operator {
            "|" => t.or(a, b),
            "^" => t.xor(a, b),
            "&" => t.and(a, b),
            "==" => t.eq(a, b),
            "!=" => t.ne(a, b),
            "<" => t.ult(a, b),
            ">" => t.ult(b, a),
            "<=" => t.at_most(false, a, b),
            ">=" => t.at_most(false, b, a),
            "<<" => t.shl(a, b),
            ">>" => t.lshr(a, b),
            ">>>" => t.ashr(a, b),
            "+" => t.add(a, b),
            "-" => t.sub(a, b),
            "*" => t.mul(a, b),
            _ => return problem(format!("{operator} is for numbers without a width")),
        }))
    }

    fn of_numbers(&self, operator: &str, a: i128, b: i128) -> Result<Value> {
        let truth = |holds| Ok(Value::Word(self.t.truth(holds)));
        let distance = u32::try_from(b).ok().filter(|&distance| distance < 127);
        let number = match operator {
            "==" => return truth(a == b),
            "!=" => return truth(a != b),
            "<" => return truth(a < b),
            ">" => return truth(a > b),
            "<=" => return truth(a <= b),
            ">=" => return truth(a >= b),
            "|" => Some(a | b),
            "^" => Some(a ^ b),
            "&" => Some(a & b),
            "<<" => distance.and_then(|distance| a.checked_mul(1 << distance)),
            ">>" | ">>>" => distance.map(|distance| a >> distance),
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            _ => a.checked_rem(b),
        };
        number.map_or_else(|| problem(format!("{a} {operator} {b} has no value")), |number| Ok(Value::Number(number)))
    }

    fn call(&self, function: &str, arguments: &[Tree], cycle: u32) -> Result<Term> {
        let t = self.t;
        match (function, arguments) {
            ("any", [width]) => Ok(self.names.any(checked_width(self.number(width, cycle)?)?, cycle)),
            ("zext" | "sext", [value, width]) => {
                let width = checked_width(self.number(width, cycle)?)?;
                match self.value(value, cycle)? {
                    Value::Word(word) if t.width(word) <= width => Ok(t.extend(function == "sext", word, width)),
                    other => self.sized(&other, width),
                }
            }
            ("slt", [left, right]) => {
                self.pair(&self.value(left, cycle)?, &self.value(right, cycle)?).map(|[a, b]| t.slt(a, b))
            }
            ("serial", [value, first, last]) => {
                let (first, last) =
                    (checked_cycle(self.number(first, cycle)?)?, checked_cycle(self.number(last, cycle)?)?);
                self.joined((first..=last).map(|cycle| self.own_word(value, cycle)).try_collect()?)
            }
            _ => problem(
                "the functions are any(width), clog2(number), zext(value, width), sext(value, width), slt(a, b) and serial(value, first, last)",
            ),
        }
    }
}
