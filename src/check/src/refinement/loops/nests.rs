//! The iterations in which each part of a program runs. A dimension counts the iterations of a loop from 0.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Access, FUNCTION, Hazard, LoopId, Program, Start};
use cgra_tv_ir::term::{Copier, Term, recurse};
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::indices::Indices;
use super::scopes::Scope;
use super::single::is_counted;
use super::{dimensions, projection, unmatched};
use crate::{Obligation, Proof};

/// A loop with 2 to this many iterations would run for years.
pub const ENDLESS_BITS: u32 = 56;

pub struct Nests<'a> {
    pub program: &'a Program,
    pub indices: &'a Indices<'a>,
    pub context: Set,
    scopes: FxHashMap<(LoopId, Vec<Term>), Scope<'a>>,
    /// Whether some counter may wrap, or become poison. Its loop is then not as it is described here.
    pub overflows: bool,
}

impl<'a> Nests<'a> {
    pub fn new(program: &'a Program, indices: &'a Indices, context: &Set) -> Self {
        let function = Scope::new(indices, 0, Set::parse("{ [] }").with_parameters(context));
        let scopes = FxHashMap::from_iter([((FUNCTION, Vec::new()), function)]);
        Self { program, indices, context: context.clone(), scopes, overflows: false }
    }

    /// The affine `literals` begin with those of the loop's entry.
    pub fn scope(&mut self, within: LoopId, literals: &[Term]) -> Result<&mut Scope<'a>> {
        let (key, entry) = ((within, literals.to_vec()), &self.program.loops[within].entry);
        if !self.scopes.contains_key(&(within, entry.clone())) {
            self.add_loop(within)?;
        }
        if !self.scopes.contains_key(&key) {
            let (&last, earlier) = literals.split_last().expect("the entry has its scope");
            let (depth, domain) =
                recurse(|| self.scope(within, earlier).and_then(|outer| Ok((outer.depth, outer.bit(last)?))))?;
            self.scopes.insert(key.clone(), Scope::new(self.indices, depth, domain));
        }
        Ok(self.scopes.get_mut(&key).expect("just made"))
    }

    /// Adds two scopes of a loop: that of its entry, which includes the iteration that leaves, and that of its body.
    fn add_loop(&mut self, within: LoopId) -> Result<()> {
        let (indices, t, own) = (self.indices, self.indices.t, &self.program.loops[within]);
        let (depth, outer) = (own.depth(), self.scope(own.parent, &own.entry)?.domain.with_dimensions(1));
        let (front, all) = (dimensions(0..depth - 1) + if depth > 1 { ", " } else { "" }, dimensions(0..depth));
        let counted = |rule: &str| Set::parse(&format!("{{ [{front}n] : {rule} }}")).and(&outer);
        let moved =
            |rule: &str| Map::parse(&format!("{{ [{all}] -> [{front}n] : n >= 0 and n {rule} + i{} }}", depth - 1));
        let counters = own.carried.iter().filter(|carried| indices.is_counter(carried.present.value)).collect_vec();
        let mut endless = Scope::new(indices, depth, counted("n >= 0"));
        let mut fits = endless.domain.clone();
        for counter in &counters {
            let value = endless.word(counter.present.value)?;
            fits = fits.without(&endless.overflows(&value, t.width(counter.present.value)));
        }
        let mut body = Scope::new(indices, depth, fits.simplified()).bit(t.all(own.continues.iter().copied()))?;
        if !body.apply(&moved("= -1")).is_inside(&body)? {
            body = body.without(&endless.domain.without(&body).apply(&moved(">= 0"))).simplified();
        }
        let header = counted("n = 0").or(&body.apply(&moved("= 1"))).simplified();
        let mut going_on = Scope::new(indices, depth, body);
        self.overflows |= !header.is_inside(&fits)?;
        for counter in counters.iter().filter(|counter| counter.next.poison != t.truth(false)) {
            let mut so_far = Copier::new(t, t);
            so_far.bind(counter.present.poison, t.truth(false));
            let spoils = so_far.copy(counter.next.poison);
            self.overflows |= !indices.is_known(spoils) || !going_on.bit(spoils)?.is_empty()?;
        }
        self.scopes.insert((within, own.entry.clone()), Scope::new(indices, depth, header.and(&fits).simplified()));
        self.scopes.insert((within, [&own.entry[..], &own.continues].concat()), going_on);
        Ok(())
    }

    pub fn depends_on_data(&self, hazard: &Hazard) -> bool {
        !hazard.guard.iter().chain([&hazard.condition]).all(|&term| self.indices.is_affine(term))
    }

    /// The iterations in which a hazard may strike.
    pub fn exposed(&mut self, hazard: &Hazard) -> Result<Set> {
        let affine = hazard.guard.iter().copied().filter(|&literal| self.indices.is_affine(literal)).collect_vec();
        let is_affine = self.indices.is_affine(hazard.condition);
        let scope = self.scope(hazard.within, &affine)?;
        if is_affine && !scope.domain.is_empty()? { scope.bit(hazard.condition) } else { Ok(scope.domain.clone()) }
    }

    pub fn require_stores_inside(&mut self, proof: &Proof) -> Result<()> {
        let program = self.program;
        for store in &program.stores_outside {
            if !proof.discharge(Obligation::empty_set("every store is inside its memref", &self.exposed(store)?))? {
                return unmatched("a store may leave its memref");
            }
        }
        Ok(())
    }

    /// Only then is `overflows` known.
    pub fn with_all_loops(mut self) -> Result<Self> {
        let program = self.program;
        for within in program.loops.indices().filter(|&within| is_counted(program, within)) {
            self.scope(within, &program.loops[within].entry)?;
        }
        Ok(self)
    }

    /// Those that depend on no data. The ones outside all loops come first.
    fn affine_hazards(&self) -> Vec<&'a Hazard> {
        let all = self.program.hazards.iter().unique_by(|hazard| (hazard.within, &hazard.guard, hazard.condition));
        all.filter(|hazard| !self.depends_on_data(hazard)).sorted_by_key(|hazard| hazard.within != FUNCTION).collect()
    }

    /// The parameters for which no index makes behaviour undefined.
    pub fn defined(mut self) -> Result<Set> {
        let mut defined = self.context.clone();
        for hazard in self.affine_hazards() {
            let exposed = self.exposed(hazard)?;
            if exposed.is_empty()? || exposed.with_parameters(&defined).is_empty()? {
                continue;
            }
            defined = defined.without(&exposed.parameters()).simplified();
            // What follows is simpler once sums are known not to wrap, and nothing but the function has a scope yet.
            if hazard.within == FUNCTION {
                self = Self::new(self.program, self.indices, &defined);
            }
        }
        Ok(defined)
    }

    /// Some of the parameters for which an index makes behaviour undefined, unless there are none.
    pub fn undefined(&mut self) -> Result<Set> {
        for hazard in self.affine_hazards() {
            let exposed = self.exposed(hazard)?;
            if !exposed.is_empty()? {
                return Ok(exposed.parameters().simplified());
            }
        }
        Ok(self.context.without(&self.context))
    }

    /// The parameters for which the run is as good as endless. A loop that data may keep from starting does not make it
    /// so, and counts only if `are_bounds_small` grants that it is never that long.
    pub fn endless(&mut self, are_bounds_small: bool) -> Result<Set> {
        let mut found = self.context.without(&self.context);
        for (within, own) in self.program.loops.iter_enumerated().skip(1) {
            if own.start == Start::Certain || own.start == Start::ByData && are_bounds_small {
                let depth = own.depth();
                let late =
                    Set::parse(&format!("{{ [{}] : i{} >= 2^{ENDLESS_BITS} }}", dimensions(0..depth), depth - 1));
                found = found.or(&self.scope(within, &own.entry)?.domain.and(&late).parameters()).simplified();
            }
        }
        Ok(found)
    }

    /// Maps the instances of an access to its cells. A cell begins with the iteration in which its buffer was made.
    pub fn cells(&mut self, access: &Access) -> Result<Map> {
        let owned = self.program.loops[self.program.memories[access.memory].within].depth();
        let scope = self.scope(access.within, &access.guard)?;
        let iteration = projection(scope.depth, 0..owned).on(&scope.domain);
        let cells = access
            .coordinates
            .iter()
            .try_fold(iteration, |cells, &subscript| Ok(cells.beside(&scope.word(subscript)?.graph())));
        cells.map(|cells: Map| cells.simplified())
    }

    /// No two iterations of a parallel loop may meet at a cell that one of them writes.
    pub fn require_independence(&mut self, proof: &Proof) -> Result<()> {
        let program = self.program;
        for (number, own) in program.loops.iter_enumerated().filter(|(_, own)| own.is_parallel) {
            let is_inside = |access: &&Access| {
                let memory = &program.memories[access.memory];
                program.loops[access.within].path.contains(&number) && memory.buffer.is_some() && !memory.is_state()
            };
            let (inside, level) = (program.accesses.iter().filter(is_inside), own.depth() - 1);
            let front = dimensions(0..level) + if level > 0 { ", " } else { "" };
            let others = Map::parse(&format!("{{ [{front}n] -> [{front}m] : n != m }}"));
            let pairs = inside.clone().cartesian_product(inside);
            for (store, other) in pairs.filter(|(store, other)| store.is_store && store.memory == other.memory) {
                let (writers, users) = (self.users(store, own.depth())?, self.users(other, own.depth())?);
                let races = writers.reversed().then(&users).and(&others).domain();
                if !proof
                    .discharge(Obligation::empty_set("the iterations of a parallel loop are independent", &races))?
                {
                    return unmatched("two iterations of a parallel loop may use one element");
                }
            }
        }
        Ok(())
    }

    /// Maps each cell to the iterations of the `depth` outermost loops in which `access` uses it.
    fn users(&mut self, access: &Access, depth: usize) -> Result<Map> {
        Ok(self.cells(access)?.reversed().then(&projection(self.program.loops[access.within].depth(), 0..depth)))
    }
}
