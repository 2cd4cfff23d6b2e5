//! Sets of integer points, relations and piecewise affine functions: the copy of isl in LLVM's library.
//!
//! A step that fails or runs out of effort gives a null object, and so does all that is made from it. Only a
//! question can tell, and it then has no answer.
#![allow(unsafe_code)]

mod flow;
mod memo;
mod points;
mod script;

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};

use crate::{OUT_OF_TIME, Prover, Status};
use memo::{Id, Key, remembered};

pub use flow::{Site, last_stores};
pub use points::Evaluator;

type Raw = *mut c_void;

/// Allocations and pivots between two questions: a few seconds.
const EFFORT: c_ulong = 4_000_000;
/// How an object reads that cannot be printed.
const FAILED: &str = "null";
const CONTINUE_ON_ERROR: c_int = 1;
/// `isl_dim_param`.
const PARAMETER: c_int = 1;
/// `isl_dim_in`.
const DOMAIN_DIMENSION: c_int = 2;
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
    fn isl_map_is_single_valued(map: Raw) -> c_int;
    fn isl_map_affine_hull(map: Raw) -> Raw;
    fn isl_map_from_basic_map(map: Raw) -> Raw;
    fn isl_set_n_basic_set(set: Raw) -> c_int;
    fn isl_map_dim(map: Raw, kind: c_int) -> c_int;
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
    asked("is subset", set.1, outer.map(|outer| outer.1), || unsafe {
        outer.map_or_else(|| isl_set_is_empty(set.0), |outer| isl_set_is_subset(set.0, outer.0))
    })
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
        pub struct $name(Raw, Id);

        unsafe extern "C" {
            fn $read(context: Raw, text: *const c_char) -> Raw;
            fn $print(object: Raw) -> *mut c_char;
            fn $copy(object: Raw) -> Raw;
            fn $free(object: Raw) -> Raw;
        }

        impl $name {
            fn new(object: Raw) -> Self {
                Self(object, Id::fresh())
            }

            fn exists(&self) -> bool {
                !self.0.is_null()
            }

            pub fn parse(text: &str) -> Self {
                let read = || {
                    let text = CString::new(text).unwrap_or_default();
                    Self::new(CONTEXT.with(|&context| unsafe { $read(context, text.as_ptr()) }))
                };
                remembered(Key::Text(stringify!($read), text.into()), read, Self::exists)
            }

            /// The first object that read the same.
            pub fn interned(self) -> Self {
                let text = self.to_string();
                if text == FAILED { self } else { remembered(Key::Text(stringify!($print), text), || self, Self::exists) }
            }

            fn given(&self) -> Raw {
                unsafe { $copy(self.0) }
            }
        }

        impl Clone for $name {
            fn clone(&self) -> Self {
                Self(self.given(), self.1)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                unsafe { $free(self.0) };
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                let Some(text) = std::ptr::NonNull::new(unsafe { $print(self.0) }) else { return out.write_str(FAILED) };
                let written = out.write_str(&unsafe { std::ffi::CStr::from_ptr(text.as_ptr()) }.to_string_lossy());
                unsafe { free(text.as_ptr()) };
                written
            }
        }
    };
}

