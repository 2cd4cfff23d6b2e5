//! How the objects of two functions are kept: in buffers of which element, or in which cells.
//!
//! The objects that both functions see get the same element, so it is chosen for the two at once.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_ir::program::Reach;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Offset, Site, has_pointers};
use super::layout::{Leaf, bytes_of};
use super::loops::{self, LoopPlan};
use super::moves::Moves;
use super::routines::Routine;
use super::usage::{Copied, Grain, Usage, Usages};
use crate::ir::{Op, Type};
use crate::semantics::convention::Signature;

/// An object of more bytes is kept in a buffer. One that holds pointers cannot be, so its limit is higher.
const MAX_BYTES_IN_CELLS: u64 = 512;
const MAX_BYTES_WITH_POINTERS: u64 = 4096;

#[derive(Clone)]
pub struct CellPlan {
    pub start: u64,
    pub bytes: u64,
    pub holds: Holds,
}

#[derive(Clone)]
pub enum Holds {
    Bits(u32),
    /// Into objects of these sites.
    Pointer(Vec<Site>),
}

/// For one of the two functions.
#[derive(Default)]
pub struct Plan {
    pub sites: BTreeMap<Site, Usage>,
    pub cells: FxHashMap<Site, Vec<CellPlan>>,
    /// By the op that `repeat` is given.
    pub loops: FxHashMap<*const Op, LoopPlan>,
    /// The addresses that are only compared or subtracted, and so can stay pointers.
    pub related: FxHashSet<usize>,
    /// The integers on the way to an aligned pointer, with its alignment.
    pub aligning: FxHashMap<usize, u64>,
    /// Whether either function may find that two loaded pointers have one address.
    pub relates_loaded: bool,
    /// The local objects of which no unwritten byte is ever read.
    pub initialised: BTreeSet<Site>,
    /// Whether it is the later function, and may see the address of a loaded pointer by loading it as an integer too.
    pub reads_pointers_as_numbers: bool,
}

/// For each of the two, with what either does to the caller's objects.
pub fn settled(flows: &[Flow; 2]) -> [Usages; 2] {
    let mut sides = flows.each_ref().map(Flow::usages);
    // Bytes have no type, so the caller may read them as integers, though other accesses are of floats.
    for (site, usage) in &mut sides[0].sites {
        usage.grain.is_raw = usage.takes_bytes && (site.is_callers() || usage.is_returned);
    }
    let shared =
        sides.iter().flat_map(|side| side.sites.keys()).filter(|site| site.is_callers()).cloned().collect_vec();
    for site in &shared {
        let [a, b] = sides.each_mut().map(|side| side.sites.entry(site.clone()).or_default());
        let (reach, descends) = (a.reach.max(b.reach), a.descends || b.descends);
        let is_compared = a.is_compared || b.is_compared;
        let alignment = a.alignment.into_iter().chain(b.alignment).min();
        for usage in [a, b] {
            (usage.reach, usage.descends, usage.alignment, usage.is_compared) =
                (reach, descends, alignment, is_compared);
            // Its words are found by their addresses, which must therefore be whole.
            usage.grain.limit(alignment.filter(|_| *site == Site::Loaded).map_or(64, u64::trailing_zeros));
        }
    }
    for site in with_exact_nans(flows, &sides) {
        sides[0].sites.entry(site).or_default().grain.is_raw = true;
    }
    let mut groups = shared.iter().map(|site| vec![(0, site.clone()), (1, site.clone())]).collect_vec();
    let mut returned = BTreeMap::<usize, Vec<_>>::new();
    for (side, Usages { copies, .. }) in sides.iter().enumerate() {
        groups.extend(copies.iter().map(|copy| copy.ends.iter().map(|(site, _)| (side, site.clone())).collect()));
        // The allocations that are returned are paired by their position among the pointers of the results.
        for end in flows[side].function.children().filter(|end| end.name.ends_with(".return")) {
            for (position, targets) in end.operands.iter().flat_map(|value| flows[side].all_targets(value)).enumerate()
            {
                let own = targets.into_keys().filter(|site| matches!(site, Site::Local(_)));
                returned.entry(position).or_default().extend(own.map(|site| (side, site)));
            }
        }
    }
    for group in returned.values() {
        let earlier = group.iter().filter(|(side, _)| *side == 0).filter_map(|(_, site)| sides[0].sites.get(site));
        let owed = earlier.map(|usage| usage.padding.unwrap_or(usage.owed_alignment)).max().unwrap_or(0);
        for (side, site) in group {
            sides[*side].sites.entry(site.clone()).or_default().owed_alignment = owed;
        }
    }
    groups.extend(returned.into_values());
    // A range of bytes has all their bits, which a store of an `i1` does not. A memref has only its elements.
    for (site, usage) in &mut sides[0].sites {
        let sets_bytes = usage.accesses.iter().any(|access| access.writes && access.leaf.is_none());
        usage.grain.shows_padding = sets_bytes && (site.is_callers() || usage.is_returned);
    }
    loop {
        let mut has_changed = false;
        for group in &groups {
            let grains = group.iter().filter_map(|(side, site)| Some(sides[*side].sites.get(site)?.grain));
            let common = grains.fold(Grain::default(), Grain::with);
            for (side, site) in group {
                let grain = &mut sides[*side].sites.entry(site.clone()).or_default().grain;
                has_changed |= grain.with(common) != *grain;
                *grain = grain.with(common);
            }
        }
        if !has_changed {
            return sides;
        }
    }
}

