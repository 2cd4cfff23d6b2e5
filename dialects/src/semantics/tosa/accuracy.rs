//! The error that the specification allows a float result.
//!
//! To a proof, an error that is left open is an unknown function of the result and of all that its bound depends on. So two ops
//! agree only if they have the same room.
//!
//! The run that looks for a counterexample marks each such result with its room, and a difference counts only if it is left
//! when the results move that far. The bounds here are those of the specification, rounded up.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::float::Function;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, defined};
use cgra_tv_ir::term::{Op as Word, Term, Uninterpreted};

use super::sums::{Bias, DotProduct, Reduction};
use super::tensor_in;
use crate::arith::{is_set, unsupported};
use crate::ir::Op;
use crate::semantics::effects::kind_of;
use crate::semantics::{Choosing, Executor};

/// The distance from 1 to the next number, and the least normal number. `None` unless it is a float that is known bit by bit.
fn resolution(element: Scalar) -> Option<[f64; 2]> {
    let format = element.format()?;
    let next = format.decode(format.encode(1.0)? + 1)?;
    Some([next - 1.0, format.decode(1 << format.infinity()?.trailing_zeros())?])
}

/// In units of the resolution, the error is at most `(relative + per_operand * |x|) * |result| + absolute`, where `x` is
/// the last operand.
#[derive(Clone, Copy, Default)]
struct Bound {
    relative: f64,
    per_operand: f64,
    absolute: f64,
}

impl Bound {
    fn of_function(name: &str) -> Option<Self> {
        let (relative, per_operand, absolute) = match name {
            "reciprocal" => (1.0, 0.0, 0.0),
            "rsqrt" => (2.0, 0.0, 0.0),
            "erf" => (5.0, 0.0, 0.0),
            "log" => (5.0, 0.0, 0.5),
            "exp" => (3.0, 2.0, 0.0),
            "sigmoid" => (2.0, 2.0, 0.0),
            "tanh" => (12.0, 8.0, 0.5),
            // The logarithm of a finite result of 32 bits is below 104.
            "pow" => (3.0 + 7.5 * 104.0, 0.6, 0.0),
            "sin" | "cos" => (0.0, 0.0, 0.0),
            _ => return None,
        };
        Some(Self { relative, per_operand, absolute })
    }
}

/// What a run does about a result that has room.
#[derive(PartialEq, Eq)]
enum Treatment {
    /// Takes the result as it is computed here.
    AsComputed,
    /// Knows nothing of it, since the later function may give any result in the room.
    Unknown,
    Marked,
}

