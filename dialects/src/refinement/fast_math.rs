//! Fast-math flags: what the prover may regroup, and which uses of their room are worth an attempt at a proof.
//!
//! `reassoc` on all the earlier sums, or on all its products, states what `--assume reassociation` grants. The rest is
//! guesswork from the operations that each side runs. [`Latitude`] says why no guess can give a wrong proof.

use std::rc::Rc;

use cgra_tv_check::refinement::{Functions, Query, store_order};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::FastMath;
use cgra_tv_ir::program::Finish;
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Regrouping;
use itertools::Itertools;

use super::Pair;
use crate::semantics::{Folding, Fusing, Latitude, Reciprocals, Rewrites, Site, fast_math};

/// The operations of one run of each side, with one iteration for each loop.
struct Survey {
    sites: [Vec<Site>; 2],
    /// Whether the earlier side has something that its flags let it fold, and the later seems to have less.
    can_fold: bool,
    earlier: Finish,
}

impl Pair<'_> {
    /// The flags that leave room on some op of a side.
    pub(super) fn room(&self, side: Side) -> FastMath {
        self.functions[side].all_ops().map(fast_math).collect::<FastMath>() & FastMath::ROOM
    }

    fn survey(&self, query: &Query) -> Result<Survey> {
        let (t, reading) = (&Terms::default(), &self.reading.surveying(self.functions[Later]));
        let (pair, interface) = (Pair { reading, ..*self }, &self.interface(t, query.caller, &|_| None)?);
        let order = store_order(&pair, interface);
        let record = |side| pair.record(side, t, interface, Some(&order), query.prover.deadline());
        let earlier = record(Earlier)?.finish;
        record(Later)?;
        let (sites, folds) = reading.surveyed();
        let has_shrunk = folds[Earlier] > folds[Later] || sites[Earlier].len() > sites[Later].len();
        Ok(Survey { sites, can_fold: folds[Earlier] > 0 && has_shrunk, earlier })
    }

    /// What the prover may regroup. It then takes no notice of flags, so the later ops may have only those of all the earlier.
    pub(super) fn regrouping(&self, query: &Query, assumptions: &Assumptions) -> Regrouping {
        let is_granted = assumptions.grants(Assumption::Reassociation);
        let has_other_room = !(self.room(Later) - FastMath::REASSOC).is_empty();
        if is_granted && !has_other_room {
            return Regrouping::ALL;
        } else if !is_granted && !self.room(Earlier).has(FastMath::REASSOC) {
            return Regrouping::default();
        }
        let Ok(survey) = self.survey(query) else { return Regrouping::default() };
        let is_covered = |kind: &str| {
            let needed = survey.union(Later, kind) - FastMath::REASSOC;
            survey.of_kind(Earlier, kind).all(|site| site.room.has(needed))
        };
        Regrouping {
            sums: (is_granted || survey.earlier.may_regroup_sums) && is_covered("add"),
            products: (is_granted || survey.earlier.may_regroup_products) && is_covered("mul"),
        }
    }

    /// Why nothing is proved, if the later side has room of a kind that the earlier has nowhere.
    pub(super) fn added_room(&self, query: &Query) -> Option<Error> {
        let mut allowed = self.room(Earlier) | FastMath::PROMISES;
        if query.prover.regroups() {
            allowed = allowed | FastMath::REASSOC;
        }
        if allowed.has_any(FastMath::CONTRACT | FastMath::REASSOC) {
            allowed = allowed | FastMath::UNFUSED;
        }
        let added = self.functions[Later].all_ops().map(|op| (op, fast_math(op) - allowed));
        let (op, flags) =
            added.filter(|(_, flags)| !flags.is_empty()).max_by_key(|&(_, flags)| flags != FastMath::REASSOC)?;
        let names = (flags - FastMath::UNFUSED).names().join(", ");
        let reason = match flags {
            FastMath::REASSOC => {
                let cause = "the later function may regroup more than the earlier";
                return Some(Assumption::Reassociation.needed(op.place(), cause));
            }
            FastMath::UNFUSED => {
                format!("{} may or may not be fused, and the earlier function has no such choice", op.name)
            }
            _ => format!("this {} has fast-math flags that no op of the earlier function has: {names}", op.name),
        };
        Some(Error::unmodelled(op.place(), reason))
    }

    /// The likeliest first. There are none if no flag leaves room.
    pub(super) fn latitudes(&self, query: &Query) -> Vec<Rc<Latitude>> {
        if (self.room(Earlier) | self.room(Later)).is_empty() {
            return Vec::new();
        }
        let as_written = Latitude {
            regrouping: query.prover.regrouped(),
            unused: FastMath::ROOM - self.room(Later),
            ..Latitude::default()
        };
        let Ok(survey) = self.survey(query) else { return vec![as_written.into()] };
        let matched = survey.matched(as_written.clone());
        let is_changed = |side: Side| {
            let room = |latitude: &Latitude, site: &Site| latitude.room(side, &site.kind, site.number, site.room);
            survey.sites[side].iter().any(|site| room(&matched, site) != room(&as_written, site))
        };
        let has_mixed_flags = survey.sites[Later].iter().any(|site| site.room != survey.union(Later, &site.kind));
        let other = (has_mixed_flags && Side::BOTH.into_iter().any(is_changed)).then_some(as_written);
        let rewritten = survey.rewrites().into_iter().map(|rewrites| Latitude { rewrites, ..matched.clone() });
        rewritten.chain(other).map(Rc::new).collect()
    }
}