pub fn flows_of<'a>(pair: [&'a Op; 2]) -> [Flow<'a>; 2] {
    pair.map(|function| Flow::of(function, function.scope.as_deref()))
}

impl Plan {
    pub fn new(pair: [&Op; 2], side: usize) -> Self {
        let flows = flows_of(pair);
        let [earlier, later] = settled(&flows);
        let (flow, mut usages) = (&flows[side], if side == 0 { earlier } else { later });
        // An access whose offset wraps is then undefined. That asks more only of the later function, as memrefs do.
        if !flows[0].ops.iter().any(|op| has_pointers(op)) {
            usages.sites.values_mut().for_each(|usage| usage.reach = usage.reach.min(Reach::Near));
        }
        let pointers = pointer_offsets(&usages);
        let cells_of = |(site, usage): (&Site, &Usage)| {
            let own = pointers.get(site).cloned().unwrap_or_default();
            Some((site.clone(), cells(flow, &usages.copies, site, usage, &own)?))
        };
        let mut plan = Self {
            cells: usages.sites.iter().filter_map(cells_of).collect(),
            loops: loops::plans(flow),
            ..Self::default()
        };
        for &op in &flow.ops {
            match op.name.as_str() {
                "llvm.ptrtoint" if flow.idioms.is_only_related(op) => drop(plan.related.insert(op.results[0].number)),
                "llvm.inttoptr" if let Some(found) = flow.idioms.aligning(op) => {
                    let padding = usages.sites.get(&Site::Local(found.pointer.number)).and_then(|usage| usage.padding);
                    let integers = found.integers.iter().filter(|_| padding == Some(found.alignment));
                    plan.aligning.extend(integers.map(|&number| (number, found.alignment)));
                }
                _ => {}
            }
        }
        let relates_loaded = flows.iter().any(|flow| flow.ops.iter().any(|op| relates_loaded(flow, op)));
        let reads_pointers_as_numbers =
            side == 1 && usages.sites.iter().any(|(site, usage)| site.is_callers() && puns_pointers(usage));
        let initialised = usages.sites.iter().filter(|(site, usage)| is_initialised(flow, site, usage));
        let initialised = initialised.map(|(site, _)| site.clone()).collect();
        Self { sites: usages.sites, initialised, relates_loaded, reads_pointers_as_numbers, ..plan }
    }
}

/// Whether all of a local object is filled as soon as its life begins, and then written only by stores.
fn is_initialised(flow: &Flow, site: &Site, usage: &Usage) -> bool {
    let (&Site::Local(number), Some(size), false) = (site, usage.size, usage.escapes) else { return false };
    let touches = |op: &Op| flow.accesses(op).into_iter().filter(|access| access.site == *site).collect_vec();
    let fills = |op: &Op| {
        let has_bytes = match flow.routine(op) {
            Some(Routine::Copy) => flow.targets(&op.operands[1]).keys().all(|from| matches!(from, Site::Global(_))),
            routine => routine == Some(Routine::Set),
        };
        has_bytes && op.operands[0].number == number && flow.length_of(op) == Some(size as i64)
    };
    let begins = |op: &Op| match usage.starts_dead {
        true => op.name == "llvm.intr.lifetime.start" && flow.targets(&op.operands[0]).contains_key(site),
        false => op.results.iter().any(|result| result.number == number),
    };
    let is_filled = |rest: &[Op]| {
        let may_read = |op: &&Op| !op.blocks.is_empty() || flow.callee(op).is_some() || !touches(op).is_empty();
        rest.iter().find(may_read).is_some_and(fills)
    };
    let copies_in = |op: &Op| op.name != "llvm.store" && touches(op).iter().any(|access| access.writes);
    let mut blocks = flow.ops.iter().flat_map(|op| &op.blocks);
    flow.ops.iter().any(|op| begins(op))
        && blocks.all(|block| block.ops.iter().positions(begins).all(|at| is_filled(&block.ops[at + 1..])))
        && flow.ops.iter().all(|op| fills(op) || !copies_in(op))
}

