//! The promises that some accesses do not meet: type-based alias analysis, alias scopes, and `noalias` in a callee.
//!
//! The later function may make one where the earlier makes it of the same accesses. A counterexample has the caller's
//! objects apart, so it can break one only within an object.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::conduct::Conduct;
use super::survey::{Site, Survey};
use crate::ir::{Attribute, Op};
use crate::semantics::pointer::flow::{self, Flow, Offset};
use crate::semantics::pointer::loops::natural_loops;
use crate::semantics::pointer::usage::Access;

const SCOPES: [&str; 3] = ["alias_scopes", "noalias_scopes", "scope"];

/// An access, and the op that makes it.
type Made<'a> = (Access, &'a Op);

fn accesses<'a>(conduct: &Conduct<'a>) -> Vec<Made<'a>> {
    conduct
        .flow
        .ops
        .iter()
        .flat_map(|&op| conduct.flow.accesses(op).into_iter().map(move |access| (access, op)))
        .collect()
}

fn tag(op: &Op) -> Option<&Attribute> {
    op.attribute("tbaa")
}

/// Of a tag: the type of the whole object, and that of the word.
fn types(op: &Op) -> Option<(&str, &str)> {
    let Attribute::List(tags) = tag(op)? else { return None };
    let [Attribute::Other(text)] = &tags[..] else { return None };
    text.split_once("base_type = ")?.1.rsplit_once(", offset = ")?.0.split_once(", access_type = ")
}

/// Whether the tags of two ops let them meet.
fn may_alias(a: &Op, b: &Op) -> bool {
    let is_any = |op: &Op| {
        let first_name = |(_, word): (&str, &str)| word.split('"').nth(1) == Some("omnipotent char");
        tag(op).is_none() || types(op).is_some_and(first_name)
    };
    let is_within = |((whole, word), (other_whole, other))| word == other && (whole == word || other_whole == other);
    tag(a) == tag(b) || is_any(a) || is_any(b) || types(a).zip(types(b)).is_some_and(is_within)
}

/// Whether the two may be to one byte of one object. Two loaded pointers may be any distance apart.
fn may_meet(a: &Access, b: &Access) -> bool {
    a.site == b.site && a.may_meet(if a.site == flow::Site::Loaded { Offset::ANY } else { b.offset }, b.bytes)
}

fn is_tag_broken((access, op): &Made, all: &[Made]) -> bool {
    all.iter().any(|(other, by)| (access.writes || other.writes) && may_meet(access, other) && !may_alias(op, by))
}

/// The site as the other function knows it, to which all local ones are alike.
fn shared(site: &flow::Site) -> flow::Site {
    if let flow::Site::Local(_) = site { flow::Site::Local(0) } else { site.clone() }
}

/// What tells an access from others.
fn outline(access: &Access) -> (flow::Site, bool, Offset, Option<u64>) {
    (shared(&access.site), access.writes, access.offset, access.bytes)
}

/// The accesses to a site with their tags. Only those that look alike stay in their order.
fn tagged(all: &[Made], site: &flow::Site) -> Vec<String> {
    let own = all.iter().filter(|(access, _)| shared(&access.site) == shared(site));
    let sorted = own.sorted_by_key(|(access, _)| outline(access));
    sorted.map(|(access, op)| format!("{:?}", (outline(access), tag(op)))).collect()
}

/// Which of the objects that it is given the callee of `site` reads and writes.
fn touched(survey: &Survey, site: &Site) -> BTreeSet<(flow::Site, bool)> {
    let callee = survey.module.zip(site.symbol()).and_then(|(module, name)| module.symbol(name));
    let usages = callee.map(|callee| Flow::of(callee, survey.module).usages()).unwrap_or_default();
    let all = usages.sites.into_values().flat_map(|usage| usage.accesses);
    all.filter(|access| access.site.is_callers()).map(|access| (access.site, access.writes)).collect()
}

fn scopes(op: &Op) -> Vec<(&str, crate::identity::Digest)> {
    op.spelt().filter(|(name, _)| SCOPES.contains(name)).map(|(name, spelling)| (name, spelling.digest)).collect()
}

/// Whether an overlap of its arguments may break a promise that `function` makes of its accesses.
pub fn limits_overlap(function: &Op) -> bool {
    let tagged =
        function.all_ops().filter(|op| tag(op).is_some()).unique_by(|op| format!("{:?}", tag(op))).collect_vec();
    let has_noalias =
        |op: &Op| (0..op.values().count()).any(|at| op.parameter_attribute("arg_attrs", at, "llvm.noalias").is_some());
    tagged.iter().array_combinations().any(|[a, b]| !may_alias(a, b))
        || function.all_ops().any(|op| !scopes(op).is_empty() || !std::ptr::eq(op, function) && has_noalias(op))
}

/// For each argument of the callee that `site` is about, the sites that it may point into.
fn passed(survey: &Survey, site: &Site) -> Option<Vec<Vec<(flow::Site, Offset)>>> {
    let (conduct, callee) = (survey.conduct(), survey.module?.symbol(site.symbol()?)?);
    Some(
        callee
            .blocks
            .first()?
            .arguments
            .iter()
            .map(|(value, _)| conduct.flow.targets(value).into_iter().collect())
            .collect(),
    )
}

pub struct Overlaps<'a> {
    survey: &'a Survey<'a>,
    accesses: Vec<Made<'a>>,
}

impl<'a> Overlaps<'a> {
    pub fn of(survey: &'a Survey<'a>) -> Self {
        Self { survey, accesses: accesses(&survey.conduct()) }
    }