impl Executor<'_> {
    /// No counterexample may rest on a run in which `condition` holds here, since other results are allowed too.
    pub(super) fn is_open_where(&mut self, condition: Term) {
        let t = self.t;
        self.finish.nondeterministic = t.or(self.finish.nondeterministic, t.and(self.guard.holds, condition));
    }

    fn leaves_error_open(&mut self, op: &Op) -> bool {
        let known = self.floats.open_errors.get(&std::ptr::from_ref(op)).copied();
        let is_open = known.unwrap_or_else(|| self.has_open_error(op));
        self.floats.open_errors.insert(op, is_open);
        is_open
    }

    fn treatment(&mut self, op: &Op, element: Scalar) -> Treatment {
        if element.format().is_none() {
            return Treatment::AsComputed;
        }
        self.finish.has_choices = true;
        let is_open = self.choosing == Choosing::Open && self.leaves_error_open(op);
        match self.choosing {
            Choosing::Usual if resolution(element).is_some() => Treatment::Marked,
            _ if is_open => {
                self.reading.note_open_error(self.side(), op);
                Treatment::Unknown
            }
            _ => Treatment::AsComputed,
        }
    }

    /// `scale * |magnitude| + offset`.
    fn affine_in(
        &mut self,
        op: &Op,
        magnitude: Signal,
        [scale, offset]: [Signal; 2],
        element: Scalar,
    ) -> Result<Signal> {
        let magnitude = self.like(op, "absf", &[magnitude], element)?;
        let scaled = self.like(op, "mulf", &[magnitude, scale], element)?;
        self.like(op, "addf", &[scaled, offset], element)
    }

    fn scaled_by(&mut self, op: &Op, magnitude: Signal, [scale, offset]: [f64; 2], element: Scalar) -> Result<Signal> {
        self.affine_in(op, magnitude, [self.literal(op, element, scale)?, self.literal(op, element, offset)?], element)
    }

    fn is_finite(&self, op: &Op, signal: Signal, element: Scalar) -> Result<Term> {
        let (t, bits) = (self.t, element.width() - 1);
        let infinity = self.literal(op, element, f64::INFINITY)?.value;
        Ok(t.ult(t.slice(signal.value, 0, bits), t.slice(infinity, 0, bits)))
    }

    /// `result`, with an unknown error. The bound is that of the ops of this `kind`, for this `size`.
    fn with_open_error(&self, kind: &str, size: Term, result: Signal) -> Signal {
        let t = self.t;
        let key = [result.value, size, t.number(64, kind_of(kind))];
        Signal { value: t.uninterpreted(Uninterpreted::Choice, t.width(result.value), &key), ..result }
    }

    /// The bound of a dot product covers this error, so only a proof needs it.
    pub(super) fn rounded_as_by_cast(&self, result: Signal) -> Signal {
        if self.choosing == Choosing::Open { self.with_open_error("tosa.cast", result.value, result) } else { result }
    }

    /// `room` is given the resolution, and only asked for if the result is marked.
    fn with_error(
        &mut self,
        op: &Op,
        result: Signal,
        element: Scalar,
        room: impl FnOnce(&mut Self, [f64; 2]) -> Result<Signal>,
    ) -> Result<Signal> {
        let (t, width) = (self.t, element.width());
        let value = match (self.treatment(op, element), resolution(element).zip(element.format())) {
            (Treatment::Marked, Some((resolution, format))) => {
                let operands = [result.value, room(self, resolution)?.value];
                let marked =
                    Function::named(t, "within", [format; 2], width, &operands).ok_or_else(|| unsupported(op))?;
                t.unfolded(marked, width, &operands)
            }
            (Treatment::Unknown, _) => self.with_open_error(&op.name, result.value, result).value,
            _ => result.value,
        };
        Ok(Signal { value, ..result })
    }

    /// An infinity or a NaN has no room.
    fn with_bound(
        &mut self,
        op: &Op,
        bound: Bound,
        operand: Signal,
        result: Signal,
        element: Scalar,
    ) -> Result<Signal> {
        self.with_error(op, result, element, |executor, [unit, least]| {
            let scale = executor.scaled_by(op, operand, [bound.per_operand * unit, bound.relative * unit], element)?;
            let offset = executor.literal(op, element, bound.absolute * unit + least)?;
            let room = executor.affine_in(op, result, [scale, offset], element)?;
            executor.if_finite(op, room, element)
        })
    }

    fn if_finite(&mut self, op: &Op, room: Signal, element: Scalar) -> Result<Signal> {
        let t = self.t;
        Ok(defined(t, t.ite(self.is_finite(op, room, element)?, room.value, t.number(element.width(), 0))))
    }

    pub(super) fn with_error_of_function(
        &mut self,
        op: &Op,
        name: &str,
        operands: &[Signal],
        result: Signal,
        element: Scalar,
    ) -> Result<Signal> {
        let Some((bound, &last)) = Bound::of_function(name).zip(operands.last()) else { return Ok(result) };
        if !["sin", "cos"].contains(&name) {
            return self.with_bound(op, bound, last, result, element);
        }
        // These need only half the digits, and fewer the further they are from 0.
        self.with_error(op, result, element, |executor, [unit, least]| {
            let error = if name == "sin" { [2.0 * unit.sqrt(), 4.0 * least] } else { [unit.sqrt(); 2] };
            let room = executor.scaled_by(op, last, error, element)?;
            executor.if_finite(op, room, element)
        })
    }

    /// A conversion to fewer digits may round towards zero.
    pub(super) fn with_error_of_rounding(&mut self, op: &Op, result: Signal, element: Scalar) -> Result<Signal> {
        self.with_bound(op, Bound { relative: 1.0, ..Bound::default() }, result, result, element)
    }

    pub(super) fn with_error_of_interpolation(
        &mut self,
        op: &Op,
        corners: &[Signal],
        result: Signal,
        element: Scalar,
    ) -> Result<Signal> {
        self.with_error(op, result, element, |executor, [unit, least]| {
            let scale = executor.literal(op, element, (20.0 * unit).max(0.006))?;
            let mut room = executor.literal(op, element, least)?;
            for &corner in corners {
                room = executor.affine_in(op, corner, [scale, room], element)?;
            }
            executor.unlimited_unless_finite(op, room, element)
        })
    }

    /// Where the terms of a sum may overflow, any result is allowed.
    fn unlimited_unless_finite(&mut self, op: &Op, room: Signal, element: Scalar) -> Result<Signal> {
        let (t, is_finite) = (self.t, self.is_finite(op, room, element)?);
        self.is_open_where(t.not(is_finite));
        Ok(defined(t, t.ite(is_finite, room.value, self.literal(op, element, f64::INFINITY)?.value)))
    }

    fn each_with_error(
        &mut self,
        op: &Op,
        results: &Tensor,
        room: &impl Fn(&mut Self, &[Term], Signal, [f64; 2]) -> Result<Signal>,
    ) -> Result<Rc<Tensor>> {
        let marked = self.generated(op, results.element(), results.sizes(), &mut |executor, at| {
            let result = executor.element_at(op, results, at)?;
            executor.with_error(op, result, results.element(), |executor, resolution| {
                room(executor, at, result, resolution)
            })
        })?;
        tensor_in(op, marked)
    }

    /// The bound of each result grows with the `count` of its terms, and with their `magnitudes`.
    fn each_with_open_error(
        &mut self,
        op: &Op,
        kind: &str,
        results: &Tensor,
        count: Term,
        magnitudes: Option<&Tensor>,
    ) -> Result<Rc<Tensor>> {
        let open = self.generated(op, results.element(), results.sizes(), &mut |executor, at| {
            let magnitude = magnitudes.map(|all| executor.element_at(op, all, at)).transpose()?;
            let size = magnitude.map_or(count, |magnitude| executor.with_open_error(kind, count, magnitude).value);
            let result = executor.element_at(op, results, at)?;
            Ok(executor.with_open_error(kind, size, result))
        })?;
        tensor_in(op, open)
    }

    fn count_as(&mut self, op: &Op, sizes: &[Term], element: Scalar) -> Result<Signal> {
        let t = self.t;
        let count = sizes.iter().fold(t.number(64, 1), |count, &size| t.mul(count, size));
        self.converted(op, defined(t, count), [Scalar::Integer(64), element])
    }

    pub(super) fn with_error_of_products(&mut self, op: &Op, products: Rc<Tensor>, length: Term) -> Result<Rc<Tensor>> {
        let element = products.element();
        match self.treatment(op, element) {
            Treatment::AsComputed => return Ok(products),
            Treatment::Unknown => return self.each_with_open_error(op, &op.name, &products, length, None),
            Treatment::Marked => {}
        }
        let count = self.count_as(op, &[length], element)?;
        self.each_with_error(op, &products, &|executor, _, result, [unit, least]| {
            // Another order may not overflow or underflow where this one does.
            let is_zero = executor.t.equals(executor.t.slice(result.value, 0, element.width() - 1), 0);
            executor.is_open_where(is_zero);
            let scale = executor.scaled_by(op, count, [unit, 0.0], element)?;
            let room = executor.affine_in(op, result, [scale, executor.literal(op, element, least)?], element)?;
            executor.unlimited_unless_finite(op, room, element)
        })
    }

    /// The error of a dot product grows with its length and with the sum of the magnitudes of its terms.
    pub(super) fn with_error_of_sums(&mut self, op: &Op, dot: &DotProduct, sums: Rc<Tensor>) -> Result<Rc<Tensor>> {
        let wide = dot.accumulator;
        let magnitudes = match self.treatment(op, wide) {
            Treatment::AsComputed => return Ok(sums),
            Treatment::Unknown => {
                let bias = dot.bias.filter(|bias| bias.is_first || !self.adds_bias_apart(op));
                let magnitudes = self.magnitudes(op, dot, bias, true)?;
                let count = dot.nest.window.iter().fold(self.t.number(64, 1), |count, &size| self.t.mul(count, size));
                // A sum that is narrowed afterwards has more room.
                let kind = format!("dot product of {}", dot.result);
                return self.each_with_open_error(op, &kind, &sums, count, Some(&magnitudes));
            }
            Treatment::Marked => self.magnitudes(op, dot, dot.bias, self.machine.unrolls())?,
        };
        let count = self.count_as(op, dot.nest.window, wide)?;
        self.each_with_error(op, &sums, &|executor, at, _, [fine, least]| {
            let [coarse, least] = resolution(dot.result).unwrap_or([fine, least]);
            let scale = executor.scaled_by(op, count, [(fine * coarse).sqrt(), 2.0 * coarse], wide)?;
            let magnitude = executor.element_at(op, &magnitudes, at)?;
            let room = executor.affine_in(op, magnitude, [scale, executor.literal(op, wide, least)?], wide)?;
            executor.unlimited_unless_finite(op, room, wide)
        })
    }

    /// Without `local_bound`, each element of a convolution's input counts as its greatest. A run that is only sampled
    /// cannot afford to find that, and takes the local bound.
    fn magnitudes(&mut self, op: &Op, dot: &DotProduct, bias: Option<Bias>, finds_peak: bool) -> Result<Rc<Tensor>> {
        let (wide, zero) = (dot.accumulator, self.literal(op, dot.accumulator, 0.0)?);
        let is_global = dot.bias.is_some() && !is_set(op, "local_bound") && finds_peak;
        let peak = is_global.then(|| self.peak(op, dot.factors[0].tensor, wide)).transpose()?;
        let mut start = |executor: &mut Self, at: &[Term]| {
            let bias = bias.map_or(Ok(zero), |bias| executor.bias_at(op, &bias, at, wide))?;
            Ok([executor.like(op, "absf", &[bias], wide)?])
        };
        let mut step = |executor: &mut Self, point: &[Term], [sum]: [Signal; 1]| {
            let mut product = peak.map_or_else(|| executor.factor_at(op, &dot.factors[0], point, wide), Ok)?;
            if let Some(weight) = dot.factors.get(1) {
                let weight = executor.factor_at(op, weight, point, wide)?;
                product = executor.like(op, "mulf", &[product, weight], wide)?;
            }
            let magnitude = executor.like(op, "absf", &[product], wide)?;
            Ok([executor.like(op, "addf", &[sum, magnitude], wide)?])
        };
        Ok(self.swept(op, dot.nest, [wide], &mut start, &mut step)?.remove(0))
    }

    fn peak(&mut self, op: &Op, input: &Tensor, wide: Scalar) -> Result<Signal> {
        let (t, zero) = (self.t, self.literal(op, wide, 0.0)?);
        let mut step = |executor: &mut Self, at: &[Term], [peak]: [Signal; 1]| {
            let element = executor.element_at(op, input, at)?;
            let element = executor.converted(op, element, [input.element(), wide])?;
            // Magnitudes are in the order of their bits, with the NaNs last.
            let magnitude = executor.like(op, "absf", &[element], wide)?.value;
            Ok([defined(t, t.binary(Word::Umax, peak.value, magnitude))])
        };
        let nest = Reduction { sizes: &[], window: input.sizes() };
        let peak = self.swept(op, nest, [wide], &mut |_, _| Ok([zero]), &mut step)?.remove(0);
        self.element_at(op, &peak, &[])
    }
}
