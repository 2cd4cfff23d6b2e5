//! Sets of integer points, relations and piecewise affine functions: the copy of isl in LLVM's library.
//!
//! A step that fails or runs out of effort gives a null object, and so does all that is made from it. Only a
//! question can tell, and it then has no answer.
#![allow(unsafe_code)]

mod script;

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{AccessId, LoopId};

use crate::{OUT_OF_TIME, Prover, Status};

type Raw = *mut c_void;

/// Allocations and pivots between two questions: a few seconds.
const EFFORT: c_ulong = 4_000_000;
const CONTINUE_ON_ERROR: c_int = 1;
/// `isl_dim_set`, which is also `isl_dim_out`.
const SET_DIMENSION: c_int = 3;

unsafe extern "C" {
    fn isl_ctx_alloc() -> Raw;
    fn isl_options_set_on_error(context: Raw, mode: c_int) -> c_int;
    fn isl_ctx_set_max_operations(context: Raw, count: c_ulong);
    fn isl_ctx_reset_operations(context: Raw);
    fn isl_set_is_empty(set: Raw) -> c_int;
    fn isl_set_is_subset(set: Raw, other: Raw) -> c_int;
    fn isl_map_is_equal(map: Raw, other: Raw) -> c_int;
    fn isl_set_add_dims(set: Raw, kind: c_int, count: c_uint) -> Raw;
    fn isl_set_dim_min_val(set: Raw, position: c_int) -> Raw;
    fn isl_set_dim_max_val(set: Raw, position: c_int) -> Raw;
    fn isl_set_affine_hull(set: Raw) -> Raw;
    fn isl_set_sample(set: Raw) -> Raw;
    fn isl_set_from_basic_set(set: Raw) -> Raw;
    fn isl_access_info_alloc(sink: Raw, place: *const c_void, order: Order, sources: c_int) -> Raw;
    fn isl_access_info_add_source(info: Raw, source: Raw, must: c_int, place: *const c_void) -> Raw;
    fn isl_access_info_compute_flow(info: Raw) -> Raw;
    fn isl_flow_foreach(flow: Raw, each: extern "C" fn(Raw, c_int, *const c_void, Raw) -> c_int, found: Raw) -> c_int;
    fn isl_flow_get_no_source(flow: Raw, must: c_int) -> Raw;
    fn isl_flow_free(flow: Raw) -> Raw;
    fn free(text: *mut c_char);
}

thread_local! {
    // SAFETY: it is never freed, and no object leaves its thread.
    static CONTEXT: Raw = unsafe {
        let context = isl_ctx_alloc();
        isl_options_set_on_error(context, CONTINUE_ON_ERROR);
        isl_ctx_set_max_operations(context, EFFORT);
        context
    };
}

/// For whom the questions of this thread are asked.
struct Asker {
    prover: Prover,
    deadline: Instant,
}

thread_local! {
    static ASKER: RefCell<Option<Asker>> = const { RefCell::new(None) };
}

fn renew_effort() {
    // SAFETY: the context is this thread's.
    CONTEXT.with(|&context| unsafe { isl_ctx_reset_operations(context) });
}

impl Prover {
    /// The questions about sets in `work` keep to this prover's time limit, and it records each that holds.
    pub fn using_isl<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = ASKER.replace(Some(Asker { prover: self.clone(), deadline: self.deadline() }));
        let result = work();
        ASKER.set(outer);
        renew_effort();
        result
    }

    /// Whether `set` lies inside `outer`, or is empty if there is none. It is recorded whatever the answer.
    pub fn is_subset(&self, set: &Set, outer: Option<&Set>) -> Result<bool> {
        let holds = is_subset(set, outer)?;
        self.record(if holds { Status::Unsat } else { Status::Sat }, || script::outside(set, outer));
        Ok(holds)
    }
}

fn is_subset(set: &Set, outer: Option<&Set>) -> Result<bool> {
    // SAFETY: questions keep their arguments.
    answer(unsafe { outer.map_or_else(|| isl_set_is_empty(set.0), |outer| isl_set_is_subset(set.0, outer.0)) })
}

/// Records an inclusion that was found to hold.
fn record(script: impl FnOnce() -> String) {
    ASKER.with_borrow(|asker| asker.as_ref().map(|asker| asker.prover.record(Status::Unsat, script)));
}

