//! The loads and stores of an application, as accesses to the words of affine elements.

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::affine::{Access, Memory, Piece, Scan, ScannedStore, Subscript};
use cgra_tv_ir::program::{AccessId, Cell, Guard, MemoryId, Signal, either};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::application::{NOT_AFFINE, Recorder};
use super::cases::Case;
use super::memory::Format;
use crate::arith::unsupported;
use crate::ir::Op;

const MAX_PIECES: usize = 1024;

/// The cases of a subscript, unless it depends on data.
type Axis = Option<Vec<Case>>;

/// What an access goes to, as in [`Access`] but without the axis of words.
pub struct Element {
    pub memory: MemoryId,
    index: Vec<Expr>,
    pieces: Option<Vec<Piece>>,
}

/// A store in the present straight code.
pub struct Written {
    memory: MemoryId,
    index: Vec<Expr>,
    signal: Signal,
}

impl Element {
    /// Of a memory without axes.
    pub fn only(memory: MemoryId) -> Self {
        Self { memory, index: Vec::new(), pieces: None }
    }
}

impl Recorder<'_> {
    pub fn load_cell(&mut self, guard: &Guard, cell: &Cell, op: &Op) -> Result<Signal> {
        let (memory, subscripts, axes) = self.axes(cell, op)?;
        let count = axes
            .iter()
            .try_fold(1, |count, cases| Some(count * cases.as_ref()?.len()).filter(|&all| all <= MAX_PIECES));
        if count.is_none() {
            let (subscripts, start) = (self.scanned(subscripts, axes, op)?, self.program.accesses.next_idx());
            let words = self.gather(memory, &subscripts, guard, op)?;
            self.note_scan((memory, subscripts), start, words.iter().map(|word| word.value).collect(), None, op);
            return Ok(self.joined(memory, &words));
        }
        let piece = |cases: Vec<Case>| {
            let (when, index): (Vec<_>, _) = cases.into_iter().map(|case| (case.when, case.value)).unzip();
            Piece { when: when.concat(), index }
        };
        let pieces = axes.into_iter().flatten().multi_cartesian_product().map(piece).collect();
        let element = self.inside(memory, pieces, guard, op)?;
        let element = self.where_it_runs(element, guard);
        Ok(self.add_load(&element, op.place()))
    }

    pub fn store_cell(&mut self, guard: &Guard, cell: &Cell, signal: Signal, op: &Op) -> Result<()> {
        let (memory, subscripts, axes) = self.axes(cell, op)?;
        let subscripts = self.scanned(subscripts, axes, op)?;
        let Some(index) = subscripts.iter().map(Subscript::as_affine).collect() else {
            let (signal, runs, start) =
                (self.as_data(signal), self.indices.as_data(guard.holds), self.program.accesses.next_idx());
            self.scatter(memory, &subscripts, (runs, signal), guard, op)?;
            let ((words, fits), is_undefined) =
                (self.split(memory, signal.value), self.t.any(self.undefined_branches.iter().copied()));
            let store = ScannedStore {
                runs,
                poison: signal.poison,
                fits,
                is_undefined,
                bits: self.memories.formats[memory].kept,
            };
            self.note_scan((memory, subscripts), start, words, Some(store), op);
            return Ok(());
        };
        let element = self.inside(memory, vec![Piece { when: Vec::new(), index }], guard, op)?;
        let old = (!guard.literals.is_empty()).then(|| self.add_load(&element, op.place()));
        self.add_choice(&element, guard.holds, signal, old.unwrap_or(signal), op.place());
        Ok(())
    }

    /// Notes what the accesses from `start` on stand for.
    fn note_scan(
        &mut self,
        (memory, subscripts): (MemoryId, Vec<Subscript>),
        start: AccessId,
        words: Vec<Term>,
        store: Option<ScannedStore>,
        op: &Op,
    ) {
        let (loops, accesses) = (self.loops.around.clone(), start..self.program.accesses.next_idx());
        self.program.scans.push(Scan { memory, subscripts, loops, accesses, words, store, place: op.place().clone() });
        self.has_scanned = true;
    }

    /// The memory of `cell`, its subscripts, and the cases of each.
    fn axes<'c>(&mut self, cell: &Cell<'c>, op: &Op) -> Result<(MemoryId, &'c [Term], Vec<Axis>)> {
        let (Some(&memory), Some(subscripts)) = (self.memories.of_buffers.get(&cell.buffer.number), cell.subscripts)
        else {
            return Err(unsupported(op));
        };
        Ok((memory, subscripts, subscripts.iter().map(|&subscript| self.indices.cases(subscript, true)).collect()))
    }

    /// A subscript with several cases counts as data here.
    fn scanned(&mut self, subscripts: &[Term], axes: Vec<Axis>, op: &Op) -> Result<Vec<Subscript>> {
        let subscript = |(&term, cases): (&Term, Axis)| match cases.as_deref() {
            Some([only]) => Ok(Subscript::Affine(only.value.clone())),
            _ if op.name.starts_with("memref.") => Ok(Subscript::Data(self.indices.as_data(term))),
            _ => Err(Error::unmodelled(op.place(), NOT_AFFINE)),
        };
        subscripts.iter().zip(axes).map(subscript).collect()
    }

    /// The parts of `pieces` that are inside `memory`. It fails if the access is sure to run elsewhere too.
    pub fn inside(&mut self, memory: MemoryId, mut pieces: Vec<Piece>, guard: &Guard, op: &Op) -> Result<Element> {
        let (runs, is_certain) = self.indices.enclosing(&guard.literals);
        let (Memory { name, shape, .. }, indices) = (&self.program.memories[memory], &self.indices);
        let index = pieces.first().ok_or_else(|| unsupported(op))?.index.clone();
        pieces.retain(|piece| indices.is_possible(&piece.when));
        for Piece { when, index } in &mut pieces {
            let bounds = index.iter().zip(shape).flat_map(|(own, extent)| [own.clone(), -own + (extent - 1)]);
            let may_fail =
                |bound: &Expr, more: &[Expr]| indices.is_possible(&[when, more, &[bound.opposite()]].concat());
            let mut needed = indices.unsettled(bounds.collect());
            needed.retain(|bound| may_fail(bound, &[]));
            if is_certain && needed.iter().cartesian_product(&runs.0).any(|(bound, part)| may_fail(bound, part)) {
                return Err(Error::unmodelled(op.place(), format!("this access reaches outside {name}")));
            }
            when.extend(needed);
        }
        let is_plain = matches!(&pieces[..], [only] if only.when.is_empty());
        let index = pieces.first().map_or(index, |first| first.index.clone());
        Ok(Element { memory, index, pieces: (!is_plain).then_some(pieces) })
    }

    /// What a load returns under a guard has an effect only where that holds.
    fn where_it_runs(&mut self, element: Element, guard: &Guard) -> Element {
        let (runs, _) = self.indices.enclosing(&guard.literals);
        if runs.is_everywhere() {
            return element;
        }
        let pieces = element.pieces.unwrap_or_else(|| vec![Piece { when: Vec::new(), index: element.index.clone() }]);
        let narrowed =
            |(piece, part): (&Piece, &Vec<Expr>)| Piece { when: [&piece.when[..], part].concat(), ..piece.clone() };
        Element { pieces: Some(pieces.iter().cartesian_product(&runs.0).map(narrowed).collect()), ..element }
    }

    pub fn add_load(&mut self, element: &Element, place: &Place) -> Signal {
        if let Some(stored) = self.forwarded(element) {
            return stored;
        }
        let words = self.load_words(element, place);
        self.joined(element.memory, &words)
    }

    /// The lowest first. Each is a pair of new variables.
    pub fn load_words(&mut self, element: &Element, place: &Place) -> Vec<Signal> {
        let (t, width) = (self.t, self.program.memories[element.memory].width);
        let words = self.memories.formats[element.memory].words;
        let load = |word| {
            let signal = Signal { value: t.variable(width), poison: t.variable(1) };
            let id = self.program.accesses.push(self.access(element, word, signal, place));
            self.program.loads.extend([(signal.value, id), (signal.poison, id)]);
            signal
        };
        (0..words).map(load).collect()
    }

    /// The element of `memory` that has these words.
    pub fn joined(&self, memory: MemoryId, words: &[Signal]) -> Signal {
        let (t, Format { bits, kept, is_signed, .. }) = (self.t, self.memories.formats[memory]);
        let value = words[1..].iter().fold(words[0].value, |low, high| t.concat(high.value, low));
        let poison = t.any(words.iter().map(|word| word.poison));
        Signal { value: t.extend(is_signed, t.slice(value, 0, kept), bits), poison }
    }

    /// The words that `memory` keeps of `value`, and the bit that is 1 where they are all of it.
    fn split(&self, memory: MemoryId, value: Term) -> (Vec<Term>, Term) {
        let (t, Format { bits, kept, is_signed, words }) = (self.t, self.memories.formats[memory]);
        let (low_bits, width) = (t.slice(value, 0, kept), self.program.memories[memory].width);
        let padded = t.zext(low_bits, words * width);
        (
            (0..words).map(|word| t.slice(padded, word * width, width)).collect(),
            t.eq(t.extend(is_signed, low_bits, bits), value),
        )
    }

    /// A load of one word of `element`.
    fn access(&self, element: &Element, word: u32, Signal { value, poison }: Signal, place: &Place) -> Access {
        let last_axis = (self.memories.formats[element.memory].words > 1).then(|| Expr::from(Int::from(word)));
        let with_word = |index: &[Expr]| index.iter().chain(&last_axis).cloned().collect_vec();
        let piece = |piece: &Piece| Piece { when: piece.when.clone(), index: with_word(&piece.index) };
        Access {
            memory: element.memory,
            index: with_word(&element.index),
            pieces: element.pieces.as_ref().map(|pieces| pieces.iter().map(piece).collect()),
            loops: self.loops.around.clone(),
            is_store: false,
            value,
            poison,
            fits: self.t.truth(true),
            place: place.clone(),
        }
    }

    /// Store-to-load forwarding in straight code: what a store with the same subscripts wrote, if each later store is
    /// a constant distance away. An unrolled reduction through memory is then one term, and needs no reads in a plan.
    fn forwarded(&self, Element { memory, index, pieces }: &Element) -> Option<Signal> {
        let may_alias = |store: &&Written| {
            index.iter().zip(&store.index).all(|(own, other)| matches!((own - other).as_constant(), None | Some(0)))
        };
        let nearest = self.written.iter().filter(|store| store.memory == *memory).rfind(may_alias)?;
        (nearest.index == *index && pieces.iter().flatten().all(|piece| piece.index == *index))
            .then_some(nearest.signal)
    }

    /// A store of the source, which writes `new` where `condition` holds, and elsewhere the element's `old` value.
    pub fn add_choice(&mut self, element: &Element, condition: Term, new: Signal, old: Signal, place: &Place) {
        let Signal { value, poison } = either(self.t, condition, new, old);
        let poison = self.t.or(poison, self.t.any(self.undefined_branches.iter().copied()));
        self.add_store(element, Signal { value, poison }, place);
    }

    pub fn add_store(&mut self, element: &Element, stored: Signal, place: &Place) {
        let (memory, signal) = (element.memory, self.as_data(stored));
        if let Some(array) = self.program.memories[memory].first {
            self.program.memories[memory].last = Some(array);
            self.program.arrays[array].is_output = true;
        }
        let (words, fits) = self.split(memory, signal.value);
        for (word, value) in (0..).zip(words) {
            let own = Signal { value, ..signal };
            self.program.accesses.push(Access { is_store: true, fits, ..self.access(element, word, own, place) });
        }
        self.written.push(Written { memory, index: element.index.clone(), signal });
        self.gathered.retain(|gathered| gathered.memory != memory);
    }
}
