//! Calls a function by its own convention, and prints the result that is wrong.

use cgra_tv_check::refinement::Subject;
use cgra_tv_dialects::arith::result_name;
use cgra_tv_dialects::ir::{Op, Type};
use cgra_tv_dialects::semantics::{Convention, Passing, Signature, Source};
use cgra_tv_ir::program::{Argument, Contents, Kind, Scalar, Sort, Value};
use itertools::Itertools;

use super::Main;
use super::memory::Array;
use super::writer::quoted;

/// A value in `main`, with its type.
type Typed = (String, String);

/// The dense memref with the sizes of a tensor.
fn dense_memref(sort: &Sort) -> String {
    let sizes = sort.layout.iter().flat_map(|layout| &layout.sizes);
    format!(
        "memref<{}{}>",
        sizes.map(|size| size.map_or("?x".into(), |size| format!("{size}x"))).join(""),
        sort.element
    )
}

fn descriptor(rank: usize) -> String {
    let arrays = if rank == 0 { String::new() } else { format!(", array<{rank} x i64>").repeat(2) };
    format!("!llvm.struct<(ptr, ptr, i64{arrays})>")
}

impl Main<'_> {
    /// The fields of the descriptor of `array`, in the order in which they are passed.
    fn unpacked(&mut self, array: &Array, rank: usize) -> Vec<String> {
        let spelling = descriptor(rank);
        let whole = self.body.cast(&array.value, &array.spelling, &spelling);
        let arrays = [3, 4].into_iter().cartesian_product(0..rank).map(|(field, axis)| format!("{field}, {axis}"));
        let positions = (0..3).map(|field: u8| field.to_string()).chain(arrays);
        positions.map(|at| self.body.value(format!("llvm.extractvalue {whole}[{at}] : {spelling}"))).collect()
    }

    /// A scalar, a vector or a struct of them. A scalar is written in `given`, since an `index` may be an `i64` there.
    fn data(&mut self, value: &Value, given: &Type, function: &Op) -> Option<String> {
        if let Value::Aggregate(members) = value {
            let mut whole = self.body.value(format!("llvm.mlir.poison : {given}"));
            for (position, (member, own)) in members.iter().zip(given.members()?).enumerate() {
                let member = self.data(member, own, function)?;
                whole = self.body.value(format!("llvm.insertvalue {member}, {whole}[{position}] : {given}"));
            }
            return Some(whole);
        }
        let (Value::Data(lanes), element) = (value, given.sort(function.place()).ok()?.element) else { return None };
        let lanes =
            lanes.iter().map(|lane| self.body.constant(&self.input.show(element, lane.value), element)).join(", ");
        Some(if matches!(given, Type::Vector(_)) {
            self.body.value(format!("vector.from_elements {lanes} : {given}"))
        } else {
            lanes
        })
    }

    /// What stands for `argument` among the operands, the first of which has the type `given`. `stated` is its own type.
    fn operands(
        &mut self,
        argument: &Argument,
        passing: Passing,
        [stated, given]: [&Type; 2],
        function: &Op,
    ) -> Option<Vec<String>> {
        let Some(view) = argument.view() else {
            let written = if passing == Passing::Lowered { stated } else { given };
            let value = self.data(&argument.value, written, function)?;
            return Some(vec![self.body.cast(&value, &written.to_string(), &given.to_string())]);
        };
        let (array, rank) = (self.array(argument, view)?, view.sizes.len());
        Some(match (&argument.value, passing) {
            (Value::Pointer(pointer), _) => {
                let (start, input) = (self.unpacked(&array, rank).swap_remove(1), self.input);
                let offset = input.number(view.offset) - input.number(argument.start);
                vec![self.advanced(
                    &start,
                    offset.wrapping_add(input.number(pointer.object()?.origin)),
                    argument.sort.element,
                )]
            }
            (_, Passing::Unpacked) => self.unpacked(&array, rank),
            (_, Passing::Bare) => vec![self.unpacked(&array, rank).swap_remove(1)],
            _ if given.is_tensor() => {
                let dense = dense_memref(&given.sort(function.place()).ok()?);
                let memref = self.body.cast(&array.value, &array.spelling, &dense);
                vec![self.body.value(format!("bufferization.to_tensor {memref} restrict : {dense} to {given}"))]
            }
            _ => vec![self.body.cast(&array.value, &array.spelling, &given.to_string())],
        })
    }

    /// A buffer of the sizes that the earlier function's result of this name has.
    fn out_parameter(&mut self, name: &str, given: &Type, function: &Op) -> Option<String> {
        let (sort, sizes) = (given.sort(function.place()).ok()?, self.input.sizes_of_result(name)?);
        let dynamic = sizes.into_iter().zip(&sort.layout.as_ref()?.sizes).filter(|(_, stated)| stated.is_none());
        let (sizes, dense) = (dynamic.map(|(size, _)| self.body.index(size)).join(", "), dense_memref(&sort));
        let buffer = self.body.value(format!("memref.alloc({sizes}) : {dense}"));
        Some(self.body.cast(&buffer, &dense, &given.to_string()))
    }

    /// What stands for each result of `earlier`.
    fn call(&mut self, earlier: &Op, function: &Op) -> Option<Vec<Typed>> {
        let (convention, signature) = (Convention::between(earlier, function).ok()?, Signature::of(earlier));
        let (given, mut operands, mut firsts) = (function.argument_types(), Vec::<String>::new(), Vec::new());
        let arguments = self.input.interface.arguments.iter().zip(&signature.parameters);
        for ((argument, (_, stated)), &passing) in arguments.zip(&convention.arguments) {
            firsts.push(operands.len());
            operands.extend(self.operands(argument, passing, [stated, given.get(operands.len())?], function)?);
        }
        let mut outputs = operands.len()..;
        for position in convention.results.iter().positions(|&source| source == Source::OutParameter) {
            let name = result_name(position, convention.results.len());
            operands.push(self.out_parameter(&name, given.get(operands.len())?, function)?);
        }
        let types = function.result_types();
        let results = if types.is_empty() { String::new() } else { format!("%result:{} = ", types.len()) };
        let (dialect, name) = (function.name.split('.').next()?, quoted(function.string("sym_name").ok()?));
        let (arrow, values) =
            (format!("({}) -> ({})", given.iter().format(", "), types.iter().format(", ")), operands.join(", "));
        self.body.line(format!("{results}{dialect}.call {name}({values}) : {arrow}"));
        let operand = |position: usize| Some((operands.get(position)?.clone(), given[position].to_string()));
        let result = |source: &Source| match *source {
            Source::Returned(position) if convention.is_packed => {
                let member = types[0].members()?.get(position)?.to_string();
                Some((self.body.value(format!("llvm.extractvalue %result#0[{position}] : {}", types[0])), member))
            }
            Source::Returned(position) => Some((format!("%result#{position}"), types.get(position)?.to_string())),
            Source::OutParameter => operand(outputs.next()?),
            Source::Argument(position) => operand(firsts[position]),
        };
        convention.results.iter().map(result).collect()
    }

    /// A returned tensor or memref as one of those, whose dialect comes with it.
    fn returned_array(
        &mut self,
        (value, spelling): &Typed,
        sort: &Sort,
        stated: &Type,
    ) -> Option<(&'static str, Typed)> {
        let memref = if stated.is_memref() { stated.to_string() } else { dense_memref(sort) };
        match spelling.split('<').next()? {
            "tensor" => Some(("tensor", (value.clone(), spelling.clone()))),
            "memref" => Some(("memref", (value.clone(), spelling.clone()))),
            "!llvm.struct" => Some(("memref", (self.body.cast(value, spelling, &memref), memref))),
            _ => None,
        }
    }

    fn print(&mut self, value: &str, element: Scalar) {
        self.body.line(format!("vector.print {value} : {element}"));
    }

    pub(super) fn call_and_print(&mut self, earlier: &Op, function: &Op) -> Option<()> {
        let (input, stated) = (self.input, Signature::of(earlier).results);
        let results = self.call(earlier, function)?;
        if let Subject::Cell(buffer, address) = input.subject
            && buffer.contents == Contents::Shared
        {
            let word = self.load(buffer, input.number(*address))?;
            self.print(&word, buffer.element);
            return Some(());
        }
        for (position, (result, given)) in results.iter().zip(&stated).enumerate() {
            let (Ok(sort), name) = (given.sort(earlier.place()), result_name(position, stated.len())) else { continue };
            match (input.subject, sort.kind) {
                (Subject::Cell(buffer, address), Kind::MemRef | Kind::Tensor)
                    if input.result_in(buffer) == Some(&name) =>
                {
                    let (dialect, (array, spelling)) = self.returned_array(result, &sort, given)?;
                    let subscripts = input.subscripts(buffer, input.number(*address));
                    let at = (subscripts.len() == sort.layout?.sizes.len()).then_some(subscripts)?;
                    let at = at.into_iter().map(|index| self.body.index(index)).join(", ");
                    let op = if dialect == "tensor" { "extract" } else { "load" };
                    let word = self.body.value(format!("{dialect}.{op} {array}[{at}] : {spelling}"));
                    self.print(&word, buffer.element);
                    return Some(());
                }
                (Subject::Word(wrong, _), Kind::MemRef | Kind::Tensor)
                    if wrong.starts_with(&format!("dim({name},")) =>
                {
                    let (dialect, (array, spelling)) = self.returned_array(result, &sort, given)?;
                    for axis in 0..sort.layout?.sizes.len() {
                        let axis = self.body.index(axis as u64);
                        let size = self.body.value(format!("{dialect}.dim {array}, {axis} : {spelling}"));
                        self.print(&size, Scalar::Index);
                    }
                }
                (Subject::Word(..) | Subject::Behaviour, Kind::Data) => {
                    let value = self.body.cast(&result.0, &result.1, &given.to_string());
                    self.body.line(format!("vector.print {value} : {given}"));
                }
                _ => {}
            }
        }
        // The wrong element is of no result that `main` can read.
        (!matches!(input.subject, Subject::Cell(..))).then_some(())
    }
}
