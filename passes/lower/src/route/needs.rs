//! What a design needs of the array, and which lines of its source need that.

use std::cmp::Reverse;
use std::fmt;

use cgra_tv_dialects::design::{Design, Node};
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::error::Place;
use itertools::Itertools;

use super::Site;
use crate::graph::live_order;

const MAX_LINES_IN_MESSAGE: usize = 5;

/// Of one kind of site.
pub struct Need {
    /// In the plural.
    pub what: String,
    pub needed: usize,
    pub present: usize,
    /// Those that take the most come first.
    pub lines: Vec<(Place, usize)>,
}

/// Before the memory stage, an application's memories are not among them.
pub fn needs(design: &Design, architecture: &Architecture) -> Vec<Need> {
    let nodes = live_order(design).unwrap_or_default().into_iter().map(|node| &design.nodes[node]);
    // The ports of a plan's kernels are not those of the host.
    let is_known = |site: &Site| design.plan.is_none() || !matches!(site, Site::Input(_) | Site::Output(_));
    let by_site = nodes.filter_map(|node| Some((Site::of(node).filter(is_known)?, node))).into_group_map();
    let need = |(&site, cores): (&Site, &Vec<&Node>)| {
        let banks = by_site.get(&Site::GlobalBuffer).filter(|_| site.yields_to_global_buffer()).map_or(0, Vec::len);
        let lines = cores.iter().map(|core| Place { column: 0, ..core.origin.place.clone() }).counts().into_iter();
        Need {
            what: site.plural(),
            needed: cores.len() + banks,
            present: architecture.tiles(site.core()).count(),
            lines: lines.sorted_by_key(|(place, count)| (Reverse(*count), place.file.clone(), place.line)).collect(),
        }
    };
    by_site.iter().sorted_by_key(|(site, _)| **site).map(need).collect()
}

impl Need {
    pub fn is_short(&self) -> bool {
        self.needed > self.present
    }
}

impl fmt::Display for Need {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "it needs {} {}, and the array has {}", self.needed, self.what, self.present)?;
        let mut greatest = self.lines.iter().take(MAX_LINES_IN_MESSAGE);
        greatest.try_for_each(|(Place { file, line, .. }, count)| write!(out, "\n  {count} for {file}:{line}"))
    }
}