/// Whether `op` may see the address of a loaded pointer, other than to test it for null.
fn relates_loaded(flow: &Flow, op: &Op) -> bool {
    ["llvm.icmp", "llvm.ptrtoint", "llvm.ptrtoaddr"].contains(&op.name.as_str())
        && op.operands.iter().any(|operand| flow.targets(operand).contains_key(&Site::Loaded))
        && !op.operands.iter().any(|operand| flow.targets(operand).keys().all(|site| *site == Site::Null))
}

/// Whether some bytes are loaded both as a pointer and as a number. What loaded pointers lead to may be of many types, so
/// there only a number of a pointer's size counts.
fn puns_pointers(usage: &Usage) -> bool {
    let loads = usage.accesses.iter().filter(|access| !access.writes && access.leaf.is_some());
    let (pointers, numbers): (Vec<_>, Vec<_>) = loads.partition(|access| access.leaf == Some(Leaf::Pointer));
    let mut numbers = numbers.into_iter().filter(|number| number.site != Site::Loaded || number.bytes == Some(8));
    numbers.any(|number| pointers.iter().any(|pointer| pointer.may_meet(number.offset, number.bytes)))
}

/// Whether the earlier function's caller has `site` as bytes, and not as the elements of a memref.
fn is_seen_as_bytes(earlier: &Flow, site: &Site, usage: &Usage) -> bool {
    let Signature { parameters, results } = Signature::of(earlier.function);
    match site {
        Site::Argument(at) => earlier.function.blocks[0].arguments.get(*at).is_some_and(|(_, origin)| {
            parameters.iter().any(|(name, given)| *given == Type::Pointer && origin.name.as_ref() == Some(name))
        }),
        Site::Global(name) => {
            earlier.module.and_then(|module| module.symbol(name)).is_some_and(|own| own.name == "llvm.mlir.global")
        }
        Site::Loaded => true,
        _ => usage.is_returned && results.iter().any(|given| given.pointers() > 0),
    }
}

/// The sites where the caller is owed the very bits of a NaN: one that the earlier function only moves there, or one that
/// was there before and that the later may rewrite. To do so unseen, it must read the object or compare its address.
fn with_exact_nans(flows: &[Flow; 2], sides: &[Usages; 2]) -> Vec<Site> {
    let moves = LazyCell::new(|| flows.each_ref().map(Moves::of));
    let is_exact = |site: &&Site| {
        let (old, new) = (&sides[0].sites[*site], sides[1].sites.get(*site).filter(|_| site.is_callers()));
        let may_look = |new: &Usage| new.escapes || new.is_compared || new.accesses.iter().any(|access| !access.writes);
        let has_floats = new.map_or(old.grain, |new| new.grain.with(old.grain)).element().format().is_some();
        (has_floats || new.is_some_and(|new| new.takes_bytes))
            && is_seen_as_bytes(&flows[0], site, old)
            && (moves[0].may_store_exact_nan(site) || new.is_some_and(may_look) && moves[1].writes_to(site))
    };
    sides[0].sites.keys().filter(is_exact).cloned().collect()
}

/// The offsets at which so many bytes of a small object may be accessed.
fn starts(offset: Offset, bytes: u64, size: u64) -> impl Iterator<Item = u64> {
    let first = u64::try_from(offset.residue).ok();
    let all =
        std::iter::successors(first, move |start| start.checked_add(offset.modulus).filter(|_| offset.modulus > 0));
    all.take_while(move |start| start.saturating_add(bytes) <= size.min(MAX_BYTES_WITH_POINTERS))
}

