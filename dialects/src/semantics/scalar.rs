//! Constants and elementwise ops of `arith`, `index`, `math` and `llvm`, lane by lane.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Scalar, Signal, Sort, Value, defined, times};
use cgra_tv_ir::term::{Copier, Op as Word, Term, Terms};
use itertools::Itertools;

use super::{Choosing, Executor};
use crate::arith::{self, Operation, is_set, unsupported, unsupported_form};
use crate::ir::{Attribute, Op};

/// What the ops of `index` and `llvm` are called in `arith` and `math`, where that is another name.
const SYNONYMS: &str = "add=addi sub=subi mul=muli and=andi or=ori xor=xori shl=shli shrs=shrsi shru=shrui divs=divsi \
    divu=divui rems=remsi remu=remui ceildivs=ceildivsi ceildivu=ceildivui floordivs=floordivsi maxs=maxsi maxu=maxui \
    mins=minsi minu=minui casts=index_cast castu=index_castui cmp=cmpi icmp=cmpi fcmp=cmpf sdiv=divsi udiv=divui srem=remsi \
    urem=remui lshr=shrui ashr=shrsi sext=extsi zext=extui trunc=trunci fadd=addf fsub=subf fmul=mulf fdiv=divf frem=remf \
    fneg=negf fpext=extf fptrunc=truncf intr.smax=maxsi intr.smin=minsi intr.umax=maxui intr.umin=minui intr.abs=absi \
    intr.fabs=absf intr.maximum=maximumf intr.minimum=minimumf intr.maxnum=maxnumf intr.minnum=minnumf intr.pow=powf \
    intr.powi=fpowi intr.rint=roundeven intr.nearbyint=roundeven bool.constant=constant mlir.constant=constant mlir.poison=poison mlir.zero=zero";
const INDEX_PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

fn common_name(op: &Op) -> Option<&str> {
    static TABLE: std::sync::LazyLock<rustc_hash::FxHashMap<&str, &str>> =
        std::sync::LazyLock::new(|| SYNONYMS.split_whitespace().filter_map(|pair| pair.split_once('=')).collect());
    match op.name.split_once('.')? {
        ("arith" | "math", name) | ("ub", name @ "poison") => Some(name),
        ("index" | "llvm", name) => Some(TABLE.get(name).copied().unwrap_or(name.trim_start_matches("intr."))),
        ("builtin", "unrealized_conversion_cast") => Some("same"),
        _ => None,
    }
}

/// Why an op whose name may be known has no meaning: for these types, or with this attribute.
fn unsupported_here(op: &Op) -> Error {
    let [operands, results] =
        [&op.operands, &op.results].map(|values| values.iter().map(|value| &value.value_type).join(", "));
    let detail = match (op.attribute("roundingmode"), op.attribute("bit").and_then(Attribute::bits)) {
        (Some(_), _) => " with a rounding mode".into(),
        (_, Some(classes)) => format!(" with the classes {classes}"),
        _ => String::new(),
    };
    unsupported_form(op, format!("for ({operands}) -> ({results}){detail}"))
}

/// The operation of `op`, which `arith` or `math` calls `name`.
fn operation<'a>(op: &Op, name: &'a str) -> Operation<'a> {
    let mut operation = Operation::of(op, name);
    if let Some(Attribute::Other(text)) = op.attribute("pred") {
        let word = text.trim_end_matches('>').rsplit(' ').next();
        operation.predicate = INDEX_PREDICATES.iter().position(|&known| Some(known) == word).map(|code| code as i64);
    }
    operation
}

/// The elements of a number or of dense elements.
pub(super) fn constants(t: &Terms, attribute: &Attribute, width: u32) -> Option<Vec<Term>> {
    let one = |number: &Attribute| match number {
        &Attribute::Integer(value) => Some(t.sext(t.number(width.min(64), value as u64), width)),
        Attribute::Bits(bits, _) => (bits.width() == width).then(|| t.constant(bits)),
        _ => None,
    };
    if let Some(items) = attribute.items() { items.iter().map(one).collect() } else { Some(vec![one(attribute)?]) }
}

