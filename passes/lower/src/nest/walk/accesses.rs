//! Memories, and the loads and stores of their elements, word by word.

use cgra_tv_dialects::ir::{Op, Origin, Type};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::affine::{Memory, Piece};
use cgra_tv_ir::program::plan::Holding;
use itertools::Itertools;

use super::{Walker, origin_of};
use crate::nest::model::{Access, Format, Item, Load, Operation, Role, Store};

/// A load with more pieces is scanned for.
const MAX_PIECES: usize = 1024;

impl Walker<'_> {
    /// `width` is a hint, as a plan has it.
    pub(super) fn memory(&mut self, given: &Type, width: Int, origin: &Origin) -> Result<usize> {
        let (shape, element) = given.array(self.nests.word_bits, &origin.place)?;
        let kept = if width == 0 { element.width() } else { width.unsigned_abs() as u32 };
        Ok(self.memory_of(shape, Format { bits: element.width(), kept, is_signed: width < 0 }, origin))
    }

    pub(super) fn memory_of(&mut self, shape: Vec<Int>, format: Format, origin: &Origin) -> usize {
        let name = origin.name.as_deref().unwrap_or_default().trim_start_matches('%');
        let Array { name, shape, element, .. } =
            Array::new(name, shape, PortType::Integer(format.kept), false).in_words(self.nests.word_bits);
        self.nests.memories.push(Memory { name, shape, width: element.width(), first: None, last: None });
        self.formats.push(format);
        self.formats.len() - 1
    }

    pub(super) fn allocate(&mut self, op: &Op) -> Result<usize> {
        let position = self.allocation_positions[&std::ptr::from_ref(op)];
        let width = self.reading.widths.get(position).copied().unwrap_or(0);
        let memory = self.memory(&op.results[0].value_type, width, &origin_of(op))?;
        self.nests.allocations.insert(memory, (position, self.formats[memory].bits));
        Ok(memory)
    }

    pub(super) fn words(&self, memory: usize) -> usize {
        self.formats[memory].kept.div_ceil(self.nests.word_bits) as usize
    }

    /// Of a memory without axes, whatever the branches around.
    pub(super) fn load_cell(&mut self, memory: usize, origin: &Origin) -> Item {
        self.load_element(memory, &[Piece { when: Vec::new(), index: Vec::new() }], Load::default(), origin)
    }

    pub(super) fn store_cell(&mut self, memory: usize, value: Item, origin: &Origin) {
        self.store_element(memory, &Piece { when: Vec::new(), index: Vec::new() }, value, origin);
    }

    pub(super) fn load(&mut self, memory: usize, subscripts: &[Item], origin: &Origin) -> Item {
        let axes: Option<Vec<_>> = subscripts.iter().map(|subscript| self.pieces(subscript)).collect();
        let is_few = |axes: &Vec<Vec<Piece>>| axes.iter().map(Vec::len).fold(1, usize::saturating_mul) <= MAX_PIECES;
        let Some(axes) = axes.filter(is_few) else { return self.gather(memory, subscripts, origin) };
        let piece = |parts: Vec<Piece>| {
            let (when, index): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.when, part.index)).unzip();
            self.inside(memory, when.concat(), index.concat())
        };
        let mut pieces = axes.into_iter().multi_cartesian_product().map(piece).collect_vec();
        if pieces.len() > 1 {
            pieces.retain(|piece| self.is_possible(&piece.when));
        }
        let guard = (!self.guard.is_empty()).then(|| self.guard_bounds());
        self.load_element(memory, &pieces, Load { may_be_unwritten: guard.is_some(), guard, ..Load::default() }, origin)
    }

    pub(super) fn store(&mut self, memory: usize, subscripts: &[Item], mut value: Item, origin: &Origin) {
        let Some(index) = subscripts.iter().map(|subscript| self.as_affine(subscript)).collect() else {
            return self.scatter(memory, subscripts, &value, origin);
        };
        let piece = self.inside(memory, Vec::new(), index);
        if !self.guard.is_empty() {
            let old = self.load_element(
                memory,
                std::slice::from_ref(&piece),
                Load { may_be_unwritten: true, ..Load::default() },
                origin,
            );
            value = self.guarded(&self.guard.clone(), value, old, &Type::Integer(self.formats[memory].bits), origin);
        }
        self.store_element(memory, &piece, value, origin);
    }

    /// The element `index`, where `when` holds and it is inside `memory`.
    pub(super) fn inside(&self, memory: usize, mut when: Vec<Expr>, index: Vec<Expr>) -> Piece {
        let (shape, spans) = (&self.nests.memories[memory].shape, self.spans());
        let bounds = index.iter().zip(shape).flat_map(|(own, extent)| [own.clone(), -own + (extent - 1)]);
        let may_fail =
            |bound: &Expr| bound.span(&spans).low < 0 && self.is_possible(&[&when[..], &[bound.opposite()]].concat());
        when.extend(bounds.filter(may_fail).collect_vec());
        Piece { when, index }
    }

    fn load_element(&mut self, memory: usize, pieces: &[Piece], load: Load, origin: &Origin) -> Item {
        if let [Piece { index, .. }] = pieces {
            let is_apart = |other: &[Expr]| {
                index.iter().zip(other).any(|(a, b)| (a - b).as_constant().is_some_and(|gap| gap != 0))
            };
            let nearest = self.written.iter().rfind(|(own, other, _)| *own == memory && !is_apart(other));
            if let Some((.., value)) = nearest.filter(|(_, other, _)| other == index) {
                return value.clone();
            }
        }
        let words = self.load_words(memory, pieces, load, origin);
        self.joined(memory, words)
    }

    pub(super) fn load_words(&mut self, memory: usize, pieces: &[Piece], load: Load, origin: &Origin) -> Vec<Item> {
        let mut words = Vec::new();
        for word in 0..self.words(memory) {
            let mut access = self.access(memory, pieces, word, Role::Load(load.clone()), origin);
            self.share_guard(&mut access);
            words.push(self.nests.add_load(access));
        }
        words
    }

    /// Loads of one element under different conditions get the bounds that both have, and so can share a port.
    fn share_guard(&mut self, new: &mut Access) {
        let bounds = |access: &Access| access.as_load().and_then(|load| load.guard.clone()).unwrap_or_default();
        let earlier = self.nests.accesses.iter_mut().rev().take_while(|access| access.segment == new.segment);
        let mut same = earlier
            .filter(|own| own.as_load().is_some() && own.memory == new.memory && own.pieces == new.pieces)
            .collect_vec();
        let mut common = bounds(new);
        same.iter().for_each(|own| common.retain(|bound| bounds(own).contains(bound)));
        same.push(new);
        for access in same {
            if let Role::Load(Load { guard: Some(guard), .. }) = &mut access.role {
                guard.clone_from(&common);
            }
        }
    }

    pub(super) fn joined(&mut self, memory: usize, mut words: Vec<Item>) -> Item {
        let format = self.formats[memory];
        if format.bits <= self.nests.word_bits {
            words.remove(0)
        } else {
            self.nests.define(Operation::Join(format), words)
        }
    }

    pub(super) fn store_element(&mut self, memory: usize, piece: &Piece, value: Item, origin: &Origin) {
        let (format, segment) = (self.formats[memory], self.segment);
        for word in 0..self.words(memory) {
            let is_whole = format.bits <= self.nests.word_bits;
            let value = if is_whole {
                value.clone()
            } else {
                self.nests.define(Operation::Word(format, word), vec![value.clone()])
            };
            let store = Store { value, holdings: vec![Holding::whole(self.stores, self.loops.len())], is_dead: false };
            let access = self.access(memory, std::slice::from_ref(piece), word, Role::Store(store), origin);
            let recent = self.nests.accesses.iter_mut().rev().take_while(|other| other.segment == segment);
            for other in recent.filter(|other| other.memory == memory) {
                let Role::Store(earlier) = &mut other.role else { break };
                earlier.is_dead |= other.index == access.index;
            }
            self.nests.accesses.push(access);
            self.stores += 1;
        }
        self.nests.memories[memory].last = self.nests.memories[memory].first;
        self.written.push((memory, piece.index.clone(), value));
        self.gathered.retain(|gathered| gathered.memory != memory);
    }

    fn access(&self, memory: usize, pieces: &[Piece], word: usize, role: Role, origin: &Origin) -> Access {
        let last_axis = (self.words(memory) > 1).then(|| Expr::from(word as Int));
        let piece = |piece: &Piece| Piece {
            when: piece.when.clone(),
            index: piece.index.iter().chain(&last_axis).cloned().collect(),
        };
        let pieces = pieces.iter().map(piece).collect_vec();
        Access {
            memory,
            index: pieces.first().map(|first| first.index.clone()).unwrap_or_default(),
            pieces,
            loops: self.loops.clone(),
            segment: self.segment,
            position: self.nests.accesses.len(),
            role,
            origin: origin.clone(),
        }
    }
}