macro_rules! methods {
    ($owner:ident: $($method:ident($($argument:ident: $kind:ident)?) -> $result:ident = $function:ident;)*) => {
        unsafe extern "C" {
            $(fn $function(first: Raw $(, $argument: Raw)?) -> Raw;)*
        }

        impl $owner {
            $(pub fn $method(&self $(, $argument: &$kind)?) -> $result {
                let step = || $result::new(unsafe { $function(self.given() $(, $argument.given())?) });
                let key = Key::Call(stringify!($function), self.1, None$(.or(Some($argument.1)))?);
                remembered(key, step, $result::exists)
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
    coalesced() -> Set = isl_set_coalesce;
    product(other: Set) -> Set = isl_set_flat_product;
    with_equalities() -> Set = isl_set_detect_equalities;
    flattened() -> Set = isl_set_flatten;
    identity() -> Map = isl_set_identity;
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
    coalesced() -> Map = isl_map_coalesce;
    or(other: Map) -> Map = isl_map_union;
    without(other: Map) -> Map = isl_map_subtract;
    first() -> Map = isl_map_lexmin;
    last() -> Map = isl_map_lexmax;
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

/// The answer to a question about one object or two.
fn asked(name: &'static str, first: Id, second: Option<Id>, ask: impl FnOnce() -> c_int) -> Result<bool> {
    answer(remembered(Key::Call(name, first, second), ask, |&code| code >= 0))
}

// SAFETY: questions keep their arguments, and all else is given copies.
impl Set {
    /// With few pieces. Sets that then read the same are one object, however they were made.
    pub fn simplified(&self) -> Self {
        remembered(Key::Call("simplified set", self.1, None), || self.coalesced().interned(), Self::exists)
    }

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
        let add = || Self::new(unsafe { isl_set_add_dims(self.given(), SET_DIMENSION, more as c_uint) });
        if more == 0 { self.clone() } else { remembered(Key::Numbered("dimensions", self.1, more), add, Self::exists) }
    }

    /// The points that keep every equation that all of these keep.
    pub fn affine_hull(&self) -> Self {
        let hull = || Self::new(unsafe { isl_set_from_basic_set(isl_set_affine_hull(self.given())) });
        remembered(Key::Call("hull", self.1, None), hull, Self::exists)
    }

    /// One point, with the parameters fixed too.
    pub fn sample(&self) -> Self {
        let sample = || Self::new(unsafe { isl_set_from_basic_set(isl_set_sample(self.given())) });
        remembered(Key::Call("sample", self.1, None), sample, Self::exists)
    }

    /// The least and the greatest value of a dimension, for any parameters.
    pub fn bounds(&self, dimension: usize) -> Option<[i128; 2]> {
        let of = |set: &Self| {
            let ends = [isl_set_dim_min_val, isl_set_dim_max_val]
                .map(|end| Number::new(unsafe { end(set.given(), dimension as c_int) }));
            Some([ends[0].to_string().parse().ok()?, ends[1].to_string().parse().ok()?])
        };
        // isl takes 0 for the bounds of a piece that is empty.
        let has_pieces = || unsafe { isl_set_n_basic_set(self.0) } > 1;
        let bounds = || if has_pieces() { of(&self.with_equalities().coalesced()) } else { of(self) };
        remembered(Key::Numbered("bounds", self.1, dimension), bounds, Option::is_some)
    }
}

// SAFETY: the same.
impl Map {
    /// As for a set.
    pub fn simplified(&self) -> Self {
        remembered(Key::Call("simplified map", self.1, None), || self.coalesced().interned(), Self::exists)
    }

    /// As for a set.
    pub fn affine_hull(&self) -> Self {
        let hull = || Self::new(unsafe { isl_map_from_basic_map(isl_map_affine_hull(self.given())) });
        remembered(Key::Call("hull of a map", self.1, None), hull, Self::exists)
    }

    /// Of its domain and of its range.
    pub fn dimensions(&self) -> [usize; 2] {
        [DOMAIN_DIMENSION, SET_DIMENSION].map(|kind| unsafe { isl_map_dim(self.0, kind) }.max(0) as usize)
    }

    /// Each point of its domain followed by each of its images.
    pub fn pairs(&self) -> Set {
        self.wrapped().flattened()
    }

    pub fn is_same(&self, other: &Self) -> Result<bool> {
        let holds = asked("is equal", self.1, Some(other.1), || unsafe { isl_map_is_equal(self.0, other.0) })?;
        if holds {
            record(|| script::outside(&self.wrapped(), Some(&other.wrapped())));
            record(|| script::outside(&other.wrapped(), Some(&self.wrapped())));
        }
        Ok(holds)
    }

    /// Whether no point has two images.
    pub fn is_function(&self) -> Result<bool> {
        let holds = asked("is function", self.1, None, || unsafe { isl_map_is_single_valued(self.0) })?;
        if holds {
            let siblings = || self.reversed().then(self).wrapped();
            record(|| script::outside(&siblings(), Some(&self.range().identity().wrapped())));
        }
        Ok(holds)
    }
}