impl Executor<'_> {
    pub(super) fn elementwise(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let name = common_name(op).filter(|_| op.blocks.is_empty());
        if let ("llvm.intr.sincos", [operand]) = (&*op.name, &op.operands[..]) {
            let sort = self.sort(operand, op)?;
            return Ok(vec![Value::Aggregate(
                self.each_lane(op, &operation(op, "sincos"), operands, &sort, 2)?.into(),
            )]);
        }
        let (t, name, sort) = (self.t, name.ok_or_else(|| unsupported(op))?, self.result_sort(op)?);
        let (width, lanes) = (sort.element.width(), sort.lanes());
        self.charge(op, lanes)?;
        let filled = |value: u64, is_poison| {
            Value::Data(vec![Signal { value: t.number(width, value), poison: t.truth(is_poison) }; lanes].into())
        };
        let only = match (name, operands) {
            ("same", [value]) if op.results.len() == 1 => {
                self.sort(&op.operands[0], op)?.holds_the_same(&sort).then(|| value.clone())
            }
            ("select", [condition, then @ Value::View(_), otherwise]) => {
                let condition = condition.lanes()[0];
                let Some(Value::View(view)) = Value::either(t, condition.value, then, otherwise) else {
                    return Err(unsupported(op));
                };
                Some(Value::View(super::View { poison: t.or(view.poison, condition.poison), ..(*view).clone() }.into()))
            }
            _ if sort.layout.is_some() => None,
            ("constant", []) => {
                let words = op
                    .attribute("value")
                    .and_then(|value| constants(t, value, width))
                    .filter(|words| words.len() == lanes);
                words.map(|words| Value::Data(words.into_iter().map(|word| defined(t, word)).collect()))
            }
            ("poison" | "zero", []) => Some(filled(0, name == "poison")),
            ("sizeof", []) => Some(filled(64, false)),
            ("freeze", [Value::Data(lanes)]) => {
                Some(Value::Data(lanes.iter().map(|&lane| self.frozen(op, lane)).collect::<Result<_>>()?))
            }
            ("freeze", [value]) => {
                value.words().iter().all(|word| word.poison == t.truth(false)).then(|| value.clone())
            }
            ("bitcast", [value]) => {
                let source = self.sort(&op.operands[0], op)?;
                Some(Value::Data(self.bitcast(op, value.lanes(), &source, &sort)?.into()))
            }
            (_, []) => None,
            _ => return self.lane_by_lane(op, &operation(op, name), operands),
        };
        only.map(|value| vec![value]).ok_or_else(|| self.refusal_of_form(op))
    }

    pub(super) fn lane_by_lane(&mut self, op: &Op, operation: &Operation, operands: &[Value]) -> Result<Vec<Value>> {
        let sort = self.result_sort(op)?;
        self.each_lane(op, operation, operands, &sort, op.results.len())
    }

    /// Our compiler takes so few ops that their names say enough.
    pub(super) fn refusal_of_form(&self, op: &Op) -> Error {
        if self.choosing == Choosing::Fabric { unsupported(op) } else { unsupported_here(op) }
    }

    /// Gives `count` results, the first of which has `sort`.
    fn each_lane(
        &mut self,
        op: &Op,
        operation: &Operation,
        operands: &[Value],
        sort: &Sort,
        count: usize,
    ) -> Result<Vec<Value>> {
        let (source, result, lanes) = (self.sort(&op.operands[0], op)?.element, sort.element, sort.lanes());
        let fits = |(position, operand): (usize, &Value)| {
            operand.lanes().len() == lanes || (operation.name, position, operand.lanes().len()) == ("select", 0, 1)
        };
        if !operands.iter().enumerate().all(fits) {
            return Err(self.refusal_of_form(op));
        }
        let mut results = vec![Vec::with_capacity(lanes); count];
        for lane in 0..lanes {
            let signals = operands.iter().map(|operand| operand.lanes()[lane % operand.lanes().len()]).collect_vec();
            results
                .iter_mut()
                .zip(self.scalar(op, operation, &signals, [source, result])?)
                .for_each(|(all, signal)| all.push(signal));
        }
        Ok(results.into_iter().map(|lanes| Value::Data(lanes.into())).collect())
    }

    /// `elements` are those of the first operand and of the result.
    pub(super) fn scalar(
        &mut self,
        op: &Op,
        operation: &Operation,
        operands: &[Signal],
        elements: [Scalar; 2],
    ) -> Result<Vec<Signal>> {
        let results = self.scalar_results(op, operation, operands, elements)?;
        self.note_combination(op, operation.name, operands, elements[1], &results);
        Ok(results)
    }

    fn scalar_results(
        &mut self,
        op: &Op,
        operation: &Operation,
        operands: &[Signal],
        elements: [Scalar; 2],
    ) -> Result<Vec<Signal>> {
        let (t, width, name) = (self.t, elements[1].width(), operation.name);
        // A wide word is as much work as a vector of its 64-bit parts, and counting bits as one of its bits.
        self.charge(op, if name.starts_with("ct") { width } else { width.max(elements[0].width()) / 64 } as usize)?;
        let poison = t.any(operands.iter().map(|operand| operand.poison));
        let words = operands.iter().map(|operand| operand.value).collect_vec();
        if name != "select" && elements.iter().any(|element| element.format().is_some()) {
            let results = self.float(op, operation, operands, elements).ok_or_else(|| self.refusal_of_form(op))?;
            let is_negative = if is_set(op, "nonNeg") { t.sign(words[0]) } else { t.truth(false) };
            return Ok(results
                .into_iter()
                .map(|own| Signal { poison: t.or(own.poison, is_negative), ..own })
                .collect());
        } else if let ("ipowi", &[base, exponent], ..=64) = (name, &words[..], width) {
            // Its definition does not say what a negative power of 0 is.
            let divides_by_zero = t.and(t.sign(exponent), t.equals(base, 0));
            let value = self.any_word(divides_by_zero, power(t, base, exponent), [t.truth(false), exponent]);
            return Ok(vec![Signal { value, poison }]);
        }
        let (a, b) = (words[0], words[words.len() - 1]);
        let promises = [
            is_set(op, "nonNeg").then(|| t.sign(a)),
            is_set(op, "isDisjoint").then(|| t.not(t.equals(t.and(a, b), 0))),
            is_set(op, "is_zero_poison").then(|| t.equals(a, 0)),
            is_set(op, "is_int_min_poison").then(|| t.eq(a, t.signed_min(width))),
        ];
        let broken = t.any(promises.into_iter().flatten());
        if let Some(value) = counted(t, name, a, width) {
            return Ok(vec![Signal { value, poison: t.or(poison, broken) }]);
        }
        let mut effect = arith::apply(t, operation, operands, width).ok_or_else(|| self.refusal_of_form(op))?;
        if let Some(format) = elements[1].format() {
            let chosen = Signal { value: effect.values[0], poison: effect.poison };
            return Ok(vec![
                self.passed_under_flags(op, name, format, chosen).ok_or_else(|| self.refusal_of_form(op))?,
            ]);
        }
        if ["ceildivsi", "floordivsi"].contains(&name) && self.choosing != Choosing::Fabric {
            // No solver relates a wide remainder to its quotient. Upstream's expansions have only the quotient, and the
            // fabric has both.
            let mut respelt = Copier::new(t, t);
            [a, b].into_iter().for_each(|operand| respelt.bind(operand, operand));
            respelt.bind(t.equals(t.binary(Word::Srem, a, b), 0), t.eq(a, t.mul(t.binary(Word::Sdiv, a, b), b)));
            effect.values[0] =
                if t.is_constant(effect.values[0]) { effect.values[0] } else { respelt.copy(effect.values[0]) };
        }
        effect.values.iter().for_each(|&value| self.undefined(effect.undefined_behaviour, value, op));
        Ok(effect.values.iter().map(|&value| Signal { value, poison: t.or(effect.poison, broken) }).collect())
    }
}

