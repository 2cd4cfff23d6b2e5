//! Each loop that stands for an access at subscripts from data does what that access plainly means.
//!
//! The reader and the compiler both spell such an access as a scan, so a fault in that idea would be on both sides. Here the
//! recorded accesses are held to the meaning instead:
//!
//! - The iterations and lanes of a scan meet each element on the axes of data exactly once.
//! - A load keeps each word in a cell that starts at 0. An iteration that meets the wanted element while the cell is 0 puts
//!   that element there, and one that does not meet it keeps the cell. So the cell ends with that element.
//! - A store gives the wanted element its value if it runs, and gives each other element what it had.
//!
//! As in the kernels' miter, no load returns poison, which is the strictest case.

use std::convert::Infallible;

use cgra_tv_ir::affine::{self, Atom, Expr, Int};
use cgra_tv_ir::program::affine::{Access, AffineProgram, IndexPart, Scan, ScannedStore, Subscript};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::is_poison_bit;
use crate::application::{OpenStep, Step};
use crate::{Obligation, Proof};

const VISITS: &str = "each scan meets each element once";
const MEANS: &str = "each scan does what its access does";

/// Any one iteration of a scan.
struct Iteration<'a> {
    program: &'a AffineProgram,
    scan: &'a Scan,
    t: &'a Terms,
    /// By lane, the loads of the words of its element.
    lanes: Vec<Vec<&'a Access>>,
    /// The indices of the scan's own loops, in 64 bits, and the bit that is 1 where they are inside those loops.
    counters: Vec<Term>,
    happens: Term,
    /// By the program's variable.
    values: FxHashMap<Term, Term>,
}

pub fn prove(program: &AffineProgram, proof: &Proof) -> Step {
    for scan in &program.scans {
        let t = &Terms::default();
        let claims = Iteration::of(program, scan, t).and_then(|mut iteration| match scan.store {
            Some(store) => iteration.claims_of_store(store),
            None => iteration.claims_of_load(),
        });
        proof.discharge(Obligation::structural(VISITS, claims.is_some()));
        let reason = match claims.map(|claims| proof.discharge(Obligation::equal(MEANS, t, &claims).whole())) {
            Some(Outcome::Proved) => continue,
            Some(Outcome::Unknown(reason)) => reason,
            _ => "the loop over the memory is not shown to do what this access does".into(),
        };
        return Err(OpenStep::new(&scan.place, reason).into());
    }
    Ok(())
}

/// The load of the cell that gives `word` of a scanned load.
fn result_of(program: &AffineProgram, word: Term) -> Option<&Access> {
    let variable = program.terms.variables([word]).into_iter().exactly_one().ok()?;
    Some(&program.accesses[*program.loads.get(&variable)?])
}

/// Each method gives `None` where the accesses have not the shape of a scan.
impl<'a> Iteration<'a> {
    fn of(program: &'a AffineProgram, scan: &'a Scan, t: &'a Terms) -> Option<Self> {
        let loads =
            program.accesses[scan.accesses.clone()].iter().filter(|own| own.memory == scan.memory && !own.is_store);
        let lanes = loads.collect_vec().chunks(scan.words.len()).map(<[_]>::to_vec).collect_vec();
        let extents = lanes.first()?[0].loops.strip_prefix(&scan.loops[..])?.iter().map(|own| own.extent);
        let counter = |extent: Int| {
            let index = t.zext(t.variable(extent.ilog2() + 1), u64::BITS);
            (index, t.ult(index, t.number(u64::BITS, extent as u64)))
        };
        let (counters, bounds): (Vec<_>, Vec<_>) = extents.map(counter).unzip();
        let iteration =
            Self { program, scan, t, lanes, counters, happens: t.all(bounds), values: FxHashMap::default() };
        iteration.meets_each_once().then_some(iteration)
    }

