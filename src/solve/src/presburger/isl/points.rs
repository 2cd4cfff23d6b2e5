//! The points of a small set, one by one.

use std::ffi::{c_int, c_uint};

use super::{Number, PARAMETER, Raw, SET_DIMENSION, Set, renew_effort};

unsafe extern "C" {
    fn isl_set_dim(set: Raw, kind: c_int) -> c_int;
    fn isl_set_project_out(set: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    fn isl_set_foreach_point(set: Raw, each: extern "C" fn(Raw, Raw) -> c_int, sink: Raw) -> c_int;
    fn isl_point_get_coordinate_val(point: Raw, kind: c_int, position: c_int) -> Raw;
    fn isl_point_free(point: Raw) -> Raw;
}

struct Found {
    points: Vec<Vec<i64>>,
    dimensions: c_int,
    limit: usize,
}

extern "C" fn add_point(point: Raw, sink: Raw) -> c_int {
    // SAFETY: isl hands back the list of `Set::points`, and gives the point away.
    let found = unsafe { &mut *sink.cast::<Found>() };
    let coordinate = |position| Number::new(unsafe { isl_point_get_coordinate_val(point, SET_DIMENSION, position) });
    let coordinates: Option<Vec<i64>> =
        (0..found.dimensions).map(|at| coordinate(at).to_string().parse().ok()).collect();
    unsafe { isl_point_free(point) };
    renew_effort();
    let Some(coordinates) = coordinates.filter(|_| found.points.len() < found.limit) else { return -1 };
    found.points.push(coordinates);
    0
}

impl Set {
    /// For any parameters. `None` if there are more than `limit`.
    pub fn points(&self, limit: usize) -> Option<Vec<Vec<i64>>> {
        // SAFETY: the set is kept or copied, and the list outlives the call.
        unsafe {
            let parameters = c_uint::try_from(isl_set_dim(self.0, PARAMETER)).ok()?;
            let all = Self::new(isl_set_project_out(self.given(), PARAMETER, 0, parameters));
            let mut found = Found { points: Vec::new(), dimensions: isl_set_dim(self.0, SET_DIMENSION), limit };
            (isl_set_foreach_point(all.0, add_point, (&raw mut found).cast()) == 0).then_some(found.points)
        }
    }
}
