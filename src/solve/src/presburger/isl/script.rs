//! Questions about sets as SMT-LIB, so that another solver can answer them again.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_uint};

use itertools::Itertools;

use super::{Number, PARAMETER, Raw, SET_DIMENSION, Set};

/// The other values of `isl_dim_type`.
const CONSTANT: c_int = 0;
const EXISTENTIAL: c_int = 4;

type Rows = unsafe extern "C" fn(Raw, c_int, c_int, c_int, c_int) -> Raw;

unsafe extern "C" {
    fn isl_set_foreach_basic_set(set: Raw, each: extern "C" fn(Raw, Raw) -> c_int, sink: Raw) -> c_int;
    fn isl_basic_set_dim(set: Raw, kind: c_int) -> c_int;
    fn isl_basic_set_get_dim_name(set: Raw, kind: c_int, position: c_uint) -> *const c_char;
    fn isl_basic_set_equalities_matrix(set: Raw, a: c_int, b: c_int, c: c_int, d: c_int) -> Raw;
    fn isl_basic_set_inequalities_matrix(set: Raw, a: c_int, b: c_int, c: c_int, d: c_int) -> Raw;
    fn isl_basic_set_free(set: Raw) -> Raw;
    fn isl_mat_rows(matrix: Raw) -> c_int;
    fn isl_mat_get_element_val(matrix: Raw, row: c_int, column: c_int) -> Raw;
    fn isl_mat_free(matrix: Raw) -> Raw;
}

/// A union of polyhedra, each as a formula.
#[derive(Default)]
struct Union {
    variables: BTreeSet<String>,
    polyhedra: Vec<String>,
}

/// A script that is unsatisfiable exactly if `set` has no point outside `outer`, or none at all without one.
pub fn outside(set: &Set, outer: Option<&Set>) -> String {
    let (inner, outer) = (Union::of(set), outer.map(Union::of).unwrap_or_default());
    let declarations = inner.variables.union(&outer.variables).map(|name| format!("(declare-const {name} Int)\n"));
    let [inside, excluded] = [&inner, &outer].map(|union| format!("(or false {})", union.polyhedra.join("\n  ")));
    format!("(set-logic ALL)\n{}(assert {inside})\n(assert (not {excluded}))\n(check-sat)\n", declarations.format(""))
}

impl Union {
    fn of(set: &Set) -> Self {
        let mut union = Self::default();
        // SAFETY: the set is kept, and the union outlives the call.
        unsafe { isl_set_foreach_basic_set(set.0, add_polyhedron, (&raw mut union).cast()) };
        union
    }
}

extern "C" fn add_polyhedron(polyhedron: Raw, sink: Raw) -> c_int {
    // SAFETY: isl hands back the union of `Union::of`, and gives the polyhedron away.
    unsafe {
        let union = &mut *sink.cast::<Union>();
        let positions = |kind| 0..isl_basic_set_dim(polyhedron, kind).max(0) as c_uint;
        let parameter = |position| match isl_basic_set_get_dim_name(polyhedron, PARAMETER, position) {
            name if name.is_null() => format!("p{position}"),
            name => CStr::from_ptr(name).to_string_lossy().into(),
        };
        let dimensions = positions(SET_DIMENSION).map(|position| format!("i{position}"));
        let free = positions(PARAMETER).map(parameter).chain(dimensions).collect_vec();
        let bound = positions(EXISTENTIAL).map(|position| format!("e{position}")).collect_vec();
        let columns = [&free[..], &bound].concat();
        let equalities = constraints(polyhedron, isl_basic_set_equalities_matrix, "=", &columns);
        let inequalities = constraints(polyhedron, isl_basic_set_inequalities_matrix, ">=", &columns);
        let all = format!("(and true {})", equalities.iter().chain(&inequalities).format(" "));
        let binders = bound.iter().map(|name| format!("({name} Int)")).join(" ");
        union.polyhedra.push(if bound.is_empty() { all } else { format!("(exists ({binders}) {all})") });
        union.variables.extend(free);
        isl_basic_set_free(polyhedron);
    }
    0
}

/// # Safety
/// `polyhedron` must be live, with one of `columns` for each parameter, dimension and existential variable.
unsafe fn constraints(polyhedron: Raw, rows: Rows, relation: &str, columns: &[String]) -> Vec<String> {
    let matrix = unsafe { rows(polyhedron, PARAMETER, SET_DIMENSION, EXISTENTIAL, CONSTANT) };
    let entry = |row: c_int, column: usize| {
        let digits = Number::new(unsafe { isl_mat_get_element_val(matrix, row, column as c_int) }).to_string();
        digits.strip_prefix('-').map(|magnitude| format!("(- {magnitude})")).unwrap_or(digits)
    };
    let constraint = |row| {
        let factors = columns.iter().enumerate().map(|(column, name)| (entry(row, column), name));
        let products =
            factors.filter(|(factor, _)| factor != "0").map(|(factor, name)| format!("(* {factor} {name}) "));
        format!("({relation} (+ 0 {}{}) 0)", products.format(""), entry(row, columns.len()))
    };
    let all = (0..unsafe { isl_mat_rows(matrix) }).map(constraint).collect();
    unsafe { isl_mat_free(matrix) };
    all
}

#[cfg(test)]
mod tests {
    use super::{Set, outside};

    fn z3_finds_a_point(script: String) -> bool {
        let solver = z3::Solver::new();
        solver.from_string(script.replace("(set-logic ALL)", "").replace("(check-sat)", ""));
        assert_ne!(solver.check(), z3::SatResult::Unknown);
        solver.check() == z3::SatResult::Sat
    }

    #[test]
    fn scripts_have_the_answers_of_isl() {
        let sets = [
            "[n] -> { [i] : 0 <= i < n and i mod 4 = 0 }",
            "[m, n] -> { [i] : -3 <= i < n and i mod 2 = 0 }",
            "[m, n] -> { [i] : i < m or i >= 2^70 }",
            "[n] -> { [i] : 0 < 2i < 2 }",
        ]
        .map(Set::parse);
        for set in &sets {
            assert_eq!(Ok(!z3_finds_a_point(outside(set, None))), set.is_empty(), "{set}");
            for outer in &sets {
                assert_eq!(Ok(!z3_finds_a_point(outside(set, Some(outer)))), set.is_inside(outer), "{set} in {outer}");
            }
        }
    }
}
