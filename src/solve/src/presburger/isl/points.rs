//! Sets and maps, point by point.

use std::ffi::{c_int, c_long, c_uint};

use super::{CONTEXT, Function, Map, Number, PARAMETER, Raw, SET_DIMENSION, Set, renew_effort};

unsafe extern "C" {
    fn isl_set_dim(set: Raw, kind: c_int) -> c_int;
    fn isl_set_project_out(set: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    fn isl_set_foreach_point(set: Raw, each: extern "C" fn(Raw, Raw) -> c_int, sink: Raw) -> c_int;
    fn isl_point_get_coordinate_val(point: Raw, kind: c_int, position: c_int) -> Raw;
    fn isl_point_zero(space: Raw) -> Raw;
    fn isl_point_copy(point: Raw) -> Raw;
    fn isl_point_set_coordinate_val(point: Raw, kind: c_int, position: c_int, value: Raw) -> Raw;
    fn isl_val_int_from_si(context: Raw, value: c_long) -> Raw;
    fn isl_set_indicator_function(set: Raw) -> Raw;
    fn isl_pw_multi_aff_from_map(map: Raw) -> Raw;
    fn isl_pw_multi_aff_get_pw_aff(functions: Raw, position: c_int) -> Raw;
    fn isl_pw_multi_aff_free(functions: Raw) -> Raw;
    fn isl_pw_aff_get_domain_space(function: Raw) -> Raw;
    fn isl_pw_aff_eval(function: Raw, point: Raw) -> Raw;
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

/// A map without parameters that gives no point two images, as formulas. They are far quicker to evaluate than it is to apply.
pub struct Evaluator {
    /// 1 on its domain, and 0 elsewhere.
    is_defined: Function,
    coordinates: Vec<Function>,
}

impl Evaluator {
    pub fn new(map: &Map) -> Self {
        renew_effort();
        // SAFETY: isl is given copies, and takes null for any object.
        unsafe {
            let all = isl_pw_multi_aff_from_map(map.given());
            let coordinate = |position: usize| Function::new(isl_pw_multi_aff_get_pw_aff(all, position as c_int));
            let coordinates = (0..map.dimensions()[1]).map(coordinate).collect();
            isl_pw_multi_aff_free(all);
            Self { is_defined: Function::new(isl_set_indicator_function(map.domain().given())), coordinates }
        }
    }

    /// `None` if isl fails, and `Some(None)` outside the domain.
    pub fn at(&self, point: &[i64]) -> Option<Option<Vec<i64>>> {
        renew_effort();
        // SAFETY: the same. The point is freed after its last use.
        unsafe {
            let number = |value: i64| CONTEXT.with(|&context| isl_val_int_from_si(context, value));
            let zero = isl_point_zero(isl_pw_aff_get_domain_space(self.is_defined.0));
            let place =
                |own, (at, &value): (c_int, &i64)| isl_point_set_coordinate_val(own, SET_DIMENSION, at, number(value));
            let point = (0..).zip(point).fold(zero, place);
            let value = |function: &Function| {
                Number::new(isl_pw_aff_eval(function.given(), isl_point_copy(point))).to_string().parse::<i64>().ok()
            };
            let image = value(&self.is_defined).and_then(|is_defined| match is_defined {
                0 => Some(None),
                _ => self.coordinates.iter().map(value).collect::<Option<_>>().map(Some),
            });
            isl_point_free(point);
            image
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Evaluator, Map, Set};

    #[test]
    fn an_evaluator_gives_the_images_of_its_map() {
        let map = Map::parse("{ [i] -> [i mod 3, floor(i / 3)] : 0 <= i < 7; [9] -> [-1, 2^40] }");
        let evaluator = Evaluator::new(&map);
        assert_eq!(evaluator.at(&[5]), Some(Some(vec![2, 1])));
        assert_eq!(evaluator.at(&[9]), Some(Some(vec![-1, 1 << 40])));
        assert_eq!(evaluator.at(&[7]), Some(None));
    }

    #[test]
    fn points_are_listed_for_any_parameters_up_to_a_limit() {
        let set = Set::parse("[n] -> { [i, 2i] : 0 <= i < n <= 3 }");
        let mut points = set.points(3).unwrap();
        points.sort();
        assert_eq!(points, [[0, 0], [1, 2], [2, 4]]);
        assert_eq!(set.points(2), None);
    }
}