/// A negative power is rounded towards zero.
fn power(t: &Terms, base: Term, exponent: Term) -> Term {
    let (width, one) = (t.width(base), t.number_like(base, 1));
    let step = |(product, square): (Term, Term), bit: u32| {
        (t.ite(t.bit(exponent, bit), times(t, product, square), product), t.mul(square, square))
    };
    let (product, _) = (0..width - 1).fold((one, base), step);
    let is_unit = t.or(t.eq(base, one), t.eq(base, t.ones(width)));
    t.ite(t.sign(exponent), t.ite(is_unit, t.ite(t.bit(exponent, 0), base, one), t.number(width, 0)), product)
}

/// The integer ops of `math`.
fn counted(t: &Terms, name: &str, a: Term, width: u32) -> Option<Term> {
    // A wider count would cost memory in the square of the width.
    let narrow = width.min(64);
    let number = |count: u32| t.number(narrow, count.into());
    let count = match name {
        "absi" => return Some(t.abs(a)),
        "ctpop" => (0..width).fold(number(0), |count, bit| t.add(count, t.zext(t.bit(a, bit), narrow))),
        "ctlz" => (0..width).fold(number(width), |count, bit| t.ite(t.bit(a, bit), number(width - 1 - bit), count)),
        "cttz" => (0..width).rev().fold(number(width), |count, bit| t.ite(t.bit(a, bit), number(bit), count)),
        _ => return None,
    };
    Some(t.zext(count, width))
}