    fn made_by(&self, op: &Op) -> impl Iterator<Item = &Made<'a>> {
        self.accesses.iter().filter(move |(_, own)| std::ptr::eq(*own, op))
    }

    /// Whether a run of `earlier` that keeps its promises leads to one that keeps this.
    pub fn is_implied(&self, site: &Site, earlier: &Overlaps) -> bool {
        if site.name == "llvm.noalias" {
            let is_same = |other: &Site| {
                (other.symbol(), other.parameter, other.name) == (site.symbol(), site.parameter, site.name)
            };
            let [old, new] = [earlier.survey, self.survey].map(|survey| {
                let alike = |own: Vec<(flow::Site, Offset)>| {
                    own.iter().map(|(site, at)| (shared(site), *at)).sorted().collect_vec()
                };
                Some((passed(survey, site)?.into_iter().map(alike).collect_vec(), are_apart(survey, site)))
            });
            return earlier.survey.promises.iter().any(|(_, other)| is_same(other))
                && old.is_some()
                && old == new
                && touched(self.survey, site).is_subset(&touched(earlier.survey, site));
        } else if site.name != "tbaa" {
            let is_alone = |site: &flow::Site| match *site {
                flow::Site::Argument(at) => {
                    self.survey.function.parameter_attribute("arg_attrs", at, "llvm.noalias").is_some()
                }
                _ => matches!(site, flow::Site::Local(_)),
            };
            if self.keeps_scopes(site.op, &is_alone) {
                return true;
            }
            return earlier.scoped() == self.scoped() && !super::is_call(site.op);
        }
        let is_covered = |made @ (access, op): &Made| {
            let is_near = |(old, _): &&Made| old.site == access.site && old.may_meet(access.offset, access.bytes);
            let old = earlier.accesses.iter().filter(is_near).collect_vec();
            let is_plain = match access.site {
                flow::Site::Local(_) => !is_tag_broken(made, &self.accesses),
                _ => {
                    old.iter().any(|(old, _)| old.writes || !access.writes)
                        && old.iter().all(|(_, by)| tag(by) == tag(op))
                }
            };
            is_plain || tagged(&earlier.accesses, &access.site) == tagged(&self.accesses, &access.site)
        };
        !super::is_call(site.op) && self.made_by(site.op).all(is_covered)
    }

    /// The accesses that have scopes, as `tagged` has them. A scope begins anew at its declaration, so for each of those,
    /// how many loops are around it.
    fn scoped(&self) -> Vec<String> {
        let own = self.accesses.iter().filter(|(_, op)| !scopes(op).is_empty());
        let sorted = own.sorted_by_key(|(access, _)| outline(access));
        let conduct = self.survey.conduct();
        let declared = conduct.flow.ops.iter().filter(|op| op.attribute("scope").is_some()).map(|declaration| {
            let holds = |op: &Op| op.walk().any(|inner| std::ptr::eq(inner, *declaration));
            let loops = |owner: &&Op| {
                let cycles = natural_loops(owner).into_iter();
                cycles.filter(|own| own.blocks.iter().flat_map(|block| &block.ops).any(holds)).count()
                    + usize::from(["scf.for", "scf.while", "affine.for"].contains(&&*owner.name) && holds(owner))
            };
            format!("{:?} {}", scopes(declaration), conduct.flow.ops.iter().map(loops).sum::<usize>())
        });
        sorted.map(|(access, op)| format!("{:?}", (outline(access), scopes(op)))).chain(declared.sorted()).collect()
    }

    /// Whether no access of `op` meets one that a scope tells it from. An object that `is_alone` overlaps no other.
    fn keeps_scopes(&self, op: &Op, is_alone: &dyn Fn(&flow::Site) -> bool) -> bool {
        let excludes = |a: &Op, b: &Op| match (a.attribute("alias_scopes"), b.attribute("noalias_scopes")) {
            (Some(Attribute::List(own)), Some(Attribute::List(others))) => {
                own.iter().any(|scope| others.contains(scope))
            }
            _ => false,
        };
        let is_kept = |((a, _), (b, by)): (&Made, &Made)| {
            let is_known = [a, b].iter().all(|access| access.site != flow::Site::Unknown);
            let are_apart = if a.site == b.site { !may_meet(a, b) } else { is_alone(&a.site) || is_alone(&b.site) };
            !a.writes && !b.writes || is_known && are_apart || !excludes(op, by) && !excludes(by, op)
        };
        !super::is_call(op) && self.made_by(op).all(|own| self.accesses.iter().all(|other| is_kept((own, other))))
    }

    /// Whether every run keeps it in which the caller's objects are apart.
    pub fn holds_apart(&self, site: &Site) -> bool {
        match site.name {
            "llvm.noalias" => are_apart(self.survey, site),
            _ if super::is_call(site.op) => false,
            "tbaa" => !self.made_by(site.op).any(|made| is_tag_broken(made, &self.accesses)),
            _ => self.keeps_scopes(site.op, &|_| true),
        }
    }
}

/// Whether a callee has no other way to the objects of the argument that `site` is on.
fn are_apart(survey: &Survey, site: &Site) -> bool {
    let (Some(all), Some(("arg_attrs", position))) = (passed(survey, site), site.parameter) else { return false };
    let (conduct, others) = (survey.conduct(), all.iter().enumerate().filter(|&(at, _)| at != position));
    let is_alone = |(own, _): &(flow::Site, Offset)| {
        let is_in = |holder: &flow::Site| conduct.flow.stored_at(holder, Offset::ANY).contains_key(own);
        matches!(own, flow::Site::Argument(_) | flow::Site::Local(_))
            && others.clone().flat_map(|(_, sites)| sites).all(|(other, _)| other != own && !is_in(other))
    };
    all.get(position).is_some_and(|own| own.iter().all(is_alone))
}
