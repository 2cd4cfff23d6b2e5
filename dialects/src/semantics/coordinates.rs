//! From an address back to subscripts, which is what dataflow analysis works on.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Cell;
use cgra_tv_ir::term::{Op as Operator, Term, Terms};

pub struct Coordinates {
    pub subscripts: Vec<Term>,
    /// They name the cell unless one of these bits is 1, which a proof must show that none is.
    pub unless: Vec<Term>,
}

/// The subscripts of a cell in its whole buffer.
pub fn coordinates(t: &Terms, cell: &Cell) -> Result<Coordinates> {
    let sizes = &cell.buffer.sizes;
    if let Some(subscripts) = cell.subscripts {
        return Ok(Coordinates { subscripts: subscripts.into(), unless: Vec::new() });
    } else if !cell.buffer.is_dense || !sizes.iter().skip(1).all(|&size| t.as_number(size).is_some_and(|size| size > 0))
    {
        return Err(Error::unmodelled(
            &Place::default(),
            "a view of a buffer with a dynamic layout has no affine subscripts",
        ));
    }
    let (mut rest, mut digits) = (cell.address, Vec::new());
    for &size in sizes.iter().skip(1).rev() {
        digits.push(t.binary(Operator::Urem, rest, size));
        rest = t.binary(Operator::Udiv, rest, size);
    }
    digits.extend(sizes.first().map(|_| rest));
    digits.reverse();
    Ok(Coordinates { subscripts: digits, unless: Vec::new() })
}
