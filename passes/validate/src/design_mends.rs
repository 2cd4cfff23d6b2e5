//! The search for a number in a design's schedules whose change brings the design nearer to its reference.
//!
//! Nothing believes it: only the proof of the mended design counts.

use cgra_tv_check::elements::{self, Comparison};
use cgra_tv_import::aha::{Edit, Reading, Reference, Setting, Top};
use cgra_tv_infer::dependence::Fitter;
use cgra_tv_infer::probe::{Origin, Probe, Read, Target};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::{Memory, MemoryId, ScheduledNetlist, noise};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// An earlier design that differs in more numbers has another schedule, and is no guide.
const MAX_DIFFERENCES: usize = 32;
/// A broken rule counts as so many faults.
const RULE: usize = 4;

pub struct Search<'a> {
    reference: elements::Reference<'a>,
    top: &'a Top,
    prover: &'a Prover,
    /// The numbers of the reference, if it is a design.
    earlier: Vec<Setting>,
    /// The elements that were wrong are the last.
    targets: Vec<Target>,
    pub edits: Vec<Edit>,
}

/// The changes that are tried, from the cheapest and likeliest on.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// By one, or to what other tiles have.
    Near,
    Far,
    /// Beside another change of the same tile, and not in its place.
    Further,
}

/// How wrong a design is: on the latest wrong element, and on all targets. Both count its broken rules.
#[derive(Clone, Copy)]
struct Distance {
    latest: usize,
    total: usize,
}

/// One step of the search.
struct Round<'r> {
    search: &'r Search<'r>,
    reading: &'r Reading,
    counterparts: Vec<usize>,
    probe: Probe<'r>,
    /// Without the broken rules.
    present: Distance,
    /// Those that the latest wrong element depends on.
    reads: FxHashMap<MemoryId, Vec<(Read, Origin)>>,
    /// Many changes give that element the same words.
    by_origins: FxHashMap<(MemoryId, Vec<Origin>), usize>,
}

fn flaws(netlist: &ScheduledNetlist) -> usize {
    netlist.faults.len() + usize::from(netlist.caveat.is_some())
}

impl<'a> Search<'a> {
    pub fn new(given: Reference, reference: elements::Reference<'a>, top: &'a Top, prover: &'a Prover) -> Self {
        let settings = |earlier: &Top| {
            let reading = earlier.candidates(Reference::Nothing, None, prover).ok()?.usual.next()?.ok()?;
            Some(reading.settings().map(|(setting, _)| setting).collect())
        };
        let earlier =
            if let Reference::Design(earlier) = given { settings(earlier).unwrap_or_default() } else { Vec::new() };
        Self { reference, top, prover, earlier, targets: Vec::new(), edits: Vec::new() }
    }

    /// Changes the edits, with which `reading` is refuted at `element` or for a rule. `None` if nothing helps.
    pub fn improve(&mut self, reading: &Reading, element: Option<(usize, Int)>) -> Option<()> {
        let settings = reading.settings().collect_vec();
        let as_earlier = |(setting, _): &(Setting, _)| {
            let value = self.earlier.iter().find(|own| own.tile == setting.tile && own.is_like(setting))?.value;
            Some(Edit { setting: setting.clone(), value })
                .filter(|edit| value != setting.value && !self.edits.contains(edit))
        };
        let differences = settings.iter().filter_map(as_earlier).collect_vec();
        if (1..=MAX_DIFFERENCES).contains(&differences.len()) && self.targets.is_empty() {
            self.edits.extend(differences);
            return Some(());
        }
        let counterparts = self.add_targets(&reading.netlist, element)?;
        let mut round = Round::new(self, reading, counterparts);
        self.edits =
            [Reach::Near, Reach::Far, Reach::Further].into_iter().find_map(|reach| round.best(&settings, reach))?;
        Some(())
    }

    /// Gives the reference's array for each of the netlist.
    fn add_targets(&mut self, netlist: &ScheduledNetlist, element: Option<(usize, Int)>) -> Option<Vec<usize>> {
        let (comparison, fitter) =
            (Comparison::new(self.reference, netlist, self.prover).ok()?, Fitter::new(self.prover));
        let outputs =
            comparison.arrays.iter().enumerate().filter(|(_, array)| array.is_output && self.targets.is_empty());
        let spread = outputs.flat_map(|(number, array)| {
            let inside = [0, 1, 2].map(|turn| Int::from(noise(turn, 32)) % array.len());
            [0, array.len() - 1].into_iter().chain(inside).map(move |position| (number, position))
        });
        let target = |(array, position)| Target::new(array, position, comparison.expected(array, position, &fitter));
        let targets = spread.chain(element).map(target).collect_vec();
        self.targets.extend(targets);
        Some((0..netlist.arrays.len()).map(|array| comparison.counterpart(array)).collect())
    }

    /// The values to try for `setting`, from the nearest.
    fn values(&self, setting: &Setting, all: &[(Setting, Option<MemoryId>)], reach: Reach) -> Vec<i64> {
        let (own, others) = (setting.value, all.iter().map(|(other, _)| other).chain(&self.earlier));
        let mut values = vec![own - 1, own + 1];
        if reach == Reach::Near {
            let alike = others.filter(|other| other.is_like(setting)).map(|other| other.value);
            values.extend(alike.unique().sorted_by_key(|value| value.abs_diff(own)).take(4));
        } else {
            let beside =
                others.filter(|other| other.tile == setting.tile).map(|other| other.value).unique().collect_vec();
            let steps = (2..=16).chain([32, 64, 100, 128]).chain(beside.iter().copied());
            values.extend(
                steps.flat_map(|step| [own - step, own + step]).chain([0, own * 2, own / 2]).chain(beside.clone()),
            );
        }
        values.into_iter().filter(|&value| value != own).unique().sorted_by_key(|value| value.abs_diff(own)).collect()
    }

