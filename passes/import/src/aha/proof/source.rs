//! Follows an output of a source back through its loads and stores.

use cgra_tv_check::dependence::Time;
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::affine::{Access, AffineProgram, IndexPart};
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::cone::{Cone, Value};
use super::piece::{Choice, Step};

/// An access in one of its iterations.
type Instance<'a> = Option<(usize, &'a [Expr])>;

fn constants(point: &[Int]) -> Vec<Expr> {
    point.iter().map(|&index| index.into()).collect()
}

fn precedes(program: &AffineProgram, first: (usize, &[Expr]), second: (usize, &[Expr])) -> Expr {
    let [first, second] = [first, second].map(|(access, at)| Time::of_access(program, AccessId::new(access), at));
    first.precedes(&second)
}

pub fn output(program: &AffineProgram, cone: &mut Cone, array: usize) -> Step<Value> {
    let (shape, position) = (&program.arrays[array].shape, &cone.piece.position);
    let digit =
        |(stride, &extent): (Int, &Int)| cone.piece.linear(&position.floor_div(stride).modulo(extent), cone.prover);
    let element: Vec<Expr> = affine::row_major(shape).into_iter().zip(shape).map(digit).try_collect()?;
    contents(program, cone, program.memory_of(array).expect("an output is a memory"), &element, None)
}

/// `system`, where `store` in the iteration `own` writes `element` after `writer` and before `reader`.
fn writing(
    program: &AffineProgram,
    (system, own): (System, Vec<Expr>),
    store: usize,
    element: &[Expr],
    [writer, reader]: [Instance; 2],
) -> System {
    system
        .and_equal(&affine::all_of(&program.accesses.raw[store].index, &own), element)
        .and(writer.map(|writer| precedes(program, writer, (store, &own))))
        .and(reader.map(|reader| precedes(program, (store, &own), reader)))
}

/// For constant subscripts and iterations.
fn last_store(
    program: &AffineProgram,
    prover: &Prover,
    memory: MemoryId,
    element: &[Expr],
    reader: Instance,
) -> Result<Choice<Int>> {
    let mut last: Choice<Int> = None;
    for (store, access) in program.stores_to(memory).collect_vec().into_iter().rev() {
        let store = store.index();
        let (extents, best) = (access.extents(), last.as_ref().map(|(other, at)| (*other, constants(at))));
        let (own, writer) = (Expr::indices(extents.len()), best.as_ref().map(|(other, at)| (*other, &at[..])));
        let earliness = -&Expr::rank(&extents, &own);
        let system = writing(program, (System::over(&extents), own), store, element, [writer, reader]);
        last = prover.least(&system, &earliness)?.map(|at| (store, at)).or(last);
    }
    Ok(last)
}

/// What an element holds just before `reader`, or at the end.
fn contents(
    program: &AffineProgram,
    cone: &mut Cone,
    memory: MemoryId,
    element: &[Expr],
    reader: Instance,
) -> Step<Value> {
    let (piece, prover) = (cone.piece, cone.prover);
    let oracle = |point: &[Int]| {
        let at = |exprs: &[Expr]| constants(&affine::all_at(exprs, point));
        let iteration = reader.map(|(load, iteration)| (load, at(iteration)));
        last_store(program, prover, memory, &at(element), iteration.as_ref().map(|(load, at)| (*load, &at[..])))
    };
    let doubt = |guess: &Choice<Expr>| {
        let writer = guess.as_ref().map(|(store, at)| (*store, &at[..]));
        if let Some((store, at)) = writer {
            let access = &program.accesses.raw[store];
            let order = reader.map(|reader| precedes(program, (store, at), reader));
            if let Some(point) = piece.astray(at, &access.extents(), []).or_else(|| piece.negative(order)) {
                return Ok(Some(point));
            }
            for excess in access.index.iter().zip(element).map(|(index, wanted)| index.of(at) - wanted) {
                for side in [&excess - 1, excess.opposite()].into_iter().filter(|side| piece.span(side).high >= 0) {
                    if let Some(point) = prover.point(&System::over(&piece.extents).and([side]))? {
                        return Ok(Some(point));
                    }
                }
            }
        }
        let between = |(store, access): (AccessId, &Access)| {
            let near = writer.or(reader).map(|(other, at)| {
                let shared =
                    access.loops.iter().zip(&program.accesses.raw[other].loops).take_while(|(own, other)| own == other);
                at[..shared.count()].iter().cloned().pad_using(access.loops.len(), |_| 0.into()).collect_vec()
            });
            let others = piece.beside(&access.extents(), near.as_deref());
            prover.point(&writing(program, others, store.index(), element, [writer, reader]))
        };
        program.stores_to(memory).map(between).flatten_ok().next().transpose()
    };
    let own = &program.memories[memory];
    let word = match (piece.fit(&oracle, doubt)?, own.first) {
        (Some((store, at)), _) => return stored(program, cone, store, &at),
        (None, Some(array)) => cone.first_contents(array, Expr::rank(&own.shape, element)),
        (None, None) => {
            let at = Label { place: program.place.clone(), ..Label::default() };
            cone.fault(own.width, &at, || format!("{} is read where it was never written", own.name))
        }
    };
    Ok(cone.plain(word))
}

fn stored(program: &AffineProgram, cone: &mut Cone, store: usize, at: &[Expr]) -> Step<Value> {
    let (access, terms) = (&program.accesses.raw[store], cone.terms);
    cone.remembered(store, at, |cone| {
        let mut copy = |term| terms.substitute(&program.terms, term, |variable| operand(program, cone, variable, at));
        Ok(Value { word: copy(access.value)?, poison: copy(access.poison)? })
    })
}

fn operand(program: &AffineProgram, cone: &mut Cone, variable: Term, at: &[Expr]) -> Step<Term> {
    let (piece, prover, t) = (cone.piece, cone.prover, cone.terms);
    if let Some(&(ref expr, digits)) = program.index_parts.get(&variable) {
        let expr = piece.linear(&expr.of(at), prover)?;
        return Ok(match expr.as_constant() {
            Some(value) => t.number(digits.bits(program.word_bits), digits.extract(value, program.word_bits)),
            None if digits == IndexPart::Holds => t.truth(piece.holds(&expr)?),
            None if digits == IndexPart::High && piece.span(&expr).is_inside(0, 0xffff) => {
                t.number(digits.bits(program.word_bits), 0)
            }
            None => *cone.digits.entry((expr, digits)).or_insert_with(|| t.variable(digits.bits(program.word_bits))),
        });
    }
    let position = program.loads[&variable].index();
    let load = &program.accesses.raw[position];
    let at = &at[..load.loops.len()];
    let loaded = cone.remembered(position, at, |cone| {
        let element: Vec<Expr> = load.index.iter().map(|index| piece.linear(&index.of(at), prover)).try_collect()?;
        contents(program, cone, load.memory, &element, Some((position, at)))
    })?;
    Ok(if variable == load.value { loaded.word } else { loaded.poison })
}
