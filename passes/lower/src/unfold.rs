//! A generator only adds. It can give a quotient of an index once that loop is split in two.

use cgra_tv_ir::affine::{self, Atom, Expr, Int, Span};
use cgra_tv_ir::netlist::{MAX_LEVELS, Sequence};
use itertools::Itertools;

/// A nest that runs through every iteration of another, and may overshoot at both ends of a split loop.
pub struct Unfolded {
    extents: Vec<Int>,
    /// The original indices.
    indices: Vec<Expr>,
    value: Expr,
}

/// `None` if `value` does not become linear.
pub fn unfold(extents: &[Int], value: &Expr) -> Option<Unfolded> {
    let value = value.within(&affine::spans(extents));
    let mut nest = Unfolded { extents: extents.to_vec(), indices: Expr::indices(extents.len()), value };
    while let Some((dividend, divisor)) = nest.value.innermost_quotient() {
        let &[(Atom::Index(level), _)] = dividend.terms() else { return None };
        let quotient = dividend.floor_div(divisor);
        let leads = [dividend.offset(), -dividend.offset() - 1, 0].map(|lead| lead.rem_euclid(divisor));
        let mut splits = leads.into_iter().sorted().map(|lead| nest.split(level, divisor, lead));
        let (extents, old) =
            splits.find(|(extents, old)| quotient.of(old).within(&affine::spans(extents)).is_linear())?;
        let value = nest.value.of(&old).within(&affine::spans(&extents));
        nest = Some(Unfolded { extents, indices: affine::all_of(&nest.indices, &old), value })
            .filter(|nest| nest.extents.len() <= 2 * MAX_LEVELS)?;
    }
    let counts = nest.reach().iter().map(|span| span.count()).collect_vec();
    nest.sequence(&Expr::rank(&counts, &Expr::indices(counts.len()))).collision().is_none().then_some(nest)
}

impl Unfolded {
    /// The new extents, and the present indices over the new. The loop starts `lead` iterations early.
    fn split(&self, level: usize, period: Int, lead: Int) -> (Vec<Int>, Vec<Expr>) {
        let (mut extents, mut old) = (self.extents.clone(), Expr::indices(self.extents.len() + 1));
        extents.splice(level..=level, [(self.extents[level] + lead + period - 1) / period, period]);
        old.splice(level..level + 2, [Expr::index(level) * period + Expr::index(level + 1) - lead]);
        (extents, old)
    }

    /// How far each original index runs.
    pub fn reach(&self) -> Vec<Span> {
        self.indices.iter().map(|index| index.span(&affine::spans(&self.extents))).collect()
    }

    /// `cycle` is linear in the original indices.
    pub fn sequence(&self, cycle: &Expr) -> Sequence {
        Sequence::new(&self.extents, &cycle.of(&self.indices), &self.value)
    }
}
