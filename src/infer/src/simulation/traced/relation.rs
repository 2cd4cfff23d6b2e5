//! The strongest relation that the rows of a pair allow, and weaker ones in its place.

use cgra_tv_check::simulation::{Definition, Meaning, NamedCell, Owed, Relation, Trail};
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::automaton::{ENTRY, Effect};
use cgra_tv_ir::program::{BufferId, Signal, defined};
use cgra_tv_ir::term::{Copier, Term};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::super::facts::{self, Candidates};
use super::super::samples::{Samples, Vocabulary, state};
use super::rows::Rows;
use super::words::Words;

pub struct Guess {
    /// For each word of the later side, what it may be. The first is in the relation.
    pub meanings: Vec<Vec<Signal>>,
    /// Of words of the earlier side.
    pub promoted: Vec<Definition>,
    pub facts: Candidates,
    cells: Vec<NamedCell>,
    pub locals: Vec<[BufferId; 2]>,
    pub owed: Vec<Owed>,
    pub may_hold_poison: bool,
}

/// The earlier side after each number of further iterations of its innermost loop, from 0.
fn iterations<'a>(rows: &Rows<'a, '_>, depth: usize) -> Vec<Trail<'a>> {
    let (product, point) = (rows.product, rows.points[Earlier]);
    let first = Trail::at(
        product.t,
        &product.sides[Earlier],
        rows.memory(),
        point,
        state(product, rows.points, Earlier).into(),
    );
    let edge = product.sides[Earlier].points[point].edges.iter().position(|edge| edge.target == point);
    std::iter::successors(Some(first), |last| Some(last.along(edge?))).take(depth + 1).collect()
}

/// The earlier side keeps a pointer as an offset of 64 bits, where the later one has an address. So this gives each such word, added
/// to each argument that it is used with in an access, now or in a later step.
fn pointers(rows: &Rows) -> Vec<Signal> {
    let (product, t, points) = (rows.product, rows.product.t, &rows.product.sides[Earlier].points);
    let arguments = product.interface.choices.iter().filter(|own| !own.is_layout && t.width(own.value) < 64);
    let mut found = Vec::new();
    for base in arguments.map(|own| own.value) {
        let addresses = product.sides[Earlier].effects().filter_map(|effect| match effect {
            Effect::Load { address, .. } | Effect::Store { address, .. } => Some(t.variables([address])),
            _ => None,
        });
        let mut used: FxHashSet<Term> = addresses.filter(|own| own.contains(&base)).flatten().collect();
        let is_offset = |word: &Signal, used: &FxHashSet<Term>| t.width(word.value) == 64 && used.contains(&word.value);
        let mut count = 0;
        while std::mem::replace(&mut count, used.len()) < used.len() {
            let given = points
                .iter()
                .flat_map(|own| &own.edges)
                .flat_map(|edge| points[edge.target].state.iter().zip(&edge.next));
            let sources = t.variables(given.filter(|(word, _)| is_offset(word, &used)).map(|(_, next)| next.value));
            used.extend(sources);
        }
        let offsets = points[rows.points[Earlier]].state.iter().filter(|word| is_offset(word, &used));
        found.extend(offsets.map(|word| defined(t, t.add(base, t.slice(word.value, 0, t.width(base))))));
    }
    found
}

impl Guess {
    /// The later side is taken to be at most `depth` iterations ahead.
    pub fn new(rows: &mut Rows, vocabulary: &Vocabulary, depth: usize, inherits_poison: bool) -> Self {
        let (product, t, ahead) = (rows.product, rows.product.t, iterations(rows, depth));
        let arguments = product.interface.choices.iter().map(|own| defined(t, own.value));
        let further = ahead[1..].iter().flat_map(|own| own.state.iter().copied());
        // The offset of a pointer may move just as a counter does.
        let present = ahead[0].state.iter().copied().sorted_by_key(|own| t.width(own.value) == 64);
        let known = present.chain(arguments).chain(further).chain(pointers(rows)).collect_vec();
        let mut words = Words::new(rows, &known, inherits_poison);
        let meanings =
            (0..state(product, words.points(), Later).len()).map(|position| words.meanings(position)).collect_vec();
        let owed = owed(rows, &ahead[ahead.len() - 1]);

        let (cells, mut facts) =
            facts::candidates(product, rows.points, &Samples::new(product, vocabulary, rows.points, true).available);
        rows.cells.borrow_mut().extend(cells.iter().filter(|own| own.side == Earlier));
        // That the iterations in flight really happen. The later side may have tested for one more.
        let used = t.cone(meanings.iter().filter_map(|own| Some(own.first()?.value)));
        let is_used =
            |own: &Trail| own.state.iter().any(|word| t.op(word.value).arity() > 0 && used.contains(&word.value));
        let in_flight = ahead.iter().rposition(is_used).unwrap_or(0);
        facts.add(ahead[1..].iter().take(in_flight + 2).rev().map(|own| own.guard).collect());
        for [first, second] in ahead[0].state.iter().map(|own| own.value).array_combinations() {
            facts.add((t.width(first) == t.width(second)).then(|| t.eq(first, second)).into_iter().collect());
        }
        for word in ahead[0].state.iter().map(|own| own.value) {
            facts.add(vec![t.equals(word, rows.column(word)[0])]);
        }
        // What was assumed of memory at first may still hold.
        let mut start = Trail::at(t, &product.sides[Earlier], rows.memory(), ENTRY, Vec::new()).onward();
        start.advance(1);
        let named = Relation { cells: rows.cells.borrow().clone(), ..Relation::default() };
        start
            .hazards(1)
            .iter()
            .filter(|&&own| !named.cells_in(t, [own]).is_empty())
            .for_each(|&own| facts.add(vec![t.not(own)]));
        // A word that is defined adds nothing to what the earlier side's facts say.
        let defined = state(product, rows.points, Later)
            .iter()
            .zip(&meanings)
            .filter(|(_, own)| !own.is_empty())
            .map(|(word, _)| *word);
        let later_cells = cells.iter().filter(|own| own.side == Later).map(|own| own.word);
        let barred = defined.chain(later_cells).flat_map(|word| [word.value, word.poison]).collect_vec();
        facts.retain(|fact| !t.variables([fact]).iter().any(|own| barred.contains(own)) && rows.always(fact));
        Self {
            meanings,
            promoted: Vec::new(),
            facts,
            cells: named.cells,
            locals: Vec::new(),
            owed,
            may_hold_poison: false,
        }
    }