impl Survey {
    fn of_kind(&self, side: Side, kind: &str) -> impl Iterator<Item = &Site> {
        self.sites[side].iter().filter(move |site| site.kind == kind)
    }

    fn union(&self, side: Side, kind: &str) -> FastMath {
        self.of_kind(side, kind).map(|site| site.room).collect()
    }

    /// `latitude`, with the earlier ops as like the later as their flags allow. Where each has all the room of any later op
    /// of its kind, both sides use just that. Otherwise ops of one kind are paired in order, if there are as many.
    fn matched(&self, mut latitude: Latitude) -> Latitude {
        // A rewrite may bring in the first three.
        let kinds = self.sites.iter().flatten().map(|site| site.kind.as_str());
        for kind in ["add", "mul", "fma"].into_iter().chain(kinds).unique() {
            let level = latitude.beside_regrouping(kind, self.union(Later, kind));
            let [earlier, later] = Side::BOTH.map(|side| self.of_kind(side, kind).collect_vec());
            if earlier.iter().all(|site| site.room.has(level)) {
                latitude.levels.insert(kind.into(), level);
                continue;
            }
            let limit = |position: usize| if earlier.len() == later.len() { later[position].room } else { level };
            let limits = earlier.iter().enumerate().map(|(position, site)| (site.number, limit(position)));
            latitude.limits.insert(kind.into(), limits.collect());
        }
        latitude
    }

    /// Every combination of the rewrites that may apply. Those come first that the numbers of ops suggest.
    fn rewrites(&self) -> Vec<Rewrites> {
        let growth = |kind: &str| self.of_kind(Later, kind).count().cmp(&self.of_kind(Earlier, kind).count());
        let allows = |kind: &str, flag: FastMath| self.union(Earlier, kind).has(flag);
        let has_later = |kind: &str| self.of_kind(Later, kind).next().is_some();

        let mut folds =
            if self.can_fold { vec![Folding::None, Folding::All, Folding::Some] } else { vec![Folding::None] };
        if self.sites[Later].len() < self.sites[Earlier].len() {
            folds.rotate_left(1);
        }
        let mut fusings = vec![Fusing::Keep];
        if allows("add", FastMath::CONTRACT) && allows("mul", FastMath::CONTRACT) && has_later("fma") {
            fusings.extend([Fusing::Fuse(0), Fusing::Fuse(1)]);
            fusings.rotate_left(usize::from(growth("fma").is_gt()));
        }
        if allows("fma", FastMath::UNFUSED) && has_later("mul") {
            fusings.insert(if growth("fma").is_lt() { 0 } else { fusings.len() }, Fusing::Split);
        }
        let mut reciprocals = vec![Reciprocals::None];
        if allows("div", FastMath::ARCP) && has_later("mul") {
            let likelier = [Reciprocals::OfConstants, Reciprocals::All];
            reciprocals.extend(if growth("div").is_lt() { likelier } else { [likelier[1], likelier[0]] });
            reciprocals.rotate_left(usize::from(growth("mul").is_gt()));
        }
        let all = itertools::iproduct!(0..folds.len(), 0..fusings.len(), 0..reciprocals.len());
        let rewrites = |(a, b, c): (usize, usize, usize)| Rewrites {
            folding: folds[a],
            fusing: fusings[b],
            reciprocals: reciprocals[c],
        };
        all.sorted_by_key(|&(a, b, c)| a + b + c).map(rewrites).collect()
    }
}