    /// It does if the rank of a lane's element is that of the iteration and the lane, and there are as many of both.
    fn meets_each_once(&self) -> bool {
        let (Scan { subscripts, memory, words, .. }, first, depth) =
            (self.scan, self.lanes[0][0], self.scan.loops.len());
        let (extents, spans, count) =
            (&first.extents()[depth..], affine::spans(&first.extents()), self.lanes.len() as Int);
        let data_axes = subscripts.iter().positions(|own| matches!(own, Subscript::Data(_))).collect_vec();
        let shape = data_axes.iter().map(|&axis| self.program.memories[*memory].shape[axis]).collect_vec();
        let turn = Expr::rank(extents, &Expr::indices(spans.len())[depth..]);
        let is_right = |lane: Int, word: Int, load: &Access| {
            let scanned = data_axes.iter().map(|&axis| load.index[axis].clone()).collect_vec();
            let is_given =
                |(own, index): (&Subscript, &Expr)| own.as_affine().is_none_or(|own| own.within(&spans) == *index);
            let is_outer = |bound: &Expr| (depth..spans.len()).all(|level| !bound.uses(level));
            load.loops == first.loops
                && load.index[subscripts.len()..] == Vec::from_iter((words.len() > 1).then(|| word.into()))
                && subscripts.iter().zip(&load.index).all(is_given)
                && load.all_pieces().iter().all(|piece| piece.index == load.index && piece.when.iter().all(is_outer))
                && scanned.iter().zip(&shape).all(|(index, extent)| index.span(&spans).is_inside(0, extent - 1))
                && Expr::rank(&shape, &scanned) == (&turn * count + lane).within(&spans)
        };
        extents.iter().product::<Int>() * count == shape.iter().product()
            && izip!(0.., &self.lanes).all(|(lane, loads)| {
                loads.len() == words.len() && izip!(0.., loads).all(|(word, load)| is_right(lane, word, load))
            })
    }

    /// In 64 bits, if it is linear in the scan's own loops.
    fn position(&self, expr: &Expr) -> Option<Term> {
        let (t, number) = (self.t, |value: Int| self.t.number(u64::BITS, value as u64));
        expr.terms().iter().try_fold(number(expr.offset()), |sum, (atom, factor)| {
            let Atom::Index(level) = *atom else { return None };
            Some(t.add(sum, t.mul(*self.counters.get(level.checked_sub(self.scan.loops.len())?)?, number(*factor))))
        })
    }

    fn value(&mut self, term: Term) -> Term {
        let (t, program) = (self.t, self.program);
        let Ok(value) = t.substitute::<Infallible>(&program.terms, term, |variable| {
            if let Some(&known) = self.values.get(&variable) {
                return Ok(known);
            }
            let known = match program.index_parts.get(&variable) {
                Some((expr, IndexPart::Word)) => self.position(expr).map(|all| t.slice(all, 0, program.word_bits)),
                Some((expr, IndexPart::High)) => {
                    self.position(expr).map(|all| t.slice(all, program.word_bits, u64::BITS - program.word_bits))
                }
                Some((_, IndexPart::Holds)) => None,
                None => is_poison_bit(program, variable).then(|| t.truth(false)),
            };
            Ok(*self
                .values
                .entry(variable)
                .or_insert(known.unwrap_or_else(|| t.variable(program.terms.width(variable)))))
        });
        value
    }

    /// The bit that is 1 where `load` has the wanted element.
    fn meets(&mut self, load: &Access) -> Option<Term> {
        let (t, scan, mut meets) = (self.t, self.scan, self.t.truth(true));
        for (subscript, index) in scan.subscripts.iter().zip(&load.index) {
            if let Subscript::Data(wanted) = *subscript {
                meets = t.and(meets, t.eq(self.value(wanted), self.position(index)?));
            }
        }
        Some(meets)
    }

