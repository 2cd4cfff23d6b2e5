//! Copying terms between stores, or within one, with some terms replaced.

use rustc_hash::FxHashMap;

use super::{Op, Term, Terms, recurse};

impl Terms {
    /// Rebuilds `term` of the store `from` here, on the operands that `operand` gives for its own.
    /// An arm that a constant condition rules out is never asked for. `term` is no variable.
    pub fn rebuild<E>(
        &self,
        from: &Terms,
        term: Term,
        mut operand: impl FnMut(Term) -> Result<Term, E>,
    ) -> Result<Term, E> {
        let node = from.node(term);
        let Some(&first) = node.operands().first() else {
            return Ok(self.constant(&from.as_constant(term).expect("a variable cannot be rebuilt")));
        };
        let mut operands = [recurse(|| operand(first))?; 3];
        if let (Op::Ite, Some(holds)) = (node.op, self.as_number(operands[0])) {
            return recurse(|| operand(node.operands()[2 - holds as usize]));
        }
        for (copy, &original) in operands.iter_mut().zip(node.operands()).skip(1) {
            *copy = recurse(|| operand(original))?;
        }
        Ok(match node.op {
            Op::Lookup(table) if !std::ptr::eq(self, from) => self.lookup(from.table(table), node.width, operands[0]),
            op => self.make(op, node.width, &operands[..op.arity()]),
        })
    }

    /// `root` of the store `from`, with `leaf` of each variable that constant conditions leave in it.
    pub fn substitute<E>(
        &self,
        from: &Terms,
        root: Term,
        mut leaf: impl FnMut(Term) -> Result<Term, E>,
    ) -> Result<Term, E> {
        self.substitute_with(from, root, &mut FxHashMap::default(), &mut leaf)
    }

    fn substitute_with<E>(
        &self,
        from: &Terms,
        term: Term,
        copies: &mut FxHashMap<Term, Term>,
        leaf: &mut dyn FnMut(Term) -> Result<Term, E>,
    ) -> Result<Term, E> {
        let copy = match copies.get(&term) {
            Some(&known) => known,
            None if from.is_variable(term) => leaf(term)?,
            None => self.rebuild(from, term, |operand| self.substitute_with(from, operand, copies, leaf))?,
        };
        copies.insert(term, copy);
        Ok(copy)
    }

    /// [`Self::rebuild`] for an `operand` that cannot fail.
    pub fn rebuild_with(&self, from: &Terms, term: Term, mut operand: impl FnMut(Term) -> Term) -> Term {
        let Ok(rebuilt) = self.rebuild::<std::convert::Infallible>(from, term, |term| Ok(operand(term)));
        rebuilt
    }
}

/// A variable that is not bound stays itself within one store, and gets a new one in another.
pub struct Copier<'a> {
    from: &'a Terms,
    to: &'a Terms,
    copies: FxHashMap<Term, Term>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Terms, to: &'a Terms) -> Self {
        Self { from, to, copies: FxHashMap::default() }
    }

    pub fn bind(&mut self, original: Term, copy: Term) {
        self.copies.insert(original, copy);
    }

    /// The copy of `original`, if one was made or bound.
    pub fn copied(&self, original: Term) -> Option<Term> {
        self.copies.get(&original).copied()
    }

    pub fn copy(&mut self, term: Term) -> Term {
        if let Some(copy) = self.copied(term) {
            return copy;
        }
        let (from, to) = (self.from, self.to);
        let copy = match from.is_variable(term) {
            true if std::ptr::eq(from, to) => term,
            true => to.variable_like(from.node(term)),
            false => to.rebuild_with(from, term, |operand| self.copy(operand)),
        };
        self.bind(term, copy);
        copy
    }
}