fn answer(code: c_int) -> Result<bool> {
    if ASKER.with_borrow(|asker| asker.as_ref().is_some_and(|asker| Instant::now() > asker.deadline)) {
        return Err(Error::unmodelled(&Place::default(), OUT_OF_TIME));
    }
    renew_effort();
    if code < 0 {
        Err(Error::unmodelled(&Place::default(), "the loops are too intricate to match"))
    } else {
        Ok(code == 1)
    }
}

// SAFETY of both macros: isl takes null for any object. Each listed method consumes its arguments, which are copies.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident: $read:ident $print:ident $copy:ident $free:ident) => {
        $(#[$doc])*
        pub struct $name(Raw);

        unsafe extern "C" {
            fn $read(context: Raw, text: *const c_char) -> Raw;
            fn $print(object: Raw) -> *mut c_char;
            fn $copy(object: Raw) -> Raw;
            fn $free(object: Raw) -> Raw;
        }

        impl $name {
            pub fn parse(text: &str) -> Self {
                let text = CString::new(text).unwrap_or_default();
                Self(CONTEXT.with(|&context| unsafe { $read(context, text.as_ptr()) }))
            }

            fn given(&self) -> Raw {
                unsafe { $copy(self.0) }
            }
        }

        impl Clone for $name {
            fn clone(&self) -> Self {
                Self(self.given())
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                unsafe { $free(self.0) };
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                let Some(text) = std::ptr::NonNull::new(unsafe { $print(self.0) }) else { return out.write_str("null") };
                let written = out.write_str(&unsafe { std::ffi::CStr::from_ptr(text.as_ptr()) }.to_string_lossy());
                unsafe { free(text.as_ptr()) };
                written
            }
        }
    };
}

macro_rules! methods {
    ($owner:ident: $($method:ident($($argument:ident: $kind:ident),*) -> $result:ident = $function:ident;)*) => {
        unsafe extern "C" {
            $(fn $function(first: Raw $(, $argument: Raw)*) -> Raw;)*
        }

        impl $owner {
            $(pub fn $method(&self $(, $argument: &$kind)*) -> $result {
                $result(unsafe { $function(self.given() $(, $argument.given())*) })
            })*
        }
    };
}

object!(Set: isl_set_read_from_str isl_set_to_str isl_set_copy isl_set_free);
object!(Map: isl_map_read_from_str isl_map_to_str isl_map_copy isl_map_free);
object!(
    /// Piecewise, and with integer division.
    Function: isl_pw_aff_read_from_str isl_pw_aff_to_str isl_pw_aff_copy isl_pw_aff_free
);
object!(Number: isl_val_read_from_str isl_val_to_str isl_val_copy isl_val_free);

methods! { Set:
    and(other: Set) -> Set = isl_set_intersect;
    or(other: Set) -> Set = isl_set_union;
    without(other: Set) -> Set = isl_set_subtract;
    apply(map: Map) -> Set = isl_set_apply;
    simplified() -> Set = isl_set_coalesce;
    parameters() -> Set = isl_set_params;
    with_parameters(parameters: Set) -> Set = isl_set_intersect_params;
    first() -> Set = isl_set_lexmin;
    last() -> Set = isl_set_lexmax;
}

methods! { Map:
    and(other: Map) -> Map = isl_map_intersect;
    then(other: Map) -> Map = isl_map_apply_range;
    beside(other: Map) -> Map = isl_map_flat_range_product;
    product(other: Map) -> Map = isl_map_flat_product;
    on(domain: Set) -> Map = isl_map_intersect_domain;
    onto(range: Set) -> Map = isl_map_intersect_range;
    gist_parameters(parameters: Set) -> Map = isl_map_gist_params;
    reversed() -> Map = isl_map_reverse;
    simplified() -> Map = isl_map_coalesce;
    domain() -> Set = isl_map_domain;
    range() -> Set = isl_map_range;
    wrapped() -> Set = isl_map_wrap;
}

methods! { Function:
    plus(other: Function) -> Function = isl_pw_aff_add;
    minus(other: Function) -> Function = isl_pw_aff_sub;
    times(other: Function) -> Function = isl_pw_aff_mul;
    over(constant: Function) -> Function = isl_pw_aff_div;
    truncated_over(constant: Function) -> Function = isl_pw_aff_tdiv_q;
    least(other: Function) -> Function = isl_pw_aff_min;
    greatest(other: Function) -> Function = isl_pw_aff_max;
    joined(elsewhere: Function) -> Function = isl_pw_aff_union_add;
    on(domain: Set) -> Function = isl_pw_aff_intersect_domain;
    floor() -> Function = isl_pw_aff_floor;
    simplified() -> Function = isl_pw_aff_coalesce;
    below(other: Function) -> Set = isl_pw_aff_lt_set;
    equals(other: Function) -> Set = isl_pw_aff_eq_set;
    graph() -> Map = isl_map_from_pw_aff;
}