/// Where the local objects of each site hold pointers, also those that are only copied.
fn pointer_offsets(Usages { sites, copies }: &Usages) -> BTreeMap<Site, BTreeSet<u64>> {
    let mut found = BTreeMap::<Site, BTreeSet<u64>>::new();
    for (site, usage) in sites {
        let own = usage.accesses.iter().filter(|access| access.leaf == Some(Leaf::Pointer));
        found.insert(site.clone(), own.flat_map(|access| starts(access.offset, 8, usage.size.unwrap_or(0))).collect());
    }
    loop {
        let mut has_grown = false;
        for Copied { ends: [a, b], bytes } in copies {
            for ((from, start), (to, end)) in [(a, b), (b, a)] {
                let (Some(start @ 0..), Some(end @ 0..), Some(bytes)) = (start.known(), end.known(), bytes) else {
                    continue;
                };
                let inside = found.get(from).into_iter().flatten().filter_map(|at| at.checked_sub(start as u64));
                let size = sites.get(to).and_then(|usage| usage.size).unwrap_or(0).min(MAX_BYTES_WITH_POINTERS);
                let moved = inside.filter(|at| at + 8 <= *bytes).map(|at| at + end as u64).filter(|at| at + 8 <= size);
                for at in moved.collect_vec() {
                    has_grown |= found.entry(to.clone()).or_default().insert(at);
                }
            }
        }
        if !has_grown {
            return found;
        }
    }
}

/// `None` for an object that is kept in a buffer. Each access covers whole cells.
fn cells(
    flow: &Flow,
    copies: &[Copied],
    site: &Site,
    usage: &Usage,
    pointers: &BTreeSet<u64>,
) -> Option<Vec<CellPlan>> {
    let size =
        usage.size.filter(|_| matches!(site, Site::Local(_)) && !usage.is_returned && usage.padding.is_none())?;
    let is_fixed = |access: &super::usage::Access| access.offset.known().is_some() && access.bytes.is_some();
    let fits = match pointers.is_empty() {
        true => size <= MAX_BYTES_IN_CELLS && !usage.escapes && usage.accesses.iter().all(is_fixed),
        false => {
            size <= MAX_BYTES_WITH_POINTERS
                && usage.accesses.iter().all(|access| access.leaf.is_some() || is_fixed(access))
        }
    };
    if !fits {
        return None;
    }
    let is_in_pointer = |at: u64| pointers.range(at.saturating_sub(7)..at).next().is_some();
    let (mut cuts, mut widths) = (BTreeSet::from([0, size]), BTreeMap::new());
    cuts.extend(pointers.iter().flat_map(|&start| [start, start + 8]));
    for access in &usage.accesses {
        let bytes = access.bytes?;
        for start in starts(access.offset, bytes, size) {
            cuts.extend([start, start + bytes]);
            if let Some(Leaf::Scalar(scalar)) = access.leaf {
                let is_padded = !scalar.width().is_multiple_of(8);
                let clashes = pointers.range(start.saturating_sub(7)..start + bytes).next().is_some()
                    || is_padded && *widths.entry(start).or_insert(scalar.width()) != scalar.width();
                // At an offset that is not known, a cell of another kind would be passed over.
                if (clashes || is_padded) && !is_fixed(access) || clashes && !usage.accesses.iter().all(is_fixed) {
                    return None;
                }
            }
        }
    }
    // Both ends of a copy have one grain, and poison must not spread from one of its words to the next.
    let unit = bytes_of(usage.grain.element());
    for Copied { ends, bytes } in copies {
        for (_, offset) in ends.iter().filter(|(end, _)| end == site) {
            let start = u64::try_from(offset.residue).unwrap_or(size);
            let inside = (start..start.saturating_add((*bytes)?).min(size)).step_by(unit as usize);
            cuts.extend(inside.filter(|&at| !is_in_pointer(at)));
        }
    }
    let cell = |(start, end): (u64, u64)| {
        let holds = match widths.get(&start) {
            _ if pointers.contains(&start) => {
                Holds::Pointer(flow.stored_at(site, Offset::exact(start as i64)).into_keys().collect())
            }
            Some(&width) if u64::from(width.div_ceil(8)) == end - start => Holds::Bits(width),
            _ => Holds::Bits(8 * (end - start) as u32),
        };
        CellPlan { start, bytes: end - start, holds }
    };
    let is_whole =
        !cuts.iter().any(|&at| is_in_pointer(at)) && (widths.is_empty() || usage.accesses.iter().all(is_fixed));
    is_whole.then(|| cuts.iter().copied().tuple_windows().map(cell).collect())
}
