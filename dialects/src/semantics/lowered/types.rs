//! What the lowering to the `llvm` dialect makes of a type.

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::{Kind, Sort};

use crate::ir::Type;

const WORD: Type = Type::Integer(64);

/// The rank of the memrefs that `given` can describe: two pointers and an offset, and then the sizes and the strides.
pub fn descriptor_rank(given: &Type) -> Option<usize> {
    match given.members()?[..] {
        [Type::Pointer, Type::Pointer, &WORD] => Some(0),
        [Type::Pointer, Type::Pointer, &WORD, sizes, strides] if sizes == strides => sizes
            .members()
            .filter(|all| all.iter().all(|&size| *size == WORD))
            .map(|all| all.len())
            .filter(|&rank| rank > 0),
        _ => None,
    }
}

/// The types of the fields of a descriptor, as separate arguments.
pub fn unpacked(rank: usize) -> Vec<Type> {
    [vec![Type::Pointer; 2], vec![WORD; 1 + 2 * rank]].concat()
}

pub fn sort_of(given: &Type) -> Option<Sort> {
    given.sort(&Place::default()).ok()
}

/// Whether one pointer stands for a memref of this sort, since its type says all the rest.
pub fn can_be_bare(sort: &Sort) -> bool {
    sort.layout.as_ref().is_some_and(|layout| {
        let is_open = |(strides, offset): &(Vec<Option<i64>>, Option<i64>)| offset.is_none() || strides.contains(&None);
        !layout.sizes.contains(&None) && !layout.strided.as_ref().is_some_and(is_open)
    })
}

/// Whether `new` holds a vector of this sort as arrays of its rows, or its one lane as a vector of rank 1.
pub fn holds_rows(old: &Sort, new: &Type) -> bool {
    match (&old.shape[..], new) {
        ([] | [_], Type::Vector(_)) => sort_of(new).is_some_and(|new| {
            new.shape == [old.lanes()] && Sort { shape: new.shape.clone(), ..old.clone() }.holds_the_same(&new)
        }),
        ([count, inner @ ..], _) if !inner.is_empty() => new.members().is_some_and(|rows| {
            let row = Sort { shape: inner.into(), ..old.clone() };
            rows.len() == *count
                && rows.iter().all(|own| own == &rows[0])
                && rows.first().is_some_and(|own| holds_rows(&row, own))
        }),
        _ => false,
    }
}

/// Whether `new` is the descriptor of the memref `old`, or holds the rows of the vector `old`.
pub fn is_lowered(old: &Type, new: &Type) -> bool {
    sort_of(old).is_some_and(|sort| match (&sort.layout, sort.kind) {
        (Some(layout), _) => descriptor_rank(new) == Some(layout.sizes.len()),
        (None, kind) => kind == Kind::Data && matches!(old, Type::Vector(_)) && holds_rows(&sort, new),
    })
}
