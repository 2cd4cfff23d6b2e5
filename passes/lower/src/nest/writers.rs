//! Which store a load sees, in each of its iterations.

use cgra_tv_ir::affine::{self, Expr, Int, Region, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::model::Nests;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Writer {
    Store(usize),
    /// A store of a constant.
    Constant(usize),
    /// No store: the first contents of this array. The iteration is then the element.
    Host(usize),
    /// No store, but this word: in a margin, or for an element that has none yet.
    Fill(u64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Case {
    pub writer: Writer,
    /// Which copy of a store, once the statements are laid out. The iteration is then that of its statement.
    pub lane: usize,
    pub iteration: Vec<Expr>,
    pub when: Region,
}

/// A store's last write to the element among those at one distance, and where there is one.
struct Candidate {
    store: usize,
    iteration: Vec<Expr>,
    conditions: Vec<Expr>,
}

struct Search<'a> {
    nests: &'a Nests,
    load: usize,
    /// Of the piece that is searched for.
    index: &'a [Expr],
    domain: System,
    prover: &'a Prover,
}

/// They cover the iterations in which the load matters.
pub fn cases(nests: &Nests, load: usize, prover: &Prover) -> Result<Vec<Case>> {
    let access = &nests.accesses[load];
    let (own, stores) = (access.as_load().expect("a load"), nests.live_stores(access.memory));
    // A guard saves only dependences, and costs tests.
    let guard = own.guard.clone().filter(|_| !stores.is_empty()).unwrap_or_default();
    let mut cases = Vec::new();
    for piece in &access.pieces {
        let search = Search { nests, load, index: &piece.index, domain: System::over(&access.extents()), prover };
        cases.extend(search.cases(&stores, [&piece.when[..], &guard].concat())?);
    }
    let fill = |(when, word): &(Vec<Expr>, u64)| Case {
        writer: Writer::Fill(*word),
        lane: 0,
        iteration: Vec::new(),
        when: Region(vec![when.clone()]),
    };
    Ok(cases.into_iter().chain(own.margins.iter().map(fill)).collect())
}

impl Search<'_> {
    /// They cover the iterations in which all of `bounds` are at least 0.
    fn cases(&self, stores: &[usize], bounds: Vec<Expr>) -> Result<Vec<Case>> {
        let (nests, load, access) = (self.nests, self.load, &self.nests.accesses[self.load]);
        let Some(bounds) = self.shortened(bounds)? else { return Ok(Vec::new()) };
        let depth = |store: usize| access.shared_depth(&nests.accesses[store]);
        let (mut cases, mut open) = (Vec::new(), Region(vec![bounds.clone()]));
        // From the nearest writes to the furthest: in this iteration of the outer loops, then in the one before.
        for (equal, is_carried) in (0..=access.loops.len()).rev().flat_map(|equal| [(equal, true), (equal, false)]) {
            let is_at_distance = |&&store: &&usize| {
                if is_carried {
                    depth(store) > equal
                } else {
                    depth(store) == equal && nests.rank(store) < nests.rank(load)
                }
            };
            let candidates =
                stores.iter().filter(is_at_distance).map(|&store| self.candidate(store, equal, is_carried, &open));
            let candidates: Vec<Candidate> = candidates.flatten_ok().try_collect()?;
            for candidate in &candidates {
                cases.extend(self.won_by(candidate, &candidates, &open)?);
            }
            open = candidates
                .iter()
                .try_fold(open, |open, candidate| self.prover.subtract(&self.domain, open, &candidate.conditions))?;
        }
        cases.extend(self.first_contents(open)?);
        let mut cases = self.merged(cases)?;
        if let [only] = &mut cases[..] {
            only.when = Region(vec![bounds]);
        }
        Ok(cases)
    }

    /// The case for the iterations that no store comes before, if there are any.
    fn first_contents(&self, when: Region) -> Result<Option<Case>> {
        let access = &self.nests.accesses[self.load];
        let (memory, Some(part)) = (&self.nests.memories[access.memory], when.parts(&self.domain).into_iter().next())
        else {
            return Ok(None);
        };
        let (writer, iteration) = match memory.first {
            Some(array) => (Writer::Host(array), self.index.to_vec()),
            None if access.as_load().is_some_and(|load| load.may_be_unwritten) => (Writer::Fill(0), Vec::new()),
            None => {
                let element = affine::all_at(self.index, &self.prover.point(&part)?.expect("no part is empty"));
                return Err(Error::bad_input(
                    &access.origin.place,
                    format!("{}{element:?} is read before it is written", memory.name),
                ));
            }
        };
        Ok(Some(Case { writer, lane: 0, iteration, when }))
    }

    fn is_empty(&self, system: &System) -> Result<bool> {
        Ok(self.prover.point(system)?.is_none())
    }

    /// Among the iterations whose first `equal` indices are the load's, and whose next is less if `is_carried`.
    fn candidate(&self, store: usize, equal: usize, is_carried: bool, open: &Region) -> Result<Option<Candidate>> {
        let (access, spans) = (&self.nests.accesses[store], &self.domain.spans);
        let is_irrelevant = |part: &System| {
            let (system, own) = part.with_nest(&access.extents());
            let system = system
                .and_equal(&own[..equal], &Expr::indices(equal))
                .and_equal(&affine::all_of(&access.index, &own), self.index);
            self.is_empty(&system.and(is_carried.then(|| Expr::index(equal) - &own[equal] - 1)))
        };
        if open.parts(&self.domain).iter().map(is_irrelevant).process_results(|mut parts| parts.all(|empty| empty))? {
            return Ok(None);
        }
        let given = (0..access.loops.len()).map(|level| (level < equal).then(|| Expr::index(level))).collect();
        let Some(inverse) = affine::invert(&access.index, &affine::spans(&access.extents()), self.index, given, spans)
        else {
            return Err(Error::bad_input(
                &access.origin.place,
                "the subscripts of a store must be linear, and must not overlap as those of i + j do",
            ));
        };
        let latest = |level: usize| {
            if is_carried && level == equal { Expr::index(level) - 1 } else { (access.loops[level].extent - 1).into() }
        };
        let iteration = inverse
            .iteration
            .into_iter()
            .enumerate()
            .map(|(level, index)| index.unwrap_or_else(|| latest(level)).within(spans))
            .collect_vec();
        let earlier = is_carried.then(|| [iteration[equal].clone(), Expr::index(equal) - &iteration[equal] - 1]);
        let conditions = inverse
            .conditions
            .into_iter()
            .chain(earlier.into_iter().flatten())
            .map(|bound| bound.within(spans).reduced());
        Ok(Some(Candidate {
            store,
            iteration,
            conditions: conditions.filter(|bound| bound.span(spans).low < 0).collect(),
        }))
    }

    fn won_by(&self, candidate: &Candidate, rivals: &[Candidate], open: &Region) -> Result<Option<Case>> {
        let Candidate { store, iteration, conditions } = candidate;
        let mut when = Region(open.0.iter().map(|part| [&part[..], conditions].concat()).collect());
        for rival in rivals.iter().filter(|rival| rival.store != *store) {
            let is_later =
                self.nests.is_later((rival.store, &rival.iteration), (*store, iteration)).within(&self.domain.spans);
            when = self.prover.subtract(&self.domain, when, &[&rival.conditions[..], &[is_later]].concat())?;
        }
        let parts: Vec<_> = when.0.into_iter().map(|part| self.shortened(part)).flatten_ok().try_collect()?;
        let writer = if self.nests.is_constant(&self.nests.store(*store).value) {
            Writer::Constant(*store)
        } else {
            Writer::Store(*store)
        };
        Ok((!parts.is_empty()).then(|| Case { writer, lane: 0, iteration: iteration.clone(), when: Region(parts) }))
    }

    /// Without the bounds that the others imply. `None` if it is empty.
    fn shortened(&self, mut part: Vec<Expr>) -> Result<Option<Vec<Expr>>> {
        if self.is_empty(&self.domain.and(&part))? {
            return Ok(None);
        }
        for position in (0..part.len()).rev() {
            let bound = part.remove(position);
            if !self.is_empty(&self.domain.and(&part).and([bound.opposite()]))? {
                part.insert(position, bound);
            }
        }
        Ok(Some(part))
    }

    fn holds_on(&self, region: &Region, bounds: &[Expr]) -> Result<bool> {
        let parts = region.parts(&self.domain);
        let violations =
            parts.iter().cartesian_product(bounds).map(|(part, bound)| self.is_empty(&part.and([bound.opposite()])));
        violations.process_results(|mut violations| violations.all(|empty| empty))
    }

    /// A reduction over several loops reads the iteration before, whichever loop carries. That is one case.
    fn merged(&self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        let extents = self.nests.accesses[self.load].extents();
        for writer in cases.iter().map(|case| case.writer).duplicates().collect_vec() {
            let (own, mut others): (Vec<Case>, Vec<Case>) =
                cases.iter().cloned().partition(|case| case.writer == writer);
            let carrier =
                |case: &Case| case.iteration.iter().enumerate().position(|(level, index)| *index != Expr::index(level));
            let Some((outer, inner)) =
                own.iter().filter_map(carrier).minmax().into_option().filter(|&(_, inner)| inner < extents.len())
            else {
                continue;
            };
            let previous = Expr::rank(&extents[outer..=inner], &Expr::indices(extents.len())[outer..]) - 1;
            let mut iteration = own[0].iteration.clone();
            let mut rest = previous.clone();
            for (level, weight) in (outer..=inner).zip::<Vec<Int>>(affine::row_major(&extents[outer..=inner])) {
                iteration[level] = previous.floor_div(weight) - (&previous - &rest).floor_div(weight);
                rest = rest - &iteration[level] * weight;
            }
            let differences =
                |case: &Case| case.iteration.iter().zip(&iteration).flat_map(|(a, b)| [a - b, b - a]).collect_vec();
            let agreements = own.iter().map(|case| self.holds_on(&case.when, &differences(case)));
            if !agreements.process_results(|mut agreements| agreements.all(|agrees| agrees))? {
                continue;
            }
            others.push(Case {
                writer,
                lane: 0,
                iteration,
                when: Region(own.into_iter().flat_map(|case| case.when.0).collect()),
            });
            for (case, bound) in (0..others.len()).cartesian_product([previous.opposite(), previous]) {
                let when = &mut others[case].when;
                if self.holds_on(when, std::slice::from_ref(&bound))?
                    && self.prover.point_outside(&self.domain.and([&bound]), &when.0)?.is_none()
                {
                    *when = Region(vec![vec![bound]]);
                }
            }
            cases = others;
        }
        Ok(cases)
    }
}
