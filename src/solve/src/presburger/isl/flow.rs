//! Array dataflow analysis.

use std::ffi::{c_int, c_void};

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, LoopId};
use itertools::Itertools;

use super::memo::{Key, remembered};
use super::{Map, Raw, answer};

type Order = extern "C" fn(*const c_void, *const c_void) -> c_int;

unsafe extern "C" {
    fn isl_access_info_alloc(sink: Raw, place: *const c_void, order: Order, sources: c_int) -> Raw;
    fn isl_access_info_add_source(info: Raw, source: Raw, must: c_int, place: *const c_void) -> Raw;
    fn isl_access_info_compute_flow(info: Raw) -> Raw;
    fn isl_flow_foreach(flow: Raw, each: extern "C" fn(Raw, c_int, *const c_void, Raw) -> c_int, found: Raw) -> c_int;
    fn isl_flow_get_no_source(flow: Raw, must: c_int) -> Raw;
    fn isl_flow_free(flow: Raw) -> Raw;
}

/// An access in the text of a program. The first dimensions of its instances count its loops.
pub struct Site<'a> {
    pub loops: &'a [LoopId],
    pub position: AccessId,
    /// From its instances.
    pub cells: Map,
}

impl Site<'_> {
    /// Twice the loops that they share, and one more if this one stands before the other.
    fn order(&self, other: &Site) -> c_int {
        let shared = self.loops.iter().zip(other.loops).take_while(|(a, b)| a == b).count();
        2 * shared as c_int + c_int::from(self.position < other.position)
    }
}

#[derive(Clone)]
struct Flow {
    status: c_int,
    /// By the position of a store among those given.
    written: Vec<(usize, Map)>,
    unwritten: Map,
}

extern "C" fn order(first: *const c_void, second: *const c_void) -> c_int {
    // SAFETY: isl hands back the sites of `flow`.
    let [first, second]: [&Site; 2] = [first, second].map(|site| unsafe { &*site.cast() });
    first.order(second)
}

extern "C" fn collect(dependence: Raw, _: c_int, store: *const c_void, found: Raw) -> c_int {
    // SAFETY: isl hands back a site and the vector of `flow`, and gives the map away.
    unsafe { (*found.cast::<Vec<(AccessId, Map)>>()).push(((*store.cast::<Site>()).position, Map::new(dependence))) };
    0
}

fn flow(load: &Site, stores: &[Site]) -> Flow {
    let (mut found, place) = (Vec::<(AccessId, Map)>::new(), |site: &Site| std::ptr::from_ref(site).cast());
    // SAFETY: the sites and the vector outlive the flow.
    let (status, unwritten) = unsafe {
        let info = isl_access_info_alloc(load.cells.given(), place(load), order, stores.len() as c_int);
        let info = stores
            .iter()
            .fold(info, |info, store| isl_access_info_add_source(info, store.cells.given(), 1, place(store)));
        let flow = isl_access_info_compute_flow(info);
        let status = isl_flow_foreach(flow, collect, (&raw mut found).cast());
        let unwritten = Map::new(isl_flow_get_no_source(flow, 1));
        isl_flow_free(flow);
        (status, unwritten)
    };
    let position = |number| stores.iter().position(|store| store.position == number).expect("isl names a given store");
    Flow { status, written: found.into_iter().map(|(store, map)| (position(store), map)).collect(), unwritten }
}

/// For each store, it maps the instances of `load` that read it to the instance that they read. The last map gives the cells
/// that the other instances read, which nothing has written.
pub fn last_stores(load: &Site, stores: &[Site]) -> Result<(Vec<(AccessId, Map)>, Map)> {
    let sites = [load].into_iter().chain(stores).collect_vec();
    let outline = |site: &&Site| (site.cells.1, sites.iter().map(|other| site.order(other)).collect());
    let has_succeeded = |flow: &Flow| flow.status >= 0 && flow.unwritten.exists();
    let Flow { status, written, unwritten } =
        remembered(Key::Flow(sites.iter().map(outline).collect()), || flow(load, stores), has_succeeded);
    let written = written.into_iter().map(|(at, map)| (stores[at].position, map.reversed()));
    answer(status).map(|_| (written.collect(), unwritten))
}
