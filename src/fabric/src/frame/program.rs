//! The meaning of a source with loops: its loads and stores, in order, and what each store writes.

use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::term::{Tape, Term, Terms, mask};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Array, Symbols, Traced};

/// How many values are named for one explanation.
const MAX_SIGNALS: usize = 2000;

pub struct Memory {
    pub name: String,
    pub shape: Vec<Int>,
    pub width: u32,
    /// The array whose first contents it has, and the one that its last contents are.
    pub first: Option<usize>,
    pub last: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop {
    pub id: usize,
    pub extent: Int,
}

pub struct Access {
    pub memory: usize,
    /// Inside the memory, for every iteration.
    pub index: Vec<Expr>,
    pub loops: Vec<Loop>,
    pub is_store: bool,
    /// A load's are variables. A store's are over those of loads in its own loops or around them, and over digits.
    pub value: Term,
    pub poison: Term,
    pub place: Place,
}

/// Which part of an expression in the loop indices a variable is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Digits {
    /// As many low bits as a word has.
    Word,
    /// The rest of its 64 bits.
    High,
    /// Whether it is at least 0.
    Holds,
}

impl Digits {
    pub fn bits(self, word_bits: u32) -> u32 {
        [word_bits, 64 - word_bits, 1][self as usize]
    }

    pub fn extract(self, value: Int, word_bits: u32) -> u64 {
        [value as u64, (value >> word_bits) as u64, (value >= 0).into()][self as usize] & mask(self.bits(word_bits))
    }

    /// Only for lassen.
    pub fn width(self) -> u32 {
        self.bits(crate::pe::LASSEN_WORD_BITS)
    }

    /// Only for lassen.
    pub fn of(self, value: Int) -> u64 {
        self.extract(value, crate::pe::LASSEN_WORD_BITS)
    }
}

#[derive(Default)]
pub struct Program {
    pub arrays: Vec<Array>,
    pub memories: Vec<Memory>,
    /// No memory is wider, and [`Digits`] are cut there.
    pub word_bits: u32,
    pub terms: Terms,
    /// In the order of the text.
    pub accesses: Vec<Access>,
    /// By variable: the load that it belongs to.
    pub loads: FxHashMap<Term, usize>,
    pub digits: FxHashMap<Term, (Expr, Digits)>,
    /// For each operation, the bit that is 1 where its behaviour is undefined.
    pub undefined: Vec<Term>,
    /// The operations' results.
    pub signals: Vec<(Term, cgra_tv_ir::circuit::Label)>,
    pub place: Place,
    pub notes: Vec<String>,
    /// What the report says of each table approximation in it.
    pub approximations: Vec<String>,
}

impl Access {
    pub fn extents(&self) -> Vec<Int> {
        self.loops.iter().map(|own| own.extent).collect()
    }
}

fn constants(point: &[Int]) -> Vec<Expr> {
    point.iter().map(|&index| index.into()).collect()
}

impl Program {
    /// Is at least 0 exactly where the first access, in its iteration, comes before the second.
    pub fn precedes(&self, (first, early): (usize, &[Expr]), (second, late): (usize, &[Expr])) -> Expr {
        let pairs = self.accesses[first].loops.iter().zip(&self.accesses[second].loops);
        let shared = pairs.take_while(|(a, b)| a == b).map(|(own, _)| own.extent).collect_vec();
        Expr::rank(&shared, late) - Expr::rank(&shared, early) - Int::from(first >= second)
    }

    /// With tables in place of float divide, exp and sqrt.
    pub fn approximated(mut self) -> Self {
        let roots = self.accesses.iter().flat_map(|access| [access.value, access.poison]);
        let (mut copier, statements) = cgra_tv_ir::float::approximation::replace_in(&self.terms, roots);
        for access in &mut self.accesses {
            (access.value, access.poison) = (copier.copy(access.value), copier.copy(access.poison));
        }
        self.notes.extend(statements.clone());
        self.approximations = statements;
        self
    }

    pub fn stores_to(&self, memory: usize) -> impl Iterator<Item = (usize, &Access)> {
        self.accesses.iter().enumerate().filter(move |(_, access)| access.is_store && access.memory == memory)
    }

    pub fn memory_of(&self, output: usize) -> Option<usize> {
        self.memories.iter().position(|memory| memory.last == Some(output))
    }

    pub(super) fn element(&self, symbols: &mut Symbols, array: usize, position: Int) -> Result<Traced> {
        let memory = self.memory_of(array).expect("an output is a memory");
        self.contents(symbols, memory, &affine::unrank(&self.arrays[array].shape, position), None)
    }

    /// What an element holds just before `reader`, or at the end.
    fn contents(
        &self,
        symbols: &mut Symbols,
        memory: usize,
        element: &[Int],
        reader: Option<(usize, &[Expr])>,
    ) -> Result<Traced> {
        let mut last: Option<(usize, Vec<Int>)> = None;
        for (store, access) in self.stores_to(memory).collect_vec().into_iter().rev() {
            let (extents, own) = (access.extents(), Expr::indices(access.loops.len()));
            let system = System::over(&extents)
                .and_equal(&access.index, &constants(element))
                .and(reader.map(|reader| self.precedes((store, &own), reader)))
                .and(last.as_ref().map(|(other, at)| self.precedes((*other, &constants(at)), (store, &own))));
            last = symbols.prover.least(&system, &-&Expr::rank(&extents, &own))?.map(|at| (store, at)).or(last);
        }
        let Memory { name, shape, width, first, .. } = &self.memories[memory];
        let value = match (last, first) {
            (Some((store, at)), _) => return self.stored(symbols, store, &at),
            (None, Some(array)) => symbols.first_contents(&self.arrays, *array, affine::rank_of(shape, element)),
            (None, None) => symbols.unknown(format!("the unwritten {}", super::show_element(name, element)), *width),
        };
        Ok(symbols.plain(value))
    }

