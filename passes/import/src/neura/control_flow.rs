//! A function that is still a control-flow graph, with upstream's ops in place of Neura's. The checker of functions takes that.
//!
//! There every value that control gets to is valid, so the valid bits are dropped.

use cgra_tv_dialects::ir::{Attribute, Op, Origin, Type, Value};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::term::{Bits, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::dialect::{self, Given, name_in_dialect, payload, unsupported_here};
use super::operation::{Kind, Operation, WORD, type_of};

/// Stands for an index that is an operand, among those of a `getelementptr`.
const DYNAMIC_INDEX: i64 = i32::MIN as i64;

struct Respeller<'a> {
    function: &'a Op,
    /// The number of the next value.
    next: usize,
    /// For a value that only stands for another, by its number.
    aliases: FxHashMap<usize, Value>,
    ops: Vec<Op>,
}

pub fn respelt(function: &Op) -> Result<Op> {
    let next = function.walk().flat_map(Op::values).map(|value| value.number + 1).max().unwrap_or(0);
    let mut respeller = Respeller { function, next, aliases: FxHashMap::default(), ops: Vec::new() };
    let mut copy = respeller.inside(function)?;
    respeller.resolve(&mut copy);
    copy.remove_attribute("accelerator");
    // The lowering gives a `func.func` all the attributes of the `llvm.func` that it was.
    if copy.attribute("CConv").is_some() {
        copy.name = "llvm.func".into();
    }
    // No runner could take its text.
    copy.printed = copy.printed.filter(|_| function.walk().all(|op| name_in_dialect(op).is_none()));
    Ok(copy)
}

