//! Which iterations of which stores the words of a buffer are said to be.

use cgra_tv_ir::affine::{self, Expr, Span, System};
use cgra_tv_ir::program::plan::{Buffer, BufferId, Contents, Holding, Producer, StatementId};

use super::{Pair, Store};
use crate::dependence::inside;

/// A [`Holding`] that names a store.
pub struct Held<'a> {
    pub store: Store<'a>,
    /// The store's, over the indices of the buffer's statement.
    pub iteration: &'a [Expr],
    /// All are at least 0 exactly where the hint applies, and the store has that iteration and an element in it.
    pub conditions: Vec<Expr>,
}

/// The iterations `domain` of a statement, seen as an `iteration` of the source's loops. They have one miter.
pub struct View<'a> {
    pub statement: StatementId,
    pub iteration: &'a [Expr],
    pub domain: System,
    pub stores: Vec<(&'a Buffer, Store<'a>)>,
}

/// `exprs` with `values` for their indices. `None` past the limits of an expression.
pub(super) fn composed(exprs: &[Expr], values: &[Expr], spans: &[Span]) -> Option<Vec<Expr>> {
    Some(affine::all_of(exprs, values)).filter(|all| all.iter().all(|expr| expr.fits(spans)))
}

impl<'a> Pair<'a> {
    /// `None` for a wrong hint.
    pub(super) fn held_by(&self, buffer: BufferId) -> Option<Vec<Held<'a>>> {
        let plan = &self.flow.plan;
        let Producer::Port(Contents::Stores(holdings)) = &plan.buffers[buffer].producer else {
            return Some(Vec::new());
        };
        let spans = affine::spans(&plan.producer(buffer).extents);
        let held = |Holding { store, iteration, when }: &'a Holding| {
            let store = self.store(*store).filter(|store| store.access.loops.len() == iteration.len())?;
            let has_element = composed(&store.access.all_pieces().first()?.when, iteration, &spans)?;
            let mut conditions = [&when[..], &inside(iteration, &store.access.extents()), &has_element].concat();
            conditions.retain(|bound| bound.span(&spans).low < 0);
            Some(Held { store, iteration, conditions })
        };
        holdings.iter().map(held).collect()
    }

    /// Together they have all that the buffers are said to hold.
    pub fn views(&self) -> Vec<View<'a>> {
        let (plan, mut views) = (&self.flow.plan, Vec::<View>::new());
        for (buffer, held) in plan.buffers.iter().zip(&self.held) {
            for &Held { store, iteration, ref conditions } in held {
                let statement = buffer.statement;
                let Some(domain) = plan.statements[statement].domain().and(conditions).tightened() else { continue };
                let is_same = |view: &&mut View| {
                    (view.statement, view.iteration, &view.domain) == (statement, iteration, &domain)
                };
                match views.iter_mut().find(is_same) {
                    Some(view) => view.stores.push((buffer, store)),
                    None => views.push(View { statement, iteration, domain, stores: vec![(buffer, store)] }),
                }
            }
        }
        views
    }
}