    fn stored(&self, symbols: &mut Symbols, store: usize, at: &[Int]) -> Result<Traced> {
        let (access, terms) = (&self.accesses[store], symbols.terms);
        symbols.remembered((store, affine::rank_of(&access.extents(), at)), |symbols| {
            if symbols.known.len() > symbols.horizon {
                let value = terms.variable(self.terms.width(access.value));
                return Ok(Traced { poison: terms.variable(1), ..symbols.plain(value) });
            }
            let wants_signals = symbols.signals.as_ref().is_some_and(|signals| signals.len() < MAX_SIGNALS);
            let mut leaf = |variable: Term| {
                if let Some((expr, digits)) = self.digits.get(&variable) {
                    return Ok(terms.number(digits.bits(self.word_bits), digits.extract(expr.at(at), self.word_bits)));
                }
                let (position, load) = (self.loads[&variable], &self.accesses[self.loads[&variable]]);
                let loaded = symbols.remembered((position, affine::rank_of(&load.extents(), at)), |symbols| {
                    self.contents(
                        symbols,
                        load.memory,
                        &affine::all_at(&load.index, at),
                        Some((position, &constants(at))),
                    )
                });
                loaded.map(|loaded| if variable == load.value { loaded.value } else { loaded.poison })
            };
            let [value, poison] =
                [access.value, access.poison].map(|term| terms.substitute(&self.terms, term, &mut leaf));
            if wants_signals {
                let cone = self.terms.cone([access.value]);
                let own = self.signals.iter().filter(|(term, _)| cone.binary_search(term).is_ok());
                let own = own.map(|(term, label)| {
                    Ok((terms.substitute(&self.terms, *term, &mut leaf)?, at.to_vec(), label.clone()))
                });
                let own = own.collect::<Result<Vec<_>>>()?;
                symbols.signals.get_or_insert_default().extend(own);
            }
            Ok(Traced { value: value?, poison: poison?, cycle: None, tile: None })
        })
    }

    pub(super) fn run(&self, mut arrays: Vec<Vec<u64>>, progress: &dyn Fn(f64)) -> Result<Vec<Vec<u64>>> {
        let size = |memory: &Memory| memory.shape.iter().product::<Int>();
        let steps: Int = self.accesses.iter().map(|access| access.extents().iter().product::<Int>()).sum();
        super::require_runnable(&self.place, self.memories.iter().map(size).sum(), steps)?;
        let contents =
            |memory: &Memory| memory.first.map_or(vec![0; size(memory) as usize], |array| arrays[array].clone());
        let prepare = |access: &Access| {
            let variables = self.terms.variables([access.value]);
            let operands =
                variables.iter().map(|variable| self.digits.get(variable).ok_or_else(|| self.loads[variable]));
            let position = Expr::rank(&self.memories[access.memory].shape, &access.index);
            Prepared {
                position,
                operands: operands.collect(),
                tape: Tape::new(&self.terms, &variables, &[access.value]),
            }
        };
        let mut run = Run {
            program: self,
            memories: self.memories.iter().map(contents).collect(),
            prepared: self.accesses.iter().map(prepare).collect(),
            loaded: vec![0; self.accesses.len()],
            done: 0,
            progress: &|done| progress(done as f64 / steps as f64),
        };
        run.block(0..self.accesses.len(), &mut Vec::new());
        for (memory, contents) in self.memories.iter().zip(run.memories) {
            if let Some(array) = memory.last {
                arrays[array] = contents;
            }
        }
        Ok(arrays)
    }
}

struct Prepared<'a> {
    position: Expr,
    /// Digits, or else a load.
    operands: Vec<std::result::Result<&'a (Expr, Digits), usize>>,
    tape: Tape,
}

struct Run<'a> {
    program: &'a Program,
    memories: Vec<Vec<u64>>,
    prepared: Vec<Prepared<'a>>,
    loaded: Vec<u64>,
    done: u64,
    progress: &'a dyn Fn(u64),
}

impl Run<'_> {
    /// `accesses` lie inside the loops whose indices are `point`.
    fn block(&mut self, mut accesses: std::ops::Range<usize>, point: &mut Vec<Int>) {
        let (all, depth) = (&self.program.accesses, point.len());
        while let Some(first) = accesses.next() {
            let Some(inner) = all[first].loops.get(depth) else {
                self.access(first, point);
                continue;
            };
            accesses.start += all[accesses.clone()].partition_point(|other| other.loops.get(depth) == Some(inner));
            for index in 0..inner.extent {
                point.push(index);
                self.block(first..accesses.start, point);
                point.pop();
            }
        }
    }

    fn access(&mut self, number: usize, point: &[Int]) {
        let (access, Prepared { position, operands, tape }) =
            (&self.program.accesses[number], &mut self.prepared[number]);
        let cell = &mut self.memories[access.memory][position.at(point) as usize];
        if access.is_store {
            for (at, operand) in operands.iter().enumerate() {
                tape.set(
                    at,
                    operand.map_or_else(
                        |load| self.loaded[load],
                        |(expr, digits)| digits.extract(expr.at(point), self.program.word_bits),
                    ),
                );
            }
            tape.run();
            *cell = tape.get(0);
        }
        (self.loaded[number], self.done) = (*cell, self.done + 1);
        if self.done.is_multiple_of(1 << 16) {
            (self.progress)(self.done);
        }
    }
}