impl Respeller<'_> {
    fn plain(&self, value: &Value) -> Value {
        Value { value_type: payload(&value.value_type, self.function), ..*value }
    }

    fn fresh(&mut self, value_type: Type) -> Value {
        self.next += 1;
        Value { number: self.next - 1, value_type }
    }

    /// `op`, with all in its regions respelt.
    fn inside(&mut self, op: &Op) -> Result<Op> {
        let (mut copy, outer) = (op.clone(), std::mem::take(&mut self.ops));
        for block in &mut copy.blocks {
            block.arguments.iter_mut().for_each(|(value, _)| *value = self.plain(value));
            block.ops.iter().try_for_each(|own| self.add(own, op))?;
            block.ops = std::mem::take(&mut self.ops);
        }
        self.ops = outer;
        Ok(copy)
    }

    fn resolved<'v>(&'v self, mut value: &'v Value) -> &'v Value {
        while let Some(other) = self.aliases.get(&value.number) {
            value = other;
        }
        value
    }

    fn resolve(&self, op: &mut Op) {
        op.operands.iter_mut().for_each(|own| *own = self.resolved(own).clone());
        op.blocks.iter_mut().flat_map(|block| &mut block.ops).for_each(|own| self.resolve(own));
    }

    fn add(&mut self, op: &Op, parent: &Op) -> Result<()> {
        let mut copy = match name_in_dialect(op) {
            Some(name @ ("br" | "cond_br" | "return")) => self.terminator(name, op, parent)?,
            Some(_) => return self.add_operation(op),
            None => cgra_tv_ir::term::recurse(|| self.inside(op))?,
        };
        copy.operands.iter_mut().chain(&mut copy.results).for_each(|value| *value = self.plain(value));
        self.ops.push(copy);
        Ok(())
    }

    /// MLIR has not verified it, since it does not know the dialect.
    fn terminator(&self, name: &str, op: &Op, parent: &Op) -> Result<Op> {
        let mut copy = op.clone();
        // Its operand is only there to be valid.
        if op.string("return_type") == Ok("void") {
            copy.operands.clear();
        }
        copy.remove_attribute("return_type");
        copy.name = format!("{}.{name}", if name == "return" { "func" } else { "cf" });
        let is_same = |given: &Value, wanted: &Type| {
            let [given, wanted] = [&given.value_type, wanted].map(|own| payload(own, self.function));
            given == wanted || [given, wanted].iter().all(|own| matches!(own, Type::Index | Type::Integer(64)))
        };
        let fits = |given: &[Value], wanted: &[&Type]| {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| is_same(a, b))
        };
        let taken =
            |&block: &usize| parent.blocks[block].arguments.iter().map(|(value, _)| &value.value_type).collect_vec();
        let wanted = op.successors.iter().map(taken).collect_vec();
        let is_sound = match (name, &wanted[..]) {
            ("br", [only]) => fits(&op.operands, only),
            ("cond_br", [first, second]) => {
                op.integers("operandSegmentSizes")? == [1, first.len() as i128, second.len() as i128]
                    && fits(&op.operands, &[&[&Type::Integer(1)], &first[..], second].concat())
            }
            ("return", []) => {
                let first = parent.children().find(|own| own.name.ends_with(".return")).unwrap_or(op);
                let is_void = first.string("return_type") == Ok("void");
                fits(
                    &copy.operands,
                    &first.operands.iter().filter(|_| !is_void).map(|own| &own.value_type).collect_vec(),
                )
            }
            _ => false,
        };
        let is_last = parent
            .blocks
            .iter()
            .any(|block| block.ops.last().is_some_and(|last| last.place() == op.place() && last.name == op.name));
        match is_sound && is_last && op.results.is_empty() && std::ptr::eq(parent, self.function) {
            true => Ok(copy),
            false => {
                Err(Error::bad_input(op.place(), format!("the operands of {} do not fit where it leads", op.name)))
            }
        }
    }

    fn constant(&mut self, bits: u64, scalar: Scalar, origin: &Origin) -> Value {
        let (result, width) = (self.fresh(type_of(scalar)), scalar.width());
        let value = match scalar {
            Scalar::Float(_) => Attribute::Bits(Bits::new(width, bits), type_of(scalar)),
            _ => Attribute::Integer(to_signed(bits, width)),
        };
        self.ops
            .push(Op::new("arith.constant", Vec::new(), vec![result.clone()], origin).with_attribute("value", value));
        result
    }

    fn emit(&mut self, name: &str, operands: Vec<Value>, result: Type, origin: &Origin) -> Value {
        let result = self.fresh(result);
        self.ops.push(Op::new(name, operands, vec![result.clone()], origin));
        result
    }

    /// The bit that is 1 where `value` is 0.
    fn is_zero(&mut self, value: Value, scalar: Scalar, origin: &Origin) -> Value {
        let (zero, result) = (self.constant(0, scalar, origin), self.fresh(Type::Integer(1)));
        let test = Op::new("arith.cmpi", vec![value, zero], vec![result.clone()], origin);
        self.ops.push(test.with_attribute("predicate", Attribute::Integer(0)));
        result
    }

    /// A base, and perhaps an index in words.
    fn address(&mut self, operands: &[Value], origin: &Origin) -> Value {
        if let [base] = operands {
            return base.clone();
        }
        let result = self.fresh(Type::Pointer);
        let step = Op::new("llvm.getelementptr", operands.into(), vec![result.clone()], origin);
        let step = step.with_attribute("elem_type", Attribute::Type(type_of(WORD)));
        self.ops.push(step.with_attribute("rawConstantIndices", Attribute::Integers(vec![DYNAMIC_INDEX])));
        result
    }

    fn add_operation(&mut self, op: &Op) -> Result<()> {
        let ((operation, given), origin) = (dialect::read(op, self.function)?, &op.origin);
        let operand = |(given, &scalar): (Given, &Scalar)| match given {
            Given::Value(value) => self.plain(value),
            Given::Argument(position) => self.plain(&self.function.blocks[0].arguments[position].0),
            Given::Number(bits) => self.constant(bits, scalar, origin),
        };
        let operands = given.into_iter().zip(&operation.inputs).map(operand).collect_vec();
        let result = op.results.first().map(|own| self.plain(own));
        let is_array = |own: &Value| dialect::is_array(&own.value_type);
        let is_one_format = |given: &[Scalar]| given.iter().all(|own| own.format() == operation.output.format());
        let count = self.ops.len();
        let value = match (operation.kind, &result) {
            (Kind::Same, Some(result))
                if is_array(result) == is_array(&operands[0]) && is_one_format(&operation.inputs) =>
            {
                Some(operands[0].clone())
            }
            (Kind::Select, Some(result))
                if operation.inputs[0].width() == 1
                    && is_one_format(&operation.inputs[1..])
                    && operands[1..].iter().all(|own| is_array(own) == is_array(result)) =>
            {
                Some(self.emit("arith.select", operands, result.value_type.clone(), origin))
            }
            (Kind::Address | Kind::Load | Kind::Store | Kind::Fill, _) => self.add_access(&operation, operands, op)?,
            _ if operands.iter().chain(&result).any(is_array) => return Err(unsupported_here(op)),
            (Kind::Not, Some(result)) if operation.output.width() == 1 => {
                Some(self.is_zero(operands[0].clone(), operation.inputs[0], origin))
                    .filter(|own| own.value_type == result.value_type)
            }
            (Kind::Compute, Some(result)) => {
                let [last, spare] = [(); 2].map(|()| self.fresh(result.value_type.clone()));
                self.ops.extend(operation.upstream(&operands, last.clone(), spare, origin));
                Some(last)
            }
            _ => return Err(unsupported_here(op)),
        };
        self.ops[count..].iter_mut().rev().take(1).for_each(|last| last.result_name.clone_from(&op.result_name));
        if let Some((result, value)) = result.zip(value) {
            // MLIR lets a use come before its definition in a block that control never gets to.
            if self.resolved(&value).number == result.number {
                return Err(Error::unmodelled(op.place(), format!("{} takes its own result", op.name)));
            }
            self.aliases.insert(result.number, value);
        }
        Ok(())
    }

    fn add_access(&mut self, operation: &Operation, mut operands: Vec<Value>, op: &Op) -> Result<Option<Value>> {
        let (origin, result) = (&op.origin, op.results.first().map(|own| self.plain(own).value_type));
        let stored = (operation.kind == Kind::Store).then(|| operands.remove(0));
        let accessed = result.clone().or(stored.as_ref().map(|own| own.value_type.clone()));
        let (dialect, place) = match &operands[0].value_type {
            // A pointer has one word in the array's memory, and two in LLVM's.
            _ if operation.kind != Kind::Address && accessed.as_ref().is_some_and(dialect::is_array) => {
                return Err(unsupported_here(op));
            }
            _ if operands[1..].iter().any(|own| dialect::is_array(&own.value_type)) => {
                return Err(unsupported_here(op));
            }
            Type::Pointer if operation.kind == Kind::Address && result == Some(Type::Pointer) => {
                return Ok(Some(self.address(&operands, origin)));
            }
            Type::Pointer if operation.kind == Kind::Fill && operation.inputs[1].width() == 8 => ("llvm", operands),
            _ if matches!(operation.kind, Kind::Address | Kind::Fill) => return Err(unsupported_here(op)),
            Type::Pointer => ("llvm", vec![self.address(&operands, origin)]),
            Type::MemRef(own)
                if operands.len() == 2 && Some(&own.element) == accessed.as_ref() && operation.output.width() == 32 =>
            {
                let index = self.emit("arith.index_cast", operands.split_off(1), Type::Index, origin);
                ("memref", vec![operands.remove(0), index])
            }
            _ => return Err(unsupported_here(op)),
        };
        if let Some(result) = result {
            return Ok(Some(self.emit(&format!("{dialect}.load"), place, result, origin)));
        }
        let name = if stored.is_some() { format!("{dialect}.store") } else { "llvm.intr.memset".into() };
        self.ops.push(Op::new(&name, stored.into_iter().chain(place).collect(), Vec::new(), origin));
        Ok(None)
    }
}
