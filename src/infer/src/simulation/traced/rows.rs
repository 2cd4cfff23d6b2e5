//! The moments at which the traces are at one pair of cut points, and the values of terms then.

use std::cell::RefCell;
use std::rc::Rc;

use cgra_tv_check::simulation::{Memory, NamedCell, Product};
use cgra_tv_ir::program::Side::{self, Earlier};
use cgra_tv_ir::program::automaton::PointId;
use cgra_tv_ir::program::automaton::interpreter::Word;
use cgra_tv_ir::program::{BufferId, Signal};
use cgra_tv_ir::term::{Evaluator, Term};
use rustc_hash::FxHashMap;

use super::Trace;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub trace: &'a Trace,
    /// The visit of each side.
    pub visits: [usize; 2],
}

pub struct Rows<'a, 't> {
    pub product: &'a Product<'a>,
    pub points: [PointId; 2],
    pub rows: Vec<Row<'t>>,
    /// The words of memory that terms have named so far.
    pub cells: Rc<RefCell<Vec<NamedCell>>>,
    /// For the variables of both states.
    positions: [FxHashMap<Term, usize>; 2],
    values: Evaluator,
}

impl Row<'_> {
    /// How many stores of one side have gone to a place so far, and the word of the last.
    pub fn stores_to(&self, side: Side, buffer: BufferId, address: u64) -> (usize, Option<Word>) {
        let touches = self.trace.logs[side].visits[..self.visits[side]].iter().flat_map(|visit| &visit.touches);
        let stores = touches.filter(|own| own.is_store && (own.buffer, own.address) == (buffer, address));
        stores.fold((0, None), |(count, _), own| (count + 1, Some(own.word)))
    }
}

impl<'a, 't> Rows<'a, 't> {
    pub fn new(product: &'a Product<'a>, points: [PointId; 2], rows: Vec<Row<'t>>) -> Self {
        let positions = Side::BOTH.map(|side| product.sides[side].points[points[side]].positions());
        Self { product, points, values: Evaluator::new(rows.len()), rows, cells: Rc::default(), positions }
    }

    /// What the earlier side has in memory at this pair. It names each word that is read.
    pub fn memory(&self) -> Memory<'a> {
        let (product, cells) = (self.product, self.cells.clone());
        Memory::apart(product.t, move |buffer, address| {
            let mut cells = cells.borrow_mut();
            let known = cells.iter().find(|own| (own.side, own.buffer, own.address) == (Earlier, buffer, address));
            known.map(|own| own.word).unwrap_or_else(|| {
                let word = Signal::any(product.t, product.sides[Earlier].buffers[&buffer].element.width());
                cells.push(NamedCell { word, side: Earlier, buffer, address });
                word
            })
        })
    }

    /// In each row. The term has at most 64 bits.
    pub fn column(&mut self, term: Term) -> Vec<u64> {
        let t = self.product.t;
        for variable in t.cone_until([term], |own| self.values.contains(own)) {
            if t.is_variable(variable) && !self.values.contains(variable) {
                let values = self.of_variable(variable);
                self.values.include(t, [variable]);
                self.values.words_mut(variable).copy_from_slice(&values);
            }
        }
        self.values.include(t, [term]);
        self.values.run_new();
        self.values.words(term).into()
    }

    pub fn always(&mut self, bit: Term) -> bool {
        !self.column(bit).contains(&0)
    }

    fn of_variable(&mut self, variable: Term) -> Vec<u64> {
        let part =
            |signal: Signal, word: Word| if signal.value == variable { word.value } else { word.is_poison.into() };
        for side in Side::BOTH {
            if let Some(&position) = self.positions[side].get(&variable) {
                let signal = self.product.sides[side].points[self.points[side]].state[position];
                return self
                    .rows
                    .iter()
                    .map(|row| part(signal, row.trace.logs[side].visits[row.visits[side]].state[position]))
                    .collect();
            }
        }
        let cell =
            self.cells.borrow().iter().find(|own| [own.word.value, own.word.poison].contains(&variable)).copied();
        let Some(NamedCell { word, side, buffer, address }) = cell else {
            return self
                .rows
                .iter()
                .map(|row| row.trace.start.variables.get(&variable).copied().unwrap_or(0))
                .collect();
        };
        let addresses = self.column(address);
        let held = |(row, address): (&Row, u64)| {
            let first = || self.product.sides[side].first_word(&row.trace.start, buffer, address);
            part(word, row.stores_to(side, buffer, address).1.unwrap_or_else(first))
        };
        self.rows.iter().zip(addresses).map(held).collect()
    }
}
