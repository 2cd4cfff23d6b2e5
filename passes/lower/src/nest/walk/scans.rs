//! The array's memories take their addresses only from counters. So an access whose subscripts depend on data visits every
//! element that it may mean, and compares.

use cgra_tv_dialects::ir::{Origin, Type};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::program::affine::Piece;
use cgra_tv_ir::term::recurse;
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Walker;
use crate::nest::model::{Format, Item, Load, Loop, LoopKind};

/// A load that was scanned for, as long as its memory stays as it is.
pub struct Gathered {
    pub memory: usize,
    subscripts: Vec<Item>,
    loops: Vec<Loop>,
    /// What the scan found, for each word.
    sums: Vec<Item>,
}

impl Walker<'_> {
    /// Sums the elements that are hit, of which there is one.
    pub(super) fn gather(&mut self, memory: usize, subscripts: &[Item], origin: &Origin) -> Item {
        let (word_bits, outer) = (self.nests.word_bits, self.loops.clone());
        let (word, element) = (Type::Integer(word_bits), Type::Integer(self.nests.memories[memory].width));
        let (format, zero) =
            (Format { bits: word_bits, kept: word_bits, is_signed: false }, self.nests.constant(&word, 0, origin));
        let cells = (0..self.words(memory)).map(|_| self.memory_of(Vec::new(), format, origin)).collect_vec();
        cells.iter().for_each(|&cell| self.store_cell(cell, zero.clone(), origin));
        let elements = self.begin_scan(memory, subscripts, self.reading.scan_lanes, origin);
        let mut sums = cells.iter().map(|&cell| self.load_cell(cell, origin)).collect_vec();
        for (piece, is_hit) in elements {
            let guard = (!piece.when.is_empty()).then(Vec::new);
            let words =
                self.load_words(memory, &[piece], Load { may_be_unwritten: true, guard, ..Load::default() }, origin);
            for (sum, own) in sums.iter_mut().zip(words) {
                let own = self.nests.made("extui", &word, vec![own], origin);
                let found = self.choice(&is_hit, own, zero.clone(), &word, origin);
                *sum = self.nests.made("addi", &word, vec![sum.clone(), found], origin);
            }
        }
        cells.iter().zip(sums).for_each(|(&cell, sum)| self.store_cell(cell, sum, origin));
        self.move_to(outer.clone());
        let sums = cells.iter().map(|&cell| self.load_cell(cell, origin)).collect_vec();
        let words = sums.iter().map(|sum| self.nests.made("trunci", &element, vec![sum.clone()], origin)).collect();
        self.gathered.push(Gathered { memory, subscripts: subscripts.into(), loops: outer, sums });
        self.joined(memory, words)
    }

    pub(super) fn scatter(&mut self, memory: usize, subscripts: &[Item], value: &Item, origin: &Origin) {
        let is_same = |own: &&Gathered| {
            let mut pairs = own.subscripts.iter().zip(subscripts);
            own.memory == memory && own.loops == self.loops && pairs.all(|(a, b)| self.is_same_subscript(a, b))
        };
        let (earlier_loads, outer) =
            (self.gathered.iter().filter(is_same).map(|own| own.sums.clone()).collect_vec(), self.loops.clone());
        let (piece, is_hit) = self.begin_scan(memory, subscripts, 1, origin).remove(0);
        let words = self.load_words(
            memory,
            std::slice::from_ref(&piece),
            Load { may_be_unwritten: true, ..Load::default() },
            origin,
        );
        // Where the scan hits, it has the element that an earlier load of these subscripts was after.
        let (mut found, word) = (FxHashMap::default(), Type::Integer(self.nests.word_bits));
        for (sum, own) in earlier_loads.iter().flat_map(|sums| izip!(sums, &words)) {
            found.insert(sum.clone(), self.nests.made("extui", &word, vec![own.clone()], origin));
        }
        let mut copies = FxHashMap::default();
        let mut with_found =
            |item: &Item| self.nests.rebuilt(item, &mut copies, &mut |_, leaf| found.get(leaf).unwrap_or(leaf).clone());
        let guard = self.guard.iter().map(|(condition, holds)| (with_found(condition), *holds)).collect_vec();
        let (guard, value) = ([vec![(is_hit, true)], guard].concat(), with_found(value));
        let old = self.joined(memory, words);
        let value = self.guarded(&guard, value, old, &Type::Integer(self.formats[memory].bits), origin);
        self.store_element(memory, &piece, value, origin);
        self.move_to(outer);
    }

    fn is_same_subscript(&self, a: &Item, b: &Item) -> bool {
        match (self.as_affine(a), self.as_affine(b)) {
            (None, None) => self.is_same_value(a, b, &mut FxHashSet::default()),
            (a, b) => a == b,
        }
    }

    /// Whether the same ops compute both from the same loads. `seen` are the pairs that were compared.
    fn is_same_value(&self, a: &Item, b: &Item, seen: &mut FxHashSet<(usize, usize)>) -> bool {
        let (&Item::Data(a, first), &Item::Data(b, second)) = (a, b) else { return a == b };
        let (left, right) = (&self.nests.definitions[a], &self.nests.definitions[b]);
        let mut operands = left.operands.iter().zip(&right.operands);
        first == second
            && (a == b
                || !seen.insert((a, b))
                || left.operation.is_like(&right.operation)
                    && operands.all(|(a, b)| recurse(|| self.is_same_value(a, b, seen))))
    }

    /// Enters a loop for each subscript that is not affine. Gives the elements of one iteration, up to `lanes` of them, each
    /// with the bit that is 1 where it is meant.
    fn begin_scan(&mut self, memory: usize, subscripts: &[Item], lanes: Int, origin: &Origin) -> Vec<(Piece, Item)> {
        let (known, depth) =
            (subscripts.iter().map(|subscript| self.as_affine(subscript)).collect_vec(), self.loops.len());
        let scanned = known.iter().positions(Option::is_none).collect_vec();
        let (shape, last) = (self.nests.memories[memory].shape.clone(), scanned[scanned.len() - 1]);
        let lanes = (1..=lanes.max(1)).filter(|lanes| shape[last] % lanes == 0).max().unwrap_or(1);
        let share = |axis: usize| if axis == last { lanes } else { 1 };
        let loops =
            scanned.iter().map(|&axis| self.nests.made_loop(LoopKind::Scan, shape[axis] / share(axis))).collect_vec();
        self.move_to([self.loops.clone(), loops].concat());
        let (bit, spans) = (Type::Integer(1), self.spans());
        let element = |lane: Int| {
            let (mut index, mut is_hit) =
                (known.iter().map(|own| own.clone().unwrap_or_default()).collect_vec(), Item::truth(true));
            for (level, &axis) in (depth..).zip(&scanned) {
                index[axis] = (Expr::index(level) * share(axis) + lane % share(axis)).within(&spans);
                let operands = vec![subscripts[axis].clone(), Item::Index(index[axis].clone())];
                let is_equal = self.nests.made_with("cmpi", ("predicate", 0), &bit, operands, origin);
                is_hit = self.nests.made("andi", &bit, vec![is_hit, is_equal], origin);
            }
            (self.inside(memory, Vec::new(), index), is_hit)
        };
        (0..lanes).map(element).collect()
    }
}