    pub fn keep_facts_of_tests(&mut self, rows: &Rows) {
        let (t, points) = (rows.product.t, &rows.product.sides[Earlier].points);
        let (mut pending, mut seen, mut tests) = (iterations(rows, 0), vec![rows.points[Earlier]], Vec::new());
        while let Some(trail) = pending.pop() {
            for next in (0..points[trail.point].edges.len()).map(|edge| trail.along(edge)) {
                tests.extend(t.literals(next.guard).into_iter().map(|(atom, _)| t.variables([atom])));
                tests.extend(t.variables([next.is_undefined()]).into_iter().map(|own| vec![own]));
                if !seen.contains(&next.point) {
                    seen.push(next.point);
                    pending.push(next);
                }
            }
        }
        self.facts.retain(|fact| {
            let variables = t.variables([fact]);
            tests.iter().any(|test| variables.iter().all(|own| test.contains(own)))
        });
    }

    /// The comparisons that the later side branches on here, over what its words mean.
    pub fn later_tests(&self, rows: &Rows) -> Vec<Term> {
        let (t, point) = (rows.product.t, &rows.product.sides[Later].points[rows.points[Later]]);
        let mut copier = Copier::new(t, t);
        for (&word, meanings) in point.state.iter().zip(&self.meanings) {
            meanings.first().into_iter().for_each(|&own| copier.bind_signal(word, own));
        }
        let tests = t.cone(point.edges.iter().map(|edge| edge.guard)).into_iter();
        tests.filter(|&own| t.op(own).is_comparison()).map(|own| copier.copy(own)).collect()
    }

    /// What the later side has tested in an outer loop may be all that tells where its counter is, in an inner one.
    pub fn add_tests(&mut self, rows: &mut Rows, vocabulary: &Vocabulary, tests: &[Term]) {
        let (t, words) = (rows.product.t, state(rows.product, rows.points, Earlier));
        let is_known = |own: &Term| vocabulary.inputs.contains(own) || words.iter().any(|word| word.value == *own);
        for &test in tests.iter().filter(|&&own| !t.is_constant(own) && t.variables([own]).iter().all(is_known)) {
            self.facts.add([test, t.not(test)].into_iter().filter(|&own| rows.always(own)).collect());
        }
    }

    pub fn unexplained(&self) -> usize {
        self.meanings.iter().filter(|own| own.is_empty()).count()
    }

    pub fn relation(&self, t: &cgra_tv_ir::term::Terms, is_later_ahead: bool) -> Relation {
        let definition = |(position, own): (usize, &Vec<Signal>)| {
            Some(Definition { side: Later, position, meaning: Meaning::Is(*own.first()?) })
        };
        let mut relation = Relation {
            definitions: self
                .promoted
                .iter()
                .copied()
                .chain(self.meanings.iter().enumerate().filter_map(definition))
                .collect(),
            cells: self.cells.clone(),
            facts: self.facts.strongest(),
            may_hold_poison: self.may_hold_poison,
            locals: self.locals.clone(),
            owed: self.owed.clone(),
            is_later_ahead,
        };
        let of_owed = relation.owed.iter().flat_map(|own| [own.address, own.signal.value, own.signal.poison]);
        let used: Vec<Term> = relation
            .definitions
            .iter()
            .flat_map(|own| own.meaning.terms())
            .chain(of_owed)
            .chain(relation.facts.clone())
            .collect();
        relation.cells = relation.cells_in(t, used);
        relation
    }
}

/// The stores of the earlier side's next iterations that the later side has made in every row.
fn owed(rows: &mut Rows, ahead: &Trail) -> Vec<Owed> {
    let (mut owed, mut places) = (Vec::new(), Vec::new());
    let is_ahead = rows
        .rows
        .iter()
        .all(|row| row.trace.stores[Later][row.visits[Later]] > row.trace.stores[Earlier][row.visits[Earlier]]);
    for store in ahead.stores.iter().filter(|_| is_ahead) {
        let Some(address) = store.address.filter(|_| rows.always(store.guard)) else { continue };
        let column = rows.column(address);
        let is_made = rows.rows.iter().enumerate().all(|(number, row)| {
            let [old, new] = [Earlier, Later].map(|side| row.stores_to(side, store.buffer, column[number]).0);
            let is_same = |(buffer, other): &&(_, Vec<u64>)| *buffer == store.buffer && other[number] == column[number];
            new > old + places.iter().filter(is_same).count()
        });
        if is_made {
            owed.push(Owed { buffer: store.buffer, address, signal: store.signal });
            places.push((store.buffer, column));
        }
    }
    owed
}