// SAFETY: questions keep their arguments, and all else is given copies.
impl Set {
    pub fn is_empty(&self) -> Result<bool> {
        self.is_subset_recorded(None)
    }

    pub fn is_inside(&self, other: &Self) -> Result<bool> {
        self.is_subset_recorded(Some(other))
    }

    fn is_subset_recorded(&self, outer: Option<&Self>) -> Result<bool> {
        let holds = is_subset(self, outer)?;
        if holds {
            record(|| script::outside(self, outer));
        }
        Ok(holds)
    }

    pub fn with_dimensions(&self, more: usize) -> Self {
        Self(unsafe { isl_set_add_dims(self.given(), SET_DIMENSION, more as c_uint) })
    }

    /// The points that keep every equation that all of these keep.
    pub fn affine_hull(&self) -> Self {
        Self(unsafe { isl_set_from_basic_set(isl_set_affine_hull(self.given())) })
    }

    /// One point, with the parameters fixed too.
    pub fn sample(&self) -> Self {
        Self(unsafe { isl_set_from_basic_set(isl_set_sample(self.given())) })
    }

    /// The least and the greatest value of a dimension, for any parameters.
    pub fn bounds(&self, dimension: usize) -> Option<[i128; 2]> {
        let ends = [isl_set_dim_min_val, isl_set_dim_max_val]
            .map(|end| Number(unsafe { end(self.given(), dimension as c_int) }));
        Some([ends[0].to_string().parse().ok()?, ends[1].to_string().parse().ok()?])
    }
}

impl Map {
    pub fn is_same(&self, other: &Self) -> Result<bool> {
        let holds = answer(unsafe { isl_map_is_equal(self.0, other.0) })?;
        if holds {
            record(|| script::outside(&self.wrapped(), Some(&other.wrapped())));
            record(|| script::outside(&other.wrapped(), Some(&self.wrapped())));
        }
        Ok(holds)
    }
}

/// An access in the text of a program. The first dimensions of its instances count its loops.
pub struct Site<'a> {
    pub loops: &'a [LoopId],
    pub position: AccessId,
    /// From its instances.
    pub cells: Map,
}

type Order = extern "C" fn(*const c_void, *const c_void) -> c_int;

/// Twice the loops that they share, and one more if the first stands before the second.
extern "C" fn order(first: *const c_void, second: *const c_void) -> c_int {
    // SAFETY: isl hands back the sites of `last_stores`.
    let [first, second]: [&Site; 2] = [first, second].map(|site| unsafe { &*site.cast() });
    let shared = first.loops.iter().zip(second.loops).take_while(|(a, b)| a == b).count();
    2 * shared as c_int + c_int::from(first.position < second.position)
}

extern "C" fn collect(dependence: Raw, _: c_int, store: *const c_void, found: Raw) -> c_int {
    // SAFETY: isl hands back a site and the vector of `last_stores`, and gives the map away.
    unsafe {
        (*found.cast::<Vec<(AccessId, Map)>>()).push(((*store.cast::<Site>()).position, Map(dependence).reversed()))
    };
    0
}

/// Array dataflow analysis. For each store, it maps the instances of `load` that read it to the instance that they read. The
/// last map gives the cells that the other instances read, which nothing has written.
pub fn last_stores(load: &Site, stores: &[Site]) -> Result<(Vec<(AccessId, Map)>, Map)> {
    let (mut found, place) = (Vec::new(), |site: &Site| std::ptr::from_ref(site).cast());
    // SAFETY: the sites and the vector outlive the flow.
    unsafe {
        let info = isl_access_info_alloc(load.cells.given(), place(load), order, stores.len() as c_int);
        let info = stores
            .iter()
            .fold(info, |info, store| isl_access_info_add_source(info, store.cells.given(), 1, place(store)));
        let flow = isl_access_info_compute_flow(info);
        let status = isl_flow_foreach(flow, collect, (&raw mut found).cast());
        let unwritten = Map(isl_flow_get_no_source(flow, 1));
        isl_flow_free(flow);
        answer(status).map(|_| (found, unwritten))
    }
}