    /// The lists of edits to try for one tile, without its new one.
    fn bases(&self, tile: &str, reach: Reach) -> Vec<Vec<Edit>> {
        let own = self.edits.iter().filter(|edit| edit.setting.tile == tile).collect_vec();
        let without = |edit: &Edit| self.edits.iter().filter(|other| *other != edit).cloned().collect();
        match (own.is_empty(), reach == Reach::Further) {
            (true, false) | (false, true) => vec![self.edits.clone()],
            (true, true) => Vec::new(),
            (false, false) => own.into_iter().map(without).collect(),
        }
    }
}

impl<'r> Round<'r> {
    fn new(search: &'r Search, reading: &'r Reading, counterparts: Vec<usize>) -> Self {
        let mut probe = Probe::new(counterparts.clone(), search.prover);
        let mut distances =
            search.targets.iter().map(|target| probe.distance(&reading.netlist, None, target)).collect_vec();
        let total = distances.iter().map(|(distance, _)| distance).sum();
        let (latest, reads) = distances.pop().expect("a design has an output");
        let reads = reads.into_iter().map(|(memory, read, origin)| (memory, (read, origin))).into_group_map();
        let (present, reads) = (Distance { latest, total }, reads.into_iter().collect());
        Self { search, reading, counterparts, probe, present, reads, by_origins: FxHashMap::default() }
    }

    /// The edits that help most, if any do.
    fn best(&mut self, settings: &[(Setting, Option<MemoryId>)], reach: Reach) -> Option<Vec<Edit>> {
        let (search, mut best) = (self.search, None::<((isize, usize), Vec<Edit>)>);
        for (_, own) in &settings.iter().chunk_by(|(setting, memory)| (&setting.tile, memory)) {
            let own = own.collect_vec();
            let (tile, memory) = (&own[0].0.tile, own[0].1);
            let flaws = memory.and_then(|memory| self.reading.rebuilt(memory, &search.edits)).map(|own| own.flaws);
            if memory.is_some_and(|memory| flaws == Some(0) && !self.reads.contains_key(&memory)) {
                continue;
            }
            for base in search.bases(tile, reach) {
                let open = own.iter().filter(|(setting, _)| base.iter().all(|edit| edit.setting != *setting));
                let edits = open.flat_map(|(setting, _)| {
                    let values = search.values(setting, settings, reach).into_iter();
                    values.map(|value| Some(Edit { setting: setting.clone(), value }))
                });
                for edit in [None].into_iter().chain(edits).take_while(|_| !search.prover.timeout().is_zero()) {
                    let edits = base.iter().cloned().chain(edit).collect_vec();
                    let change = match memory.zip(flaws) {
                        Some((memory, flaws)) => self.change_in_memory(memory, flaws, &edits),
                        None => self.change_in_design(&edits),
                    };
                    let Some(rank) = change.map(|change| (change, edits.len())) else { continue };
                    best = best.filter(|(other, _)| *other <= rank).or(Some((rank, edits)));
                }
            }
        }
        best.map(|(_, edits)| edits)
    }

    /// By how much the total changes, if both it and the latest element get better.
    fn change(&self, flaws: [usize; 2], latest: usize, others: impl FnOnce() -> usize) -> Option<isize> {
        let [before, after] = flaws.map(|flaws| flaws * RULE * self.search.targets[0].fault_weight());
        (latest + after < self.present.latest + before).then_some(())?;
        Some((latest + others() + after) as isize - (self.present.total + before) as isize).filter(|&change| change < 0)
    }

    fn change_in_memory(&mut self, id: MemoryId, flaws: usize, edits: &[Edit]) -> Option<isize> {
        let rebuilt = self.reading.rebuilt(id, edits).filter(|own| own.flaws <= flaws)?;
        let (netlist, replaced) = (&self.reading.netlist, Some((id, &rebuilt.memory)));
        let (last, others) = self.search.targets.split_last()?;
        let key = (id, self.origins(id, &rebuilt.memory)?);
        let latest = *self.by_origins.entry(key).or_insert_with(|| self.probe.distance(netlist, replaced, last).0);
        self.change([flaws, rebuilt.flaws], latest, || 0)?;
        let others = others.iter().map(|target| self.probe.distance(netlist, replaced, target).0).sum();
        self.change([flaws, rebuilt.flaws], latest, || others)
    }

    /// What `memory` gives the reads of the latest element, unless it has more faults than the present one.
    fn origins(&self, id: MemoryId, memory: &Memory) -> Option<Vec<Origin>> {
        let reads = self.reads.get(&id).map_or(&[][..], Vec::as_slice);
        let is_bad = |origin: Origin| matches!(origin, Origin::Fault | Origin::Idle);
        let mut allowed = reads.iter().filter(|(_, origin)| is_bad(*origin)).count();
        let origin = |&(read, _): &(Read, Origin)| {
            let origin = self.probe.origin(memory, read);
            allowed = allowed.checked_sub(is_bad(origin).into())?;
            Some(origin)
        };
        reads.iter().map(origin).collect()
    }

    /// A port's schedule or a valid signal may move anything, so the whole design is read again.
    fn change_in_design(&self, edits: &[Edit]) -> Option<isize> {
        let netlist = self.reading.again(&self.search.top.edited(edits)).ok()?;
        let (mut probe, (last, others)) =
            (Probe::new(self.counterparts.clone(), self.search.prover), self.search.targets.split_last()?);
        let latest = probe.distance(&netlist, None, last).0;
        let others = || others.iter().map(|target| probe.distance(&netlist, None, target).0).sum();
        self.change([flaws(&self.reading.netlist), flaws(&netlist)], latest, others)
    }
}