    fn claims_of_load(&mut self) -> Option<Vec<Claim>> {
        let (t, program, scan, lanes) = (self.t, self.program, self.scan, self.lanes.clone());
        let (own, source, mut claims) = (&program.accesses[scan.accesses.clone()], &program.terms, Vec::new());
        for (position, &word) in scan.words.iter().enumerate() {
            let result = result_of(program, word)?;
            let of_cell = |access: &&Access| access.memory == result.memory;
            let [start, before, step, end] = own.iter().filter(of_cell).collect_array()?;
            let inner = &lanes[0][0].loops;
            let is_cell = program.memories[result.memory].shape.is_empty()
                && [start, before, step, end].map(|access| (access.is_store, &access.loops))
                    == [(true, &scan.loops), (false, inner), (true, inner), (false, &scan.loops)]
                && source.as_number(start.value) == Some(0)
                && source.as_number(start.poison) == Some(0)
                && word == source.slice(end.value, 0, program.memories[scan.memory].width)
                && !own.iter().any(|access| access.is_store && access.memory == scan.memory);
            is_cell.then_some(())?;
            let kept = self.value(before.value);
            let (mut wanted, mut meets_any) = (kept, t.truth(false));
            for load in lanes.iter().map(|lane| lane[position]) {
                let meets = self.meets(load)?;
                wanted = t.ite(meets, t.zext(self.value(load.value), t.width(kept)), wanted);
                meets_any = t.or(meets_any, meets);
            }
            let when = t.and(self.happens, t.or(t.not(meets_any), t.equals(kept, 0)));
            claims.push(Claim { before: wanted, after: self.value(step.value), when });
            claims.push(Claim::always(t, t.truth(false), self.value(step.poison)));
        }
        Some(claims)
    }

    fn claims_of_store(&mut self, plain: ScannedStore) -> Option<Vec<Claim>> {
        let (t, scan, loads) = (self.t, self.scan, self.lanes.iter().exactly_one().ok()?.clone());
        let stores = self.program.accesses[scan.accesses.clone()].raw.get(loads.len()..)?;
        let is_in_place = |(store, load): (&Access, &&Access)| {
            store.is_store
                && (store.memory, &store.loops, &store.index, &store.pieces)
                    == (load.memory, &load.loops, &load.index, &load.pieces)
        };
        (stores.len() == loads.len() && stores.iter().zip(&loads).all(is_in_place)).then_some(())?;
        let (meets, is_undefined) = (self.meets(loads[0])?, self.value(plain.is_undefined));
        let [olds, news, poisons, fits] = [
            loads.iter().map(|load| load.value).collect_vec(),
            stores.iter().map(|store| store.value).collect(),
            stores.iter().map(|store| store.poison).collect(),
            stores.iter().map(|store| store.fits).collect(),
        ]
        .map(|terms| terms.into_iter().map(|term| self.value(term)).collect_vec());
        // What follows matters only where it meets the element.
        for earlier in self.loads_of_same_element() {
            for (&word, &old) in earlier.words.iter().zip(&olds) {
                let cell = result_of(self.program, word)?.value;
                self.values.insert(cell, t.zext(old, self.program.terms.width(cell)));
            }
        }
        let (writes, when) = (t.and(meets, self.value(plain.runs)), self.happens);
        let may_be_poison = t.or(is_undefined, t.and(writes, self.value(plain.poison)));
        let mut claims = Vec::new();
        for (position, &word, old, new, poison, fits) in izip!(0.., &scan.words, olds, news, poisons, fits) {
            // No load returns what lies above the element in its last word.
            let width = t.width(old);
            let old = t.zext(t.slice(old, 0, width.min(plain.bits.checked_sub(position * width)?)), width);
            claims.push(Claim { before: t.ite(writes, self.value(word), old), after: new, when });
            claims.push(Claim { before: t.truth(true), after: may_be_poison, when: t.and(when, poison) });
            claims.push(Claim { before: self.value(plain.fits), after: fits, when: t.and(when, writes) });
        }
        Some(claims)
    }

    /// The earlier scans in this iteration that have loaded the wanted element, with no store to its memory since.
    fn loads_of_same_element(&self) -> Vec<&'a Scan> {
        let (program, scan) = (self.program, self.scan);
        let is_same = |earlier: &&Scan| {
            earlier.store.is_none()
                && earlier.accesses.end <= scan.accesses.start
                && (earlier.memory, &earlier.subscripts, &earlier.loops) == (scan.memory, &scan.subscripts, &scan.loops)
                && !program.accesses[earlier.accesses.end..scan.accesses.start]
                    .iter()
                    .any(|own| own.is_store && own.memory == scan.memory)
        };
        program.scans.iter().filter(is_same).collect()
    }
}
