//! Accesses whose subscripts depend on data, as loops over all the elements that they may go to.
//!
//! A load becomes `sum += subscript == e ? memory[e] : 0`, and a store `memory[e] = subscript == e ? value : memory[e]`.
//! Every subscript is then affine, so a hazard between two such accesses is a dependence like any other. No proof
//! trusts this: the dataflow checker holds each scan to the access that [`super::accesses`] has noted for it.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::affine::{Loop, Piece, Subscript};
use cgra_tv_ir::program::{Guard, MemoryId, Signal, defined, either};
use cgra_tv_ir::term::{Copier, Term};
use itertools::{Itertools, izip};

use super::accesses::Element;
use super::application::Recorder;
use crate::ir::Op;

/// A hint of more is cut to this.
const MAX_LANES: Int = 4096;

/// A load that was scanned for.
pub struct Gathered {
    pub memory: MemoryId,
    subscripts: Vec<Subscript>,
    loops: Vec<Loop>,
    /// The variables that hold its sums, one for each word of the element.
    sums: Vec<Signal>,
}

/// Inside the loops of a scan.
struct Scan {
    /// Those of one iteration, each with the bit that is 1 where it is the element of the access.
    elements: Vec<(Element, Term)>,
    levels: usize,
}

impl Recorder<'_> {
    /// Gives the words of the element.
    pub fn gather(
        &mut self,
        memory: MemoryId,
        subscripts: &[Subscript],
        guard: &Guard,
        op: &Op,
    ) -> Result<Vec<Signal>> {
        let (t, place, word_bits) = (self.t, op.place(), self.program.word_bits);
        let (zero, words) = (defined(t, t.number(word_bits, 0)), self.memories.formats[memory].words);
        let cells = (0..words)
            .map(|_| Element::only(self.add_narrowed(&op.result_name, Vec::new(), word_bits, 0)))
            .collect_vec();
        cells.iter().for_each(|cell| self.add_store(cell, zero, place));
        let Scan { elements, levels } = self.begin_scan(memory, subscripts, self.scan_lanes, guard, op)?;
        let mut sums = cells.iter().map(|cell| self.add_load(cell, place)).collect_vec();
        for (element, is_hit) in elements {
            for (sum, word) in sums.iter_mut().zip(self.load_words(&element, place)) {
                let found = either(t, is_hit, Signal { value: t.zext(word.value, word_bits), ..word }, zero);
                *sum = Signal { value: t.add(sum.value, found.value), poison: t.or(sum.poison, found.poison) };
            }
        }
        cells.iter().zip(sums).for_each(|(cell, sum)| self.add_store(cell, sum, place));
        self.leave_loops(levels);
        let (sums, width) =
            (cells.iter().map(|cell| self.add_load(cell, place)).collect_vec(), self.program.memories[memory].width);
        let words = sums.iter().map(|&sum| Signal { value: t.slice(sum.value, 0, width), ..sum }).collect_vec();
        self.gathered.push(Gathered { memory, subscripts: subscripts.into(), loops: self.loops.around.clone(), sums });
        Ok(words)
    }

    pub fn scatter(
        &mut self,
        memory: MemoryId,
        subscripts: &[Subscript],
        (runs, signal): (Term, Signal),
        guard: &Guard,
        op: &Op,
    ) -> Result<()> {
        let t = self.t;
        let is_same =
            |own: &&Gathered| (own.memory, &own.subscripts[..], &own.loops) == (memory, subscripts, &self.loops.around);
        let earlier_loads = self.gathered.iter().filter(is_same).map(|own| own.sums.clone()).collect_vec();
        let Scan { mut elements, levels } = self.begin_scan(memory, subscripts, 1, guard, op)?;
        let (element, is_hit) = elements.remove(0);
        let words = self.load_words(&element, op.place());
        // Where the scan hits, it is at the element that an earlier load of the same subscripts returned. So an update
        // such as a histogram's takes one scan.
        let mut copier = Copier::new(t, t);
        for (sum, word) in earlier_loads.iter().flat_map(|sums| izip!(sums, &words)) {
            copier.bind(sum.value, t.zext(word.value, self.program.word_bits));
            copier.bind(sum.poison, word.poison);
        }
        let [value, poison, runs] = [signal.value, signal.poison, runs].map(|term| copier.copy(term));
        let old = self.joined(memory, &words);
        self.add_choice(&element, t.and(is_hit, runs), Signal { value, poison }, old, op.place());
        self.leave_loops(levels);
        Ok(())
    }

    /// Enters a loop for each subscript that depends on data. The last takes up to `lanes` elements at a time.
    fn begin_scan(
        &mut self,
        memory: MemoryId,
        subscripts: &[Subscript],
        lanes: Int,
        guard: &Guard,
        op: &Op,
    ) -> Result<Scan> {
        let axes = subscripts.iter().zip(&self.program.memories[memory].shape);
        let mut extents = axes.filter(|(own, _)| own.as_affine().is_none()).map(|(_, &extent)| extent).collect_vec();
        let last = extents.len() - 1;
        let lanes = (1..=lanes.min(MAX_LANES)).rfind(|lanes| extents[last] % lanes == 0).unwrap_or(1);
        extents[last] /= lanes;
        self.nest_with(&extents, op.place())?;
        let (counters, mut elements) = (self.enter_loops(&extents), Vec::new());
        for lane in 0..lanes {
            let mut positions = counters[..last].iter().cloned().chain([&counters[last] * lanes + lane]);
            let (mut index, mut is_hit) = (Vec::new(), self.t.truth(true));
            for subscript in subscripts {
                let own =
                    subscript.as_affine().or_else(|| positions.next()).expect("a loop for each that is not affine");
                if let Subscript::Data(wanted) = *subscript {
                    let position = self.indices.term(own.clone());
                    is_hit = self.t.and(is_hit, self.t.eq(wanted, self.indices.as_data(position)));
                }
                index.push(own.within(&self.indices.spans));
            }
            elements.push((self.inside(memory, vec![Piece { when: Vec::new(), index }], guard, op)?, is_hit));
        }
        Ok(Scan { elements, levels: extents.len() })
    }
}
