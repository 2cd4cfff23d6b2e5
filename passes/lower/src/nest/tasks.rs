//! Each segment as a statement with lanes, and the cases of each lane's loads in terms of those statements.

use cgra_tv_ir::affine::{self, Expr, Int, Region, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layout::{Lane, Layout};
use super::model::Nests;
use super::needed::Needed;
use super::residues::addressable;
use super::writers::{Case, Writer};

pub struct Task {
    pub extents: Vec<Int>,
    /// Each with the cases of its loads. The last case is the one that is hardest to tell.
    pub lanes: Vec<(Lane, IndexMap<usize, Vec<Case>>)>,
}

struct Placer<'a> {
    nests: &'a Nests,
    needed: &'a Needed,
    layouts: &'a FxHashMap<usize, Layout>,
    prover: &'a Prover,
    /// All iterations of the statement, and those that the present lane has.
    whole: System,
    domain: System,
}

/// By segment.
pub fn tasks(nests: &Nests, needed: &Needed, layouts: &FxHashMap<usize, Layout>, prover: &Prover) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for (number, segment) in needed.segments.iter().enumerate() {
        let mut task = Task { extents: layouts[&number].extents(), lanes: Vec::new() };
        for lane in layouts[&number].lanes() {
            let whole = System::over(&task.extents);
            let placer = Placer { nests, needed, layouts, prover, domain: whole.and(&lane.tail), whole };
            let loads = segment
                .sketch
                .loads()
                .map(|load| placer.cases(load, &lane).map(|cases| (load, cases)))
                .try_collect()?;
            task.lanes.push((lane, loads));
        }
        tasks.push(task);
    }
    Ok(tasks)
}

impl Placer<'_> {
    fn cases(&self, load: usize, lane: &Lane) -> Result<Vec<Case>> {
        let (mut cases, in_lane) =
            (Vec::new(), |exprs: &[Expr]| self.simplified(&affine::all_of(exprs, &lane.iteration)));
        for case in &self.needed.cases[&load] {
            let case = Case {
                iteration: in_lane(&case.iteration),
                when: Region(case.when.0.iter().map(|part| in_lane(part)).collect()),
                ..*case
            };
            let (placed, produced) = match case.writer {
                Writer::Store(store) => {
                    let layout = &self.layouts[&self.needed.segment_of(store)];
                    (self.by_lane(&case, layout), Some(layout.extents()))
                }
                Writer::Host(array) => {
                    (vec![case], Some(self.nests.arrays[array].in_words(self.nests.word_bits).shape))
                }
                Writer::Constant(_) | Writer::Fill(_) => (vec![case], None),
            };
            for case in placed.into_iter().map(|case| self.where_it_happens(case)).flatten_ok() {
                cases.extend(match &produced {
                    Some(produced) => addressable(case?, produced, &self.whole, self.prover)?,
                    None => vec![case?],
                });
            }
        }
        cases.sort_by_key(|case| {
            (case.when.0.iter().map(Vec::len).sum::<usize>(), matches!(case.writer, Writer::Store(_)))
        });
        Ok(cases)
    }

    fn simplified(&self, exprs: &[Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| expr.within(&self.whole.spans)).collect()
    }

    /// A case for each lane of `producer` that `case` may read.
    fn by_lane(&self, case: &Case, producer: &Layout) -> Vec<Case> {
        let (counts, iteration) = (producer.lane_counts(), producer.place(&case.iteration, &self.whole.spans));
        let residues = self
            .simplified(&case.iteration.iter().zip(&counts).map(|(index, &count)| index.modulo(count)).collect_vec());
        let values = |(residue, &count): (&Expr, &Int)| residue.as_constant().map_or(0..count, |only| only..only + 1);
        let of_lane = |lane: Vec<Int>| {
            let bounds = residues
                .iter()
                .zip(&lane)
                .flat_map(|(residue, &value)| [residue - value, -residue + value])
                .collect_vec();
            let when = Region(case.when.0.iter().map(|part| [&part[..], &bounds].concat()).collect());
            Case {
                writer: case.writer,
                lane: affine::rank_of(&counts, &lane) as usize,
                iteration: iteration.clone(),
                when,
            }
        };
        residues.iter().zip(&counts).map(values).multi_cartesian_product().map(of_lane).collect()
    }

    /// Without the parts that the lane does not have, and the bounds that always hold. `None` if nothing is left.
    fn where_it_happens(&self, case: Case) -> Result<Option<Case>> {
        let mut parts = Vec::new();
        for part in case.when.0 {
            let part =
                part.iter().map(Expr::reduced).filter(|bound| bound.span(&self.whole.spans).low < 0).collect_vec();
            parts.extend(self.prover.point(&self.domain.and(&part))?.map(|_| part));
        }
        Ok((!parts.is_empty()).then_some(Case { when: Region(parts), ..case }))
    }
}
